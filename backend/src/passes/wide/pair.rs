//! The arithmetic of 64-bit integers, on their two words.

use crate::ir::{Builder, Glsl, Jump, Op, Scalar, Spv, Type, Unroll, Value, comparison_with_sign};

#[derive(Clone, Copy)]
pub struct Pair {
    pub low: Value,
    pub high: Value,
}

impl Pair {
    pub fn constant(bits: u64) -> Self {
        let [low, high] = [bits, bits >> 32].map(|word| Value::int(Scalar::I32, word));
        Self { low, high }
    }

    pub fn of(b: &mut Builder, vector: Value) -> Self {
        let [low, high] = [0, 1].map(|lane| b.op(Op::Extract(lane), &[vector], Scalar::I32));
        Self { low, high }
    }

    pub fn join(self, b: &mut Builder) -> Value {
        b.construct(&[self.low, self.high])
    }

    /// Of a narrower integer, or of a `Bool` that is not `signed`.
    pub fn extend(b: &mut Builder, value: Value, signed: bool) -> Self {
        if !signed {
            let (low, high) = (b.resize(value, Scalar::I32), Value::u32(0));
            return Self { low, high };
        }
        let low = b.resize_signed(value, Scalar::I32);
        let high = b.immediate(Spv::ShiftRightArithmetic, low, 31);
        Self { low, high }
    }

    pub fn map(self, b: &mut Builder, change: impl Fn(&mut Builder, Value) -> Value) -> Self {
        let [low, high] = [self.low, self.high].map(|word| change(b, word));
        Self { low, high }
    }

    pub fn select(b: &mut Builder, condition: Value, x: Self, y: Self) -> Self {
        let low = b.select(condition, x.low, y.low);
        let high = b.select(condition, x.high, y.high);
        Self { low, high }
    }

    pub fn binary(self, b: &mut Builder, op: Spv, other: Self) -> Self {
        match op {
            Spv::IAdd => self.add(b, other),
            Spv::ISub => self.subtract(b, other),
            Spv::IMul => self.multiply(b, other),
            Spv::BitwiseAnd | Spv::BitwiseOr | Spv::BitwiseXor => self.by_word(b, op, other),
            Spv::UDiv => self.divide(b, other)[0],
            Spv::UMod => self.divide(b, other)[1],
            Spv::SDiv => {
                let [(x, x_is_negative), (y, y_is_negative)] =
                    [self, other].map(|each| each.magnitude(b));
                let is_negative = b.binary(Spv::LogicalNotEqual, x_is_negative, y_is_negative);
                x.divide(b, y)[0].negate_if(b, is_negative)
            }
            _ => unreachable!("{op:?} takes no two 64-bit integers"),
        }
    }

    fn by_word(self, b: &mut Builder, op: Spv, other: Self) -> Self {
        let low = b.binary(op, self.low, other.low);
        let high = b.binary(op, self.high, other.high);
        Self { low, high }
    }

    pub fn add(self, b: &mut Builder, other: Self) -> Self {
        let sum = self.by_word(b, Spv::IAdd, other);
        if [self.low, other.low].contains(&Value::u32(0)) {
            return sum;
        }
        let carries = b.compare(Spv::ULessThan, sum.low, other.low);
        sum.carry(b, Spv::IAdd, carries)
    }

    pub fn subtract(self, b: &mut Builder, other: Self) -> Self {
        let borrows = b.compare(Spv::ULessThan, self.low, other.low);
        self.by_word(b, Spv::ISub, other)
            .carry(b, Spv::ISub, borrows)
    }

    fn carry(self, b: &mut Builder, op: Spv, condition: Value) -> Self {
        let bit = b.resize(condition, Scalar::I32);
        let high = b.binary(op, self.high, bit);
        Self { high, ..self }
    }

    pub fn negate_if(self, b: &mut Builder, condition: Value) -> Self {
        let negated = Self::constant(0).subtract(b, self);
        Self::select(b, condition, negated, self)
    }

