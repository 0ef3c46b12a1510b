"""Every public file in the corpus is read rightly or refused by name."""

import os
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pytest
from volumes import Volume, assert_same, read_with_itk, read_with_nibabel

IMAGES = (".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".npy")
FOREIGN = {".dcm": "DICOM", ".h5": "HDF5"}
FOREIGN |= {".tfm": "transform", ".txt": "text", "ct_no_extension": "DICOM"}


def names_ending(endings, but=()):
    """Without a corpus there is one case, for the fixture to skip."""
    folder = os.environ.get("VOXWARP_CORPUS")
    if not folder:
        return ["absent"]
    names = sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))
    return [name for name in names if name.endswith(endings) and not name.endswith(but)]


def read_time_series(path):
    values, _ = nrrd.read(str(path))
    return Volume(values.T[..., None], np.eye(3, 4))


def read_tensors(path):
    values, header = nrrd.read(str(path))
    ras = np.column_stack([*header["space directions"][1:], header["space origin"]])
    return Volume(values.T[None], np.diag([-1, -1, 1]) @ ras)


def read_bzip2(path):
    ball = read_with_itk(path.with_name("BallBinary30x30x30.nhdr"))
    return Volume(nrrd.read(str(path))[0].T[None, ..., None], ball.matrix)


def read_picture(path):
    return Volume(np.load(path)[None, None, ..., None], np.eye(2, 3))


# The files that ITK refuses or misreads.
OTHER_READERS = {
    "BallBinary30x30x30_bz2.nrrd": read_bzip2,
    "small_time.nrrd": read_time_series,
    "test_helix.nrrd": read_tensors,
    "chessboard_GRAY_U8.npy": read_picture,
    "example_nifti2.nii.gz": read_with_nibabel,
    "S0_10slices.nii.gz": read_with_nibabel,
    "resampled_anat_moved.nii": read_with_nibabel,
}


@pytest.mark.parametrize("name", names_ending(IMAGES, but=tuple(FOREIGN)))
def test_image(corpus, read, request, name):
    path = corpus / name
    if "bz2" in name:
        request.getfixturevalue("bzip2")
    assert_same(read(path), OTHER_READERS.get(path.name, read_with_itk)(path))


def test_the_sheared_form_of_a_tilted_scan(corpus, voxwarp, read):
    path = corpus / "nifti/shear.nii.gz"
    assert "--nifti-form" in voxwarp("info", path).stderr
    found = read(path, "--nifti-form", "sform").matrix
    np.testing.assert_allclose(found, read_with_nibabel(path).matrix, atol=1e-5)


@pytest.mark.parametrize("name", names_ending((".nrrd", ".nhdr"), but="_bz2.nrrd"))
def test_nrrd_keys_survive(corpus, voxwarp, tmp_path, name):
    assert not voxwarp("convert", corpus / name, tmp_path / "out.nrrd").stderr
    before, after = (nrrd.read_header(str(path)) for path in (corpus / name, tmp_path / "out.nrrd"))
    header = (corpus / name).read_bytes().split(b"\n\n")[0].decode()
    keys = [line.split(":=")[0] for line in header.splitlines() if ":=" in line]
    stated_anew = ("ITK_InputFilterName", "NRRD_")
    for key in ["content", "sample units", *keys]:
        assert key.startswith(stated_anew) or after.get(key) == before.get(key)
    assert after["sizes"].prod() == before["sizes"].prod()


@pytest.mark.parametrize("name", names_ending((".nii", ".nii.gz", ".hdr")))
def test_nifti_fields_survive(corpus, voxwarp, tmp_path, name):
    assert "cannot hold" not in voxwarp("convert", corpus / name, tmp_path / "out.nii").stderr
    before, after = nib.load(corpus / name).header, nib.load(tmp_path / "out.nii").header
    assert after.get_intent() == before.get_intent()
    assert after.extensions == before.extensions
    assert after["descrip"].item() == before["descrip"].item().split(b"\0")[0]
    assert (after["cal_max"], after["dim_info"]) == (before["cal_max"], before["dim_info"])


@pytest.mark.parametrize("ending", FOREIGN)
def test_foreign_files(corpus, voxwarp, ending):
    names = names_ending(ending)
    assert names
    for name in names:
        (line,) = voxwarp("info", corpus / name, status=1).stderr.splitlines()
        assert FOREIGN[ending] in line.split(name)[1]
