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
    /// They are loaded, and there is an instance.
    Instance,
    Device,
    Pipeline,
    /// A batch that ran a pipeline has finished.
    Dispatch,
    Submission,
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
