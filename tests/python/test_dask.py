"""voxwarp.dask gives what the functions give in memory, from no more chunks than it needs."""

import inspect
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
import voxwarp as vw
from cluster import killing_a_worker, was_killed, worker_pids
from numpy.testing import assert_allclose, assert_array_equal

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
vd = pytest.importorskip("voxwarp.dask")

VOLUME = np.random.default_rng(0).random((30, 44, 70), "f4")
PLANE = np.random.default_rng(1).random((150, 170), "f4")
VALID = np.random.default_rng(2).random(VOLUME.shape) > 0.2
IRREGULAR = ((7, 1, 22), (20, 0, 24), (9, 30, 31))
TILT = np.array([[0.95, 0.2, 0.05], [-0.2, 0.95, 0.1], [0.0, -0.1, 1.05]])
TURN = np.array([[0.94, -0.34], [0.34, 0.94]])
BOUNDARIES = ["fill", "clamp", "mirror", "reflect", "wrap", "constant"]
SINGLE = 1e-5  # what that precision promises, as a share of the input's largest value

OPERATIONS = {
    "linear": lambda m, a, **k: m.affine(a, TILT, (-3, 4, 2), **k),
    "cubic": lambda m, a, **k: m.affine(a, TILT, -2, (35, 40, 60), interp="cubic", **k),
    "resize": lambda m, a, **k: m.resize(a, (41, 20, 99), interp="cubic", **k),
    "antialias": lambda m, a, **k: m.resize(a, (9, 15, 22), antialias=True, **k),
    "shrink": lambda m, a, **k: m.shrink(a, (2, 3, 4), remainder="keep", **k),
    "mean": lambda m, a, **k: m.mean(a, (3, 8, 25), **k),
    "gaussian": lambda m, a, **k: m.gaussian(a, (1.0, 0, 2.5), **k),
    "gradient": lambda m, a, **k: m.gradient(a, "central", "both", **k),
}
WITH_MISSING_DATA = [name for name in OPERATIONS if name != "gradient"]
WRAPPING = {
    "linear": lambda m, a, **k: m.affine(a, TURN, (-400, 515), boundary="wrap", **k),
    "nearest": lambda m, a, **k: m.affine(a, 1 / 3, -20.5, interp="nearest", boundary="wrap", **k),
    "cubic": lambda m, a, **k: m.affine(a, TURN, -30, interp="cubic", boundary="wrap", **k),
    "resize": lambda m, a, **k: m.resize(a, (200, 99), interp="cubic", boundary="wrap", **k),
    "antialias": lambda m, a, **k: m.resize(a, (50, 60), antialias=True, boundary="wrap", **k),
    "mean": lambda m, a, **k: m.mean(a, (4, 9), boundary="wrap", **k),
    "gaussian": lambda m, a, **k: m.gaussian(a, 2, boundary=("wrap", "mirror"), **k),
    "gradient": lambda m, a, **k: m.gradient(a, "central", boundary="wrap", **k),
}


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same(lazy, expected, atol=SINGLE):
    """Each chunk is also what the lazy array says that it is."""
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    chunks = dask.compute(*lazy.to_delayed().ravel())
    for chunk, place in zip(chunks, da.core.slices_from_chunks(lazy.chunks), strict=True):
        if atol:
            assert_allclose(chunk, expected[place], rtol=0, atol=atol, strict=True)
        else:
            assert_array_equal(chunk, expected[place], strict=True)


def chunks_read(result, *index):
    return {key[1:] for key in result.dask[result.name, *index].dependencies}


def never_computed(shape=(8, 8), dtype="f4"):
    def fail(chunk):
        raise AssertionError("a chunk was computed")

    return da.zeros(shape, chunks=4).map_blocks(fail, meta=np.empty((0,) * len(shape), dtype))


# ---- The same results ----


