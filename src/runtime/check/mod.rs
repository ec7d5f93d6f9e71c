//! The driver's side of `clast check`: it tells a launch the sizes of its objects, and reads what the
//! kernel has found. `docs/checker.md` explains the mechanism.

mod explain;
pub mod journal;

use std::sync::Arc;

use clast_binary::check::{
    Checks, HEADER_BYTES, Object, RECORD_BYTES, Record, lay_out_shadow, size,
};
use clast_binary::signature::Access;

use self::explain::Scene;
use super::context::Context;
use super::device::Device;
use super::kernel::{Code, Value};
use super::memory::{Bound, Memory, addressed, svm};
use crate::error::Result;
use crate::geometry::Extent;
use crate::vulkan::{self, Buffer, Live, Place, Usage};

/// The most memory that a [`Shadow`] wants.
const SHADOW_BYTES: u64 = 256 << 20;

/// A launch of a kernel that has checks.
pub struct Subject {
    context: Arc<Context>,
    /// The device's position in the context.
    device: usize,
    code: Arc<Code>,
    arguments: Vec<Value>,
    grid: Grid,
    /// For each object, where it starts and its size with the flags. The local ones lie in a row.
    extents: Vec<[u64; 2]>,
    /// Of one group.
    shadow_words: u64,
}

/// A launch's work-items.
pub struct Grid {
    pub dimensions: usize,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
}

/// Memory that a stored pointer may reach.
#[derive(Clone, Copy)]
struct Span {
    address: u64,
    /// With its flags.
    size: u64,
    owner: Owner,
}

#[derive(Clone, Copy)]
enum Owner {
    Nobody,
    Argument(u32),
    Allocation,
    Buffer,
    Variables,
}

/// The checks' memory in one run of a launch.
pub struct Run {
    pub buffer: Buffer,
    /// Its records, once they are on their way to the host.
    readback: Option<Buffer>,
    spans: Vec<Span>,
    /// Dropping one may call the application, so that waits for the end of the command.
    _reachable: Vec<Arc<Memory>>,
}

/// The memory for the shadows of a dispatch's groups.
pub struct Shadow {
    pub buffer: Arc<Buffer>,
    /// How many it has room for.
    pub groups: u64,
}

fn flagged_size(memory: &Memory) -> u64 {
    match memory.kernel_access() {
        Access::Read => memory.size() | size::READ_ONLY,
        _ => memory.size(),
    }
}

/// Where an argument points in its memory, and that memory's size with its flags.
fn extent(object: &Object, arguments: &[Value]) -> [u64; 2] {
    match *object {
        Object::Null | Object::Unknown => [0, 0],
        Object::Variable { size, .. } => [0, size],
        Object::Argument(index) => match &arguments[index as usize] {
            Value::Memory(memory) => [0, flagged_size(memory)],
            Value::Pointer(memory, offset) => [*offset, flagged_size(memory)],
            Value::Local(bytes) => [0, bytes | size::LOCAL],
            _ => [0, 0],
        },
    }
}

fn checks_of(code: &Code) -> &Checks {
    (code.shader().checks.as_ref()).expect("only a kernel with checks is a subject")
}

impl Subject {
    pub fn new(
        context: &Arc<Context>,
        device: &Device,
        code: &Arc<Code>,
        arguments: &[Value],
        grid: Grid,
    ) -> Result<Self> {
        let checks = checks_of(code);
        let objects = checks.objects.iter();
        let mut extents: Vec<_> = objects.map(|object| extent(object, arguments)).collect();
        let shadow_words = lay_out_shadow(&mut extents, checks.cell_bytes.unwrap_or(1));
        Ok(Self {
            context: context.clone(),
            device: context.position(device)?,
            code: code.clone(),
            arguments: arguments.to_vec(),
            grid,
            extents,
            shadow_words,
        })
    }

    fn checks(&self) -> &Checks {
        checks_of(&self.code)
    }

    /// `None` if the kernel needs none.
    pub fn shadow(&self, live: &Live) -> Result<Option<Shadow>> {
        if self.checks().cell_bytes.is_none() || self.checks().is_shadow_local {
            return Ok(None);
        }
        let groups = (0..3).map(|d| self.grid.global[d].div_ceil(self.grid.local[d].into()));
        let each = 4 * self.shadow_words;
        let room = SHADOW_BYTES.min(live.adapter().limits.global_memory_bytes / 32);
        let wanted = groups.fold(each, u64::saturating_mul).min(room).max(each);
        // Few distinct sizes let launches share a buffer.
        let bytes = wanted.next_power_of_two();
        let buffer = self.context.pool().shadow(live, bytes)?;
        let groups = bytes / each;
        Ok(Some(Shadow { buffer, groups }))
    }

