"""The labels of a store follow their image."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from cluster import worker_pids
from numpy.testing import assert_allclose, assert_array_equal
from zarr_server import Server
from zarr_stores import (
    VOLUME,
    add_to_ome,
    axes,
    contents,
    levels,
    placed,
    validated,
    write_group,
    write_ome,
)

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

IDS = np.random.default_rng(1).choice(np.array([0, 7, 70000], "u4"), (5, 8, 12))
CELLS = IDS.repeat(3, 0).repeat(3, 1).repeat(3, 2)[:13, :22, :35]
COLOURS = {"colors": [{"label-value": 7, "rgba": [255, 0, 0, 255]}]}
NAMES = ["cells", "coarse"]


def write_input(version="0.5"):
    """One of its labels lies on a coarser grid, and in another unit."""
    steps = [placed([1, 1, 1], [3, 2, 1]), placed([2, 2, 2], [3.5, 2.5, 1.5])]
    write_ome("in.zarr", [VOLUME, VOLUME[::2, ::2, ::2]], axes("zyx"), steps, version)
    write_group("in.zarr/labels", version, labels=NAMES)
    write_ome("in.zarr/labels/cells", [CELLS, CELLS[::2, ::2, ::2]], axes("zyx"), steps, version)
    coarse = [placed([3000] * 3, [4000, 3000, 2000])]
    write_ome("in.zarr/labels/coarse", [IDS], axes("zyx", "nanometer"), coarse, version)
    add_to_ome("in.zarr/labels/cells", **{"image-label": COLOURS})


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(voxwarp, with_python):
    return lambda words, **keywords: voxwarp(*words.split(), env=with_python, **keywords)


@pytest.fixture(params=["command", "python", "dask"])
def front_end(request, run):
    """Runs the command's words, or `operation(module, image)`."""

    def call(words, operation, target="out.zarr"):
        if request.param == "command":
            verb, _, flags = words.partition(" ")
            assert run(f"{verb} in.zarr {target} {flags}").stderr == ""
        else:
            module = vw if request.param == "python" else vd
            module.write(target, operation(module, module.read("in.zarr")))

    return call


def first_levels(store):
    """Of each of the labels, once they are found to have the image's levels."""
    validated(store)
    scales = np.array([level[1][-3:] for level in levels(store)])
    listed = zarr.open_group(f"{store}/labels").attrs
    assert listed.get("ome", listed)["labels"] == NAMES
    assert validated(f"{store}/labels/cells")["image-label"]["colors"] == COLOURS["colors"]
    found = [levels(f"{store}/labels/{name}") for name in NAMES]
    for full, half in found:
        assert_allclose(np.divide(half[1], full[1]), scales[1] / scales[0])
        assert_array_equal(half[0], vw.shrink(full[0], 2, "mode", "keep"))
    return [each[0] for each in found]


def voted_by_itk(store):
    """What the labels become on that store's grid under the turn, and where no vote is close."""
    like = vw.read(store)
    centre = np.add([1, 2, 3], np.subtract(VOLUME.shape[::-1], 1) / 2)
    turn = sitk.Euler3DTransform(centre.tolist(), 0, 0, np.radians(20)).GetInverse()
    grid = like.size, turn, sitk.sitkLinear, like.origin, like.spacing
    for values, spacing, origin in (CELLS, 1, (1, 2, 3)), (IDS, 3, (2, 3, 4)):
        shares = []
        for label in np.unique(IDS):
            mask = sitk.GetImageFromArray((values == label).astype(float))
            mask.SetSpacing([spacing] * 3)
            mask.SetOrigin(origin)
            shares.append(sitk.GetArrayFromImage(sitk.Resample(mask, *grid)))
        second, best = np.sort(shares, 0)[-2:]
        yield np.unique(IDS)[np.argmax(shares, 0)], (best - second > 1e-4) | (best == 0)


def check_turned(store):
    for found, (expected, is_clear) in zip(first_levels(store), voted_by_itk(store), strict=True):
        assert found[0].dtype == IDS.dtype and is_clear.mean() > 0.9
        assert_array_equal(found[0][is_clear], expected[is_clear])
        assert found[1:] == levels(store)[0][1:]


