"""Times real applications on two OpenCL drivers in turn, checks that their results agree, and prints medians."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from work import APPLICATIONS, ROWS

# A group and a row's name, and for each driver the row's times and digests.
Rows = dict[tuple[str, str], tuple[list[tuple[float, float]], ...]]
GROUPS = {"steady": "Steady work", "first": "From empty caches to the first result"}


def sample(library: str, application: str, small: bool) -> list[tuple[str, str, float, float]]:
    """Runs the application with empty caches, where the loader lists only this driver."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "driver.icd").write_text(library)
        places = [
            "OCL_ICD_VENDORS",
            "XDG_CACHE_HOME",
            "XDG_DATA_HOME",
            "CUDA_CACHE_PATH",
            "__GL_SHADER_DISK_CACHE_PATH",
        ]
        environment = os.environ | dict.fromkeys(places, home)
        environment.pop("OCL_ICD_FILENAMES", None)
        command = [
            sys.executable,
            "-B",
            str(Path(__file__).resolve().with_name("work.py")),
            application,
            *["small"] * small,
        ]
        if subprocess.run(command, cwd=home, env=environment, stdout=sys.stderr).returncode:
            sys.exit(f"{application} failed on {library}")
        return [json.loads(line) for line in Path(home, ROWS).read_text().splitlines()]


def print_group(rows: Rows, group: str) -> bool:
    """Returns whether the drivers' results agree."""
    speeds, all_agree = [], True
    print(f"{GROUPS[group]:<40}{'seconds':>12}{'other':>12}{'speed':>8}")
    for (its_group, name), samples in rows.items():
        if its_group != group:
            continue
        own, other = (statistics.median(seconds for seconds, _ in each) for each in samples)
        digests = [digest for each in samples for _, digest in each]
        agrees = math.isclose(min(digests), max(digests), rel_tol=1e-2)
        all_agree &= agrees
        speeds.append(other / own)
        print(f"  {name:<38}{own:12.4g}{other:12.4g}{speeds[-1]:8.2f}{'' if agrees else '  RESULTS DIFFER'}")
    if speeds:
        print(f"  {'geometric mean':<62}{math.prod(speeds) ** (1 / len(speeds)):8.2f}")
    return all_agree


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/applications/run", description=__doc__)
    parser.add_argument("libraries", nargs=2, metavar="LIBRARY", help="each driver's soname or absolute path")
    parser.add_argument("--only", nargs="+", choices=APPLICATIONS, default=list(APPLICATIONS))
    parser.add_argument("--rounds", type=int, default=3, help="runs on each driver (default: 3)")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to check results on a CPU")
    options = parser.parse_args()

    rows: Rows = defaultdict(lambda: ([], []))
    for application in options.only:
        for _ in range(options.rounds):
            for side, library in enumerate(options.libraries):
                for group, name, seconds, digest in sample(library, application, options.small):
                    rows[group, name][side].append((seconds, digest))
    agreements = [print_group(rows, group) for group in GROUPS]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
