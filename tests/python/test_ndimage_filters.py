"""The filters of voxwarp.ndimage against SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as scipy
from strategies import TYPES, arrays, error_bound, seeded, shapes
from voxwarp import ndimage

pytestmark = pytest.mark.usefixtures("on_the_cpu")

briefly = settings(seeded, max_examples=150)

MODES = [
    "reflect",
    "constant",
    "nearest",
    "mirror",
    "wrap",
    "grid-constant",
    "grid-mirror",
    "grid-wrap",
]
modes = st.sampled_from(MODES)
cvals = st.sampled_from([0, 7, 99.25])
sigmas = st.sampled_from([0.1, 0.6, 1, 1.7, 9])
orders = st.sampled_from([0, 0, 0, 0, 1, 2, 3])
radii = st.sampled_from([None, None, None, 0, 1, 2, 40])
truncates = st.sampled_from([4.0, 1, 2.5, 6])
inputs = arrays(shapes(1, 5), [*TYPES, "f4", "f8", "c8", "c16"])


def one_or_each(values, count):
    return values | st.lists(values, min_size=count, max_size=count)


def draw_axes(draw, array):
    axes = draw(st.none() | st.lists(st.integers(0, array.ndim - 1), unique=True))
    return axes, array.ndim if axes is None else len(axes)


def draw_output(draw, array, types=("f4", "f8", "i2", "i4")):
    return None if array.dtype.kind == "c" else draw(st.sampled_from([None, None, *types]))


def compare(name, array, *arguments, gain=1, slack=0, **keywords):
    """`gain` bounds the sum of the weights' sizes, and `slack` the difference of integers."""
    found = getattr(ndimage, name)(array, *arguments, **keywords)
    expected = getattr(scipy, name)(array, *arguments, **keywords)
    assert (found.shape, found.dtype.name) == (expected.shape, expected.dtype.name)
    assert not np.may_share_memory(found, array)
    if found.dtype.kind in "ui":
        assert np.abs(found.astype("i8") - expected.astype("i8")).max() <= slack
    else:
        # SciPy stores each pass in the output's type, and so is only as precise as that.
        assert_allclose(found, expected, 0, gain * error_bound(found.dtype, found.dtype, 1))


@briefly
@given(inputs, st.data())
def test_gaussian_filter(array, data):
    axes, count = draw_axes(data.draw, array)
    order = data.draw(one_or_each(orders, count))
    sigma = data.draw(one_or_each(sigmas.filter(lambda s: s > 0.5) | st.just(0), count))
    output = data.draw(st.sampled_from(["f4", "f8"])) if np.any(order) else None
    compare(
        "gaussian_filter",
        array,
        sigma,
        order,
        None if array.dtype.kind == "c" else output or draw_output(data.draw, array),
        data.draw(one_or_each(modes, count)),
        data.draw(cvals),
        data.draw(truncates),
        radius=data.draw(one_or_each(radii, count)),
        axes=axes,
        gain=np.prod(np.broadcast_to(2.0 ** np.array(order), count)),
        slack=count,  # each pass over a flat stretch may fall just short of a whole number
    )


@briefly
@given(inputs, sigmas, modes, cvals, truncates, radii, st.data())
def test_gaussian_filter1d(array, sigma, mode, cval, truncate, radius, data):
    axis = data.draw(st.integers(-array.ndim, array.ndim - 1))
    order = data.draw(orders) if array.dtype.kind != "u" and sigma >= 1 else 0
    arguments = sigma, axis, order, draw_output(data.draw, array), mode, cval, truncate
    compare("gaussian_filter1d", array, *arguments, radius=radius, gain=2, slack=1)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
@pytest.mark.parametrize("order", [0, (0, 1, 0)])
def test_integers_are_truncated_after_each_pass(dtype, order):
    noise = np.random.default_rng(0).uniform(0, 250, (20, 21, 22)).astype(dtype)
    expected = scipy.gaussian_filter(noise, 1.5, order)
    assert_array_equal(ndimage.gaussian_filter(noise, 1.5, order), expected, strict=True)


def test_a_flat_image_keeps_its_value():
    flat = np.full((9, 9), 255, "u1")
    for sigma in np.arange(0.3, 4, 0.1):
        assert_array_equal(ndimage.gaussian_filter(flat, sigma), flat)


