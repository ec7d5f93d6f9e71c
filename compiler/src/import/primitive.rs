//! Imports calls of the functions that `builtins/primitives.h` describes.

use clast_backend::Error;
use clast_backend::ir::{Flexible, Op, Scalar, Size, Space, Type, Value, Values};
use clast_binary::shader::{Input, Specialization};
use rspirv::grammar::{ExtInstOp, GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rspirv::spirv::{BuiltIn, Op as Spv};
use smallvec::smallvec;

use super::{Importer, Node, image, types, unknown};
use crate::llvm::TypeKind;
use crate::symbols::{SAMPLER_LITERAL, plain_name};

const SCRATCH_BYTES_PER_WORK_ITEM: u32 = 8;

impl Importer<'_, '_> {
    pub(super) fn primitive(&mut self, call: Node, symbol: &str) -> Result<Values, Error> {
        let name = plain_name(symbol);
        let args = call.arguments();
        if name == SAMPLER_LITERAL {
            let literal = image::literal(call).ok_or_else(|| unknown(name))?;
            return Ok(smallvec![image::identity(literal)]);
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
        match own {
            "sampler_bits" => self.sampler_bits(args[0]),
            "smul_hi" | "umul_hi" => {
                let signed = own == "smul_hi";
                self.lanewise(&args, |b, x| b.op(Op::MulHigh { signed }, x, x[0].ty()))
            }
            _ if own.starts_with("image_") => self.image_primitive(call, own, &args),
            _ => Ok(smallvec![self.query(own, &args)?]),
        }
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

    fn query(&mut self, name: &str, args: &[Node]) -> Result<Value, Error> {
        let dim = || match args.first().and_then(|dim| dim.as_integer()) {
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
            // Given a constant, NVIDIA's compiler would move the code before it out of its loop.
            "never" => {
                let dimensions = self.query("work_dim", &[])?;
                return Ok(self.b.compare(Spv::IEqual, dimensions, Value::u32(0)));
            }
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
}
