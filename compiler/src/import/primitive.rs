//! Imports calls of the functions that `builtins/primitives.h` describes.

use clast_binary::shader::{ImageProperty, Input, SamplerSource, Specialization};
use llvm_sys::{LLVMOpcode, LLVMTypeKind};
use rspirv::grammar::{ExtInstOp, GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rspirv::spirv::BuiltIn;
use smallvec::smallvec;

use super::llvm::Node;
use super::{Importer, types};
use crate::backend::Error;
use crate::ir::{Flexible, ImageOp, Op, Scalar, Size, Space, Type, Value, Values};

const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";
const SCRATCH_BYTES_PER_WORK_ITEM: u32 = 8;
const IMAGE_PROPERTIES: [ImageProperty; 6] = [
    ImageProperty::Width,
    ImageProperty::Height,
    ImageProperty::Depth,
    ImageProperty::ArraySize,
    ImageProperty::ChannelOrder,
    ImageProperty::ChannelType,
];

/// A function's name without the mangling of its parameters.
fn unmangled(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

fn unknown(name: &str) -> Error {
    Error::unsupported(format!("the function `{name}`"))
}

impl<'m> Importer<'_, 'm> {
    pub(super) fn primitive(&mut self, call: Node<'m>, symbol: &str) -> Result<Values, Error> {
        let name = unmangled(symbol).unwrap_or(symbol);
        let args = call.call_args();
        if name == SAMPLER_INITIALIZER {
            return Ok(Values::new());
        }
        if let Some(name) = name.strip_prefix("__glsl_") {
            let found = GLSL_STD_450_INSTRUCTION_TABLE
                .iter()
                .find(|entry| entry.opname == name);
            let Some(ExtInstOp::GlslStd450(op)) = found.map(|entry| entry.opcode) else {
                return Err(unknown(symbol));
            };
            return self.vector_op(Op::Glsl(op), &args, call);
        }
        if let Some(name) = name.strip_prefix("__spirv_") {
            let found = INSTRUCTION_TABLE.iter().find(|entry| entry.opname == name);
            let op = found.ok_or_else(|| unknown(symbol))?.opcode;
            if name.starts_with("Atomic") {
                let operands = self.vectors(&args[1..])?;
                let result = Self::vector_type(call)?.map(|ty| ty.scalar);
                return self.atomic(op, args[0], &operands, result);
            }
            let has_effect = ["Group", "Barrier", "Clock"]
                .iter()
                .any(|part| name.contains(part));
            return self.vector_op(
                if has_effect {
                    Op::Effect(op)
                } else {
                    Op::Core(op)
                },
                &args,
                call,
            );
        }
        let own = name.strip_prefix("__clast_").ok_or_else(|| unknown(name))?;
        match ["_f", "_i", "_u"]
            .iter()
            .find_map(|suffix| own.strip_suffix(suffix))
        {
            Some(stem) => self.image_primitive(call, stem, own.ends_with("_i"), &args),
            None if own.starts_with("image_") => self.image_primitive(call, own, false, &args),
            None if own.ends_with("mul_hi") => {
                let op = Op::MulHigh {
                    signed: own == "smul_hi",
                };
                self.lanewise(&args, |b, args| b.op(op, args, args[0].ty()))
            }
            None => Ok(smallvec![self.query(own, &args)?]),
        }
    }

    fn vector_type(call: Node<'m>) -> Result<Option<Type>, Error> {
        let ty = call.ty();
        if ty.kind() == LLVMTypeKind::LLVMVoidTypeKind {
            return Ok(None);
        }
        Ok(Some(types::scalar(ty)?.vector(ty.count() as usize)))
    }

    fn vectors(&mut self, args: &[Node<'m>]) -> Result<Values, Error> {
        let vector = |&arg: &Node<'m>| self.value(arg).map(|lanes| self.b.construct(&lanes));
        args.iter().map(vector).collect()
    }

    /// An operation that takes and gives whole vectors.
    fn vector_op(&mut self, op: Op, args: &[Node<'m>], call: Node<'m>) -> Result<Values, Error> {
        let args = self.vectors(args)?;
        Ok(match Self::vector_type(call)? {
            Some(ty) => {
                let result = self.b.op(op, &args, ty);
                self.b.lanes(result)
            }
            None => self.b.push(op, &args, &[]),
        })
    }

    fn query(&mut self, name: &str, args: &[Node<'m>]) -> Result<Value, Error> {
        let dim = || match args.first().and_then(|dim| dim.integer()) {
            Some(dim @ ..3) => Ok(dim as u8),
            _ => Err(Error::Internal(format!(
                "`{name}` needs a constant dimension"
            ))),
        };
        let op = match name {
            "invocation_id" => Op::BuiltIn(BuiltIn::GlobalInvocationId, Some(dim()?)),
            "local_id" => Op::BuiltIn(BuiltIn::LocalInvocationId, Some(dim()?)),
            "work_group_id" => Op::BuiltIn(BuiltIn::WorkgroupId, Some(dim()?)),
            "local_size" => Op::Specialization(Specialization::LocalSize(dim()?)),
            "local_index" => Op::BuiltIn(BuiltIn::LocalInvocationIndex, None),
            "sub_group_id" => Op::BuiltIn(BuiltIn::SubgroupId, None),
            "sub_group_local_id" => Op::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None),
            "sub_group_count" => Op::BuiltIn(BuiltIn::NumSubgroups, None),
            "work_dim" => Op::Input(Input::WorkDim, 0),
            "enqueued_local_size" => Op::Input(Input::EnqueuedLocalSize(dim()?), 0),
            "global_base" => return Ok(self.input(Input::GlobalBase(dim()?), Scalar::I64)),
            "group_base" => return Ok(self.input(Input::GroupBase(dim()?), Scalar::I64)),
            "global_offset" => return Ok(self.input(Input::GlobalOffset(dim()?), Scalar::I64)),
            "global_size" => return Ok(self.input(Input::GlobalSize(dim()?), Scalar::I64)),
            "group_count" => return Ok(self.input(Input::GroupCount(dim()?), Scalar::I64)),
            "printf_buffer" => return Ok(self.buffer(Input::Printf)),
            "program_data" => return Ok(self.buffer(Input::ProgramData)),
            "constants" => return Ok(self.buffer(Input::Constants)),
            "work_group_scratch" => return Ok(self.scratch()),
            "is_local" | "is_private" => {
                let space = if name == "is_local" {
                    Space::Local
                } else {
                    Space::Private
                };
                let pointer = self.scalar(args[0])?;
                return Ok(self.b.op(Op::IsIn(space), &[pointer], Scalar::Bool));
            }
            "sampler_bits" => match self.handle(args[0])? {
                SamplerSource::Literal(bits) => return Ok(Value::u32(bits)),
                SamplerSource::Argument(index) => {
                    Op::Specialization(Specialization::SamplerBits(index))
                }
            },
            _ => return Err(unknown(name)),
        };
        Ok(self.b.op(op, &[], Scalar::I32))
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

    /// Which argument or literal an image or sampler is.
    fn handle(&self, mut node: Node<'m>) -> Result<SamplerSource, Error> {
        while node.is(LLVMOpcode::LLVMPHI) && node.operand_count() == 1 {
            node = node.operand(0);
        }
        let params = self.shared.functions[0].params();
        if let Some(index) = params.iter().position(|&param| param == node) {
            return Ok(SamplerSource::Argument(index as u32));
        }
        if node.is(LLVMOpcode::LLVMCall)
            && node.callee().name() == SAMPLER_INITIALIZER
            && let Some(bits) = node.operand(0).integer()
        {
            return Ok(SamplerSource::Literal(bits as u32));
        }
        Err(Error::unsupported(
            "an image or sampler that is chosen at run time",
        ))
    }

    fn image_primitive(
        &mut self,
        call: Node<'m>,
        name: &str,
        signed: bool,
        args: &[Node<'m>],
    ) -> Result<Values, Error> {
        let SamplerSource::Argument(argument) = self.handle(args[0])? else {
            return Err(unknown(name));
        };
        let (op, operands) = match name {
            "image_read" => (ImageOp::Read, &args[1..]),
            "image_write" => (ImageOp::Write, &args[1..]),
            "image_sample" => {
                let source = self.handle(args[1])?;
                let force_normalized = args[3].integer() == Some(1);
                (
                    ImageOp::Sample {
                        source,
                        force_normalized,
                    },
                    &args[2..3],
                )
            }
            _ => {
                let property = args
                    .get(1)
                    .and_then(|index| IMAGE_PROPERTIES.get(index.integer()? as usize));
                let input = Input::Image(argument, *property.ok_or_else(|| unknown(name))?);
                return Ok(smallvec![self.input(input, Scalar::I32)]);
            }
        };
        self.vector_op(
            Op::Image {
                argument,
                signed,
                op,
            },
            operands,
            call,
        )
    }
}
