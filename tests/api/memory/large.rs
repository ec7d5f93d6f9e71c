//! Buffers of over 4 GiB. lavapipe is made to allocate them as a GPU's driver does. Its pages cost
//! time and memory once they are written, so there only those around the 4 GiB mark are.

use super::image::{describe, new_image};
use super::*;

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// A word is numbered with its position in the buffer.
const SOURCE: &str = "
    kernel void number(global ulong *words, ulong start, ulong count) {
        for (ulong i = start + get_global_id(0); i < start + count; i += get_global_size(0))
            words[i] = i;
    }
    kernel void compare(global ulong *words, ulong start, ulong count, ulong first, ulong step,
                        global uint *wrong) {
        for (ulong i = get_global_id(0); i < count; i += get_global_size(0))
            if (words[start + i] != first + step * i)
                *wrong = 1;
    }
    kernel void pick(global ulong *words, uint index, global ulong *out) { *out = words[index]; }
    #ifdef __IMAGE_SUPPORT__
    kernel void texel(read_only image1d_buffer_t image, int index, global ulong *out) {
        *out = read_imageui(image, index).x;
    }
    #endif";

struct Large<'a> {
    cl: &'a Cl,
    program: cl_program,
    size: usize,
    /// The length of the ranges that are written.
    length: usize,
    /// The start of a range that crosses a multiple of 4 GiB.
    far: usize,
}

fn run_large(body: impl FnOnce(&Large)) {
    let intended = "UNASSIGNED-vkAllocateMemory-maxMemoryAllocationSize";
    let case = Case::default().env("VK_LAYER_MESSAGE_ID_FILTER", intended);
    case.quirks("+addresses_memory_flatly,+allocates_more_than_promised")
        .run(|cl| {
            let (size, length, far) = match cl.device_info::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
                largest if largest < 4 * GIB + 16 * MIB => {
                    skip("the device has no buffers of 4 GiB")
                }
                largest if largest >= 16 * GIB && is_gpu(cl) => (16 * GIB, 5 * GIB, 11 * GIB),
                _ => (4 * GIB + 16 * MIB, 8 * MIB, 4 * GIB - 2 * MIB),
            };
            let program = cl.program(SOURCE, "");
            body(&Large {
                cl,
                program,
                size,
                length,
                far,
            });
        });
}

fn is_gpu(cl: &Cl) -> bool {
    cl.device_info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU
}

fn position(offset: usize) -> u64 {
    offset as u64 / 8
}

impl Large<'_> {
    fn launch(&self, name: &str, arguments: &[&dyn Argument]) {
        let items = if is_gpu(self.cl) { 1 << 18 } else { 64 };
        (self.cl).launch(self.cl.kernel_of(self.program, name), arguments, &[items]);
    }

    fn number(&self, buffer: cl_mem, offset: usize, length: usize) {
        self.launch("number", &[&buffer, &position(offset), &position(length)]);
    }

    /// A buffer in which the far range is numbered.
    fn numbered(&self) -> cl_mem {
        let buffer = new_buffer(self.cl, 0, self.size, null_mut()).unwrap();
        self.number(buffer, self.far, self.length);
        buffer
    }

    /// Whether a kernel finds words from `first` on, which grow by `step`.
    fn holds(&self, buffer: cl_mem, offset: usize, length: usize, first: u64, step: u64) -> bool {
        let (wrong, start, count) = (self.cl.buffer(&[0u32]), position(offset), position(length));
        self.launch("compare", &[&buffer, &start, &count, &first, &step, &wrong]);
        self.cl.read::<u32>(wrong) == [0]
    }

    fn read(&self, buffer: cl_mem, offset: usize, length: usize) -> Vec<u64> {
        let mut words = vec![0u64; length / 8];
        let (queue, to) = (self.cl.queue, words.as_mut_ptr().cast());
        ok(enqueue!(clEnqueueReadBuffer(
            queue, buffer, CL_TRUE, offset, length, to
        )));
        words
    }

    fn fill<T>(&self, buffer: cl_mem, pattern: T, offset: usize, length: usize) {
        let (queue, from, size) = (self.cl.queue, (&raw const pattern).cast(), size_of::<T>());
        ok(enqueue!(clEnqueueFillBuffer(
            queue, buffer, from, size, offset, length
        )));
    }
}

fn counts_from(words: &[u64], first: u64) -> bool {
    let mut samples = (0..words.len()).step_by(4099).chain([words.len() - 1]);
    samples.all(|index| words[index] == first + index as u64)
}

#[test]
fn a_large_buffer_is_filled_indexed_and_copied() {
    run_large(|it| {
        let (cl, far, length) = (it.cl, it.far, it.length);
        let buffer = new_buffer(cl, 0, it.size, null_mut()).unwrap();
        let start = if is_gpu(cl) { 0 } else { far };
        it.fill(buffer, 7u32, start, it.size - start);
        assert!(it.holds(buffer, start, it.size - start, 0x7_0000_0007, 0));
        it.fill(buffer, 9u64, far + 8, length - 16);
        assert!(it.holds(buffer, far + 8, length - 16, 9, 0));
        assert_eq!(it.read(buffer, far + length - 16, 16), [9, 0x7_0000_0007]);

        it.number(buffer, start, it.size - start);
        let last = position(it.size) - 1;
        assert_eq!(it.read(buffer, it.size - 8, 8), [last]);
        let out = cl.buffer(&[0u64]);
        it.launch("pick", &[&buffer, &(last as u32), &out]);
        assert_eq!(cl.read::<u64>(out), [last]);
        let part = sub_buffer(buffer, 0, far, length).unwrap();
        assert!(it.holds(part, 0, length, position(far), 1));

        let near = GIB - MIB;
        ok(enqueue!(clEnqueueCopyBuffer(
            cl.queue,
            buffer,
            buffer,
            far + 8,
            near,
            length - 8
        )));
        assert!(it.holds(buffer, near, length - 8, position(far) + 1, 1));
        ok(enqueue!(clEnqueueCopyBuffer(
            cl.queue,
            buffer,
            part,
            near,
            0,
            length - 8
        )));
        assert!(it.holds(buffer, far, length - 8, position(far) + 1, 1));
    });
}

