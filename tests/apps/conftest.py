"""Runs applications under `clast trace`. The trace shows whether they used the device or fell back to the CPU."""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

CLAST = Path(os.environ["CLTEST_BUILD"], "clast")
# For each application, the seconds in clast's compiler and in making Vulkan pipelines.
BUILD_TIMES = defaultdict(Counter)


@dataclass
class Run:
    output: str
    # How often each kernel ran on the device, and each OpenCL function was called.
    kernels: Counter
    calls: Counter


class Home:
    """A working and home directory, with empty caches."""

    def __init__(self, path, build_times):
        self.path, self.build_times = path, build_times

    def run(self, *command, on_device=True, statuses=(0,), excused="", **variables):
        """Fails on an error in clast's log, a failed build or launch, or kernels that belie `on_device`."""
        # hashcat takes the home directory from the user's account, so HOME is not enough.
        places = {f"XDG_{kind}_HOME": str(self.path / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
        environment = os.environ | places | {"HOME": str(self.path), "CLAST_LOG": "warn"} | variables
        done = subprocess.run(
            [CLAST, "trace", "-o", "trace.json", "--", *map(str, command)],
            cwd=self.path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=3600,
        )
        print(done.stdout[-20000:])
        assert done.returncode in statuses
        failures = (
            "error",
            "warn: clBuildProgram",
            "warn: clCompileProgram",
            "warn: clLinkProgram",
            "warn: clEnqueueND",
        )
        log = done.stdout.replace(excused, "")
        assert not [failure for failure in failures if f"clast: {failure}" in log]
        events = json.loads((self.path / "trace.json").read_text())
        kernels, calls = (Counter(e["name"] for e in events if e.get("cat") == kind) for kind in ("kernel", "api"))
        for event in (e for e in events if e.get("cat") == "build"):
            self.build_times["pipelines" if "pipeline" in event["name"] else "compiler"] += event["dur"] / 1e6
        assert on_device in (None, bool(kernels))
        return Run(done.stdout, kernels, calls)

    def python(self, program, *arguments, environment=None, **variables):
        """Runs a file of programs/, in the Python environment of that name if the application has its own."""
        python = Path(os.environ[f"CLTEST_{environment}"], "bin/python") if environment else sys.executable
        return self.run(python, "-B", Path(__file__).with_name("programs") / program, *arguments, **variables)


@pytest.fixture
def home(tmp_path, request):
    return Home(tmp_path, BUILD_TIMES[request.path.stem.removeprefix("test_")])


def pytest_terminal_summary(terminalreporter):
    for name, times in BUILD_TIMES.items():
        line = f"{name}: {times['compiler']:.2f} s in clast's compiler, {times['pipelines']:.2f} s making pipelines"
        terminalreporter.write_line(line)
