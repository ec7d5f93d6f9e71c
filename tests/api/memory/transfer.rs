//! Reading, writing, copying, filling and mapping buffers.

use super::*;

fn read(cl: &Cl, from: cl_mem, at: usize, to: &mut [u8]) -> cl_int {
    let (size, to) = (to.len(), to.as_mut_ptr().cast());
    enqueue!(clEnqueueReadBuffer(cl.queue, from, CL_TRUE, at, size, to))
}

fn write(cl: &Cl, to: cl_mem, at: usize, from: &[u8]) -> cl_int {
    let (size, from) = (from.len(), from.as_ptr().cast());
    enqueue!(clEnqueueWriteBuffer(cl.queue, to, CL_TRUE, at, size, from))
}

fn copy(cl: &Cl, (from, a): (cl_mem, usize), (to, b): (cl_mem, usize), size: usize) -> cl_int {
    enqueue!(clEnqueueCopyBuffer(cl.queue, from, to, a, b, size))
}

fn fill(cl: &Cl, to: cl_mem, pattern: &[u8], at: usize, size: usize) -> cl_int {
    let (length, pattern) = (pattern.len(), pattern.as_ptr().cast());
    enqueue!(clEnqueueFillBuffer(cl.queue, to, pattern, length, at, size))
}

fn unmap(cl: &Cl, of: cl_mem, pointer: *mut u8) -> cl_int {
    enqueue!(clEnqueueUnmapMemObject(cl.queue, of, pointer.cast()))
}

/// An origin with its row and slice pitches.
#[derive(Clone, Copy)]
struct Corner([usize; 3], usize, usize);

impl Corner {
    /// The offset of each byte in the region.
    fn offsets(self, [width, height, depth]: [usize; 3]) -> impl Iterator<Item = usize> {
        let Self([x, y, z], row, slice) = self;
        let rows =
            (z..z + depth).flat_map(move |z| (y..y + height).map(move |y| z * slice + y * row));
        rows.flat_map(move |start| start + x..start + x + width)
    }
}

fn copy_rect(cl: &Cl, from: (cl_mem, Corner), to: (cl_mem, Corner), region: [usize; 3]) -> cl_int {
    let ((from, a), (to, b)) = (from, to);
    let [p, q, region] = [&a.0, &b.0, &region].map(|list| list.as_ptr());
    let (list, event) = (null(), null_mut());
    unsafe {
        clEnqueueCopyBufferRect(
            cl.queue, from, to, p, q, region, a.1, a.2, b.1, b.2, 0, list, event,
        )
    }
}

fn read_rect(
    cl: &Cl,
    from: (cl_mem, Corner),
    to: (&mut [u8], Corner),
    region: [usize; 3],
) -> cl_int {
    let ((from, a), (to, b)) = (from, to);
    let [p, q, region] = [&a.0, &b.0, &region].map(|list| list.as_ptr());
    let (to, list, event) = (to.as_mut_ptr().cast(), null(), null_mut());
    unsafe {
        clEnqueueReadBufferRect(
            cl.queue, from, 1, p, q, region, a.1, a.2, b.1, b.2, to, 0, list, event,
        )
    }
}

fn write_rect(cl: &Cl, from: (&[u8], Corner), to: (cl_mem, Corner), region: [usize; 3]) -> cl_int {
    let ((from, b), (to, a)) = (from, to);
    let [p, q, region] = [&a.0, &b.0, &region].map(|list| list.as_ptr());
    let (from, list, event) = (from.as_ptr().cast(), null(), null_mut());
    unsafe {
        clEnqueueWriteBufferRect(
            cl.queue, to, 1, p, q, region, a.1, a.2, b.1, b.2, from, 0, list, event,
        )
    }
}

