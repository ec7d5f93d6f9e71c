//! The makers of GPUs, as their own OpenCL drivers name them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vendor {
    pub name: &'static str,
    pub id: u32,
}

impl Vendor {
    pub const AMD: Self = Self::new("Advanced Micro Devices, Inc.", 0x1002);
    pub const APPLE: Self = Self::new("Apple", 0x106b);
    pub const ARM: Self = Self::new("ARM", 0x13b5);
    pub const INTEL: Self = Self::new("Intel(R) Corporation", 0x8086);
    pub const NVIDIA: Self = Self::new("NVIDIA Corporation", 0x10de);
    pub const QUALCOMM: Self = Self::new("QUALCOMM", 0x5143);

    const fn new(name: &'static str, id: u32) -> Self {
        Self { name, id }
    }

    /// Whether it made the device that Vulkan gives this vendor ID and name. Apple's GPUs have
    /// the ID of their driver's authors.
    pub fn has_made(self, id: u32, device_name: &str) -> bool {
        self.id == id || self == Self::APPLE && device_name.starts_with("Apple ")
    }
}
