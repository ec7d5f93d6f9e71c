//! Accesses that do not begin and end where an array's elements do.

use super::atomic::relaxed;
use super::{Memory, Request, Spot};
use crate::ir::{Access, Op, Scalar, Space, Spv, Value, Values, mask};

/// The element in which a byte lies, and how many bits come before the byte there.
struct Byte {
    index: Value,
    shift: Value,
}

impl Memory<'_> {
    /// The byte `offset` bytes past `spot`.
    fn byte(&mut self, spot: Spot, offset: u32, element: Scalar) -> Byte {
        let bytes = self.b.scale(spot.offset, 1 << spot.unit);
        let offset = self.b.immediate(Spv::IAdd, bytes, offset.into());
        let index = self.index(
            Spot {
                offset,
                unit: 0,
                ..spot
            },
            element.bytes(),
        );
        let inside = (self.b).immediate(Spv::BitwiseAnd, offset, (element.bytes() - 1).into());
        let shift = self.b.scale(inside, 8);
        Byte { index, shift }
    }

    /// Loads or stores a part of an integer element, `offset` bytes past `spot`.
    pub(super) fn within_element(
        &mut self,
        access: Access,
        spot: Spot,
        offset: u32,
        element: Scalar,
        piece: Scalar,
        stored: Option<Value>,
    ) -> Option<Value> {
        let Byte { index, shift } = self.byte(spot, offset, element);
        let Some(stored) = stored else {
            let whole = self.b.op(Op::Load(access), &[index], element);
            let moved = self.b.binary(Spv::ShiftRightLogical, whole, shift);
            return Some(self.b.resize(moved, piece));
        };
        let stored = self.b.resize(stored, element);
        let [new, hole] = [stored, stored.like(mask(piece.bits()))]
            .map(|bits| self.b.binary(Spv::ShiftLeftLogical, bits, shift));
        self.replace_bits(access, spot, index, hole, new);
        None
    }

    /// Loads or stores whole words that may start at any byte of an array of words. They overlap
    /// one element more than they fill, and each takes its bytes from two neighbours.
    pub(super) fn across_words(
        &mut self,
        request: Request<'_>,
        access: Access,
        spot: Spot,
    ) -> Values {
        let (ty, word) = (request.ty, Scalar::I32);
        let count = ty.bytes() / 4;
        let Byte { index, shift } = self.byte(spot, 0, word);
        let mut indices: Vec<Value> = (0..count)
            .map(|step| self.b.immediate(Spv::IAdd, index, step.into()))
            .collect();
        // The element of the access's last byte. If the access is aligned after all, this repeats
        // the previous index, and no bits are taken from it.
        indices.push(self.byte(spot, ty.bytes() - 1, word).index);
        // A shift by 32 less `shift`, in two steps, since one by 32 is undefined.
        let rest = self.b.binary(Spv::ISub, Value::u32(31), shift);
        let spill = |memory: &mut Self, direction: Spv, bits: Value| {
            let bits = memory.b.immediate(direction, bits, 1);
            memory.b.binary(direction, bits, rest)
        };
        let Some(&stored) = request.operands.first() else {
            let load = |&index: &Value| self.b.op(Op::Load(access), &[index], word);
            let elements: Vec<Value> = indices.iter().map(load).collect();
            let join = |pair: &[Value]| {
                let low = self.b.binary(Spv::ShiftRightLogical, pair[0], shift);
                let high = spill(self, Spv::ShiftLeftLogical, pair[1]);
                self.b.binary(Spv::BitwiseOr, low, high)
            };
            let words: Values = elements.windows(2).map(join).collect();
            let lanes = self.b.reinterpret(&words, ty.scalar, ty.lanes.into());
            return smallvec::smallvec![self.b.construct(&lanes)];
        };
        let lanes = self.b.lanes(stored);
        let words = self.b.reinterpret(&lanes, word, count as usize);
        let (all, mut carried) = (Value::u32(u32::MAX), None);
        for (&word, &index) in words.iter().zip(&indices) {
            let moved = self.b.binary(Spv::ShiftLeftLogical, word, shift);
            match carried {
                None => {
                    let hole = self.b.binary(Spv::ShiftLeftLogical, all, shift);
                    self.replace_bits(access, spot, index, hole, moved);
                }
                Some(carried) => {
                    let whole = self.b.binary(Spv::BitwiseOr, moved, carried);
                    self.b.push(Op::Store(access), &[index, whole], &[]);
                }
            }
            carried = Some(spill(self, Spv::ShiftRightLogical, word));
        }
        let hole = spill(self, Spv::ShiftRightLogical, all);
        let carried = carried.expect("there is a word");
        self.replace_bits(access, spot, indices[words.len()], hole, carried);
        Values::new()
    }

    /// Gives the bits of an element that are set in `hole` the values that they have in `new`.
    fn replace_bits(&mut self, access: Access, spot: Spot, index: Value, hole: Value, new: Value) {
        let (element, kept) = (new.ty(), self.b.unary(Spv::Not, hole));
        if self.plan.storages[spot.storage].space == Space::Local {
            // Other work-items may be writing the rest of the element.
            let [scope, semantics] = relaxed();
            for (atomic, bits) in [(Spv::AtomicAnd, kept), (Spv::AtomicOr, new)] {
                let operands = [index, scope, semantics, bits];
                self.b.op(Op::Atomic(atomic, access), &operands, element);
            }
        } else {
            let old = self.b.op(Op::Load(access), &[index], element);
            let rest = self.b.binary(Spv::BitwiseAnd, old, kept);
            let whole = self.b.binary(Spv::BitwiseOr, rest, new);
            self.b.push(Op::Store(access), &[index, whole], &[]);
        }
    }
}
