//! A *plan* is a launch that has been checked: a kernel's code with its arguments and its range. An
//! enqueued launch records its plan once, and a command buffer at each replay.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use clast_binary::shader::{Binding, Input, SamplerSource};
use clast_binary::signature::{Access, ArgumentKind};
use smallvec::SmallVec;

use super::block::{self, Block};
use super::checked::{self, Checked};
use super::range::{Cursor, Part, Range};
use super::slices::Slicer;
use super::{Sizes, addresses, private, resolve};
use crate::cl::*;
use crate::error::{Result, ensure};
use crate::runtime::check::{Run, Subject};
use crate::runtime::device::Device;
use crate::runtime::engine::command::Addresses;
use crate::runtime::kernel::{Code, Kernel, Value, Values};
use crate::runtime::memory::{Bound, Memory, svm};
use crate::runtime::pool::Pool;
use crate::runtime::printf;
use crate::ticket::Tickets;
use crate::vulkan::{
    AdapterKind, Buffer, Data, Descriptor, Dispatch, Live, Pipeline, Recorder, Sequence, Use,
};

/// What a GPU is taken to have where nothing tells.
const USUAL_COMPUTE_UNITS: u32 = 32;

pub(super) type Uses = SmallVec<[Use; 8]>;
type Bounds = SmallVec<[Option<Bound>; 4]>;
type Pipelines = SmallVec<[Arc<Pipeline>; 2]>;

pub struct Plan {
    code: Arc<Code>,
    arguments: Values,
    indirect: Vec<Arc<Memory>>,
    /// The kernel uses addresses whose memory the arguments do not show, such as pointers that it
    /// loads.
    follows: bool,
    /// It has indirect access to whole kinds of allocation, and may use some that it does not name.
    roams: bool,
    /// `None` if it has no work-items.
    range: Option<Range>,
    /// The context's, if the kernel keeps private arrays in a buffer.
    pool: Option<Arc<Pool>>,
    /// If the kernel has checks.
    subject: Option<Box<Subject>>,
}

/// What the device uses in one run of a plan.
#[derive(Default)]
pub struct Resources {
    /// For each argument, and then for the indirect memory.
    bound: Bounds,
    printf: Option<Buffer>,
    checks: Option<Box<Run>>,
    /// The batches that fill the program's variables and constants.
    pub setup: Tickets,
    /// How much of the range has been recorded.
    cursor: Cursor,
}

/// Checks that this device has each image's format for the kernel's access. Creating an image
/// checks only that some device of the context has it, and cannot know how kernels will use it.
fn check_images(device: &Device, kernel: &Kernel, code: &Code, arguments: &[Value]) -> Result<()> {
    for (index, (value, parameter)) in arguments
        .iter()
        .zip(&code.signature().arguments)
        .enumerate()
    {
        if let (ArgumentKind::Image { shape, access }, Value::Memory(image)) =
            (&parameter.kind, value)
            && let Some(format) = image.image_info().map(|info| info.description.format)
        {
            let is_supported = match access {
                Access::ReadWrite => device.adapter().reads_and_writes(format, *shape),
                _ => device.adapter().formats.supports(format, *shape, *access),
            };
            ensure!(
                is_supported,
                CL_IMAGE_FORMAT_NOT_SUPPORTED,
                "{}: the device lacks {format:?} for {access:?} access to a {shape:?} image",
                kernel.describe(index)
            );
        }
    }
    Ok(())
}

/// Whether it is an address outside all known memory, from which a kernel may step into any.
fn is_astray(value: &Value) -> bool {
    match value {
        Value::Address(address) => *address != 0,
        Value::Pointer(memory, offset) => *offset == memory.size(),
        _ => false,
    }
}

