def test_arrays_match_numpy_from_source_and_from_cached_binaries(home):
    first = home.python("arrays.py")
    second = home.python("arrays.py")
    assert second.kernels == first.kernels
    assert second.calls["clCreateProgramWithBinary"] > 0
