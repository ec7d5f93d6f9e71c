//! The points at which a Vulkan driver may have changed the process: loaded libraries, started
//! threads or registered exit handlers.

use std::sync::OnceLock;

static LISTENER: OnceLock<fn(Milestone)> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Milestone {
    /// This thread is about to use Vulkan for the first time.
    Thread,
    /// Devices are about to be listed, or one to be made. [`Self::Started`] follows.
    Starting,
    Started,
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

/// Lasts from [`Milestone::Starting`] to [`Milestone::Started`].
pub(super) struct Start(());

impl Start {
    pub fn begin() -> Self {
        Milestone::Starting.reached();
        Self(())
    }
}

impl Drop for Start {
    fn drop(&mut self) {
        Milestone::Started.reached();
    }
}
