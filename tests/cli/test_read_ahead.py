"""Compressed files large enough to be decoded on a thread of their own."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="module")
def files(tmp_path_factory, voxwarp):
    folder = tmp_path_factory.mktemp("ahead")
    voxels = np.random.default_rng(0).integers(0, 16, (4, 45, 250, 270)).astype("float32")
    np.save(folder / "series.npy", voxels)
    np.save(folder / "volume.npy", voxels.reshape(-1, 250, 270))
    voxwarp("convert", "series.npy", "series.nii.gz", "--layout", "tzyx", cwd=folder)
    voxwarp("convert", "volume.npy", "volume.nii.gz", cwd=folder)
    return folder


@pytest.mark.parametrize("name", ["volume", "series"])
@pytest.mark.parametrize(
    "flags",
    [
        "--scale 0.5,0.5,1.3",
        "--scale 0.3 --rotate 0,180,0",
        "--scale 0.3 --interp cubic --clip",
        "--size 20 --spacing 1",
        "--size 20 --spacing 1 --origin 0",
    ],
)
def test_the_result_is_that_of_one_thread(voxwarp, files, name, flags):
    for threads in 1, 2:
        words = *flags.split(), "--threads", str(threads), "--device", "cpu"
        voxwarp("resample", files / f"{name}.nii.gz", f"{threads}.npy", *words)
    assert_array_equal(np.load("2.npy"), np.load("1.npy"))


@pytest.mark.parametrize("interp", ["linear", "cubic"])
def test_respacing_slides_through_the_planes_and_leaves_no_seams(voxwarp, files, interp):
    words = "--scale", "0.5,0.5,1.3", "--interp", interp, "--device", "cpu", "-v"
    slid = voxwarp("resample", files / "volume.nii.gz", "slid.npy", *words).stderr
    whole = voxwarp("resample", files / "volume.npy", "whole.npy", *words).stderr
    assert int(re.search(r"(\d+) tiles", slid)[1]) >= 4
    assert "tiles" not in whole
    assert_allclose(np.load("slid.npy"), np.load("whole.npy"), rtol=0, atol=1e-5 * 15)


@pytest.mark.parametrize("flags", ["--scale 0.5", "--size 20 --spacing 1 --origin 0"])
def test_a_file_cut_short_is_refused(refusal, files, flags):
    whole = (files / "volume.nii.gz").read_bytes()
    Path("cut.nii.gz").write_bytes(whole[: len(whole) // 4])
    assert "truncated" in refusal(f"resample cut.nii.gz out.nrrd {flags} --threads 2", 1)
