//! What a scheduler does once its device is lost.
//!
//! The commands in flight fail by themselves, and so in turn do those behind them. Only a command
//! that is parked on something foreign, such as a user event, could wait for ever.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Engine, Progress, Scheduler};
use crate::registry;
use crate::runtime::context::Context;

#[derive(Default)]
pub(super) struct Loss {
    reported: AtomicBool,
    /// Whatever commands have been parked on, other than commands of the same device.
    foreign: Mutex<Vec<Weak<Progress>>>,
}

impl Loss {
    pub fn is_reported(&self) -> bool {
        self.reported.load(Relaxed)
    }

    /// A command is about to be parked on `blocker`.
    pub fn watch(&self, blocker: &Arc<Progress>) {
        let mut foreign = self.foreign.lock();
        if foreign.len() == foreign.capacity() {
            // Leaving as much room as is used spreads this scan over that many commands.
            foreign.retain(|one| one.upgrade().is_some_and(|one| !one.is_over()));
            let used = foreign.len();
            foreign.reserve(used);
        }
        foreign.push(Arc::downgrade(blocker));
    }

    /// The first call wakes the parked commands, so that they fail, and calls the contexts'
    /// callbacks. Hold no lock.
    pub fn report(&self, scheduler: &Scheduler) {
        if self.reported.swap(true, Relaxed) {
            return;
        }
        let foreign = std::mem::take(&mut *self.foreign.lock());
        for blocker in foreign.iter().filter_map(Weak::upgrade) {
            blocker.wake_parked();
        }
        let is_lost = |engine: &Arc<Engine>| std::ptr::eq(&**engine.scheduler(), scheduler);
        for context in registry::live::<Context>() {
            if context.engines().iter().any(is_lost) {
                context.notify(&format!("the device {} is lost", scheduler.adapter().name));
            }
        }
    }
}
