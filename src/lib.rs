//! An OpenCL driver layered on Vulkan.
