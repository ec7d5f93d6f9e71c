//! `clast-cc FILE...`: builds a program as the driver would, and prints one stage of it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use clast_binary::check::Level;
use clast_binary::options::{OptionError, Options, Stage as Step};
use clast_binary::program::{self, BinaryError, Program, ProgramKind};
use clast_binary::protocol::Input;
use clast_binary::quirks::Forced;
use clast_binary::target::{Narrow, Target};
use rspirv::binary::Disassemble;

use crate::frontend::{self, Session, kernel};
use crate::llvm::{self, Context};
use crate::lower;

const SPIRV_MAGIC: [u8; 4] = rspirv::spirv::MAGIC_NUMBER.to_le_bytes();

#[derive(clap::Args)]
pub struct Command {
    /// OpenCL C, OpenCL SPIR-V or program binaries; several are linked
    #[arg(value_name = "FILE", required_unless_present = "serve")]
    files: Vec<PathBuf>,
    /// Build options, as for clBuildProgram
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        default_value = ""
    )]
    options: OsString,
    /// The stage to print
    #[arg(long, value_name = "STAGE", default_value = "spirv")]
    emit: Stage,
    /// Only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The kind of device to compile for
    #[arg(long, default_value = "full")]
    device: Device,
    /// Quirks to force on or off for that device, as in CLAST_QUIRKS: +faults,-fuses_fma
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        default_value = ""
    )]
    quirks: Forced,
    /// Add the checks of `clast check`: bounds or all
    #[arg(long, value_name = "LEVEL")]
    check: Option<Level>,
    /// Write each kernel's SPIR-V to DIRECTORY/NAME.spv instead of printing it
    #[arg(long, short, value_name = "DIRECTORY")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stage {
    /// The program binary
    Binary,
    /// The kernels' signatures and the program's variables
    Program,
    /// The whole program's LLVM IR
    Source,
    /// Each kernel's optimized LLVM IR
    Llvm,
    /// Each kernel in clast's IR, as imported
    Ir,
    /// Each kernel in clast's IR, with its memory laid out
    Legal,
    /// Each kernel's Vulkan SPIR-V
    Spirv,
    /// How each kernel is launched
    Shader,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Device {
    /// Every optional feature
    Full,
    /// All of the language, without Vulkan's newer extensions or a fused multiply-add
    Older,
    /// No optional feature
    Minimal,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("error: {0}: {1}")]
    File(PathBuf, io::Error),
    #[error("error: {0}: {1}")]
    Binary(PathBuf, BinaryError),
    #[error("error: cannot print: {0}")]
    Print(#[from] io::Error),
    #[error("error: {0}")]
    Options(#[from] OptionError),
    #[error("error: cannot disassemble: {0}")]
    Disassembly(#[from] rspirv::binary::ParseState),
    #[error("error: {0}")]
    Llvm(#[from] llvm::Error),
    #[error(transparent)]
    Front(#[from] frontend::Error),
    #[error(transparent)]
    Back(#[from] clast_backend::Error),
    #[error("{1}\nnote: in kernel '{0}'")]
    InKernel(String, Box<Error>),
}

impl Command {
    pub fn run(&self) -> Result<(), Error> {
        let mut target = self.device.target();
        target.quirks = target.quirks.with(&self.quirks);
        let program = self.build(&target)?;
        let mut out = io::stdout().lock();
        match self.emit {
            Stage::Binary => out.write_all(&program.to_bytes())?,
            Stage::Program => {
                for kernel in &program.kernels {
                    writeln!(out, "{kernel:?}")?;
                }
                writeln!(out, "{:?}", program.data)?;
            }
            Stage::Source => {
                let context = Context::new();
                let module = context.empty_module();
                module.link(context.load_lazily(&program.bitcode)?)?;
                write!(out, "{module}")?;
            }
            _ => match &self.kernel {
                Some(name) => self.emit_kernel(&program, name, &target, &mut out)?,
                None => self.emit_kernels(&program, &target, &mut out)?,
            },
        }
        Ok(())
    }

    fn build(&self, target: &Target) -> Result<Program, Error> {
        let options = Options::parse(self.options.as_bytes(), Step::Build)?;
        let mut parts = Vec::new();
        for file in &self.files {
            parts.push(self.load(file, &options, target)?);
        }
        match parts.pop_if(|part| part.kind == ProgramKind::Executable && self.files.len() == 1) {
            Some(program) => Ok(program),
            None => {
                let parts: Vec<&Program> = parts.iter().collect();
                let mut session = Session::new(target, "");
                let program = session.link(&parts, &Options::default());
                eprint!("{}", session.finish().0);
                Ok(program?)
            }
        }
    }

    fn load(&self, file: &Path, options: &Options, target: &Target) -> Result<Program, Error> {
        let failed = |error| Error::File(file.to_owned(), error);
        let text = fs::read(file).map_err(failed)?;
        if text.starts_with(&program::MAGIC) {
            return Program::from_bytes(&text).map_err(|error| Error::Binary(file.into(), error));
        }
        let input = if text.starts_with(&SPIRV_MAGIC) {
            Input::Spirv {
                module: text,
                specializations: Vec::new(),
            }
        } else {
            Input::Source {
                text,
                string_ends: Vec::new(),
                headers: Vec::new(),
                working_directory: env::current_dir()
                    .map_err(failed)?
                    .into_os_string()
                    .into_vec(),
            }
        };
        let mut options = options.clone();
        let directory = file.parent().unwrap_or(file).as_os_str().as_bytes();
        options.include_directories.insert(0, directory.to_vec());
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut session = Session::new(target, name.trim_start_matches('-'));
        let program = match self.files.len() {
            1 => session.build(&input, &options),
            _ => session.compile(&input, &options),
        };
        eprint!("{}", session.finish().0);
        Ok(program?)
    }

    fn emit_kernels(
        &self,
        program: &Program,
        target: &Target,
        out: &mut impl Write,
    ) -> Result<(), Error> {
        match program.kernels_per_part() {
            Some(size) => program.kernels.chunks(size).try_for_each(|kernels| {
                self.emit_kernels(&frontend::extract(program, kernels)?, target, out)
            }),
            None => program.kernels.iter().try_for_each(|each| {
                self.emit_kernel(program, &each.name, target, out)
                    .map_err(|error| Error::InKernel(each.name.clone(), error.into()))
            }),
        }
    }

    fn emit_kernel(
        &self,
        program: &Program,
        name: &str,
        target: &Target,
        out: &mut impl Write,
    ) -> Result<(), Error> {
        let context = Context::new();
        let kernel = kernel::prepare(&context, program, name, target, self.check)?;
        match self.emit {
            Stage::Llvm => return Ok(write!(out, "{}", kernel.module)?),
            Stage::Ir => return Ok(write!(out, "// kernel {name}\n{}", lower::to_ir(&kernel)?)?),
            Stage::Legal => {
                return Ok(write!(
                    out,
                    "// kernel {name}\n{}",
                    lower::to_legal_ir(&kernel)?.0
                )?);
            }
            _ => {}
        }
        let mut shader = lower::to_shader(kernel)?;
        let spirv = std::mem::take(&mut shader.spirv);
        if let Some(directory) = &self.output {
            let path = directory.join(format!("{}.spv", name.replace('/', "_")));
            let bytes: Vec<u8> = spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
            let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, bytes));
            written.map_err(|error| Error::File(path, error))?;
        } else if self.emit == Stage::Spirv {
            writeln!(
                out,
                "; kernel {name}\n{}",
                rspirv::dr::load_words(spirv)?.disassemble()
            )?;
        }
        if self.emit == Stage::Shader {
            writeln!(out, "{name}: {shader:?}")?;
        }
        Ok(())
    }
}

impl Device {
    fn target(self) -> Target {
        match self {
            Self::Full => Target::full(),
            Self::Minimal => Target::minimal(),
            Self::Older => {
                let minimal = Target::minimal();
                Target {
                    int8: Narrow::InArithmetic,
                    int16: Narrow::InBuffers,
                    half: Some(minimal.single),
                    double: Some(minimal.single),
                    images: true,
                    filtering: true,
                    storage_images: true,
                    read_write_images: true,
                    int64: true,
                    int64_atomics: true,
                    sub_group_clock: true,
                    device_clock: true,
                    sub_group_size: Some(8),
                    ..minimal
                }
            }
        }
    }
}
