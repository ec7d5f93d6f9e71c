//! What a shader gets from outside: the argument block, specialization constants and built-in
//! variables.

use clast_binary::shader::{ArgumentBlock, Input, LOCAL_ARGUMENT_GRANULE, Slot, Specialization};
use clast_binary::target::Target;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, StorageClass, Word};

use super::Emitter;
use super::function::FunctionEmitter;
use super::writer::{ids, literal};
use crate::ir::{Access, Flexible, FunctionId, LayoutId, Module, Op, Place, Scalar, Spv, Type};

/// Gives a slot to each input that the kernel reads. The large ones are the first to spill.
pub fn lay_out_block(module: &Module, target: &Target, guarded_dimensions: u8) -> ArgumentBlock {
    let mut seen = rustc_hash::FxHashSet::default();
    let read = module
        .instructions()
        .filter_map(|instruction| match instruction.op {
            Op::Input(input, _) => seen.insert(input).then_some(input),
            _ => None,
        });
    let mut inputs: Vec<Input> = ((0..guarded_dimensions).map(Input::Extent).chain(read)).collect();
    let bytes = |&input: &Input| module.input_bytes(input);
    // Addresses come first, so that they are aligned.
    inputs.sort_by_key(|input| (bytes(input) != 8, bytes(input)));
    // With `speculates_uniform_loads`, a load in a branch that no work-item takes is redirected to
    // the spilled bytes. So there must be enough of those for the widest load.
    let has_branches = guarded_dimensions > 0
        || module.functions.len() > 1
        || module.functions[FunctionId::KERNEL].blocks.len() > 1;
    let spare = match target.quirks.speculates_uniform_loads && has_branches {
        true => Scalar::I64.vector(4).bytes(),
        false => 0,
    };
    if spare > 0 || inputs.iter().map(bytes).sum::<u32>() > target.max_push_constant_bytes {
        inputs.insert(0, Input::Spill);
    }
    let mut block = ArgumentBlock::default();
    for input in inputs {
        block.slots.push(Slot {
            input,
            offset: block.size,
        });
        block.size += bytes(&input);
    }
    block.push_size = block.size.min(target.max_push_constant_bytes / 4 * 4);
    block.size = block.size.max(block.push_size + spare);
    block
}

impl Emitter<'_> {
    pub fn specialization(&mut self, wanted: Specialization) -> Word {
        if let Some(index) = self
            .shader
            .specializations
            .iter()
            .position(|&known| known == wanted)
        {
            return self.specializations[index];
        }
        let default = match wanted {
            Specialization::LocalArgumentBytes(_) => LOCAL_ARGUMENT_GRANULE,
            _ => 1,
        };
        let ty = self.w.ty(Scalar::I32);
        let id = self
            .w
            .declare(Spv::SpecConstant, Some(ty), vec![literal(default)]);
        self.w.decorate(
            id,
            Decoration::SpecId,
            Some(self.specializations.len() as u32),
        );
        self.shader.specializations.push(wanted);
        self.specializations.push(id);
        id
    }

    pub fn declare_work_group_size(&mut self) {
        let mut sizes = [0, 1, 2].map(|dim| self.specialization(Specialization::LocalSize(dim)));
        if self.shader.has_one_row {
            let plane = self.specialized(Spv::IMul, sizes[0], sizes[1]);
            let (all, one) = (self.specialized(Spv::IMul, plane, sizes[2]), self.w.u32(1));
            sizes = [all, one, one];
        }
        let ty = self.w.ty(Scalar::I32.vector(3));
        let size = self
            .w
            .declare(Spv::SpecConstantComposite, Some(ty), ids(&sizes));
        self.w.decorate(
            size,
            Decoration::BuiltIn,
            Some(BuiltIn::WorkgroupSize as u32),
        );
    }

    /// Arithmetic that is done when the pipeline is made.
    pub fn specialized(&mut self, op: Spv, a: Word, b: Word) -> Word {
        let ty = self.w.ty(Scalar::I32);
        let operands = vec![
            Operand::LiteralSpecConstantOpInteger(op),
            Operand::IdRef(a),
            Operand::IdRef(b),
        ];
        self.w.intern(Spv::SpecConstantOp, Some(ty), operands)
    }

    /// Where a layout's flexible part starts; one past the last part is the layout's size.
    pub fn flexible_offset(&mut self, layout: LayoutId, part: usize) -> Word {
        let layout = &self.module.layouts[layout];
        let mut offset = self.w.u32(layout.fixed_bytes);
        for (index, &(size, _)) in layout.flexible[..part].iter().enumerate() {
            let bytes = match size {
                Flexible::Argument(argument) => {
                    self.specialization(Specialization::LocalArgumentBytes(argument))
                }
                Flexible::PerWorkItem(bytes) => (0..3).fold(self.w.u32(bytes), |product, dim| {
                    let factor = self.specialization(Specialization::LocalSize(dim));
                    self.specialized(Spv::IMul, product, factor)
                }),
            };
            offset = self.specialized(Spv::IAdd, offset, bytes);
            if let Some(&(_, align)) = layout
                .flexible
                .get(index + 1)
                .filter(|next| next.1 > LOCAL_ARGUMENT_GRANULE)
            {
                let (slack, kept) = (self.w.u32(align - 1), self.w.u32(!(align - 1)));
                offset = self.specialized(Spv::IAdd, offset, slack);
                offset = self.specialized(Spv::BitwiseAnd, offset, kept);
            }
        }
        offset
    }

    fn push_constants(&mut self) -> Word {
        if let Some(variable) = self.push_constants {
            return variable;
        }
        let length = self.w.u32(self.shader.block.push_size / 4);
        let words = self.w.array(Scalar::I32.into(), length, true);
        let block = self.w.block(words, None);
        *self
            .push_constants
            .insert(self.w.variable(StorageClass::PushConstant, block))
    }
}

