"""Displacement fields in image files."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from probes import field_transform, scattered, some_field


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["a.nii.gz", "a.img", "a.nrrd", "a.mhd"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_field_as_itk_writes_it(probe, tmp_path, ndim, name, dtype):
    sitk.WriteImage(some_field(ndim, dtype), str(tmp_path / name))
    expected = field_transform(sitk.ReadImage(str(tmp_path / name)))
    probe.assert_maps(tmp_path / name, expected, scattered(ndim))


@pytest.mark.parametrize(("ndim", "dtype"), [(2, np.float32), (3, np.float64), (3, np.int16)])
def test_array_has_its_vectors_last(probe, tmp_path, ndim, dtype):
    values = sitk.GetArrayFromImage(some_field(ndim, dtype))
    np.save(tmp_path / "a.npy", values)
    expected = field_transform(sitk.GetImageFromArray(values, isVector=True))
    probe.assert_maps(tmp_path / "a.npy", expected, scattered(ndim, reach=3, centre=2))


def write_nifti(path, values, intent, name="", z=0):
    """On a grid with unit spacing whose axes are those of LPS."""
    affine = np.diag([-1.0, -1, 1, 1])
    affine[2, 3] = z
    image = nibabel.Nifti1Image(values, affine)
    image.header["intent_code"], image.header["intent_name"] = intent, name
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize(("intent", "signs"), [(1007, (1, 1, 1)), (1006, (-1, -1, 1))])
@pytest.mark.parametrize(("ndim", "slices", "z"), [(3, 4, 0), (3, 1, 0), (2, 1, 0), (2, 1, 7)])
def test_nifti_intent_and_slices(probe, tmp_path, intent, signs, ndim, slices, z):
    values = np.random.default_rng(1).uniform(-1, 1, (3, 2, slices, 1, ndim)).astype(np.float32)
    path = write_nifti(tmp_path / "a.nii", values, intent, z=z)
    points = np.argwhere(values[..., 0, 0])[:, :ndim].astype(float)
    expected = points + values.reshape(-1, ndim) * signs[:ndim]
    np.testing.assert_allclose(probe.points(path, points), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "intent", "name", "words"),
    [
        ((2, 2, 2, 3), 2006, "", "moving=IMAGE"),
        ((2, 2, 2, 3), 2008, "", "cosine coefficients"),
        ((2, 2, 2), 2016, "", "topup"),
        ((2, 2, 2, 3), 0, "", "positions: ("),
        ((2, 2, 2, 1, 3), 0, "", "the intent code is 0"),
        ((2, 2, 2, 4, 3), 1007, "", "frames 4"),
        ((2, 2, 2, 1, 2), 1007, "", "axes 3, components 2"),
        ((2, 2, 2), 0, "", "an image, but no displacement field"),
    ],
)
def test_other_niftis_are_named(probe, tmp_path, shape, intent, name, words):
    path = write_nifti(tmp_path / "a.nii.gz", np.ones(shape, np.float32), intent, name)
    assert words in probe.refusal(path)


def test_colours_and_cut_fields_are_refused(probe, tmp_path):
    path = tmp_path / "a.mha"
    sitk.WriteImage(sitk.Image((2, 2, 2), sitk.sitkVectorUInt8), str(path))
    assert "colours" in probe.refusal(path)
    path = tmp_path / "a.nii.gz"
    sitk.WriteImage(sitk.Expand(some_field(3), (2, 2, 2)), str(path))
    path.write_bytes(path.read_bytes()[:-20])
    assert "truncated" in probe.refusal(path)
