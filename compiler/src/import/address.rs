//! Imports address arithmetic, with each address's constant part added last.
//!
//! A GPU adds a constant to an address for free. If `a[i + 1]` and `a[i + 2]` become `&a[i]` plus 4 and
//! plus 8, they need one register and one computation between them. A Vulkan driver cannot do that
//! itself, since only LLVM knows that `i + 1` does not overflow.

use clast_backend::Error;
use clast_backend::ir::{Op, Scalar, Spv, Value};
use llvm_sys::LLVMOpcode::*;

use super::{Importer, Node};
use crate::llvm::TypeKind;

/// How many operations deep a constant is looked for.
const DEPTH: u32 = 6;
/// Each term of a narrow sum must be extended and added in 64 bits, which soon costs more than it saves.
const MAX_NARROW_TERMS: usize = 2;

/// A part of an index: `(node >> shift) * scale`, in 64 bits.
struct Term {
    node: Node,
    is_signed: bool,
    shift: u64,
    scale: u64,
}

#[derive(Default)]
struct Sum {
    terms: Vec<Term>,
    constant: u64,
}

impl Sum {
    /// Takes an integer apart as far as that frees a constant. `is_signed` tells how it is extended
    /// to 64 bits.
    fn of(node: Node, is_signed: bool, depth: u32) -> Self {
        if let Some(number) = node.as_integer() {
            let spare = if is_signed { 64 - node.ty().bits() } else { 0 };
            return Self {
                terms: Vec::new(),
                constant: ((number << spare) as i64 >> spare) as u64,
            };
        }
        let parts = (depth.checked_sub(1)).and_then(|depth| Self::parts(node, is_signed, depth));
        parts
            .filter(|sum| sum.constant != 0)
            .unwrap_or_else(|| Self {
                terms: vec![Term {
                    node,
                    is_signed,
                    shift: 0,
                    scale: 1,
                }],
                constant: 0,
            })
    }

    fn parts(node: Node, is_signed: bool, depth: u32) -> Option<Self> {
        let (opcode, bits) = (
            node.opcode().filter(|_| node.is_instruction())?,
            node.ty().bits(),
        );
        // Whether the extended result is that of the same operation on extended operands.
        let is_exact = bits == 64 && opcode != LLVMOr || node.cannot_overflow(is_signed);
        let operand = |index, is_signed| Self::of(node.operand(index), is_signed, depth);
        let amount = || (node.operand(1).as_integer()).filter(|&amount| amount < bits.into());
        Some(match opcode {
            _ if bits > 64 => return None,
            LLVMAdd | LLVMOr if is_exact => {
                let sum = operand(0, is_signed).plus(operand(1, is_signed));
                (bits == 64 || sum.terms.len() <= MAX_NARROW_TERMS).then_some(sum)?
            }
            LLVMShl if is_exact => operand(0, is_signed).times(1 << amount()?),
            LLVMMul if is_exact && node.operand(1).as_integer().is_some() => {
                operand(0, is_signed).times(operand(1, is_signed).constant)
            }
            LLVMSExt if is_signed || bits == 64 => operand(0, true),
            LLVMZExt => match operand(0, false) {
                sum if sum.constant == 0 && node.has_non_negative_operand() => operand(0, true),
                sum => sum,
            },
            LLVMLShr => Self::shifted(node.operand(0), amount().filter(|&amount| amount > 0)?)?,
            _ => return None,
        })
    }

    /// `(x + 256) >> 5` is `(x >> 5) + 8`. Unrolled loops over tiles are full of such indices.
    fn shifted(sum: Node, shift: u64) -> Option<Self> {
        let is_sum = (sum.is(LLVMAdd) || sum.is(LLVMOr)) && sum.cannot_overflow(false);
        let constant = is_sum.then(|| sum.operand(1).as_integer())??;
        (u64::from(constant.trailing_zeros()) >= shift).then(|| Self {
            terms: vec![Term {
                node: sum.operand(0),
                is_signed: false,
                shift,
                scale: 1,
            }],
            constant: constant >> shift,
        })
    }

    fn plus(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self.constant = self.constant.wrapping_add(other.constant);
        self
    }

    fn times(mut self, factor: u64) -> Self {
        for term in &mut self.terms {
            term.scale = term.scale.wrapping_mul(factor);
        }
        self.constant = self.constant.wrapping_mul(factor);
        self
    }
}

impl Importer<'_, '_> {
    pub(super) fn element_pointer(&mut self, node: Node) -> Result<Value, Error> {
        let source = self.shared.source;
        let (mut pointer, mut bytes) = (self.scalar(node.operand(0))?, Sum::default());
        if let Some((Op::Offset(1), &[base, Value::Const(_, constant)])) =
            self.b.definition(pointer)
        {
            (pointer, bytes.constant) = (base, constant);
        }
        let mut ty = node.source_type();
        for (position, index) in node.operands().into_iter().skip(1).enumerate() {
            if position > 0 && matches!(ty.kind(), TypeKind::Struct { .. }) {
                let member = index.as_integer().unwrap_or_default() as u32;
                bytes.constant = bytes
                    .constant
                    .wrapping_add(source.member_offset(ty, member));
                ty = ty.member(member);
                continue;
            }
            if position > 0 {
                ty = ty.member(0);
            }
            bytes = bytes.plus(Sum::of(index, true, DEPTH).times(source.size_of(ty)));
        }
        for term in bytes.terms {
            let index = self.index(&term)?;
            pointer = (self.b).op(Op::Offset(term.scale), &[pointer, index], Scalar::Pointer);
        }
        Ok(self.b.offset(pointer, bytes.constant))
    }

    /// A term without its scale.
    fn index(&mut self, term: &Term) -> Result<Value, Error> {
        let mut int = self.ints(term.node)?.swap_remove(0);
        int.limbs[0] = (self.b).immediate(Spv::ShiftRightLogical, int.limbs[0], term.shift);
        let extended = match term.is_signed {
            true => int.resize_signed(&mut self.b, 64),
            false => int.resize(&mut self.b, 64),
        };
        Ok(extended.limbs[0])
    }
}
