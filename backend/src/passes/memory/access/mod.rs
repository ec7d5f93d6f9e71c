//! Turns one load, store or atomic into the accesses that Vulkan has.

mod atomic;

use self::atomic::relaxed;
use super::address::{is_in, scale};
use super::provenance::overlaps;
use super::storage::{ClassPlan, Form, Plan, StorageId, granule};
use crate::error::Error;
use crate::id::Table;
use crate::ir::{
    Access, Array, ArrayId, Builder, Home, Op, Place, Scalar, Space, Spv, Type, Value, Values, mask,
};

pub struct Memory<'a> {
    pub b: &'a mut Builder,
    pub plan: &'a Plan,
    pub arrays: &'a mut Table<ArrayId, Array>,
}

/// An access through a pointer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub op: Op,
    pub access: Access,
    /// Those after the pointer.
    pub operands: &'a [Value],
    pub ty: Type,
    pub has_result: bool,
}

/// Where in a storage an access goes.
#[derive(Clone, Copy)]
pub struct Spot {
    storage: StorageId,
    /// In units of 2 to the power of `unit` bytes.
    offset: Value,
    unit: u32,
}

impl Memory<'_> {
    pub fn access(
        &mut self,
        op: Op,
        class: ClassPlan,
        args: &[Value],
        ty: Type,
        has_result: bool,
    ) -> Result<Values, Error> {
        let Some(
            access @ Access {
                place: Place::Pointer(space),
                ..
            },
        ) = op.access()
        else {
            return Err(Error::Internal(format!(
                "{op:?} is no access through a pointer"
            )));
        };
        let request = Request {
            op,
            access,
            operands: &args[1..],
            ty,
            has_result,
        };
        if let Form::Offset { storage, unit } = class.form {
            return self.in_storage(
                request,
                Spot {
                    storage,
                    offset: args[0],
                    unit,
                },
            );
        }
        let address = args[0];
        let read_only = class.read_only || space == Space::Constant;
        // `None` is global memory.
        let mut targets: Vec<Option<StorageId>> = Vec::new();
        targets.extend(
            class
                .local
                .filter(|_| overlaps(space, Space::Local))
                .map(Some),
        );
        if overlaps(space, Space::Private) {
            targets.extend(class.private.map(Some));
        }
        if overlaps(space, Space::Global) && (class.global || targets.is_empty()) {
            targets.push(None);
        }
        let result = has_result.then_some(ty);
        let at = |memory: &mut Self, target: Option<StorageId>| match target {
            None => Ok(memory.in_global(request, address, read_only)),
            Some(storage) => {
                let offset = memory.b.narrow(address);
                memory.in_storage(
                    request,
                    Spot {
                        storage,
                        offset,
                        unit: 0,
                    },
                )
            }
        };
        match targets[..] {
            // The pointer can point at nothing, so the program never gets here.
            [] => {
                let zero = |ty: Type| {
                    self.b
                        .construct(&vec![Value::Const(ty.scalar, 0); ty.lanes.into()])
                };
                Ok(result.map(zero).into_iter().collect())
            }
            [target] => at(self, target),
            _ => {
                let done = self.b.block(result);
                for (index, &target) in targets.iter().enumerate() {
                    let rest = target.filter(|_| index + 1 < targets.len()).map(|storage| {
                        let here = is_in(self.b, address, self.plan.storages[storage].space);
                        self.b.enter_if(here)
                    });
                    let values = at(self, target)?;
                    self.b.jump(done, &values);
                    rest.map(|rest| self.b.enter(rest));
                }
                Ok(self.b.enter(done))
            }
        }
    }

    fn push(
        &mut self,
        op: Op,
        access: Access,
        place: Value,
        operands: &[Value],
        result: Option<Type>,
    ) -> Values {
        let args = [&[place], operands].concat();
        self.b
            .push(op.with_access(access), &args, result.as_slice())
    }

    /// Does a load or store in pieces of type `piece`. `each` gets a piece's offset and, for a
    /// store, its value; for a load it gives the value.
    fn in_pieces(
        &mut self,
        request: Request<'_>,
        piece: Type,
        mut each: impl FnMut(&mut Self, u32, Option<Value>) -> Option<Value>,
    ) -> Values {
        let ty = request.ty;
        let stored = request.operands.first().copied();
        if piece == ty {
            return each(self, 0, stored).into_iter().collect();
        }
        let count = (ty.bytes() / piece.bytes()) as usize;
        let width = usize::from(piece.lanes);
        let stored = stored.map(|value| {
            let lanes = self.b.lanes(value);
            self.b.reinterpret(&lanes, piece.scalar, count * width)
        });
        let mut loaded = Values::new();
        for index in 0..count {
            let value = stored
                .as_ref()
                .map(|lanes| self.b.construct(&lanes[index * width..][..width]));
            if let Some(value) = each(self, index as u32 * piece.bytes(), value) {
                loaded.extend(self.b.lanes(value));
            }
        }
        if stored.is_some() {
            return Values::new();
        }
        let lanes = self.b.reinterpret(&loaded, ty.scalar, ty.lanes.into());
        smallvec::smallvec![self.b.construct(&lanes)]
    }

    fn in_global(&mut self, request: Request<'_>, address: Value, read_only: bool) -> Values {
        let Request { op, ty, .. } = request;
        let access = Access {
            place: Place::Physical { read_only },
            ..request.access
        };
        if let Op::Atomic(..) = op {
            return self.push(
                op,
                access,
                address,
                request.operands,
                request.has_result.then_some(ty),
            );
        }
        let piece = match access.align < ty.scalar.bytes() {
            true => Scalar::integer(8 * access.align).into(),
            false => ty,
        };
        self.in_pieces(request, piece, |memory, offset, stored| {
            let address = memory.b.immediate(Spv::IAdd, address, offset.into());
            let result = stored.is_none().then_some(piece);
            memory
                .push(
                    op,
                    access.at(offset.into()),
                    address,
                    stored.as_slice(),
                    result,
                )
                .pop()
        })
    }

    fn array(&mut self, storage: StorageId, element: Type) -> Place {
        let array = Array {
            home: self.plan.storages[storage].home,
            layout: storage,
            element,
        };
        let known = self.arrays.ids().rfind(|&id| self.arrays[id] == array);
        Place::Element(known.unwrap_or_else(|| self.arrays.push(array)))
    }

    /// The index of the element of `bytes` bytes in which the spot lies.
    fn index(&mut self, spot: Spot, bytes: u32) -> Value {
        let Some(shift) = bytes
            .ilog2()
            .checked_sub(spot.unit)
            .filter(|&shift| shift > 0)
        else {
            return scale(self.b, spot.offset, 1 << (spot.unit - bytes.ilog2()));
        };
        // Whole elements stay a constant term, which the driver can fold into the access.
        let (base, whole) = match self.b.definition(spot.offset) {
            Some((Op::Core(Spv::IAdd), &[base, term @ Value::Const(_, bits)]))
                if bits & mask(shift) == 0 =>
            {
                (base, term)
            }
            _ => (spot.offset, Value::u32(0)),
        };
        let [base, whole] = [base, whole].map(|term| {
            self.b
                .immediate(Spv::ShiftRightArithmetic, term, shift.into())
        });
        self.b.binary(Spv::IAdd, base, whole)
    }

    fn in_storage(&mut self, request: Request<'_>, spot: Spot) -> Result<Values, Error> {
        let Request { op, ty, .. } = request;
        let storage = &self.plan.storages[spot.storage];
        if let (Op::Atomic(atomic, _), Space::Private) = (op, storage.space) {
            return self.private_atomic(request, atomic, spot);
        }
        let granule = granule(ty, request.access.align);
        let element: Type = match storage.home {
            Home::LocalView if granule == ty.bytes() => ty,
            Home::LocalView if granule >= ty.scalar.bytes() => ty.scalar.into(),
            Home::LocalView => Scalar::integer(8 * granule).into(),
            _ => storage.element.into(),
        };
        let access = Access {
            place: self.array(spot.storage, element),
            align: element.bytes(),
            ..request.access
        };
        if let Op::Atomic(atomic, _) = op {
            let index = self.index(spot, element.bytes());
            return Ok(self.local_atomic(request, atomic, access, index, element));
        }
        if granule < element.bytes() {
            let piece = Scalar::integer(8 * granule);
            return Ok(
                self.in_pieces(request, piece.into(), |memory, offset, stored| {
                    memory.within_element(access, spot, offset, element.scalar, piece, stored)
                }),
            );
        }
        let first = self.index(spot, element.bytes());
        Ok(self.in_pieces(request, element, |memory, offset, stored| {
            let index = memory
                .b
                .immediate(Spv::IAdd, first, (offset / element.bytes()).into());
            let result = stored.is_none().then_some(element);
            memory
                .push(op, access, index, stored.as_slice(), result)
                .pop()
        }))
    }

    /// Loads or stores a part of an integer element, `offset` bytes past `spot`.
    fn within_element(
        &mut self,
        access: Access,
        spot: Spot,
        offset: u32,
        element: Scalar,
        piece: Scalar,
        stored: Option<Value>,
    ) -> Option<Value> {
        let bytes = scale(self.b, spot.offset, 1 << spot.unit);
        let bytes = self.b.immediate(Spv::IAdd, bytes, offset.into());
        let index = self.index(
            Spot {
                offset: bytes,
                unit: 0,
                ..spot
            },
            element.bytes(),
        );
        let inside = self
            .b
            .immediate(Spv::BitwiseAnd, bytes, (element.bytes() - 1).into());
        let shift = scale(self.b, inside, 8);
        let Some(stored) = stored else {
            let whole = self.b.op(Op::Load(access), &[index], element);
            let moved = self.b.binary(Spv::ShiftRightLogical, whole, shift);
            return Some(self.b.resize(moved, piece));
        };
        let stored = self.b.resize(stored, element);
        let new = self.b.binary(Spv::ShiftLeftLogical, stored, shift);
        let hole = self
            .b
            .binary(Spv::ShiftLeftLogical, new.like(mask(piece.bits())), shift);
        let kept = self.b.unary(Spv::Not, hole);
        if self.plan.storages[spot.storage].space == Space::Local {
            // Other work-items may be writing the rest of the element.
            let [scope, semantics] = relaxed();
            for (atomic, bits) in [(Spv::AtomicAnd, kept), (Spv::AtomicOr, new)] {
                self.b.op(
                    Op::Atomic(atomic, access),
                    &[index, scope, semantics, bits],
                    element,
                );
            }
        } else {
            let old = self.b.op(Op::Load(access), &[index], element);
            let rest = self.b.binary(Spv::BitwiseAnd, old, kept);
            let whole = self.b.binary(Spv::BitwiseOr, rest, new);
            self.b.push(Op::Store(access), &[index, whole], &[]);
        }
        None
    }
}
