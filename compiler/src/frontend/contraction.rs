//! Which multiplications may fuse with an addition.
//!
//! Clang writes a pair within one expression as `llvm.fmuladd`. An operation with LLVM's `contract`
//! flag may also fuse with any other that has it. Options, pragmas and SPIR-V set that flag.

use llvm_sys::LLVMFastMathAllowReassoc;

use crate::llvm::{Module, Opcode, Value};

// A function's attribute, and its two values. Program binaries store these.
pub const KEY: &str = "clast-contraction";
/// The function's operations have the `contract` flag only where that was asked for.
const AS_FLAGGED: &str = "flagged";
/// The same, and the function is from SPIR-V with `ContractionOff`. If it is a kernel, nothing may
/// fuse in the functions that it calls from other modules.
pub const OFF: &str = "off";

/// Marks the functions of a module that was just compiled.
pub fn record(module: &Module<'_>) {
    for function in module.definitions() {
        if function.text_attribute(KEY).is_none() {
            function.set_text_attribute(KEY, AS_FLAGGED);
        }
    }
}

/// Removes the flags that do not hold for `kernel`, from a module that no pass has optimized.
pub fn limit(module: &Module<'_>, kernel: Value) {
    let is_off = kernel.text_attribute(KEY).as_deref() == Some(OFF);
    for function in module.definitions() {
        let must_stay_apart: fn(&Value) -> bool = match function.text_attribute(KEY).as_deref() {
            Some(OFF) => continue,
            _ if is_off => |_| true,
            Some(_) => continue,
            None => is_flagged_unasked,
        };
        (function.instructions().into_iter())
            .filter(must_stay_apart)
            .for_each(Value::forbid_contraction);
    }
}

/// Whether a product in an older binary, which lacks the attribute, must not fuse. Such a binary
/// has the flag on every operation. A product that a later statement uses can still be told, since
/// it is stored in a variable.
fn is_flagged_unasked(product: &Value) -> bool {
    let is_sum = |user: Value| user.is(Opcode::LLVMFAdd) || user.is(Opcode::LLVMFSub);
    product.is(Opcode::LLVMFMul)
        && !product.has_fast_math_flag(LLVMFastMathAllowReassoc)
        && !product.users().into_iter().all(is_sum)
}
