//! Events: the application's view of a command's progress, or progress that it sets itself.

use std::sync::Arc;

use super::context::Context;
use super::engine::{Progress, Times};
use super::queue::Queue;
use crate::cl::*;
use crate::error::{Result, bail, ensure};
use crate::registry::{Handle, object};

pub struct Event {
    handle: Handle,
    kind: cl_command_type,
    /// Its queue was profiling.
    profiled: bool,
    progress: Arc<Progress>,
    source: Source,
}

enum Source {
    Queue(Arc<Queue>),
    Context(Arc<Context>),
}

object!(Event, Event);

impl Event {
    pub fn of_command(
        queue: &Arc<Queue>,
        kind: cl_command_type,
        progress: Arc<Progress>,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            kind,
            profiled: queue.is_profiling(),
            progress,
            source: Source::Queue(queue.clone()),
        })
    }

    /// A user event, or one that stands for another API's.
    pub fn outside_queues(context: Arc<Context>, kind: cl_command_type) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            kind,
            profiled: false,
            progress: context.engines()[0].manual_progress(),
            source: Source::Context(context),
        })
    }

    pub fn kind(&self) -> cl_command_type {
        self.kind
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// `None` if it is no command's.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.source {
            Source::Queue(queue) => Some(queue),
            Source::Context(_) => None,
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.source {
            Source::Queue(queue) => queue.context(),
            Source::Context(context) => context,
        }
    }

    pub fn status(&self) -> cl_int {
        match self.source {
            Source::Queue(_) => self.progress.poll(),
            Source::Context(_) => self.progress.status(),
        }
    }

    pub fn set_status(&self, status: cl_int) -> Result<()> {
        ensure!(
            self.kind == CL_COMMAND_USER,
            CL_INVALID_EVENT,
            "the event is not a user event"
        );
        ensure!(
            status <= CL_COMPLETE,
            CL_INVALID_VALUE,
            "status {status} is neither CL_COMPLETE nor an error"
        );
        ensure!(
            self.progress.resolve(status),
            CL_INVALID_OPERATION,
            "the event's status is already set"
        );
        Ok(())
    }

    pub fn times(&self) -> Result<&Times> {
        let Some(times) = self.progress.times().filter(|_| self.profiled) else {
            bail!(
                CL_PROFILING_INFO_NOT_AVAILABLE,
                "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE"
            );
        };
        ensure!(
            self.status() == CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the command has not completed"
        );
        Ok(times)
    }
}

impl Drop for Event {
    /// Nobody can set a user event that is gone, so what waits for it fails and is freed.
    fn drop(&mut self) {
        if self.kind == CL_COMMAND_USER && self.progress.resolve(CL_INVALID_EVENT) {
            log::info!("a user event was released without being set; what waits for it fails");
        }
    }
}
