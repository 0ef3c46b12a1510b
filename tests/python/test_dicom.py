"""DICOM files and series in `read`."""

import re
import shutil
import warnings

import numpy as np
import pydicom
import pytest
import scipy.interpolate
import SimpleITK as sitk
import voxwarp as vw
from dicom_files import (
    ORIGIN,
    SPACING,
    TURN,
    VOLUME,
    assert_is,
    complaint,
    dataset,
    enhanced,
    item,
    keys_in,
    place,
    sample,
    save,
    write_series,
)
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = VOLUME[0]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "côté 1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.dcm"


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_a_series_is_sorted_by_position(folder, syntax):
    assert_is(vw.read(write_series(folder, syntax=syntax)), VOLUME)


def test_other_files_in_the_folder(folder):
    write_series(folder)
    (folder / "notes.txt").write_text("scanned on Monday")
    (folder / "._IM0.dcm").write_bytes(b"\0\5\26\7")
    (folder / "more.dcm").mkdir()
    shutil.copy(sample("rtplan.dcm"), folder)
    shutil.copy(sample("dicomdirtests/DICOMDIR"), folder)
    assert_is(vw.read(folder), VOLUME)
    assert vw.resample(vw.Image(VOLUME, origin=ORIGIN), like=folder).origin == tuple(ORIGIN)
    assert "no image, but RT Plan" in complaint(folder / "rtplan.dcm")
    for name in folder.glob("IM*"):
        name.unlink()
    assert "name the subfolder" in complaint(folder)


def test_a_file_without_preamble_under_a_wrong_name(tmp_path):
    made = dataset(PIXELS, SliceThickness=2.5, **place(0))
    del made.file_meta
    made.save_as(tmp_path / "a.nii", implicit_vr=True)
    assert_is(vw.read(tmp_path / "a.nii"), VOLUME[:1])


@pytest.mark.parametrize(
    ("bits", "slope", "intercept", "dtype"),
    [
        (12, 1, -1024, "int16"),
        (16, 1, -1024, "int32"),
        (12, 2, 5, "uint16"),
        (12, -20, 0, "int32"),
        (12, 0.25, -1, "float64"),
        (16, 1 << 20, 0, "float64"),
    ],
)
def test_rescaling(folder, bits, slope, intercept, dtype):
    write_series(folder, bits=bits, RescaleSlope=slope, RescaleIntercept=intercept)
    assert_is(vw.read(folder), (VOLUME.astype(float) * slope + intercept).astype(dtype))


def test_each_slice_has_its_own_slope(folder):
    save(write_series(folder) / "IM3", dataset(VOLUME[1], RescaleSlope=0.5, **place(2.5)))
    assert_is(vw.read(folder), VOLUME * np.reshape([1, 0.5, 1, 1, 1], (5, 1, 1)))


def test_unused_bits_do_not_count(path):
    made = dataset(PIXELS.astype("int16") - 2048, bits=12)
    made.PixelData = (np.frombuffer(made.PixelData, "<u2") & 0xFFF | 0x5000).tobytes()
    np.testing.assert_array_equal(vw.read(save(path, made)).array, PIXELS.astype("int16") - 2048)


def test_tables_of_values_and_of_colours(path):
    table = (np.arange(4096) * 13 % 5000).astype("<u2")
    lookup = item(LUTDescriptor=[4096, 0, 16])
    lookup.add_new("LUTData", "OW", table.tobytes())
    save(path, dataset(PIXELS, ModalityLUTSequence=[lookup]))
    np.testing.assert_array_equal(vw.read(path).array, table[PIXELS], strict=True)
    made = dataset(PIXELS, "PALETTE COLOR")
    for c, colour in enumerate(["Red", "Green", "Blue"]):
        made.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [4096, 0, 16])
        made.add_new(f"{colour}PaletteColorLookupTableData", "OW", (table + c).tobytes())
    np.testing.assert_array_equal(
        vw.read(save(path, made)).array, table[PIXELS][..., None] + [0, 1, 2]
    )


