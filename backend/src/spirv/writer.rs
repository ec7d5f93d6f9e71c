//! Collects a SPIR-V module. Types and constants are interned, and each declares what it needs.

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::grammar::{self, INSTRUCTION_TABLE};
use rspirv::spirv::{Capability, Decoration, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::ir::{Position, Scalar, Spv, Type};

/// That of Vulkan 1.2.
const SPIRV_VERSION: (u8, u8) = (1, 5);

pub fn literal(word: u32) -> Operand {
    Operand::LiteralBit32(word)
}

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// The extension that brings a capability which SPIR-V 1.5 lacks.
fn extension(capability: Capability) -> Option<&'static str> {
    use Capability::*;
    Some(match capability {
        WorkgroupMemoryExplicitLayoutKHR => "SPV_KHR_workgroup_memory_explicit_layout",
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        DotProduct => "SPV_KHR_integer_dot_product",
        FloatControls2 => "SPV_KHR_float_controls2",
        FMAKHR => "SPV_KHR_fma",
        ShaderClockKHR => "SPV_KHR_shader_clock",
        _ => return None,
    })
}

/// A type or constant, and the decoration that tells it from its like.
type Key = (Spv, Option<Word>, Vec<Operand>, Option<Decoration>);

#[derive(Default)]
pub struct Writer {
    pub module: dr::Module,
    last_id: Word,
    /// Where in the source the instruction at hand comes from.
    pub position: Option<Position>,
    /// Each with the position that first needed it.
    pub capabilities: FxHashMap<Capability, Option<Position>>,
    interned: FxHashMap<Key, Word>,
    types: FxHashMap<Type, Word>,
    constants: FxHashMap<(Scalar, u64), Word>,
    grammar: FxHashMap<Spv, &'static grammar::Instruction<'static>>,
    glsl: Option<Word>,
    /// The module's variables, which the entry point must list.
    pub interface: Vec<Word>,
}

impl Writer {
    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn grammar(&mut self, op: Spv) -> &'static grammar::Instruction<'static> {
        self.grammar
            .entry(op)
            .or_insert_with(|| INSTRUCTION_TABLE.get(op))
    }

    pub fn instruction(
        &mut self,
        op: Spv,
        result_type: Option<Word>,
        result_id: Option<Word>,
        operands: Vec<Operand>,
    ) -> dr::Instruction {
        dr::Instruction {
            class: self.grammar(op),
            result_type,
            result_id,
            operands,
        }
    }

    pub fn statement(&mut self, op: Spv, operands: Vec<Operand>) -> dr::Instruction {
        self.instruction(op, None, None, operands)
    }

    pub fn require(&mut self, capability: Capability) {
        if self.capabilities.contains_key(&capability) {
            return;
        }
        self.capabilities.insert(capability, self.position);
        let declaration = self.statement(Spv::Capability, vec![capability.into()]);
        self.module.capabilities.push(declaration);
        if let Some(name) = extension(capability) {
            self.require_extension(name);
        }
    }

    pub fn require_extension(&mut self, name: &str) {
        let declaration = self.statement(Spv::Extension, vec![name.into()]);
        if !self.module.extensions.contains(&declaration) {
            self.module.extensions.push(declaration);
        }
    }

    pub fn glsl(&mut self) -> Word {
        if let Some(set) = self.glsl {
            return set;
        }
        let set = self.id();
        let import = self.instruction(
            Spv::ExtInstImport,
            None,
            Some(set),
            vec!["GLSL.std.450".into()],
        );
        self.module.ext_inst_imports.push(import);
        *self.glsl.insert(set)
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, value: Option<u32>) {
        let mut operands = vec![Operand::IdRef(target), decoration.into()];
        operands.extend(value.map(literal));
        let annotation = self.statement(Spv::Decorate, operands);
        self.module.annotations.push(annotation);
    }

    /// A new type, constant or variable.
    pub fn declare(&mut self, op: Spv, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.id();
        let declaration = self.instruction(op, ty, Some(id), operands);
        self.module.types_global_values.push(declaration);
        id
    }

    /// Also tells whether the declaration is new.
    fn intern_key(&mut self, key: Key) -> (Word, bool) {
        if let Some(&id) = self.interned.get(&key) {
            return (id, false);
        }
        let id = self.declare(key.0, key.1, key.2.clone());
        self.interned.insert(key, id);
        (id, true)
    }

