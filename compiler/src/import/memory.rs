//! Imports private variables, loads and stores.

use clast_backend::Error;
use clast_backend::ir::{Access, Field, Op, Place, Scalar, Size, Space, Type, Value, Values};
use llvm_sys::LLVMOpcode::LLVMLoad;

use super::{Importer, Node, Ty, types};
use crate::llvm::TypeKind;

/// The widest access that GPUs have.
pub const WIDEST_ACCESS: u32 = 16;

/// A pointer, with what is known about accesses through it.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub pointer: Value,
    pub access: Access,
}

/// Covers `bytes` with accesses of `scalar`, and the rest with narrower integers.
pub fn pieces(bytes: u64, mut scalar: Scalar) -> Vec<(u64, Type)> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    while offset < bytes {
        let lanes = (bytes - offset).min(WIDEST_ACCESS.into()) as u32 / scalar.bytes();
        if lanes == 0 {
            scalar = Scalar::integer(scalar.bits() / 2);
            continue;
        }
        let ty = scalar.vector(lanes.min(4) as usize);
        pieces.push((offset, ty));
        offset += u64::from(ty.bytes());
    }
    pieces
}

/// The accesses for a number, pointer or vector.
fn typed_pieces(ty: Ty, Access { place, align, .. }: Access) -> Result<Vec<(u64, Type)>, Error> {
    let widths = types::widths(ty)?;
    let bytes = widths.iter().sum::<u32>().div_ceil(8);
    // A GPU fetches a cache sector once for each access to a part of it, so each sector becomes one
    // access.
    let sector = Scalar::I64.vector(4);
    if place == Place::Pointer(Space::Global)
        && bytes > sector.bytes()
        && (bytes | align) % sector.bytes() == 0
    {
        let offsets = (0..bytes.into()).step_by(sector.bytes() as usize);
        return Ok(offsets.map(|offset| (offset, sector)).collect());
    }
    let scalar = match types::scalars(ty.lane())?[..] {
        [Scalar::Pointer] => Scalar::I64,
        // Narrow lanes travel in words where they can.
        [lane] if lane.bytes() < 4 && bytes % 4 == 0 && align >= 4 => Scalar::I32,
        [lane] if lane != Scalar::Bool && lane.bits() == widths[0] => lane,
        _ => Scalar::I32,
    };
    Ok(pieces(bytes.into(), scalar))
}

fn is_aggregate(ty: Ty) -> bool {
    matches!(ty.kind(), TypeKind::Struct { .. } | TypeKind::Array { .. })
}

impl Importer<'_, '_> {
    pub(super) fn private_variable(&mut self, alloca: Node) -> Result<Value, Error> {
        let count = alloca.operand(0).as_integer();
        let count = count.ok_or_else(|| Error::unsupported("an array of variable length"))?;
        let each = self.shared.source.size_of(alloca.allocated_type());
        let size = Size::Fixed(each.saturating_mul(count));
        Ok(self.variable(Space::Private, size, alloca.alignment()))
    }

    /// A load or a store that is not atomic.
    pub(super) fn plain_access(&mut self, node: Node) -> Result<Values, Error> {
        if let Some(pointer) = self.member_pointer(node, node) {
            return Ok(smallvec::smallvec![pointer]);
        }
        let pointer = node.operand(if node.is(LLVMLoad) { 0 } else { 1 });
        let cursor = self.cursor(pointer, node.alignment(), node.is_volatile())?;
        if node.is(LLVMLoad) {
            return self.load(cursor, node.ty());
        }
        let values = self.value(node.operand(0))?;
        self.store(cursor, node.operand(0).ty(), &values)?;
        Ok(Values::new())
    }

    pub(super) fn cursor(
        &mut self,
        pointer: Node,
        align: u32,
        volatile: bool,
    ) -> Result<Cursor, Error> {
        Ok(Cursor {
            pointer: self.scalar(pointer)?,
            access: Access {
                place: Place::Pointer(types::space(pointer.ty())?),
                align: align.max(1),
                volatile,
                untyped: false,
            },
        })
    }

    fn advance(&mut self, cursor: Cursor, bytes: u64) -> Cursor {
        Cursor {
            pointer: self.b.offset(cursor.pointer, bytes),
            access: cursor.access.at(bytes),
        }
    }

    pub(super) fn load_piece(&mut self, cursor: Cursor, (offset, ty): (u64, Type)) -> Value {
        let at = self.advance(cursor, offset);
        self.b.op(Op::Load(at.access), &[at.pointer], ty)
    }

    pub(super) fn store_piece(&mut self, cursor: Cursor, offset: u64, value: Value) {
        let at = self.advance(cursor, offset);
        self.b.push(Op::Store(at.access), &[at.pointer, value], &[]);
    }

    fn load(&mut self, cursor: Cursor, ty: Ty) -> Result<Values, Error> {
        if is_aggregate(ty) {
            let mut values = Values::new();
            for index in 0..ty.count() {
                let member = self.advance(cursor, self.shared.source.member_offset(ty, index));
                values.extend(self.load(member, ty.member(index))?);
            }
            return Ok(values);
        }
        let mut fields = Vec::new();
        for piece in typed_pieces(ty, cursor.access)? {
            let loaded = self.load_piece(cursor, piece);
            for lane in self.b.lanes(loaded) {
                fields.push(Field::whole(self.b.bits_of(lane)));
            }
        }
        self.unpack(&fields, ty)
    }

    fn store(&mut self, cursor: Cursor, ty: Ty, mut values: &[Value]) -> Result<(), Error> {
        if is_aggregate(ty) {
            for index in 0..ty.count() {
                let member = self.advance(cursor, self.shared.source.member_offset(ty, index));
                let (own, rest) = values.split_at(types::scalars(ty.member(index))?.len());
                self.store(member, ty.member(index), own)?;
                values = rest;
            }
            return Ok(());
        }
        let pieces = typed_pieces(ty, cursor.access)?;
        let widths = pieces
            .iter()
            .flat_map(|(_, ty)| std::iter::repeat_n(ty.scalar.bits(), ty.lanes.into()));
        let fields = self.pack(values, ty)?;
        let mut bits = self.b.repack(&fields, widths).into_iter();
        for (offset, ty) in pieces {
            let lanes = bits.by_ref().take(ty.lanes.into());
            let lanes: Values = lanes.map(|lane| self.b.bitcast(lane, ty.scalar)).collect();
            let value = self.b.construct(&lanes);
            self.store_piece(cursor, offset, value);
        }
        Ok(())
    }
}