def test_colour_stays_colour(path, tmp_path):
    colours = np.moveaxis(VOLUME[:3], 0, 2).astype("uint8", order="C")
    image = vw.read(save(path, dataset(colours, "RGB")))
    assert_is(image, colours, SPACING[:2], (0, 0), np.eye(2))
    vw.write(tmp_path / "a.nrrd", image)
    assert b"RGB-color" in (tmp_path / "a.nrrd").read_bytes()


def test_gantry_tilt_is_a_shear_but_rounding_is_none(folder):
    table = 0.6 * TURN[:, 1] + 0.8 * TURN[:, 2]
    assert_is(
        vw.read(write_series(folder, step=table)), VOLUME, direction=np.c_[TURN[:, :2], table]
    )
    assert_is(vw.read(write_series(folder, step=TURN[:, 2] + 1e-3 * TURN[:, 0])), VOLUME)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless], ids=str)
def test_enhanced_frames(path, syntax):
    def groups(z):
        return {
            "PixelValueTransformationSequence": [item(RescaleSlope=1, RescaleIntercept=z)],
            "FrameContentSequence": [item(TemporalPositionIndex=z + 1)],
        }

    save(path, dataset(VOLUME, bits=12, syntax=syntax, **enhanced([10, 0, 5, 2.5, 7.5], groups)))
    rescaled = VOLUME + np.arange(5, dtype="uint16").reshape(5, 1, 1)
    assert_is(vw.read(path), rescaled[[1, 3, 2, 4, 0]])


def test_other_places_for_the_geometry(path):
    old = {key.removesuffix("Patient"): value for key, value in place(0).items()}
    assert_is(vw.read(save(path, dataset(PIXELS, SliceThickness=2.5, **old))), VOLUME[:1])
    pages = {"FrameIncrementPointer": 0x00182005, "SliceLocationVector": [7, 9.5, 12, 14.5, 17]}
    assert_is(vw.read(save(path, dataset(VOLUME, **pages | place(0)))), VOLUME)
    axes = [item(ImageOrientationVolume=[1, 0, 0, 0, 1, 0])]
    own = [
        item(PlanePositionVolumeSequence=[item(ImagePositionVolume=[1, 2, 2.5 * z])])
        for z in range(5)
    ]
    shared = [item(PlaneOrientationVolumeSequence=axes)]
    save(
        path,
        dataset(
            VOLUME, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=own
        ),
    )
    assert_is(vw.read(path), VOLUME, origin=(1, 2, 0), direction=np.eye(3))


def test_a_quadruped_keeps_its_coordinates(folder):
    image = vw.read(write_series(folder, AnatomicalOrientationType="QUADRUPED"))
    assert_is(image, VOLUME)
    assert keys_in(image) == {"anatomical_orientation": "quadruped"}


def test_ultrasound_regions(path):
    def region(x, y, form=1, units=(3, 3)):
        stated = {"PhysicalUnitsXDirection": units[0], "PhysicalUnitsYDirection": units[1]}
        return item(RegionSpatialFormat=form, PhysicalDeltaX=x, PhysicalDeltaY=y, **stated)

    def scan(*regions):
        return save(
            path, dataset(PIXELS, PixelSpacing=None, SequenceOfUltrasoundRegions=list(regions))
        )

    tissue, m_mode, doppler = (
        region(0.02, 0.03),
        region(0.01, 0.5, 2, (4, 3)),
        region(0.01, -2, 3, (4, 7)),
    )
    for regions in [tissue], [doppler, tissue, region(0.02, -0.03), m_mode]:
        assert_is(vw.read(scan(*regions)), PIXELS, (0.2, 0.3), (0, 0), np.eye(2))
    assert "(0.2 x 0.3 mm, 0.1 x 0.1 mm)" in complaint(scan(tissue, region(0.01, 0.01)))
    with pytest.warns(match="no pixel spacing"):
        assert vw.read(scan(m_mode)).unit is None
        assert vw.read(sample("examples_ybr_color.dcm")).unit is None  # it has been halved
    real = pydicom.dcmread(sample("examples_palette.dcm")).SequenceOfUltrasoundRegions[0]
    assert vw.read(sample("examples_palette.dcm")).spacing == (10 * real.PhysicalDeltaX,) * 2


