//! `cl_intel_global_variable_access`: reading and writing a program's variables by name.

use std::ffi::CStr;

use super::enqueue::{Enqueue, Events};
use super::prelude::*;
use crate::geometry::Extent;
use crate::runtime::engine::command::Nothing;
use crate::runtime::memory::{Exchange, HostPlace, Peer, svm};
use crate::runtime::program::Program;
use crate::vulkan::{Data, Live};

/// # Safety
///
/// `name` is null or a C string. `pointer` is null, or has `size` bytes until the command is complete.
unsafe fn submit(
    call: Enqueue,
    kind: cl_command_type,
    (program, name): (cl_program, *const c_char),
    blocking: cl_bool,
    (size, offset): (u64, u64),
    pointer: *const c_void,
) -> Result<()> {
    let (queue, is_write) = (call.queue(), kind == CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL);
    let executable =
        member(queue.context(), program, Program::context)?.executable(queue.device())?;
    ensure!(
        !name.is_null() && !pointer.is_null(),
        CL_INVALID_VALUE,
        "name or ptr is null"
    );
    // SAFETY: the caller's guarantee.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let Some(variable) = executable.variable(&name)? else {
        bail!(CL_INVALID_ARG_VALUE, "the program has no variable {name:?}");
    };
    ensure!(
        offset <= variable.size && size <= variable.size - offset,
        CL_INVALID_VALUE,
        "{size} bytes at offset {offset} pass the end of {name:?}, which has {}",
        variable.size
    );
    let (is_allowed, verb) = match is_write {
        true => (variable.is_writable, "write"),
        false => (variable.is_readable, "read"),
    };
    ensure!(
        is_allowed,
        CL_INVALID_OPERATION,
        "the host may not {verb} {name:?}"
    );
    if size == 0 {
        return call.submit(kind, blocking != CL_FALSE, Nothing);
    }
    let (start, host) = (
        variable.offset + offset,
        HostPlace::linear(pointer.cast(), size),
    );
    let shared = svm::region_at(queue.context(), host, Extent::linear(size))?;
    let locate = move |live: &Live| {
        let Data { buffer, setup } = executable.data(live)?;
        let buffer = buffer.slice(start, size);
        Ok(Data { buffer, setup })
    };
    // SAFETY: the caller's guarantee.
    let command = unsafe {
        Exchange::new(
            locate,
            shared.map_or(Peer::Host(host), Peer::Shared),
            is_write,
        )
    };
    call.submit(kind, blocking != CL_FALSE, command)
}

macro_rules! transfer {
    ($name:ident, $function:ident, $kind:ident) => {
        #[entry_point($name)]
        unsafe fn $function(
            queue: cl_command_queue,
            program: cl_program,
            name: *const c_char,
            blocking: cl_bool,
            size: usize,
            offset: usize,
            pointer: *mut c_void,
            events: Events,
        ) -> Result<()> {
            let (call, range) = (Enqueue::new(queue, events)?, (size as u64, offset as u64));
            // SAFETY: the application's pointers are as the specification requires.
            unsafe { submit(call, $kind, (program, name), blocking, range, pointer) }
        }
    };
}

transfer!(
    clEnqueueReadGlobalVariableINTEL,
    read,
    CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL
);
transfer!(
    clEnqueueWriteGlobalVariableINTEL,
    write,
    CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL
);
