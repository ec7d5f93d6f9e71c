//! Imports calls of the functions that `builtins/primitives.h` describes.

use clast_backend::Error;
use clast_backend::ir::{
    Flexible, ImageOp, Op, Primitive, Scalar, Size, Space, Type, Value, Values,
};
use smallvec::smallvec;

use super::{Importer, Node, image, types};
use crate::llvm::TypeKind;
use crate::symbols::{SAMPLER_LITERAL, plain_name};

const SCRATCH_BYTES_PER_WORK_ITEM: u32 = 8;

fn unknown(name: &str) -> Error {
    Error::unsupported(format!("the function `{name}`"))
}

impl Importer<'_, '_> {
    pub(super) fn primitive(&mut self, call: Node, symbol: &str) -> Result<Values, Error> {
        let name = plain_name(symbol);
        let args = call.arguments();
        if name == SAMPLER_LITERAL {
            let literal = image::literal(call).ok_or_else(|| unknown(name))?;
            return Ok(smallvec![image::identity(literal)]);
        }
        let dimension = || match args.first().and_then(|dim| dim.as_integer()) {
            Some(dim @ ..3) => Ok(dim as u8),
            _ => Err(Error::Internal(format!(
                "`{name}` needs a constant dimension"
            ))),
        };
        Ok(match Primitive::named(name).ok_or_else(|| unknown(name))? {
            Primitive::Plain(op) => self.vector_op(op, &args, call)?,
            Primitive::Atomic(op) => {
                let operands = self.vectors(&args[1..])?;
                let result = Self::vector_type(call)?.map(|ty| ty.scalar);
                self.atomic(op, args[0], &operands, result)?
            }
            Primitive::InDimension(op) => smallvec![self.b.op(op(dimension()?), &[], Scalar::I32)],
            Primitive::RangeInput(input) => {
                smallvec![self.b.input(input(dimension()?), Scalar::I64)]
            }
            Primitive::Buffer(input) => smallvec![self.buffer(input)],
            Primitive::WorkGroupScratch => smallvec![self.scratch()],
            Primitive::SamplerBits => self.sampler_bits(args[0])?,
            Primitive::ImageArgument => self.value(args[0])?,
            Primitive::ImageProperty => self.image_property(args[0], args[1])?,
            Primitive::ImageTexels => self.image_texels(args[0])?,
            Primitive::ImageRead { signed } => self.image_access(call, signed, ImageOp::Read)?,
            Primitive::ImageWrite { signed } => self.image_access(call, signed, ImageOp::Write)?,
            Primitive::ImageSample { signed } => self.image_sample(call, signed)?,
        })
    }

    fn vector_type(call: Node) -> Result<Option<Type>, Error> {
        let ty = call.ty();
        if ty.kind() == TypeKind::Void {
            return Ok(None);
        }
        Ok(Some(types::scalar(ty)?.vector(ty.count() as usize)))
    }

    fn vectors(&mut self, args: &[Node]) -> Result<Values, Error> {
        let vector = |&arg: &Node| self.value(arg).map(|lanes| self.b.construct(&lanes));
        args.iter().map(vector).collect()
    }

    /// An operation that takes and gives whole vectors.
    pub(super) fn vector_op(&mut self, op: Op, args: &[Node], call: Node) -> Result<Values, Error> {
        let args = self.vectors(args)?;
        Ok(match Self::vector_type(call)? {
            Some(ty) => {
                let result = self.b.op(op, &args, ty);
                self.b.lanes(result)
            }
            None => self.b.push(op, &args, &[]),
        })
    }

    fn scratch(&mut self) -> Value {
        let size = Size::Flexible(Flexible::PerWorkItem(SCRATCH_BYTES_PER_WORK_ITEM));
        let variable = match self.shared.scratch {
            Some(variable) => variable,
            None => self
                .shared
                .add_variable(Space::Local, size, SCRATCH_BYTES_PER_WORK_ITEM),
        };
        self.shared.scratch = Some(variable);
        self.b.op(Op::Variable(variable), &[], Scalar::Pointer)
    }
}
