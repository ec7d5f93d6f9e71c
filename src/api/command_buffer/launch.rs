//! Recording launches, and `cl_khr_command_buffer_mutable_dispatch`, which changes them afterwards.

use std::collections::HashMap;

use super::*;
use crate::api::launch::{kernel_for, padded, sizes};
use crate::api::{argument, pointers};
use crate::runtime::command_buffer::{Dispatch, Setup};

#[entry_point(clCommandNDRangeKernelKHR)]
unsafe fn launch(
    buffer: cl_command_buffer_khr,
    queue: cl_command_queue,
    properties: *const cl_command_properties_khr,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    wait_list: *const cl_sync_point_khr,
    sync_point: *mut cl_sync_point_khr,
    mutable: *mut cl_mutable_command_khr,
) -> Result<()> {
    let make = |buffer: &Arc<CommandBuffer>, properties: Properties<cl_command_properties_khr>| {
        let (mut updatable, mut asserts) = (UPDATABLE, buffer.asserts);
        for (name, value) in properties.pairs() {
            match name {
                CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR if value & !UPDATABLE == 0 => {
                    updatable = value
                }
                CL_MUTABLE_DISPATCH_ASSERTS_KHR if value & !ASSERTS == 0 => asserts |= value,
                _ => bail!(
                    CL_INVALID_VALUE,
                    "property {name:#x} with value {value:#x} is not valid"
                ),
            }
        }
        ensure!(
            asserts == 0 || !local.is_null(),
            CL_INVALID_VALUE,
            "a limit on the number of work-groups needs a local_work_size"
        );
        let kernel = kernel_for(buffer.queue(), kernel)?;
        // SAFETY: the application passes `dimensions` values for each.
        let sizes = unsafe { sizes(dimensions, offset, global, local) }?;
        let may_lack_arguments = buffer.flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
            && updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let launch = Dispatch::new(
            buffer,
            kernel,
            sizes,
            properties.into_list(),
            updatable,
            may_lack_arguments,
        )?;
        if !mutable.is_null() {
            // The application has no reference to it: the handle lasts as long as the buffer.
            let handle = launch.clone().publish()?;
            Dispatch::release(handle)?;
            // SAFETY: the application passes a place for the handle.
            unsafe { store(mutable, handle) };
        }
        Ok(Entry::Launch(launch))
    };
    // SAFETY: the application's pointers are as the specification requires.
    unsafe {
        record(
            (buffer, queue, properties),
            (count, wait_list, sync_point),
            make,
        )
    }
}

/// What `config` makes of a launch's `setup`.
///
/// # Safety
///
/// The pointers in `config` are as the specification requires.
unsafe fn configure(
    queue: &Queue,
    launch: &Dispatch,
    setup: &Setup,
    config: &cl_mutable_dispatch_config_khr,
) -> Result<Setup> {
    let mut sizes = setup.sizes;
    let dimensions = sizes.dimensions;
    ensure!(
        [0, dimensions].contains(&config.work_dim),
        CL_INVALID_OPERATION,
        "work_dim cannot change from {dimensions} to {}",
        config.work_dim
    );
    let changed = flags(&[
        (
            CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR,
            !config.global_work_offset.is_null(),
        ),
        (
            CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR,
            !config.global_work_size.is_null(),
        ),
        (
            CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR,
            !config.local_work_size.is_null(),
        ),
        (
            CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
            config.num_args > 0 || config.num_svm_args > 0,
        ),
        (CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, config.num_exec_infos > 0),
    ]);
    let forbidden = changed & !launch.updatable;
    ensure!(
        forbidden == 0,
        CL_INVALID_OPERATION,
        "the fields {forbidden:#x} were not recorded as updatable"
    );

    let kernel = setup.kernel.duplicate()?;
    // SAFETY: the caller's guarantee.
    unsafe {
        for one in list("arg_list", config.arg_list, config.num_args)? {
            argument::set_value(&kernel, one.arg_index, one.arg_size, one.arg_value)?;
        }
        for one in list("arg_svm_list", config.arg_svm_list, config.num_svm_args)? {
            pointers::set_pointer(&kernel, one.arg_index, one.arg_value)?;
        }
        for one in list(
            "exec_info_list",
            config.exec_info_list,
            config.num_exec_infos,
        )? {
            pointers::set_info(
                &kernel,
                one.param_name,
                one.param_value_size,
                one.param_value,
            )?;
        }
        sizes.offset = padded(config.global_work_offset, dimensions, 0).unwrap_or(sizes.offset);
        sizes.global = padded(config.global_work_size, dimensions, 1).unwrap_or(sizes.global);
        sizes.local = padded(config.local_work_size, dimensions, 1).or(sizes.local);
    }
    sizes.check_offset()?;
    Setup::new(queue, kernel, sizes, true)
}

