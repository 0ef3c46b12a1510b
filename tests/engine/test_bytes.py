"""The CPU's kernels for 8-bit pictures, at sizes that span several pieces."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

CPUS = pytest.mark.parametrize("device", ["scalar", "avx2", "avx512", "neon"], indirect=True)
BOUNDARIES = ["fill", "clamp", "mirror", "reflect", "wrap"]


def picture(random, shape, channels):
    values = random.integers(0, 256, (*shape, channels), "u1")
    values[: shape[0] // 3] = 255  # where sums are largest
    return values


@CPUS
@pytest.mark.parametrize("interp", ["nearest", "linear", "keys", "area", "lanczos", "gaussian"])
def test_aligned_maps_match_the_reference(device, interp):
    random = np.random.default_rng(0)
    for job in range(24):
        voxels = picture(random, random.integers(1, (40, 900)), 1 + job % 4)
        steps = np.exp(random.uniform(-1.5, (1, 3))) * random.choice([-1, 1, 1, 1], 2)
        shape = np.minimum(voxels.shape[:2] / abs(steps) + 9, (20, 1100)).astype(int).tolist()
        offset = np.where(steps < 0, voxels.shape[:2], 0) - 3.3 * steps
        options = {"interp": interp, "boundary": BOUNDARIES[job % 5], "antialias": job % 3 == 0}
        job = voxels, steps, offset, shape
        exact = vw.affine(*job, channel_axis=-1, dtype="f8", device="reference", **options)
        found = vw.affine(*job, channel_axis=-1, dtype="f4", device=device, **options)
        assert_allclose(found, exact, rtol=0, atol=255e-5)
        found = vw.affine(*job, channel_axis=-1, device=device, **options)
        assert_allclose(found, exact.clip(0, 255), rtol=0, atol=0.5 + 255e-5)


@CPUS
def test_means_are_exact(device):
    random = np.random.default_rng(0)
    for job in range(40):
        voxels = picture(
            random, random.integers(1, (150, 9000) if job < 4 else (70, 70)), 1 + job % 4
        )
        window = random.integers(1, 4 if job < 4 else 13, 2).tolist()
        options = {"channel_axis": -1, "boundary": ["crop", *BOUNDARIES[1:]][job % 5]}
        assert_array_equal(
            vw.mean(voxels, window, device=device, **options),
            vw.mean(voxels, window, device="reference", **options),
        )


@CPUS
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("factor", [(2, 2), (1, 2), (3, 1), (3, 3), (5, 7), (8, 16)])
@pytest.mark.parametrize("width", [8400, 131])
def test_blocks_are_exact(device, channels, factor, width):
    voxels = picture(np.random.default_rng(0), (17, width), channels)
    starts = [np.arange(0, n, each) for n, each in zip(voxels.shape, factor, strict=False)]
    sums, counts = (
        np.add.reduceat(np.add.reduceat(terms, starts[0], 0), starts[1], 1)
        for terms in (voxels.astype(int), np.ones(voxels.shape, int))
    )
    found = vw.shrink(
        voxels, factor, reduce="mean", remainder="keep", channel_axis=-1, device=device
    )
    assert_array_equal(found, (2 * sums + counts) // (2 * counts))
