//! How large code is to a Vulkan driver, which inlines every call.

use clast_binary::target::Target;

use crate::id::Table;
use crate::ir::{FunctionId, Instruction, Module, Op};

/// What an access to memory counts for, where the driver's compiler is slow.
const SLOW_ACCESS: u64 = 12;

/// Sizes grow exponentially with the source, so they stop here. Their products then cannot overflow.
const LARGEST: u64 = 1 << 32;

/// The instructions that a kernel may come to before its calls go through the dispatch loop.
pub fn size_limit(target: &Target) -> u64 {
    match target.quirks.slow_on_large_kernels {
        true => 12_000,
        false => 100_000,
    }
}

pub struct Sizes {
    pub own: Table<FunctionId, u64>,
    /// With all that it calls.
    pub inlined: Table<FunctionId, u64>,
}

impl Sizes {
    pub fn new(module: &Module, target: &Target) -> Self {
        let is_slow = |each: &Instruction| {
            target.quirks.slow_on_large_kernels
                && each.op.access().is_some()
                && each.args[0].constant().is_none()
        };
        let weight = |instruction: &Instruction| match instruction.op {
            Op::Extract(_) | Op::Construct => 0,
            _ if is_slow(instruction) => SLOW_ACCESS,
            _ => 1,
        };
        let own: Table<FunctionId, u64> = (module.functions.iter())
            .map(|function| function.instructions().map(weight).sum())
            .collect();
        let mut inlined = own.clone();
        for id in module.callers_first().into_iter().rev() {
            let copies = module.functions[id].callees().map(|each| inlined[each]);
            inlined[id] = LARGEST.min(own[id] + copies.sum::<u64>());
        }
        Self { own, inlined }
    }
}
