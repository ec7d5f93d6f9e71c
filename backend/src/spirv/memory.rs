//! Emits loads, stores, atomics and barriers.

use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, Decoration, MemoryAccess, MemorySemantics as Semantics, Scope, StorageClass, Word,
};

use super::function::FunctionEmitter;
use super::writer::{ids, literal};
use crate::ir::{Access, Array, ArrayId, Home, Instruction, Place, Scalar, Spv, Type, Value};

/// The orderings and the kinds of memory in a set of memory semantics.
#[derive(Clone, Copy)]
struct Ordering {
    acquires: bool,
    releases: bool,
    memory: Semantics,
}

impl Ordering {
    /// Semantics that are not constant count as the strongest.
    fn of(semantics: Value) -> Self {
        let bits = Semantics::from_bits_truncate(semantics.constant().unwrap_or(u64::MAX) as u32);
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        let mut memory = bits
            & (Semantics::UNIFORM_MEMORY | Semantics::WORKGROUP_MEMORY | Semantics::IMAGE_MEMORY);
        if bits.contains(Semantics::CROSS_WORKGROUP_MEMORY) {
            memory |= Semantics::UNIFORM_MEMORY;
        }
        Self {
            acquires: bits.intersects(both | Semantics::ACQUIRE),
            releases: bits.intersects(both | Semantics::RELEASE),
            memory,
        }
    }

    fn semantics(self, memory_model: bool) -> Semantics {
        let (order, visibility) = match (self.acquires, self.releases) {
            _ if self.memory.is_empty() => return Semantics::RELAXED,
            (false, false) => return Semantics::RELAXED,
            (true, false) => (Semantics::ACQUIRE, Semantics::MAKE_VISIBLE),
            (false, true) => (Semantics::RELEASE, Semantics::MAKE_AVAILABLE),
            (true, true) => (
                Semantics::ACQUIRE_RELEASE,
                Semantics::MAKE_VISIBLE | Semantics::MAKE_AVAILABLE,
            ),
        };
        order
            | self.memory
            | if memory_model {
                visibility
            } else {
                Semantics::RELAXED
            }
    }
}

impl FunctionEmitter<'_, '_> {
    pub fn scope(&mut self, scope: Scope) -> Word {
        match scope {
            Scope::Device if self.e.target.memory_model => {
                self.e.w.require(Capability::VulkanMemoryModelDeviceScope)
            }
            Scope::Subgroup => self.e.w.require(Capability::GroupNonUniform),
            _ => {}
        }
        self.e.w.u32(scope as u32)
    }

    /// The narrowest of Vulkan's scopes that covers this one.
    fn covering_scope(&mut self, scope: Value) -> Word {
        self.scope(
            match scope
                .constant()
                .and_then(|scope| Scope::from_u32(scope as u32))
            {
                Some(Scope::Subgroup) if self.e.target.sub_group_size.is_some() => Scope::Subgroup,
                Some(Scope::Invocation | Scope::Subgroup | Scope::Workgroup) => Scope::Workgroup,
                _ => Scope::Device,
            },
        )
    }

    fn semantics(&mut self, ordering: Ordering) -> Word {
        self.e
            .w
            .u32(ordering.semantics(self.e.target.memory_model).bits())
    }

    pub fn barrier(&mut self, mut op: Spv, mut args: &[Value]) {
        if self.e.target.quirks.widens_sub_group_barriers
            && op == Spv::ControlBarrier
            && args[0] == Value::u32(Scope::Subgroup as u32)
        {
            (op, args) = (Spv::MemoryBarrier, &args[1..]);
        }
        let (scopes, semantics) = args.split_at(args.len() - 1);
        let ordering = Ordering::of(semantics[0]);
        if op == Spv::MemoryBarrier && ordering.semantics(false).is_empty() {
            return;
        }
        let mut operands: Vec<Word> = scopes
            .iter()
            .map(|&scope| self.covering_scope(scope))
            .collect();
        operands.push(self.semantics(ordering));
        self.statement(op, ids(&operands));
    }

