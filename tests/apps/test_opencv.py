import pytest


@pytest.mark.parametrize("operation", ["filter", "morphology", "resize", "warp", "colour", "reduction", "dft", "flow"])
def test_a_umat_matches_the_cpu(home, operation):
    # Unless told, OpenCV takes only a GPU.
    home.python("umat.py", operation, OPENCV_OPENCL_DEVICE="clast:ALL:0")
