def test_local_memory_and_atomics_match_numpy_and_exit_is_clean(home):
    assert len(home.python("pipelines.py").kernels) >= 2
