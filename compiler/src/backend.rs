//! The back end: one kernel's optimized LLVM IR to Vulkan SPIR-V.

use clast_binary::shader::Shader;
use clast_binary::target::Target;

pub use crate::import::import;
use crate::ir::{self, Module};
use crate::{passes, spirv};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}error: {construct} is not supported", .location.as_ref().map_or(String::new(), |at| format!("{at}: ")))]
    Unsupported {
        construct: String,
        /// As `file:line`.
        location: Option<String>,
    },
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Error {
    pub fn unsupported(construct: impl Into<String>) -> Self {
        Self::Unsupported {
            construct: construct.into(),
            location: None,
        }
    }
}

/// Turns pointers into device addresses and indices into arrays. Also gives the parts of the
/// [`Shader`] that describe the kernel's use of memory.
pub fn legalize(mut module: Module, target: &Target) -> Result<(Module, Shader), Error> {
    passes::remove_dead_code(&mut module);
    passes::flatten_switches(&mut module);
    if target.compiles_slowly {
        passes::roll_accesses(&mut module);
    }
    ir::verify(&module, false).map_err(Error::Internal)?;
    let (mut module, shader) = passes::lower_memory(&module, target)?;
    passes::remove_dead_code(&mut module);
    if !target.compiles_slowly {
        passes::hint_unrolling(&mut module);
    }
    ir::verify(&module, true).map_err(Error::Internal)?;
    Ok((module, shader))
}

/// Makes the shader, but for its constants and `printf` calls, which the front end knows.
pub fn lower(module: Module, target: &Target) -> Result<Shader, Error> {
    let (module, shader) = legalize(module, target)?;
    spirv::emit(&module, target, shader)
}
