//! The back end: one kernel's optimized LLVM IR to Vulkan SPIR-V.

use clast_binary::shader::Shader;

use crate::frontend::kernel::Kernel;
use crate::import::import;
use crate::ir::{self, Module};
use crate::llvm::Location;
use crate::{passes, spirv};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}error: {construct} is not supported", .location.as_ref().map_or(String::new(), |at| format!("{at}: ")))]
    Unsupported {
        construct: String,
        location: Option<Location>,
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
pub fn legalize(kernel: &Kernel<'_>) -> Result<(Module, Shader), Error> {
    let (mut module, target) = (import(kernel)?, &kernel.target);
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

pub fn lower(kernel: Kernel<'_>) -> Result<Shader, Error> {
    let (module, shader) = legalize(&kernel)?;
    Ok(Shader {
        constants: kernel.constants,
        printf_calls: kernel.printf_calls,
        ..spirv::emit(&module, &kernel.target, shader)?
    })
}
