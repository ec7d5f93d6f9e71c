//! A storage's private copy on the host, for contents that are between devices or outlive theirs.

use std::ops::Range;
use std::time::Duration;

use super::{Area, HOST, LOST, SAVED, State, Storage};
use crate::error::Result;
use crate::runtime::memory::HostPlace;
use crate::runtime::memory::staging::Ends;
use crate::vulkan::Live;

/// How long the exit guard waits for a thread that is changing an object's state.
const SAVE_PATIENCE: Duration = Duration::from_millis(100);

impl Storage {
    /// Sets the first contents, in a private copy that devices take when they need it.
    ///
    /// # Safety
    ///
    /// A box of the storage's size is readable at `from`.
    pub unsafe fn keep(&self, from: HostPlace) -> Result<()> {
        let (whole, copy) = (self.whole(), self.host_copy()?);
        // SAFETY: the caller's guarantee, and the copy is new.
        unsafe { from.copy_to(self.place_in(copy.start(), whole), whole.extent) };
        let mut state = self.state.lock();
        state.saved = Some(copy);
        state.validity.update(self.range(whole), |_| SAVED);
        Ok(())
    }

    /// Copies a run from a replica to the private copy, and returns its place there.
    pub(super) fn save_run(
        &self,
        state: &mut State,
        index: usize,
        live: &Live,
        run: Range<u64>,
    ) -> Result<HostPlace> {
        let saved = match &state.saved {
            Some(saved) => saved,
            None => state.saved.insert(self.host_copy()?),
        };
        let area = self.area(run.clone());
        let ends = Ends {
            host: self.place_in(saved.start(), area),
            device: state.replicas[index].place(live, area)?,
            extent: area.extent,
        };
        let read = match self.window.get() {
            // The application may be writing there.
            Some(_) => Ends::read_by_device,
            None => Ends::read,
        };
        // SAFETY: the private copy is this storage's, and the commands that write the run are
        // complete.
        unsafe { read(&ends, live, live.stream()) }?;
        state.validity.update(run, |holders| holders | SAVED);
        Ok(ends.host)
    }

    /// Frees the private copy once it holds nothing that no other copy does.
    pub(super) fn forget_saved(&self, state: &mut State) {
        let all = self.range(self.whole());
        if state.saved.is_some() && state.validity.runs(all.clone()).all(|run| run.1 != SAVED) {
            state.withdraw(all, SAVED);
            state.saved = None;
        }
    }

    /// Gives up the replica on a device that is idle and about to be destroyed. What only it holds
    /// is saved while `budget` lasts.
    pub fn evict(&self, live: &Live, budget: &mut u64) {
        let Some(mut state) = self.state.try_lock_for(SAVE_PATIENCE) else {
            return;
        };
        let Some(index) = state.position(live) else {
            return;
        };
        let (holder, all) = (state.replicas[index].holder, self.range(self.whole()));
        if holder != HOST {
            let runs: Vec<_> = state.validity.runs(all.clone()).collect();
            for (run, _) in runs.into_iter().filter(|run| run.1 == holder) {
                let Some(left) = budget.checked_sub(run.end - run.start) else {
                    continue;
                };
                *budget = left;
                if let Err(error) = self.save_run(&mut state, index, live, run) {
                    log::warn!("cannot save a memory object at exit: {error}");
                }
            }
            state.withdraw(all, holder);
        }
        state.replicas.remove(index);
    }

    /// Reads an area without any device; `None` if one is needed. No command may be running.
    ///
    /// # Safety
    ///
    /// A box of the area's size is writable at `to`.
    pub unsafe fn read_offline(&self, area: Area, to: HostPlace) -> Option<Result<()>> {
        let state = self.state.lock();
        let written = (state.validity.runs(self.range(area)))
            .map(|run| run.1)
            .filter(|&holders| holders != 0);
        let common = written.reduce(|a, b| a & b | (a | b) & LOST);
        let Some(holders) = common else {
            return Some(Ok(()));
        };
        let from = self.copy_on_host(&state, area, holders).transpose()?;
        // SAFETY: the caller's guarantee, and the source is this storage's.
        Some(from.map(|from| unsafe {
            if from != to {
                from.copy_to(to, area.extent);
            }
        }))
    }
}
