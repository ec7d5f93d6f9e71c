//! Copies between buffers with a compute shader, for a driver that is `slow_at_copying_buffers`.

mod shader;

use ash::vk;

use super::commands::Program;
use super::pipeline::{new_module, new_pipeline, stage_of};
use super::{Live, Recorder};
use crate::vulkan::{Buffer, Result};

/// The most bytes in one dispatch. Every device allows the groups that they need.
const DISPATCH_BYTES: u64 = 128 << 20;

/// The shader's pipeline. Its device keeps it until the end.
pub struct Copier(Program);

impl Live {
    pub(in crate::vulkan) fn copier(&self) -> Result<&Copier> {
        self.device().copier.get_or_try_init(|| Copier::new(self))
    }
}

impl Copier {
    fn new(live: &Live) -> Result<Self> {
        live.device().working()?;
        // SAFETY: the code is valid, and needs only what clast requires of every device.
        let module = unsafe { new_module(live, &shader::spirv()) }?;
        let ranges = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: shader::PUSH_BYTES,
        }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: `info` is complete.
        let layout = unsafe {
            let created = live.raw().create_pipeline_layout(&info, None);
            live.own("vkCreatePipelineLayout", created)
        }?;
        let no_cache = vk::PipelineCache::null();
        // SAFETY: the layout suits the shader, whose group every device allows.
        let pipeline = unsafe { new_pipeline(live, stage_of(&module), layout.raw(), no_cache) }?;
        let program = Program::new(&pipeline, &layout);
        layout.leave_to_device();
        pipeline.leave_to_device();
        Ok(Self(program))
    }

    /// Whether both buffers consist of whole, aligned words.
    pub fn suits(from: &Buffer, to: &Buffer) -> bool {
        (from.device_address() | to.device_address() | from.size()).is_multiple_of(4)
    }

    /// # Safety
    ///
    /// It [suits](Self::suits) the buffers, which are of one size, and which the batch keeps. The
    /// batch is of this device, and for a queue that computes.
    pub unsafe fn record(&self, recorder: &mut Recorder<'_>, from: &Buffer, to: &Buffer) {
        for start in (0..from.size()).step_by(DISPATCH_BYTES as usize) {
            let words = ((from.size() - start).min(DISPATCH_BYTES) / 4) as u32;
            let [from, to] = [from, to].map(|buffer| buffer.device_address() + start);
            let arguments = shader::push_constants(from, to, words - 1);
            let groups = [words.div_ceil(shader::GROUP_WORDS), 1, 1];
            // SAFETY: the pipeline lasts as long as the device. The shader touches only these words,
            // which are within the buffers.
            unsafe { (recorder.batch.commands).dispatch(self.0, &arguments, groups) };
        }
    }
}
