"""DICOM series of several volumes, and mosaics."""

import gzip
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import voxwarp as vw
from dicom_files import (
    ORIGIN,
    TURN,
    add_private,
    assert_as_dcm2niix,
    assert_is,
    complaint,
    dataset,
    enhanced,
    item,
    keys_in,
    mr,
    place,
    save,
    siemens,
    tiled,
)
from numpy.testing import assert_array_equal
from pydicom import uid

pytestmark = pytest.mark.filterwarnings("error")

SERIES = np.random.default_rng(1).integers(0, 4096, (3, 5, 6, 8), "uint16")
SAGITTAL = [0, 1, 0, 0, 0, -1]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "series").mkdir()
    return tmp_path / "series"


def write_volumes(folder, tags_of, depth=3, change=lambda made, t: made):
    """Neither the names nor the instance numbers follow the volumes, unless `tags_of` says so."""
    for t, z in np.ndindex(3, depth):
        tags = {"InstanceNumber": (t + z) % 3 * depth + z + 1} | place(2.5 * z) | tags_of(t, z)
        save(folder / f"{2 * t % 3}{z}.dcm", change(mr(SERIES[t, z], **tags), t))
    return folder


def each(keyword, *values):
    return lambda t, z: {keyword: values[t]}


@pytest.mark.parametrize(
    ("tags_of", "time_step", "keys"),
    [
        (lambda t, z: {"TemporalPositionIdentifier": t + 1, "TemporalResolution": 1500}, 1.5, {}),
        (lambda t, z: {"AcquisitionNumber": t + 9, "RepetitionTime": 800}, 0.8, {}),
        (
            lambda t, z: {"AcquisitionNumber": t, "RepetitionTime": 4, "ScanningSequence": "GR"},
            0,
            {},
        ),
        (lambda t, z: {"InstanceNumber": 3 * t + z}, 0, {}),
        (lambda t, z: {"InstanceNumber": 3 * z + t}, 0, {}),
        (each("TriggerTime", 10, 50, 90), 0.04, {}),
        (each("AcquisitionTime", "095958.5", "100000.5", "100002.5"), 2, {}),
        (each("AcquisitionDateTime", "20200101235950", "20200102000000", "20200102000010"), 10, {}),
        (each("FrameReferenceTime", 5e3, 15e3, 60e3), 0, {"frame_times": "5 15 60"}),
        (each("EchoTime", 4.5, 9, 80), 0, {"frame_echo_times_ms": "4.5 9 80"}),
        (each("DiffusionBValue", 0, 50, 800), 0, {"frame_b_values": "0 50 800"}),
        (each("InversionTime", 90, 400, 1200), 0, {"frame_inversion_times_ms": "90 400 1200"}),
        (each("RepetitionTime", 80, 100, 900), 0, {"frame_repetition_times_ms": "80 100 900"}),
        (each("KVP", 80, 100, 140), 0, {"frame_kvp": "80 100 140"}),
        (each("FlipAngle", 2, 5, 15), 0, {"frame_flip_angles": "2 5 15"}),
        (each("AcquisitionTime", "235958", "000000", "000002"), 2, {}),
        (each("AcquisitionDateTime", "20200101235958", "20200101000000", "20200101000002"), 2, {}),
        (lambda t, z: {"InstanceNumber": z, "ContentTime": ["2359", "0000", "0001"][t]}, 0, {}),
    ],
    ids=range(18),
)
def test_repeated_positions_are_frames(folder, tags_of, time_step, keys):
    image = vw.read(write_volumes(folder, tags_of))
    assert_is(image, SERIES[:, :3])
    assert (image.layout, image.time_step or 0, keys_in(image)) == ("tzyx", time_step, keys)


def test_one_slice_over_time(folder):
    image = vw.read(write_volumes(folder, each("TriggerTime", 10, 50, 90), depth=1))
    assert_is(image, SERIES[:, :1])
    assert (image.time_step, image.time_origin) == (0.04, 0.01)


