//! What one context has released never shows in another. One context leaves a secret in each kind of
//! memory, and after each kind the other looks for it in new memory.

use super::image::{RGBA8, describe, new_image, read as read_image};
use super::*;

const SECRET: u8 = 0x53;

/// Sizes, each with a count. They cover pieces of blocks, more buffers than are kept for reuse, and an
/// allocation of its own.
const SIZES: [(usize, usize); 3] = [(1000, 80), (80_000, 4), (33 << 20, 1)];

const SOURCE: &str = "
typedef struct { uchar bytes[1000]; } large;
global uchar variables[1000];
kernel void keep(large value) { for (int i = 0; i < 1000; i++) variables[i] = value.bytes[i]; }
kernel void print(ulong value) { printf(\"%v16lx\", (ulong16)value); }
kernel void show(global uchar *out, int start) { out[get_global_id(0)] = variables[start + get_global_id(0)]; }
kernel void past(global uchar *out, global uchar *in, int size) { out[get_global_id(0)] = in[size + get_global_id(0)]; }";

fn release(objects: impl IntoIterator<Item = cl_mem>) {
    (objects.into_iter()).for_each(|object| ok(unsafe { clReleaseMemObject(object) }));
}

fn sizes() -> impl Iterator<Item = usize> {
    (SIZES.into_iter()).flat_map(|(size, count)| std::iter::repeat_n(size, count))
}

/// Makes an object of each size, and then releases them all.
fn each_size(cl: &Cl, make: impl Fn(usize) -> cl_mem) {
    let objects: Vec<_> = sizes().map(make).collect();
    cl.finish();
    release(objects);
}

fn each_map(cl: &Cl, flags: cl_mem_flags, visit: impl Fn(&mut [u8])) {
    each_size(cl, |size| {
        let buffer = new_buffer(cl, flags, size, null_mut()).unwrap();
        let pointer = map(cl, buffer, CL_MAP_READ | CL_MAP_WRITE, 0, size).unwrap();
        visit(unsafe { std::slice::from_raw_parts_mut(pointer.cast(), size) });
        ok(enqueue!(clEnqueueUnmapMemObject(cl.queue, buffer, pointer)));
        buffer
    });
}

fn has_svm(cl: &Cl) -> bool {
    cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) != 0
}

fn each_svm(cl: &Cl, visit: impl Fn(&mut [u8])) {
    let allocate = |size| {
        let pointer = unsafe { clSVMAlloc(cl.context, 0, size, 0) };
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        ok(enqueue!(clEnqueueSVMMap(
            cl.queue, CL_TRUE, flags, pointer, size
        )));
        visit(unsafe { std::slice::from_raw_parts_mut(pointer.cast(), size) });
        ok(enqueue!(clEnqueueSVMUnmap(cl.queue, pointer)));
        pointer
    };
    let pointers: Vec<_> = sizes().map(allocate).collect();
    cl.finish();
    (pointers.into_iter()).for_each(|pointer| unsafe { clSVMFree(cl.context, pointer) });
}

fn image_of(cl: &Cl, size: usize, flags: cl_mem_flags, host: *mut u8) -> (cl_mem, [usize; 3]) {
    let side = (size / 4).isqrt();
    let description = describe(CL_MEM_OBJECT_IMAGE2D, [side, side, 1], [0; 2], null_mut());
    let image = new_image(cl, flags, RGBA8, description, host).unwrap();
    (image, [side, side, 1])
}

/// Runs a kernel of a program of its own, and releases both.
fn launch_once(cl: &Cl, name: &str, arguments: &[&dyn Argument], items: usize) {
    let program = cl.program(SOURCE, "-cl-std=CL3.0");
    let kernel = cl.kernel_of(program, name);
    cl.launch(kernel, arguments, &[items]);
    cl.finish();
    ok(unsafe { clReleaseKernel(kernel) });
    ok(unsafe { clReleaseProgram(program) });
}

/// Leaves the secret in each kind of memory that the device has, and calls `then` after each.
fn leave_secrets(cl: &Cl, then: impl Fn()) {
    let mut secret = vec![SECRET; SIZES[2].0];
    each_size(cl, |size| cl.buffer(&secret[..size]));
    then();
    // Transfers that do not block go through staging memory.
    let host = secret.as_mut_ptr();
    each_size(cl, |size| {
        let (buffer, queue) = (new_buffer(cl, 0, size, null_mut()).unwrap(), cl.queue);
        ok(enqueue!(clEnqueueWriteBuffer(
            queue,
            buffer,
            CL_FALSE,
            0,
            size,
            host.cast()
        )));
        ok(enqueue!(clEnqueueReadBuffer(
            queue,
            buffer,
            CL_FALSE,
            0,
            size,
            host.cast()
        )));
        buffer
    });
    then();
    for flags in [0, CL_MEM_ALLOC_HOST_PTR] {
        each_map(cl, flags, |bytes| bytes.fill(SECRET));
    }
    then();
    if cl.has("__opencl_c_images") {
        each_size(cl, |size| image_of(cl, size, CL_MEM_COPY_HOST_PTR, host).0);
        then();
    }
    if has_svm(cl) {
        each_svm(cl, |bytes| bytes.fill(SECRET));
        then();
    }
    launch_once(cl, "keep", &[&[SECRET; 1000]], 1);
    launch_once(cl, "print", &[&u64::from_ne_bytes([SECRET; 8])], 100);
    then();
}

#[track_caller]
fn assert_clean(bytes: &[u8]) {
    assert!(!bytes.contains(&SECRET), "in {} bytes", bytes.len());
}

/// Runs `look` in one context after each secret of another, and once more when that one is gone.
fn never_sees_secrets(prepare: impl FnOnce(&Cl), look: impl Fn(&Cl)) {
    run(|cl| {
        prepare(cl);
        let other = Cl::open();
        leave_secrets(&other, || look(cl));
        each_size(&other, |size| other.buffer(&vec![SECRET; size]));
        ok(unsafe { clReleaseCommandQueue(other.queue) });
        ok(unsafe { clReleaseContext(other.context) });
        look(cl);
    });
}

#[test]
fn in_buffers() {
    never_sees_secrets(
        |_| (),
        |cl| {
            each_size(cl, |size| {
                let buffer = new_buffer(cl, 0, size, null_mut()).unwrap();
                assert_clean(&cl.read(buffer));
                buffer
            })
        },
    );
}

#[test]
fn in_maps() {
    let look = |cl: &Cl, flags| each_map(cl, flags, |bytes| assert_clean(bytes));
    never_sees_secrets(
        |_| (),
        |cl| {
            look(cl, 0);
            look(cl, CL_MEM_ALLOC_HOST_PTR);
        },
    );
}

#[test]
fn in_images() {
    never_sees_secrets(
        |cl| cl.require("__opencl_c_images"),
        |cl| {
            each_size(cl, |size| {
                let (image, size) = image_of(cl, size, 0, null_mut());
                assert_clean(&read_image(cl, image, [0; 3], size));
                image
            })
        },
    );
}

#[test]
fn in_shared_virtual_memory() {
    let require = |cl: &Cl| {
        if !has_svm(cl) {
            skip("the device has no shared virtual memory");
        }
    };
    never_sees_secrets(require, |cl| each_svm(cl, |bytes| assert_clean(bytes)));
}

/// A load of a vector of three may reach 8 bytes past the end.
#[test]
fn in_the_padding_of_buffers_and_program_variables() {
    never_sees_secrets(
        |_| (),
        |cl| {
            let (short, out) = (cl.buffer(&[0u8; 900]), cl.buffer(&[0u8; 8]));
            launch_once(cl, "past", &[&out, &short, &900i32], 8);
            assert_clean(&cl.read(out));
            launch_once(cl, "show", &[&out, &1000i32], 8);
            assert_clean(&cl.read(out));
            release([short, out]);
        },
    );
}

#[test]
fn in_a_device_that_is_made_anew() {
    Case::default().run_bare(|| {
        for _ in 0..2 {
            let cl = Cl::open();
            each_size(&cl, |size| {
                let buffer = new_buffer(&cl, 0, size, null_mut()).unwrap();
                assert_clean(&cl.read(buffer));
                buffer
            });
            each_size(&cl, |size| cl.buffer(&vec![SECRET; size]));
            ok(unsafe { clReleaseCommandQueue(cl.queue) });
            ok(unsafe { clReleaseContext(cl.context) });
        }
    });
}

/// That a context finds its own old bytes shows that nothing was spent on clearing them.
#[test]
fn reuse_within_a_context_clears_nothing() {
    run(|cl| {
        let other = Cl::open();
        release([other.buffer(&[SECRET; 1000])]);
        other.finish();
        let _held = cl.buffer(&[0u8; 1000]);
        // More than are kept whole, so that some pass through the allocator.
        let first: Vec<_> = (0..100).map(|_| cl.buffer(&[7u8; 1000])).collect();
        first.iter().for_each(|&buffer| drop(cl.read::<u8>(buffer)));
        release(first);
        let again = (0..100).map(|_| new_buffer(cl, 0, 1000, null_mut()).unwrap());
        let kept = again.filter(|&buffer| cl.read::<u8>(buffer) == [7; 1000]);
        assert!(kept.count() > 90);
    });
}
