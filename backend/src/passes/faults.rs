//! Rewrites valid instructions that crash one driver's compiler or another's.

use clast_binary::quirks::Quirks;
use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rustc_hash::FxHashSet;

use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::ir::{Builder, Function, Instruction, Module, Op, Place, Scalar, Spv, Value, Values};

pub fn suits(target: &Target) -> bool {
    target.quirks.crashes_on_logical_xor_groups || target.quirks.crashes_on_shifted_doubles
}

pub fn avoid_faults(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    let has_sources = module.instructions().any(gives_bits_of_float);
    for function in &mut module.functions {
        let mut avoider = Avoider {
            quirks: target.quirks,
            suspects: match has_sources && target.quirks.crashes_on_shifted_doubles {
                true => suspects(function),
                false => FxHashSet::default(),
            },
        };
        rebuild(function, &mut avoider);
    }
    Ok(())
}

/// Whether it makes a 64-bit integer of a float, by value or bit for bit.
fn gives_bits_of_float(instruction: &Instruction) -> bool {
    matches!((&instruction.args[..], &instruction.results[..]), ([from], [to])
        if from.scalar().is_float() && to.ty.scalar == Scalar::I64)
}

/// The values that the driver may find to be such an integer, once it has inlined and simplified.
fn suspects(function: &Function) -> FxHashSet<Value> {
    let passes_bits_on = |each: &&Instruction| {
        use Spv::{BitwiseAnd, BitwiseOr, BitwiseXor, Select};
        gives_bits_of_float(each)
            || matches!(
                each.op,
                Op::Call(_) | Op::Core(BitwiseAnd | BitwiseOr | BitwiseXor | Select)
            )
            || matches!(each.op, Op::Load(access) if matches!(access.place, Place::Element(_)))
    };
    let results = (function.instructions().filter(passes_bits_on)).flat_map(|each| &each.results);
    (results.chain(function.params()))
        .filter(|temp| temp.ty == Scalar::I64.into())
        .map(|&temp| temp.into())
        .collect()
}

struct Avoider {
    quirks: Quirks,
    suspects: FxHashSet<Value>,
}

impl Rewriter for Avoider {
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let value = match (old.op, args) {
            (Op::Effect(Spv::GroupNonUniformLogicalXor), _)
                if self.quirks.crashes_on_logical_xor_groups =>
            {
                let mut args = Values::from(args);
                args[2] = b.resize(args[2], Scalar::I32);
                let parity = b.op(
                    Op::Effect(Spv::GroupNonUniformBitwiseXor),
                    &args,
                    Scalar::I32,
                );
                b.resize(parity, Scalar::Bool)
            }
            (Op::Core(Spv::ShiftLeftLogical), &[value, Value::Const(_, distance @ 1..32)])
                if self.suspects.contains(&old.args[0]) =>
            {
                let words = b.reinterpret(&[value], Scalar::I32, 2);
                let [low, high] = [words[0], words[1]]
                    .map(|word| b.immediate(Spv::ShiftLeftLogical, word, distance));
                let carried = b.immediate(Spv::ShiftRightLogical, words[0], 32 - distance);
                let high = b.binary(Spv::BitwiseOr, high, carried);
                b.reinterpret(&[low, high], Scalar::I64, 1)[0]
            }
            _ => return self.copy(b, old, args),
        };
        smallvec::smallvec![value]
    }
}
