"""The chunks, shards, levels and version of a store that is written, and consolidated metadata."""

import os
import tracemalloc
import warnings
from pathlib import Path

import dask.array as da
import ngff_zarr
import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from zarr_stores import VOLUME, axes, contents, levels, placed, validated, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def form_of(path):
    group = zarr.open_group(path)
    return group["0"].chunks, group["0"].shards, len(levels(path)), group.metadata.zarr_format


@pytest.mark.parametrize("front_end", ["python", "dask", "command"])
def test_shards_hold_what_chunks_would(front_end, voxwarp, with_python):
    values = np.stack([VOLUME, VOLUME[::-1]], -1)
    values[:8, :8, :16] = values[8:, 8:12, :4] = 0  # a whole shard, and two chunks
    image = vw.Image(values, layout="zyxc")
    vw.write("plain.zarr", image, levels=3)
    if front_end == "command":
        words = "convert plain.zarr a.zarr --chunks 4 --shards 16,8,8 --max-memory 200K"
        voxwarp(*words.split(), env=with_python)
    else:
        image.array = da.from_array(values, 7) if front_end == "dask" else values
        vw.write("a.zarr", image, chunks=4, shards=(16, 8, 8), levels=3, threads=4)
    assert form_of("a.zarr") == ((1, 4, 4, 4), (1, 8, 8, 16), 3, 3)
    assert len(contents(Path("a.zarr/0/c"))) == 2 * (2 * 3 * 3 - 1)
    theirs = ngff_zarr.from_ngff_zarr("a.zarr", validate=True).images
    for found, expected, other in zip(levels("a.zarr"), levels("plain.zarr"), theirs, strict=True):
        assert_array_equal(found[0], expected[0], strict=True)
        assert_array_equal(other.data.compute(), expected[0])


def test_a_shard_is_neither_held_nor_rewritten():
    def bytes_written():
        return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])

    values = np.random.default_rng(0).integers(0, 256, (128, 256, 256), "u1")
    vw.write("first.zarr", VOLUME)  # so that nothing is left to import
    tracemalloc.start()
    before = bytes_written()
    vw.write("a.zarr", values, chunks=32, shards=256, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 8 and bytes_written() - before < 1.1 * values.nbytes
    assert_array_equal(zarr.open("a.zarr/0")[...], values)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({}, ((4, 6, 8), (8, 12, 16), 3, 3)),
        ({"chunks": 5}, ((5, 5, 5), (10, 15, 20), 3, 3)),
        ({"shards": 0, "levels": 1}, ((4, 6, 8), None, 1, 3)),
        ({"shards": 12}, ((4, 6, 6), (12, 12, 12), 3, 3)),
        ({"ome_version": "0.4"}, ((4, 6, 8), None, 3, 2)),
    ],
)
def test_the_inputs_form_is_the_default(how, expected):
    vw.write("in.zarr", VOLUME, chunks=(8, 6, 4), shards=(16, 12, 8), levels=3)
    for module in [vw] if how else [vw, vd]:
        module.write("out.zarr", module.resample(module.read("in.zarr"), scale=1.5), **how)
        validated("out.zarr")
        assert form_of("out.zarr") == expected


def test_defaults_give_way():
    vw.write("in.zarr", VOLUME, chunks=8, levels=4, ome_version="0.4")
    vw.write("a.zarr", vw.read("in.zarr", level=1))
    assert form_of("a.zarr") == ((7, 8, 8), None, 3, 2)
    vw.write("a.zarr", vw.resample(vw.read("in.zarr"), size=2), shards=16)
    assert form_of("a.zarr") == ((2, 2, 2), (2, 2, 2), 3, 3)  # x comes to one voxel last


def test_small_inherited_chunks_give_way_to_large_shards():
    vw.write("in.zarr", VOLUME, chunks=4)
    vw.write("a.zarr", vw.read("in.zarr"), shards=512)
    assert form_of("a.zarr") == (VOLUME.shape, VOLUME.shape, 1, 3)


def test_time_without_a_unit_stays_in_a_store():
    listed = [{"name": "t", "type": "time"}, *axes("yx")]
    write_ome("in.zarr", [VOLUME], listed, [placed([5, 1, 1], [7, 0, 0])])
    with pytest.warns(match="only another store keeps it"):
        vw.write("a.zarr", vw.resample("in.zarr", scale=2))
    written = ngff_zarr.from_ngff_zarr("a.zarr", validate=True).images[0]
    assert (written.scale["t"], written.translation["t"], written.axes_units["t"]) == (5, 7, None)


