"""`compose`, `jacobian` and the inverse of a warp, beside SimpleITK and ANTs."""

import re

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose
from oblique import CHAIN, RUNS, ants, both_hands, map_points, points_of, vectors_on, write_chain
from registration import itk_transform, voxels_of


@both_hands
@pytest.mark.parametrize("run", RUNS)
def test_a_composed_field_is_itks(command, hand, run):
    grid, chain = write_chain(hand)
    assert command(f"compose out.nrrd --like grid.nrrd {CHAIN} {run}").stderr == ""
    found, points = sitk.ReadImage("out.nrrd"), points_of(grid)
    assert found.GetPixelID() == sitk.sitkVectorFloat32
    assert_allclose(points_of(found), points, rtol=0, atol=1e-9)
    assert_allclose(voxels_of("out.nrrd"), map_points(chain, points) - points, rtol=0, atol=2e-5)


@both_hands
def test_a_composed_field_is_that_of_ants(command, hand):
    write_chain(hand)
    ants(f"antsApplyTransforms -d 3 -r grid.nrrd {CHAIN} -o [ants.nrrd,1]")
    command(f"compose out.nrrd --like grid.nrrd {CHAIN} --type float64")
    assert_allclose(voxels_of("out.nrrd"), voxels_of("ants.nrrd"), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["out.nii.gz", "out.nrrd", "out.mha", "out.nhdr"])
def test_itk_and_ants_read_the_field_as_the_chain(command, name):
    grid, chain = write_chain(-1)
    command(f"compose {name} --like grid.nrrd {CHAIN}")
    points = points_of(grid)
    warp = sitk.DisplacementFieldTransform(sitk.ReadImage(name, sitk.sitkVectorFloat64))
    assert_allclose(map_points(warp, points), map_points(chain, points), rtol=0, atol=1e-4)
    if ".nii" in name:
        assert nibabel.load(name).header.get_intent()[0] == "vector"
    ants(f"antsApplyTransforms -d 3 -r grid.nrrd -t {name} -o [again.nrrd,1]")
    assert_allclose(voxels_of("again.nrrd"), voxels_of(name), rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["out.mat", "out.tfm"])
def test_a_linear_chain_becomes_one_matrix(command, study, name):
    command(f"compose {name} -t 0Affine.mat --inverse rigid.txt --translate 1,0,2")
    points = np.random.default_rng(0).uniform(-9, 9, (5, 3))
    moved = map_points(itk_transform("0Affine.mat"), points)
    expected = map_points(itk_transform("rigid.txt").GetInverse(), moved) - [1, 0, 2]
    assert_allclose(map_points(itk_transform(name), points), expected, rtol=0, atol=1e-12)


def test_a_plane_and_the_flags_for_the_grid(command, study):
    flags = "--like plane_ref.nii --spacing 0.7 --pad 2 -t plane_warp.nii.gz -t plane.mat"
    command(f"compose out.nrrd {flags}")
    command(f"resample plane.nii grid.nrrd {flags}")
    points = points_of(sitk.ReadImage("grid.nrrd"))
    chain = sitk.CompositeTransform(list(map(itk_transform, ["plane.mat", "plane_warp.nii.gz"])))
    assert_allclose(voxels_of("out.nrrd"), map_points(chain, points) - points, rtol=0, atol=2e-5)
    command("compose out.tfm -t plane.mat")
    assert itk_transform("out.tfm").GetDimension() == 2


@both_hands
@pytest.mark.parametrize("run", RUNS[:2])  # PoCL compiles this one slowly, and `check` covers it
def test_the_determinant_is_that_of_itks_mapping(command, hand, run):
    grid, chain = write_chain(hand)
    step, points = 1e-6 * np.eye(3), points_of(grid)[..., None, :]
    slopes = (map_points(chain, points + step) - map_points(chain, points - step)) / 2e-6
    command(f"jacobian out.nrrd --like grid.nrrd {CHAIN} {run}")
    assert_allclose(voxels_of("out.nrrd"), np.linalg.det(slopes), rtol=0, atol=1e-4)


