"""GROMACS's kernels require sub-groups of 32, or of 64 on AMD, so only a GPU can run them."""

import os
import sys
from pathlib import Path

import pytest

LIST_DEVICES = "import pyopencl as cl; print(cl.device_type.to_string(cl.get_platforms()[0].get_devices()[0].type))"


def test_a_box_of_water_matches_the_cpu_code(home):
    gmx = Path(os.environ["CLTEST_GROMACS"], "bin/gmx")
    devices = home.run(sys.executable, "-c", LIST_DEVICES, on_device=False).output
    if "GPU" not in devices:
        pytest.skip("the device is no GPU")
    kernels = home.python("gromacs_water.py", gmx).kernels
    assert sum(count for name, count in kernels.items() if name.startswith("nbnxn_kernel_Elec")) >= 200
    assert kernels["pmeGatherKernelSingle"] >= 100