#[test]
fn transfers_check_their_arguments_and_change_nothing() {
    run(|cl| {
        let align = alignment(cl);
        let (data, size) = (vec![5u8; 2 * align], 2 * align);
        let (a, b, mut bytes) = (cl.buffer(&data), cl.buffer(&data), [0; 8]);
        for at in [size - 7, usize::MAX - 3] {
            assert_eq!(read(cl, a, at, &mut bytes), CL_INVALID_VALUE);
            assert_eq!(write(cl, a, at, &bytes), CL_INVALID_VALUE);
            assert_eq!(copy(cl, (a, at), (b, 0), 8), CL_INVALID_VALUE);
            assert_eq!(copy(cl, (a, 0), (b, at), 8), CL_INVALID_VALUE);
            assert_eq!(fill(cl, a, &[1], at, 8), CL_INVALID_VALUE);
            assert_eq!(map(cl, a, CL_MAP_READ, at, 8), Err(CL_INVALID_VALUE));
        }
        let (queue, none) = (cl.queue, null_mut());
        let to_null =
            unsafe { clEnqueueReadBuffer(queue, a, 1, 0, 4, none, 0, null(), null_mut()) };
        assert_eq!(to_null, CL_INVALID_VALUE);
        for (length, at, size) in [(3, 0, 6), (256, 0, 256), (4, 2, 4), (4, 0, 6), (0, 0, 4)] {
            assert_eq!(fill(cl, a, &vec![1; length], at, size), CL_INVALID_VALUE);
        }
        assert_eq!(copy(cl, (a, 0), (a, 7), 8), CL_MEM_COPY_OVERLAP);
        let halves = [0, align].map(|origin| sub_buffer(a, 0, origin, size - origin).unwrap());
        assert_eq!(
            copy(cl, (halves[0], align), (halves[1], 4), 8),
            CL_MEM_COPY_OVERLAP
        );

        let mixed = CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION;
        assert_eq!(map(cl, a, mixed, 0, 4), Err(CL_INVALID_VALUE));
        assert_eq!(map(cl, a, CL_MAP_READ, 0, 0), Err(CL_INVALID_VALUE));
        assert_eq!(unmap(cl, a, bytes.as_mut_ptr()), CL_INVALID_VALUE);

        let hidden = new_buffer(cl, CL_MEM_HOST_NO_ACCESS, 8, null_mut()).unwrap();
        assert_eq!(read(cl, hidden, 0, &mut bytes), CL_INVALID_OPERATION);
        assert_eq!(write(cl, hidden, 0, &bytes), CL_INVALID_OPERATION);
        assert_eq!(
            map(cl, hidden, CL_MAP_WRITE, 0, 8),
            Err(CL_INVALID_OPERATION)
        );

        let foreign = Cl::open().buffer(&data);
        assert_eq!(read(cl, foreign, 0, &mut bytes), CL_INVALID_CONTEXT);
        assert_eq!(copy(cl, (foreign, 0), (a, 0), 8), CL_INVALID_CONTEXT);

        let tight = Corner([0; 3], 0, 0);
        let cases = [
            (tight, [0, 1, 1]),
            (tight, [size, 2, 1]),
            (Corner([0; 3], 3, 0), [4, 2, 1]),
            (Corner([0; 3], 4, 7), [4, 2, 2]),
            (Corner([0, 0, 1 << 61], 4, 8), [4, 2, 1]),
            (tight, [1 << 32, 1 << 32, 1]),
        ];
        for (corner, region) in cases {
            assert_eq!(
                copy_rect(cl, (a, corner), (b, tight), region),
                CL_INVALID_VALUE
            );
            assert_eq!(
                read_rect(cl, (a, corner), (&mut bytes, tight), region),
                CL_INVALID_VALUE
            );
            assert_eq!(
                write_rect(cl, (&bytes, tight), (a, corner), region),
                CL_INVALID_VALUE
            );
        }
        let [left, middle, right] = [0, 3, 4].map(|x| (a, Corner([x, 0, 0], 8, 32)));
        assert_eq!(copy_rect(cl, left, middle, [4, 4, 1]), CL_MEM_COPY_OVERLAP);
        ok(copy_rect(cl, left, right, [4, 4, 1]));
        assert_eq!([cl.read::<u8>(a), cl.read(b)], [data.clone(), data]);
    });
}

