//! For `drops_swaps_of_shorts`: keeps the driver from seeing that two neighbouring bytes change
//! places, as in `x << 8 | x >> 8` for a `ushort`.
//!
//! The driver finds such a swap in any tree of shifts, masks and `or`s. So this pass follows bytes
//! through those too, and disguises one side of each instruction that puts two together in reverse
//! order. It does not ask whether they came from the same value, since the driver may find two loads
//! to be equal. The reversal of a whole word is left as it is: the driver gets that right, and makes
//! one instruction of it.

use std::array;

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::FxHashMap;

use super::faults::disguise;
use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::ir::{Builder, Cfg, Function, Instruction, Module, Op, Scalar, Spv, Value, Values};

pub fn hide_swaps(module: &mut Module, _: &Target, _: &mut Shader) -> Result<(), Error> {
    for function in &mut module.functions {
        let swaps = swaps(function);
        if !swaps.is_empty() {
            rebuild(function, &mut Hider(swaps));
        }
    }
    Ok(())
}

/// For each byte of an integer, the place that it had before it was shifted. A constant byte has none.
type Places = [Option<u8>; 8];

fn size(value: Value) -> usize {
    value.scalar().bytes() as usize
}

fn unmoved(value: Value) -> Places {
    array::from_fn(|at| (value.constant().is_none() && at < size(value)).then_some(at as u8))
}

fn is_reversed(low: Option<u8>, high: Option<u8>) -> bool {
    high.is_some() && low.and_then(|low| low.checked_sub(1)) == high
}

/// The two operands, if it can put bytes of each side by side.
fn joined(instruction: &Instruction) -> Option<[Value; 2]> {
    match (instruction.op, &instruction.args[..]) {
        (Op::Core(Spv::BitwiseOr | Spv::BitwiseXor | Spv::IAdd), &[a, b]) => Some([a, b]),
        _ => None,
    }
}

/// Whether joining the two puts a byte of `high` just above the one of `low` that it was below.
/// In `x << 8 | x >> 8` the sides may only seem to overlap, since the driver can know `x` to be small.
fn makes_swap(low: Places, high: Places) -> bool {
    (1..8).any(|at| {
        is_reversed(low[at - 1], high[at])
            && high[at - 1].is_none()
            && (at == 1 || low[at].is_none())
    })
}

/// The bytes of `x` after a shift down by `step` places. Copies of the sign count on from its place.
fn shifted(x: Places, size: usize, step: isize, is_signed: bool) -> Places {
    array::from_fn(|at| {
        let from = at.checked_add_signed(step)?;
        match from.checked_sub(size - 1) {
            None | Some(0) => x[from],
            Some(beyond) => x[size - 1].filter(|_| is_signed)?.checked_add(beyond as u8),
        }
    })
}

/// The places of its result's bytes, if it only moves, clears or joins bytes.
fn moved(instruction: &Instruction, of: impl Fn(Value) -> Places) -> Option<Places> {
    use Spv::*;
    if let Some(sides) = joined(instruction) {
        let [a, b] = sides.map(of);
        let overlaps = (0..8).any(|at| a[at].and(b[at]).is_some());
        let has_constant = sides.iter().any(|side| side.constant().is_some());
        let may_carry = instruction.op == Op::Core(IAdd) && has_constant;
        return (!overlaps && !may_carry).then(|| array::from_fn(|at| a[at].or(b[at])));
    }
    match (instruction.op, &instruction.args[..]) {
        (Op::Extract(lane), &[vector]) if vector.scalar() == Scalar::I8 => Some([Some(lane); 8]),
        (Op::Core(op @ (UConvert | SConvert)), &[x]) => {
            Some(shifted(of(x), size(x), 0, op == SConvert))
        }
        (Op::Core(BitwiseAnd), &[x, Value::Const(_, mask)] | &[Value::Const(_, mask), x]) => {
            let (x, mask) = (of(x), mask.to_le_bytes());
            Some(array::from_fn(|at| x[at].filter(|_| mask[at] != 0)))
        }
        (Op::Core(op), &[x, Value::Const(_, bits @ ..64)]) if bits % 8 == 0 => {
            let step = match op {
                ShiftLeftLogical => -(bits as isize / 8),
                ShiftRightLogical | ShiftRightArithmetic => bits as isize / 8,
                _ => return None,
            };
            Some(shifted(of(x), size(x), step, op == ShiftRightArithmetic))
        }
        _ => None,
    }
}

/// For each instruction that may finish a swap, by its result, the operands to disguise.
type Swaps = FxHashMap<Value, Vec<usize>>;

fn swaps(function: &Function) -> Swaps {
    let blocks = Cfg::new(function).order.into_iter();
    let instructions = blocks.flat_map(|id| &function.blocks[id].instructions);
    let (mut known, mut joins) = (FxHashMap::default(), FxHashMap::default());
    let (mut swaps, mut in_reversed_words) = (Swaps::default(), Vec::new());
    for instruction in instructions {
        let [result] = instruction.results[..] else {
            continue;
        };
        let result = Value::from(result);
        let of = |value| known.get(&value).copied().unwrap_or_else(|| unmoved(value));
        // The driver packs a vector of bytes into a word.
        if instruction.op == Op::Construct && result.scalar() == Scalar::I8 {
            let lanes = &instruction.args;
            for at in 1..lanes.len() {
                if is_reversed(of(lanes[at - 1])[0], of(lanes[at])[0]) {
                    swaps.entry(result).or_default().push(at);
                }
            }
        }
        let sides = joined(instruction);
        if sides
            .map(|sides| sides.map(of))
            .is_some_and(|[a, b]| makes_swap(a, b) || makes_swap(b, a))
        {
            swaps.insert(result, vec![0]);
        }
        let Some(mut places) = moved(instruction, of) else {
            continue;
        };
        let (own, beyond) = places.split_at_mut(size(result));
        beyond.fill(None);
        if let Some(sides) = sides {
            if own.len() > 2 && own.windows(2).all(|two| is_reversed(two[0], two[1])) {
                in_reversed_words.push(result);
            }
            joins.insert(result, sides);
        }
        known.insert(result, places);
    }
    while let Some(value) = in_reversed_words.pop() {
        swaps.remove(&value);
        in_reversed_words.extend(joins.remove(&value).into_iter().flatten());
    }
    swaps
}

struct Hider(Swaps);

impl Rewriter for Hider {
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let mut args = Values::from(args);
        let result = old.results.first().map(|&temp| Value::from(temp));
        for &at in result
            .and_then(|result| self.0.get(&result))
            .into_iter()
            .flatten()
        {
            args[at] = disguise(b, args[at]);
        }
        self.copy(b, old, &args)
    }
}
