//! The work that is measured. In every row, less is better.

mod host;
mod kernels;
mod opengl;
mod pointers;
mod queues;
mod scaling;
mod small;

use std::time::Instant;

use anyhow::Result;
use clast_client::{Context, Device, Kernel, Memory, Platform, Program, Queue, cl};
use serde::Serialize;

pub use self::scaling::report_memory;
pub use self::small::{report_growth, small_map, small_svm};
use crate::digest::Digest;

/// The group whose speeds have a geometric mean.
pub const KERNELS: &str = "kernels";

#[derive(Serialize)]
pub struct Row {
    pub group: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub unit: Unit,
    /// The least speed that clast aims at, against a vendor's driver.
    pub target: Option<f64>,
    #[serde(skip)]
    pub prepare: Prepare,
}

type Prepare = fn(&Bench) -> Prepared<'_>;
type Prepared<'a> = Result<Box<dyn Work + 'a>>;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Seconds,
    /// CPU time over elapsed time.
    Cores,
    Bytes,
}

pub fn all() -> impl Iterator<Item = &'static Row> {
    [
        kernels::ROWS,
        kernels::PATTERNS,
        host::ROWS,
        scaling::ROWS,
        small::ROWS,
        queues::ROWS,
        opengl::ROWS,
        pointers::ROWS,
    ]
    .into_iter()
    .flatten()
}

/// A row that is ready to be sampled.
pub trait Work {
    fn sample(&mut self) -> Result<f64>;

    fn output(&mut self) -> Result<Digest> {
        Ok(Digest::None)
    }
}

impl<F: FnMut() -> Result<f64>> Work for F {
    fn sample(&mut self) -> Result<f64> {
        self()
    }
}

/// The device lacks this feature.
#[derive(Debug, thiserror::Error)]
#[error("needs {0}")]
pub struct Unsupported(pub &'static str);

pub struct Bench {
    pub platform: Platform,
    pub device: Device,
    pub queue: Queue,
    pub context: Context,
    pub small: bool,
}

impl Bench {
    fn size(&self, full: usize, small: usize) -> usize {
        if self.small { small } else { full }
    }

    fn with_new_context(&self) -> Result<Self> {
        let context = self.device.context()?;
        Ok(Self {
            queue: context.queue(0)?,
            context,
            ..*self
        })
    }

    fn require(&self, extension: &'static str) -> Result<()> {
        let extensions = self.device.text(cl::CL_DEVICE_EXTENSIONS)?;
        match extensions.split(' ').any(|name| name == extension) {
            true => Ok(()),
            false => Err(Unsupported(extension).into()),
        }
    }

    fn small_program(&self, step: u32) -> Result<Program> {
        let source = format!(
            "#define STEP {step}u\n{}",
            include_str!("../../kernels/small.cl")
        );
        Ok(self.context.build(&source)?)
    }

    /// A kernel of `small.cl`, with a new buffer of [`FEW`] zeros as its first argument.
    fn small_kernel(&self, name: &str, step: u32) -> Result<(Kernel, Memory)> {
        self.kernel_on_zeros(&self.small_program(step)?, name)
    }

    fn kernel_on_zeros(&self, program: &Program, name: &str) -> Result<(Kernel, Memory)> {
        let kernel = program.kernel(name)?;
        let buffer = self.context.buffer(&[0u32; FEW])?;
        kernel.set_memory(0, &buffer)?;
        Ok((kernel, buffer))
    }

    /// The `spin` kernel, set to run for about this long.
    fn spinner(&self, seconds: f64) -> Result<(Kernel, Memory)> {
        let (kernel, buffer) = self.small_kernel("spin", 0)?;
        let run = |rounds: u32| {
            kernel.set_value(1, rounds)?;
            time(|| {
                self.queue
                    .launch(&kernel, &[FEW], &[])
                    .and_then(|()| self.queue.finish())
            })
        };
        run(1)?;
        const TRIAL_ROUNDS: u32 = 1 << 19;
        let rounds = f64::from(TRIAL_ROUNDS) * seconds / run(TRIAL_ROUNDS)?;
        kernel.set_value(1, rounds as u32)?;
        Ok((kernel, buffer))
    }
}

/// The work-items of a kernel that should take no time.
const FEW: usize = 64;

/// The seconds that `work` takes.
fn time<E: Into<anyhow::Error>>(work: impl FnOnce() -> Result<(), E>) -> Result<f64> {
    let start = Instant::now();
    work().map_err(Into::into)?;
    Ok(start.elapsed().as_secs_f64())
}

/// Seeded, so that both platforms get the same.
fn random_words(count: usize, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..)).collect()
}
