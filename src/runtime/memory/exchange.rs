//! The command that reads or writes a program's variable. Its bytes are on a device, but belong to
//! no memory object.

use super::staging::Ends;
use super::storage::Intent;
use super::{HostPlace, Region};
use crate::error::Result;
use crate::geometry::Extent;
use crate::runtime::engine::command::{Addresses, Command, Needs};
use crate::vulkan::{self, Data, Live, Place};

/// The application's end of an [`Exchange`].
pub enum Peer {
    Host(HostPlace),
    Shared(Region),
}

pub struct Exchange<F> {
    locate: F,
    peer: Peer,
    is_write: bool,
}

impl<F> Exchange<F> {
    /// `locate` gives the device's bytes, of which there is at least one.
    ///
    /// # Safety
    ///
    /// The peer has as many bytes until the command is complete, and they are writable for a read.
    pub unsafe fn new(locate: F, peer: Peer, is_write: bool) -> Self {
        Self {
            locate,
            peer,
            is_write,
        }
    }
}

impl<F: Fn(&Live) -> Result<Data> + Send + 'static> Command for Exchange<F> {
    /// Kernels do not declare that they read such memory, so no barrier would keep them apart from it.
    fn needs(&self) -> Needs {
        Needs::Completion
    }

    fn note_addresses(&self, addresses: &mut Addresses) {
        if let Peer::Shared(region) = &self.peer {
            region.memory.note_address(addresses);
        }
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let Data { buffer, setup } = (self.locate)(live)?;
        live.wait(setup)?;
        let extent = Extent::linear(buffer.size());
        let device = Place::Linear(buffer, extent.packed());
        let copy = |from: &Place, to: &Place| {
            Ok(live.wait(vulkan::copy(live, live.stream(), from, to, extent)?)?)
        };
        match (&self.peer, self.is_write) {
            (Peer::Shared(region), true) => copy(&region.acquire(live, Intent::Use)?, &device),
            (Peer::Shared(region), false) => region.replace(live, |to| copy(&device, &to)),
            (&Peer::Host(host), is_write) => {
                let ends = Ends {
                    host,
                    device,
                    extent,
                };
                // SAFETY: guaranteed to `new`, and the dependencies are complete.
                unsafe {
                    match is_write {
                        true => ends.write(live, live.stream()),
                        false => ends.read(live, live.stream()),
                    }
                }
            }
        }
    }
}
