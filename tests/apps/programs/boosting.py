"""LightGBM's histograms on the device, against its own on the CPU."""

import lightgbm
import numpy as np
from numpy.testing import assert_allclose

random = np.random.default_rng(5)
features = random.normal(size=(1500, 12))
labels = features[:, 0] * features[:, 1] + np.sin(features[:, 2]) > 0


def predictions(device: str, bins: int, doubles: bool) -> np.ndarray:
    settings = {"objective": "binary", "num_leaves": 8, "max_bin": bins, "gpu_use_dp": doubles, "verbose": -1}
    settings |= {"device_type": device, "num_threads": 1}
    model = lightgbm.train(settings, lightgbm.Dataset(features, labels), num_boost_round=3)
    return np.asarray(model.predict(features))


# Each number of bins has a kernel of its own.
for bins, doubles in ((15, False), (63, False), (255, True)):
    assert_allclose(predictions("gpu", bins, doubles), predictions("cpu", bins, doubles), atol=1e-4)
