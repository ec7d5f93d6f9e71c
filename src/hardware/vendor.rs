//! The makers of GPUs, as their own OpenCL drivers name them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vendor {
    pub name: &'static str,
    pub id: u32,
}

impl Vendor {
    pub const AMD: Self = Self::new("Advanced Micro Devices, Inc.", 0x1002);
    pub const INTEL: Self = Self::new("Intel(R) Corporation", 0x8086);
    pub const NVIDIA: Self = Self::new("NVIDIA Corporation", 0x10de);

    const fn new(name: &'static str, id: u32) -> Self {
        Self { name, id }
    }
}
