//! Hands one kernel's optimized LLVM IR to the back end.

use clast_backend::Error;
use clast_backend::ir::Module;
use clast_binary::shader::{Derived, Shader};
use clast_binary::signature::Access;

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
    let access = &shader.argument_access;
    let derived = module
        .derived
        .iter()
        .zip(&access[kernel.signature.arguments.len()..]);
    for (derived, copy) in derived {
        if let &Derived::Texels { argument } = derived
            && let Some(both) = access[argument as usize].zip(*copy)
            && both != (Access::Read, Access::Read)
        {
            let mixture =
                "using both block functions and others on an image that the kernel writes";
            return Err(Error::unsupported(mixture));
        }
    }
    Ok(Shader {
        derived: module.derived.clone(),
        required_sub_group_size: kernel.required_sub_group_size,
        constants: kernel.constants,
        printf_calls: kernel.printf_calls,
        checks: kernel.checks,
        ..clast_backend::emit(&module, &kernel.target, shader)?
    })
}
