//! Emits image accesses, and declares their descriptors.

use clast_binary::shader::Binding;
use clast_binary::signature::{Access, ArgumentKind, ImageShape};
use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, Scope, StorageClass, Word,
};

use super::function::FunctionEmitter;
use super::writer::{ids, literal};
use crate::error::Error;
use crate::ir::{ImageOp, Instruction, Scalar, Spv, Type};

impl FunctionEmitter<'_, '_> {
    pub fn image(
        &mut self,
        argument: u32,
        signed: bool,
        op: ImageOp,
        instruction: &Instruction,
    ) -> Result<Option<Word>, Error> {
        let ArgumentKind::Image { shape, access } = self.e.module.arguments[argument as usize].kind
        else {
            return Err(Error::Internal(format!("argument {argument} is no image")));
        };
        let texel = instruction.accessed_type();
        let (channel, sampled) = self.texel_types(texel, signed);
        let image_type = self.image_type(shape, access, channel);
        let binding = match (shape, access) {
            (ImageShape::D1Buffer, Access::Read) => Binding::UniformTexelBuffer(argument),
            (ImageShape::D1Buffer, _) => Binding::StorageTexelBuffer(argument),
            (_, Access::Read) => Binding::SampledImage(argument),
            _ => Binding::StorageImage(argument),
        };
        let image = self.descriptor(binding, image_type, access);
        let mut operands = ids(&[image, self.value(instruction.args[0])]);
        let opcode = match (op, access) {
            (ImageOp::Write, _) => {
                let mut value = self.value(instruction.args[1]);
                if signed {
                    value = self.expression(Spv::Bitcast, sampled, ids(&[value]));
                }
                operands.push(Operand::IdRef(value));
                operands.extend(self.coherence(access, ImageOperands::MAKE_TEXEL_AVAILABLE));
                self.e.w.require(Capability::StorageImageWriteWithoutFormat);
                self.statement(Spv::ImageWrite, operands);
                return Ok(None);
            }
            (
                ImageOp::Sample {
                    source,
                    force_normalized,
                },
                _,
            ) => {
                let sampler_type = self.e.w.intern(Spv::TypeSampler, None, Vec::new());
                let sampler = self.descriptor(
                    Binding::Sampler {
                        source,
                        force_normalized,
                    },
                    sampler_type,
                    Access::Read,
                );
                let both = self
                    .e
                    .w
                    .intern(Spv::TypeSampledImage, None, ids(&[image_type]));
                operands[0] = Operand::IdRef(self.expression(
                    Spv::SampledImage,
                    both,
                    ids(&[image, sampler]),
                ));
                operands.extend([
                    ImageOperands::LOD.into(),
                    Operand::IdRef(self.e.w.constant(Scalar::F32, 0)),
                ]);
                Spv::ImageSampleExplicitLod
            }
            (ImageOp::Read, Access::Read) => {
                if shape != ImageShape::D1Buffer {
                    operands.extend([ImageOperands::LOD.into(), Operand::IdRef(self.e.w.u32(0))]);
                }
                Spv::ImageFetch
            }
            (ImageOp::Read, _) => {
                operands.extend(self.coherence(access, ImageOperands::MAKE_TEXEL_VISIBLE));
                self.e.w.require(Capability::StorageImageReadWithoutFormat);
                Spv::ImageRead
            }
        };
        let value = self.expression(opcode, sampled, operands);
        Ok(Some(if signed {
            self.compute(Spv::Bitcast, texel, &[value])
        } else {
            value
        }))
    }

    /// The types of a channel and of a texel. Only here does an integer type need a sign.
    fn texel_types(&mut self, texel: Type, signed: bool) -> (Word, Word) {
        let w = &mut self.e.w;
        if !signed {
            return (w.ty(texel.scalar), w.ty(texel));
        }
        let channel = w.intern(Spv::TypeInt, None, vec![literal(32), literal(1)]);
        (
            channel,
            w.intern(
                Spv::TypeVector,
                None,
                vec![Operand::IdRef(channel), literal(4)],
            ),
        )
    }

    fn image_type(&mut self, shape: ImageShape, access: Access, channel: Word) -> Word {
        let is_sampled = access == Access::Read;
        let (dim, capabilities) = match shape {
            ImageShape::D1 | ImageShape::D1Array => (
                Dim::Dim1D,
                Some([Capability::Image1D, Capability::Sampled1D]),
            ),
            ImageShape::D1Buffer => (
                Dim::DimBuffer,
                Some([Capability::ImageBuffer, Capability::SampledBuffer]),
            ),
            ImageShape::D2 | ImageShape::D2Array => (Dim::Dim2D, None),
            ImageShape::D3 => (Dim::Dim3D, None),
        };
        if let Some(capabilities) = capabilities {
            self.e.w.require(capabilities[usize::from(is_sampled)]);
        }
        let is_array = matches!(shape, ImageShape::D1Array | ImageShape::D2Array);
        let (depth, multisampled, usage) = (0, 0, if is_sampled { 1 } else { 2 });
        let mut operands = vec![Operand::IdRef(channel), dim.into()];
        operands.extend([depth, is_array.into(), multisampled, usage].map(literal));
        operands.push(ImageFormat::Unknown.into());
        self.e.w.intern(Spv::TypeImage, None, operands)
    }

    /// Loads an image or a sampler.
    fn descriptor(&mut self, binding: Binding, ty: Word, access: Access) -> Word {
        let e = &mut *self.e;
        let variable = *e.descriptors.entry((binding, ty)).or_insert_with(|| {
            let variable = e.w.variable(StorageClass::UniformConstant, ty);
            e.w.decorate(variable, Decoration::DescriptorSet, Some(0));
            e.w.decorate(
                variable,
                Decoration::Binding,
                Some(e.shader.bindings.len() as u32),
            );
            e.shader.bindings.push(binding);
            match access {
                Access::Write => e.w.decorate(variable, Decoration::NonReadable, None),
                Access::ReadWrite if !e.target.memory_model => {
                    e.w.decorate(variable, Decoration::Coherent, None)
                }
                _ => {}
            }
            variable
        });
        self.expression(Spv::Load, ty, ids(&[variable]))
    }

    /// The operands that let a fence order the accesses of a read-write image.
    fn coherence(&mut self, access: Access, direction: ImageOperands) -> Vec<Operand> {
        if access != Access::ReadWrite || !self.e.target.memory_model {
            return Vec::new();
        }
        let scope = self.scope(Scope::Workgroup);
        vec![
            (direction | ImageOperands::NON_PRIVATE_TEXEL).into(),
            Operand::IdScope(scope),
        ]
    }
}
