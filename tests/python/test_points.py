"""sample and Sampler: indices, world points, rectilinear grids and gradients."""

import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.interpolate import RegularGridInterpolator

pytestmark = pytest.mark.usefixtures("on_the_cpu")

SHAPES = [(23,), (15, 17), (14, 15, 16)]  # long enough for SciPy's `reflect` to be exact
MODES = {
    "clamp": "nearest",
    "mirror": "mirror",
    "reflect": "reflect",
    "wrap": "grid-wrap",
    "constant": "grid-constant",
}
SMOOTH = ["linear", "cubic", "bspline2", "bspline4", "bspline5", "gaussian"]
SINCS = ["lanczos", "hamming", "cosine", "welch", "blackman"]


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def points_in(shape, beyond=0.0, count=200):
    return np.random.default_rng(1).uniform(-beyond, np.add(shape, beyond - 1), (count, len(shape)))


def through_a_sampler(a, points, gradient=False, **keywords):
    return vw.Sampler(a, **keywords)(points, gradient)


both_ways = pytest.mark.parametrize("sample", [vw.sample, through_a_sampler])
VOLUME, POINTS = noise(6, 7, 8), points_in((6, 7, 8), 1)
SCAN = vw.Image(VOLUME, (0.5, 1, 2), (10, 20, 30), [[0, 1, 0.2], [-1, 0, 0], [0, 0, 1]])
TILT = vw.Transform.from_matrix([[1, 0.1, 0, 2], [0, 0.9, 0.2, -1], [0.1, 0, 1, 3]])


def world_points(indices):
    return SCAN.origin + (indices[..., ::-1] * SCAN.spacing) @ SCAN.direction.T


@both_ways
@pytest.mark.parametrize("boundary", ["fill", *MODES])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_boundary_is_scipys(sample, shape, boundary):
    a, points = noise(*shape), points_in(shape, 20 if boundary in MODES else 1.5)
    for order, interp in enumerate(["nearest", "linear", "bspline2", "cubic"]):
        mode = MODES.get(boundary, "mirror" if order > 1 else "nearest")
        margin = 40 if boundary in ("clamp", "constant") else 0  # SciPy's own is too narrow
        how = {"mode": "edge"} if boundary == "clamp" else {"constant_values": 0.5}
        expected = ndimage.map_coordinates(
            np.pad(a, margin, **how), points.T + margin, order=order, mode=mode, cval=0.5
        )
        if boundary == "fill":
            expected[((points < -0.5) | (points >= np.subtract(shape, 0.5))).any(1)] = 0.5
        for dtype, bound in (("f8", 1e-11), ("f4", 1e-5)):
            found = sample(a.astype(dtype), points, interp=interp, boundary=boundary, fill=0.5)
            assert found.dtype == dtype
            assert_allclose(found, expected, rtol=0, atol=bound)


@both_ways
def test_an_image_takes_world_points_or_indices_with_x_first(sample):
    expected = vw.sample(VOLUME, POINTS, interp=("nearest", "linear", "cubic"), fill=np.nan)
    how, world = {"interp": ("cubic", "linear", "nearest")}, world_points(POINTS)
    for found in (
        sample(SCAN, world, **how),
        sample(SCAN, POINTS[:, ::-1], index=True, **how),
        sample(SCAN, TILT.inverse()(world), transform=TILT, **how),
        sample(vw.Image(VOLUME.T, layout="xyz"), POINTS[:, ::-1], **how),
    ):
        assert_allclose(found, expected, rtol=0, atol=1e-11)


@both_ways
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic", "lanczos"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_absurd_points_are_outside(sample, interp, dtype):
    absurd = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**32), 2.0**63]
    points = np.where(np.eye(3, dtype=bool), np.reshape(absurd, (-1, 1, 1)), 2).astype(dtype)
    a = VOLUME.astype(dtype)
    values, gradient = sample(a, points, interp=interp, fill=7, gradient=True)
    assert_array_equal(values, np.full((8, 3), 7))
    assert_array_equal(gradient, np.zeros((8, 3, 3)))
    if interp in ("nearest", "linear"):
        axes = [np.arange(n) ** 2 for n in a.shape]
        assert_array_equal(sample(a, points, axes=axes, interp=interp, fill=7), values)


