//! Conversions between floats and pairs of words.

use super::pair::Pair;
use crate::ir::{Builder, Glsl, Op, Scalar, Spv, Value};

fn convert(b: &mut Builder, op: Spv, value: Value, to: Scalar) -> Value {
    b.op(Op::Core(op), &[value], to)
}

/// A float or a double, times 2 to the power of `exponent`.
fn scaled(b: &mut Builder, value: Value, exponent: i32) -> Value {
    let factor = 2_f64.powi(exponent);
    let bits = match value.scalar() {
        Scalar::F64 => factor.to_bits(),
        _ => (factor as f32).to_bits().into(),
    };
    b.immediate(Spv::FMul, value, bits)
}

/// Rounds once, as the device rounds a word.
pub fn of(b: &mut Builder, x: Pair, signed: bool, to: Scalar) -> Value {
    if signed {
        let (magnitude, is_negative) = x.magnitude(b);
        let size = of(b, magnitude, false, to);
        let negated = b.unary(Spv::FNegate, size);
        return b.select(is_negative, negated, size);
    }
    if to == Scalar::F64 {
        let Pair { low, high } = x.map(b, |b, word| convert(b, Spv::ConvertUToF, word, to));
        let high = scaled(b, high, 32);
        return b.binary(Spv::FAdd, high, low);
    }
    // Only the leading 32 bits are converted. Their last is set if any dropped bit is, so that they
    // round as the whole number would.
    let highest = b.glsl(Glsl::FindUMsb, &[x.high]);
    let dropped = b.immediate(Spv::IAdd, highest, 1);
    let kept = x.shift(b, Spv::ShiftRightLogical, dropped);
    let restored = kept.shift(b, Spv::ShiftLeftLogical, dropped);
    let is_inexact = b.compare(Spv::INotEqual, restored.low, x.low);
    let last = b.resize(is_inexact, Scalar::I32);
    let leading = b.binary(Spv::BitwiseOr, kept.low, last);
    let leading = convert(b, Spv::ConvertUToF, leading, Scalar::F32);
    let exponent = b.immediate(Spv::IAdd, dropped, 127);
    let factor = b.immediate(Spv::ShiftLeftLogical, exponent, 23);
    let factor = b.bitcast(factor, Scalar::F32);
    let single = b.binary(Spv::FMul, leading, factor);
    match to {
        // An integer that a float has to round is far beyond a half's range.
        Scalar::F16 => convert(b, Spv::FConvert, single, to),
        _ => single,
    }
}

/// Truncates, to the signed type and to the unsigned one alike. Each step is exact.
pub fn to_integer(b: &mut Builder, mut x: Value) -> Pair {
    if x.scalar() == Scalar::F16 {
        x = convert(b, Spv::FConvert, x, Scalar::F32);
    }
    let size = b.glsl(Glsl::FAbs, &[x]);
    let upper = scaled(b, size, -32);
    let upper = b.glsl(Glsl::Trunc, &[upper]);
    let taken = scaled(b, upper, 32);
    let lower = b.binary(Spv::FSub, size, taken);
    let [low, high] = [lower, upper].map(|part| convert(b, Spv::ConvertFToU, part, Scalar::I32));
    let is_negative = b.compare(Spv::FOrdLessThan, x, x.like(0));
    Pair { low, high }.negate_if(b, is_negative)
}
