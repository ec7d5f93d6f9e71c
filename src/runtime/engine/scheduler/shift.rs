//! A *shift* is a stretch of time in which one thread does the scheduler's work: it runs commands
//! and lands flights. The commands that it finishes are dropped at its end, when it holds no lock.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::super::sync::thread_local;
use super::progress::{Progress, Task};
use super::state::Flight;
use super::{Batches, Device, Needs, Report, Scheduler, Slot, Urgency, Work};
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::error::{Error, Result};
use crate::lock;
use crate::ticket::{MAX_STREAMS, Ticket};

/// The most commands that one shift runs. Finished commands are dropped only at its end, and a
/// thread that has waited for one of them stays until then.
const MAX_RUNS: usize = 256;
/// How many flights are taken at once, so that landing seldom gets in the way of enqueueing.
const LANDED_AT_ONCE: usize = if cfg!(test) { 2 } else { 32 };

thread_local! {
    /// This thread is disposing of commands, and may be inside a destructor callback.
    static DISPOSING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_disposing() -> bool {
    DISPOSING.with(Cell::get)
}

/// Dropping it disposes of the commands that it has finished, which can call the application or
/// destroy the device. So hold no lock then.
pub(super) struct Shift<'a, D: Device> {
    scheduler: &'a Scheduler<D>,
    pass: Option<D::Pass>,
    /// It counts among `State::runners`, so no worker is called for commands that become ready.
    pub is_runner: bool,
    /// The streams into which it has recorded parked commands.
    unflushed: [bool; MAX_STREAMS],
    finished: SmallVec<[Box<Task<D>>; 4]>,
    /// A task that is complete once its epilogue has run.
    last: Option<Box<Task<D>>>,
}

impl<'a, D: Device> Shift<'a, D> {
    pub fn new(scheduler: &'a Scheduler<D>) -> Self {
        Self::with(scheduler, Some(scheduler.device.enter()))
    }

    /// A shift without a pass, which can only give commands their final status.
    pub fn outside(scheduler: &'a Scheduler<D>) -> Self {
        Self::with(scheduler, None)
    }

    pub fn with(scheduler: &'a Scheduler<D>, pass: Option<D::Pass>) -> Self {
        Self {
            scheduler,
            pass,
            is_runner: false,
            unflushed: [false; MAX_STREAMS],
            finished: SmallVec::new(),
            last: None,
        }
    }

    pub fn conclude(&mut self, task: Box<Task<D>>, outcome: &Result<()>) {
        task.source().disposals.begin();
        self.scheduler.conclude_early(&task, outcome);
        self.finished.push(task);
    }

    /// Runs a task inside the call that enqueues it, so that the call can return any error.
    pub fn run_new(&mut self, task: Box<Task<D>>) -> Result<()> {
        self.run(task, true)
    }

    /// Runs a parked command, unless another thread has taken it or it must wait again.
    pub fn resume(&mut self, progress: &Progress<D>) {
        if !progress.is_lengthy() {
            self.become_runner();
        }
        if let Some(task) = progress.take_task().and_then(|task| task.park(true)) {
            let _ = self.run(task, false);
        }
    }

    fn become_runner(&mut self) {
        if !std::mem::replace(&mut self.is_runner, true) {
            self.scheduler.state.lock().runners += 1;
        }
    }

    /// Runs ready commands that are not lengthy, until `enough` holds. Says whether there were any.
    pub fn run_ready(&mut self, enough: impl Fn() -> bool) -> bool {
        let mut runs = 0;
        while runs < MAX_RUNS && self.last.is_none() && !enough() {
            let mut state = self.scheduler.state.lock();
            let Some(progress) = state.ready.pop_front() else {
                break;
            };
            state.runners += usize::from(!std::mem::replace(&mut self.is_runner, true));
            drop(state);
            self.resume(&progress);
            runs += 1;
        }
        runs > 0
    }

