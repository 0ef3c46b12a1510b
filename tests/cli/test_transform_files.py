"""-t, --inverse and --frame-transforms, and the interpolators under them, against ITK."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from registration import frame_motion, itk_resample, itk_transform, voxels_of, write_list
from scans import Scan, assert_close

pytestmark = pytest.mark.usefixtures("study")

REGISTRATION = ["1Warp.nii.gz", "0Affine.mat"]


@pytest.fixture
def onto_mni(voxwarp):
    def run(source, flags):
        process = voxwarp("resample", source, "out.nii", "--like", "mni.nii", *flags.split())
        assert process.stderr == ""
        return voxels_of("out.nii")

    return run


def by_itk(source, chain, *interpolator, **options):
    source = sitk.ReadImage(source) if isinstance(source, str) else source
    chain = [itk_transform(each) if isinstance(each, str) else each for each in chain]
    return itk_resample(source, sitk.ReadImage("mni.nii"), chain, *interpolator, **options)


@pytest.mark.parametrize(
    "files",
    [
        ["rigid.txt", "0Affine.mat"],
        ["spline.tfm"],
        ["composite.h5"],
        ["rigid.txt", "1Warp.nii.gz", "spline.tfm", "0Affine.mat"],
    ],
    ids=" ".join,
)
def test_a_chain_of_files(onto_mni, files):
    flags = " ".join(f"-t {name}" for name in files)
    assert_close(onto_mni("t1.nii", flags), by_itk("t1.nii", files))


def test_files_and_flags_join_in_the_order_typed(onto_mni):
    flags = "--inverse 0Affine.mat --translate 1,0,2 --transform 1InverseWarp.nii.gz"
    inverse, shift = itk_transform("0Affine.mat").GetInverse(), (-1, 0, -2)
    chain = [inverse, sitk.TranslationTransform(3, shift), "1InverseWarp.nii.gz"]
    assert_close(onto_mni("t1.nii", flags), by_itk("t1.nii", chain))


@pytest.mark.parametrize(
    ("source", "flags", "interpolator"),
    [
        ("t1.nii", "gaussian", sitk.sitkGaussian),
        ("atlas.nii", "label", sitk.sitkLabelLinear),
        ("atlas.nii", "label-gaussian --kernel-alpha 1", sitk.sitkLabelGaussian),
    ],
)
def test_interpolators(onto_mni, source, flags, interpolator):
    found = onto_mni(source, f"-t 1Warp.nii.gz -t 0Affine.mat --interp {flags}")
    assert_close(found, by_itk(source, REGISTRATION, interpolator))


@pytest.mark.parametrize("window", ["lanczos", "hamming", "cosine", "welch", "blackman"])
def test_a_sinc_is_itks_with_weights_that_sum_to_one(onto_mni, window):
    interpolator = getattr(sitk, f"sitk{window.title()}WindowedSinc")
    ones = sitk.ReadImage("t1.nii") * 0 + 1
    gain = by_itk(ones, ["0Affine.mat"], interpolator, defaultPixelValue=1)
    found = onto_mni("t1.nii", f"-t 0Affine.mat --interp {window} --kernel-radius 5")
    assert_close(found, by_itk("t1.nii", ["0Affine.mat"], interpolator) / gain)


def test_extrapolate(onto_mni):
    expected = by_itk("t1.nii", REGISTRATION, useNearestNeighborExtrapolator=True)
    assert_close(onto_mni("t1.nii", "-t 1Warp.nii.gz -t 0Affine.mat --extrapolate"), expected)


def test_a_transform_file_is_in_the_inputs_unit(resample):
    sitk.WriteTransform(sitk.TranslationTransform(2, (100, 0)), "shift.tfm")
    cells = Scan(np.uint8([[1, 2, 3]]), spacing=100, unit="um")
    Scan(cells.voxels, spacing=0.1, unit="mm").save("like.nrrd")
    assert_array_equal(resample(cells, "--like like.nrrd -t shift.tfm").voxels, [[2, 3, 0]])


def test_an_npy_field_follows_the_layout(voxwarp):
    np.save("in.npy", np.uint8([[1, 2], [3, 4], [5, 6]]))
    np.save("field.npy", np.tile(np.float32([1, 0]), (3, 2, 1)))
    voxwarp("resample", "in.npy", "out.npy", "-t", "field.npy", "--layout", "xy")
    assert_array_equal(np.load("out.npy"), [[3, 4], [5, 6], [0, 0]])


def test_frame_transforms_act_last(onto_mni):
    flags = "--frame-transforms motion.tfm -t 1Warp.nii.gz -t 0Affine.mat --interp cubic"
    bold = sitk.ReadImage("bold.nii")
    expected = [
        by_itk(bold[..., frame], [*REGISTRATION, frame_motion(frame)], sitk.sitkBSpline)
        for frame in range(3)
    ]
    assert_close(onto_mni("bold.nii", flags), expected)


def test_a_series_keeps_its_time_step(onto_mni):
    onto_mni("bold.nii", "")
    result = sitk.ReadImage("out.nii")
    assert (result.GetSize()[3], result.GetSpacing()[3]) == (3, pytest.approx(2.2))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("-t missing.mat", "no such file"),
        ("-t cut.mat", "truncated"),
        ("-t t1.nii", "no displacement field"),
        ("-t plane.mat", "this transform is 2D"),
        ("-t motion.tfm", "--frame-transforms"),
        ("--frame-transforms motion.tfm", "transforms: 3, frames: 1"),
        ("--frame-transforms spline.tfm", "linear"),
    ],
)
def test_a_wrong_file_fails_the_job(refusal, flags, said):
    Path("cut.mat").write_bytes(Path("0Affine.mat").read_bytes()[:100])
    message = refusal(f"resample t1.nii out.nii {flags}", status=1)
    assert flags.split()[1] in message
    assert said in message


def peak_memory(command):
    """In bytes. A process inherits its parent's peak, so a small one starts the command."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
    return 1024 * int(
        subprocess.check_output([sys.executable, "-S", "-c", script, *command], env=env)
    )


@pytest.mark.parametrize(
    "words",
    [
        "resample long.nii out.nii -t 1Warp.nii.gz --frame-transforms long.tfm",
        "ants -e 3 -i long.nii -r long.nii -o out.nii -t 1Warp.nii.gz --float",
    ],
    ids=["resample", "ants"],
)
def test_memory_does_not_grow_with_the_frames(build_dir, words):
    frame_bytes, few, many = 4 * 64**3, 16, 64

    def peak_bytes(frames):
        sitk.WriteImage(sitk.Image((64, 64, 64, frames), sitk.sitkFloat32), "long.nii")
        write_list(Path("long.tfm"), [frame_motion(0)] * frames)
        return peak_memory([build_dir / "bin" / "voxwarp", *words.split(), "--device", "cpu"])

    assert peak_bytes(many) - peak_bytes(few) < (many - few) * frame_bytes / 4
