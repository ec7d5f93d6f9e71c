//! Hands one kernel's optimized LLVM IR to the back end.

use clast_backend::Error;
use clast_backend::ir::Module;
use clast_binary::shader::Shader;

use crate::frontend::kernel::Kernel;
use crate::import::import;

pub fn to_ir(kernel: &Kernel<'_>) -> Result<Module, Error> {
    import(
        &kernel.module,
        kernel.function,
        &kernel.signature.arguments,
        &kernel.target,
    )
}

pub fn to_legal_ir(kernel: &Kernel<'_>) -> Result<(Module, Shader), Error> {
    clast_backend::legalize(to_ir(kernel)?, &kernel.target)
}

pub fn to_shader(kernel: Kernel<'_>) -> Result<Shader, Error> {
    let (module, shader) = to_legal_ir(&kernel)?;
    Ok(Shader {
        constants: kernel.constants,
        printf_calls: kernel.printf_calls,
        ..clast_backend::emit(&module, &kernel.target, shader)?
    })
}
