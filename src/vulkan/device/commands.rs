//! A Vulkan command buffer that remembers what it holds, so that it can run again.
//!
//! Applications repeat themselves, and recording takes a driver much longer than a comparison
//! does. So dispatches and barriers are first noted in a *script*, and are written to the command
//! buffer only if no finished one [has the same script](Commands::is_twin_of).

use ash::vk;

use super::owned::Owned;
use crate::vulkan::{Live, Result};

/// A pipeline, with what it takes to dispatch it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Program {
    /// Vulkan may give a destroyed pipeline's handle to a new one, but this is never reused.
    key: u64,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
}

#[derive(PartialEq, Eq)]
enum Step {
    Dispatch {
        program: Program,
        push_bytes: usize,
        groups: [u32; 3],
    },
    Barrier {
        reaches_host: bool,
    },
}

#[derive(Default, PartialEq, Eq)]
struct Script {
    /// Those of each dispatch in turn.
    push_constants: Vec<u8>,
    steps: Vec<Step>,
}

pub(super) struct Commands {
    raw: vk::CommandBuffer,
    /// While it records, what is yet to be written. Once it has ended, what was written last.
    script: Script,
    /// The script is all that it holds.
    is_scripted: bool,
    has_ended: bool,
    /// The pipeline that is bound, if that is known.
    bound: vk::Pipeline,
    /// The stages that its queue family has.
    stages: vk::PipelineStageFlags,
    pool: Owned<vk::CommandPool>,
}

impl Program {
    pub fn new(pipeline: &Owned<vk::Pipeline>, layout: &Owned<vk::PipelineLayout>) -> Self {
        Self {
            key: pipeline.key(),
            pipeline: pipeline.raw(),
            layout: layout.raw(),
        }
    }
}

impl Script {
    fn clear(&mut self) {
        self.push_constants.clear();
        self.steps.clear();
    }
}