#[test]
fn a_map_of_a_host_pointer_is_that_pointer() {
    run(|cl| {
        let kernel = cl.kernel(
            "kernel void f(global uchar *p) { p[get_global_id(0)]++; }",
            "f",
        );
        let mut host = vec![0u8; 3 << 12];
        let page = host.as_ptr().align_offset(1 << 12);
        for (start, size) in [(page, 1 << 12), (page + 1, 1001)] {
            host.fill(1);
            let pointer = host[start..].as_mut_ptr();
            let buffer = new_buffer(cl, CL_MEM_USE_HOST_PTR, size, pointer).unwrap();
            cl.launch(kernel, &[&buffer], &[size]);
            let mapped = map(cl, buffer, CL_MAP_READ | CL_MAP_WRITE, 10, 20)
                .unwrap()
                .cast::<u8>();
            let again = map(cl, buffer, CL_MAP_READ, 100, 20).unwrap().cast::<u8>();
            assert_eq!(
                [mapped, again],
                [10, 100].map(|at| pointer.wrapping_add(at))
            );
            assert_eq!(
                info!(clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)).get::<cl_uint>(),
                2
            );
            assert_eq!(unsafe { [mapped.replace(9), *again] }, [2, 2]);
            ok(unmap(cl, buffer, mapped));
            ok(unmap(cl, buffer, again));
            assert_eq!(unmap(cl, buffer, again), CL_INVALID_VALUE);
            cl.launch(kernel, &[&buffer], &[size]);
            assert_eq!(cl.read::<u8>(buffer)[9..12], [3, 10, 3]);
            ok(unsafe { clReleaseMemObject(buffer) });
            assert!(
                host[..start]
                    .iter()
                    .chain(&host[start + size..])
                    .all(|&byte| byte == 1)
            );
        }
    });
}

/// Regions that fill their cache lines and regions that share them, which matters where memory is
/// not coherent.
#[test]
fn a_map_and_the_commands_beside_it_keep_each_others_bytes() {
    const SIZE: usize = 1000;
    run(|cl| {
        let mut model = vec![0u8; SIZE];
        let buffer = cl.buffer(&model);
        let regions = [128..256, 130..256, 128..250, 896..SIZE, 256..640];
        let flags = [CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION];
        let cases = regions
            .iter()
            .flat_map(|one| flags.map(|flags| (one.clone(), flags)));
        for (round, (region, flags)) in (1..).zip(cases) {
            let pointer = map(cl, buffer, flags, region.start, region.len()).unwrap();
            let mapped = unsafe { std::slice::from_raw_parts_mut(pointer.cast(), region.len()) };
            assert!(flags != CL_MAP_WRITE || *mapped == model[region.clone()]);
            mapped.fill(100 + round);
            for beside in [0..region.start, region.end..SIZE] {
                ok(fill(cl, buffer, &[round], beside.start, beside.len()));
            }
            model.fill(round);
            model[region.clone()].fill(100 + round);

            // The two rows of this read have the map between them, or else before it.
            let (mut rows, pitch) = ([0; 2], if region.end < SIZE { SIZE - 1 } else { 1 });
            let [from, to] = [pitch, 1].map(|pitch| Corner([0; 3], pitch, 0));
            ok(read_rect(cl, (buffer, from), (&mut rows, to), [1, 2, 1]));
            assert_eq!(rows, [round; 2]);
            ok(unmap(cl, buffer, pointer.cast()));

            let copied = cl.buffer(&[0u8; SIZE]);
            ok(copy(cl, (buffer, 0), (copied, 0), SIZE));
            assert_eq!(cl.read::<u8>(copied), model, "{region:?}");
        }
    });
}

/// The map is enqueued while the fill has yet to run.
#[test]
fn a_map_that_does_not_block_shows_earlier_commands() {
    run(|cl| {
        let (queue, buffer) = (cl.queue, cl.buffer(&[0u8; 512]));
        for round in 1..4u8 {
            ok(fill(cl, buffer, &[round], 0, 512));
            let pointer = create(
                |e| enqueue!(clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 3, 500; e)),
            );
            let pointer = pointer.unwrap().cast::<u8>();
            ok(unsafe { clFinish(queue) });
            assert_eq!(
                unsafe { std::slice::from_raw_parts(pointer, 500) },
                [round; 500]
            );
            ok(unmap(cl, buffer, pointer));
        }
    });
}

#[test]
fn large_transfers_keep_every_byte() {
    run(|cl| {
        let block: Vec<u8> = (0..65521u32).map(|i| (i * 7 + (i >> 8)) as u8).collect();
        let data = block.repeat(600);
        let (from, to) = (
            cl.buffer(&data),
            new_buffer(cl, 0, data.len() + 3, null_mut()).unwrap(),
        );
        ok(write(cl, to, 3, &data));
        assert!(cl.read::<u8>(to)[3..] == data);
        ok(copy(cl, (from, 0), (to, 1), data.len()));
        let mapped = map(cl, to, CL_MAP_READ, 1, data.len())
            .unwrap()
            .cast::<u8>();
        assert!(unsafe { std::slice::from_raw_parts(mapped, data.len()) } == data);
    });
}

