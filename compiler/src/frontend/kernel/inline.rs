//! Inlines everything while the kernel stays small, and otherwise only the smaller functions.

use clast_backend::passes::size_limit;
use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use crate::frontend::check::callees_first;
use crate::frontend::{Error, Result};
use crate::llvm::{Module, Opcode, Place, Type, TypeKind, Value};

/// Up to this many instructions, inlining costs too little time to count.
const SMALL: u64 = 20_000;

/// The attribute of a function that the program wants inlined.
const WISH: &str = "clast-inline";

/// The sizes up to which functions are inlined. The first that fits the budget is taken.
const THRESHOLDS: [u64; 6] = [u64::MAX, 4096, 1024, 256, 64, 16];

/// How many calls deep inlining goes by choice. Each level copies all of those below it again.
const MAX_DEPTH: u32 = 24;

/// The most [tangled](Function::tangled) instructions in a function that is copied. Each copy adds to
/// the dispatch loop, which drivers are slow to compile. A small one is still worth it, since a
/// caller's constants may leave its loop only one entry.
const MAX_TANGLED: u64 = 512;

/// A reason to inline a function whatever its size, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urge {
    None,
    Wish,
    /// It passes an image or a sampler. Unless it is inlined, each use of that must branch on which
    /// one it is.
    Handles,
    /// No function has this, so with it as the weakest, no urge is followed.
    Beyond,
}

struct Function {
    value: Value,
    instructions: u64,
    /// The defined functions that it calls, once for each call, by their index.
    callees: Vec<usize>,
    is_called_once: bool,
    /// How many of its instructions, with every call inlined, are in functions that have a loop with
    /// several entries.
    tangled: u64,
    urge: Urge,
    /// `None` if its size decides.
    is_inlined: Option<bool>,
}

/// Weakens the program's own `always_inline` to a wish, since obeying it in a deep tree of calls
/// could multiply the code without bound. The built-ins are linked later, and theirs is always
/// obeyed.
pub fn note_wishes(module: &Module<'_>) {
    for function in module.definitions() {
        if function.has_attribute(Place::Function, "alwaysinline") {
            function.remove_attribute(Place::Function, "alwaysinline");
            function.set_text_attribute(WISH, "");
        }
    }
}

/// Returns whether the kernel is so large that the back end may keep the remaining calls from being
/// inlined by the Vulkan driver.
pub fn run(module: &Module<'_>, kernel: Value, target: &Target) -> Result<bool> {
    let functions = survey(module, kernel)?;
    let whole = whole_size(&functions);
    let limit = size_limit(target, whole);
    let before: u64 = functions.iter().map(|function| function.instructions).sum();
    let added = |weakest: Urge| plan(&functions, 0, weakest).1.saturating_sub(before);
    let weakest = match (
        added(Urge::Wish) <= limit,
        added(Urge::Handles) <= limit.max(SMALL),
    ) {
        (true, _) => Urge::Wish,
        (false, true) => Urge::Handles,
        (false, false) => Urge::Beyond,
    };
    let small = match target.quirks.slow_on_long_code {
        // The driver would inline this much itself, and is slow at what LLVM could have folded away.
        true => limit,
        false => limit.min(SMALL),
    };
    let budget = (before + limit / 5).max(small);
    let mut inlined = Vec::new();
    for threshold in THRESHOLDS {
        let after;
        (inlined, after) = plan(&functions, threshold, weakest);
        if after <= budget {
            break;
        }
    }
    for function in inlined {
        function.remove_attribute(Place::Function, "optnone");
        function.remove_attribute(Place::Function, "noinline");
        function.add_attribute(Place::Function, "alwaysinline");
        for call in function.calls() {
            call.remove_call_attribute(Place::Function, "noinline");
        }
    }
    // Each function is simplified before it is copied into its callers.
    module.run("cgscc(inline<only-mandatory>,function(sroa,early-cse,simplify-flow)),globaldce")?;
    // The back end's count is higher, since it has no vectors and weighs branches.
    Ok(whole > limit / 8)
}

