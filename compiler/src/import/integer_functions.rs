//! The integer functions that LLVM has intrinsics for, at any width.

use clast_backend::Error;
use clast_backend::ir::{Builder, Field, Glsl, Op, Scalar, Spv, Value, Values};
use llvm_sys::LLVMOpcode;

use super::integer::Int;

pub fn absolute(b: &mut Builder, x: &Int) -> Int {
    if let Some(value) = x.native() {
        return Int::of(b.glsl(Glsl::SAbs, &[value]));
    }
    let negative = x.is_negative(b);
    let negated = Int::constant(x.bits, 0).arithmetic(b, Spv::ISub, x);
    Int::select(b, negative, &negated, x)
}

/// Vulkan counts and reverses bits in 32-bit words only.
fn words(b: &mut Builder, x: &Int) -> Values {
    b.repack(
        &x.fields(),
        std::iter::repeat_n(32, x.bits.div_ceil(32) as usize),
    )
}

pub fn count_bits(b: &mut Builder, operation: &str, x: &Int) -> Int {
    let mut count = Value::u32(if operation == "ctpop" { 0 } else { x.bits });
    for (start, word) in (0..).step_by(32).zip(words(b, x)) {
        count = match operation {
            "ctpop" => {
                let here = b.unary(Spv::BitCount, word);
                b.binary(Spv::IAdd, count, here)
            }
            // The highest bit of an empty word is -1, which gives the right count for the lowest word.
            "ctlz" => {
                let highest = b.glsl(Glsl::FindUMsb, &[word]);
                let here = b.binary(Spv::ISub, Value::u32(x.bits - start - 1), highest);
                let empty = b.compare(Spv::IEqual, word, Value::u32(0));
                if start == 0 {
                    here
                } else {
                    b.select(empty, count, here)
                }
            }
            // The lowest bit of an empty word is all ones, which loses every comparison.
            _ => {
                let lowest = b.glsl(Glsl::FindILsb, &[word]);
                let here = b.immediate(Spv::BitwiseOr, lowest, start.into());
                b.glsl(Glsl::UMin, &[count, here])
            }
        };
    }
    Int::of(count).resize(b, x.bits)
}

pub fn swap_bytes(b: &mut Builder, x: &Int) -> Int {
    reverse_with(b, x, |b, word| {
        let mut swapped = Value::u32(0);
        for (op, amount, kept) in [
            (Spv::ShiftLeftLogical, 24, u32::MAX),
            (Spv::ShiftLeftLogical, 8, 0x00ff_0000),
            (Spv::ShiftRightLogical, 8, 0x0000_ff00),
            (Spv::ShiftRightLogical, 24, u32::MAX),
        ] {
            let moved = b.immediate(op, word, amount);
            let byte = b.immediate(Spv::BitwiseAnd, moved, kept.into());
            swapped = b.binary(Spv::BitwiseOr, swapped, byte);
        }
        swapped
    })
}

pub fn reverse_bits(b: &mut Builder, x: &Int) -> Int {
    reverse_with(b, x, |b, word| b.unary(Spv::BitReverse, word))
}

/// Reverses each word with `reverse`, and the order of the words.
fn reverse_with(b: &mut Builder, x: &Int, reverse: fn(&mut Builder, Value) -> Value) -> Int {
    let words = words(b, x).into_iter().rev();
    let fields: Vec<Field> = words.map(|word| Field::whole(reverse(b, word))).collect();
    let padded = x.bits.next_multiple_of(32);
    Int::from_fields(b, &fields, padded).slice(b, padded - x.bits, x.bits)
}