    pub fn atomic(&mut self, op: Spv, access: Access, instruction: &Instruction) -> Option<Word> {
        let (args, ty) = (&instruction.args, instruction.accessed_type());
        match (op, ty.scalar) {
            (Spv::AtomicFAddEXT, Scalar::F64) => self.e.w.require(Capability::AtomicFloat64AddEXT),
            (Spv::AtomicFAddEXT, _) => self.e.w.require(Capability::AtomicFloat32AddEXT),
            (_, Scalar::I64) => self.e.w.require(Capability::Int64Atomics),
            _ => {}
        }
        let place = self.value(args[0]);
        let mut operands = vec![
            self.pointer(access, place, ty),
            self.covering_scope(args[1]),
        ];
        let mut ordering = Ordering::of(args[2]);
        ordering.memory |= Semantics::UNIFORM_MEMORY | Semantics::WORKGROUP_MEMORY;
        ordering.acquires &= op != Spv::AtomicStore;
        ordering.releases &= op != Spv::AtomicLoad;
        let mut data = &args[3..];
        let mut on_failure = None;
        if op == Spv::AtomicCompareExchange {
            let acquires = Ordering::of(args[3]).acquires;
            ordering.acquires |= acquires;
            on_failure = Some(Ordering {
                acquires,
                releases: false,
                ..ordering
            });
            data = &args[4..];
        }
        operands.push(self.semantics(ordering));
        operands.extend(on_failure.map(|ordering| self.semantics(ordering)));
        operands.extend(self.values(data));
        if instruction.results.is_empty() {
            self.statement(op, ids(&operands));
            return None;
        }
        Some(self.compute(op, ty, &operands))
    }

    /// Whether any work-item of the sub-group really runs the current block. A driver with
    /// `speculates_uniform_loads` runs its loads even if none does.
    fn is_reached(&mut self) -> Word {
        if let Some((_, known)) = self.reached.filter(|known| known.0 == self.blocks.len()) {
            return known;
        }
        self.e.w.require(Capability::GroupNonUniform);
        self.e.w.require(Capability::GroupNonUniformBallot);
        let (yes, none) = (self.e.w.constant(Scalar::Bool, 1), self.e.w.u32(0));
        let operands = [self.scope(Scope::Subgroup), yes];
        let ballot = self.compute(Spv::GroupNonUniformBallot, Scalar::I32.vector(4), &operands);
        let lanes = self.extract(ballot, 0, Scalar::I32.into());
        let reached = self.compute(Spv::INotEqual, Scalar::Bool, &[lanes, none]);
        self.reached.insert((self.blocks.len(), reached)).1
    }

    pub fn load(&mut self, access: Access, mut place: Word, ty: Type) -> Word {
        if self.e.target.quirks.speculates_uniform_loads && self.may_be_skipped() {
            let harmless = match access.place {
                Place::Physical { .. } => Some((self.address_type(), self.harmless_address())),
                _ => self
                    .sharing(access)
                    .map(|_| (Scalar::I32.into(), self.e.w.u32(0))),
            };
            if let Some((ty, harmless)) = harmless {
                let operands = [self.is_reached(), place, harmless];
                place = self.compute(Spv::Select, ty, &operands);
            }
        }
        let mut operands = ids(&[self.pointer(access, place, ty)]);
        operands.extend(self.memory_operands(access, MemoryAccess::MAKE_POINTER_VISIBLE));
        let ty = self.e.w.ty(ty);
        self.expression(Spv::Load, ty, operands)
    }

    pub fn store(&mut self, access: Access, place: Value, value: Value) {
        let place = self.value(place);
        let mut operands = ids(&[self.pointer(access, place, value.ty()), self.value(value)]);
        operands.extend(self.memory_operands(access, MemoryAccess::MAKE_POINTER_AVAILABLE));
        self.statement(Spv::Store, operands);
    }

    /// How far other work-items may see the memory, if they can write it.
    fn sharing(&self, access: Access) -> Option<Scope> {
        match access.place {
            Place::Physical { read_only } => (!read_only).then_some(Scope::Device),
            Place::Element(array) => {
                (!self.e.module.arrays[array].home.is_private()).then_some(Scope::Workgroup)
            }
            Place::Pointer(_) | Place::Own => None,
        }
    }

    /// `coherence` is what makes a volatile access reach other work-items.
    fn memory_operands(&mut self, access: Access, coherence: MemoryAccess) -> Vec<Operand> {
        let mut flags = MemoryAccess::NONE;
        let mut parameters = Vec::new();
        if let Place::Physical { .. } | Place::Own = access.place {
            flags |= MemoryAccess::ALIGNED;
            parameters.push(literal(access.align));
        }
        if let Some(scope) = self.sharing(access) {
            flags.set(MemoryAccess::VOLATILE, access.volatile);
            if self.e.target.memory_model {
                flags.set(
                    MemoryAccess::NON_PRIVATE_POINTER,
                    self.e.synchronizes || access.volatile,
                );
                if access.volatile {
                    flags |= coherence;
                    parameters.push(Operand::IdScope(self.scope(scope)));
                }
            }
        }
        if !flags.is_empty() {
            parameters.insert(0, flags.into());
        }
        parameters
    }

