//! Atomics, barriers and fences. A scope or an order that is not a constant becomes the strongest.

use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::builtin::Argument;
use super::types::{INT, Type, Value};
use super::words::Instruction;
use super::{Id, Problem, Reader, Result};
use crate::frontend::mangle::{Parameter, Qualifier};
use crate::llvm::Space;

/// The bits of OpenCL C's `CLK_*_MEM_FENCE`.
const FENCE_FLAGS: [(MemorySemantics, u32); 3] = [
    (MemorySemantics::WORKGROUP_MEMORY, 1),
    (MemorySemantics::CROSS_WORKGROUP_MEMORY, 2),
    (MemorySemantics::IMAGE_MEMORY, 4),
];

/// The values of OpenCL C's `memory_order_*`, the strongest first. Relaxed is 0.
const ORDERS: [(MemorySemantics, u32); 4] = [
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, 5),
    (MemorySemantics::ACQUIRE_RELEASE, 4),
    (MemorySemantics::RELEASE, 3),
    (MemorySemantics::ACQUIRE, 2),
];

impl Reader<'_> {
    pub fn atomic(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        let op = instruction.op;
        let (name, signed) = match op {
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(instruction).map(Some),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                return self.compare_exchange(instruction, ty).map(Some);
            }
            Op::AtomicLoad => ("load", false),
            Op::AtomicStore | Op::AtomicFlagClear => ("store", false),
            Op::AtomicExchange | Op::AtomicFlagTestAndSet => ("exchange", false),
            Op::AtomicIAdd | Op::AtomicIIncrement | Op::AtomicFAddEXT => ("fetch_add", false),
            Op::AtomicISub | Op::AtomicIDecrement => ("fetch_sub", false),
            Op::AtomicSMin | Op::AtomicFMinEXT => ("fetch_min", true),
            Op::AtomicUMin => ("fetch_min", false),
            Op::AtomicSMax | Op::AtomicFMaxEXT => ("fetch_max", true),
            Op::AtomicUMax => ("fetch_max", false),
            Op::AtomicAnd => ("fetch_and", false),
            Op::AtomicOr => ("fetch_or", false),
            Op::AtomicXor => ("fetch_xor", false),
            _ => return Ok(None),
        };
        let pointer = self.operand(instruction, 0)?;
        let content = self.pointee(&pointer.ty)?;
        let operand = match op {
            Op::AtomicLoad => None,
            Op::AtomicFlagClear => Some(content.value(0)),
            Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicFlagTestAndSet => {
                Some(content.value(1))
            }
            _ => Some(self.operand(instruction, 3)?),
        };
        let mut arguments = vec![self.atomic_argument(&pointer, signed)?];
        arguments.extend(
            operand
                .map(|value| Argument::of(&value, signed))
                .transpose()?,
        );
        arguments.push(self.order_argument(instruction.word(2)?));
        arguments.push(self.scope_argument(instruction.word(1)?));
        let result = if name == "store" { Type::Void } else { content };
        let old = self.call(&format!("atomic_{name}_explicit"), &result, &arguments)?;
        Ok(Some(if op == Op::AtomicFlagTestAndSet {
            self.is_nonzero(&old)
        } else {
            old
        }))
    }

    pub fn scope(&self, id: Id) -> Option<Scope> {
        Scope::from_u32(*self.numbers.get(&id)? as u32)
    }

    /// How the built-ins that work across the scope `id` start.
    pub fn group_prefix(&self, id: Id) -> Result<&'static str> {
        match self.scope(id) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err(Problem::unsupported("this execution scope")),
        }
    }

    fn barrier(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let first = usize::from(instruction.op == Op::ControlBarrier);
        let (scope, semantics) = (instruction.word(first)?, instruction.word(first + 1)?);
        let flags = FENCE_FLAGS
            .iter()
            .filter(|(bit, _)| self.semantics(semantics).contains(*bit));
        let flags = Argument::of(&INT.value(flags.map(|(_, flag)| flag).sum::<u32>()), false)?;
        let (order, scope) = (self.order_argument(semantics), self.scope_argument(scope));
        if instruction.op == Op::MemoryBarrier {
            return self.call(
                "atomic_work_item_fence",
                &Type::Void,
                &[flags, order, scope],
            );
        }
        let name = format!("{}_barrier", self.group_prefix(instruction.word(0)?)?);
        self.call(&name, &Type::Void, &[flags, scope])
    }

    fn compare_exchange(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let pointer = self.operand(instruction, 0)?;
        let [desired, comparator] = self.operands(instruction, 4)?;
        let object = self.atomic_argument(&pointer, false)?;
        let seen = self.allocate(&Type::Pointer(Space::Private, instruction.type_id), ty, "");
        self.emit(&Type::Void, format!("store {comparator}, {seen}"));
        let expected = match object.0.ty.space()? {
            Space::Generic => self.cast_to_generic(&seen),
            _ => seen.clone(),
        };
        let arguments = [
            object,
            self.pointer_argument(&expected, false, Qualifier::None)?,
            Argument::of(&desired, false)?,
            self.order_argument(instruction.word(2)?),
            self.order_argument(instruction.word(3)?),
            self.scope_argument(instruction.word(1)?),
        ];
        self.call(
            "atomic_compare_exchange_strong_explicit",
            &Type::Bool,
            &arguments,
        )?;
        Ok(self.emit(ty, format!("load {ty}, {seen}")))
    }

    pub fn cast_to_generic(&mut self, pointer: &Value) -> Value {
        match pointer.ty {
            Type::Pointer(space, pointee) if space != Space::Generic => self.cast(
                "addrspacecast",
                pointer,
                &Type::Pointer(Space::Generic, pointee),
            ),
            _ => pointer.clone(),
        }
    }

    fn atomic_argument(&mut self, pointer: &Value, signed: bool) -> Result<Argument> {
        let pointer = match pointer.ty.space()? {
            Space::Private => self.cast_to_generic(pointer),
            _ => pointer.clone(),
        };
        let atomic = Parameter::Atomic(Box::new(self.pointee(&pointer.ty)?.parameter(signed)?));
        let parameter = atomic.pointer(pointer.ty.space()?, Qualifier::Volatile);
        Ok(Argument(pointer, parameter))
    }

    fn semantics(&self, id: Id) -> MemorySemantics {
        MemorySemantics::from_bits_truncate(
            self.numbers.get(&id).map_or(u32::MAX, |bits| *bits as u32),
        )
    }

    fn order_argument(&self, semantics: Id) -> Argument {
        let order = ORDERS
            .iter()
            .find(|(bit, _)| self.semantics(semantics).contains(*bit));
        let order = INT.value(order.map_or(0, |(_, order)| *order));
        Argument(order, Parameter::Named("memory_order".into()))
    }

    fn scope_argument(&self, id: Id) -> Argument {
        // The values of OpenCL C's `memory_scope_*`.
        let scope = match self.scope(id) {
            Some(Scope::Invocation) => 0,
            Some(Scope::Workgroup) => 1,
            Some(Scope::Device) => 2,
            Some(Scope::Subgroup) => 4,
            _ => 3,
        };
        Argument(INT.value(scope), Parameter::Named("memory_scope".into()))
    }
}
