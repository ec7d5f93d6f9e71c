//! Ordinary kernels, each in the file of its name under `kernels/`. A sample is the time per launch
//! in a run of launches long enough to hide the round trip.

use anyhow::Result;
use clast_client::{Kernel, Memory, Pod, cl};

use super::{Bench, KERNELS, Row, Unit, Unsupported, Work, random_words, time};
use crate::digest::Digest;

macro_rules! rows {
    ($table:ident in $group:expr, $target:expr; $($name:ident: $description:literal,)*) => {
        pub const $table: &[Row] = &[$(Row {
            group: $group,
            name: stringify!($name),
            description: $description,
            unit: Unit::Seconds,
            target: $target,
            prepare: |bench| {
                let source = include_str!(concat!("../../kernels/", stringify!($name), ".cl"));
                Launch::prepare(bench, source, stringify!($name), $name(bench)?)
            },
        }),*];
    };
}

rows! {
    ROWS in KERNELS, Some(0.85);
    triad: "streams floats; the driver chooses the work-group size",
    blend: "streams bytes; the driver chooses the work-group size",
    stencil: "five-point stencil",
    transpose: "transposes through local memory",
    gemm: "tiled matrix product, 4 x 4 in registers",
    reduce: "sums with a tree in local memory",
    histogram: "counts bytes with local atomics",
    gather: "reads at random indices",
    nbody: "all-pairs gravity",
    options: "exp, log, erf, sqrt and division at full precision",
    waves: "sin, cos, pow and atan2 at full precision",
    mandelbrot: "a loop of divergent length",
    euclid: "divergent branches in nested loops",
    hash32: "32-bit hashing, as in SHA-256",
    hash64: "64-bit hashing",
    median: "sorts in a private array",
    orbit: "double-precision arithmetic, division and square root",
    blur: "5 x 5 filter on a float image",
    warp: "resamples a float image with linear filtering",
}

rows! {
    PATTERNS in "patterns", None;
    sboxes: "dependent look-ups in 32 KiB of local memory, as in bcrypt",
    scan: "prefix sums through 32 KiB of local memory",
    columns: "reads and writes with a stride of 512 KiB, as in a 3D FFT",
    rank: "a loop over local memory with a condition of three parts",
    state: "96 words of private state",
    scatter: "global atomics at random places",
    arguments: "25 arguments",
}

/// A kernel's arguments and range. The output is its first argument.
struct Plan {
    output: Output,
    inputs: Vec<Input>,
    global: Vec<usize>,
    /// Empty, to leave it to the driver.
    local: Vec<usize>,
}

/// What a kernel writes: a count of elements, and the tolerance where rounding may differ.
#[derive(Clone, Copy)]
enum Output {
    Words(usize),
    Floats(usize, f64),
    Doubles(usize, f64),
    /// A square of this side.
    Image(usize, f64),
}

enum Input {
    /// This many random floats from 0 to 1.
    RandomFloats(usize),
    RandomWords(usize),
    /// A square of this side.
    RandomImage(usize),
    Integer(usize),
    Float(f32),
}

use Input::{Float, Integer, RandomFloats, RandomImage, RandomWords};
use Output::{Doubles, Floats, Image, Words};

fn plan<const N: usize>(
    output: Output,
    inputs: [Input; N],
    global: &[usize],
    local: &[usize],
) -> Result<Plan> {
    Ok(Plan {
        output,
        inputs: inputs.into(),
        global: global.into(),
        local: local.into(),
    })
}

fn triad(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 25, 1 << 14);
    plan(
        Floats(n, 1e-6),
        [RandomFloats(n), RandomFloats(n), Float(1.5)],
        &[n],
        &[],
    )
}

fn blend(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 24, 1 << 12);
    plan(
        Words(n),
        [RandomWords(n), RandomWords(n), Integer(77)],
        &[4 * n],
        &[],
    )
}

fn stencil(bench: &Bench) -> Result<Plan> {
    let n = bench.size(6144, 128);
    plan(
        Floats(n * n, 1e-6),
        [RandomFloats(n * n), Integer(n)],
        &[n, n],
        &[32, 8],
    )
}

