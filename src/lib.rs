//! An OpenCL driver layered on Vulkan.
//!
//! `api` speaks C and checks arguments, `runtime` holds the objects and does the work, and `vulkan`
//! wraps the device. Each depends only on those after it.

mod api;
mod callback;
mod cl;
mod error;
mod logger;
mod process;
mod registry;
mod runtime;
mod settings;
mod trace;
mod vulkan;
