//! Emits a lowered module as a Vulkan compute shader.

mod control;
mod float;
mod function;
mod groups;
mod image;
mod instruction;
mod interface;
mod memory;
mod variables;
mod writer;

use std::collections::BTreeSet;

use clast_binary::shader::{Binding, ENTRY_POINT, Shader};
use clast_binary::target::{FloatSupport, Target, Ties};
use rspirv::dr::Operand;
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, ExecutionMode, ExecutionModel, MemoryModel, Word,
};
use rustc_hash::FxHashMap;

use self::function::FunctionEmitter;
use self::variables::Pool;
use self::writer::{Writer, ids, literal};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{ArrayId, FunctionId, Module, Scalar, Spv};
use crate::passes::size::{CallGraph, Functions};

/// What the functions of a shader share.
struct Emitter<'a> {
    w: Writer,
    module: &'a Module,
    target: &'a Target,
    shader: Shader,
    functions: Table<FunctionId, Word>,
    /// The functions in which it matters which work-items run together.
    is_collective: Functions,
    /// The kernel has barriers, fences or atomics, which must order its other accesses.
    synchronizes: bool,
    specializations: Vec<Word>,
    push_constants: Option<Word>,
    harmless_address: Option<Word>,
    built_ins: FxHashMap<BuiltIn, Word>,
    arrays: FxHashMap<ArrayId, Word>,
    /// `None` if variables are to become registers.
    pools: Option<Vec<Pool>>,
    /// The variable for each binding and its type; an image has one for each type of texel.
    descriptors: FxHashMap<(Binding, Word), Word>,
}

/// Fills in the code of `shader` and how to call it.
pub fn emit(module: &Module, target: &Target, shader: Shader) -> Result<Shader, Error> {
    let mut w = Writer::default();
    w.require(Capability::Shader);
    w.require(Capability::PhysicalStorageBufferAddresses);
    let graph = CallGraph::new(module);
    let shader = groups::describe(module, target, shader);
    let mut emitter = Emitter {
        functions: module.functions.iter().map(|_| w.id()).collect(),
        w,
        module,
        target,
        shader: Shader {
            block: interface::lay_out_block(module, target, shader.guarded_dimensions),
            ..shader
        },
        synchronizes: (module.instructions()).any(|each| each.op.effect().synchronizes()),
        specializations: Vec::new(),
        push_constants: None,
        harmless_address: None,
        built_ins: FxHashMap::default(),
        arrays: FxHashMap::default(),
        pools: variables::belong_in_memory(module, target).then(Vec::new),
        is_collective: graph.holding(module, |each| each.op.effect().is_collective()),
        descriptors: FxHashMap::default(),
    };
    emitter.declare_work_group_size();
    // The kernel comes last, since it prepares the variables that all share.
    for function in module.functions.ids().rev() {
        FunctionEmitter::emit(&mut emitter, function)?;
    }
    emitter.check_support()?;
    emitter.declare_entry_point();
    Ok(Shader {
        spirv: emitter.w.finish(),
        ..emitter.shader
    })
}

impl Emitter<'_> {
    fn check_support(&self) -> Result<(), Error> {
        let target = self.target;
        let features = [
            (
                Capability::Float16,
                target.half.is_some(),
                "`half` arithmetic",
            ),
            (Capability::Int64, target.int64, "a 64-bit integer"),
            (Capability::Float64, target.double.is_some(), "`double`"),
            (
                Capability::StorageImageReadWithoutFormat,
                target.read_write_images,
                "reading a `read_write` image",
            ),
            (
                Capability::Int64Atomics,
                target.int64_atomics,
                "a 64-bit atomic",
            ),
            (
                Capability::AtomicFloat32AddEXT,
                target.float_atomic_add,
                "an atomic `float` addition",
            ),
            (
                Capability::GroupNonUniformVote,
                target.sub_group_size.is_some(),
                "a sub-group function",
            ),
            (
                Capability::DotProduct,
                target.integer_dot_product,
                "an integer dot product",
            ),
        ];
        for (capability, is_present, name) in features {
            if let Some(&position) = self.w.capabilities.get(&capability).filter(|_| !is_present) {
                let error = Error::unsupported(format!("on this device, {name}"));
                return Err(error.at(self.module.locate(position)));
            }
        }
        Ok(())
    }

    fn execution_mode(&mut self, mode: ExecutionMode, value: Option<u32>) {
        let mut operands = vec![
            Operand::IdRef(self.functions[FunctionId::KERNEL]),
            mode.into(),
        ];
        operands.extend(value.map(literal));
        let declaration = self.w.statement(Spv::ExecutionMode, operands);
        self.w.module.execution_modes.push(declaration);
    }

    /// A mode is set for each width that the kernel uses, and for those that are tied to one.
    fn declare_float_modes(&mut self) {
        let target = self.target;
        let mut widths = vec![Scalar::F16, Scalar::F32, Scalar::F64];
        widths.retain(|&scalar| self.w.uses(scalar));
        let mut declare =
            |capability, mode, ties: Ties, is_wanted: &dyn Fn(u32, FloatSupport) -> bool| {
                let tied: BTreeSet<u32> = (widths.iter().map(|scalar| scalar.bits()))
                    .filter(|&bits| {
                        target
                            .float(bits)
                            .is_some_and(|float| is_wanted(bits, float))
                    })
                    .flat_map(|bits| ties.of(bits))
                    .filter(|&bits| target.float(bits).is_some())
                    .collect();
                for bits in tied {
                    self.w.require(capability);
                    self.execution_mode(mode, Some(bits));
                }
            };
        declare(
            Capability::DenormPreserve,
            ExecutionMode::DenormPreserve,
            target.denormal_ties,
            &|bits, float| {
                float.denorm_preserve && !(bits == 16 && target.quirks.keeps_half_denormals_unasked)
            },
        );
        declare(
            Capability::RoundingModeRTE,
            ExecutionMode::RoundingModeRTE,
            target.rounding_ties,
            &|_, float| float.round_to_even && !target.quirks.rounds_to_even_unasked,
        );
        declare(
            Capability::SignedZeroInfNanPreserve,
            ExecutionMode::SignedZeroInfNanPreserve,
            Ties::None,
            &|_, float| float.special_value_preserve,
        );
    }

    fn declare_entry_point(&mut self) {
        let target = self.target;
        let model = match target.memory_model {
            true => {
                self.w.require(Capability::VulkanMemoryModel);
                MemoryModel::Vulkan
            }
            false => MemoryModel::GLSL450,
        };
        let operands = vec![
            AddressingModel::PhysicalStorageBuffer64.into(),
            model.into(),
        ];
        self.w.module.memory_model = Some(self.w.statement(Spv::MemoryModel, operands));

        let name = ENTRY_POINT.to_string_lossy().into_owned();
        let operands = vec![
            ExecutionModel::GLCompute.into(),
            Operand::IdRef(self.functions[FunctionId::KERNEL]),
            name.into(),
        ];
        let entry = self
            .w
            .statement(Spv::EntryPoint, [operands, ids(&self.w.interface)].concat());
        self.w.module.entry_points.push(entry);

        self.declare_float_modes();
        if target.maximal_reconvergence && self.shader.uses_sub_groups {
            self.w.require_extension("SPV_KHR_maximal_reconvergence");
            self.execution_mode(ExecutionMode::MaximallyReconvergesKHR, None);
        }
    }
}
