//! The thread that submits and completes the commands that the application is not waiting for.
//!
//! Waking a thread costs more than a launch, so while commands keep coming it wakes by itself every
//! [`TICK`]. After a quiet spell it sleeps until it is told of the next one.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Scheduler;
use crate::runtime::thread::{self, Thread};
use crate::vulkan::gate;

const TICK: Duration = Duration::from_millis(1);
const QUIET_TICKS: u32 = 20;
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// The locks are the standard library's, which never need the dynamic loader's.
#[derive(Default)]
pub(super) struct Worker {
    state: Mutex<State>,
    wake: Condvar,
    /// It will look at the flights without being told to.
    ticking: AtomicBool,
    /// Something waits for the first this many flights.
    awaited: AtomicU64,
    roused: AtomicBool,
    /// Held while it may use the device.
    working: parking_lot::Mutex<()>,
}

#[derive(Default)]
struct State {
    thread: Option<Thread>,
    stopped: bool,
}

impl Worker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// There is a new flight.
    pub fn notice(&self, scheduler: &Arc<Scheduler>) {
        if !self.ticking.load(SeqCst) {
            self.signal(scheduler);
        }
    }

    /// There is a woken task.
    pub fn rouse(&self, scheduler: &Arc<Scheduler>) {
        if !self.roused.swap(true, SeqCst) {
            self.signal(scheduler);
        }
    }

    /// Something waits for the present flights.
    pub fn hurry(&self, scheduler: &Arc<Scheduler>) {
        let departed = scheduler.departed.load(SeqCst);
        // Every release of a queue comes here, and only reading keeps that from contending.
        if self.awaited.load(SeqCst) < departed
            && self.awaited.fetch_max(departed, SeqCst) < departed
        {
            self.rouse(scheduler);
        }
    }

    fn signal(&self, scheduler: &Arc<Scheduler>) {
        let mut state = self.state();
        if state.thread.is_none() && !state.stopped {
            let scheduler = scheduler.clone();
            match thread::spawn(c"clast-worker", move || scheduler.worker.work(&scheduler)) {
                Ok(thread) => state.thread = Some(thread),
                Err(error) => {
                    // Waits and queries still move commands along, and the next signal tries again.
                    log::warn!("{}", error.cause());
                    self.roused.store(false, SeqCst);
                    return;
                }
            }
        }
        self.ticking.store(true, SeqCst);
        self.wake.notify_one();
    }

    /// Says whether the thread has left the device for good, or is the caller.
    pub fn stop(&self) -> bool {
        let mut state = self.state();
        state.stopped = true;
        let thread = state.thread.take();
        drop(state);
        self.wake.notify_one();
        let Some(thread) = thread.filter(|thread| !thread.is_current()) else {
            return true;
        };
        let left = self.working.try_lock_for(STOP_PATIENCE).is_some();
        thread.join_briefly();
        left
    }

    fn work(&self, scheduler: &Arc<Scheduler>) {
        let in_flight = || scheduler.landed.load(SeqCst) != scheduler.departed.load(SeqCst);
        let (mut seen, mut quiet, mut pressing) = (0, 0, false);
        loop {
            let mut state = self.state();
            if quiet >= QUIET_TICKS {
                self.ticking.store(false, SeqCst);
                let idle = |state: &mut State| {
                    !state.stopped && !in_flight() && !self.ticking.load(SeqCst)
                };
                if !self.roused.load(SeqCst) {
                    state = self
                        .wake
                        .wait_while(state, idle)
                        .unwrap_or_else(PoisonError::into_inner);
                }
                self.ticking.store(true, SeqCst);
                quiet = 0;
            }
            if !pressing && !state.stopped && !self.roused.load(SeqCst) {
                state = self
                    .wake
                    .wait_timeout(state, TICK)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
            }
            if state.stopped {
                return;
            }
            if gate::try_enter().is_none() {
                // The process is exiting. Waiting at the gate would hold up a late `stop`.
                drop(self.wake.wait_timeout(state, TICK));
                continue;
            }
            let _working = self.working.lock();
            drop(state);

            self.roused.store(false, SeqCst);
            scheduler.drive();
            scheduler.report_loss();
            let departed = scheduler.departed.load(SeqCst);
            let stalled = std::mem::replace(&mut seen, departed) == departed;
            quiet = if stalled && !in_flight() {
                quiet + 1
            } else {
                0
            };
            let awaited = scheduler.landed.load(SeqCst) < self.awaited.load(SeqCst);
            pressing = (stalled || awaited) && scheduler.await_device(None, false);
        }
    }
}
