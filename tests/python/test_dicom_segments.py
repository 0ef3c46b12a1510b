"""DICOM segmentations."""

import warnings

import highdicom as hd
import nrrd
import numpy as np
import pydicom
import pytest
import voxwarp as vw
from dicom_files import (
    ORIGIN,
    SPACING,
    TURN,
    assert_is,
    complaint,
    item,
    keys_in,
    place,
    sample,
    save,
    segmentation,
)
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.sr.coding import Code
from voxwarp._core._metadata import ValueKind

pytestmark = pytest.mark.filterwarnings("error", "ignore:::highdicom")

NAMES = "liver", "lésion:=1", "vessel"
RGB = (200, 100, 50), (0, 255, 0), (20, 40, 220)
LABELS = np.random.default_rng(0).integers(0, 4, (6, 181, 217), "uint8")
LABELS[[1, 3, 4]] = 0
MASKS = LABELS[..., None] == (1, 2, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "seg.dcm"


def by_highdicom(path, array, kind, **options):
    tissue = Code("85756007", "SCT", "Tissue")
    segments = [
        hd.seg.SegmentDescription(
            number,
            name,
            tissue,
            tissue,
            "MANUAL",
            display_color=hd.color.CIELabColor.from_rgb(*rgb),
        )
        for number, name, rgb in zip([1, 2, 3], NAMES, RGB, strict=True)
    ]
    source = pydicom.dcmread(sample("CT_small.dcm"))
    volume = hd.Volume.from_attributes(
        array=array,
        image_position=ORIGIN,
        image_orientation=TURN[:, :2].T.ravel(),
        pixel_spacing=SPACING[1::-1],
        spacing_between_slices=SPACING[2],
        coordinate_system="PATIENT",
        frame_of_reference_uid=source.FrameOfReferenceUID,
        channels={"SegmentNumber": [1, 2, 3]} if array.ndim == 4 else None,
    )
    identity = hd.UID(), 1, hd.UID(), 1, "voxwarp", "test", "1", "1"
    hd.seg.Segmentation([source], volume, kind, segments, *identity, **options).save_as(path)
    return path


def assert_upwards(image, array):
    """highdicom's volumes run against the normal of their planes."""
    assert_is(image, array[::-1], origin=ORIGIN - 12.5 * TURN[:, 2])


@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", uid.ExplicitVRLittleEndian),
        ("BINARY", uid.ImplicitVRLittleEndian),
        ("LABELMAP", uid.ExplicitVRLittleEndian),
        ("LABELMAP", uid.JPEGLSLossless),
    ],
    ids=str,
)
def test_labels_keep_their_numbers_names_and_colours(path, kind, syntax):
    image = vw.read(by_highdicom(path, LABELS, kind, transfer_syntax_uid=syntax))
    assert_upwards(image, LABELS)
    assert image._metadata.stated.values == ValueKind.LABELS
    keys = keys_in(image)
    assert "Segment3_ID" not in keys
    for index, (name, rgb) in enumerate(zip(NAMES, RGB, strict=True)):
        assert (keys[f"Segment{index}_Name"], keys[f"Segment{index}_LabelValue"]) == (
            name,
            f"{index + 1}",
        )
        assert_allclose(
            np.array(keys[f"Segment{index}_Color"].split(), float) * 255, rgb, atol=1e-3
        )


def test_overlapping_segments_become_layers(path, voxwarp, with_python):
    masks = MASKS.copy()
    masks[5, 180, 216] = True, True, False
    by_highdicom(path, masks, "BINARY")
    layers = np.stack([masks[..., 0] + 3 * masks[..., 2], 2 * masks[..., 1]], 3).astype("u1")
    assert_upwards(vw.read(path), layers)
    assert not voxwarp("convert", path, path.with_suffix(".seg.nrrd"), env=with_python).stderr
    values, header = nrrd.read(str(path.with_suffix(".seg.nrrd")), index_order="C")
    assert_array_equal(values, layers[::-1])
    assert header["kinds"] == ["list", "domain", "domain", "domain"]
    assert [header[f"Segment{index}_Layer"] for index in range(3)] == ["0", "1", "0"]
    assert header["Segment2_Extent"] == "0 216 0 180 0 5"