@pytest.mark.parametrize(("version", "target"), [("0.5", "out.zarr"), ("0.4", "in.zarr")])
def test_resampling_votes(front_end, version, target):
    write_input(version)
    how = {"spacing": 0.7, "rotate": (0, 0, 20), "interp": "cubic", "fill": 9, "dtype": "f4"}
    words = "resample --spacing 0.7 --rotate 0,0,20 --interp cubic --fill 9 --type float32"
    front_end(words, lambda module, image: module.resample(image, **how), target)
    check_turned(target)
    assert set(os.listdir()) == {"in.zarr", target}


def test_under_a_cap_and_on_a_cluster(run, client):
    write_input()
    worker_pids(client)
    words = "--spacing 0.7 --rotate 0,0,20 --chunks 8 --shards 16,16,24"
    run(f"resample in.zarr capped.zarr {words} --max-memory 600K --threads 1")
    check_turned("capped.zarr")
    words = words.replace("16,16,24", "64,32,32")
    assert (
        run(f"resample in.zarr in.zarr {words} --scheduler {client.scheduler.address}").stderr == ""
    )
    check_turned("in.zarr")
    assert zarr.open("in.zarr/labels/cells/0").shards == (32, 32, 64)


def test_shrinking_takes_modes(front_end):
    write_input()
    front_end("shrink --factor 3", lambda module, image: module.shrink(image, 3))
    for found in first_levels("out.zarr"):
        assert_array_equal(found[0], IDS[:4, :7, :11])


def test_what_keeps_the_grid_copies_them(front_end):
    write_input()
    front_end("gradient", lambda module, image: module.gradient(module.mean(image, 3)))
    cells, coarse = first_levels("out.zarr")
    assert_array_equal(cells[0], CELLS, strict=True)
    assert_array_equal(coarse[0], IDS, strict=True)
    assert_allclose(coarse[1:], [[3, 3, 3], [4, 3, 2]])


def test_converting_a_level_over_an_earlier_output(run):
    write_input()
    vw.write("out.zarr", vw.read("in.zarr"))
    run("convert in.zarr out.zarr --level 1")
    ((cells, *_),) = levels("out.zarr/labels/cells")
    assert_array_equal(cells, CELLS[::2, ::2, ::2])


def test_labels_in_a_group_and_unlisted_ones():
    write_input("0.4")
    write_group("in.zarr/labels/old", "0.4")
    os.rename("in.zarr/labels/coarse", "in.zarr/labels/old/0")
    add_to_ome("in.zarr/labels", labels=["old/0"])
    add_to_ome("in.zarr/labels", note=1)
    vw.write("in.zarr", vw.read("in.zarr"))
    assert dict(zarr.open("in.zarr")["labels"].attrs) == {"labels": ["old/0", "cells"], "note": 1}
    assert validated("in.zarr/labels/old/0")["image-label"]["source"]["image"] == "../../../"
    assert_array_equal(zarr.open("in.zarr")["labels/old/0/0"], IDS)


def test_labels_take_their_images_orientation():
    write_input()
    (multiscale,) = zarr.open_group("in.zarr").attrs["ome"]["multiscales"]
    sides = "inferior-to-superior", "posterior-to-anterior", "left-to-right"
    for axis, value in zip(multiscale["axes"], sides, strict=True):
        axis["orientation"] = {"type": "anatomical", "value": value}
    add_to_ome("in.zarr", multiscales=[multiscale])
    alone = vw.read("in.zarr/labels/coarse")
    assert_array_equal(alone.direction, np.diag([-1, -1, 1]))
    assert_allclose(alone.origin, [0, 1000, 4000], atol=1e-9)
    vw.write("out.zarr", vw.resample(vw.read("in.zarr"), reorder="LPS"))
    cells, coarse = first_levels("out.zarr")
    assert_array_equal(cells[0], CELLS[:, ::-1, ::-1])
    assert_array_equal(coarse[0][1::3, 2::3, ::3], IDS[:4, 6::-1, ::-1])


def test_from_a_server(run, tmp_path):
    write_input()
    with Server(tmp_path) as server:
        url = f"http://{server.host}/in.zarr?key=secret"
        assert run(f"shrink {url} a.zarr --factor 3").stderr == ""
        vw.write("b.zarr", vw.shrink(vw.read(url), 3))
    for store in "a.zarr", "b.zarr":
        assert_array_equal(first_levels(store)[1][0], IDS[:4, :7, :11])
        assert not any(b"secret" in each for each in contents(Path(store)).values())