    /// Of a signed integer. Also tells whether that is negative.
    pub fn magnitude(self, b: &mut Builder) -> (Self, Value) {
        let is_negative = b.compare(Spv::SLessThan, self.high, Value::u32(0));
        (self.negate_if(b, is_negative), is_negative)
    }

    /// Of two unsigned words.
    fn product(b: &mut Builder, x: Value, y: Value) -> Self {
        if [x, y].contains(&Value::u32(0)) {
            return Self::constant(0);
        }
        let low = b.binary(Spv::IMul, x, y);
        let high = b.op(Op::MulHigh { signed: false }, &[x, y], Scalar::I32);
        Self { low, high }
    }

    fn multiply(self, b: &mut Builder, other: Self) -> Self {
        let Self { low, mut high } = Self::product(b, self.low, other.low);
        for (x, y) in [(self.low, other.high), (self.high, other.low)] {
            let cross = b.binary(Spv::IMul, x, y);
            high = b.binary(Spv::IAdd, high, cross);
        }
        Self { low, high }
    }

    /// The upper 64 bits of the product.
    pub fn multiply_high(self, b: &mut Builder, other: Self, signed: bool) -> Self {
        // The product of two words has room for two more words.
        let plus = |b: &mut Builder, x: Self, word: Value| {
            let word = Self::extend(b, word, false);
            x.add(b, word)
        };
        let lowest = Self::product(b, self.low, other.low);
        let first = Self::product(b, self.high, other.low);
        let first = plus(b, first, lowest.high);
        let second = Self::product(b, self.low, other.high);
        let second = plus(b, second, first.low);
        let highest = Self::product(b, self.high, other.high);
        let highest = plus(b, highest, first.high);
        let mut result = plus(b, highest, second.high);
        // Read as unsigned, a negative factor is too large by 2 to the power of 64.
        for (x, y) in [(self, other), (other, self)]
            .into_iter()
            .filter(|_| signed)
        {
            let sign = b.immediate(Spv::ShiftRightArithmetic, x.high, 31);
            let excess = y.map(b, |b, word| b.binary(Spv::BitwiseAnd, word, sign));
            result = result.subtract(b, excess);
        }
        result
    }

    /// Only the low six bits of `amount` count.
    pub fn shift(self, b: &mut Builder, op: Spv, amount: Value) -> Self {
        use Spv::{BitwiseAnd, ShiftLeftLogical, ShiftRightArithmetic, ShiftRightLogical};
        // Bits pass from the `giver` to the `taker`.
        let (giver, taker, forth, back) = match op {
            ShiftLeftLogical => (self.low, self.high, op, ShiftRightLogical),
            _ => (self.high, self.low, ShiftRightLogical, ShiftLeftLogical),
        };
        let within = b.immediate(BitwiseAnd, amount, 31);
        let passing = match within.constant() {
            Some(0) => Value::u32(0),
            Some(within) => b.immediate(back, giver, 32 - within),
            // In two steps, since a shift by 32 is undefined.
            None => {
                let rest = b.immediate(Spv::BitwiseXor, within, 31);
                let begun = b.immediate(back, giver, 1);
                b.binary(back, begun, rest)
            }
        };
        let (given, kept) = (b.binary(op, giver, within), b.binary(forth, taker, within));
        let taken = b.binary(Spv::BitwiseOr, kept, passing);
        let filling = match op {
            ShiftRightArithmetic => b.immediate(op, giver, 31),
            _ => Value::u32(0),
        };
        let whole = b.immediate(BitwiseAnd, amount, 32);
        let is_far = b.compare(Spv::INotEqual, whole, Value::u32(0));
        let (giver, taker) = (
            b.select(is_far, filling, given),
            b.select(is_far, given, taken),
        );
        let (low, high) = match op {
            ShiftLeftLogical => (giver, taker),
            _ => (taker, giver),
        };
        Self { low, high }
    }

