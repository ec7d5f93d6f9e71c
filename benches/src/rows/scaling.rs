//! How costs grow. These rows come in pairs, to be compared on one platform, or have a fixed bound.

use std::sync::Barrier;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::host::{child, expect};
use super::{Bench, FEW, Prepare, Prepared, Row, Unit, time};

pub const fn row(
    name: &'static str,
    unit: Unit,
    prepare: Prepare,
    description: &'static str,
) -> Row {
    Row {
        group: "scaling",
        name,
        description,
        unit,
        target: None,
        prepare,
    }
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("objects-1k", Unit::Seconds, |bench| among_objects(bench, 1000), "one enqueue, with 1,000 buffers alive"),
    row("objects-100k", Unit::Seconds, |bench| among_objects(bench, 100_000), "one enqueue, with 100,000 buffers alive"),
    row("queued-1k", Unit::Seconds, |bench| behind(bench, 1000), "one enqueue, behind 1,000 waiting commands"),
    row("queued-100k", Unit::Seconds, |bench| behind(bench, 100_000), "one enqueue, behind 100,000 waiting commands"),
    row("retain-1", Unit::Seconds, |bench| retain(bench, 1), "a retain and a release, on one thread"),
    row("retain-8", Unit::Seconds, |bench| retain(bench, 8), "the same on each of 8 threads (or all cores), with an object each"),
    row("waiters-8", Unit::Seconds, |bench| waiters(bench, 8), "CPU time for a launch and a finish, on each of 8 threads with a queue each"),
    row("waiters-256", Unit::Seconds, |bench| waiters(bench, 256), "the same on 256 threads"),
    row("idle-cpu", Unit::Cores, idle, "CPU used by an idle context"),
    row("wait-cpu", Unit::Cores, long_wait, "CPU used while waiting 200 ms for a kernel"),
    row("memory", Unit::Bytes, |_| memory("VmRSS:"), "a process's resident memory after a small kernel"),
    row("memory-anonymous", Unit::Bytes, |_| memory("RssAnon:"), "the part of that which is not libraries or device mappings"),
];

fn among_objects(bench: &Bench, count: usize) -> Prepared<'_> {
    let make = |_| bench.context.buffer(&[0u32; FEW]);
    let objects = (0..bench.size(count, count / 100))
        .map(make)
        .collect::<Result<Vec<_>, _>>()?;
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    let (launches, mut total) = (bench.size(1000, 10), 0);
    Ok(Box::new(move || {
        let _alive = &objects;
        let seconds =
            time(|| (0..launches).try_for_each(|_| bench.queue.launch(&kernel, &[FEW], &[])))?;
        total += launches as u32;
        expect(bench, &buffer, total)?;
        Ok(seconds / launches as f64)
    }))
}

fn behind(bench: &Bench, count: usize) -> Prepared<'_> {
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    let (waiting, timed, mut total) = (bench.size(count, count / 100), bench.size(500, 10), 0);
    Ok(Box::new(move || {
        let enqueue = |count| (0..count).try_for_each(|_| bench.queue.launch(&kernel, &[FEW], &[]));
        let gate = bench.context.user_event()?;
        bench.queue.wait_for(&gate)?;
        enqueue(waiting)?;
        let seconds = time(|| enqueue(timed))?;
        gate.complete()?;
        total += (waiting + timed) as u32;
        expect(bench, &buffer, total)?;
        Ok(seconds / timed as f64)
    }))
}

fn retain(bench: &Bench, threads: usize) -> Prepared<'_> {
    let threads = threads.min(thread::available_parallelism()?.get());
    let mut buffers = (0..threads)
        .map(|_| bench.context.empty_buffer(4))
        .collect::<Result<Vec<_>, _>>()?;
    let pairs = bench.size(200_000, 1000);
    Ok(Box::new(move || {
        let start = &Barrier::new(threads);
        thread::scope(|scope| {
            let workers = Vec::from_iter(buffers.iter_mut().map(|buffer| {
                scope.spawn(move || {
                    start.wait();
                    time(|| (0..pairs).try_for_each(|_| buffer.retain().map(drop)))
                })
            }));
            let times = workers
                .into_iter()
                .map(|worker| worker.join().ok().context("a thread panicked")?);
            Ok(times.sum::<Result<f64>>()? / (threads * pairs) as f64)
        })
    }))
}

