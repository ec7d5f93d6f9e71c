import os
from pathlib import Path


def test_a_box_of_water_matches_the_reference_platform(home):
    python, program = Path(os.environ["CLTEST_OPENMM"], "bin/python"), Path(__file__).with_name("programs") / "water.py"
    # On a CPU device OpenMM would run other kernels than on a GPU.
    assert home.run(python, "-B", program, CLAST_IDENTITY="gpu").kernels["computeNonbonded"] >= 60
