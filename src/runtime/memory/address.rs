//! The device addresses that the application has been told, for `cl_ext_buffer_device_address`.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::storage::{Addressing, Intent};
use super::{Backing, Memory};
use crate::cl::CL_INVALID_OPERATION;
use crate::error::{Result, ensure};
use crate::runtime::context::Context;
use crate::vulkan::Live;

/// A context's identity, a device's position in it, and an address on that device.
type Key = (usize, usize, u64);

static KNOWN: RwLock<BTreeMap<Key, Weak<Memory>>> = RwLock::new(BTreeMap::new());

fn key(context: &Arc<Context>, device: usize, address: u64) -> Key {
    (Arc::as_ptr(context).addr(), device, address)
}

/// The buffer that `address` is in or just past on the `device`th of `context`, and its offset
/// there. Two devices may have the same address for different buffers.
pub fn at_device_address(
    context: &Arc<Context>,
    device: usize,
    address: u64,
) -> Option<(Arc<Memory>, u64)> {
    let keys = key(context, device, 0)..=key(context, device, address);
    let known = KNOWN.read();
    let (&(.., start), memory) = known.range(keys).next_back()?;
    let memory = memory.upgrade()?;
    drop(known);
    (address - start <= memory.size).then_some((memory, address - start))
}

/// The buffers whose addresses on the `device`th of `context` are known, with those.
pub fn addressed(context: &Arc<Context>, device: usize) -> Vec<(u64, Arc<Memory>)> {
    let known = KNOWN.read();
    let all = known.range(key(context, device, 0)..=key(context, device, u64::MAX));
    (all.filter_map(|(key, memory)| Some((key.2, memory.upgrade()?)))).collect()
}

impl Memory {
    /// The buffer's address on each of the context's devices.
    pub fn device_addresses(self: &Arc<Self>) -> Result<Vec<u64>> {
        ensure!(
            self.is_buffer() && self.storage().addressing() != Addressing::Hidden,
            CL_INVALID_OPERATION,
            "the object was not created with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
        );
        if let Backing::Shared(parent) = &self.backing {
            let addresses = parent.device_addresses()?.into_iter();
            return Ok(addresses
                .map(|start| start + self.offset - parent.offset)
                .collect());
        }
        if let Some(addresses) = self.addresses.get() {
            return Ok(addresses.clone());
        }
        let address = |live: &Live| Ok(self.linear(live, Intent::Replace)?.address());
        let engines = self.context.engines().iter();
        let found = (engines.map(|engine| engine.with(address))).collect::<Result<_>>()?;
        let addresses = self.addresses.get_or_init(|| found);
        KNOWN
            .write()
            .extend(self.keys().map(|key| (key, Arc::downgrade(self))));
        Ok(addresses.clone())
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        let addresses = self.addresses.get().into_iter().flatten().enumerate();
        addresses.map(|(device, &address)| key(&self.context, device, address))
    }

    /// To be called before the addresses can pass to another buffer.
    pub(super) fn forget_addresses(&self) {
        for key in self.keys() {
            KNOWN.write().remove(&key);
        }
    }
}