def test_other_members_are_named():
    write_input()
    zarr.create_group("in.zarr/tables")
    with pytest.warns(UserWarning, match=r"other members \(tables\) stay behind"):
        vw.write("out.zarr", vw.read("in.zarr"))


def test_each_frame_moves_its_labels(run):
    series = vw.Image(np.stack([VOLUME] * 2), layout="tzyx")
    vw.write("in.zarr", series)
    vw.write("in.zarr/labels/a", vw.Image(np.stack([CELLS] * 2), layout="tzyx"), labels=True)
    matrices = np.stack([np.eye(4)] * 2)
    matrices[1, 0, 3] = 2
    np.save("moves.npy", matrices)
    run("resample in.zarr a.zarr --frame-transforms moves.npy --boundary wrap")
    moved = vw.resample("in.zarr", frame_transforms=matrices, boundary="wrap")
    vw.write("b.zarr", moved)
    for store in "a.zarr", "b.zarr":
        assert_array_equal(levels(f"{store}/labels/a")[0][0], [CELLS, np.roll(CELLS, -2, 2)])


def test_a_failure_in_the_labels_leaves_the_old_store(run, tmp_path):
    write_input()
    os.truncate("in.zarr/labels/coarse/s0/c/0/0/1", 9)
    before = contents(tmp_path)
    (line,) = run("resample in.zarr in.zarr --scale 2", status=1).stderr.splitlines()
    assert "labels/coarse" in line and "cannot be decoded" in line
    with pytest.raises(OSError, match=r"labels/coarse.*cannot be decoded"):
        vw.write("in.zarr", vw.read("in.zarr"))
    assert contents(tmp_path) == before and os.listdir() == ["in.zarr"]
    assert run("convert in.zarr out.zarr --drop-labels").stderr == ""
    assert not os.path.exists("out.zarr/labels")


@pytest.mark.parametrize(
    ("name", "said"), [("absent", "has no zarr.json"), ("../s0", "not inside")]
)
def test_a_wrong_list_of_labels(name, said):
    write_input()
    add_to_ome("in.zarr/labels", labels=[name])
    image = vw.read("in.zarr")
    with pytest.raises(OSError, match=f"{said}.*drop_labels"):
        vw.write("out.zarr", image)


def test_only_labels_that_are_renewed_may_be_replaced():
    write_input()
    with pytest.raises(OSError, match=r"more than an image \(labels\)"):
        vw.write("in.zarr", vw.read("in.zarr"), drop_labels=True)
    Path("in.zarr/labels/cells/notes.txt").write_text("precious")
    with pytest.raises(OSError, match=r"more than an image \(labels/cells/notes.txt\)"):
        vw.write("in.zarr", vw.read("in.zarr"))


@pytest.mark.parametrize("change", ["another array", "another geometry", "replaced or removed"])
def test_python_says_when_they_cannot_follow(change):
    write_input()
    image = vw.read("in.zarr")
    if change == "another array":
        image.array = image.array[::-1]
    elif change == "another geometry":
        image.origin = 0, 0, 0
    else:
        shutil.rmtree("in.zarr")
    with pytest.warns(UserWarning, match=rf"\(cells, coarse\) stay behind.*{change}"):
        vw.write("out.zarr", vw.resample(image, scale=0.5))
    assert sorted(os.listdir("out.zarr")) == ["0", "1", "zarr.json"]


def test_labels_keep_an_axis_of_length_1_that_their_image_has(front_end):
    steps = [placed([1, 1, 1, 1])]
    write_ome("in.zarr", [np.stack([VOLUME] * 2)], axes("czyx"), steps)
    write_group("in.zarr/labels", "0.5", labels=["cells"])
    write_ome("in.zarr/labels/cells", [CELLS[None]], axes("czyx"), steps)
    front_end("resample --spacing 1", lambda module, image: module.resample(image, spacing=1))
    validated("out.zarr/labels/cells")
    assert_array_equal(zarr.open("out.zarr/labels/cells/0")[...], CELLS[None], strict=True)
