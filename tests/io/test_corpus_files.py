"""Every public file in the corpus is read rightly or refused by name."""

import os
from pathlib import Path

import nrrd
import numpy as np
import pytest
from volumes import Volume, assert_same, read_with_itk, read_with_nibabel

IMAGES = (".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".npy")
FOREIGN = {".dcm": "DICOM", ".h5": "HDF5"}
FOREIGN |= {".tfm": "transform", ".txt": "text", "_bz2.nrrd": "bzip2", "ct_no_extension": "DICOM"}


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


def read_picture(path):
    return Volume(np.load(path)[None, None, ..., None], np.eye(2, 3))


# The files that ITK refuses or misreads.
OTHER_READERS = {
    "small_time.nrrd": read_time_series,
    "test_helix.nrrd": read_tensors,
    "chessboard_GRAY_U8.npy": read_picture,
    "example_nifti2.nii.gz": read_with_nibabel,
    "S0_10slices.nii.gz": read_with_nibabel,
    "resampled_anat_moved.nii": read_with_nibabel,
}


@pytest.mark.parametrize("name", names_ending(IMAGES, but=tuple(FOREIGN)))
def test_image(corpus, read, name):
    path = corpus / name
    assert_same(read(path), OTHER_READERS.get(path.name, read_with_itk)(path))


@pytest.mark.parametrize("ending", FOREIGN)
def test_foreign_files(corpus, voxwarp, ending):
    names = names_ending(ending)
    assert names
    for name in names:
        (line,) = voxwarp("info", corpus / name, status=1).stderr.splitlines()
        assert FOREIGN[ending] in line.split(name)[1]
