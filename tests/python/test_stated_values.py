"""What each format's header states of its values, and how long that holds."""

import pickle
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from dicom_files import dataset, item, save, write_series
from numpy.testing import assert_array_equal
from pydicom import uid
from voxwarp._core._metadata import Stated, ValueKind
from zarr_stores import axes, levels, placed, write_group

pytestmark = pytest.mark.usefixtures("on_the_cpu")

UNKNOWN, PLAIN, LABELS, CT = ValueKind
IDS = np.random.default_rng(0).choice(np.array([0, 10, 50], "u1"), (4, 6, 8))
SEGMENTS = {"Segment0_ID": "a", "Segment0_Name": "rib", "Segment0_LabelValue": "10"}


@pytest.fixture(autouse=True)
def work_in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(voxwarp, with_python):
    return lambda words: voxwarp(*words.split(), env=with_python)


def stated(path):
    return pickle.loads(pickle.dumps(vw.read(path)))._metadata.stated


def write_nifti(intent, values=IDS, extension=None):
    image = nib.Nifti1Image(values, np.eye(4))
    image.header["intent_code"] = intent
    if extension:
        image.header.extensions.append(nib.nifti1.Nifti1Extension(*extension))
    nib.save(image, "a.nii")


def ome_of(path):
    attributes = zarr.open_group(path, mode="r").attrs
    return attributes.get("ome", attributes)  # version 0.4 has no such part


@pytest.mark.parametrize(
    ("intent", "kind"),
    [(0, UNKNOWN), (1002, LABELS), (1003, LABELS), (2, PLAIN), (24, PLAIN), (1011, UNKNOWN)],
)
def test_nifti_intents(intent, kind):
    write_nifti(intent)
    assert stated("a.nii") == Stated(kind)
    for name in "b.nrrd", "b.mha":
        sitk.WriteImage(sitk.ReadImage("a.nii"), name)  # which copies the intent as a key
        assert stated(name).values == (LABELS if kind == LABELS else UNKNOWN)


@pytest.mark.parametrize(
    ("intent", "dtype", "kind"), [(1006, "i2", PLAIN), (1007, "f4", PLAIN), (1007, "u1", UNKNOWN)]
)
def test_nifti_vectors_of_integers_may_be_layers_of_labels(intent, dtype, kind):
    write_nifti(intent, np.ones((4, 5, 6, 1, 3), dtype))
    assert stated("a.nii").values == kind


@pytest.mark.parametrize(
    ("extension", "kind"),
    [
        ((14, b">\0\1\1*"), LABELS),
        ((14, b">\0\0\1*"), UNKNOWN),
        ((14, b">\1\1\1*"), UNKNOWN),
        ((6, b">\0\1\1*"), UNKNOWN),
    ],
)
def test_freesurfers_intent(extension, kind):
    write_nifti(0, extension=extension)
    assert stated("a.nii").values == kind


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        (SEGMENTS, LABELS),
        ({"Segmentation_MasterRepresentation": "Binary labelmap"}, LABELS),
        (SEGMENTS | {"Segmentation_SourceRepresentation": "Fractional labelmap"}, UNKNOWN),
        ({"Segments": "3", "Segment_Name": "a", "Segment1_Time": "2"}, UNKNOWN),
        ({"0008|0060": "SEG"}, LABELS),
        ({"0008|0060": "SEG", "0062|0001": "FRACTIONAL"}, UNKNOWN),
        ({"0008|0060": "CT"}, UNKNOWN),
        ({"0008|0060": "MR"}, UNKNOWN),
        ({"Modality": "MET_MOD_CT"}, UNKNOWN),
    ],
)
def test_keys_state_labels_or_nothing(name, keys, kind):
    image = sitk.GetImageFromArray(IDS.astype("i2"))
    for key, value in keys.items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, name)
    assert stated(name) == Stated(kind)


def test_booleans_and_single_bits():
    mask = IDS[0] > 0
    np.save("a.npy", mask)
    zarr.create_array("a.zarr", data=mask)
    PIL.Image.fromarray(mask).save("a.png")
    tifffile.imwrite("a.tif", mask)
    Path("slices").mkdir()
    PIL.Image.fromarray(mask).save("slices/0.png")
    for name in "a.npy", "a.zarr", "a.png", "a.tif", "slices":
        assert stated(name) == Stated(LABELS), name
    PIL.Image.fromarray(IDS[0]).save("slices/1.png")
    np.save("a.npy", IDS)
    assert stated("slices") == stated("a.npy") == Stated()


