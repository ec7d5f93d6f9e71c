//! Expands LLVM's intrinsics.

use llvm_sys::LLVMOpcode;
use smallvec::smallvec;

use super::integer::Int;
use super::llvm::Node;
use super::{Importer, float, types};
use crate::backend::Error;
use crate::ir::{Builder, Field, Glsl, Op, Scalar, Spv, Value, Values};

fn extreme(name: &str) -> Option<Glsl> {
    Some(match name {
        "smin" => Glsl::SMin,
        "smax" => Glsl::SMax,
        "umin" => Glsl::UMin,
        "umax" => Glsl::UMax,
        _ => return None,
    })
}

fn float_function(name: &str) -> Option<Op> {
    Some(Op::Glsl(match name {
        "fabs" => Glsl::FAbs,
        "floor" => Glsl::Floor,
        "ceil" => Glsl::Ceil,
        "trunc" => Glsl::Trunc,
        "roundeven" | "rint" | "nearbyint" => Glsl::RoundEven,
        "minnum" | "minimumnum" => Glsl::NMin,
        "maxnum" | "maximumnum" => Glsl::NMax,
        "sqrt" => Glsl::Sqrt,
        "fma" => Glsl::Fma,
        "fmuladd" => return Some(Op::MulAdd),
        _ => return None,
    }))
}

