//! Makes the calls of a large function share one call, where a kernel would otherwise be huge.
//!
//! Vulkan drivers inline every call, so calls within calls multiply the code, and their compile time
//! grows faster still. A shared call stands in a block of its own. Each former call stores its
//! arguments and its number and jumps there, and a switch on the number leads back.
//!
//! That makes a loop, in which work-items do not reconverge as the source has them. So a call is
//! not shared if it, or anything after it in its function, works together with other work-items.

use std::collections::BTreeMap;

use clast_backend::ir::Effect;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inline::{call_order, is_handle, passes_handles};
use super::lending::Lending;
use crate::frontend::Result;
use crate::llvm::{Block, Builder, Module, Opcode, TypeKind, Value};
use crate::symbols::primitive_effect;

/// The instructions that a kernel may come to with every call inlined, before calls are shared.
const LIMIT: u64 = 60_000;
/// The same for a driver whose compiler is slow.
const LOW_LIMIT: u64 = 12_000;

/// A smaller function's copy costs no more than the jumps and variables of a shared call.
const SMALLEST_SHARED: u64 = 200;

/// The most calls that share one. LLVM's time grows much faster than the cases of a switch in a loop.
const MOST_SHARERS: usize = 128;

/// The largest variable, in bytes, that is copied to a shared call and back.
const LARGEST_COPIED: u64 = 256;

struct Function {
    value: Value,
    instructions: u64,
    /// By the callee's index.
    calls: BTreeMap<usize, Calls>,
}

/// One function's calls of another.
#[derive(Default)]
struct Calls {
    shareable: Vec<Value>,
    others: u64,
    is_shared: bool,
}

impl Calls {
    fn copies(&self) -> u64 {
        match self.is_shared {
            true => self.others + self.shareable.len().div_ceil(MOST_SHARERS) as u64,
            false => self.others + self.shareable.len() as u64,
        }
    }
}

/// Says whether it changed anything.
pub fn run(module: &Module<'_>, kernel: Value, target: &Target) -> Result<bool> {
    let limit = if target.quirks.slow_on_large_kernels {
        LOW_LIMIT
    } else {
        LIMIT
    };
    let functions = sharers(module, kernel, limit)?;
    for function in &functions {
        let fixed = hoist_addresses(module, function.value);
        for calls in function.calls.values() {
            for group in calls.shareable.chunks(MOST_SHARERS) {
                share(module, group, &fixed);
            }
        }
        function.value.restore_dominance();
        module.run_on(function.value, "lower-switch,fix-irreducible,sroa")?;
    }
    Ok(!functions.is_empty())
}

/// The functions that have calls to share, with only those calls.
fn sharers(module: &Module<'_>, kernel: Value, limit: u64) -> Result<Vec<Function>> {
    let mut functions = survey(module)?;
    // What comes after the kernel is dead.
    while functions.pop_if(|last| last.value != kernel).is_some() {}
    plan(&mut functions, limit);
    for function in &mut functions {
        function.calls.retain(|_, calls| calls.is_shared);
    }
    functions.retain(|function| !function.calls.is_empty());
    Ok(functions)
}

/// The functions, each after those that it calls.
fn survey(module: &Module<'_>) -> Result<Vec<Function>> {
    let order = call_order(module)?;
    let indices: FxHashMap<Value, usize> = order.iter().copied().zip(0..).collect();
    let mut collective: FxHashSet<Value> = module.functions().into_iter().collect();
    collective.retain(|each| primitive_effect(&each.name()).is_some_and(Effect::is_collective));
    let mut functions = Vec::new();
    for value in order {
        let instructions = value.instructions();
        let is_collective = |each: &Value| each.callee().is_some_and(|f| collective.contains(&f));
        let collectives: Vec<Value> = instructions.iter().copied().filter(is_collective).collect();
        let before_collectives = blocks_leading_to(&collectives, &instructions);
        // An image or a sampler that went through the loop would be chosen at run time.
        let makes_handles = instructions.iter().any(|each| is_handle(each.ty()));
        let mut calls: BTreeMap<usize, Calls> = BTreeMap::new();
        for &call in &instructions {
            let Some((&callee, &index)) = call.callee().and_then(|f| indices.get_key_value(&f))
            else {
                continue;
            };
            let calls = calls.entry(index).or_default();
            if makes_handles
                || passes_handles(callee)
                || before_collectives.contains(&Block::of(call))
            {
                calls.others += 1;
            } else {
                calls.shareable.push(call);
            }
        }
        if !collectives.is_empty() {
            collective.insert(value);
        }
        functions.push(Function {
            value,
            instructions: instructions.len() as u64,
            calls,
        });
    }
    Ok(functions)
}

/// The blocks that hold one of `targets` or lead to one, in a function of these instructions.
fn blocks_leading_to(targets: &[Value], instructions: &[Value]) -> FxHashSet<Block> {
    let mut found = FxHashSet::default();
    let mut pending: Vec<Block> = targets.iter().copied().map(Block::of).collect();
    if pending.is_empty() {
        return found;
    }
    let mut blocks: Vec<Block> = instructions.iter().copied().map(Block::of).collect();
    blocks.dedup();
    let mut predecessors: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for block in blocks {
        for next in block.successors() {
            predecessors.entry(next).or_default().push(block);
        }
    }
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(predecessors.get(&block).into_iter().flatten());
        }
    }
    found
}

