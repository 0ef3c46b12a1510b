"""DICOM files for tests, made with pydicom."""

import shutil
import struct
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
import voxwarp as vw
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from voxwarp._core._metadata import keys_of

SERIES = uid.generate_uid(entropy_srcs=["series"])
VOLUME = np.random.default_rng(0).integers(0, 4096, (5, 36, 40), "uint16")

# The columns are x, y and their normal.
TURN = np.array([[0.36, 0.48, -0.8], [-0.8, 0.6, 0.0], [0.48, 0.64, 0.6]])
ORIGIN = np.array([-10.5, 20.25, 30.0])
SPACING = (0.5, 0.75, 2.5)
COLOURS = "Red", "Green", "Blue"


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


def picture(pixels=VOLUME[0], model="MONOCHROME2", **tags):
    """One of a modality that measures nothing."""
    usual = {"Modality": "CR", "SOPClassUID": uid.ComputedRadiographyImageStorage}
    return dataset(pixels, model, **usual | tags)


def mr(pixels, **tags):
    """With what dcm2niix needs."""
    usual = {"Modality": "MR", "SOPClassUID": uid.MRImageStorage, "StudyInstanceUID": "1.2.4"}
    usual |= {"StudyDate": "20200101", "StudyTime": "120000", "SliceThickness": 2}
    usual |= {"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"], "SpacingBetweenSlices": 2.5}
    return dataset(pixels, bits=12, **usual | {"Manufacturer": "SIEMENS"} | tags)


def add_private(made, group, creator, elements):
    block = made.private_block(group, creator, create=True)
    for offset, (vr, value) in elements.items():
        block.add_new(offset, vr, value)
    return made


def enhanced(heights, groups=lambda z: {}):
    """The tags of a file with a frame at each height, and any other groups for frame z."""

    def own(z, height):
        position = item(ImagePositionPatient=ORIGIN + height * TURN[:, 2])
        return item(PlanePositionSequence=[position], **groups(z))

    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=TURN[:, :2].T.ravel())],
        PixelMeasuresSequence=[item(PixelSpacing=[0.75, 0.5])],
    )
    return {
        "PixelSpacing": None,
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": [own(*pair) for pair in enumerate(heights)],
    }


def mapping(slope=None, intercept=0.0, span=(0, 4095), unit="ms", table=None):
    code = item(CodeValue=unit, CodingSchemeDesignator="UCUM", CodeMeaning=unit)
    made = item(MeasurementUnitsCodeSequence=[code], RealWorldValueLUTData=table)
    if slope is not None:
        made.RealWorldValueSlope, made.RealWorldValueIntercept = slope, intercept
    for end, value in zip(["First", "Last"], span, strict=True):
        made.add_new(f"RealWorldValue{end}ValueMapped", "SS" if span[0] < 0 else "US", value)
    return made


def padded(made, value, limit=None):
    for keyword, each in ("PixelPaddingValue", value), ("PixelPaddingRangeLimit", limit):
        if each is not None:
            made.add_new(keyword, "SS" if each < 0 else "US", each)
    return made


def indexed(indices, descriptor, data, prefix="", colours=COLOURS, model="PALETTE COLOR"):
    made = picture(indices, model)
    for colour, column in zip(colours, data, strict=True):
        made.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", descriptor)
        made.add_new(f"{prefix}{colour}PaletteColorLookupTableData", "OW", column.tobytes())
    return made


def tiled(volume, down, across=3):
    tiles = np.zeros((down * across, 6, 8), "uint16")
    tiles[: len(volume)] = volume
    return tiles.reshape(down, across, 6, 8).swapaxes(1, 2).reshape(down * 6, across * 8)


def csa(**entries):
    data = b"SV10\4\3\2\1" + struct.pack("<2I", len(entries), 77)
    for name, numbers in entries.items():
        data += struct.pack("<64si4s3i", name.encode(), len(numbers), b"FD", 4, 6, 77)
        for text in [f"{number} \0".encode() for number in numbers] + [b""] * (6 - len(numbers)):
            data += struct.pack("<4i", len(text), len(text), 77, len(text))
            data += text + bytes(-len(text) % 4)
    return data


def siemens(volume, normal=None, protocol_slice=0, **tags):
    usual = place(0) | {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"], "InstanceNumber": 1}
    made = mr(tiled(volume, 3), **usual | tags)
    if normal is None:
        return add_private(made, 0x0019, "SIEMENS MR HEADER", {0x0A: ("US", len(volume))})
    stated = {"NumberOfImagesInMosaic": [len(volume)], "SliceNormalVector": list(normal)}
    header = csa(**stated, ProtocolSliceNumber=[protocol_slice])
    return add_private(made, 0x0029, "SIEMENS CSA HEADER", {0x10: ("OB", header)})


def segmentation(masks, numbers, heights, kind="BINARY", gap=0, **tags):
    """With no more than is needed to understand it. `gap` bits follow each frame."""

    def groups(z):
        return {"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=numbers[z])]}

    segments = [item(SegmentNumber=number) for number in sorted(set(numbers))]
    usual = {"Modality": "SEG", "SOPClassUID": uid.SegmentationStorage, "SegmentationType": kind}
    made = dataset(
        masks.astype("u1"), SegmentSequence=segments, **usual | enhanced(heights, groups) | tags
    )
    made.BitsAllocated, made.BitsStored, made.HighBit = 1, 1, 0
    bits = np.pad(masks.reshape(len(masks), -1), [(0, 0), (0, gap)])
    made.PixelData = pydicom.pixels.pack_bits(bits.ravel())
    return made


def assert_is(image, array, spacing=SPACING, origin=ORIGIN, direction=TURN):
    np.testing.assert_array_equal(image.array, array, strict=True)
    np.testing.assert_allclose(image.spacing, spacing, rtol=1e-6)
    np.testing.assert_allclose(image.origin, origin, atol=1e-6)
    np.testing.assert_allclose(image.direction, direction, atol=1e-6)
    assert image.unit == "mm"


def complaint(path, **keywords):
    with pytest.raises(OSError, match="; ") as raised:
        vw.read(path, **keywords)
    assert str(raised.value).startswith(f"{path}: ")
    assert "\n" not in str(raised.value)
    return str(raised.value)


def keys_in(image):
    return keys_of(image._metadata.of_values)


def assert_as_dcm2niix(folder):
    """The same values at the same places. Volumes that it writes apart follow each other."""
    if not shutil.which("dcm2niix"):
        pytest.skip("dcm2niix is not installed")
    image, out = vw.read(folder), folder.with_name(f"{folder.name}-nifti")
    out.mkdir()
    subprocess.run(
        ["dcm2niix", "-z", "n", "-f", "a", "-o", out, folder], check=True, capture_output=True
    )
    vw.write(out.with_suffix(".nii"), image)
    ours = nib.as_closest_canonical(nib.load(out.with_suffix(".nii")))
    theirs = [nib.as_closest_canonical(nib.load(name)) for name in sorted(out.glob("*.nii"))]
    volumes = [each.get_fdata().reshape(*each.shape[:3], -1) for each in (ours, *theirs)]
    np.testing.assert_allclose(volumes[0], np.concatenate(volumes[1:], 3), rtol=1e-6)
    np.testing.assert_allclose(ours.affine, theirs[0].affine, atol=1e-3)
    return image
