"""dpnp, on Intel's SYCL runtime, against numpy."""

import dpctl
import dpnp
import numpy as np
from numpy.testing import assert_allclose

device = dpctl.SyclDevice()
assert device.sycl_platform.name == "clast"
assert min(device.sub_group_sizes) > 1

random = np.random.default_rng(3)
reals, integers = random.uniform(0.5, 2, (61, 83)).astype(np.float32), random.integers(-40, 40, 3001)
computations = {
    "element by element": lambda x, a, n: x.sin(a) * a[::-1] + 2,
    "strides": lambda x, a, n: x.ascontiguousarray(a[1::3, ::-2].T),
    "sums": lambda x, a, n: a.sum(axis=0) + n.sum(),
    "products": lambda x, a, n: a[:, :20].prod(axis=1),
    "a scan": lambda x, a, n: n.cumsum(),
    "a mask": lambda x, a, n: a[a > 1.5],
    "a sort": lambda x, a, n: x.sort(n.astype("i2")),
    "atomics": lambda x, a, n: x.bincount(n + 40),
    "a product of matrices": lambda x, a, n: n[:3000].reshape(40, 75) @ n[1:].reshape(75, 40),
}
for name, compute in computations.items():
    result = compute(dpnp, dpnp.asarray(reals), dpnp.asarray(integers))
    assert_allclose(dpnp.asnumpy(result), compute(np, reals, integers), rtol=1e-4, err_msg=name)

for kind in ("host", "shared"):
    values = dpnp.arange(100, dtype="u1", usm_type=kind) + 1
    values.sycl_queue.wait()
    assert bytes(values.get_array().usm_data) == bytes(range(1, 101))