@pytest.mark.parametrize("chunks", [None, (16, 13, 40)])
@pytest.mark.parametrize("name", OPERATIONS)
def test_irregular_chunks_leave_no_seams(name, chunks):
    lazy = OPERATIONS[name](vd, da.from_array(VOLUME, IRREGULAR), chunks=chunks)
    assert_same(lazy, OPERATIONS[name](vw, VOLUME))
    assert lazy.npartitions > 1


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(
    "interp", ["nearest", "linear", "cubic", "bspline2", "lanczos", "gaussian", "label"]
)
def test_interpolators_and_boundaries(interp, boundary):
    exact = interp in ("nearest", "label")
    a = (PLANE * 5).astype("u1") if exact else PLANE
    options = {"interp": interp, "boundary": boundary, "fill": 1}
    lazy = vd.affine(da.from_array(a, 32), TURN, (-20, -70), (200, 260), chunks=45, **options)
    assert_same(lazy, vw.affine(a, TURN, (-20, -70), (200, 260), **options), 0 if exact else SINGLE)


@pytest.mark.parametrize("boundary", ["crop", *BOUNDARIES[1:]])
def test_boundaries_of_filters(boundary):
    a, options = da.from_array(PLANE, (40, 7)), {"boundary": boundary, "fill": 0.5}
    assert_same(vd.gaussian(a, 3, **options), vw.gaussian(PLANE, 3, **options))
    assert_same(vd.mean(a, (200, 4), **options), vw.mean(PLANE, (200, 4), **options))


def test_double_precision_has_its_longer_halo():
    a = PLANE.astype("f8")
    lazy = vd.affine(da.from_array(a, 5), TURN, 3, interp="cubic", chunks=40)
    assert_same(lazy, vw.affine(a, TURN, 3, interp="cubic"), 1e-11)


@pytest.mark.parametrize("reduce", ["mean", "min", "max", "mode"])
@pytest.mark.parametrize("remainder", ["drop", "keep"])
def test_blocks_that_straddle_chunks(reduce, remainder):
    a = (VOLUME * 4).astype("i2")
    lazy = vd.shrink(da.from_array(a, 11), (4, 3, 8), reduce, remainder)
    assert_same(lazy, vw.shrink(a, (4, 3, 8), reduce, remainder), 0)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [("?", None), ("u8", None), (">i2", None), ("f2", "f8"), ("u1", "f4"), ("f4", "?")],
)
def test_types(given, dtype):
    a = (PLANE * 3).astype("i1").astype(given)
    options = {"interp": "nearest", "dtype": dtype}
    lazy = vd.affine(da.from_array(a, 60), TURN, -70, **options)
    assert_same(lazy, vw.affine(a, TURN, -70, **options), 0)


def test_one_axis():
    line = PLANE.ravel()[:1000]
    lazy = vd.resize(da.from_array(line, 90), 1777, interp="cubic")
    assert_same(lazy, vw.resize(line, 1777, interp="cubic"))


@pytest.mark.parametrize("channel_axis", [0, 1, -1])
@pytest.mark.parametrize("name", ["cubic", "shrink", "gradient"])
def test_channels(name, channel_axis):
    a = np.stack([VOLUME, 1 - VOLUME, VOLUME**2], channel_axis)
    chunks = [25, 25, 25]
    chunks.insert(channel_axis % 4, 2)
    expected = OPERATIONS[name](vw, a, channel_axis=channel_axis)
    for wanted in (None, {channel_axis % 4: 3}):
        lazy = OPERATIONS[name](
            vd, da.from_array(a, chunks), channel_axis=channel_axis, chunks=wanted
        )
        assert lazy.chunks[channel_axis % 4] == ((3,) if wanted else (2, 1))
        assert_same(lazy, expected)


