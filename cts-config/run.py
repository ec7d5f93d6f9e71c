#!/usr/bin/env -S python3 -B
"""Runs an already built Khronos OpenCL CTS and compares the results with those expected.

Exit status: 0 if all is as expected, 1 if something changed, 2 if the run was refused,
3 if nothing changed but some sub-tests were not run.
"""

import argparse
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import groupby
from pathlib import Path

from device import find_device
from execute import Executor, Job, Outcome
from results import Expected, Results
from suites import Refusal, load_suites, matches, select

HERE = Path(__file__).resolve().parent


class Parser(argparse.ArgumentParser):
    def convert_arg_line_to_args(self, arg_line: str) -> list[str]:
        return arg_line.partition("#")[0].split()


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__, fromfile_prefix_chars="@")
    add = parser.add_argument
    add("cts", type=Path, help="the CTS's build directory, or the test_conformance in it")
    add("selectors", nargs="*", metavar="WHAT", help="GROUP, SUITE, SUITE/TEST (with wildcards) or @LIST; default: all")
    add("--exclude", action="append", default=[], metavar="WHAT", help="leave these out")
    add("--platform", default="clast", help="the name of the platform to test (default: %(default)s)")
    add("--expected", metavar="NAME", help="a file, or the name of one in expected/; default: nothing may fail")
    add("--update", action="store_true", help="write this run's results to the --expected file")
    add("--out", type=Path, default=Path("target/cts"), help="where results and logs go (default: %(default)s)")
    add("--resume", action="store_true", help="keep the results in --out, and run only the rest")
    add("--retry", action="store_true", help="as --resume, but run the failures again too")
    add("-j", "--jobs", type=int, default=os.cpu_count(), help="processes at a time (default: %(default)s)")
    add("--batch", type=int, default=32, metavar="N", help="the most sub-tests in a process (default: %(default)s)")
    add("--test-limit", type=float, default=1800, metavar="S", help="seconds for a sub-test (default: %(default)s)")
    add("--suite-limit", type=float, default=14400, metavar="S", help="seconds for a suite (default: %(default)s)")
    add("--budget", type=float, metavar="S", help="stop after this many seconds; --resume does the rest")
    add("--suites", type=Path, default=HERE / "suites.toml", metavar="FILE", help="another list of suites")
    options = parser.parse_intermixed_args()
    if min(options.jobs, options.batch) < 1:
        parser.error("--jobs and --batch must be at least 1")
    if options.update and not options.expected:
        parser.error("--update needs --expected")
    if options.expected:
        named = HERE / "expected" / f"{options.expected}.json"
        options.expected = named if named.exists() else Path(options.expected)
    return options


def batches(jobs: list[Job], size: int) -> Iterator[list[Job]]:
    """Deals each suite's sub-tests out in turn, since neighbours tend to take equally long."""
    for _, group in groupby(jobs, lambda job: job.suite.name):
        suite = list(group)
        count = math.ceil(len(suite) / size)
        yield from (suite[first::count] for first in range(count))


def run_jobs(jobs: list[Job], executor: Executor, results: Results, options: argparse.Namespace) -> None:
    start, done, lock = time.monotonic(), set(), threading.Lock()

    def limit(job: Job) -> float:
        left: float = options.suite_limit - results.seconds(job.suite.name)
        return left if job.alone else min(left, float(options.test_limit))

    def record(job: Job, outcome: Outcome) -> None:
        with lock:
            results.add(job, outcome)
            done.add(job.key)
            progress = f"[{len(done)}/{len(jobs)}, {time.monotonic() - start:.0f} s]"
            print(f"{progress} {outcome.status} {job.key} ({outcome.seconds:.1f} s)", flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ThreadPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(executor.run, batch, limit, record) for batch in batches(jobs, options.batch)]
        try:
            for future in as_completed(futures, options.budget):
                future.result()
        except (TimeoutError, KeyboardInterrupt):
            print("stopped; --resume runs the rest")
        finally:
            executor.stop()


def main() -> int:
    options = parse_arguments()
    programs = options.cts.resolve()
    if (programs / "test_conformance").is_dir():
        programs /= "test_conformance"
    suites = load_suites(options.suites)
    chosen = select(suites, options.selectors)
    excluded = {suite.name: tests for suite, tests in select(suites, options.exclude)} if options.exclude else {}
    device = find_device(options.platform)
    print(f"{device.platform} {device.driver} on {device.name}", flush=True)
    expected = Expected(options.expected, device)
    options.out.mkdir(parents=True, exist_ok=True)
    results = Results(options.out / "results.json", device, options.resume or options.retry)
    executor = Executor(programs, device, options.out / "logs")

    jobs, unbuilt, vanished = [], [], []
    for suite, patterns in chosen:
        left_out = excluded.get(suite.name, [])
        if "*" in left_out:
            continue
        if not (programs / suite.program).exists():
            unbuilt.append(f"{suite.name}: {programs / suite.program} is not built")
            continue
        found = executor.jobs(suite, patterns, [*suite.arguments, *expected.arguments(suite.name)])
        if "*" in patterns:
            vanished += expected.vanished(suite.name, found)
        jobs += [job for job in found if not matches(job.test, left_out)]
    if options.retry:
        results.forget_failures(jobs)
    run_jobs([job for job in jobs if job.key not in results.outcomes], executor, results, options)

    statuses = results.statuses(jobs)
    if options.update:
        expected.update(statuses, vanished)
        vanished = []
    changes = expected.changes(statuses) + [f"{key}: expected, but the CTS has no such sub-test" for key in vanished]
    notes = [f"UNEXPECTED {change}" for change in changes] + [f"NOT RUN {line}" for line in unbuilt]
    notes += [f"NO REASON GIVEN for the expected failure {key}" for key in expected.unexplained()]
    summary = results.table(jobs) + "".join(f"\n{note}" for note in notes)
    (options.out / "summary.md").write_text(summary + "\n")
    print(f"\n{summary}\nResults and logs are in {options.out}")
    if changes:
        return 1
    return 3 if unbuilt or len(statuses) < len(jobs) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Refusal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
