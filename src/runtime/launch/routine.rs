//! A shorter way for a launch that repeats an earlier one.
//!
//! A simulation launches its kernels over and over with the same arguments and sizes. Checking
//! those and working out the dispatch takes half of such a launch's time on the host. So the kernel
//! keeps the result, a *routine*, until an argument changes.
//!
//! Only a [plain](Plan::as_plain) launch that is one dispatch takes this way.

use std::sync::{Arc, Weak};

use clast_binary::shader::Input;
use smallvec::SmallVec;

use super::block::Block;
use super::plan::Uses;
use super::range::{Cursor, Piece, Range};
use super::slices::Slicer;
use super::{Launch, Plan, Sizes};
use crate::error::Result;
use crate::once::Once;
use crate::runtime::device::Device;
use crate::runtime::engine::command::{Addresses, Command, Needs};
use crate::runtime::kernel::{Code, Kernel, Value, Values};
use crate::runtime::memory::Memory;
use crate::vulkan::{Buffer, Dispatch, Live, Pipeline, Ticket};

struct Routine {
    device: Arc<Device>,
    sizes: Sizes,
    code: Arc<Code>,
    range: Range,
    /// With a null in place of each buffer.
    arguments: Values,
    buffers: Vec<BufferArgument>,
    /// Made at its first run. `None` if the range takes several dispatches.
    only: Once<Option<OnlyDispatch>>,
}

struct BufferArgument {
    memory: Weak<Memory>,
    index: usize,
    /// Where its address goes in the argument block, if the kernel reads that.
    offset: Option<u32>,
}

struct OnlyDispatch {
    pipeline: Arc<Pipeline>,
    piece: Piece,
    slicer: Slicer,
    /// The argument block, but for the buffers' addresses.
    block: Vec<u8>,
    /// The batch that fills the kernel's constants.
    setup: Option<Ticket>,
}

/// One run of a routine.
struct Repeat {
    routine: Arc<Routine>,
    /// For each of the routine's buffers, with its bytes on the device once it has run.
    buffers: SmallVec<[(Arc<Memory>, Option<Buffer>); 2]>,
    /// What runs in its place, if one dispatch will not do.
    ordinary: Option<Box<Launch<Plan>>>,
}

/// The command that launches a kernel with its present arguments.
pub fn command(device: &Arc<Device>, kernel: &Kernel, sizes: &Sizes) -> Result<Box<dyn Command>> {
    let (edition, known) = kernel.recall();
    let known = known.and_then(|any| any.downcast::<Routine>().ok());
    let known = known.filter(|it| it.serves(device, sizes));
    if let Some(repeat) = known.and_then(Repeat::new) {
        return Ok(repeat);
    }
    let plan = Plan::new(device, kernel, sizes)?;
    if kernel.is_worth_remembering()
        && let Some(routine) = Routine::new(device, sizes, &plan)
    {
        kernel.remember(edition, Arc::new(routine));
    }
    Ok(Box::new(Launch::new(plan)))
}

impl Routine {
    fn new(device: &Arc<Device>, sizes: &Sizes, plan: &Plan) -> Option<Self> {
        let (code, arguments, range) = plan.as_plain()?;
        let (mut arguments, mut buffers) = (arguments.clone(), Vec::new());
        for (index, value) in arguments.iter_mut().enumerate() {
            if let Value::Memory(memory) = value {
                let mut slots = code.shader().block.slots.iter();
                let slot = slots.find(|slot| slot.input == Input::Argument(index as u32));
                buffers.push(BufferArgument {
                    memory: Arc::downgrade(memory),
                    index,
                    offset: slot.map(|slot| slot.offset),
                });
                *value = Value::Null;
            }
        }
        Some(Self {
            device: device.clone(),
            sizes: *sizes,
            code: code.clone(),
            range,
            arguments,
            buffers,
            only: Once::new(),
        })
    }

    fn serves(&self, device: &Arc<Device>, sizes: &Sizes) -> bool {
        let takes_several = matches!(self.only.get(), Some(None));
        Arc::ptr_eq(&self.device, device) && self.sizes == *sizes && !takes_several
    }

    fn only_dispatch(&self, live: &Live) -> Result<Option<&OnlyDispatch>> {
        let only = self.only.get_or_try_init(|| self.work_out(live))?;
        // The exit guard may have replaced the Vulkan device.
        Ok(only.as_ref().filter(|only| only.pipeline.is_of(live)))
    }

