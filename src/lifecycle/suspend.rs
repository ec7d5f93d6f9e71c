//! Lets OpenCL objects stay usable after exit has destroyed the Vulkan devices, by saving their
//! contents on the host.

use std::time::Instant;

use crate::runtime::{engine, memory, program};
use crate::vulkan::Device;

/// How many bytes outlive the Vulkan devices.
const SAVED_BYTES: u64 = 64 << 20;

/// Finishes the commands that can be finished and saves what they leave behind, the smallest first.
/// Says whether the devices are idle by `deadline`. Every other thread is kept out of Vulkan.
pub fn suspend(deadline: Instant) -> bool {
    if engine::finish_all(deadline) {
        let mut residents = [memory::residents(), program::residents()].concat();
        residents.sort_by_key(|resident| resident.bytes());
        let mut budget = SAVED_BYTES;
        for device in Device::all().iter().filter(|device| !device.is_lost()) {
            if let Ok(live) = device.enter() {
                (residents.iter()).for_each(|resident| resident.evict(&live, &mut budget));
            }
        }
    }
    Device::all().iter().all(|device| device.drain(deadline))
}
