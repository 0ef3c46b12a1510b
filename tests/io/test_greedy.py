"""Real runs of greedy, against its own reslicing."""

import contextlib

import numpy as np
import pytest
from scan_pairs import FRAMES, Pair, as_frames, save

picsl_greedy = pytest.importorskip("picsl_greedy")


def greedy(pair, *commands):
    program = picsl_greedy.Greedy3D() if pair.ndim == 3 else picsl_greedy.Greedy2D()
    with contextlib.chdir(pair.folder):
        for words in commands:
            program.execute(f"-d {pair.ndim} -threads 1 -V 0 {words}")


def resliced(pair, transforms):
    """greedy takes one frame at a time."""
    frames = " ".join(f"-rm frame{i}.nii out{i}.nii" for i in range(FRAMES))
    greedy(pair, f"-rf reference.nii {frames} -r {transforms}")
    return np.concatenate([as_frames(pair / f"out{i}.nii") for i in range(FRAMES)], -1)


@pytest.mark.parametrize(("mirrored", "ndim"), [("moving", 3), ("reference", 3), ("moving", 2)])
def test_as_greedy(tmp_path, voxwarp, mirrored, ndim):
    pair = Pair.make(tmp_path, voxwarp, mirrored, ndim)
    images = "-i reference.nii moving.nii -m SSD -n 5"
    greedy(pair, f"{images} -a -ia-identity -o a.mat", f"{images} -it a.mat -o warp.nii.gz")
    assert np.loadtxt(pair / "a.mat").shape == (ndim + 1, ndim + 1)
    for ours, theirs in [
        ("-t ras:a.mat", "a.mat"),
        ("--inverse ras:a.mat", "a.mat,-1"),
        ("-t warp.nii.gz -t ras:a.mat", "warp.nii.gz a.mat"),
    ]:
        pair.assert_same(pair.resample(ours), resliced(pair, theirs))


def test_differing_forms_need_a_choice(tmp_path, voxwarp):
    pair = Pair.make(tmp_path, voxwarp, "moving", aligned=True)
    np.savetxt(pair / "a.mat", [[1, 0.1, 0, 3], [0, 1, 0, -2], [0.05, 0, 1, 4], [0, 0, 0, 1]])
    assert "qform for one of greedy" in pair.resample("-t ras:a.mat", status=1)
    pair.assert_same(pair.resample("-t ras:a.mat --nifti-form qform"), resliced(pair, "a.mat"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n3 0 0 1", "transposed"),
        ("1 0 0\n0 1 0\n0 2 1", "the last row must be 0 0 1"),
        ("1 0 0 0 0 1 0 0 0 0 1 0", "rows 1, columns 12"),
        ("1 0 0 0\n1 0 0 0\n0 0 1 0", "singular"),
    ],
)
def test_refusals(tmp_path, voxwarp, text, words):
    save(tmp_path / "reference.nii", np.ones((2, 2, 2)), np.eye(4))
    (tmp_path / "a.mat").write_text(text)
    line = Pair(tmp_path, voxwarp).resample("-t ras:a.mat", "reference.nii", status=1)
    assert "a.mat: " in line
    assert words in line


def test_an_image_without_orientation_draws_a_warning(tmp_path, voxwarp):
    np.save(tmp_path / "a.npy", np.arange(12.0).reshape(3, 4))
    (tmp_path / "a.mat").write_text("1 0 -1\n0 1 0\n0 0 1")
    process = voxwarp("resample", "a.npy", "b.npy", "-t", "ras:a.mat", cwd=tmp_path)
    assert "taking its axes as LPS" in process.stderr
    assert np.load(tmp_path / "b.npy")[0].tolist() == [1, 2, 3, 0]