@pytest.mark.parametrize("layout", ["zyx", "xzy", "tyx", "cyx", "yxc", "tcyx", "cyxt"])
@pytest.mark.parametrize(
    "call",
    [
        lambda m, image, n: m.gaussian(image, "900um"),
        lambda m, image, n: m.shrink(image, (3, 2, 1)[:n]),
        lambda m, image, n: m.gradient(image, physical=True),
    ],
    ids=["gaussian", "shrink", "gradient"],
)
def test_images(call, layout):
    a = VOLUME[:6, :20, :24].reshape((3, 2, 20, 24) if len(layout) == 4 else (6, 20, 24))
    n = len(set(layout) & set("xyz"))
    place = {"spacing": (0.8, 1.1, 2)[:n], "origin": 5, "layout": layout, "unit": "mm"}
    chunks = (2, 1, 9, 10)[-a.ndim :]
    lazy = call(vd, vw.Image(da.from_array(a, chunks), time_step=2, **place), n)
    expected = call(vw, vw.Image(a, time_step=2, **place), n)
    assert_same(lazy.array, expected.array)
    for name in ("layout", "spacing", "origin", "unit", "time_step", "_metadata"):
        assert getattr(lazy, name) == getattr(expected, name)


@pytest.mark.parametrize("name", WITH_MISSING_DATA)
def test_nodata(name):
    a = np.where(VALID, VOLUME, np.float32(-999))
    options = {"nodata": -999, "min_weight": 0.67}
    lazy = OPERATIONS[name](vd, da.from_array(a, 24), **options)
    assert_same(lazy, OPERATIONS[name](vw, a, **options))


@pytest.mark.parametrize("name", WITH_MISSING_DATA)
def test_a_lazy_mask(name):
    lazy = OPERATIONS[name](vd, da.from_array(VOLUME, 24), mask=da.from_array(VALID, 17))
    assert_same(lazy, OPERATIONS[name](vw, VOLUME, mask=VALID))


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8"])
@pytest.mark.parametrize("options", [{"fill": 9}, {"nodata": 3}], ids=str)
def test_masks_of_integers(dtype, options):
    a = (VOLUME * 100).astype(dtype)
    for reduce in ("mean", "max", "mode"):
        lazy = vd.shrink(da.from_array(a, 20), 2, reduce, mask=VALID, min_weight=0.7, **options)
        assert_same(lazy, vw.shrink(a, 2, reduce, mask=VALID, min_weight=0.7, **options), 0)


def test_masks_are_broadcast():
    a = da.from_array(VOLUME, 20)
    for mask, axis in [(VALID[:1], None), (VALID[0], 0), (VALID[:, :1, :1], None)]:
        lazy = vd.mean(a, 3, mask=da.from_array(mask, 9), channel_axis=axis)
        assert_same(lazy, vw.mean(VOLUME, 3, mask=mask, channel_axis=axis))


def test_a_mask_that_is_an_image_stays_lazy():
    mask = vw.Image(da.from_array(VALID[0].T, 30), layout="xy")
    lazy = vd.mean(vw.Image(da.from_array(VOLUME, 20), layout="tyx"), 3, mask=mask)
    assert_same(lazy.array, vw.mean(vw.Image(VOLUME, layout="tyx"), 3, mask=VALID[0]).array)
    vd.mean(vw.Image(never_computed()), 3, mask=vw.Image(never_computed()))


def test_a_mask_does_not_round_large_labels_silently():
    a = da.full((4, 4), 2**53 + 1, dtype="i8")
    with pytest.raises(ValueError, match=r"2\^53"):
        vd.shrink(a, 2, "max", mask=np.ones((4, 4))).compute()


@pytest.mark.parametrize("missing", [{}, {"nodata": 7}, {"mask": np.arange(170)[None] != 160}])
def test_clip_takes_the_range_of_the_whole_input(missing):
    a = np.where(PLANE > 0.5, np.float32(0.9), np.float32(0.1))
    a[0, 0], a[140, 160], a[70, 70] = 0, 7, np.inf
    options = {"interp": "cubic", "fill": -1, **missing}
    expected = vw.affine(a, TURN, -50, clip=True, **options)
    assert np.nanmax(np.abs(expected - vw.affine(a, TURN, -50, **options))) > 0.01
    lazy = vd.affine(da.from_array(a, 20), TURN, -50, clip=True, chunks=40, **options)
    assert_same(lazy, expected)


