//! Waiting for a command. The waiting thread finds what holds the command up, and does that work
//! itself unless another thread is at it. It never waits for the device on behalf of anything else.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use smallvec::SmallVec;

use super::super::sync::Signal;
use super::progress::{Cause, Progress, Stage};
use super::shift::{self, Shift};
use super::{Device, Scheduler, Source, Urgency};

/// What would move a command on.
enum Need<D: Device> {
    /// Nothing that this thread can do, so it sleeps.
    Patience,
    Run,
    /// Flights must land on this stream, up to this batch if it is known.
    Landing(usize, Option<u64>),
    Other(Arc<Progress<D>>),
}

/// A waiting thread, with what it waits for: its own command, what holds that up, and so on. Any
/// change of one of them wakes it.
struct Waiter<D: Device> {
    signal: Arc<Signal>,
    chain: SmallVec<[Arc<Progress<D>>; 2]>,
}

impl<D: Device> Waiter<D> {
    /// Adds to the chain, unless another thread already waits for `progress`: then it returns
    /// false, and leaves the rest of the chain to that thread. So a long chain is walked once,
    /// however many threads wait along it.
    fn push(&mut self, progress: &Arc<Progress<D>>) -> bool {
        let is_alone = progress.scheduler().device.is_only_thread();
        let waiters = &mut progress.inner.lock().waiters;
        let counts = |other: &Arc<Signal>| !is_alone || Arc::ptr_eq(other, &self.signal);
        if !self.chain.is_empty() && waiters.iter().any(counts) {
            return false;
        }
        waiters.push(self.signal.clone());
        self.chain.push(progress.clone());
        true
    }

    fn pop(&mut self) {
        let progress = self.chain.pop().expect("the caller has pushed");
        let mut inner = progress.inner.lock();
        match progress.is_over() {
            true => inner.waiters.clear(),
            false => (inner.waiters).retain(|other| !Arc::ptr_eq(other, &self.signal)),
        }
    }

    fn sleep(&self) {
        self.signal.sleep(None);
    }

    /// Takes one step for the last of the chain. It returns what holds that up, if anything.
    fn step(&self, urgency: Urgency) -> Option<Arc<Progress<D>>> {
        let (own, last) = (&self.chain[0], &self.chain[self.chain.len() - 1]);
        let scheduler = &**last.scheduler();
        match last.need() {
            Need::Other(other) => return Some(other),
            Need::Patience if last.is_over() => {}
            Need::Patience => self.sleep(),
            Need::Run => {
                let mut shift = Shift::new(scheduler);
                shift.resume(last);
                shift.run_ready(|| own.is_over());
            }
            Need::Landing(index, serial) => {
                let mut shift = Shift::new(scheduler);
                let mut state = scheduler.state.lock();
                if !last.needs_stream(index) {
                    return None;
                }
                if let Some(first) = state.claim(index) {
                    drop(state);
                    shift.tend(first, Some(urgency));
                    shift.run_ready(|| own.is_over());
                    return None;
                }
                // If the stream's tender leaves first, a worker takes over.
                let stream = &mut state.streams[index];
                serial.inspect(|&serial| stream.expect(serial));
                let blocker = stream.blocker().cloned();
                drop(state);
                let _ = scheduler.device.flush(index);
                drop(shift);
                if blocker.is_some() {
                    return blocker;
                }
                self.sleep();
            }
        }
        None
    }
}

impl<D: Device> Progress<D> {
    fn need(&self) -> Need<D> {
        let inner = self.inner.lock();
        match &inner.stage {
            Stage::Following(leader) if !leader.is_over() => Need::Other(leader.clone()),
            Stage::Away | Stage::Following(_) => Need::Patience,
            Stage::Parked(_, Cause::Behind(other)) if !other.is_over() => {
                Need::Other(other.clone())
            }
            Stage::Parked(_, Cause::Behind(_) | Cause::Ready) => Need::Run,
            Stage::Parked(_, Cause::Held(stream)) => Need::Landing(*stream, None),
            Stage::InFlight(ticket) => Need::Landing(ticket.stream, Some(ticket.serial)),
        }
    }

    /// Whether it still waits for that stream. This is asked again under the scheduler's lock, so
    /// that a thread whose flight has just landed does not go on to wait for a later one.
    fn needs_stream(&self, index: usize) -> bool {
        match self.inner.lock().stage {
            Stage::Parked(_, Cause::Held(stream)) => stream == index,
            Stage::InFlight(ticket) => ticket.stream == index,
            _ => false,
        }
    }

    /// Tends the stream that it is in flight on, if it is and that stream is open. Says whether it
    /// did. Most waits need no more than this, and so no [`Waiter`].
    fn land_in_person(&self, urgency: Urgency) -> bool {
        let scheduler = &**self.scheduler();
        let mut shift = Shift::new(scheduler);
        let mut state = scheduler.state.lock();
        let first = self.ticket().and_then(|ticket| state.claim(ticket.stream));
        drop(state);
        if let Some(first) = first {
            shift.tend(first, Some(urgency));
            shift.run_ready(|| self.is_over());
        }
        first.is_some()
    }

