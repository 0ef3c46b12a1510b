"""DICOM files for tests, made with pydicom."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

SERIES = uid.generate_uid(entropy_srcs=["series"])
VOLUME = np.random.default_rng(0).integers(0, 4096, (5, 36, 40), "uint16")

# The columns are x, y and their normal.
TURN = np.array([[0.36, 0.48, -0.8], [-0.8, 0.6, 0.0], [0.48, 0.64, 0.6]])
ORIGIN = np.array([-10.5, 20.25, 30.0])
SPACING = (0.5, 0.75, 2.5)


def sample(name):
    """One of the files that come with pydicom."""
    return Path(pydicom.__file__).parent / "data" / "test_files" / name


def item(**tags):
    """A tag of None is left out."""
    made = Dataset()
    for keyword, value in tags.items():
        if value is not None:
            setattr(
                made, keyword, np.round(value, 8).tolist() if type(value) is np.ndarray else value
            )
    return made


def dataset(pixels, model="MONOCHROME2", bits=None, syntax=uid.ExplicitVRLittleEndian, **tags):
    usual = {"SOPClassUID": uid.CTImageStorage, "SeriesInstanceUID": SERIES, "SeriesNumber": 2}
    made = item(**usual | {"Modality": "CT", "PixelSpacing": [SPACING[1], SPACING[0]]} | tags)
    made.file_meta = FileMetaDataset()
    made.set_pixel_data(pixels, model, bits or 8 * pixels.itemsize)
    if syntax.is_compressed:
        made.compress(syntax)
    made.file_meta.TransferSyntaxUID = syntax
    return made


def save(path, made):
    made.save_as(path, enforce_file_format=True)
    return path


def place(height, step=TURN[:, 2]):
    return {
        "ImagePositionPatient": ORIGIN + height * np.array(step),
        "ImageOrientationPatient": TURN[:, :2].T.ravel(),
    }


def write_series(folder, heights=(0, 2.5, 5, 7.5, 10), step=TURN[:, 2], prefix="", **keywords):
    """Neither the names nor the instance numbers follow the positions."""
    folder.mkdir(exist_ok=True)
    for z, height in enumerate(heights):
        made = dataset(VOLUME[z], InstanceNumber=2 * z % 5, **place(height, step) | keywords)
        save(folder / f"{prefix}IM{3 * z % 5}", made)
    return folder
