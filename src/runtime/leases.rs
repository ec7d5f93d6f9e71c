//! Which of a context's unfinished commands use which allocations of shared virtual memory, so that
//! a free can wait for them, or leave the memory to them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::engine::Progress;
use super::engine::command::Addresses;

type Freed = Arc<dyn Send + Sync>;

#[derive(Default)]
pub struct Leases(Mutex<State>);

#[derive(Default)]
struct State {
    /// The number of the latest lease.
    issued: u64,
    open: BTreeMap<u64, (Addresses, Weak<Progress>)>,
    /// Those of them that are for any address.
    unlimited: BTreeSet<u64>,
    /// What was freed while such a lease was open, with the latest number at that time.
    freed: VecDeque<(u64, Freed)>,
}

/// Held by a command until it is dropped. Dropping this can call the application.
pub struct Lease {
    leases: Arc<Leases>,
    number: u64,
}

impl Leases {
    /// `None` for a command that uses no allocation.
    pub fn issue(self: &Arc<Self>, addresses: Addresses, to: &Arc<Progress>) -> Option<Lease> {
        if !addresses.any && addresses.named.is_empty() {
            return None;
        }
        let state = &mut *self.0.lock();
        state.issued += 1;
        let number = state.issued;
        state.unlimited.extend(addresses.any.then_some(number));
        state.open.insert(number, (addresses, Arc::downgrade(to)));
        let leases = Arc::clone(self);
        Some(Lease { leases, number })
    }

    /// The commands that may be using the allocation at `start`.
    pub fn users(&self, start: usize) -> Vec<Arc<Progress>> {
        let state = self.0.lock();
        let leases = state.open.values();
        let users =
            leases.filter(|(addresses, _)| addresses.any || addresses.named.contains(&start));
        users.filter_map(|(_, user)| user.upgrade()).collect()
    }

    /// Drops an allocation once no earlier command can reach it unnamed. One that names it holds it.
    pub fn retire(&self, allocation: Freed) {
        let mut state = self.0.lock();
        if !state.unlimited.is_empty() {
            let issued = state.issued;
            state.freed.push_back((issued, allocation));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.leases.0.lock();
        state.open.remove(&self.number);
        state.unlimited.remove(&self.number);
        let oldest = state.unlimited.first().copied().unwrap_or(u64::MAX);
        let count = state.freed.partition_point(|&(issued, _)| issued < oldest);
        let unreachable: Vec<_> = state.freed.drain(..count).collect();
        drop(state);
        drop(unreachable);
    }
}