fn transpose(bench: &Bench) -> Result<Plan> {
    let n = bench.size(6144, 128);
    plan(
        Words(n * n),
        [RandomFloats(n * n), Integer(n)],
        &[n, n / 4],
        &[32, 8],
    )
}

fn gemm(bench: &Bench) -> Result<Plan> {
    let n = bench.size(3072, 128);
    let inputs = [RandomFloats(n * n), RandomFloats(n * n), Integer(n)];
    plan(Floats(n * n, 1e-5), inputs, &[n / 4, n / 4], &[16, 16])
}

fn reduce(bench: &Bench) -> Result<Plan> {
    let (n, groups) = (bench.size(1 << 26, 1 << 14), bench.size(4096, 8));
    plan(
        Floats(groups, 1e-5),
        [RandomFloats(n), Integer(n)],
        &[256 * groups],
        &[256],
    )
}

fn histogram(bench: &Bench) -> Result<Plan> {
    let (n, groups) = (bench.size(1 << 25, 1 << 14), bench.size(2048, 8));
    plan(
        Words(256),
        [RandomWords(n), Integer(n)],
        &[256 * groups],
        &[256],
    )
}

fn gather(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 24, 1 << 14);
    plan(
        Words(n),
        [RandomFloats(n), RandomWords(n), Integer(n - 1)],
        &[n],
        &[256],
    )
}

fn nbody(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 16, 256);
    plan(
        Floats(4 * n, 1e-4),
        [RandomFloats(4 * n), Integer(n)],
        &[n],
        &[128],
    )
}

fn options(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Floats(n, 1e-5), [RandomFloats(n)], &[n], &[256])
}

fn waves(bench: &Bench) -> Result<Plan> {
    options(bench)
}

fn mandelbrot(bench: &Bench) -> Result<Plan> {
    // Near the set's edge, one rounding changes a point's count of steps.
    let n = bench.size(4096, 256);
    plan(Floats(n * n, 2e-2), [Integer(n)], &[n, n], &[16, 16])
}

fn euclid(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 23, 1 << 12);
    plan(Words(n), [RandomWords(n), RandomWords(n)], &[n], &[256])
}

fn hash32(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Words(n), [RandomWords(64)], &[n], &[256])
}

fn hash64(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Words(2 * n), [], &[n], &[256])
}

fn median(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Words(n), [RandomFloats(n + 24)], &[n], &[128])
}

fn orbit(bench: &Bench) -> Result<Plan> {
    bench.require("cl_khr_fp64")?;
    let n = bench.size(1 << 22, 1 << 10);
    plan(Doubles(n, 1e-13), [RandomFloats(n)], &[n], &[256])
}

fn blur(bench: &Bench) -> Result<Plan> {
    image_filter(bench, 1e-5)
}

fn warp(bench: &Bench) -> Result<Plan> {
    // Texture units interpolate with 8-bit weights.
    image_filter(bench, 2e-3)
}

fn image_filter(bench: &Bench, tolerance: f64) -> Result<Plan> {
    if bench
        .device
        .value::<cl::cl_bool>(cl::CL_DEVICE_IMAGE_SUPPORT)?
        == cl::CL_FALSE
    {
        return Err(Unsupported("images").into());
    }
    let n = bench.size(3072, 64);
    plan(Image(n, tolerance), [RandomImage(n)], &[n, n], &[16, 16])
}

fn sboxes(bench: &Bench) -> Result<Plan> {
    let n = 8 * bench.size(4224, 2);
    plan(Words(n), [], &[n], &[8])
}

fn scan(bench: &Bench) -> Result<Plan> {
    let n = 256 * bench.size(4096, 2);
    plan(Words(31 * n), [RandomWords(31 * n)], &[n], &[256])
}

fn columns(bench: &Bench) -> Result<Plan> {
    let width = bench.size(1 << 16, 16);
    let inputs = [RandomFloats(512 * width), Integer(width)];
    plan(Words(512 * width), inputs, &[32 * width], &[128])
}

fn rank(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Words(n), [RandomWords(n), Integer(256)], &[n], &[256])
}

fn state(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 20, 1 << 10);
    plan(Words(n), [Integer(32)], &[n], &[])
}

