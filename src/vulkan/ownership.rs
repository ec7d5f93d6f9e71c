//! Passing the ownership of memory that another API has too.

use ash::vk;
use clast_binary::signature::Access;

use super::{Live, Place, Result};

/// Which way memory passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Acquire,
    Release,
}

/// Records that all of a buffer or an image passes from or to another API. An image stays in the
/// `GENERAL` layout.
pub fn hand_over(live: &Live, place: &Place, direction: Direction) -> Result<()> {
    use {vk::AccessFlags as A, vk::PipelineStageFlags as S};
    let own = match place {
        Place::Linear(..) if live.heap().shares_buffers() => vk::QUEUE_FAMILY_IGNORED,
        _ => live.adapter().compute_family,
    };
    let any = A::MEMORY_READ | A::MEMORY_WRITE;
    let ([from, to], [before, after]) = match direction {
        Direction::Acquire => ([vk::QUEUE_FAMILY_EXTERNAL, own], [A::empty(), any]),
        Direction::Release => ([own, vk::QUEUE_FAMILY_EXTERNAL], [any, A::empty()]),
    };
    let (mut buffers, mut images) = (Vec::new(), None);
    let used = match place {
        Place::Linear(buffer, _) => {
            let barrier = vk::BufferMemoryBarrier::default()
                .size(vk::WHOLE_SIZE)
                .src_queue_family_index(from)
                .dst_queue_family_index(to)
                .src_access_mask(before)
                .dst_access_mask(after);
            let windows = buffer.windows(live.heap()).iter();
            buffers.extend(windows.map(|&window| barrier.buffer(window)));
            buffer.used(Access::Write)
        }
        Place::Texels(image, _) => {
            let barrier = (image.barrier(live).old_layout(vk::ImageLayout::GENERAL))
                .src_queue_family_index(from)
                .dst_queue_family_index(to);
            images = Some(barrier.src_access_mask(before).dst_access_mask(after));
            image.used(Access::Write)
        }
    };
    let recorded = live.stream().record(|recorder| {
        recorder.keep(place.clone());
        recorder.access(&[used]);
        // SAFETY: the command buffer is recording, and the batch keeps the buffer or image.
        unsafe {
            live.raw().cmd_pipeline_barrier(
                recorder.raw(),
                S::ALL_COMMANDS,
                S::ALL_COMMANDS,
                vk::DependencyFlags::empty(),
                &[],
                buffers.as_slice(),
                images.as_slice(),
            );
        }
        Ok(())
    });
    recorded.map(drop)
}
