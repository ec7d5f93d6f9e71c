//! The names in an LLVM module that both the front end and the importer know.

use clast_backend::ir::{Effect, Primitive};

pub const PRINTF: &str = "printf";

/// Clang calls this on the bits of a sampler that is written in the source.
pub const SAMPLER_LITERAL: &str = "__translate_sampler_initializer";

/// Clang moves a kernel's body to a function with this prefix, which other kernels can call.
pub const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// The name in the source of a function that may be overloaded.
pub fn plain_name(symbol: &str) -> &str {
    let unmangled = symbol.strip_prefix("_Z").and_then(|rest| {
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let (length, rest) = rest.split_at(rest.find(|digit: char| !digit.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    unmangled.unwrap_or(symbol)
}

/// The effect of a function that is one of the back end's primitives.
pub fn primitive_effect(symbol: &str) -> Option<Effect> {
    Primitive::named(plain_name(symbol)).map(Primitive::effect)
}
