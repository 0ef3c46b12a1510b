"""Zarr in the command that pip installs, where the package reads and writes it."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import voxwarp as vw
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from zarr_stores import VOLUME, contents, levels

pytestmark = pytest.mark.usefixtures("on_the_cpu")

IMAGE = vw.Image(VOLUME, (0.5, 0.5, 0.75), (10, 20, 30), unit="um")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vw.write("in.zarr", IMAGE, chunks=(16, 8, 5), levels=2)


@pytest.fixture
def run(voxwarp, with_python):
    return lambda words, **keywords: voxwarp(*words.split(), env=with_python, **keywords)


@pytest.mark.filterwarnings("ignore:.*cannot hold the direction")
def test_a_series_with_components_is_as_python_writes_it(run):
    values = np.random.default_rng(1).random((2, 5, 9, 11, 3), "f4")
    turn = [[0, 0, 1], [0.6, 0.8, 0], [-0.8, 0.6, 0]]
    times = {"time_step": 0.5, "time_origin": 2}
    image = vw.Image(values, (1, 2, 1), 7, turn, layout="tzyxc", unit="nm", **times)
    vw.write("out.zarr", image, chunks=(8, 4, 3), levels=2)
    os.rename("out.zarr", "series.zarr")
    (line,) = run("convert series.zarr out.zarr --chunks 8,4,3 --levels 2").stderr.splitlines()
    assert line.startswith("voxwarp: warning: out.zarr: OME-Zarr cannot hold the direction")
    assert contents(Path("out.zarr")) == contents(Path("series.zarr"))


def test_boxes_smaller_than_chunks_a_grid_a_mask_and_the_input_as_the_output(run):
    zarr.create_array("mask.zarr", data=VOLUME > 999, chunks=(4, 4, 4), shards=(8, 8, 16))
    flags = (
        "--like in.zarr/0 --mask mask.zarr --rotate 10,20,30 --interp nearest --levels 2 --labels"
    )
    report = run(f"resample in.zarr in.zarr/ {flags} --threads 1 --max-memory 420K -v").stderr
    assert ", 1 tile" not in report
    expected = vw.resample(IMAGE, mask=VOLUME > 999, rotate=(10, 20, 30), interp="nearest").array
    full, half = levels("in.zarr")
    assert_array_equal(full[0], expected, strict=True)
    assert_array_equal(half[0], vw.shrink(expected, 2, "mode", "keep"))
    assert sorted(os.listdir()) == ["in.zarr", "mask.zarr"]
    assert sorted(os.listdir("in.zarr")) == ["0", "1", "zarr.json"]


def test_info_and_preview(run):
    said = json.loads(run("info in.zarr/1 --json").stdout)
    assert said.items() >= {"format": "OME-Zarr", "size": [18, 11, 7], "unit_mm": 0.001}.items()
    assert_allclose([said["spacing"], said["origin"]], [(1, 1, 1.5), (10.25, 20.25, 30.375)])
    vw.write("in.nrrd", IMAGE)
    run("preview in.zarr a.png")
    run("preview in.nrrd b.png")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


def test_a_composed_field_arrives_in_rows(run):
    vw.write("in.nrrd", IMAGE)
    vw.write("warp.nrrd", vw.gradient(IMAGE))
    for name in "out.zarr", "out.nrrd":
        run(f"ants -d 3 -r in.nrrd -t warp.nrrd -o [{name},1]")
    assert vw.read("out.nrrd").array.any()
    assert_array_equal(vw.read("out.zarr").array, vw.read("out.nrrd").array, strict=True)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("out.nrrd --levels 2", 2, "--levels needs a Zarr output"),
        ("- --format zarr", 2, "cannot go to standard output"),
        ("out.zarr --dicom-series 1", 2, "no DICOM"),
        ("out.zarr --shards 16 --ome-version 0.4", 2, "0.4 has no shards"),
        ("out.zarr --ome-version 0.6", 2, "0.4"),
        ("out.zarr --chunks 4,4", 2, "--chunks"),
        ("in.zarr/labels/a --labels --type float32", 2, "labels must be integers"),
        ("out.zarr --scheduler x://", 2, "is no address"),
        (". --format zarr", 1, "no Zarr store, so it is not replaced"),
    ],
)
def test_errors(run, words, status, said):
    (line,) = run(f"convert in.zarr {words}", status=status).stderr.splitlines()
    assert said in line
    assert os.listdir() == ["in.zarr"]


def test_what_is_refused_before_any_work(run):
    assert "GiB free" in run("resample in.zarr out.zarr --size 200000", status=1).stderr
    assert "not read from Zarr" in run("resample in.zarr out.zarr -t in.zarr", status=1).stderr
    assert os.listdir() == ["in.zarr"]


def test_what_to_install(voxwarp):
    vw.write("in.nrrd", IMAGE)
    for words in "info in.zarr", "convert in.nrrd out.zarr":
        (line,) = voxwarp(*words.split(), status=1).stderr.splitlines()
        assert "pip install 'voxwarp[zarr]'" in line


def test_a_damaged_input_or_a_full_disk_leaves_the_old_store(run, tmp_path):
    vw.write("noise.nrrd", np.random.default_rng(2).random((32, 64, 64)))
    os.truncate("in.zarr/0/c/2/2/2", 20)
    before = contents(tmp_path)
    assert "in.zarr: a chunk near voxel" in run("convert in.zarr in.zarr", status=1).stderr

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    words = "convert noise.nrrd in.zarr --chunks 16"
    (line,) = run(words, status=1, preexec_fn=limit_files).stderr.splitlines()
    assert line.startswith("voxwarp: in.zarr: cannot write: File too large")
    assert contents(tmp_path) == before
    assert sorted(os.listdir()) == ["in.zarr", "noise.nrrd"]


@pytest.mark.parametrize(
    ("number", "flags", "level"),
    [
        (signal.SIGINT, "--size 512 --chunks 16", 0),
        (signal.SIGTERM, "--size 512 --chunks 16", 0),
        (signal.SIGINT, "--size 48,32,16 --chunks 4 --levels 6", 1),
    ],
)
def test_a_signal_leaves_the_old_store(
    start, with_python, tmp_path, tmp_path_factory, number, flags, level
):
    """The command sends it to itself as it begins that level, so the job cannot end first."""
    before, site = contents(tmp_path), tmp_path_factory.mktemp("site")
    (site / "sitecustomize.py").write_text(
        "import os, sys\n"
        "unsent = [os.getpid()]\n"
        "def send(event, details):\n"
        f"    if event == 'os.mkdir' and '/store/{level}/c' in str(details[0]) and unsent:\n"
        f"        os.kill(unsent.pop(), {number:d})\n"
        "sys.addaudithook(send)\n"
    )
    environment = os.environ | with_python | {"PYTHONPATH": f"{with_python['PYTHONPATH']}:{site}"}
    words = f"resample in.zarr in.zarr {flags} --max-memory 256M"
    with start(words, env=environment, stderr=subprocess.PIPE) as process:
        assert process.stderr.read() == b""
    assert process.returncode == -number
    assert contents(tmp_path) == before
    assert os.listdir() == ["in.zarr"]


def test_only_an_external_format_imports_numpy(with_python):
    def imports_of(path):
        command = [sys.executable, "-PXimporttime", "-m", "voxwarp", "info", path]
        run = subprocess.run(command, env=os.environ | with_python, capture_output=True, check=True)
        return run.stderr.split()

    vw.write("in.nrrd", IMAGE)
    assert b"numpy" not in imports_of("in.nrrd")
    assert b"numpy" in imports_of("in.zarr")


def test_a_pipe_and_a_link_name_survive_the_start_of_python(run, with_python, build_dir):
    vw.write("in.nrrd", IMAGE)
    with open("in.nrrd") as file:
        run("convert - piped.zarr", stdin=file)
    Path("antsApplyTransforms").symlink_to(build_dir / "bin" / "voxwarp")
    words = "./antsApplyTransforms -d 3 -i in.zarr -r in.zarr -o linked.zarr -n NearestNeighbor"
    subprocess.run(words.split(), env=os.environ | with_python, check=True)
    for name in "piped.zarr", "linked.zarr":
        assert_array_equal(vw.read(name).array, VOLUME)


def test_one_process_keeps_within_the_cap(start, with_python):
    rows = np.broadcast_to(np.arange(1024, dtype="u2"), (256, 512, 1024))
    vw.write("large.zarr", rows)
    words, peak = f"convert large.zarr out.zarr --levels 3 --max-memory {rows.nbytes}", 0
    environment = os.environ | with_python | {"VOXWARP_CAP": ""}
    with start(words, env=environment, stderr=subprocess.PIPE) as process:
        command = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                assert not command.children()
                peak = max(peak, command.memory_info().rss)
            time.sleep(0.05)
        assert (process.stderr.read(), process.returncode) == (b"", 0)
    assert rows.nbytes / 4 < peak < rows.nbytes
    assert_array_equal(zarr.open("out.zarr/2")[-1, -1], np.arange(2, 1024, 4))