def test_fractions(path):
    fractions = (MASKS * [0.25, 0.5, 1]).astype("f4")
    image = vw.read(by_highdicom(path, fractions, "FRACTIONAL", max_fractional_value=100))
    assert_upwards(image, fractions)
    assert image._metadata.stated.values == ValueKind.PLAIN
    assert keys_in(image).items() >= {"channel2_name": "vessel", "channel0_color": "C86432"}.items()


def test_a_label_map_with_a_palette_keeps_its_indices(path):
    made = pydicom.dcmread(by_highdicom(path, LABELS, "LABELMAP"))
    made.PhotometricInterpretation = "PALETTE COLOR"
    for colour, column in zip(
        ["Red", "Green", "Blue"], np.eye(4, dtype="u1")[1:] * 255, strict=True
    ):
        made.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [4, 0, 8])
        made.add_new(f"{colour}PaletteColorLookupTableData", "OW", column.tobytes())
    del made.SegmentSequence[-1].RecommendedDisplayCIELabValue
    image = vw.read(save(path, made))
    assert_upwards(image, LABELS)
    assert keys_in(image)["Segment2_Color"] == "0 0 1"


def test_frames_that_each_start_a_byte(path):
    masks = np.concatenate([LABELS == 1, LABELS == 2])
    made = segmentation(masks, [1] * 12, np.arange(12) * 2.5, gap=3)
    assert_is(vw.read(save(path, made)), masks.astype("u1"))


def test_a_sparse_file_with_large_numbers(path):
    masks = MASKS[0].transpose(2, 0, 1)
    image = vw.read(save(path, segmentation(masks, [300, 7, 300], [0, 2.5, 10])))
    empty = np.zeros_like(masks[0])
    assert_is(image, np.array([masks[0] * 300, masks[1] * 7, empty, empty, masks[2] * 300], "u2"))


@pytest.mark.parametrize(
    ("heights", "tags", "filled"),
    [
        ([0, 5], {"SliceThickness": 2.5}, [1, 0, 1]),
        ([0, 2.5, 5], {"SliceThickness": 1.25}, [1, 1, 1]),
        ([0, 5, 10], {"SpacingBetweenSlices": 2.5}, [1, 0, 1, 0, 1]),
        ([0, 2.5, 7.5], {"SpacingBetweenSlices": 5}, [1, 1, 0, 1]),
    ],
    ids=range(4),
)
def test_the_spacing_stays_true(path, heights, tags, filled):
    made = segmentation(np.ones((len(heights), 1, 1), bool), [1] * len(heights), heights, **tags)
    assert_is(vw.read(save(path, made)), np.array(filled, "u1").reshape(-1, 1, 1))


@pytest.mark.usefixtures("on_the_cpu")
def test_a_segmentation_of_uneven_slices(path):
    save(
        path,
        segmentation(np.ones((4, 2, 2), bool), [1] * 4, [0, 2, 5.3, 11.3], SpacingBetweenSlices=3),
    )
    with pytest.warns(match="spread evenly"):
        assert "uneven" in complaint(path)
    points = ORIGIN + np.outer([2, 5.3, 8.3, 11.3], TURN[:, 2])
    with pytest.warns(match="spread evenly"):
        assert vw.sample(path, points, interp="nearest").tolist() == [1, 1, 0, 1]


def of_series(path, heights, filled, order=None, **tags):
    """By highdicom, which is given the slices in this order."""
    order, sources = order or range(len(heights)), []
    for z in order:
        sources.append(pydicom.dcmread(sample("CT_small.dcm")))
        sources[-1].update(item(SOPInstanceUID=f"1.2.{z}", SpacingBetweenSlices=2.5, **tags))
        sources[-1].update(item(Rows=2, Columns=4, **place(heights[z])))
    tissue = Code("85756007", "SCT", "Tissue")
    segments = [hd.seg.SegmentDescription(1, "liver", tissue, tissue, "MANUAL")]
    masks = np.array([np.full((2, 4), filled[z], "u1") for z in order])
    identity = hd.UID(), 1, hd.UID(), 1, "voxwarp", "test", "1", "1"
    hd.seg.Segmentation(sources, masks, "BINARY", segments, *identity).save_as(path)
    return path


