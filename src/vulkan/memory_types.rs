//! A device's types of memory, and which of them suit each use.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use smallvec::SmallVec;

/// The host flushes and invalidates memory that is not coherent in whole lines of this size.
pub const CACHE_LINE: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A buffer for kernels. It is mapped only on a unified device.
    Device,
    /// Mapped and coherent, for a few bytes that the host writes and kernels read.
    Upload,
    /// Mapped, and as fast for the host as the device has it.
    Download,
    Image,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MemoryType {
    pub index: u32,
    heap: u32,
    pub is_local: bool,
    pub is_visible: bool,
    pub is_coherent: bool,
    pub is_cached: bool,
}

pub(super) struct MemoryTypes {
    /// In Vulkan's order, which has the faster first.
    all: Vec<MemoryType>,
    /// The device's largest heap, and its size.
    own_heap: u32,
    pub own_bytes: u64,
    /// Whether buffers lie where the host reads and writes them directly.
    pub is_unified: bool,
    /// How many bytes of buffers may lie outside the device's own memory.
    pub room_elsewhere: u64,
}

impl MemoryTypes {
    /// `host_bytes` is the size of the host's memory.
    pub fn new(
        memory: &vk::PhysicalDeviceMemoryProperties,
        device: vk::PhysicalDeviceType,
        atom: u64,
        host_bytes: u64,
    ) -> Self {
        let plain =
            Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        let all: Vec<_> = ((0..).zip(memory.memory_types_as_slice()))
            .filter(|(_, one)| plain.contains(one.property_flags))
            .map(|(index, one)| {
                let has = |flag| one.property_flags.contains(flag);
                let is_coherent = has(Flags::HOST_COHERENT);
                MemoryType {
                    index,
                    heap: one.heap_index,
                    is_local: has(Flags::DEVICE_LOCAL),
                    is_visible: has(Flags::HOST_VISIBLE) && (is_coherent || atom <= CACHE_LINE),
                    is_coherent,
                    is_cached: has(Flags::HOST_CACHED),
                }
            })
            .collect();
        let size = |one: &MemoryType| memory.memory_heaps[one.heap as usize].size;
        let largest = |is_local| {
            let those = all.iter().filter(move |one| one.is_local == is_local);
            those.rev().max_by_key(|one| size(one))
        };
        let is_hosts = |one: &MemoryType| one.is_local && one.is_cached && one.is_coherent;
        Self {
            own_heap: largest(true).map_or(0, |one| one.heap),
            own_bytes: largest(true).map_or(0, size),
            is_unified: match device {
                vk::PhysicalDeviceType::DISCRETE_GPU => false,
                vk::PhysicalDeviceType::INTEGRATED_GPU => true,
                _ => all.iter().any(is_hosts),
            },
            // On an AMD APU the heaps' sizes are nominal. Linux lets the GPU use half of the host's
            // memory, and refuses more only when work is submitted, so this stays well below that.
            room_elsewhere: largest(false).map_or(0, size).min(host_bytes / 4),
            all,
        }
    }

    fn among(&self, allowed: u32) -> impl Iterator<Item = MemoryType> {
        (self.all.iter().copied()).filter(move |one| allowed & 1 << one.index != 0)
    }

    /// Those of the `allowed` types to try for a use, in order, and no two of one heap.
    pub fn ranked(&self, usage: Usage, allowed: u32) -> SmallVec<[MemoryType; 4]> {
        // Types are compared by these merits, the first of which counts most.
        let merits = |one: &MemoryType| {
            let (local, coherent) = (one.is_local, one.is_coherent);
            let cached = one.is_visible && one.is_cached;
            match usage {
                Usage::Device if self.is_unified => Some([cached, one.is_visible, coherent, local]),
                Usage::Device | Usage::Image => {
                    (local || self.is_unified).then_some([one.heap == self.own_heap; 4])
                }
                Usage::Upload => coherent.then_some([local, cached, true, true]),
                Usage::Download => {
                    (one.is_visible).then_some([cached, coherent, local == self.is_unified, true])
                }
            }
        };
        let suitable = self.among(allowed).filter(|one| merits(one).is_some());
        let mut ranked: SmallVec<[_; 4]> = suitable.collect();
        ranked.sort_by_key(|one| std::cmp::Reverse(merits(one)));
        let mut heaps = 0u32;
        ranked.retain(|one| {
            let is_first = heaps & 1 << one.heap == 0;
            heaps |= 1 << one.heap;
            is_first
        });
        if !self.is_unified && matches!(usage, Usage::Device | Usage::Image) {
            // What remains is the small window through which the host reaches the card.
            ranked.truncate(1);
        }
        ranked
    }

