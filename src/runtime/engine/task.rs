//! A command on its way from its queue to completion.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::command::{Command, Epilogue, Needs};
use super::{Progress, Scheduler};
use crate::cl::*;
use crate::error::{Error, Result, ensure};
use crate::runtime::queue::Queue;
use crate::trace;
use crate::vulkan::clock::{self, Mark};
use crate::vulkan::{self, Live};

pub struct Dependency {
    pub progress: Arc<Progress>,
    /// It is in the wait list, so its failure is passed on. The queue's own order passes on none.
    pub listed: bool,
}

impl Dependency {
    pub fn listed(progress: Arc<Progress>) -> Self {
        Self {
            progress,
            listed: true,
        }
    }
}

pub struct Task {
    /// Dropped before the queue, which keeps the device.
    command: Box<dyn Command>,
    kind: cl_command_type,
    needs: Needs,
    dependencies: SmallVec<[Dependency; 2]>,
    /// How many of the dependencies are known to meet `needs`.
    met: usize,
    /// The command has been told that its turn has come.
    had_turn: bool,
    /// It has stopped waiting for a dependency, because its device is lost.
    stranded: bool,
    /// The application learns of a failure from an event or from the call's result.
    pub(super) watched: bool,
    pub(super) progress: Arc<Progress>,
    queue: Arc<Queue>,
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

impl Task {
    pub fn new(
        queue: Arc<Queue>,
        progress: Arc<Progress>,
        kind: cl_command_type,
        command: Box<dyn Command>,
        dependencies: SmallVec<[Dependency; 2]>,
        watched: bool,
    ) -> Box<Self> {
        let needs = command.needs();
        Box::new(Self {
            command,
            kind,
            needs,
            dependencies,
            met: 0,
            had_turn: false,
            stranded: false,
            watched,
            progress,
            queue,
        })
    }

    pub(super) fn scheduler(&self) -> &Arc<Scheduler> {
        self.queue.engine().scheduler()
    }

    /// The first dependency that is not far enough, and whether its being recorded would do.
    pub(super) fn blocker(&mut self) -> Option<(Arc<Progress>, bool)> {
        loop {
            let ordered = self.needs != Needs::Completion;
            while let Some(Dependency { progress, .. }) = self.dependencies.get(self.met) {
                if !progress.is_ahead(ordered.then(|| self.scheduler())) {
                    if !self.is_stranded_by(progress) {
                        return Some((progress.clone(), ordered));
                    }
                    self.stranded = true;
                }
                self.met += 1;
            }
            if self.needs == Needs::HostMemory && self.scheduler().is_affecting_host() {
                (self.needs, self.met) = (Needs::Completion, 0);
                continue;
            }
            if !std::mem::replace(&mut self.had_turn, true) {
                let more = self.command.on_turn().into_iter();
                self.dependencies.extend(more.map(Dependency::listed));
            }
            if self.met == self.dependencies.len() {
                return None;
            }
        }
    }

    /// Whether the device is lost, and `blocker` need not end for that.
    pub(super) fn is_stranded_by(&self, blocker: &Progress) -> bool {
        self.scheduler().loss.is_reported() && blocker.is_foreign_to(self.scheduler())
    }

    pub(super) fn dependencies_are_over(&self) -> bool {
        self.dependencies
            .iter()
            .all(|dependency| dependency.progress.is_over())
    }

    fn check_dependencies(&self) -> Result<()> {
        let failed =
            |dependency: &Dependency| dependency.listed && dependency.progress.has_failed();
        ensure!(
            !self.dependencies.iter().any(failed),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event in the command's wait list has failed"
        );
        Ok(())
    }

    /// `None` if the command needs the device.
    pub(super) fn run_without_device(&mut self) -> Option<Result<()>> {
        if self.stranded {
            return Some(Err(vulkan::Error::Lost.into()));
        }
        if let Some(times) = self.progress.times() {
            times.submitted.set(clock::now());
        }
        let outcome = self.check_dependencies();
        outcome
            .and_then(|()| contained(|| self.command.run_without_device().transpose()))
            .transpose()
    }

    pub(super) fn run(&mut self, live: &Live) -> Result<()> {
        self.check_dependencies()?;
        live.device().working()?;
        if self.is_lengthy() {
            // Other commands can run meanwhile. If their batch fails, they do.
            let _ = live.stream().flush();
        }
        let times = self.progress.times();
        if let Some(times) = times {
            times.submitted.set(clock::now());
        }
        // A command that the host carries out is timed by the host.
        let times = times.filter(|_| self.command.needs() != Needs::Completion);
        let (start, end) = match times.is_some() && !self.queue.is_in_order() {
            true if self.dependencies_are_over() => (Mark::Start, Mark::End),
            true => (Mark::Between, Mark::End),
            false => (Mark::Between, Mark::Between),
        };
        contained(|| {
            if let Some(times) = times {
                self.command.prepare(live)?;
                live.stream().timestamp(times.started.clone(), start)?;
            }
            self.command.run(live)?;
            if let Some(times) = times {
                live.stream().timestamp(times.ended.clone(), end)?;
            }
            Ok(())
        })
    }

    pub(super) fn is_lengthy(&self) -> bool {
        self.command.is_lengthy()
    }

    pub(super) fn affects_host(&self) -> bool {
        self.command.affects_host()
    }

    /// The host's work after the device's.
    pub(super) fn finish(&mut self, live: &Live) -> Result<()> {
        self.check_dependencies()?;
        contained(|| self.command.finish(live))
    }

    pub(super) fn take_epilogue(&mut self) -> Option<Epilogue> {
        self.command.take_epilogue()
    }

    /// Gives the command its final status.
    pub(super) fn conclude(&self, outcome: &Result<()>) {
        match outcome {
            _ if self.progress.is_over() => {}
            Ok(()) => self.close_times(),
            Err(error) if error.code() == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {}
            Err(error) => {
                log::warn!("a command has failed: {error}");
                if !self.watched {
                    self.queue.note_failure(error);
                }
            }
        }
        self.progress
            .resolve(outcome.as_ref().map_or_else(Error::code, |()| CL_COMPLETE));
    }

    /// Takes the host's word for the times that the device did not give.
    fn close_times(&self) {
        let Some(times) = self.progress.times() else {
            return;
        };
        let started = times.started.get().max(times.submitted.get());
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
            trace::span(
                &self.scheduler().adapter().name,
                category,
                name,
                started,
                ended,
            );
        }
    }
}

fn command_name(kind: cl_command_type) -> &'static str {
    match kind {
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE => "read",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE => "write",
        CL_COMMAND_FILL_BUFFER | CL_COMMAND_FILL_IMAGE | CL_COMMAND_SVM_MEMFILL => "fill",
        CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP => "map",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_MIGRATE_MEM_OBJECTS | CL_COMMAND_SVM_MIGRATE_MEM => "migrate",
        CL_COMMAND_COPY_BUFFER
        | CL_COMMAND_COPY_BUFFER_RECT
        | CL_COMMAND_COPY_IMAGE
        | CL_COMMAND_COPY_IMAGE_TO_BUFFER
        | CL_COMMAND_COPY_BUFFER_TO_IMAGE
        | CL_COMMAND_SVM_MEMCPY => "copy",
        CL_COMMAND_COMMAND_BUFFER_KHR => "command buffer",
        CL_COMMAND_SVM_FREE => "free",
        _ => "synchronize",
    }
}
