//! The compiler from OpenCL C to Vulkan SPIR-V.

fn main() {}
