"""Every device against the reference."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import affine, noise, turn
from numpy.testing import assert_array_equal


@pytest.mark.slow
def test_random_jobs(voxwarp, fast_device):
    if fast_device != "cpu":
        pytest.skip("not applicable: test_gpu_programs.c picks jobs that spare a GPU's compiler")
    assert "600 of 600 jobs" in voxwarp("check", "--device", "cpu", "--jobs", "600").stdout


def test_nearest_and_the_outside_are_identical_everywhere(fast_device):
    voxels = noise((40, 40, 40))
    on_ties = np.array([[0.5, 0.1, 0], [-0.1, 0.5, 0.3], [0, -0.3, 0.5]]), [-1.5, -2, 3.5]
    for interp in ("nearest", "linear"):
        found, expected = (
            affine(voxels, *on_ties, (90, 90, 90), interp=interp, fill=np.nan, device=device)
            for device in (fast_device, "reference")
        )
        assert_array_equal(np.isnan(found), np.isnan(expected))
        if interp == "nearest":
            assert_array_equal(found, expected)


@pytest.mark.parametrize("coordinates", ["indices", "world", "axes"])
def test_scattered_points_in_a_large_volume(fast_device, coordinates):
    """A GPU does these in sweeps, and those that lie together in the first."""
    if fast_device == "cpu":
        pytest.skip("not applicable: the CPU is the yardstick here")
    # Sweeps need 2^20 coordinates, and a volume of more than 22 MiB, or 33 MiB with axes.
    voxels, points = noise((230, 200, 200)), noise((400_000, 3)) / 9 + 90
    points[:100_000, 0].sort()
    points[::1001, 0] = np.nan
    axes = [np.linspace(14, 1, n) ** 2 for n in voxels.shape] if coordinates == "axes" else None
    if coordinates == "world":
        voxels = vw.Image(voxels, (0.9, 1, 1.2), 5, [[0, 0, 1], [1, 0.1, 0], [0, 1, 0]])
    found, expected = (
        vw.sample(voxels, points, axes, device=each) for each in (fast_device, "cpu")
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)


@pytest.mark.parametrize("interp", ["linear", "cubic"])
def test_textures_of_five_channels_and_two_frames(fast_device, interp):
    series = vw.Image(noise((2, 9, 11, 5)) + 1000, layout="tyxc")
    job = {"rotate": 20, "scale": 1.7, "interp": interp, "boundary": ["wrap", "constant"]}
    if fast_device == "cpu":
        with pytest.raises(RuntimeError, match="no texture unit"):
            vw.resample(series, precision="texture", device=fast_device, **job)
        return
    found = vw.resample(series, precision="texture", device=fast_device, **job).array
    assert np.abs(found - vw.resample(series, device="cpu", **job).array).max() <= 5e-2 * 2000


@pytest.mark.parametrize("boundary", ["fill", "wrap"])
def test_a_volume_that_goes_to_a_gpu_in_several_slabs(fast_device, boundary):
    """The slabs' uploads, kernels and downloads overlap, and the NaN comes to light in the last."""
    if fast_device == "cpu":
        pytest.skip("not applicable: the CPU is the yardstick here")
    voxels = noise((260, 200, 200))
    voxels[-5, 100, 100] = np.nan if boundary == "wrap" else 0
    matrix = np.eye(3) + 0.1 * turn(voxels.shape)[0]
    found, expected = (
        affine(voxels, matrix, -9, voxels.shape, interp="cubic", boundary=boundary, device=device)
        for device in (fast_device, "cpu")
    )
    assert_array_equal(np.isnan(found), np.isnan(expected))
    assert np.nanmax(np.abs(found - expected)) <= 1e-5 * 1000
