//! Atomics on local and private memory.

use rspirv::spirv::Scope;

use super::{Memory, Request, Spot};
use crate::error::Error;
use crate::ir::{Access, Builder, Glsl, Jump, Op, Spv, Type, Value, Values};

/// The scope and the semantics of an atomic on local memory that orders nothing.
pub fn relaxed() -> [Value; 2] {
    [Value::u32(Scope::Workgroup as u32), Value::u32(0)]
}

/// What an atomic instruction with these operands makes of the value `old`.
fn updated(b: &mut Builder, op: Spv, old: Value, operands: &[Value]) -> Result<Value, Error> {
    let last = operands[operands.len() - 1];
    Ok(match op {
        Spv::AtomicExchange => last,
        Spv::AtomicCompareExchange => {
            let is_expected = b.compare(Spv::IEqual, old, last);
            b.select(is_expected, operands[operands.len() - 2], old)
        }
        Spv::AtomicIAdd => b.binary(Spv::IAdd, old, last),
        Spv::AtomicISub => b.binary(Spv::ISub, old, last),
        Spv::AtomicFAddEXT => b.binary(Spv::FAdd, old, last),
        Spv::AtomicAnd => b.binary(Spv::BitwiseAnd, old, last),
        Spv::AtomicOr => b.binary(Spv::BitwiseOr, old, last),
        Spv::AtomicXor => b.binary(Spv::BitwiseXor, old, last),
        Spv::AtomicSMin => b.glsl(Glsl::SMin, &[old, last]),
        Spv::AtomicUMin => b.glsl(Glsl::UMin, &[old, last]),
        Spv::AtomicSMax => b.glsl(Glsl::SMax, &[old, last]),
        Spv::AtomicUMax => b.glsl(Glsl::UMax, &[old, last]),
        _ => return Err(Error::Internal(format!("{op:?} is no atomic update"))),
    })
}

impl Memory<'_> {
    /// Where no other work-item can interfere, a load and a store will do.
    pub(super) fn unshared_atomic(
        &mut self,
        request: Request<'_>,
        op: Spv,
        spot: Spot,
    ) -> Result<Values, Error> {
        let load = Request {
            op: Op::Load(request.access),
            operands: &[],
            has_result: true,
            ..request
        };
        let (old, new) = match op {
            Spv::AtomicLoad => return self.in_storage(load, spot),
            Spv::AtomicStore => (Values::new(), request.operands[2]),
            _ => {
                let old = self.in_storage(load, spot)?;
                let new = updated(self.b, op, old[0], request.operands)?;
                (old, new)
            }
        };
        let store = Request {
            op: Op::Store(request.access),
            operands: &[new],
            has_result: false,
            ..request
        };
        self.in_storage(store, spot)?;
        Ok(old)
    }

    /// An atomic on an element of its own width: an integer, unless local memory has views.
    pub(super) fn local_atomic(
        &mut self,
        request: Request<'_>,
        op: Spv,
        access: Access,
        index: Value,
        element: Type,
    ) -> Values {
        let Request { ty, operands, .. } = request;
        if op == Spv::AtomicFAddEXT && element != ty {
            return smallvec::smallvec![self.add_by_exchange(access, index, operands, element)];
        }
        let convert = |&operand: &Value| match operand.ty() == ty {
            true => self.b.bitcast(operand, element.scalar),
            false => operand,
        };
        let operands: Values = operands.iter().map(convert).collect();
        let results = self.push(
            request.op,
            access,
            index,
            &operands,
            request.has_result.then_some(element),
        );
        results
            .into_iter()
            .map(|old| self.b.bitcast(old, ty.scalar))
            .collect()
    }

    fn add_by_exchange(
        &mut self,
        access: Access,
        index: Value,
        operands: &[Value],
        element: Type,
    ) -> Value {
        let (scope, semantics, addend) = (operands[0], operands[1], operands[2]);
        let (again, done) = (self.b.block([element]), self.b.block([]));
        self.b.jump(again, &[Value::int(element.scalar, 0)]);
        let guess = self.b.enter(again)[0];
        let old = self.b.bitcast(guess, addend.scalar());
        let sum = self.b.binary(Spv::FAdd, old, addend);
        let sum = self.b.bits_of(sum);
        let args = [index, scope, semantics, relaxed()[1], sum, guess];
        let seen = self.b.op(
            Op::Atomic(Spv::AtomicCompareExchange, access),
            &args,
            element,
        );
        let won = self.b.compare(Spv::IEqual, seen, guess);
        self.b
            .branch(won, Jump::new(done, &[]), Jump::new(again, &[seen]));
        self.b.enter(done);
        old
    }
}
