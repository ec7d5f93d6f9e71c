//! Holds 8-bit and 16-bit integers in words, whose upper bits are zero.
//!
//! On a device that lacks these types, no memory has such elements by now. With
//! `mixes_up_narrow_integers` it still may, and values are converted as they are loaded and stored.

use clast_binary::shader::Shader;
use clast_binary::target::{Narrow, Target};

use crate::error::Error;
use crate::ir::{
    Builder, Glsl, Instruction, Module, Op, Scalar, Spv, Type, Value, Values, comparison_with_sign,
    mask,
};
use crate::passes::rebuild::{Rewriter, rebuild};

pub fn widen_arithmetic(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    for function in &mut module.functions {
        rebuild(function, &mut Widener(target));
    }
    Ok(())
}

struct Widener<'a>(&'a Target);

impl Widener<'_> {
    fn lacks(&self, scalar: Scalar) -> bool {
        let is_unusable = self.0.quirks.mixes_up_narrow_integers
            || self.0.narrow(scalar.bits()) == Narrow::Absent;
        matches!(scalar, Scalar::I8 | Scalar::I16) && is_unusable
    }

    /// The word that `old` has become, with copies of its sign in the upper bits.
    fn signed(&self, b: &mut Builder, old: Value, word: Value) -> Value {
        if !self.lacks(old.scalar()) {
            return word;
        }
        let spare = u64::from(32 - old.scalar().bits());
        let top = b.immediate(Spv::ShiftLeftLogical, word, spare);
        b.immediate(Spv::ShiftRightArithmetic, top, spare)
    }
}

/// Truncates each lane of an integer, or extends it with zeros.
fn convert(b: &mut Builder, value: Value, to: Type) -> Value {
    if value.ty() == to {
        return value;
    }
    let lanes = b.lanes(value).into_iter();
    let lanes: Values = lanes.map(|lane| b.resize(lane, to.scalar)).collect();
    b.construct(&lanes)
}

fn takes_signs(op: Op) -> bool {
    match op {
        Op::Core(Spv::SDiv | Spv::ShiftRightArithmetic | Spv::SConvert | Spv::ConvertSToF)
        | Op::Glsl(Glsl::SAbs | Glsl::SMin | Glsl::SMax) => true,
        Op::Core(op) => comparison_with_sign(op, false) != op,
        Op::MulHigh { signed } => signed,
        _ => false,
    }
}

/// Whether the upper bits of its result are zero if its operands' are.
fn stays_narrow(op: Op) -> bool {
    use Spv::{BitwiseAnd, BitwiseOr, BitwiseXor, Select, ShiftRightLogical, UDiv, UMod};
    matches!(
        op,
        Op::Core(BitwiseAnd | BitwiseOr | BitwiseXor | Select | ShiftRightLogical | UDiv | UMod)
            | Op::Glsl(Glsl::UMin | Glsl::UMax)
            | Op::Construct
            | Op::Extract(_)
            | Op::Call(_)
    )
}

impl Rewriter for Widener<'_> {
    fn ty(&self, ty: Type) -> Type {
        match self.lacks(ty.scalar) {
            true => Scalar::I32.vector(ty.lanes.into()),
            false => ty,
        }
    }

    fn constant(&mut self, _: &mut Builder, constant: Value) -> Value {
        match constant {
            Value::Const(scalar, bits) if self.lacks(scalar) => Value::Const(Scalar::I32, bits),
            other => other,
        }
    }

    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let mut args = Values::from(args);
        // Loads, stores and bitcasts keep their narrow types, so values are converted around them.
        if matches!(old.op, Op::Load(_) | Op::Store(_) | Op::Core(Spv::Bitcast)) {
            for (arg, was) in args.iter_mut().zip(&old.args) {
                *arg = convert(b, *arg, was.ty());
            }
            let [result] = old.results[..] else {
                return self.copy(b, old, &args);
            };
            let value = b.op(old.op, &args, result.ty);
            return smallvec::smallvec![convert(b, value, self.ty(result.ty))];
        }
        if takes_signs(old.op) {
            for (arg, &was) in args.iter_mut().zip(&old.args) {
                *arg = self.signed(b, was, *arg);
            }
        }
        let result = match old.results[..] {
            [result] if result.ty.lanes == 1 => result.ty.scalar,
            _ => return self.copy(b, old, &args),
        };
        let (to, bits, is_narrow) = (self.ty(result.into()), result.bits(), self.lacks(result));
        let value = match old.op {
            Op::Core(Spv::UConvert) => b.resize(args[0], to.scalar),
            Op::Core(Spv::SConvert) => b.resize_signed(args[0], to.scalar),
            Op::MulHigh { .. } if is_narrow => {
                let product = b.binary(Spv::IMul, args[0], args[1]);
                b.immediate(Spv::ShiftRightLogical, product, bits.into())
            }
            // The value is moved to the word's top bits. The identity that an exclusive scan starts
            // with, such as `INT_MAX`, then shifts back to the narrow type's.
            Op::Effect(Spv::GroupNonUniformSMin | Spv::GroupNonUniformSMax) if is_narrow => {
                args[2] = b.immediate(Spv::ShiftLeftLogical, args[2], (32 - bits).into());
                let top = b.op(old.op, &args, to);
                b.immediate(Spv::ShiftRightLogical, top, (32 - bits).into())
            }
            op => b.op(op, &args, to),
        };
        smallvec::smallvec![match is_narrow && !stays_narrow(old.op) {
            true => b.immediate(Spv::BitwiseAnd, value, mask(bits)),
            false => value,
        }]
    }
}
