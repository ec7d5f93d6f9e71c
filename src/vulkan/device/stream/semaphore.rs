//! Binary semaphores that other APIs signal or wait for.
//!
//! Each operation is a submission of its own between two batches. The later batch keeps the
//! semaphore, and its end is the operation's.

use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use ash::vk;

use crate::process::{self, descriptor};
use crate::vulkan::device::owned::Owned;
use crate::vulkan::{Device, Error, Live, Result, SemaphoreHandle};

#[derive(Clone)]
pub struct Semaphore {
    raw: Arc<Owned<vk::Semaphore>>,
    device: Arc<Device>,
}

impl Semaphore {
    pub fn new(live: &Live, exported_as: Option<SemaphoreHandle>) -> Result<Self> {
        let kinds = exported_as.map(SemaphoreHandle::raw).unwrap_or_default();
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kinds);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the device has this kind of handle, and the semaphore is new.
        let raw = unsafe {
            live.own(
                "vkCreateSemaphore",
                live.raw().create_semaphore(&info, None),
            )
        }?;
        Ok(Self {
            raw: Arc::new(raw),
            device: live.device().clone(),
        })
    }

    /// The semaphore that an opaque descriptor stands for. That stays the caller's.
    pub fn import(live: &Live, file: BorrowedFd<'_>) -> Result<Self> {
        // As with memory, a file that is plainly not the driver's is kept from it.
        let opaque = SemaphoreHandle::Opaque;
        let own = Self::new(live, Some(opaque))?.export(live, opaque)?;
        if own.is_some_and(|own| !descriptor::may_be_like(file, own.as_fd())) {
            return Err(Error::BadDescriptor);
        }
        let semaphore = Self::new(live, None)?;
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(semaphore.raw.raw())
            .handle_type(opaque.raw());
        let functions = &live.device().semaphore_descriptors;
        // SAFETY: nothing uses the semaphore yet, and the driver checks the descriptor.
        let import = |number| unsafe { functions.import_semaphore_fd(&info.fd(number)) };
        let imported = descriptor::give(file, import).or(Err(Error::OutOfHostMemory))?;
        (live.check("vkImportSemaphoreFdKHR", imported)).map_err(Error::of_import)?;
        Ok(semaphore)
    }

    /// `None` stands for a fence that has signalled.
    pub fn export(&self, live: &Live, handle: SemaphoreHandle) -> Result<Option<OwnedFd>> {
        let info = vk::SemaphoreGetFdInfoKHR::default()
            .semaphore(self.raw(live)?)
            .handle_type(handle.raw());
        let _streams = process::occupy_closed_streams();
        // SAFETY: the semaphore was made to be exported so, and the descriptor is new.
        unsafe {
            let exported = live.device().semaphore_descriptors.get_semaphore_fd(&info);
            let number = live.check("vkGetSemaphoreFdKHR", exported)?;
            Ok((number >= 0).then(|| OwnedFd::from_raw_fd(number)))
        }
    }

    /// Has it signalled once all that is recorded on [`Live::stream`] is done.
    pub fn signal(&self, live: &Live) -> Result<()> {
        let raw = [self.raw(live)?];
        self.submit(live, vk::SubmitInfo::default().signal_semaphores(&raw))
    }

    /// Has all that follows on [`Live::stream`] wait for it. Its signal must have been submitted.
    pub fn wait(&self, live: &Live) -> Result<()> {
        let (raw, stages) = ([self.raw(live)?], [vk::PipelineStageFlags::ALL_COMMANDS]);
        let info = vk::SubmitInfo::default().wait_semaphores(&raw);
        self.submit(live, info.wait_dst_stage_mask(&stages))
    }

    fn submit(&self, live: &Live, info: vk::SubmitInfo<'_>) -> Result<()> {
        let stream = live.stream();
        // This batch waits for what the command follows on other streams.
        stream.record(|recorder| {
            recorder.access_all();
            Ok(())
        })?;
        live.submit_recorded()?;
        let mut state = stream.timeline.state.lock();
        // A batch that another thread has opened meanwhile is submitted later, as a new one is.
        stream.record_locked(&mut state, |recorder| {
            recorder.keep(self.clone());
            let queue = stream.timeline.queue.lock();
            // SAFETY: the queue is locked, and the next batch keeps the semaphore.
            let submitted = unsafe { live.raw().queue_submit(*queue, &[info], vk::Fence::null()) };
            live.check("vkQueueSubmit", submitted)
        })?;
        Ok(())
    }

    fn raw(&self, live: &Live) -> Result<vk::Semaphore> {
        match Arc::ptr_eq(&self.device, live.device()) {
            true => Ok(self.raw.raw()),
            false => Err(Error::Unavailable(
                "the semaphore went when the process began to exit",
            )),
        }
    }
}