impl Commands {
    pub fn new(live: &Live, family: u32, level: vk::CommandBufferLevel) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the device was created with this family.
        let pool = unsafe {
            let created = live.raw().create_command_pool(&info, None);
            live.own("vkCreateCommandPool", created)
        }?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool.raw())
            .level(level)
            .command_buffer_count(1);
        // SAFETY: no other thread knows the pool yet.
        let allocated = unsafe { live.raw().allocate_command_buffers(&info) };
        let mut stages = vk::PipelineStageFlags::TRANSFER;
        if family == live.adapter().compute_family {
            stages |= vk::PipelineStageFlags::COMPUTE_SHADER;
        }
        Ok(Self {
            raw: live.check("vkAllocateCommandBuffers", allocated)?[0],
            script: Script::default(),
            is_scripted: false,
            has_ended: false,
            bound: vk::Pipeline::null(),
            stages,
            pool,
        })
    }

    /// Starts recording.
    ///
    /// # Safety
    ///
    /// The device is not running it.
    pub unsafe fn begin(&mut self, live: &Live, usage: vk::CommandBufferUsageFlags) -> Result<()> {
        self.script.clear();
        (self.is_scripted, self.has_ended) = (true, false);
        self.forget_bound();
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage)
            .inheritance_info(&inheritance);
        // SAFETY: the caller's guarantee, and `&mut self` excludes other threads.
        unsafe {
            let flags = vk::CommandPoolResetFlags::empty();
            let reset = live.raw().reset_command_pool(self.pool.raw(), flags);
            live.check("vkResetCommandPool", reset)?;
            let begun = live.raw().begin_command_buffer(self.raw, &info);
            live.check("vkBeginCommandBuffer", begun)
        }
    }

    /// # Safety
    ///
    /// The program is of this device, and lasts until the command buffer has run. The push constants
    /// are the program's, the groups are within the limits, and all else that it reads is bound.
    pub unsafe fn dispatch(&mut self, program: Program, push_constants: &[u8], groups: [u32; 3]) {
        self.script.push_constants.extend_from_slice(push_constants);
        self.script.steps.push(Step::Dispatch {
            program,
            push_bytes: push_constants.len(),
            groups,
        });
    }

    /// Orders all later commands after the earlier ones, and the host's accesses too if it
    /// `reaches_host`.
    pub fn barrier(&mut self, reaches_host: bool) {
        self.script.steps.push(Step::Barrier { reaches_host });
    }

    /// The command buffer, for a command that a script cannot hold.
    pub fn unscripted(&mut self, live: &Live) -> vk::CommandBuffer {
        self.write(live);
        self.script.clear();
        self.is_scripted = false;
        self.raw
    }

    pub fn forget_bound(&mut self) {
        self.bound = vk::Pipeline::null();
    }

    pub fn end(&mut self, live: &Live) -> Result<()> {
        self.write(live);
        // SAFETY: the command buffer is recording, and `&mut self` excludes other threads.
        let ended = unsafe { live.raw().end_command_buffer(self.raw) };
        self.has_ended = ended.is_ok();
        live.check("vkEndCommandBuffer", ended)
    }

    /// The command buffer, which has ended.
    pub fn ended(&self) -> vk::CommandBuffer {
        debug_assert!(self.has_ended);
        self.raw
    }

    /// Whether it has ended, and can be a twin.
    pub fn is_repeatable(&self) -> bool {
        self.has_ended && self.is_scripted
    }

    /// Whether running it again does what `open` would do. Its pipelines then still exist, since
    /// they are `open`'s.
    pub fn is_twin_of(&self, open: &Self) -> bool {
        self.is_repeatable() && open.is_scripted && self.script == open.script
    }

    /// Becomes its twin, and leaves that recording and empty.
    pub fn trade_with(&mut self, twin: &mut Self) {
        debug_assert!(twin.is_twin_of(self));
        self.script.clear();
        std::mem::swap(self, twin);
    }

    fn write(&mut self, live: &Live) {
        let (device, mut rest) = (live.raw(), &self.script.push_constants[..]);
        for step in &self.script.steps {
            let (program, pushed, [x, y, z]) = match *step {
                Step::Barrier { reaches_host } => {
                    self.write_barrier(live, reaches_host);
                    continue;
                }
                Step::Dispatch {
                    program,
                    push_bytes,
                    groups,
                } => {
                    let pushed;
                    (pushed, rest) = rest.split_at(push_bytes);
                    (program, pushed, groups)
                }
            };
            // SAFETY: guaranteed to `dispatch`, and the command buffer is recording.
            unsafe {
                if std::mem::replace(&mut self.bound, program.pipeline) != program.pipeline {
                    let compute = vk::PipelineBindPoint::COMPUTE;
                    device.cmd_bind_pipeline(self.raw, compute, program.pipeline);
                }
                if !pushed.is_empty() {
                    let stage = vk::ShaderStageFlags::COMPUTE;
                    device.cmd_push_constants(self.raw, program.layout, stage, 0, pushed);
                }
                device.cmd_dispatch(self.raw, x, y, z);
            }
        }
    }

    fn write_barrier(&self, live: &Live, reaches_host: bool) {
        let mut writes = vk::AccessFlags::TRANSFER_WRITE;
        let mut others = vk::AccessFlags::TRANSFER_READ;
        let mut later_stages = self.stages;
        if self.stages.contains(vk::PipelineStageFlags::COMPUTE_SHADER) {
            writes |= vk::AccessFlags::SHADER_WRITE;
            others |= vk::AccessFlags::SHADER_READ;
        }
        if reaches_host {
            others |= vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE;
            later_stages |= vk::PipelineStageFlags::HOST;
        }
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | others);
        // SAFETY: the command buffer is recording, and its queue family has these stages.
        unsafe {
            live.raw().cmd_pipeline_barrier(
                self.raw,
                self.stages,
                later_stages,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            );
        }
    }
}