impl Plan {
    /// Takes the kernel's arguments as they are now.
    pub fn new(device: &Device, kernel: &Kernel, sizes: &Sizes) -> Result<Self> {
        let code = kernel.code(device)?;
        let arguments = kernel.arguments(device, &code)?;
        let used = || {
            let accesses = arguments.iter().zip(&code.shader().argument_access);
            accesses.filter_map(|(value, access)| access.and(Some(value)))
        };
        let follows = code.shader().follows_addresses || used().any(is_astray);
        // A pointer into the middle of one allocation may have been computed from another, as
        // `p - 100` can be, and the kernel may step back into that one.
        let is_inside = |value: &Value| matches!(value, Value::Pointer(_, 1..));
        let kinds = match follows || used().any(is_inside) {
            true => kernel.indirect_kinds(),
            false => SmallVec::new(),
        };
        let roams = !kinds.is_empty();
        let mut indirect = match follows {
            true => kernel.indirect_memory(),
            false => Vec::new(),
        };
        // With one device, every allocation is on it from the start.
        if follows && roams && kernel.context().devices().len() > 1 {
            indirect.extend(svm::reachable(kernel.context(), device, &kinds)?);
        }
        check_images(device, kernel, &code, &arguments)?;
        let range = resolve(&code, device, sizes)?;
        let name = &code.signature().name;
        let group: u32 = range.map_or(0, |range| range.local.iter().product());
        let scratch = u64::from(group) * u64::from(code.shader().local_bytes_per_work_item);
        let needed = code.local_memory_bytes(&arguments).saturating_add(scratch);
        let available = device.limits().local_memory_bytes;
        ensure!(
            needed <= available.into(),
            CL_OUT_OF_RESOURCES,
            "kernel {name} needs {needed} bytes of local memory, and the device has {available}"
        );
        if let Some(range) = &range {
            kernel.note_group(device, range.local)?;
        }
        let has_private_buffer = code.shader().private_buffer_bytes > 0;
        Ok(Self {
            pool: has_private_buffer.then(|| kernel.context().pool().clone()),
            subject: checked::subject(device, kernel, &code, &arguments, range.as_ref())?,
            code,
            arguments,
            indirect,
            follows,
            roams,
            range,
        })
    }

    /// Its parts, if it is *plain*: it uses no memory but its constants and the buffers that are its
    /// arguments, and cannot see their addresses.
    pub(super) fn as_plain(&self) -> Option<(&Arc<Code>, &Values, Range)> {
        let shader = self.code.shader();
        let is_plain = |value: &Value| match value {
            Value::Memory(memory) => memory.is_buffer(),
            other => matches!(other, Value::Bytes(_) | Value::Null | Value::Local(_)),
        };
        let has_variables = (shader.block.slots.iter()).any(|it| it.input == Input::ProgramData);
        let is_plain = self.arguments.iter().all(is_plain)
            && self.is_repeatable()
            && shader.bindings.is_empty()
            && !(has_variables || self.is_indirect() || shader.observes_addresses);
        is_plain.then_some((&self.code, &self.arguments, self.range?))
    }

    /// The plan whose [parts](Self::as_plain) these are.
    pub(super) fn plain(code: Arc<Code>, arguments: Values, range: Range) -> Self {
        Self {
            code,
            arguments,
            indirect: Vec::new(),
            follows: false,
            roams: false,
            range: Some(range),
            pool: None,
            subject: None,
        }
    }

    /// Each memory object with what the kernel may do to it, in the order of [`Resources::bound`].
    pub fn memory(&self) -> impl Iterator<Item = Option<(&Arc<Memory>, Option<Access>)>> {
        let shader = self.code.shader();
        let arguments = self.arguments.iter().zip(&shader.argument_access).map(
            |(value, &access)| match value {
                Value::Memory(image) if !image.is_buffer() && access.is_none() => None,
                // Its address may be stored and followed.
                Value::Memory(memory) | Value::Pointer(memory, _)
                    if self.is_indirect() && memory.is_buffer() =>
                {
                    Some((memory, Some(Access::ReadWrite)))
                }
                Value::Memory(memory) | Value::Pointer(memory, _) | Value::Texels(memory) => {
                    Some((memory, access))
                }
                _ => None,
            },
        );
        arguments.chain(
            self.indirect
                .iter()
                .map(|memory| Some((memory, Some(Access::ReadWrite)))),
        )
    }

    /// Whether it may touch memory beyond its arguments.
    fn is_indirect(&self) -> bool {
        self.follows || self.roams || self.code.shader().indirect_access
    }

    fn is_texels(&self, index: usize) -> bool {
        matches!(self.arguments.get(index), Some(Value::Texels(_)))
    }