    fn pointer(&mut self, access: Access, place: Word, ty: Type) -> Word {
        match access.place {
            Place::Element(array) => self.element_pointer(array, place),
            _ => self.physical_pointer(access, place, ty),
        }
    }

    pub fn address_type(&self) -> Type {
        match self.e.target.int64 {
            true => Scalar::I64.into(),
            false => Type::WORD_PAIR,
        }
    }

    fn physical_pointer(&mut self, access: Access, address: Word, ty: Type) -> Word {
        const CLASS: StorageClass = StorageClass::PhysicalStorageBuffer;
        let needs_coherence =
            !self.e.target.memory_model && (self.e.synchronizes || access.volatile);
        let w = &mut self.e.w;
        match ty.scalar.bits() {
            8 => w.require(Capability::StorageBuffer8BitAccess),
            16 => w.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        // Only a block's member can carry a decoration.
        let decoration = match access.place {
            Place::Physical { read_only: true } => Some(Decoration::NonWritable),
            Place::Physical { .. } if needs_coherence => Some(Decoration::Coherent),
            _ => None,
        };
        let member = w.ty(ty);
        let pointee = decoration.map_or(member, |decoration| w.block(member, Some(decoration)));
        let pointer_type = w.pointer(CLASS, pointee);
        let conversion = match self.e.target.int64 {
            true => Spv::ConvertUToPtr,
            false => Spv::Bitcast,
        };
        let pointer = self.expression(conversion, pointer_type, ids(&[address]));
        if decoration.is_none() {
            return pointer;
        }
        let first = self.e.w.u32(0);
        self.access_chain(CLASS, ty, &[pointer, first])
    }

    fn element_pointer(&mut self, id: ArrayId, index: Word) -> Word {
        let array = self.e.module.arrays[id];
        let bytes = self.e.module.layouts[array.layout].fixed_bytes;
        if matches!(array.home, Home::Function(_)) && bytes <= array.element.bytes() {
            let known = self.e.arrays.get(&id).copied();
            let variable = known.unwrap_or_else(|| self.variable(array.element));
            self.e.arrays.insert(id, variable);
            return variable;
        }
        let class = match array.home {
            Home::Function(_) => StorageClass::Function,
            Home::Private => StorageClass::Private,
            Home::Local | Home::LocalView => StorageClass::Workgroup,
        };
        let variable = match self.e.arrays.get(&id) {
            Some(&variable) => variable,
            None => self.declare_array(array, class),
        };
        self.e.arrays.insert(id, variable);
        let mut path = vec![variable, index];
        if array.home == Home::LocalView {
            path.insert(1, self.e.w.u32(0));
        }
        self.access_chain(class, array.element, &path)
    }

    fn declare_array(&mut self, array: Array, class: StorageClass) -> Word {
        let layout = &self.e.module.layouts[array.layout];
        let stride = array.element.bytes();
        let length = match layout.flexible.len() {
            // A view's length is rounded down, so that it takes no more local memory than the
            // others.
            0 if array.home == Home::LocalView => {
                self.e.w.u32((layout.fixed_bytes / stride).max(1))
            }
            0 => self.e.w.u32(layout.fixed_bytes.div_ceil(stride).max(1)),
            parts => {
                let (bytes, stride) = (
                    self.e.flexible_offset(array.layout, parts),
                    self.e.w.u32(stride),
                );
                self.e.specialized(Spv::UDiv, bytes, stride)
            }
        };
        let w = &mut self.e.w;
        let ty = w.array(array.element, length, array.home == Home::LocalView);
        match array.home {
            Home::Function(_) => self.function_variable(ty),
            Home::Private | Home::Local => w.variable(class, ty),
            Home::LocalView => {
                w.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
                match array.element.scalar.bits() {
                    8 => w.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
                    16 => w.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
                    _ => {}
                }
                let block = w.block(ty, None);
                let variable = w.variable(class, block);
                w.decorate(variable, Decoration::Aliased, None);
                variable
            }
        }
    }
}