impl FunctionEmitter<'_, '_> {
    pub fn input(&mut self, input: Input, word: u32) -> Word {
        let block = &self.e.shader.block;
        let slot = block.slots.iter().find(|slot| slot.input == input);
        let offset = slot.expect("every input that is read has a slot").offset + 4 * word;
        let Some(spilled) = offset.checked_sub(block.push_size) else {
            let path = [
                self.e.push_constants(),
                self.e.w.u32(0),
                self.e.w.u32(offset / 4),
            ];
            let pointer = self.access_chain(StorageClass::PushConstant, Scalar::I32.into(), &path);
            return self.compute(Spv::Load, Scalar::I32, &[pointer]);
        };
        let address = self.spill_address(spilled);
        let access = Access {
            place: Place::Physical { read_only: true },
            align: 4,
            volatile: false,
            untyped: false,
        };
        self.load(access, address, Scalar::I32.into())
    }

    /// The address of the spilled byte at `offset`.
    pub fn spill_address(&mut self, offset: u32) -> Word {
        let [mut low, mut high] = [0, 1].map(|word| self.input(Input::Spill, word));
        if self.e.target.int64 {
            let pair = self.compute(Spv::CompositeConstruct, Type::WORD_PAIR, &[low, high]);
            let base = self.compute(Spv::Bitcast, Scalar::I64, &[pair]);
            let distance = self.e.w.constant(Scalar::I64, offset.into());
            return self.compute(Spv::IAdd, Scalar::I64, &[base, distance]);
        }
        let [distance, one] = [offset, 1].map(|number| self.e.w.u32(number));
        low = self.compute(Spv::IAdd, Scalar::I32, &[low, distance]);
        let carries = self.compute(Spv::ULessThan, Scalar::Bool, &[low, distance]);
        let next = self.compute(Spv::IAdd, Scalar::I32, &[high, one]);
        high = self.compute(Spv::Select, Scalar::I32, &[carries, next, high]);
        self.compute(Spv::CompositeConstruct, Type::WORD_PAIR, &[low, high])
    }

    /// The work-item's number among all of its dispatch. Those of one group have consecutive
    /// numbers.
    pub fn index_in_dispatch(&mut self) -> Word {
        let mut index = self.built_in(BuiltIn::WorkgroupId, Some(2));
        for dim in [1, 0] {
            let count = self.built_in(BuiltIn::NumWorkgroups, Some(dim));
            let own = self.built_in(BuiltIn::WorkgroupId, Some(dim));
            index = self.compute(Spv::IMul, Scalar::I32, &[index, count]);
            index = self.compute(Spv::IAdd, Scalar::I32, &[index, own]);
        }
        for dim in 0..3 {
            let size = self.e.specialization(Specialization::LocalSize(dim));
            index = self.compute(Spv::IMul, Scalar::I32, &[index, size]);
        }
        let own = self.built_in(BuiltIn::LocalInvocationIndex, None);
        self.compute(Spv::IAdd, Scalar::I32, &[index, own])
    }

    pub fn built_in(&mut self, built_in: BuiltIn, lane: Option<u8>) -> Word {
        match (built_in, lane.filter(|_| self.e.shader.has_one_row)) {
            (BuiltIn::LocalInvocationId, Some(dim)) => {
                let mut id = self.built_in_variable(BuiltIn::LocalInvocationIndex, None);
                for lower in 0..dim {
                    let size = self.e.specialization(Specialization::LocalSize(lower));
                    id = self.compute(Spv::UDiv, Scalar::I32, &[id, size]);
                }
                let size = self.e.specialization(Specialization::LocalSize(dim));
                self.compute(Spv::UMod, Scalar::I32, &[id, size])
            }
            (BuiltIn::GlobalInvocationId, Some(dim)) => {
                let group = self.built_in_variable(BuiltIn::WorkgroupId, lane);
                let size = self.e.specialization(Specialization::LocalSize(dim));
                let first = self.compute(Spv::IMul, Scalar::I32, &[group, size]);
                let own = self.built_in(BuiltIn::LocalInvocationId, lane);
                self.compute(Spv::IAdd, Scalar::I32, &[first, own])
            }
            _ => self.built_in_variable(built_in, lane),
        }
    }

    fn built_in_variable(&mut self, built_in: BuiltIn, lane: Option<u8>) -> Word {
        let w = &mut self.e.w;
        let variable = *self.e.built_ins.entry(built_in).or_insert_with(|| {
            if Op::BuiltIn(built_in, lane).involves_sub_group() {
                w.require(Capability::GroupNonUniform);
            }
            let ty = w.ty(Scalar::I32.vector(if lane.is_some() { 3 } else { 1 }));
            let variable = w.variable(StorageClass::Input, ty);
            w.decorate(variable, Decoration::BuiltIn, Some(built_in as u32));
            variable
        });
        let pointer = match lane.map(|lane| self.e.w.u32(lane.into())) {
            Some(lane) => {
                self.access_chain(StorageClass::Input, Scalar::I32.into(), &[variable, lane])
            }
            None => variable,
        };
        self.compute(Spv::Load, Scalar::I32, &[pointer])
    }
}
