//! Programs: what they were made from, and the state of their build on each device.

mod build;
mod executable;
mod groups;
mod parts;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

use clast_binary::program::{Program as Binary, ProgramKind};
use clast_binary::protocol::{Header, Input, Job, Outcome};
use clast_binary::signature::KernelSignature;
use parking_lot::Mutex;

use super::compiler;
use super::context::Context;
use super::device::Device;
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::registry::{Handle, object};
use crate::runtime::engine::Engine;
pub use executable::{Code, Executable};
pub use groups::USUAL_GROUP;
pub use variables::residents;

pub struct Program {
    handle: Handle,
    context: Arc<Context>,
    devices: Vec<Arc<Device>>,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    Source {
        text: Vec<u8>,
        /// The end of each string that it was joined from and that holds a NUL.
        string_ends: Vec<usize>,
    },
    Spirv {
        module: Vec<u8>,
        /// The size of each specialization constant, by its ID.
        constants: BTreeMap<u32, u32>,
    },
    /// One for each device.
    Binaries(Vec<Arc<Binary>>),
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    specializations: BTreeMap<u32, Vec<u8>>,
    /// The kernel objects that exist. They forbid another build.
    kernels: usize,
}

/// The last build, compile or link on one device.
#[derive(Clone, Default)]
pub struct Build {
    pub status: Status,
    pub options: Vec<u8>,
    pub log: String,
    pub binary: Option<Arc<Binary>>,
    executable: Option<Arc<Executable>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

object!(Program, Program);

impl Program {
    fn new(context: Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let mut builds = vec![Build::default(); devices.len()];
        if let Origin::Binaries(binaries) = &origin {
            // Other drivers let an application make kernels from a binary without a build.
            for ((build, binary), device) in builds.iter_mut().zip(binaries).zip(&devices) {
                build.hold(device, binary.clone());
            }
        }
        let state = State {
            builds,
            specializations: BTreeMap::new(),
            kernels: 0,
        };
        Arc::new(Self {
            handle: Handle::default(),
            context,
            devices,
            origin,
            state: Mutex::new(state),
        })
    }

    pub fn from_source(context: Arc<Context>, text: Vec<u8>, string_ends: Vec<usize>) -> Arc<Self> {
        let devices = context.devices().to_vec();
        Self::new(context, devices, Origin::Source { text, string_ends })
    }

    pub fn from_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: Vec<Arc<Binary>>,
    ) -> Arc<Self> {
        Self::new(context, devices, Origin::Binaries(binaries))
    }

    pub fn from_spirv(context: Arc<Context>, module: &[u8]) -> Result<Arc<Self>> {
        let devices = context.devices().to_vec();
        let spirv = try_copy(module)?;
        let response = compiler::run(devices[0].target(), Job::Inspect { spirv }, Engine::warm_up);
        let constants = match response.outcome {
            Outcome::Specializations(constants) => constants.into_iter().collect(),
            Outcome::Failed => return Err(Error::new(CL_INVALID_VALUE, response.log)),
            _ => return Err(Error::new(CL_OUT_OF_RESOURCES, response.log)),
        };
        let module = try_copy(module)?;
        let origin = Origin::Spirv { module, constants };
        Ok(Self::new(context, devices, origin))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    pub fn position(&self, device: &Device) -> Result<usize> {
        let position = device.position_in(&self.devices);
        position.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the program is not for this device"))
    }

    pub fn source(&self) -> Option<&[u8]> {
        match &self.origin {
            Origin::Source { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn spirv(&self) -> Option<&[u8]> {
        match &self.origin {
            Origin::Spirv { module, .. } => Some(module),
            _ => None,
        }
    }

    pub fn last_build(&self, device: &Device) -> Result<Build> {
        Ok(self.state.lock().builds[self.position(device)?].clone())
    }

    pub fn executable(&self, device: &Device) -> Result<Arc<Executable>> {
        let position = device.position_in(&self.devices);
        let found = position.and_then(|at| self.state.lock().builds[at].executable.clone());
        found.ok_or_else(|| {
            let cause = format!("the program is not built for {}", device.adapter().name);
            Error::new(CL_INVALID_PROGRAM_EXECUTABLE, cause)
        })
    }

    /// Each device's binary, if it has one.
    pub fn binaries(&self) -> Vec<Option<Arc<Binary>>> {
        let state = self.state.lock();
        let builds = state.builds.iter();
        builds.map(|build| build.binary.clone()).collect()
    }

    /// The size of a SPIR-V specialization constant.
    pub fn specialization_size(&self, id: u32) -> Result<usize> {
        let Origin::Spirv { constants, .. } = &self.origin else {
            bail!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
        };
        match constants.get(&id) {
            Some(size) => Ok(*size as usize),
            None => bail!(CL_INVALID_SPEC_ID, "the module has no constant {id}"),
        }
    }

    pub fn specialize(&self, id: u32, value: &[u8]) {
        self.state.lock().specializations.insert(id, value.to_vec());
    }

    /// What the compiler starts from.
    fn input(&self, headers: &[Header]) -> Result<Input> {
        Ok(match &self.origin {
            Origin::Source { text, string_ends } => {
                let directory = std::env::current_dir().unwrap_or_default();
                Input::Source {
                    text: try_copy(text)?,
                    string_ends: string_ends.clone(),
                    headers: headers.to_vec(),
                    working_directory: directory.into_os_string().into_encoded_bytes(),
                }
            }
            Origin::Spirv { module, .. } => {
                let specializations = self.state.lock().specializations.clone();
                Input::Spirv {
                    module: try_copy(module)?,
                    specializations: specializations.into_iter().collect(),
                }
            }
            Origin::Binaries(_) | Origin::Link => {
                bail!(
                    CL_INVALID_OPERATION,
                    "the program has neither source nor SPIR-V"
                )
            }
        })
    }

    /// Holds the present executables for a kernel.
    pub fn attach(self: &Arc<Self>) -> Result<Attachment> {
        let mut state = self.state.lock();
        let builds = state.builds.iter();
        let executables: Vec<_> = builds.flat_map(|build| build.executable.clone()).collect();
        ensure!(
            !executables.is_empty(),
            CL_INVALID_PROGRAM_EXECUTABLE,
            "the program has not been built into an executable"
        );
        state.kernels += 1;
        let program = self.clone();
        Ok(Attachment {
            program,
            executables,
        })
    }
}

/// Copies what the application may have made too large for the memory that is left.
fn try_copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

impl Build {
    fn hold(&mut self, device: &Arc<Device>, binary: Arc<Binary>) {
        self.executable = (binary.kind == ProgramKind::Executable)
            .then(|| Arc::new(Executable::new(device.clone(), binary.clone())));
        self.binary = Some(binary);
    }

    pub fn kind(&self) -> Option<ProgramKind> {
        self.binary.as_ref().map(|binary| binary.kind)
    }
}

/// A program's executables, of which there is at least one. While this exists, the program cannot
/// be built again.
pub struct Attachment {
    program: Arc<Program>,
    executables: Vec<Arc<Executable>>,
}

impl Attachment {
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    pub fn executables(&self) -> &[Arc<Executable>] {
        &self.executables
    }

    /// The kernels that every executable has, in the order of the source.
    pub fn signatures(&self) -> impl Iterator<Item = &KernelSignature> {
        let (first, others) = (&self.executables[0], &self.executables[1..]);
        let kernels = first.binary().kernels.iter();
        kernels.filter(|kernel| {
            others
                .iter()
                .all(|other| other.find(&kernel.name).is_some())
        })
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.program.state.lock().kernels -= 1;
    }
}
