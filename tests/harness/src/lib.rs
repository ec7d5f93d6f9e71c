//! Runs each test in a process of its own, as an application would use clast: through the system's
//! ICD loader, on the library and compiler just built.
//!
//! The process has a time limit and a private cache, and runs under the Vulkan validation layer,
//! which also validates each shader's SPIR-V. Any message from the layer fails the test.
//!
//! ```text
//! #[test]
//! fn a_kernel_doubles() {
//!     run(|cl| {
//!         let kernel = cl.kernel("kernel void f(global int *p) { p[get_global_id(0)] *= 2; }", "f");
//!         let buffer = cl.buffer(&[1, 2, 3]);
//!         cl.launch(kernel, &[&buffer], &[3]);
//!         assert_eq!(cl.read::<i32>(buffer), [2, 4, 6]);
//!     });
//! }
//! ```

mod build;
mod case;
mod cl;
mod info;
mod loader;
mod runner;
mod sandbox;

pub use std::ffi::c_void;
pub use std::ptr::{null, null_mut};

pub use build::{build_dir, c_compiler, is_emulated, library, target_program, this_program};
pub use case::{Case, run, skip};
pub use cl::{Argument, Cl, Local, create, event_of, list, ok, status};
pub use info::Info;
pub use inventory::submit;
pub use libtest_mimic::Trial;
pub use loader::*;
pub use opencl_sys::*;
pub use runner::{Function, functions, run_trials, trial};
pub use sandbox::{Output, Sandbox, keeps_special_values, platform_name, validating};
