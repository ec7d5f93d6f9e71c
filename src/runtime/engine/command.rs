//! The trait that launches, transfers and all other commands of a queue implement.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Progress;
pub use super::scheduler::Needs;
use crate::error::Result;
use crate::vulkan::Live;

/// The last step of a command, which runs outside every lock and so may call the application.
pub struct Epilogue {
    pub work: Box<dyn FnOnce() + Send>,
    /// The work is a callback of the application's. It may take a lock that any of the
    /// application's threads holds, so it runs on a thread of clast's.
    pub is_callback: bool,
}

/// The allocations of shared virtual memory that a command uses.
#[derive(Default)]
pub struct Addresses {
    /// Where each one starts.
    pub named: SmallVec<[usize; 4]>,
    /// It may use others too.
    pub any: bool,
}

/// A command runs on any thread. It is dropped after it has completed, outside every lock, so it
/// can hold whatever the device uses.
pub trait Command: Send + 'static {
    fn needs(&self) -> Needs;

    fn note_addresses(&self, _addresses: &mut Addresses) {}

    /// Called once, when its dependencies have come as far as it needs, whether or not they have
    /// failed. It returns further dependencies, such as the signal that a semaphore's wait is
    /// paired with.
    fn on_turn(&mut self) -> Vec<Arc<Progress>> {
        Vec::new()
    }

    /// Asked before it runs, if its dependencies are complete. A command that can then do without
    /// the device says so, and is not held up by other queues' work there.
    fn stay_on_host(&mut self) -> bool {
        false
    }

    /// Whether [`run`](Self::run) takes so long that a call that does not block should leave it to
    /// another thread.
    fn is_lengthy(&self) -> bool {
        false
    }

    /// Does the slow work that depends on no other command, such as making pipelines, so that it
    /// does not count towards the command's time. Called only for a command that is timed.
    fn prepare(&mut self, _live: &Live) -> Result<()> {
        Ok(())
    }

    /// Does the host's work, and records the device's.
    fn run(&mut self, live: &Live) -> Result<()>;

    /// Whether [`run`](Self::run) has done only a part. It is then called again, once the device has
    /// done that part and after [`finish`](Self::finish).
    fn has_more(&self) -> bool {
        false
    }

    /// Tried in place of [`run`](Self::run) while there is no Vulkan device. `None` makes one.
    fn run_without_device(&mut self) -> Option<Result<()>> {
        None
    }

    /// Whether the application's memory is right only once the command is complete. Asked after
    /// [`run`](Self::run).
    fn affects_host(&self) -> bool {
        false
    }

    /// Does the host's work that follows the device's.
    fn finish(&mut self, _live: &Live) -> Result<()> {
        Ok(())
    }

    /// What runs outside every lock once the rest has succeeded, before the command completes. A
    /// command that has one needs [`Needs::Completion`] and records nothing.
    fn take_epilogue(&mut self) -> Option<Epilogue> {
        None
    }

    /// Its name among the trace's kernels, if it launches any.
    fn kernel_name(&self) -> Option<&str> {
        None
    }
}

/// The command that only waits for its dependencies.
pub struct Nothing;

impl Command for Nothing {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn stay_on_host(&mut self) -> bool {
        true
    }

    fn run(&mut self, _live: &Live) -> Result<()> {
        Ok(())
    }

    fn run_without_device(&mut self) -> Option<Result<()>> {
        Some(Ok(()))
    }
}
