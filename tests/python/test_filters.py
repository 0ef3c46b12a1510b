"""gradient, mean, gaussian, shrink and resize_argmax: their arguments, layouts and errors."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("on_the_cpu")

MODES = {"clamp": "nearest", "mirror": "mirror", "reflect": "reflect", "wrap": "wrap"}
SHAPES = [(40,), (1,), (9, 14), (1, 5), (6, 7, 8), (1, 7, 1), (5, 1, 3)]
TYPES = [*(f"{kind}{size}" for kind in "ui" for size in (1, 2, 4, 8)), "f2", "f4", "f8"]
FILTERS = {
    "gradient": lambda a, **k: vw.gradient(a, output="magnitude", **k),
    "mean": lambda a, **k: vw.mean(a, 3, **k),
    "gaussian": lambda a, **k: vw.gaussian(a, 0.8, **k),
    "shrink": lambda a, **k: vw.shrink(a, 2, **k),
}
every_filter = pytest.mark.parametrize("operation", FILTERS.values(), ids=FILTERS)


def noise(*shape):
    return np.random.default_rng(0).uniform(0, 100, shape)


@pytest.mark.parametrize("boundary", [*MODES, "constant"])
@pytest.mark.parametrize("shape", SHAPES)
def test_smoothing_is_scipys_even_when_wider_than_the_image(shape, boundary):
    a, ours = noise(*shape), {"boundary": boundary, "fill": 7}
    theirs = {"mode": MODES.get(boundary, boundary), "cval": 7}
    for window in 1, 2, 5, (3, 8, 1)[: a.ndim], 101:
        expected = ndimage.uniform_filter(a, window, **theirs)
        assert_allclose(vw.mean(a, window, **ours), expected, 0, 1e-9)
    for sigma in 0, 0.1, 1.3, (2, 0, 0.6)[: a.ndim], 8:
        expected = ndimage.gaussian_filter(a, sigma, **theirs)
        assert_allclose(vw.gaussian(a, sigma, **ours), expected, 0, 1e-9)


@pytest.mark.parametrize("boundary", MODES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_bare_gradient_is_in_the_arrays_order(shape, boundary):
    a, mode = noise(*shape), MODES[boundary]
    sobel, central = (vw.gradient(a, each, boundary=boundary) for each in ("sobel121", "central"))
    for axis in range(a.ndim):
        assert_allclose(sobel[..., axis], ndimage.sobel(a, axis, mode=mode), 0, 1e-8)
        expected = ndimage.correlate1d(a, [-0.5, 0, 0.5], axis, mode=mode)
        assert_allclose(central[..., axis], expected, 0, 1e-9)


@pytest.mark.parametrize("operator", ["sobel", "sobel121", "central"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_a_physical_gradient_is_the_slope_in_the_world(operator, ndim):
    direction = np.linalg.qr(noise(ndim, ndim))[0] + 0.1 * np.eye(ndim, k=1)
    spacing, slope = np.array([0.5, 2, 3][:ndim]), np.array([3, -5, 7][:ndim])
    ramp = np.tensordot(slope @ (direction * spacing), np.indices((5,) * ndim), 1).T
    found = vw.gradient(vw.Image(ramp, spacing, 0, direction), operator, "both", physical=True)
    assert found.layout == "zyxc"[3 - ndim :]
    assert_allclose(found.array[(2,) * ndim], [*slope, np.linalg.norm(slope)])


def test_the_gradient_of_components_and_frames():
    a = noise(2, 3, 6, 7)
    each = np.array([[vw.gradient(plane) for plane in frame] for frame in a])
    assert_array_equal(vw.gradient(a[0], channel_axis=0), each[0])
    frames = vw.gradient(vw.Image(a[:, 0], layout="tyx", time_step=2))
    assert (frames.layout, frames.time_step) == ("tyxc", 2)
    assert_array_equal(frames.array, each[:, 0, ..., ::-1])
    both = vw.gradient(vw.Image(a, layout="tcyx")).array
    assert_array_equal(both, np.moveaxis(each[..., ::-1], -1, 2).reshape(2, 6, 6, 7))


@every_filter
def test_channels_and_frames_are_filtered_apart(operation):
    a = noise(2, 6, 8, 3)
    expected = np.array([[operation(a[t, ..., c]) for c in range(3)] for t in range(2)])
    assert_allclose(operation(vw.Image(a, layout="tyxc")).array, np.moveaxis(expected, 1, -1))
    assert_allclose(operation(a[0], channel_axis=-1), np.moveaxis(expected[0], 0, -1))


@every_filter
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(operation, dtype):
    a = noise(6, 7, 8).round()
    found, expected = operation(a.astype(dtype)), operation(a)
    derives = operation is FILTERS["gradient"]
    assert found.dtype == ("f4" if derives and dtype != "f8" else dtype)
    assert_allclose(found, expected, 0, 0.501 if found.dtype.kind in "ui" else 0.05)


@every_filter
def test_out_may_be_any_view(operation):
    a = noise(8, 8)
    expected = operation(a)
    out = a[: len(expected), : len(expected)].T
    assert operation(a, out=out) is out
    assert_array_equal(out, expected)


def test_sums_of_the_largest_integers_are_exact():
    a = np.uint64([2**64 - 1, 2**64 - 4, 2**64 - 7, 2**64 - 8])
    assert vw.mean(a, 3).tolist() == [2**64 - 2, 2**64 - 4, 2**64 - 6, 2**64 - 7]
    assert vw.shrink(a, 4).tolist() == [2**64 - 5]


def test_an_image_lists_x_first_in_its_own_unit():
    a = noise(6, 20, 30)
    image = vw.Image(a, (0.5, 1, 2), unit="mm")
    assert_array_equal(vw.mean(image, (5, 3, 1)).array, vw.mean(a, (1, 3, 5)))
    assert_allclose(vw.gaussian(image, "1000um").array, vw.gaussian(a, (0.5, 1, 2)))
    small = vw.shrink(image, (4, 3, 1), remainder="keep")
    assert (small.size, small.spacing, small.origin) == ((8, 7, 6), (2, 3, 2), (0.75, 1, 0))
    assert small.unit == "mm"


@pytest.mark.parametrize("name", ["mean", "gaussian", "shrink"])
def test_missing_data_is_left_out(name):
    operation, a = FILTERS[name], noise(12, 14)
    valid = np.random.default_rng(1).random(a.shape) > 0.4
    share = operation(valid.astype("f8"))
    with np.errstate(invalid="ignore"):
        expected = np.where(share < 0.51, np.nan, operation(a * valid) / share)
    assert 0.1 < np.isnan(expected).mean() < 0.9
    assert_allclose(operation(np.where(valid, a, -9), nodata=-9, min_weight=0.51), expected)
    assert_allclose(operation(a, mask=valid, min_weight=0.51), expected)
    image = operation(vw.Image(a), mask=vw.Image(valid.T, layout="xy"), min_weight=0.51)
    assert_allclose(image.array, expected)
    masked = operation(np.ma.array(a.astype("i2"), mask=~valid), min_weight=0.51)
    assert_array_equal(masked.mask, np.isnan(expected))


def test_argmax_takes_the_smallest_type_that_will_do():
    scores = noise(300, 4, 5).astype("f4")
    found = vw.resize_argmax(scores, (9, 7), "centers")
    assert found.dtype == np.uint16
    assert_array_equal(found, vw.resize(scores, (9, 7), "centers", channel_axis=0).argmax(0))
    assert_array_equal(vw.resize_argmax(scores, (4, 5), dtype="i8"), scores.argmax(0))


A = np.ones((4, 5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vw.mean(A, 0), "window must be at least 1"),
        (lambda: vw.mean(A, 2.5), "window must be an integer"),
        (lambda: vw.mean(A, (3, 3, 3)), "window has 3 values"),
        (lambda: vw.mean(A, 3, boundary="fill"), "boundary='fill' is unknown"),
        (lambda: vw.mean(A, 3, clip=True), "unexpected keyword argument 'clip'"),
        (lambda: vw.mean(A[:0], 3), "empty"),
        (lambda: vw.mean(vw.Image(A), 3, channel_axis=0), "an Image has a layout"),
        (lambda: vw.gaussian(A, -1), "sigma must be finite, and 0 or more"),
        (lambda: vw.gaussian(A, np.nan), "sigma must be finite"),
        (lambda: vw.gaussian(A, "1mm"), "sigma must be a number"),
        (lambda: vw.gaussian(A, 1e9), "the filter spans"),
        (lambda: vw.shrink(A, (1, 0)), "factor must be at least 1"),
        (lambda: vw.shrink(A, 6), "leaves nothing"),
        (lambda: vw.shrink(A, 2, "median"), "reduce='median' is unknown"),
        (lambda: vw.gradient(A, "prewitt"), "operator='prewitt' is unknown"),
        (lambda: vw.gradient(A, boundary="crop"), "must be clamp, mirror, reflect or wrap"),
        (lambda: vw.gradient(np.ma.array(A, mask=True)), "takes no missing data"),
        (lambda: vw.resize_argmax(A[0], 3), "needs one of classes"),
        (lambda: vw.resize_argmax(A[:0], 3), "empty"),
        (lambda: vw.resize_argmax(A, 3, interp="cubic"), "takes nearest or linear"),
        (lambda: vw.resize_argmax(A, 3, dtype="f4"), "need an integer type"),
        (lambda: vw.resize_argmax(A, 3, dtype=bool), "cannot be bool"),
        (lambda: vw.resize_argmax(np.ones((300, 2)), 3, dtype="u1"), "300 classes cannot be uint8"),
    ],
)
def test_wrong_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
