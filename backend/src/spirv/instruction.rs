//! Emits one instruction.

use rspirv::dr::Operand;
use rspirv::grammar::OperandKind;
use rspirv::spirv::{Capability, GroupOperation, Word};

use super::function::FunctionEmitter;
use super::writer::{ids, literal};
use crate::error::Error;
use crate::ir::{Effect, Glsl, Instruction, Op, Spv, Type, Value};

impl FunctionEmitter<'_, '_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> Result<(), Error> {
        self.e.w.position = instruction.position;
        let args = &instruction.args[..];
        let result = instruction.results.first().copied();
        let ty = result.map(|result| result.ty);
        let id = match (instruction.op, ty) {
            (Op::Call(callee), _) => {
                self.call(callee, instruction);
                return Ok(());
            }
            (Op::Effect(op @ (Spv::ControlBarrier | Spv::MemoryBarrier)), _) => {
                self.barrier(op, args);
                None
            }
            (Op::Store(access), _) => {
                self.store(access, args[0], args[1]);
                None
            }
            (Op::Atomic(op, access), _) => self.atomic(op, access, instruction),
            (
                Op::Image {
                    argument,
                    signed,
                    op,
                },
                _,
            ) => self.image(argument, signed, op, instruction)?,
            (op, Some(ty)) => Some(self.expression_for(op, args, ty)?),
            (op, None) => return Err(Error::Internal(format!("{op:?} has no result"))),
        };
        if let (Some(result), Some(id)) = (result, id) {
            self.define(result, id);
        }
        Ok(())
    }

    fn expression_for(&mut self, op: Op, args: &[Value], ty: Type) -> Result<Word, Error> {
        Ok(match op {
            Op::Core(Spv::FDiv) if self.e.target.quirks.folds_division_with_zero => {
                self.divide_unknowns(args, ty)
            }
            Op::Core(op @ (Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv)) => {
                let operands = self.values(args);
                self.exact(op, ty, &operands)
            }
            Op::Core(
                op @ (Spv::ConvertFToS
                | Spv::ConvertFToU
                | Spv::ConvertSToF
                | Spv::ConvertUToF
                | Spv::FConvert),
            ) if self.e.target.quirks.cancels_conversions => {
                let operands = self.values(args);
                self.exact(op, ty, &operands)
            }
            Op::Effect(op @ (Spv::GroupNonUniformFAdd | Spv::GroupNonUniformFMul)) => {
                let id = self.by_grammar(op, args, ty)?;
                self.keep_special_values(id);
                id
            }
            Op::Core(op) | Op::Relaxed(op) | Op::Effect(op) => self.by_grammar(op, args, ty)?,
            Op::Glsl(op) if ty.scalar.is_float() => self.float_function(op, args, ty),
            Op::Glsl(op) => self.glsl(op, args, ty),
            Op::MulAdd => self.multiply_add(args, ty),
            Op::MulHigh { signed } => {
                let op = if signed {
                    Spv::SMulExtended
                } else {
                    Spv::UMulExtended
                };
                let (halves, operands) = (self.e.w.structure(&[ty, ty]), self.values(args));
                let product = self.expression(op, halves, ids(&operands));
                self.extract(product, 1, ty)
            }
            Op::Construct => {
                let lanes = self.values(args);
                self.compute(Spv::CompositeConstruct, ty, &lanes)
            }
            Op::Extract(lane) => {
                let vector = self.value(args[0]);
                self.extract(vector, lane.into(), ty)
            }
            Op::Input(input, word) => self.input(input, word),
            Op::BuiltIn(built_in, lane) => self.built_in(built_in, lane),
            Op::Specialization(specialization) => self.e.specialization(specialization),
            Op::IndexInDispatch => self.index_in_dispatch(),
            Op::FlexibleOffset { layout, part } => self.e.flexible_offset(layout, part),
            Op::Load(access) => {
                let place = self.value(args[0]);
                self.load(access, place, ty)
            }
            other => return Err(Error::Internal(format!("{other:?} was not lowered"))),
        })
    }

    pub fn glsl(&mut self, op: Glsl, args: &[Value], ty: Type) -> Word {
        let head = vec![
            Operand::IdRef(self.e.w.glsl()),
            Operand::LiteralExtInstInteger(op as u32),
        ];
        let operands = [head, ids(&self.values(args))].concat();
        let ty = self.e.w.ty(ty);
        self.expression(Spv::ExtInst, ty, operands)
    }

    /// Any instruction, with the kinds of operand and the capability that SPIR-V's grammar gives.
    fn by_grammar(&mut self, op: Spv, args: &[Value], ty: Type) -> Result<Word, Error> {
        let grammar = self.e.w.grammar(op);
        let mut capability = grammar.capabilities.first().copied();
        let mut operands = Vec::new();
        // The first two are the result's type and ID.
        for (&arg, operand) in args.iter().zip(&grammar.operands[2..]) {
            operands.push(match (operand.kind, arg.constant()) {
                (OperandKind::IdRef | OperandKind::IdScope, _) => Operand::IdRef(self.value(arg)),
                (kind, Some(value)) => {
                    if kind == OperandKind::GroupOperation
                        && value == GroupOperation::ClusteredReduce as u64
                    {
                        capability = Some(Capability::GroupNonUniformClustered);
                    }
                    literal(value as u32)
                }
                _ => {
                    return Err(Error::Internal(format!(
                        "an operand of {op:?} must be a constant"
                    )));
                }
            });
        }
        if let Some(capability) = capability {
            self.e.w.require(capability);
        }
        if Op::Effect(op).effect() == Effect::SubGroup {
            self.e.w.require(Capability::GroupNonUniform);
        }
        if capability == Some(Capability::DotProduct) {
            self.e.w.require(match args[0].ty().lanes {
                1 => Capability::DotProductInput4x8BitPacked,
                _ => Capability::DotProductInput4x8Bit,
            });
        }
        let ty = self.e.w.ty(ty);
        Ok(self.expression(op, ty, operands))
    }
}
