//! Exit, fork and late use. `docs/lifetime.md` has the promises.
//!
//! This calls down into the runtime and `vulkan`, and neither names it. It hears of Vulkan's
//! milestones, and is otherwise called only by the C library.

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
