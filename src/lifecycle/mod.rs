//! Keeps the process safe when it exits or forks, and when it uses OpenCL from its exit handlers.
//! `docs/lifetime.md` has the promises.
//!
//! This calls the runtime and `vulkan`, and neither of them imports it. It is entered only through
//! the listener for Vulkan's milestones, and by the C library at exit.

mod driver;
mod files;
mod guard;
mod leaks;
mod libraries;
mod patch;
mod precedence;
mod suspend;
mod verdict;

pub use self::files::Files;
pub use self::libraries::count_of_loads;

/// Must come before any use of Vulkan.
pub fn install() {
    crate::vulkan::Milestone::listen(guard::hear);
}
