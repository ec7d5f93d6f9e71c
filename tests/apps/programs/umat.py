"""One OpenCV operation on a UMat against the same on the CPU."""

import sys

import cv2
import numpy as np
from numpy.testing import assert_allclose

noise = np.random.default_rng(5).integers(0, 256, (24, 32, 3), np.uint8)
colour = cv2.resize(noise, (256, 192), interpolation=cv2.INTER_CUBIC)
grey = colour[..., 1].copy()
real = grey / np.float32(255)
tilt = np.array([[0.9, 0.1, 4], [-0.05, 1.1, -7], [1e-4, 2e-4, 1]])


def flow(first, second):
    return cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 2, 13, 3, 5, 1.1, 0)


# The inputs, the operation and the largest difference allowed.
OPERATIONS = {
    "filter": ([real], lambda image: cv2.sepFilter2D(image, -1, np.float32([1, 2, 1]), np.float32([-1, 0, 1])), 1e-5),
    "morphology": ([grey], lambda image: cv2.dilate(image, np.ones((3, 7), np.uint8)), 0),
    "resize": ([colour], lambda image: cv2.resize(image, (100, 75), interpolation=cv2.INTER_AREA), 1),
    "warp": ([real], lambda image: cv2.warpPerspective(image, tilt, (200, 150)), 0.05),
    "colour": ([colour], lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb), 1),
    "reduction": ([grey], cv2.sumElems, 0),
    "dft": ([real], lambda image: cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE), 1e-6),
    "flow": ([grey, np.roll(grey, 2, 1)], flow, 0.05),
}

inputs, operation, limit = OPERATIONS[sys.argv[1]]
got, expected = operation(*map(cv2.UMat, inputs)), operation(*inputs)
got = got.get() if isinstance(got, cv2.UMat) else got
if sys.argv[1] == "flow":
    # OpenCV's two implementations treat the border differently.
    got, expected = got[32:-32, 32:-32], expected[32:-32, 32:-32]
assert_allclose(np.float64(got), np.float64(expected), rtol=0, atol=limit)
