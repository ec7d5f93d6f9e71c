//! The threads that do what no thread of the application is doing.
//!
//! A worker can be busy for long: in a wait for one stream, a large transfer or the application's
//! code. So whenever there is work and no worker is idle, another starts. A worker ends after it
//! has been idle for a while beside another.
//!
//! Commands that nothing waits for must finish too. So one worker wakes every [`TICK`], and has a
//! stream's commands submitted and completed if no new one has come since the last. Waking a thread
//! costs more than a launch, so the ticks go on for a while after the last command.

use std::sync::Arc;
use std::time::Duration;

use super::progress::Progress;
use super::shift::Shift;
use super::state::{State, Stream};
use super::{Device, Scheduler, Urgency};
use crate::error::Result;
use crate::ticket::{MAX_STREAMS, Ticket};

const TICK: Duration = Duration::from_millis(1);
const QUIET_TICKS: u32 = 20;
/// How long a worker stays while another is idle too.
const SPARE_TIME: Duration = Duration::from_millis(200);
const MAX_WORKERS: usize = if cfg!(test) { 4 } else { 2 * MAX_STREAMS };

enum Job<D: Device> {
    CheckLoss,
    Tend(Ticket),
    RunReady,
    RunLengthy(Arc<Progress<D>>),
    Sweep,
}

impl<D: Device> State<D> {
    /// Makes this thread the tender of an open stream, and gives the first flight's batch.
    pub fn claim(&mut self, index: usize) -> Option<Ticket> {
        let stream = &mut self.streams[index];
        stream.is_open().then(|| {
            stream.is_tended = true;
            Ticket {
                stream: index,
                serial: stream.flights[0].serial,
            }
        })
    }

    fn has_job(&mut self) -> bool {
        self.may_be_lost
            || self.runners == 0 && !self.ready.is_empty()
            || !self.ready_and_lengthy.is_empty()
            || self.streams_in_use().iter().any(Stream::is_due)
    }

    fn needs_ticks(&mut self) -> bool {
        self.streams_in_use().iter().any(Stream::is_untended)
    }

    /// Call it only if [`Self::has_job`] holds.
    fn take_job(&mut self) -> Job<D> {
        if std::mem::take(&mut self.may_be_lost) {
            return Job::CheckLoss;
        }
        if self.runners == 0 && !self.ready.is_empty() {
            self.runners += 1;
            return Job::RunReady;
        }
        let due = self.streams_in_use().iter().position(Stream::is_due);
        match due.and_then(|stream| self.claim(stream)) {
            Some(first) => Job::Tend(first),
            None => Job::RunLengthy(self.ready_and_lengthy.pop_front().expect("there is a job")),
        }
    }

    /// Makes each stream due on which nothing has happened since the last tick. Returns whether any
    /// stream is active, and whether flights are piling up on one: being added while none lands.
    fn tick(&mut self) -> (bool, bool) {
        let (mut is_active, mut piles_up) = (false, false);
        for stream in self.streams_in_use() {
            let has_departed = std::mem::take(&mut stream.has_departed);
            let has_landed = std::mem::take(&mut stream.has_landed);
            is_active |= has_departed || stream.is_untended();
            match (stream.is_untended() && !has_landed, has_departed) {
                (true, true) => piles_up = true,
                (true, false) => stream.expect_all(),
                (false, _) => {}
            }
        }
        (is_active, piles_up)
    }
}

impl<D: Device> Scheduler<D> {
    /// Calls a worker if there is work for one. Every change that may leave some ends with this.
    pub(super) fn summon(&self, state: &mut State<D>) {
        while let Some(watcher) = state.watchers.pop() {
            watcher.raise();
        }
        let is_wanted = !state.pool.is_called
            && (state.has_job()
                || !state.pool.is_ticking && state.runners == 0 && state.needs_ticks());
        let pool = &mut state.pool;
        if !is_wanted || pool.is_stopped {
            return;
        }
        if pool.idle > 0 {
            pool.is_called = true;
            self.called.notify_one();
        } else if pool.threads.len() < MAX_WORKERS {
            // If none can start, the work is left to the first that comes back.
            let _ = self.hire(state);
        }
    }

