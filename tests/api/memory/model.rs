//! Random commands on buffers of every kind, compared with the same steps on the host.

use std::ops::Range;

use super::*;

const ADD: &str = "kernel void add(global uchar *p, uchar n) { p[get_global_id(0)] += n; }";

struct Tracked {
    buffer: cl_mem,
    expected: Vec<u8>,
}

struct Model<'a> {
    cl: &'a Cl,
    random: fastrand::Rng,
    add: cl_kernel,
    buffers: Vec<Tracked>,
    /// The host's ends of unfinished transfers, with what each must hold in the end.
    pending: Vec<(Vec<u8>, Vec<u8>)>,
}

impl<'a> Model<'a> {
    fn new(cl: &'a Cl, seed: u64, size: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = [
            (CL_MEM_COPY_HOST_PTR, 0),
            (CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, 0),
            (CL_MEM_USE_HOST_PTR, 0),
            (CL_MEM_USE_HOST_PTR, 3),
        ];
        let buffers = kinds.map(|(flags, misalignment)| {
            let expected = random_bytes(&mut random, size);
            let host = vec![0; size + 256].leak();
            let start = host.as_ptr().align_offset(128) + misalignment;
            host[start..][..size].copy_from_slice(&expected);
            let buffer = new_buffer(cl, flags, size, host[start..].as_mut_ptr()).unwrap();
            Tracked { buffer, expected }
        });
        let (add, buffers, pending) = (cl.kernel(ADD, "add"), buffers.into(), Vec::new());
        Self {
            cl,
            random,
            add,
            buffers,
            pending,
        }
    }

    /// A buffer, and a range of it whose ends are multiples of `unit`.
    fn pick(&mut self, unit: usize) -> (usize, cl_mem, Range<usize>) {
        let index = self.random.usize(..self.buffers.len());
        let units = self.buffers[index].expected.len() / unit;
        let longest = (units >> self.random.choice([0, 0, 4, 12]).unwrap()).max(1);
        let count = self.random.usize(1..=longest);
        let start = self.random.usize(..=units - count);
        (
            index,
            self.buffers[index].buffer,
            start * unit..(start + count) * unit,
        )
    }

    fn blocking(&mut self) -> cl_bool {
        (self.random.u8(..4) == 0).into()
    }

    fn step(&mut self) {
        let steps = [
            Self::write,
            Self::read,
            Self::read_then_write,
            Self::copy,
            Self::fill,
            Self::rectangles,
            Self::map,
            Self::write_from_map,
            Self::launch,
            Self::migrate,
        ];
        self.random.choice(steps).unwrap()(self);
    }

    fn write(&mut self) {
        let ((index, buffer, range), blocking) = (self.pick(1), self.blocking());
        let data = random_bytes(&mut self.random, range.len());
        let (queue, from) = (self.cl.queue, data.as_ptr().cast());
        ok(enqueue!(clEnqueueWriteBuffer(
            queue,
            buffer,
            blocking,
            range.start,
            range.len(),
            from
        )));
        self.buffers[index].expected[range].copy_from_slice(&data);
        let unchanged = data.clone();
        self.pending.push((data, unchanged));
    }

    fn read(&mut self) {
        let ((index, buffer, range), blocking) = (self.pick(1), self.blocking());
        let mut data = vec![0; range.len()];
        let (queue, to) = (self.cl.queue, data.as_mut_ptr().cast());
        ok(enqueue!(clEnqueueReadBuffer(
            queue,
            buffer,
            blocking,
            range.start,
            range.len(),
            to
        )));
        self.pending
            .push((data, self.buffers[index].expected[range].to_vec()));
    }

    /// The write's source is filled by a read that may not have happened yet.
    fn read_then_write(&mut self) {
        self.read();
        let (_, target, _) = self.pick(1);
        let (data, expected) = self.pending.last().unwrap();
        let (queue, from) = (self.cl.queue, data.as_ptr().cast());
        ok(enqueue!(clEnqueueWriteBuffer(
            queue,
            target,
            CL_FALSE,
            0,
            data.len(),
            from
        )));
        let target = self
            .buffers
            .iter_mut()
            .find(|one| one.buffer == target)
            .unwrap();
        target.expected[..data.len()].copy_from_slice(expected);
    }

    fn copy(&mut self) {
        let ((source, from, range), (target, to, other)) = (self.pick(1), self.pick(1));
        let size = range.len().min(other.len());
        let code = enqueue!(clEnqueueCopyBuffer(
            self.cl.queue,
            from,
            to,
            range.start,
            other.start,
            size
        ));
        if source == target && range.start.abs_diff(other.start) < size {
            return assert_eq!(code, CL_MEM_COPY_OVERLAP);
        }
        ok(code);
        let data = self.buffers[source].expected[range][..size].to_vec();
        self.buffers[target].expected[other][..size].copy_from_slice(&data);
    }

    fn fill(&mut self) {
        let size = 1 << self.random.u8(..8);
        let period = size.min(1 << self.random.u8(..8));
        let pattern = random_bytes(&mut self.random, period).repeat(size / period);
        let (index, buffer, range) = self.pick(size);
        let (queue, from) = (self.cl.queue, pattern.as_ptr().cast());
        ok(enqueue!(clEnqueueFillBuffer(
            queue,
            buffer,
            from,
            size,
            range.start,
            range.len()
        )));
        let filled = pattern.repeat(range.len() / size);
        self.buffers[index].expected[range].copy_from_slice(&filled);
    }

    /// Writes a box, and reads it back into another layout.
    fn rectangles(&mut self) {
        let (index, buffer, range) = self.pick(256);
        let (rows, slices) = (self.random.usize(1..9), self.random.usize(1..4));
        let row_pitch = range.len() / (rows + 1) / slices;
        let (slice_pitch, width) = (row_pitch * (rows + 1), self.random.usize(1..=row_pitch));
        let data = random_bytes(&mut self.random, width * rows * slices);
        let mut read = vec![0u8; (width + 1) * rows * slices];
        let mut expected = read.clone();
        for (row, bytes) in data.chunks(width).enumerate() {
            let start = range.start + row / rows * slice_pitch + row % rows * row_pitch;
            self.buffers[index].expected[start..][..width].copy_from_slice(bytes);
            expected[row * (width + 1) + 1..][..width].copy_from_slice(bytes);
        }
        let lists = [
            [range.start, 0, 0],
            [0; 3],
            [1, 0, 0],
            [width, rows, slices],
        ];
        let [at, zero, one, size] = lists.each_ref().map(|list| list.as_ptr());
        let (queue, from, to) = (
            self.cl.queue,
            data.as_ptr().cast(),
            read.as_mut_ptr().cast(),
        );
        ok(enqueue!(clEnqueueWriteBufferRect(
            queue,
            buffer,
            CL_FALSE,
            at,
            zero,
            size,
            row_pitch,
            slice_pitch,
            0,
            0,
            from
        )));
        ok(enqueue!(clEnqueueReadBufferRect(
            queue,
            buffer,
            CL_FALSE,
            at,
            one,
            size,
            row_pitch,
            slice_pitch,
            width + 1,
            0,
            to
        )));
        let unchanged = data.clone();
        self.pending.extend([(data, unchanged), (read, expected)]);
    }

    fn map(&mut self) {
        let (index, buffer, range) = self.pick(1);
        let choices = [CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION];
        let flags = self.random.choice(choices).unwrap();
        let pointer = map(self.cl, buffer, flags, range.start, range.len()).unwrap();
        let mapped = unsafe { std::slice::from_raw_parts_mut(pointer.cast::<u8>(), range.len()) };
        let expected = &mut self.buffers[index].expected[range];
        assert!(flags == CL_MAP_WRITE_INVALIDATE_REGION || mapped == expected);
        if flags != CL_MAP_READ {
            expected.copy_from_slice(&random_bytes(&mut self.random, mapped.len()));
            mapped.copy_from_slice(expected);
        }
        ok(enqueue!(clEnqueueUnmapMemObject(
            self.cl.queue,
            buffer,
            pointer
        )));
    }

    /// The usual way to transfer from pinned memory, with nothing blocking.
    fn write_from_map(&mut self) {
        let (index, buffer, range) = self.pick(1);
        let (queue, size, next) = (self.cl.queue, range.len(), (index + 1) % self.buffers.len());
        let pointer = create(|e| enqueue!(clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, range.start, size; e))).unwrap();
        let target = self.buffers[next].buffer;
        ok(enqueue!(clEnqueueWriteBuffer(
            queue, target, CL_FALSE, 0, size, pointer
        )));
        ok(enqueue!(clEnqueueUnmapMemObject(queue, buffer, pointer)));
        let data = self.buffers[index].expected[range].to_vec();
        self.buffers[next].expected[..size].copy_from_slice(&data);
    }

    fn launch(&mut self) {
        let (index, buffer, range) = self.pick(128);
        let part = sub_buffer(buffer, 0, range.start, range.len()).unwrap();
        let (count, addend) = (range.len().min(1000), self.random.u8(1..));
        self.cl.launch(self.add, &[&part, &addend], &[count]);
        ok(unsafe { clReleaseMemObject(part) });
        for byte in &mut self.buffers[index].expected[range][..count] {
            *byte = byte.wrapping_add(addend);
        }
    }

    fn migrate(&mut self) {
        let (_, buffer, _) = self.pick(1);
        let flags = self.random.choice([0, CL_MIGRATE_MEM_OBJECT_HOST]).unwrap();
        ok(enqueue!(clEnqueueMigrateMemObjects(
            self.cl.queue,
            1,
            &buffer,
            flags
        )));
    }

    /// Runs rounds of commands, each on one of the devices.
    fn run(&mut self, devices: &'a [Cl], rounds: usize) {
        for round in 0..rounds {
            self.cl = self.random.choice(devices).unwrap();
            (0..8).for_each(|_| self.step());
            self.cl.finish();
            assert!(
                self.pending
                    .drain(..)
                    .all(|(got, expected)| got == expected),
                "round {round}"
            );
        }
        for Tracked { buffer, expected } in &self.buffers {
            let mut got = vec![0u8; expected.len()];
            let (queue, to) = (self.cl.queue, got.as_mut_ptr().cast());
            ok(enqueue!(clEnqueueReadBuffer(
                queue,
                *buffer,
                CL_TRUE,
                0,
                got.len(),
                to
            )));
            assert!(got == *expected);
        }
    }
}

/// The sizes are those of transfers that join a batch, and of those that go in many chunks.
fn check(devices: &[Cl]) {
    Model::new(&devices[0], 1, 70_001).run(devices, 60);
    Model::new(&devices[0], 2, 9_000_003).run(devices, 12);
}

#[test]
fn random_commands_agree_with_the_host() {
    run(|cl| check(std::slice::from_ref(cl)));
}

#[test]
fn buffers_follow_their_use_between_devices() {
    run_on_two_devices(|devices| check(devices));
}

#[test]
fn two_devices_write_their_own_halves_at_once() {
    run_on_two_devices(|devices| {
        let (buffer, add) = (
            devices[0].buffer(&[10u8; 512]),
            devices[0].kernel(ADD, "add"),
        );
        for (half, cl) in devices.iter().enumerate() {
            let part = sub_buffer(buffer, 0, half * 256, 256).unwrap();
            cl.launch(add, &[&part, &(half as u8 + 1)], &[256]);
        }
        devices.iter().for_each(Cl::finish);
        for cl in devices {
            assert_eq!(cl.read::<u8>(buffer), [[11; 256], [12; 256]].concat());
        }
    });
}
