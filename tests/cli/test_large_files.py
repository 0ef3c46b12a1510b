"""Files several times the size of --max-memory, which bounds the command's peak resident memory."""

import contextlib
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

MIB = 1 << 20
CAP = 28 * MIB
SHAPE = (230, 250, 270)  # 59 MiB of float32
TURN = "--rotate 10,-15,20"

# A child's peak starts from its parent's, so the parent must be smaller than the test runner.
WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss << 10, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, voxwarp):
    """A volume in several forms, with a mask, a field and points for it."""
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    volume = random.integers(0, 16, SHAPE, "uint8").astype("float32") / 16
    np.save(folder / "volume.npy", volume)
    np.save(folder / "mask.npy", (volume > 0.1).astype("int16"))
    np.save(folder / "points.npy", random.uniform(-5, 260, (20000, 3)))
    field = random.uniform(-3, 3, (120, 150, 160, 3)).astype("float32")
    np.save(folder / "field.npy", field)
    field[20, 20, 20] = 200
    np.save(folder / "wild.npy", field)
    for words in (
        "volume.npy volume.nii.gz",
        "volume.npy volume.tif --compress",
        "mask.npy mask.nii.gz",
        "field.npy field.nii.gz --layout zyxc",
        "wild.npy wild.nrrd --layout zyxc",
    ):
        voxwarp("convert", *words.split(), cwd=folder)
    return folder


@pytest.fixture
def watched(build_dir, files, tmp_path):
    """Runs a command line, and returns what it said and its peak. Checks its scratch folder."""
    for path in files.iterdir():
        os.symlink(path, path.name)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = build_dir / "bin" / "voxwarp"
    environment = {**os.environ, "TMPDIR": str(scratch), "VOXWARP_DEVICE": "cpu", "VOXWARP_CAP": ""}
    is_sanitized = b"libasan" in command.read_bytes()
    if is_sanitized:  # its shadow memory has no bound
        environment["VOXWARP_CAP"] = "buffers"

    def run(words, status=0, **keywords):
        process = subprocess.run(
            [sys.executable, "-SIc", WATCHER, command, *shlex.split(words), "--threads", "2"],
            check=False,
            env=environment,
            stderr=subprocess.PIPE,
            text=True,
            **keywords,
        )
        assert process.returncode == status, process.stderr
        assert not list(scratch.iterdir())
        said, _, peak = process.stderr.rstrip().rpartition("\n")
        return said, 0 if is_sanitized else int(peak)

    return run


def test_planes_that_follow_the_input_need_no_cap_to_stay_small(watched):
    _, peak = watched("resample volume.nii.gz out.npy --scale 1,1,2")
    assert peak < 8 * np.prod(SHAPE)  # the output's bytes


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_default_cap_heeds_ulimit(watched, limit):
    words = f"resample volume.nii.gz OUT {TURN} --interp cubic"
    watched(words.replace("OUT", "free.npy"))
    watched(
        words.replace("OUT", "limited.npy"),
        preexec_fn=lambda: resource.setrlimit(limit, (150 * MIB, 150 * MIB)),
    )
    assert_allclose(np.load("limited.npy"), np.load("free.npy"), atol=1e-5)


def voxels(voxwarp, path):
    if path.endswith(".npy"):
        return np.load(path)
    voxwarp("convert", path, "read.npy")
    return np.load("read.npy")


