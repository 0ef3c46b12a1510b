"""--out-dir: many inputs in one process."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from scans import Scan
from test_terminal import LONG_JOB, PATIENCE_SECONDS, on_terminal, read_some


@pytest.fixture(autouse=True)
def cohort(scan):
    os.mkdir("more")
    Scan(scan.voxels[1:] * 2, 2).save("more/b.nrrd")


@pytest.mark.parametrize(
    "words",
    [
        "resample --spacing 0.7 --interp cubic",
        "convert --type int16",
        "gradient",
        "smooth --mean 3",
        "shrink --factor 2",
        "preview",
    ],
)
def test_each_output_is_what_a_single_job_makes(voxwarp, words):
    extension = ".png" if words == "preview" else ".nrrd"
    assert voxwarp(*words.split(), "in.nrrd", "more/b.nrrd", "--out-dir", "new/out/").stderr == ""
    assert sorted(os.listdir("new/out")) == ["b" + extension, "in" + extension]
    for path in Path("in.nrrd"), Path("more/b.nrrd"):
        voxwarp(*words.split(), path, "alone" + extension)
        made = Path("new/out", path.stem + extension)
        assert made.read_bytes() == Path("alone" + extension).read_bytes()


def test_format_replaces_the_extension(voxwarp, info):
    voxwarp("convert", "in.nrrd", "a.1.nii.gz")
    for name in "1.2.840", "scan.dat":
        shutil.copy("in.nrrd", name)
    voxwarp("convert", "a.1.nii.gz", "1.2.840", "scan.dat", "--out-dir", ".", "--format", "mha")
    for name in "a.1.mha", "1.2.840.mha", "scan.mha":
        assert info(name)["format"] == "MetaImage"


def test_a_failure_is_reported_and_the_rest_go_on(voxwarp, scan):
    Path("bad.nrrd").write_text("NRRD0004\n")
    Scan(scan.voxels[0]).save("flat.nrrd")
    os.mkdir("out")
    for name in "bad.nrrd", "in.nrrd":
        Path("out", name).write_text("an earlier result")
    inputs = "bad.nrrd", "flat.nrrd", "in.nrrd", "gone.nrrd"
    said = voxwarp("resample", *inputs, "--out-dir", "out", "--size", "2,2,2", status=1).stderr
    culprits = [line.split(": ")[1] for line in said.splitlines()]
    assert culprits == ["bad.nrrd", "flat.nrrd", "gone.nrrd", "3 of the 4 inputs failed"]
    assert Path("out/bad.nrrd").read_text() == "an earlier result"
    assert Scan.load("out/in.nrrd").size == (2, 2, 2)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("in.nrrd more/b.nrrd more/in.nrrd --out-dir out", "both be written to out/in.nrrd"),
        ("in.nrrd in.nii --format mha --out-dir out", "both be written to out/in.mha"),
        ("a.hdr more/a.img --out-dir out", "both be written to out/a.hdr"),
        ("more/b.nrrd in.nrrd --out-dir more/..", "replace the input in.nrrd"),
        ("in.nrrd more/b.nrrd --out-dir link", "replace the input more/b.nrrd"),
        ("b.nrrd --like more/b.nrrd --out-dir more", "replace the input more/b.nrrd"),
        ("more.nrrd a.zarr --like a.zarr/0 --format zarr --out-dir .", "replace the input a.zarr"),
        ("x/a.nrrd --like a.zarr/0 --format zarr --out-dir .", "replace the input a.zarr/0"),
        ("in.nrrd more --out-dir out", "--format nii.gz"),
        ("in.nrrd --format jpg --out-dir out", "'jpg' is no format"),
        ("in.nrrd - --out-dir out", "has no name"),
        ("in.nrrd --levels 2 --out-dir out", "needs a Zarr output"),
        ("--out-dir out", "IN is missing"),
        ("in.nrrd more/b.nrrd c.nrrd", "need --out-dir"),
    ],
)
def test_refusals_before_any_work(refusal, words, said):
    os.symlink("more", "link")
    os.makedirs("a.zarr/0")
    assert said in refusal(f"resample {words}", 2)
    assert not Path("out").exists()
    assert os.listdir("more") == ["b.nrrd"]


def test_one_bar_and_an_interrupt_ends_the_cohort(start):
    words = LONG_JOB.replace("out.nii.gz", "more/b.nrrd --out-dir out --format nii.gz")
    with on_terminal(start, words) as (process, terminal):
        shown = read_some(terminal)
        process.send_signal(signal.SIGINT)
        while more := read_some(terminal):
            shown += more
        assert process.wait(PATIENCE_SECONDS) == -signal.SIGINT
    assert re.fullmatch(r"(\rresample \[[#.]+\] +\d+%  1/2[^\r\n]*)+\r +\r", shown)
    assert os.listdir("out") == []
