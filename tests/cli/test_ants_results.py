"""`voxwarp ants` against the real antsApplyTransforms."""

import os
import shlex
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from scans import assert_close

pytestmark = pytest.mark.usefixtures("study")

ONTO_MNI = "-r mni.nii -o out.nii -t 1Warp.nii.gz -t 0Affine.mat"
IN_2D = "-d 2 -r plane_ref.nii -t plane_warp.nii.gz -t [plane.mat,1]"

# Of the largest value. ITK's error function is approximate, and so are positions under --float.
DOUBLE, ERF, SINGLE = 1e-11, 1e-7, 1e-5


@pytest.fixture(scope="module")
def real_ants():
    path = shutil.which("antsApplyTransforms")
    if not path or os.path.basename(os.path.realpath(path)) == "voxwarp":
        pytest.skip("put ANTs' antsApplyTransforms on PATH to compare with it")
    return path


@pytest.fixture
def both(voxwarp, real_ants):
    """Runs a command line through voxwarp and ANTs, and gives the names of their outputs."""

    def run(line, output="out.nii"):
        words = shlex.split(line)
        one_thread = {**os.environ, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
        subprocess.run([real_ants, *words], check=True, env=one_thread)
        os.rename(output, f"ants_{output}")
        voxwarp("ants", *words)
        return output, f"ants_{output}"

    return run


@pytest.fixture
def voxels_of_both(both):
    """The same for an image, whose headers must agree. Gives the voxels."""

    def run(line):
        ours, theirs = (nibabel.load(name) for name in both(line))
        for field in "dim", "datatype", "intent_code", "qform_code", "sform_code", "toffset":
            assert_array_equal(ours.header[field], theirs.header[field], field)
        assert_allclose(ours.affine, theirs.affine, atol=1e-6)
        if ours.ndim == 4:
            assert ours.header.get_zooms()[3] == theirs.header.get_zooms()[3]
        return ours.get_fdata(), theirs.get_fdata()

    return run


@pytest.mark.parametrize(
    ("interpolator", "share"),
    [
        ("Linear", DOUBLE),
        ("nearestNeighbor", 0),
        ("bSpline", 1e-9),  # ITK's prefilter stops at 1e-10 along each axis
        ("BSpline[1]", DOUBLE),
        ("BSpline[ 5 ]", 1e-9),
        ("Gaussian", ERF),
        ("Gaussian[1.2]", ERF),
        ("Gaussian[ 1x1x2, 3 ]", ERF),
        ("LanczosWindowedSinc", DOUBLE),
        ("HammingWindowedSinc", DOUBLE),
        ("CosineWindowedSinc", DOUBLE),
        ("WelchWindowedSinc", DOUBLE),
        ("BlackmanWindowedSinc", DOUBLE),
    ],
)
def test_interpolators(voxels_of_both, interpolator, share):
    ours, theirs = voxels_of_both(f"-i t1.nii {ONTO_MNI} -f -7.5 -n {interpolator}")
    assert 0.1 < np.mean(theirs == -7.5) < 0.9
    assert_close(ours, theirs, share)


@pytest.mark.parametrize(
    "flags",
    [
        "-n MultiLabel",
        "-n MultiLabel[0.8x1x1.5,1] -u short",
        "-n GenericLabel[Linear] --float",
        "-n genericLabel[Gaussian] -u uchar",
    ],
)
def test_labels(voxels_of_both, flags):
    assert_array_equal(*voxels_of_both(f"-i atlas.nii {ONTO_MNI} {flags}"))


@pytest.mark.parametrize(
    ("line", "share"),
    [
        # As ANTs' own scripts, nipype and ANTsPy write them.
        (
            "-d 3 -i t1.nii -r mni.nii -o out.nii -t [ 0Affine.mat,1 ] -t 1InverseWarp.nii.gz",
            DOUBLE,
        ),
        (
            "--default-value 0 --dimensionality 3 --float 1 --input t1.nii --input-image-type 0 "
            "--interpolation LanczosWindowedSinc --output out.nii --reference-image mni.nii "
            "--transform identity --transform [ composite.h5, 0 ] --transform [ rigid.txt, 1 ]",
            SINGLE,
        ),
        (f"-d 3 -i t1.nii {ONTO_MNI} -n linear -z 1 -v 0 --float 0 -e 0 -f 0", DOUBLE),
        ("-i t1.nii -r 1Warp.nii.gz -o [out.nii,0] -t spline.tfm {rigid.txt,1} Identity", DOUBLE),
        ("-i t1.nii -r plane_ref.nii -o out.nii -u FLOAT", SINGLE),
        (f"-i plane.nii {IN_2D} -o out.nii -n Gaussian[1x2]", ERF),
        (f"-i bold.nii {ONTO_MNI} -e 3", DOUBLE),
        (f"-i bold.nii {ONTO_MNI} -e time-series --time-index 2", DOUBLE),
        (f"-i planes.nii {IN_2D} -o out.nii -e 3 --time-index 1", DOUBLE),
        (f"-i channels.nii {ONTO_MNI} -e 4", DOUBLE),
        ("-r mni.nii -t 1Warp.nii.gz spline.tfm 0Affine.mat -o [ out.nii, 1 ]", DOUBLE),
        (f"{IN_2D} -o DisplacementField[out.nii] --float", SINGLE),
    ],
)
def test_command_lines(voxels_of_both, line, share):
    assert_close(*voxels_of_both(line), share)


def test_a_2d_series_is_a_3d_file(voxels_of_both):
    assert_close(*voxels_of_both(f"-i planes.nii {IN_2D} -o out.nii -e 3"), DOUBLE)


@pytest.mark.parametrize("name", ["char", "short", "int"])
def test_integers_are_truncated(voxels_of_both, name):
    ours, theirs = voxels_of_both(f"-i t1.nii {ONTO_MNI} -u {name} -f -2.7")
    exact = voxels_of_both(f"-i t1.nii {ONTO_MNI} -f -2.7")[1]
    clear_of_a_step = np.abs(exact - np.round(exact)) > SINGLE * 100
    assert clear_of_a_step.mean() > 0.99
    assert_array_equal(ours[clear_of_a_step], theirs[clear_of_a_step])


def test_nan_and_inf_in_nifti_are_zero(voxels_of_both):
    image = nibabel.load("t1.nii")
    voxels = image.get_fdata(dtype="float32").copy()
    voxels[5, 5, 4], voxels[7, 3, 5] = np.nan, np.inf
    nibabel.save(nibabel.Nifti1Image(voxels, None, image.header), "holes.nii")
    assert_close(*voxels_of_both(f"-i holes.nii {ONTO_MNI}"), DOUBLE)


@pytest.mark.parametrize("output", ["Linear[out.mat]", "Linear[ out.mat,1 ]"])
def test_one_matrix(both, output):
    names = both(f"-o {output} -t 0Affine.mat -t [rigid.txt,1]", "out.mat")
    corners = [(0, 0, 0), *np.eye(3).tolist()]
    mapped = ([sitk.ReadTransform(name).TransformPoint(p) for p in corners] for name in names)
    assert_close(*mapped, DOUBLE)
