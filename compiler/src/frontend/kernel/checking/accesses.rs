//! Finds what each instruction does to memory, and guards it.

use clast_backend::ir::{Primitive, Spv};
use clast_binary::check::{Action, Test, size};
use rustc_hash::FxHashSet;

use super::Checker;
use super::lanes::Lanes;
use super::origin::Origin;
use crate::llvm::{Builder, Module, Opcode, Space, Value};
use crate::symbols::plain_name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    /// With the value that is stored, unless it is a block copy or fill.
    Write(Option<Value>),
    Atomic {
        reads: bool,
        writes: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    /// Which of its operands is the pointer.
    operand: usize,
    pub kind: Kind,
    /// An integer.
    pub bytes: Value,
    pub lanes: Lanes,
    align: u32,
}

impl Kind {
    pub fn action(self) -> Action {
        match self {
            Self::Read | Self::Atomic { writes: false, .. } => Action::Read,
            Self::Write(_) => Action::Write,
            Self::Atomic { .. } => Action::Atomic,
        }
    }

    /// Its `KIND` bits in a mark of the shadow, as `check.cl` defines them.
    pub fn bits(self) -> u32 {
        match self {
            Self::Read => 1,
            Self::Write(_) => 3,
            Self::Atomic { writes, .. } => 2 * u32::from(writes),
        }
    }

    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Atomic { reads: true, .. })
    }
}

impl Access {
    pub fn pointer(&self) -> Value {
        self.instruction.operand(self.operand)
    }

    /// The accesses that an instruction makes. A block copy has two, of which the write comes
    /// first.
    pub fn all_of(module: &Module<'_>, instruction: Value) -> Vec<Self> {
        use Opcode::*;
        let operand = |index| instruction.operand(index);
        let of_value = |operand: usize, kind: Kind, value: Value, align: Option<u32>| {
            let (lane, lanes) = value.ty().lanes();
            let bytes = module.size_of(lane) * u64::from(lanes);
            vec![Self {
                instruction,
                operand,
                kind,
                bytes: module.context().integer(64).constant(bytes),
                lanes: match kind {
                    Kind::Read => Lanes::read_by(instruction),
                    _ => Lanes::ALL,
                },
                align: align.unwrap_or(bytes as u32),
            }]
        };
        let of_block = |index: usize, kind: Kind| Self {
            instruction,
            operand: index,
            kind,
            bytes: operand(2),
            lanes: Lanes::ALL,
            align: instruction.argument_alignment(index).unwrap_or(1),
        };
        let atomic = |reads, writes| Kind::Atomic { reads, writes };
        let callee = instruction.callee().map(Value::name).unwrap_or_default();
        match instruction.opcode() {
            Some(LLVMLoad) => {
                let kind = match instruction.is_atomic() {
                    true => atomic(true, false),
                    false => Kind::Read,
                };
                of_value(0, kind, instruction, Some(instruction.alignment()))
            }
            Some(LLVMStore) => {
                let kind = match instruction.is_atomic() {
                    true => atomic(false, true),
                    false => Kind::Write(Some(operand(0))),
                };
                of_value(1, kind, operand(0), Some(instruction.alignment()))
            }
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => {
                of_value(0, atomic(true, true), operand(1), None)
            }
            _ if callee.starts_with("llvm.memset") => vec![of_block(0, Kind::Write(None))],
            _ if callee.starts_with("llvm.memcpy") || callee.starts_with("llvm.memmove") => {
                vec![of_block(0, Kind::Write(None)), of_block(1, Kind::Read)]
            }
            _ => match primitive(instruction) {
                Some(Primitive::Atomic(Spv::AtomicStore)) => {
                    of_value(0, atomic(false, true), operand(3), None)
                }
                Some(Primitive::Atomic(op)) => {
                    let reads = op != Spv::AtomicExchange || !instruction.users().is_empty();
                    // That is how `atomic.cl` makes a load sequentially consistent.
                    let only_loads = op == Spv::AtomicLoad
                        || op == Spv::AtomicOr && operand(3).as_integer() == Some(0);
                    of_value(0, atomic(reads, !only_loads), instruction, None)
                }
                _ => Vec::new(),
            },
        }
    }

    /// Whether it is an atomic that changes a count.
    fn counts(&self) -> bool {
        matches!(
            primitive(self.instruction),
            Some(Primitive::Atomic(Spv::AtomicIAdd | Spv::AtomicISub))
        ) && self.instruction.operand(3).as_integer() != Some(0)
    }

    /// What a compare-and-exchange expects. One that is dropped gives that, so that a loop which
    /// repeats it until it succeeds comes to an end.
    fn comparator(&self) -> Option<Value> {
        matches!(
            primitive(self.instruction)?,
            Primitive::Atomic(Spv::AtomicCompareExchange)
        )
        .then(|| self.instruction.operand(5))
    }

