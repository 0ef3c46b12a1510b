"""affine, resize, sample and spline_coefficients on NumPy arrays."""

import tracemalloc

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

VOLUME = np.random.default_rng(0).uniform(-1, 1, (6, 7, 8))
MATRIX, OFFSET = np.array([[0.9, 0.1, 0], [-0.2, 1, 0.3], [0, 0.1, 0.8]]), [0.3, -1, 0.7]


def test_axes_are_in_the_arrays_order():
    expected = ndimage.affine_transform(VOLUME, MATRIX, OFFSET, (5, 9, 4), order=1, mode="nearest")
    whole = np.vstack([np.column_stack([MATRIX, OFFSET]), [0, 0, 0, 1]])
    for mapping in ((MATRIX, OFFSET), (whole, None), (whole[:3].tolist(), None)):
        assert_allclose(
            vw.affine(VOLUME, *mapping, (5, 9, 4), boundary="clamp"), expected, atol=1e-11
        )
    found = vw.affine(VOLUME, 1, [-1, 0, -1], boundary=("wrap", "fill", "clamp"))
    assert_array_equal(found, np.roll(VOLUME, 1, 0)[..., [0, *range(7)]])


@pytest.mark.parametrize(
    ("align", "expected"),
    [
        ("faces", [0, 2.4, 6, 9.6, 12]),
        ("centers", [0, 3, 6, 9, 12]),
        ("origin", [0, 3.6, 7.2, 10.8, 12]),
    ],
)
def test_resize_keeps_what_align_names(align, expected):
    assert_allclose(vw.resize(np.array([0.0, 6, 12]), 5, align), expected, atol=1e-10)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channels_are_never_mixed(axis):
    channels = [VOLUME, -2 * VOLUME]
    stack, points = np.stack(channels, axis), np.random.default_rng(1).uniform(0, 5, (4, 3, 3))
    for operation, place in (
        (lambda a, **k: vw.affine(a, MATRIX, OFFSET, (3, 4, 5), interp="cubic", **k), axis),
        (lambda a, **k: vw.resize(a, (9, 5, 7), **k), axis),
        (lambda a, **k: vw.spline_coefficients(a, 5, **k), axis),
        (lambda a, **k: vw.sample(a, points, **k), 0 if axis == 0 else -1),
    ):
        assert_array_equal(
            operation(stack, channel_axis=axis), np.stack([operation(c) for c in channels], place)
        )


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 40), (2, 3, 2, 2)])
def test_points_come_in_any_shape(shape):
    points = np.random.default_rng(2).uniform(0, 5, (*shape, 3))
    expected = ndimage.map_coordinates(VOLUME, points.reshape(-1, 3).T, mode="mirror").reshape(
        shape
    )
    out = np.empty(shape)
    assert vw.sample(VOLUME, points, interp="cubic", out=out) is out
    assert_allclose(out, expected, atol=1e-11)


def test_absurd_points_are_harmless():
    ramp = np.arange(1.0, 5)
    points = [[np.nan], [np.inf], [1e300], [-1e300], [4e9 + 1]]
    assert vw.sample(ramp, points, fill=-1).tolist() == [-1] * 5
    assert vw.sample(ramp, points, boundary="clamp", fill=-1).tolist() == [-1, -1, 4, 1, 4]
    assert vw.sample(ramp, points, boundary="wrap", fill=-1).tolist() == [-1, -1, 1, 1, 2]
    assert vw.sample(ramp, [[1], [2]]).tolist() == [2, 3]


@pytest.mark.parametrize("order", range(6))
def test_coefficients_stand_in_for_the_prefilter(order):
    job = {"matrix": MATRIX, "offset": OFFSET, "interp": f"bspline{order}"}
    found = vw.affine(vw.spline_coefficients(VOLUME, order), no_prefilter=True, **job)
    assert_allclose(found, vw.affine(VOLUME, **job), atol=1e-11)


def test_a_nan_stays_one_coefficient():
    ones = np.ones((9, 9))
    ones[4, 4] = np.nan
    assert_allclose(vw.spline_coefficients(ones, 5), ones, atol=1e-11)


