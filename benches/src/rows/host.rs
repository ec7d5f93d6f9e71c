//! What a driver costs around its kernels. Each row checks its own results.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clast_client::Memory;

use super::{Bench, FEW, Prepare, Prepared, Row, Unit, random_words, time};

const fn row(name: &'static str, target: f64, prepare: Prepare, description: &'static str) -> Row {
    Row {
        group: "host",
        name,
        description,
        unit: Unit::Seconds,
        target: Some(target),
        prepare,
    }
}

pub const ROWS: &[Row] = &[
    row(
        "write",
        2.5,
        write,
        "write 256 MiB from ordinary host memory",
    ),
    row("read", 2.5, read, "read 256 MiB into ordinary host memory"),
    row("copy", 0.85, copy, "copy 256 MiB within the device"),
    row(
        "launch-chain",
        1.2,
        launch_chain,
        "per launch, in a chain of 2,000 on one buffer",
    ),
    row("launch-finish", 0.8, launch_finish, "launch, then finish"),
    row("launch-read", 0.8, launch_read, "launch, then read 4 bytes"),
    row(
        "buffer-cycle",
        1.0,
        buffer_cycle,
        "create a 1 MiB buffer, run a kernel on it, read 4 bytes, release it",
    ),
    row(
        "new-program",
        2.0,
        new_program,
        "from the source of a new small program to its first result",
    ),
    row(
        "same-program",
        1.0,
        same_program,
        "the same, for a source that was built before",
    ),
    row(
        "first-context",
        1.0,
        |_| until_ready("first-context"),
        "from starting a process to its first context",
    ),
    row(
        "first-result",
        1.0,
        |_| until_ready("first-kernel"),
        "from starting a process to the result of a small program that was built before",
    ),
];

/// Requires that the buffer starts with this word.
pub fn expect(bench: &Bench, buffer: &Memory, expected: u32) -> Result<()> {
    let mut word = [0u32];
    bench.queue.read(buffer, 0, &mut word)?;
    ensure!(word[0] == expected, "read {}, not {expected}", word[0]);
    Ok(())
}

/// Times the write or the read of a round trip.
fn transfer(bench: &Bench, timed: fn(write: f64, read: f64) -> f64) -> Prepared<'_> {
    let mut data = random_words(bench.size(64 << 20, 64 << 10), 0);
    let mut copy = vec![1; data.len()];
    let buffer = bench.context.empty_buffer(size_of_val(&data[..]))?;
    Ok(Box::new(move || {
        data.iter_mut()
            .step_by(1021)
            .for_each(|word| *word = word.wrapping_add(1));
        // A blocking write may return once it has taken the data.
        let write = time(|| {
            bench
                .queue
                .write(&buffer, &data)
                .and_then(|()| bench.queue.finish())
        })?;
        let read = time(|| bench.queue.read(&buffer, 0, &mut copy))?;
        ensure!(copy == data, "read something else than was written");
        Ok(timed(write, read))
    }))
}

fn write(bench: &Bench) -> Prepared<'_> {
    transfer(bench, |write, _| write)
}

fn read(bench: &Bench) -> Prepared<'_> {
    transfer(bench, |_, read| read)
}

fn copy(bench: &Bench) -> Prepared<'_> {
    const COPIES: u32 = 10;
    let data = random_words(bench.size(64 << 20, 64 << 10), 0);
    let bytes = size_of_val(&data[..]);
    let (from, to) = (
        bench.context.buffer(&data)?,
        bench.context.empty_buffer(bytes)?,
    );
    let mut copy = vec![1; data.len()];
    Ok(Box::new(move || {
        let seconds = time(|| {
            (0..COPIES).try_for_each(|_| bench.queue.copy(&from, &to, bytes))?;
            bench.queue.finish()
        })?;
        bench.queue.read(&to, 0, &mut copy)?;
        ensure!(copy == data, "the copy differs");
        Ok(seconds / f64::from(COPIES))
    }))
}

/// Times launches that each add 1 to a word, with `after` called after each and given their number.
fn launches(
    bench: &Bench,
    count: usize,
    after: fn(&Bench, &Memory, u32) -> Result<()>,
) -> Prepared<'_> {
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    let (count, mut total) = (bench.size(count, 20), 0);
    Ok(Box::new(move || {
        let seconds = time(|| {
            for _ in 0..count {
                bench.queue.launch(&kernel, &[FEW], &[])?;
                total += 1;
                after(bench, &buffer, total)?;
            }
            anyhow::Ok(bench.queue.finish()?)
        })?;
        expect(bench, &buffer, total)?;
        Ok(seconds / count as f64)
    }))
}

fn launch_chain(bench: &Bench) -> Prepared<'_> {
    launches(bench, 2000, |_, _, _| Ok(()))
}

fn launch_finish(bench: &Bench) -> Prepared<'_> {
    launches(bench, 1000, |bench, _, _| Ok(bench.queue.finish()?))
}

fn launch_read(bench: &Bench) -> Prepared<'_> {
    launches(bench, 1000, expect)
}

fn buffer_cycle(bench: &Bench) -> Prepared<'_> {
    let kernel = bench.small_kernel("spin", 0)?.0;
    kernel.set_value(1, 0u32)?;
    let count = bench.size(200, 5);
    let cycle = move || {
        let buffer = bench.context.empty_buffer(1 << 20)?;
        kernel.set_memory(0, &buffer)?;
        bench.queue.launch(&kernel, &[1 << 18], &[])?;
        let mut word = [0u32];
        bench.queue.read(&buffer, 4 * 1234, &mut word)?;
        ensure!(word == [1234], "read {word:?}, not 1234");
        Ok(())
    };
    Ok(Box::new(move || {
        Ok(time(|| (0..count).try_for_each(|_| cycle()))? / count as f64)
    }))
}

fn source_to_result(bench: &Bench, step: u32) -> Result<f64> {
    time(|| {
        let (kernel, buffer) = bench.small_kernel("increment", step)?;
        bench.queue.launch(&kernel, &[FEW], &[])?;
        expect(bench, &buffer, step)
    })
}

fn new_program(bench: &Bench) -> Prepared<'_> {
    // The constant reaches the machine code, so no cache at any level has seen the program.
    Ok(Box::new(|| source_to_result(bench, fastrand::u32(..))))
}

fn same_program(bench: &Bench) -> Prepared<'_> {
    Ok(Box::new(|| source_to_result(bench, 42)))
}

/// This program in another role, on the same platform.
pub fn child(role: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["--role", role])
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    Ok(command)
}

/// Times a new process until it says that it is ready.
fn until_ready(role: &'static str) -> Prepared<'static> {
    Ok(Box::new(move || {
        let start = std::time::Instant::now();
        let mut process = child(role)?.spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no output")?).lines();
        let is_ready = lines.any(|line| line.is_ok_and(|line| line == "ready"));
        let seconds = start.elapsed().as_secs_f64();
        let status = process.wait()?;
        ensure!(
            is_ready && status.success(),
            "the process failed ({status})"
        );
        Ok(seconds)
    }))
}
