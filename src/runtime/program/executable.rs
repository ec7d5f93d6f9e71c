//! A built program on one device, and its kernels' code, which is made on first use.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use clast_binary::program::{HostVariable, Program as Binary};
use clast_binary::protocol::{Job, Outcome};
use clast_binary::shader::{PRIVATE_BUFFER_LANES, Shader};
use clast_binary::signature::KernelSignature;
use parking_lot::Mutex;

use super::parts::Parts;
use super::variables::Variables;
use crate::cl::*;
use crate::error::{Error, Result};
use crate::runtime::cache::Entry;
use crate::runtime::compiler;
use crate::runtime::device::Device;
use crate::runtime::engine::Engine;
use crate::vulkan::{self, Adapter, Data, Live, PerDevice, Pipelines};

/// With `slow_to_spill`, a shader that is longer than this gets work-groups so small that each
/// work-item has the most registers.
const LONG_SHADER_BYTES: usize = 128 << 10;
const ROOMY_GROUP: u32 = 256;

pub struct Executable {
    device: Arc<Device>,
    variables: Arc<Variables>,
    parts: Parts,
    indices: BTreeMap<String, usize>,
    /// Once the application has named one.
    host_variables: OnceLock<BTreeMap<String, HostVariable>>,
    /// In the order of the binary's kernels. A lock is held while its kernel compiles, so that
    /// threads do not repeat the work.
    code: Vec<Mutex<Option<Result<Arc<Code>>>>>,
}

/// One kernel, compiled for one device.
pub struct Code {
    index: usize,
    max_work_group_size: usize,
    variables: Arc<Variables>,
    pipelines: Arc<Pipelines>,
    constants: PerDevice<Data>,
}

impl Executable {
    pub fn new(device: Arc<Device>, binary: Arc<Binary>) -> Self {
        let code = binary.kernels.iter().map(|_| Mutex::default()).collect();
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
            code,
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

    fn max_work_group_size(&self, index: usize, shader: &Shader) -> usize {
        let limits = self.device.limits();
        let required = self.binary().kernels[index].required_work_group_size;
        let required = required.map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
        let spare_bytes = u64::from(limits.local_memory_bytes).saturating_sub(shader.local_bytes);
        let fitting = (spare_bytes as u32).checked_div(shader.local_bytes_per_work_item);
        let stretch = u64::from(shader.private_buffer_bytes) * u64::from(PRIVATE_BUFFER_LANES);
        let buffered = (limits.max_allocation_bytes.checked_div(stretch))
            .map(|stretches| stretches.min(1 << 16) as u32 * PRIVATE_BUFFER_LANES);
        let is_long = size_of_val(&shader.spirv[..]) > LONG_SHADER_BYTES;
        let roomy = (is_long && self.device.target().quirks.slow_to_spill).then_some(ROOMY_GROUP);
        let wished = required.or(roomy);
        let grouped = (shader.required_sub_group_size)
            .and_then(|size| self.device.target().vulkan_sub_group_size(Some(size)))
            .map(|size| size.saturating_mul(limits.max_sub_groups));
        let own = shader.max_work_group_size;
        let bounds = [wished, fitting, buffered, grouped, own]
            .into_iter()
            .flatten();
        bounds.fold(limits.max_work_group_size, u32::min).max(1) as usize
    }

    /// The code of the kernel at `index`.
    pub fn code(&self, index: usize) -> Result<Arc<Code>> {
        let mut known = self.code[index].lock();
        if let Some(code) = &*known {
            return code.clone();
        }
        let name = &self.binary().kernels[index].name;
        let response = self.parts.lower(self.device.target(), index);
        let failure = || {
            let cause = format!("kernel {name} cannot be compiled:\n{}", response.log);
            Error::new(CL_OUT_OF_RESOURCES, cause)
        };
        let code = match response.outcome {
            Outcome::Shader(shader) => Ok(Arc::new(Code {
                index,
                max_work_group_size: self.max_work_group_size(index, &shader),
                variables: self.variables.clone(),
                pipelines: Arc::new(cached_pipelines(self.device.adapter(), shader)),
                constants: PerDevice::default(),
            })),
            // Another compiler may fare better.
            Outcome::Aborted => return Err(failure()),
            _ => Err(failure()),
        };
        known.insert(code).clone()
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

    pub fn max_work_group_size(&self) -> usize {
        self.max_work_group_size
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
