"""Devices, threads, memory caps and -v; the `devices` and `check` commands."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import Scan, assert_close

JOB = "--rotate 10,20,30 --interp cubic --boundary mirror"


@pytest.fixture(scope="module")
def devices(voxwarp):
    return json.loads(voxwarp("devices", "--json").stdout)


@pytest.fixture
def noise():
    return Scan(np.random.default_rng(4).uniform(0, 1, (80, 90, 100)).astype("float32"))


def stages(process):
    """The lines of -v, by their first word."""
    return dict(line.split(maxsplit=1) for line in process.stderr.splitlines())


def test_devices_lists_the_usable_ones_and_explains_the_rest(voxwarp, devices):
    assert devices[0]["id"] == "cpu"
    lines = dict(line.split(maxsplit=1) for line in voxwarp("devices").stdout.splitlines())
    for device in devices:
        assert device["name"]
        assert lines.pop(device["id"]).startswith(device["name"])
    assert all(re.match(r"absent: \w", reason) for reason in lines.values())
    back_ends = {name.split(":")[0] for name in [*lines, *(device["id"] for device in devices)]}
    assert back_ends == {"cpu", "cuda", "opencl"}


def test_every_listed_device_runs_a_job(voxwarp, resample, scan, devices):
    expected = resample(scan, "--spacing 0.7 --device reference").voxels
    for device in devices:
        words = f"resample in.nrrd out.nrrd --spacing 0.7 --device {device['id']} -v"
        process = voxwarp(*words.split(), "--max-device-memory", "1G")
        assert stages(process)["device"].split()[0] == device["id"]
        assert_close(Scan.load("out.nrrd").voxels, expected)


def test_the_device_flag_overrides_the_environment(voxwarp, scan):
    words, env = ("convert", "in.nrrd", "out.nrrd", "-v"), {"VOXWARP_DEVICE": "reference"}
    assert stages(voxwarp(*words, env=env))["device"].startswith("reference")
    assert stages(voxwarp(*words, "--device", "cpu", env=env))["device"].startswith("cpu")


def test_verbose_says_what_ran_and_how_long_it_took(voxwarp, scan):
    process = voxwarp("resample", "in.nrrd", "out.nrrd", "--spacing", "1", "--verbose")
    said = stages(process)
    assert process.stdout == ""
    assert said["input"] == "in.nrrd: 6 x 5 x 4 float32, spacing 1 x 2 x 3"
    assert said["output"] == "out.nrrd: 6 x 10 x 12 float32, spacing 1 x 1 x 1"
    assert "separable" in said["path"]
    timed = re.findall(r"(\w+) \d+\.\d+ s", said["time"])
    assert timed == ["start", "read", "compute", "write", "total"]


def test_threads_change_nothing(voxwarp, resample, noise):
    several = resample(noise, f"{JOB} --device cpu --threads 3").voxels
    process = voxwarp(*f"resample in.nrrd out.nrrd {JOB} --device cpu --threads 1 -v".split())
    assert "1 thread" in stages(process)["device"]
    assert_array_equal(Scan.load("out.nrrd").voxels, several)


@pytest.mark.parametrize("output", ["tiled.nrrd", "tiled.nii.gz"])
def test_a_memory_cap_makes_tiles_without_seams(voxwarp, resample, noise, output):
    whole = resample(noise, JOB).voxels
    process = voxwarp("resample", "in.nrrd", output, *JOB.split(), "--max-memory", "3M", "-v")
    assert re.search(r"\d+ tiles", stages(process)["path"])
    voxwarp("convert", output, "tiled.npy")
    assert_close(np.load("tiled.npy"), whole)


def test_check_runs_the_jobs_that_the_seed_picks(voxwarp):
    def check(seed):
        return voxwarp("check", "--device", "cpu", "--jobs", "6", "--seed", seed, "-v")

    first = check(7)
    assert first.stdout.startswith("cpu: 6 of 6 jobs match the reference (seed 7)")
    assert first.stderr.count("\n") == 6
    assert check(7).stderr == first.stderr != check(8).stderr


# Makes each second of the command's clock pass in a millisecond.
FAST_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int status = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_MONOTONIC)
        *now = (struct timespec){now->tv_sec * 1000 + now->tv_nsec / 1000000};
    return status;
}
"""


def test_check_stops_after_90_seconds_unless_the_jobs_are_counted(voxwarp):
    compiler = ["cc", "-xc", "-", "-shared", "-fPIC", "-o", "clock.so"]
    subprocess.run(compiler, input=FAST_CLOCK, text=True, check=True)
    env = {
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} ./clock.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    words = "check", "--device", "cpu"
    counts, stop = voxwarp(*words, env=env).stdout.splitlines()
    matched, run = map(int, re.match(r"cpu: (\d+) of (\d+) jobs match", counts).groups())
    assert 0 < matched == run < 600
    assert stop.startswith("cpu: stopped after 90 seconds")
    (counts,) = voxwarp(*words, "--jobs", run + 10, env=env).stdout.splitlines()
    assert counts.startswith(f"cpu: {run + 10} of {run + 10} jobs match")


def test_check_takes_every_device_unless_one_is_named(voxwarp, devices):
    def checked(named):
        lines = voxwarp("check", "--jobs", "1", env={"VOXWARP_DEVICE": named}).stdout.splitlines()
        return [line.split(": ")[0] for line in lines]

    assert checked("auto") == [device["id"] for device in devices]
    assert checked("cpu") == ["cpu"]
