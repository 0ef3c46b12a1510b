"""`voxwarp ants` on vectors and tensors, and in ANTs' template script, against the real program."""

import os
import shutil
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from diffusion import (
    LOWER,
    MOTION,
    nifti_in_world,
    packed,
    program,
    save_as_itk,
    save_nifti,
    save_study,
    some_tensors,
    voxels,
)
from numpy.testing import assert_array_equal
from scans import assert_close

SKEWED = MOTION @ [[1.6, 0.3, 0], [0, 1.3, 0.2], [0, 0, 1.9]]


@pytest.fixture(params=[(1, -1), (-1, 1)])
def images(request):
    axes, _ = save_study(request.param)
    sitk.WriteTransform(sitk.AffineTransform(SKEWED.ravel(), (0.3, 0.2, 0.1)), "skewed.mat")
    tensors = some_tensors()
    save_nifti("vectors.nii", tensors[:, :, :, None, 0].astype("float32"), axes, "vector")
    tensors[:2, :3] = 0
    tensors[4:, 3:] -= 0.5e-3 * np.eye(3)  # which makes an eigenvalue negative
    values = packed(tensors, LOWER)[:, :, :, None].astype("float32")
    save_nifti("tensors.nii", values, axes, "symmetric matrix")


def both(voxwarp, line):
    program("antsApplyTransforms", *line.split(), "-o", "ants.nii")
    voxwarp("ants", *line.split(), "-o", "out.nii")
    ours, theirs = nib.load("out.nii"), nib.load("ants.nii")
    for field in "dim", "datatype", "intent_code":
        assert_array_equal(ours.header[field], theirs.header[field], field)
    return voxels("out.nii"), voxels("ants.nii")


@pytest.mark.parametrize(
    "line",
    [
        "-e vector -i vectors.nii -t skewed.mat",
        "-e 1 -i vectors.nii -n BSpline -u float",
        "-e physical-vector -i vectors.nii -t [skewed.mat,1] --float",
        "-e tensor -i tensors.nii -t skewed.mat -f 0.0007",
        "-e 2 -i tensors.nii -t skewed.mat -n NearestNeighbor --float",
        "-e 2 -i tensors.nii -t skewed.mat",
    ],
)
def test_one_linear_transform(voxwarp, images, line):
    assert_close(*both(voxwarp, f"{line} -r like.nii"))


def test_plane_vectors(voxwarp, study):
    line = "-d 2 -e 1 -i plane_warp.nii.gz -r plane_ref.nii -t plane.mat"
    assert_close(*both(voxwarp, line))


def test_a_warp_turns_them_as_the_matrix_that_it_is(voxwarp, images):
    """ANTs only approximates a warp's derivative, so it is given the matrix itself."""
    field = sitk.TransformToDisplacementField(
        sitk.ReadTransform("skewed.mat"), sitk.sitkVectorFloat64, [5] * 3, [-20] * 3, [10] * 3
    )
    sitk.WriteImage(field, "warp.nrrd")
    for flags in "-e 1 -i vectors.nii", "-e 2 -i tensors.nii -f 0.0007":
        _, theirs = both(voxwarp, f"{flags} -r like.nii -t skewed.mat")
        voxwarp("ants", *flags.split(), "-r", "like.nii", "-t", "warp.nrrd", "-o", "out.nii")
        assert_close(voxels("out.nii"), theirs)


def test_tensors_in_itks_order(voxwarp, images):
    save_as_itk("tensors.mha", "tensors.nii")
    line = "-e 2 -i tensors.mha -r like.nii -t skewed.mat -f 0.0007"
    assert_close(*both(voxwarp, line))
    voxwarp("ants", *line.split(), "-o", "out.nrrd")
    voxwarp("convert", "out.nrrd", "back.nii")
    assert_close(nifti_in_world("back.nii"), nifti_in_world("ants.nii"))


def test_the_default_value_of_vectors(voxwarp, images):
    line = "-e 6 -i vectors.nii -r like.nii -t skewed.mat"
    voxwarp("ants", *line.split(), "-o", "zero.nii")
    voxwarp("ants", *line.split(), "-o", "out.nii", "-f", 7)
    plain = voxels("zero.nii")
    assert 0 < np.mean(plain == 0) < 1
    assert_array_equal(voxels("out.nii"), np.where(plain == 0, 7, plain))


def build_template(folder, first_on_path):
    folder.mkdir()
    y, x = np.mgrid[:32, :32] - 15.5
    for number, (width, height) in enumerate([(7, 10), (10, 8)]):
        blob = np.exp(-(((x + 0.3 * number * y) / width) ** 4) - (y / height) ** 4)
        sitk.WriteImage(sitk.GetImageFromArray(100 * blob + 1), folder / f"in{number}.nii.gz")
    # A registration magnifies rounding errors, so there is one round, from a given template.
    flags = "-d 2 -o t_ -i 1 -z in0.nii.gz -c 0 -n 0 -r 0 -f 2x1 -s 1x0 -q 4x2 -m MSQ"
    env = os.environ | {
        "PATH": os.pathsep.join([*first_on_path, os.environ["PATH"]]),
        "ANTS_RANDOM_SEED": "1",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1",
    }
    command = [
        "antsMultivariateTemplateConstruction2.sh",
        *flags.split(),
        "in0.nii.gz",
        "in1.nii.gz",
    ]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def test_the_template_script_runs_through_a_link(build_dir, tmp_path):
    if not shutil.which("antsMultivariateTemplateConstruction2.sh"):
        pytest.skip("put ANTs on PATH to compare with it")
    Path("links").mkdir()
    Path("links/antsApplyTransforms").symlink_to(build_dir / "bin" / "voxwarp")
    assert "Applying vector reorientation" in build_template(tmp_path / "theirs", [])
    said = build_template(tmp_path / "ours", [str(tmp_path / "links")])
    assert "Applying vector reorientation" not in said
    for name in "t_template0.nii.gz", "t_template0warp.nii.gz":
        assert_close(voxels(f"ours/{name}"), voxels(f"theirs/{name}"))
