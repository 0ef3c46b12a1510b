"""What `voxwarp ants` does where ANTs is no guide: its own flags, refusals and differences."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from registration import itk_transform, voxels_of
from scans import Scan, assert_close

pytestmark = pytest.mark.usefixtures("study")

JOB = "-i t1.nii -r mni.nii -o out.nii"


@pytest.fixture
def ants(voxwarp):
    return lambda line, **keywords: voxwarp("ants", *line.split(), **keywords).stderr


def test_a_link_answers_to_the_name(build_dir, voxwarp):
    Path("antsApplyTransforms").symlink_to(build_dir / "bin" / "voxwarp")
    subprocess.run(["./antsApplyTransforms", *JOB.split(), "-t", "[ 0Affine.mat, 1 ]"], check=True)
    voxwarp("resample", "t1.nii", "same.nii", "--like", "mni.nii", "--inverse", "0Affine.mat")
    assert_close(voxels_of("out.nii"), voxels_of("same.nii"))


def test_brackets_may_be_part_of_a_name(voxwarp):
    Path("0Affine.mat").rename("run (1).mat")
    voxwarp("ants", "-t", "run (1).mat", "[run (1).mat,1]", "-o", "Linear[copy (2).txt]")
    assert_close(itk_transform("copy (2).txt").TransformPoint((1, 2, 3)), (1, 2, 3), 1e-11)


@pytest.mark.parametrize(
    ("flags", "precision"),
    [
        ("", "double"),
        ("-u int", "double"),
        ("--float --float 0", "double"),
        ("-u float", "single"),
        ("-u short", "single"),
        ("--float -u double", "single"),
    ],
)
def test_double_precision_is_used_only_where_the_output_keeps_it(ants, flags, precision):
    assert precision in ants(f"-i atlas.nii -r mni.nii -o out.nii -v 1 --device cpu {flags}")


def test_devices_and_threads(ants):
    assert ants(f"{JOB} -v 0") == ""
    assert "device  reference" in ants(f"{JOB} -v", env={"VOXWARP_DEVICE": "reference"})
    env = {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "3"}
    assert "3 threads" in ants(f"{JOB} -v --device cpu", env=env)
    assert "1 thread" in ants(f"{JOB} -v --device cpu --threads 1", env=env)


def test_a_2d_series_streams_between_compressed_files(ants):
    frames = np.random.default_rng(5).random((40, 99, 99), "float32")
    sitk.WriteImage(sitk.GetImageFromArray(frames), "in.nii.gz")
    said = ants("-d 2 -e 3 -i in.nii.gz -r in.nii.gz -o out.nii.gz --max-memory 2M -v")
    assert "tiles" in said
    assert_array_equal(voxels_of("out.nii.gz"), frames)


def test_a_field_of_several_tiles(ants):
    reference = sitk.Image((300, 230, 2), sitk.sitkUInt8)
    sitk.WriteImage(reference, "wide.nii")
    assert " tiles" in ants("-r wide.nii -t 0Affine.mat -o [out.nii.gz,1] -v --max-memory 2M")
    affine, size = itk_transform("0Affine.mat"), reference.GetSize()
    expected = sitk.TransformToDisplacementField(affine, sitk.sitkVectorFloat64, size)
    assert_close(voxels_of("out.nii.gz"), sitk.GetArrayFromImage(expected), 1e-11)


def test_integers_saturate(ants):
    Scan(np.float32([[-1.9, 1.9, 300.7]])).save("in.nrrd")
    ants("-d 2 -i in.nrrd -r in.nrrd -o out.nrrd -u uchar")
    assert_array_equal(Scan.load("out.nrrd").voxels, [[0, 1, 255]])


def test_a_series_as_reference_keeps_its_direction(ants):
    ants("-e 3 -i bold.nii -r bold.nii -o out.nii")
    assert_array_equal(voxels_of("out.nii"), voxels_of("bold.nii"))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("-n GenericLabel[Gaussian]", "ignores its parameter 'Gaussian'"),
        ("-n MultiLabel[1,2]", "ignores its parameter '2'"),
        ("-n LanczosWindowedSinc[4]", "ignores its parameter '4'"),
        ("-n Gaussian[1x2]", "first sigma"),
        ("--time-index 1", "ignored without -e 3"),
    ],
)
def test_what_has_no_effect_draws_a_warning(ants, flags, said):
    assert said in ants(f"{JOB} {flags}")


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        (f"{JOB} -e 1", 2, "-e vector needs one frame of 3 components"),
        (f"{JOB} -e tensor", 2, "-e tensor needs one frame of 6 components"),
        (f"{JOB} -e 5", 2, "five-dimensional images are not supported"),
        (f"{JOB} -e 6 -i 1Warp.nii.gz -u short", 2, "-u short is not supported for vectors"),
        (f"{JOB} -e 7", 2, "unknown"),
        (f"{JOB} -d 4", 2, "-d 4 is not supported"),
        (
            "-o CompositeTransform[all.h5] -t rigid.txt",
            2,
            "CompositeTransform[...] is not supported",
        ),
        ("", 2, "-o is missing"),
        ("-i t1.nii -o out.nii", 2, "-r is missing"),
        ("-r t1.nii -o [out.nii,0]", 2, "-i is missing"),
        (f"{JOB} -i t1.nii mni.nii", 2, "unexpected 'mni.nii'"),
        (f"{JOB} -t -v", 2, "--transform needs a value"),
        (f"{JOB} -t [ rigid.txt,1", 2, "never closed"),
        (f"{JOB} -t [rigid.txt,true]", 2, "neither 0 nor 1"),
        (f"{JOB} -t [rigid.txt,1,1]", 2, "one or two values"),
        (f"{JOB} -t []", 2, "one or two values"),
        (f"{JOB} --float yes", 2, "neither 0 nor 1"),
        (f"{JOB} -n Lanczos", 2, "did you mean 'LanczosWindowedSinc'"),
        (f"{JOB} -n BSpline[6]", 2, "0 to 5"),
        (f"{JOB} -n Gaussian[1mm]", 2, "positive number"),
        (f"{JOB} -n Gaussian[0x1x1]", 2, "positive number"),
        (f"{JOB} -u ushort", 2, "'ushort' is unknown"),
        (f"{JOB} -u uchar -f -1", 2, "cannot hold"),
        (f"{JOB} -i bold.nii", 2, "give -e 3"),
        (f"{JOB} -i channels.nii", 2, "give -e 4"),
        (f"{JOB} -i plane.nii", 2, "give -d 2"),
        (f"{JOB} -i bold.nii -e 3 --time-index 3", 2, "0 to 2"),
        (f"{JOB} -t plane.mat", 1, "give -d 2"),
        ("-o Linear[all.mat] -t 1Warp.nii.gz", 1, "DisplacementField[FILE]"),
    ],
)
def test_refusals(refusal, line, status, said):
    assert said in refusal(f"ants {line}", status=status)