# ---- Rectilinear grids

AXES = {
    "rising": lambda n: np.cumsum(np.random.default_rng(n).uniform(0.5, 2, n)),
    "falling": lambda n: -AXES["rising"](n),
    "very uneven": lambda n: np.geomspace(1e-9, 1e6, n),
    "far away": lambda n: 1e9 + AXES["rising"](n) / 1000,
}


def coordinates_at(indices, axes):
    pairs = zip(indices.T, axes, strict=True)
    return np.stack([np.interp(at, np.arange(len(nodes)), nodes) for at, nodes in pairs], -1)


@both_ways
@pytest.mark.parametrize("kind", AXES)
@pytest.mark.parametrize("shape", SHAPES)
def test_rectilinear_grids_are_scipys(sample, shape, kind):
    a, axes = noise(*shape), [AXES[kind](n) for n in shape]
    nodes = coordinates_at(points_in(shape).round(), axes)
    ends = np.array([[each[end] for each in axes] for end in (0, -1)])
    just_outside = np.nextafter(ends, 2 * ends - ends[::-1])
    points = np.vstack([coordinates_at(points_in(shape), axes), nodes, ends, just_outside])
    for interp in ("nearest", "linear"):
        expected = RegularGridInterpolator(axes, a, interp, False, 9)(points)
        assert expected[-4:].tolist() == [a.flat[0], a.flat[-1], 9, 9]
        for dtype, bound in (("f8", 1e-11), ("f4", 1e-5)):
            found = sample(a.astype(dtype), points, axes=axes, interp=interp, fill=9)
            assert_allclose(found, expected, rtol=0, atol=bound)
            assert_array_equal(found[200:], expected[200:].astype(dtype))


@both_ways
@pytest.mark.parametrize("step", [1, -1])
def test_nearest_ties_go_to_the_smaller_coordinate(sample, step):
    nodes, a = np.array([0.0, 1, 4, 6])[::step], np.array([10.0, 20, 30, 40])[::step]
    points = [[0.5], [2.5], [5]]
    found = sample(a, points, axes=nodes, interp="nearest")
    assert found.tolist() == RegularGridInterpolator([nodes], a, "nearest")(points).tolist()
    assert found.tolist() == [10, 20, 30]


@both_ways
def test_an_images_axes_come_x_first_and_may_clamp(sample):
    axes = [AXES["rising"](n) for n in VOLUME.shape]
    points = points_in((12, 12, 12), 3)
    inside = np.clip(points, [each[0] for each in axes], [each[-1] for each in axes])
    found = sample(SCAN, points[:, ::-1], axes=axes[::-1], boundary="clamp")
    assert_allclose(found, RegularGridInterpolator(axes, VOLUME)(inside), rtol=0, atol=1e-11)


# ---- Gradients


def assert_gradient_is_the_slope(sample, a, points, **keywords):
    """Central differences of step 1e-5 are good to about 1e-9 here."""
    values, gradient = sample(a, points, gradient=True, **keywords)
    assert_allclose(values, sample(a, points, **keywords), rtol=0, atol=1e-11)
    slopes = [
        (sample(a, points + step, **keywords) - sample(a, points - step, **keywords)) / 2e-5
        for step in np.eye(points.shape[-1]) * 1e-5
    ]
    assert_allclose(gradient, np.stack(slopes, -1), rtol=0, atol=1e-7)


def off_the_kinks(points):
    """Kernels have those, or their ends, at whole and half indices; the Gaussian at 0.3 and 0.7."""
    return np.floor(points * 10) / 10 + 0.05


