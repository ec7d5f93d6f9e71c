//! The back end: from one kernel in clast's own IR to Vulkan SPIR-V.

#![forbid(unsafe_code)]

mod error;
pub mod ir;
pub mod passes;
mod spirv;

use clast_binary::shader::Shader;
use clast_binary::target::Target;

pub use error::{Error, Location};
use ir::Module;
pub use spirv::emit;

/// Turns pointers into device addresses and indices into arrays. Also gives the parts of the
/// [`Shader`] that describe the kernel's use of memory.
pub fn legalize(mut module: Module, target: &Target) -> Result<(Module, Shader), Error> {
    passes::remove_dead_code(&mut module);
    passes::flatten_switches(&mut module);
    if target.quirks.slow_on_runs_of_accesses {
        passes::roll_accesses(&mut module);
    }
    ir::verify(&module, false).map_err(Error::Internal)?;
    let (mut module, shader) = passes::lower_memory(&module, target)?;
    passes::remove_dead_code(&mut module);
    if !target.quirks.slow_on_unrolled_loops {
        passes::hint_unrolling(&mut module);
    }
    ir::verify(&module, true).map_err(Error::Internal)?;
    Ok((module, shader))
}
