//! Records the launch of a pipeline.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::batch::Recorder;
use super::commands::Program;
use super::descriptor::{Descriptor, Layout};
use super::pipeline::Pipeline;
use crate::vulkan::Result;

/// One `vkCmdDispatch`, within the device's limits.
pub struct Dispatch<'a> {
    pub pipeline: &'a Arc<Pipeline>,
    /// One for each of the shader's bindings.
    pub descriptors: &'a [Descriptor],
    /// The shader's `push_size` bytes.
    pub push_constants: &'a [u8],
    pub groups: [u32; 3],
    pub work_items: u64,
}

impl Recorder<'_> {
    /// # Safety
    ///
    /// The pipeline and the descriptors are of this device. Whenever the dispatch runs, they and
    /// all memory that the shader reaches exist, and the shader stays within that memory.
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let &Dispatch {
            pipeline,
            descriptors,
            push_constants,
            groups,
            work_items,
        } = dispatch;
        let kept = &mut self.batch.pipelines;
        if !kept.last().is_some_and(|last| Arc::ptr_eq(last, pipeline)) {
            kept.push(pipeline.clone());
        }
        let program = Program::new(&pipeline.raw, &pipeline.layout.raw);
        // SAFETY: the caller's guarantee, and the batch keeps the pipeline.
        unsafe {
            self.bind_descriptors(&pipeline.layout, descriptors)?;
            (self.batch.commands).dispatch(program, push_constants, groups);
        }
        self.batch.work += work_items;
        Ok(())
    }

    /// Binds set 0, with one descriptor for each of the layout's bindings.
    ///
    /// # Safety
    ///
    /// As for [`Self::dispatch`].
    unsafe fn bind_descriptors(
        &mut self,
        layout: &Layout,
        descriptors: &[Descriptor],
    ) -> Result<()> {
        assert_eq!(descriptors.len(), layout.types.len());
        if descriptors.is_empty() {
            return Ok(());
        }
        let live = self.live;
        let push = live
            .device()
            .push_descriptors
            .as_ref()
            .filter(|_| layout.pushed);
        let set = match push {
            Some(_) => vk::DescriptorSet::null(),
            None => self.batch.descriptors.allocate(live, layout)?,
        };
        let bindings = (0..).zip(descriptors.iter().zip(&layout.types));
        let writes: SmallVec<[_; 8]> = bindings
            .map(|(binding, (descriptor, &ty))| {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .descriptor_type(ty);
                if descriptor.texels == vk::BufferView::null() {
                    write.image_info(std::slice::from_ref(&descriptor.image))
                } else {
                    write.texel_buffer_view(std::slice::from_ref(&descriptor.texels))
                }
            })
            .collect();
        let (commands, compute) = (self.raw(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the writes match the layout, and the descriptors' makers keep them alive.
        unsafe {
            if let Some(push) = push {
                push.cmd_push_descriptor_set(commands, compute, layout.raw.raw(), 0, &writes);
            } else {
                live.raw().update_descriptor_sets(&writes, &[]);
                live.raw().cmd_bind_descriptor_sets(
                    commands,
                    compute,
                    layout.raw.raw(),
                    0,
                    &[set],
                    &[],
                );
            }
        }
        Ok(())
    }
}