    /// The type to import the host's memory as. The host caches its own pages whatever the type says.
    pub fn for_import(&self, allowed: u32) -> Option<u32> {
        let coherent = self.among(allowed).filter(|one| one.is_coherent);
        Some(coherent.min_by_key(|one| !one.is_cached)?.index)
    }

    /// The type for memory that stands in for the host's own.
    pub fn for_placing(&self, allowed: u32) -> Option<MemoryType> {
        let coherent = self.among(allowed).filter(|one| one.is_coherent);
        coherent.min_by_key(|one| (!one.is_cached, one.is_local))
    }

    /// The types to try for memory that another API has too, the device's own first.
    pub fn for_sharing(&self, allowed: u32) -> impl Iterator<Item = u32> {
        let those = move |is_local| {
            self.among(allowed)
                .filter(move |one| one.is_local == is_local)
        };
        those(true).chain(those(false)).map(|one| one.index)
    }

    /// Whether the host reads this type as fast as any that the device could copy to.
    pub fn is_quick_to_read(&self, one: MemoryType) -> bool {
        one.is_cached || !(self.all.iter()).any(|other| other.is_visible && other.is_cached)
    }
}

#[cfg(test)]
mod tests {
    use vk::PhysicalDeviceType as Device;

    use super::*;

    /// A type is its heap's digit and the initials of local, visible, coherent and cached (`K`).
    fn types(device: Device, gibibytes: &[u64], text: &str) -> MemoryTypes {
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        for (heap, size) in memory.memory_heaps.iter_mut().zip(gibibytes) {
            heap.size = size << 30;
        }
        for (one, word) in memory.memory_types.iter_mut().zip(text.split(' ')) {
            one.heap_index = word[..1].parse().unwrap();
            let bits = word[1..]
                .chars()
                .map(|flag| 1 << "LVCK-P".find(flag).unwrap());
            one.property_flags = Flags::from_raw(bits.sum());
            memory.memory_type_count += 1;
        }
        MemoryTypes::new(&memory, device, 64, 16 << 30)
    }

    fn order(types: &MemoryTypes) -> [Vec<u32>; 4] {
        [Usage::Device, Usage::Upload, Usage::Download, Usage::Image]
            .map(|usage| (types.ranked(usage, !0).iter().map(|one| one.index)).collect())
    }

    #[test]
    fn a_card_keeps_buffers_in_its_own_memory() {
        let card = types(Device::DISCRETE_GPU, &[16, 15, 1], "0L 1VC 2LVC 1VCK");
        assert_eq!(order(&card), [vec![0], vec![2, 3], vec![3, 2], vec![0]]);
        let placed = [!0, 0b0111].map(|allowed| card.for_placing(allowed).map(|one| one.index));
        assert_eq!(placed, [Some(3), Some(1)]);
        assert_eq!((card.is_unified, card.own_bytes), (false, 16 << 30));
    }

    #[test]
    fn an_apu_borrows_cached_memory_before_it_uses_its_own() {
        let apu = types(Device::INTEGRATED_GPU, &[5, 10], "1L 0VC 1LVC 0VCK 0VCKP");
        assert_eq!(order(&apu), [[3, 2], [2, 3], [3, 2], [0, 1]]);
        assert_eq!((apu.is_unified, apu.room_elsewhere), (true, 4 << 30));
        assert!(!apu.is_quick_to_read(apu.all[2]));
    }

    #[test]
    fn cached_memory_comes_before_coherent_memory() {
        let split = types(Device::INTEGRATED_GPU, &[12], "0LVC 0LVK");
        assert_eq!(order(&split), [[1], [0], [1], [0]]);
        assert_eq!(split.for_import(!0), Some(0));
        assert_eq!(split.for_import(0b10), None);
    }

    #[test]
    fn memory_that_is_never_cached_is_still_read_in_place() {
        let uncached = types(Device::INTEGRATED_GPU, &[4], "0L 0LVC");
        assert_eq!(order(&uncached), [[1], [1], [1], [0]]);
        assert!(uncached.is_quick_to_read(uncached.all[1]));
    }
}
