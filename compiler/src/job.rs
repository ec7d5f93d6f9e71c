//! Carries out one request.

use std::fmt::Display;

use clast_binary::program::Program;
use clast_binary::protocol::{Job, Outcome, Request, Response};

use crate::frontend::{self, Session, kernel};
use crate::llvm::Context;
use crate::lower;

/// What messages call a source that the driver sent.
const SOURCE_NAME: &str = "<source>";

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Front(#[from] frontend::Error),
    #[error(transparent)]
    Back(#[from] clast_backend::Error),
}

pub fn run(request: &Request) -> Response {
    let mut session = Session::new(&request.target, SOURCE_NAME);
    let result = outcome(&mut session, request);
    let listing = session.listing.take().filter(|_| result.is_ok());
    let (mut log, dependencies) = session.finish();
    let outcome = result.unwrap_or_else(|error| {
        log.push_str(&as_lines(&error).replace('\0', " "));
        Outcome::Failed
    });
    Response {
        outcome,
        log,
        dependencies,
        listing,
    }
}

fn outcome(session: &mut Session<'_>, request: &Request) -> Result<Outcome, Error> {
    Ok(match &request.job {
        Job::Compile { input, options } => Outcome::Program(session.compile(input, options)?),
        Job::Build { input, options } => Outcome::Program(session.build(input, options)?),
        Job::Link { inputs, options } => {
            let inputs: Vec<&Program> = inputs.iter().map(|input| &**input).collect();
            Outcome::Program(session.link(&inputs, options)?)
        }
        Job::Inspect { spirv } => {
            Outcome::Specializations(frontend::specialization_constants(spirv)?)
        }
        Job::Extract { program, kernels } => Outcome::Program(frontend::extract(program, kernels)?),
        Job::Variables { program } => Outcome::Variables(frontend::variables(program)?),
        Job::Lower {
            program,
            kernel,
            checks,
        } => {
            let context = Context::new();
            let kernel = kernel::prepare(&context, program, kernel, &request.target, *checks)?;
            Outcome::Shader(lower::to_shader(kernel)?.into())
        }
    })
}

/// The message and a line end, or nothing for an error that the log already tells of.
pub fn as_lines(error: &impl Display) -> String {
    error
        .to_string()
        .lines()
        .flat_map(|line| [line, "\n"])
        .collect()
}