/// Marks calls as shared, those that save most first, until the last function is within the limit.
fn plan(functions: &mut [Function], limit: u64) {
    loop {
        // Floats, since these counts can grow exponentially with the source.
        let mut sizes: Vec<f64> = Vec::new();
        for function in &*functions {
            let inlined =
                (function.calls.iter()).map(|(&to, calls)| calls.copies() as f64 * sizes[to]);
            sizes.push(function.instructions as f64 + inlined.sum::<f64>());
        }
        let excess = sizes[functions.len() - 1] - limit as f64;
        if excess <= 0.0 {
            return;
        }
        let mut copies = vec![0.0; functions.len()];
        copies[functions.len() - 1] = 1.0;
        let mut savings = Vec::new();
        for (from, function) in functions.iter().enumerate().rev() {
            for (&to, calls) in &function.calls {
                copies[to] += copies[from] * calls.copies() as f64;
                let spared = calls.shareable.len().saturating_sub(1) as f64;
                if !calls.is_shared && spared > 0.0 && sizes[to] >= SMALLEST_SHARED as f64 {
                    savings.push((copies[from] * spared * sizes[to], from, to));
                }
            }
        }
        if savings.is_empty() {
            return;
        }
        // Taking a share of them at a time keeps the rounds few, however many functions there are.
        savings.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, from, to) in &savings[..savings.len().div_ceil(16)] {
            (functions[from].calls.entry(to)).and_modify(|calls| calls.is_shared = true);
        }
    }
}

/// Computes each fixed place in a variable or behind a parameter once, at the function's start,
/// and gives those values and the variables. Carried round the loop, they would no longer look fixed.
fn hoist_addresses(module: &Module<'_>, function: Value) -> FxHashSet<Value> {
    let instructions = function.instructions();
    let is_variable = |each: &Value| each.is(Opcode::LLVMAlloca);
    let entry = Block::of(instructions[0]).instructions();
    let mut fixed: FxHashSet<Value> = entry.iter().copied().take_while(is_variable).collect();
    let builder = Builder::before(entry[fixed.len()]);
    let mut hoisted = FxHashMap::default();
    for pointer in instructions {
        if !pointer.is(Opcode::LLVMGetElementPtr) {
            continue;
        }
        let (base, offset) = module.strip_offsets(pointer);
        if base.ty() == pointer.ty() && (!base.is_instruction() || fixed.contains(&base)) {
            let place = hoisted.entry((base, offset));
            pointer.replace_uses(*place.or_insert_with(|| builder.offset(base, offset as u64)));
        }
    }
    fixed.extend(hoisted.into_values());
    fixed
}

/// Replaces calls of one function by a single one. `fixed` holds values that dominate them all.
fn share(module: &Module<'_>, calls: &[Value], fixed: &FxHashSet<Value>) {
    let (caller, model) = (calls[0].parent_function(), calls[0]);
    let callee = model.callee().expect("the survey lists calls");
    let start = Builder::before(caller.first_instruction());
    let number_type = module.context().integer(32);
    let number = start.variable(number_type);
    let result = (model.ty().kind() != TypeKind::Void).then(|| start.variable(model.ty()));

    let block = caller.add_block();
    let shared = Builder::before(model).moved_to_end(block);
    let arguments: Vec<Vec<Value>> = calls.iter().map(|call| call.arguments()).collect();
    let mut lending = Lending::default();
    let is_lent: Vec<bool> = (0..arguments[0].len())
        .map(|index| arguments.iter().all(|each| lending.is_lent(each, index)))
        .collect();
    // The place of each argument that is copied, its copy, and the size.
    let mut copies = Vec::new();
    let pass = |(index, &first): (usize, &Value)| {
        if (!first.is_instruction() || fixed.contains(&first))
            && arguments.iter().all(|each| each[index] == first)
        {
            return first;
        }
        // A pointer to one of several variables would keep them all out of registers.
        let lent = || arguments.iter().map(|each| each[index]);
        if is_lent[index]
            && lent().all(|each| each.allocated_type() == first.allocated_type())
            && let bytes @ ..=LARGEST_COPIED = module.size_of(first.allocated_type())
        {
            let copy = start.variable_like(first, lent().map(Value::alignment).fold(1, u32::max));
            copies.push((index, copy, bytes));
            return copy;
        }
        let variable = start.variable(first.ty());
        for (&call, each) in calls.iter().zip(&arguments) {
            Builder::before(call).assign(variable, each[index]);
        }
        shared.read(variable)
    };
    let passed: Vec<Value> = arguments[0].iter().enumerate().map(pass).collect();
    let returned = shared.call(callee, &passed);
    result.inspect(|&variable| shared.assign(variable, returned));

    let mut returns = Vec::new();
    for (index, &call) in (0..).zip(calls) {
        let own = call.arguments();
        let before = Builder::before(call);
        before.assign(number, number_type.constant(index));
        for &(place, copy, bytes) in &copies {
            before.copy(copy, own[place], bytes);
        }
        returns.push(call.cut_block(block));
        let after = Builder::before(call);
        for &(place, copy, bytes) in &copies {
            after.copy(own[place], copy, bytes);
        }
        result.inspect(|&variable| call.replace_uses(after.read(variable)));
        call.erase();
    }
    let number = shared.read(number);
    shared.switch(number, &returns);
}
