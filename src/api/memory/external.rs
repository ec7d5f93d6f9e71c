//! The properties of memory objects, and `cl_khr_external_memory`, which brings most of them.

use std::sync::Arc;

use crate::api::args::PropertyReader;
use crate::api::descriptor::{consume, memory_code};
use crate::api::enqueue::{Enqueue, Events};
use crate::api::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::memory::{Flags, Form, Handover, Memory, Request};
use crate::vulkan::{Direction, MemoryHandle};

#[derive(Default)]
pub(super) struct MemoryProperties {
    pub list: Vec<cl_mem_properties>,
    pub exposed: Option<bool>,
    pub import: Option<Import>,
}

pub(super) struct Import {
    pub handle: MemoryHandle,
    number: i32,
    devices: Vec<Arc<Device>>,
}

impl MemoryProperties {
    /// # Safety
    ///
    /// `list` is null, or points to a list that ends.
    pub unsafe fn read(context: &Context, list: *const cl_mem_properties) -> Result<Self> {
        if list.is_null() {
            return Ok(Self::default());
        }
        // SAFETY: the caller's guarantee, and nothing is read after the end.
        let mut reader = unsafe { PropertyReader::new(list) };
        let (mut exposed, mut descriptor, mut devices) = (None, None, None);
        let handle_of = |name| {
            let mut all = [MemoryHandle::Opaque, MemoryHandle::DmaBuf].into_iter();
            all.find(|&handle| u64::from(memory_code(handle)) == name)
        };
        loop {
            match reader.value() {
                0 => break,
                CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT if exposed.is_none() => {
                    let value = reader.value();
                    ensure!(value <= 1, CL_INVALID_PROPERTY, "{value} is not a cl_bool");
                    exposed = Some(value == 1);
                }
                CL_MEM_DEVICE_HANDLE_LIST_KHR if devices.is_none() => {
                    devices = Some(reader.devices(context)?);
                }
                name if let (Some(handle), None) = (handle_of(name), descriptor) => {
                    descriptor = Some((handle, reader.value() as i32));
                }
                name => bail!(
                    CL_INVALID_PROPERTY,
                    "property {name:#x} is unknown or one too many"
                ),
            }
        }
        ensure!(
            devices.is_none() || descriptor.is_some(),
            CL_INVALID_PROPERTY,
            "CL_MEM_DEVICE_HANDLE_LIST_KHR comes without a descriptor"
        );
        let import = descriptor.map(|(handle, number)| {
            let devices = devices.unwrap_or_else(|| context.devices().to_vec());
            let takes = |device: &Arc<Device>| device.adapter().handles.memory.contains(&handle);
            ensure!(
                !devices.is_empty() && devices.iter().all(takes),
                CL_INVALID_DEVICE,
                "not every device imports {handle:?} descriptors"
            );
            Ok(Import {
                handle,
                number,
                devices,
            })
        });
        Ok(Self {
            list: reader.into_list(),
            exposed,
            import: import.transpose()?,
        })
    }

    /// The flags of an object with these properties that is not made from another.
    pub fn flags(&self, bits: cl_mem_flags) -> Result<Flags> {
        match self.import {
            None => Flags::new(bits),
            Some(_) => Flags::without_pointer(bits),
        }
    }
}

impl Import {
    pub fn create(self, request: Request, form: Form) -> Result<cl_mem> {
        consume(self.number, |file, status| {
            // Not every driver's files have a size.
            let (needed, size) = (form.bytes(), status.st_size as u64);
            let code = match form {
                Form::Buffer(_) => CL_INVALID_BUFFER_SIZE,
                _ => CL_INVALID_IMAGE_SIZE,
            };
            ensure!(
                size == 0 || needed <= size,
                code,
                "the object takes {needed} bytes, and the descriptor's memory has {size}"
            );
            Memory::import(request, form, (self.handle, file), self.devices)?.publish()
        })
    }
}

#[entry_point(
    clEnqueueAcquireExternalMemObjectsKHR = Direction::Acquire,
    clEnqueueReleaseExternalMemObjectsKHR = Direction::Release
)]
unsafe fn hand_over(
    direction: Direction,
    queue: cl_command_queue,
    count: cl_uint,
    objects: *const cl_mem,
    events: Events,
) -> Result<()> {
    let call = Enqueue::new(queue, events)?;
    let queue = call.queue();
    let check = |&handle: &cl_mem| {
        let memory = Memory::from_handle(handle)?;
        let Some(importers) = memory.importers() else {
            bail!(
                CL_INVALID_MEM_OBJECT,
                "{handle:p} was not created from a descriptor"
            );
        };
        ensure!(
            Arc::ptr_eq(memory.context(), queue.context())
                && queue.device().position_in(importers).is_some(),
            CL_INVALID_COMMAND_QUEUE,
            "{handle:p} was not imported for the queue's context and device"
        );
        Ok(memory)
    };
    // SAFETY: the application passes `count` handles.
    let objects = unsafe { list("mem_objects", objects, count) }?;
    let objects = objects.iter().map(check).collect::<Result<_>>()?;
    call.refuse_failed_events()?;
    let command = Handover::new(objects, direction, queue.device());
    let kind = match direction {
        Direction::Acquire => CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        Direction::Release => CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
    };
    call.submit(kind, false, command)
}
