//! For `swaps_chosen_elements`: keeps the driver from seeing that an index into a private array is
//! one of two constants, as in `a[flag ? 5 : 0]`.
//!
//! The driver also makes such choices out of plain arithmetic, so every index that varies at run
//! time is disguised, for the price of an addition. One that the driver will find to be a constant
//! must stay as it is, or the array could not live in registers. Such an index is computed from
//! constants, and from the counters of loops that the driver is asked to unroll.

use std::mem;

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

use super::faults::unknown_zero;
use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{
    Array, ArrayId, Builder, Cfg, Function, Instruction, Module, Op, Place, Spv, Unroll, Value,
    Values,
};

pub fn hide_choices(module: &mut Module, _: &Target, _: &mut Shader) -> Result<(), Error> {
    let mut varying_params = Table::filled(Vec::new(), module.functions.len());
    for id in module.callers_first() {
        let (function, arrays) = (&module.functions[id], &module.arrays);
        let varying = varying(function, mem::take(&mut varying_params[id]));
        for call in function.instructions() {
            let Op::Call(callee) = call.op else { continue };
            for (arg, &param) in call.args.iter().zip(module.functions[callee].params()) {
                varying_params[callee].extend(varying.contains(arg).then_some(Value::from(param)));
            }
        }
        let mut hider = Hider { varying, arrays };
        if function.instructions().any(|each| hider.applies_to(each)) {
            rebuild(&mut module.functions[id], &mut hider);
        }
    }
    Ok(())
}

/// Whether its result is a constant to the driver if all its operands are.
fn folds(op: Op) -> bool {
    matches!(
        op,
        Op::Core(_)
            | Op::Glsl(_)
            | Op::MulHigh { .. }
            | Op::Construct
            | Op::Extract(_)
            | Op::Specialization(_)
    )
}

/// The values that may still vary once the driver has inlined and unrolled. `pending` holds the
/// function's parameters that are among them.
fn varying(function: &Function, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let cfg = Cfg::new(function);
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let ways_in = cfg.predecessors[id].len();
        // An unrolled loop's start may have one way in and one way back.
        if ways_in > 1 + usize::from(block.unroll == Unroll::Always) {
            pending.extend(block.params.iter().map(|&param| Value::from(param)));
        }
        for each in &block.instructions {
            let results = each.results.iter().map(|&temp| Value::from(temp));
            if folds(each.op) {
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
    let mut varying = FxHashSet::default();
    while let Some(value) = pending.pop() {
        varying.insert(value);
        pending.extend(users.remove(&value).into_iter().flatten());
    }
    varying
}

struct Hider<'a> {
    varying: FxHashSet<Value>,
    arrays: &'a Table<ArrayId, Array>,
}

impl Hider<'_> {
    fn applies_to(&self, instruction: &Instruction) -> bool {
        let place = instruction.op.access().map(|access| access.place);
        matches!(place, Some(Place::Element(array)) if self.arrays[array].home.is_private())
            && self.varying.contains(&instruction.args[0])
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