pub fn funnel_shift(
    b: &mut Builder,
    left: bool,
    high: &Int,
    low: &Int,
    amount: &Int,
) -> Result<Int, Error> {
    let bits = high.bits;
    let constant = |value: u32| Int::constant(bits, value.into());
    let amount = match amount.limbs[..] {
        [Value::Const(_, amount)] => constant((amount % u64::from(bits)) as u32),
        _ if bits.is_power_of_two() => amount.bitwise(b, Spv::BitwiseAnd, &constant(bits - 1)),
        _ => amount.binary(b, LLVMOpcode::LLVMURem, &constant(bits))?,
    };
    // GPUs shift across two words in one instruction, which drivers do not find in a 64-bit rotation.
    if let (64, Some(amount @ 1..)) = (bits, amount.limbs[0].constant()) {
        let start = if left { 64 - amount } else { amount } as u32;
        let words = [words(b, low), words(b, high)].concat();
        let halves = [0, 1].map(|half| {
            let pair = b.reinterpret(&words[half + start as usize / 32..][..2], Scalar::I64, 1)[0];
            let moved = b.immediate(Spv::ShiftRightLogical, pair, (start % 32).into());
            b.resize(moved, Scalar::I32)
        });
        return Ok(Int::of(b.reinterpret(&halves, Scalar::I64, 1)[0]));
    }
    let (near, far, toward, away) = match left {
        true => (high, low, Spv::ShiftLeftLogical, Spv::ShiftRightLogical),
        false => (low, high, Spv::ShiftRightLogical, Spv::ShiftLeftLogical),
    };
    let rest = constant(bits).arithmetic(b, Spv::ISub, &amount);
    let entering = match amount.limbs[0].constant() {
        Some(0) => constant(0),
        Some(_) => far.shift(b, away, &rest),
        // In a rotation by 0 both parts are the whole, and drivers know this form.
        None if high.limbs == low.limbs && bits.is_power_of_two() => {
            let rest = rest.bitwise(b, Spv::BitwiseAnd, &constant(bits - 1));
            far.shift(b, away, &rest)
        }
        // Two steps, since a shift by the whole width is undefined.
        None => {
            let rest = constant(bits - 1).arithmetic(b, Spv::ISub, &amount);
            far.shift(b, away, &constant(1)).shift(b, away, &rest)
        }
    };
    Ok(near
        .shift(b, toward, &amount)
        .bitwise(b, Spv::BitwiseOr, &entering))
}

/// `operation` is `s` or `u`, then `add`, `sub` or `mul`.
pub fn overflowing(b: &mut Builder, operation: &str, x: &Int, y: &Int) -> (Int, Value) {
    let (sign, operation) = operation.split_at(1);
    // NVIDIA's compiler recognizes the usual test for overflow, and then fails since it has no such
    // operation for 8 or 16 bits.
    if (sign, operation) == ("u", "mul") && matches!(x.bits, 8 | 16) {
        let [left, right] = [x, y].map(|each| b.resize(each.limbs[0], Scalar::I32));
        let left = b.immediate(Spv::ShiftLeftLogical, left, (32 - x.bits).into());
        let excess = b.op(Op::MulHigh { signed: false }, &[left, right], Scalar::I32);
        let overflows = b.compare(Spv::INotEqual, excess, Value::u32(0));
        return (x.arithmetic(b, Spv::IMul, y), overflows);
    }
    if operation == "mul" {
        let extend = if sign == "s" {
            Int::resize_signed
        } else {
            Int::resize
        };
        let (wide_x, wide_y) = (extend(x, b, 2 * x.bits), extend(y, b, 2 * x.bits));
        let exact = wide_x.arithmetic(b, Spv::IMul, &wide_y);
        let result = exact.resize(b, x.bits);
        let overflows = extend(&result, b, exact.bits).compare(b, Spv::INotEqual, &exact);
        return (result, overflows);
    }
    let adds = operation == "add";
    let result = x.arithmetic(b, if adds { Spv::IAdd } else { Spv::ISub }, y);
    let overflows = match (sign, adds) {
        ("u", true) => result.compare(b, Spv::ULessThan, x),
        ("u", false) => x.compare(b, Spv::ULessThan, y),
        _ => {
            let moved = result.compare(
                b,
                if adds {
                    Spv::SLessThan
                } else {
                    Spv::SGreaterThan
                },
                x,
            );
            let negative = y.is_negative(b);
            b.binary(Spv::LogicalNotEqual, moved, negative)
        }
    };
    (result, overflows)
}

pub fn saturating(b: &mut Builder, operation: &str, x: &Int, y: &Int) -> Int {
    let (result, overflows) = overflowing(b, operation, x, y);
    let zero = Int::constant(x.bits, 0);
    let limit = match operation {
        "usub" => zero,
        "uadd" => zero.not(b),
        _ => {
            let largest = zero
                .not(b)
                .shift(b, Spv::ShiftRightLogical, &Int::constant(x.bits, 1));
            let (negative, smallest) = (x.is_negative(b), largest.not(b));
            Int::select(b, negative, &smallest, &largest)
        }
    };
    Int::select(b, overflows, &limit, &result)
}
