"""Where an output may go: pipes, descriptors, links, and the input's own place."""

import fcntl
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import Scan

PAIRS = {"a.nhdr": "a.raw", "a.mhd": "a.raw", "a.hdr": "a.img"}
PATIENCE_SECONDS = 60


@pytest.fixture
def converted(voxwarp, scan):
    """The bytes of the scan as a plain file."""

    def run(ending, *flags):
        voxwarp("convert", "in.nrrd", f"plain.{ending}", *flags)
        return Path(f"plain.{ending}").read_bytes()

    return run


@pytest.fixture
def voxels_of(voxwarp):
    def run(path):
        voxwarp("convert", path, "voxels.npy")
        return np.load("voxels.npy")

    return run


@pytest.mark.parametrize(
    ("output", "like"),
    [
        ("/dev/stdout", "nrrd"),
        ("/dev/fd/1 --format nii.gz", "nii.gz"),
        ("- --format .NPY", "npy"),
        ("/proc/self/fd/1 --format mha --compress", "mha --compress"),
        ("- --format tif", "tif"),
        ("link.nii", "nii"),
    ],
)
def test_standard_output_as_a_pipe(start, converted, output, like):
    os.symlink("/dev/stdout", "link.nii")
    with start(f"convert in.nrrd {output}", stdout=subprocess.PIPE) as process:
        assert process.stdout.read() == converted(*like.split())
    assert process.returncode == 0


def test_standard_output_as_a_file_keeps_its_place_and_gives_the_format(voxwarp, converted):
    with open("out.nii", "wb", buffering=0) as file:
        file.write(b"before")
        voxwarp("convert", "in.nrrd", "/dev/stdout", stdout=file)
        file.write(b"after")
    assert Path("out.nii").read_bytes() == b"before" + converted("nii") + b"after"


def test_standard_output_as_a_file_without_a_name(voxwarp, scan):
    with tempfile.TemporaryFile(dir=".") as file:
        voxwarp("convert", "in.nrrd", "/dev/stdout", "--format", "raw", stdout=file)
        file.seek(0)
        assert file.read() == scan.voxels.tobytes()
    assert os.listdir() == ["in.nrrd"]


def test_standard_output_as_a_socket_that_does_not_block(start):
    voxels = np.random.default_rng(2).random((64, 64, 64))
    Scan(voxels).save("in.nrrd")
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    with ours, start("convert in.nrrd /dev/stdout --format raw", stdout=theirs) as process:
        theirs.close()
        with ours.makefile("rb") as received:
            assert received.read() == voxels.tobytes()
    assert process.returncode == 0


def test_samples_to_standard_output(voxwarp, scan):
    Path("points.csv").write_text("1,2,3\n")
    words = "sample", "in.nrrd", "points.csv", "--index"
    assert voxwarp(*words, "/dev/stdout").stdout == voxwarp(*words, "-").stdout != ""


def test_a_preview_to_standard_output_and_through_a_link(voxwarp, scan):
    os.symlink("target.png", "link.png")
    voxwarp("preview", "in.nrrd", "link.png")
    with open("redirected", "wb") as file:
        voxwarp("preview", "in.nrrd", "/dev/fd/1", stdout=file)
    assert Path("redirected").read_bytes() == Path("target.png").read_bytes()


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("/dev/stdout --format nhdr", "one of two files"),
        ("out --format a.nii", "'a.nii' is no format"),
        ("out", "names no format"),
    ],
)
def test_formats_that_cannot_be(refusal, scan, output, said):
    assert said in refusal(f"convert in.nrrd {output}", status=2)


def test_a_full_device(refusal, scan):
    assert "/dev/full: cannot write: No space" in refusal("convert in.nrrd /dev/full", status=1)


def test_a_descriptor_that_is_for_reading(refusal, scan):
    assert "/dev/stdin: cannot open" in refusal("convert in.nrrd /dev/stdin", status=1, input="")


def catches_ctrl_c(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGINT - 1) & 1


def is_asleep(process):
    return "State:\tS" in Path(f"/proc/{process.pid}/status").read_text()


@pytest.mark.parametrize("words", ["convert in.nrrd pipe", "preview in.nrrd pipe"])
def test_one_ctrl_c_ends_the_wait_for_a_reader(start, scan, words):
    os.mkfifo("pipe")
    process = start(f"{words} --threads 1")
    try:
        while process.poll() is None and not (catches_ctrl_c(process) and is_asleep(process)):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == -signal.SIGINT
    finally:
        process.kill()


@pytest.mark.parametrize("ending", ["nii", "nii.gz"])
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGPIPE])
def test_a_reader_that_stalls_or_leaves(start, ending, end):
    Scan(np.random.default_rng(2).random((64, 64, 64))).save("in.nrrd")
    words = f"convert in.nrrd /dev/stdout --format {ending} --threads 4"
    with start(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.read(2 * fcntl.fcntl(process.stdout, fcntl.F_GETPIPE_SZ))
            if end == signal.SIGPIPE:
                process.stdout.close()
            else:
                process.send_signal(end)
            assert process.wait(PATIENCE_SECONDS) == -end
            assert process.stderr.read() == b""
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.npy", "a.tif", *PAIRS])
def test_the_output_may_be_the_input(voxwarp, voxels_of, name):
    """Turned over in many tiles, so that the first one written is the last one read."""
    voxels = np.random.default_rng(3).random((40, 32, 32), "float32")
    Scan(voxels).save("in.nrrd")
    voxwarp("convert", "in.nrrd", name)
    files = sorted(os.listdir())
    cap = "1M" if name.endswith(".gz") else "200K"
    voxwarp("resample", name, name, "--rotate", "180,0,0", "--max-memory", cap)
    assert sorted(os.listdir()) == files
    assert_array_equal(voxels_of(name), voxels[::-1, ::-1])


@pytest.mark.parametrize(("first", "second"), [("a.mhd", "a.nhdr"), ("a.nhdr", "a.mhd")])
def test_a_pair_spares_the_data_of_another(voxwarp, voxels_of, scan, first, second):
    voxwarp("convert", "in.nrrd", first)
    said = voxwarp("resample", first, second, "--rotate", "0,0,180").stderr
    assert f"a.raw holds the voxels of {first}" in said
    assert_array_equal(voxels_of(first), scan.voxels)
    assert voxwarp("convert", "in.nrrd", first).stderr == ""
    assert_array_equal(voxels_of(second), scan.voxels[:, ::-1, ::-1])


@pytest.mark.parametrize("data_too", [False, True])
@pytest.mark.parametrize(("header", "data"), PAIRS.items())
def test_a_pair_through_links(voxwarp, voxels_of, scan, header, data, data_too):
    os.mkdir("store")
    voxwarp("convert", "in.nrrd", f"store/{header}", "--type", "uint8")
    links = [header, data] if data_too else [header]
    for name in links:
        os.symlink(f"store/{name}", name)
    voxwarp("convert", "in.nrrd", header)
    assert sorted(os.listdir()) == sorted(["in.nrrd", "store", *links])
    assert all(map(os.path.islink, links))
    assert_array_equal(voxels_of(f"store/{header}"), scan.voxels)
