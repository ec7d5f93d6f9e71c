//! The same work on buffers, and on shared virtual memory that is passed in a struct, as SYCL passes
//! it. Each row is to be compared with its neighbour on one platform.

use anyhow::Result;
use clast_client::{Kernel, Memory, SharedMemory};

use super::host::expect;
use super::{Bench, FEW, Prepare, Prepared, Row, Unit, Unsupported, time};

const fn row(name: &'static str, prepare: Prepare, description: &'static str) -> Row {
    Row {
        group: "pointers",
        name,
        description,
        unit: Unit::Seconds,
        target: None,
        prepare,
    }
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("triad-buffers", |bench| triads(bench, false, bench.size(1 << 25, FEW), 10), "10 triads over 128 MiB buffers"),
    row("triad-pointers", |bench| triads(bench, true, bench.size(1 << 25, FEW), 10), "the same through pointers"),
    row("chain-buffers", |bench| triads(bench, false, FEW, bench.size(1000, 10)), "1,000 small triads, each on the last one's result"),
    row("chain-pointers", |bench| triads(bench, true, FEW, bench.size(1000, 10)), "the same through pointers"),
];

enum Arrays {
    Buffers(Vec<Memory>),
    Pointers(Vec<SharedMemory>),
}

impl Arrays {
    fn new(bench: &Bench, are_pointers: bool, bytes: usize) -> Result<Self> {
        let shared =
            |_| {
                Ok((bench.context.shared_memory(bytes)?)
                    .ok_or(Unsupported("shared virtual memory"))?)
            };
        let buffer = |_| Ok(bench.context.empty_buffer(bytes)?);
        Ok(match are_pointers {
            true => Self::Pointers((0..3).map(shared).collect::<Result<_>>()?),
            false => Self::Buffers((0..3).map(buffer).collect::<Result<_>>()?),
        })
    }

    /// Passes them in turn from the `first`, and gives the next argument's index.
    fn pass(&self, kernel: &Kernel, first: usize) -> Result<u32> {
        let order = [0, 1, 2].map(|place| (first + place) % 3);
        match self {
            Self::Buffers(all) => {
                for (index, at) in (0..).zip(order) {
                    kernel.set_memory(index, &all[at])?;
                }
                Ok(3)
            }
            Self::Pointers(all) => {
                kernel.set_value(0, order.map(|at| all[at].address()))?;
                Ok(1)
            }
        }
    }
}

fn triads(bench: &Bench, are_pointers: bool, length: usize, count: usize) -> Prepared<'_> {
    let arrays = Arrays::new(bench, are_pointers, 4 * length)?;
    let options = if are_pointers {
        c"-cl-std=CL3.0 -DPOINTERS"
    } else {
        c""
    };
    let program = (bench.context).build_with(include_str!("../../kernels/pointers.cl"), options)?;
    let kernel = |name| {
        let kernel = program.kernel(name)?;
        if let Arrays::Pointers(all) = &arrays {
            kernel.declare_shared(all)?;
        }
        anyhow::Ok(kernel)
    };
    let (start, triad, peek) = (kernel("start")?, kernel("triad")?, kernel("peek")?);
    let out = bench.context.empty_buffer(4)?;
    let mut values = [1u32; 3];
    for step in 0..count {
        let [a, b, c] = [0, 1, 2].map(|place| (step + place) % 3);
        values[a] = values[b].wrapping_add(values[c].wrapping_mul(3));
    }
    Ok(Box::new(move || {
        arrays.pass(&start, 0)?;
        bench.queue.launch(&start, &[length], &[])?;
        bench.queue.finish()?;
        let seconds = time(|| {
            for step in 0..count {
                arrays.pass(&triad, step)?;
                bench.queue.launch(&triad, &[length], &[])?;
            }
            anyhow::Ok(bench.queue.finish()?)
        })?;
        peek.set_memory(arrays.pass(&peek, 0)?, &out)?;
        bench.queue.launch(&peek, &[1], &[])?;
        expect(bench, &out, values[0]).map(|()| seconds)
    }))
}
