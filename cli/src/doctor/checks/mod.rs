//! The self-check: the results of what GPUs and their drivers most often get wrong, and a short
//! measure of speed. `results.cl` has the kernels.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clast_client::{Context, Device, Program, Queue, cl};
use serde::{Deserialize, Serialize};

const ITEMS: usize = 1024;
const GROUP: usize = 64;

/// A measure grows until it takes this long, which no GPU's watchdog minds.
const LONG_ENOUGH: Duration = Duration::from_millis(30);

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Right,
    NotOffered,
    Measured(String),
    Wrong(String),
}

pub struct Check {
    pub name: &'static str,
    run: fn(&Bench) -> Result<Outcome>,
}

const fn check(name: &'static str, run: fn(&Bench) -> Result<Outcome>) -> Check {
    Check { name, run }
}

pub const CHECKS: [Check; 12] = [
    check("narrow stores", narrow_stores),
    check("64-bit integers", |bench| {
        let product = |x: u32| u64::from(x).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let result = |x: u32| ((product(x) / u64::from(x >> 9 | 1)) >> (x % 33)) as u32;
        bench.compare("long_integers", input().map(result))
    }),
    check("fma", |bench| {
        let values = input().map(|x| f32::from_bits(0x3f80_0000 | x >> 16));
        bench.compare("fused", values.map(|x| x.mul_add(x, -1.0).to_bits()))
    }),
    check("denormals", |bench| {
        match bench.device.value::<u64>(cl::CL_DEVICE_SINGLE_FP_CONFIG)? & cl::CL_FP_DENORM {
            0 => Ok(Outcome::NotOffered),
            _ => bench.compare("denormals", input().map(|x| (x >> 12) * 3)),
        }
    }),
    check("doubles", |bench| {
        let result = |x: f64| (x.mul_add(x, 1.0) / 7.0).to_bits() as u32;
        bench.compare_with("cl_khr_fp64", "doubles", input().map(f64::from).map(result))
    }),
    check("double denormals", |bench| {
        if bench.flushes_double_denormals {
            return Ok(Outcome::NotOffered);
        }
        let expected = input().map(|x| x.wrapping_mul(3));
        bench.compare_with("cl_khr_fp64", "double_denormals", expected)
    }),
    check("atomics", atomics),
    check("64-bit atomics", |bench| {
        let mut words = input();
        let sum = words.map(u64::from).iter().sum::<u64>();
        let sum = sum.wrapping_add(u64::from(words[0]) | u64::from(words[1]) << 32);
        (words[0], words[1]) = (sum as u32, (sum >> 32) as u32);
        bench.compare_with("cl_khr_int64_base_atomics", "long_atomics", words)
    }),
    check("barriers", |bench| {
        let words = input();
        let sums = std::array::from_fn(|i| sum(&words[i / GROUP * GROUP..=i ^ (GROUP - 1)]));
        bench.compare("barriers", sums)
    }),
    check("sub-groups", |bench| {
        match bench
            .device
            .value::<u32>(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS)?
        {
            0 => Ok(Outcome::NotOffered),
            _ => bench.compare("sub_groups", [0; ITEMS]),
        }
    }),
    check("images", images),
    check("speed", speed),
];

type Words = [u32; ITEMS];

fn input() -> Words {
    std::array::from_fn(|i| (i as u32 + 1).wrapping_mul(0x9e37_79b1).rotate_left(7))
}

fn sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, word| sum.wrapping_add(*word))
}

pub struct Bench {
    device: Device,
    /// The doctor warns of that already.
    flushes_double_denormals: bool,
    context: Context,
    queue: Queue,
    program: Program,
}

impl Bench {
    pub fn new(device: Device, flushes_double_denormals: bool) -> Result<Self> {
        let context = device.context()?;
        Ok(Self {
            device,
            flushes_double_denormals,
            queue: context.queue(0)?,
            program: context.build_with(include_str!("results.cl"), c"-cl-std=CL3.0")?,
            context,
        })
    }

    pub fn run(&self, check: &Check) -> Outcome {
        (check.run)(self).unwrap_or_else(|error| Outcome::Wrong(format!("{error:#}")))
    }

    fn compare(&self, kernel: &str, expected: Words) -> Result<Outcome> {
        let (kernel, mut words) = (self.program.kernel(kernel)?, input());
        let buffers = [self.context.buffer(&words)?, self.context.buffer(&words)?];
        kernel.set_memory(0, &buffers[0])?;
        kernel.set_memory(1, &buffers[1])?;
        self.queue.launch(&kernel, &[ITEMS], &[GROUP])?;
        self.queue.read(&buffers[1], 0, &mut words)?;
        judge(&words, &expected)
    }

    fn compare_with(&self, extension: &str, kernel: &str, expected: Words) -> Result<Outcome> {
        let offered = self.device.text(cl::CL_DEVICE_EXTENSIONS)?;
        match offered.split(' ').any(|name| name == extension) {
            true => self.compare(kernel, expected),
            false => Ok(Outcome::NotOffered),
        }
    }

