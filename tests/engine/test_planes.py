"""The CPU's kernels for planes and for interleaved channels, on rows that span several pieces."""

import ctypes
import mmap

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

SHAPE = 45, 300
VOXELS = [("u1", 1), ("u1", 3), ("u1", 4), ("i2", 1), ("u2", 1), ("u2", 3), ("f4", 1), ("f4", 3)]


@pytest.fixture
def cpu(fast_device):
    if fast_device != "cpu":
        pytest.skip("not applicable: a GPU takes pictures as it does volumes")


def before_guard_page(array):
    """A copy that ends where memory does, so that a load beyond it is a crash."""
    pages = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, pages + mmap.PAGESIZE), "u1")
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory[pages:].ctypes.data), 1, 0) == 0
    copy = memory[pages - array.nbytes : pages].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def picture(dtype, channels):
    values = np.random.default_rng(channels).uniform(0, 256, (*SHAPE, channels))
    return before_guard_page((values - 100 * (dtype in ("i2", "f4"))).astype(dtype))


def assert_matches_reference(function, *arguments, **options):
    found, expected = (
        function(*arguments, device=device, **options) for device in ("cpu", "reference")
    )
    found, expected = (np.asarray(getattr(each, "array", each)) for each in (found, expected))
    if options.get("interp") == "nearest":
        assert_array_equal(found, expected)
    elif found.dtype.kind == "f":
        assert_allclose(
            found, expected, rtol=0, atol=1e-5 * np.abs(expected[np.isfinite(expected)]).max()
        )
    else:
        assert_allclose(found, expected.astype("f8"), rtol=0, atol=1)
        assert np.mean(found != expected) < 1e-3


@pytest.mark.parametrize("interp", ["nearest", "linear"])
@pytest.mark.parametrize("boundary", ["fill", "constant", "mirror"])
def test_a_turn(cpu, interp, boundary):
    for voxel, degrees in zip(VOXELS * 2, range(3, 360, 23), strict=True):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        matrix = 0.9 * np.array([[cos, -sin], [sin, cos]])
        offset = np.divide(SHAPE, 2) - matrix @ (40, 200)
        options = {"interp": interp, "boundary": boundary, "channel_axis": -1}
        fill = {} if boundary == "mirror" else {"fill": 7}
        assert_matches_reference(
            vw.affine, picture(*voxel), matrix, offset, (80, 401), **options, **fill
        )


@pytest.mark.parametrize("interp", ["nearest", "linear"])
@pytest.mark.parametrize("boundary", ["fill", "constant", "clamp", "wrap"])
def test_a_field_with_wild_vectors(cpu, interp, boundary):
    vectors = np.random.default_rng(0).normal(0, 2, (*SHAPE, 2)).astype("f4")
    vectors[20, 100:106, 0] = np.nan, np.inf, 1e30, -3e5, 2**18, -700
    vectors[-1, -5:] = 0
    warp = vw.Transform.from_field(vw.Image(vectors, layout="yxc"))
    for voxel in VOXELS:
        image = vw.Image(picture(*voxel), layout="yxc")
        assert_matches_reference(
            vw.resample, image, transform=warp, interp=interp, boundary=boundary
        )


def test_values_that_are_not_finite_spoil_only_what_they_weigh_on(cpu):
    voxels = picture("f4", 1)[..., 0]
    voxels[10, 50], voxels[30, 200] = np.nan, np.inf
    points = np.stack(np.mgrid[:45:0.5, :300:0.5], -1)
    assert_matches_reference(vw.sample, voxels, points, interp="linear", fill=0)


@pytest.mark.parametrize("boundary", ["crop", "constant", "reflect"])
def test_a_gaussian_of_interleaved_channels(cpu, boundary):
    for voxel in VOXELS:
        assert_matches_reference(
            vw.gaussian, picture(*voxel), 1.2, boundary=boundary, channel_axis=-1
        )


@pytest.mark.parametrize("interp", ["linear", "cubic"])
@pytest.mark.parametrize("channels", [2, 3, 4, 6, 17, 128, 129])
def test_resizing_interleaved_channels(cpu, interp, channels):
    volume = before_guard_page(
        np.random.default_rng(0).random((3, 4, 1200 // channels, channels), "f4")
    )
    for step, boundary in (0.4, "fill"), (1.3, "constant"), (-1.9, "wrap"), (3.5, "mirror"):
        shape = 4, 3, round(1300 / channels / abs(step))
        offset = 0.2, 0.3, -3.3 if step > 0 else volume.shape[2]
        assert_matches_reference(
            vw.affine,
            volume,
            np.diag([0.6, 1.2, step]),
            offset,
            shape,
            interp=interp,
            boundary=boundary,
            channel_axis=-1,
        )


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 17])
def test_enlarging_repeats_voxels_rows_and_planes(cpu, channels):
    volume = np.random.default_rng(0).integers(0, 9999, (5, 7, 40, channels), "i2")
    found = vw.resize(volume, (15, 14, 80), interp="nearest", channel_axis=-1)
    assert_array_equal(found, volume.repeat(3, 0).repeat(2, 1).repeat(2, 2))
