//! The math options that still matter when a kernel is lowered. Each compiled module notes its own,
//! and a program linked from several gets what satisfies them all.

use std::ffi::CStr;

use clast_binary::options::Math;

use crate::llvm::Module;

// Program binaries store these.
const LIST: &CStr = c"clast.math";
const RELAXED: u64 = 1;
const DENORMALS_ARE_ZERO: u64 = 2;
const CORRECTLY_ROUNDED: u64 = 4;

pub struct Semantics {
    pub relaxed: bool,
    pub denormals_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
}

pub fn record(module: &Module<'_>, math: &Math) {
    let bit = |bit, set| if set { bit } else { 0 };
    let bits = bit(RELAXED, math.fast_relaxed)
        | bit(DENORMALS_ARE_ZERO, math.denormals_are_zero)
        | bit(CORRECTLY_ROUNDED, math.correctly_rounded_divide_sqrt);
    module.note(LIST, bits);
}

pub fn of(module: &Module<'_>) -> Semantics {
    let notes = module.notes(LIST);
    let all = notes.iter().fold(u64::MAX, |all, bits| all & bits);
    let any = notes.iter().fold(0, |any, bits| any | bits);
    Semantics {
        relaxed: all & RELAXED != 0,
        denormals_are_zero: all & DENORMALS_ARE_ZERO != 0,
        correctly_rounded_divide_sqrt: any & CORRECTLY_ROUNDED != 0,
    }
}
