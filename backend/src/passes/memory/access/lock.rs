//! 64-bit atomics on local memory, for a device that has them only in buffers. Each takes the
//! work-group's one lock.

use clast_binary::shader::Input;
use rspirv::spirv::{MemorySemantics as Semantics, Scope};

use super::{Memory, Request, Spot};
use crate::error::Error;
use crate::ir::{
    Access, BlockId, FunctionId, Instruction, Jump, Module, Op, Place, Scalar, Size, Space, Spv,
    Value, Values, Variable, VariableId,
};
use crate::passes::memory::provenance::{Class, Provenance, overlaps};
use crate::passes::memory::storage::StorageId;

const GROUP: Value = Value::Const(Scalar::I32, Scope::Workgroup as u64);

const LOCK: Access = Access {
    place: Place::Pointer(Space::Local),
    align: 4,
    volatile: false,
    untyped: false,
};

fn ordered(order: Semantics) -> Value {
    Value::u32((order | Semantics::WORKGROUP_MEMORY).bits())
}

/// Whether a 64-bit atomic may reach local memory.
pub fn needs_lock(module: &Module, provenance: &Provenance) -> bool {
    let is_local = |variable: VariableId| module.variables[variable].space == Space::Local;
    let reaches_local = |class: &&Class| {
        class.has_unknown(Space::Local) && module.variables.ids().any(is_local)
            || (class.roots.iter()).any(|&root| is_local(provenance.roots[root].variable))
    };
    let classes = provenance.classes.iter().filter(reaches_local);
    classes.flat_map(|class| &class.uses).any(|used| {
        matches!(used.op, Op::Atomic(..))
            && used.ty.bytes() == 8
            && overlaps(used.space, Space::Local)
    })
}

/// Adds the lock, which the kernel opens before anything else.
pub fn add_lock(module: &mut Module) -> VariableId {
    let variable = module.variables.push(Variable {
        space: Space::Local,
        size: Size::Fixed(4),
        align: 4,
    });
    let kernel = &mut module.functions[FunctionId::KERNEL];
    let (lock, zero) = (kernel.temp(Scalar::Pointer), Value::u32(0));
    let barrier = [GROUP, GROUP, ordered(Semantics::ACQUIRE_RELEASE)];
    let opening: [(Op, &[Value], &[_]); 3] = [
        (Op::Variable(variable), &[], &[lock]),
        (
            Op::Atomic(Spv::AtomicStore, LOCK),
            &[lock.into(), GROUP, zero, zero],
            &[],
        ),
        (Op::Effect(Spv::ControlBarrier), &barrier, &[]),
    ];
    let opening = opening.map(|(op, args, results)| Instruction {
        op,
        args: args.into(),
        results: results.into(),
        position: None,
    });
    (kernel.blocks[BlockId::ENTRY].instructions).splice(..0, opening);
    variable
}

impl Memory<'_> {
    /// `lock` is the lock's storage and its offset there.
    pub(super) fn locked_atomic(
        &mut self,
        request: Request<'_>,
        op: Spv,
        spot: Spot,
        lock: (StorageId, u32),
    ) -> Result<Values, Error> {
        let result = request.has_result.then_some(request.ty);
        let (attempt, done) = (self.b.block([]), self.b.block([]));
        let end = self.b.block([Scalar::I32.into()].into_iter().chain(result));
        // The scope and the semantics that the atomic itself asks for.
        let fence = &request.operands[..2];
        self.b.push(Op::Effect(Spv::MemoryBarrier), fence, &[]);
        self.b.jump(attempt, &[]);

        self.b.enter(attempt);
        let held = self.set_lock(lock, 1, Semantics::ACQUIRE)?;
        let is_free = self.b.compare(Spv::IEqual, held, Value::u32(0));
        let taken = self.b.enter_if(is_free);
        let old = self.unshared_atomic(request, op, spot)?;
        self.set_lock(lock, 0, Semantics::RELEASE)?;
        self.b.jump(end, &[&[Value::u32(0)], &old[..]].concat());
        self.b.enter(taken);
        let nothing = result.map(|ty| Value::Const(ty.scalar, 0));
        self.b.jump(end, &[&[held], nothing.as_slice()].concat());

        // The holder must release the lock before the rest of its sub-group tries again, so the
        // driver must not move the release out of the loop. To prevent that, the exit also tests
        // that the launch has dimensions, which is always so but which the driver cannot know.
        let carried = self.b.enter(end);
        let dimensions = self.b.op(Op::Input(Input::WorkDim, 0), &[], Scalar::I32);
        let has_none = self.b.compare(Spv::IEqual, dimensions, Value::u32(0));
        let held = self.b.select(has_none, Value::u32(1), carried[0]);
        let is_over = self.b.compare(Spv::IEqual, held, Value::u32(0));
        (self.b).branch(is_over, Jump::new(done, &[]), Jump::new(attempt, &[]));
        self.b.enter(done);
        self.b.push(Op::Effect(Spv::MemoryBarrier), fence, &[]);
        Ok(carried[1..].into())
    }

    /// Gives the lock's old value.
    fn set_lock(
        &mut self,
        (storage, offset): (StorageId, u32),
        value: u32,
        order: Semantics,
    ) -> Result<Value, Error> {
        let request = Request {
            op: Op::Atomic(Spv::AtomicExchange, LOCK),
            access: LOCK,
            proven: LOCK.align,
            operands: &[GROUP, ordered(order), Value::u32(value)],
            ty: Scalar::I32.into(),
            has_result: true,
        };
        let (offset, unit) = (Value::u32(offset), 0);
        Ok(self.in_storage(
            request,
            Spot {
                storage,
                offset,
                unit,
            },
        )?[0])
    }
}
