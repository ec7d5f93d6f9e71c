//! What Vulkan does not tell about a device. It comes from the device's kernel driver, from Linux's
//! files, or from the device's ID.

mod drm;
mod files;
mod models;
mod vendor;

use std::path::{Path, PathBuf};

use self::drm::Node;
pub use self::vendor::Vendor;

/// `None` stands for a value that is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub compute_units: Option<u32>,
    pub megahertz: Option<u32>,
    /// Of the cache that all compute units share.
    pub cache_bytes: Option<u64>,
    pub cache_line_bytes: Option<u32>,
}

/// How a GPU is found outside Vulkan.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub vendor_id: u32,
    pub device_id: u32,
    pub name: String,
    /// The minor number of its render node.
    pub render_node: Option<u32>,
    /// As Linux writes it.
    pub pci_address: Option<String>,
}

impl Facts {
    pub fn of_processor() -> Self {
        let processor = Path::new("/sys/devices/system/cpu/cpu0");
        let threads = std::thread::available_parallelism().ok();
        let found = Self {
            compute_units: threads.map(|count| count.get() as u32),
            megahertz: files::processor_megahertz(processor, Path::new("/proc/cpuinfo")),
            cache_bytes: files::largest_cache(processor),
            cache_line_bytes: files::cache_line(processor),
        };
        found.or(Self::default())
    }

    /// Takes from `other` what this lacks. Zero is how kernels say that they do not know.
    fn or(self, other: Self) -> Self {
        fn first<T: Default + PartialEq>(values: [Option<T>; 2]) -> Option<T> {
            (values.into_iter().flatten()).find(|value| *value != T::default())
        }
        Self {
            compute_units: first([self.compute_units, other.compute_units]),
            megahertz: first([self.megahertz, other.megahertz]),
            cache_bytes: first([self.cache_bytes, other.cache_bytes]),
            cache_line_bytes: first([self.cache_line_bytes, other.cache_line_bytes]),
        }
    }
}

impl Gpu {
    pub fn facts(&self) -> Facts {
        let asked = self.node().and_then(|node| node.facts(self.device_id));
        let mut facts = (asked.unwrap_or_default()).or(models::facts(self));
        if facts.megahertz.is_none() {
            facts.megahertz = (self.directory()).and_then(|path| files::gpu_megahertz(&path));
        }
        facts
    }

    /// Where the kernel's driver starts a range of addresses in the upper half, or 0 if it has none.
    pub fn upper_addresses(&self) -> Option<u64> {
        self.node()?.upper_addresses()
    }

    fn node(&self) -> Option<Node> {
        Node::open(self.render_node?)
    }

    fn directory(&self) -> Option<PathBuf> {
        let on_bus = (self.pci_address.as_ref()).map(|at| format!("/sys/bus/pci/devices/{at}"));
        let by_node = (self.render_node).map(|minor| format!("/sys/dev/char/226:{minor}/device"));
        on_bus.or(by_node).map(PathBuf::from)
    }
}