    /// Starts a worker, which looks for work at once.
    pub(super) fn hire(&self, state: &mut State<D>) -> Result<()> {
        let this = self.this.upgrade().expect("the caller holds the scheduler");
        let pool = &mut state.pool;
        let name = pool
            .threads
            .last_key_value()
            .map_or(0, |(last, _)| last + 1);
        let thread = self.device.spawn(Box::new(move || this.work(name)))?;
        pool.threads.insert(name, thread);
        pool.idle += 1;
        pool.is_called = true;
        Ok(())
    }

    fn work(&self, name: u64) {
        // `Some` while this is the worker that ticks, with the number of ticks without activity.
        let mut quiet = None;
        let mut is_new = true;
        while let Some((job, pass)) = self.next_job(name, &mut quiet, std::mem::take(&mut is_new)) {
            let mut shift = Shift::with(self, Some(pass));
            match job {
                Job::CheckLoss => {
                    drop(shift);
                    self.check_loss();
                    continue;
                }
                Job::RunLengthy(progress) => {
                    shift.resume(&progress);
                    continue;
                }
                Job::Tend(first) => shift.tend(first, Some(Urgency::default())),
                Job::Sweep => _ = shift.sweep(),
                Job::RunReady => shift.is_runner = true,
            }
            shift.run_ready(|| false);
        }
    }

    /// `None` once the scheduler has stopped, or this worker is spare.
    fn next_job(
        &self,
        name: u64,
        quiet: &mut Option<u32>,
        is_new: bool,
    ) -> Option<(Job<D>, D::Pass)> {
        let mut state = self.state.lock();
        state.pool.idle -= usize::from(is_new);
        let (mut is_late, mut piles_up) = (false, false);
        while !state.pool.is_stopped {
            state.pool.is_called = false;
            let is_wanted = state.has_job() || !state.pool.is_ticking && state.needs_ticks();
            if is_late && quiet.is_none() && !is_wanted && state.pool.idle > 0 {
                state.pool.threads.remove(&name);
                return None;
            }
            if quiet.is_none() && !state.pool.is_ticking {
                (*quiet, state.pool.is_ticking) = (Some(0), true);
            }
            if let Some(count) = quiet.as_mut().filter(|_| is_late) {
                let is_active;
                (is_active, piles_up) = state.tick();
                *count = if is_active { 0 } else { *count + 1 };
            }
            let has_job = state.has_job();
            // Without a pass the process is exiting. Waiting for one would hold up a late `stop`.
            let pass = (has_job || piles_up).then(|| self.device.try_enter());
            if let Some(Some(pass)) = pass {
                if !has_job {
                    return Some((Job::Sweep, pass));
                }
                state.pool.is_ticking &= quiet.take().is_none();
                let job = state.take_job();
                self.summon(&mut state);
                return Some((job, pass));
            }
            if quiet.take_if(|count| *count >= QUIET_TICKS).is_some() {
                state.pool.is_ticking = false;
            }
            let timeout = match quiet.is_some() || has_job {
                true => Some(TICK),
                false => (state.pool.threads.len() > 1).then_some(SPARE_TIME),
            };
            state.pool.idle += 1;
            (state, is_late) = state.wait(&self.called, timeout);
            state.pool.idle -= 1;
        }
        None
    }

    /// Ends the workers. No command is left.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.pool.is_stopped = true;
        let threads = std::mem::take(&mut state.pool.threads);
        // These hold the scheduler, which holds them, so they would never be freed.
        let stale = (
            std::mem::take(&mut state.ready),
            std::mem::take(&mut state.ready_and_lengthy),
            state.streams.each_mut().map(|stream| stream.blocker.take()),
        );
        drop(state);
        drop(stale);
        self.called.notify_all();
        threads.into_values().for_each(D::join);
    }
}
