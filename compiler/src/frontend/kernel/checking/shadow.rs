//! Adds the checks for races on local memory, for reads of it that nothing wrote, and for barriers
//! that only some work-items reach.
//!
//! Local memory is divided into *cells* of 1, 2 or 4 bytes. The *shadow* has a word for each, its
//! *mark*, which says whether the cell was written and who has used it since the last barrier.
//! `builtins/check.cl` has the code that reads and updates the marks.

use clast_binary::check::{Object, Test, lay_out_shadow};
use clast_binary::target::Target;
use rustc_hash::FxHashSet;

use super::Checker;
use super::accesses::{Access, Kind};
use super::flow::is_pointer;
use super::lanes::Lanes;
use super::origin::Origin;
use crate::llvm::{Builder, Opcode, Space, TypeKind, Value};
use crate::symbols::plain_name;

/// OpenCL C's values for them.
const LOCAL_MEM_FENCE: u32 = 1;
const RELAXED: u64 = 0;

/// The bit of a mark that stands for several work-items, as in `check.cl`.
const MANY: u32 = 4;

/// Inlines a function's asynchronous copies, and gives their instructions. Any work-item may do any
/// part of such a copy, so its accesses count as those of all.
pub fn inline_copies(function: Value) -> Vec<Value> {
    let is_copy = |each: &Value| {
        each.callee().is_some_and(|to| {
            !to.is_declaration() && plain_name(&to.name()).starts_with("async_work_group_")
        })
    };
    let mut all = function.instructions();
    let others: FxHashSet<Value> = all.iter().copied().filter(|each| !is_copy(each)).collect();
    while all.iter().any(is_copy) {
        all.retain(is_copy);
        all.into_iter().rev().for_each(Value::inline);
        all = function.instructions();
    }
    all.retain(|each| !others.contains(each));
    all
}

/// Whether an instruction is a fence, or a counter's atomic with an order.
pub fn orders_memory(instruction: Value) -> bool {
    let symbol = instruction.callee().map(Value::name).unwrap_or_default();
    match plain_name(&symbol) {
        "atomic_fetch_add_explicit" | "atomic_fetch_sub_explicit" => {
            instruction.operand(2).as_integer() != Some(RELAXED)
        }
        "atomic_fetch_add" | "atomic_fetch_sub" | "atomic_work_item_fence" => true,
        name => name.ends_with("mem_fence"),
    }
}

