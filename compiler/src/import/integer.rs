//! Integer arithmetic at any width, on the widths that Vulkan has.

use clast_backend::Error;
use clast_backend::ir::{
    Builder, Field, Glsl, Op, Scalar, Spv, Value, Values, comparison_with_sign, mask,
};
use llvm_sys::{LLVMIntPredicate, LLVMOpcode};
use smallvec::smallvec;

/// An integer in limbs of 64 bits, least significant first. The last limb has the type that
/// [`Scalar::integer`] gives for the bits that remain, and its unused bits are zero.
#[derive(Clone)]
pub struct Int {
    pub bits: u32,
    pub limbs: Values,
}

/// The number of bits in each limb.
pub fn limb_widths(bits: u32) -> impl Iterator<Item = u32> + Clone {
    (0..bits.div_ceil(64)).map(move |limb| (bits - limb * 64).min(64))
}

impl Int {
    pub fn new(bits: u32, limbs: &[Value]) -> Self {
        Self {
            bits,
            limbs: limbs.into(),
        }
    }

    pub fn of(value: Value) -> Self {
        Self::new(value.scalar().bits(), &[value])
    }

    pub fn constant(bits: u32, low: u64) -> Self {
        let values = std::iter::once(low).chain(std::iter::repeat(0));
        let limb =
            |(width, value): (u32, u64)| Value::int(Scalar::integer(width), value & mask(width));
        Self {
            bits,
            limbs: limb_widths(bits).zip(values).map(limb).collect(),
        }
    }

    /// The value, if Vulkan has arithmetic at this width.
    pub fn native(&self) -> Option<Value> {
        matches!(self.bits, 8 | 16 | 32 | 64).then(|| self.limbs[0])
    }

    pub fn fields(&self) -> Vec<Field> {
        let widths = limb_widths(self.bits);
        let field = |(&value, bits)| Field { value, bits };
        self.limbs.iter().zip(widths).map(field).collect()
    }

    pub fn from_fields(b: &mut Builder, fields: &[Field], bits: u32) -> Self {
        Self {
            bits,
            limbs: b.repack(fields, limb_widths(bits)),
        }
    }

    /// Truncates or zero-extends.
    pub fn resize(&self, b: &mut Builder, bits: u32) -> Self {
        Self::from_fields(b, &self.fields(), bits)
    }

    /// Truncates or sign-extends.
    pub fn resize_signed(&self, b: &mut Builder, bits: u32) -> Self {
        if bits <= self.bits {
            return self.resize(b, bits);
        }
        if let (Some(value), 16 | 32 | 64) = (self.native(), bits) {
            return Self::of(b.resize_signed(value, Scalar::integer(bits)));
        }
        let negative = self.is_negative(b);
        if self.bits == 1 {
            let zero = Self::constant(bits, 0);
            let ones = zero.not(b);
            return Self::select(b, negative, &ones, &zero);
        }
        let mut fields = self.fields();
        for width in limb_widths(bits - self.bits) {
            let value = b.select(negative, Value::u64(mask(width)), Value::u64(0));
            fields.push(Field { value, bits: width });
        }
        Self::from_fields(b, &fields, bits)
    }

    pub fn is_negative(&self, b: &mut Builder) -> Value {
        match self.native() {
            Some(value) => b.compare(Spv::SLessThan, value, value.like(0)),
            None => self.slice(b, self.bits - 1, 1).limbs[0],
        }
    }

    /// `bits` bits from `start` on.
    pub fn slice(&self, b: &mut Builder, start: u32, bits: u32) -> Self {
        let skipped = limb_widths(start).count();
        let pieces = b.repack(&self.fields(), limb_widths(start).chain(limb_widths(bits)));
        Self::new(bits, &pieces[skipped..])
    }

    pub fn select(b: &mut Builder, condition: Value, x: &Self, y: &Self) -> Self {
        let pairs = x.limbs.iter().zip(&y.limbs);
        Self {
            bits: x.bits,
            limbs: pairs.map(|(&x, &y)| b.select(condition, x, y)).collect(),
        }
    }

    pub fn not(&self, b: &mut Builder) -> Self {
        let ones = |width| Value::int(Scalar::integer(width), mask(width));
        let limbs: Values = limb_widths(self.bits).map(ones).collect();
        self.bitwise(b, Spv::BitwiseXor, &Self::new(self.bits, &limbs))
    }

    pub fn bitwise(&self, b: &mut Builder, op: Spv, other: &Self) -> Self {
        let limb = |(&x, &y): (&Value, &Value)| match (x.scalar(), op) {
            (Scalar::Bool, Spv::BitwiseAnd) => b.binary(Spv::LogicalAnd, x, y),
            (Scalar::Bool, Spv::BitwiseOr) => b.binary(Spv::LogicalOr, x, y),
            (Scalar::Bool, _) if y.constant() == Some(1) => b.unary(Spv::LogicalNot, x),
            (Scalar::Bool, _) => b.binary(Spv::LogicalNotEqual, x, y),
            _ => b.binary(op, x, y),
        };
        Self {
            bits: self.bits,
            limbs: self.limbs.iter().zip(&other.limbs).map(limb).collect(),
        }
    }

