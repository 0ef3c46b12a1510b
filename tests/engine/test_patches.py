"""A large job with few gaps runs as if it had none, and is then mended around them."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

SHAPE = 330, 410
TURN = np.array([[0.94, -0.34], [0.34, 0.94]])
FIELD = vw.Image(np.random.default_rng(1).normal(0, 2, (9, 9, 2)), 70, layout="yxc")
JOBS = {
    "linear": lambda a, **how: vw.affine(a, TURN, 30, interp="linear", **how),
    "cubic": lambda a, **how: vw.affine(a, TURN, 30, interp="cubic", **how),
    "mirrored": lambda a, **how: vw.affine(a, TURN, 99, interp="cubic", boundary="mirror", **how),
    "extrapolated": lambda a, **how: vw.affine(a, TURN, 30, extrapolate=True, **how),
    "clipped": lambda a, **how: vw.resize(a, (380, 400), interp="keys", clip=True, **how),
    "gaussian": lambda a, **how: vw.gaussian(a, [0.5, 1], **how),
}


def voxels_and_gaps(count, frames=()):
    random = np.random.default_rng(count)
    voxels = random.uniform(1, 100, (*frames, *SHAPE)).astype("f4")
    gaps = np.zeros(voxels.shape, bool)
    gaps.flat[random.integers(gaps.size, size=count)] = True
    gaps[..., :3, -5:] = gaps[..., 200:210, 250:270] = True
    return voxels, gaps


@pytest.mark.parametrize("count", [3, 80])
@pytest.mark.parametrize("kind", ["nodata", "mask", "not finite"])
@pytest.mark.parametrize("job", JOBS)
def test_the_cpu_matches_the_reference(job, kind, count):
    voxels, gaps = voxels_and_gaps(count)
    voxels[gaps] = np.inf if kind == "not finite" else -1e30
    how = {"nodata": {"nodata": np.float32(-1e30)}, "mask": {"mask": ~gaps}}.get(kind, {})
    expected = JOBS[job](voxels, device="reference", **how)
    assert_allclose(JOBS[job](voxels, device="cpu", **how), expected, rtol=0, atol=1e-3)


@pytest.fixture
def on_opencl(monkeypatch):
    """Copies an array to a device, which the benchmark's own class does, here of any type."""
    if not any("opencl" in each.id for each in vw.devices()):
        pytest.skip("this machine has no opencl")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    opencl = importlib.import_module("opencl")
    monkeypatch.setattr(opencl, "CL_DEVICE_TYPE_GPU", 0xFFFFFFFF)
    return opencl.Array


@pytest.mark.slow
@pytest.mark.parametrize("count", [0, 80])
@pytest.mark.parametrize(
    ("kind", "scale"), [("nodata", 1), ("not finite", 1), ("not finite", np.float32(2e36))]
)
def test_an_array_on_a_device_matches_the_reference(on_opencl, kind, scale, count):
    voxels, gaps = voxels_and_gaps(count)
    voxels = np.where(gaps, np.nan if kind == "not finite" else -7, voxels * scale).astype("f4")
    how = {"nodata": -7} if kind == "nodata" else {}
    expected = JOBS["cubic"](voxels, device="reference", **how)
    found = JOBS["cubic"](on_opencl(voxels), **how).get()
    assert_allclose(found, expected, rtol=0, atol=1e-3 * scale)


@pytest.mark.parametrize("channel_axis", [0, -1])
def test_each_channel_has_its_own_gaps(channel_axis):
    voxels, gaps = voxels_and_gaps(5, frames=[2])
    voxels = np.moveaxis(np.where(gaps, np.nan, voxels), 0, channel_axis).copy()
    how = {"nodata": np.nan, "channel_axis": channel_axis}
    found = JOBS["cubic"](voxels, device="cpu", threads=1, **how)
    assert_allclose(found, JOBS["cubic"](voxels, device="reference", **how), rtol=0, atol=1e-3)
    assert_array_equal(JOBS["cubic"](voxels, device="cpu", threads=5, **how), found)


def test_under_a_warp_what_a_gap_holds_has_no_effect():
    voxels, gaps = voxels_and_gaps(3)
    how = {"transform": vw.Transform.from_field(FIELD), "mask": ~gaps, "interp": "linear"}
    found = [
        vw.resample(vw.Image(np.where(gaps, held, voxels)), device=device, **how).array
        for held, device in ((0, "reference"), (np.nan, "cpu"), (1e30, "cpu"))
    ]
    assert_allclose(found[1], found[0], rtol=0, atol=1e-3)
    assert_array_equal(found[1], found[2])


def test_huge_values_beside_a_gap_do_not_overflow():
    voxels, gaps = voxels_and_gaps(3)
    voxels = np.where(gaps, np.nan, voxels * np.float32(2e36))
    expected = JOBS["cubic"](voxels, device="reference")
    assert_allclose(JOBS["cubic"](voxels, device="cpu"), expected, rtol=0, atol=2e33)