    /// Makes an atomic read of each load that guesses a value for a compare-and-exchange. OpenCL C
    /// 1.2 has no atomic load, and a wrong guess only makes the exchange fail.
    pub fn excuse_guesses(all: &mut [Self]) {
        let exchanges = |each: &&Self| {
            each.comparator().is_some() || each.instruction.is(Opcode::LLVMAtomicCmpXchg)
        };
        let ends = |each: &Self| [each.pointer(), each.instruction.parent_function()];
        let near: FxHashSet<Value> = all.iter().filter(exchanges).flat_map(ends).collect();
        for each in all.iter_mut().filter(|each| each.kind == Kind::Read) {
            let (load, [pointer, function]) = (each.instruction, ends(each));
            if load.is(Opcode::LLVMLoad)
                && (near.contains(&pointer) || load.is_volatile() && near.contains(&function))
            {
                each.kind = Kind::Atomic {
                    reads: true,
                    writes: false,
                };
            }
        }
    }

    /// For a block's write, what stands for its bytes in every work-item: the byte of a fill, or
    /// the address in a buffer that a copy comes from.
    pub fn common_source(&self) -> Option<Value> {
        Some(self.instruction.operand(1)).filter(|source| {
            matches!(
                source.ty().space(),
                None | Some(Space::Global | Space::Constant)
            )
        })
    }

    /// Whether it is an atomic that may order its work-item after others, as taking a lock does.
    /// That is assumed if its result may reach a branch. A counter in a kernel without fences is
    /// the exception, since it only hands out numbers.
    pub fn may_acquire(&self, has_fences: bool) -> bool {
        use Opcode::*;
        let mut pending = vec![self.instruction];
        pending
            .retain(|_| matches!(self.kind, Kind::Atomic { .. }) && (has_fences || !self.counts()));
        let may_be_private =
            |pointer: Value| matches!(pointer.ty().space(), Some(Space::Private | Space::Generic));
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            for user in value.users().into_iter().filter(|user| seen.insert(*user)) {
                match user.opcode() {
                    Some(LLVMBr | LLVMSwitch | LLVMRet) => return true,
                    Some(LLVMCall) if !user.callee().is_some_and(Value::is_declaration) => {
                        return true;
                    }
                    Some(LLVMStore) if may_be_private(user.operand(1)) => return true,
                    Some(LLVMGetElementPtr) => {}
                    _ => pending.push(user),
                }
            }
        }
        false
    }
}

impl Checker<'_> {
    /// Lets the access happen only if it fits its object, and reports it otherwise.
    pub(super) fn guard(&mut self, access: &Access) {
        let Access {
            instruction, kind, ..
        } = *access;
        let (pointer, builder) = (access.pointer(), Builder::before(instruction));
        let (action, long) = (kind.action(), self.long(0).ty());
        let (bytes, writes) = (
            builder.resize(access.bytes, long, false),
            self.flag(action != Action::Read),
        );
        let mut origin = self.origin(pointer);
        if self.maybe_unknown.contains(&pointer) {
            let [object, offset, size] = origin.parts();
            let (state, address) = (self.state(instruction), builder.cast_pointer(pointer, long));
            let arguments = [state, object, offset, size, address, bytes, writes];
            origin = self.origin_from(instruction, "resolve", &arguments);
        }
        let align = match pointer.ty().space() {
            Some(Space::Private | Space::Local) => 1,
            _ => access.align,
        };
        if !is_known_to_fit(origin, bytes, align) {
            let arguments = [origin.offset, origin.size, bytes, self.word(align), writes];
            let fits = self.call(instruction, "fits", writes.ty(), &arguments);
            let instead = instruction.run_only_if(fits, access.comparator());
            let site = self.site(instruction, Test::Bounds { action, align });
            self.run(
                instead,
                "report",
                &[site, origin.object, origin.offset, bytes],
            );
            if kind == Kind::Read && instruction.callee().is_some() {
                instruction.clear_destination(instead);
            }
        }
        if self.is_shadowed(access) {
            self.mark(access, origin, bytes);
        }
    }
}

fn primitive(instruction: Value) -> Option<Primitive> {
    Primitive::named(plain_name(&instruction.callee()?.name()))
}

fn is_known_to_fit(origin: Origin, bytes: Value, align: u32) -> bool {
    let [Some(offset), Some(size), Some(bytes)] =
        [origin.offset, origin.size, bytes].map(Value::as_integer)
    else {
        return false;
    };
    offset.saturating_add(bytes) <= size & size::BYTES && offset.is_multiple_of(align.into())
}