def test_clip_with_nothing_valid():
    a = np.full((8, 8), np.nan, "f4")
    options = {"interp": "cubic", "clip": True, "nodata": np.nan}
    assert_same(vd.resize(da.from_array(a, 4), 11, **options), vw.resize(a, 11, **options))


def test_truncation_forgives_the_same_in_every_chunk():
    a = np.full((20, 20), 0.97, "f4")
    a[0, 0] = 60000
    options = {"dtype": "u2", "rounding": "truncate"}
    expected = vw.resize(a, 30, **options)
    assert expected[-1, -1] == 1
    assert_array_equal(vd.resize(da.from_array(a, 5), 30, **options)[5:], expected[5:])
    expected = vw.gaussian(a, 1, **options)
    assert expected[-1, -1] == 1
    assert_array_equal(vd.gaussian(da.from_array(a, 5), 1, **options)[5:], expected[5:])


def test_a_nan_spoils_the_same_voxels():
    a = PLANE.copy()
    a[31, 33] = np.nan
    lazy = vd.affine(da.from_array(a, 32), TURN, interp="cubic")
    assert_same(lazy, vw.affine(a, TURN, interp="cubic"))


def test_an_empty_result():
    assert vd.resize(never_computed(), (0, 5), dtype="u1").compute().shape == (0, 5)


# ---- The graph ----


def test_a_chunk_depends_on_its_taps_and_the_halo_alone():
    a = da.zeros((400, 400), chunks=10, dtype="f4")

    def square(first, last):
        return set(itertools.product(range(first, last + 1), repeat=2))

    assert chunks_read(vd.affine(a, 1, 20), 5, 5) == square(7, 7)
    assert chunks_read(vd.affine(a, 1, 20.5), 5, 5) == square(7, 8)
    assert chunks_read(vd.affine(a, 1, 20.5, interp="cubic"), 5, 5) == square(5, 9)
    assert chunks_read(vd.affine(a, 1, 20.5, interp="cubic", dtype="f8"), 5, 5) == square(4, 10)
    assert chunks_read(vd.shrink(a, 2, chunks=10), 5, 5) == square(10, 11)
    assert chunks_read(vd.gaussian(a, 2.5), 5, 5) == square(4, 6)
    assert chunks_read(vd.gaussian(a, 2.7), 5, 5) == square(3, 7)
    assert chunks_read(vd.mean(a, (1, 2)), 5, 5) == {(5, 4), (5, 5)}
    wrapped = vd.gradient(a, boundary="wrap")
    assert chunks_read(wrapped, 0, 0, 0) == set(itertools.product((39, 0, 1), repeat=2))


def test_chunks_of_fill_depend_on_nothing():
    lazy = vd.affine(never_computed(), 1, 0.5, (40, 8), fill=3, interp="cubic", clip=True)
    assert not chunks_read(lazy, 9, 0)
    assert_array_equal(lazy[20:].compute(), np.full((20, 8), 3))
    with pytest.warns(UserWarning, match="misses the input") as caught:
        assert not vd.affine(never_computed(), 1, 100).compute().any()
    assert [each.filename for each in caught] == [__file__]


def test_a_graph_of_100000_chunks_over_a_terabyte():
    a = da.ones((5120, 6400, 6400), chunks=128, dtype="f4")
    lazy = vd.affine(a, TILT, 0.25)
    assert lazy.npartitions == 100_000
    task = lazy.dask[lazy.name, 10, 20, 30]
    assert len(task.dependencies) <= 27
    assert len(pickle.dumps(task)) < 4000
    assert_allclose(task(dict.fromkeys(task.dependencies, np.ones((128,) * 3, "f4"))), 1, SINGLE)


