//! Imports atomics: the built-ins' primitives, and LLVM's own instructions.

use clast_backend::Error;
use clast_backend::ir::{Field, Op, Scalar, Spv, Type, Value, Values};
use llvm_sys::LLVMAtomicOrdering;
use llvm_sys::LLVMOpcode::{self, *};
use rspirv::spirv::{MemorySemantics, Scope};

use super::{Importer, Node, types};

pub fn translates_atomic(update: Node) -> bool {
    operation(update).is_some()
}

/// Of an `atomicrmw`.
fn operation(update: Node) -> Option<Spv> {
    use llvm_sys::LLVMAtomicRMWBinOp::*;
    Some(match update.atomic_operation() {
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
        _ => return None,
    })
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

impl Importer<'_, '_> {
    /// An atomic SPIR-V instruction; `operands` follow the pointer.
    pub(super) fn atomic(
        &mut self,
        op: Spv,
        pointer: Node,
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
    fn atomic_operand(&mut self, node: Node) -> Result<Value, Error> {
        let value = self.scalar(node)?;
        Ok(self.pack(&[value], node.ty())?[0].value)
    }

    pub(super) fn atomic_instruction(
        &mut self,
        node: Node,
        opcode: LLVMOpcode,
    ) -> Result<Values, Error> {
        let scope = Value::u32(Scope::Device as u32);
        let (op, ty, operands) = match opcode {
            LLVMFence => {
                let args = [scope, semantics(node.ordering())];
                return Ok(self.b.push(Op::Effect(Spv::MemoryBarrier), &args, &[]));
            }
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
                let order = semantics(node.ordering());
                let expected = self.atomic_operand(node.operand(1))?;
                let desired = self.atomic_operand(node.operand(2))?;
                let operands = vec![scope, order, order, desired, expected];
                (Spv::AtomicCompareExchange, node.operand(1).ty(), operands)
            }
            _ => {
                let op = operation(node);
                let op = op.ok_or_else(|| Error::unsupported("this atomic operation"))?;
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
}