    fn descriptors(
        &self,
        live: &Live,
        bound: &[Option<Bound>],
    ) -> Result<SmallVec<[Descriptor; 4]>> {
        let describe = |binding: &Binding| -> Result<Descriptor> {
            let index = match *binding {
                Binding::Sampler {
                    source,
                    force_normalized,
                } => {
                    let bits = match source {
                        SamplerSource::Literal(bits) => bits,
                        SamplerSource::Argument(index) => match self.arguments[index as usize] {
                            Value::Sampler(bits) => bits,
                            _ => unreachable!("an argument's value suits its kind"),
                        },
                    };
                    return Ok(Descriptor::sampler(
                        live.heap().sampler(bits, force_normalized)?,
                    ));
                }
                Binding::SampledImage(index)
                | Binding::StorageImage(index)
                | Binding::UniformTexelBuffer(index)
                | Binding::StorageTexelBuffer(index) => index,
            };
            Ok(match (&bound[index as usize], binding) {
                (Some(Bound::Image(image)), Binding::SampledImage(_)) => {
                    Descriptor::image(image.sampled_view())
                }
                (Some(Bound::Image(image)), _) => Descriptor::image(image.storage_view()),
                (Some(Bound::Texels(view)), _) => Descriptor::texels(view.raw()),
                _ => unreachable!("an argument's value suits its kind"),
            })
        };
        let mut descriptors = SmallVec::new();
        for binding in &self.code.shader().bindings {
            descriptors.push(describe(binding)?);
        }
        Ok(descriptors)
    }

    /// Fills [`Resources::bound`], and adds what the kernel does to each.
    fn bind(&self, live: &Live, all: &mut Bounds, uses: &mut Uses) -> Result<()> {
        all.clear();
        all.reserve_exact(self.arguments.len() + self.indirect.len());
        for (index, memory) in self.memory().enumerate() {
            let Some((memory, access)) = memory else {
                all.push(None);
                continue;
            };
            let bound = match self.is_texels(index) {
                true => Bound::Buffer(memory.bind_packed(live)?),
                false => memory.bind(live, access)?,
            };
            if let Some(access) = access {
                uses.push(match &bound {
                    Bound::Buffer(buffer) => buffer.used(access),
                    Bound::Image(image) => image.used(access),
                    Bound::Texels(view) => view.buffer().used(access),
                });
            }
            all.push(Some(bound));
        }
        Ok(())
    }

    /// Dispatches no groups with each new pipeline, so that a driver that compiles only then does so
    /// before the launch's time starts.
    pub fn rehearse(&self, live: &Live, resources: &mut Resources) -> Result<()> {
        let parts = self.range.as_ref().map(Range::parts).unwrap_or_default();
        for pipeline in self.pipelines(live, &parts)? {
            if pipeline.is_rehearsed.swap(true, Ordering::Relaxed) {
                continue;
            }
            let mut uses = Uses::new();
            self.bind(live, &mut resources.bound, &mut uses)?;
            let dispatch = Dispatch {
                pipeline: &pipeline,
                descriptors: &self.descriptors(live, &resources.bound)?,
                push_constants: &vec![0; self.code.shader().block.push_size as usize],
                groups: [0, 1, 1],
                work_items: 0,
            };
            live.stream().record(|recorder| {
                recorder.access(&uses);
                // SAFETY: the launch holds its images until it is complete, and no work-item runs.
                unsafe { recorder.dispatch(&dispatch) }
            })?;
        }
        Ok(())
    }