def test_names_follow_the_arguments():
    def names():
        a = da.from_array(PLANE, 50)
        changes = [
            *({}, {"fill": 1}, {"chunks": 20}, {"dtype": "f8"}, {"offset": 1e-13}),
            *({"interp": "cubic"}, {"clip": True}, {"mask": a > 0.5}, {"mask": a > 0.6}),
        ]
        return [vd.affine(each, TURN, **change).name for change in changes for each in (a, a + 1)]

    assert names() == names()
    assert len(set(names())) == len(names())


def test_usual_chunks():
    a = da.zeros((100, 120), chunks=((30, 70), 40))
    assert vd.gaussian(a, 1).chunks == vd.affine(a, TURN).chunks == a.chunks
    assert vd.gradient(a).chunks == (*a.chunks, (2,))
    assert vd.shrink(a, (1, 4)).chunks == ((30, 70), (10, 10, 10))
    assert vd.resize(a, (210, 60)).chunks == ((70, 70, 70), (20, 20, 20))
    assert vd.affine(a, (1, 8), shape=(100, 15)).chunksize == (70, 5)


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (5, ((5, 3), (5, 3), (2,))),
        ((-1, None), ((8,), (4, 4), (2,))),
        (((1, 0, 7), 8, 1), ((1, 0, 7), (8,), (1, 1))),
        ({-2: 3}, ((4, 4), (3, 3, 2), (2,))),
        ("auto", ((8,), (8,), (2,))),
    ],
)
def test_chunks_as_rechunk_takes_them(chunks, expected):
    lazy = vd.gradient(da.from_array(PLANE[:8, :8], 4), "central", chunks=chunks)
    assert lazy.chunks == expected
    assert_same(lazy, vw.gradient(PLANE[:8, :8], "central"))


def test_a_task_has_one_thread_unless_told():
    for threads, expected in [(None, 1), (3, 3)]:
        lazy = vd.mean(never_computed(), 3, threads=threads)
        assert lazy.dask[lazy.name, 0, 0].args[0].job.settings.threads == expected


# ---- Arguments ----