    /// Runs a task that waits for no dependency, or holds it if its stream has no room.
    fn run(&mut self, mut task: Box<Task<D>>, is_new: bool) -> Result<()> {
        let (scheduler, device) = (self.scheduler, &self.scheduler.device);
        if task.is_stranded {
            let outcome = Err(Error::new(CL_OUT_OF_RESOURCES, "the device is lost"));
            task.is_watched |= is_new;
            self.conclude(task, &outcome);
            return outcome;
        }
        let on_host = !task.has_unfinished()
            && (task.work.needs() == Needs::Completion || task.work.stay_on_host());

        let (seat, streams) = (task.source().seat, device.streams());
        let mut state = scheduler.state.lock();
        if !on_host && let Some(stream) = state.lacks_room(seat, streams) {
            state.hold(seat, task);
            scheduler.summon(&mut state);
            self.unflushed[stream] = true;
            return Ok(());
        }
        let stream = state.admit(seat, streams);
        drop(state);

        let slot = Slot {
            stream,
            after: task.tickets(),
            on_host,
        };
        let Report {
            outcome,
            batches,
            nanoseconds,
        } = device.run(&mut task, &slot);
        task.is_watched |= is_new && outcome.is_err();
        task.forget_finished();
        let earlier = slot.after.iter().filter(|ticket| ticket.stream == stream);
        let tickets = earlier.chain(batches.map(|(_, last)| last));
        let mut serial = tickets.map(|ticket| ticket.serial).max().unwrap_or(0);
        let affects_host = task.work.affects_host();

        let mut state = scheduler.state.lock();
        // This is decided under the lock. Otherwise the last dependency could land just before this
        // becomes a flight, and nothing would land it in turn.
        if batches.is_none() && !task.has_unfinished() {
            state.discharge(seat);
            scheduler.summon(&mut state);
            drop(state);
            let outcome = outcome.and_then(|()| self.finish(&mut task, None));
            task.is_watched |= is_new && outcome.is_err();
            self.follow_up(task, &outcome);
            return outcome;
        }
        if affects_host {
            scheduler.host_effects.fetch_add(1, SeqCst);
        }
        if batches.is_none() && slot.after.iter().any(|ticket| ticket.stream != stream) {
            // Place it behind this stream's flights. Ahead of them it would hold them up while it
            // waits for the other stream, which may itself be waiting for one of them.
            serial = serial.max(state.streams[stream].last_serial());
        }
        let (progress, ticket) = (task.progress().clone(), Ticket { stream, serial });
        let has_more = outcome.is_ok() && task.work.has_more();
        if has_more {
            // Once the lock is gone, another thread may land it and park it again.
            progress.departed_in_part(ticket);
        }
        let is_straggler = !is_new || has_more;
        if is_straggler {
            state.seats[seat].straggler = Arc::downgrade(&progress);
        }
        let flight = Flight {
            task,
            serial,
            batches,
            outcome: outcome.clone(),
            affects_host,
            nanoseconds,
        };
        state.depart(stream, flight, || device.now());
        scheduler.summon(&mut state);
        drop(state);
        if !has_more {
            progress.departed(ticket, outcome.is_err());
        }
        // The application may have flushed while the command was parked.
        self.unflushed[stream] |= is_straggler;
        outcome
    }

    /// Tends a stream if it is [open](super::state::Stream::is_open), and says whether it was.
    pub fn try_tend(&mut self, stream: usize, urgency: Option<Urgency>) -> bool {
        let mut state = self.scheduler.state.lock();
        let first = state.claim(stream);
        drop(state);
        first.map(|first| self.tend(first, urgency)).is_some()
    }

    /// Lands what has ended on a stream that this thread has claimed, and gives the stream back.
    /// With an urgency it first waits for the first flight.
    pub fn tend(&mut self, first: Ticket, urgency: Option<Urgency>) {
        let device = &self.scheduler.device;
        let mut done = None;
        if let Some(urgency) = urgency {
            match device.wait(self.pass(), first, urgency) {
                Ok(is_done) => done = is_done.then_some(first.serial),
                Err(error) => self.fail_flights(first.stream, &error),
            }
        }
        if self.land(first.stream, done).1 {
            // The next flight waits for one of another stream, which has usually ended too.
            self.sweep();
        }
    }

    /// Lands what has ended on every open stream, and says whether there was any.
    pub fn sweep(&mut self) -> bool {
        let (mut any, mut more) = (false, true);
        while std::mem::take(&mut more) {
            let (mut has_landed, mut is_blocked) = (false, false);
            let count = self.scheduler.state.lock().streams_in_use().len();
            for stream in 0..count {
                if self.scheduler.state.lock().claim(stream).is_some() {
                    let (landed, blocked) = self.land(stream, None);
                    (has_landed, is_blocked) = (has_landed | landed, is_blocked | blocked);
                }
            }
            let mut state = self.scheduler.state.lock();
            let streams = state.streams_in_use().iter();
            let was_blocked = streams.filter(|one| one.blocker.is_some()).count() > 0;
            more = has_landed && (is_blocked || was_blocked);
            any |= has_landed;
            if !more {
                self.scheduler.summon(&mut state);
            }
        }
        any
    }

