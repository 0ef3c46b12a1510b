"""Zarr and OME-Zarr in `read` and `write`."""

import errno
import json
import os
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from voxwarp._io.zarr import _read
from voxwarp._io.zarr.writing import _place, _pyramid
from zarr_stores import VOLUME, axes, contents, levels, placed, write_group, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# ---- Reading -------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    "how",
    [
        {"zarr_format": 2, "order": "F", "dtype": ">u2"},
        {"zarr_format": 3, "dtype": "f2"},
        {"zarr_format": 3, "dtype": "i8", "shards": (8, 16, 16)},
        {"zarr_format": 3, "dtype": "bool"},
    ],
)
def test_plain_arrays(how):
    stored = zarr.create_array("plain", shape=VOLUME.shape, chunks=(4, 8, 8), fill_value=1, **how)
    stored[:8] = VOLUME[:8]  # the other chunks stay absent
    image = vw.read("plain")
    assert_array_equal(image.array, stored[...])
    assert image.array.dtype == ("uint8" if stored.dtype == bool else stored.dtype.name)
    assert (image.layout, image.spacing, image.unit) == ("zyx", (1, 1, 1), None)


def test_reading_keeps_to_its_threads(monkeypatch):
    zarr.create_array("plain", data=VOLUME)
    lanes, in_lanes = [], _read.in_lanes

    def note_lanes(work, items, count):
        lanes.append(count)
        return in_lanes(work, items, count)

    monkeypatch.setattr(_read, "in_lanes", note_lanes)
    for threads in 1, 3:
        assert_array_equal(vw.read("plain", threads=threads).array, VOLUME)
    assert lanes == [1, 3]


def test_the_axes_of_plain_arrays():
    values = np.stack([VOLUME, VOLUME + 1])
    zarr.create_array("bare.zarr", data=values)
    with pytest.raises(ValueError, match=r"bare\.zarr: .*4 axes.*`layout`"):
        vw.read("bare.zarr")
    assert_array_equal(vw.read("bare.zarr", layout="cxyz").array, values.T)
    zarr.create_array("named.zarr", data=values, dimension_names=["time", "Z", "y", "x"])
    assert vw.read("named.zarr").layout == "tzyx"
    names = {"_ARRAY_DIMENSIONS": ["c", "y", "x"]}
    zarr.create_array("xarray.zarr", data=VOLUME, zarr_format=2, attributes=names)
    assert_array_equal(vw.read("xarray.zarr").array, np.moveaxis(VOLUME, 0, 2))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_levels_units_and_both_kinds_of_transform(version):
    values = np.arange(2 * 3 * 4 * 6 * 8, dtype="f4").reshape(2, 3, 4, 6, 8)
    write_ome(
        "a.zarr",
        [values, values[..., ::2, ::2]],
        axes("tczyx", t="millisecond", z="nanometer"),
        [placed([1, 1, 500, 2, 3]), placed([1, 1, 500, 4, 6], [0, 0, 0, 1, 1.5])],
        version,
        coordinateTransformations=placed([40, 1, 2, 1, 10], [80, 0, 7000, -5, 100]),
    )
    image, half = vw.read("a.zarr"), vw.read("a.zarr/s1/")
    assert_array_equal(image.array, np.moveaxis(values, 1, 4), strict=True)
    assert_array_equal(half.array, image.array[:, :, ::2, ::2])
    assert (image.layout, image.unit, half.unit) == ("tzyxc", "um", "um")
    assert_allclose([image.spacing, image.origin], [(30, 2, 1), (100, -5, 7)])
    assert_allclose([half.spacing, half.origin], [(60, 4, 1), (115, -4, 7)])
    assert_allclose([image.time_step, image.time_origin], [0.04, 0.08])
    assert vw.resample(image, like="a.zarr/s1").spacing == half.spacing