impl Checker<'_> {
    /// Adds the checks of barriers, and prepares for marking accesses to local memory. Returns the
    /// size of a cell, or `None` if the kernel has neither barriers nor such accesses.
    pub(super) fn add_shadow(
        &mut self,
        start: Value,
        all: &[Value],
        accesses: &[Access],
        has_fences: bool,
    ) -> Option<u32> {
        let mut cell_bytes = None;
        // The sites of races get the lowest numbers, since a mark has only 11 bits for one.
        for access in accesses {
            if self.is_shadowed(access) {
                self.site(access.instruction, Test::Race(access.kind.action()));
                let bytes = match access.lanes {
                    Lanes::ALL => access.bytes.as_integer().unwrap_or(1),
                    _ => self.lane_bytes(access),
                };
                cell_bytes = Some(cell_bytes.unwrap_or(4).min(1 << bytes.clamp(1, 4).ilog2()));
            }
        }
        for access in accesses.iter().filter(|_| cell_bytes.is_some()) {
            if access.may_acquire(has_fences) {
                let place = access.instruction.next();
                self.run(place, "acquires", &[self.state(place)]);
            }
        }
        let mut waiting = Vec::new();
        for &call in all {
            let flags = match self.built_in(call).as_deref() {
                Some("barrier" | "work_group_barrier") => call.operand(0),
                Some(name) if name.starts_with("work_group_") => self.word(LOCAL_MEM_FENCE),
                _ => continue,
            };
            let site = self.site(call, Test::Barrier);
            self.run(call, "barrier", &[self.state(call), site, flags]);
            waiting.push(call.parent_function());
            cell_bytes.get_or_insert(4);
        }
        self.tell_calls_apart(waiting);
        if cell_bytes.is_some() {
            self.run(start, "start_shadow", &[self.state]);
        }
        cell_bytes
    }

    /// Makes a local variable for the shadow, which on a GPU is much faster than a buffer. `None`
    /// if the kernel has a `local` argument, or if the shadow and the kernel's own variables would
    /// take over half of local memory. All objects must have been numbered by now.
    pub(super) fn local_shadow(&self, cell_bytes: u32, target: &Target) -> Option<Value> {
        let is_local = |value: &Value| value.ty().space() == Some(Space::Local);
        let extent = |object: &Object| match *object {
            Object::Variable { size, .. } => [0, size],
            _ => [0, 0],
        };
        let words = lay_out_shadow(
            &mut Vec::from_iter(self.objects.iter().map(extent)),
            cell_bytes,
        );
        let variables = self.module.variables().into_iter().filter(is_local);
        let own = variables.map(|each| self.module.size_of(each.content_type()));
        let needed = own.fold(words.saturating_mul(4), u64::saturating_add);
        let fits = needed <= u64::from(target.local_memory_bytes / 2)
            && !self.kernel.parameters().iter().any(is_local);
        fits.then(|| self.module.add_local_array(self.word(0).ty(), words))
    }

    /// Makes a barrier in one of these functions count as a different one for each chain of calls
    /// that leads to it. Each call adds its own tag to the work-item's `path`, and takes it off
    /// afterwards.
    fn tell_calls_apart(&self, mut functions: Vec<Value>) {
        let (mut seen, mut tag) = (FxHashSet::default(), 1_u32);
        while let Some(function) = functions.pop() {
            if !seen.insert(function) {
                continue;
            }
            for call in function.calls() {
                tag = tag.wrapping_mul(0x9e37_79b1).rotate_left(13);
                for (place, step) in [(call.next(), tag.wrapping_neg()), (call, tag)] {
                    self.run(place, "steps", &[self.state(call), self.word(step)]);
                }
                functions.push(call.parent_function());
            }
        }
    }

    pub(super) fn is_shadowed(&self, access: &Access) -> bool {
        self.maybe_local.contains(&access.pointer())
    }

    /// For the load of a vector.
    fn lane_bytes(&self, access: &Access) -> u64 {
        self.module.size_of(access.instruction.ty().lane())
    }

    /// Notes an access to local memory in the shadow. A load gives 0 if none of the bytes that it
    /// uses was written.
    pub(super) fn mark(&mut self, access: &Access, origin: Origin, bytes: Value) {
        let builder = Builder::before(access.instruction);
        let pieces = match access.lanes {
            Lanes::ALL => vec![(origin, bytes)],
            lanes => Vec::from_iter(lanes.runs().into_iter().map(|run| {
                let each = self.lane_bytes(access);
                let offset = builder.sum(origin.offset, self.long(each * u64::from(run.start)));
                (
                    Origin { offset, ..origin },
                    self.long(each * run.len() as u64),
                )
            })),
        };
        let mut is_written = self.flag(false);
        for (&(origin, bytes), rest) in pieces.iter().zip((0..pieces.len()).rev()) {
            let is_judged = self.flag(access.kind.reads() && rest == 0);
            let needs_written = builder.select(is_written, self.flag(false), is_judged);
            let has_written = self.mark_bytes(access, origin, bytes, needs_written);
            is_written = builder.select(is_written, is_written, has_written);
        }
        if access.instruction.is(Opcode::LLVMLoad) {
            access.instruction.run_only_if(is_written, None);
        }
    }

    /// Gives whether any of the bytes was written before.
    fn mark_bytes(
        &mut self,
        access: &Access,
        origin: Origin,
        bytes: Value,
        needs_written: Value,
    ) -> Value {
        let (instruction, kind) = (access.instruction, access.kind);
        let is_by_group = self.copies.contains(&instruction);
        let written = match kind {
            Kind::Write(value) => value.or_else(|| access.common_source()),
            _ => None,
        };
        let digest = written.and_then(|value| self.digest(instruction, value));
        let race = self.site(instruction, Test::Race(kind.action()));
        let unwritten = match kind.reads() {
            true => self.site(instruction, Test::Unwritten(kind.action())),
            false => race,
        };
        let arguments = [
            self.state(instruction),
            origin.object,
            origin.offset,
            origin.size,
            bytes,
            self.word(kind.bits() | if is_by_group { MANY } else { 0 }),
            needs_written,
            digest.unwrap_or(self.word(0)),
            self.flag(digest.is_some()),
            race,
            unwritten,
        ];
        self.call(instruction, "uses", needs_written.ty(), &arguments)
    }

    /// Hashes a number, a vector or a pointer into a word, to tell whether two writes store the
    /// same.
    fn digest(&self, place: Value, mut value: Value) -> Option<Value> {
        if is_pointer(value) {
            value = Builder::before(place).cast_pointer(value, self.long(0).ty());
        }
        let (builder, (lane, lanes)) = (Builder::before(place), value.ty().lanes());
        let bits = Some(lane.bits()).filter(|bits| (1..=128).contains(bits))?;
        let piece = self.module.context().integer(bits.min(32));
        let count = (bits * lanes).div_ceil(piece.bits());
        if count * piece.bits() != bits * lanes {
            return None;
        }
        let word = |value| builder.resize(value, self.word(0).ty(), false);
        if count == 1 && !matches!(value.ty().kind(), TypeKind::Vector { .. }) {
            return Some(word(builder.reinterpret(value, piece)));
        }
        let pieces = builder.reinterpret(value, piece.vector(count));
        (0..count)
            .map(|at| word(builder.lane(pieces, at)))
            .reduce(|digest, next| builder.sum(builder.sum(digest, digest), next))
    }
}