#[test]
fn a_copy_of_more_rows_than_one_submission_takes_keeps_every_byte() {
    const ROWS: usize = 90_000;
    run(|cl| {
        let data: Vec<u8> = (0..6 * ROWS).map(|i| (i % 251) as u8).collect();
        let (from, to) = (cl.buffer(&data), cl.buffer(&vec![0u8; 3 * ROWS]));
        let (odd, tight) = (Corner([1, 0, 0], 2, 2 * ROWS), Corner([0; 3], 1, ROWS));
        ok(copy_rect(cl, (from, odd), (to, tight), [1, ROWS, 3]));
        assert!(cl.read::<u8>(to).iter().eq(data[1..].iter().step_by(2)));
    });
}

#[test]
fn copies_by_a_shader_keep_to_their_bytes() {
    Case::default()
        .quirks("+slow_at_copying_buffers")
        .run(|cl| {
            // One more dispatch begins after 128 MiB.
            let large = (128 << 20) + 4100;
            let block: Vec<u8> = (0..65521u32).map(|i| (i * 7 + (i >> 8)) as u8).collect();
            let source = "kernel void flip(global uchar *bytes, uint at) { bytes[at] ^= 255; }";
            let flip = cl.kernel(source, "flip");
            for size in [4, 6, 508, 512, 516, 4092, 4096, 4100, 70_000, large] {
                for (a, b) in [(4, 12), (0, 0), (1, 4)] {
                    let mut data = block.repeat(size / block.len() + 2);
                    data.truncate(size + 16);
                    let mut expected = vec![9; data.len()];
                    let (from, to) = (cl.buffer(&data), cl.buffer(&expected));
                    // The same kernel runs before and after, so its pipeline must be bound again.
                    cl.launch(flip, &[&from, &(a as u32)], &[1]);
                    ok(copy(cl, (from, a), (to, b), size));
                    cl.launch(flip, &[&to, &(b as u32 + 1)], &[1]);
                    expected[b..][..size].copy_from_slice(&data[a..][..size]);
                    expected[b] ^= 255;
                    expected[b + 1] ^= 255;
                    assert!(cl.read::<u8>(to) == expected, "{size} from {a} to {b}");
                    for buffer in [from, to] {
                        ok(unsafe { clReleaseMemObject(buffer) });
                    }
                    if size == large {
                        break;
                    }
                }
            }
        });
}

