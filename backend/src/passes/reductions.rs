//! Does a sub-group's reductions and scans one work-item at a time, in a kernel that has many.
//!
//! Mali's driver makes each one of shuffles whose variables it never initializes. In a loop, those
//! hold twelve registers from start to end. With a few reductions the registers run out, and the
//! driver then takes minutes to choose what to spill.

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use rspirv::spirv::{BuiltIn, GroupOperation};
use smallvec::smallvec;

use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{
    Builder, FunctionId, Glsl, Instruction, Jump, Module, Op, Scalar, Spv, Type, Unroll, Value,
    Values,
};

/// The most that are left to the driver, counting each copy that inlining makes.
const FEW: u64 = 4;

pub fn suits(target: &Target) -> bool {
    // One word must hold a ballot.
    target.quirks.slow_on_reductions && target.sub_group_size.is_some_and(|size| size <= 32)
}

pub fn serialize_reductions(module: &mut Module, _: &Target, _: &mut Shader) -> Result<(), Error> {
    let mut counts: Table<FunctionId, u64> = Table::filled(0, module.functions.len());
    for id in module.callers_first().into_iter().rev() {
        let function = &module.functions[id];
        let own = function.instructions().filter_map(step).count() as u64;
        counts[id] =
            (function.callees().map(|callee| counts[callee])).fold(own, u64::saturating_add);
    }
    if counts[FunctionId::KERNEL] > FEW {
        for function in module.functions.iter_mut() {
            rebuild(function, &mut Serializer);
        }
    }
    Ok(())
}

/// For a reduction or a scan of words, what combines two values, and the bits of its identity.
fn step(instruction: &Instruction) -> Option<(Op, u32)> {
    use Spv::*;
    let Op::Effect(op) = instruction.op else {
        return None;
    };
    let found = match op {
        GroupNonUniformIAdd => (Op::Core(IAdd), 0),
        GroupNonUniformIMul => (Op::Core(IMul), 1),
        GroupNonUniformBitwiseAnd => (Op::Core(BitwiseAnd), !0),
        GroupNonUniformBitwiseOr => (Op::Core(BitwiseOr), 0),
        GroupNonUniformBitwiseXor => (Op::Core(BitwiseXor), 0),
        GroupNonUniformUMin => (Op::Glsl(Glsl::UMin), !0),
        GroupNonUniformUMax => (Op::Glsl(Glsl::UMax), 0),
        GroupNonUniformSMin => (Op::Glsl(Glsl::SMin), i32::MAX as u32),
        GroupNonUniformSMax => (Op::Glsl(Glsl::SMax), i32::MIN as u32),
        GroupNonUniformFAdd => (Op::Core(FAdd), 0),
        GroupNonUniformFMul => (Op::Core(FMul), 1_f32.to_bits()),
        GroupNonUniformFMin => (Op::Glsl(Glsl::NMin), f32::INFINITY.to_bits()),
        GroupNonUniformFMax => (Op::Glsl(Glsl::NMax), f32::NEG_INFINITY.to_bits()),
        _ => return None,
    };
    (instruction.results[0].ty.bytes() == 4).then_some(found)
}

/// Whether the value of the work-item `turn` belongs in the result of the work-item `own`. `args`
/// are the instruction's.
pub fn counts_towards(b: &mut Builder, args: &[Value], turn: Value, own: Value) -> Value {
    let operation = args[1].constant().map(|number| number as u32);
    match operation.and_then(GroupOperation::from_u32) {
        Some(GroupOperation::InclusiveScan) => b.compare(Spv::ULessThanEqual, turn, own),
        Some(GroupOperation::ExclusiveScan) => b.compare(Spv::ULessThan, turn, own),
        Some(GroupOperation::ClusteredReduce) => {
            let difference = b.binary(Spv::BitwiseXor, turn, own);
            b.compare(Spv::ULessThan, difference, args[3])
        }
        _ => Value::int(Scalar::Bool, 1),
    }
}

struct Serializer;

impl Rewriter for Serializer {
    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let Some((combine, identity)) = step(old) else {
            return self.copy(b, old, args);
        };
        let (scope, value) = (args[0], args[2]);
        let own = b.op(
            Op::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None),
            &[],
            Scalar::I32,
        );
        let words = Type {
            scalar: Scalar::I32,
            lanes: 4,
        };
        let present = b.op(
            Op::Effect(Spv::GroupNonUniformBallot),
            &[scope, Value::int(Scalar::Bool, 1)],
            words,
        );
        let start = [
            b.lanes(present)[0],
            Value::Const(value.scalar(), identity.into()),
        ];
        let (round, end) = (b.block(start.map(Value::ty)), b.block([]));
        b.set_unroll(round, Unroll::Never);
        b.jump(round, &start);

        let params = b.enter(round);
        let (waiting, before) = (params[0], params[1]);
        let turn = b.glsl(Glsl::FindILsb, &[waiting]);
        let handed = b.op(
            Op::Effect(Spv::GroupNonUniformBroadcast),
            &[scope, value, turn],
            value.ty(),
        );
        let combined = b.op(combine, &[before, handed], value.ty());
        let counts = counts_towards(b, args, turn, own);
        let result = b.select(counts, combined, before);
        let lower = b.immediate(Spv::ISub, waiting, 1);
        let rest = b.binary(Spv::BitwiseAnd, waiting, lower);
        let is_last = b.compare(Spv::IEqual, rest, Value::u32(0));
        b.branch(
            is_last,
            Jump::new(end, &[]),
            Jump::new(round, &[rest, result]),
        );
        b.enter(end);
        smallvec![result]
    }
}