    /// The memory that the kernel's stored pointers may reach, sorted by address, with no span
    /// inside another.
    fn spans(
        &self,
        live: &Live,
        bound: &[Option<Bound>],
        reachable: &[(u64, Arc<Memory>, Owner)],
    ) -> Result<Vec<Span>> {
        let span = |address, size, owner| Span {
            address,
            size,
            owner,
        };
        let mut spans = vec![span(0, 0, Owner::Nobody)];
        let declared = 0..self.code.signature().arguments.len() as u32;
        for (index, (value, bound)) in declared.zip(self.arguments.iter().zip(bound)) {
            if let (Value::Memory(memory) | Value::Pointer(memory, _), Some(Bound::Buffer(buffer))) =
                (value, bound)
                && memory.is_buffer()
            {
                spans.push(span(
                    buffer.address(),
                    flagged_size(memory),
                    Owner::Argument(index),
                ));
            }
        }
        for (address, memory, owner) in reachable {
            spans.push(span(*address, flagged_size(memory), *owner));
        }
        if self.code.has_program_data() {
            let data = self.code.program_data(live)?.buffer;
            spans.push(span(data.address(), data.size(), Owner::Variables));
        }
        let end = |span: &Span| span.address + (span.size & size::BYTES);
        spans.sort_by_key(|span| (span.address, u64::MAX - end(span), span.size));
        spans.dedup_by(|later, earlier| end(later) <= end(earlier));
        Ok(spans)
    }

    /// The bytes that go to the device and come back.
    pub fn record_bytes(&self) -> u64 {
        (RECORD_BYTES * self.checks().sites.len().max(1)) as u64
    }

    /// Records the filling of a run's buffer. `bound` has the memory of the arguments.
    pub fn begin(&self, live: &Live, bound: &[Option<Bound>]) -> Result<Run> {
        let (mut spans, mut held) = (Vec::new(), Vec::new());
        if self.checks().looks_up {
            for (owner, found) in [
                (Owner::Allocation, svm::ranges(&self.context)),
                (Owner::Buffer, addressed(&self.context, self.device)),
            ] {
                held.extend(found.into_iter().map(|(at, memory)| (at, memory, owner)));
            }
            spans = self.spans(live, bound, &held)?;
        }
        let mut table = self.extents.concat();
        let spans_start = HEADER_BYTES + 8 * table.len() as u64;
        for (span, object) in spans.iter().zip(self.extents.len() as u64..) {
            table.extend([span.address, span.size, object]);
        }
        let records_start = (HEADER_BYTES + 8 * table.len() as u64).next_multiple_of(16);
        let header = [
            0,
            self.shadow_words,
            spans_start,
            spans.len() as u64,
            records_start,
        ];
        let mut bytes: Vec<u8> =
            (header.iter().flat_map(|&it| (it as u32).to_le_bytes())).collect();
        bytes.resize(HEADER_BYTES as usize, 0);
        bytes.extend(table.into_iter().flat_map(u64::to_le_bytes));
        let size = records_start + self.record_bytes();
        bytes.resize(size as usize, 0);

        let (staged, buffer) = (
            live.heap().scratch(size)?,
            live.heap().buffer(size, Usage::Device)?,
        );
        staged.write(0, &bytes)?;
        copy(live, staged, buffer.clone())?;
        Ok(Run {
            buffer,
            readback: None,
            spans,
            _reachable: held.into_iter().map(|(_, memory, _)| memory).collect(),
        })
    }

    /// Records the reading of the records, after the last dispatch.
    pub fn end(&self, live: &Live, run: &mut Run) -> Result<()> {
        let bytes = self.record_bytes();
        let readback = run.readback.insert(live.heap().readback(bytes)?).clone();
        copy(
            live,
            run.buffer.slice(run.buffer.size() - bytes, bytes),
            readback,
        )
    }

    /// Reports what a run has found, if it has finished. The device must be live.
    pub fn report(&self, run: &Run) -> Result<()> {
        let Some(readback) = &run.readback else {
            return Ok(());
        };
        let mut bytes = vec![0; readback.size() as usize];
        readback.read(0, &mut bytes)?;
        let records = self.checks().sites.iter().zip(bytes.as_chunks().0);
        let failed: Vec<_> = records
            .filter_map(|(site, record)| Some((site, Record::read(record)?)))
            .collect();
        let scene = Scene {
            subject: self,
            spans: &run.spans,
        };
        journal::add_launch(scene.findings(failed));
        Ok(())
    }
}

fn copy(live: &Live, from: Buffer, to: Buffer) -> Result<()> {
    let extent = Extent::linear(from.size());
    let [from, to] = [from, to].map(|buffer| Place::Linear(buffer, extent.packed()));
    vulkan::copy(live, live.stream(), &from, &to, extent)?;
    Ok(())
}
