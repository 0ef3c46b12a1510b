"""What DICOM's stored values mean: mappings, inversion, padding, palettes and packed bits."""

import highdicom as hd
import imagecodecs
import numpy as np
import pydicom
import pytest
import voxwarp as vw
from dicom_files import (
    COLOURS,
    VOLUME,
    add_private,
    assert_as_dcm2niix,
    complaint,
    dataset,
    enhanced,
    indexed,
    item,
    mapping,
    mr,
    padded,
    picture,
    place,
    sample,
    save,
)
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*no pixel spacing")

PIXELS = VOLUME[0]
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


@pytest.fixture
def read(tmp_path):
    return lambda made: vw.read(save(tmp_path / "a.dcm", made))


def nodata(image):
    return image._metadata.stated.nodata


def as_highdicom(made):
    return hd.Image.from_dataset(made).get_frame(1)


@pytest.mark.parametrize("syntax", SYNTAXES, ids=str)
@pytest.mark.parametrize(
    "items",
    [
        [mapping(1 / 64, -3.0)],
        [mapping(table=np.sqrt(np.arange(4096.0)).tolist())],
        [mapping(0.5), mapping(7.0, unit="s")],
    ],
    ids=["line", "table", "alternatives"],
)
def test_a_real_world_mapping_replaces_the_rescale(read, syntax, items):
    tags = {"RescaleSlope": 3, "RescaleIntercept": 1, "RealWorldValueMappingSequence": items}
    made = mr(PIXELS, syntax=syntax, **tags)
    image = read(made)
    assert_array_equal(image.array, as_highdicom(made), strict=True)
    assert nodata(image) is None


@pytest.mark.parametrize("syntax", SYNTAXES, ids=str)
def test_a_mapping_in_pieces_leaves_the_rest_without_a_value(read, syntax):
    pieces = [mapping(2.0, span=(-5, -1)), mapping(table=[7.5, 8.5], span=(1, 2))]
    stored = np.array([[-6, -5, -1, 0, 1, 2, 3, 4]], "i2")
    image = read(dataset(stored, syntax=syntax, RealWorldValueMappingSequence=pieces))
    assert_array_equal(image.array, [[np.nan, -10, -2, np.nan, 7.5, 8.5, np.nan, np.nan]])
    assert np.isnan(nodata(image))


def test_each_frame_has_its_own_mapping(read):
    tags = enhanced(range(5), lambda z: {"RealWorldValueMappingSequence": [mapping(z + 0.5)]})
    assert_array_equal(read(mr(VOLUME, **tags)).array, VOLUME * (np.arange(5) + 0.5)[:, None, None])


def test_a_mapping_that_repeats_the_rescale_changes_nothing(read):
    items = [mapping(1.0, -1024.0, unit="[hnsf'U]")]
    image = read(dataset(PIXELS, RescaleIntercept=-1024, RealWorldValueMappingSequence=items))
    assert_array_equal(image.array, PIXELS.astype("i4") - 1024, strict=True)


@pytest.mark.parametrize("syntax", SYNTAXES, ids=str)
def test_philips_scale_slope(tmp_path, syntax):
    folder = tmp_path / "series"
    folder.mkdir()
    for z, pixels in enumerate(VOLUME):
        tags = {"RescaleSlope": 1.5, "RescaleIntercept": 6, "InstanceNumber": z + 1} | place(
            2.5 * z
        )
        tags["RealWorldValueMappingSequence"] = [mapping(1.5, 6.0, unit="1")]
        made = mr(pixels, syntax=syntax, Manufacturer="Philips Medical Systems", **tags)
        add_private(made, 0x2005, "Philips MR Imaging DD 001", {0x0E: ("FL", 0.125)})
        save(folder / f"{z}.dcm", made)
    assert_allclose(assert_as_dcm2niix(folder).array, (VOLUME * 1.5 + 6) / (1.5 * 0.125))


def test_philips_scale_slope_in_frames_and_beside_a_unit(read):
    def scaled(made, slope):
        return add_private(made, 0x2005, "Philips MR Imaging DD 001", {0x0E: ("FL", slope)})

    made = mr(VOLUME[:2], Manufacturer="Philips", **enhanced([0, 1]))
    for own, slope in zip(made.PerFrameFunctionalGroupsSequence, [2, 4], strict=True):
        add_private(
            own, 0x2005, "Philips MR Imaging DD 005", {0x0F: ("SQ", [scaled(item(), slope)])}
        )
    assert_array_equal(read(made).array, VOLUME[:2] / [[[2]], [[4]]])
    tags = {"RescaleSlope": 1.5, "RealWorldValueMappingSequence": [mapping(1.5)]}
    assert_array_equal(
        read(scaled(mr(PIXELS, Manufacturer="Philips", **tags), 8)).array, PIXELS * 1.5
    )


