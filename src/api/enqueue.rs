//! The arguments that every `clEnqueue*` call has.

use std::sync::Arc;

use smallvec::SmallVec;

use super::prelude::*;
use crate::runtime::engine::command::{Command, Nothing};
use crate::runtime::engine::{Dependency, Progress};
use crate::runtime::event::Event;
use crate::runtime::queue::{Queue, Submission};

/// A command's wait list, and the place for its event.
pub struct Events {
    count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
}

impl Events {
    /// # Safety
    ///
    /// `wait_list` is null or points to `count` handles, and `event` is null or valid for writing,
    /// until the call returns.
    pub unsafe fn new(count: cl_uint, wait_list: *const cl_event, event: *mut cl_event) -> Self {
        Self {
            count,
            wait_list,
            event,
        }
    }
}

pub struct Enqueue {
    queue: Arc<Queue>,
    wait_list: SmallVec<[Dependency; 2]>,
    event: *mut cl_event,
}

impl Enqueue {
    pub fn new(queue: cl_command_queue, events: Events) -> Result<Self> {
        Self::on(Queue::from_handle(queue)?, events)
    }

    pub fn on(queue: Arc<Queue>, events: Events) -> Result<Self> {
        let (count, wait_list, event) = (events.count, events.wait_list, events.event);
        ensure!(
            wait_list.is_null() == (count == 0),
            CL_INVALID_EVENT_WAIT_LIST,
            "the wait list is {wait_list:p} and its length is {count}"
        );
        let mut call = Self {
            queue,
            wait_list: SmallVec::new(),
            event,
        };
        // SAFETY: guaranteed to `Events::new`.
        for &handle in unsafe { array(wait_list, count) } {
            let event = Event::from_handle(handle)
                .map_err(|error| error.with_code(CL_INVALID_EVENT_WAIT_LIST))?;
            ensure!(
                Arc::ptr_eq(event.context(), call.queue.context()),
                CL_INVALID_CONTEXT,
                "event {handle:p} is not of the queue's context"
            );
            call.wait_list
                .push(Dependency::listed(event.progress().clone()));
        }
        Ok(call)
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// For the calls that are specified to do so.
    pub fn refuse_failed_events(&self) -> Result<()> {
        ensure!(
            self.wait_list.iter().all(|one| one.progress.status() >= 0),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event in the wait list has failed"
        );
        Ok(())
    }

    pub fn submit(
        self,
        kind: cl_command_type,
        blocking: bool,
        command: impl Command,
    ) -> Result<()> {
        self.submit_with(kind, blocking, |_| Box::new(command))
    }

    /// For a call that does not block. `None` only takes its place in the queue.
    pub fn submit_optional(
        self,
        kind: cl_command_type,
        command: Option<impl Command>,
    ) -> Result<()> {
        match command {
            Some(command) => self.submit(kind, false, command),
            None => self.submit(kind, false, Nothing),
        }
    }

    /// `make` is shown the progress of the command that it makes.
    pub fn submit_with(
        self,
        kind: cl_command_type,
        blocking: bool,
        make: impl FnOnce(&Arc<Progress>) -> Box<dyn Command>,
    ) -> Result<()> {
        let Self {
            queue,
            wait_list,
            event,
        } = self;
        let has_event = !event.is_null();
        let progress = queue.new_progress(has_event);
        // The handle comes first: once the command is submitted, the call must not fail.
        let handle = match has_event {
            true => Event::of_command(&queue, kind, progress.clone()).publish()?,
            false => std::ptr::null_mut(),
        };
        let submission = Submission {
            kind,
            command: make(&progress),
            wait_list,
            blocking,
            has_event,
        };
        if let Err(error) = queue.submit(&progress, submission) {
            if has_event {
                Event::release(handle)?;
            }
            return Err(error);
        }
        // SAFETY: guaranteed to `Events::new`.
        unsafe { store(event, handle) };
        Ok(())
    }
}
