//! Records the launch of a pipeline.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::batch::Recorder;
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
            groups: [x, y, z],
            work_items,
        } = dispatch;
        let (device, commands) = (self.live.raw(), self.raw());
        // SAFETY: the batch keeps the pipeline.
        if unsafe { self.bind_pipeline(pipeline.raw.raw()) } {
            self.batch.pipelines.push(pipeline.clone());
        }
        // SAFETY: the caller's guarantee.
        unsafe { self.bind_descriptors(&pipeline.layout, descriptors) }?;
        // SAFETY: everything that the shader reads is bound, and the counts are within the limits.
        unsafe {
            if !push_constants.is_empty() {
                let layout = pipeline.layout.raw.raw();
                device.cmd_push_constants(
                    commands,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push_constants,
                );
            }
            device.cmd_dispatch(commands, x, y, z);
        }
        self.batch.work += work_items;
        Ok(())
    }

    /// Binds the pipeline unless it is bound, and says whether it did.
    ///
    /// # Safety
    ///
    /// The pipeline is of this device, and lasts until the batch has finished.
    pub(super) unsafe fn bind_pipeline(&mut self, pipeline: vk::Pipeline) -> bool {
        let is_new = std::mem::replace(&mut self.batch.bound, pipeline) != pipeline;
        if is_new {
            let compute = vk::PipelineBindPoint::COMPUTE;
            // SAFETY: the caller's guarantee, and the command buffer is recording.
            unsafe { (self.live.raw()).cmd_bind_pipeline(self.raw(), compute, pipeline) };
        }
        is_new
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