    /// How many rounds `enqueue` does in a second, once the kernel is compiled.
    fn rate(&self, enqueue: impl Fn(u32) -> Result<()>) -> Result<f64> {
        const MOST_ROUNDS: u32 = 1 << 16;
        let time = |rounds| {
            let start = Instant::now();
            enqueue(rounds)?;
            self.queue.finish()?;
            anyhow::Ok(start.elapsed())
        };
        time(1)?;
        let mut rounds = 1;
        while time(rounds)? < LONG_ENOUGH && rounds < MOST_ROUNDS {
            rounds *= 2;
        }
        Ok(f64::from(rounds) / time(rounds)?.as_secs_f64())
    }
}

fn judge(got: &[u32], expected: &[u32]) -> Result<Outcome> {
    let pairs = got.iter().zip(expected).enumerate();
    let mut wrong = pairs.filter(|(_, (got, expected))| got != expected);
    let Some((index, (got, expected))) = wrong.next() else {
        return Ok(Outcome::Right);
    };
    let others = wrong.count();
    bail!("word {index} is {got:#x}, not {expected:#x}, and {others} more are wrong")
}

fn narrow_stores(bench: &Bench) -> Result<Outcome> {
    let mut words = input().map(u32::to_le_bytes);
    let bytes = words.as_flattened_mut();
    for (i, word) in input().iter().enumerate().filter(|(i, _)| i % 3 != 0) {
        let [low, high, ..] = word.to_le_bytes();
        bytes[i] = low;
        bytes[ITEMS + 2 * i..][..2].copy_from_slice(&[low, high]);
        bytes[3 * ITEMS + i] = low;
    }
    bench.compare("narrow_stores", words.map(u32::from_le_bytes))
}

fn atomics(bench: &Bench) -> Result<Outcome> {
    let mut words = input();
    for (i, word) in input().into_iter().enumerate() {
        words[i % 16] = words[i % 16].max(word);
        words[16 + i % 16] = words[16 + i % 16].wrapping_add(word);
    }
    for (group, values) in input().chunks(GROUP).enumerate() {
        words[32 + group] = sum(values);
    }
    bench.compare("atomics", words)
}

fn images(bench: &Bench) -> Result<Outcome> {
    const SIDE: usize = 16;
    if bench.device.value::<u32>(cl::CL_DEVICE_IMAGE_SUPPORT)? == 0 {
        return Ok(Outcome::NotOffered);
    }
    let (context, queue) = (&bench.context, &bench.queue);
    let values = input().map(|x| x as f32);
    let texels: &[[f32; 4]] = values.as_chunks().0;
    let (from, to) = (context.image(SIDE, texels)?, context.image(SIDE, texels)?);
    let kernel = bench.program.kernel("images")?;
    kernel.set_memory(0, &from)?;
    kernel.set_memory(1, &to)?;
    queue.launch(&kernel, &[SIDE, SIDE], &[])?;
    let (buffer, mut words) = (context.empty_buffer(size_of::<Words>())?, [0; ITEMS]);
    queue.copy_image(&to, [SIDE, SIDE], &buffer)?;
    queue.read(&buffer, 0, &mut words)?;
    let mirrored = |i: usize| texels[i / SIDE * SIDE + (SIDE - i % SIDE).min(SIDE - 1)];
    let expected = (0..texels.len()).flat_map(mirrored).map(f32::to_bits);
    judge(&words, &expected.collect::<Vec<_>>())
}

fn speed(bench: &Bench) -> Result<Outcome> {
    const ITEMS: usize = 1 << 18;
    const MOST_BYTES: u64 = 64 << 20;
    let largest = bench
        .device
        .value::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
    let bytes = largest.min(MOST_BYTES) as usize;
    let (buffer, queue) = (bench.context.empty_buffer(bytes)?, &bench.queue);

    let kernel = bench.program.kernel("arithmetic")?;
    kernel.set_memory(0, &buffer)?;
    kernel.set_value(2, 0.5f32)?;
    let rounds = bench.rate(|rounds| {
        kernel.set_value(1, rounds)?;
        Ok(queue.launch(&kernel, &[ITEMS], &[GROUP])?)
    })?;
    let kernel = bench.program.kernel("copy")?;
    kernel.set_memory(0, &buffer)?;
    let copy = |_| queue.launch(&kernel, &[bytes / 32], &[]);
    let copies = bench.rate(|count| Ok((0..count).try_for_each(copy)?))?;
    let [flops, traffic] = [rounds * (32 * ITEMS) as f64, copies * bytes as f64].map(|x| x / 1e9);
    let text = format!("{flops:.1} GFLOPS in single precision, {traffic:.1} GB/s");
    Ok(Outcome::Measured(text))
}
