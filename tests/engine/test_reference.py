"""The reference's boundaries and conversions, against their definitions written in NumPy."""

import numpy as np
import pytest
from indexing import affine, noise, turn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

PADDINGS = {
    "clamp": {"mode": "edge"},
    "mirror": {"mode": "reflect"},
    "reflect": {"mode": "symmetric"},
    "wrap": {"mode": "wrap"},
    "constant": {"mode": "constant", "constant_values": 50},
}
ORDERS = {"nearest": 0, "linear": 1, "cubic": 3, "bspline2": 2, "bspline4": 4, "bspline5": 5}
FAR = 90  # beyond the reach of the positions, and of the prefilter from there


def extended(voxels, boundaries):
    for axis, boundary in enumerate(boundaries):
        widths = [(FAR, FAR) if a == axis else (0, 0) for a in range(voxels.ndim)]
        voxels = np.pad(voxels, widths, **PADDINGS[boundary])
    return voxels


@pytest.mark.parametrize("prefilter", [True, False])
@pytest.mark.parametrize("interp", ORDERS)
@pytest.mark.parametrize("across", PADDINGS)
@pytest.mark.parametrize("along", PADDINGS)
@pytest.mark.parametrize("shape", [(7, 9), (1, 2)])
def test_a_boundary_extends_the_image_without_end(shape, along, across, interp, prefilter):
    voxels, (matrix, offset) = noise(shape, "f8"), turn((40, 40))
    offset = offset - 16.3
    options = {
        "interp": interp,
        "boundary": (along, across),
        "no_prefilter": not prefilter,
        "fill": 50,
    }
    found = affine(voxels, matrix, offset, (40, 40), device="reference", **options)
    image = extended(voxels, (along, across))
    expected = ndimage.affine_transform(
        image, matrix, offset + FAR, (40, 40), order=ORDERS[interp], prefilter=prefilter
    )
    assert_allclose(found, expected, rtol=0, atol=1e-12 * 1000)


def test_each_axis_has_its_own_interpolator():
    voxels = noise((8, 9, 10), "f8")
    options = {"interp": tuple(ORDERS)[:3], "boundary": "mirror", "device": "reference"}
    found = affine(voxels, 0.77, 0.1, (10, 11, 12), **options)
    expected = voxels
    for axis, order in enumerate((0, 1, 3)):
        positions = [0.1 + 0.77 * np.arange(found.shape[axis])]
        expected = np.apply_along_axis(
            ndimage.map_coordinates, axis, expected, positions, order=order, mode="mirror"
        )
    assert_allclose(found, expected, rtol=0, atol=1e-12 * 1000)


def test_the_prefilter_leaves_out_what_is_not_finite():
    voxels, (matrix, offset) = noise((30, 30), "f8"), turn((30, 30))
    voxels[10, 12], voxels[20:23, 5] = np.inf, np.nan
    valid = np.isfinite(voxels)

    def spline(image, **options):
        return ndimage.affine_transform(image, matrix, offset, mode="mirror", **options)

    unfiltered = spline(voxels, prefilter=False)
    masked = spline(np.where(valid, voxels, 0)) / spline(valid.astype("f8"))
    options = {"interp": "cubic", "boundary": "mirror", "device": "reference"}
    found = affine(voxels, matrix, offset, voxels.shape, **options)
    assert_allclose(found, np.where(np.isfinite(unfiltered), masked, unfiltered), 0, 1e-12 * 1000)


def converted(values, dtype, device):
    return affine(values, 1, 0, values.shape, dtype, device=device)


def test_float16_converts_as_in_numpy(device):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    wide = halves.astype("f4")
    assert_array_equal(converted(halves, "f4", device), wide)
    rising = wide[:0x7C00]
    ties = np.append((rising[1:] + rising[:-1]) / 2, np.float32([65520, 1e9, np.nan]))
    values = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    with np.errstate(over="ignore"):
        assert_array_equal(converted(values, "f2", device), values.astype("f2"))


@pytest.mark.parametrize("source", ["f4", "f8", "i8"])
@pytest.mark.parametrize("target", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
def test_integers_saturate(device, source, target):
    least, most = int(np.iinfo(target).min), int(np.iinfo(target).max)
    wholes = [0, 8388609, *(s * 2**k for k in (7, 8, 15, 16, 31, 32, 62) for s in (1, -1))]
    pairs = [(n, min(max(n, least), most)) for n in wholes]
    if source != "i8":
        pairs += [(np.nan, 0), (np.inf, most), (-np.inf, least), (2.0**64, most), (0.49999997, 0)]
    values, expected = zip(*(pairs * 4), strict=True)
    assert converted(np.array(values, source), target, device).tolist() == list(expected)


@pytest.mark.parametrize("source", ["f4", "f8"])
@pytest.mark.parametrize("target", ["u1", "i1", "u2", "i2"])
def test_short_integers_round_at_exactly_the_half(device, source, target):
    least, most = int(np.iinfo(target).min), int(np.iinfo(target).max)
    wholes = np.arange(least - 2, most + 2)
    ties = (wholes + 0.5).astype(source)
    for values, expected in (ties, wholes + 1), (np.nextafter(ties, -np.inf), wholes):
        found = converted(np.append(values, values.dtype.type([np.nan] * 40)), target, device)
        assert_array_equal(found, np.append(expected.clip(least, most), [0] * 40))


def test_int32_rounds_where_float32_runs_out_of_fractions(device):
    bits = np.float32([2**22, 2**23, 2**24, 2**31]).view("i4")
    around = np.add.outer(bits, np.arange(-8, 8, dtype="i4")).view("f4")
    values = np.append(around, -around)
    expected = np.floor(values.astype("f8") + 0.5).clip(-(2**31), 2**31 - 1)
    assert_array_equal(converted(values, "i4", device), expected)


@pytest.mark.parametrize("boundary", ["fill", "constant"])
@pytest.mark.parametrize("depth", [1, 3])
def test_a_turned_plane_comes_from_the_nearest_slice(fast_device, depth, boundary):
    """The GPUs drop the z axis of a job that never leaves the first slice."""
    voxels, (matrix, offset) = noise((depth, 70, 90)), turn((70, 90))
    options = {"interp": ("nearest", "linear", "linear"), "boundary": boundary, "fill": 50}
    for z, tilt in (0, 0), (0.3, 0), (0.7, 0), (-0.3, 0), (-0.7, 0), (0, 0.013), (0, -0.013):
        tilted = np.block([[np.array([[1, 0, tilt]])], [np.zeros((2, 1)), matrix]])
        found, expected = (
            affine(voxels, tilted, [z, *offset], (1, 70, 90), device=on, **options)
            for on in (fast_device, "reference")
        )
        assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000, err_msg=f"{z=}, {tilt=}")
