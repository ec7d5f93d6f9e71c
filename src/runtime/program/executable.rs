//! A built program on one device, and its kernels' code, which is made once they are created.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use clast_binary::program::{HostVariable, Program as Binary};
use clast_binary::protocol::{Job, Outcome};
use clast_binary::shader::{Shader, Specialization};
use clast_binary::signature::KernelSignature;
use parking_lot::Mutex;

use super::groups::Groups;
use super::parts::Parts;
use super::variables::Variables;
use crate::cl::*;
use crate::error::{Error, Result};
use crate::once::Once;
use crate::runtime::ahead::{Ahead, MakePipelines};
use crate::runtime::cache::Entry;
use crate::runtime::compiler;
use crate::runtime::device::Device;
use crate::runtime::engine::Engine;
use crate::vulkan::{self, Adapter, Data, Live, PerDevice, Pipelines};

/// The kernels of a program with fewer bytes of code compile too quickly to be worth a thread.
const LITTLE_CODE: usize = 16 << 10;
/// A program of up to this many kernels and at least this much code is taken to be made for one
/// task, as hashcat's are. All its kernels are then compiled side by side.
const FEW_KERNELS: usize = 16;
const MUCH_CODE: usize = 128 << 10;

pub struct Executable {
    device: Arc<Device>,
    variables: Arc<Variables>,
    parts: Parts,
    indices: BTreeMap<String, usize>,
    /// Once the application has named one.
    host_variables: OnceLock<BTreeMap<String, HostVariable>>,
    /// In the order of the binary's kernels.
    slots: Vec<Slot>,
}

/// The place for one kernel's code.
#[derive(Default)]
struct Slot {
    code: Once<Result<Arc<Code>>>,
    is_prepared: AtomicBool,
    /// The work-group size of its latest launch, in a program that is for one task.
    group: Mutex<Option<[u32; 3]>>,
}

/// One kernel, compiled for one device.
pub struct Code {
    index: usize,
    groups: Groups,
    variables: Arc<Variables>,
    pipelines: Arc<Pipelines>,
    constants: PerDevice<Data>,
}

