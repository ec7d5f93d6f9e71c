//! The command that runs a kernel.

mod block;
mod range;

use std::sync::Arc;

use clast_binary::shader::{Binding, Input, SamplerSource};
use clast_binary::signature::Access;
use smallvec::SmallVec;

use super::command::{Command, Needs};
use super::device::Device;
use super::kernel::{Code, Kernel, Value};
use super::memory::{Bound, Memory};
use super::printf;
use super::queue::Queue;
use crate::cl::*;
use crate::error::{Result, ensure};
use crate::vulkan::{Buffer, Descriptor, Dispatch, Live, Use};
use block::Block;
use range::{Chooser, MAX_DISPATCH_ITEMS, Range};

/// A launch's sizes as the application gave them, padded to three dimensions.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl Sizes {
    pub fn check_offset(&self) -> Result<()> {
        let Self { offset, global, .. } = self;
        ensure!(
            (0..3).all(|d| offset[d].checked_add(global[d]).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
            "the offset {offset:?} plus the global size {global:?} does not fit in size_t"
        );
        Ok(())
    }
}

pub struct Launch {
    code: Arc<Code>,
    arguments: Vec<Value>,
    indirect: Vec<Arc<Memory>>,
    /// `None` if it has no work-items.
    range: Option<Range>,
    /// What the device uses, once it has run.
    held: Option<Resources>,
}

/// A launch's memory on one device.
#[derive(Default)]
struct Resources {
    /// For each argument, and then for the indirect memory.
    bound: Vec<Option<Bound>>,
    printf: Option<Buffer>,
}

fn chooser<'a>(code: &Code, device: &'a Device) -> Chooser<'a> {
    Chooser {
        limits: device.limits(),
        compute_units: device.adapter().compute_units,
        max_group: code.max_work_group_size() as u64,
    }
}

/// The work-group size of a launch that names none.
pub fn suggest_local_size(code: &Code, device: &Device, global: [u64; 3]) -> [u32; 3] {
    (code.signature().required_work_group_size)
        .unwrap_or_else(|| chooser(code, device).dividing(global))
}

/// `None` if there are no work-items.
fn resolve(code: &Code, device: &Device, sizes: &Sizes) -> Result<Option<Range>> {
    let Sizes {
        dimensions,
        offset,
        global,
        local,
    } = *sizes;
    let signature = code.signature();
    let required = signature
        .required_work_group_size
        .map(|size| size.map(u64::from));
    let given = local.or(required);
    if let Some(local) = given {
        let limits = device.limits().max_work_item_sizes;
        let items = local
            .iter()
            .fold(1, |all: u64, &size| all.saturating_mul(size));
        ensure!(
            required.is_none_or(|required| required == local)
                && local[dimensions as usize..].iter().all(|&size| size == 1),
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} requires a work-group size of {:?}",
            signature.name,
            required.unwrap_or_default()
        );
        ensure!(
            (0..3).all(|d| local[d] <= limits[d].into()),
            CL_INVALID_WORK_ITEM_SIZE,
            "the work-group size {local:?} passes the device's {limits:?}"
        );
        ensure!(
            (1..=code.max_work_group_size() as u64).contains(&items),
            CL_INVALID_WORK_GROUP_SIZE,
            "a work-group of {local:?} has {items} work-items, and kernel {} can have 1 to {}",
            signature.name,
            code.max_work_group_size()
        );
        ensure!(
            !signature.uniform_work_groups || (0..3).all(|d| global[d].is_multiple_of(local[d])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the work-group size {local:?} does not divide the global size {global:?}"
        );
    }
    if global.contains(&0) {
        return Ok(None);
    }
    let single_tails = !code.shader().observes_groups && required.is_none();
    let local = match given {
        Some(local) => local.map(|size| size as u32),
        None if single_tails => chooser(code, device).regular(global),
        None => suggest_local_size(code, device, global),
    };
    Ok(Some(Range {
        dimensions,
        offset,
        global,
        local,
        single_tails,
    }))
}

impl Launch {
    /// Takes the kernel's arguments as they are now.
    pub fn new(queue: &Queue, kernel: &Kernel, sizes: &Sizes) -> Result<Self> {
        let code = kernel.code(queue.device())?;
        Self::with_arguments(
            queue,
            code,
            kernel.arguments()?,
            kernel.indirect_memory(),
            sizes,
        )
    }

    pub fn with_arguments(
        queue: &Queue,
        code: Arc<Code>,
        arguments: Vec<Value>,
        indirect: Vec<Arc<Memory>>,
        sizes: &Sizes,
    ) -> Result<Self> {
        let device = queue.device();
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
        ensure!(
            !(code.shader().indirect_access && queue.engine().scheduler().has_moved_memory()),
            CL_OUT_OF_RESOURCES,
            "kernel {name} follows stored addresses, which went stale when the process began to exit"
        );
        Ok(Self {
            code,
            arguments,
            indirect,
            range,
            held: None,
        })
    }

    /// Each memory object with what the kernel may do to it, in the order of [`Resources::bound`].
    fn memory(&self) -> impl Iterator<Item = Option<(&Arc<Memory>, Option<Access>)>> {
        let shader = self.code.shader();
        let arguments = self.arguments.iter().zip(&shader.argument_access).map(
            |(value, &access)| match value {
                // Its address may be stored and followed.
                Value::Memory(memory) | Value::Pointer(memory, _)
                    if shader.indirect_access && memory.is_buffer() =>
                {
                    Some((memory, Some(Access::ReadWrite)))
                }
                Value::Memory(memory) | Value::Pointer(memory, _) => Some((memory, access)),
                _ => None,
            },
        );
        arguments.chain(
            self.indirect
                .iter()
                .map(|memory| Some((memory, Some(Access::ReadWrite)))),
        )
    }