    /// Records the whole launch into `sequence`, or else its next slice into the device's stream. It
    /// fills `resources` as it goes, since recorded work may use them even if it then fails.
    pub fn record(
        &self,
        live: &Live,
        mut sequence: Option<&mut Sequence>,
        resources: &mut Resources,
    ) -> Result<()> {
        let Some(range) = &self.range else {
            return Ok(());
        };
        let shader = self.code.shader();
        if self.follows {
            addresses::ensure_current(live, self.name())?;
        }
        let mut uses = Uses::new();
        self.bind(live, &mut resources.bound, &mut uses)?;
        if shader.observes_addresses {
            let objects = self.memory().map(|each| Some(each?.0));
            addresses::ensure_in_place(live, self.name(), objects, &resources.bound)?;
        }
        let descriptors = self.descriptors(live, &resources.bound)?;

        let pointer_to = match shader.observes_addresses {
            true => Buffer::address,
            false => Buffer::device_address,
        };
        let (mut program_data, mut constants) = (0, 0);
        let mut address = |data: Data| {
            live.follow(data.setup);
            resources.setup.add(data.setup);
            pointer_to(&data.buffer)
        };
        for slot in &shader.block.slots {
            match slot.input {
                Input::ProgramData => program_data = address(self.code.program_data(live)?),
                Input::Constants => constants = address(self.code.constants(live)?),
                Input::Printf if resources.printf.is_none() => {
                    resources.printf = Some(printf::buffer(live.heap(), &shader.printf_calls)?)
                }
                _ => {}
            }
        }
        uses.extend(
            resources
                .printf
                .iter()
                .map(|buffer| buffer.used(Access::Write)),
        );
        let private = (self.pool.as_ref())
            .map(|pool| pool.private(live, private::buffer_bytes(shader, range, live.adapter())))
            .transpose()?;
        uses.extend(private.iter().map(|buffer| buffer.used(Access::ReadWrite)));
        let checked = (self.subject.as_ref())
            .map(|it| Checked::new(it, live, &resources.bound, &mut resources.checks, &mut uses))
            .transpose()?;
        let mut block = Block::new(shader, &self.arguments, range, |input| match input {
            Input::Argument(index) => match (
                &resources.bound[index as usize],
                &self.arguments[index as usize],
            ) {
                (Some(Bound::Buffer(buffer)), Value::Pointer(_, offset)) => {
                    pointer_to(buffer) + offset
                }
                (Some(Bound::Buffer(buffer)), _) => pointer_to(buffer),
                (_, &Value::Address(address @ 1..)) if !shader.observes_addresses => {
                    address.wrapping_add(live.adapter().target.address_bias)
                }
                (_, &Value::Address(address)) => address,
                _ => 0,
            },
            Input::ProgramData => program_data,
            Input::Constants => constants,
            Input::PrivateBuffer => private.as_deref().map_or(0, Buffer::device_address),
            Input::Checks | Input::Shadow => {
                (checked.as_ref().and_then(|it| it.buffer(input))).map_or(0, pointer_to)
            }
            _ => resources.printf.as_ref().map_or(0, pointer_to),
        });

        // Every pipeline is made first, so that a failure leaves nothing half done.
        let parts = range.parts();
        let pipelines = self.pipelines(live, &parts)?;
        let cursor = &mut resources.cursor;
        let (mut items, mut forecast) = (range.items() - cursor.items, None);
        if sequence.is_none() {
            let slice = self.slicer(live, range).forecast(&pipelines[0].cost, items);
            (items, forecast) = (slice.0, Some(slice.1));
        }
        let (end, max_groups) = (cursor.items + items, live.adapter().limits.max_group_count);
        // Vulkan counts any two dispatches that write one image as a hazard.
        let collides = !descriptors.is_empty() || private.is_some() || checked.is_some();
        while cursor.items < end {
            let record = |recorder: &mut Recorder<'_>| {
                match self.is_indirect() {
                    true => recorder.access_unknown(&uses),
                    false => recorder.access(&uses),
                }
                if let Some(private) = &private {
                    recorder.keep(private.clone());
                }
                let groups = checked.as_ref().and_then(|it| it.lend_shadow(recorder));
                let room = groups.map_or(u64::MAX, |groups| groups * cursor.group_items(&parts));
                loop {
                    let piece = range.cut(&parts, cursor, room.min(end - cursor.items), max_groups);
                    let dispatch = Dispatch {
                        pipeline: &pipelines[piece.part],
                        descriptors: &descriptors,
                        push_constants: block.push_constants(recorder, range, &piece)?,
                        groups: piece.groups,
                        work_items: piece.items,
                    };
                    // SAFETY: the launch holds its arguments until it is complete. OpenCL leaves
                    // it to the application that its kernel stays within them.
                    unsafe { recorder.dispatch(&dispatch) }?;
                    if collides || cursor.items >= end {
                        return Ok(());
                    }
                }
            };
            match (&mut sequence, forecast.take()) {
                (Some(sequence), _) => sequence.record(live, record)?,
                (None, Some(forecast)) => drop(live.stream().record_timed(forecast, record)?),
                (None, None) => drop(live.stream().record(record)?),
            }
        }

