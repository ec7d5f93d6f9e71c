"""PyOpenCL's own tests, which `run` fetches and puts beside this Python's environment."""

import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

SUITE = Path(sys.prefix).with_name("pyopencl-suite")
# From clast's build log.
NEED = re.compile(r"the program needs (\w+), which the device lacks")
# Without doubles, PyOpenCL itself takes floats for an array that numpy gives doubles.
NARROWED = re.compile(r"^E +AssertionError: assert (?=.*float64)(?=.*float32)\S+ (==|is) (dtype|<class )\S+$", re.M)
PRINT_OFFERS = """
import pyopencl
device = pyopencl.get_platforms()[0].get_devices()[0]
print(device.extensions, *(feature.name for feature in device.opencl_c_features))
"""


def is_excused(failure: str, offers: list[str]) -> bool:
    """Many tests use `double` without asking whether the device has it."""
    needs = NEED.findall(failure) + (["cl_khr_fp64"] if NARROWED.search(failure) else [])
    return any(name not in offers for name in needs)


def test_the_whole_suite(home):
    tests = shutil.copytree(SUITE / "test", home.path / "test")
    # On every platform but PoCL's and Intel's, test_get_info reads an attribute that PyOpenCL lacks.
    wrapper = tests / "test_wrapper.py"
    wrapper.write_text(wrapper.read_text().replace("img.image.depth", "img.depth"))

    pytest = (sys.executable, "-m", "pytest", "-q", "-rEsx", "--tb=short", "--show-capture=no", "--disable-warnings")
    variables = {"PYOPENCL_TEST": "0:0", "PYOPENCL_CTX": "0:0", "PYTHONPATH": str(SUITE / "packages")}
    offers = home.run(sys.executable, "-c", PRINT_OFFERS, on_device=False).output.split()
    # The options for this run of pytest would select among the tests of that one too.
    home.run(*pytest, "--junitxml=results.xml", tests, statuses=(0, 1), PYTEST_ADDOPTS="", **variables)

    cases = list(ElementTree.parse(home.path / "results.xml").iter("testcase"))
    failures = [(case.get("name"), end.text) for case in cases for end in case if end.tag in ("failure", "error")]
    unexcused = [f"{name}\n{failure}" for name, failure in failures if not is_excused(failure, offers)]
    assert not unexcused, "\n\n".join(unexcused)
    passed = {case.get("name").partition("[")[0] for case in cases if len(case) == 0}
    assert {"test_coarse_grain_svm", "test_arrays_with_svm_allocators"} <= passed
    assert "test_bessel" in passed or "cl_khr_fp64" not in offers
