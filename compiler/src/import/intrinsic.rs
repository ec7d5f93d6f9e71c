//! Expands LLVM's intrinsics.

use clast_backend::Error;
use clast_backend::ir::{Builder, Glsl, Op, Scalar, Spv, Value, Values, comparison_with_sign};
use smallvec::smallvec;

use super::integer::Int;
use super::integer_functions::{
    absolute, count_bits, funnel_shift, overflowing, reverse_bits, saturating, swap_bytes,
};
use super::{Importer, Node, float, types};

/// A variant's text is the part of the intrinsic's name that tells it from others of that variant.
enum Intrinsic<'a> {
    /// It does nothing here, and gives zero.
    Idle,
    /// It gives its first argument.
    Identity,
    Block(&'a str),
    MaskPointer,
    Float(Op),
    CopySign,
    IsInClasses,
    Extreme(Glsl),
    Absolute,
    Count(&'a str),
    SwapBytes,
    ReverseBits,
    FunnelShift {
        left: bool,
    },
    Order {
        signed: bool,
    },
    Saturating(&'a str),
    Overflowing(&'a str),
    Reduce(&'a str),
}

pub fn translates_intrinsic(name: &str) -> bool {
    Intrinsic::named(name).is_some()
}

impl<'a> Intrinsic<'a> {
    fn named(name: &'a str) -> Option<Self> {
        let words: Vec<&str> = name.strip_prefix("llvm.")?.split('.').collect();
        Some(match words[..] {
            [
                "assume" | "lifetime" | "dbg" | "donothing" | "sideeffect",
                ..,
            ]
            | ["trap" | "debugtrap" | "prefetch" | "var", ..]
            | ["invariant" | "stacksave" | "stackrestore", ..]
            | ["experimental", "noalias", ..]
            | ["is", "constant", ..] => Self::Idle,
            [
                "expect" | "launder" | "annotation" | "arithmetic" | "canonicalize",
                ..,
            ]
            | ["ptr", "annotation", ..] => Self::Identity,
            [operation @ ("memcpy" | "memmove" | "memset"), ..] => Self::Block(operation),
            ["ptrmask", ..] => Self::MaskPointer,
            ["copysign", ..] => Self::CopySign,
            ["is", "fpclass", ..] => Self::IsInClasses,
            ["abs", ..] => Self::Absolute,
            [count @ ("ctpop" | "ctlz" | "cttz"), ..] => Self::Count(count),
            ["bswap", ..] => Self::SwapBytes,
            ["bitreverse", ..] => Self::ReverseBits,
            [side @ ("fshl" | "fshr"), ..] => Self::FunnelShift {
                left: side == "fshl",
            },
            [sign @ ("scmp" | "ucmp"), ..] => Self::Order {
                signed: sign == "scmp",
            },
            [operation @ ("sadd" | "uadd" | "ssub" | "usub"), "sat", ..] => {
                Self::Saturating(operation)
            }
            [operation, "with", "overflow", ..] => Self::Overflowing(operation),
            ["vector", "reduce", operation, ..] if !operation.starts_with('f') => {
                Self::Reduce(operation)
            }
            _ => (extreme(words[0]).map(Self::Extreme))
                .or(float_function(words[0]).map(Self::Float))?,
        })
    }
}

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

impl Importer<'_, '_> {
    pub(super) fn intrinsic(&mut self, call: Node, name: &str) -> Result<Values, Error> {
        let intrinsic = Intrinsic::named(name)
            .ok_or_else(|| Error::unsupported(format!("the intrinsic {name}")))?;
        let args = call.arguments();
        match intrinsic {
            Intrinsic::Idle => {
                let scalars = types::scalars(call.ty())?.into_iter();
                Ok(scalars.map(|scalar| Value::Const(scalar, 0)).collect())
            }
            Intrinsic::Identity => self.value(args[0]),
            Intrinsic::Block(operation) => {
                self.block_operation(call, operation)?;
                Ok(Values::new())
            }
            Intrinsic::MaskPointer => {
                let (pointer, kept) = (self.scalar(args[0])?, self.scalar(args[1])?);
                let address = self.b.op(Op::Expose, &[pointer], Scalar::I64);
                let masked = self.b.binary(Spv::BitwiseAnd, address, kept);
                let step = self.b.binary(Spv::ISub, masked, address);
                let moved = self.b.op(Op::Offset(1), &[pointer, step], Scalar::Pointer);
                Ok(smallvec![moved])
            }
            Intrinsic::Float(op) => self.lanewise(&args, |b, x| float::apply(b, op, x)),
            Intrinsic::CopySign => self.lanewise(&args, |b, x| float::copy_sign(b, x[0], x[1])),
            Intrinsic::IsInClasses => {
                let classes = args[1].as_integer().unwrap_or_default();
                self.lanewise(&args[..1], |b, x| float::is_in_classes(b, x[0], classes))
            }
            Intrinsic::Extreme(op) => self.zip_ints(&args, |b, x| Ok(x[0].extreme(b, op, &x[1]))),
            Intrinsic::Absolute => self.zip_ints(&args[..1], |b, x| Ok(absolute(b, &x[0]))),
            Intrinsic::Count(count) => {
                self.zip_ints(&args[..1], |b, x| Ok(count_bits(b, count, &x[0])))
            }
            Intrinsic::SwapBytes => self.zip_ints(&args, |b, x| Ok(swap_bytes(b, &x[0]))),
            Intrinsic::ReverseBits => self.zip_ints(&args, |b, x| Ok(reverse_bits(b, &x[0]))),
            Intrinsic::FunnelShift { left } => {
                self.zip_ints(&args, |b, x| funnel_shift(b, left, &x[0], &x[1], &x[2]))
            }
            Intrinsic::Order { signed } => {
                let (less, bits) = (
                    comparison_with_sign(Spv::ULessThan, signed),
                    call.ty().bits(),
                );
                self.zip_ints(&args, |b, x| {
                    let below = Int::of(x[0].compare(b, less, &x[1])).resize(b, bits);
                    let above = Int::of(x[1].compare(b, less, &x[0])).resize(b, bits);
                    Ok(above.arithmetic(b, Spv::ISub, &below))
                })
            }
            Intrinsic::Saturating(operation) => {
                self.zip_ints(&args, |b, x| Ok(saturating(b, operation, &x[0], &x[1])))
            }
            Intrinsic::Overflowing(operation) => {
                let mut flags = Values::new();
                let mut values = self.zip_ints(&args, |b, x| {
                    let (result, overflows) = overflowing(b, operation, &x[0], &x[1]);
                    flags.push(overflows);
                    Ok(result)
                })?;
                values.extend(flags);
                Ok(values)
            }
            Intrinsic::Reduce(operation) => self.reduce(operation, args[0]),
        }
    }

    /// Applies `lane` to the matching lanes of integer operands.
    fn zip_ints(
        &mut self,
        operands: &[Node],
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

    fn reduce(&mut self, operation: &str, vector: Node) -> Result<Values, Error> {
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
