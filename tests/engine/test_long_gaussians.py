"""Gaussians of hundreds of taps, which are folded onto a short axis or summed in blocks."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

MODES = {
    "clamp": "nearest",
    "mirror": "mirror",
    "reflect": "reflect",
    "wrap": "wrap",
    "constant": "constant",
}
JOBS = [
    ((5003,), 120),
    ((40_000,), 7),
    ((3, 900), 60),
    ((1500, 21), (101, 7)),
    ((19, 37, 70), (30, 9, 300)),
    ((700, 5, 18), (90, 8, 0)),
    ((2, 2), 50),
]


@pytest.mark.parametrize(("dtype", "bound"), [("f4", 1e-5), ("f8", 1e-11)])
@pytest.mark.parametrize("boundary", [*MODES, "crop"])
@pytest.mark.parametrize(("shape", "sigma"), JOBS)
def test_the_cpu_gives_scipys_values(shape, sigma, boundary, dtype, bound):
    voxels = (noise(shape, "f8") + 1000 * (np.indices(shape).sum(0) % 700 > 350)).astype(dtype)
    mode, fill = MODES.get(boundary, "constant"), 500 * (boundary == "constant")
    expected = ndimage.gaussian_filter(voxels.astype("f8"), sigma, mode=mode, cval=fill)
    if boundary == "crop":
        expected /= ndimage.gaussian_filter(np.ones(shape), sigma, mode="constant")
    sigmas = np.broadcast_to(sigma, len(shape)).tolist()
    found = vw.gaussian(voxels, sigmas, boundary=boundary, fill=fill, device="cpu")
    assert_allclose(found, expected, rtol=0, atol=bound * np.abs(voxels).max())


@pytest.mark.parametrize("shape", [(9000,), (9000, 20)])
def test_values_reach_exactly_as_far_as_the_taps(fast_device, shape):
    voxels = np.zeros(shape, "f4")
    for at, value in (500, np.nan), (2500, np.inf), (3000, -np.inf), (5000, 3e38), (7000, 1):
        voxels[at] = value
    sigma = [100, 0][: len(shape)]
    found = vw.gaussian(voxels, sigma, device=fast_device)
    with np.errstate(invalid="ignore"):
        expected = ndimage.gaussian_filter(voxels.astype("f8"), sigma)
    assert_array_equal(np.sign(found), np.sign(expected))
    assert_allclose(found, expected, rtol=1e-4)


def test_threads_change_nothing_and_tiles_little():
    voxels = noise((60, 300, 200), "f4")
    whole = vw.gaussian(voxels, [7, 55, 9], device="cpu", threads=1)
    assert_array_equal(vw.gaussian(voxels, [7, 55, 9], device="cpu", threads=5), whole)
    capped = vw.gaussian(voxels, [7, 55, 9], device="cpu", max_memory="6M")
    assert_allclose(capped, whole, rtol=0, atol=1e-5 * np.abs(voxels).max())
