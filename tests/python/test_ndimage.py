"""voxwarp.ndimage against SciPy."""

import inspect

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as scipy
from strategies import TYPES, arrays, error_bound, generators, seeded, shapes
from voxwarp import ndimage

pytestmark = pytest.mark.filterwarnings("ignore:.*grid_mode")

MODES = [
    "constant",
    "grid-constant",
    "nearest",
    "mirror",
    "reflect",
    "grid-mirror",
    "wrap",
    "grid-wrap",
]
ALL_TYPES = [*TYPES, "c8", "c16"]

# SciPy's prefilter only approximates these. test_the_definition_governs holds voxwarp to the exact
# values; here SciPy's own error is allowed for, as a share of the largest value, by order.
PADDED_ERROR = {2: 1e-12, 3: 1e-10, 4: 1e-7, 5: 1e-6}

splines = st.fixed_dictionaries(
    {
        "order": st.integers(0, 5),
        "mode": st.sampled_from(MODES),
        "cval": st.sampled_from([0, 7, -3.5, 99.25]),
        "prefilter": st.sampled_from([True, True, False]),
    }
)


def compare(name, array, arguments, spline, output=None, positions=None):
    """`positions` gives the input indices of the output's voxels, from the output's shape."""
    filters = spline["prefilter"] and spline["order"] > 1
    if filters and spline["mode"] in ("reflect", "grid-mirror"):
        assume(min(array.shape) >= 20)  # SciPy's prefilter is wrong on shorter axes
    if array.dtype.kind == "c":
        output = None
    found = getattr(ndimage, name)(array, *arguments, output=output, **spline)
    exact_type = "c16" if array.dtype.kind == "c" else "f8"
    # SciPy gets exact values, since it would pad with cval cast to the input's type.
    exact = getattr(scipy, name)(array.astype(exact_type), *arguments, **spline)
    assert found.shape == exact.shape
    assert found.dtype == np.dtype(output or array.dtype).newbyteorder("=")

    allowed = error_bound(array.dtype, found.dtype, spline["order"])
    if filters and spline["mode"] in ("nearest", "grid-constant"):
        allowed += 100 * PADDED_ERROR[spline["order"]] * 10**array.ndim
    if found.dtype.kind in "ui":
        exact, allowed = (
            exact.clip(np.iinfo(found.dtype).min, np.iinfo(found.dtype).max),
            allowed + 0.5,
        )
    else:
        allowed += np.finfo(found.dtype).eps * np.abs(exact)
    wrong = np.abs(found - exact) > allowed
    assert not (wrong & ~undecided(array, positions(found.shape), spline)).any()


def undecided(array, positions, spline):
    """Where the result jumps and rounding decides it. voxwarp snaps there, and SciPy does not."""
    near = np.zeros(positions.shape[1:], bool)
    for x, length in zip(positions, array.shape, strict=True):
        if spline["order"] == 0:
            near |= np.abs(x % 1 - 0.5) < 2e-5
        if spline["mode"] == "constant":
            near |= (np.abs(x) < 2e-5) | (np.abs(x - length + 1) < 2e-5)
        if spline["mode"] == "wrap" and length > 1:
            near |= np.abs((x + 2e-5) % (length - 1)) < 4e-5
    return near


def mapped(matrix, offset):
    return lambda shape: (np.indices(shape).T @ matrix.T + offset).T


def any_arrays(least_axes, most_axes):
    long_enough = shapes(least_axes, min(most_axes, 2), shortest=20)
    return arrays(shapes(least_axes, most_axes) | long_enough, ALL_TYPES)


outputs = st.none() | st.sampled_from(TYPES)


@seeded
@given(any_arrays(1, 3), shapes(1, 3), generators, splines, outputs)
def test_affine_transform(array, shape, random, spline, output):
    matrix = random.uniform(-1.5, 1.5, (array.ndim, len(shape)))
    assume(len(shape) != array.ndim + 1)  # which would be read as [matrix | offset]
    offset = random.uniform(-0.3, 1.3, array.ndim) * array.shape - matrix @ shape / 2
    compare(
        "affine_transform", array, (matrix, offset, shape), spline, output, mapped(matrix, offset)
    )


