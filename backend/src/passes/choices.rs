//! For `swaps_chosen_elements`: keeps the driver from seeing that an index into a private array is
//! one of two constants, as in `a[flag ? 5 : 0]`.
//!
//! The driver also makes such choices out of plain arithmetic, so nearly every index is disguised,
//! for the price of an addition. The exception is one that comes from constants and loops' counters
//! alone. It must become a constant when the driver unrolls the loop, or the array could not live in
//! registers.

use std::mem;

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::faults::unknown_zero;
use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{
    Array, ArrayId, Builder, Cfg, Function, Home, Instruction, Module, Op, Place, Spv, Value,
    Values,
};

pub fn hide_choices(module: &mut Module, _: &Target, _: &mut Shader) -> Result<(), Error> {
    let mut chosen_params = Table::filled(Vec::new(), module.functions.len());
    for id in module.callers_first() {
        let (function, arrays) = (&module.functions[id], &module.arrays);
        let chosen = chosen(function, mem::take(&mut chosen_params[id]));
        for call in function.instructions() {
            let Op::Call(callee) = call.op else { continue };
            for (arg, &param) in call.args.iter().zip(module.functions[callee].params()) {
                chosen_params[callee].extend(chosen.contains(arg).then_some(Value::from(param)));
            }
        }
        let mut hider = Hider { chosen, arrays };
        if function.instructions().any(|each| hider.applies_to(each)) {
            rebuild(&mut module.functions[id], &mut hider);
        }
    }
    Ok(())
}

/// Whether its result can be a choice only if one of its operands is.
fn is_plain(instruction: &Instruction) -> bool {
    match (instruction.op, &instruction.args[..]) {
        (Op::Core(Spv::Select), _) => false,
        // This is `x < 0 ? -1 : 0`.
        (Op::Core(Spv::ShiftRightArithmetic), &[x, Value::Const(_, distance)]) => {
            distance + 1 < x.scalar().bits().into()
        }
        (Op::Core(_) | Op::Glsl(_) | Op::MulHigh { .. } | Op::Construct | Op::Extract(_), _) => {
            true
        }
        (op, _) => matches!(op, Op::Specialization(_)),
    }
}

/// The values in which the driver may find a choice. `pending` holds the function's parameters that
/// are among them.
fn chosen(function: &Function, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let cfg = Cfg::new(function);
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let ways_in = &cfg.predecessors[id];
        let ways_back = (ways_in.iter().filter(|&&from| cfg.is_back_edge(from, id))).count();
        // Unless this is a loop's start with one way in and one way back, the path makes a choice.
        if ways_back > 1 || ways_in.len() - ways_back > 1 {
            pending.extend(block.params.iter().map(|&param| Value::from(param)));
        }
        for each in &block.instructions {
            let results = each.results.iter().map(|&temp| Value::from(temp));
            if is_plain(each) {
                for &arg in &each.args {
                    users.entry(arg).or_default().extend(results.clone());
                }
            } else {
                pending.extend(results);
            }
        }
        for jump in &block.terminator.jumps {
            for (&arg, &param) in jump.args.iter().zip(&function.blocks[jump.target].params) {
                users.entry(arg).or_default().push(param.into());
            }
        }
    }
    let mut chosen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        chosen.insert(value);
        pending.extend(users.remove(&value).into_iter().flatten());
    }
    chosen
}

struct Hider<'a> {
    chosen: FxHashSet<Value>,
    arrays: &'a Table<ArrayId, Array>,
}

impl Hider<'_> {
    fn applies_to(&self, instruction: &Instruction) -> bool {
        let place = instruction.op.access().map(|access| access.place);
        matches!(place, Some(Place::Element(array))
            if matches!(self.arrays[array].home, Home::Function(_) | Home::Private))
            && self.chosen.contains(&instruction.args[0])
    }
}

impl Rewriter for Hider<'_> {
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let mut args = Values::from(args);
        if self.applies_to(old) {
            // The driver still knows the index's low bits, and so can merge neighbouring accesses.
            let zero = unknown_zero(b);
            let zero = b.immediate(Spv::ShiftLeftLogical, zero, 2);
            args[0] = b.binary(Spv::IAdd, args[0], zero);
        }
        self.copy(b, old, &args)
    }
}
