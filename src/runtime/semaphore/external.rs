//! Semaphores that are shared with other APIs through file descriptors.
//!
//! An opaque descriptor stands for a Vulkan semaphore, on which the device signals and waits. A sync
//! file stands for one signal. One that is imported is waited for on the host, so it holds up no
//! other queue.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Weak};

use super::Semaphore;
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::process::descriptor;
use crate::runtime::engine::{Engine, Progress};
use crate::runtime::thread;
use crate::vulkan::{self, SemaphoreHandle};

/// How often a thread that waits for a fence looks whether anything still needs that.
const WATCH_MILLISECONDS: i32 = 100;

#[derive(Default)]
pub enum Sharing {
    #[default]
    None,
    Opaque {
        payload: vulkan::Semaphore,
        is_exportable: bool,
    },
    ImportsFences,
    ExportsFences,
}

impl Sharing {
    pub fn exported(engine: &Arc<Engine>, handle: SemaphoreHandle) -> Result<Self> {
        Ok(match handle {
            SemaphoreHandle::Fence => Self::ExportsFences,
            SemaphoreHandle::Opaque => Self::Opaque {
                payload: engine.with(|live| Ok(vulkan::Semaphore::new(live, Some(handle))?))?,
                is_exportable: true,
            },
        })
    }

    /// From an opaque descriptor, which stays the caller's.
    pub fn imported(engine: &Arc<Engine>, file: BorrowedFd<'_>) -> Result<Self> {
        Ok(Self::Opaque {
            payload: engine.with(|live| Ok(vulkan::Semaphore::import(live, file)?))?,
            is_exportable: false,
        })
    }
}

impl Semaphore {
    pub fn exported_as(&self) -> Option<SemaphoreHandle> {
        match self.sharing {
            Sharing::Opaque {
                is_exportable: true,
                ..
            } => Some(SemaphoreHandle::Opaque),
            Sharing::ExportsFences => Some(SemaphoreHandle::Fence),
            _ => None,
        }
    }

    /// For a semaphore that is [exported](Self::exported_as). `None` is a fence that has signalled.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        if let Sharing::Opaque { payload, .. } = &self.sharing {
            let engine = self.context.engine(&self.device);
            return engine.with(|live| Ok(payload.export(live, SemaphoreHandle::Opaque)?));
        }
        let mut state = self.state.lock();
        let (latest, fence) = (state.latest.take(), state.fence.take());
        drop(state);
        let Some(signal) = latest else {
            bail!(
                CL_INVALID_OPERATION,
                "no signal is enqueued for a sync file to stand for"
            );
        };
        let fence = fence.filter(|(command, _)| Arc::ptr_eq(command, &signal));
        // Only what has reached the device has a fence.
        let has_failed = fence.is_none() && signal.wait() != CL_COMPLETE;
        self.withdraw(&signal);
        ensure!(
            !has_failed,
            CL_OUT_OF_RESOURCES,
            "the semaphore's signal has failed"
        );
        Ok(fence.and_then(|(_, file)| file))
    }

    /// Makes a sync file what the next wait is for. The descriptor stays the caller's, and `None` is
    /// a fence that has signalled.
    pub fn import_fence(&self, file: Option<BorrowedFd<'_>>) -> Result<()> {
        ensure!(
            matches!(self.sharing, Sharing::ImportsFences),
            CL_INVALID_SEMAPHORE_KHR,
            "the semaphore was not created from a sync file"
        );
        let signal = self.context.engine(&self.device).manual_progress();
        match file.filter(|&file| !descriptor::is_ready(file, 0)) {
            None => _ = signal.resolve(CL_COMPLETE),
            Some(file) => {
                let own = (file.try_clone_to_owned())
                    .map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.to_string()))?;
                let signal = Arc::downgrade(&signal);
                thread::spawn(c"clast-fence", move || watch(own, signal))?;
            }
        }
        let _earlier = self.state.lock().latest.replace(signal);
        Ok(())
    }
}

fn watch(file: OwnedFd, signal: Weak<Progress>) {
    while signal.strong_count() > 0 && !descriptor::is_ready(file.as_fd(), WATCH_MILLISECONDS) {}
    drop(file);
    if let Some(signal) = signal.upgrade() {
        signal.resolve(CL_COMPLETE);
    }
}