    /// Returns once it is over.
    pub fn await_end(self: &Arc<Self>) {
        if self.is_over() {
            return;
        }
        let urgency = Urgency {
            since: Some(Instant::now()),
            deadline: None,
        };
        while self.land_in_person(urgency) {
            if self.is_over() {
                return;
            }
        }
        let mut waiter = Waiter {
            signal: Arc::default(),
            chain: SmallVec::new(),
        };
        waiter.push(self);
        while !self.is_over() {
            if let Some(other) = waiter.step(urgency) {
                if waiter.push(&other) {
                    continue;
                }
                other.hurry();
                waiter.sleep();
            }
            if waiter.chain.len() > 1 {
                waiter.pop();
            }
        }
        while !waiter.chain.is_empty() {
            waiter.pop();
        }
    }

    /// Returns once all of its command is recorded, or is held up by something that only the
    /// application can end, such as a user event.
    pub fn await_record(self: &Arc<Self>) {
        let mut waiter = Waiter {
            signal: Arc::default(),
            chain: SmallVec::new(),
        };
        let is_pending = || !self.is_over() && !self.is_recorded();
        while is_pending() {
            let mut first = self.clone();
            while let Need::Other(other) = first.need() {
                first = other;
            }
            waiter.push(&first);
            match first.need() {
                _ if first.is_over() || !is_pending() => {}
                Need::Other(_) => {}
                _ if first.source().is_none() => return waiter.pop(),
                // Only the device is in its way.
                Need::Landing(..) => first.await_end(),
                Need::Run | Need::Patience => _ = waiter.step(Urgency::default()),
            }
            waiter.pop();
        }
    }

    /// Waits briefly for other threads to drop its source's finished commands, since applications
    /// expect their memory objects to be released when a wait returns.
    pub fn await_disposal(&self) {
        if let Some(source) = self.source()
            && !source.disposals.is_settled()
            && !shift::is_disposing()
        {
            source.disposals.settle();
        }
    }

    /// Moves it along as far as that takes no waiting.
    pub fn nudge(&self) {
        let scheduler = &**self.scheduler();
        if let Some(ticket) = self.ticket() {
            let mut shift = Shift::new(scheduler);
            // A batch that cannot be submitted fails its commands.
            let _ = scheduler.device.flush(ticket.stream);
            shift.try_tend(ticket.stream, None);
        } else if scheduler.device.is_only_thread() {
            scheduler.work_off(None);
        }
    }
}

impl<D: Device> Scheduler<D> {
    /// Does one round of all the work that there is, and says whether there was any. With a
    /// deadline it also waits for the device, until then at the latest.
    pub fn work_off(&self, deadline: Option<Instant>) -> bool {
        let urgency = deadline.map(|deadline| Urgency {
            since: None,
            deadline: Some(deadline),
        });
        let mut shift = Shift::new(self);
        let count = self.state.lock().streams_in_use().len();
        for stream in 0..count {
            let _ = self.device.flush(stream);
        }
        let mut any = false;
        for stream in 0..count {
            any |= shift.try_tend(stream, urgency);
        }
        any |= shift.run_ready(|| deadline.is_some_and(|deadline| Instant::now() >= deadline));
        drop(shift);

        let mut shift = Shift::new(self);
        let lengthy = self.state.lock().ready_and_lengthy.pop_front();
        any | lengthy.inspect(|progress| shift.resume(progress)).is_some()
    }

    /// Completes the commands that wait only for the device, so that they let go of their memory.
    /// Says whether there were any.
    pub fn drain(&self) -> bool {
        let sources = self.state.lock().sources();
        let total =
            |count: fn(&Source<D>) -> u64| sources.iter().map(|one| count(one)).sum::<u64>();
        let holds_any = |one: &Arc<Source<D>>| one.unfinished() > 0 || !one.disposals.is_settled();
        let any = sources.iter().any(holds_any);
        // Other threads may keep adding commands, so only as many count as there are now.
        let goal = total(|source| source.started.load(SeqCst));
        while total(|source| source.disposals.begun()) < goal {
            if Shift::new(self).run_ready(|| false) {
                continue;
            }
            let mut state = self.state.lock();
            let streams = state.streams_in_use().iter();
            let mut last =
                streams.filter_map(|stream| Some(stream.flights.back()?.task.progress()));
            // A flight that is over has failed, since its batch cannot be waited for.
            if let Some(progress) = last.find(|progress| !progress.is_over()).cloned() {
                drop(state);
                progress.await_end();
            } else if state.runners > 0 {
                // Another thread is running a command, or landing a flight that may make more
                // ready.
                let signal = Arc::<Signal>::default();
                state.watchers.push(signal.clone());
                drop(state);
                signal.sleep(None);
            } else if state.ready.is_empty() {
                break;
            }
        }
        if !shift::is_disposing() {
            sources.iter().for_each(|source| source.disposals.settle());
        }
        any
    }
}