/// Every kind of command, on every kind of buffer, against a model. Few of the commands wait, so a
/// missing barrier shows too.
#[test]
fn random_commands_match_a_model() {
    const SIZE: usize = 4096;
    run(|cl| {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut model = vec![0u8; 4 * SIZE];
        rng.fill(&mut model);
        let mut host = model.clone();
        let (copied, pinned) = (CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR);
        // Each buffer, with where it starts in the model and its size.
        let mut buffers = Vec::new();
        for (i, flags) in [copied, copied, copied | pinned, CL_MEM_USE_HOST_PTR]
            .into_iter()
            .enumerate()
        {
            let whole = new_buffer(cl, flags, SIZE, host[i * SIZE..].as_mut_ptr()).unwrap();
            buffers.push((whole, i * SIZE, SIZE));
            buffers.push((
                sub_buffer(whole, 0, 1024, 2048).unwrap(),
                i * SIZE + 1024,
                2048,
            ));
        }
        let source = "kernel void f(global uchar *to, global const uchar *from) {
            to[get_global_id(0)] += 3 * from[get_global_id(0)];
        }";
        let kernel = cl.kernel(source, "f");

        for _ in 0..1500 {
            let first = rng.usize(..8);
            let [(a, a_start, a_size), (b, b_start, _)] =
                [first, (first / 2 * 2 + rng.usize(2..8)) % 8].map(|i| buffers[i]);
            let size = rng.usize(1..1024);
            let (at, b_at) = (rng.usize(..=a_size - size), rng.usize(..1024));
            let range = a_start + at..a_start + at + size;
            let mut bytes = vec![0; 2048];
            rng.fill(&mut bytes);
            let region = [rng.usize(1..20), rng.usize(1..5), rng.usize(1..4)];
            let [p, q] = [(); 2].map(|()| {
                let row = rng.usize(24..40);
                Corner(
                    [rng.usize(..4), rng.usize(..2), rng.usize(..2)],
                    row,
                    row * rng.usize(6..9),
                )
            });
            let pairs = p.offsets(region).zip(q.offsets(region));
            match rng.u8(..14) {
                0 => {
                    ok(read(cl, a, at, &mut bytes[..size]));
                    assert_eq!(bytes[..size], model[range]);
                }
                1 => {
                    ok(write(cl, a, at, &bytes[..size]));
                    model[range].copy_from_slice(&bytes[..size]);
                }
                2 | 3 => {
                    ok(copy(cl, (a, at), (b, b_at), size));
                    model.copy_within(range, b_start + b_at);
                }
                4 | 5 => {
                    let pattern = &bytes[..1 << rng.u8(..8)];
                    let (at, count) = (at / pattern.len() * pattern.len(), size / pattern.len());
                    let filling = pattern.repeat(count.max(1));
                    ok(fill(cl, a, pattern, at, filling.len()));
                    model[a_start + at..][..filling.len()].copy_from_slice(&filling);
                }
                6 => {
                    let flags =
                        [CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION][rng.usize(..3)];
                    let pointer = map(cl, a, flags, at, size).unwrap().cast::<u8>();
                    let mapped = unsafe { std::slice::from_raw_parts_mut(pointer, size) };
                    match flags {
                        CL_MAP_WRITE_INVALIDATE_REGION => mapped.copy_from_slice(&bytes[..size]),
                        _ => assert_eq!(mapped, &model[range.clone()]),
                    }
                    if flags == CL_MAP_WRITE {
                        mapped[size / 2] ^= 0x55;
                    }
                    model[range].copy_from_slice(mapped);
                    ok(unmap(cl, a, pointer));
                }
                7 => {
                    let mut expected = bytes.clone();
                    pairs.for_each(|(from, to)| expected[to] = model[a_start + from]);
                    ok(read_rect(cl, (a, p), (&mut bytes, q), region));
                    assert_eq!(bytes, expected);
                }
                8 => {
                    ok(write_rect(cl, (&bytes, p), (a, q), region));
                    pairs.for_each(|(from, to)| model[a_start + to] = bytes[from]);
                }
                9 | 10 => {
                    ok(copy_rect(cl, (a, p), (b, q), region));
                    pairs.for_each(|(from, to)| model[b_start + to] = model[a_start + from]);
                }
                _ => {
                    cl.launch(kernel, &[&a, &b], &[2048]);
                    for i in 0..2048 {
                        model[a_start + i] =
                            model[a_start + i].wrapping_add(model[b_start + i].wrapping_mul(3));
                    }
                }
            }
        }
        for (buffer, start, size) in buffers {
            assert_eq!(cl.read::<u8>(buffer), model[start..start + size]);
        }
    });
}

/// Whatever lies between the host and the device, a transfer changes its own bytes and no others.
#[test]
fn blocking_transfers_keep_the_bytes_that_share_their_cache_lines() {
    run(|cl| {
        let kernel = cl.kernel(
            "kernel void test(global uchar *p) { p[get_global_id(0)]++; }",
            "test",
        );
        let mut expected = vec![0u8; 1000];
        let buffer = cl.buffer(&expected);
        let parts = [
            0..128,
            1..128,
            128..255,
            256..1000,
            896..999,
            127..129,
            999..1000,
        ];
        for part in parts {
            cl.launch(kernel, &[&buffer], &[expected.len()]);
            expected.iter_mut().for_each(|byte| *byte += 1);
            expected[part.clone()].fill(part.len() as u8 % 100);
            let from = expected[part.clone()].as_ptr().cast();
            ok(enqueue!(clEnqueueWriteBuffer(
                cl.queue,
                buffer,
                CL_TRUE,
                part.start,
                part.len(),
                from
            )));
            assert_eq!(cl.read::<u8>(buffer), expected, "after {part:?}");
        }
    });
}
