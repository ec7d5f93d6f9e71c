//! Images and samplers.

use rspirv::spirv::{ImageOperands, Op};

use super::builtin::Argument;
use super::types::{INT, Image, LONG, Type, Value};
use super::words::Instruction;
use super::{Problem, Reader, Result};
use crate::symbols::SAMPLER_LITERAL;

/// OpenCL's first channel order and channel type, which are both 0 in SPIR-V.
const CL_R: u32 = 0x10b0;
const CL_SNORM_INT8: u32 = 0x10d0;

impl Reader<'_> {
    pub fn image(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Option<Value>> {
        Ok(Some(match (instruction.op, instruction.operands) {
            (Op::ConstantSampler, &[addressing @ 0..=4, normalized @ 0..=1, filter @ 0..=1]) => {
                let bits = normalized | addressing << 1 | 0x10 << filter;
                self.call_symbol(SAMPLER_LITERAL, ty, &[INT.value(bits)])
            }
            (Op::SampledImage, _) => {
                let parts: [Value; 2] = self.operands(instruction, 0)?;
                self.gather(ty, &parts)
            }
            (Op::Image, _) => {
                let pair = self.operand(instruction, 0)?;
                self.emit(ty, format!("extractvalue {pair}, 0"))
            }
            (Op::ImageRead | Op::ImageSampleExplicitLod, _) => self.read_image(instruction, ty)?,
            (Op::ImageWrite, _) => {
                let [image, coordinate, texel] = self.operands(instruction, 0)?;
                let (suffix, signed) = texel_kind(&texel.ty, instruction.from(3));
                let arguments = [
                    Argument::of(&image, true)?,
                    self.coordinate(&image, &coordinate)?,
                    Argument::of(&texel, signed)?,
                ];
                self.call(&format!("write_image{suffix}"), ty, &arguments)?
            }
            (Op::ImageQueryFormat | Op::ImageQueryOrder, _) => {
                let (name, first) = match instruction.op {
                    Op::ImageQueryOrder => ("get_image_channel_order", CL_R),
                    _ => ("get_image_channel_data_type", CL_SNORM_INT8),
                };
                let image = self.operand(instruction, 0)?;
                let value = self.call_plainly(name, &INT, &[image], true)?;
                let value = self.apply(&INT, "sub", &value, &INT.value(first));
                self.resize(&value, ty, false)
            }
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, _) => {
                let image = self.operand(instruction, 0)?;
                let shape = shape(&image)?;
                let names = ["width", "height", "depth"]
                    .into_iter()
                    .take(shape.rank() as usize);
                let mut sizes = Vec::new();
                for name in names.chain(shape.is_array.then_some("array_size")) {
                    let own_type = if name == "array_size" { LONG } else { INT };
                    let image = [Argument::of(&image, true)?];
                    let size = self.call(&format!("get_image_{name}"), &own_type, &image)?;
                    sizes.push(self.resize(&size, ty.scalar(), false));
                }
                self.gather(ty, &sizes)
            }
            _ => return Ok(None),
        }))
    }

    fn read_image(&mut self, instruction: &Instruction<'_>, ty: &Type) -> Result<Value> {
        let [mut image, coordinate] = self.operands(instruction, 0)?;
        let mut sampler = None;
        if let Type::SampledImage(shape) = image.ty {
            sampler = Some(self.emit(&Type::Sampler, format!("extractvalue {image}, 1")));
            image = self.emit(&Type::Image(shape), format!("extractvalue {image}, 0"));
        }
        let mut arguments = vec![Argument::of(&image, true)?];
        arguments.extend(
            sampler
                .map(|sampler| Argument::of(&sampler, true))
                .transpose()?,
        );
        arguments.push(self.coordinate(&image, &coordinate)?);
        let (suffix, _) = texel_kind(ty, instruction.from(2));
        self.call(&format!("read_image{suffix}"), ty, &arguments)
    }

    /// With as many lanes as OpenCL C wants.
    fn coordinate(&mut self, image: &Value, coordinate: &Value) -> Result<Argument> {
        let shape = shape(image)?;
        let count = (shape.rank() + u32::from(shape.is_array)).next_power_of_two();
        let scalar = coordinate.ty.scalar();
        let mut lanes = self.scatter(coordinate);
        lanes.resize(count as usize, scalar.zero());
        Argument::of(&self.gather(&scalar.clone().times(count), &lanes), true)
    }
}

fn shape(image: &Value) -> Result<Image> {
    match image.ty {
        Type::Image(shape) => Ok(shape),
        _ => Err(Problem::invalid("an operand is not an image")),
    }
}

/// The suffix of the built-in for such texels, and whether they are signed.
fn texel_kind(texel: &Type, operands: &[u32]) -> (&'static str, bool) {
    let operands = ImageOperands::from_bits_truncate(operands.first().copied().unwrap_or(0));
    match texel.scalar() {
        Type::Float(16) => ("h", true),
        Type::Float(_) => ("f", true),
        _ if operands.contains(ImageOperands::ZERO_EXTEND) => ("ui", false),
        _ if operands.contains(ImageOperands::SIGN_EXTEND) => ("i", true),
        // Before SPIR-V 1.4, only the image can tell.
        _ => ("_integers", true),
    }
}
