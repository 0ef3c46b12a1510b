"""Replacing a store loses nothing that was not read, and exposes nothing."""

import contextlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, BrokenBarrierError

import dask.array as da
import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from voxwarp._io.zarr.writing import _attributes
from zarr_stores import VOLUME, axes, contents, levels, placed, write_group, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

OMERO = {"channels": [{"label": "DAPI", "color": "0000FF"}]}
OMERO["channels"][0]["window"] = {"min": 0, "max": 4000, "start": 0, "end": 4000}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["command", "python", "dask"])
def smooth(request, voxwarp, with_python):
    """Smooths one store into another through each front end. `refused` matches the error."""

    def run(source, target, refused=None):
        if request.param == "command":
            words = "smooth", source, target, "--mean", "3"
            said = voxwarp(*words, env=with_python, status=int(bool(refused))).stderr
            assert re.search(refused or "^$", said)
            return
        module = vw if request.param == "python" else vd
        image = module.mean(module.read(source), 3)
        if not refused:
            module.write(target, image)
            return
        with pytest.raises(OSError, match=refused):
            module.write(target, image)

    return run


def test_a_coarser_level_does_not_replace_its_pyramid(smooth, tmp_path):
    vw.write("p.zarr", VOLUME, levels=3)
    os.symlink("p.zarr", "link.zarr")
    before = contents(tmp_path)
    smooth("link.zarr/2", "./p.zarr/", refused="comes from this store's level 2")
    assert contents(tmp_path) == before
    smooth("p.zarr/0", "p.zarr")


def test_parts_of_a_store_are_not_replaced(voxwarp, with_python, tmp_path):
    vw.write("q.zarr", VOLUME, levels=2)
    write_group("series.zarr", "0.5", **{"bioformats2raw.layout": 3})
    write_ome("series.zarr/0", [VOLUME], axes("zyx"), [placed([1, 1, 1])])
    before = contents(tmp_path)
    for path, said in ("q.zarr/0", "is a level"), ("series.zarr/0", "from bioformats2raw"):
        with pytest.raises(OSError, match=said):
            vw.write(path, VOLUME + 1, format="zarr")
    words = "convert", "q.zarr/1", "q.zarr/0", "--format", "zarr"
    assert "is a level" in voxwarp(*words, env=with_python, status=1).stderr
    words = "resample", "series.zarr", "q.zarr", "--like", "q.zarr/1"
    assert "only the grid is read" in voxwarp(*words, env=with_python, status=2).stderr
    assert contents(tmp_path) == before


def test_a_second_pyramid_is_not_lost():
    write_ome("a.zarr", [VOLUME, VOLUME + 1], axes("zyx"), [placed([1, 1, 1])] * 2, "0.4")
    attributes = zarr.open_group("a.zarr").attrs
    (both,) = attributes["multiscales"]
    attributes["multiscales"] = [both | {"datasets": [each]} for each in both["datasets"]]
    with pytest.raises(OSError, match=r"more than an image \(s1\)"):
        vw.write("a.zarr", vw.read("a.zarr/s0"))


def test_a_member_stays_visible_in_its_group():
    zarr.create_group("group", zarr_format=2).create_array("a.zarr", data=VOLUME)
    vw.write("group/a.zarr", vw.read("group/a.zarr"))
    assert list(zarr.open_group("group")) == ["a.zarr"]


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_a_store_keeps_its_attributes_under_its_own_image(smooth, version):
    write_ome("a.zarr", [VOLUME], axes("zyx"), [placed([3, 2, 1])], version, name="embryo")
    group = zarr.open_group("a.zarr")
    added = {"omero": OMERO} if version == "0.4" else {"ome": group.attrs["ome"] | {"omero": OMERO}}
    group.attrs.update(added | {"acquisition": {"laser": 488}})
    group["s0"].attrs["exposure"] = 20
    smooth("a.zarr", "a.zarr")
    group = zarr.open_group("a.zarr")
    ome = group.attrs.get("ome", group.attrs)
    assert set(group.attrs) == {"acquisition", *added, *["multiscales"] * (version == "0.4")}
    assert group.attrs["acquisition"] == {"laser": 488}
    assert ome["omero"]["channels"] == OMERO["channels"]
    assert ome["multiscales"][0]["name"] == "embryo"
    assert group["0"].attrs["exposure"] == 20
    assert levels("a.zarr")[0][1] == [3, 2, 1]