impl Executable {
    pub fn new(device: Arc<Device>, binary: Arc<Binary>) -> Self {
        let slots = binary.kernels.iter().map(|_| Slot::default()).collect();
        let names = binary.kernels.iter().map(|kernel| kernel.name.clone());
        let indices = names.zip(0..).collect();
        let parts = Parts::new(binary.clone());
        let variables = Arc::new(Variables::new(binary));
        Self {
            device,
            variables,
            parts,
            indices,
            host_variables: OnceLock::new(),
            slots,
        }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn binary(&self) -> &Arc<Binary> {
        self.variables.binary()
    }

    /// The index of the kernel with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    /// The variable with this name. The first call asks the compiler.
    pub fn variable(&self, name: &str) -> Result<Option<HostVariable>> {
        let known = match self.host_variables.get() {
            Some(known) => known,
            None => {
                let program = self.binary().clone();
                let job = Job::Variables { program };
                let response = compiler::run(self.device.target(), job, Engine::warm_up);
                let Outcome::Variables(found) = response.outcome else {
                    return Err(Error::new(CL_OUT_OF_RESOURCES, response.log));
                };
                let named = found.into_iter().rev().map(|one| (one.name.clone(), one));
                self.host_variables.get_or_init(|| named.collect())
            }
        };
        // The binary may be anyone's work.
        let is_inside =
            |one: &&HostVariable| one.offset.saturating_add(one.size) <= self.binary().data.size;
        Ok(known.get(name).filter(is_inside).cloned())
    }

    /// All of the variables.
    pub fn data(&self, live: &Live) -> Result<Data> {
        self.variables.buffer(live)
    }

    /// Has the kernel at `index` compiled in the background, along with its likely pipelines.
    pub fn prepare(self: &Arc<Self>, index: usize, ahead: &Arc<Ahead>) {
        if self.binary().bitcode.len() < LITTLE_CODE
            || self.slots[index].is_prepared.swap(true, Relaxed)
        {
            return;
        }
        let compile = |index: usize| {
            let this = Arc::downgrade(self);
            move || this.upgrade()?.compile(index, || {}).ok()
        };
        let (own, device) = (compile(index), self.device.clone());
        ahead.add(move || own()?.foreseen_pipelines(&device));

        let others = (0..self.slots.len()).filter(|&other| other != index);
        let is_prepared = |other: usize| self.slots[other].is_prepared.load(Relaxed);
        if self.is_for_one_task() && !others.clone().any(is_prepared) {
            others
                .map(compile)
                .for_each(|other| ahead.add(move || other().and(None)));
        }
    }

    fn is_for_one_task(&self) -> bool {
        self.slots.len() <= FEW_KERNELS && self.binary().bitcode.len() >= MUCH_CODE
    }

    /// Hears that the kernel at `index` is launched in groups of `size`. The kernels of one task tend
    /// to share their size. So the others that the application has created get a pipeline for it in
    /// the background, if they last had this kernel's old size, or like it were never launched.
    pub fn note_group(self: &Arc<Self>, index: usize, size: [u32; 3], ahead: &Arc<Ahead>) {
        if !self.is_for_one_task() {
            return;
        }
        let old = self.slots[index].group.lock().replace(size);
        if old == Some(size) {
            return;
        }
        let is_alike = |slot: &Slot| slot.is_prepared.load(Relaxed) && *slot.group.lock() == old;
        for other in (0..self.slots.len()).filter(|&other| is_alike(&self.slots[other])) {
            let this = Arc::downgrade(self);
            ahead.add(move || {
                let this = this.upgrade()?;
                let code = this.compile(other, || {}).ok()?;
                let may_get = code.signature().required_work_group_size.is_none()
                    && code.groups.may_get(&this.device, code.shader(), size);
                code.pipelines_for(may_get.then_some(size))
            });
        }
    }

    /// The code of the kernel at `index`.
    pub fn code(&self, index: usize) -> Result<Arc<Code>> {
        self.compile(index, Engine::warm_up)
    }

    /// This thread calls `meanwhile` while the compiler works.
    fn compile(&self, index: usize, meanwhile: fn()) -> Result<Arc<Code>> {
        let lower = || self.lower(index, meanwhile);
        self.slots[index].code.get_or_try_init(lower)?.clone()
    }

    /// The inner result is the compiler's verdict, which is kept. The outer error is not.
    fn lower(&self, index: usize, meanwhile: fn()) -> Result<Result<Arc<Code>>> {
        let signature = &self.binary().kernels[index];
        let name = &signature.name;
        let response = self.parts.lower(self.device.target(), index, meanwhile);
        let failure = || {
            let cause = format!("kernel {name} cannot be compiled:\n{}", response.log);
            Error::new(CL_OUT_OF_RESOURCES, cause)
        };
        let code = match response.outcome {
            Outcome::Shader(shader) => Ok(Arc::new(Code {
                index,
                groups: Groups::new(&self.device, &shader, signature.required_work_group_size),
                variables: self.variables.clone(),
                pipelines: Arc::new(cached_pipelines(self.device.adapter(), *shader)),
                constants: PerDevice::default(),
            })),
            // Another compiler may fare better.
            Outcome::Aborted => return Err(failure()),
            _ => Err(failure()),
        };
        Ok(code)
    }
}

fn cached_pipelines(adapter: &Adapter, shader: Shader) -> Pipelines {
    let spirv: Vec<u8> = (shader.spirv.iter().flat_map(|word| word.to_ne_bytes())).collect();
    let entry = Entry::new(&[
        b"pipelines",
        &adapter.uuid,
        &adapter.pipeline_cache_uuid,
        &spirv,
    ]);
    let saved = entry.as_ref().and_then(Entry::load).unwrap_or_default();
    let save = entry.map(|entry| Box::new(move |bytes: Vec<u8>| entry.store(&bytes)) as _);
    Pipelines::new(Arc::new(shader), saved, save)
}

impl Code {
    pub fn signature(&self) -> &KernelSignature {
        &self.variables.binary().kernels[self.index]
    }

    pub fn shader(&self) -> &Shader {
        self.pipelines.shader()
    }

    pub fn pipelines(&self) -> &Arc<Pipelines> {
        &self.pipelines
    }

    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// `None` if it takes a launch to tell which are needed.
    fn foreseen_pipelines(&self, device: &Device) -> Option<MakePipelines> {
        let required = self.signature().required_work_group_size;
        self.pipelines_for(self.groups.foreseen(device, self.shader(), required))
    }

    /// The work that makes a pipeline for each size. `None` if they depend on the arguments too.
    fn pipelines_for(&self, sizes: impl IntoIterator<Item = [u32; 3]>) -> Option<MakePipelines> {
        let shader = self.shader();
        let values = |size: [u32; 3]| {
            let value = |specialization: &Specialization| match *specialization {
                Specialization::LocalSize(dimension) => Some(size[usize::from(dimension)]),
                _ => None,
            };
            shader.specializations.iter().map(value).collect()
        };
        let all: Vec<Vec<u32>> = sizes.into_iter().filter_map(values).collect();
        let pipelines = Arc::downgrade(&self.pipelines);
        (!all.is_empty()).then(|| -> MakePipelines {
            Box::new(move |live| {
                for values in all {
                    let _ = pipelines.upgrade().map(|them| them.get(live, &values));
                }
            })
        })
    }

    pub fn has_program_data(&self) -> bool {
        self.variables.binary().data.size > 0
    }

    pub fn program_data(&self, live: &Live) -> Result<Data> {
        self.variables.buffer(live)
    }

    pub fn constants(&self, live: &Live) -> Result<Data> {
        let upload = || Ok(vulkan::upload_data(live, &self.shader().constants)?);
        self.constants.get_or_try_init(live, upload)
    }
}
