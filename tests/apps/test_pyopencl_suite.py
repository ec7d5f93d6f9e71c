"""PyOpenCL's own tests, which `run` fetches and puts beside this Python's environment."""

import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

SUITE = Path(sys.prefix).with_name("pyopencl-suite")


def test_the_whole_suite(home):
    tests = shutil.copytree(SUITE / "test", home.path / "test")
    # On every platform but PoCL's and Intel's, test_get_info reads an attribute that PyOpenCL lacks.
    wrapper = tests / "test_wrapper.py"
    wrapper.write_text(wrapper.read_text().replace("img.image.depth", "img.depth"))

    pytest = (sys.executable, "-m", "pytest", "-q", "-rfEsx", "--tb=short", "--disable-warnings")
    variables = {"PYOPENCL_TEST": "0:0", "PYOPENCL_CTX": "0:0", "PYTHONPATH": str(SUITE / "packages")}
    # The options for this run of pytest would select among the tests of that one too.
    home.run(*pytest, "--junitxml=results.xml", tests, PYTEST_ADDOPTS="", **variables)

    cases = ElementTree.parse(home.path / "results.xml").iter("testcase")
    passed = {case.get("name").partition("[")[0] for case in cases if case.find("skipped") is None}
    assert {"test_coarse_grain_svm", "test_arrays_with_svm_allocators", "test_bessel"} <= passed
