"""Every public transform in the corpus is applied rightly or refused by name."""

import numpy as np
import pytest
import SimpleITK as sitk
from probes import field_transform, map_with_itk, scattered, write_text

IN_ITK_FILES = [
    "transforms/reg_0GenericAffine.mat",
    "transforms/fmap_atlas_2_MNI152NLin2009cAsym_affine.mat",
    "transforms/from-scanner_to-bold_mode-image.tfm",
    "transforms/affine-antsComposite.h5",
    "transforms/BSplineLinearCompositeTransform.h5",
    "real/reg_head_ct_2d_elastix/itk_composite_transform.h5",
]
FIELDS = ["transforms/deform2x2x2_ras.nrrd", "real/reg_spine_itk_warp/warp_t22mt1.nii.gz"]
LISTS = {"transforms/itktflist.tfm": 9, "transforms/rotationAndAffine.tfm": 2}
OF_ELASTIX = "transforms/transformparameters.3DCT_lung.affine.txt"  # see test_transformix.py
FOREIGN = {
    "real/reg_brain_fsl/src2ref.mat": "FLIRT",
    "real/reg_brain_fsl/displacementfield.nii.gz": "moving=IMAGE",
}
WITH_BULK = "transforms/Bspline-f-m.tfm"
THIN_PLATE = "transforms/TpsTransform.h5"  # in test_slicer.py

pytestmark = pytest.mark.usefixtures("hdf5")


def members_of(path, scratch, names):
    """Each entry of a text file, as SimpleITK reads it alone and with its class renamed."""
    fields = [line.split(":")[1].split() for line in path.read_text().splitlines() if ":" in line]
    for (type_name,), parameters, fixed in zip(*[iter(fields)] * 3, strict=True):
        entry = (type_name.replace(*names), parameters, fixed)
        yield sitk.ReadTransform(str(write_text(scratch / "member.tfm", [entry])))


def test_none_is_left_out(corpus):
    names = {f"transforms/{path.name}" for path in (corpus / "transforms").iterdir()}
    assert names <= {*IN_ITK_FILES, *FIELDS, *LISTS, *FOREIGN, WITH_BULK, THIN_PLATE, OF_ELASTIX}


@pytest.mark.parametrize("name", IN_ITK_FILES)
def test_itk_file(probe, corpus, name):
    expected = sitk.ReadTransform(str(corpus / name))
    ndim = expected.GetDimension()
    probe.assert_maps(corpus / name, expected, scattered(ndim, 130, 128 if ndim == 2 else 0))


@pytest.mark.parametrize("name", FIELDS)
def test_field(probe, corpus, name):
    field = sitk.ReadImage(str(corpus / name))
    indices = (scattered(3, 0.6, 0.5) * field.GetSize() - 0.5).tolist()
    points = np.array([field.TransformContinuousIndexToPhysicalPoint(index) for index in indices])
    expected = map_with_itk(field_transform(field), points)
    # One field marks what lies outside with the largest float32, so the bound is relative too.
    np.testing.assert_allclose(probe.points(corpus / name, points), expected, rtol=1e-9, atol=1e-9)


def test_spline_with_a_bulk(probe, corpus, tmp_path):
    spline, bulk = members_of(corpus / WITH_BULK, tmp_path, ("BSplineDeformable", "BSpline"))
    points = scattered(3, 130)
    displacements = map_with_itk(spline, points) - points
    assert 20 < np.count_nonzero(displacements[:, 0]) < len(points)
    expected = map_with_itk(bulk, points) + displacements
    np.testing.assert_allclose(
        probe.points(corpus / WITH_BULK, points), expected, rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("name", LISTS)
def test_list(probe, corpus, tmp_path, name):
    assert "`frame_transforms`" in probe.refusal(corpus / name)
    frames, points = probe.frames(corpus / name), scattered(3)
    assert len(frames) == LISTS[name]
    members = members_of(corpus / name, tmp_path, ("Rigid3D", "Affine"))
    for rows, member in zip(frames, members, strict=True):
        found = points @ rows[:, :3].T + rows[:, 3]
        np.testing.assert_allclose(found, map_with_itk(member, points), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign(probe, corpus, name):
    assert FOREIGN[name] in probe.refusal(corpus / name).removeprefix(str(corpus / name))
