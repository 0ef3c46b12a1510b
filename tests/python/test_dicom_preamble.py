"""A DICOM file is known by its elements, whatever precedes them."""

import gzip
import io

import numpy as np
import pytest
import voxwarp as vw
from dicom_files import VOLUME, dataset, place
from pydicom import uid

PREAMBLES = [
    (348).to_bytes(4, "little"),
    (540).to_bytes(4, "big"),
    b"NRRD0004\n",
    b"\x93NUMPY\1\0",
    b"\x89PNG\r\n\x1a\n",
    b"II*\0",
    b"ObjectType = Image\n",
    b"\x1f\x8b\x08",
    b"BZh9",
]


def encoded(syntax=uid.ExplicitVRLittleEndian):
    made, file = dataset(VOLUME[0], syntax=syntax, **place(0)), io.BytesIO()
    if not syntax.is_little_endian:
        made.PixelData = VOLUME[0].astype(">u2").tobytes()
    made.save_as(file, enforce_file_format=True)
    return file.getvalue()


def check(voxwarp, folder, content):
    (folder / "slice").write_bytes(content)
    for path in folder / "slice", folder:
        np.testing.assert_array_equal(vw.read(path).array, VOLUME[:1])
    assert "voxwarp[dicom]" in voxwarp("info", folder / "slice", status=1).stderr


@pytest.mark.parametrize("start", PREAMBLES)
def test_a_preamble_that_starts_as_another_format(voxwarp, tmp_path, start):
    check(voxwarp, tmp_path, start.ljust(128, b"\0") + encoded()[128:])


@pytest.mark.parametrize("starts_at", ["DICM", "the file's elements", "the data set"])
@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
)
def test_no_preamble(voxwarp, tmp_path, syntax, starts_at):
    whole = encoded(syntax)
    data_set = 144 + int.from_bytes(whole[140:144], "little")
    start = {"DICM": 128, "the file's elements": 132, "the data set": data_set}[starts_at]
    check(voxwarp, tmp_path, whole[start:])


def test_a_gzipped_file_must_be_unpacked(tmp_path):
    (tmp_path / "a.dcm.gz").write_bytes(gzip.compress(encoded()))
    with pytest.raises(OSError, match=r"a DICOM file inside gzip.*; unpack"):
        vw.read(tmp_path / "a.dcm.gz")
