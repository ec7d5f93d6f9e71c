//! Recording the commands that cannot be updated: barriers, copies and fills.

use super::*;
use crate::api::memory::buffer_commands::{self as buffers, Corner};
use crate::api::memory::{image_commands as images, svm};
use crate::runtime::engine::command::Command;

/// `None` moves no bytes.
fn repeated(command: Option<impl Command + Clone + Sync>) -> Entry {
    command.map_or(Entry::Nothing, |command| {
        Entry::Other(Arc::new(move || Box::new(command.clone())))
    })
}

/// [`record`] for a command that has no properties and cannot be updated.
///
/// # Safety
///
/// As for [`record`].
unsafe fn record_fixed(
    target: Target,
    sync_points: SyncPoints,
    mutable: *mut cl_mutable_command_khr,
    make: impl FnOnce(&Queue) -> Result<Entry>,
) -> Result<()> {
    let make = |buffer: &Arc<CommandBuffer>, properties: Properties<_>| {
        ensure!(
            properties.pairs().next().is_none(),
            CL_INVALID_VALUE,
            "this command has no properties"
        );
        ensure!(
            mutable.is_null(),
            CL_INVALID_VALUE,
            "only a kernel's command is mutable"
        );
        make(buffer.queue())
    };
    // SAFETY: the caller's guarantee.
    unsafe { record(target, sync_points, make) }
}

/// Defines a recording call from its own parameters, and the entry that they make on a queue.
macro_rules! recording_call {
    ($name:ident, fn $function:ident($queue:ident $(, $parameter:ident: $kind:ty)*) $entry:block) => {
        #[entry_point($name)]
        unsafe fn $function(
            buffer: cl_command_buffer_khr,
            queue: cl_command_queue,
            properties: *const cl_command_properties_khr,
            $($parameter: $kind,)*
            count: cl_uint,
            wait_list: *const cl_sync_point_khr,
            sync_point: *mut cl_sync_point_khr,
            mutable: *mut cl_mutable_command_khr,
        ) -> Result<()> {
            let (to, points) = ((buffer, queue, properties), (count, wait_list, sync_point));
            // SAFETY: the application's pointers are as the specification requires.
            unsafe { record_fixed(to, points, mutable, |$queue| Ok($entry)) }
        }
    };
}

recording_call! { clCommandBarrierWithWaitListKHR,
    fn barrier(_queue) {
        Entry::Nothing
    }
}

recording_call! { clCommandCopyBufferKHR,
    fn copy(queue, source: cl_mem, target: cl_mem, source_offset: usize, target_offset: usize, size: usize) {
        let (from, to) = ((source, source_offset), (target, target_offset));
        repeated(buffers::copy_command(queue, from, to, size)?)
    }
}

recording_call! { clCommandCopyBufferRectKHR,
    fn copy_rectangle(
        queue, source: cl_mem, target: cl_mem, source_origin: *const usize,
        target_origin: *const usize, region: *const usize, source_row_pitch: usize,
        source_slice_pitch: usize, target_row_pitch: usize, target_slice_pitch: usize
    ) {
        let from = (source, Corner::new(source_origin, source_row_pitch, source_slice_pitch));
        let to = (target, Corner::new(target_origin, target_row_pitch, target_slice_pitch));
        repeated(Some(buffers::copy_rectangle_command(queue, from, to, region)?))
    }
}

recording_call! { clCommandFillBufferKHR,
    fn fill(queue, target: cl_mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize) {
        repeated(buffers::fill_command(queue, target, (pattern, pattern_size), offset, size)?)
    }
}

recording_call! { clCommandCopyBufferToImageKHR,
    fn copy_to_image(
        queue, source: cl_mem, image: cl_mem, offset: usize, origin: *const usize,
        region: *const usize
    ) {
        let (image, source) = ((image, origin), (source, offset));
        repeated(Some(images::mixed_copy_command(queue, image, source, region, true)?))
    }
}

recording_call! { clCommandCopyImageToBufferKHR,
    fn copy_from_image(
        queue, image: cl_mem, target: cl_mem, origin: *const usize, region: *const usize,
        offset: usize
    ) {
        let (image, target) = ((image, origin), (target, offset));
        repeated(Some(images::mixed_copy_command(queue, image, target, region, false)?))
    }
}

recording_call! { clCommandCopyImageKHR,
    fn copy_image(
        queue, source: cl_mem, target: cl_mem, source_origin: *const usize,
        target_origin: *const usize, region: *const usize
    ) {
        let (from, to) = ((source, source_origin), (target, target_origin));
        repeated(Some(images::copy_command(queue, from, to, region)?))
    }
}

recording_call! { clCommandFillImageKHR,
    fn fill_image(queue, image: cl_mem, colour: *const c_void, origin: *const usize, region: *const usize) {
        repeated(Some(images::fill_command(queue, image, colour, origin, region)?))
    }
}

recording_call! { clCommandSVMMemcpyKHR,
    fn copy_shared(queue, target: *mut c_void, source: *const c_void, size: usize) {
        let make = svm::copy_command(queue, target, source, size)?;
        Entry::Other(Arc::new(move || make(false)))
    }
}

recording_call! { clCommandSVMMemFillKHR,
    fn fill_shared(queue, target: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize) {
        repeated(svm::fill_command(queue, target, (pattern, pattern_size), size)?)
    }
}