    /// Extends to a native width, or to whole limbs.
    pub fn widen(&self, b: &mut Builder, signed: bool) -> Self {
        let bits = match self.bits {
            8 | 16 => self.bits,
            ..=32 => 32,
            bits => bits.next_multiple_of(64),
        };
        if signed {
            self.resize_signed(b, bits)
        } else {
            self.resize(b, bits)
        }
    }

    /// Addition, subtraction or multiplication, wrapping.
    pub fn arithmetic(&self, b: &mut Builder, op: Spv, other: &Self) -> Self {
        let (x, y) = (self.widen(b, false), other.widen(b, false));
        let limbs = match (&*x.limbs, &*y.limbs) {
            (&[x], &[y]) => smallvec![b.binary(op, x, y)],
            (x, y) if op == Spv::IMul => multiply_limbs(b, x, y),
            (x, y) => add_limbs(b, op, x, y),
        };
        Self::new(x.bits, &limbs).resize(b, self.bits)
    }

    fn divide(&self, b: &mut Builder, opcode: LLVMOpcode, other: &Self) -> Result<Self, Error> {
        let signed = matches!(opcode, LLVMOpcode::LLVMSDiv | LLVMOpcode::LLVMSRem);
        let (Some(x), Some(y)) = (
            self.widen(b, signed).native(),
            other.widen(b, signed).native(),
        ) else {
            return Err(Error::unsupported(format!(
                "division of {}-bit integers",
                self.bits
            )));
        };
        let quotient = match (y.scalar(), y.signed_constant()) {
            (Scalar::I64, Some(divisor @ (2.. | ..-1))) if signed => {
                divide_signed_by(b, x, divisor)
            }
            (Scalar::I64, Some(divisor @ (2.. | ..0))) if !signed => {
                divide_by(b, x, divisor as u64)
            }
            _ if opcode == LLVMOpcode::LLVMURem => {
                return Ok(Self::of(b.binary(Spv::UMod, x, y)).resize(b, self.bits));
            }
            _ => b.binary(if signed { Spv::SDiv } else { Spv::UDiv }, x, y),
        };
        // Vulkan leaves `OpSRem` undefined for negative operands.
        let result = match opcode {
            LLVMOpcode::LLVMUDiv | LLVMOpcode::LLVMSDiv => quotient,
            _ => {
                let product = b.binary(Spv::IMul, quotient, y);
                b.binary(Spv::ISub, x, product)
            }
        };
        Ok(Self::of(result).resize(b, self.bits))
    }

    pub fn shift(&self, b: &mut Builder, op: Spv, amount: &Self) -> Self {
        let wide = self.widen(b, op == Spv::ShiftRightArithmetic);
        if let Some(value) = wide.native() {
            let amount = amount.widen(b, false).limbs[0];
            return Self::of(b.binary(op, value, amount)).resize(b, self.bits);
        }
        if let Some(amount) = amount.limbs[0].constant() {
            return self.shift_by(b, op, amount.min((self.bits - 1).into()) as u32);
        }
        (0..=(self.bits - 1).ilog2()).fold(self.clone(), |value, bit| {
            let shifted = value.shift_by(b, op, 1 << bit);
            let wanted = amount.slice(b, bit, 1).limbs[0];
            Self::select(b, wanted, &shifted, &value)
        })
    }

    fn shift_by(&self, b: &mut Builder, op: Spv, amount: u32) -> Self {
        if op == Spv::ShiftLeftLogical {
            let fields = [Self::constant(amount, 0).fields(), self.fields()].concat();
            return Self::from_fields(b, &fields, self.bits);
        }
        let kept = self.slice(b, amount, self.bits - amount);
        match op {
            Spv::ShiftRightArithmetic => kept.resize_signed(b, self.bits),
            _ => kept.resize(b, self.bits),
        }
    }

    pub fn binary(&self, b: &mut Builder, opcode: LLVMOpcode, other: &Self) -> Result<Self, Error> {
        use LLVMOpcode::*;
        Ok(match opcode {
            LLVMAdd => self.arithmetic(b, Spv::IAdd, other),
            LLVMSub => self.arithmetic(b, Spv::ISub, other),
            LLVMMul => self.arithmetic(b, Spv::IMul, other),
            LLVMAnd => self.bitwise(b, Spv::BitwiseAnd, other),
            LLVMOr => self.bitwise(b, Spv::BitwiseOr, other),
            LLVMXor => self.bitwise(b, Spv::BitwiseXor, other),
            LLVMShl => self.shift(b, Spv::ShiftLeftLogical, other),
            LLVMLShr => self.shift(b, Spv::ShiftRightLogical, other),
            LLVMAShr => self.shift(b, Spv::ShiftRightArithmetic, other),
            _ => self.divide(b, opcode, other)?,
        })
    }