@pytest.mark.parametrize(
    "name", ["resample", "affine", "resize", "shrink", "mean", "gaussian", "gradient"]
)
def test_the_arguments_are_those_in_memory(name):
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(m, name)).parameters.values()
        ]
        for m in (vd, vw)
    )
    assert ours == [("chunks", *each[1:]) if each[0] == "out" else each for each in theirs]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: vd.affine(a, np.eye(4)), ValueError, "matrix has the shape"),
        (lambda a: vd.affine(a, np.nan), ValueError, "finite"),
        (lambda a: vd.affine(a, 1, interp="cubik"), ValueError, "did you mean"),
        (lambda a: vd.affine(a, 1, fill=-1, dtype="u1"), ValueError, "cannot hold"),
        (lambda a: vd.affine(a, 1, interp=("label", "linear")), ValueError, "label"),
        (lambda a: vd.affine(a, 1, out=a), TypeError, "'out'"),
        (lambda a: vd.affine(vw.Image(a), 1), TypeError, "bare array"),
        (lambda a: vd.resize(a, 4, device="cdua"), ValueError, "device='cdua'"),
        (lambda a: vd.resize(a, 4, dtype="bfloat16"), TypeError, "bfloat16"),
        (lambda a: vd.resize(a.astype("c8"), 4), TypeError, "complex64"),
        (lambda a: vd.resize(a[:0], 4), ValueError, "empty"),
        (lambda a: vd.resize(a[None, None], 4), ValueError, "channel_axis"),
        (lambda a: vd.resize(a[a[:, 0] > 0], 4), ValueError, "compute_chunk_sizes"),
        (lambda a: vd.mean(a, 3, mask=a[a[:, 0] > 0]), ValueError, "mask has chunks of unknown"),
        (lambda a: vd.mean(a, 3, mask=a[:5]), ValueError, "mask has the shape"),
        (lambda a: vd.mean(a, 3, min_weight=0.1), ValueError, "min_weight"),
        (lambda a: vd.mean(a.astype("u1"), 3, nodata=-1, mask=a), ValueError, "cannot hold"),
        (lambda a: vd.mean(a, 3, chunks=(2, 2, 2)), ValueError, "chunks do not suit"),
        (lambda a: vd.mean(a, 3, chunks=((3, 3), 4)), ValueError, "chunks do not suit"),
        (lambda a: vd.mean(a, 3, chunks=0), ValueError, "chunks do not suit"),
        (lambda a: vd.mean(a, 3, chunks=-3), ValueError, "chunks do not suit"),
        (lambda a: vd.mean(a, 3, chunks="many"), ValueError, "chunks do not suit"),
        (lambda a: vd.resize(a, 4096, chunks=1), ValueError, "16777216 chunks, and the most"),
        (lambda a: vd.resize(a, 100_000), ValueError, "ask for larger chunks"),
        (lambda a: vd.gradient(a, boundary="crop"), ValueError, "gradient"),
        (lambda a: vd.shrink(a, 0), ValueError, "factor"),
    ],
)
def test_wrong_arguments_raise_at_the_call(call, error, words):
    with pytest.raises(error, match=words):
        call(never_computed())


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda chunk: chunk.astype("u1"), ValueError, "said to be"),
        (lambda chunk: chunk[1:], ValueError, "said to be"),
        (lambda chunk: chunk[0], ValueError, "said to be"),
        (lambda chunk: np.ma.masked_equal(chunk, 1), ValueError, "masked"),
    ],
)
def test_chunks_that_are_not_what_their_array_says(change, error, words):
    a = da.ones((8, 8), chunks=4).map_blocks(change, meta=np.empty((0, 0)))
    with pytest.raises(error, match=words):
        vd.mean(a, 3).compute()


def test_without_dask_the_import_names_the_extra(build_dir):
    script = "import sys, voxwarp; assert 'dask' not in sys.modules; sys.modules['dask'] = None; import voxwarp.dask"  # noqa: E501
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=build_dir / "python", capture_output=True, text=True
    )
    assert "voxwarp[dask]" in process.stderr.splitlines()[-1]


# ---- Zarr arrays ----


def stored(path, a, chunks):
    return pytest.importorskip("zarr").create_array(path, data=a, chunks=chunks)


@pytest.mark.parametrize("name", OPERATIONS)
def test_zarr_arrays(name, tmp_path):
    lazy = OPERATIONS[name](vd, stored(tmp_path, VOLUME, (16, 32, 32)), chunks=(16, 25, 50))
    assert_same(lazy, OPERATIONS[name](vw, VOLUME))


def test_zarr_arrays_with_clip_a_mask_and_a_place(tmp_path):
    a, mask = stored(tmp_path / "a", VOLUME, (20,) * 3), stored(tmp_path / "m", VALID, (30,) * 3)
    cubic = OPERATIONS["cubic"]
    assert_same(cubic(vd, a, clip=True, chunks=30), cubic(vw, VOLUME, clip=True))
    assert_same(cubic(vd, a, mask=mask, chunks=30), cubic(vw, VOLUME, mask=VALID))
    image = vw.Image(a, spacing=2)
    assert image.array is a
    assert_same(vd.gaussian(image, 2).array, vw.gaussian(VOLUME, 1))
    assert_array_equal(vw.gaussian(image, 2).array, vw.gaussian(VOLUME, 1))


def test_a_task_reads_just_its_boxes_of_a_zarr_array(tmp_path, monkeypatch):
    a, asked = stored(tmp_path, PLANE, (16, 16)), []
    lazy = vd.mean(a, (3, 5), boundary="wrap", chunks=50)
    read = type(a).__getitem__
    monkeypatch.setattr(type(a), "__getitem__", lambda z, at: asked.append(at) or read(z, at))
    assert_same(lazy.blocks[1, 0], vw.mean(PLANE, (3, 5), boundary="wrap")[50:100, :50])
    assert sorted(asked) == [np.s_[49:101, 0:52], np.s_[49:101, 168:170]]