HOUNSFIELD = {"RescaleSlope": 1, "RescaleIntercept": -1024}


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        (HOUNSFIELD, CT),
        (HOUNSFIELD | {"RescaleType": "HU", "ImageType": ["DERIVED", "SECONDARY", "AXIAL"]}, CT),
        (HOUNSFIELD | {"RescaleType": "Z_EFF"}, PLAIN),
        (HOUNSFIELD | {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, PLAIN),
        (HOUNSFIELD | {"SOPClassUID": uid.SecondaryCaptureImageStorage}, UNKNOWN),
        (HOUNSFIELD | {"RescaleIntercept": 0}, UNKNOWN),
        (HOUNSFIELD | {"Modality": "PT"}, PLAIN),
        (
            {
                "SharedFunctionalGroupsSequence": [
                    item(PixelValueTransformationSequence=[item(**HOUNSFIELD, RescaleType="MGML")])
                ]
            },
            PLAIN,
        ),
        ({"Modality": "MR"}, PLAIN),
        ({"Modality": "OT"}, UNKNOWN),
        ({"Modality": None}, UNKNOWN),
        ({"Modality": "SEG", "SegmentationType": "BINARY"}, LABELS),
        ({"Modality": "SEG", "SegmentationType": "FRACTIONAL"}, PLAIN),
    ],
)
def test_dicom_modalities(tags, kind):
    assert stated(write_series(Path("series"), **tags)) == Stated(kind)


@pytest.mark.filterwarnings("ignore:.*a.dcm")
def test_dicom_in_colour_is_plain():
    save("a.dcm", dataset(IDS[:3].T.copy(), "RGB", **HOUNSFIELD))
    assert stated("a.dcm") == Stated(PLAIN, is_color=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nrrd/Segmentation.seg.nrrd", Stated(LABELS)),
        ("nrrd/SegmentationOverlapping.seg.nrrd", Stated(LABELS)),
        ("nifti/zstat1.nii.gz", Stated(PLAIN)),
        ("real/reg_spine_itk_warp/warp_t22mt1.nii.gz", Stated(PLAIN)),
        ("png/BrainProtonDensitySliceBorder20.png", Stated()),
        ("png/checker_bilevel.png", Stated(LABELS)),
        ("png/horse.png", Stated(is_color=True, has_alpha=True)),
        ("dicom/CT_small.dcm", Stated(CT, nodata=-3024)),
        ("dicom/ct_gantry_tilt", Stated(CT)),
        ("dicom/emri_small.dcm", Stated(PLAIN)),
    ],
)
def test_the_corpus(corpus, name, expected):
    assert stated(corpus / name) == expected


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarrs_image_label(run, version):
    dataset = {"path": "0", "coordinateTransformations": placed([1, 1, 1])}
    multiscales = [{"axes": axes("zyx"), "datasets": [dataset]}]
    group = write_group("a.zarr", version, multiscales=multiscales, **{"image-label": {}})
    group.create_array("0", data=IDS)
    assert stated("a.zarr") == stated("a.zarr/0") == Stated(LABELS)
    assert vd.read("a.zarr")._metadata.stated == Stated(LABELS)
    run("convert a.zarr b.zarr")
    assert "image-label" in ome_of("b.zarr")
    run("gradient b.zarr b.zarr --output magnitude --type uint8")
    assert "image-label" not in ome_of("b.zarr")


@pytest.mark.parametrize("front_end", ["command", "memory", "dask"])
@pytest.mark.filterwarnings("ignore:.*cannot hold the input")
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_stated_labels_get_a_pyramid_of_modes(run, front_end, dtype):
    nrrd.write("a.nrrd", IDS.astype(dtype).T, dict(SEGMENTS))
    if front_end == "command":
        run("convert a.nrrd a.zarr --levels 2")
    else:
        (vd if front_end == "dask" else vw).write("a.zarr", vw.read("a.nrrd"), levels=2)
    assert_array_equal(levels("a.zarr")[1][0], vw.shrink(IDS, 2, "mode"))
    assert ("image-label" in ome_of("a.zarr")) == (dtype == "u1")
    assert stated("a.zarr") == Stated(LABELS)


@pytest.mark.filterwarnings("ignore:.*cannot hold the direction")
def test_the_users_word_outweighs_the_header():
    write_nifti(1002, IDS.T)
    image = vw.read("a.nii")
    vw.write("a.zarr", image, levels=2, labels=False)
    assert_array_equal(levels("a.zarr")[1][0], vw.shrink(IDS, 2, "mean"))
    vw.write("b.nii", image, labels=False)
    assert stated("a.zarr") == stated("b.nii") == Stated()


def test_labels_in_colours_stay_colours():
    PIL.Image.fromarray(np.stack([IDS[0], 50 - IDS[0], IDS[0]], -1)).save("a.png")
    vw.write("a.zarr", vw.read("a.png"), levels=2, labels=True)
    assert stated("a.zarr") == Stated(LABELS, is_color=True)
    assert "image-label" not in ome_of("a.zarr")
    assert set(np.unique(levels("a.zarr")[1][0][0])) <= {0, 10, 50}


