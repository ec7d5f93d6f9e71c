//! Command queues. A queue only says what each command depends on; its device's engine runs them.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::context::Context;
use super::device::Device;
use super::engine::command::{Addresses, Command};
use super::engine::{Dependency, Engine, Job, Progress, Source, Task, Times};
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::registry::{Handle, object};
use crate::trace;

/// The properties that every device's queues can have.
pub const SUPPORTED_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub struct Queue {
    handle: Handle,
    source: Arc<Source>,
    engine: Arc<Engine>,
    device: Arc<Device>,
    context: Arc<Context>,
    properties: AtomicU64,
    /// As the application gave it.
    property_list: Vec<cl_queue_properties>,
    order: Mutex<Order>,
}

#[derive(Default)]
struct Order {
    /// What every later command follows: the last command, or out of order the last barrier.
    fence: Option<Arc<Progress>>,
    /// Out of order, the commands since the last barrier. They may be unfinished when `fence` is
    /// over.
    loose: Vec<Arc<Progress>>,
}

/// A command with what the application said about it.
pub struct Submission {
    pub kind: cl_command_type,
    pub command: Box<dyn Command>,
    pub wait_list: SmallVec<[Dependency; 2]>,
    pub blocking: bool,
    pub has_event: bool,
}

object!(Queue, Queue);

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let engine = context.engines()[context.position(&device)?].clone();
        Ok(Arc::new(Self {
            handle: Handle::default(),
            source: engine.new_source()?,
            engine,
            device,
            context,
            properties: AtomicU64::new(properties),
            property_list,
            order: Mutex::default(),
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Turns `properties` on or off, and returns those from before.
    pub fn set_properties(
        &self,
        properties: cl_command_queue_properties,
        on: bool,
    ) -> cl_command_queue_properties {
        match on {
            true => self.properties.fetch_or(properties, Relaxed),
            false => self.properties.fetch_and(!properties, Relaxed),
        }
    }

    pub fn property_list(&self) -> &[cl_queue_properties] {
        &self.property_list
    }

    pub fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub fn is_profiling(&self) -> bool {
        self.properties() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    /// The progress of a command that is about to be submitted.
    pub fn new_progress(&self, has_event: bool) -> Arc<Progress> {
        let timed = has_event && self.is_profiling() || trace::enabled();
        Progress::of_command(&self.source, timed.then(Times::from_now))
    }

    pub fn submit(
        self: &Arc<Self>,
        progress: &Arc<Progress>,
        submission: Submission,
    ) -> Result<()> {
        let Submission {
            kind,
            command,
            wait_list: mut dependencies,
            blocking,
            has_event,
        } = submission;
        self.place(progress, kind, &mut dependencies);
        let mut addresses = Addresses::default();
        command.note_addresses(&mut addresses);
        let owner: Arc<dyn Any + Send + Sync> =
            match self.context.leases().issue(addresses, progress) {
                Some(lease) => Arc::new((lease, self.clone())),
                None => self.clone(),
            };
        let job = Job::new(command, kind, self.is_in_order(), owner);
        let task = Task::new(job, progress.clone(), dependencies, has_event || blocking);
        self.source.start(task, blocking)?;
        if !blocking {
            return Ok(());
        }
        let status = progress.wait();
        self.take_failure()?;
        match status {
            CL_COMPLETE => Ok(()),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
                bail!(status, "an event in the wait list has failed")
            }
            _ => bail!(status, "the command has failed"),
        }
    }

    /// Makes the command the queue's latest, and adds what that makes it depend on.
    fn place(
        &self,
        progress: &Arc<Progress>,
        kind: cl_command_type,
        dependencies: &mut SmallVec<[Dependency; 2]>,
    ) {
        let in_order = self.is_in_order();
        let follows_all = in_order
            || matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && dependencies.is_empty();
        let implied = |progress| Dependency {
            progress,
            listed: false,
        };

        let Order { fence, loose } = &mut *self.order.lock();
        if follows_all && !loose.is_empty() {
            dependencies.extend(loose.drain(..).map(implied));
        }
        let previous = if in_order || kind == CL_COMMAND_BARRIER {
            fence.replace(progress.clone())
        } else {
            if loose.len() == loose.capacity() {
                // Doubling the room after each scan keeps the cost of scans constant per entry.
                loose.retain(|earlier| !earlier.is_over());
                loose.reserve(loose.len());
            }
            loose.push(progress.clone());
            fence.clone()
        };
        dependencies.extend(previous.map(implied));
    }

    pub fn flush(&self) -> Result<()> {
        self.source.flush().map_err(as_resource_error)
    }

    pub fn finish(&self) -> Result<()> {
        let order = self.order.lock();
        let unfinished: SmallVec<[_; 1]> = order
            .loose
            .iter()
            .rev()
            .chain(&order.fence)
            .cloned()
            .collect();
        drop(order);
        for progress in unfinished {
            progress.wait();
        }
        self.take_failure()?;
        ensure!(
            !self.engine.is_lost(),
            CL_OUT_OF_RESOURCES,
            "the device is lost"
        );
        Ok(())
    }

    fn take_failure(&self) -> Result<()> {
        (self.source.take_failure()).map_or(Ok(()), |error| Err(as_resource_error(error)))
    }
}

/// The same cause with one of the two codes that flushing and finishing may give.
fn as_resource_error(error: Error) -> Error {
    let code = match error.code() {
        CL_OUT_OF_HOST_MEMORY => CL_OUT_OF_HOST_MEMORY,
        _ => CL_OUT_OF_RESOURCES,
    };
    Error::new(
        code,
        format!("an enqueued command has failed: {}", error.cause()),
    )
}
