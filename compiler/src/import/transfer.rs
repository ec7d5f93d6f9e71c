//! Expands block copies and fills.

use clast_backend::Error;
use clast_backend::ir::{Builder, Jump, Op, Place, Scalar, Space, Spv, Type, Unroll, Value};

use super::memory::{Cursor, WIDEST_ACCESS, pieces};
use super::{Importer, Node};

/// A block copy or fill of more accesses than this becomes a loop.
const UNROLLED_ACCESSES: u64 = 128;
/// The same where it may be of a private array that lies in a buffer.
const UNROLLED_ACCESSES_IN_BUFFER: u64 = 1;

#[derive(Clone, Copy)]
enum Source {
    Memory(Cursor),
    Byte(Value),
}

/// The alignment to copy with. For private and local memory it is at least a word's, since the back
/// end proves their alignment itself, and splits a word that is not aligned.
fn useful_alignment(Cursor { access, .. }: Cursor) -> u32 {
    match access.place {
        Place::Pointer(Space::Private | Space::Local) => access.align.max(4),
        _ => access.align,
    }
}

impl Importer<'_, '_> {
    /// Copies a by-value argument into the callee's own variable.
    pub(super) fn copy_argument(
        &mut self,
        copy: Value,
        argument: Node,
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
    pub(super) fn block_operation(&mut self, call: Node, name: &str) -> Result<(), Error> {
        let volatile = call.operand(3).as_integer() == Some(1);
        let align = |param| call.argument_alignment(param).unwrap_or(1);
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
        let mut align = useful_alignment(to);
        to.access.untyped = true;
        if let Source::Memory(from) = &mut source {
            from.access.untyped = true;
            align = align.min(useful_alignment(*from));
        }
        let scalar = Scalar::integer(8 * align.min(4));
        let may_be_in_buffer =
            (length.constant()).is_some_and(|bytes| self.shared.forecast.may_move(bytes));
        let unrolled = match may_be_in_buffer {
            true => UNROLLED_ACCESSES_IN_BUFFER,
            false => UNROLLED_ACCESSES,
        };
        let step = match length.constant() {
            Some(bytes) if bytes <= unrolled * u64::from(4 * scalar.bytes()) => {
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
        // The loop's test is at its end. Mesa would move it there, in time that grows with the
        // function.
        let (body, done) = (self.b.block([Scalar::I64.into()]), self.b.block([]));
        if may_be_in_buffer {
            self.b.set_unroll(body, Unroll::Never);
        }
        let repeat_if_short = |b: &mut Builder, round: Value| {
            let more = b.compare(Spv::INotEqual, round, count);
            match more.constant() {
                Some(1) => b.jump(body, &[round]),
                _ => b.branch(more, Jump::new(body, &[round]), Jump::new(done, &[])),
            }
        };
        repeat_if_short(&mut self.b, Value::u64(0));
        let round = self.b.enter(body)[0];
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
        repeat_if_short(&mut self.b, next);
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