        if let Some((subject, run)) = self.subject.as_ref().zip(resources.checks.as_mut())
            && resources.cursor.items == range.items()
        {
            subject.end(live, run)?;
        }
        for (index, memory) in self.memory().enumerate() {
            if let Some((memory, Some(Access::Write | Access::ReadWrite))) = memory {
                memory.written(live, self.is_texels(index))?;
            }
        }
        Ok(())
    }

    /// Reports what a run's checks have found, if its last slice has finished.
    pub fn report(&self, resources: &Resources) -> Result<()> {
        let both = resources.checks.as_ref().zip(self.subject.as_ref());
        both.map_or(Ok(()), |(run, subject)| subject.report(run))
    }

    pub fn name(&self) -> &str {
        &self.code.signature().name
    }

    /// Whether a run has recorded some of the range, and not all.
    pub fn has_more(&self, resources: &Resources) -> bool {
        (self.range).is_some_and(|range| (1..range.items()).contains(&resources.cursor.items))
    }

    /// A pipeline for each part of the range. The first also keeps the timings of the whole launch.
    pub(super) fn pipelines(&self, live: &Live, parts: &[Part]) -> Result<Pipelines> {
        let mut pipelines = Pipelines::new();
        for part in parts {
            let values = block::specializations(self.code.shader(), &self.arguments, part.size);
            pipelines.push(self.code.pipelines().get(live, &values)?);
        }
        Ok(pipelines)
    }

    pub(super) fn slicer(&self, live: &Live, range: &Range) -> Slicer {
        let adapter = live.adapter();
        let group = range.local.into_iter().map(u64::from).product();
        let units = match adapter.compute_units() {
            1 if adapter.facts().compute_units.is_none() => USUAL_COMPUTE_UNITS,
            units => units,
        };
        let is_gpu = adapter.kind != AdapterKind::Cpu;
        Slicer::new(self.code.shader(), &self.arguments, group, units, is_gpu)
    }

    /// Makes its pipelines, and gives the nanoseconds that it should take if they tell.
    pub fn estimate(&self, live: &Live) -> Result<Option<u64>> {
        let Some(range) = &self.range else {
            return Ok(Some(0));
        };
        let pipelines = self.pipelines(live, &range.parts())?;
        let load = self.slicer(live, range).load(range.items());
        Ok(pipelines[0].cost.timings().estimate(load))
    }

    pub fn note_addresses(&self, addresses: &mut Addresses) {
        addresses.any |= self.roams;
        (self.memory().flatten()).for_each(|(memory, _)| memory.note_address(addresses));
    }

    /// Whether it is nothing but dispatches, which can be recorded once and run many times. An image
    /// needs copies around them if it may have a mirror, or is used as packed bytes.
    pub fn is_repeatable(&self) -> bool {
        let needs_copies = |value: &Value| match value {
            Value::Memory(memory) => memory.may_have_mirror(),
            other => matches!(other, Value::Texels(_)),
        };
        self.code.shader().printf_calls.is_empty()
            && self.pool.is_none()
            && self.subject.is_none()
            && !self.arguments.iter().any(needs_copies)
    }

    /// The staging memory that a run holds until it has finished.
    pub fn staging_bytes(&self) -> u64 {
        match self.code.shader().printf_calls.is_empty() {
            true => self.subject.as_ref().map_or(0, |it| it.record_bytes()),
            false => printf::CAPACITY as u64,
        }
    }

    /// Prints what a run has written with `printf`, if its last slice has finished.
    pub fn print(&self, resources: &Resources) -> Result<()> {
        if let Some(buffer) = resources
            .printf
            .as_ref()
            .filter(|_| !self.has_more(resources))
        {
            printf::print(&self.code.shader().printf_calls, buffer)?;
        }
        Ok(())
    }
}
