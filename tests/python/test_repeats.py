"""A call that is like an earlier one replays it, and gives just what a first call would."""

import contextlib
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_array_equal
from voxwarp._core import _repeats

pytestmark = pytest.mark.usefixtures("on_the_cpu")

A = np.random.default_rng(0).random((6, 7), "f4")


@pytest.fixture(autouse=True)
def recording_at_once(monkeypatch):
    """Makes every call but the first a replay, so that the tests need not warm up."""
    with monkeypatch.context() as patch:
        patch.setattr(_repeats, "_is_worth_recording", lambda calls: True)
        yield patch


@pytest.fixture
def first_calls(monkeypatch):
    """Lists the calls of the library that are no replays."""
    calls, run = [], _repeats.run
    monkeypatch.setattr(_repeats, "run", lambda *given: calls.append(1) or run(*given))
    return calls


def image(a):
    return vw.Image(a, spacing=(1, 2))


def field(vectors):
    return vw.Transform.from_field(vw.Image(vectors, 3, layout="yxc"))


# Each takes the module or its undecorated functions, and a maker of random arrays.
CALLS = {
    "affine": lambda m, new: m.affine(new(6, 7), new(2, 3)),
    "offset": lambda m, new: m.affine(new(6, 7), new(2, 2), offset=new(2).tolist(), fill=0.5),
    "out": lambda m, new: m.affine(new(6, 7), new(2), out=new(4, 5), interp="cubic"),
    "mask": lambda m, new: m.resize(new(2, 6, 7), [9, 8], mask=new(6, 7) > 0.3, channel_axis=0),
    "batch": lambda m, new: m.resize(new(2, 3, 6), 9, channel_axis=(0, 1), dtype=np.float64),
    "argmax": lambda m, new: m.resize_argmax(new(3, 6, 7), 9),
    "coefficients": lambda m, new: m.spline_coefficients(new(6, 7), threads=1),
    "sample": lambda m, new: m.sample(new(6, 7), new(3, 4, 2)),
    "slopes": lambda m, new: m.sample(new(6, 7), new(3, 4, 2), gradient=True)[1],
    "world": lambda m, new: m.sample(image(new(6, 7)), new(5, 2)),
    "gradient": lambda m, new: m.gradient(new(6, 7)),
    "mean": lambda m, new: m.mean(new(6, 7), 3),
    "gaussian": lambda m, new: m.gaussian(image(new(6, 7)), 1.5).array,
    "shrink": lambda m, new: m.shrink(new(6, 7), 2, "max"),
    "resample": lambda m, new: m.resample(image(new(6, 7)), like=vw.Image(new(3, 4))).array,
    "rotate": lambda m, new: m.resample(image(new(6, 7)), rotate=float(new(1)[0])).array,
    "field": lambda m, new: m.resample(image(new(6, 7)), transform=field(new(4, 5, 2))).array,
    "transform": lambda m, new: m.resample(image(new(6, 7)), transform=new(2, 3)).array,
}


class Undecorated:
    def __getattr__(self, name):
        return getattr(vw, name).__wrapped__


@pytest.mark.parametrize("kind", ["numpy", "torch"])
@pytest.mark.parametrize("name", CALLS)
def test_a_replay_takes_its_own_arrays_and_matrix(name, kind, first_calls):
    carry = np.asarray if kind == "numpy" else pytest.importorskip("torch").from_numpy

    def call(module, seed):
        random = np.random.default_rng(seed)
        return CALLS[name](module, lambda *shape: carry(random.random(shape, "f4")))

    call(vw, 0)
    first_calls.clear()
    found = [call(vw, seed) for seed in (1, 2)]
    assert not first_calls
    for seed, result in enumerate(found, 1):
        expected = call(Undecorated(), seed)
        assert (type(result), result.dtype) == (type(expected), expected.dtype)
        assert_array_equal(result, expected)


def test_only_a_call_that_recurs_is_recorded(recording_at_once, first_calls):
    recording_at_once.undo()
    for _ in range(5):
        vw.gaussian(A, 0.987)
    assert len(first_calls) == 2


def test_a_sampler_replays_and_is_freed_all_the_same(first_calls):
    points = np.random.default_rng(1).uniform(0, 5, (2, 4, 2))
    expected = vw.sample(A, points[1])
    sampler = vw.Sampler(A)
    sampler(points[0])
    first_calls.clear()
    assert_array_equal(sampler(points[1]), expected)
    assert not first_calls
    holder = weakref.ref(sampler._evaluate)
    sampler.close()
    assert holder() is None
    with pytest.raises(ValueError, match="closed"):
        sampler(points[1])


def test_strides_types_and_equal_numbers_are_told_apart():
    square = A[:, :6].copy()
    for a in square, square.T, square[::-1], square.view("i4"), square.astype(">f4"):
        for _ in range(2):
            assert_array_equal(vw.affine(a, 1), a)
    vw.mean(A, 3), vw.affine(A, 1, clip=1)
    with pytest.raises(TypeError, match="integer"):
        vw.mean(A, 3.0)
    with pytest.raises(TypeError, match="True or False"):
        vw.affine(A, 1, clip=1.0)
    for fill in 0.0, -0.0:
        assert np.signbit(vw.affine(A, 1, 3, fill=fill)[-1, -1]) == np.signbit(fill)