    fn work_out(&self, live: &Live) -> Result<Option<OnlyDispatch>> {
        let Self { code, range, .. } = self;
        let (parts, max_groups) = (range.parts(), live.adapter().limits.max_group_count);
        let piece = range.cut(&parts, &mut Cursor::default(), u64::MAX, max_groups);
        if piece.items < range.items() {
            return Ok(None);
        }
        let mut slots = code.shader().block.slots.iter();
        let has_constants = slots.any(|slot| slot.input == Input::Constants);
        let constants = has_constants.then(|| code.constants(live)).transpose()?;
        let address = |input| match (input, &constants) {
            (Input::Constants, Some(data)) => data.buffer.device_address(),
            _ => 0,
        };
        let plan = Plan::plain(code.clone(), self.arguments.clone(), *range);
        Ok(Some(OnlyDispatch {
            pipeline: plan.pipelines(live, &parts)?.remove(0),
            piece,
            slicer: plan.slicer(live, range),
            block: (Block::new(code.shader(), &self.arguments, range, address).bytes()).to_vec(),
            setup: constants.map(|data| data.setup),
        }))
    }
}

impl Repeat {
    /// `None` if one of the buffers is gone.
    fn new(routine: Arc<Routine>) -> Option<Box<Self>> {
        let mut repeat = Box::new(Self {
            buffers: SmallVec::with_capacity(routine.buffers.len()),
            routine,
            ordinary: None,
        });
        for buffer in &repeat.routine.buffers {
            repeat.buffers.push((buffer.memory.upgrade()?, None));
        }
        Some(repeat)
    }

    /// Records it as one dispatch if that will do, and says whether it did.
    fn record(&mut self, live: &Live) -> Result<bool> {
        let Some(only) = self.routine.only_dispatch(live)? else {
            return Ok(false);
        };
        let (items, forecast) = only.slicer.forecast(&only.pipeline.cost, only.piece.items);
        if items < only.piece.items {
            return Ok(false);
        }
        let shader = self.routine.code.shader();
        let (mut block, mut uses) = (Block::from_bytes(shader, &only.block), Uses::new());
        for (argument, (memory, held)) in self.routine.buffers.iter().zip(&mut self.buffers) {
            let access = shader.argument_access[argument.index];
            let buffer = held.insert(memory.bind_buffer(live, access)?);
            if let Some(access) = access {
                uses.push(buffer.used(access));
            }
            if let Some(offset) = argument.offset {
                block.put(offset, &buffer.device_address().to_ne_bytes());
            }
        }
        if let Some(setup) = only.setup {
            live.follow(setup);
        }
        live.stream().record_timed(forecast, |recorder| {
            recorder.access(&uses);
            let dispatch = Dispatch {
                pipeline: &only.pipeline,
                descriptors: &[],
                push_constants: block.push_constants(recorder, &self.routine.range, &only.piece)?,
                groups: only.piece.groups,
                work_items: items,
            };
            // SAFETY: the command holds its buffers until it is complete. OpenCL leaves it to the
            // application that its kernel stays within them.
            unsafe { recorder.dispatch(&dispatch) }
        })?;
        Ok(true)
    }

    fn as_ordinary(&self) -> Box<Launch<Plan>> {
        let mut arguments = self.routine.arguments.clone();
        for (argument, (memory, _)) in self.routine.buffers.iter().zip(&self.buffers) {
            arguments[argument.index] = Value::Memory(memory.clone());
        }
        let plan = Plan::plain(self.routine.code.clone(), arguments, self.routine.range);
        Box::new(Launch::new(plan))
    }
}

/// A plain launch leaves nothing for the host to finish.
impl Command for Repeat {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn prepare(&mut self, live: &Live) -> Result<()> {
        // The launches before it may not have run yet.
        match self.routine.only.get() {
            Some(Some(only)) if only.pipeline.is_of(live) => Ok(()),
            _ => self.as_ordinary().prepare(live),
        }
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        if self.ordinary.is_none() && !self.record(live)? {
            self.ordinary = Some(self.as_ordinary());
        }
        (self.ordinary.as_mut()).map_or(Ok(()), |launch| launch.run(live))
    }

    fn has_more(&self) -> bool {
        (self.ordinary.as_ref()).is_some_and(|launch| launch.has_more())
    }

    fn note_addresses(&self, addresses: &mut Addresses) {
        (self.buffers.iter()).for_each(|(memory, _)| memory.note_address(addresses));
    }

    fn kernel_name(&self) -> Option<&str> {
        Some(&self.routine.code.signature().name)
    }
}
