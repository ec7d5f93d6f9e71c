//! Regroups the bits of some integers into integers of other widths. Bit casts, integers of odd
//! widths and accesses that are split all need this.

use super::{Builder, Op, Scalar, Spv, Value, Values, mask};

/// An integer or `Bool` of which the low `bits` bits count; the others are zero.
#[derive(Clone, Copy)]
pub struct Field {
    pub value: Value,
    pub bits: u32,
}

impl Field {
    pub fn whole(value: Value) -> Self {
        Self {
            value,
            bits: value.scalar().bits(),
        }
    }
}

impl Builder {
    /// Joins `fields`, least significant first, and cuts them into integers of the given widths.
    /// Bits past the last field are zero.
    pub fn repack(&mut self, fields: &[Field], widths: impl IntoIterator<Item = u32>) -> Values {
        let mut fields = fields.iter().copied().peekable();
        let mut taken = 0;
        let mut output = Values::new();
        for width in widths {
            let mut slices = Vec::new();
            let mut filled = 0;
            while filled < width
                && let Some(&field) = fields.peek()
            {
                let bits = (field.bits - taken).min(width - filled);
                slices.push(self.slice(field, taken, bits, Scalar::integer(width)));
                filled += bits;
                taken += bits;
                if taken == field.bits {
                    fields.next();
                    taken = 0;
                }
            }
            output.push(self.join(&slices, Scalar::integer(width)));
        }
        output
    }

    /// Reinterprets the bytes of scalars as `count` scalars of another type.
    pub fn reinterpret(&mut self, values: &[Value], to: Scalar, count: usize) -> Values {
        let fields: Vec<Field> = values
            .iter()
            .map(|&value| Field::whole(self.bits_of(value)))
            .collect();
        let pieces = self.repack(&fields, std::iter::repeat_n(to.bits(), count));
        pieces
            .into_iter()
            .map(|piece| self.bitcast(piece, to))
            .collect()
    }

    fn slice(&mut self, field: Field, start: u32, bits: u32, to: Scalar) -> Field {
        let mut value = field.value;
        if start > 0 {
            value = self.immediate(Spv::ShiftRightLogical, value, start.into());
        }
        value = self.resize(value, to);
        if start + bits < field.bits && bits < to.bits() {
            value = self.immediate(Spv::BitwiseAnd, value, mask(bits));
        }
        Field { value, bits }
    }

    fn join(&mut self, slices: &[Field], to: Scalar) -> Value {
        match slices {
            [] => Value::int(to, 0),
            // Drivers keep a 64-bit value in two registers, so this costs nothing.
            [low, high] if (low.bits, high.bits) == (32, 32) && high.value.temp().is_some() => {
                let words = [low, high].map(|half| self.resize(half.value, Scalar::I32));
                let pair = self.construct(&words);
                self.op(Op::Core(Spv::Bitcast), &[pair], to)
            }
            [first, rest @ ..] => {
                let (mut value, mut position) = (first.value, first.bits);
                for slice in rest {
                    let moved = self.immediate(Spv::ShiftLeftLogical, slice.value, position.into());
                    value = self.binary(Spv::BitwiseOr, value, moved);
                    position += slice.bits;
                }
                value
            }
        }
    }
}