# ---- A cluster ----


def pipeline(module, a):
    turned = module.affine(a, TILT, -2, interp="cubic", clip=True)
    return module.gradient(module.shrink(module.gaussian(turned, 1), 2), "central")


def test_on_a_cluster(client, tmp_path):
    assert len(worker_pids(client)) == 2
    for a in (da.from_array(VOLUME, 20), stored(tmp_path, VOLUME, (20,) * 3)):
        found = pipeline(vd, a).compute(scheduler=client)
        assert_allclose(found, pipeline(vw, VOLUME), rtol=0, atol=SINGLE)


def test_killing_a_worker_changes_no_result(client, tmp_path):
    worker_pids(client)
    marker = tmp_path / "killed"
    turned = vd.affine(da.from_array(VOLUME, 15), TILT, -2, interp="cubic")
    expected = vd.gaussian(turned, 1).compute()
    found = vd.gaussian(killing_a_worker(turned, marker, after=6), 1).compute(scheduler=client)
    assert was_killed(int(marker.read_text()))
    assert_array_equal(found, expected)


# ---- GPU arrays, whose parts are joined into one ----


@pytest.mark.parametrize("name", WRAPPING)
def test_joining_takes_only_the_ends_of_an_axis_that_wraps(name, monkeypatch):
    from voxwarp._lazy import _joining, _tasks

    sizes = []

    def noting_the_size(*task):
        found = _joining.joined(*task)
        sizes.append(found[2].array.size)
        return found

    monkeypatch.setattr(_tasks, "joined", noting_the_size)
    monkeypatch.setattr(_tasks, "NUMPY", None)  # so that no chunk counts as on the host
    lazy = WRAPPING[name](vd, da.from_array(PLANE, 23), chunks=14)
    assert_same(lazy, WRAPPING[name](vw, PLANE))
    assert len(sizes) == lazy.npartitions
    assert max(sizes) <= 55 * 55


def assert_same_on_the_gpu(call, a, input_chunks, atol=SINGLE, **options):
    cupy = pytest.importorskip("cupy")
    chunks = options.pop("chunks", None)
    given = da.from_array(cupy.asarray(a), input_chunks, asarray=False)
    lazy = call(vd, given, chunks=chunks, **options)
    found = lazy.compute(scheduler="threads")
    assert isinstance(lazy._meta, cupy.ndarray)
    assert isinstance(found, cupy.ndarray)
    expected = call(vw, cupy.asarray(a), **options).get()
    assert found.dtype == expected.dtype
    assert_allclose(found.get(), expected, rtol=0, atol=atol)


@pytest.mark.parametrize("name", OPERATIONS)
def test_cupy_chunks(name):
    assert_same_on_the_gpu(OPERATIONS[name], VOLUME, (13, 20, 32))


@pytest.mark.parametrize("name", WRAPPING)
def test_cupy_chunks_that_wrap(name):
    assert_same_on_the_gpu(WRAPPING[name], PLANE, 23, chunks=14)


@pytest.mark.parametrize(
    "options", [{"clip": True}, {"nodata": 0}, {"mask": VALID, "clip": True}], ids="-".join
)
def test_cupy_with_clip_and_missing_data(options):
    assert_same_on_the_gpu(OPERATIONS["cubic"], np.where(VALID, VOLUME, 0), 20, **options)


def test_cupy_chunks_of_fill_and_of_channels():
    def far(module, a, **options):
        return module.affine(a, 1, -5, (150, 90), interp="nearest", channel_axis=0, **options)

    assert_same_on_the_gpu(far, (VOLUME * 255).astype("u1"), 20, 0, fill=7)
    assert_same_on_the_gpu(far, VALID, 20, 0)
