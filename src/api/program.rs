//! Making programs, and their queries.

use std::ffi::CStr;
use std::sync::Arc;

use clast_binary::limits::{MAX_BINARY_BYTES, MAX_SOURCE_BYTES};
use clast_binary::program::{Program as Binary, ProgramKind};

use super::prelude::*;
use crate::callback::ObjectCallback;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::program::{Program, Status};

#[entry_point(clCreateProgramWithSource)]
unsafe fn create_with_source(
    context: cl_context,
    count: cl_uint,
    strings: *const *const c_char,
    lengths: *const usize,
) -> Result<cl_program> {
    let context = Context::from_handle(context)?;
    // SAFETY: the application passes `count` of each.
    let (strings, lengths) = unsafe { (array(strings, count), array(lengths, count)) };
    ensure!(!strings.is_empty(), CL_INVALID_VALUE, "no string is given");
    let (mut source, mut string_ends) = (Vec::new(), Vec::new());
    for (index, &string) in strings.iter().enumerate() {
        ensure!(
            !string.is_null(),
            CL_INVALID_VALUE,
            "string {index} is null"
        );
        let mut bytes = match lengths.get(index) {
            // SAFETY: a string without a length ends with a NUL.
            None | Some(0) => unsafe { CStr::from_ptr(string) }.to_bytes(),
            // SAFETY: the application vouches for the length.
            Some(&length) => unsafe { array(string.cast::<u8>(), length) },
        };
        ensure!(
            source.len() + bytes.len() <= MAX_SOURCE_BYTES,
            CL_OUT_OF_HOST_MEMORY,
            "the source is longer than the limit of {} MiB",
            MAX_SOURCE_BYTES >> 20
        );
        // A length often counts the terminator.
        while let [rest @ .., 0] = bytes {
            bytes = rest;
        }
        source.try_reserve(bytes.len())?;
        source.extend_from_slice(bytes);
        if bytes.contains(&0) {
            string_ends.push(source.len());
        }
    }
    Program::from_source(context, source, string_ends).publish()
}

#[entry_point(clCreateProgramWithBinary)]
unsafe fn create_with_binary(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: *mut cl_int,
) -> Result<cl_program> {
    let context = Context::from_handle(context)?;
    // SAFETY: the application passes `count` of each.
    let (devices, lengths, binaries) = unsafe {
        (
            array(devices, count),
            array(lengths, count),
            array(binaries, count),
        )
    };
    let devices = context_devices(&context, devices)?;
    ensure!(
        !lengths.is_empty() && !binaries.is_empty(),
        CL_INVALID_VALUE,
        "lengths or binaries is null"
    );
    let mut loaded = Vec::new();
    for (index, (&start, &length)) in binaries.iter().zip(lengths).enumerate() {
        // SAFETY: the application vouches for the length.
        let binary = load_binary(unsafe { array(start, length) });
        if !statuses.is_null() {
            // SAFETY: the application gives room for `count` codes.
            unsafe { store(statuses.add(index), super::entry::code(&binary)) };
        }
        loaded.push(binary);
    }
    let binaries = loaded.into_iter().collect::<Result<_>>()?;
    Program::from_binaries(context, devices, binaries).publish()
}

fn load_binary(bytes: &[u8]) -> Result<Arc<Binary>> {
    ensure!(
        !bytes.is_empty(),
        CL_INVALID_VALUE,
        "a binary is null or empty"
    );
    match Binary::from_bytes(bytes) {
        Ok(binary) => Ok(Arc::new(binary)),
        Err(error) => bail!(CL_INVALID_BINARY, "{error}"),
    }
}

/// The devices behind a list of handles, which must be the context's and at least one.
fn context_devices(context: &Context, handles: &[cl_device_id]) -> Result<Vec<Arc<Device>>> {
    ensure!(!handles.is_empty(), CL_INVALID_VALUE, "no device is given");
    let check = |&handle: &cl_device_id| {
        let device = Device::from_handle(handle)?;
        context.position(&device).and(Ok(device))
    };
    handles.iter().map(check).collect()
}

#[entry_point(clCreateProgramWithIL, clCreateProgramWithILKHR)]
unsafe fn create_with_il(
    context: cl_context,
    il: *const c_void,
    length: usize,
) -> Result<cl_program> {
    let context = Context::from_handle(context)?;
    ensure!(
        length <= MAX_BINARY_BYTES,
        CL_INVALID_VALUE,
        "the module has {length} bytes, and the limit is {MAX_BINARY_BYTES}"
    );
    // SAFETY: the application vouches for the length.
    let bytes = unsafe { array(il.cast::<u8>(), length) };
    ensure!(
        !bytes.is_empty(),
        CL_INVALID_VALUE,
        "the module is null or empty"
    );
    Program::from_spirv(context, bytes)?.publish()
}