impl<'m> Importer<'_, 'm> {
    /// `name` lacks the `llvm.` in front.
    pub(super) fn intrinsic(&mut self, call: Node<'m>, name: &str) -> Result<Values, Error> {
        let args = call.call_args();
        let words: Vec<&str> = name.split('.').collect();
        if let Some(op) = float_function(words[0]) {
            return self.lanewise(&args, |b, args| float::apply(b, op, args));
        }
        if let Some(op) = extreme(words[0]) {
            return self.zip_ints(&args, |b, x| Ok(x[0].extreme(b, op, &x[1])));
        }
        match words[..] {
            [
                "assume" | "lifetime" | "dbg" | "donothing" | "sideeffect" | "trap" | "debugtrap"
                | "prefetch" | "var",
                ..,
            ]
            | ["experimental", "noalias", ..]
            | ["invariant" | "stacksave" | "stackrestore", ..] => {
                let scalars = types::scalars(call.ty())?.into_iter();
                Ok(scalars.map(|scalar| Value::Const(scalar, 0)).collect())
            }
            ["expect" | "annotation" | "arithmetic" | "canonicalize", ..]
            | ["ptr", "annotation", ..] => self.value(args[0]),
            ["is", "constant", ..] => Ok(smallvec![Value::int(Scalar::Bool, 0)]),
            [operation @ ("memcpy" | "memmove" | "memset"), ..] => {
                self.block_operation(call, operation)?;
                Ok(Values::new())
            }
            ["ptrmask", ..] => {
                let (pointer, kept) = (self.scalar(args[0])?, self.scalar(args[1])?);
                let address = self.b.op(Op::Expose, &[pointer], Scalar::I64);
                let masked = self.b.binary(Spv::BitwiseAnd, address, kept);
                let step = self.b.binary(Spv::ISub, masked, address);
                Ok(smallvec![self.b.op(
                    Op::Offset(1),
                    &[pointer, step],
                    Scalar::Pointer
                )])
            }
            ["copysign", ..] => self.lanewise(&args, |b, x| float::copy_sign(b, x[0], x[1])),
            ["is", "fpclass", ..] => {
                let classes = args[1].integer().unwrap_or_default();
                self.lanewise(&args[..1], |b, x| float::is_in_classes(b, x[0], classes))
            }
            ["abs", ..] => self.zip_ints(&args[..1], |b, x| Ok(absolute(b, &x[0]))),
            [count @ ("ctpop" | "ctlz" | "cttz"), ..] => {
                self.zip_ints(&args[..1], |b, x| Ok(count_bits(b, count, &x[0])))
            }
            ["bswap", ..] => self.zip_ints(&args, |b, x| Ok(swap_bytes(b, &x[0]))),
            ["bitreverse", ..] => self.zip_ints(&args, |b, x| Ok(reverse_bits(b, &x[0]))),
            [side @ ("fshl" | "fshr"), ..] => self.zip_ints(&args, |b, x| {
                funnel_shift(b, side == "fshl", &x[0], &x[1], &x[2])
            }),
            [sign @ ("scmp" | "ucmp"), ..] => {
                let less = if sign == "scmp" {
                    Spv::SLessThan
                } else {
                    Spv::ULessThan
                };
                let bits = call.ty().lane().bits();
                self.zip_ints(&args, |b, x| {
                    let below = Int::of(x[0].compare(b, less, &x[1])).resize(b, bits);
                    let above = Int::of(x[1].compare(b, less, &x[0])).resize(b, bits);
                    Ok(above.arithmetic(b, Spv::ISub, &below))
                })
            }
            [operation @ ("sadd" | "uadd" | "ssub" | "usub"), "sat", ..] => {
                self.zip_ints(&args, |b, x| Ok(saturating(b, operation, &x[0], &x[1])))
            }
            [operation, "with", "overflow", ..] => {
                let mut flags = Values::new();
                let mut values = self.zip_ints(&args, |b, x| {
                    let (result, overflows) = overflowing(b, operation, &x[0], &x[1]);
                    flags.push(overflows);
                    Ok(result)
                })?;
                values.extend(flags);
                Ok(values)
            }
            ["vector", "reduce", operation, ..] if !operation.starts_with('f') => {
                self.reduce(operation, args[0])
            }
            _ => Err(Error::unsupported(format!("the intrinsic `llvm.{name}`"))),
        }
    }

    /// Applies `lane` to the matching lanes of integer operands.
    fn zip_ints(
        &mut self,
        operands: &[Node<'m>],
        mut lane: impl FnMut(&mut Builder, &[Int]) -> Result<Int, Error>,
    ) -> Result<Values, Error> {
        let operands = operands.iter().map(|&operand| self.ints(operand));
        let operands: Vec<Vec<Int>> = operands.collect::<Result<_, _>>()?;
        let mut values = Values::new();
        for index in 0..operands[0].len() {
            let args: Vec<Int> = operands.iter().map(|lanes| lanes[index].clone()).collect();
            values.extend(lane(&mut self.b, &args)?.limbs);
        }
        Ok(values)
    }

    fn reduce(&mut self, operation: &str, vector: Node<'m>) -> Result<Values, Error> {
        let lanes = self.ints(vector)?;
        let b = &mut self.b;
        let combined = lanes
            .into_iter()
            .reduce(|x, y| match (extreme(operation), operation) {
                (Some(op), _) => x.extreme(b, op, &y),
                (_, "add") => x.arithmetic(b, Spv::IAdd, &y),
                (_, "mul") => x.arithmetic(b, Spv::IMul, &y),
                (_, "and") => x.bitwise(b, Spv::BitwiseAnd, &y),
                (_, "or") => x.bitwise(b, Spv::BitwiseOr, &y),
                _ => x.bitwise(b, Spv::BitwiseXor, &y),
            });
        Ok(combined.expect("a vector has a lane").limbs)
    }
}

fn absolute(b: &mut Builder, x: &Int) -> Int {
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

fn count_bits(b: &mut Builder, operation: &str, x: &Int) -> Int {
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

fn swap_bytes(b: &mut Builder, x: &Int) -> Int {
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

fn reverse_bits(b: &mut Builder, x: &Int) -> Int {
    reverse_with(b, x, |b, word| b.unary(Spv::BitReverse, word))
}

/// Reverses each word with `reverse`, and the order of the words.
fn reverse_with(b: &mut Builder, x: &Int, reverse: fn(&mut Builder, Value) -> Value) -> Int {
    let words = words(b, x).into_iter().rev();
    let fields: Vec<Field> = words.map(|word| Field::whole(reverse(b, word))).collect();
    let padded = x.bits.next_multiple_of(32);
    Int::from_fields(b, &fields, padded).slice(b, padded - x.bits, x.bits)
}

fn funnel_shift(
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
fn overflowing(b: &mut Builder, operation: &str, x: &Int, y: &Int) -> (Int, Value) {
    let (sign, operation) = operation.split_at(1);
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

fn saturating(b: &mut Builder, operation: &str, x: &Int, y: &Int) -> Int {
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