def test_blocks_of_several_channels_and_frames():
    values = np.random.default_rng(0).integers(1, 9, (3, 3, 9, 9), "u1")
    blocks = {"chunks": (1, 2, 4, 4), "shards": (2, 4, 8, 8)}
    zarr.create_array("in.zarr", data=values, dimension_names=list("tcyx"), **blocks)
    for module in vw, vd:
        module.write("out.zarr", module.read("in.zarr"), levels=2)
        assert form_of("out.zarr")[:2] == tuple(blocks.values())
        assert_array_equal(levels("out.zarr")[0][0], values)


@pytest.mark.parametrize(
    ("name", "how", "said"),
    [
        ("a.zarr", {"shards": 16, "ome_version": "0.4"}, "0.4 has no shards"),
        ("a.zarr", {"shards": 12, "chunks": 8}, "no whole number of chunks"),
        ("a.zarr", {"shards": (16, 0, 16)}, "shards must be at least 1"),
        ("a.zarr", {"shards": 4096, "chunks": 1}, "has over 1048576 chunks"),
        ("a.zarr", {"ome_version": "0.6"}, "must be '0.4' or '0.5'"),
        ("old/a.zarr", {"ome_version": "0.5"}, "lies in a Zarr 2 group"),
        ("old/a.zarr", {"shards": 16}, "outside this Zarr 2 group"),
        ("a.nrrd", {"shards": 16}, "are for Zarr"),
    ],
)
def test_wrong_forms(name, how, said):
    zarr.create_group("old", zarr_format=2)
    with pytest.raises(ValueError, match=f"^{name}: .*{said}"):
        vw.write(name, VOLUME, **how)
    assert os.listdir() == ["old"] and sorted(os.listdir("old")) == [".zattrs", ".zgroup"]


def test_added_labels_follow_their_images_levels(voxwarp, with_python):
    """These shrink by 3 and then 2, never along z, and drop partial blocks."""
    arrays = [VOLUME, VOLUME[:, :7, :11], VOLUME[:, :3, :5]]
    write_ome("a.zarr", arrays, axes("zyx"), [placed([1, n, n]) for n in (1, 3, 6)])
    ids = vw.Image(VOLUME % 3, unit="um")
    vw.write("a.zarr/labels/python", ids, labels=True, chunks=6)
    vw.write("ids.nrrd", ids)
    voxwarp(
        *["convert", "ids.nrrd", "a.zarr/labels/command", "--labels", "--chunks", "4"],
        env=with_python,
    )
    third = vw.shrink(ids, (3, 3, 1), "mode")
    expected = ids, third, vw.shrink(third, (2, 2, 1), "mode")
    for name in "python", "command":
        assert validated(f"a.zarr/labels/{name}")["image-label"] == {"source": {"image": "../../"}}
        for found, level in zip(levels(f"a.zarr/labels/{name}"), expected, strict=True):
            assert_array_equal(found[0], level.array)
            assert_allclose(found[1:], [level.spacing[::-1], level.origin[::-1]])


def consolidate(*paths):
    with warnings.catch_warnings(action="ignore"):  # that Zarr 3 does not specify it yet
        for path in paths:
            zarr.consolidate_metadata(path)


def members(path, use_consolidated):
    group = zarr.open_group(path, mode="r", use_consolidated=use_consolidated)
    found = group.members(None, use_consolidated_for_children=use_consolidated)
    return {name: (getattr(node, "shape", None), node.attrs.asdict()) for name, node in found}


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.filterwarnings("ignore:Object at .zmetadata")
def test_consolidated_metadata_stays_true(zarr_format):
    zarr.create_group("study", zarr_format=zarr_format).create_group("day")
    vw.write("study/day/a.zarr", VOLUME, levels=3)
    vw.write("study/day/b.zarr", VOLUME, levels=3)
    vw.write("study/day/b.zarr/labels/old", VOLUME, labels=True)
    groups = "study/day/b.zarr/labels", "study/day/a.zarr", "study/day/b.zarr", "study"
    consolidate(*groups)
    for path in "a.zarr/labels/x", "b.zarr/labels/x", "b.zarr/labels/old", "c.zarr":
        vw.write(f"study/day/{path}", VOLUME[:5], labels=True)
    assert "day/a.zarr/labels/x/2" in members("study", True)
    vw.write("study/day/a.zarr", vw.shrink(vw.read("study/day/a.zarr"), 2), levels=2)
    assert "day/a.zarr/labels/x/2" not in members("study", True)
    for group in groups:
        assert members(group, True) == members(group, False)
    vw.write("copy.zarr", vw.read("study/day/b.zarr"))
    assert members("copy.zarr", True) == members("copy.zarr", False)


def test_millions_of_tiny_chunks_are_refused(tmp_path):
    with pytest.raises(ValueError, match="over 1048576 chunks"):
        vw.write(tmp_path / "a.zarr", np.zeros((256, 256, 256), "u1"), chunks=2)
    assert not list(tmp_path.iterdir())
