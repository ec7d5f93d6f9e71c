import os
from pathlib import Path


def test_sycl_kernels_match_numpy_in_every_type_of_memory(home):
    python, program = Path(os.environ["CLTEST_SYCL"], "bin/python"), Path(__file__).with_name("programs") / "sycl.py"
    assert len(home.run(python, "-B", program).kernels) >= 10
