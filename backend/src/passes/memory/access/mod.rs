//! Turns one load, store or atomic into the accesses that Vulkan has.

mod atomic;
mod lock;
mod part;

use rustc_hash::FxHashMap;

pub use self::lock::{add_lock, needs_lock};
use super::address::is_in;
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
    pub arrays: &'a mut Arrays,
}

/// The arrays that accesses have named so far.
#[derive(Default)]
pub struct Arrays {
    pub all: Table<ArrayId, Array>,
    ids: FxHashMap<(StorageId, Type), ArrayId>,
}

/// An access through a pointer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub op: Op,
    pub access: Access,
    /// The alignment that the pointer is proven to have, up to what the access can use. The proof
    /// does not hold for the application's buffers.
    pub proven: u32,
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
        request: Request<'_>,
        class: ClassPlan,
        pointer: Value,
    ) -> Result<Values, Error> {
        let Place::Pointer(space) = request.access.place else {
            return Err(Error::Internal("memory is lowered twice".into()));
        };
        if let Form::Offset { storage, unit } = class.form {
            let offset = pointer;
            return self.in_storage(
                request,
                Spot {
                    storage,
                    offset,
                    unit,
                },
            );
        }
        let address = pointer;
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
        let result = request.has_result.then_some(request.ty);
        let align = match (class.has_table, class.has_foreign) {
            (true, false) => request.proven,
            (true, true) => request.proven.min(request.access.align),
            (false, _) => request.access.align,
        };
        let global = Access {
            place: Place::Physical { read_only },
            align,
            ..request.access
        };
        let at = |memory: &mut Self, target: Option<StorageId>| match target {
            None => Ok(memory.in_global(request, address, global)),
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

    fn in_global(&mut self, request: Request<'_>, address: Value, access: Access) -> Values {
        let Request { op, ty, .. } = request;
        let address = self.b.immediate(Spv::IAdd, address, self.plan.bias);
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
        let Arrays { all, ids } = self.arrays;
        Place::Element(*(ids.entry((storage, element))).or_insert_with(|| all.push(array)))
    }

    /// The index of the element of `bytes` bytes in which the spot lies.
    fn index(&mut self, spot: Spot, bytes: u32) -> Value {
        let Some(shift) = bytes
            .ilog2()
            .checked_sub(spot.unit)
            .filter(|&shift| shift > 0)
        else {
            return self.b.scale(spot.offset, 1 << (spot.unit - bytes.ilog2()));
        };
        // A constant number of whole elements stays a separate term of the index, so that the
        // driver can fold it into the access. A huge one does not, since that sum may wrap around.
        let (base, whole) = match self.b.definition(spot.offset) {
            Some((Op::Core(Spv::IAdd), &[base, term @ Value::Const(_, bits)]))
                if bits & mask(shift) == 0 && (bits as i32).unsigned_abs() < 1 << 30 =>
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
        let storage = &self.plan.storages[spot.storage];
        let [declared, proven] =
            [request.access.align, request.proven].map(|align| granule(request.ty, align));
        // An unaligned access to local memory takes atomics or single bytes. So it pays to test the
        // address at run time, and to take the quick way if it is aligned.
        let is_worth_a_test = storage.space == Space::Local
            && proven < declared
            && (storage.home == Home::LocalView || proven < storage.element.bytes());
        Ok(match (request.op, storage.space) {
            (Op::Atomic(atomic, _), Space::Private) => {
                self.unshared_atomic(request, atomic, spot)?
            }
            (Op::Atomic(atomic, _), _)
                if let Some(lock) = self.plan.lock
                    && request.ty.bytes() == 8 =>
            {
                self.locked_atomic(request, atomic, spot, lock)?
            }
            (Op::Atomic(atomic, _), _) => {
                let (element, access) = self.elements(request, spot, declared);
                let index = self.index(spot, element.bytes());
                self.local_atomic(request, atomic, access, index, element)
            }
            _ if is_worth_a_test => {
                let bytes = self.b.scale(spot.offset, 1 << spot.unit);
                let excess = self
                    .b
                    .immediate(Spv::BitwiseAnd, bytes, (declared - 1).into());
                let is_aligned = self.b.compare(Spv::IEqual, excess, Value::u32(0));
                if let Some(is_aligned) = is_aligned.constant() {
                    let granule = if is_aligned == 1 { declared } else { proven };
                    return Ok(self.in_granules(request, spot, granule));
                }
                let done = self.b.block(request.has_result.then_some(request.ty));
                let otherwise = self.b.enter_if(is_aligned);
                let values = self.in_granules(request, spot, declared);
                self.b.jump(done, &values);
                self.b.enter(otherwise);
                let values = self.in_granules(request, spot, proven);
                self.b.jump(done, &values);
                self.b.enter(done)
            }
            _ => self.in_granules(request, spot, proven),
        })
    }

    /// The type of the elements that serve an access with this granule, and an access to one.
    fn elements(&mut self, request: Request<'_>, spot: Spot, granule: u32) -> (Type, Access) {
        let (ty, storage) = (request.ty, &self.plan.storages[spot.storage]);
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
        (element, access)
    }

    /// A load or a store at a multiple of `granule` bytes.
    fn in_granules(&mut self, request: Request<'_>, spot: Spot, granule: u32) -> Values {
        let (element, access) = self.elements(request, spot, granule);
        if granule < element.bytes() {
            if element == Scalar::I32.into() && request.ty.bytes().is_multiple_of(4) {
                return self.across_words(request, access, spot);
            }
            let piece = Scalar::integer(8 * granule);
            return self.in_pieces(request, piece.into(), |memory, offset, stored| {
                memory.within_element(access, spot, offset, element.scalar, piece, stored)
            });
        }
        let first = self.index(spot, element.bytes());
        self.in_pieces(request, element, |memory, offset, stored| {
            let index = memory
                .b
                .immediate(Spv::IAdd, first, (offset / element.bytes()).into());
            let result = stored.is_none().then_some(element);
            memory
                .push(request.op, access, index, stored.as_slice(), result)
                .pop()
        })
    }
}
