"""voxwarp's own functions keep a Dask array lazy, and `resample` does so under any transform."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from test_dask import (
    OPERATIONS,
    PLANE,
    SINGLE,
    VALID,
    VOLUME,
    WITH_MISSING_DATA,
    _in_this_thread,  # noqa: F401
    assert_same,
    chunks_read,
    da,
    never_computed,
    stored,
    vd,
)
from voxwarp import _native, ndimage
from voxwarp._lazy import _joining, _tasks

PLACE = {"spacing": (0.8, 1.1, 2), "origin": (5, -3, 1), "unit": "mm"}
VECTORS = np.random.default_rng(3).uniform(-2, 2, (8, 7, 9, 3)).astype("f4")
FIELD = vw.Image(VECTORS, 8, -4, layout="zyxc")
WARP = vw.Transform.from_field(FIELD)
SHIFT = [[1, 0.1, 0, 2.5], [0, 1, 0, 0], [0, 0, 0.9, -1]]
LIKE = vw.Image(np.zeros((25, 30, 35), "u1"), 1500, 2000, np.eye(3)[[1, 0, 2]], unit="um")

RESAMPLINGS = {
    "spacing": {"spacing": 1.3, "interp": "cubic", "clip": True},
    "like": {"like": LIKE},
    "orient": {"orient": "RSA", "size": 33},
    "moves": {"rotate": (10, 0, 25), "translate": (1, 2, 3), "fit": True, "fill": -1},
    "matrix": {"transform": SHIFT, "boundary": "wrap"},
    "chain": {"transform": [WARP, SHIFT, WARP], "interp": "cubic", "like": LIKE},
    "wrapped warp": {"transform": WARP, "translate": 20, "boundary": "wrap"},
    "bspline": {"transform": vw.Transform.from_bspline(FIELD), "mask": VALID, "min_weight": 0.61},
}
OTHERS = {
    "resample": lambda m, a: m.resample(vw.Image(a), spacing=0.7, transform=WARP).array,
    "argmax": lambda m, a: m.resize_argmax(a, (50, 99)),
    "coefficients": lambda m, a: m.spline_coefficients(a, dtype="f8"),
}
NAMED = {"interp": "linear", "fill": 0}  # so that there is no look at the values


def assert_same_image(lazy, expected):
    assert_same(lazy.array, expected.array)
    assert_array_equal(lazy.direction, expected.direction)
    for name in ("layout", "spacing", "origin", "unit", "time_step", "_metadata"):
        assert getattr(lazy, name) == getattr(expected, name)


@pytest.mark.parametrize("name", [*OPERATIONS, *OTHERS])
def test_every_operation_stays_lazy(name):
    call = (OPERATIONS | OTHERS)[name]
    assert isinstance(call(vw, never_computed(VOLUME.shape)), da.Array)
    assert_same(call(vw, da.from_array(VOLUME, (13, 20, 32))), call(vw, VOLUME))


@pytest.mark.parametrize("name", RESAMPLINGS)
def test_resample(name, tmp_path, monkeypatch):
    options = RESAMPLINGS[name]
    expected = vw.resample(vw.Image(VOLUME, **PLACE), **options)
    image = vw.Image(da.from_array(VOLUME, (13, 20, 32)), **PLACE)
    assert_same_image(vw.resample(image, **options), expected)
    in_store = vw.Image(stored(tmp_path, VOLUME, (16, 32, 32)), **PLACE)
    assert_same_image(vd.resample(in_store, chunks=21, **options), expected)
    monkeypatch.setattr(_tasks, "NUMPY", None)  # so that the parts are joined, as on a GPU
    assert _tasks.joined is _joining.joined
    assert_same_image(vd.resample(image, chunks=(16, 16, 20), **options), expected)


@pytest.mark.parametrize("layout", ["tzyx", "zyxt", "ctzyx"])
@pytest.mark.parametrize("transform", [None, WARP])
def test_each_frame_has_its_own_transform_and_needs(layout, transform):
    frames = np.stack([VOLUME, 1 - VOLUME, VOLUME**2], layout.removeprefix("c").index("t"))
    frames = np.stack([frames, -frames]) if "c" in layout else frames
    motion = np.tile(np.eye(4), (3, 1, 1))
    motion[:, 0, 3] = 0.5, -30, 33.25
    options = {"transform": transform, "frame_transforms": motion}
    chunks = [{"t": 2, "c": 1}.get(axis, 24) for axis in layout]
    lazy = vw.resample(vw.Image(da.from_array(frames, chunks), layout=layout), **options)
    assert_same_image(lazy, vw.resample(vw.Image(frames, layout=layout), **options))


def test_a_warp_needs_only_the_chunks_within_its_reach_and_is_planned_once(monkeypatch):
    plans, plan = [], _native.plan
    monkeypatch.setattr(_native, "plan", lambda *given: plans.append(1) or plan(*given))
    vectors = np.full((400, 400, 2), (3, 0), "f4")
    warp = vw.Transform.from_field(vw.Image(vectors, layout="yxc"))
    lazy = vw.resample(vw.Image(da.ones((400, 400), chunks=40)), transform=warp, **NAMED).array
    task = lazy.dask[lazy.name, 5, 5]
    places = {key[1:] for key in task.dependencies if isinstance(key, tuple)}
    assert {(5, 5), (5, 6)} <= places <= {(y, x) for y in (4, 5, 6) for x in (4, 5, 6)}
    vectors[...] = 1000  # the graph has its own copy
    assert lazy.sum().compute() == 400 * 397
    assert len(plans) == 1
    assert vw.resample(vw.Image(da.ones((8, 8))), transform=warp, origin=-9).array.name != lazy.name


def test_names_follow_the_transform():
    image, other = vw.Image(never_computed(VOLUME.shape)), vw.Image(-VECTORS, 8, -4, layout="zyxc")
    changes = [{"rotate": (0, 0, n)} for n in (1, 2)]
    changes += [{"transform": each} for each in (SHIFT, WARP, vw.Transform.from_field(other))]
    names, again = ([vw.resample(image, **each).array.name for each in changes] for _ in range(2))
    assert names == again
    assert len(set(names)) == len(names)


def test_chunks_shrink_with_the_grid_and_the_transform():
    image = vw.Image(da.zeros((400, 400), chunks=40), spacing=0.5)
    assert vw.resample(image, spacing=(2, 0.5)).array.chunksize == (40, 10)
    lazy = vw.resample(image, transform=[[1, 0, 0], [0, 8, 0]], **NAMED).array
    assert (lazy.chunksize, chunks_read(lazy, 1, 1)) == ((5, 40), {(1, 1)})


def test_warps_and_stores_on_a_cluster(client, tmp_path):
    vw.write(tmp_path / "field.nrrd", FIELD)
    vw.write(tmp_path / "a.zarr", vw.Image(VOLUME, **PLACE))
    chain = [WARP, tmp_path / "field.nrrd"]
    lazy = vd.resample(tmp_path / "a.zarr", transform=chain, chunks=25)
    expected = vw.resample(tmp_path / "a.zarr", transform=chain)
    assert_allclose(lazy.array.compute(scheduler=client), expected.array, rtol=0, atol=SINGLE)


@pytest.mark.parametrize("boundary", ["fill", "clamp", "mirror", "reflect", "wrap", "constant"])
def test_coefficients_have_no_seams(boundary):
    a, options = PLANE.astype("f8"), {"boundary": boundary, "fill": 0.5}
    lazy = vw.spline_coefficients(da.from_array(a, (45, 30)), 5, **options)
    assert min(lazy.numblocks) > 1
    assert_same(lazy, vw.spline_coefficients(a, 5, **options), 1e-11)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("name", WITH_MISSING_DATA)
def test_masked_chunks_are_missing_data(name, dtype):
    a = np.ma.array(np.where(VALID, 1, 99).astype(dtype) + (VOLUME if dtype == "f4" else 0))
    a[~VALID] = np.ma.masked
    options = {"mask": np.arange(70)[None, None] != 9, "min_weight": 0.61}
    found = OPERATIONS[name](vw, da.from_array(a, 24, asarray=False), **options).compute()
    expected = OPERATIONS[name](vw, a, **options)
    assert_array_equal(found.mask, expected.mask)
    assert_allclose(found.filled(0), expected.filled(0), rtol=0, atol=2 * SINGLE, strict=True)


def test_what_cannot_be_lazy_keeps_the_mask(tmp_path):
    sea = np.ma.masked_equal([[20.0, 20.0], [20.0, -999.0]], -999)
    lazy = da.from_array(sea, 1, asarray=False)
    assert vw.sample(lazy, [0.5, 0.5]) == vw.Sampler(lazy)([0.5, 0.5]) == 20
    assert vw.mean(sea.data, 2, mask=lazy)[1, 1] == vd.mean(sea, 2).compute()[1, 1] == 20
    for call in (
        lambda: vw.gradient(lazy).compute(),
        lambda: ndimage.zoom(lazy, 2),
        lambda: vw.write(tmp_path / "a.nrrd", lazy),
    ):
        with pytest.raises(ValueError, match="masked values"):
            call()


def test_out_is_filled_at_once():
    out = np.zeros((40, 50), "f8")
    assert vw.resize(da.from_array(PLANE, 50), out.shape, out=out) is out
    assert_allclose(out, vw.resize(PLANE, out.shape, dtype="f8"), rtol=0, atol=1e-11)


def test_write_takes_a_store_chunk_by_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(da.Array, "compute", None)
    vw.write(tmp_path / "a.zarr", da.from_array(VOLUME, 16), chunks=16, levels=2)
    assert_array_equal(vw.read(tmp_path / "a.zarr").array, VOLUME)


@pytest.mark.parametrize("dtype", [None, "float32"])
def test_the_mask_of_a_lazy_ct_scan_counts_as_in_memory(dtype):
    scan = np.random.default_rng(0).integers(-1020, -980, (20, 40, 40), "int16")
    scan[:, 10:30, 10:30] += 1040
    mask = np.ones(scan.shape, bool)
    mask[5:9, 15:20, 15:20] = False
    job = {"translate": (5.25, 0, 0), "mask": mask, "dtype": dtype}
    lazy = vw.resample(vw.Image(da.from_array(scan, 10)), **job)
    np.testing.assert_array_equal(lazy.array.compute(), vw.resample(vw.Image(scan), **job).array)