fn waiters(bench: &Bench, threads: usize) -> Prepared<'_> {
    let program = bench.small_program(1)?;
    let equip = |_| {
        let (kernel, buffer) = bench.kernel_on_zeros(&program, "increment")?;
        Ok((bench.context.queue(0)?, kernel, buffer))
    };
    let mut kits = (0..threads).map(equip).collect::<Result<Vec<_>>>()?;
    let (each, mut total) = (bench.size(25_600, 256) / threads, 0);
    Ok(Box::new(move || {
        // Starting and ending the threads is left out.
        let (barrier, mut seconds) = (&Barrier::new(threads + 1), 0.0);
        thread::scope(|scope| {
            let workers = Vec::from_iter(kits.iter_mut().map(|(queue, kernel, _)| {
                scope.spawn(move || {
                    barrier.wait();
                    let outcome = (0..each).try_for_each(|_| {
                        queue.launch(kernel, &[FEW], &[])?;
                        queue.finish()
                    });
                    barrier.wait();
                    outcome
                })
            }));
            barrier.wait();
            let before = cpu_seconds();
            barrier.wait();
            seconds = cpu_seconds() - before;
            (workers.into_iter()).try_for_each(|worker| {
                anyhow::Ok(worker.join().ok().context("a thread panicked")??)
            })
        })?;
        total += each as u32;
        (kits.iter()).try_for_each(|(_, _, buffer)| expect(bench, buffer, total))?;
        Ok(seconds / (each * threads) as f64)
    }))
}

/// The processor time that this process has used.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The cores that this process keeps busy during `work`.
fn cpu_share(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = cpu_seconds();
    let seconds = time(work)?;
    Ok((cpu_seconds() - before) / seconds)
}

fn idle(bench: &Bench) -> Prepared<'_> {
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    bench.queue.launch(&kernel, &[FEW], &[])?;
    expect(bench, &buffer, 1)?;
    let pause = Duration::from_millis(bench.size(200, 5) as u64);
    Ok(Box::new(move || {
        cpu_share(|| {
            thread::sleep(pause);
            Ok(())
        })
    }))
}

fn long_wait(bench: &Bench) -> Prepared<'_> {
    let spinner = bench.spinner(if bench.small { 0.005 } else { 0.2 })?;
    Ok(Box::new(move || {
        let (kernel, _buffer) = &spinner;
        bench.queue.launch(kernel, &[FEW], &[])?;
        cpu_share(|| Ok(bench.queue.finish()?))
    }))
}

/// One field of the status that [`report_memory`] prints in a new process, which runs only once.
fn memory(field: &str) -> Prepared<'static> {
    let output = child("first-kernel")?.spawn()?.wait_with_output()?;
    ensure!(
        output.status.success(),
        "the process failed ({})",
        output.status
    );
    let bytes = status_bytes(&String::from_utf8_lossy(&output.stdout), field)?;
    Ok(Box::new(move || Ok(bytes)))
}

/// A size in the text of `/proc/PID/status`.
pub fn status_bytes(status: &str, field: &str) -> Result<f64> {
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    Ok(value.context("no such field")?.trim().parse::<f64>()? * 1024.0)
}

pub fn report_memory(bench: &Bench) -> Result<()> {
    let (kernel, buffer) = bench.small_kernel("increment", 1)?;
    bench.queue.launch(&kernel, &[FEW], &[])?;
    expect(bench, &buffer, 1)?;
    println!("ready");
    print!("{}", fs::read_to_string("/proc/self/status")?);
    Ok(())
}
