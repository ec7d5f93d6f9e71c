"""work.py APPLICATION [small]: times one application on the first OpenCL device, and adds its rows to rows.json.

The application chooses its own code paths and parameters.
"""

import ctypes
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

Step = Callable[[], Any]
SAMPLES = 5
# Applications print on standard output themselves.
ROWS = "rows.json"


def report(group: str, name: str, seconds: float, digest: float) -> None:
    """The digest sums up the results, and must agree between drivers."""
    with open(ROWS, "a") as rows:
        print(json.dumps([group, name, seconds, float(digest)]), file=rows)


def elapsed(*steps: Step) -> float:
    start = time.perf_counter()
    for step in steps:
        step()
    return time.perf_counter() - start


def per_step(step: Step, wait: Step, count: int) -> float:
    """The median of some runs of `count` steps, after one run to warm up."""
    runs = [elapsed(*[step] * count, wait) for _ in range(1 + SAMPLES)]
    return statistics.median(runs[1:]) / count


def new_queue() -> Any:
    cl = import_module("pyopencl")
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def noise(queue: Any, shape: tuple[int, ...], dtype: str) -> Any:
    values = import_module("numpy.random").default_rng(1).standard_normal(shape, "float32")
    return import_module("pyopencl.array").to_device(queue, values.astype(dtype))


def magnitude(array: Any) -> float:
    return float(abs(array.get()).mean(dtype="float64"))


def openmm(small: bool) -> None:
    """A step of Langevin dynamics in a cube of water."""
    mm, app = import_module("openmm"), import_module("openmm.app")
    field, box = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=mm.Vec3(1, 1, 1) * (2 if small else 7))
    kinds = {"pme": (app.PME, "single"), "mixed": (app.PME, "mixed"), "cutoff": (app.CutoffPeriodic, "single")}
    for name, (method, precision) in kinds.items():
        system = field.createSystem(box.topology, method, nonbondedCutoff=0.9, constraints=app.HBonds)
        dynamics = mm.LangevinMiddleIntegrator(300, 1, 0.002)
        settings = {"Precision": precision, "OpenCLPlatformIndex": "0", "DeviceIndex": "0", "UseCpuPme": "false"}
        start = time.perf_counter()
        context = mm.Context(system, dynamics, mm.Platform.getPlatformByName("OpenCL"), settings)
        context.setPositions(box.positions)
        forces = abs(context.getState(getForces=True).getForces(asNumpy=True)._value).mean()
        step, wait = partial(dynamics.step, 1), partial(context.getState, getEnergy=True)
        elapsed(step, wait)
        if name == "pme":
            report("first", "openmm", time.perf_counter() - start, forces)
        report("steady", f"openmm-{name}", per_step(step, wait, 1 if small else 200), forces)