def test_magnitude_comes_before_phase(folder):
    types = [
        ["ORIGINAL", "PRIMARY", "M"],
        ["ORIGINAL", "PRIMARY", "P"],
        ["DERIVED", "PRIMARY", "ADC"],
    ]
    image = vw.read(write_volumes(folder, each("ImageType", *types)))
    assert_is(image, SERIES[:, :3])
    assert keys_in(image) == {"frame_image_types": " ".join(map("/".join, types))}

    def with_part(made, t):
        return add_private(made, 0x0043, "GEMS_PARM_01", {0x2F: ("SS", t)})

    tags = {"Manufacturer": "GE MEDICAL SYSTEMS", "ImageType": ["ORIGINAL", "PRIMARY"]}
    image = vw.read(write_volumes(folder, lambda t, z: tags, change=with_part))
    assert_is(image, SERIES[:, :3])
    assert keys_in(image)["frame_image_types"].endswith("/PHASE ORIGINAL/PRIMARY/REAL")


def test_diffusion_stays_in_the_order_of_acquisition(folder):
    def weighted(made, t):
        elements = {0x0C: ("IS", [1000, 0, 500][t]), 0x0E: ("FD", np.eye(3)[t].tolist())}
        return add_private(made, 0x0019, "SIEMENS MR HEADER", elements)

    write_volumes(folder, lambda t, z: {"InstanceNumber": 3 * t + z + 1}, change=weighted)
    image = vw.read(folder)
    assert_is(image, SERIES[:, :3])
    assert keys_in(image) == {"frame_b_values": "1000 0 500"}
    with pytest.warns(match="frame_b_values"):
        assert_as_dcm2niix(folder)


def test_echoes_over_time(folder):
    for e, t, z in np.ndindex(2, 2, 2):
        tags = {"EchoTime": 10 + 20 * e, "EchoNumbers": e + 1, "AcquisitionNumber": t + 1}
        tags |= {"InstanceNumber": 4 * t + 2 * e + z + 1, "AcquisitionTime": f"12000{t}"}
        save(folder / f"{t}{z}{e}.dcm", mr(SERIES[e, 2 * t + z], **tags | place(2.5 * z)))
    with pytest.warns(match="frame_echo_times_ms"):
        image = assert_as_dcm2niix(folder)
    assert (keys_in(image), image.time_step or 0) == ({"frame_echo_times_ms": "10 10 30 30"}, 0)


def test_enhanced_frames_follow_their_dimensions(tmp_path):
    order = np.random.default_rng(0).permutation([*np.ndindex(3, 5)]).tolist()

    def groups(frame):
        t, z = order[frame]
        stated = {
            "DimensionIndexValues": [1, z + 1, t + 1],
            "FrameAcquisitionDateTime": f"2020010112000{3 * t}",
        }
        return {"FrameContentSequence": [item(**stated)]}

    frames = np.array([SERIES[t, z] for t, z in order])
    image = vw.read(
        save(tmp_path / "a.dcm", mr(frames, **enhanced([2.5 * z for _, z in order], groups)))
    )
    assert_is(image, SERIES)
    assert image.time_step == 3


def test_an_enhanced_file_for_each_volume(folder):
    for t, volume in enumerate(SERIES):
        content = {"FrameContentSequence": [item(TemporalPositionIndex=t + 1)]}
        save(
            folder / f"{2 - t}.dcm",
            mr(volume, **enhanced(np.arange(5) * 2.5, lambda z, c=content: c)),
        )
    assert_is(vw.read(folder), SERIES)


