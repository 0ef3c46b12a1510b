"""--crop-to, --margin, --pad, and 0 in --spacing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scans import Scan

BOX = np.s_[1:3, 2:4, 1:5]


@pytest.fixture
def mask(scan):
    voxels = np.zeros(scan.voxels.shape, "u1")
    voxels[1, 2, 4] = voxels[2, 3, 1] = 7
    return Scan(voxels, scan.spacing, scan.origin).save("mask.nrrd")


def assert_is_box(found, whole, box):
    assert_array_equal(found.voxels, whole.voxels[box], strict=True)
    assert_allclose(found.origin, whole.point([each.start for each in box[::-1]]), atol=1e-9)
    assert_allclose(found.spacing, whole.spacing)


@pytest.mark.parametrize("interp", ["linear", "cubic", "lanczos"])
def test_a_crop_is_lossless(resample, scan, mask, interp):
    assert_is_box(resample(scan, f"--crop-to mask.nrrd --interp {interp}"), scan, BOX)


@pytest.mark.parametrize(
    ("margin", "box"),
    [("1", np.s_[0:4, 1:5, 0:6]), ("0,2,0", np.s_[1:3, 1:5, 1:5]), ("99", np.s_[0:4, 0:5, 0:6])],
)
def test_a_margin_rounds_up_and_ends_with_the_grid(resample, scan, mask, margin, box):
    assert_is_box(resample(scan, f"--crop-to mask.nrrd --margin {margin}"), scan, box)


def test_padding_comes_last_and_shows_the_input_where_it_reaches(resample, scan, mask):
    found = resample(scan, "--pad 2,0,1 --crop-to mask.nrrd --fill -5")
    expected = np.pad(scan.voxels[:, 2:4], [(0, 0), (0, 0), (1, 1)], constant_values=-5)
    assert_array_equal(found.voxels, expected)
    assert_allclose(found.origin, scan.point([-1, 2, 0]))
    assert resample(scan, "--pad 1 --spacing 1").size == (8, 12, 14)


def test_size_and_spacing_change_the_cropped_grid(resample, scan, mask):
    cropped = resample(scan, "--crop-to mask.nrrd")
    finer = resample(scan, "--crop-to mask.nrrd --spacing 0.5")
    assert finer.size == (8, 8, 12)
    assert_allclose(finer.centre, cropped.centre)
    patch = resample(scan, "--crop-to mask.nrrd --size 2,4,2 --spacing 1,2,3")
    assert_is_box(patch, scan, np.s_[1:3, 1:5, 2:4])


def test_the_mask_moves_with_the_content(resample, scan, mask):
    found = resample(scan, "--crop-to mask.nrrd --translate 1,-2,0")
    assert_array_equal(found.voxels, scan.voxels[BOX])
    assert_allclose(found.origin, scan.point([2, 1, 1]))


def test_under_like_the_mask_is_in_that_space(resample, scan, mask, refusal):
    Scan(np.pad(mask.voxels, 1), scan.spacing, scan.point([-1, -1, -1])).save("wider.nrrd")
    flags = "--like wider.nrrd --translate 1,0,0"
    found = resample(scan, f"{flags} --crop-to wider.nrrd")
    assert_array_equal(found.voxels, scan.voxels[1:3, 2:4, 0:4])
    assert "space of --like" in refusal(f"resample in.nrrd o.nrrd {flags} --crop-to mask.nrrd", 2)


def test_a_bare_mask_lies_on_the_grid(resample, scan, mask, refusal):
    np.save("mask.npy", np.where(mask.voxels, -0.5, np.nan))
    assert_is_box(resample(scan, "--crop-to mask.npy"), scan, BOX)
    np.save("mask.npy", mask.voxels[1:])
    assert "no geometry" in refusal("resample in.nrrd o.nrrd --crop-to mask.npy", 1)


def test_a_mask_larger_than_the_cap(voxwarp, scan):
    voxels = np.zeros((80, 100, 120), "i2")
    voxels[20, 40, 99] = voxels[59, 79, 20] = 1
    Scan(voxels, scan.spacing / 20, scan.point([-0.475] * 3)).save("fine.nrrd")
    voxwarp("convert", "fine.nrrd", "fine.nii.gz")
    flags = "--crop-to", "fine.nii.gz", "--max-memory", "256K"
    voxwarp("resample", "in.nrrd", "out.nrrd", *flags, env={"VOXWARP_CAP": "buffers"})
    assert_is_box(Scan.load("out.nrrd"), scan, BOX)


def test_a_spacing_of_0_leaves_an_axis_alone(resample, scan):
    found = resample(scan, "--spacing 0.5mm,0,0")
    assert found.size == (12, 5, 4)
    assert_array_equal(found.voxels, resample(scan, "--spacing 0.5,2,3").voxels)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("o.nrrd --crop-to empty.nrrd", 1, "is empty"),
        ("o.nrrd --crop-to far.nrrd", 1, "outside the grid"),
        ("o.nrrd --crop-to flat.nrrd", 2, "is 2D"),
        ("o.nrrd --crop-to mask.nrrd --fit", 2, "--crop-to and --fit"),
        ("o.nrrd --crop-to mask.nrrd --margin -1", 2, "negative"),
        ("o.nrrd --margin 1", 2, "needs --crop-to"),
        ("o.nrrd --pad 1.5", 2, "whole number"),
        ("mask.nrrd --crop-to mask.nrrd", 2, "would be lost"),
    ],
)
def test_refusals(refusal, scan, mask, words, status, said):
    Scan(0 * mask.voxels, scan.spacing, scan.origin).save("empty.nrrd")
    Scan(mask.voxels, origin=500).save("far.nrrd")
    Scan(mask.voxels[1]).save("flat.nrrd")
    assert said in refusal(f"resample in.nrrd {words}", status)
