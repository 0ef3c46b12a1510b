"""SPM's deformations and other fields of positions, against nitransforms and mrtransform."""

import nibabel as nib
import numpy as np
import pytest
from scan_pairs import LPS_FROM_RAS, Pair, as_frames, indices, placed, save, waves

# As the Deformations utility, Segment and Shoot mark them.
MARKS = [
    {"intent_code": 1007, "intent_name": "Mapping", "descrip": "Deformation field"},
    {"descrip": "Deformation"},
    {"descrip": "Inverse Deformation"},
    {"descrip": "Deformation (templ. to. ind.)"},
]


def positions(shape, affine):
    turn = placed((1, 1, 1), (4, -6, 9), (1.05, 0.95, 1), (2, 3, -1))
    return nib.affines.apply_affine(turn @ affine, indices(shape)) + waves(shape)


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize("handedness", [1, -1])
def test_points_as_nitransforms(probe, tmp_path, handedness, marks):
    nonlinear = pytest.importorskip("nitransforms.nonlinear")
    affine = placed((6, 7, 8), (8, -5, 12), (20 * handedness, 21, 22), (3, -10, 8))
    values = np.float32(positions((6, 7, 8), affine))
    path = save(tmp_path / "y_a.nii", values[..., None, :], affine, **marks)
    nodes = nib.affines.apply_affine(nib.load(path).affine, indices((6, 7, 8))).reshape(-1, 3)
    field = nib.Nifti1Image(values, nib.load(path).affine)
    expected = nonlinear.DenseFieldTransform(field, is_deltas=False).map(nodes)
    mapped = probe.points(path, nodes * (-1, -1, 1)) * (-1, -1, 1)
    np.testing.assert_allclose(mapped, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("images", ["moving", "reference", "aligned"])
def test_as_mrtransform(tmp_path, voxwarp, images):
    """The field is coarser than the output. SPM's coregistration leaves two forms that differ."""
    pair = Pair.make(tmp_path, voxwarp, images, aligned=images == "aligned")
    shape = (20, 24, 20)
    affine = placed(shape, (-3, 2, 6), (-12, 12, 12), (3, -10, 8))
    values = positions(shape, affine)
    save(pair / "y_a.nii", values[..., None, :], affine, qform=np.eye(4), descrip="Deformation")
    save(pair / "bare.nii", values, affine)
    # On another grid mrtransform would interpolate the field by cubics.
    pair.run(
        "mrtransform bare.nii -template reference.nii -interp linear -oversample 1 on_grid.nii",
        "mrtransform series.nii -warp on_grid.nii -interp linear -strides reference.nii theirs.nii",
    )
    for name in "y_a.nii", "positions:y_a.nii", "positions:bare.nii":
        pair.assert_same(pair.resample(f"-t {name}"), as_frames(pair / "theirs.nii"))


def tiny(path, **fields):
    values = indices((3, 3, 3))[..., None, :] * (-1, -1, 1) + 0.25
    values[2, 2, 2] = np.nan
    return save(path, values, LPS_FROM_RAS, **fields)


def test_undefined_at_nan_and_beyond_the_grid(probe, tmp_path):
    points = np.array([[0.0, 0, 1], [2, 2, 2], [5, 0, 0]])
    mapped = probe.points(tiny(tmp_path / "y_a.nii", descrip="Deformation"), points)
    np.testing.assert_allclose(mapped[0], [-0.25, -0.25, 1.25], rtol=0, atol=1e-6)
    assert np.isnan(mapped[1:]).any(1).all()


def test_an_intent_of_displacements_outweighs_the_description(probe, tmp_path):
    path = tiny(tmp_path / "y_a.nii", descrip="Deformation", intent_code=1007)
    assert probe.points(path, np.array([[0.0, 0, 1]])).tolist() == [[0.25, 0.25, 2.25]]


def test_a_copy_of_a_described_deformation_is_still_one(probe, voxwarp, tmp_path):
    path = tiny(tmp_path / "y_a.nii", descrip="Deformation")
    voxwarp("convert", path, tmp_path / "y_a.nii.gz")
    mapped = probe.points(tmp_path / "y_a.nii.gz", np.array([[0.0, 0, 1]]))
    np.testing.assert_allclose(mapped[0], [-0.25, -0.25, 1.25], rtol=0, atol=1e-6)
    voxwarp("convert", path, tmp_path / "y_a.nrrd")
    assert "intent name Mapping marks a field" in probe.refusal(tmp_path / "y_a.nrrd")


@pytest.mark.parametrize("name", ["Mapping", "NREG_TRANS"])
def test_a_converted_field_is_not_taken_for_displacements(probe, voxwarp, tmp_path, name):
    voxwarp("convert", tiny(tmp_path / "a.nii", intent_name=name), tmp_path / "a.nrrd")
    assert f"intent name {name} marks a field" in probe.refusal(tmp_path / "a.nrrd")


def test_refusals(tmp_path, voxwarp):
    pair = Pair.make(tmp_path, voxwarp, "moving")
    tiny(pair / "y_a.nii", descrip="Deformation")
    tiny(pair / "ras.nii", intent_code=1006)
    nib.save(nib.Nifti1Image(np.ones((3, 3, 3), np.float32), None), pair / "nowhere.nii")
    for flags, image, words in [
        ("-t positions:ras.nii", "moving.nii", "ras.nii: the intent code 1006 means displacements"),
        ("-t positions:moving.nii", "moving.nii", "moving.nii: this is an image, but no field"),
        ("-t afni:y_a.nii", "moving.nii", "y_a.nii: the file says that it is a deformation of SPM"),
        ("-t y_a.nii", "nowhere.nii", "y_a.nii: the moving image states no orientation"),
    ]:
        assert words in pair.resample(flags, image, status=1)


def transform_seeds(folder):
    for marks in MARKS[:2]:
        yield tiny(folder / "a.nii", **marks).read_bytes()
