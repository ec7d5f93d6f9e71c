#!/usr/bin/env -S python3 -B
"""Measures how clast-cc's processor time and memory grow when a kernel gets ten times as large."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def repeat(count: int, line: Callable[[int], str]) -> str:
    return "".join(f"{line(index)}\n" for index in range(count))


def kernel(body: str, helpers: str = "") -> str:
    start = "kernel void k(global uint *p, global float *q, int n) { uint a = p[0]; float x = q[0];"
    return f"{helpers}{start}\n{body}p[0] = a; q[0] = x; }}\n"


def step(index: int) -> str:
    return f"a = (a ^ a >> {index % 13 + 3}) * {2 * index + 3}; x += a;"


def switch(count: int, case: Callable[[int], str]) -> str:
    return kernel("switch (n) {" + repeat(count, lambda i: f"case {i}: {case(i)}") + "}")


KINDS: dict[str, Callable[[int], str]] = {
    "arithmetic": lambda n: kernel(repeat(n, lambda i: f"a = rotate(a * a, {i % 31 + 1}u) ^ {i};")),
    "memory": lambda n: kernel(repeat(n, lambda i: f"q[a + {i}] = p[a + {i * 7 % n}] * q[a + {i // 2}];")),
    "branches": lambda n: kernel(repeat(n, lambda i: f"if (a & {1 << i % 30}) p[{i}] = a; else a += p[{i}];")),
    "loops": lambda n: kernel(repeat(n, lambda i: f"for (int i = 0; i < n; i++) a = a * {2 * i + 3} + p[i];")),
    "math": lambda n: kernel(repeat(n, lambda i: f"x = sin(x) / q[{i}];")),
    "functions": lambda n: kernel(
        repeat(n, lambda i: f"a = f{i}(a, p);"),
        repeat(n, lambda i: f"uint f{i}(uint a, global uint *p) {{ return a > {i} ? a * 3 : a + p[{i}]; }}"),
    ),
    "arrays": lambda n: kernel(repeat(n, lambda i: f"uint t{i}[32] = {{0}}; t{i}[a & 31] = a; a += t{i}[n];")),
    "initializer": lambda n: kernel(f"uint t[] = {{{repeat(n, lambda i: f'a * {i} + n,')}}}; a = t[n];"),
    "calls": lambda n: kernel(
        f"a = f{n // 4}(a);",
        "uint f0(uint a) { return a * a; }\n"
        + repeat(n // 4, lambda i: f"uint f{i + 1}(uint a) {{ if (a & 1) a = f{i}(a / 3); return f{i}(a) ^ {i}; }}"),
    ),
    "printf": lambda n: kernel(repeat(n, lambda i: f'if (a == {i * i}) printf("{i} %u %f", a, x);')),
    "table": lambda n: switch(n, lambda i: f"a = {i * 2654435761 % 2**31}; break;"),
    "switch": lambda n: switch(n, lambda i: f"a = a * {2 * i + 3} + p[{i}]; break;"),
    "fall-through": lambda n: switch(n, lambda i: f"a = a * {2 * i + 3} + p[{i}];"),
    "else-if": lambda n: kernel(repeat(n, lambda i: f"if (n < {i}) {{ {step(i)} }} else") + ";"),
    "else-if-equal": lambda n: kernel(repeat(n, lambda i: f"if (n == {i}) {{ {step(i)} }} else") + ";"),
    "returns": lambda n: kernel(repeat(n, lambda i: f"{step(i)} if (a < {i}) {{ p[{i}] = a; return; }}")),
    "results": lambda n: kernel(
        "a = f(a, x, n);",
        "uint f(uint a, float x, int n) {"
        + repeat(n, lambda i: f"if (n < {i} || x == {i}) return a + {i}; {step(i)}")
        + "return a; }",
    ),
    "breaks": lambda n: kernel("while (n--) {" + repeat(n, lambda i: f"{step(i)} if (a < {i}) break;") + "}"),
    "gotos": lambda n: kernel(repeat(n, lambda i: f"l{i}: {step(i)} if (a < {i}) goto l{(i * 7919 + 1) % n};")),
    "kernels": lambda n: repeat(n // 4, lambda i: f"kernel void k{i}(global int *p) {{ p[get_global_id(0)] += {i}; }}"),
}


def measure(compiler: Path, source: str) -> tuple[float, int]:
    """The processor seconds and the peak MiB that it takes to make every kernel's SPIR-V."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "kernel.cl")
        file.write_text(source)
        with subprocess.Popen([compiler.resolve(), file, "--output", scratch]) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit("the compiler failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"some of {', '.join(KINDS)}; default: all")
    parser.add_argument("--compiler", type=Path, default=Path("target/release/clast-cc"))
    parser.add_argument("--size", type=int, default=400, help="statements in the smaller kernel")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"unknown kinds: {', '.join(sorted(unknown))}")
    print(f"| Kind | {options.size} statements | {10 * options.size} | Time's ratio |\n| --- | --- | --- | --- |")
    for kind in options.kinds or KINDS:
        small, large = (measure(options.compiler, KINDS[kind](options.size * times)) for times in (1, 10))
        cells = " | ".join(f"{seconds:.2f} s, {mebibytes} MiB" for seconds, mebibytes in (small, large))
        print(f"| {kind} | {cells} | {large[0] / small[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
