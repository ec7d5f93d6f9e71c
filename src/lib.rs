//! An OpenCL driver layered on Vulkan.
//!
//! `api` speaks C and checks arguments, `lifecycle` sees to exit and fork, `runtime` holds the objects
//! and does the work, and `vulkan` wraps the device. Each depends only on those after it.

mod api;
mod callback;
mod cl;
mod error;
mod format;
mod geometry;
mod hardware;
mod lifecycle;
mod lock;
mod logger;
mod once;
mod process;
mod registry;
mod runs;
mod runtime;
mod settings;
mod ticket;
mod trace;
mod vulkan;