#[test]
fn the_host_reaches_all_of_a_large_buffer() {
    run_large(|it| {
        let (cl, far, length, buffer) = (it.cl, it.far, it.length, it.numbered());
        let words = it.read(buffer, far, length);
        assert!(counts_from(&words, position(far)));
        let (queue, from) = (cl.queue, words.as_ptr().cast());
        ok(enqueue!(clEnqueueWriteBuffer(
            queue,
            buffer,
            CL_TRUE,
            far - 8,
            length,
            from
        )));
        assert!(it.holds(buffer, far - 8, length, position(far), 1));

        let offset = far + length - 2 * MIB;
        let mapped = map(cl, buffer, CL_MAP_READ | CL_MAP_WRITE, offset, MIB).unwrap();
        let seen = unsafe { std::slice::from_raw_parts_mut(mapped.cast(), MIB / 8) };
        assert!(counts_from(seen, position(offset) + 1));
        seen.fill(3);
        ok(enqueue!(clEnqueueUnmapMemObject(queue, buffer, mapped)));
        assert!(it.holds(buffer, offset, MIB, 3, 0));

        // Rows whose pitch does not fit 32 bits.
        let (mut rows, pitch) = ([1u64, 2], 4 * GIB + 8);
        let [zero, size] = [&[0; 3], &[8, 2, 1]].map(|triple| triple.as_ptr());
        let host = rows.as_mut_ptr().cast();
        ok(enqueue!(clEnqueueWriteBufferRect(
            queue, buffer, CL_TRUE, zero, zero, size, pitch, 0, 0, 0, host
        )));
        let beside = [8, 0, 0];
        ok(enqueue!(clEnqueueCopyBufferRect(
            queue,
            buffer,
            buffer,
            zero,
            beside.as_ptr(),
            size,
            pitch,
            0,
            pitch,
            0
        )));
        assert_eq!(it.read(buffer, 0, 16), [1, 1]);
        assert_eq!(it.read(buffer, pitch, 16), [2, 2]);
    });
}

#[test]
fn images_reach_the_end_of_a_large_buffer() {
    run_large(|it| {
        let (cl, buffer) = (it.cl, it.numbered());
        cl.require("__opencl_c_images");
        let offset = it.far + it.length - MIB;
        let part = sub_buffer(buffer, 0, offset, MIB).unwrap();
        let image = |kind, size, buffer| {
            let description = describe(kind, size, [0; 2], buffer);
            new_image(cl, 0, [CL_RGBA, CL_UNSIGNED_INT32], description, null_mut()).unwrap()
        };
        let view = image(CL_MEM_OBJECT_IMAGE1D_BUFFER, [MIB / 16, 1, 1], part);
        let out = cl.buffer(&[0u64]);
        it.launch("texel", &[&view, &5, &out]);
        assert_eq!(cl.read::<u64>(out), [position(offset) + 10]);

        let size = [256, 256, 1];
        let [over, own] = [part, null_mut()].map(|one| image(CL_MEM_OBJECT_IMAGE2D, size, one));
        let (queue, [zero, size]) = (cl.queue, [&[0; 3], &size].map(|triple| triple.as_ptr()));
        ok(enqueue!(clEnqueueCopyImage(
            queue, over, own, zero, zero, size
        )));
        ok(enqueue!(clEnqueueCopyImageToBuffer(
            queue,
            own,
            buffer,
            zero,
            size,
            offset - MIB
        )));
        assert!(it.holds(buffer, offset - MIB, MIB, position(offset), 1));
    });
}

#[test]
fn a_large_allocation_has_one_address_on_both_sides() {
    run_large(|it| {
        let (cl, size) = (it.cl, it.size.min(5 * GIB));
        if cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0 {
            skip("the device has no shared virtual memory");
        }
        let start = unsafe { clSVMAlloc(cl.context, CL_MEM_READ_WRITE, size, 0) };
        assert!(!start.is_null());
        let (queue, offset) = (cl.queue, size - 2 * MIB);
        let buffer = new_buffer(cl, CL_MEM_USE_HOST_PTR, size, start.cast()).unwrap();
        it.number(buffer, offset, MIB);
        let [from, to] = [offset, offset + MIB].map(|at| start.wrapping_byte_add(at));
        ok(enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, MIB)));
        ok(enqueue!(clEnqueueSVMMap(
            queue,
            CL_TRUE,
            CL_MAP_READ,
            to,
            MIB
        )));
        let seen = unsafe { std::slice::from_raw_parts(to.cast(), MIB / 8) };
        assert!(counts_from(seen, position(offset)));
    });
}