#[entry_point(clUpdateMutableCommandsKHR)]
unsafe fn update(
    buffer: cl_command_buffer_khr,
    count: cl_uint,
    types: *const cl_command_buffer_update_type_khr,
    configs: *mut *const c_void,
) -> Result<()> {
    let buffer = CommandBuffer::from_handle(buffer)?;
    ensure!(
        buffer.is_finalized(),
        CL_INVALID_OPERATION,
        "the command buffer is not finalized"
    );
    ensure!(
        buffer.flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0,
        CL_INVALID_OPERATION,
        "the command buffer was made without CL_COMMAND_BUFFER_MUTABLE_KHR"
    );
    // SAFETY: the application passes `count` of each.
    let (types, configs) = unsafe {
        (
            list("config_types", types, count)?,
            list("configs", configs, count)?,
        )
    };

    // Nothing changes until every update is known to be valid.
    let mut changes: HashMap<cl_mutable_command_khr, (Arc<Dispatch>, Setup)> = HashMap::new();
    for (&kind, &config) in types.iter().zip(configs) {
        ensure!(
            kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR && !config.is_null(),
            CL_INVALID_VALUE,
            "an update has the type {kind} and the address {config:p}"
        );
        // SAFETY: the application passes the structure that the type names.
        let config = unsafe { &*config.cast::<cl_mutable_dispatch_config_khr>() };
        let launch = Dispatch::from_handle(config.command)?;
        ensure!(
            Arc::ptr_eq(&launch.buffer()?, &buffer),
            CL_INVALID_MUTABLE_COMMAND_KHR,
            "the command is of another command buffer"
        );
        let (_, setup) = changes
            .entry(config.command)
            .or_insert_with(|| (launch.clone(), launch.setup()));
        // SAFETY: the application's pointers are as the specification requires.
        *setup = unsafe { configure(buffer.queue(), &launch, setup, config) }?;
    }
    buffer.update(&mut changes.into_values().collect::<Vec<_>>());
    Ok(())
}

#[entry_point(clGetMutableCommandInfoKHR)]
fn info(
    command: cl_mutable_command_khr,
    name: cl_mutable_command_info_khr,
    reply: Reply<'_>,
) -> Result<()> {
    let launch = Dispatch::from_handle(command)?;
    let (buffer, sizes) = (launch.buffer()?, launch.setup().sizes);
    let put_sizes = |reply: Reply<'_>, values: [u64; 3]| {
        reply.put_slice::<usize>(&values.map(|value| value as usize)[..sizes.dimensions as usize])
    };
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => {
            reply.put::<cl_command_queue>(buffer.queue().handle())
        }
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => {
            reply.put::<cl_command_buffer_khr>(buffer.handle())
        }
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => {
            reply.put::<cl_command_type>(CL_COMMAND_NDRANGE_KERNEL)
        }
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => {
            reply.put_slice::<cl_command_properties_khr>(&launch.properties)
        }
        CL_MUTABLE_DISPATCH_KERNEL_KHR => reply.put::<cl_kernel>(launch.kernel.handle()),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => reply.put::<cl_uint>(sizes.dimensions),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => put_sizes(reply, sizes.offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => put_sizes(reply, sizes.global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => {
            put_sizes(reply, sizes.local.unwrap_or_default())
        }
        _ => Err(unknown_query(name)),
    }
}
