import sys


def test_the_wheels_own_loader_lists_one_platform(home):
    script = "import pyopencl; print([platform.name for platform in pyopencl.get_platforms()])"
    assert "['clast']" in home.run(sys.executable, "-c", script, on_device=False).output


def test_arrays_match_numpy_from_source_and_from_cached_binaries(home):
    first = home.python("arrays.py")
    second = home.python("arrays.py")
    assert second.kernels == first.kernels
    assert second.calls["clCreateProgramWithBinary"] > 0
