"""The programs in examples/."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import Scan, assert_close


@pytest.fixture
def example(build_dir):
    def run(name, *words):
        command = [build_dir / "bin" / name, *words]
        return subprocess.run(command, check=False, capture_output=True, text=True)

    return run


def test_the_phantom_is_a_head_in_air_that_shows_a_flip(example):
    assert example("phantom", "head.nrrd").returncode == 0
    head = Scan.load("head.nrrd")
    assert head.spacing[2] > 2 * head.spacing[0]
    assert (head.voxels[0, 0, 0], head.voxels.max()) == (-1000, 1000)
    left_less_right = (head.voxels - head.voxels[..., ::-1])[..., head.size[0] // 2 :]
    assert np.abs(left_less_right).max() == left_less_right.max() > 300


def test_rotate_does_what_the_command_does(example, resample, scan):
    assert example("rotate", "in.nrrd", "turned.nrrd", "30").returncode == 0
    expected = resample(scan, "--rotate 0,0,30 --interp cubic")
    assert_close(Scan.load("turned.nrrd").voxels, expected.voxels)


def test_rotate_takes_2d_images(example):
    square = Scan(np.uint8([[1, 2], [3, 4]])).save("in.nrrd")
    assert example("rotate", "in.nrrd", "turned.nrrd", "90").returncode == 0
    assert_array_equal(Scan.load("turned.nrrd").voxels, np.rot90(square.voxels, -1))


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("rotate missing.nrrd out.nrrd 30", 1, "missing.nrrd"),
        ("rotate in.nrrd out.nrrd thirty", 2, "usage"),
        ("phantom", 2, "usage"),
    ],
)
def test_the_examples_report_errors(example, scan, words, status, said):
    process = example(*words.split())
    assert process.returncode == status
    assert said in process.stderr