    /// `op` is one of SPIR-V's integer comparisons.
    pub fn compare(&self, b: &mut Builder, op: Spv, other: &Self) -> Value {
        let unsigned = comparison_with_sign(op, false);
        let (x, y) = (
            self.widen(b, unsigned != op),
            other.widen(b, unsigned != op),
        );
        let top = x.limbs.len() - 1;
        let mut result = None;
        for (index, (&x, &y)) in x.limbs.iter().zip(&y.limbs).enumerate() {
            let here = b.compare(if index == top { op } else { unsigned }, x, y);
            result = Some(match result {
                None => here,
                Some(below) => {
                    let equal = b.compare(Spv::IEqual, x, y);
                    b.select(equal, below, here)
                }
            });
        }
        result.expect("an integer has a limb")
    }

    /// `op` is GLSL's signed or unsigned minimum or maximum.
    pub fn extreme(&self, b: &mut Builder, op: Glsl, other: &Self) -> Self {
        if let (Some(x), Some(y)) = (self.native(), other.native()) {
            return Self::of(b.glsl(op, &[x, y]));
        }
        let comparison = match op {
            Glsl::SMin => Spv::SLessThan,
            Glsl::SMax => Spv::SGreaterThan,
            Glsl::UMin => Spv::ULessThan,
            _ => Spv::UGreaterThan,
        };
        let wins = self.compare(b, comparison, other);
        Self::select(b, wins, self, other)
    }
}

pub fn comparison(predicate: LLVMIntPredicate) -> Spv {
    use LLVMIntPredicate::*;
    match predicate {
        LLVMIntEQ => Spv::IEqual,
        LLVMIntNE => Spv::INotEqual,
        LLVMIntUGT => Spv::UGreaterThan,
        LLVMIntUGE => Spv::UGreaterThanEqual,
        LLVMIntULT => Spv::ULessThan,
        LLVMIntULE => Spv::ULessThanEqual,
        LLVMIntSGT => Spv::SGreaterThan,
        LLVMIntSGE => Spv::SGreaterThanEqual,
        LLVMIntSLT => Spv::SLessThan,
        LLVMIntSLE => Spv::SLessThanEqual,
    }
}

/// Divides a 64-bit value by a constant from 2 on, multiplying by its 65-bit reciprocal. NVIDIA's
/// driver would call a routine of a hundred instructions.
fn divide_by(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let bits = (divisor - 1).ilog2() + 1;
    let excess = (1u128 << bits) - u128::from(divisor);
    let reciprocal = Value::u64(((excess << 64) / u128::from(divisor)) as u64 + 1);
    let high = b.op(Op::MulHigh { signed: false }, &[x, reciprocal], Scalar::I64);
    let gap = b.binary(Spv::ISub, x, high);
    let half_gap = b.immediate(Spv::ShiftRightLogical, gap, 1);
    let mean = b.binary(Spv::IAdd, high, half_gap);
    b.immediate(Spv::ShiftRightLogical, mean, (bits - 1).into())
}

fn divide_signed_by(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let negate_by = |b: &mut Builder, value, sign| {
        let flipped = b.binary(Spv::BitwiseXor, value, sign);
        b.binary(Spv::ISub, flipped, sign)
    };
    let sign = b.immediate(Spv::ShiftRightArithmetic, x, 63);
    let magnitude = negate_by(b, x, sign);
    let quotient = match divisor.unsigned_abs() {
        power if power.is_power_of_two() => {
            b.immediate(Spv::ShiftRightLogical, magnitude, power.ilog2().into())
        }
        other => divide_by(b, magnitude, other),
    };
    let sign = b.immediate(Spv::BitwiseXor, sign, (divisor >> 63) as u64);
    negate_by(b, quotient, sign)
}

/// Adds or subtracts whole limbs.
fn add_limbs(b: &mut Builder, op: Spv, x: &[Value], y: &[Value]) -> Values {
    let wrapped = if op == Spv::IAdd {
        Spv::ULessThan
    } else {
        Spv::UGreaterThan
    };
    let mut carry = Value::u64(0);
    let limb = |(&x, &y): (&Value, &Value)| {
        let partial = b.binary(op, x, y);
        let sum = b.binary(op, partial, carry);
        let first = b.compare(wrapped, partial, x);
        let second = b.compare(wrapped, sum, partial);
        let either = b.binary(Spv::LogicalOr, first, second);
        carry = b.resize(either, Scalar::I64);
        sum
    };
    x.iter().zip(y).map(limb).collect()
}

fn multiply_limbs(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    let count = x.len();
    let mut sum: Values = smallvec![Value::u64(0); count];
    for (shift, &factor) in y.iter().enumerate() {
        for (op, shift) in [
            (Op::Core(Spv::IMul), shift),
            (Op::MulHigh { signed: false }, shift + 1),
        ] {
            let mut row: Values = smallvec![Value::u64(0); shift];
            row.extend(
                x[..count - shift]
                    .iter()
                    .map(|&limb| b.op(op, &[limb, factor], Scalar::I64)),
            );
            sum = add_limbs(b, Spv::IAdd, &sum, &row);
        }
    }
    sum
}