    pub fn intern(&mut self, op: Spv, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        self.intern_key((op, ty, operands, None)).0
    }

    pub fn ty(&mut self, ty: impl Into<Type>) -> Word {
        let ty = ty.into();
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let bits = literal(ty.scalar.bits());
        let (op, operands) = match ty.scalar {
            _ if ty.lanes > 1 => (
                Spv::TypeVector,
                vec![Operand::IdRef(self.ty(ty.scalar)), literal(ty.lanes.into())],
            ),
            Scalar::Bool => (Spv::TypeBool, Vec::new()),
            scalar if scalar.is_float() => (Spv::TypeFloat, vec![bits]),
            _ => (Spv::TypeInt, vec![bits, literal(0)]),
        };
        match ty.scalar {
            Scalar::I8 => self.require(Capability::Int8),
            Scalar::I16 => self.require(Capability::Int16),
            Scalar::I64 => self.require(Capability::Int64),
            Scalar::F16 => self.require(Capability::Float16),
            Scalar::F64 => self.require(Capability::Float64),
            _ => {}
        }
        let id = self.declare(op, None, operands);
        self.types.insert(ty, id);
        id
    }

    pub fn uses(&self, scalar: Scalar) -> bool {
        self.types.contains_key(&scalar.into())
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.intern(
            Spv::TypePointer,
            None,
            vec![class.into(), Operand::IdRef(pointee)],
        )
    }

    pub fn structure(&mut self, members: &[Type]) -> Word {
        let members: Vec<Word> = members.iter().map(|&member| self.ty(member)).collect();
        self.intern(Spv::TypeStruct, None, ids(&members))
    }

    /// A `Block` of one member, which may have a decoration.
    pub fn block(&mut self, member: Word, decoration: Option<Decoration>) -> Word {
        let key = (
            Spv::TypeStruct,
            None,
            ids(&[member]),
            decoration.or(Some(Decoration::Block)),
        );
        let (id, is_new) = self.intern_key(key);
        if is_new {
            self.decorate(id, Decoration::Block, None);
            let offset = vec![Decoration::Offset.into(), literal(0)];
            for operands in [
                Some(offset),
                decoration.map(|decoration| vec![decoration.into()]),
            ]
            .into_iter()
            .flatten()
            {
                let operands = [vec![Operand::IdRef(id), literal(0)], operands].concat();
                let annotation = self.statement(Spv::MemberDecorate, operands);
                self.module.annotations.push(annotation);
            }
        }
        id
    }

    /// An array, with a stride if it lies in a `Block`.
    pub fn array(&mut self, element: Type, length: Word, laid_out: bool) -> Word {
        let operands = ids(&[self.ty(element), length]);
        let key = (
            Spv::TypeArray,
            None,
            operands,
            laid_out.then_some(Decoration::ArrayStride),
        );
        let (id, is_new) = self.intern_key(key);
        if is_new && laid_out {
            self.decorate(id, Decoration::ArrayStride, Some(element.bytes()));
        }
        id
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> Word {
        if let Some(&id) = self.constants.get(&(scalar, bits)) {
            return id;
        }
        let ty = Some(self.ty(scalar));
        let id = match (scalar.bits(), bits) {
            (1, 0) => self.declare(Spv::ConstantFalse, ty, Vec::new()),
            (1, _) => self.declare(Spv::ConstantTrue, ty, Vec::new()),
            (64, _) => self.declare(Spv::Constant, ty, vec![Operand::LiteralBit64(bits)]),
            _ => self.declare(Spv::Constant, ty, vec![literal(bits as u32)]),
        };
        self.constants.insert((scalar, bits), id);
        id
    }

    pub fn u32(&mut self, value: u32) -> Word {
        self.constant(Scalar::I32, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, ty: Word) -> Word {
        let pointer = self.pointer(class, ty);
        let id = self.declare(Spv::Variable, Some(pointer), vec![class.into()]);
        self.interface.push(id);
        id
    }

    pub fn finish(mut self) -> Vec<u32> {
        let mut header = dr::ModuleHeader::new(self.last_id + 1);
        header.set_version(SPIRV_VERSION.0, SPIRV_VERSION.1);
        self.module.header = Some(header);
        self.module.assemble()
    }
}
