"""PyOpenCL's generated kernels against numpy."""

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import array, clmath
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.scan import InclusiveScanKernel

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
random = np.random.default_rng(7)
reals, integers = random.uniform(0.5, 9, 10_007).astype(np.float32), random.integers(-999, 999, 10_007, np.int32)
x, n = array.to_device(queue, reals), array.to_device(queue, integers)

assert_allclose((clmath.log(x) + 2 * x).get(), np.log(reals) + 2 * reals, atol=1e-5)
assert_array_equal((n[100:-7] + n[107:]).get(), integers[100:-7] + integers[107:])
assert array.sum(n).get() == integers.sum()
assert_array_equal(InclusiveScanKernel(context, np.int32, "a + b", neutral="0")(n.copy()).get(), integers.cumsum())

z = array.to_device(queue, (reals + 1j * integers).astype(np.complex64))
expected = z.get() ** 2
ElementwiseKernel(context, "cfloat_t *z", "z[i] = cfloat_mul(z[i], z[i])", preamble="#include <pyopencl-complex.h>")(z)
assert_allclose(z.get(), expected, rtol=1e-5)
