//! The engine's means of waiting. In unit tests they are shuttle's, which tries the scheduler's
//! threads in many orders.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

#[cfg(test)]
pub use shuttle::{sync as base, thread_local};
#[cfg(not(test))]
pub use std::{sync as base, thread_local};

use self::base::atomic::{AtomicBool, AtomicU64};
use crate::lock::{self, Rank, rank};

/// When a command has completed, a wait for it goes on for up to this long, until the command's
/// callbacks have run. It cannot wait for ever, since a callback may want a lock that the waiting
/// thread holds.
const PATIENCE: Duration = Duration::from_millis(100);

pub struct Mutex<T, R>(base::Mutex<T>, PhantomData<fn() -> R>);

pub struct Guard<'a, T, R: Rank>(base::MutexGuard<'a, T>, Held<R>);

/// Gives a lock's rank back when the guard is dropped. Under shuttle no rank is taken, since its
/// threads share their thread-local memory.
struct Held<R: Rank>(PhantomData<R>);

impl<R: Rank> Drop for Held<R> {
    fn drop(&mut self) {
        lock::give_back::<R>();
    }
}

impl<T: Default, R: Rank> Default for Mutex<T, R> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T, R: Rank> Mutex<T, R> {
    pub const fn new(value: T) -> Self {
        Self(base::Mutex::new(value), PhantomData)
    }

    pub fn lock(&self) -> Guard<'_, T, R> {
        if !cfg!(test) {
            lock::take::<R>();
        }
        let guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Guard(guard, Held(PhantomData))
    }
}

impl<T, R: Rank> Deref for Guard<'_, T, R> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T, R: Rank> DerefMut for Guard<'_, T, R> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T, R: Rank> Guard<'_, T, R> {
    /// Also says whether the time ran out. Under shuttle it never does, so a lost wake-up shows as
    /// a deadlock.
    pub fn wait(self, on: &base::Condvar, timeout: Option<Duration>) -> (Self, bool) {
        let Self(guard, held) = self;
        let Some(timeout) = timeout else {
            let guard = on.wait(guard).unwrap_or_else(PoisonError::into_inner);
            return (Self(guard, held), false);
        };
        let waited = on.wait_timeout(guard, timeout);
        let (guard, result) = waited.unwrap_or_else(PoisonError::into_inner);
        (Self(guard, held), result.timed_out())
    }
}

/// Wakes one thread, whether it sleeps yet or not.
#[derive(Default)]
pub struct Signal {
    state: Mutex<SignalState, rank::Signal>,
    raised: base::Condvar,
}

#[derive(Default)]
struct SignalState {
    is_raised: bool,
    has_sleeper: bool,
}

impl Signal {
    pub fn raise(&self) {
        let mut state = self.state.lock();
        state.is_raised = true;
        let has_sleeper = std::mem::take(&mut state.has_sleeper);
        drop(state);
        if has_sleeper {
            self.raised.notify_one();
        }
    }

    /// Sleeps until it has been raised since the last call. Returns false if the time ran out
    /// first.
    pub fn sleep(&self, timeout: Option<Duration>) -> bool {
        let (mut state, mut is_late) = (self.state.lock(), false);
        while !state.is_raised && !is_late {
            state.has_sleeper = true;
            (state, is_late) = state.wait(&self.raised, timeout);
        }
        std::mem::take(&mut *state).is_raised
    }
}

/// Counts work that a command's end sets off, and that applications expect to be done when their
/// wait for the command returns: running its callbacks, and releasing what it held.
#[derive(Default)]
pub struct Tally {
    begun: AtomicU64,
    ended: AtomicU64,
    has_sleepers: AtomicBool,
    state: Mutex<TallyState, rank::Tally>,
}

#[derive(Default)]
struct TallyState {
    /// Each with the count that it waits for, in order.
    sleepers: VecDeque<(u64, Arc<Signal>)>,
    /// The count at which a wait last gave up, so that one slow callback delays only one wait.
    stuck_at: Option<u64>,
}

impl Tally {
    pub fn begin(&self) {
        self.begun.fetch_add(1, SeqCst);
    }

    pub fn end(&self, count: u64) {
        let ended = self.ended.fetch_add(count, SeqCst) + count;
        if self.has_sleepers.load(SeqCst) {
            let sleepers = &mut self.state.lock().sleepers;
            while let Some((_, sleeper)) = sleepers.pop_front_if(|(goal, _)| *goal <= ended) {
                sleeper.raise();
            }
            self.has_sleepers.store(!sleepers.is_empty(), SeqCst);
        }
    }

    pub fn begun(&self) -> u64 {
        self.begun.load(SeqCst)
    }

    pub fn is_settled(&self) -> bool {
        self.begun() <= self.ended.load(SeqCst)
    }

    /// Waits, up to [`PATIENCE`], for as many to end as have begun.
    pub fn settle(&self) {
        if self.is_settled() {
            return;
        }
        let mut state = self.state.lock();
        self.has_sleepers.store(true, SeqCst);
        let (goal, ended) = (self.begun(), self.ended.load(SeqCst));
        if ended >= goal || state.stuck_at == Some(ended) {
            return;
        }
        let signal = Arc::<Signal>::default();
        state.sleepers.push_back((goal, signal.clone()));
        drop(state);
        if !signal.sleep(Some(PATIENCE)) {
            let mut state = self.state.lock();
            state.stuck_at = Some(self.ended.load(SeqCst));
            (state.sleepers).retain(|(_, other)| !Arc::ptr_eq(other, &signal));
        }
    }
}