def test_axes_go_by_name_or_else_by_order():
    write_ome("a.zarr", [VOLUME], axes("xyz"), [placed([1, -2, 3])])
    image = vw.read("a.zarr")
    assert_array_equal(image.array, VOLUME.T)
    assert_array_equal(image.direction * image.spacing, np.diag([1, -2, 3]))
    write_ome("b.zarr", [VOLUME], axes(["ap", "dv", "ml"], "cubit"), [placed([1, 2, 3])])
    with pytest.warns(UserWarning, match=r'b\.zarr: "cubit" is no unit'):
        image = vw.read("b.zarr")
    assert (image.size, image.spacing, image.unit) == (VOLUME.shape[::-1], (3, 2, 1), None)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_bioformats2raw(version):
    write_group("a.zarr", version, **{"bioformats2raw.layout": 3})
    write_ome("a.zarr/0", [VOLUME[None, None]], axes("tczyx"), [placed([1, 1, 3, 2, 1])], version)
    assert_array_equal(vw.read("a.zarr").array, VOLUME, strict=True)
    write_ome("a.zarr/1", [VOLUME[0]], axes("yx"), [placed([5, 6])], version)
    write_group("a.zarr/OME", version, series=["1", "0"])
    with pytest.warns(UserWarning, match="of its 2 images the first is read; add /0"):
        assert vw.read("a.zarr").spacing == (6, 5)
    assert vw.read("a.zarr/0").spacing == vw.read("a.zarr/0/s0").spacing == (1, 2, 3)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"axes": axes("yx")}, "names 2 axes, but the array has 3"),
        ({"axes": axes("ccx")}, "its axes are c, c, x"),
        ({"axes": 7}, "OME metadata cannot be decoded"),
        ({"datasets": [{}]}, "OME metadata cannot be decoded"),
        ({"datasets": []}, "add one of its members to the path: s0"),
        ({"datasets": [{"path": "../a.zarr/s0"}]}, "not inside it"),
        ({"datasets": [{"path": "s9"}]}, "s9 has no zarr.json"),
        ({"coordinateTransformations": placed([1, 1])}, "is not 3 numbers"),
        ({"coordinateTransformations": placed([1, 0, 1])}, "has a 0"),
        ({"coordinateTransformations": [{"type": "affine"}]}, "the affine has no numbers"),
        ({"coordinateTransformations": [{"type": "warp"}]}, "not its warp"),
        ({"coordinateSystems": []}, "OME metadata cannot be decoded"),
    ],
)
def test_bad_metadata(change, said):
    write_ome("a.zarr", [VOLUME], axes("zyx"), [placed([1, 1, 1])])
    header = json.loads(Path("a.zarr/zarr.json").read_text())
    header["attributes"]["ome"]["multiscales"][0] |= change
    Path("a.zarr/zarr.json").write_text(json.dumps(header))
    with pytest.raises(OSError, match=rf"^a\.zarr: .*{said}"):
        vw.read("a.zarr")


def test_damaged_stores():
    vw.write("a.zarr", VOLUME, chunks=16)
    os.truncate("a.zarr/0/c/0/1/1", 100)
    with pytest.raises(OSError, match=r"^a\.zarr: a chunk near voxel .* cannot be decoded"):
        vw.read("a.zarr")
    os.truncate("a.zarr/zarr.json", 100)
    with pytest.raises(OSError, match=r"metadata of a\.zarr cannot be decoded"):
        vw.read("a.zarr")
    for values, said in [(VOLUME * 1j, "complex128"), (VOLUME[:0], "is no image")]:
        zarr.create_array("b.zarr", data=values, chunks=(4, 4, 4), overwrite=True)
        with pytest.raises(OSError, match=said):
            vw.read("b.zarr")


def test_what_to_install(monkeypatch):
    vw.write("a.zarr", VOLUME)
    for name in [name for name in sys.modules if name.startswith("voxwarp._io.zarr")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "zarr", None)
    for call in lambda: vw.read("a.zarr"), lambda: vw.write("a.zarr", VOLUME):
        with pytest.raises(OSError, match=r"a\.zarr: .*pip install 'voxwarp\[zarr\]'"):
            call()


# ---- Writing -------------------------------------------------------------------------------------