fn scatter(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 22, 1 << 10);
    plan(Words(n), [RandomWords(n), Integer(n - 1)], &[n], &[256])
}

fn arguments(bench: &Bench) -> Result<Plan> {
    let n = bench.size(1 << 23, 1 << 10);
    let inputs: [Input; 24] = std::array::from_fn(|index| match index % 2 {
        0 => RandomFloats(n),
        _ => Float(index as f32),
    });
    plan(Floats(n, 1e-5), inputs, &[n], &[])
}

fn random_floats(count: usize, seed: u64) -> Vec<f32> {
    let to_float = |word: u32| (word >> 8) as f32 / (1 << 24) as f32;
    random_words(count, seed)
        .into_iter()
        .map(to_float)
        .collect()
}

struct Launch<'a> {
    bench: &'a Bench,
    kernel: Kernel,
    plan: Plan,
    /// The output first.
    memory: Vec<Memory>,
    launches: u32,
}

impl<'a> Launch<'a> {
    fn prepare(
        bench: &'a Bench,
        source: &str,
        name: &str,
        plan: Plan,
    ) -> Result<Box<dyn Work + 'a>> {
        let context = &bench.context;
        let kernel = context.build(source)?.kernel(name)?;
        let mut memory = vec![match plan.output {
            Words(count) | Floats(count, _) => context.empty_buffer(4 * count),
            Doubles(count, _) => context.empty_buffer(8 * count),
            Image(side, _) => context.image(side, &vec![[0.0; 4]; side * side]),
        }?];
        kernel.set_memory(0, &memory[0])?;
        for (index, input) in (1u32..).zip(&plan.inputs) {
            let seed = index.into();
            let mut set = |object: Memory| {
                kernel
                    .set_memory(index, &object)
                    .map(|()| memory.push(object))
            };
            match *input {
                RandomFloats(count) => set(context.buffer(&random_floats(count, seed))?),
                RandomWords(count) => set(context.buffer(&random_words(count, seed))?),
                RandomImage(side) => {
                    set(context.image(side, random_floats(4 * side * side, seed).as_chunks().0)?)
                }
                Integer(value) => kernel.set_value(index, value as u32),
                Float(value) => kernel.set_value(index, value),
            }?;
        }

        let mut launch = Self {
            bench,
            kernel,
            plan,
            memory,
            launches: 1,
        };
        launch.sample()?;
        let seconds_per_sample = if bench.small { 0.001 } else { 0.04 };
        launch.launches = (seconds_per_sample / launch.sample()?).ceil() as u32;
        Ok(Box::new(launch))
    }

    fn launch(&self) -> clast_client::Result<()> {
        self.bench
            .queue
            .launch(&self.kernel, &self.plan.global, &self.plan.local)
    }

    /// The output of one launch that starts from zeros.
    fn run_once<T: Pod>(&self, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        self.bench.queue.write(&self.memory[0], &values)?;
        self.launch()?;
        self.bench.queue.read(&self.memory[0], 0, &mut values)?;
        Ok(values)
    }

    fn read_image(&self, side: usize) -> Result<Vec<f32>> {
        let mut values = vec![0.0; 4 * side * side];
        let buffer = self.bench.context.empty_buffer(size_of_val(&values[..]))?;
        self.bench
            .queue
            .copy_image(&self.memory[0], [side; 2], &buffer)?;
        self.bench.queue.read(&buffer, 0, &mut values)?;
        Ok(values)
    }
}

impl Work for Launch<'_> {
    fn sample(&mut self) -> Result<f64> {
        let run = || {
            (0..self.launches).try_for_each(|_| self.launch())?;
            self.bench.queue.finish()
        };
        Ok(time(run)? / f64::from(self.launches))
    }

    fn output(&mut self) -> Result<Digest> {
        Ok(match self.plan.output {
            Words(count) => Digest::exact(&self.run_once::<u32>(count)?),
            Floats(count, tolerance) => Digest::close(&self.run_once::<f32>(count)?, tolerance),
            Doubles(count, tolerance) => Digest::close(&self.run_once::<f64>(count)?, tolerance),
            Image(side, tolerance) => Digest::close(&self.read_image(side)?, tolerance),
        })
    }
}
