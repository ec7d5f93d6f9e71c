"""Compares CLBlast's products of single-precision matrices with numpy's."""

from ctypes import CDLL, byref, c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

COLUMN_MAJOR, PLAIN = 102, 111

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
library, random = CDLL("libclblast.so.1"), np.random.default_rng(1)
# A small product has a kernel of its own.
for size in (70, 1501):
    a, b = random.standard_normal((2, size, size), np.float32)
    arrays = [cla.to_device(queue, matrix) for matrix in (a, b, np.zeros_like(a))]
    left, right, result = ([c_void_p(array.data.int_ptr), c_size_t(0), c_size_t(size)] for array in arrays)
    shape = [COLUMN_MAJOR, PLAIN, PLAIN, *[c_size_t(size)] * 3]
    handle = byref(c_void_p(queue.int_ptr))
    assert library.CLBlastSgemm(*shape, c_float(1), *left, *right, c_float(0), *result, handle, None) == 0
    np.testing.assert_allclose(arrays[2].get(), b @ a, atol=1e-3)
