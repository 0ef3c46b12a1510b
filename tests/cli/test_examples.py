"""The programs in examples/."""

import os
import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scans import Scan, assert_close, turn_about
from scipy.ndimage import map_coordinates

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def example(build_dir):
    def run(name, *words):
        command = [build_dir / "bin" / name, *words]
        return subprocess.run(command, check=False, capture_output=True, text=True)

    return run


@pytest.fixture
def script(build_dir):
    """Runs a script with the command, and the test's own folder, on its path."""
    path = os.pathsep.join([str(build_dir / "bin"), os.getcwd(), os.environ["PATH"]])
    return lambda name, *words: subprocess.run(
        [EXAMPLES / name, *words], check=True, env={**os.environ, "PATH": path}
    )


def test_the_slice_is_tilted_and_wraps_around(script):
    volume = np.random.default_rng(0).integers(64, 192, (8, 8, 8), "uint8")
    volume.tofile("volume.raw")
    script("slice.sh", "volume.raw", "8,8,8", "slice.png")
    picture = np.asarray(Image.open("slice.png").convert("L"))[::8, ::8]
    y, x = (np.mgrid[:512:8, :512:8].reshape(2, -1) - 255.5) * 24 / 512
    indices = (turn_about(2, 20) @ turn_about(0, 10)).T @ [x, y, 0 * x] + 3.5
    expected = map_coordinates(volume.astype(float), indices[::-1], order=3, mode="grid-wrap")
    # The preview chooses its own grey window.
    assert np.corrcoef(picture.ravel(), expected)[0, 1] > 0.99


def test_the_video_pipe_keeps_every_frame_and_the_rate(script):
    Path("ffmpeg").symlink_to(imageio_ffmpeg.get_ffmpeg_exe())
    source = "testsrc=size=64x48:rate=12:duration=0.5"
    subprocess.run(f"./ffmpeg -v error -f lavfi -i {source} -c:v ffv1 in.mkv".split(), check=True)
    script("video.sh", "in.mkv", "192x144", "out.y4m")

    def read(path):
        header, *frames = imageio_ffmpeg.read_frames(path)
        return header["fps"], np.array([list(f) for f in frames]).reshape(
            6, -1, header["size"][0], 3
        )

    (rate, small), (new_rate, large) = read("in.mkv"), read("out.y4m")
    assert (rate, new_rate, large.shape) == (12, 12, (6, 144, 192, 3))
    # Every third pixel lies on one of the input's. The encoder halves the colours' resolution.
    assert np.median(np.abs(large[:, 1::3, 1::3] - small)) <= 2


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
