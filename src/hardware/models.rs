//! What follows from a GPU's model.

use super::{Facts, Gpu, Vendor};

const NVIDIA: u32 = Vendor::NVIDIA.id;
const QUALCOMM: u32 = Vendor::QUALCOMM.id;
/// Khronos's number for Mesa, which its driver for Apple's GPUs reports.
const MESA: u32 = 0x10005;

pub fn facts(gpu: &Gpu) -> Facts {
    let mut facts = Facts::default();
    match gpu.vendor_id {
        NVIDIA => facts.cache_line_bytes = Some(128),
        QUALCOMM => facts.compute_units = adreno_processors(gpu.device_id),
        MESA if let Some((cores, megahertz, kibibytes)) = apple_chip(&gpu.name) => {
            (facts.compute_units, facts.megahertz) = (Some(cores), Some(megahertz));
            facts.cache_bytes = Some(kibibytes << 10);
            facts.cache_line_bytes = Some(128);
        }
        _ => {}
    }
    facts
}

/// The cores, the clock and the L2 cache of a whole chip, by a name such as "Apple M1 Max (G13C C0)".
/// Some are sold with fewer cores, which only the kernel knows, and a virtual machine cannot ask it.
/// The figures are those of Philip Turner's `metal-benchmarks`, where the G14's caches are estimates.
fn apple_chip(name: &str) -> Option<(u32, u32, u64)> {
    Some(match name.split_once('(')?.1.get(..4)? {
        "G13G" => (8, 1278, 768),
        "G13S" => (16, 1296, 256),
        "G13C" => (32, 1296, 512),
        "G13D" => (64, 1296, 1024),
        "G14G" => (10, 1398, 1536),
        "G14S" => (19, 1398, 512),
        "G14C" => (38, 1398, 1024),
        // Two G14C.
        "G14D" => (76, 1398, 2048),
        _ => return None,
    })
}

/// An Adreno's shader processors. The ID is the chip's, whose last byte is its revision.
fn adreno_processors(device_id: u32) -> Option<u32> {
    Some(match device_id >> 8 {
        0x06_0000..=0x06_02ff | 0x07_0002 | 0x07_0004 | 0x44_0100 => 1,
        0x06_0300..=0x06_04ff => 2,
        0x06_0500..=0x06_06ff | 0x43_030b | 0x43_030c => 3,
        0x06_0800 | 0x07_0300 | 0x44_030a => 4,
        0x43_050a..=0x43_0514 | 0x44_0500..=0x44_050a => 6,
        0x06_0900 => 8,
        _ => return None,
    })
}

/// The bytes in each block of an AMD GPU's L2 cache, from the kernel's family and revision.
pub fn amd_cache_block(family: u32, revision: u32) -> Option<u64> {
    let kibibytes = match (family, revision) {
        // Polaris 10 and 11; Polaris 12 and Vega M.
        (130, 0x50..0x64) => 256,
        (130, 0x64..) => 128,
        // Raven 2; the other Vegas, RDNA 1 and 2, and the Steam Deck.
        (142, 0x81..0x91) => 64,
        (141..=144, _) => 256,
        // Rembrandt; Raphael and Mendocino.
        (146, _) => 512,
        (149 | 151, _) => 128,
        _ => return None,
    };
    Some(kibibytes << 10)
}

/// An Intel GPU's L3 cache, which has banks in proportion to the subslices. The banks follow
/// Mesa's `intel_device_info.c`, and their sizes up to Raptor Lake Intel's `compute-runtime`.
pub fn intel_cache(device_id: u32, subslices: u32) -> Option<u64> {
    let (banks, kibibytes) = match (device_id >> 8, subslices) {
        // Skylake to Comet Lake.
        (0x19 | 0x3e | 0x59 | 0x87 | 0x9b, ..=2) => (2, 192),
        (0x19 | 0x3e | 0x59 | 0x87 | 0x9b, _) => (4 * subslices.div_ceil(3), 192),
        // Ice Lake.
        (0x8a, ..8) => (6, 384),
        (0x8a, _) => (8, 384),
        // Tiger, Rocket, Alder and Raptor Lake.
        (0x46 | 0x4c | 0x9a | 0xa7, ..=2) => (4, 480),
        (0x46 | 0x4c | 0x9a | 0xa7, 3..=5) => (6, 480),
        (0x46 | 0x4c | 0x9a | 0xa7, _) => (8, 480),
        // Arc's A series, and the larger Meteor Lakes.
        (0x56, _) | (0x7d, 7..) => (subslices.next_power_of_two().max(8), 512),
        _ => return None,
    };
    Some(u64::from(banks * kibibytes) << 10)
}
