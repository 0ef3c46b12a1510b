"""`channel_axis` names the axes that are not spatial. Without it, one number is not spread over an
axis that may hold colours."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as scipys
from voxwarp import _native, ndimage

pytestmark = pytest.mark.usefixtures("on_the_cpu")

RED = np.full((20, 30, 3), (255, 0, 0), "u1")
PICTURES = {
    "rgb": (RED, -1),
    "tiny": (RED[:4, :5], -1),
    "rgba": (np.full((20, 30, 4), (255, 0, 0, 255), "u1"), -1),
    "floats": (RED / 255, -1),
    "16 bits": (RED.astype("u2"), -1),
    "channels first": (np.moveaxis(RED, -1, 0).astype("f4"), 0),
}
# Each takes a module, an array, and what makes an argument of one value.
CALLS = {
    "gaussian": lambda m, a, n, **k: m.gaussian(a, n(2), **k),
    "mean": lambda m, a, n, **k: m.mean(a, n(3), **k),
    "shrink": lambda m, a, n, **k: m.shrink(a, n(2), **k),
    "resize": lambda m, a, n, **k: m.resize(a, n(np.int64(64)), **k),
    "gradient": lambda m, a, n, **k: m.gradient(a, boundary=n("clamp"), **k),
    "matrix": lambda m, a, n, **k: m.affine(a, n(0.5), **k),
    "offset": lambda m, a, n, **k: m.affine(a, 1, n(np.array(0.5)), boundary="clamp", **k),
    "shape": lambda m, a, n, **k: m.affine(a, 1, shape=n(3), **k),
    "coefficients": lambda m, a, n, **k: vw.spline_coefficients(a, n(3), **k),
}


@pytest.mark.parametrize("module", ["voxwarp", "voxwarp.dask"])
@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("name", CALLS)
def test_one_value_is_refused_and_both_ways_out_work(name, picture, module):
    (a, axis), module = PICTURES[picture], pytest.importorskip(module)
    with pytest.raises(ValueError, match=f"channel_axis={axis};.* for each axis"):
        CALLS[name](module, a, lambda value: value)
    apart = np.asarray(CALLS[name](module, a, lambda value: value, channel_axis=axis))
    assert not apart.take(1, axis % 3).any()  # no red has run into the green
    assert CALLS[name](module, a, lambda value: [value] * 3).ndim >= 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: vw.resize(RED, (64, 64)),
        lambda: vw.gaussian(RED, (2, 2)),
        lambda: vw.affine(RED, np.eye(2)),
        lambda: vw.affine(RED, np.eye(3)[:2]),
        lambda: vw.affine(RED, [[1, 0, 5], [0, 1, 2], [0, 0, 1]]),
        lambda: vw.sample(RED, [[1, 2]]),
        lambda: vw.Sampler(RED)([[1, 2]]),
        lambda: vw.sample(RED, [[1, 2]], [range(20), range(30)]),
    ],
)
def test_arguments_for_two_axes_name_channel_axis(call):
    with pytest.raises(ValueError, match="channel_axis"):
        call()


def test_an_image_needs_its_layout(tmp_path):
    for call in (lambda: vw.Image(RED), lambda: vw.write(tmp_path / "a.tif", RED)):
        with pytest.raises(ValueError, match="layout='yxc'"):
            call()
    assert_array_equal(vw.gaussian(vw.Image(RED, layout="yxc"), 2).array, RED)
    for volume in vw.Image(RED, layout="zyx"), vw.Image(RED, (5, 1, 1)):
        assert vw.mean(volume, 3).array[0, 0].tolist() == [128, 85, 0]


@pytest.mark.parametrize("shape", [(4, 4, 4), (3, 4, 5), (6, 5, 4), (20, 3, 30), (5, 20, 30)])
def test_volumes_are_taken(shape):
    assert_array_equal(vw.mean(np.ones(shape), 3), np.ones(shape))


def test_values_that_leave_an_axis_alone_and_the_drop_ins():
    for found in vw.gaussian(RED, 0), vw.mean(RED, 1), vw.affine(RED, 1, 0):
        assert_array_equal(found, RED)
    assert_array_equal(ndimage.zoom(RED, 2, order=0), scipys.zoom(RED, 2, order=0))


# Each takes a module and an array of two spatial axes.
POINTS = np.random.default_rng(1).uniform(-1, 7, (2, 5, 2))
ON_PLANES = {
    "affine": lambda m, a, **k: m.affine(a, [[0.9, 0.2], [-0.1, 1]], 0.3, interp="cubic", **k),
    "resize": lambda m, a, **k: m.resize(a, (9, 4), **k),
    "gaussian": lambda m, a, **k: m.gaussian(a, 1, **k),
    "mean": lambda m, a, **k: m.mean(a, 3, **k),
    "shrink": lambda m, a, **k: m.shrink(a, 2, **k),
    "gradient": lambda m, a, **k: m.gradient(a, **k),
    "coefficients": lambda m, a, **k: vw.spline_coefficients(a, **k),
}
AT_POINTS = {
    "sample": lambda a, *rest, **k: vw.sample(a, POINTS, gradient=rest[0], **k),
    "Sampler": lambda a, *rest, **k: vw.Sampler(a, **k)(POINTS, *rest),
}
BATCHES = [(0, 1), (0, 3), (2, 3), (1, 2), (0, 1, 2), (0, 1, 4), (0, 3, 4), (1, 2, 4), (0, 1, 3, 5)]


def batch_with(axes, order="C"):
    lengths, planes = iter([2, 3, 2, 2]), iter([6, 7])
    shape = [next(lengths if axis in axes else planes) for axis in range(len(axes) + 2)]
    return np.random.default_rng(0).random(shape).copy(order)


def plane_by_plane(call, axes, places, *arrays):
    """Calls it on each plane of the arrays. The batch axes of the result go to those places."""
    first = range(len(axes))
    arrays = [np.moveaxis(each, axes, first) for each in arrays]
    lengths = arrays[0].shape[: len(axes)]
    found = np.array([call(*[each[i] for each in arrays]) for i in np.ndindex(lengths)])
    return np.moveaxis(found.reshape(*lengths, *found.shape[1:]), first, places)


@pytest.mark.parametrize("axes", BATCHES)
@pytest.mark.parametrize("name", ON_PLANES)
def test_several_axes_give_what_each_plane_does(name, axes):
    call, a = ON_PLANES[name], batch_with(axes)
    expected = plane_by_plane(lambda plane: call(vw, plane), axes, axes, a)
    with_gaps = np.pad(a, 1)[(slice(1, -1),) * a.ndim]
    for given in a, batch_with(axes, "F"), with_gaps:
        assert_allclose(call(vw, given, channel_axis=axes), expected, atol=1e-12)
    lazy = pytest.importorskip("dask.array").from_array(a, [min(n, 2 + n // 3) for n in a.shape])
    backwards = [axis - a.ndim for axis in reversed(axes)]
    found = call(pytest.importorskip("voxwarp.dask"), lazy, channel_axis=backwards)
    assert_allclose(found.compute(scheduler="sync"), expected, atol=1e-12)


@pytest.mark.parametrize("axes", BATCHES)
@pytest.mark.parametrize("name", AT_POINTS)
def test_several_axes_at_points(name, axes):
    call, a = AT_POINTS[name], batch_with(axes)
    places = [axis if axis == i else i + 2 for i, axis in enumerate(axes)]
    values = plane_by_plane(lambda plane: call(plane, False), axes, places, a)
    slopes = plane_by_plane(lambda plane: call(plane, True)[1], axes, places, a)
    for given in a + 0, a, a.copy(), batch_with(axes, "F"):
        assert_allclose(call(given, False, channel_axis=axes), values, atol=1e-12)
        found = call(given, True, channel_axis=axes)
        assert_allclose(found[0], values, atol=1e-12)
        assert_allclose(found[1], slopes, atol=1e-12)
    out = np.empty_like(values)
    assert vw.sample(a, POINTS, out=out, channel_axis=axes) is out
    assert_allclose(out, values, atol=1e-12)


@pytest.mark.parametrize("axes", BATCHES)
def test_a_mask_may_vary_along_any_of_them(axes):
    a = batch_with(axes)
    places = [axis if axis == i else i + 2 for i, axis in enumerate(axes)]
    for constant in (), axes[:1], axes[1:], axes:
        mask = a.mean(constant, keepdims=True) > 0.4
        both = a, np.broadcast_to(mask, a.shape)
        expected = plane_by_plane(lambda p, m: vw.resize(p, 9, mask=m), axes, axes, *both)
        assert_allclose(vw.resize(a, 9, mask=mask, channel_axis=axes), expected, atol=1e-12)
        expected = plane_by_plane(lambda p, m: vw.sample(p, POINTS, mask=m), axes, places, *both)
        assert_allclose(vw.sample(a, POINTS, mask=mask, channel_axis=axes), expected, atol=1e-12)


def test_the_last_of_them_holds_the_colours():
    pictures = np.random.default_rng(0).integers(0, 3, (5, 2, 6, 7, 4), "u1") * 100
    for options in {"alpha": True}, {"interp": "label"}:
        found = vw.resize(pictures, (9, 8), channel_axis=(0, 1, 4), **options)
        for i in np.ndindex(5, 2):
            assert_array_equal(found[i], vw.resize(pictures[i], (9, 8), channel_axis=2, **options))


def test_a_contiguous_batch_is_one_call_of_the_library(monkeypatch):
    calls, run = [], _native.run
    monkeypatch.setattr(_native, "run", lambda *given: calls.append(1) or run(*given))
    vw.gradient(batch_with((0, 1, 2)), channel_axis=(0, 1, 2))
    assert len(calls) == 1


def test_wrong_axes_are_refused():
    a = np.zeros((2, 3, 4, 5, 6))
    for axes, message in [
        ((0, -5), "names an axis twice"),
        ((0, 5), "has 5 axes"),
        ((0,), "name the others as channel_axis"),
        (range(5), "0 spatial axes"),
    ]:
        with pytest.raises(ValueError, match=message):
            vw.mean(a, 3, channel_axis=axes)
    series = vw.Image(a, layout="tczyx")
    assert vw.mean(series, 3, channel_axis=(0, 1)).array.shape == a.shape
    with pytest.raises(ValueError, match="an Image has a layout"):
        vw.mean(series, 3, channel_axis=(1, 2))
