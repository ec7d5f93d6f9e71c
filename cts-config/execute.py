"""Runs CTS programs, one process for each sub-test, so that a crash or a hang costs only that one."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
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
            listing = subprocess.run([self.programs / suite.program, "--list"], capture_output=True, text=True)
            names = re.findall(r"(?m)^\t(\S+)$", listing.stdout)
            if not names:
                raise Refusal(f"{suite.program} lists no sub-tests: {listing.stderr.strip()}")
        counted = [name for name in names if matches(name, suite.tests)]
        for pattern in patterns:
            if not any(matches(name, [pattern]) for name in counted):
                raise Refusal(f"no sub-test of {suite.name} matches {pattern!r}")
        return [Job(suite, name, arguments, len(names) == 1) for name in counted if matches(name, patterns)]

    def run(self, job: Job, limit: float) -> Outcome | None:
        """Runs one sub-test for at most `limit` seconds. Returns None if `stop` cut it short."""
        program, log = self.programs / job.suite.program, self.logs / f"{job.key}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="cts-") as scratch, log.open("wb") as output:
            report = Path(scratch, "results.json")
            # Some suites write to their working directory, and some look for their data there.
            for entry in program.parent.iterdir():
                if entry.is_dir():
                    Path(scratch, entry.name).symlink_to(entry)
            settings = {
                "CL_CONFORMANCE_RESULTS_FILENAME": str(report),
                "CL_PLATFORM_INDEX": str(self.device.platform_index),
            }
            with self.lock:
                if self.stopped:
                    return None
                child = subprocess.Popen(
                    [program, *job.arguments, *([] if job.alone else [job.test])],
                    cwd=scratch,
                    env=os.environ | settings,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                self.running.add(child)
            try:
                child.wait(limit)
                status = self.judge(job, child.returncode, report, log.read_text(errors="replace"))
            except subprocess.TimeoutExpired:
                kill(child)
                child.wait()
                status = "timeout"
            finally:
                with self.lock:
                    self.running.discard(child)
        if self.stopped and child.returncode == -signal.SIGKILL:
            return None
        return Outcome(status, round(time.monotonic() - start, 2))

    def judge(self, job: Job, code: int, report: Path, log: str) -> str:
        # The CTS may be linked to another loader than ours, and that may order the platforms differently.
        header = re.search(r"Compute Device Name = (.*), Compute Device Vendor = (.*?), Compute Device Version", log)
        if header and header.groups() != (self.device.name, self.device.vendor):
            raise Refusal(f"{job.key} ran on {header[1]!r} from {header[2]!r}, which is not the device meant")
        if code < 0:
            return "crash"
        if code > 0:
            return "fail"
        if not job.suite.harness:
            return "skip" if "Skipping test" in log else "pass"
        try:
            return str(json.loads(report.read_text())["results"][job.test])
        except (OSError, ValueError, KeyError):
            return "fail"

    def stop(self) -> None:
        with self.lock:
            self.stopped = True
            for child in self.running:
                kill(child)


def kill(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