def test_attributes_that_would_be_untrue_go():
    zarr.create_array("a.zarr", data=VOLUME, attributes={"subject": 7})
    vw.write("a.zarr", vw.read("a.zarr"))
    attributes = zarr.open_group("a.zarr").attrs
    attributes["ome"] = attributes["ome"] | {"omero": OMERO}
    vw.write("a.zarr", vw.gradient(vw.read("a.zarr")))
    attributes = zarr.open_group("a.zarr").attrs
    assert attributes["subject"] == 7 and "omero" not in attributes["ome"]
    vw.write("a.zarr", VOLUME)
    assert "subject" not in zarr.open_group("a.zarr").attrs


def test_all_of_a_store_is_flushed_before_it_replaces_another(traced, with_python):
    vw.write("in.nrrd", VOLUME)

    def trace():
        words = "convert in.nrrd a.zarr --chunks 16 --levels 2"
        process, log = traced("--seccomp-bpf -e trace=fsync,renameat2", words, with_python)
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
        return log.read_text()

    assert "fsync" not in trace()
    before, after = trace().split("RENAME_EXCHANGE")
    flushed = set(re.findall(r"fsync\(\d+<.*?\.part/store/?(.*?)>", before))
    assert flushed == {"", *(str(path.relative_to("a.zarr")) for path in Path("a.zarr").rglob("*"))}
    assert f"<{os.getcwd()}>" in after


def test_a_private_store_is_private_while_it_is_rewritten():
    def note_modes(chunk):
        modes.extend(path.stat().st_mode & 0o777 for path in Path().glob(".voxwarp-*"))
        return chunk

    modes = []
    vw.write("a.zarr", VOLUME)
    os.chmod("a.zarr", 0o700)
    vd.write("a.zarr", da.from_array(VOLUME).map_blocks(note_modes, meta=VOLUME[:0]))
    assert modes == [0o700]
    assert os.stat("a.zarr").st_mode & 0o777 == 0o700


def test_private_files_in_an_open_store_stay_private():
    vw.write("a.zarr", VOLUME)
    for path in Path("a.zarr").rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    vw.write("a.zarr", VOLUME, chunks=8)
    assert {path.stat().st_mode & 0o077 for path in Path("a.zarr").rglob("*")} == {0}


def test_a_store_keeps_its_acl(set_acl):
    vw.write("a.zarr", VOLUME)
    acl = set_acl("a.zarr")
    set_acl(".", "default")
    vw.write("a.zarr", VOLUME)
    assert os.getxattr("a.zarr", "system.posix_acl_access") == acl
    assert os.getxattr("a.zarr", "user.study") == b"42"
    assert "system.posix_acl_access" not in os.listxattr("a.zarr/0/c/0/0/0")


def test_a_bind_mounted_store_is_refused_at_the_start(over_bind_mount, with_python):
    vw.write("a.zarr", VOLUME)
    process = over_bind_mount("a.zarr", "convert a.zarr a.zarr", with_python)
    assert process.returncode == 1 and "a mount point cannot be replaced" in process.stderr


def test_two_runs_add_labels_at_once(monkeypatch):
    """Each waits, once it has read the list, for the other to have read it too."""
    both_have_read, with_version = Barrier(2), _attributes.with_version

    def wait_for_the_other(ome, zarr_format):
        if "labels" in ome:
            with contextlib.suppress(BrokenBarrierError):
                both_have_read.wait(timeout=0.5)
        return with_version(ome, zarr_format)

    vw.write("a.zarr", VOLUME)
    mask = np.ones_like(VOLUME)
    vw.write("a.zarr/labels/a", mask, labels=True)
    monkeypatch.setattr(_attributes, "with_version", wait_for_the_other)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: vw.write(f"a.zarr/labels/{name}", mask, labels=True), "bc"))
    assert sorted(zarr.open_group("a.zarr/labels").attrs["ome"]["labels"]) == ["a", "b", "c"]
