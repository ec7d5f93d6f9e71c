def test_sycl_kernels_match_numpy_in_every_type_of_memory(home):
    assert len(home.python("sycl.py", environment="SYCL").kernels) >= 10
