"""pyclesperanto's filters and labelling, against scipy."""

import numpy as np
import pyclesperanto as cle
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

volume = np.random.default_rng(7).uniform(0, 100, (9, 37, 53)).astype(np.float32)
radii = {"radius_x": 1, "radius_y": 1, "radius_z": 1}
pairs = {
    "blur": (cle.gaussian_blur(volume, None, 2, 2, 1), ndimage.gaussian_filter(volume, (1, 2, 2), mode="nearest")),
    "maximum": (cle.maximum_filter(volume, **radii), ndimage.maximum_filter(volume, 3, mode="nearest")),
    "mean": (cle.mean_filter(volume, **radii), ndimage.uniform_filter(volume, 3, mode="nearest")),
    "median": (cle.median(volume, **radii), ndimage.median_filter(volume, 3, mode="nearest")),
    "projection": (cle.sum_z_projection(volume), volume.sum(axis=0)),
    "transposition": (cle.transpose_xy(volume), volume.transpose(0, 2, 1)),
    "sum": (cle.sum_of_all_pixels(volume), volume.sum()),
}
for name, (found, expected) in pairs.items():
    assert_allclose(np.asarray(found), expected, rtol=1e-4, err_msg=name)

mask = volume[0] > 75
labels = np.asarray(cle.connected_component_labeling(mask.astype(np.uint8), connectivity="box"))
expected, count = ndimage.label(mask, np.ones((3, 3)))
assert_array_equal(labels > 0, mask)
assert labels.max() == count == len(set(zip(labels[mask], expected[mask], strict=True)))
