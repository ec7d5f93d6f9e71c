//! What many small allocations cost, in time and in memory.

use std::any::Any;
use std::fs;

use anyhow::{Context, Result, ensure};
use clast_client::cl;

use super::host::child;
use super::scaling::{row, status_bytes};
use super::{Bench, Prepared, Row, Unit, Unsupported, time};

const COUNT: usize = 10_000;
const BYTES: usize = 64;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("small-svm", Unit::Seconds, |bench| seconds(bench, small_svm), "allocate and free 64 bytes of SVM, 10,000 at a time"),
    row("small-svm-memory", Unit::Bytes, |bench| memory(bench, small_svm, "small-svm"), "the host's resident memory for each of those, once written"),
    row("small-map", Unit::Seconds, |bench| seconds(bench, small_map), "create, map, unmap and release a 64-byte buffer, 10,000 at a time"),
    row("small-map-memory", Unit::Bytes, |bench| memory(bench, small_map, "small-map"), "the host's resident memory for each of those"),
];

/// Makes one allocation, and writes to it if it is asked to.
pub type Make = fn(&Bench, write: bool) -> Result<Box<dyn Any>>;

pub fn small_svm(bench: &Bench, write: bool) -> Result<Box<dyn Any>> {
    let Some(mut shared) = bench.context.shared_memory(BYTES)? else {
        let offered = bench.device.value::<u64>(cl::CL_DEVICE_SVM_CAPABILITIES);
        ensure!(offered.unwrap_or(0) == 0, "clSVMAlloc failed");
        return Err(Unsupported("shared virtual memory").into());
    };
    if write {
        bench.queue.fill_shared_on_host(&mut shared, 1)?;
    }
    Ok(Box::new(shared))
}

pub fn small_map(bench: &Bench, _: bool) -> Result<Box<dyn Any>> {
    let buffer = bench.context.empty_buffer(BYTES)?;
    bench.queue.fill_on_host(&buffer, BYTES, 1)?;
    Ok(Box::new(buffer))
}

fn many(bench: &Bench, make: Make, count: usize, write: bool) -> Result<Vec<Box<dyn Any>>> {
    let made = (0..count).map(|_| make(bench, write)).collect();
    bench.queue.finish()?;
    made
}

fn seconds(bench: &Bench, make: Make) -> Prepared<'_> {
    many(bench, make, 1, false)?;
    let count = bench.size(COUNT, 100);
    Ok(Box::new(move || {
        Ok(time(|| many(bench, make, count, false).map(drop))? / count as f64)
    }))
}

/// What [`report_growth`] prints in a new process, which has no freed memory to reuse.
fn memory(bench: &Bench, make: Make, role: &str) -> Prepared<'static> {
    many(bench, make, 1, false)?;
    let mut command = child(role)?;
    command.args(bench.small.then_some("--small"));
    let output = command.spawn()?.wait_with_output()?;
    let bytes = String::from_utf8_lossy(&output.stdout).trim().parse();
    let bytes: f64 = bytes.with_context(|| format!("the process failed ({})", output.status))?;
    Ok(Box::new(move || Ok(bytes)))
}

pub fn report_growth(bench: &Bench, make: Make) -> Result<()> {
    let resident = || status_bytes(&fs::read_to_string("/proc/self/status")?, "VmRSS:");
    let (_first, count) = (many(bench, make, 1, true)?, bench.size(COUNT, 1000));
    let before = resident()?;
    let _all = many(bench, make, count, true)?;
    println!("{}", (resident()? - before) / count as f64);
    Ok(())
}
