//! Variables, loads, stores and pointers.

use rspirv::spirv::{BuiltIn, Decoration, MemoryAccess, Op};

use super::builtin::Argument;
use super::types::{INT, LONG, Type, Value, space};
use super::words::Instruction;
use super::{Problem, Reader, Result, list};
use crate::frontend::mangle::Qualifier;
use crate::llvm::Space;

/// What an instruction's memory operands say about one access.
#[derive(Clone, Copy)]
struct Access {
    is_volatile: bool,
    alignment: Option<u32>,
}

impl Access {
    /// Also returns the words that follow.
    fn read(words: &[u32]) -> (Self, &[u32]) {
        let (mask, mut rest) = words.split_first().unwrap_or((&0, &[]));
        let mask = MemoryAccess::from_bits_truncate(*mask);
        let alignment = mask
            .contains(MemoryAccess::ALIGNED)
            .then(|| rest.split_off_first());
        let access = Self {
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            alignment: alignment.flatten().copied().filter(|bytes| *bytes != 0),
        };
        // Each of these has an operand, and only says what the access does not alias.
        let hints =
            mask & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK);
        (
            access,
            rest.get(hints.bits().count_ones() as usize..)
                .unwrap_or_default(),
        )
    }

    fn around(self, operator: &str, operands: String) -> String {
        let volatile = if self.is_volatile { " volatile" } else { "" };
        let alignment = self
            .alignment
            .map_or(String::new(), |bytes| format!(", align {bytes}"));
        format!("{operator}{volatile} {operands}{alignment}")
    }
}