@both_ways
@pytest.mark.parametrize("interp", ["nearest", *SMOOTH, *SINCS])
@pytest.mark.parametrize("shape", [(9,), (7, 8), (6, 7, 8)])
def test_the_gradient_of_every_interpolator(sample, shape, interp):
    points = off_the_kinks(points_in(shape, 2, 40))
    for boundary in ("fill", "mirror", "constant"):
        assert_gradient_is_the_slope(
            sample, noise(*shape), points, interp=interp, boundary=boundary
        )


@both_ways
def test_the_gradient_is_per_unit_of_the_points_coordinates(sample):
    indices = off_the_kinks(points_in(VOLUME.shape))
    world = world_points(indices)
    assert_gradient_is_the_slope(sample, SCAN, world, interp="cubic")
    assert_gradient_is_the_slope(sample, SCAN, TILT.inverse()(world), transform=TILT)
    assert_gradient_is_the_slope(sample, SCAN, indices[:, ::-1], index=True)
    axes = [AXES["rising"](6), AXES["falling"](7), AXES["rising"](8)]
    assert_gradient_is_the_slope(sample, VOLUME, coordinates_at(indices, axes), axes=axes)


@both_ways
@pytest.mark.parametrize("interp", ["linear", "cubic"])
def test_the_gradient_beside_missing_data(sample, interp):
    points = off_the_kinks(points_in(VOLUME.shape))
    keywords = {"interp": interp, "mask": VOLUME > -0.7, "min_weight": 0.6}
    assert 0 < np.isnan(sample(VOLUME, points, **keywords)).sum() < 100
    assert_gradient_is_the_slope(sample, VOLUME, points, **keywords)


@both_ways
@pytest.mark.parametrize("points_shape", [(), (0,), (5,), (2, 40), (2, 3, 2, 2)])
@pytest.mark.parametrize("layout", ["yxc", "cyx", "tyx", "tyxc", "ctyx", "yxtc"])
def test_channels_and_frames_keep_their_side(sample, layout, points_shape):
    sizes = {"t": 6, "c": 3, "y": 7, "x": 8}
    a, points = noise(*map(sizes.get, layout)), 5 * abs(noise(*points_shape, 2))
    planes = np.moveaxis(a, [layout.index("y"), layout.index("x")], [-2, -1])
    each = [vw.sample(plane, points, gradient=True) for plane in planes.reshape(-1, 7, 8)]

    def arranged(parts):
        stack = np.reshape(parts, (*planes.shape[:-2], *parts[0].shape))
        after = range(layout.index("y"), len(layout) - 2)
        return np.moveaxis(stack, after, [axis + len(points_shape) for axis in after])

    values, gradient = (arranged(parts) for parts in zip(*each, strict=True))
    found = sample(vw.Image(a, layout=layout), points[..., ::-1], gradient=True)
    assert_allclose(found[0], values, rtol=0, atol=1e-11, strict=True)
    assert_allclose(found[1], gradient[..., ::-1], rtol=0, atol=1e-11, strict=True)
    if len(layout) == 3:
        found = sample(a, points, gradient=True, channel_axis=-1 if layout[0] == "y" else 0)
        assert_allclose(found[0], values, rtol=0, atol=1e-11, strict=True)
        assert_allclose(found[1], gradient, rtol=0, atol=1e-11, strict=True)
        assert found[0].base is found[1].base


@both_ways
@pytest.mark.parametrize(
    ("given", "keywords", "expected"),
    [
        ("u1", {}, "f4"),
        ("?", {}, "f4"),
        ("i4", {}, "f8"),
        ("i4", {"precision": "single"}, "f4"),
        ("i2", {"precision": "double"}, "f8"),
        ("f2", {}, "f2"),
        ("u1", {"dtype": "f8"}, "f8"),
    ],
)
def test_a_gradient_comes_in_floats(sample, given, keywords, expected):
    values, gradient = sample(np.array([0, 1], given), [[0.25]], gradient=True, **keywords)
    assert values.dtype == gradient.dtype == expected
    assert (values.tolist(), gradient.tolist()) == ([0.25], [[1]])


