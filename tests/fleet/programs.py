"""The files of kernels that each family must take, with their options."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent.parent


class Program(NamedTuple):
    path: Path
    options: str
    # Extensions and features of OpenCL C.
    needs: tuple[str, ...] = ()


def setting(path: Path, name: str) -> list[str]:
    found = re.search(rf"^{name}:(.*)", path.read_text(), re.MULTILINE)
    return found[1].split() if found else []


def test(path: Path) -> Program:
    return Program(path, " ".join(setting(path, "build_options")), tuple(setting(path, "require_device_extensions")))


def tests() -> Iterator[Program]:
    return (test(path) for path in sorted(ROOT.glob("tests/kernels/**/*.cl")) if not setting(path, "expect_build_fail"))


def installed(package: str, folder: str) -> Path:
    subprocess.run(["bash", "-c", '. scripts/lib/setup.sh && need "$0"', f"{package}:{folder}"], cwd=ROOT, check=True)
    return Path(folder)


def darktable() -> Iterator[Program]:
    folder = installed("darktable", "/usr/share/darktable/kernels")
    # The probe must be told which images hold integers.
    text = "".join(path.read_text() for path in sorted(folder.glob("*.cl")))
    kernels = re.findall(r"kernel\s+void\s+(\w+)(.*?)^}", text, re.MULTILINE | re.DOTALL)
    hints = [f"-DUNSIGNED_{name}_{image}" for name, body in kernels for image in re.findall(r"_imageui\((\w+)", body)]
    for name in re.findall(r"^\S+\.cl", (folder / "programs.conf").read_text(), re.MULTILINE):
        yield Program(folder / name, " ".join([f"-w -DUNKNOWN=1 -I{folder}", *hints]))


def hashcat() -> Iterator[Program]:
    """MD5 for each attack, and the kernels that make its candidates."""
    folder = installed("hashcat-data", "/usr/share/hashcat/OpenCL")
    common = f"-w -D KERNEL_STATIC -D INCLUDE_PATH={folder} -D XM2S(x)=#x -D M2S(x)=XM2S(x)"
    # A GPU of no vendor that hashcat knows, and the order in which MD5 compares its digest's words.
    device = "-D DEVICE_TYPE=4 -D VENDOR_ID=2147483648 -D LOCAL_MEM_TYPE=1 -D VECT_SIZE=1"
    md5 = "-D KERN_TYPE=0 -D ATTACK_EXEC=11 -D DGST_ELEM=4 -D DGST_R0=0 -D DGST_R1=3 -D DGST_R2=2 -D DGST_R3=1"
    for name in ("shared", "markov_le"):
        yield Program(folder / f"{name}.cl", f"{common} {device} {md5}")
    for attack in (0, 1, 3):
        for kind in ("pure", "optimized"):
            options = f"{common} {device} {md5} -D ATTACK_KERN={attack} -D ATTACK_MODE={attack}"
            yield Program(folder / f"m00000_a{attack}-{kind}.cl", options)


SETS = {"tests": tests, "darktable": darktable, "hashcat": hashcat}