def lookup(entries, first=0, bits=16):
    made = item()
    made.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    made.add_new("LUTData", "OW", entries.tobytes())
    return [made]


@pytest.mark.parametrize(
    ("model", "tags"),
    [
        ("MONOCHROME1", {}),
        ("MONOCHROME1", {"PresentationLUTShape": "INVERSE"}),
        ("MONOCHROME1", {"PresentationLUTShape": "IDENTITY"}),
        ("MONOCHROME2", {"PresentationLUTShape": "INVERSE"}),
        ("MONOCHROME1", {"RescaleSlope": 2, "RescaleIntercept": -7, "RescaleType": "OD"}),
        ("MONOCHROME1", {"ModalityLUTSequence": lookup(np.arange(4096, dtype="<u2") * 3 + 9)}),
        ("MONOCHROME1", {"pixels": PIXELS.astype("i2") - 2048}),
    ],
    ids=range(7),
)
def test_white_is_zero(read, model, tags):
    made = picture(model=model, bits=12, **tags)
    assert_array_equal(read(made).array, as_highdicom(made))


@pytest.mark.parametrize(
    "tags",
    [
        {"Modality": "PT"},
        {"Modality": "NM"},
        {"Modality": "CT", "RescaleIntercept": 0},
        {"Modality": "MR", "RescaleType": "ms"},
        {"Modality": "MR", "RealWorldValueMappingSequence": [mapping(1.0)]},
    ],
    ids=range(5),
)
def test_measured_values_are_not_inverted(read, tags):
    assert_array_equal(read(dataset(PIXELS, "MONOCHROME1", bits=12, **tags)).array, PIXELS)


@pytest.mark.parametrize("syntax", SYNTAXES, ids=str)
@pytest.mark.parametrize(
    ("padding", "stated", "expected"),
    [
        ((-2000,), -3024, [-3024, -3014, -1024, -1000]),
        ((63536,), -3024, [-3024, -3014, -1024, -1000]),
        ((-1500, -2000), -3024, [-3024, -3024, -1024, -1000]),
        ((0,), None, [-3024, -3014, -1024, -1000]),
        ((24,), None, [-3024, -3014, -1024, -1000]),
        ((-2000, 10), None, [-3024, -3014, -1024, -1000]),
    ],
    ids=str,
)
def test_padding_in_a_ct(read, syntax, padding, stated, expected):
    made = dataset(np.array([[-2000, -1990, 0, 24]], "i2"), syntax=syntax, RescaleIntercept=-1024)
    image = read(padded(made, *padding))
    assert (nodata(image), image.array[0].tolist()) == (stated, expected)


def test_padding_elsewhere(read):
    assert nodata(read(padded(mr(PIXELS), 0))) is None
    assert nodata(read(padded(mr(PIXELS), 5000))) is None  # beyond its 12 bits
    assert nodata(read(padded(picture(model="MONOCHROME1", bits=12), 0))) == 4095
    tags = enhanced(
        [0, 1], lambda z: {"PixelValueTransformationSequence": [item(RescaleSlope=z + 1)]}
    )
    image = read(padded(dataset(np.array([[[-9, 3]]] * 2, "i2"), Modality="PT", **tags), -9))
    assert_array_equal(image.array, [[[np.nan, 3]], [[np.nan, 6]]])
    assert np.isnan(nodata(image))


@pytest.mark.parametrize(("prefix", "dtype"), [("Float", "f4"), ("DoubleFloat", "f8")])
def test_floats(read, prefix, dtype):
    stored = np.array([[-1e30, -2e30, 0.25, 7e4]], dtype)
    made = dataset(PIXELS[:1, :4], RealWorldValueMappingSequence=[mapping(1.0, span=(0, 1))])
    del made.PixelData, made.BitsStored, made.HighBit, made.PixelRepresentation
    tags = {
        "PixelData": stored.tobytes(),
        "PixelPaddingValue": -2e30,
        "PixelPaddingRangeLimit": -1e30,
    }
    made.update(item(BitsAllocated=8 * stored.itemsize, **{prefix + k: v for k, v in tags.items()}))
    image = read(made)
    assert_array_equal(image.array, stored[:, [1, 1, 2, 3]], strict=True)
    assert nodata(image) == stored[0, 1]


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless], ids=str)
@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_the_high_bit(read, syntax, dtype):
    values = PIXELS.astype(dtype) - 2048 * (dtype == "i2")
    with_overlays = (values.view("u2") & 0xFFF) << 2 | 0x8001
    made = dataset(with_overlays.view(dtype), syntax=syntax, RescaleIntercept=0)
    made.BitsStored, made.HighBit = 12, 13
    assert_array_equal(read(made).array, values, strict=True)