def test_a_mark_goes_with_the_meaning(run):
    write_nifti(1002)
    nrrd.write("a.nrrd", IDS, SEGMENTS | {"0008|0060": "SEG"})
    for name in "a.nii", "a.nrrd":
        run(f"resample {name} kept.nrrd --scale 2 --interp nearest")
        run(f"gradient {name} gone.nrrd --output magnitude --keep-dicom-tags")
        assert (stated("kept.nrrd"), stated("gone.nrrd")) == (Stated(LABELS), Stated())
        assert vw.gradient(vw.read(name), output="magnitude")._metadata.stated == Stated()


# ---- Alpha ---------------------------------------------------------------------------------------

PIXELS = np.random.default_rng(1).integers(0, 256, (3, 5, 7, 4), "u1")
UNSPECIFIED, PREMULTIPLIED, STRAIGHT = range(3)  # TIFF's ExtraSamples


def write_tiff(extra, pixels=PIXELS[0]):
    model = "rgb" if pixels.shape[-1] == 4 else "minisblack"
    tifffile.imwrite("a.tif", pixels, photometric=model, extrasamples=[extra])


def test_other_programs_alpha():
    PIL.Image.fromarray(PIXELS[0]).save("a.png")
    nrrd.write("a.nrrd", PIXELS[0].T, {"kinds": ["RGBA-color", "domain", "domain"]})
    rgba = PIXELS.view([(name, "u1") for name in "RGBA"])[..., 0]
    nib.save(nib.Nifti1Image(rgba, np.eye(4)), "a.nii")
    PIL.Image.fromarray(PIXELS[0, ..., :3]).save("key.png", transparency=(1, 2, 3))
    Path("slices").mkdir()
    PIL.Image.fromarray(PIXELS[0]).save("slices/0.tif")
    for name in "a.png", "a.nrrd", "a.nii", "key.png", "slices":
        assert stated(name) == Stated(is_color=True, has_alpha=True), name
    PIL.Image.fromarray(PIXELS[0, ..., :2]).save("a.png")
    PIL.Image.fromarray(PIXELS[0, ..., 0]).save("key.png", transparency=3)
    assert stated("a.png") == stated("key.png") == Stated(has_alpha=True)
    nrrd.write("a.nrrd", PIXELS[0].T, {"kinds": ["4-color", "domain", "domain"]})
    assert stated("a.nrrd") == Stated()


@pytest.mark.parametrize("by_way_of", ["b.ome.tif", "b.nrrd", "b.mha", "b.zarr"])
@pytest.mark.parametrize(
    ("extra", "components"),
    [(STRAIGHT, 4), (PREMULTIPLIED, 4), (UNSPECIFIED, 4), (STRAIGHT, 2), (PREMULTIPLIED, 2)],
)
def test_extra_samples_come_back(run, by_way_of, extra, components):
    pixels = PIXELS[..., :components]
    write_tiff(extra, pixels)
    expected = Stated(is_color=components == 4, has_alpha=extra == STRAIGHT)
    assert not run(f"convert a.tif {by_way_of}").stderr
    assert stated("a.tif") == stated(by_way_of) == expected
    vw.write("c.ome.tif", vw.read(by_way_of))
    with tifffile.TiffFile("c.ome.tif") as file:
        assert file.pages.first.extrasamples == (extra,)
        assert_array_equal([page.asarray() for page in file.pages], pixels)
    if by_way_of == "b.nrrd":
        is_rgba = nrrd.read_header(by_way_of)["kinds"][0] == "RGBA-color"
        assert is_rgba == (expected.is_color and expected.has_alpha)
        assert sitk.ReadImage(by_way_of).GetNumberOfComponentsPerPixel() == components


@pytest.mark.parametrize(
    ("extra", "components", "name", "words"),
    [
        (STRAIGHT, 4, "b.png", ""),
        (STRAIGHT, 2, "b.png", ""),
        (STRAIGHT, 4, "b.nii", ""),
        (UNSPECIFIED, 4, "b.nii", ""),
        (PREMULTIPLIED, 4, "b.png", "this image's is premultiplied"),
        (UNSPECIFIED, 4, "b.png", "this image's is no alpha"),
        (PREMULTIPLIED, 4, "b.nii", "is a premultiplied alpha"),
        (STRAIGHT, 2, "b.nii", "is a straight alpha"),
    ],
)
def test_formats_with_one_kind_of_alpha(run, extra, components, name, words):
    write_tiff(extra, PIXELS[0, ..., :components])
    printed = run(f"convert a.tif {name}").stderr
    assert words in printed and bool(printed) == bool(words)
    assert stated(name).has_alpha == (name == "b.png" or (extra, components) == (STRAIGHT, 4))


def test_a_store_that_states_only_colour_has_a_straight_alpha():
    vw.write("a.zarr", vw.Image(PIXELS, layout="zyxc"))
    zarr.open_group("a.zarr").attrs["voxwarp"] = {"colour": True}
    assert stated("a.zarr") == Stated(is_color=True, has_alpha=True)