@briefly
@given(inputs, cvals, st.data())
def test_uniform_filter(array, cval, data):
    axes, count = draw_axes(data.draw, array)
    size = data.draw(one_or_each(st.sampled_from([1, 2, 3, 4, 7, 30]), count))
    sizes = np.broadcast_to(size, count).tolist()
    origins = [st.integers(-(n // 2), (n - 1) // 2) for n in sizes]
    origin = data.draw(st.just(0) | st.tuples(*origins))
    mode, output = data.draw(one_or_each(modes, count)), draw_output(data.draw, array)
    # SciPy's running sum of floats gathers errors, which truncation shows.
    slack = array.dtype.kind == "f"
    compare("uniform_filter", array, size, output, mode, cval, origin, axes=axes, slack=slack)


@briefly
@given(inputs, st.integers(1, 12), modes, cvals, st.data())
def test_uniform_filter1d(array, size, mode, cval, data):
    axis = data.draw(st.integers(-array.ndim, array.ndim - 1))
    origin = data.draw(st.integers(-(size // 2), (size - 1) // 2))
    compare(
        "uniform_filter1d", array, size, axis, draw_output(data.draw, array), mode, cval, origin
    )


@briefly
@given(inputs, cvals, st.data())
def test_sobel(array, cval, data):
    axis = data.draw(st.integers(-array.ndim, array.ndim - 1))
    mode, output = data.draw(one_or_each(modes, array.ndim)), draw_output(data.draw, array)
    if array.dtype.name == "uint64":
        output = "i8"  # SciPy loses the digits of what has wrapped round to near 2**64
    compare("sobel", array, axis, output, mode, cval, gain=4**array.ndim)


CALLS = [("gaussian_filter", 1.2), ("uniform_filter", 3), ("sobel", 0), ("gaussian_filter", 0)]


@pytest.mark.parametrize(("name", "argument"), CALLS)
def test_output_may_be_an_array_or_the_input(name, argument):
    image = np.random.default_rng(0).random((6, 7))
    expected, output = getattr(scipy, name)(image, argument), np.empty((7, 6), "f4").T
    for each in output, image:
        assert getattr(ndimage, name)(image, argument, output=each) is each
        assert_allclose(each, expected, atol=1e-6)


@pytest.mark.parametrize(("name", "argument"), CALLS)
def test_masks_and_empty_arrays(name, argument):
    mask = np.random.default_rng(0).random((8, 9)) > 0.2
    compare(name, mask, argument, output="f4")
    assert getattr(ndimage, name)(np.ones((0, 3), "i2"), argument).shape == (0, 3)


@pytest.mark.parametrize(("name", "argument"), [("uniform_filter", 3), ("sobel", 0)])
def test_a_mask_stays_a_mask(name, argument):
    mask = np.random.default_rng(0).random((18, 19)) > 0.1
    expected = getattr(scipy, name)(mask, argument).view("u1") != 0
    assert_array_equal(getattr(ndimage, name)(mask, argument), expected, strict=True)


def test_a_single_value_is_left_alone():
    assert ndimage.gaussian_filter(np.array(3.5), 1) == ndimage.uniform_filter(3.5) == 3.5


@pytest.mark.parametrize(("name", "argument"), CALLS)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_tensors(name, argument, dtype):
    torch = pytest.importorskip("torch")
    image = np.random.default_rng(0).uniform(0, 99, (5, 6, 7)).astype(dtype)
    found = getattr(ndimage, name)(torch.from_numpy(image), argument)
    assert_allclose(found.numpy(), getattr(scipy, name)(image, argument), atol=1e-3, strict=True)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("gaussian_filter", {"sigma": (1, 2, 3)}),
        ("gaussian_filter", {"sigma": 1, "order": -1}),
        ("gaussian_filter", {"sigma": 1, "radius": -1}),
        ("gaussian_filter", {"sigma": 1, "mode": "edge"}),
        ("gaussian_filter", {"sigma": 1, "axes": (0, -2)}),
        ("gaussian_filter", {"sigma": 1, "axes": (2,)}),
        ("gaussian_filter", {"sigma": 1, "output": np.empty(3)}),
        ("uniform_filter", {"origin": 2}),
        ("uniform_filter1d", {"size": 0}),
        ("sobel", {"mode": ["wrap"]}),
    ],
)
def test_mistakes_raise_what_scipy_raises(name, keywords):
    with pytest.raises((ValueError, RuntimeError)) as theirs:
        getattr(scipy, name)(np.ones((4, 4)), **keywords)
    with pytest.raises(theirs.type):
        getattr(ndimage, name)(np.ones((4, 4)), **keywords)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_an_array_of_several_slabs(dtype):
    noise = np.random.default_rng(0).uniform(0, 100, (70, 71, 72)).astype(dtype)
    compare("sobel", noise, 1, gain=32)
    compare("uniform_filter", noise, 4, origin=(0, 1, 0))
    compare("gaussian_filter", noise, 1, (0, 0, 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite(value):
    image = np.ones((12, 12), "f4")
    image[5, 5] = value
    compare("gaussian_filter", image, 1)
    compare("sobel", image, 0)
    spoilt = ~np.isfinite(ndimage.uniform_filter(image, 3))
    assert_array_equal(spoilt, scipy.maximum_filter(image != 1, 3))