def test_what_other_programs_find():
    values = np.random.default_rng(1).random((5, 6, 7, 2, 3), "f4")
    times = {"time_step": 0.25, "time_origin": 3}
    image = vw.Image(values, (1, 2, 3), (4, 5, 6), layout="xyztc", unit="um", **times)
    vw.write("a.ome.zarr/", image, chunks=(4, 3, 99))
    ((found, scale, translation),) = levels("a.ome.zarr")
    assert_array_equal(found, values.transpose(3, 4, 2, 1, 0), strict=True)
    assert (scale, translation) == ([0.25, 1, 3, 2, 1], [3, 0, 6, 5, 4])
    group = zarr.open_group("a.ome.zarr")
    assert group.attrs["ome"]["multiscales"][0]["axes"] == axes("tczyx")
    assert group["0"].chunks == (1, 1, 7, 3, 4)
    back = vw.read("a.ome.zarr")
    assert_array_equal(back.array, values.transpose(3, 2, 1, 0, 4))
    for name in "spacing", "origin", "unit", "time_step", "time_origin":
        assert getattr(back, name) == getattr(image, name)


@pytest.mark.parametrize("dtype", ["bool", "i1", ">i2", "u8", "f2", "f8"])
def test_types(dtype):
    values = VOLUME[0].astype(dtype)
    vw.write("store", values, format="zarr", levels=2)
    found = vw.read("store")
    assert_array_equal(found.array, values)
    assert found.array.dtype == ("uint8" if dtype == "bool" else values.dtype.name)
    assert_array_equal(vw.read("store/1").array, vw.shrink(found.array, 2, remainder="keep"))


def test_chunks_of_zeros_take_no_room():
    values = np.zeros((8, 8), "f4")
    values[5, 1] = -0.0
    vw.write("a.zarr", values, chunks=4)
    assert list(contents(Path("a.zarr/0/c"))) == ["1/0"]
    assert vw.read("a.zarr").array.tobytes() == values.tobytes()


def test_odd_units_and_times():
    vw.write("a.zarr", vw.Image(VOLUME, 4, layout="tyx", unit="0.5um", time_origin=9))
    found = vw.read("a.zarr")
    assert (found.spacing, found.unit) == ((0.002, 0.002), "mm")
    assert (found.time_step, found.time_origin) == (0, 9)


@pytest.mark.parametrize("chunks", [None, 8, (7, 5, 3)])
def test_a_pyramid_of_means(chunks):
    values = np.random.default_rng(2).random((8, 16, 24))
    vw.write("a.zarr", vw.Image(values, (1, 1, 2.5), (10, 20, 30)), levels=3, chunks=chunks)
    _, half, quarter = levels("a.zarr")
    assert half[1:] == ([2.5, 2, 2], [30, 20.5, 10.5])  # z waits for x and y
    assert quarter[1:] == ([5, 4, 4], [31.25, 21.5, 11.5])
    assert_allclose(half[0], values.reshape(8, 8, 2, 12, 2).mean((2, 4)), atol=1e-11)
    assert_allclose(quarter[0], values.reshape(4, 2, 4, 4, 6, 4).mean((1, 3, 5)), atol=1e-11)


def test_the_direction_returns_at_every_level():
    turn = [[0, -1, 0], [0.6, 0, 0.8], [-0.8, 0, 0.6]]
    image = vw.Image(VOLUME, 0.5, (10, 20, 30), turn, unit="mm")
    with pytest.warns(UserWarning, match=r"a\.zarr: OME-Zarr cannot hold the direction"):
        vw.write("a.zarr", image, levels=3, chunks=6)
    assert_allclose(levels("a.zarr")[1][2], [30.25, 20.25, 10.25])
    for level in range(3):
        found = vw.read(f"a.zarr/{level}")
        assert_array_equal(found.array, image.array)
        assert_array_equal(found.direction, turn)
        assert_allclose([found.spacing, found.origin], [image.spacing, image.origin], atol=1e-12)
        image = vw.shrink(image, 2, remainder="keep")


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_labels_join_their_image(version):
    import ome_zarr_models

    models = getattr(ome_zarr_models, "v0" + version[-1])
    write_ome("a.zarr", [VOLUME], axes("zyx"), [placed([1, 1, 1])], version)
    ids = VOLUME.astype("u8") % 3 + 2**60
    for name in "cells", "nuclei", "cells":
        vw.write(f"a.zarr/labels/{name}", ids, levels=2, labels=True, chunks=8)
    models.ImageLabel.from_zarr(zarr.open_group("a.zarr/labels/cells"))
    listed = models.Labels.from_zarr(zarr.open_group("a.zarr/labels")).attributes
    assert getattr(listed, "ome", listed).labels == ["cells", "nuclei"]
    half = levels("a.zarr/labels/cells")[1][0]
    for z, y, x in np.ndindex(half.shape):
        found, counts = np.unique_counts(ids[2 * z :, 2 * y :, 2 * x :][:2, :2, :2])
        assert half[z, y, x] in found[counts == counts.max()]
    with pytest.raises(ValueError, match="a place for labels"):
        vw.write("a.zarr/labels/more", ids, labels=False)
    with pytest.raises(ValueError, match="labels must be integers, not float64"):
        vw.write("a.zarr/labels/more", VOLUME / 2, labels=True)
    with pytest.raises(OSError, match=r"more than an image \(labels\)"):
        vw.write("a.zarr", VOLUME)


