"""Other people's transforms and registrations: each is applied as ITK does, or refused by name."""

from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from registration import image_about_zero, itk_resample, itk_transform, voxels_of
from scans import assert_close

APPLIED = [
    "BSplineLinearCompositeTransform.h5",
    "affine-antsComposite.h5",
    "deform2x2x2_ras.nrrd",
    "fmap_atlas_2_MNI152NLin2009cAsym_affine.mat",
    "from-scanner_to-bold_mode-image.tfm",
    "reg_0GenericAffine.mat",
]
WITH_BULK, LIST = "Bspline-f-m.tfm", "itktflist.tfm"
THIN_PLATE = "TpsTransform.h5"  # SimpleITK cannot read it; see tests/io/test_slicer.py
OF_ELASTIX = "transformparameters.3DCT_lung.affine.txt"  # see tests/io/test_transformix.py
REFUSED = {
    "transforms/itktflist.tfm": "--frame-transforms",
    "transforms/rotationAndAffine.tfm": "--frame-transforms",
    "real/reg_brain_fsl/src2ref.mat": "FLIRT",
}


@pytest.fixture
def head():
    """Coarse noise that covers any head, saved as in.nrrd."""
    image = image_about_zero(np.random.default_rng(3).uniform(1, 2, (20,) * 3), (20, 20, 20), 10)
    sitk.WriteImage(image, "in.nrrd")
    return image


def members_of(path):
    """The entries of a text file, read by ITK one by one. A legacy spline is read as today's."""
    for entry in path.read_text().replace("BSplineDeformable", "BSpline").split("Transform: ")[1:]:
        Path("member.tfm").write_text(f"#Insight Transform File V1.0\nTransform: {entry}")
        yield sitk.ReadTransform("member.tfm")


def test_no_transform_file_is_left_out(corpus):
    refused = {name.removeprefix("transforms/") for name in REFUSED}
    present = {path.name for path in (corpus / "transforms").iterdir()}
    assert present <= {*APPLIED, WITH_BULK, THIN_PLATE, OF_ELASTIX, *refused}


@pytest.mark.parametrize("name", APPLIED)
def test_a_transform_is_applied(voxwarp, corpus, head, name):
    path = corpus / "transforms" / name
    voxwarp("resample", "in.nrrd", "out.nrrd", "-t", path)
    expected = itk_resample(head, head, [itk_transform(path)])
    assert np.any((expected != 0) & (np.abs(expected - voxels_of("in.nrrd")) > 0.01))
    assert_close(voxels_of("out.nrrd"), expected, 1e-11)


def test_a_legacy_spline_is_added_to_its_bulk(voxwarp, corpus, head):
    path = corpus / "transforms" / WITH_BULK
    voxwarp("resample", "in.nrrd", "out.nrrd", "-t", path)
    grid = head.GetSize(), head.GetOrigin(), head.GetSpacing(), head.GetDirection()
    spline, bulk = (
        sitk.TransformToDisplacementField(member, sitk.sitkVectorFloat64, *grid)
        for member in members_of(path)
    )
    assert sitk.GetArrayViewFromImage(spline).any()
    expected = itk_resample(head, head, [sitk.DisplacementFieldTransform(spline + bulk)])
    assert_close(voxels_of("out.nrrd"), expected, 1e-11)


def test_a_list_moves_each_frame(voxwarp, corpus, head):
    path = corpus / "transforms" / LIST
    expected = [itk_resample(head, head, [member]) for member in members_of(path)]
    sitk.WriteImage(sitk.JoinSeries([head] * len(expected)), "series.nrrd")
    voxwarp("resample", "series.nrrd", "out.nrrd", "--frame-transforms", path, "--interp", "linear")
    assert_close(voxels_of("out.nrrd"), expected, 1e-11)


@pytest.mark.parametrize(("name", "said"), REFUSED.items())
def test_a_transform_is_refused_by_name(refusal, corpus, head, name, said):
    message = refusal(f"resample in.nrrd out.nrrd -t {corpus / name}", status=1)
    assert said in message.split(name)[1]


@pytest.mark.parametrize(
    ("folder", "moving", "fixed", "transform"),
    [
        ("reg_spine_itk_warp", "moving_t2.nii.gz", "fixed_mt1.nii.gz", "warp_t22mt1.nii.gz"),
        (
            "reg_head_ct_2d_elastix",
            "CT_2D_head_moving.mha",
            "CT_2D_head_fixed.mha",
            "itk_composite_transform.h5",
        ),
    ],
)
def test_a_registration_is_applied(voxwarp, corpus, folder, moving, fixed, transform):
    moving, fixed, transform = (corpus / "real" / folder / f for f in (moving, fixed, transform))
    like = sitk.ReadImage(fixed)
    expected = itk_resample(sitk.ReadImage(moving), like, [itk_transform(transform)])
    flags = "--interp", "linear", "--type", "float32"
    voxwarp("resample", moving, "out.nrrd", "--like", fixed, "-t", transform, *flags)
    assert_close(voxels_of("out.nrrd"), expected)
    ndim = like.GetDimension()
    voxwarp("ants", "-d", ndim, "-i", moving, "-r", fixed, "-t", transform, "-o", "out.nrrd")
    assert_close(voxels_of("out.nrrd"), expected)
