"""A small network on OpenVINO's GPU plug-in, against its CPU plug-in."""

import numpy as np
import openvino
from numpy.testing import assert_allclose
from openvino import opset13 as op

random = np.random.default_rng(11)


def weights(*shape: int) -> np.ndarray:
    return random.normal(0, 0.2, shape).astype(np.float32)


image = op.parameter([1, 3, 32, 32], np.float32)
step = {"strides": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1], "dilations": [1, 1]}
first = op.relu(op.add(op.convolution(image, weights(16, 3, 3, 3), **step), weights(1, 16, 1, 1)))
second = op.add(op.convolution(first, weights(16, 16, 3, 3), **step), first)
scores = op.matmul(op.reshape(op.gelu(second, "erf"), [16, 1024], False), weights(1024, 10), False, False)
model, values = openvino.Model([second, op.softmax(scores, 1)], [image]), weights(1, 3, 32, 32)

core = openvino.Core()
found, expected = (
    core.compile_model(model, device, {"INFERENCE_PRECISION_HINT": "f32"})(values).to_tuple()
    for device in ("GPU", "CPU")
)
for ours, theirs in zip(found, expected, strict=True):
    assert_allclose(ours, theirs, atol=1e-4)