    /// `op` is one of SPIR-V's integer comparisons.
    pub fn compare(self, b: &mut Builder, op: Spv, other: Self) -> Value {
        let by_low = b.compare(comparison_with_sign(op, false), self.low, other.low);
        let by_high = b.compare(op, self.high, other.high);
        match op {
            Spv::IEqual => b.binary(Spv::LogicalAnd, by_low, by_high),
            Spv::INotEqual => b.binary(Spv::LogicalOr, by_low, by_high),
            _ => {
                let is_tied = b.compare(Spv::IEqual, self.high, other.high);
                b.select(is_tied, by_low, by_high)
            }
        }
    }

    /// The one of the two that wins the `comparison`.
    pub fn extreme(self, b: &mut Builder, comparison: Spv, other: Self) -> Self {
        let wins = self.compare(b, comparison, other);
        Self::select(b, wins, self, other)
    }

    /// -1 for zero.
    fn highest_bit(self, b: &mut Builder) -> Value {
        let Self { low, high } = self.map(b, |b, word| b.glsl(Glsl::FindUMsb, &[word]));
        // -1 stays as it is.
        let high = b.immediate(Spv::BitwiseOr, high, 32);
        b.glsl(Glsl::SMax, &[low, high])
    }

    /// The unsigned quotient and remainder.
    fn divide(self, b: &mut Builder, divisor: Self) -> [Self; 2] {
        let done = b.block([Type::WORD_PAIR; 2]);
        let highs = b.binary(Spv::BitwiseOr, self.high, divisor.high);
        let are_words = b.compare(Spv::IEqual, highs, Value::u32(0));
        let otherwise = b.enter_if(are_words);
        let results = [Spv::UDiv, Spv::UMod].map(|op| {
            let word = b.binary(op, self.low, divisor.low);
            Self::extend(b, word, false).join(b)
        });
        b.jump(done, &results);
        b.enter(otherwise);
        let results = self.divide_by_bits(b, divisor);
        b.jump(done, &results);
        let results = b.enter(done);
        [0, 1].map(|index| Self::of(b, results[index]))
    }

    /// Long division, in one round for each bit that the quotient may have.
    fn divide_by_bits(self, b: &mut Builder, divisor: Self) -> [Value; 2] {
        let [own, others] = [self, divisor].map(|each| each.highest_bit(b));
        let lead = b.binary(Spv::ISub, own, others);
        let lead = b.glsl(Glsl::SMax, &[lead, Value::u32(0)]);
        let aligned = divisor.shift(b, Spv::ShiftLeftLogical, lead);
        let state = |b: &mut Builder, pairs: [Self; 3], place: Value| {
            let [quotient, rest, part] = pairs.map(|each| each.join(b));
            [quotient, rest, part, place]
        };
        let start = state(b, [Self::constant(0), self, aligned], lead);
        let (round, end) = (b.block(start.map(Value::ty)), b.block([]));
        b.set_unroll(round, Unroll::Never);
        b.jump(round, &start);

        let params = b.enter(round);
        let [quotient, rest, part] = [0, 1, 2].map(|index| Self::of(b, params[index]));
        let fits = rest.compare(b, Spv::UGreaterThanEqual, part);
        let less = rest.subtract(b, part);
        let rest = Self::select(b, fits, less, rest);
        let bit = Self::extend(b, fits, false);
        let quotient = quotient.shift(b, Spv::ShiftLeftLogical, Value::u32(1));
        let quotient = quotient.by_word(b, Spv::BitwiseOr, bit);
        let part = part.shift(b, Spv::ShiftRightLogical, Value::u32(1));
        let is_last = b.compare(Spv::IEqual, params[3], Value::u32(0));
        let place = b.immediate(Spv::ISub, params[3], 1);
        let next = state(b, [quotient, rest, part], place);
        b.branch(is_last, Jump::new(end, &[]), Jump::new(round, &next));
        b.enter(end);
        [next[0], next[1]]
    }
}