@pytest.mark.usefixtures("on_the_cpu")
@pytest.mark.parametrize(
    ("heights", "filled", "order"),
    [
        ([0, 2.5, 5, 7.5, 12.5, 17.5, 22.5], [1] * 7, None),
        ([0, 2, 4.4, 7.1, 10.9, 11.7], [1] * 6, [3, 0, 5, 1, 4, 2]),
        ([0, 2.5, 5, 7.5, 12.5, 17.5, 22.5, 25], [0, 1, 1, 1, 1, 0, 1, 0], range(7, -1, -1)),
        ([0, 2.5, 5, 7.5, 10, 12.5], [1, 1, 0, 0, 1, 1], [3, 0, 5, 1, 4, 2]),
    ],
    ids=range(4),
)
def test_only_slices_of_the_source_are_empty(path, heights, filled, order):
    of_series(path, heights, filled, order)
    along = np.arange(heights[filled.index(1)], heights[-1] - 2.5, 0.37)
    nearest = abs(along[:, None] - heights).argmin(1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(missing|spread evenly)")
        found = vw.sample(path, ORIGIN + np.outer(along, TURN[:, 2]), interp="nearest")
    assert found.tolist() == [filled[z] for z in nearest]


def test_a_list_of_only_the_sources_that_have_a_frame(path):
    made = pydicom.dcmread(of_series(path, [0, 2.5, 10], [1, 1, 1]))
    made.file_meta.ImplementationVersionName = "OFFIS_DCMTK_368"
    assert vw.read(save(path, made)).array[:, 0, 0].tolist() == [1, 1, 0, 0, 1]


def test_gaps_that_may_or_may_not_hold_slices(path):
    of_series(path, [0, 2, 4.4, 7.1, 11.3, 13], [1, 1, 1, 1, 1, 0], [3, 0, 5, 1, 4, 2])
    assert "does not tell empty slices" in complaint(path)
    made = segmentation(np.ones((6, 2, 4), bool), [1] * 6, [0, 1, 2, 4, 6, 8])
    assert "does not tell empty slices" in complaint(save(path, made))


def test_a_segmentation_of_one_picture(path):
    made = segmentation(MASKS[0].transpose(2, 0, 1), [1, 2, 3], [0] * 3)
    for own in made.PerFrameFunctionalGroupsSequence:
        del own.PlanePositionSequence
    assert_is(vw.read(save(path, made)), LABELS[0], SPACING[:2], (0, 0), np.eye(2))
    own.DerivationImageSequence = [item(SourceImageSequence=[item(ReferencedFrameNumber=2)])]
    assert "of several pictures" in complaint(save(path, made))


def test_segmentations_that_are_refused(path):
    masks = np.ones((2, 2, 4), bool)
    assert "same segment at the same place" in complaint(
        save(path, segmentation(masks, [1, 1], [0, 0]))
    )
    assert "type HEIGHTMAP" in complaint(
        save(path, segmentation(masks, [1, 1], [0, 1], "HEIGHTMAP"))
    )
    made = segmentation(masks, [1, 2], [0, 1e9], SpacingBetweenSlices=1)
    assert "up to 65536" in complaint(save(path, made))
    save(path.with_name("z.dcm"), segmentation(masks, [1, 3], [2, 3]))
    assert "z.dcm is another segmentation" in complaint(path.parent)
    del made.SegmentSequence[1]
    assert "names no segment" in complaint(save(path, made))


def test_packed_bits_in_either_byte_order():
    expected = pydicom.dcmread(sample("liver_1frame.dcm")).pixel_array
    for name in "liver_1frame.dcm", "liver_expb_1frame.dcm":
        assert_array_equal(vw.read(sample(name)).array[0], expected)


def test_dcmqis_label_map(corpus):
    image = vw.read(corpus.parent / "samples" / "sparse-labelmap-ppv5.dcm")
    expected = vw.read(corpus.parent / "samples" / "sparse_labelmap_ppv5_seg.nrrd")
    assert_is(image, expected.array.astype("u1"), expected.spacing, expected.origin, np.eye(3))
    assert keys_in(image)["Segment0_Name"] == "Liver"
