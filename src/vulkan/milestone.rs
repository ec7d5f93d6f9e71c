//! The points at which a Vulkan driver may have changed the process: loaded libraries, started
//! threads or registered exit handlers.

use std::sync::OnceLock;

static LISTENER: OnceLock<fn(Milestone)> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Milestone {
    /// This thread is about to use Vulkan for the first time.
    Thread,
    /// The drivers are about to be loaded.
    Loading,
    /// Their libraries are loaded, and have not been used yet.
    Loaded,
    /// The instance is made, or could not be.
    Instance,
    Device,
    /// A thread is leaving Vulkan, or a batch was submitted or has finished.
    Progress,
}

impl Milestone {
    /// Names the function that hears of each milestone, on the thread that reaches it.
    pub fn listen(listener: fn(Self)) {
        LISTENER.get_or_init(|| listener);
    }

    pub(super) fn reached(self) {
        if let Some(listener) = LISTENER.get() {
            listener(self);
        }
    }
}