def test_gated_and_dynamic_nuclear_medicine(tmp_path):
    def read(frames, **tags):
        usual = {"Modality": "NM", "SOPClassUID": uid.NuclearMedicineImageStorage}
        usual["FrameIncrementPointer"] = [key for key in tags if key.endswith("Vector")]
        usual["DetectorInformationSequence"] = [item(**place(0))]
        return vw.read(save(tmp_path / "a.dcm", dataset(frames, **usual | tags)))

    t, z = np.indices((3, 5)).reshape(2, -1)[:, ::-1] + 1
    gates = [item(DataInformationSequence=[item(FrameTime=125)])]
    tags = {"TimeSlotVector": t.tolist(), "SliceVector": z.tolist(), "SpacingBetweenSlices": 2.5}
    image = read(SERIES.reshape(15, 6, 8)[::-1].copy(), GatedInformationSequence=gates, **tags)
    assert_is(image, SERIES)
    assert image.time_step == 0.125

    image = read(SERIES[0, :4], EnergyWindowVector=[1, 2, 1, 2], DetectorVector=[1, 1, 2, 2])
    assert_is(image, SERIES[0, [0, 2, 1, 3]], (0.5, 0.75), (0, 0), np.eye(2))
    assert (image.layout, image.time_step or 0) == ("tyx", 0)

    phases = [
        item(ActualFrameDuration=ms, NumberOfFramesInPhase=n) for ms, n in [(1000, 2), (5000, 3)]
    ]
    tags = {"PhaseVector": [1, 1, 2, 2, 2], "TimeSliceVector": [1, 2, 1, 2, 3]}
    image = read(SERIES[0], PhaseInformationSequence=phases, **tags)
    assert_array_equal(image.array, SERIES[0])
    assert keys_in(image) == {"frame_times": "0 1 2 7 12"}


def test_duplicates_are_errors(folder):
    shutil.copy(write_volumes(folder, each("EchoTime", 1, 2, 3)) / "01.dcm", folder / "copy")
    assert "01.dcm and copy lie at the same place, and are copies" in complaint(folder)
    (folder / "copy").unlink()
    write_volumes(folder, lambda t, z: {"InstanceNumber": z})
    assert "their pixels differ, but no tag" in complaint(folder)
    for t, z in np.ndindex(3, 3):
        save(folder / f"{t}{z}.dcm", mr(SERIES[0, z], InstanceNumber=3 * t + z, **place(z)))
    assert "are copies of one image" in complaint(folder)
    twice = mr(SERIES[0, [0, 1, 0, 1]], **enhanced([0, 1, 0, 1]))
    assert "frame 1 and frame 3 lie at the same place" in complaint(save(folder / "a.dcm", twice))


def test_incomplete_volumes_are_errors(folder):
    (write_volumes(folder, each("EchoTime", 1, 2, 3)) / "01.dcm").unlink()
    assert "3 images lie where 00.dcm does, but 2 where 11.dcm does" in complaint(folder)
    (folder / "10.dcm").unlink()
    (folder / "22.dcm").unlink()
    assert "incomplete: 00.dcm and 21.dcm differ in EchoTime" in complaint(folder)


def test_volumes_that_have_moved_are_errors(folder):
    write_volumes(folder, lambda t, z: {"AcquisitionNumber": t} | place(2.5 * z + 0.25 * t))
    assert "lie between each other: 00.dcm and 20.dcm differ in AcquisitionN" in complaint(folder)
    write_volumes(folder, lambda t, z: {"ImagePositionPatient": ORIGIN + TURN @ (t, 0, z)})
    assert "lies 2 mm beside 00.dcm" in complaint(folder)


# ---- Mosaics -------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    "tags",
    [
        {"normal": TURN[:, 2]},
        {"normal": -TURN[:, 2], "syntax": uid.ImplicitVRLittleEndian},
        {"normal": TURN[:, 2], "protocol_slice": 4},
        {"normal": (1, 0, 0), "ImageOrientationPatient": SAGITTAL},
        {"ImageOrientationPatient": [1, 0, 0, 0, 0.8, 0.6]},
    ],
    ids=["oblique", "reversed", "numbered backwards", "sagittal", "without CSA"],
)
def test_a_series_of_siemens_mosaics(folder, tags):
    for t, time in enumerate(["120000", "120002.0025", "120004.005"]):
        own = {"InstanceNumber": t + 1, "AcquisitionTime": time, "RepetitionTime": 2000}
        save(folder / f"{2 - t}.dcm", siemens(SERIES[t], **tags | own))
    image = assert_as_dcm2niix(folder)
    assert (image.array.shape, image.time_step) == (SERIES.shape, 2)