@seeded
@given(any_arrays(1, 5), generators, splines, outputs)
def test_shift(array, random, spline, output):
    shift = random.uniform(-4, 4, array.ndim) * random.integers(0, 2, array.ndim)
    compare("shift", array, (shift,), spline, output, mapped(np.eye(array.ndim), -shift))


@seeded
@given(any_arrays(1, 5), generators, splines, outputs, st.booleans())
def test_zoom(array, random, spline, output, grid_mode):
    factors = np.where(random.integers(0, 4, array.ndim), random.uniform(0.6, 2.5, array.ndim), 1)
    assume(array.dtype.kind != "c" or not grid_mode)  # SciPy forgets grid_mode for complex data

    def positions(shape):
        old, new = np.array(array.shape), np.array(shape)
        steps = old / new if grid_mode else (old - 1) / np.maximum(new - 1, 1)
        return mapped(np.diag(steps), (steps - 1) / 2 * grid_mode)(shape)

    compare("zoom", array, (factors,), spline | {"grid_mode": grid_mode}, output, positions)


@seeded
@given(any_arrays(2, 5), generators, splines, outputs, st.booleans())
def test_rotate(array, random, spline, output, reshape):
    angle = random.choice([90, -180, random.uniform(-400, 400), random.uniform(-40, 40)])
    axes = random.choice(array.ndim, 2, replace=False).tolist()

    def positions(shape):
        plane, matrix = sorted(axes), np.eye(array.ndim)
        cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        matrix[np.ix_(plane, plane)] = [[cosine, sine], [-sine, cosine]]
        found = mapped(matrix, (np.array(array.shape) - 1 - matrix @ (np.array(shape) - 1)) / 2)(
            shape
        )
        found[[a for a in range(array.ndim) if a not in plane]] = 0.25  # never in doubt
        return found

    compare("rotate", array, (angle, axes, reshape), spline, output, positions)


@seeded
@given(any_arrays(1, 3), shapes(1, 4), generators, splines, outputs, st.sampled_from(["f4", "f8"]))
def test_map_coordinates(array, shape, random, spline, output, coordinate_type):
    reach = random.choice([0, 0.2, 30])
    points = np.array([random.uniform(-reach, 1 + reach, shape) * (n - 1) for n in array.shape])
    points = points.astype(coordinate_type)
    compare("map_coordinates", array, (points,), spline, output, lambda _: points.astype("f8"))


@seeded
@given(any_arrays(1, 5), st.integers(2, 5), st.sampled_from(MODES), st.integers(-1, 0))
def test_spline_filter(array, order, mode, axis):
    assume(mode not in ("nearest", "reflect", "grid-mirror") or min(array.shape) >= 20)
    options = {"output": "c16" if array.dtype.kind == "c" else "f8", "mode": mode}
    for name, arguments in (("spline_filter", ()), ("spline_filter1d", (axis,))):
        found, exact = (
            getattr(each, name)(array, order, *arguments, **options) for each in (ndimage, scipy)
        )
        assert_allclose(found, exact, rtol=0, atol=1e-11 * max(100, np.abs(exact).max()))


@pytest.mark.parametrize("value", [np.int8(3), np.float32(2.5), np.array(1 - 2j)])
def test_spline_filter_of_a_single_value(value):
    output = "c16" if value.dtype.kind == "c" else "f8"
    found, exact = (each.spline_filter(value, output=output) for each in (ndimage, scipy))
    np.testing.assert_array_equal(found, exact, strict=True)
    out = np.zeros((), output)
    assert ndimage.spline_filter(value, output=out) is out
    assert out == exact


@pytest.mark.parametrize("order", range(2, 6))
@pytest.mark.parametrize(
    ("mode", "padding"),
    [("nearest", "edge"), ("reflect", "symmetric"), ("grid-constant", "constant")],
)
def test_the_definition_governs(mode, padding, order):
    short, points = np.array([1.0, 5, 2, 8, 3]), np.linspace(-20, 20, 100)[None]
    exact = scipy.map_coordinates(np.pad(short, 99, padding), points + 99, order=order)
    assert_allclose(ndimage.map_coordinates(short, points, order=order, mode=mode), exact, 0, 8e-11)