#[entry_point(clCreateProgramWithBuiltInKernels)]
unsafe fn create_with_built_in_kernels(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    _names: *const c_char,
) -> Result<cl_program> {
    // SAFETY: the application passes `count` handles.
    context_devices(&*Context::from_handle(context)?, unsafe {
        array(devices, count)
    })?;
    bail!(CL_INVALID_VALUE, "the devices have no built-in kernels")
}

counted!(Program, clRetainProgram, clReleaseProgram);

#[entry_point(clSetProgramReleaseCallback)]
fn set_release_callback(
    program: cl_program,
    _function: Option<ObjectCallback>,
    _user_data: *mut c_void,
) -> Result<()> {
    Program::from_handle(program)?;
    bail!(
        CL_INVALID_OPERATION,
        "program-scope variables have no destructors"
    )
}

#[entry_point(clSetProgramSpecializationConstant)]
unsafe fn set_specialization_constant(
    program: cl_program,
    id: cl_uint,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let program = Program::from_handle(program)?;
    let expected = program.specialization_size(id)?;
    ensure!(
        size == expected,
        CL_INVALID_VALUE,
        "constant {id} has {expected} bytes, not {size}"
    );
    ensure!(!value.is_null(), CL_INVALID_VALUE, "the value is null");
    // SAFETY: the application vouches for the size.
    program.specialize(id, unsafe { array(value.cast::<u8>(), size) });
    Ok(())
}

#[entry_point(clGetProgramInfo)]
unsafe fn program_info(program: cl_program, name: cl_program_info, reply: Reply<'_>) -> Result<()> {
    let program = Program::from_handle(program)?;
    let binaries = || {
        let binaries = program.binaries().into_iter();
        binaries.map(|binary| binary.map(|binary| binary.to_bytes()).unwrap_or_default())
    };
    match name {
        CL_PROGRAM_REFERENCE_COUNT => reply.put::<cl_uint>(program.reference_count()),
        CL_PROGRAM_CONTEXT => reply.put::<cl_context>(program.context().handle()),
        CL_PROGRAM_NUM_DEVICES => reply.put::<cl_uint>(program.devices().len() as cl_uint),
        CL_PROGRAM_DEVICES => reply.put_handles(program.devices()),
        CL_PROGRAM_SOURCE => reply.put_str(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => reply.put_slice::<u8>(program.spirv().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => {
            reply.put_slice::<usize>(&binaries().map(|bytes| bytes.len()).collect::<Vec<_>>())
        }
        CL_PROGRAM_BINARIES => {
            let count = program.devices().len();
            let Some(places) = reply.reserve(count * size_of::<*mut u8>())? else {
                return Ok(());
            };
            // SAFETY: the answer's room holds a pointer for each device.
            let places = unsafe { array(places.cast::<*mut u8>(), count) };
            for (bytes, place) in binaries().zip(places).filter(|(_, place)| !place.is_null()) {
                // SAFETY: each has room for the size that CL_PROGRAM_BINARY_SIZES gives.
                unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            }
            Ok(())
        }
        CL_PROGRAM_NUM_KERNELS => reply.put::<usize>(program.attach()?.signatures().count()),
        CL_PROGRAM_KERNEL_NAMES => {
            let attachment = program.attach()?;
            let names: Vec<&str> = attachment
                .signatures()
                .map(|kernel| &*kernel.name)
                .collect();
            reply.put_str(names.join(";"))
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.attach().and(reply.put_bool(false))
        }
        _ => Err(unknown_query(name)),
    }
}

#[entry_point(clGetProgramBuildInfo)]
fn build_info(
    program: cl_program,
    device: cl_device_id,
    name: cl_program_build_info,
    reply: Reply<'_>,
) -> Result<()> {
    let build = Program::from_handle(program)?.last_build(&*Device::from_handle(device)?)?;
    match name {
        CL_PROGRAM_BUILD_STATUS => reply.put::<cl_build_status>(match build.status {
            Status::None => CL_BUILD_NONE,
            Status::InProgress => CL_BUILD_IN_PROGRESS,
            Status::Failed => CL_BUILD_ERROR,
            Status::Succeeded => CL_BUILD_SUCCESS,
        }),
        CL_PROGRAM_BUILD_OPTIONS => reply.put_str(build.options),
        CL_PROGRAM_BUILD_LOG => reply.put_str(build.log),
        CL_PROGRAM_BINARY_TYPE => reply.put::<cl_program_binary_type>(match build.kind() {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ProgramKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ProgramKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ProgramKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let bytes = build
                .binary
                .map_or(0, |binary| binary.global_variable_bytes);
            reply.put::<usize>(bytes as usize)
        }
        _ => Err(unknown_query(name)),
    }
}
