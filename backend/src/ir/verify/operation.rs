//! Checks the types of an instruction's operands and results, and what its operation names.

use clast_binary::shader::{Input, SamplerSource, Specialization};
use clast_binary::signature::{Access as Permission, ArgumentKind, ImageShape};

use super::{Result, Verifier, matches, require};
use crate::ir::primitives::{Class, Signature, Slot};
use crate::ir::{
    Access, Effect, Home, ImageOp, Instruction, Op, Place, Scalar, Spv, Temp, Type, Value,
};

/// Checks an instruction against operands and a result that are all scalars.
fn exactly(instruction: &Instruction, operands: &[Scalar], result: Scalar) -> Result {
    let operands: Vec<Type> = operands.iter().map(|&scalar| scalar.into()).collect();
    typed(instruction, &operands, &[result.into()])
}

fn typed(instruction: &Instruction, operands: &[Type], results: &[Type]) -> Result {
    let Instruction { args, .. } = instruction;
    counts(args, operands.len(), &instruction.results, results.len())?;
    let values = (args.iter().copied()).chain(instruction.results.iter().map(|&each| each.into()));
    for (value, &ty) in values.zip(operands.iter().chain(results)) {
        require!(value.ty() == ty, "{value} must be of type {ty}");
    }
    Ok(())
}

fn counts(args: &[Value], operands: usize, temps: &[Temp], results: usize) -> Result {
    require!(args.len() == operands, "there must be {operands} operands");
    require!(temps.len() == results, "there must be {results} results");
    Ok(())
}

/// Checks operands and results against a row of the table of primitives.
fn by_signature(signature: Signature, args: &[Value], results: &[Temp]) -> Result {
    let operands = match signature.operands {
        [required @ .., Slot::OptionalLiteral] if args.len() == required.len() => required,
        all => all,
    };
    counts(args, operands.len(), results, signature.results.len())?;
    let values = (args.iter().copied()).chain(results.iter().map(|&each| each.into()));
    let mut own = None;
    for (value, &slot) in values.zip(operands.iter().chain(signature.results)) {
        let ty = value.ty();
        let class = match slot {
            Slot::T => {
                let own = *own.get_or_insert(ty);
                require!(ty == own, "{value} must be of type {own}");
                signature.class
            }
            Slot::Of(class) => class,
            Slot::Literal | Slot::OptionalLiteral => {
                require!(value.constant().is_some(), "{value} must be a constant");
                Class::Word
            }
        };
        require!(class.contains(ty), "{value} must be of class {class:?}");
    }
    Ok(())
}

/// Checks an operation whose operands and result all have one type.
fn uniform(instruction: &Instruction, class: Class, operands: &'static [Slot]) -> Result {
    let signature = Signature {
        effect: Effect::Pure,
        class,
        operands,
        results: &[Slot::T],
    };
    by_signature(signature, &instruction.args, &instruction.results)
}

fn primitive(instruction: &Instruction, args: &[Value]) -> Result {
    let Instruction { op, results, .. } = instruction;
    let signature = op.signature().ok_or("the table of primitives lacks it")?;
    let suits = match (op, signature.effect) {
        (Op::Relaxed(op), _) => matches!(
            op,
            Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv | Spv::FNegate
        ),
        (Op::Core(_) | Op::Glsl(_), effect) => effect == Effect::Pure,
        (Op::Atomic(..), effect) => effect == Effect::Atomic,
        (_, effect) => !matches!(effect, Effect::Pure | Effect::Atomic),
    };
    require!(suits, "the table of primitives gives it another kind");
    by_signature(signature, args, results)?;
    match op {
        Op::Core(Spv::Bitcast) => require!(
            args[0].ty().bytes() == results[0].ty.bytes(),
            "the size must not change"
        ),
        Op::Core(Spv::UConvert | Spv::SConvert | Spv::FConvert) => {
            require!(args[0].ty() != results[0].ty, "the width must change")
        }
        _ => {}
    }
    Ok(())
}

