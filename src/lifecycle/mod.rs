//! Exit, fork and late use. `docs/lifetime.md` has the promises.
//!
//! This calls down into the runtime and `vulkan`, and neither names it. It hears of Vulkan's
//! milestones, and is otherwise called only by the C library.

mod driver;
mod guard;
mod leaks;
mod libraries;
mod patch;
mod precedence;
mod suspend;
mod verdict;

/// Whether the process has loaded the library that has this file name.
pub fn is_loaded(name: &std::ffi::CStr) -> bool {
    libraries::loaded().iter().any(|one| one.is_named(name))
}

/// Must come before any use of Vulkan.
pub fn install() {
    crate::vulkan::Milestone::listen(guard::hear);
}
