"""gradient, smooth, shrink and resample --argmax."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scans import Scan
from scipy import ndimage


@pytest.mark.parametrize("name", ["grad.nrrd", "grad.mha", "grad.nii.gz"])
def test_itk_opens_a_gradient_as_a_vector_image(voxwarp, scan, name):
    sitk = pytest.importorskip("SimpleITK")
    assert voxwarp("gradient", "in.nrrd", name, "--operator", "central", "--physical").stderr == ""
    found, expected = sitk.ReadImage(name), sitk.Gradient(sitk.ReadImage("in.nrrd"))
    assert (found.GetPixelID(), found.GetSize()) == (sitk.sitkVectorFloat32, scan.size)
    assert found.GetOrigin() == expected.GetOrigin()
    assert_allclose(sitk.GetArrayFromImage(found), sitk.GetArrayFromImage(expected), 0, 1e-3)


def test_both_outputs_are_the_vector_and_its_magnitude(voxwarp, scan):
    for output in "vector", "magnitude", "both":
        voxwarp(
            "gradient", "in.nrrd", f"{output}.npy", "--operator=sobel121", "--output", output, "-q"
        )
    expected = np.stack([ndimage.sobel(scan.voxels, a, mode="nearest") for a in (2, 1, 0)], -1)
    assert_allclose(np.load("vector.npy"), expected, 0, 3e-2)
    assert_allclose(np.load("magnitude.npy"), np.linalg.norm(expected, axis=-1), 0, 3e-2)
    assert_array_equal(np.load("both.npy")[..., :3], np.load("vector.npy"))
    assert_array_equal(np.load("both.npy")[..., 3], np.load("magnitude.npy"))


def test_a_gradient_of_labels_names_no_segments(voxwarp, scan):
    named = Path("in.nrrd").read_bytes().replace(b"endian", b"Segment0_Name:=aorta\nendian", 1)
    Path("in.nrrd").write_bytes(named)
    voxwarp("gradient", "in.nrrd", "grad.nrrd")
    voxwarp("shrink", "in.nrrd", "small.nrrd", "--factor", 2, "--reduce", "mode")
    assert b"aorta" not in Path("grad.nrrd").read_bytes()
    assert b"aorta" in Path("small.nrrd").read_bytes()


def test_smoothing(voxwarp, scan):
    voxwarp("smooth", "in.nrrd", "out.nrrd", "--gaussian", "2,2,0")
    expected = ndimage.gaussian_filter(scan.voxels, (0, 1, 2), mode="nearest")
    assert_allclose(Scan.load("out.nrrd").voxels, expected, 0, 1e-3)
    voxwarp("smooth", "in.nrrd", "out.nrrd", "--mean", "4,3,1", "--boundary", "wrap")
    expected = ndimage.uniform_filter(scan.voxels, (1, 3, 4), mode="wrap")
    assert_allclose(Scan.load("out.nrrd").voxels, expected, 0, 1e-3)
    voxwarp("smooth", "in.nrrd", "out.nrrd", "--mean", 99)
    assert_allclose(Scan.load("out.nrrd").voxels, scan.voxels.mean(), 0, 1e-3)


def test_shrinking_moves_the_origin_to_the_first_block(voxwarp):
    Scan(np.float32([[0, 10, 20, 30, 40]] * 2), origin=(7, 0)).save("in.nrrd")
    for flags, expected in ("", [5, 25]), ("--remainder keep --reduce max", [10, 30, 40]):
        voxwarp("shrink", "in.nrrd", "out.nrrd", "--factor", 2, *flags.split())
        found = Scan.load("out.nrrd")
        assert found.voxels.tolist() == [expected]
        assert (found.origin.tolist(), found.spacing.tolist()) == ([7.5, 0.5], [2, 2])


@pytest.mark.parametrize("missing", ["--nodata -999", "--mask mask.npy"])
def test_missing_data(voxwarp, missing):
    np.save("in.npy", np.int16([10, -999, 30, 50]))
    np.save("mask.npy", [1, 0, 1, 1])
    voxwarp("smooth", "in.npy", "mean.npy", "--mean", 3, *missing.split())
    voxwarp("shrink", "in.npy", "min.npy", "--factor", 2, "--reduce", "min", *missing.split())
    assert np.load("mean.npy").tolist() == [10, 20, 40, 40]
    assert np.load("min.npy").tolist() == [10, 30]


@pytest.mark.parametrize(
    "job", ["gradient", "smooth --mean 9", "smooth --gaussian 1.5", "shrink --factor 7,3,10"]
)
def test_a_cap_on_memory_leaves_no_seams(voxwarp, job):
    np.save("in.npy", np.random.default_rng(2).integers(256, size=(90, 200, 210), dtype="u1"))
    command, *flags = job.split()
    voxwarp(command, "in.npy", "whole.npy", *flags)
    voxwarp(command, "in.npy", "tiled.npy", *flags, "--max-memory", "2M", "--threads", 1)
    assert_array_equal(np.load("tiled.npy"), np.load("whole.npy"))


def test_shrinking_streams_without_being_asked(voxwarp):
    np.lib.format.open_memmap("in.npy", "w+", "u1", (400, 400, 400))[200:] = 7
    said = voxwarp("shrink", "in.npy", "out.npy", "--factor", 10, "-v").stderr
    assert "4 tiles" in said
    assert_array_equal(np.load("out.npy").T, np.broadcast_to([0] * 20 + [7] * 20, (40, 40, 40)))


def test_argmax(voxwarp):
    np.save("in.npy", np.float32([[9, 0, 5], [0, 9, 5]]))
    voxwarp("resample", "in.npy", "out.npy", "--layout", "xc", "--size", 6, "--argmax")
    assert np.load("out.npy").dtype == np.uint8
    assert np.load("out.npy").ravel().tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("smooth", "either --mean WINDOW or --gaussian SIGMA"),
        ("smooth --mean 3 --gaussian 1", "either --mean"),
        ("smooth --mean 0", "--mean"),
        ("smooth --gaussian -1", "0 or more"),
        ("shrink", "needs --factor"),
        ("shrink --factor 2,0,1", "--factor"),
        ("shrink --factor 5", "leaves nothing of the 4 voxels along z"),
        ("gradient --nodata 0", "--nodata"),
        ("gradient --boundary crop", "clamp, mirror, reflect or wrap"),
        ("resample --argmax --rotate 10,0,0", "argmax"),
    ],
)
@pytest.mark.usefixtures("scan")
def test_wrong_usage(refusal, words, cause):
    command, _, flags = words.partition(" ")
    assert cause in refusal(f"{command} in.nrrd out.nrrd {flags}", 2)
