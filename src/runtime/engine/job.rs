//! A command with what the engine must know of its queue, and running it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::command::{Command, Epilogue};
use super::scheduler::Slot;
use crate::cl::*;
use crate::error::{Error, Result};
use crate::trace;
use crate::vulkan::Live;
use crate::vulkan::clock::{self, Mark, Stamp};

/// What is known of when a timed command ran.
pub struct Times {
    pub queued: u64,
    pub submitted: Stamp,
    pub started: Arc<Stamp>,
    pub ended: Arc<Stamp>,
}

pub struct Job {
    pub(super) command: Box<dyn Command>,
    pub(super) epilogue: Option<Epilogue>,
    kind: cl_command_type,
    is_in_order: bool,
    has_begun: bool,
    /// The nanoseconds that the device took for its parts before the latest.
    earlier_parts: u64,
    /// It keeps the engine, and so is dropped last.
    _owner: Arc<dyn Any + Send + Sync>,
}

/// A panic must not leave a command unfinished, or everything behind it would hang.
pub(super) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::new(
            CL_OUT_OF_RESOURCES,
            "clast failed internally while running a command",
        ))
    })
}

impl Times {
    pub fn from_now() -> Box<Self> {
        Box::new(Self {
            queued: clock::now(),
            submitted: Stamp::default(),
            started: Arc::default(),
            ended: Arc::default(),
        })
    }
}

impl Job {
    pub fn new(
        mut command: Box<dyn Command>,
        kind: cl_command_type,
        is_in_order: bool,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            epilogue: command.take_epilogue(),
            command,
            kind,
            is_in_order,
            has_begun: false,
            earlier_parts: 0,
            _owner: owner,
        }
    }

    pub(super) fn run(&mut self, live: &Live, slot: &Slot, times: Option<&Times>) -> Result<()> {
        live.device().working()?;
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if let Some(times) = times.filter(|_| is_first) {
            times.submitted.set(clock::now());
        }
        if self.command.is_lengthy() {
            // Other commands can run meanwhile. If their batch fails, they do.
            let _ = live.stream().flush();
        }
        // A command that the host carries out is timed by the host.
        let Some(times) = times.filter(|_| !slot.on_host) else {
            return contained(|| self.command.run(live));
        };
        let (start, end) = match self.is_in_order {
            true => (Mark::Between, Mark::Between),
            false if slot.after.is_empty() => (Mark::Start, Mark::End),
            false => (Mark::Between, Mark::End),
        };
        self.earlier_parts += times.ended.get().saturating_sub(times.started.get());
        contained(|| {
            self.command.prepare(live)?;
            live.stream().timestamp(times.started.clone(), start)?;
            self.command.run(live)?;
            Ok(live.stream().timestamp(times.ended.clone(), end)?)
        })
    }

    /// Takes the host's word for the times that the device did not give. A command that ran in
    /// parts is reported as if they had run without gaps, up to its end.
    pub(super) fn close_times(&self, times: &Times, device: &str) {
        let started = times.started.get().saturating_sub(self.earlier_parts);
        let started = started.max(times.submitted.get());
        let ended = match times.ended.get() {
            0 => clock::now(),
            ended => ended.max(started),
        };
        times.started.set(started);
        times.ended.set(ended);
        if trace::enabled() {
            let (category, name) = match self.command.kernel_name() {
                Some(name) => ("kernel", name),
                None => ("transfer", command_name(self.kind)),
            };
            trace::span(device, category, name, started, ended);
        }
    }
}

fn command_name(kind: cl_command_type) -> &'static str {
    match kind {
        CL_COMMAND_READ_BUFFER
        | CL_COMMAND_READ_BUFFER_RECT
        | CL_COMMAND_READ_IMAGE
        | CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL => "read",
        CL_COMMAND_WRITE_BUFFER
        | CL_COMMAND_WRITE_BUFFER_RECT
        | CL_COMMAND_WRITE_IMAGE
        | CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL => "write",
        CL_COMMAND_FILL_BUFFER
        | CL_COMMAND_FILL_IMAGE
        | CL_COMMAND_SVM_MEMFILL
        | CL_COMMAND_MEMFILL_INTEL => "fill",
        CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP => "map",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_MIGRATE_MEM_OBJECTS
        | CL_COMMAND_SVM_MIGRATE_MEM
        | CL_COMMAND_MIGRATEMEM_INTEL => "migrate",
        CL_COMMAND_COPY_BUFFER
        | CL_COMMAND_COPY_BUFFER_RECT
        | CL_COMMAND_COPY_IMAGE
        | CL_COMMAND_COPY_IMAGE_TO_BUFFER
        | CL_COMMAND_COPY_BUFFER_TO_IMAGE
        | CL_COMMAND_SVM_MEMCPY
        | CL_COMMAND_MEMCPY_INTEL => "copy",
        CL_COMMAND_COMMAND_BUFFER_KHR => "command buffer",
        CL_COMMAND_SVM_FREE => "free",
        _ => "synchronize",
    }
}