def big_endian(made):
    """Its pixels and tables become words."""
    for element in made.iterall():
        if element.VR in ("OW", "OB"):
            element.VR, element.value = (
                "OW",
                np.frombuffer(element.value, "u2").byteswap().tobytes(),
            )
    made.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
    return made


@pytest.mark.parametrize("order", [lambda made: made, big_endian], ids=["little", "big"])
def test_tables_and_colours_in_either_byte_order(read, order):
    indices = np.arange(12, dtype="u1").reshape(2, 6)
    words, rows = VOLUME[:4, 0, :6] * np.uint16(16), np.clip(indices, 3, 8) - 3
    low = words.astype("u1") + np.uint8(3)
    for bits, data, table in (16, words, words), (8, low, low), (8, low.astype("u2"), low):
        image = read(order(indexed(indices, [6, 3, bits], data[:3])))
        assert_array_equal(image.array, table[:3].T[rows], strict=True)
        made = picture(indices, ModalityLUTSequence=lookup(data[0], 3, bits))
        assert_array_equal(read(order(made)).array, table[0][rows], strict=True)
    image = read(order(indexed(indices, [6, 3, 16], words, colours=[*COLOURS, "Alpha"])))
    assert_array_equal(image.array, words.T[rows])
    assert image._metadata.stated.has_alpha

    segments = np.array([0, 2, 100, 900, 1, 5, 4000, 0, 1, 7, 2, 2, 0, 0], "u2")
    made = indexed(indices, [15, 0, 16], [segments] * 3, "Segmented")
    expected = apply_color_lut(indices, made)
    assert_array_equal(read(order(made)).array, expected, strict=True)

    colours = low[:3].T.reshape(2, 3, 3).copy()
    assert_array_equal(read(order(picture(colours, "RGB"))).array, colours)
    made = picture(colours, "RGB")
    made.PlanarConfiguration, made.PixelData = 1, colours.transpose(2, 0, 1).tobytes()
    assert_array_equal(read(order(made)).array, colours)
    odd = low[:, :3].reshape(4, 1, 3).copy()
    assert_array_equal(read(order(picture(odd, **enhanced(range(4))))).array, odd)


def test_a_palette_of_more_than_256_bytes(read):
    table = (np.arange(4096) // 16).astype("u1")
    assert_array_equal(read(indexed(PIXELS, [4096, 0, 8], [table] * 3)).array[..., 0], PIXELS // 16)


def test_a_supplemental_palette_leaves_the_values(read):
    made = indexed(PIXELS, [40, 2000, 16], VOLUME[:3, 0], model="MONOCHROME2")
    made.PixelPresentation = "COLOR"
    assert_array_equal(read(made).array, as_highdicom(made))


@pytest.mark.parametrize(
    "name",
    [
        *("SC_ybr_full_422_uncompressed", "SC_rgb_dcmtk_+eb+cy+np", "SC_rgb_small_odd_big_endian"),
        *("ExplVR_BigEnd", "rtdose_expb", "examples_palette", "GDCMJ2K_TextGBR"),
    ],
)
def test_samples_as_pydicom_decodes_them(name):
    made = pydicom.dcmread(sample(f"{name}.dcm"))
    expected = made.pixel_array * made.get("DoseGridScaling", 1)
    if made.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, made)
    assert_array_equal(vw.read(made.filename).array.squeeze(), expected)


def test_a_codec_that_holds_only_the_stored_bits(read):
    made = picture(bits=12)
    made.file_meta.TransferSyntaxUID, made.HighBit = uid.JPEG2000Lossless, 15
    made.PixelData = encapsulate(
        [imagecodecs.jpeg2k_encode(PIXELS, bitspersample=12, codecformat="j2k")]
    )
    assert_array_equal(read(made).array, PIXELS)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"PhotometricInterpretation": "YBR_PARTIAL_422"}, "does not read the photometric"),
        ({"PhotometricInterpretation": "HSV"}, "interpretation HSV"),
        ({"PhotometricInterpretation": "YBR_FULL"}, "YBR_FULL of 16 bits"),
        ({"PhotometricInterpretation": "RGB"}, "RGB with 1 samples"),
        ({"BitsAllocated": 12}, "12 allocated bits"),
        ({"RealWorldValueMappingSequence": [mapping(table=[1.0, 2.0])]}, "shorter than the range"),
    ],
    ids=range(6),
)
def test_values_that_are_refused(tmp_path, tags, words):
    made = dataset(PIXELS)
    made.update(item(**tags))
    assert words in complaint(save(tmp_path / "a.dcm", made))
