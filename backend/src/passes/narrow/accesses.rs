//! Reaches a buffer's bytes and 16-bit values through the words in which they lie.
//!
//! A store is a pair of atomics, since other work-items may be writing the rest of the word.

use clast_binary::shader::Shader;
use clast_binary::target::{Narrow, Target};
use rspirv::spirv::Scope;

use crate::error::Error;
use crate::ir::{
    Access, Builder, Instruction, Module, Op, Place, Scalar, Spv, Value, Values, mask,
};
use crate::passes::rebuild::{Rewriter, rebuild};

pub fn widen_accesses(module: &mut Module, target: &Target, _: &mut Shader) -> Result<(), Error> {
    let mut widener = Widener(target);
    for function in &mut module.functions {
        if (function.instructions()).any(|each| widener.narrow_access(each).is_some()) {
            rebuild(function, &mut widener);
        }
    }
    Ok(())
}

struct Widener<'a>(&'a Target);

impl Widener<'_> {
    fn narrow_access(&self, instruction: &Instruction) -> Option<Access> {
        let access = instruction.op.access()?;
        let bits = instruction.accessed_type().scalar.bits();
        let is_in_buffer = matches!(access.place, Place::Physical { .. } | Place::Own);
        (is_in_buffer && self.0.narrow(bits) < Narrow::InBuffers).then_some(access)
    }
}

/// Bytes that lie in one word.
struct Part {
    word: Value,
    /// The bits that come before them there.
    shift: Value,
}

impl Part {
    fn new(b: &mut Builder, address: Value, offset: u32, align: u32) -> Self {
        let address = b.immediate(Spv::IAdd, address, offset.into());
        if align >= 4 {
            let (word, shift) = (address, Value::u32(0));
            return Self { word, shift };
        }
        let low = b.narrow(address);
        let inside = b.immediate(Spv::BitwiseAnd, low, 3);
        Self {
            word: b.immediate(Spv::BitwiseAnd, address, !3),
            shift: b.scale(inside, 8),
        }
    }

    fn load(&self, b: &mut Builder, access: Access, bits: u32) -> Value {
        let word = b.op(Op::Load(access), &[self.word], Scalar::I32);
        let moved = b.binary(Spv::ShiftRightLogical, word, self.shift);
        b.resize(moved, Scalar::integer(bits))
    }

    fn store(&self, b: &mut Builder, access: Access, value: Value) {
        if value.scalar() == Scalar::I32 {
            b.push(Op::Store(access), &[self.word, value], &[]);
            return;
        }
        let ones = Value::u32(mask(value.scalar().bits()) as u32);
        let [new, hole] = [b.resize(value, Scalar::I32), ones]
            .map(|bits| b.binary(Spv::ShiftLeftLogical, bits, self.shift));
        // Only bits that change are touched, so writing a flag again never shows it cleared.
        let rest = b.unary(Spv::Not, hole);
        let kept = b.binary(Spv::BitwiseOr, rest, new);
        let (scope, relaxed) = (Value::u32(Scope::Device as u32), Value::u32(0));
        for (atomic, bits) in [(Spv::AtomicAnd, kept), (Spv::AtomicOr, new)] {
            let operands = [self.word, scope, relaxed, bits];
            b.op(Op::Atomic(atomic, access), &operands, Scalar::I32);
        }
    }
}

impl Rewriter for Widener<'_> {
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let Some(access) = self.narrow_access(old) else {
            return self.copy(b, old, args);
        };
        let ty = old.accessed_type();
        // The most bytes that the access can be cut into evenly, none of them across two words.
        let step: u32 = 1 << (ty.bytes() | access.align | 4).trailing_zeros();
        let offsets = (0..ty.bytes()).step_by(step as usize);
        let parts: Vec<Part> = offsets
            .map(|offset| Part::new(b, args[0], offset, access.at(offset.into()).align))
            .collect();
        let access = Access { align: 4, ..access };
        if let Some(&stored) = args.get(1) {
            let lanes = b.lanes(stored);
            let pieces = b.reinterpret(&lanes, Scalar::integer(8 * step), parts.len());
            for (part, piece) in parts.iter().zip(pieces) {
                part.store(b, access, piece);
            }
            return Values::new();
        }
        let pieces: Values = (parts.iter())
            .map(|part| part.load(b, access, 8 * step))
            .collect();
        let lanes = b.reinterpret(&pieces, ty.scalar, ty.lanes.into());
        smallvec::smallvec![b.construct(&lanes)]
    }
}