def test_a_pyramid_is_made_a_few_chunks_at_a_time():
    values = np.broadcast_to(np.arange(256, dtype="f8"), (128, 256, 256))
    tracemalloc.start()
    vw.write("a.zarr", values, levels=3, chunks=32, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 8  # which is level 1
    assert_array_equal(vw.read("a.zarr/2").array[-1, -1], np.arange(1.5, 256, 4))


@pytest.mark.parametrize(
    ("name", "values", "how", "said"),
    [
        ("a.zarr", VOLUME, {"levels": 8}, "at most 7"),
        ("a.zarr", VOLUME, {"levels": 0}, "levels must be at least 1"),
        ("a.zarr", VOLUME, {"chunks": (4, 4)}, "chunks has 2 values"),
        ("a.zarr", VOLUME[0, 0], {}, "two or three axes"),
        ("a.nrrd", VOLUME, {"levels": 2}, "are for Zarr"),
        ("a.zarr/0", VOLUME, {}, "names no format"),
    ],
)
def test_wrong_arguments(name, values, how, said):
    with pytest.raises(ValueError, match=f"^{name}: .*{said}"):
        vw.write(name, values, **how)
    assert not os.listdir()


# ---- Replacing -----------------------------------------------------------------------------------


@pytest.mark.parametrize("can_exchange", [True, False])
def test_replacing_through_a_link(can_exchange, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(_place, "_exchange", lambda *_: False)
    vw.write("a.zarr", VOLUME, levels=3)
    os.chmod("a.zarr", 0o750)
    os.symlink("a.zarr", "link.zarr")
    vw.write("link.zarr", VOLUME[0])
    assert_array_equal(vw.read("a.zarr").array, VOLUME[0])
    assert sorted(os.listdir()) == ["a.zarr", "link.zarr"]
    assert sorted(os.listdir("a.zarr")) == ["0", "zarr.json"]
    assert os.stat("a.zarr").st_mode & 0o777 == 0o750


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failure_leaves_the_old_store(failure, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise failure

    vw.write("a.zarr", VOLUME)
    before = contents(tmp_path)
    monkeypatch.setattr(_pyramid, "shrink", fail)
    with pytest.raises(type(failure)):
        vw.write("a.zarr", VOLUME + 1, levels=2, chunks=16)
    assert contents(tmp_path) == before
    assert os.listdir() == ["a.zarr"]


def test_what_is_never_replaced(tmp_path):
    Path("folder.zarr").mkdir()
    for name in "file.zarr", "folder.zarr/thesis.tex":
        Path(name).write_text("precious")
    zarr.create_group("group.zarr").create_array("raw", data=VOLUME)
    vw.write("tracked.zarr", VOLUME)
    Path("tracked.zarr/.git").mkdir()
    vw.write("locked.zarr", VOLUME)
    os.chmod("locked.zarr", 0o555)
    before = contents(tmp_path)
    for name, said in [
        ("file.zarr", "no Zarr store"),
        ("folder.zarr", "no Zarr store"),
        ("group.zarr", r"more than an image \(raw\)"),
        ("tracked.zarr", r"more than an image \(\.git\)"),
        ("locked.zarr", "read-only"),
        ("absent/a.zarr", "No such file"),
    ]:
        with pytest.raises(OSError, match=f"^{name}: .*{said}"):
            vw.write(name, VOLUME)
    assert contents(tmp_path) == before