@pytest.mark.parametrize("kind", [list, np.array])
def test_an_argument_that_is_changed_in_place(kind):
    shape, offset = kind([3, 4]), kind([0, 0])
    for _ in range(2):
        assert_array_equal(vw.affine(A, 1, offset, shape), A[:3, :4])
    shape[0], offset[1] = 5, 2
    assert_array_equal(vw.affine(A, 1, offset, shape), A[:5, 2:6])


def test_an_image_that_is_changed_in_place():
    given = vw.Image(A)
    assert vw.resample(given, spacing=1).size == vw.resample(given, spacing=1).size == (7, 6)
    given.spacing = 2, 2
    assert vw.resample(given, spacing=1).size == (14, 12)
    given.direction[0, 0] = -1
    given.nodata = -1
    found = vw.resample(given, spacing=1)
    assert (found.direction[0, 0], found.nodata) == (-1, -1)


def test_what_depends_on_the_values():
    grey = np.random.default_rng(0).integers(0, 200, (40, 40), "u1")
    labels = np.kron([[0, 100], [100, 50]], np.ones((20, 20))).astype("u1")
    for a in grey, grey, labels, labels, grey:
        expected = vw.resample(vw.Image(a), scale=1.3, interp="label" if a is labels else "linear")
        assert_array_equal(vw.resample(vw.Image(a), scale=1.3).array, expected.array)
    for a in A, A + 1:
        assert vw.affine(a, 1, 3, fill="min")[-1, -1] == a.min()
    for true in 1, 255:
        assert vw.mean(np.full(5, true, "u1").view(bool), 3, dtype="f4").tolist() == [1] * 5


def test_a_file_and_the_environment_are_read_each_time(tmp_path, monkeypatch):
    path = str(tmp_path / "like.nrrd")
    for size in 3, 4:
        vw.write(path, vw.Image(A[:size, :size]))
        assert vw.resample(vw.Image(A), like=path).size == (size, size)
    vw.mean(A, 3)
    monkeypatch.setenv("VOXWARP_DEVICE", "abacus")
    with pytest.raises(ValueError, match="abacus"):
        vw.mean(A, 3)


def test_a_transform_of_another_sort():
    warp, shift = field(np.ones((6, 7, 2))), [[1, 0, 2], [0, 1, 0]]
    for transform in shift, None, shift, warp, None, warp, warp.inverse(), shift:
        for options in {}, {"fit": transform in (shift, None)}:
            found, expected = (
                call(vw.Image(A), transform=transform, **options)
                for call in (vw.resample, vw.resample.__wrapped__)
            )
            assert (found.origin, found._metadata) == (expected.origin, expected._metadata)
            assert_array_equal(found.array, expected.array)


def test_a_result_in_fortran_order_is_replayed(first_calls):
    for a in np.asfortranarray(A), np.asfortranarray(A + 1):
        first_calls.clear()
        found = vw.affine(a, 1, 0, (4, 5))
        assert found.flags.fnc
        assert_array_equal(found, a[:4, :5])
    assert not first_calls


def test_out_may_overlap_the_field_of_a_later_call():
    vectors = np.random.default_rng(2).uniform(-2, 2, (2, 200, 300)).astype("f4")
    given = vw.Image(vectors[1].copy())
    warp = vw.Transform.from_field(vw.Image(np.moveaxis(vectors, 0, -1), layout="yxc"))
    expected = vw.resample(given, transform=warp).array
    vw.resample(given, transform=np.eye(3), out=np.empty_like(expected)[::-1])
    vw.resample(given, transform=warp, out=vectors[0, ::-1])
    assert_array_equal(vectors[0, ::-1], expected)


def test_out_is_checked_each_time():
    line = np.arange(30.0)
    for start in range(21):
        vw.affine(np.ones(10), -1, 9, out=np.empty(10))
        given = line.copy()
        vw.affine(given[10:20], -1, 9, out=given[start : start + 10])
        assert_array_equal(given[start : start + 10], line[19:9:-1])
    vw.affine(np.ones(10), -1, 9, out=(out := np.empty(10)))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        vw.affine(np.ones(10), -1, 9, out=out)


def test_a_new_matrix_is_checked_and_warned_of():
    vw.affine(A, np.eye(3))
    with pytest.warns(UserWarning, match="misses the input") as caught:
        vw.affine(A, [[1, 0, 99], [0, 1, 0]])
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="last row"):
        vw.affine(A, np.ones((3, 3)))


@pytest.mark.parametrize("name", CALLS)
def test_no_array_is_kept_alive(name):
    made, random = [], np.random.default_rng(0)

    def new(*shape):
        made.append(weakref.ref(array := random.random((*shape, 2), "f4")))
        return array[..., 0]  # no other test has these strides, so the call is recorded here

    with contextlib.ExitStack() as stack:
        gc.disable()
        stack.callback(gc.enable)
        made.append(weakref.ref(CALLS[name](vw, new)))
        assert not any(each() is not None for each in made)


def test_threads_share_a_bounded_number_of_recordings(monkeypatch):
    monkeypatch.setattr(_repeats, "MOST_RECORDINGS", 4)

    def count():
        return sum(type(each) is _repeats._Recording for each in gc.get_objects())

    def work(seed):
        a = A + seed
        for i in range(200):
            width = 1 + i // 40
            assert_array_equal(vw.affine(a, 1, (seed, 0), (1, width))[0], a[seed, :width])

    before = count()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    for length in range(1, 30):
        vw.affine(A, 1, shape=length)
    assert count() <= before + 4