def test_pixel_aspect_ratio(path):
    with pytest.warns(match="taken as 1 x 1.5"):
        image = vw.read(save(path, dataset(PIXELS, PixelSpacing=None, PixelAspectRatio=[3, 2])))
    assert (image.spacing, image.unit) == ((1, 1.5), None)


def test_dose_and_nuclear_medicine(path):
    offsets = {"GridFrameOffsetVector": [0, -2.5, -5, -7.5, -10], "DoseGridScaling": 0.125}
    assert_is(vw.read(save(path, dataset(VOLUME, **offsets | place(10)))), VOLUME[::-1] / 8)
    slices = {"SliceVector": [1, 2, 3, 4, 5], "FrameIncrementPointer": 0x00540080}
    slices |= {"SpacingBetweenSlices": -2.5, "DetectorInformationSequence": [item(**place(10))]}
    assert_is(vw.read(save(path, dataset(VOLUME, **slices))), VOLUME[::-1])


def test_a_film_has_frames(path, tmp_path):
    save(path, dataset(VOLUME, FrameIncrementPointer=0x00181063, FrameTime=40))
    film = vw.read(path)
    assert_is(film, VOLUME, SPACING[:2], (0, 0), np.eye(2))
    assert (film.layout, film.time_step) == ("tyx", 0.04)
    shutil.copy(path, tmp_path / "b.dcm")
    assert "a.dcm is a film" in complaint(tmp_path)


def test_missing_geometry_draws_a_warning(folder, path):
    write_series(folder, ImagePositionPatient=None, SliceThickness=2.5)
    with pytest.warns(match="côté 1: the slices state no positions.* 2.5 apart"):
        assert_is(vw.read(folder), VOLUME[[0, 3, 1, 4, 2]], origin=(0, 0, 0))
    with pytest.warns(match="a.dcm: no pixel spacing"):
        assert vw.read(save(path, dataset(PIXELS, PixelSpacing=None))).unit is None


def test_slice_locations_stand_in_for_positions(folder, path):
    folder.mkdir(exist_ok=True)
    for z, pixels in enumerate(VOLUME):
        made = dataset(pixels, InstanceNumber=2 * z % 5, SliceLocation=9 - 2.5 * z)
        save(folder / f"{z}.dcm", made)
    save(path, dataset(VOLUME, SliceLocationVector=np.arange(5) * 2.5, SliceThickness=1))
    for name in folder, path:
        with pytest.warns(match="spaced by their Slice Location"):
            assert_is(vw.read(name), VOLUME, origin=(0, 0, 0), direction=np.eye(3))


def test_slices_that_are_nearly_even(folder):
    with pytest.warns(match="moves them by up to 0.05 mm"):
        assert_is(vw.read(write_series(folder, [0, 2.5, 5.05, 7.5, 10])), VOLUME)


def test_missing_slices_are_named(folder):
    words = "a slice seems to be missing between IM3 and IM1 (5 mm)"
    with pytest.warns(match=re.escape(words)):
        assert words in complaint(write_series(folder, [0, 2.5, 7.5, 10, 12.5]))
    words = "3 slices seem to be missing between IM0 and IM3 (5 mm), between IM4 and IM2 (7.5 mm)"
    with pytest.warns(match=re.escape(words)):
        assert words in complaint(write_series(folder, [0, 5, 7.5, 10, 17.5]))
    words = "3 mm between IM1 and IM4, but 2.5 mm elsewhere"
    assert words in complaint(write_series(folder, [0, 2.5, 5, 8, 10.5]))
    assert "1 mm between IM0 and IM3, but 2" in complaint(write_series(folder, [0, 1, 3, 5, 7]))


def between(heights, at):
    """VOLUME's slices, interpolated linearly."""
    return scipy.interpolate.make_interp_spline(heights, VOLUME.astype(float), k=1)(at)


