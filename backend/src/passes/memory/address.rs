//! The addresses of variables.
//!
//! The address of a private or local variable has a tag for its space in the top byte, which no
//! device address has, then its storage's number, and the offset in the low half.

use crate::ir::{Builder, Scalar, Space, Spv, Value};

pub fn tag(space: Space) -> u64 {
    match space {
        Space::Local => 0x4c,
        _ => 0x50,
    }
}

/// Whether an address lies in private or in local memory.
pub fn is_in(b: &mut Builder, address: Value, space: Space) -> Value {
    let top = b.immediate(Spv::ShiftRightLogical, address, 56);
    let top = b.resize(top, Scalar::I32);
    b.compare(Spv::IEqual, top, top.like(tag(space)))
}