@both_hands
@pytest.mark.parametrize("log", [0, 1])
def test_the_determinant_is_that_of_ants(command, hand, log):
    """ANTs takes differences over five voxels, which like ours are exact for a quadratic field."""
    grid, _ = write_chain(hand)
    x, y, z = np.moveaxis(points_of(grid), -1, 0)
    vectors = np.stack([x * y + 3 * z, z * z - 5 * x, x * x + y * z], -1) / 60
    sitk.WriteImage(vectors_on(grid, vectors), "curved.nrrd")
    ants(f"CreateJacobianDeterminantImage 3 curved.nrrd ants.nrrd {log} 0")
    command("jacobian out.nrrd --like curved.nrrd -t curved.nrrd" + " --log" * log)
    ours, theirs = (voxels_of(name)[2:-2, 2:-2, 2:-2] for name in ("out.nrrd", "ants.nrrd"))
    assert np.ptp(ours) > 0.05
    assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@both_hands
@pytest.mark.parametrize("run", RUNS)
def test_the_inverse_leads_back_within_a_hundredth_of_a_voxel(command, hand, run):
    grid, chain = write_chain(hand)
    undo = "--inverse spline.tfm --inverse affine.mat --inverse warp.nrrd"
    command(f"compose out.nrrd --like grid.nrrd {undo} {run}")
    points = points_of(grid)
    misses = map_points(chain, points + voxels_of("out.nrrd")) - points
    assert np.linalg.norm(misses, axis=-1).max() < 0.01 * min(grid.GetSpacing())


def test_the_inverse_is_itks(command):
    write_chain(-1)
    command("compose out.nrrd --like warp.nrrd --inverse warp.nrrd")
    warp = sitk.ReadImage("warp.nrrd")
    theirs = sitk.GetArrayFromImage(sitk.InvertDisplacementField(warp, 50, 1e-4, 0, False))
    errors = np.abs(voxels_of("out.nrrd") - theirs)[2:-2, 2:-2, 2:-2]
    assert errors.max() < 0.01 * min(warp.GetSpacing())


def test_a_fold_is_found_and_has_no_logarithm(command, refusal):
    grid, _ = write_chain(-1)
    vectors = np.zeros(points_of(grid).shape)
    vectors[3, 4, 5] = np.reshape(grid.GetDirection(), (3, 3))[:, 0] * 4
    sitk.WriteImage(vectors_on(grid, vectors), "folded.nrrd")
    said = refusal("compose out.nrrd --like grid.nrrd --inverse folded.nrrd", 1)
    place = re.match(r"voxwarp: folded.nrrd: the warp folds at the point \((.*?)\)", said)[1]
    index = grid.TransformPhysicalPointToContinuousIndex([float(x) for x in place.split(",")])
    assert_allclose(index, (5.5, 4, 3), rtol=0, atol=0.51)
    command("jacobian out.nrrd --like grid.nrrd -t folded.nrrd --log")
    assert np.argwhere(np.isnan(voxels_of("out.nrrd"))).tolist() == [[3, 4, 6]]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("compose out.mat -t 1Warp.nii.gz", 1, "no matrix"),
        ("compose out.mat -t 0Affine.mat --spacing 2 --like t1.nii", 2, "--spacing"),
        ("compose out.h5 -t 0Affine.mat", 2, ".tfm"),
        ("compose out.mat", 2, "no transform"),
        ("compose out.mat --rotate 0,0,9", 2, "--like"),
        ("compose out.nii -t 1Warp.nii.gz", 2, "--like"),
        ("compose t1.nii --like t1.nii -t 1Warp.nii.gz", 2, "also an input"),
        ("compose out.nii --like t1.nii -t plane.mat", 1, "plane.mat: this transform is 2D"),
        ("compose out.nii --like t1.nii -t 0Affine.mat --type int16", 2, "float32"),
        ("jacobian out.nii -t 0Affine.mat", 2, "--like"),
        ("jacobian 1Warp.nii.gz --like t1.nii -t 1Warp.nii.gz", 2, "also an input"),
    ],
)
def test_mistakes(refusal, study, words, status, said):
    assert said in refusal(words, status)
