//! Replaces the program's floating-point operators by built-ins where Vulkan's are not exact enough.
//! The built-ins' own operators stay Vulkan's, so this runs before they are linked.

use super::COMBINE;
use crate::frontend::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};
use crate::frontend::mangle::{Parameter, mangle};
use crate::frontend::{Result, library};

pub fn replace(module: &Module<'_>) -> Result<()> {
    for function in module.definitions() {
        if function
            .instructions()
            .into_iter()
            .all(|each| builtin_for(each).is_none())
        {
            continue;
        }
        // Many go by themselves, as in `(float)(x * 0.5)`.
        module.run_on(function, COMBINE)?;
        for instruction in function.instructions() {
            if let Some(name) = builtin_for(instruction) {
                call_for_each_lane(module, instruction, &name);
            }
        }
    }
    Ok(())
}

/// The scalar built-in that does the work of `instruction`.
fn builtin_for(instruction: Value) -> Option<String> {
    let TypeKind::Float { bits } = instruction.ty().lanes().0.kind() else {
        return None;
    };
    let pair = [Parameter::Float { bits }, Parameter::Float { bits }];
    let cast = |from| {
        let to = ["half", "float", "double"][bits as usize / 32];
        mangle(&format!("__clast_cast_{to}"), &[from])
    };
    let name = match instruction.opcode()? {
        Opcode::LLVMFDiv if !is_plain_division(instruction) => mangle("__clast_divide", &pair),
        Opcode::LLVMFRem => mangle("fmod", &pair),
        Opcode::LLVMCall => builtin_for_intrinsic(instruction.callee()?)?,
        opcode @ (Opcode::LLVMFPTrunc | Opcode::LLVMSIToFP | Opcode::LLVMUIToFP) => {
            let signed = opcode == Opcode::LLVMSIToFP;
            match instruction.operand(0).ty().lanes().0.kind() {
                TypeKind::Float { bits } => cast(Parameter::Float { bits }),
                TypeKind::Integer {
                    bits: bits @ (16 | 32 | 64),
                } => cast(Parameter::Integer { bits, signed }),
                _ => return None,
            }
        }
        _ => return None,
    };
    library::defines(&name).then_some(name)
}

/// The scalar built-in for an intrinsic such as `llvm.sin.f32`, which `__builtin_sinf` gives.
pub fn builtin_for_intrinsic(function: Value) -> Option<String> {
    let result = function
        .is_function()
        .then(|| function.content_type().result())?;
    let (TypeKind::Float { bits }, true) = (result.lanes().0.kind(), function.is_intrinsic())
    else {
        return None;
    };
    let parameters = function.parameters().into_iter();
    let parameters =
        parameters.map(|each| (each.ty() == result).then_some(Parameter::Float { bits }));
    let name = mangle(
        function.name().split('.').nth(1)?,
        &parameters.collect::<Option<Vec<_>>>()?,
    );
    library::defines(&name).then_some(name)
}

fn is_plain_division(division: Value) -> bool {
    let divisor = division.operand(1);
    let is_modest_power_of_two = |lane: Option<Value>| {
        lane.and_then(Value::as_float).is_some_and(|number| {
            let has_no_fraction = number.to_bits() << 12 == 0;
            has_no_fraction && (1.0 / 16384.0..=16384.0).contains(&number.abs())
        })
    };
    division.allows_approximation()
        || match divisor.ty().lanes() {
            _ if !divisor.is_constant() => false,
            (_, 1) => is_modest_power_of_two(Some(divisor)),
            (_, lanes) => (0..lanes).all(|lane| is_modest_power_of_two(divisor.element(lane))),
        }
}

fn call_for_each_lane(module: &Module<'_>, instruction: Value, name: &str) {
    let operands = match instruction.callee() {
        Some(_) => instruction.arguments(),
        None => instruction.operands(),
    };
    let scalars: Vec<Type> = operands.iter().map(|each| each.ty().lanes().0).collect();
    let (scalar, lanes) = instruction.ty().lanes();
    let function = module.declare(name, Type::function(scalar, &scalars));
    let builder = Builder::before(instruction);
    instruction.replace(if scalar == instruction.ty() {
        builder.call(function, &operands)
    } else {
        (0..lanes).fold(instruction.ty().poison(), |vector, lane| {
            let arguments: Vec<_> = operands
                .iter()
                .map(|each| builder.lane(*each, lane))
                .collect();
            builder.with_lane(vector, lane, builder.call(function, &arguments))
        })
    });
}
