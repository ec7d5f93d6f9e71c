//! Everything before the back end: from source to a program, and from a program to one kernel's
//! optimized LLVM module.

mod check;
mod clang;
mod contraction;
mod convergence;
mod data;
mod exports;
mod il;
pub mod kernel;
mod library;
mod link;
mod mangle;
mod origins;
mod semantics;
mod signature;

use std::fmt;

use clast_binary::limits::{MAX_PROGRAM_DATA_BYTES, MAX_SOURCE_BYTES};
use clast_binary::listing::Listing;
use clast_binary::options::Options;
use clast_binary::program::{Program, ProgramKind};
use clast_binary::protocol::{Dependency, Input};
use clast_binary::target::Target;

use crate::llvm::{self, Context, Location, Module};

pub use exports::variables;
pub use il::specialization_constants;
pub use link::extract;

/// Later text is dropped, except for the reason of a failure.
const MAX_LOG_BYTES: usize = 1 << 20;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The log already holds Clang's messages.
    #[error("")]
    Reported,
    #[error("{}", .0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))]
    Faults(Vec<Fault>),
    #[error("error: the source has {0} bytes, and the limit is {MAX_SOURCE_BYTES}")]
    SourceTooLarge(usize),
    #[error("error: the program's variables take more than {MAX_PROGRAM_DATA_BYTES} bytes")]
    DataTooLarge,
    #[error("error: the program has no kernel called '{0}'")]
    NoSuchKernel(String),
    #[error("error: only objects and libraries can be linked")]
    LinkingExecutable,
    #[error("error: {0}")]
    Llvm(#[from] llvm::Error),
    #[error("error: {0}")]
    Spirv(#[from] il::Problem),
}

/// Something wrong with the program.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub location: Option<Location>,
    pub message: String,
}

/// One job's work on a program, and what it has to tell besides the result.
pub struct Session<'a> {
    target: &'a Target,
    /// What messages call the source.
    source_name: &'a str,
    log: Vec<u8>,
    dependencies: Option<Vec<Dependency>>,
    /// Of the last source that was translated.
    pub listing: Option<Listing>,
}

impl<'a> Session<'a> {
    pub fn new(target: &'a Target, source_name: &'a str) -> Self {
        Self {
            target,
            source_name,
            log: Vec::new(),
            dependencies: Some(Vec::new()),
            listing: None,
        }
    }

    pub fn compile(&mut self, input: &Input, options: &Options) -> Result<Program> {
        let context = Context::new();
        let module = self.translate(&context, input, options)?;
        Ok(link::unfinished(&module, ProgramKind::Object, options))
    }

    pub fn build(&mut self, input: &Input, options: &Options) -> Result<Program> {
        let context = Context::new();
        let module = self.translate(&context, input, options)?;
        self.executable(&module, options)
    }

    pub fn link(&mut self, inputs: &[&Program], options: &Options) -> Result<Program> {
        self.mention_ignored(options);
        let context = Context::new();
        let module = link::join(&context, inputs, options)?;
        let mut program = if options.create_library {
            link::unfinished(&module, ProgramKind::Library, options)
        } else {
            self.executable(&module, options)?
        };
        program.argument_info |= inputs.iter().any(|input| input.argument_info);
        Ok(program)
    }

    /// The log, and the files that the result depends on.
    pub fn finish(self) -> (String, Option<Vec<Dependency>>) {
        let mut log = String::from_utf8_lossy(&self.log).replace('\0', " ");
        if self.log.len() >= MAX_LOG_BYTES {
            log.push_str("\nnote: the rest of the messages were dropped\n");
        }
        (log, self.dependencies)
    }

    fn executable(&mut self, module: &Module<'_>, options: &Options) -> Result<Program> {
        let (program, warnings) = link::executable(module, options, self.target)?;
        self.write_log(warnings.as_bytes());
        Ok(program)
    }

    fn translate<'c>(
        &mut self,
        context: &'c Context,
        input: &Input,
        options: &Options,
    ) -> Result<Module<'c>> {
        self.mention_ignored(options);
        let module = match input {
            Input::Source {
                text,
                string_ends,
                headers,
                working_directory,
            } => {
                let source = clang::Source {
                    name: self.source_name,
                    text,
                    string_ends,
                    headers,
                    working_directory,
                };
                let module = clang::compile(self, context, &source, options)?;
                if let Some(listing) = &self.listing {
                    origins::refer_to(listing, &module);
                }
                module
            }
            Input::Spirv {
                module,
                specializations,
            } => il::translate(context, module, specializations, options, self.target)?,
        };
        contraction::record(&module);
        semantics::record(&module, &options.math);
        Ok(module)
    }

    /// Adds what a run of Clang read. A failed run counts too, as it decides on the next.
    fn depend_on(&mut self, files: Option<Vec<Dependency>>) {
        let both = self.dependencies.take().zip(files);
        self.dependencies = both.map(|(known, files)| [known, files].concat());
    }

    fn mention_ignored(&mut self, options: &Options) {
        for option in &options.ignored {
            self.write_log(format!("note: option {option:?} has no effect on clast\n").as_bytes());
        }
    }

    fn write_log(&mut self, text: &[u8]) {
        let room = MAX_LOG_BYTES.saturating_sub(self.log.len());
        self.log.extend(&text[..text.len().min(room)]);
    }
}

impl Error {
    fn fault(location: Option<Location>, message: String) -> Self {
        Self::Faults(vec![Fault { location, message }])
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(formatter, "{location}: ")?;
        }
        write!(formatter, "error: {}", self.message)
    }
}