def test_a_scanners_mosaic(folder):
    with gzip.open(Path(nibabel.__file__).parent / "nicom/tests/data/siemens_dwi_0.dcm.gz") as file:
        made = pydicom.dcmread(file)
    made.PixelData = np.random.default_rng(0).integers(0, 4096, 896 * 896, "<u2").tobytes()
    made.preamble = None
    save(folder / "a.dcm", made)
    assert assert_as_dcm2niix(folder).array.shape == (48, 128, 128)


def test_tiles_are_rounded_down(folder):
    for name in "0.dcm", "1.dcm":
        shutil.copy(Path(nibabel.__file__).parent / "nicom/tests/data" / name, folder)
    with pytest.warns(match="rounded down to 36 x 36|up to 3 mm from 0.dcm"):
        image = vw.read(folder)
    tiles = pydicom.dcmread(folder / "0.dcm").pixel_array[:252, :252].reshape(7, 36, 7, 36)
    assert_array_equal(image.array, [tiles.swapaxes(1, 2).reshape(49, 36, 36)[:48]] * 2)


@pytest.mark.parametrize("matrix", [[8, 0, 0, 4], [0, 6, 8, 0]])
def test_a_mosaic_without_its_count(folder, matrix):
    made = siemens(SERIES[0], AcquisitionMatrix=matrix, ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    expected = vw.read(save(folder / "a.dcm", made))
    made.remove_private_tags()
    with pytest.warns(match="taken as 5"):
        image = vw.read(save(folder / "a.dcm", made))
    assert_is(image, SERIES[0], origin=expected.origin, direction=np.eye(3))
    made.AcquisitionMatrix = [side // 2 for side in matrix]  # as if it were interpolated
    assert "how many slices" in complaint(save(folder / "a.dcm", made))


@pytest.mark.parametrize("step", [2.5, -2.5, None])
def test_uih_grids(folder, step):
    for t, volume in enumerate(SERIES):
        tags = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "VFRAME"], "InstanceNumber": t + 1}
        tags |= {"ImageOrientationPatient": [1, 0, 0, 0, 0.8, 0.6], "ImagePositionPatient": ORIGIN}
        elements = {0x50: ("DS", 5)}
        if step:
            positions = ORIGIN + np.outer(np.arange(5) * step, (0, -0.6, 0.8))
            elements[0x51] = "SQ", [item(ImagePositionPatient=each) for each in positions]
        made = mr(tiled(volume, 2), Manufacturer="UIH", **tags)
        save(folder / f"{t}.dcm", add_private(made, 0x0065, "Image Private Header", elements))
    assert assert_as_dcm2niix(folder).array.shape == SERIES.shape


def test_mosaics_that_are_refused(folder):
    path = save(folder / "a.dcm", siemens(SERIES[0], ImageOrientationPatient=SAGITTAL))
    assert "which way its slices run" in complaint(path)
    made = siemens(SERIES[0])
    for count, words in (400, "24 x 18 pixels cannot hold 400 slices"), (9999, "up to 4096"):
        made[0x0019100A].value = count
        assert words in complaint(save(path, made))
    for t in range(2):
        save(folder / f"{'ab'[t]}.dcm", siemens(SERIES[t], TURN[:, 2], **place(4 * t)))
    assert "several volumes lie between each other" in complaint(folder)


def test_mosaics_that_follow_the_head(folder):
    for t in range(2):
        made = siemens(SERIES[t], TURN[:, 2], InstanceNumber=t + 1, **place(0.3 * t))
        save(folder / f"{'ba'[t]}.dcm", made)
    with pytest.warns(match="up to 0.3 mm from b.dcm"):
        assert_is(vw.read(folder), SERIES[:2], origin=vw.read(folder / "b.dcm").origin)