# ---- Samplers


def test_a_sampler_keeps_its_frames_apart_over_many_points():
    series, points = vw.Image(noise(2, 6, 7, 8), layout="tzyx"), points_in((6, 6, 6), 0, 300_000)
    found = vw.Sampler(series, "cubic", device="cpu")(points, gradient=True)
    expected = vw.sample(series, points, interp="cubic", gradient=True, device="cpu")
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("interp", ["nearest", *SMOOTH, *SINCS, "label", "label-gaussian"])
def test_a_sampler_gives_what_sample_does(interp):
    a = (VOLUME * 100).astype("i2")
    kernel = {"kernel_radius": 2} if interp in SINCS else {}
    kernel |= {"kernel_sigma": 1.5} if "gaussian" in interp else {}
    for keywords, bound in (
        ({"dtype": "f8", "boundary": ("wrap", "clamp", "constant"), "fill": 3}, 1e-9),
        ({"dtype": "f4", "fill": np.nan, "clip": True}, 1e-2),
        ({"extrapolate": True, "threads": 1, **kernel}, 1),
    ):
        expected = vw.sample(a, POINTS, interp=interp, **keywords)
        found = vw.Sampler(a, interp, **keywords)(POINTS)
        assert_allclose(found, expected, rtol=0, atol=bound, strict=True)


@pytest.mark.parametrize("interp", ["linear", "cubic"])
def test_a_sampler_keeps_nothing_of_its_input(interp):
    a, mask = VOLUME.copy(), VOLUME > -0.8
    expected = vw.sample(a, POINTS, mask=mask, interp=interp)
    sampler = vw.Sampler(a, interp, mask=mask)
    a[...], mask[...] = 0, False
    references = weakref.ref(a), weakref.ref(mask)
    del a, mask
    assert [each() for each in references] == [None, None]
    assert_allclose(sampler(POINTS), expected, rtol=0, atol=1e-11)


def test_a_sampler_writes_into_out_even_over_the_points():
    sampler, points = vw.Sampler(noise(6, 7, 8, 3), channel_axis=-1), POINTS.copy()
    assert sampler(points, out=points) is points
    assert_array_equal(points, sampler(POINTS))


def test_threads_share_a_sampler():
    sampler = vw.Sampler(VOLUME, "cubic")
    batches = [points_in(VOLUME.shape, 1, count) for count in range(1, 6000, 100)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(sampler, batches))
    for values, points in zip(found, batches, strict=True):
        assert_array_equal(values, sampler(points))


def test_a_sampler_may_be_closed_while_threads_use_it():
    sampler, points = vw.Sampler(VOLUME, "bspline5"), points_in(VOLUME.shape, 0, 5000)
    expected = sampler(points)
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(sampler, points) for _ in range(20)]
        calls[0].result()
        sampler.close()
    for call in calls:
        assert "closed" in str(call.exception()) or np.array_equal(call.result(), expected)


def test_a_samplers_life():
    with vw.Sampler(VOLUME, "cubic") as sampler:
        assert sampler.device == "cpu"
        assert repr(sampler) == "<voxwarp.Sampler 6 x 7 x 8 float64, interp='cubic', on cpu>"
        for duplicate in (pickle.dumps, copy.copy):
            with pytest.raises(TypeError, match="cannot be pickled"):
                duplicate(sampler)
    assert repr(sampler).endswith("closed>")
    with pytest.raises(ValueError, match="closed"):
        sampler(POINTS)
    reference = weakref.ref(sampler)
    del sampler
    assert reference() is None


NODES = [np.arange(float(n)) ** 2 for n in VOLUME.shape]
WARP = vw.Transform.from_field(vw.Image(np.zeros((2, 2, 2, 3)), layout="zyxc"))