@pytest.mark.usefixtures("on_the_cpu")
@pytest.mark.parametrize(
    "step", [TURN[:, 2], 0.6 * TURN[:, 1] + 0.8 * TURN[:, 2]], ids=["upright", "tilted"]
)
def test_uneven_slices_are_resampled_from_their_positions(folder, step):
    heights, direction = [0, 1, 3.5, 6.5, 10], np.c_[TURN[:, :2], step]
    like = vw.Image(np.zeros((21, 36, 40)), (0.5, 0.75, 0.5), ORIGIN, direction, unit="mm")
    found = vw.resample(write_series(folder, heights, step), like=like, interp="linear", dtype="f8")
    np.testing.assert_allclose(found.array, between(heights, np.arange(21) / 2), atol=0.01)


@pytest.mark.usefixtures("on_the_cpu")
def test_an_uneven_dose(path):
    offsets = {"GridFrameOffsetVector": [0, 1, 3.5, 6.5, 10], "DoseGridScaling": 0.125}
    save(path, dataset(VOLUME, Modality="RTDOSE", **offsets | place(0)))
    assert "uneven" in complaint(path)
    points = ORIGIN + np.outer([0.5, 3.5, 8], TURN[:, 2])
    expected = between(offsets["GridFrameOffsetVector"], [0.5, 3.5, 8])[:, 0, 0] / 8
    np.testing.assert_allclose(vw.sample(path, points, interp="linear"), expected, rtol=1e-5)


def test_several_series(folder):
    other = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 10, "SeriesDescription": "lung"}
    write_series(write_series(folder), [7, 5, 3], prefix="b", **other)
    assert complaint(folder).endswith("`dicom_series`: 2 (5 x CT), 10 (3 x lung)")
    assert_is(vw.read(folder, dicom_series=2), VOLUME)
    np.testing.assert_array_equal(vw.read(folder, dicom_series="1.2.3").array, VOLUME[2::-1])
    with pytest.raises(ValueError, match=r"no series 3; choose from 2 \("):
        vw.read(folder, dicom_series=3)
    write_series(folder, [7, 5, 3], prefix="b", **other | {"SeriesNumber": 2})
    assert "1.2.3 (3 x lung)" in complaint(folder, dicom_series=2)
    with pytest.raises(ValueError, match="this is no DICOM"):
        vw.read(__file__, dicom_series=2)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "IM0 and IM1 differ in orientation"),
        ({"PixelSpacing": [0.75, 0.6]}, "differ in pixel spacing"),
        ({"ImagePositionPatient": None}, "differ in whether they state a position"),
        (place(1, 5 * TURN[:, 2] + TURN[:, 0]), "IM1 lies 1 mm beside the line"),
        ({"PixelSpacing": [0.75, -1]}, "IM1: the file is damaged: PixelSpacing"),
        ({"ImagePositionPatient": [1, 2]}, "damaged: ImagePositionPatient is [1"),
        ({"ImagePositionPatient": [1, 2, "1e999"]}, "damaged: ImagePositionPatient"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "is no plane"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "how many slices"),
        ({"TotalPixelMatrixColumns": 400}, "tiles of a slide"),
    ],
    ids=range(10),
)
def test_a_slice_that_does_not_fit(folder, tags, words):
    save(write_series(folder) / "IM1", dataset(VOLUME[2], **place(5) | tags))
    assert words in complaint(folder)


