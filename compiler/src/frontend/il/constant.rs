//! Constants, specialization constants and program-scope variables.

use clast_binary::limits::MAX_BINARY_BYTES;
use rspirv::spirv::{Decoration, Op};

use super::types::{Type, Value};
use super::words::{self, Instruction};
use super::{Id, Problem, Reader, Result, list, quoted};
use crate::frontend::exports;
use crate::llvm::Space;

/// `HostAccessINTEL` in `SPV_INTEL_global_variable_decorations`, which SPIR-V's grammar lacks.
const DRAFT_HOST_ACCESS: u32 = 6147;

impl<'a> Reader<'a> {
    /// The value of an integer constant.
    pub fn constant(&self, id: Id) -> Result<u64> {
        let number = self.numbers.get(&id).copied();
        number.ok_or_else(|| match self.deferred.get(&id) {
            Some(deferred) => {
                Problem::unsupported(format!("Op{:?} where a number must be known", deferred.op))
            }
            None => self.refusal_of(id, format!("%{id} is not an integer constant")),
        })
    }

    pub fn declare_value(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        let id = instruction.id;
        if instruction.type_id == 0 {
            return Err(Problem::unsupported("this instruction outside a function"));
        }
        let ty = self.ty(instruction.type_id)?;
        let value = match instruction.op {
            Op::ConstantTrue | Op::SpecConstantTrue => self.scalar(id, &ty, 1),
            Op::ConstantFalse | Op::SpecConstantFalse => self.scalar(id, &ty, 0),
            Op::Constant | Op::SpecConstant => {
                self.scalar(id, &ty, words::number(instruction.operands))
            }
            Op::ConstantNull if matches!(ty, Type::Integer(_)) => self.scalar(id, &ty, 0),
            Op::ConstantNull => ty.zero(),
            Op::Undef => ty.value("undef"),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                match self.all_constant(instruction.operands) {
                    Some(parts) => self.composite_constant(&ty, &parts)?,
                    None => return self.defer(instruction, Op::CompositeConstruct, 0),
                }
            }
            Op::SpecConstantOp => {
                let op = instruction.enumerant(0, Op::from_u32)?;
                let operands = instruction.from(1);
                if let Some(number) = self.fold(op, operands) {
                    self.scalar(id, &ty, number)
                } else if let Some(operands) = self.all_constant(operands)
                    && let Some(value) = self.address_constant(op, &ty, &operands)?
                {
                    value
                } else {
                    return self.defer(instruction, op, 1);
                }
            }
            Op::ConstantSampler => return self.defer(instruction, instruction.op, 0),
            Op::Variable if self.has(id, Decoration::BuiltIn) => {
                return self.defer(instruction, instruction.op, 0);
            }
            Op::Variable => self.program_variable(instruction, &ty)?,
            _ => return Err(Problem::unsupported("this instruction outside a function")),
        };
        self.globals.insert(id, value);
        Ok(())
    }

    fn defer(&mut self, instruction: &Instruction<'a>, op: Op, skipped: usize) -> Result<()> {
        let deferred = Instruction {
            op,
            operands: instruction.from(skipped),
            ..*instruction
        };
        self.deferred.insert(instruction.id, deferred);
        Ok(())
    }

    fn all_constant(&self, ids: &[Id]) -> Option<Vec<Value>> {
        ids.iter().map(|id| self.globals.get(id).cloned()).collect()
    }

    /// A boolean or a number, with the application's value in place of `bits` if it gave one.
    fn scalar(&mut self, id: Id, ty: &Type, bits: u64) -> Value {
        let given = self.decoration(id, Decoration::SpecId).and_then(|wanted| {
            let (_, bytes) = self.specializations.iter().rfind(|(id, _)| *id == wanted)?;
            Some(
                bytes
                    .iter()
                    .rfold(0, |high, low| high << 8 | u64::from(*low)),
            )
        });
        let bits = match (ty, given.unwrap_or(bits)) {
            (Type::Bool, bits) => u64::from(bits != 0),
            (_, bits) => bits & u64::MAX >> (64 - ty.bits()),
        };
        if let Type::Float(width) = ty {
            return ty.value(format_args!("bitcast (i{width} {bits} to {ty})"));
        }
        self.numbers.insert(id, bits);
        ty.value(bits)
    }

    fn composite_constant(&self, ty: &Type, parts: &[Value]) -> Result<Value> {
        // Nested constants are written out in full, so a small module can ask for a vast text.
        let held: usize = parts.iter().map(|part| part.text.len()).sum();
        if held > MAX_BINARY_BYTES / 4 {
            return Err(Problem::TooLarge);
        }
        let parts = list(parts);
        Ok(ty.value(match ty {
            Type::Vector(..) => format!("<{parts}>"),
            Type::Array(..) => format!("[{parts}]"),
            Type::Struct(id, _) if self.has(*id, Decoration::CPacked) => format!("<{{ {parts} }}>"),
            _ => format!("{{ {parts} }}"),
        }))
    }

    /// The arithmetic that may give an array its length, or a variable its initial value.
    fn fold(&self, op: Op, operands: &[Id]) -> Option<u64> {
        let operand = |index: usize| self.numbers.get(operands.get(index)?).copied();
        let signed = |index: usize| {
            let unused = 64 - self.globals.get(operands.get(index)?)?.ty.bits();
            Some((operand(index)? << unused) as i64 >> unused)
        };
        let left = operand(0)?;
        Some(match op {
            Op::UConvert => left,
            Op::SConvert => signed(0)? as u64,
            Op::SNegate => left.wrapping_neg(),
            Op::Not => !left,
            Op::IAdd => left.wrapping_add(operand(1)?),
            Op::ISub => left.wrapping_sub(operand(1)?),
            Op::IMul => left.wrapping_mul(operand(1)?),
            Op::UDiv => left.checked_div(operand(1)?)?,
            Op::UMod => left.checked_rem(operand(1)?)?,
            Op::SDiv => signed(0)?.checked_div(signed(1)?)? as u64,
            Op::SRem => signed(0)?.checked_rem(signed(1)?)? as u64,
            Op::SMod => {
                let (rest, divisor) = (signed(0)?.checked_rem(signed(1)?)?, signed(1)?);
                let wraps = rest != 0 && (rest < 0) != (divisor < 0);
                (if wraps { rest + divisor } else { rest }) as u64
            }
            Op::ShiftRightArithmetic => {
                signed(0)?.checked_shr(operand(1)?.try_into().ok()?)? as u64
            }
            Op::ShiftLeftLogical => left.checked_shl(operand(1)?.try_into().ok()?)?,
            Op::ShiftRightLogical => left.checked_shr(operand(1)?.try_into().ok()?)?,
            Op::BitwiseAnd | Op::LogicalAnd => left & operand(1)?,
            Op::BitwiseOr | Op::LogicalOr => left | operand(1)?,
            Op::BitwiseXor => left ^ operand(1)?,
            Op::LogicalNot => (left == 0).into(),
            Op::IEqual | Op::LogicalEqual => (left == operand(1)?).into(),
            Op::INotEqual | Op::LogicalNotEqual => (left != operand(1)?).into(),
            Op::ULessThan => (left < operand(1)?).into(),
            Op::ULessThanEqual => (left <= operand(1)?).into(),
            Op::UGreaterThan => (left > operand(1)?).into(),
            Op::UGreaterThanEqual => (left >= operand(1)?).into(),
            Op::SLessThan => (signed(0)? < signed(1)?).into(),
            Op::SLessThanEqual => (signed(0)? <= signed(1)?).into(),
            Op::SGreaterThan => (signed(0)? > signed(1)?).into(),
            Op::SGreaterThanEqual => (signed(0)? >= signed(1)?).into(),
            Op::Select => operand(if left != 0 { 1 } else { 2 })?,
            _ => return None,
        })
    }

    /// The operations on addresses that may initialize a variable.
    fn address_constant(&self, op: Op, ty: &Type, operands: &[Value]) -> Result<Option<Value>> {
        let Some((first, indices)) = operands.split_first() else {
            return Ok(None);
        };
        let cast = |name| Some(ty.value(format_args!("{name} ({first} to {ty})")));
        Ok(match (op, &first.ty, ty) {
            (Op::ConvertPtrToU, ..) => cast("ptrtoint"),
            (Op::ConvertUToPtr, ..) => cast("inttoptr"),
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, ..) => cast("addrspacecast"),
            (Op::Bitcast, Type::Pointer(..), Type::Pointer(..)) => cast("bitcast"),
            _ if Self::is_access_chain(op) => {
                let (flags, operands) = self.access_chain(op, first, indices)?;
                Some(ty.value(format_args!("getelementptr {flags} ({operands})")))
            }
            _ => None,
        })
    }

    fn program_variable(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let (space, content) = (ty.space()?, self.pointee(ty)?);
        let (mut name, mut linkage) = self.symbol(instruction.id);
        let offer = self.host_access(instruction.id, space, linkage);
        if let Some((known_as, _)) = offer.as_ref().filter(|_| linkage == "internal") {
            // The linker would drop an internal one that nothing uses.
            (name, linkage) = (format!("@{}", quoted(&format!("%host {known_as}"))), "weak");
        }
        let mark = offer.map_or(String::new(), |(known_as, access)| {
            format!(
                ", !{} !{{!{}, i32 {access}}}",
                exports::MARK,
                quoted(&known_as)
            )
        });
        let initializer = match (space, instruction.operands.get(1)) {
            (Space::Private | Space::Generic, _) => {
                return Err(Problem::unsupported(
                    "a program-scope variable in this storage class",
                ));
            }
            (Space::Local, _) if linkage == "external" => {
                return Err(Problem::unsupported("an imported work-group variable"));
            }
            _ if linkage == "external" => content.value(""),
            (Space::Local, _) => content.value("undef"),
            (_, None) => content.zero(),
            (_, Some(id)) => (self.globals.get(id).cloned())
                .ok_or_else(|| Problem::unsupported("this variable's initializer"))?,
        };
        let is_constant = space == Space::Constant
            || space == Space::Global && self.has(instruction.id, Decoration::Constant);
        let kind = if is_constant { "constant" } else { "global" };
        let (space, alignment) = (space as u32, self.alignment(instruction.id));
        self.define(format!(
            "{name} = {linkage} addrspace({space}) {kind} {initializer}{alignment}{mark}"
        ));
        Ok(ty.value(name))
    }

    /// The name by which the host knows a variable, and what it may do to it.
    fn host_access(&self, id: Id, space: Space, linkage: &str) -> Option<(String, u64)> {
        if space != Space::Global || linkage == "external" {
            return None;
        }
        const BOTH: u64 = exports::READABLE | exports::WRITABLE;
        let stated = |words: &&[u32]| {
            let (access, name) = match **words {
                [kind, access, ref name @ ..] if kind == Decoration::HostAccessINTEL as u32 => {
                    (u64::from(access) & BOTH, name)
                }
                // The draft numbers them read, write, both and none.
                [DRAFT_HOST_ACCESS, access, ref name @ ..] => {
                    ((u64::from(access) + 1) & BOTH, name)
                }
                _ => return None,
            };
            Some((words::string(name).0, access))
        };
        let mut exported = self.all_decorations(id, Decoration::LinkageAttributes);
        (self.decorations.get(&id)?.iter().find_map(stated))
            .or_else(|| Some((words::string(exported.next()?).0, BOTH)))
    }

    /// The suffix that gives a variable the alignment that it is decorated with.
    pub fn alignment(&self, id: Id) -> String {
        let bytes = self
            .decoration(id, Decoration::Alignment)
            .filter(|bytes| *bytes != 0);
        bytes.map_or(String::new(), |bytes| format!(", align {bytes}"))
    }
}
