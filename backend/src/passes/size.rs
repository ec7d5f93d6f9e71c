//! Estimates how large a kernel is to a Vulkan driver, which inlines every call. If that
//! is too large to compile in good time, it chooses functions to *share*: each of those exists only
//! once, in the dispatch loop.

use clast_binary::target::Target;

use crate::id::Table;
use crate::ir::{Block, Effect, FunctionId, Instruction, Module, Op};

const LIMIT: u64 = 100_000;
/// With `slow_on_long_code`.
const MIDDLE_LIMIT: u64 = 24_000;
const LOW_LIMIT: u64 = 12_000;
/// A kernel that is this large takes long to compile whatever is done, so it gets the low limit.
const VAST: u64 = 16 * LIMIT;

/// What each branch counts for. Drivers' time grows fastest with those.
const BRANCH: u64 = 50;
/// What a branch and an access to memory count for with `slow_on_large_kernels`.
const SLOW_BRANCH: u64 = 6;
const SLOW_ACCESS: u64 = 16;
/// What a sub-group function counts for with `slow_on_reductions`.
const SLOW_COLLECTIVE: u64 = 8 * BRANCH;

/// The smallest function that is shared, not counting the two branches that a call then takes. A copy
/// of a smaller one costs no more.
const SMALLEST_SHARED: u64 = 64;

/// Sizes grow exponentially with the source, so they stop here. Their products then cannot overflow.
const LARGEST: u64 = 1 << 32;

/// How large a kernel may be, if it would come to `inlined` with every call inlined.
pub fn size_limit(target: &Target, inlined: u64) -> u64 {
    match target.quirks.slow_on_large_kernels || inlined > VAST {
        true => LOW_LIMIT,
        false if target.quirks.slow_on_long_code => MIDDLE_LIMIT,
        false => LIMIT,
    }
}

pub struct Sizes {
    own: Table<FunctionId, u64>,
    /// With all that it calls.
    pub inlined: Table<FunctionId, u64>,
    pub limit: u64,
    smallest_shared: u64,
}

impl Sizes {
    pub fn new(module: &Module, target: &Target) -> Self {
        let (branch, access) = match target.quirks.slow_on_large_kernels {
            true => (SLOW_BRANCH, SLOW_ACCESS),
            false => (BRANCH, 1),
        };
        let of_instruction = |each: &Instruction| match each.op {
            Op::Extract(_) | Op::Construct => 0,
            op if op.access().is_some() && each.args[0].constant().is_none() => access,
            op if target.quirks.slow_on_reductions && op.effect() == Effect::SubGroup => {
                SLOW_COLLECTIVE
            }
            _ => 1,
        };
        let of_block = |block: &Block| {
            let branches = block.terminator.jumps.len().saturating_sub(1) as u64;
            branches * branch + block.instructions.iter().map(of_instruction).sum::<u64>()
        };
        let own: Table<FunctionId, u64> = (module.functions.iter())
            .map(|function| function.blocks.iter().map(of_block).sum())
            .collect();
        let mut inlined = own.clone();
        for id in module.callers_first().into_iter().rev() {
            let copies = module.functions[id].callees().map(|each| inlined[each]);
            inlined[id] = LARGEST.min(own[id] + copies.sum::<u64>());
        }
        Self {
            limit: size_limit(target, inlined[FunctionId::KERNEL]),
            smallest_shared: SMALLEST_SHARED + 2 * branch,
            own,
            inlined,
        }
    }

    pub fn is_over_limit(&self) -> bool {
        self.inlined[FunctionId::KERNEL] > self.limit
    }

    /// Adds to `shared` the functions whose copies weigh most, until the kernel is small enough, and
    /// then all that call one of them.
    pub fn share(&self, graph: &CallGraph, shared: &Functions) -> Functions {
        let mut savings = Table::filled(0, self.own.len());
        for &callee in graph.callees.iter().flatten() {
            savings[callee] += self.inlined[callee];
        }
        for (saving, &size) in savings.iter_mut().zip(&self.inlined) {
            *saving = saving.saturating_sub(size) * u64::from(size >= self.smallest_shared);
        }
        let saving_over = |threshold: u64| {
            let chosen = shared.ids().map(|id| shared[id] || savings[id] > threshold);
            graph.with_callers(chosen.collect())
        };
        let size = |shared: &Functions| -> u64 {
            let size_of = |id: FunctionId| {
                let copied = graph.callees[id].iter().filter(|&&callee| !shared[callee]);
                self.own[id] + copied.map(|&callee| self.inlined[callee]).sum::<u64>()
            };
            let exists = |id: &FunctionId| shared[*id] || *id == FunctionId::KERNEL;
            shared.ids().filter(exists).map(size_of).sum()
        };
        // If sharing all that can be shared still passes the limit, a sixteenth more than that will
        // do.
        let goal = self.limit.max(size(&saving_over(0)) * 17 / 16);
        let mut threshold = savings.iter().copied().fold(0, u64::max);
        loop {
            let chosen = saving_over(threshold);
            if size(&chosen) <= goal {
                return chosen;
            }
            threshold /= 2;
        }
    }
}

/// A set of functions.
pub type Functions = Table<FunctionId, bool>;

pub struct CallGraph {
    /// Each function comes before those that it calls.
    pub order: Vec<FunctionId>,
    /// Once for each call.
    callees: Table<FunctionId, Vec<FunctionId>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        Self {
            order: module.callers_first(),
            callees: (module.functions.iter())
                .map(|function| function.callees().collect())
                .collect(),
        }
    }

    /// The functions that have such an instruction, themselves or in what they call.
    pub fn holding(&self, module: &Module, test: impl Fn(&Instruction) -> bool) -> Functions {
        let own = module
            .functions
            .iter()
            .map(|each| each.instructions().any(&test));
        self.with_callers(own.collect())
    }

    fn with_callers(&self, mut set: Functions) -> Functions {
        for &id in self.order.iter().rev() {
            set[id] |= self.callees[id].iter().any(|&callee| set[callee]);
        }
        set
    }
}
