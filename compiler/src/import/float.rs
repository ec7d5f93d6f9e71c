//! Imports float arithmetic, comparisons and conversions.
//!
//! Multiplications are fused with additions here, where the source allows it. All else is marked
//! exact, since a Vulkan driver that may contract may also reassociate.

use clast_backend::Error;
use clast_backend::ir::{Builder, Glsl, Op, Scalar, Spv, Value, Values, mask};
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::LLVMRealPredicate::*;
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc};

use super::integer::Int;
use super::{Importer, Node, types};

fn is_contractible_sum(node: Node) -> bool {
    (node.is(LLVMFAdd) || node.is(LLVMFSub)) && node.has_fast_math_flag(LLVMFastMathAllowContract)
}

/// Which operand of a sum is a product to fuse with it. A fused operation costs a GPU no more than
/// the sum, and saves the multiplication if nothing else needs that. In `p - p`, neither is fused.
fn fused_side(sum: Node) -> Option<usize> {
    let sides = [sum.operand(0), sum.operand(1)];
    let fuses = |side: &usize| {
        sides[*side].is(LLVMFMul) && sides[*side].has_fast_math_flag(LLVMFastMathAllowContract)
    };
    (0..2)
        .filter(|_| sides[0] != sides[1])
        .filter(fuses)
        .min_by_key(|&side| !sides[side].has_one_use())
}

impl Importer<'_, '_> {
    /// Applies `lane` to the matching lanes of the operands.
    pub(super) fn lanewise(
        &mut self,
        operands: &[Node],
        mut lane: impl FnMut(&mut Builder, &[Value]) -> Value,
    ) -> Result<Values, Error> {
        let operands = operands.iter().map(|&operand| self.value(operand));
        let operands: Vec<Values> = operands.collect::<Result<_, _>>()?;
        let apply = |index: usize| {
            let args: Values = operands.iter().map(|lanes| lanes[index]).collect();
            lane(&mut self.b, &args)
        };
        Ok((0..operands[0].len()).map(apply).collect())
    }

    pub(super) fn float_arithmetic(
        &mut self,
        node: Node,
        opcode: LLVMOpcode,
    ) -> Result<Values, Error> {
        let operands = node.operands();
        if is_contractible_sum(node)
            && let Some(side) = fused_side(node)
        {
            let product = operands[side];
            let operands = [product.operand(0), product.operand(1), operands[1 - side]];
            return self.lanewise(&operands, |b, args| {
                let mut args = [args[0], args[1], args[2]];
                if opcode == LLVMFSub {
                    let negated = if side == 0 { 2 } else { 0 };
                    args[negated] = b.unary(Spv::FNegate, args[negated]);
                }
                b.op(Op::MulAdd, &args, args[0].ty())
            });
        }
        let op = match opcode {
            LLVMFNeg => Spv::FNegate,
            LLVMFAdd => Spv::FAdd,
            LLVMFSub => Spv::FSub,
            LLVMFMul => Spv::FMul,
            _ => Spv::FDiv,
        };
        // A driver that may reassociate may also contract.
        let flags = [LLVMFastMathAllowReassoc, LLVMFastMathAllowContract];
        let op = match flags.iter().all(|&flag| node.has_fast_math_flag(flag)) {
            true => Op::Relaxed(op),
            false => Op::Core(op),
        };
        self.lanewise(&operands, |b, args| b.op(op, args, args[0].ty()))
    }

    pub(super) fn float_comparison(&mut self, node: Node) -> Result<Values, Error> {
        let predicate = node.real_predicate();
        self.lanewise(&[node.operand(0), node.operand(1)], |b, args| {
            let op = match predicate {
                LLVMRealPredicateFalse => return Value::int(Scalar::Bool, 0),
                LLVMRealPredicateTrue => return Value::int(Scalar::Bool, 1),
                LLVMRealORD | LLVMRealUNO => {
                    let [x, y] =
                        [args[0], args[1]].map(|x| b.op(Op::Core(Spv::IsNan), &[x], Scalar::Bool));
                    let unordered = b.binary(Spv::LogicalOr, x, y);
                    return match predicate {
                        LLVMRealUNO => unordered,
                        _ => b.unary(Spv::LogicalNot, unordered),
                    };
                }
                LLVMRealOEQ => Spv::FOrdEqual,
                LLVMRealOGT => Spv::FOrdGreaterThan,
                LLVMRealOGE => Spv::FOrdGreaterThanEqual,
                LLVMRealOLT => Spv::FOrdLessThan,
                LLVMRealOLE => Spv::FOrdLessThanEqual,
                LLVMRealONE => Spv::FOrdNotEqual,
                LLVMRealUEQ => Spv::FUnordEqual,
                LLVMRealUGT => Spv::FUnordGreaterThan,
                LLVMRealUGE => Spv::FUnordGreaterThanEqual,
                LLVMRealULT => Spv::FUnordLessThan,
                LLVMRealULE => Spv::FUnordLessThanEqual,
                LLVMRealUNE => Spv::FUnordNotEqual,
            };
            b.compare(op, args[0], args[1])
        })
    }

