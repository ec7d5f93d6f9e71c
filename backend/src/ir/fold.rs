//! The simplifications that the builder makes as it goes.

use super::{Builder, Glsl, Op, Scalar, Spv, Type, Value, mask};

impl Builder {
    pub(super) fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (Op::Extract(lane), &[vector]) => match self.definition(vector)? {
                (Op::Construct, lanes) => Some(lanes[usize::from(lane)]),
                _ => None,
            },
            (Op::Offset(scale), &[pointer, index]) => {
                (scale == 0 || index.constant() == Some(0)).then_some(pointer)
            }
            (Op::Expose, &[Value::Const(..)]) => Some(Value::u64(0)),
            (Op::FromAddress(_), &[Value::Const(_, 0)]) => Some(Value::Const(Scalar::Pointer, 0)),
            (Op::Core(Spv::Select), &[condition, a, b]) if ty.lanes == 1 => {
                match condition.constant() {
                    Some(0) => Some(b),
                    Some(_) => Some(a),
                    None => (a == b).then_some(a),
                }
            }
            (Op::Core(op), &[a]) if ty.lanes == 1 => self.fold_conversion(op, a, ty.scalar),
            (Op::Core(op), &[a, b]) if ty.lanes == 1 => self.fold_binary(op, a, b),
            _ => None,
        }
    }

    fn fold_conversion(&mut self, op: Spv, value: Value, to: Scalar) -> Option<Value> {
        if !matches!(op, Spv::Bitcast | Spv::UConvert | Spv::SConvert) {
            return None;
        }
        if value.ty() == to.into() {
            return Some(value);
        }
        if let Some(bits) = value.constant() {
            let signed = value.signed_constant()? as u64;
            return Some(Value::int(
                to,
                if op == Spv::SConvert { signed } else { bits },
            ));
        }
        // LLVM turns masking the sign bit into `fabs` or a negation, but a device's own need not
        // keep the other bits as they are.
        if let (inner @ (Op::Glsl(Glsl::FAbs) | Op::Core(Spv::FNegate)), &[source]) =
            self.definition(value)?
            && source.ty().lanes == 1
        {
            let (bits, magnitude) = (self.bitcast(source, to), mask(to.bits() - 1));
            return Some(match inner {
                Op::Glsl(_) => self.immediate(Spv::BitwiseAnd, bits, magnitude),
                _ => self.immediate(Spv::BitwiseXor, bits, !magnitude),
            });
        }
        let (Op::Core(inner), &[source]) = self.definition(value)? else {
            return None;
        };
        let truncates = to.bits() < value.scalar().bits();
        let extended = source.scalar().bits() < value.scalar().bits();
        match (op, inner) {
            (Spv::Bitcast, Spv::Bitcast) => Some(self.bitcast(source, to)),
            (Spv::UConvert, Spv::UConvert) if truncates || extended => {
                Some(self.resize(source, to))
            }
            (Spv::UConvert, Spv::SConvert) if truncates => Some(self.resize_signed(source, to)),
            // A 64-bit value that was put together from two words.
            (Spv::UConvert, Spv::Bitcast) if source.ty() == Scalar::I32.vector(2) => {
                let low = self.op(Op::Extract(0), &[source], Scalar::I32);
                Some(self.resize(low, to))
            }
            _ => None,
        }
    }

    /// LLVM writes `x * y + y` as `(x + 1) * y`, but GPUs multiply and add in one instruction.
    fn unfactor(&mut self, a: Value, b: Value) -> Option<Value> {
        let (x, y) =
            [(a, b), (b, a)]
                .into_iter()
                .find_map(|(sum, y)| match self.definition(sum)? {
                    (Op::Core(Spv::IAdd), &[x, Value::Const(_, 1)]) => Some((x, y)),
                    _ => None,
                })?;
        let product = self.binary(Spv::IMul, x, y);
        Some(self.binary(Spv::IAdd, product, y))
    }

    /// Whether `value` is `x & 1`. NVIDIA's driver turns a product with that into a selection
    /// whose condition is wrong if `x` has or had 64 bits, so the selection is made here.
    fn is_low_bit(&self, value: Value) -> bool {
        match self.definition(value) {
            Some((Op::Core(Spv::BitwiseAnd), &[_, Value::Const(_, 1)])) => true,
            Some((Op::Core(Spv::UConvert | Spv::SConvert), &[source])) => self.is_low_bit(source),
            _ => false,
        }
    }

    fn fold_binary(&mut self, op: Spv, a: Value, b: Value) -> Option<Value> {
        use Spv::{
            BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IEqual, IMul, INotEqual, ISub, LogicalAnd,
            LogicalOr, ShiftLeftLogical, ShiftRightArithmetic, ShiftRightLogical,
        };
        if op == IMul
            && let Some((bit, factor)) = [(a, b), (b, a)]
                .into_iter()
                .find(|pair| self.is_low_bit(pair.0))
        {
            let set = self.compare(INotEqual, bit, bit.like(0));
            return Some(self.select(set, factor, factor.like(0)));
        }
        let ones = mask(a.scalar().bits());
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => Some(match op {
                IAdd => a.like(x.wrapping_add(y)),
                ISub => a.like(x.wrapping_sub(y)),
                IMul => a.like(x.wrapping_mul(y)),
                BitwiseAnd | LogicalAnd => a.like(x & y),
                BitwiseOr | LogicalOr => a.like(x | y),
                BitwiseXor => a.like(x ^ y),
                ShiftLeftLogical => a.like(x << (y & 63)),
                ShiftRightLogical => a.like(x >> (y & 63)),
                ShiftRightArithmetic => a.like((a.signed_constant()? >> (y & 63)) as u64),
                IEqual => Value::int(Scalar::Bool, (x == y).into()),
                INotEqual => Value::int(Scalar::Bool, (x != y).into()),
                _ => return None,
            }),
            (Some(_), None) => {
                let commutes = matches!(
                    op,
                    IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr
                );
                commutes.then(|| self.binary(op, b, a))
            }
            (None, Some(y)) => match op {
                IAdd | ISub | BitwiseOr | BitwiseXor | LogicalOr | ShiftLeftLogical
                | ShiftRightLogical | ShiftRightArithmetic
                    if y == 0 =>
                {
                    Some(a)
                }
                IMul | BitwiseAnd | LogicalAnd if y == 0 => Some(b),
                BitwiseAnd | LogicalAnd if y == ones => Some(a),
                IMul if y == 1 => Some(a),
                IAdd => match self.definition(a)? {
                    (Op::Core(IAdd), &[base, Value::Const(_, x)]) => {
                        Some(self.immediate(IAdd, base, x.wrapping_add(y)))
                    }
                    _ => None,
                },
                _ => None,
            },
            (None, None) if op == IMul && a.scalar() == Scalar::I32 => self.unfactor(a, b),
            (None, None) => None,
        }
    }
}