    fn descriptors(
        &self,
        live: &Live,
        bound: &[Option<Bound>],
    ) -> Result<SmallVec<[Descriptor; 4]>> {
        let describe = |binding: &Binding| {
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
        self.code.shader().bindings.iter().map(describe).collect()
    }

    /// Fills `resources` as it goes, since recorded work may use them even if it then fails.
    fn record(&self, live: &Live, range: &Range, resources: &mut Resources) -> Result<()> {
        let shader = self.code.shader();
        let mut uses: SmallVec<[Use; 8]> = SmallVec::new();
        resources
            .bound
            .reserve_exact(self.arguments.len() + self.indirect.len());
        for memory in self.memory() {
            let bound = memory
                .map(|(memory, access)| memory.bind(live, access))
                .transpose()?;
            if let (Some(bound), Some((_, Some(access)))) = (&bound, memory) {
                uses.push(match bound {
                    Bound::Buffer(buffer) => buffer.used(access),
                    Bound::Image(image) => image.used(access),
                    Bound::Texels(view) => view.buffer().used(access),
                });
            }
            resources.bound.push(bound);
        }
        let descriptors = self.descriptors(live, &resources.bound)?;

        let (mut program_data, mut constants) = (0, 0);
        for slot in &shader.block.slots {
            match slot.input {
                Input::ProgramData => program_data = self.code.program_data(live)?.address(),
                Input::Constants => constants = self.code.constants(live)?.address(),
                Input::Printf => {
                    resources.printf = Some(printf::buffer(live.heap(), &shader.printf_calls)?)
                }
                _ => {}
            }
        }
        let mut block = Block::new(shader, &self.arguments, range, |input| match input {
            Input::Argument(index) => match (
                &resources.bound[index as usize],
                &self.arguments[index as usize],
            ) {
                (Some(Bound::Buffer(buffer)), Value::Pointer(_, offset)) => {
                    buffer.address() + offset
                }
                (Some(Bound::Buffer(buffer)), _) => buffer.address(),
                _ => 0,
            },
            Input::ProgramData => program_data,
            Input::Constants => constants,
            _ => resources.printf.as_ref().map_or(0, Buffer::address),
        });

        // Every pipeline is made first, so that a failure leaves nothing half done.
        let mut parts = SmallVec::<[_; 2]>::new();
        for (local, pieces) in range.parts(live.adapter().limits.max_group_count) {
            let values = block::specializations(shader, &self.arguments, local);
            parts.push((self.code.pipelines().get(live, &values)?, local, pieces));
        }
        let dispatches = parts.iter_mut().flat_map(|(pipeline, local, pieces)| {
            let (pipeline, local) = (&*pipeline, *local);
            pieces.map(move |piece| (pipeline, local, piece))
        });
        let mut dispatches = dispatches.peekable();
        loop {
            live.compute().record(|recorder| {
                match shader.indirect_access {
                    true => recorder.access_all(),
                    false => recorder.access(&uses),
                }
                let mut total = 0;
                for (pipeline, local, piece) in dispatches.by_ref() {
                    let work_items = (0..3)
                        .map(|d| u64::from(piece.groups[d]) * u64::from(local[d]))
                        .product();
                    let push_constants = block.push_constants(recorder, range, &piece)?;
                    let (descriptors, groups) = (&descriptors[..], piece.groups);
                    recorder.dispatch(&Dispatch {
                        pipeline,
                        descriptors,
                        push_constants,
                        groups,
                        work_items,
                    })?;
                    total += work_items;
                    // Vulkan counts any two dispatches that write one image as a hazard.
                    if total >= MAX_DISPATCH_ITEMS / 2 || !descriptors.is_empty() {
                        break;
                    }
                }
                Ok(())
            })?;
            if dispatches.peek().is_none() {
                break;
            }
            live.compute().pace();
        }

        for (memory, access) in self.memory().flatten() {
            if !memory.is_buffer() && access.is_some_and(|access| access != Access::Read) {
                memory.written(live)?;
            }
        }
        Ok(())
    }
}

impl Command for Launch {
    fn needs(&self) -> Needs {
        Needs::Order
    }

    fn prepare(&mut self, live: &Live) -> Result<()> {
        for (local, _) in self.range.iter().flat_map(|range| range.parts([1; 3])) {
            let values = block::specializations(self.code.shader(), &self.arguments, local);
            self.code.pipelines().get(live, &values)?;
        }
        Ok(())
    }

    fn run(&mut self, live: &Live) -> Result<()> {
        let mut resources = Resources::default();
        let recorded = self
            .range
            .map_or(Ok(()), |range| self.record(live, &range, &mut resources));
        self.held = Some(resources);
        recorded
    }

    /// It may write memory that the application reads in place, and then hands to a later command.
    fn affects_host(&self) -> bool {
        let mut written = self
            .memory()
            .flatten()
            .filter(|(_, access)| *access != Some(Access::Read));
        written.any(|(memory, _)| memory.uses_svm())
    }

    fn finish(&mut self, _live: &Live) -> Result<()> {
        if let Some(buffer) = self.held.as_ref().and_then(|held| held.printf.as_ref()) {
            printf::print(&self.code.shader().printf_calls, buffer);
        }
        Ok(())
    }

    fn kernel_name(&self) -> Option<&str> {
        Some(&self.code.signature().name)
    }
}
