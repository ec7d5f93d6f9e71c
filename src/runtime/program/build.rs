//! Building, compiling and linking. Each runs on the calling thread, with no lock held.

use std::sync::Arc;

use clast_binary::limits::MAX_SOURCE_BYTES;
use clast_binary::options::{Options, Stage};
use clast_binary::program::{Program as Binary, ProgramKind};
use clast_binary::protocol::{Header, Job, Outcome};

use super::{Build, Origin, Program, Status};
use crate::cl::*;
use crate::error::{Error, Result, bail, ensure};
use crate::runtime::compiler;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::engine::Engine;

/// What one device needs.
enum Step {
    Run(Box<Job>),
    Adopt(Arc<Binary>),
    Refuse(String),
}

impl Program {
    /// Makes an executable for each of `devices`.
    pub fn build(&self, devices: &[Arc<Device>], options: &[u8]) -> Result<()> {
        ensure!(
            !matches!(self.origin, Origin::Link),
            CL_INVALID_OPERATION,
            "a program that clLinkProgram made cannot be built"
        );
        self.run(Stage::Build, devices, options, |position, options| {
            let Origin::Binaries(binaries) = &self.origin else {
                return self.translate(&[], options, Stage::Build);
            };
            match binaries[position].clone() {
                binary if binary.kind == ProgramKind::Executable => Step::Adopt(binary),
                binary => link_step(vec![binary], options),
            }
        })
    }

    /// Makes an object for each of `devices`.
    pub fn compile(
        &self,
        devices: &[Arc<Device>],
        options: &[u8],
        headers: &[Header],
    ) -> Result<()> {
        ensure!(
            matches!(self.origin, Origin::Source { .. } | Origin::Spirv { .. }),
            CL_INVALID_OPERATION,
            "the program has neither source nor SPIR-V"
        );
        self.run(Stage::Compile, devices, options, |_, options| {
            self.translate(headers, options, Stage::Compile)
        })
    }

    /// Links `inputs` on those of `devices` for which they have binaries. A link that could begin
    /// gives a program even if it fails, for the sake of its log.
    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: &[u8],
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        parse(options, Stage::Link)?;
        let (mut linked, mut binaries) = (Vec::new(), Vec::new());
        for device in &devices {
            let found = linkable_binaries(inputs, device)?;
            if !found.is_empty() {
                linked.push(device.clone());
            }
            binaries.push(found);
        }
        ensure!(
            !linked.is_empty(),
            CL_INVALID_OPERATION,
            "no input is a compiled object or a library"
        );
        let program = Self::new(context, devices, Origin::Link);
        let result = program.run(Stage::Link, &linked, options, |position, options| {
            link_step(binaries[position].clone(), options)
        });
        Ok((program, result))
    }

    fn translate(&self, headers: &[Header], options: Options, stage: Stage) -> Step {
        let header_bytes: usize = headers.iter().map(|header| header.text.len()).sum();
        let bytes = self.source().map_or(0, <[u8]>::len) + header_bytes;
        if bytes > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 20;
            return Step::Refuse(format!(
                "the source has {bytes} bytes, and the limit is {limit} MiB"
            ));
        }
        match (self.input(headers), stage) {
            (Ok(input), Stage::Compile) => Step::Run(Box::new(Job::Compile { input, options })),
            (Ok(input), _) => Step::Run(Box::new(Job::Build { input, options })),
            (Err(error), _) => Step::Refuse(error.cause().to_owned()),
        }
    }

    /// Takes each device through the step that `plan` gives for its position, and returns the first
    /// failure.
    fn run(
        &self,
        stage: Stage,
        devices: &[Arc<Device>],
        text: &[u8],
        plan: impl Fn(usize, Options) -> Step,
    ) -> Result<()> {
        let positions = devices.iter().map(|device| self.position(device));
        let positions: Vec<usize> = positions.collect::<Result<_>>()?;
        self.begin(&positions)?;
        let (options, mut result) = (parse(text, stage), Ok(()));
        for position in positions {
            let device = &self.devices[position];
            let step = match &options {
                Ok(options) => plan(position, options.clone()),
                Err(error) => Step::Refuse(error.cause().to_owned()),
            };
            let mut build = step.take(device);
            build.options = text.to_vec();
            if build.status == Status::Failed {
                result = result.and(Err(failure(stage, &build.log)));
                if let Origin::Binaries(binaries) = &self.origin {
                    build.binary = Some(binaries[position].clone());
                }
            }
            self.state.lock().builds[position] = build;
        }
        options.and(result)
    }

    fn begin(&self, positions: &[usize]) -> Result<()> {
        let mut state = self.state.lock();
        let kernels = state.kernels;
        ensure!(
            kernels == 0,
            CL_INVALID_OPERATION,
            "{kernels} kernel objects of the program still exist"
        );
        let is_busy = |&position: &usize| state.builds[position].status == Status::InProgress;
        ensure!(
            !positions.iter().any(is_busy),
            CL_INVALID_OPERATION,
            "another thread is building the program"
        );
        for &position in positions {
            let build = &mut state.builds[position];
            (build.status, build.executable) = (Status::InProgress, None);
        }
        Ok(())
    }
}