    /// Lands the ended flights of a stream that this thread has claimed, and gives the stream back.
    /// `done` is a batch that is known to have ended. Returns whether any flight landed, and
    /// whether the next one waits for a flight of another stream. In that case the caller must call
    /// `summon`.
    fn land(&mut self, stream: usize, mut done: Option<u64>) -> (bool, bool) {
        let (scheduler, device) = (self.scheduler, &self.scheduler.device);
        let mut pending = None;
        let (mut first_seat, mut count) = (None, 0);
        let mut ended = SmallVec::<[Flight<D>; 2]>::new();
        let (mut state, blocker) = loop {
            let mut state = scheduler.state.lock();
            let mut blocker = None;
            // A flight's dependencies on its own stream are ahead of it.
            while ended.len() < LANDED_AT_ONCE
                && let Some(first) = state.streams[stream].flights.front()
                && done >= Some(first.serial)
            {
                blocker = first.task.unfinished_beside(stream);
                if blocker.is_some() {
                    break;
                }
                let seat = first.task.source().seat;
                count += u64::from(*first_seat.get_or_insert(seat) == seat);
                ended.push(state.land(stream));
            }
            if !ended.is_empty() {
                state.runners += usize::from(!std::mem::replace(&mut self.is_runner, true));
                drop(state);
                ended.drain(..).for_each(|flight| self.receive(flight));
                continue;
            }
            let first = state.streams[stream].flights.front();
            let serial = match first.map(|first| first.serial) {
                Some(serial) if blocker.is_none() && pending != Some(serial) => serial,
                _ => break (state, blocker),
            };
            drop(state);
            match device.is_done(self.pass(), Ticket { stream, serial }) {
                true => done = Some(serial),
                false => pending = Some(serial),
            }
        };
        if let Some(seat) = first_seat {
            state.charge(stream, seat, count, || device.now());
        }
        let blocker = blocker.map(|(progress, ticket)| {
            state.streams[ticket.stream].expect(ticket.serial);
            progress
        });
        let is_blocked = blocker.is_some();
        let earlier = std::mem::replace(&mut state.streams[stream].blocker, blocker);
        state.streams[stream].is_tended = false;
        if !is_blocked {
            scheduler.summon(&mut state);
        }
        drop(state);
        drop::<Option<Arc<_>>>(earlier);
        (first_seat.is_some(), is_blocked)
    }

    fn pass(&mut self) -> &mut D::Pass {
        (self.pass.as_mut()).expect("a shift that runs or lands has one")
    }

    fn finish(&mut self, task: &mut Task<D>, batches: Batches) -> Result<()> {
        self.scheduler.device.finish(self.pass(), task, batches)
    }

    fn receive(&mut self, mut flight: Flight<D>) {
        let finish = |()| self.finish(&mut flight.task, flight.batches);
        let outcome = flight.outcome.and_then(finish);
        if flight.affects_host {
            self.scheduler.host_effects.fetch_sub(1, SeqCst);
        }
        self.follow_up(flight.task, &outcome);
    }

    /// Takes a task on once all that it has started is done: to its next part, its epilogue or its
    /// end.
    fn follow_up(&mut self, task: Box<Task<D>>, outcome: &Result<()>) {
        match outcome {
            Ok(()) if task.work.has_more() => self.scheduler.leave_ready(task),
            Ok(()) if task.work.has_epilogue() => self.last = Some(task),
            _ => self.conclude(task, outcome),
        }
    }

    /// Fails the commands of a claimed stream when the device cannot be waited for. They may still
    /// be running, so they stay in flight, and keep their memory, until they are seen to have
    /// ended.
    fn fail_flights(&self, stream: usize, error: &Error) {
        let mut state = self.scheduler.state.lock();
        let mut failed = Vec::new();
        for flight in &mut state.streams[stream].flights {
            if !flight.task.progress().is_over() {
                flight.outcome = Err(error.clone());
                failed.push((flight.task.progress().clone(), flight.task.is_watched));
            }
        }
        drop(state);
        for (progress, is_watched) in failed {
            progress.fail(error, is_watched);
        }
    }

    fn dispose(&mut self) {
        lock::assert_none_held();
        // This comes first, since the other tasks' destructor callbacks may wait for the command.
        if let Some(task) = self.last.take() {
            self.scheduler.device.run_epilogue(task);
        }
        if self.finished.is_empty() {
            return;
        }
        let was_disposing = DISPOSING.with(|flag| flag.replace(true));
        self.scheduler.check_loss();
        let mut tasks = self.finished.drain(..).peekable();
        while let Some(source) = tasks.peek().map(|task| task.source().clone()) {
            let mut count = 0;
            while let Some(task) = tasks.next_if(|task| Arc::ptr_eq(task.source(), &source)) {
                self.scheduler.device.dispose(task);
                count += 1;
            }
            source.disposals.end(count);
        }
        DISPOSING.with(|flag| flag.set(was_disposing));
    }
}

impl<D: Device> Drop for Shift<'_, D> {
    fn drop(&mut self) {
        let scheduler = self.scheduler;
        for stream in (0..MAX_STREAMS).filter(|&stream| self.unflushed[stream]) {
            let _ = scheduler.device.flush(stream);
        }
        if self.is_runner {
            let mut state = scheduler.state.lock();
            state.runners -= 1;
            scheduler.summon(&mut state);
        }
        self.pass = None;
        self.dispose();
    }
}