def vkfft(small: bool) -> None:
    """Forward transforms. Where a shape has more dimensions than the transform, the first counts a batch."""
    plan_for, queue, first = import_module("pyvkfft.opencl").VkFFTApp, new_queue(), 0.0
    transforms = {
        "1d": (1, (4096, 4096), "complex64"),
        "3d": (3, (256, 256, 256), "complex64"),
        "mixed": (2, (3000, 3150), "complex64"),
        "prime": (1, (8192, 1009), "complex64"),
        "double": (2, (2048, 2048), "complex128"),
    }
    for name, (dimensions, shape, dtype) in transforms.items():
        signal = noise(queue, tuple(length // 64 for length in shape) if small else shape, dtype)
        spectrum = signal.copy()
        queue.finish()
        start = time.perf_counter()
        step = partial(
            plan_for(signal.shape, signal.dtype, queue, ndim=dimensions, inplace=False).fft, signal, spectrum
        )
        elapsed(step, queue.finish)
        first += time.perf_counter() - start
        report("steady", f"vkfft-{name}", per_step(step, queue.finish, 10), magnitude(spectrum))
    report("first", "vkfft", first, magnitude(spectrum))


def pyopencl(small: bool) -> None:
    """PyOpenCL's own algorithms, on 32 Mi integers and 64 Mi floats."""
    array, tools, scan, algorithm, random = (
        import_module(f"pyopencl.{name}") for name in ("array", "tools", "scan", "algorithm", "clrandom")
    )
    queue, count = new_queue(), 1 << (12 if small else 25)
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    keys = import_module("numpy.random").default_rng(1).integers(0, 1 << 16, count, "int32")
    keys, floats = array.to_device(queue, keys, allocator=pool), array.empty(queue, 2 * count, "float32")
    sums = array.empty_like(keys)
    start = time.perf_counter()
    scanner = scan.InclusiveScanKernel(queue.context, keys.dtype, "a^b", neutral="0")
    sorter = algorithm.RadixSort(queue.context, "int *a", key_expr="a[i]", sort_arg_names=["a"])
    generator = random.PhiloxGenerator(queue.context, seed=1)

    def draw() -> Any:
        generator.fill_normal(floats)
        return floats

    steps: dict[str, Step] = {
        "scan": lambda: scanner(keys, sums, allocator=pool),
        "sort": lambda: sorter(keys, key_bits=16, allocator=pool)[0][0],
        "random": draw,
        "dot": lambda: array.dot(floats, floats),
    }
    elapsed(*steps.values(), queue.finish)
    report("first", "pyopencl", time.perf_counter() - start, magnitude(sums))
    for name, step in steps.items():
        report("steady", f"pyopencl-{name}", per_step(step, queue.finish, 3), magnitude(step()))


def clblast(small: bool) -> None:
    """The square of a matrix, with the parameters that CLBlast chooses."""
    library, queue, first = ctypes.CDLL("libclblast.so.1"), new_queue(), 0.0
    row_major, as_is, size = 101, 111, ctypes.c_size_t
    for name, dtype, real, order in (
        ("Sgemm", "float32", ctypes.c_float, 4096),
        ("Dgemm", "float64", ctypes.c_double, 2048),
    ):
        order = 64 if small else order
        matrix, square = noise(queue, (order, order), dtype), noise(queue, (order, order), dtype)
        factor, product = ([ctypes.c_void_p(each.data.int_ptr), size(0), size(order)] for each in (matrix, square))
        arguments = [row_major, as_is, as_is, *[size(order)] * 3, real(1), *factor, *factor, real(0), *product]
        step = partial(library[f"CLBlast{name}"], *arguments, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None)
        start = time.perf_counter()
        if status := step():
            sys.exit(f"CLBlast{name} failed with {status}")
        queue.finish()
        first += time.perf_counter() - start
        report("steady", f"clblast-{name.lower()}", per_step(step, queue.finish, 3), magnitude(square))
    report("first", "clblast", first, magnitude(square))


def hashcat(small: bool) -> None:
    """The time of one hash in hashcat's own benchmark. Its self-test checks the results."""
    modes = {"md5crypt": 500, "bcrypt": 3200, "scrypt": 8900, "wpa": 22000}
    for name in list(modes)[: 1 if small else None]:
        options = (
            "-b -D1,2 --force --quiet --machine-readable --hwmon-disable --backend-ignore-cuda --backend-ignore-hip"
        )
        done = subprocess.run(["hashcat", f"-m{modes[name]}", *options.split()], capture_output=True, text=True)
        if done.returncode or "self-test failed" in done.stderr:
            sys.exit(f"hashcat's {name} failed: {done.stderr}")
        rate = float(done.stdout.rsplit(":", 1)[-1])
        report("steady", f"hashcat-{name}", 1 / rate if rate else math.inf, 1)


APPLICATIONS = {each.__name__: each for each in (openmm, vkfft, pyopencl, clblast, hashcat)}

if __name__ == "__main__":
    APPLICATIONS[sys.argv[1]](sys.argv[2:] == ["small"])
