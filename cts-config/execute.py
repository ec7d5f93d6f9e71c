"""Runs CTS programs, several sub-tests to a process. A crash or a hang costs only the sub-test that was running."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from device import Device
from suites import Refusal, Suite, matches

GOOD = ("pass", "skip")


@dataclass(frozen=True)
class Job:
    suite: Suite
    test: str
    arguments: Sequence[str]
    # Whether the program has no other sub-test. It then runs without a name (`conversions` takes names
    # that are not sub-tests), and with the whole suite's time.
    alone: bool

    @property
    def key(self) -> str:
        return f"{self.suite.name}/{self.test}"


@dataclass(frozen=True)
class Outcome:
    status: str  # pass, skip, fail, crash or timeout
    seconds: float


Record = Callable[[Job, Outcome], None]


class Transcript:
    """Follows a process's output, in which the CTS announces each sub-test, and cuts it into their logs."""

    def __init__(self, batch: Sequence[Job], logs: Path, device: Device, record: Record) -> None:
        self.first, self.logs, self.device, self.record = batch[0], logs, device, record
        self.announcements = {f"{job.test}...".encode(): job for job in batch}
        self.current: Job | None = None
        # What was printed since the current sub-test began, and when that was.
        self.text, self.start = bytearray(), time.monotonic()
        self.concluded: dict[str, Outcome] = {}

    def follow(self, child: subprocess.Popen[bytes], limit: Callable[[Job], float]) -> bool:
        """Returns whether the process ended before a sub-test's time did."""
        assert child.stdout
        rest = b""

        def time_left() -> float:
            return max(0, self.start + limit(self.current or self.first) - time.monotonic())

        while (left := time_left()) and select.select([child.stdout], [], [], left)[0]:
            chunk = os.read(child.stdout.fileno(), 1 << 16)
            if not chunk:
                break
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                self.add(line)
        self.add(rest)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(time_left())
        return child.returncode is not None

    def add(self, line: bytes) -> None:
        # The CTS may be linked to another loader than ours, and that may order the platforms differently.
        header = re.match(rb"Compute Device Name = (.*), Compute Device Vendor = (.*?), Compute Device Version", line)
        if header and header.groups() != (self.device.name.encode(), self.device.vendor.encode()):
            raise Refusal(f"{self.first.suite.name} ran on something that is not the device meant: {line.decode()}")
        if job := self.announcements.pop(line, None):
            if self.current:
                self.conclude(self.current, self.printed_verdict(self.current.test))
                self.text, self.start = bytearray(), time.monotonic()
            self.current = job
        self.text += line + b"\n"

    def printed_verdict(self, test: str) -> str:
        """Stands unless the process lives to write its own list of verdicts."""
        words = re.findall(re.escape(test.encode()) + rb" (passed|FAILED|skipped|test not supported)", self.text)
        return {b"passed": "pass", b"FAILED": "fail"}.get(words[-1], "skip") if words else "fail"

    def conclude(self, job: Job, status: str) -> None:
        if earlier := self.concluded.get(job.test):
            outcome = Outcome(status, earlier.seconds)
        else:
            log = self.logs / f"{job.key}.log"
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(self.text)
            outcome = Outcome(status, round(time.monotonic() - self.start, 2))
        if outcome != earlier:
            self.concluded[job.test] = outcome
            self.record(job, outcome)


class Executor:
    def __init__(self, programs: Path, device: Device, logs: Path) -> None:
        self.programs, self.device, self.logs = programs, device, logs
        self.lock = threading.Lock()
        self.running: set[subprocess.Popen[bytes]] = set()
        self.stopped = False

    def jobs(self, suite: Suite, patterns: Sequence[str], arguments: Sequence[str]) -> list[Job]:
        """The suite's sub-tests that match the patterns, each of which must match one."""
        names = [suite.name]
        if suite.harness:
            listing = subprocess.run([self.programs / suite.program, suite.listing], capture_output=True, text=True)
            names = re.findall(r"(?m)^\t(\S+)$", listing.stdout)
            if not names:
                raise Refusal(f"{suite.program} lists no sub-tests: {listing.stderr.strip()}")
        counted = [name for name in names if matches(name, suite.tests)]
        for pattern in patterns:
            if not any(matches(name, [pattern]) for name in counted):
                raise Refusal(f"no sub-test of {suite.name} matches {pattern!r}")
        return [Job(suite, name, arguments, len(names) == 1) for name in counted if matches(name, patterns)]

    def run(self, batch: Sequence[Job], limit: Callable[[Job], float], record: Record) -> None:
        """Runs sub-tests of one suite, each for at most its `limit` in seconds, until `stop` is called."""
        while batch and not self.stopped:
            if limit(batch[0]) <= 0:
                for job in batch:
                    record(job, Outcome("timeout", 0))
                return
            transcript = Transcript(batch, self.logs, self.device, record)
            ending, verdicts = self.run_process(batch, limit, transcript)
            if self.stopped and ending:
                return
            if not ending:
                for job in batch:
                    transcript.conclude(job, verdicts.get(job.test, "fail"))
                return
            if verdicts and len(batch) > 1:
                # It ran them all and then ended badly. Halving finds those that are to blame.
                self.run(batch[::2], limit, record)
                batch = batch[1::2]
                continue
            for job in [transcript.current] if transcript.current else batch:
                transcript.conclude(job, ending)
            batch = [job for job in batch if job.test not in transcript.concluded]

    def run_process(
        self, batch: Sequence[Job], limit: Callable[[Job], float], transcript: Transcript
    ) -> tuple[str | None, dict[str, str]]:
        """Returns what was wrong with the way it ended, if anything, and the verdicts that it wrote at the end."""
        first = batch[0]
        program = self.programs / first.suite.program
        with tempfile.TemporaryDirectory(prefix="cts-") as scratch:
            report = Path(scratch, "results.json")
            # Some suites write to their working directory, and some look for their data there.
            for entry in program.parent.iterdir():
                if entry.is_dir():
                    Path(scratch, entry.name).symlink_to(entry)
            command = [str(program), *first.arguments, *(job.test for job in batch if not job.alone)]
            with self.process(command, scratch, report) as child:
                in_time = transcript.follow(child, limit)
            verdicts = json.loads(report.read_text())["results"] if report.exists() else {}
        if not first.suite.harness:
            verdicts = {first.test: "skip" if b"Skipping test" in transcript.text else "pass"}
        if not in_time:
            return "timeout", verdicts
        if child.returncode < 0:
            return "crash", verdicts
        is_explained = verdicts and (child.returncode == 0 or "fail" in verdicts.values())
        return None if is_explained else "fail", verdicts

    @contextlib.contextmanager
    def process(self, command: list[str], directory: str, report: Path) -> Iterator[subprocess.Popen[bytes]]:
        settings = {
            "CL_CONFORMANCE_RESULTS_FILENAME": str(report),
            "CL_PLATFORM_INDEX": str(self.device.platform_index),
        }
        with subprocess.Popen(
            command,
            cwd=directory,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as child:
            with self.lock:
                self.running.add(child)
                if self.stopped:
                    kill(child)
            try:
                yield child
            finally:
                with self.lock:
                    self.running.discard(child)
                    if child.returncode is None:
                        kill(child)

    def stop(self) -> None:
        with self.lock:
            self.stopped = True
            for child in self.running:
                kill(child)


def kill(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
