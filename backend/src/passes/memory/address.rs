//! The 64-bit addresses of private and local variables.
//!
//! The top byte is a tag for the address space, which no device address has. The storage's number
//! comes next, and the low 32 bits are the offset in that storage.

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