@pytest.mark.parametrize("mode", MODES)
def test_whole_positions_at_the_edges_agree(mode):
    ramp, points = np.arange(1.0, 6), np.arange(-13.0, 14)[None]
    for order in (0, 1):
        options = {"order": order, "mode": mode, "cval": -1}
        assert_array_equal(
            ndimage.map_coordinates(ramp, points, **options),
            scipy.map_coordinates(ramp, points, **options),
        )
        assert_array_equal(
            ndimage.affine_transform(ramp, [1], -13, [27], **options),
            scipy.map_coordinates(ramp, points, **options),
        )


def test_halves_round_away_from_zero():
    values = np.array([-3, -2, -1, 0, 1, 2], "i2")
    assert_array_equal(ndimage.shift(values, 0.5, order=1), scipy.shift(values, 0.5, order=1))


def test_the_last_sample_stays_inside():
    assert_array_equal(ndimage.zoom(np.ones(8), 26 / 8, order=1), np.ones(26))


@pytest.mark.parametrize("name", ndimage._OURS)
def test_the_signatures_are_scipys(name):
    ours, theirs = (
        inspect.signature(getattr(each, name)).parameters.values() for each in (ndimage, scipy)
    )
    assert [(p.name, p.kind, p.default) for p in ours] == [
        (p.name, p.kind, p.default) for p in theirs
    ]


def test_output_may_be_an_array_or_the_input():
    image = np.arange(20.0).reshape(4, 5)
    expected, output = scipy.shift(image, 0.4), np.empty((4, 5), "f4")
    assert ndimage.shift(image, 0.4, output) is output
    assert ndimage.shift(image, 0.4, image) is image
    assert_allclose(output, expected, atol=1e-5)
    assert_allclose(image, expected, atol=1e-10)


def test_lists_homogeneous_matrices_and_empty_results():
    image, matrix = [[1, 2, 3], [4, 5, 6]], [[1, 0, 1], [0, 0, 2], [0, 0, 1]]
    assert_array_equal(
        ndimage.affine_transform(image, matrix), scipy.affine_transform(image, matrix)
    )
    assert_array_equal(ndimage.map_coordinates(image, [[0, 1], [2, 1]]), [3, 5])
    assert ndimage.zoom(np.ones((2, 3)), 0.2).shape == (0, 1)
    assert ndimage.median_filter is scipy.median_filter
    assert {"zoom", "label"} <= set(ndimage.__all__)


def test_factors_in_the_forms_that_people_have():
    for factor in (np.float32(0.9), [np.float32(0.9)], np.float32([0.9]), 0.9):
        assert ndimage.zoom(np.ones(35), factor).shape == scipy.zoom(np.ones(35), factor).shape
    assert ndimage.zoom(np.ones((2, 2)), map(float, (2, 3))).shape == (4, 6)
    assert ndimage.shift([0, 1, 0], [np.array([1.0])]).tolist() == [0, 0, 1]


def test_a_nan_coordinate_is_not_a_zero():
    assert np.isnan(ndimage.map_coordinates([1.0, 2], [[np.nan]], order=1, mode="nearest"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: ndimage.shift(a, 1, order=6), "order"),
        (lambda a: ndimage.shift(a, 1, mode="edge"), "mode"),
        (lambda a: ndimage.shift(a, [1, 2, 3]), "shift"),
        (lambda a: ndimage.zoom(a, 2, np.empty((3, 3))), "output"),
        (lambda a: ndimage.affine_transform(a, np.eye(4)), "matrix"),
        (lambda a: ndimage.map_coordinates(a, [[0]]), "coordinates"),
    ],
)
def test_wrong_arguments_raise_what_scipy_does(call, words):
    with pytest.raises(RuntimeError, match=words) as caught:
        call(np.ones((3, 3)))
    assert isinstance(caught.value, ValueError)


def test_what_the_engine_cannot_do_says_so():
    with pytest.raises(NotImplementedError, match="3 axes"):
        ndimage.affine_transform(np.ones((2, 2, 2, 2)), np.ones((4, 4)))
