//! Lets a map return the device's own memory, so that neither the map nor the unmap copies.
//!
//! If that memory is coherent, all of the storage's maps return it. If not, it is called a
//! *window*: a map invalidates its region in the host's caches, and an unmap flushes it. A flush
//! writes whole cache lines, and would undo what the device has written to the rest of one. So a
//! map for writing that shares a line with other bytes returns a copy instead.

use super::replica::Content;
use super::{Area, HOST, Host, Position, State, Storage};
use crate::runtime::memory::HostPlace;
use crate::vulkan::{Loan, Place};

impl Storage {
    /// If there is no memory behind maps yet, takes a replica's own where one can be
    /// [lent](crate::vulkan::Buffer::lend). Only a storage that one device has can get a window, since
    /// no other could reach it.
    pub fn map_in_place(&self, needs_cache: bool, has_one_device: bool) {
        let is_settled = || self.host.get().is_some() || self.window.get().is_some();
        if is_settled() {
            return;
        }
        let state = &mut *self.state.lock();
        let mut replicas = state.replicas.iter().enumerate();
        let lent = replicas.find_map(|(index, replica)| match (&replica.content, replica.setup) {
            (Content::Buffer(buffer), None)
                if !is_settled() && (has_one_device || buffer.is_coherent()) =>
            {
                Some((index, buffer.lend(needs_cache)?))
            }
            _ => None,
        });
        match lent {
            Some((index, loan)) if loan.buffer().is_coherent() => self.unite(state, index, loan),
            Some((_, loan)) => _ = self.window.set(Box::new(loan)),
            None => {}
        }
    }

    /// Makes a replica's memory the memory behind maps, so that the two count as one holder.
    fn unite(&self, state: &mut State, index: usize, loan: Loan) {
        if self.host.set(Host::Device(loan)).is_err() {
            return;
        }
        let former = std::mem::replace(&mut state.replicas[index].holder, HOST);
        let renamed = |holders| match holders & former {
            0 => holders,
            _ => holders & !former | HOST,
        };
        state.validity.update(self.range(self.whole()), renamed);
    }

    /// The area's place in the window, if there is one and it suits such a map.
    pub fn in_window(&self, area: Area, writes: bool) -> Option<HostPlace> {
        let (loan, Position::Linear(layout)) = (self.window.get()?, area.position) else {
            return None;
        };
        let suits =
            !writes || Place::Linear(loan.buffer().clone(), layout).is_writable(area.extent);
        suits.then(|| HostPlace::new(loan.start(), layout))
    }
}
