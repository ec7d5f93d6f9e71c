//! Turns each 64-bit integer into a vector of its low and high word, for devices that have none.
//!
//! It runs after memory is lowered, so device addresses are split too. A vector of such integers
//! becomes one value for each lane.

mod float;
mod pair;
mod sub_group;

use clast_binary::shader::Shader;
use clast_binary::target::Target;
use smallvec::smallvec;

use self::pair::Pair;
use super::dead::remove_dead_code;
use super::rebuild::{Rewriter, rebuild};
use crate::error::Error;
use crate::ir::{
    Access, Builder, Effect, Glsl, Instruction, Module, Op, Place, Scalar, Spv, Type, Value, Values,
};

pub fn split_wide_integers(module: &mut Module, _: &Target, _: &mut Shader) -> Result<(), Error> {
    let is_wide_atomic =
        |each: &&Instruction| matches!(each.op, Op::Atomic(..)) && is_wide(each.accessed_type());
    if let Some(atomic) = module.instructions().find(is_wide_atomic) {
        let error = Error::unsupported("on this device, a 64-bit atomic");
        return Err(error.at(module.locate(atomic.position)));
    }
    for function in module.functions.iter_mut() {
        rebuild(function, &mut Splitter);
    }
    for array in module.arrays.iter_mut() {
        array.element = Splitter.ty(array.element);
    }
    remove_dead_code(module);
    Ok(())
}

fn is_wide(ty: Type) -> bool {
    ty.scalar == Scalar::I64
}

struct Splitter;

impl Rewriter for Splitter {
    fn ty(&self, ty: Type) -> Type {
        if is_wide(ty) { Type::WORD_PAIR } else { ty }
    }

    fn count(&self, ty: Type) -> usize {
        if is_wide(ty) { ty.lanes.into() } else { 1 }
    }

    fn constant(&mut self, b: &mut Builder, constant: Value) -> Value {
        match constant {
            Value::Const(Scalar::I64, bits) => Pair::constant(bits).join(b),
            _ => constant,
        }
    }

    fn instruction(&mut self, b: &mut Builder, old: &Instruction, args: &[Value]) -> Values {
        let results = old.results.iter().map(|result| result.ty);
        let mut types = old.args.iter().map(|arg| arg.ty()).chain(results);
        if !types.any(is_wide) {
            return self.copy(b, old, args);
        }
        match old.op {
            Op::Construct => args.into(),
            Op::Extract(lane) => smallvec![args[usize::from(lane)]],
            Op::Core(Spv::Select) => {
                let (chosen, others) = args[1..].split_at(args.len() / 2);
                let select = |(&x, &y)| {
                    let (x, y) = (Pair::of(b, x), Pair::of(b, y));
                    Pair::select(b, args[0], x, y).join(b)
                };
                chosen.iter().zip(others).map(select).collect()
            }
            Op::Core(Spv::Bitcast) => reinterpret(b, args, old.results[0].ty),
            Op::Load(access) | Op::Store(access) if is_wide(old.accessed_type()) => {
                access_each_lane(b, old, access, args)
            }
            Op::Effect(op) if old.op.effect() == Effect::SubGroup => {
                sub_group::split(b, op, args, old.results[0].ty.lanes.into())
            }
            Op::Core(op) => smallvec![core(b, op, args, old.results[0].ty.scalar)],
            Op::Glsl(op) => smallvec![glsl(b, op, args).join(b)],
            Op::MulHigh { signed } => {
                let (x, y) = (Pair::of(b, args[0]), Pair::of(b, args[1]));
                smallvec![x.multiply_high(b, y, signed).join(b)]
            }
            // Calls, clocks and device addresses take pairs as they are.
            _ => self.copy(b, old, args),
        }
    }
}

/// `result` is the type of the result before it is split.
fn core(b: &mut Builder, op: Spv, args: &[Value], result: Scalar) -> Value {
    use Spv::*;
    let wide = match op {
        UConvert if result == Scalar::I64 => Pair::extend(b, args[0], false),
        SConvert if result == Scalar::I64 => Pair::extend(b, args[0], true),
        ConvertFToU | ConvertFToS => float::to_integer(b, args[0]),
        _ => {
            let x = Pair::of(b, args[0]);
            match op {
                UConvert | SConvert => return b.resize(x.low, result),
                ConvertUToF | ConvertSToF => return float::of(b, x, op == ConvertSToF, result),
                Not => x.map(b, |b, word| b.unary(Not, word)),
                SNegate => Pair::constant(0).subtract(b, x),
                ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                    x.shift(b, op, args[1])
                }
                _ => {
                    let y = Pair::of(b, args[1]);
                    match result {
                        Scalar::Bool => return x.compare(b, op, y),
                        _ => x.binary(b, op, y),
                    }
                }
            }
        }
    };
    wide.join(b)
}

fn glsl(b: &mut Builder, op: Glsl, args: &[Value]) -> Pair {
    let [x, y] = [args[0], args[args.len() - 1]].map(|arg| Pair::of(b, arg));
    match op {
        Glsl::SAbs => x.magnitude(b).0,
        Glsl::SMin => x.extreme(b, Spv::SLessThan, y),
        Glsl::SMax => x.extreme(b, Spv::SGreaterThan, y),
        Glsl::UMin => x.extreme(b, Spv::ULessThan, y),
        Glsl::UMax => x.extreme(b, Spv::UGreaterThan, y),
        _ => unreachable!("{op:?} takes no 64-bit integer"),
    }
}

/// `to` is the type of the result before it is split.
fn reinterpret(b: &mut Builder, values: &[Value], to: Type) -> Values {
    let lanes: Values = values.iter().flat_map(|&value| b.lanes(value)).collect();
    let words: Values = match lanes[0].scalar() {
        Scalar::F64 => (lanes.iter())
            .flat_map(|&lane| {
                let pair = b.op(Op::Core(Spv::Bitcast), &[lane], Type::WORD_PAIR);
                b.lanes(pair)
            })
            .collect(),
        _ => b.reinterpret(&lanes, Scalar::I32, to.bytes() as usize / 4),
    };
    let pairs =
        |b: &mut Builder| -> Values { words.chunks(2).map(|pair| b.construct(pair)).collect() };
    let lanes: Values = match to.scalar {
        Scalar::I64 => return pairs(b),
        Scalar::F64 => (pairs(b).iter().map(|&pair| b.bitcast(pair, Scalar::F64))).collect(),
        _ => b.reinterpret(&words, to.scalar, to.lanes.into()),
    };
    smallvec![b.construct(&lanes)]
}

/// A load or a store of wide integers. An array of their vectors has become one of pairs.
fn access_each_lane(b: &mut Builder, old: &Instruction, access: Access, args: &[Value]) -> Values {
    let lanes = u64::from(old.accessed_type().lanes);
    let result = (!old.results.is_empty()).then_some(Type::WORD_PAIR);
    let each = |lane: u64| {
        let place = match access.place {
            Place::Element(_) => {
                let first = b.scale(args[0], lanes);
                b.immediate(Spv::IAdd, first, lane)
            }
            _ => Pair::of(b, args[0])
                .add(b, Pair::constant(8 * lane))
                .join(b),
        };
        let stored = args.get(1 + lane as usize).copied();
        let operands: Values = [place].into_iter().chain(stored).collect();
        let op = old.op.with_access(access.at(8 * lane));
        b.push(op, &operands, result.as_slice())
    };
    (0..lanes).flat_map(each).collect()
}