impl Reader<'_> {
    pub fn memory(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        Ok(Some(match instruction.op {
            Op::Variable => self.variable(instruction, ty)?,
            Op::Load => {
                let pointer = self.operand(instruction, 0)?;
                let (access, _) = Access::read(instruction.from(1));
                self.emit(ty, access.around("load", format!("{ty}, {pointer}")))
            }
            Op::Store => {
                let [pointer, value] = self.operands(instruction, 0)?;
                let (access, _) = Access::read(instruction.from(2));
                self.emit(ty, access.around("store", format!("{value}, {pointer}")))
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy(instruction)?,
            op if Self::is_access_chain(op) => {
                let base = self.operand(instruction, 0)?;
                let indices = self.values(instruction.from(1))?;
                let (flags, operands) = self.access_chain(op, &base, &indices)?;
                // A built-in variable is not in the space that it is declared in.
                let ty = match ty {
                    Type::Pointer(_, pointee) => Type::Pointer(base.ty.space()?, *pointee),
                    _ => ty.clone(),
                };
                self.emit(&ty, format!("getelementptr {flags} {operands}"))
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                let pointer = self.operand(instruction, 0)?;
                self.cast("addrspacecast", &pointer, ty)
            }
            Op::GenericCastToPtrExplicit => {
                let name = match space(instruction.word(1)?)? {
                    Space::Global => "__to_global",
                    Space::Local => "__to_local",
                    _ => "__to_private",
                };
                let pointer = self.operand(instruction, 0)?;
                self.call_symbol(name, ty, &[pointer])
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.operand(instruction, 0)?;
                let local =
                    self.call_symbol("__to_local", &Type::Pointer(Space::Local, 0), &[pointer]);
                let is_local = self.is_nonzero(&local);
                self.emit(ty, format!("select {is_local}, i32 256, i32 512"))
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr => {
                let value = self.operand(instruction, 0)?;
                let is_pointer = instruction.op == Op::ConvertPtrToU;
                self.cast(if is_pointer { "ptrtoint" } else { "inttoptr" }, &value, ty)
            }
            Op::PtrDiff => {
                let pointers: [Value; 2] = self.operands(instruction, 0)?;
                let size = self.size_of_pointee(&pointers[0])?;
                let [left, right] = pointers.map(|pointer| self.cast("ptrtoint", &pointer, &LONG));
                let bytes = self.apply(&LONG, "sub", &left, &right);
                let count = self.apply(&LONG, "sdiv exact", &bytes, &size);
                self.resize(&count, ty, true)
            }
            Op::SizeOf => {
                let pointer = self.operand(instruction, 0)?;
                let size = self.size_of_pointee(&pointer)?;
                self.resize(&size, ty, false)
            }
            Op::LifetimeStart | Op::LifetimeStop => ty.value(""),
            _ => return Ok(None),
        }))
    }

    pub fn is_access_chain(op: Op) -> bool {
        matches!(
            op,
            Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
        )
    }

    /// The flags and the operands of the `getelementptr` that does the same.
    pub fn access_chain(
        &self,
        op: Op,
        base: &Value,
        indices: &[Value],
    ) -> Result<(&'static str, String)> {
        let pointee = self.pointee(&base.ty)?;
        let (element, indices) = match (op, indices) {
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [first, rest @ ..]) => {
                (first.clone(), rest)
            }
            _ => (INT.value(0), indices),
        };
        let mut path = vec![base.clone(), element];
        let mut reached = &pointee;
        for index in indices {
            let field = index.text.parse().unwrap_or(u64::MAX);
            path.push(match reached {
                Type::Struct(..) => INT.value(field),
                _ => index.clone(),
            });
            reached = reached.part(field)?;
        }
        let is_in_bounds = matches!(op, Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain);
        Ok((
            if is_in_bounds { "inbounds" } else { "" },
            format!("{pointee}, {}", list(path)),
        ))
    }

    /// A pointer as an argument of a built-in.
    pub fn pointer_argument(
        &self,
        pointer: &Value,
        signed: bool,
        qualifier: Qualifier,
    ) -> Result<Argument> {
        let pointee = self.pointee(&pointer.ty)?.parameter(signed)?;
        Ok(Argument(
            pointer.clone(),
            pointee.pointer(pointer.ty.space()?, qualifier),
        ))
    }

    fn size_of_pointee(&self, pointer: &Value) -> Result<Value> {
        let ty = self.pointee(&pointer.ty)?;
        Ok(LONG.value(format!(
            "ptrtoint (ptr getelementptr ({ty}, ptr null, i64 1) to i64)"
        )))
    }

    fn variable(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let (&Type::Pointer(_, pointee), content) = (ty, self.pointee(ty)?) else {
            return Err(Problem::invalid("its type is not a pointer"));
        };
        let initializer = match self.decoration(instruction.id, Decoration::BuiltIn) {
            Some(which) => Some(self.work_item_value(which, &content)?),
            None => instruction
                .operands
                .get(1)
                .map(|id| self.value(*id))
                .transpose()?,
        };
        let alignment = self.alignment(instruction.id);
        let variable = self.allocate_named(
            instruction.id,
            &Type::Pointer(Space::Private, pointee),
            &content,
            &alignment,
        );
        if let Some(value) = initializer {
            self.emit(&Type::Void, format!("store {value}, {variable}{alignment}"));
        }
        Ok(variable)
    }

    fn work_item_value(&mut self, which: u32, ty: &Type) -> Result<Value> {
        let per_dimension = LONG.times(3);
        let mask = INT.times(4);
        let (name, own_type) = match BuiltIn::from_u32(which) {
            Some(BuiltIn::GlobalInvocationId) => ("get_global_id", per_dimension),
            Some(BuiltIn::LocalInvocationId) => ("get_local_id", per_dimension),
            Some(BuiltIn::WorkgroupId) => ("get_group_id", per_dimension),
            Some(BuiltIn::GlobalSize) => ("get_global_size", per_dimension),
            Some(BuiltIn::GlobalOffset) => ("get_global_offset", per_dimension),
            Some(BuiltIn::WorkgroupSize) => ("get_local_size", per_dimension),
            Some(BuiltIn::EnqueuedWorkgroupSize) => ("get_enqueued_local_size", per_dimension),
            Some(BuiltIn::NumWorkgroups) => ("get_num_groups", per_dimension),
            Some(BuiltIn::GlobalLinearId) => ("get_global_linear_id", LONG),
            Some(BuiltIn::LocalInvocationIndex) => ("get_local_linear_id", LONG),
            Some(BuiltIn::WorkDim) => ("get_work_dim", INT),
            Some(BuiltIn::SubgroupSize) => ("get_sub_group_size", INT),
            Some(BuiltIn::SubgroupMaxSize) => ("get_max_sub_group_size", INT),
            Some(BuiltIn::NumSubgroups) => ("get_num_sub_groups", INT),
            Some(BuiltIn::NumEnqueuedSubgroups) => ("get_enqueued_num_sub_groups", INT),
            Some(BuiltIn::SubgroupId) => ("get_sub_group_id", INT),
            Some(BuiltIn::SubgroupLocalInvocationId) => ("get_sub_group_local_id", INT),
            Some(BuiltIn::SubgroupEqMask) => ("get_sub_group_eq_mask", mask),
            Some(BuiltIn::SubgroupGeMask) => ("get_sub_group_ge_mask", mask),
            Some(BuiltIn::SubgroupGtMask) => ("get_sub_group_gt_mask", mask),
            Some(BuiltIn::SubgroupLeMask) => ("get_sub_group_le_mask", mask),
            Some(BuiltIn::SubgroupLtMask) => ("get_sub_group_lt_mask", mask),
            _ => return Err(Problem::unsupported(format!("built-in variable {which}"))),
        };
        let value = if own_type.lanes() == 3 {
            let mut lanes = Vec::new();
            for dimension in 0..3 {
                lanes.push(self.call(
                    name,
                    &LONG,
                    &[Argument::of(&INT.value(dimension), false)?],
                )?);
            }
            self.gather(&own_type, &lanes)
        } else {
            self.call(name, &own_type, &[])?
        };
        Ok(self.resize(&value, ty, false))
    }

    fn copy(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let [target, source] = self.operands(instruction, 0)?;
        let is_sized = instruction.op == Op::CopyMemorySized;
        let (writing, rest) = Access::read(instruction.from(2 + usize::from(is_sized)));
        let reading = if rest.is_empty() {
            writing
        } else {
            Access::read(rest).0
        };
        let size = match is_sized {
            true => self.operand(instruction, 2)?,
            false => self.size_of_pointee(&target)?,
        };
        let size = self.resize(&size, &LONG, false);
        let spaces = [target.ty.space()?, source.ty.space()?].map(|space| space as u32);
        let pointers = [(target, writing), (source, reading)].map(|(pointer, access)| {
            format!(
                "{} align {} {}",
                pointer.ty,
                access.alignment.unwrap_or(1),
                pointer.text
            )
        });
        let call = format!(
            "call void @llvm.memcpy.p{}.p{}.i64({}, {size}, i1 {})",
            spaces[0],
            spaces[1],
            list(pointers),
            writing.is_volatile || reading.is_volatile
        );
        Ok(self.emit(&Type::Void, call))
    }
}