    pub(super) fn float_conversion(
        &mut self,
        node: Node,
        opcode: LLVMOpcode,
    ) -> Result<Values, Error> {
        let source = node.operand(0);
        let to = types::scalar(node.ty())?;
        types::scalar(source.ty())?;
        match opcode {
            LLVMFPToUI | LLVMFPToSI => {
                let bits = node.ty().bits();
                let op = if opcode == LLVMFPToUI {
                    Spv::ConvertFToU
                } else {
                    Spv::ConvertFToS
                };
                self.lanewise(&[source], |b, args| {
                    let wide = b.op(Op::Core(op), args, Scalar::integer(bits.max(32)));
                    Int::of(wide).resize(b, bits).limbs[0]
                })
            }
            LLVMUIToFP | LLVMSIToFP => self.map_ints(source, |b, x| {
                let bits = x.bits.next_multiple_of(32);
                let (op, wide) = match opcode {
                    // The signed form needs no work-around on NVIDIA.
                    LLVMUIToFP if x.bits == bits && node.has_non_negative_operand() => {
                        (Spv::ConvertSToF, x.resize(b, bits))
                    }
                    LLVMUIToFP => (Spv::ConvertUToF, x.resize(b, bits)),
                    _ => (Spv::ConvertSToF, x.resize_signed(b, bits)),
                };
                [b.op(Op::Core(op), &wide.limbs, to)]
            }),
            _ => self.lanewise(&[source], |b, args| b.op(Op::Core(Spv::FConvert), args, to)),
        }
    }
}

/// A function of scalars. lavapipe's `Trunc` and `RoundEven` are wrong for doubles, and these forms
/// cost no more elsewhere.
pub fn apply(b: &mut Builder, op: Op, args: &[Value]) -> Value {
    let x = args[0];
    let whole = match (op, x.scalar()) {
        (Op::Glsl(Glsl::Trunc), Scalar::F64) => {
            let magnitude = b.glsl(Glsl::FAbs, args);
            b.glsl(Glsl::Floor, &[magnitude])
        }
        (Op::Glsl(Glsl::RoundEven), Scalar::F64) => {
            // From 2^52 on, every double is an integer.
            let limit = Value::Const(Scalar::F64, 2f64.powi(52).to_bits());
            let magnitude = b.glsl(Glsl::FAbs, args);
            let shifted = b.binary(Spv::FAdd, magnitude, limit);
            let rounded = b.binary(Spv::FSub, shifted, limit);
            let has_fraction = b.compare(Spv::FOrdLessThan, magnitude, limit);
            b.select(has_fraction, rounded, magnitude)
        }
        _ => return b.op(op, args, x.ty()),
    };
    copy_sign(b, whole, x)
}

pub fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let low = mask(magnitude.scalar().bits() - 1);
    let [x, y] = [magnitude, sign].map(|value| b.bits_of(value));
    let x = b.immediate(Spv::BitwiseAnd, x, low);
    let y = b.immediate(Spv::BitwiseAnd, y, !low);
    let bits = b.binary(Spv::BitwiseOr, x, y);
    b.bitcast(bits, magnitude.scalar())
}

/// `llvm.is.fpclass`, whose classes are: signaling and quiet NaN, then infinite, normal, subnormal
/// and zero for negative numbers, then the same in reverse for positive ones.
pub fn is_in_classes(b: &mut Builder, value: Value, classes: u64) -> Value {
    let width = value.scalar().bits();
    let normal: u64 = match width {
        16 => 1 << 10,
        32 => 1 << 23,
        _ => 1 << 52,
    };
    let sign = 1 << (width - 1);
    let infinity = sign - normal;
    let quiet = infinity + normal / 2;
    // Each class's first magnitude, and its bits in `classes` for positive and negative numbers.
    let starts = [
        (0, 6, 5),
        (1, 7, 4),
        (normal, 8, 3),
        (infinity, 9, 2),
        (infinity + 1, 0, 0),
        (quiet, 1, 1),
    ];
    let bits = b.bits_of(value);
    let magnitude = b.immediate(Spv::BitwiseAnd, bits, sign - 1);
    let mut ranges: Vec<(Value, u64, u64)> = Vec::new();
    for (index, &(start, positive, negative)) in starts.iter().enumerate() {
        let count = starts.get(index + 1).map_or(sign, |next| next.0) - start;
        let (operand, start) = match (classes >> positive & 1, classes >> negative & 1) {
            (0, 0) => continue,
            (1, 1) => (magnitude, start),
            (1, _) => (bits, start),
            _ => (bits, sign + start),
        };
        match ranges.last_mut() {
            Some(last) if last.0 == operand && last.1 + last.2 == start => last.2 += count,
            _ => ranges.push((operand, start, count)),
        }
    }
    let mut result = Value::int(Scalar::Bool, 0);
    for (operand, start, count) in ranges {
        let distance = b.immediate(Spv::ISub, operand, start);
        let inside = b.compare(Spv::ULessThan, distance, distance.like(count));
        result = b.binary(Spv::LogicalOr, result, inside);
    }
    result
}
