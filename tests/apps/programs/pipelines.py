"""Halide's GPU schedules against numpy. Halide releases its OpenCL objects while the process exits."""

import halide as hl
import numpy as np
from numpy.testing import assert_array_equal

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL)
x, y, block_x, block_y, thread_x, thread_y = (hl.Var() for _ in range(6))
levels = np.random.default_rng(3).integers(0, 1000, (50, 66), np.int16)
image = hl.Buffer(levels)


def result(function, *extents):
    buffer = function.realize(list(extents), TARGET)
    buffer.copy_to_host()
    return np.array(buffer)


# A maximum filter of squares, which pass through local memory.
square, brightest = hl.Func(), hl.Func()
square[x, y] = hl.i32(image[x, y]) * image[x, y]
brightest[x, y] = hl.max(square[x, y], square[x + 2, y + 1], square[x + 1, y + 2])
brightest.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 16, 4)
square.compute_at(brightest, block_x).gpu_threads(x, y)
squares = levels.astype(np.int32) ** 2
assert_array_equal(result(brightest, 64, 48), np.max([squares[:-2, :-2], squares[1:-1, 2:], squares[2:, 1:-1]], 0))

# Sums by last digit, with atomics.
sums, pixel = hl.Func(), hl.RDom([(0, 66), (0, 50)])
level = hl.i32(image[pixel.x, pixel.y])
sums[x] = 0
sums[level % 10] += level
sums.update().atomic().gpu_blocks(pixel.y).gpu_threads(pixel.x)
assert_array_equal(result(sums, 10), np.bincount(levels.ravel() % 10, levels.ravel()))