/// The size of the largest function, with every call inlined.
fn whole_size(functions: &[Function]) -> u64 {
    let mut sizes: Vec<u64> = Vec::new();
    for function in functions {
        let copies = function.callees.iter().map(|&index| sizes[index]);
        sizes.push(copies.fold(function.instructions, u64::saturating_add));
    }
    sizes.into_iter().fold(0, u64::max)
}

/// The functions, each after those that it calls.
fn call_order(module: &Module<'_>) -> Result<Vec<Value>> {
    callees_first(module)
        .map_err(|call| Error::fault(call.location(), "recursion is not allowed".into()))
}

fn survey(module: &Module<'_>, kernel: Value) -> Result<Vec<Function>> {
    let order = call_order(module)?;
    let indices: FxHashMap<Value, usize> = order.iter().copied().zip(0..).collect();
    let describe = |value: Value| {
        let instructions = value.instructions();
        let callees = instructions
            .iter()
            .filter_map(|each| indices.get(&each.callee()?));
        let has = |attribute| value.has_attribute(Place::Function, attribute);
        let is_inlined = if value == kernel {
            Some(false)
        } else if has("alwaysinline") {
            Some(true)
        } else {
            has("noinline").then_some(false)
        };
        let size = instructions.iter().map(|&each| weight(module, each)).sum();
        Function {
            value,
            instructions: size,
            callees: callees.copied().collect(),
            is_called_once: value.users().len() == 1,
            tangled: if value.has_side_entry() { size } else { 0 },
            urge: match value.text_attribute(WISH) {
                _ if value == kernel => Urge::None,
                _ if passes_handles(value) => Urge::Handles,
                Some(_) => Urge::Wish,
                None => Urge::None,
            },
            is_inlined,
        }
    };
    let mut functions: Vec<Function> = order.into_iter().map(describe).collect();
    for index in 0..functions.len() {
        let function = &functions[index];
        let copies = function.callees.iter().map(|&at| functions[at].tangled);
        functions[index].tangled = copies.fold(function.tangled, u64::saturating_add);
    }
    Ok(functions)
}

/// Each copy of a private array takes memory of its own, so a large one counts word by word.
fn weight(module: &Module<'_>, instruction: Value) -> u64 {
    let bytes =
        (instruction.is(Opcode::LLVMAlloca)).then(|| module.size_of(instruction.allocated_type()));
    bytes
        .filter(|&bytes| bytes > 256)
        .map_or(1, |bytes| bytes / 4)
}

/// The functions to inline, and the size of what is then left. Urges from `weakest` up are followed.
fn plan(functions: &[Function], threshold: u64, weakest: Urge) -> (Vec<Value>, u64) {
    // The instructions that each call of a function adds, and how deeply their calls were nested.
    let mut expansions: Vec<(u64, u32)> = Vec::new();
    let (mut inlined, mut total) = (Vec::new(), 0_u64);
    for function in functions {
        let (mut size, mut depth) = (function.instructions, 0);
        for (added, nesting) in function.callees.iter().map(|index| expansions[*index]) {
            (size, depth) = (size.saturating_add(added), depth.max(nesting));
        }
        let is_cheap = size <= threshold && function.tangled <= MAX_TANGLED;
        let is_worthwhile = depth < MAX_DEPTH && (is_cheap || function.is_called_once);
        if function.urge >= weakest || function.is_inlined.unwrap_or(is_worthwhile) {
            inlined.push(function.value);
            // The call and the return go.
            expansions.push((size.saturating_sub(2), depth + 1));
        } else {
            expansions.push((0, 0));
            total = total.saturating_add(size);
        }
    }
    (inlined, total)
}

/// Whether it takes or gives an image or a sampler.
fn passes_handles(function: Value) -> bool {
    let parameters = function.parameters().into_iter().map(Value::ty);
    parameters
        .chain([function.content_type().result()])
        .any(is_handle)
}

fn is_handle(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Opaque { .. })
}
