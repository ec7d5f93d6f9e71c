//! Imports address arithmetic, loads, stores, atomics and block copies.

use llvm_sys::LLVMOpcode::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMTypeKind};
use rspirv::spirv::{MemorySemantics, Scope};
use smallvec::smallvec;

use super::llvm::{Node, Ty};
use super::{Importer, types};
use crate::backend::Error;
use crate::ir::{Access, Field, Jump, Op, Place, Scalar, Size, Space, Spv, Type, Value, Values};

/// The widest access that GPUs have.
const WIDEST_ACCESS: u32 = 16;
/// A block copy or fill of more accesses than this becomes a loop.
const UNROLLED_ACCESSES: u64 = 128;

/// A pointer, with what is known about accesses through it.
#[derive(Clone, Copy)]
struct Cursor {
    pointer: Value,
    access: Access,
}

#[derive(Clone, Copy)]
enum Source {
    Memory(Cursor),
    Byte(Value),
}

/// Covers `bytes` with accesses of `scalar`, and the rest with narrower integers.
fn pieces(bytes: u64, mut scalar: Scalar) -> Vec<(u64, Type)> {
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
fn typed_pieces(
    ty: Ty<'_>,
    Access { place, align, .. }: Access,
) -> Result<Vec<(u64, Type)>, Error> {
    let widths = types::widths(ty)?;
    let bytes = widths.iter().sum::<u32>().div_ceil(8);
    // Parts of one cache sector that are fetched apart fetch it twice, so a sector is one access.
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

fn is_aggregate(ty: Ty<'_>) -> bool {
    matches!(
        ty.kind(),
        LLVMTypeKind::LLVMStructTypeKind | LLVMTypeKind::LLVMArrayTypeKind
    )
}

fn semantics(ordering: LLVMAtomicOrdering) -> Value {
    use LLVMAtomicOrdering::*;
    let order = match ordering {
        LLVMAtomicOrderingAcquire => MemorySemantics::ACQUIRE,
        LLVMAtomicOrderingRelease => MemorySemantics::RELEASE,
        LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent => {
            MemorySemantics::ACQUIRE_RELEASE
        }
        _ => MemorySemantics::RELAXED,
    };
    Value::u32((order | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::WORKGROUP_MEMORY).bits())
}

impl<'m> Importer<'_, 'm> {
    pub(super) fn memory_instruction(&mut self, node: Node<'m>) -> Result<Values, Error> {
        let plain = || node.ordering() == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        match node.opcode() {
            LLVMAlloca => {
                let count = node.operand(0).integer();
                let count =
                    count.ok_or_else(|| Error::unsupported("an array of variable length"))?;
                let size = self
                    .shared
                    .layout
                    .size(node.allocated_type())
                    .saturating_mul(count);
                Ok(smallvec![self.variable(
                    Space::Private,
                    Size::Fixed(size),
                    node.alignment()
                )])
            }
            LLVMGetElementPtr => Ok(smallvec![self.element_pointer(node)?]),
            LLVMLoad if plain() => {
                let cursor = self.cursor(node.operand(0), node.alignment(), node.is_volatile())?;
                self.load(cursor, node.ty())
            }
            LLVMStore if plain() => {
                let cursor = self.cursor(node.operand(1), node.alignment(), node.is_volatile())?;
                let values = self.value(node.operand(0))?;
                self.store(cursor, node.operand(0).ty(), &values)?;
                Ok(Values::new())
            }
            LLVMFence => {
                let args = [Value::u32(Scope::Device as u32), semantics(node.ordering())];
                Ok(self.b.push(Op::Effect(Spv::MemoryBarrier), &args, &[]))
            }
            _ => self.atomic_instruction(node),
        }
    }

    fn cursor(&mut self, pointer: Node<'m>, align: u32, volatile: bool) -> Result<Cursor, Error> {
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

    fn element_pointer(&mut self, node: Node<'m>) -> Result<Value, Error> {
        let layout = self.shared.layout;
        let mut pointer = self.scalar(node.operand(0))?;
        let mut ty = node.source_type();
        let mut constant = 0u64;
        for (position, index) in node.operands().skip(1).enumerate() {
            if position > 0 && ty.kind() == LLVMTypeKind::LLVMStructTypeKind {
                let member = index.integer().unwrap_or_default() as u32;
                constant = constant.wrapping_add(layout.offset(ty, member));
                ty = ty.member(member);
                continue;
            }
            if position > 0 {
                ty = ty.member(0);
            }
            let index = self.ints(index)?[0].resize_signed(&mut self.b, 64).limbs[0];
            match index.constant() {
                Some(index) => {
                    constant = constant.wrapping_add(index.wrapping_mul(layout.size(ty)))
                }
                None => {
                    pointer = self.b.op(
                        Op::Offset(layout.size(ty)),
                        &[pointer, index],
                        Scalar::Pointer,
                    );
                }
            }
        }
        Ok(self.b.offset(pointer, constant))
    }

    fn load_piece(&mut self, cursor: Cursor, (offset, ty): (u64, Type)) -> Value {
        let at = self.advance(cursor, offset);
        self.b.op(Op::Load(at.access), &[at.pointer], ty)
    }

    fn store_piece(&mut self, cursor: Cursor, offset: u64, value: Value) {
        let at = self.advance(cursor, offset);
        self.b.push(Op::Store(at.access), &[at.pointer, value], &[]);
    }

    fn load(&mut self, cursor: Cursor, ty: Ty<'m>) -> Result<Values, Error> {
        if is_aggregate(ty) {
            let mut values = Values::new();
            for index in 0..ty.count() {
                let member = self.advance(cursor, self.shared.layout.offset(ty, index));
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

    fn store(&mut self, cursor: Cursor, ty: Ty<'m>, mut values: &[Value]) -> Result<(), Error> {
        if is_aggregate(ty) {
            for index in 0..ty.count() {
                let member = self.advance(cursor, self.shared.layout.offset(ty, index));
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

    /// An atomic SPIR-V instruction; `operands` follow the pointer.
    pub(super) fn atomic(
        &mut self,
        op: Spv,
        pointer: Node<'m>,
        operands: &[Value],
        result: Option<Scalar>,
    ) -> Result<Values, Error> {
        let scalar = result.or(operands.last().map(|value| value.scalar()));
        let Some(bytes @ (4 | 8)) = scalar.map(Scalar::bytes) else {
            return Err(Error::unsupported(
                "an atomic operation on fewer than 32 bits",
            ));
        };
        let cursor = self.cursor(pointer, bytes, false)?;
        let args = [&[cursor.pointer], operands].concat();
        let result = result.map(Type::from);
        Ok(self
            .b
            .push(Op::Atomic(op, cursor.access), &args, result.as_slice()))
    }

    /// The bits of an operand of one of LLVM's own atomic instructions.
    fn atomic_operand(&mut self, node: Node<'m>) -> Result<Value, Error> {
        let value = self.scalar(node)?;
        Ok(self.pack(&[value], node.ty())?[0].value)
    }

    fn atomic_instruction(&mut self, node: Node<'m>) -> Result<Values, Error> {
        use LLVMAtomicRMWBinOp::*;
        let scope = Value::u32(Scope::Device as u32);
        let (op, ty, operands) = match node.opcode() {
            LLVMLoad => (
                Spv::AtomicLoad,
                node.ty(),
                vec![scope, semantics(node.ordering())],
            ),
            LLVMStore => {
                let operands = [
                    scope,
                    semantics(node.ordering()),
                    self.atomic_operand(node.operand(0))?,
                ];
                return self.atomic(Spv::AtomicStore, node.operand(1), &operands, None);
            }
            LLVMAtomicCmpXchg => {
                let order = semantics(node.exchange_ordering());
                let expected = self.atomic_operand(node.operand(1))?;
                let desired = self.atomic_operand(node.operand(2))?;
                let operands = vec![scope, order, order, desired, expected];
                (Spv::AtomicCompareExchange, node.operand(1).ty(), operands)
            }
            _ => {
                let op = match node.atomic_operation() {
                    LLVMAtomicRMWBinOpXchg => Spv::AtomicExchange,
                    LLVMAtomicRMWBinOpAdd => Spv::AtomicIAdd,
                    LLVMAtomicRMWBinOpSub => Spv::AtomicISub,
                    LLVMAtomicRMWBinOpAnd => Spv::AtomicAnd,
                    LLVMAtomicRMWBinOpOr => Spv::AtomicOr,
                    LLVMAtomicRMWBinOpXor => Spv::AtomicXor,
                    LLVMAtomicRMWBinOpMax => Spv::AtomicSMax,
                    LLVMAtomicRMWBinOpMin => Spv::AtomicSMin,
                    LLVMAtomicRMWBinOpUMax => Spv::AtomicUMax,
                    LLVMAtomicRMWBinOpUMin => Spv::AtomicUMin,
                    _ => {
                        return Err(Error::unsupported(format!(
                            "the atomic operation `{}`",
                            node.print()
                        )));
                    }
                };
                let operand = self.atomic_operand(node.operand(1))?;
                (
                    op,
                    node.ty(),
                    vec![scope, semantics(node.ordering()), operand],
                )
            }
        };
        let bits = Scalar::integer(types::scalar(ty)?.bits());
        let old = self.atomic(op, node.operand(0), &operands, Some(bits))?[0];
        let mut values = self.unpack(&[Field::whole(old)], ty)?;
        if op == Spv::AtomicCompareExchange {
            values.push(self.b.compare(Spv::IEqual, old, operands[4]));
        }
        Ok(values)
    }

    /// Copies a by-value argument into the callee's own variable.
    pub(super) fn copy_argument(
        &mut self,
        copy: Value,
        argument: Node<'m>,
        size: u64,
        align: u32,
    ) -> Result<(), Error> {
        let from = self.cursor(argument, align, false)?;
        let to = Cursor {
            pointer: copy,
            ..from
        };
        self.transfer(to, Source::Memory(from), Value::u64(size), false);
        Ok(())
    }

    /// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
    pub(super) fn block_operation(&mut self, call: Node<'m>, name: &str) -> Result<(), Error> {
        let volatile = call.operand(3).integer() == Some(1);
        let align = |param| call.call_param_align(param).unwrap_or(1);
        let to = self.cursor(call.operand(0), align(0), volatile)?;
        let source = match name {
            "memset" => Source::Byte(self.scalar(call.operand(1))?),
            _ => Source::Memory(self.cursor(call.operand(1), align(1), volatile)?),
        };
        let length = self.ints(call.operand(2))?[0].resize(&mut self.b, 64).limbs[0];
        self.transfer(to, source, length, name == "memmove");
        Ok(())
    }

    fn transfer(&mut self, mut to: Cursor, mut source: Source, length: Value, may_overlap: bool) {
        let mut align = to.access.align;
        to.access.untyped = true;
        if let Source::Memory(from) = &mut source {
            from.access.untyped = true;
            align = align.min(from.access.align);
        }
        let scalar = Scalar::integer(8 * align.min(4));
        let step = match length.constant() {
            Some(bytes) if bytes <= UNROLLED_ACCESSES * u64::from(4 * scalar.bytes()) => {
                return self.transfer_pieces(to, source, &pieces(bytes, scalar));
            }
            Some(bytes) => 1 << (bytes | u64::from(align.min(WIDEST_ACCESS))).trailing_zeros(),
            None => 1u64,
        };
        let count = self
            .b
            .immediate(Spv::ShiftRightLogical, length, step.ilog2().into());
        let backwards = match source {
            Source::Memory(from) if may_overlap => {
                self.b.compare(Spv::UGreaterThan, to.pointer, from.pointer)
            }
            _ => Value::int(Scalar::Bool, 0),
        };
        let (header, body, done) = (
            self.b.block([Scalar::I64.into()]),
            self.b.block([]),
            self.b.block([]),
        );
        self.b.jump(header, &[Value::u64(0)]);
        let round = self.b.enter(header)[0];
        let more = self.b.compare(Spv::ULessThan, round, count);
        self.b
            .branch(more, Jump::new(body, &[]), Jump::new(done, &[]));
        self.b.enter(body);
        let next = self.b.immediate(Spv::IAdd, round, 1);
        let from_end = self.b.binary(Spv::ISub, count, next);
        let index = self.b.select(backwards, from_end, round);
        let mut move_on = |cursor: &mut Cursor| {
            cursor.pointer = self
                .b
                .op(Op::Offset(step), &[cursor.pointer, index], Scalar::Pointer);
            cursor.access = cursor.access.at(step);
        };
        move_on(&mut to);
        if let Source::Memory(from) = &mut source {
            move_on(from);
        }
        self.transfer_pieces(to, source, &pieces(step, scalar));
        self.b.jump(header, &[next]);
        self.b.enter(done);
    }

    /// Reads every piece before it writes any, so the two sides may overlap.
    fn transfer_pieces(&mut self, to: Cursor, source: Source, pieces: &[(u64, Type)]) {
        let read = |&(offset, ty): &(u64, Type)| match source {
            Source::Memory(from) => self.load_piece(from, (offset, ty)),
            Source::Byte(byte) => {
                let lane = self.b.resize(byte, ty.scalar);
                let lane = self.b.immediate(Spv::IMul, lane, 0x0101_0101);
                self.b.construct(&vec![lane; ty.lanes.into()])
            }
        };
        let values: Vec<Value> = pieces.iter().map(read).collect();
        for (&(offset, _), value) in pieces.iter().zip(values) {
            self.store_piece(to, offset, value);
        }
    }
}