impl Step {
    fn take(self, device: &Arc<Device>) -> Build {
        let (binary, log) = match self {
            Self::Adopt(binary) => (Some(binary), String::new()),
            Self::Refuse(cause) => (None, format!("error: {cause}\n")),
            Self::Run(job) => {
                let response = compiler::run(device.target(), *job, Engine::warm_up);
                match response.outcome {
                    Outcome::Program(binary) => (Some(Arc::new(binary)), response.log),
                    _ => (None, response.log),
                }
            }
        };
        let mut build = Build {
            status: Status::Failed,
            log,
            ..Build::default()
        };
        if let Some(binary) = binary {
            build.status = Status::Succeeded;
            build.hold(device, binary);
        }
        build
    }
}

fn link_step(inputs: Vec<Arc<Binary>>, options: Options) -> Step {
    Step::Run(Box::new(Job::Link { inputs, options }))
}

/// The inputs' objects and libraries for `device`: one from each, or none at all.
fn linkable_binaries(inputs: &[Arc<Program>], device: &Device) -> Result<Vec<Arc<Binary>>> {
    let mut binaries = Vec::new();
    for build in inputs.iter().flat_map(|input| input.last_build(device)) {
        if build.status == Status::InProgress {
            bail!(CL_INVALID_OPERATION, "an input is still being compiled");
        }
        let binary = build.binary;
        binaries.extend(binary.filter(|binary| binary.kind != ProgramKind::Executable));
    }
    ensure!(
        binaries.is_empty() || binaries.len() == inputs.len(),
        CL_INVALID_OPERATION,
        "only {} of the {} inputs are compiled objects or libraries for {}",
        binaries.len(),
        inputs.len(),
        device.adapter().name
    );
    Ok(binaries)
}

fn parse(text: &[u8], stage: Stage) -> Result<Options> {
    let code = match stage {
        Stage::Build => CL_INVALID_BUILD_OPTIONS,
        Stage::Compile => CL_INVALID_COMPILER_OPTIONS,
        Stage::Link => CL_INVALID_LINKER_OPTIONS,
    };
    Options::parse(text, stage).map_err(|error| Error::new(code, error.to_string()))
}

fn failure(stage: Stage, log: &str) -> Error {
    let code = match stage {
        Stage::Build => CL_BUILD_PROGRAM_FAILURE,
        Stage::Compile => CL_COMPILE_PROGRAM_FAILURE,
        Stage::Link => CL_LINK_PROGRAM_FAILURE,
    };
    Error::new(code, format!("{stage} failed:\n{log}"))
}