def test_types():
    small = np.array([0, 100], "i2")
    assert vw.resize(small, 3).dtype == "i2"
    assert vw.resize(small, 3, dtype=np.float16).tolist() == [0, 50, 100]
    assert vw.spline_coefficients(small).dtype == "f4"
    assert vw.spline_coefficients(small.astype("i4")).dtype == "f8"
    mask = vw.resize(np.array([False, True]), 4, interp="cubic")
    assert mask.dtype == bool
    assert mask.view("u1").tolist() == [0, 0, 1, 1]


def test_out_may_be_any_view():
    expected = vw.resize(VOLUME, (3, 4, 5))
    # Taps are summed in the order of the output's memory.
    transposed = vw.resize(VOLUME, (3, 4, 5), out=np.zeros((3, 4, 5), order="F"))
    assert_allclose(transposed, expected, rtol=0, atol=1e-11)
    views = np.zeros((5, 8, 3)).T[:, ::-2], np.zeros((3, 4, 5), ">f8")
    for out, packed in zip(views, (transposed, expected), strict=True):
        assert vw.resize(VOLUME, (3, 4, 5), out=out) is out
        assert_array_equal(out, packed)


def test_no_view_is_copied(tmp_path):
    np.save(tmp_path / "big.npy", np.ones((200, 200, 200), "f4"))
    mapped = np.load(tmp_path / "big.npy", mmap_mode="r")
    tracemalloc.start()
    for view in (mapped, mapped.T, mapped[::-1, ::2]):
        assert_allclose(vw.resize(view, 4), 1, 1e-5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 100


def test_an_output_that_misses_the_input_draws_a_warning_at_the_call():
    with pytest.warns(UserWarning, match="misses the input") as caught:
        vw.affine(VOLUME, 1, 100)
    assert caught[0].filename == __file__


READ_ONLY = np.broadcast_to(0.0, VOLUME.shape)


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"a": np.ones((2,) * 4)}, ValueError, "channel_axis"),
        ({"a": np.ones((2, 2, 2), "c8")}, TypeError, "a has the type complex64"),
        ({"a": np.ones((0, 2, 2)), "shape": 2}, ValueError, "empty"),
        ({"matrix": np.eye(2)}, ValueError, "matrix"),
        ({"matrix": "eye"}, TypeError, "matrix"),
        ({"matrix": np.nan}, ValueError, "matrix"),
        ({"matrix": np.eye(4), "offset": 1}, ValueError, "offset"),
        ({"matrix": np.ones((4, 4))}, ValueError, "last row"),
        ({"offset": (1, 2)}, ValueError, "offset"),
        ({"shape": (1, 2, -3)}, ValueError, "shape"),
        ({"shape": 2.5}, TypeError, "shape"),
        ({"interp": "cubci"}, ValueError, "interp='cubci'.*'cubic'"),
        ({"interp": 3}, TypeError, "interp"),
        ({"boundary": ["wrap"]}, ValueError, "boundary"),
        ({"fill": "0"}, TypeError, "fill"),
        ({"fill": 300, "dtype": "u1"}, ValueError, "fill"),
        ({"dtype": "text"}, TypeError, "dtype"),
        ({"out": np.empty((2, 2, 2)), "shape": 3}, ValueError, "out"),
        ({"out": READ_ONLY}, ValueError, "out is read-only"),
        ({"out": [0]}, TypeError, "out"),
        ({"out": np.empty(VOLUME.shape), "dtype": "f4"}, ValueError, "dtype"),
        ({"device": "gpu"}, ValueError, "device"),
        ({"device": "cuda:31"}, RuntimeError, "cuda:31"),
        ({"channel_axis": 3}, ValueError, "channel_axis"),
        ({"threads": 0}, ValueError, "threads"),
        ({"max_memory": "lots"}, ValueError, "max_memory"),
        ({"max_memory": "1K", "matrix": 0.7}, MemoryError, "cap on memory"),
        ({"order": 3}, TypeError, "order"),
    ],
)
def test_wrong_arguments_name_themselves(keywords, error, words):
    with pytest.raises(error, match=words):
        vw.affine(**{"a": VOLUME, "matrix": 1} | keywords)
