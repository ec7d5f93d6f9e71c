//! Sub-group functions on pairs of words.

use rspirv::spirv::{BuiltIn, GroupOperation};
use smallvec::smallvec;

use super::pair::Pair;
use crate::ir::{Builder, Jump, Op, Scalar, Spv, Type, Unroll, Value, Values};
use crate::passes::reductions::counts_towards;

/// How two values are combined.
type Combine = fn(Pair, &mut Builder, Spv, Pair) -> Pair;

/// `args` are the instruction's, with a value for each of the `lanes` of its wide operand.
pub fn split(b: &mut Builder, op: Spv, args: &[Value], lanes: usize) -> Values {
    use Spv::*;
    let sign = 1 << 63;
    let (combine, step, identity): (Combine, Spv, u64) = match op {
        GroupNonUniformIAdd => (Pair::binary, IAdd, 0),
        GroupNonUniformIMul => (Pair::binary, IMul, 1),
        GroupNonUniformBitwiseAnd => (Pair::binary, BitwiseAnd, !0),
        GroupNonUniformBitwiseOr => (Pair::binary, BitwiseOr, 0),
        GroupNonUniformBitwiseXor => (Pair::binary, BitwiseXor, 0),
        GroupNonUniformUMin => (Pair::extreme, ULessThan, !0),
        GroupNonUniformUMax => (Pair::extreme, UGreaterThan, 0),
        GroupNonUniformSMin => (Pair::extreme, SLessThan, !sign),
        GroupNonUniformSMax => (Pair::extreme, SGreaterThan, sign),
        // The others only move values.
        _ => {
            let (values, source) = args[1..].split_at(lanes);
            let exchange = |&value: &Value| {
                let operands = [&[args[0], value], source].concat();
                b.op(Op::Effect(op), &operands, Type::WORD_PAIR)
            };
            return values.iter().map(exchange).collect();
        }
    };
    let combine = |b: &mut Builder, x: Pair, y: Pair| combine(x, b, step, y);
    smallvec![fold(b, args, Pair::constant(identity), combine)]
}

/// A reduction or a scan. The work-items that take part hand their values round, one in each round.
fn fold(
    b: &mut Builder,
    args: &[Value],
    identity: Pair,
    combine: impl Fn(&mut Builder, Pair, Pair) -> Pair,
) -> Value {
    let (scope, value) = (args[0], args[2]);
    let reduce = |b: &mut Builder, op: Spv, word: Value| {
        let operands = [scope, Value::u32(GroupOperation::Reduce as u32), word];
        b.op(Op::Effect(op), &operands, Scalar::I32)
    };
    let own = Op::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None);
    let own = b.op(own, &[], Scalar::I32);
    let last = reduce(b, Spv::GroupNonUniformUMax, own);
    let start = [Value::u32(0), identity.join(b)];
    let (round, end) = (b.block(start.map(Value::ty)), b.block([]));
    b.set_unroll(round, Unroll::Never);
    b.jump(round, &start);

    let params = b.enter(round);
    let is_waiting = b.compare(Spv::UGreaterThanEqual, own, params[0]);
    let candidate = b.select(is_waiting, own, last);
    let turn = reduce(b, Spv::GroupNonUniformUMin, candidate);
    let shuffle = Op::Effect(Spv::GroupNonUniformShuffle);
    let handed = b.op(shuffle, &[scope, value, turn], Type::WORD_PAIR);
    let counts = counts_towards(b, args, turn, own);
    let (before, handed) = (Pair::of(b, params[1]), Pair::of(b, handed));
    let combined = combine(b, before, handed);
    let result = Pair::select(b, counts, combined, before).join(b);
    let is_last = b.compare(Spv::IEqual, turn, last);
    let next = [b.immediate(Spv::IAdd, turn, 1), result];
    b.branch(is_last, Jump::new(end, &[]), Jump::new(round, &next));
    b.enter(end);
    result
}
