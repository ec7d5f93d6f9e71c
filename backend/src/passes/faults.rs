//! Works around faults in drivers' compilers, by rewriting the valid instructions that they crash
//! on or get wrong.

use clast_binary::quirks::Quirks;
use clast_binary::shader::{Input, Shader};
use clast_binary::target::Target;
use rustc_hash::FxHashSet;

use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::ir::{
    Access, Builder, Function, Glsl, Instruction, Module, Op, Place, Scalar, Spv, Type, Value,
    Values,
};

pub fn suits(target: &Target) -> bool {
    let quirks = target.quirks;
    quirks.crashes_on_logical_xor_groups
        || quirks.crashes_on_shifted_doubles
        || quirks.widens_narrow_negations
        || quirks.converts_widened_integers_as_signed
        || quirks.miscompares_beside_narrow_extremes
        || quirks.loses_negative_zeros
        || quirks.crashes_on_misaligned_vectors
        || quirks.hangs_on_wide_loads
}

pub fn avoid_faults(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    let quirks = target.quirks;
    let has_sources = module.instructions().any(gives_bits_of_float);
    for function in &mut module.functions {
        // This comes first, since it can leave a vector aligned to less than its size.
        if quirks.hangs_on_wide_loads {
            limit_alignment(function);
        }
        let find = |is_needed: bool, find: fn(&Function) -> FxHashSet<Value>| match is_needed {
            true => find(function),
            false => FxHashSet::default(),
        };
        let mut avoider = Avoider {
            quirks,
            suspects: find(has_sources && quirks.crashes_on_shifted_doubles, suspects),
            uncomputed: find(quirks.widens_narrow_negations, uncomputed),
            unextended: find(quirks.converts_widened_integers_as_signed, unextended),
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

/// For `crashes_on_shifted_doubles`: the values that the driver may trace back to a float, once it
/// has inlined and simplified.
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

/// Whether it takes the top bit of its operands for a sign.
fn reads_signs(op: Op) -> bool {
    use Spv::*;
    matches!(
        op,
        Op::Core(SConvert | ConvertSToF | SDiv | SRem | ShiftRightArithmetic)
            | Op::Core(SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual)
            | Op::Effect(GroupNonUniformSMin | GroupNonUniformSMax)
            | Op::Glsl(Glsl::SMin | Glsl::SMax | Glsl::SAbs)
            | Op::MulHigh { signed: true }
    )
}

/// For `widens_narrow_negations`: the values that come unchanged from a buffer or an argument, and
/// so cannot be a negation.
fn uncomputed(function: &Function) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    for each in function.instructions() {
        let is_uncomputed = match each.op {
            Op::Input(..) => true,
            Op::Load(access) => matches!(access.place, Place::Physical { .. }),
            Op::Extract(_) | Op::Core(Spv::Bitcast | Spv::UConvert | Spv::ShiftRightLogical) => {
                found.contains(&each.args[0])
            }
            _ => false,
        };
        if is_uncomputed {
            found.extend(each.results.iter().map(|&temp| Value::from(temp)));
        }
    }
    found
}

/// For `converts_widened_integers_as_signed`: the values in which the driver cannot find a narrower
/// integer whose sign was extended.
fn unextended(function: &Function) -> FxHashSet<Value> {
    let is_unextended = |each: &&Instruction| match each.op {
        Op::Core(Spv::UConvert) => each.args[0].ty().bytes() < each.results[0].ty.bytes(),
        Op::Load(access) => matches!(access.place, Place::Physical { .. }),
        op => matches!(op, Op::Input(..) | Op::BuiltIn(..)),
    };
    let results = (function.instructions().filter(is_unextended)).flat_map(|each| &each.results);
    results.map(|&temp| temp.into()).collect()
}

/// A 32-bit zero that the driver cannot know to be one. A launch has at most three dimensions.
pub(super) fn unknown_zero(b: &mut Builder) -> Value {
    let dimensions = b.input(Input::WorkDim, Scalar::I32);
    b.immediate(Spv::ShiftRightLogical, dimensions, 2)
}

/// Hides from the driver where an integer comes from, by adding a zero that it cannot know.
/// Whatever it then inlines or unrolls, it never finds the sum to be a constant, a negation or an
/// extension of a sign.
pub(super) fn disguise(b: &mut Builder, value: Value) -> Value {
    let zero = unknown_zero(b);
    let zero = b.resize(zero, value.scalar());
    b.binary(Spv::IAdd, value, zero)
}

/// Declares no access aligned to over 16 bytes, so that the driver makes none wider than that.
fn limit_alignment(function: &mut Function) {
    for instruction in (function.blocks.iter_mut()).flat_map(|block| &mut block.instructions) {
        if let Op::Load(access) | Op::Store(access) = &mut instruction.op {
            access.align = access.align.min(16);
        }
    }
}

/// Whether it is a vector in a buffer that one aligned access cannot cover.
fn is_misaligned_vector(access: Access, ty: Type) -> bool {
    matches!(access.place, Place::Physical { .. }) && ty.lanes > 1 && access.align < ty.bytes()
}

/// Loads a vector in pieces of the size that it is aligned to, as a driver would have to.
fn load_in_pieces(b: &mut Builder, access: Access, address: Value, ty: Type) -> Value {
    let (size, count) = (ty.scalar.bytes() as usize, usize::from(ty.lanes));
    let most = (access.align as usize / size).max(1);
    let mut lanes = Values::new();
    for first in (0..count).step_by(most) {
        let offset = (first * size) as u64;
        let address = b.immediate(Spv::IAdd, address, offset);
        let piece = ty.scalar.vector(most.min(count - first));
        let piece = b.op(Op::Load(access.at(offset)), &[address], piece);
        lanes.extend(b.lanes(piece));
    }
    b.construct(&lanes)
}

struct Avoider {
    quirks: Quirks,
    suspects: FxHashSet<Value>,
    uncomputed: FxHashSet<Value>,
    unextended: FxHashSet<Value>,
}

fn is_narrow(value: Value) -> bool {
    matches!(value.scalar(), Scalar::I8 | Scalar::I16)
}

impl Avoider {
    /// The instruction's new operands, with those disguised that it might misread as negations.
    fn operands(&self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let mut args = Values::from(args);
        if self.quirks.widens_narrow_negations && reads_signs(old.op) {
            for (arg, old) in args.iter_mut().zip(&old.args) {
                if is_narrow(*arg) && arg.constant().is_none() && !self.uncomputed.contains(old) {
                    *arg = disguise(b, *arg);
                }
            }
        }
        args
    }
}

impl Rewriter for Avoider {
    fn constant(&mut self, b: &mut Builder, constant: Value) -> Value {
        match constant {
            Value::Const(scalar, bits)
                if self.quirks.loses_negative_zeros
                    && scalar.is_float()
                    && bits == 1 << (scalar.bits() - 1) =>
            {
                let bits = b.bits_of(constant);
                let bits = disguise(b, bits);
                b.bitcast(bits, scalar)
            }
            _ => constant,
        }
    }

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
            (Op::Core(Spv::ConvertUToF), &[value @ Value::Temp(_)])
                if self.quirks.converts_widened_integers_as_signed
                    && !self.unextended.contains(&old.args[0]) =>
            {
                let value = disguise(b, value);
                return self.copy(b, old, &[value]);
            }
            (Op::Glsl(op @ (Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax)), &[narrow, _])
                if self.quirks.miscompares_beside_narrow_extremes && is_narrow(narrow) =>
            {
                let mut args = self.operands(b, old, args);
                for arg in &mut args {
                    *arg = match reads_signs(old.op) {
                        true => b.resize_signed(*arg, Scalar::I32),
                        false => b.resize(*arg, Scalar::I32),
                    };
                }
                // Otherwise the driver would narrow it again.
                args[0] = disguise(b, args[0]);
                let wide = b.glsl(op, &args);
                b.resize(wide, narrow.scalar())
            }
            (Op::Load(access), &[address])
                if self.quirks.crashes_on_misaligned_vectors
                    && is_misaligned_vector(access, old.results[0].ty) =>
            {
                load_in_pieces(b, access, address, old.results[0].ty)
            }
            _ => {
                let args = self.operands(b, old, args);
                return self.copy(b, old, &args);
            }
        };
        smallvec::smallvec![value]
    }
}
