"""nodata, mask, min_weight and NumPy's masked arrays."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("on_the_cpu")


def coast(*shape):
    """Noise, and a mask with both a shore and specks."""
    random = np.random.default_rng(0)
    valid = (np.indices(shape).sum(0) > sum(shape) / 4) & (random.random(shape) > 0.15)
    return random.uniform(-1, 1, shape), valid


def by_the_formula(a, valid, points, order, min_weight=0.5):
    def interpolate(voxels, order):
        return ndimage.map_coordinates(voxels.astype("f8"), points, order=order, mode="mirror")

    kept = np.where(valid, a, 0)
    share, weight = interpolate(valid, 1), interpolate(valid, order)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio, linear = interpolate(kept, order) / weight, interpolate(kept, 1) / share
    found = np.where(weight < 0.25, linear, ratio)
    return np.where((share == 0) | (share < min_weight), np.nan, found)


PLANE, VALID = coast(12, 13)
POINTS = np.random.default_rng(1).uniform(0, 11, (300, 2))
TURN = np.array([[0.9, 0.13], [-0.11, 1.02]])
OPERATIONS = {
    "sample": lambda a, **k: vw.sample(a, POINTS, **k),
    "Sampler": lambda a, **k: vw.Sampler(a, **k)(POINTS),
    "affine": lambda a, **k: vw.affine(a, TURN, 0.317, **k),
    "resize": lambda a, **k: vw.resize(a, (17, 19), **k),
}
every_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


@pytest.mark.parametrize("min_weight", [None, 0, 0.9])
@pytest.mark.parametrize(("interp", "order"), [("linear", 1), ("cubic", 3), ("bspline5", 5)])
@pytest.mark.parametrize("shape", [(40,), (12, 13), (8, 9, 10)])
def test_results_follow_the_formula(shape, interp, order, min_weight):
    (a, valid), ndim = coast(*shape), len(shape)
    matrix = np.eye(ndim) * 0.8131 + 0.0517
    points = np.tensordot(matrix, np.indices(shape), 1) + 0.3173
    expected = by_the_formula(a, valid, points, order, 0.5 if min_weight is None else min_weight)
    assert 0 < np.isnan(expected).mean() < 0.9
    how = {"interp": interp, "boundary": "mirror", "min_weight": min_weight}
    for voxels, missing in (
        (np.where(valid, a, 1e30), {"mask": valid}),
        (np.where(valid, a, -999), {"nodata": -999}),
        (np.where(valid, a, np.nan), {"nodata": np.nan}),
    ):
        keywords, image, at = how | missing, vw.Image(voxels), np.moveaxis(points, 0, -1)
        rows = np.column_stack([matrix, [0.3173] * ndim])
        for found in (
            vw.sample(voxels, at, **keywords),
            vw.Sampler(voxels, **keywords)(at),
            vw.affine(voxels, rows, **keywords),
            vw.resample(image, transform=rows, **keywords).array,
        ):
            assert_allclose(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("how", ["aligned", "turned", "points"])
@pytest.mark.parametrize("own_masks", [False, True])
def test_a_large_result_falls_back_on_linear_around_a_small_hole(how, own_masks):
    """The CPU makes such a result in slabs, and the linear values only near the hole."""
    a = np.random.default_rng(2).uniform(-1, 1, (2, 30, 20, 20))
    valid = np.ones(a.shape, bool)
    valid[int(own_masks) :, 22:26, 5:9, 11:15] = False
    shape = (70, 256, 256)
    matrix = np.diag([0.3713, 0.0611, 0.0587]) + (how != "aligned") * 0.00317
    points = np.tensordot(matrix, np.indices(shape), 1) + 0.3173
    keywords = {"interp": "cubic", "boundary": "mirror", "min_weight": 0, "channel_axis": 0}
    keywords["mask"] = valid if own_masks else valid[0]
    if how == "points":
        found = vw.sample(a, np.moveaxis(points, 0, -1), **keywords)
    else:
        found = vw.affine(a, matrix, 0.3173, shape, **keywords)
    some = np.s_[..., ::5, ::7]
    expected = [by_the_formula(a[c], valid[c], points[some], 3, 0) for c in range(2)]
    assert_allclose(found[some], expected, rtol=0, atol=1e-11)


def test_land_is_not_averaged_in_as_zero():
    assert vw.sample([[20.0, 20], [20, 0]], [0.5, 0.5], nodata=0) == 20
    assert vw.sample(np.ma.masked_equal([1.0, 1, 999], 999), [1.25]) == 1


def test_integers_are_missing_as_nodata_or_else_fill():
    a, points = np.array([4, 6, 5, 5], "u1"), [[0.5], [1.25], [2.5], [9]]
    moved, *rest = vw.sample(a, points, nodata=5, fill=1).tolist()
    assert moved in (4, 6)
    assert rest == [6, 5, 1]
    assert vw.sample(a, points, mask=a != 5, fill=1).tolist() == [5, 6, 1, 1]


@every_operation
def test_a_mask_may_be_of_any_type(operation):
    expected = operation(PLANE, mask=VALID)
    for mask in (
        VALID.tolist(),
        VALID * np.int64(1 << 40),
        np.asfortranarray(VALID * -0.25, ">f2"),
        np.ma.masked_array(np.ones(VALID.shape), ~VALID),
    ):
        assert_array_equal(operation(PLANE, mask=mask), expected)
    rows = VALID[:, 6:7]
    assert_array_equal(operation(PLANE, mask=rows), operation(PLANE, mask=rows.repeat(13, 1)))


@every_operation
@pytest.mark.parametrize(("axis", "count"), [(0, 2), (0, 6), (-1, 3)])
def test_channels_share_a_mask_or_have_their_own(operation, axis, count):
    planes = [PLANE * (1 + i) for i in range(count)]
    own = [np.roll(VALID, i, 1) for i in range(count)]
    for mask, masks in (
        (VALID, [VALID] * count),
        (np.expand_dims(VALID, axis), [VALID] * count),
        (np.stack(own, axis), own),
    ):
        found = operation(np.stack(planes, axis), mask=mask, channel_axis=axis, interp="cubic")
        expected = [
            operation(a, mask=m, interp="cubic") for a, m in zip(planes, masks, strict=True)
        ]
        assert_allclose(found, np.stack(expected, axis), rtol=0, atol=1e-11 * count)


def test_an_images_mask_may_be_an_image_in_any_layout():
    scales = np.arange(1.0, 7).reshape(2, 1, 1, 3)
    series = vw.Image(PLANE[..., None] * scales, spacing=2, layout="tyxc")
    plane = vw.resample(vw.Image(PLANE, 2), spacing=1.3, mask=VALID).array
    values = vw.sample(PLANE, POINTS, mask=VALID)
    for mask in (VALID, vw.Image(VALID, 2), vw.Image(VALID.T[..., None], 2, layout="xyt")):
        found = vw.resample(series, spacing=1.3, mask=mask).array
        assert_allclose(found, plane[..., None] * scales, rtol=0, atol=6e-11)
        found = vw.sample(series, 2 * POINTS[:, ::-1], mask=mask)
        assert_allclose(found, values[:, None] * scales[:, 0], rtol=0, atol=6e-11)
    with pytest.raises(ValueError, match="grid"):
        vw.resample(series, mask=vw.Image(VALID, 2, origin=1))
    with pytest.raises(ValueError, match="layout"):
        vw.resample(vw.Image(PLANE), mask=vw.Image(VALID[None], layout="tyx"))


@every_operation
@pytest.mark.parametrize("dtype", ["f4", "i2", "i8", "?"])
def test_a_masked_array_gives_a_masked_array(operation, dtype):
    a = (PLANE * 3).astype(dtype)  # with valid zeros, which must not pass for the fill value
    found = operation(np.ma.masked_array(a, ~VALID), interp="cubic")
    assert isinstance(found, np.ma.MaskedArray)
    assert_array_equal(found.mask, np.isnan(operation(PLANE, mask=VALID)))
    assert_array_equal(found.data, operation(a, mask=VALID, interp="cubic"), strict=True)


@every_operation
def test_a_masked_array_joins_mask_and_nodata(operation):
    a, others = np.where(PLANE > 0.8, 5, PLANE), np.roll(VALID, 3)
    found = operation(np.ma.masked_array(a, ~VALID), mask=others, nodata=5)
    assert_array_equal(found.filled(np.nan), operation(a, mask=VALID & others & (a != 5)))
    assert_array_equal(found.mask, np.isnan(found.data))


def test_masked_arrays_in_images_gradients_and_out():
    a = np.ma.masked_equal([1, 2, 9, 9, 5], 9)
    assert vw.resample(vw.Image(a), translate=1).array.tolist() == [None, 1, 2, None, None]
    values, gradient = vw.sample(a, [[0.5], [2.5]], gradient=True)
    assert (values.tolist(), gradient.tolist()) == ([1.5, None], [[1], [None]])
    assert vw.affine(a, 1, 1, out=np.empty(5, int), fill=-1).tolist() == [2, -1, -1, 5, -1]
    assert vw.affine(a, 1, 1, out=a) is a
    assert a.tolist() == [2, None, None, 5, None]
    whole = vw.resize(np.ma.masked_array([1, 2]), 4, interp="label")
    assert isinstance(whole, np.ma.MaskedArray)
    assert whole.tolist() == [1, 1, 2, 2]


def test_out_may_overlap_the_mask():
    mask = VALID.astype("f8")
    expected = vw.affine(PLANE, TURN, mask=VALID)
    assert_array_equal(vw.affine(PLANE, TURN, mask=mask, out=mask), expected)


@every_operation
@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"mask": VALID.T}, ValueError, r"mask has the shape \(13, 12\), not \(12, 13\)"),
        ({"mask": VALID[0]}, ValueError, "mask has the shape"),
        ({"mask": VALID.astype(complex)}, TypeError, "mask has the type"),
        ({"nodata": "nan"}, TypeError, "nodata"),
        ({"a": np.full((3, 3), 231, "u1"), "nodata": 999}, ValueError, "999"),
        ({"a": np.ones((3, 3), "i8"), "nodata": 2**53 + 1}, ValueError, "pass mask"),
        ({"mask": VALID, "min_weight": 1.5}, ValueError, "weight"),
    ],
)
def test_wrong_arguments_name_themselves(operation, keywords, error, words):
    with pytest.raises(error, match=words):
        operation(**{"a": PLANE} | keywords)


def test_what_cannot_leave_masked_values_out_refuses_them():
    with pytest.raises(ValueError, match="filled"):
        vw.spline_coefficients(np.ma.masked_array(PLANE, ~VALID))


def test_a_mask_may_be_in_another_unit():
    a, valid = coast(6, 7)
    image = vw.Image(a, spacing=2, origin=1, unit="mm")
    mask = vw.Image(valid, spacing=2000, origin=1000, unit="um")
    points = [[8.5, 7.5], [1, 1]]
    assert_array_equal(vw.sample(image, points, mask=mask), vw.sample(image, points, mask=valid))
    with pytest.raises(ValueError, match="grid"):
        vw.sample(image, points, mask=vw.Image(valid, spacing=2, origin=1, unit="um"))


def test_min_weight_needs_missing_data():
    with pytest.raises(ValueError, match="`min_weight` would have no effect"):
        vw.resize(np.ones((4, 4)), (2, 2), min_weight=0.3)
    with pytest.raises(ValueError, match="`min_weight` would have no effect"):
        vw.sample(np.ones((4, 4)), [[1, 1]], min_weight=0.3)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("offset", [-400, -5, 100])
def test_a_constant_that_is_nodata_is_missing_however_far_out(device, interp, offset):
    job = {"interp": interp, "boundary": "constant", "nodata": 0, "device": device}
    found = vw.affine(np.ones((12, 13), "f4"), 1, (offset + 0.25, 0), (200, 13), **job)
    rows = np.arange(200) + offset
    assert_array_equal(np.isnan(found).all(1), (rows < 0) | (rows >= 12))