def test_a_lost_end_slice_is_noticed(folder):
    save(write_series(folder) / "IM0", dataset(PIXELS[1:], **place(0)))
    assert "differ in size" in complaint(folder)
    (folder / "IM0").write_bytes(b"")
    with pytest.warns(match="IM0 is empty"):
        vw.read(folder)
    (folder / "IM0").rename(folder / "IM0.DCM")
    assert "IM0.DCM: the file is truncated" in complaint(folder)
    (folder / "IM0.DCM").unlink()
    (folder / "IM0").symlink_to("gone")
    with pytest.raises(OSError, match="IM0: cannot read: No such file"):
        vw.read(folder)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless],
    ids=str,
)
def test_truncation_anywhere_is_seen_in_the_header(folder, syntax):
    first = write_series(folder, [0, 1, 2], syntax=syntax) / "IM0"
    whole = first.read_bytes()
    warnings.filterwarnings("ignore", "Invalid value for VR")  # of a value that is cut short
    for length in [*range(132, 800, 11), len(whole) // 2, len(whole) - 6]:
        first.write_bytes(whole[:length])
        with pytest.raises(OSError, match=r"IM0: the file is (truncated|damaged)"):
            vw.resample(vw.Image(VOLUME), like=folder)


@pytest.mark.parametrize("form", ["implicit", "RLE", "jp2klossless", "jpeg_ls_lossless"])
@pytest.mark.parametrize(
    "tags",
    [{"Rows": 65535}, {"Rows": 32}, {"Rows": 0}, {"NumberOfFrames": 9}, {"BitsAllocated": 8}],
    ids=str,
)
def test_sizes_that_the_pixels_do_not_have(path, form, tags):
    made = pydicom.dcmread(sample(f"MR_small_{form}.dcm"))
    made.update(item(**tags))
    made.save_as(path)
    if form == "RLE" and tags == {"Rows": 32}:  # it states no sizes, and real files are padded
        with pytest.warns(match="non-conformant padding"):
            vw.read(path)
    else:
        assert "copy it again" in complaint(path)


@pytest.mark.parametrize("form", ["RLE", "jp2klossless", "jpeg_ls_lossless", "bigendian"])
def test_codecs(path, form):
    made = pydicom.dcmread(sample(f"MR_small_{form}.dcm"))
    expected = pydicom.dcmread(sample("MR_small.dcm")).pixel_array
    np.testing.assert_array_equal(vw.read(made.filename).array, expected[None], strict=True)
    if form != "bigendian":
        frame = next(generate_frames(made.PixelData, number_of_frames=1))
        for damaged in frame[: len(frame) // 2], bytes(len(frame)):
            made.PixelData = encapsulate([damaged])
            made.save_as(path)
            assert "copy it again" in complaint(path)


def test_a_codec_that_pydicom_lacks(path):
    made = pydicom.dcmread(sample("MR_small_RLE.dcm"))
    made.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    made.save_as(path)
    assert "cannot decode MPEG2" in complaint(path)


def read_with_itk(path):
    names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(path) if path.is_dir() else path
    return sitk.ReadImage(names)


@pytest.mark.parametrize(
    "name",
    [
        *("CT_small.dcm", "MR_small_bigendian.dcm", "ct_no_extension", "mr_float_rescale"),
        *("mr_hitachi_oblique", "mr_jpeg2000", "mr_jpeg_lossless", "mr_rle"),
    ],
)
def test_corpus_as_itk_reads_it(corpus, name):
    image, itk = vw.read(corpus / "dicom" / name), read_with_itk(corpus / "dicom" / name)
    spacing = itk.GetSpacing()
    if name.startswith("MR_small"):  # ITK does not take the slice's thickness
        spacing = *spacing[:2], 0.8
    direction = np.reshape(itk.GetDirection(), (3, 3))
    assert_is(image, sitk.GetArrayFromImage(itk), spacing, itk.GetOrigin(), direction)


def test_corpus_where_itk_misreads(corpus):
    tilted = corpus / "dicom" / "ct_gantry_tilt"
    image = vw.read(tilted)
    np.testing.assert_array_equal(image.array, sitk.GetArrayFromImage(read_with_itk(tilted)))
    for z, name in enumerate(sorted(tilted.iterdir())):
        stated = pydicom.dcmread(name)
        axes = np.reshape(stated.ImageOrientationPatient, (2, 3)) * stated.PixelSpacing[0]
        corner = image.origin + image.direction @ np.multiply(image.spacing, (511, 511, z))
        np.testing.assert_allclose(corner, stated.ImagePositionPatient + 511 * axes.sum(0))
    with pytest.warns(match="slices? seems? to be missing"):
        assert "17106 and 17136 (202.5 mm)" in complaint(corpus / "dicom" / "ct_uneven_gap")
        assert "(10 mm)" in complaint(corpus / "dicom" / "ct_missing_slice")


def test_corpus_frames_without_positions(corpus):
    path = corpus / "dicom" / "emri_small.dcm"
    with pytest.warns(match="no pixel spacing"), pytest.warns(match="no positions"):
        image = vw.read(path)
    itk = read_with_itk(path)
    np.testing.assert_array_equal(image.array, sitk.GetArrayFromImage(itk), strict=True)
    assert image.spacing == (1, 1, 1.2)