@both_ways
@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"points": POINTS[:, :2]}, ValueError, r"\(\.\.\., 3\)"),
        ({"points": 1.0}, ValueError, "points"),
        ({"points": np.ma.masked_less(POINTS, 0)}, ValueError, "points.filled"),
        ({"a": np.ones((0, 2, 2))}, ValueError, "empty"),
        ({"axes": NODES, "interp": "cubic"}, ValueError, "linear"),
        ({"axes": NODES, "boundary": "wrap"}, ValueError, "clamp"),
        ({"axes": NODES, "index": True}, ValueError, "index"),
        ({"axes": NODES[:2]}, ValueError, "axes has 2"),
        ({"axes": NODES[::-1]}, ValueError, r"axes\[0\]"),
        ({"axes": 3}, TypeError, "axes"),
        ({"axes": [[0, 1, 2, 4, 3, 5], *NODES[1:]]}, ValueError, "ris"),
        ({"axes": [[0, 1, 2, 2, 3, 5], *NODES[1:]]}, ValueError, "ris"),
        ({"axes": [[0, 1, 2, 3, 4, np.inf], *NODES[1:]]}, ValueError, "finite"),
        ({"transform": TILT}, ValueError, "needs an Image"),
        ({"a": SCAN, "transform": TILT, "index": True}, ValueError, "transform"),
        ({"a": SCAN, "transform": WARP}, ValueError, "linear"),
        ({"a": SCAN, "channel_axis": 0}, ValueError, "layout"),
        ({"gradient": True, "dtype": "i2"}, ValueError, "float"),
        ({"antialias": True}, TypeError, "antialias"),
        ({"precision": "texture", "device": "cpu"}, (ValueError, RuntimeError), "texture"),
    ],
)
def test_wrong_arguments_name_themselves(sample, keywords, error, words):
    with pytest.raises(error, match=words):
        sample(**{"a": VOLUME, "points": POINTS} | keywords)


def test_a_gradient_has_no_out():
    with pytest.raises(TypeError, match="out"):
        vw.sample(VOLUME, POINTS, gradient=True, out=np.empty(len(POINTS)))


DAYS = np.arange("2024-01-01", "2024-01-04", dtype="datetime64[D]")


@pytest.mark.parametrize(
    "times",
    [DAYS, DAYS.astype("M8[ns]"), DAYS - DAYS[0], list(DAYS), DAYS.tolist(), [0.0, *DAYS[1:]]],
)
def test_times_are_refused_and_the_advice_works(times):
    a = np.arange(6.0).reshape(3, 2)
    for call in (lambda axes: vw.sample(a, [0, 0], axes), lambda axes: vw.Sampler(a, axes=axes)):
        with pytest.raises(TypeError, match=r"axes\[0\] holds times \(datetime64.*timedelta64\(1"):
            call([times, [0, 1]])
    with pytest.raises(TypeError, match="points"):
        vw.sample(a[:, 0], [[each] for each in times], [range(3)])
    nodes, noon = (
        (each - DAYS[0]) / np.timedelta64(1, "s") for each in (DAYS, np.datetime64("2024-01-02T12"))
    )
    assert vw.sample(a, [noon, 0], [nodes, [0, 1]]) == 3


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: vw.Image(a, time_step=np.timedelta64(2, "ns")), TypeError, "time_step holds"),
        (lambda a: vw.Image(a, np.array([2], "m8[ns]")), TypeError, "spacing holds times"),
        (lambda a: vw.sample(a, [1], [np.ma.masked_equal(range(3), 2)]), ValueError, "masked"),
        (lambda a: vw.affine(a, np.array([[1j]])), TypeError, "array of numbers"),
        (lambda a: vw.affine(a, [None]), TypeError, "array of numbers"),
    ],
)
def test_nothing_else_is_turned_into_other_numbers(call, error, words):
    with pytest.raises(error, match=words):
        call(np.ones(3))