impl Verifier<'_> {
    pub(super) fn operation(&self, instruction: &Instruction) -> Result {
        use Scalar::{Bool, I32, I64, Pointer};
        let (module, args) = (self.module, &instruction.args[..]);
        let result = instruction.results.first().map(|result| result.ty);
        match instruction.op {
            Op::Core(_) | Op::Relaxed(_) | Op::Effect(_) | Op::Glsl(_) => {
                primitive(instruction, args)
            }
            Op::MulAdd => uniform(instruction, Class::Float, &[Slot::T; 3]),
            Op::MulHigh { .. } => uniform(instruction, Class::Integer, &[Slot::T; 2]),
            Op::Construct => {
                let vector = result.filter(|ty| ty.lanes > 1);
                let vector = vector.ok_or("the result must be a vector")?;
                let lanes = vec![vector.scalar.into(); vector.lanes.into()];
                typed(instruction, &lanes, &[vector])
            }
            Op::Extract(lane) => {
                let vector = args.first().map(|arg| arg.ty());
                let vector = vector.filter(|ty| ty.lanes > lane.max(1));
                let vector = vector.ok_or("the operand must be a vector with that lane")?;
                typed(instruction, &[vector], &[vector.scalar.into()])
            }
            Op::Input(input, word) => {
                if let Input::Argument(index) | Input::Image(index, _) = input {
                    self.argument(index)?;
                }
                let is_inside = word < module.input_bytes(input) / 4;
                require!(is_inside, "the input has no such word");
                exactly(instruction, &[], I32)
            }
            Op::BuiltIn(_, Some(3..)) | Op::Specialization(Specialization::LocalSize(3..)) => {
                Err("there are three dimensions".into())
            }
            Op::Specialization(Specialization::SamplerBits(index)) => {
                self.sampler(SamplerSource::Argument(index))?;
                exactly(instruction, &[], I32)
            }
            Op::BuiltIn(..) | Op::Specialization(_) | Op::IndexInDispatch => {
                exactly(instruction, &[], I32)
            }
            Op::FlexibleOffset { layout, part } => {
                let layout = module.layouts.get(layout);
                let exists = layout.is_some_and(|layout| part < layout.flexible.len());
                require!(exists, "there is no such part");
                exactly(instruction, &[], I32)
            }
            Op::Variable(variable) => {
                let exists = module.variables.get(variable).is_some();
                require!(exists, "there is no such variable");
                exactly(instruction, &[], Pointer)
            }
            Op::Buffer(input) => {
                if let Input::Argument(index) = input {
                    let kind = self.argument(index)?;
                    let is_buffer = matches!(
                        kind,
                        ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image { .. }
                    );
                    require!(is_buffer, "the argument is no buffer");
                }
                exactly(instruction, &[I64], Pointer)
            }
            Op::Offset(_) => exactly(instruction, &[Pointer, I64], Pointer),
            Op::Expose => exactly(instruction, &[Pointer], I64),
            Op::FromAddress(_) => exactly(instruction, &[I64], Pointer),
            Op::IsIn(_) => exactly(instruction, &[Pointer], Bool),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                self.access(instruction, access)
            }
            Op::Image { argument, op, .. } => self.image(instruction, argument, op),
            Op::Call(callee) => {
                let callee = module.functions.get(callee);
                let callee = callee.ok_or("there is no such function")?;
                let results = instruction.results.iter().map(|result| &result.ty);
                require!(
                    matches(args, callee.params()) && results.eq(&callee.results),
                    "the types are not those of {}",
                    callee.name
                );
                Ok(())
            }
        }
    }

    fn argument(&self, index: u32) -> Result<ArgumentKind> {
        let argument = self.module.arguments.get(index as usize);
        Ok(argument.ok_or("there is no such argument")?.kind)
    }

    fn sampler(&self, source: SamplerSource) -> Result {
        if let SamplerSource::Argument(index) = source {
            let is_sampler = self.argument(index)? == ArgumentKind::Sampler;
            require!(is_sampler, "the argument is no sampler");
        }
        Ok(())
    }

    fn access(&self, instruction: &Instruction, access: Access) -> Result {
        let (args, results) = (&instruction.args, &instruction.results);
        let (&place, operands) = args.split_first().ok_or("it has no operands")?;
        match instruction.op {
            Op::Load(_) => counts(args, 1, results, 1)?,
            Op::Store(_) => counts(args, 2, results, 0)?,
            _ => primitive(instruction, operands)?,
        }
        let ty = instruction.accessed_type();
        require!(Class::Numbers.contains(ty), "memory cannot hold a {ty}");
        let is_aligned = access.align.is_power_of_two();
        require!(is_aligned, "the alignment must be a power of two");
        require!(
            matches!(access.place, Place::Pointer(_)) != self.module.is_lowered,
            "an access is through a pointer until memory is lowered, and no longer"
        );
        let wanted = match access.place {
            Place::Pointer(_) => Scalar::Pointer,
            Place::Physical { .. } | Place::Own => {
                let is_aligned = access.align >= ty.scalar.bytes();
                require!(is_aligned, "Vulkan has no such misaligned access");
                if Class::Wide.contains(place.ty()) {
                    return Ok(());
                }
                Scalar::I64
            }
            Place::Element(array) => {
                let array = self.module.arrays.get(array);
                let array = array.ok_or("there is no such array")?;
                require!(ty == array.element, "the array holds {}", array.element);
                require!(
                    !matches!(array.home, Home::Function(owner) if owner != self.id),
                    "the array is another function's"
                );
                Scalar::I32
            }
        };
        let suits = place.ty() == wanted.into();
        require!(suits, "{place} must be of type {wanted}");
        Ok(())
    }

    fn image(&self, instruction: &Instruction, argument: u32, op: ImageOp) -> Result {
        let ArgumentKind::Image { shape, access } = self.argument(argument)? else {
            return Err("the argument is no image".into());
        };
        let lanes = match shape {
            ImageShape::D1 | ImageShape::D1Buffer => 1,
            ImageShape::D1Array | ImageShape::D2 => 2,
            ImageShape::D2Array | ImageShape::D3 => 3,
        };
        require!(!instruction.args.is_empty(), "it has no operands");
        let texel = match instruction.accessed_type().scalar {
            Scalar::I32 => Scalar::I32.vector(4),
            _ => Scalar::F32.vector(4),
        };
        let is_allowed = match op {
            ImageOp::Read => {
                typed(instruction, &[Scalar::I32.vector(lanes)], &[texel])?;
                access != Permission::Write
            }
            ImageOp::Write => {
                typed(instruction, &[Scalar::I32.vector(lanes), texel], &[])?;
                access != Permission::Read
            }
            ImageOp::Sample { source, .. } => {
                self.sampler(source)?;
                typed(instruction, &[Scalar::F32.vector(lanes)], &[texel])?;
                access == Permission::Read
            }
        };
        require!(is_allowed, "the image is only for {access:?}");
        Ok(())
    }
}
