//! Replaces the program's operators by built-ins where Vulkan's are not exact or not wide enough.
//! The built-ins' own operators stay Vulkan's, so this runs before they are linked.

use crate::frontend::mangle::{Parameter, mangle};
use crate::frontend::{Result, library};
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

/// The built-ins take any integer of more than 64 bits with this many, the most that Clang allows.
const WIDE_BITS: u32 = 128;

/// `may_optimize` is false while a kernel's accesses must stay as they are written.
pub fn replace(module: &Module<'_>, may_optimize: bool) -> Result<()> {
    for function in module.definitions() {
        if function
            .instructions()
            .into_iter()
            .all(|each| builtin_for(each).is_none())
        {
            continue;
        }
        // Optimizing removes many such operators, as in `(float)(x * 0.5)`. Equal products are
        // merged first, since `combine` might move a sign into one of them and make them differ.
        if may_optimize {
            module.run_on(function, "early-cse,combine")?;
        }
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
    use Opcode::*;
    let parameter = |value: Value| match value.ty().lane().kind() {
        TypeKind::Float { bits } => Some(Parameter::Float { bits }),
        TypeKind::Integer {
            bits: bits @ (16 | 32 | 64..),
        } => Some(Parameter::Integer {
            bits: if bits > 64 { WIDE_BITS } else { bits },
            signed: is_signed(instruction),
        }),
        _ => None,
    };
    let bits = instruction.ty().bits();
    let name = match instruction.opcode()? {
        LLVMCall => return library::builtin_for_intrinsic(instruction.callee()?),
        LLVMFDiv if !is_plain_division(instruction) => "__clast_divide",
        LLVMFRem => "fmod",
        LLVMUDiv | LLVMSDiv if bits > 64 => "__clast_divide",
        LLVMURem | LLVMSRem if bits > 64 => "__clast_remainder",
        LLVMFPToUI | LLVMFPToSI if bits > 64 => "__clast_cast_wide",
        LLVMFPTrunc | LLVMSIToFP | LLVMUIToFP => match bits {
            16 => "__clast_cast_half",
            32 => "__clast_cast_float",
            _ => "__clast_cast_double",
        },
        _ => return None,
    };
    let parameters = instruction.operands().into_iter().map(parameter);
    let name = mangle(name, &parameters.collect::<Option<Vec<_>>>()?);
    library::defines(&name).then_some(name)
}

/// Whether the instruction's integer operands are signed.
fn is_signed(instruction: Value) -> bool {
    use Opcode::*;
    matches!(instruction.opcode(), Some(LLVMSDiv | LLVMSRem | LLVMSIToFP))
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
    let passed = |ty: Type| match ty.bits() > 64 {
        true => module.context().integer(WIDE_BITS),
        false => ty.lane(),
    };
    let scalars: Vec<Type> = operands.iter().map(|each| passed(each.ty())).collect();
    let (scalar, lanes) = instruction.ty().lanes();
    let function = module.declare(name, Type::function(passed(scalar), &scalars));
    let builder = Builder::before(instruction);
    let call = |operands: Vec<Value>| {
        let resize =
            |(value, ty): (Value, &Type)| builder.resize(value, *ty, is_signed(instruction));
        let arguments: Vec<_> = operands.into_iter().zip(&scalars).map(resize).collect();
        builder.resize(builder.call(function, &arguments), scalar, false)
    };
    instruction.replace(if scalar == instruction.ty() {
        call(operands)
    } else {
        (0..lanes).fold(instruction.ty().poison(), |vector, lane| {
            let operands = operands.iter().map(|each| builder.lane(*each, lane));
            builder.with_lane(vector, lane, call(operands.collect()))
        })
    });
}
