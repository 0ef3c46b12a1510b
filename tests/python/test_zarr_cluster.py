"""--scheduler, on a real cluster of two worker processes."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw
from cluster import was_killed, worker_pids
from numpy.testing import assert_array_equal
from zarr_stores import VOLUME, contents, levels, wait_for

pytestmark = pytest.mark.usefixtures("on_the_cpu")

JOB = "resample in.tif out.zarr --like like.nrrd --rotate 10,-20,30 --fill 7 --interp cubic"
JOB += " --chunks 16 --levels 3 --device cpu"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, client):
    """The workers have started elsewhere, so they cannot follow a relative path."""
    worker_pids(client)
    monkeypatch.chdir(tmp_path)
    vw.write("in.tif", vw.Image(VOLUME, 2, unit="um"))
    vw.write("like.nrrd", vw.Image(np.zeros((30, 31, 47), "u1"), unit="um"))


@pytest.fixture
def submit(start, with_python, client):
    def run(words, address=client.scheduler.address):
        keywords = {"env": os.environ | with_python, "stderr": subprocess.PIPE, "text": True}
        return start(f"{words} --scheduler {address}", **keywords)

    return run


def failure_of(process, status=1):
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert process.returncode == status
    assert sorted(os.listdir()) == ["in.tif", "like.nrrd"]
    return line


def test_tensors_turn_on_the_cluster(voxwarp, submit):
    values = np.random.default_rng(1).random((5, 6, 7, 6), "float32")
    vw.write("bare.mha", vw.Image(values, layout="zyxc"))
    voxwarp("convert", "bare.mha", "marked.nii", "--tensors", "itk")
    for number, (name, said) in enumerate([("marked.nii", None), ("bare.mha", "itk")]):
        flags = f"--rotate 10,20,30 --device cpu {f'--tensors {said}' if said else ''}"
        process = submit(f"resample {name} {number}.zarr {flags}")
        assert process.wait(120) == 0, process.stderr.read()
        expected = vw.resample(name, rotate=(10, 20, 30), tensors=said, device="cpu")
        assert_array_equal(vw.read(f"{number}.zarr").array, expected.array)


def busy_workers(client):
    counts = client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executing_count))
    return [pid for pid, count in counts.values() if count]


def known_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


def test_killing_a_worker_changes_no_result(submit, client, tmp_path):
    with submit(JOB) as process:
        assert (process.communicate(timeout=300)[1], process.returncode) == ("", 0)
    undisturbed = contents(Path("out.zarr"))
    expected = vw.resample(
        vw.read("in.tif"), like="like.nrrd", rotate=(10, -20, 30), fill=7, interp="cubic"
    )
    full, half, quarter = (level[0] for level in levels("out.zarr"))
    assert np.abs(full.astype(int) - expected.array).max() <= 1  # a tile may round otherwise
    assert_array_equal(half, vw.shrink(full, 2, remainder="keep"))
    assert_array_equal(quarter, vw.shrink(half, 2, remainder="keep"))
    vw.write("out.zarr", VOLUME)

    with submit(JOB) as process:
        wait_for(lambda: any(tmp_path.glob(".voxwarp-*/store/0/c")))
        victim = wait_for(lambda: busy_workers(client))[0]
        os.kill(victim, signal.SIGKILL)
        assert (process.communicate(timeout=300)[1], process.returncode) == ("", 0)
    assert was_killed(victim)
    assert contents(Path("out.zarr")) == undisturbed
    assert sorted(os.listdir()) == ["in.tif", "like.nrrd", "out.zarr"]


def test_frames_and_labels_from_a_store_into_itself(submit):
    series = vw.Image(np.stack([VOLUME % 4, VOLUME % 3]), layout="tzyx")
    vw.write("a.zarr", series)
    with submit("shrink a.zarr a.zarr --factor 2 --reduce max --levels 2 --labels") as process:
        assert (process.communicate(timeout=300)[1], process.returncode) == ("", 0)
    full, half = levels("a.zarr")
    expected = vw.shrink(series, 2, "max")
    assert_array_equal(full[0], expected.array)
    assert_array_equal(half[0], vw.shrink(expected, 2, "mode", "keep").array)


@pytest.mark.parametrize(
    "words",
    [
        "convert in.raw {} --raw-size 9,8,7 --raw-type int16 --type uint8",
        "convert in.nii.gz {}",
        "resample in.tif {} --translate 900,2e3,50nm --inverse a.tfm --rotate 0,0,9 -t a.tfm --fit",
        "resample in.nii.gz {} --like like.nii --inverse fsl:a.txt --frame-transforms fsl:b.txt",
        "resample in.tif {} --matrix 1,0,0,2,0,1,0,0,0,0,1,1 --scale 0.4 --fill min --no-labels",
        "resample in.tif {} --spacing 1.5 --interp cubic,linear,nearest --clip --mask mask.npy",
        "resample scores.nrrd {} --size 20,9,11 --argmax",
        "smooth in.tif {} --gaussian 3um --boundary mirror --type float32",
        "smooth scores.nrrd {} --mean 3,5,1 --nodata nan",
        "gradient in.tif {} --output both --physical",
        "shrink in.tif {} --factor 3,2,2 --remainder keep --labels --ties smallest",
    ],
)
def test_flags_mean_the_same_on_a_cluster(submit, voxwarp, with_python, words):
    chance = np.random.default_rng(3)
    chance.integers(0, 200, 9 * 8 * 7, "i2").tofile("in.raw")
    np.save("mask.npy", VOLUME % 5 > 0)
    vw.write("in.nii.gz", vw.Image(np.stack([VOLUME, VOLUME + 1]), layout="tzyx"))
    vw.write("scores.nrrd", vw.Image(chance.random((2, 6, 7, 8, 5), "f4"), layout="tzyxc"))
    vw.write("like.nii", vw.Image(VOLUME, (1.5, 1, 2), (4, 5, 6), direction=np.diag([-1, 1, 1])))
    np.savetxt("a.txt", np.eye(4) + np.eye(4, k=1) / 8)
    np.savetxt("b.txt", np.vstack([np.eye(4), np.eye(4) + np.eye(4, k=3)]))
    voxwarp("ants", "-d", 3, "-t", "identity", "-o", "Linear[a.tfm]")
    text = Path("a.tfm").read_text()
    Path("a.tfm").write_text(text.replace("Parameters: 1 0 0", "Parameters: 1.1 0.2 0"))
    voxwarp(*words.format("here.zarr").split(), env=with_python)
    with submit(words.format("there.zarr --chunks 8 -q")) as process:
        assert (process.communicate(timeout=300)[1], process.returncode) == ("", 0)
    here, there = vw.read("here.zarr").array, vw.read("there.zarr").array
    assert (here.dtype, here.shape) == (there.dtype, there.shape)
    rounding = 1e-5 * np.abs(here).max() if here.dtype.kind == "f" else "--argmax" not in words
    assert np.abs(here.astype(float) - there).max() <= rounding


def test_ctrl_c_stops_the_workers_too(submit, client, tmp_path):
    with submit("resample in.tif out.zarr --size 512 --chunks 8 --max-memory 256M") as process:
        wait_for(lambda: any(tmp_path.glob(".voxwarp-*/store/0/c")))
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", -signal.SIGINT)
    wait_for(lambda: not known_tasks(client) and not busy_workers(client))
    assert sorted(os.listdir()) == ["in.tif", "like.nrrd"]


def test_an_input_that_is_replaced_during_the_job(submit, client):
    """The workers are kept busy until the job is under way and its input has been replaced."""
    import distributed

    gate = distributed.Event(client=client)
    held = [
        client.submit(lambda event: event.wait(), gate, workers=[worker], pure=False)
        for worker in client.nthreads()
    ]
    try:
        process = submit("convert in.tif out.zarr")
        wait_for(lambda: any("read-" in str(key) for key in known_tasks(client)))
        vw.write("in.tif", vw.Image(VOLUME + 1, 2, unit="um"))
    finally:
        gate.set()
    assert "in.tif was changed, moved or replaced" in failure_of(process)
    assert all(client.gather(held))


def test_a_failure_on_a_worker_is_passed_on(submit):
    line = failure_of(submit("convert in.tif out.zarr --device cuda:99"))
    assert line.startswith("voxwarp: out.zarr: on a worker: ")
    assert "cuda" in line


def test_workers_without_voxwarp(submit, client):
    def hide():
        sys.modules["hidden"] = sys.modules.get("voxwarp")
        sys.modules["voxwarp"] = None

    def restore():
        del sys.modules["voxwarp"]
        if module := sys.modules.pop("hidden"):
            sys.modules["voxwarp"] = module

    client.run(hide)
    try:
        line = failure_of(submit("convert in.tif out.zarr"))
    finally:
        client.run(restore)
    assert "lacks a package" in line
    assert "pip install 'voxwarp[dask]" in line


def test_a_scheduler_that_is_not_there(submit, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.5s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        line = failure_of(submit("convert in.tif out.zarr", address))
    assert f"cannot reach a Dask scheduler at {address}" in line


def test_a_scheduler_that_dies(submit, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "10s")  # to reconnect too
    serve = """
import asyncio, distributed
async def main():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(host="127.0.0.1", port=0, **quiet) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", serve], stdout=subprocess.PIPE, text=True) as host:
        try:
            process = submit("convert in.tif out.zarr", host.stdout.readline().strip())
            assert "no workers yet" in process.stderr.readline()
        finally:
            host.kill()
    assert "the scheduler has gone" in failure_of(process)


def test_what_a_cluster_cannot_do(submit):
    assert "--scheduler needs a Zarr output" in failure_of(submit("convert in.tif out.nrrd"), 2)
    with open("like.nrrd") as file:
        path = f"/proc/{os.getpid()}/fd/{file.fileno()}"
        assert "name a file that they share" in failure_of(submit(f"convert {path} out.zarr"), 2)


def test_values_that_saturate_on_the_workers_are_counted(submit):
    vw.write("in.tif", VOLUME % 300)
    with submit("convert in.tif out.zarr --type uint8 --chunks 16") as process:
        (line,) = process.communicate(timeout=300)[1].splitlines()
    assert process.returncode == 0
    assert f" {(VOLUME % 300 > 255).sum()} of the values lie beyond the range of uint8" in line