@pytest.mark.parametrize(
    ("words", "output", "spools"),
    [
        (f"resample volume.npy OUT {TURN} --interp cubic", "nrrd", False),
        (f"resample volume.nii.gz OUT {TURN}", "nii.gz", True),
        (f"resample volume.tif OUT {TURN}", "tif", True),
        ("resample volume.nii.gz OUT --scale 0.8,1.1,0.6", "nii.gz", False),
        ("resample volume.nii.gz OUT --scale 0.5 --interp lanczos --clip", "npy", False),
        ("resample volume.npy OUT --rotate 0,180,0", "nii.gz", False),
        ("resample volume.nii.gz OUT --rotate 0,180,0", "nii.gz", True),
        (f"resample volume.npy OUT {TURN} --mask mask.nii.gz", "npy", False),
        ("resample volume.npy OUT -t field.nii.gz", "npy", False),
        ("resample volume.npy OUT -t wild.nrrd", "npy", False),
        ("ants -d 3 -i volume.npy -r volume.npy -t field.nii.gz -o OUT", "nrrd", False),
        ("jacobian OUT --like field.nii.gz -t field.nii.gz", "npy", False),
        ("sample volume.nii.gz points.npy OUT --interp cubic --mask mask.npy --clip", "npy", False),
        ("gradient volume.nii.gz OUT --output magnitude", "npy", False),
        ("smooth volume.nii.gz OUT --mean 5 --mask mask.nii.gz", "npy", False),
        ("shrink volume.nii.gz OUT --factor 3", "npy", False),
        ("convert volume.tif OUT", "nii.gz", False),
        ("convert field.nii.gz OUT", "npy", False),
    ],
)
def test_a_command_keeps_to_the_cap(voxwarp, watched, words, output, spools):
    _, free_peak = watched(words.replace("OUT", "free.npy"))
    said, peak = watched(f"{words.replace('OUT', f'capped.{output}')} --max-memory {CAP} -v")
    assert peak <= CAP
    assert free_peak > CAP or not free_peak or "shrink" in words
    assert ("\nscratch " in said) == spools
    assert_allclose(voxels(voxwarp, f"capped.{output}"), np.load("free.npy"), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "words",
    ["preview volume.nii.gz out.png", "ants -d 3 -r field.nii.gz -t field.nii.gz -o [out.nrrd,1]"],
)
def test_the_other_outputs_keep_to_it_too(watched, words):
    assert watched(f"{words} --max-memory {CAP}")[1] <= CAP


def test_pipes_at_both_ends(watched):
    watched(f"resample volume.npy free.npy {TURN}")
    with (
        subprocess.Popen(["cat", "volume.nii.gz"], stdout=subprocess.PIPE) as cat,
        open("out.raw", "wb") as out,
    ):
        words = f"resample - - {TURN} --max-memory {CAP} --format raw"
        assert watched(words, stdin=cat.stdout, stdout=out)[1] <= CAP
    assert_array_equal(np.fromfile("out.raw", "float32"), np.load("free.npy").ravel())


def test_a_refusal_names_the_least_cap(watched):
    words = f"resample volume.npy out.npy {TURN} --interp cubic --size 40 --spacing 1 --max-memory"
    said, _ = watched(f"{words} 16K", status=1)
    count, unit = re.search(r"needs a cap of at least (\d+)([KM])", said).groups()
    least = int(count) << (10 if unit == "K" else 20)
    assert not Path("out.npy").exists()
    assert watched(f"{words} {count}{unit}")[1] <= least
    watched(f"{words} {least * 3 // 4}", status=1)


def test_a_refusal_also_names_a_cap_for_speed(watched):
    words = f"resample volume.npy out.npy {TURN} --interp cubic --max-memory"
    said, _ = watched(f"{words} 16K", status=1)
    least, ample = map(int, re.search(r"at least (\d+)M; for speed, allow (\d+)M$", said).groups())
    assert least < ample
    assert watched(f"{words} {ample}M")[1] <= ample << 20


def open_files(process):
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it was closed since the listing
            yield os.readlink(descriptor)


@pytest.mark.usefixtures("watched")
def test_a_kill_leaves_no_scratch_file(start, tmp_path):
    words = f"resample volume.nii.gz out.nii.gz {TURN} --device reference --max-memory 8M"
    before = set(tmp_path.rglob("*"))
    with start(words, env={**os.environ, "TMPDIR": str(tmp_path / "scratch")}) as process:
        while not any("/scratch/" in name for name in open_files(process)):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert set(tmp_path.rglob("*")) == before
