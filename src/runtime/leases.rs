//! Keeps shared virtual memory alive for the commands that are enqueued when it is freed, and tells
//! a blocking free which commands to wait for.
//!
//! A command holds the allocations that it names, so those need no help. A kernel with indirect
//! access may reach any allocation, so it takes a *lease* instead. An allocation that is freed
//! while leases are open is kept here until all of those have ended.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::engine::Progress;
use super::engine::command::Addresses;

type Freed = Arc<dyn Send + Sync>;

#[derive(Default)]
pub struct Leases(Mutex<State>);

#[derive(Default)]
struct State {
    /// The commands that use any allocation, the oldest first. Those that are over are removed by
    /// later calls, so that a command's end costs nothing.
    users: VecDeque<(Addresses, Weak<Progress>)>,
    /// The number of the latest lease.
    issued: u64,
    open: BTreeSet<u64>,
    /// What was freed while a lease was open, with the latest number at that time.
    freed: VecDeque<(u64, Freed)>,
}

/// Held by a command that may use any allocation, until it is dropped. Dropping this can call the
/// application.
pub struct Lease {
    leases: Arc<Leases>,
    number: u64,
}

impl Leases {
    /// Notes which allocations a command uses, and gives it a lease if it may use others too.
    pub fn issue(self: &Arc<Self>, addresses: Addresses, to: &Arc<Progress>) -> Option<Lease> {
        let any = addresses.any;
        if !any && addresses.named.is_empty() {
            return None;
        }
        let state = &mut *self.0.lock();
        let users = &mut state.users;
        users.pop_front_if(|(_, user)| user.strong_count() == 0);
        if users.len() == users.capacity() {
            // Doubling the room after each scan keeps the cost of scans constant per entry.
            users.retain(|(_, user)| user.strong_count() > 0);
            users.reserve(users.len());
        }
        users.push_back((addresses, Arc::downgrade(to)));
        any.then(|| {
            state.issued += 1;
            state.open.insert(state.issued);
            Lease {
                leases: Arc::clone(self),
                number: state.issued,
            }
        })
    }

    /// The commands that may be using the allocation at `start`.
    pub fn users(&self, start: usize) -> Vec<Arc<Progress>> {
        // The others may only be dropped outside the lock.
        let (mut found, mut others) = (Vec::new(), Vec::new());
        self.0.lock().users.retain(|(addresses, user)| {
            let Some(user) = user.upgrade() else {
                return false;
            };
            let is_running = !user.is_over();
            match is_running && (addresses.any || addresses.named.contains(&start)) {
                true => found.push(user),
                false => others.push(user),
            }
            is_running
        });
        found
    }

    /// Drops a freed allocation: now, or once the leases that are open have ended.
    pub fn retire(&self, allocation: Freed) {
        let mut state = self.0.lock();
        if !state.open.is_empty() {
            let issued = state.issued;
            state.freed.push_back((issued, allocation));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.leases.0.lock();
        state.open.remove(&self.number);
        let oldest = state.open.first().copied().unwrap_or(u64::MAX);
        let count = state.freed.partition_point(|&(issued, _)| issued < oldest);
        let unreachable: Vec<_> = state.freed.drain(..count).collect();
        drop(state);
        drop(unreachable);
    }
}
