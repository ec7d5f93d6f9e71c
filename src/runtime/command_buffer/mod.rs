//! Command buffers: commands that are recorded once and enqueued many times.

mod script;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::kernel::Kernel;
use super::launch::{Plan, Sizes};
use super::memory::Memory;
use super::queue::Queue;
use crate::cl::*;
use crate::error::{Result, bail, ensure};
use crate::registry::{Handle, object};
pub use script::{Maker, Replay};
use script::{Script, Step};

pub struct CommandBuffer {
    handle: Handle,
    state: Mutex<State>,
    queue: Arc<Queue>,
    pub properties: Vec<cl_command_buffer_properties_khr>,
    pub flags: cl_command_buffer_flags_khr,
    pub asserts: cl_mutable_dispatch_asserts_khr,
}

#[derive(Default)]
struct State {
    /// A command's sync point is its index plus one.
    entries: Vec<Entry>,
    finalized: bool,
    /// What was last enqueued, and whether an update has come since.
    script: Option<(Arc<Script>, bool)>,
}

pub enum Entry {
    /// A barrier, or a command that moves no bytes.
    Nothing,
    Other(Maker),
    Launch(Arc<Dispatch>),
}

/// A recorded launch, which is also a `cl_mutable_command_khr`.
pub struct Dispatch {
    handle: Handle,
    buffer: Weak<CommandBuffer>,
    /// The application's kernel, which the launch no longer depends on.
    pub kernel: Arc<Kernel>,
    pub properties: Vec<cl_command_properties_khr>,
    pub updatable: cl_mutable_dispatch_fields_khr,
    setup: Mutex<Setup>,
}

/// The part of a recorded launch that an update replaces.
#[derive(Clone)]
pub struct Setup {
    /// A copy of the kernel, which holds the launch's arguments.
    pub kernel: Arc<Kernel>,
    pub sizes: Sizes,
    /// `None` while an argument is not set.
    plan: Option<Arc<Plan>>,
    /// What `kernel` holds only weakly.
    _memory: Vec<Arc<Memory>>,
}

object!(CommandBuffer, CommandBuffer);

object!(Dispatch, MutableCommand);

impl Setup {
    /// `kernel` is a copy that nothing else changes.
    pub fn new(
        queue: &Queue,
        kernel: Arc<Kernel>,
        sizes: Sizes,
        may_lack_arguments: bool,
    ) -> Result<Self> {
        let plan = match Plan::new(queue.device(), &kernel, &sizes) {
            Err(error) if may_lack_arguments && error.code() == CL_INVALID_KERNEL_ARGS => None,
            plan => Some(Arc::new(plan?)),
        };
        Ok(Self {
            _memory: kernel.memory(),
            kernel,
            sizes,
            plan,
        })
    }
}

impl Dispatch {
    pub fn new(
        buffer: &Arc<CommandBuffer>,
        kernel: Arc<Kernel>,
        sizes: Sizes,
        properties: Vec<cl_command_properties_khr>,
        updatable: cl_mutable_dispatch_fields_khr,
        may_lack_arguments: bool,
    ) -> Result<Arc<Self>> {
        let setup = Setup::new(
            &buffer.queue,
            kernel.duplicate()?,
            sizes,
            may_lack_arguments,
        )?;
        Ok(Arc::new(Self {
            handle: Handle::default(),
            buffer: Arc::downgrade(buffer),
            kernel,
            properties,
            updatable,
            setup: Mutex::new(setup),
        }))
    }

    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        match self.buffer.upgrade() {
            Some(buffer) => Ok(buffer),
            None => bail!(
                CL_INVALID_MUTABLE_COMMAND_KHR,
                "the command's buffer was released"
            ),
        }
    }

    pub fn setup(&self) -> Setup {
        self.setup.lock().clone()
    }
}

impl CommandBuffer {
    pub fn new(
        queue: Arc<Queue>,
        properties: Vec<cl_command_buffer_properties_khr>,
        flags: cl_command_buffer_flags_khr,
        asserts: cl_mutable_dispatch_asserts_khr,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle: Handle::default(),
            state: Mutex::default(),
            queue,
            properties,
            flags,
            asserts,
        })
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        let state = self.state.lock();
        let lacks_arguments = |entry: &Entry| matches!(entry, Entry::Launch(launch) if launch.setup.lock().plan.is_none());
        if !state.finalized {
            CL_COMMAND_BUFFER_STATE_RECORDING_KHR
        } else if state.entries.iter().any(lacks_arguments) {
            CL_COMMAND_BUFFER_STATE_FINALIZED_KHR
        } else {
            CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
        }
    }

    pub fn is_finalized(&self) -> bool {
        self.state.lock().finalized
    }

    /// Checks that a command can be recorded that waits for these sync points.
    pub fn check_recording(&self, sync_points: &[cl_sync_point_khr]) -> Result<()> {
        let state = self.state.lock();
        ensure!(
            !state.finalized,
            CL_INVALID_OPERATION,
            "the command buffer is finalized"
        );
        match sync_points
            .iter()
            .find(|&&point| !(1..=state.entries.len()).contains(&(point as usize)))
        {
            Some(point) => bail!(
                CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "the command buffer has no sync point {point}"
            ),
            None => Ok(()),
        }
    }

    pub fn record(&self, entry: Entry) -> Result<cl_sync_point_khr> {
        let mut state = self.state.lock();
        ensure!(
            !state.finalized,
            CL_INVALID_OPERATION,
            "the command buffer is finalized"
        );
        state.entries.push(entry);
        Ok(state.entries.len() as cl_sync_point_khr)
    }

    pub fn finalize(&self) -> Result<()> {
        let was_finalized = std::mem::replace(&mut self.state.lock().finalized, true);
        ensure!(
            !was_finalized,
            CL_INVALID_OPERATION,
            "the command buffer is already finalized"
        );
        Ok(())
    }

    /// Changes launches of this buffer for later replays.
    pub fn update(&self, changes: &mut [(Arc<Dispatch>, Setup)]) {
        let mut state = self.state.lock();
        // Swapping leaves the old setups, whose drop can call the application, to the caller.
        for (launch, setup) in changes {
            std::mem::swap(&mut *launch.setup.lock(), setup);
        }
        if let Some((_, outdated)) = &mut state.script {
            *outdated = true;
        }
    }

    /// The command that runs the buffer as it is now.
    pub fn replay(&self) -> Result<Replay> {
        let mut state = self.state.lock();
        ensure!(
            state.finalized,
            CL_INVALID_OPERATION,
            "the command buffer is not finalized"
        );
        if let Some((script, false)) = &state.script {
            return Ok(Replay::new(script.clone()));
        }
        let mut steps = Vec::with_capacity(state.entries.len());
        for entry in &state.entries {
            match entry {
                Entry::Nothing => {}
                Entry::Other(make) => steps.push(Step::Other(make.clone())),
                Entry::Launch(launch) => match &launch.setup.lock().plan {
                    Some(plan) => steps.push(Step::Launch(plan.clone())),
                    None => bail!(
                        CL_INVALID_OPERATION,
                        "a launch of kernel {} still lacks an argument",
                        launch.kernel.signature().name
                    ),
                },
            }
        }
        let script = Arc::new(Script::new(
            &steps,
            state.script.as_ref().map(|(script, _)| &**script),
        ));
        let earlier = state.script.replace((script.clone(), false));
        drop(state);
        drop(earlier);
        Ok(Replay::new(script))
    }
}
