//! Memory that the host writes in place: maps, and shared virtual memory.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use crate::{Context, Kernel, Memory, Owned, Queue, Result, call, check, cl, loader};

const REPLACE: u64 = cl::CL_MAP_WRITE_INVALIDATE_REGION;

/// Coarse-grained shared virtual memory. Finish the commands that use it before dropping it.
pub struct SharedMemory {
    context: Owned,
    start: *mut c_void,
    bytes: usize,
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        if let Ok(loader) = loader() {
            // SAFETY: the allocation is this value's, and so is a reference to its context.
            unsafe { (loader.clSVMFree)(self.context.0, self.start) };
        }
    }
}

impl SharedMemory {
    pub fn address(&self) -> usize {
        self.start.addr()
    }
}

impl Kernel {
    /// Declares the allocations that it reaches other than through a pointer argument.
    pub fn declare_shared(&self, all: &[SharedMemory]) -> Result<()> {
        let pointers: Vec<_> = all.iter().map(SharedMemory::address).collect();
        let (name, size) = (cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(&pointers[..]));
        call!(clSetKernelExecInfo(
            self.0.0,
            name,
            size,
            pointers.as_ptr().cast()
        ))
    }
}

impl Context {
    /// `None` if the driver refuses.
    pub fn shared_memory(&self, bytes: usize) -> Result<Option<SharedMemory>> {
        call!(clRetainContext(self.0.0))?;
        let context = Owned(self.0.0, self.0.1);
        // SAFETY: the context is alive.
        let start = unsafe { (loader()?.clSVMAlloc)(context.0, 0, bytes, 0) };
        Ok((!start.is_null()).then(|| SharedMemory {
            context,
            start,
            bytes,
        }))
    }
}

impl Queue {
    /// Maps the first `bytes` of a buffer, sets each to `value`, and unmaps them.
    pub fn fill_on_host(&self, buffer: &Memory, bytes: usize, value: u8) -> Result<()> {
        let (queue, buffer, mut status) = (self.0.0, buffer.0.0, 0);
        let map = loader()?.clEnqueueMapBuffer;
        // SAFETY: both handles are alive, and the driver checks the size.
        let start = unsafe {
            map(
                queue,
                buffer,
                cl::CL_TRUE,
                REPLACE,
                0,
                bytes,
                0,
                null(),
                null_mut(),
                &mut status,
            )
        };
        check("clEnqueueMapBuffer", status)?;
        // SAFETY: that many bytes are mapped for writing.
        unsafe { start.write_bytes(value, bytes) };
        call!(clEnqueueUnmapMemObject(
            queue,
            buffer,
            start,
            0,
            null(),
            null_mut()
        ))
    }

    /// The same for all of an allocation.
    pub fn fill_shared_on_host(&self, shared: &mut SharedMemory, value: u8) -> Result<()> {
        let (queue, start, bytes) = (self.0.0, shared.start, shared.bytes);
        call!(clEnqueueSVMMap(
            queue,
            cl::CL_TRUE,
            REPLACE,
            start,
            bytes,
            0,
            null(),
            null_mut()
        ))?;
        // SAFETY: that many bytes are mapped for writing.
        unsafe { start.write_bytes(value, bytes) };
        call!(clEnqueueSVMUnmap(queue, start, 0, null(), null_mut()))
    }
}
