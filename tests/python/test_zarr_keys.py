"""What a store says besides its voxels: channels, colours of labels, keys and orientation."""

import copy
import itertools
import json
import random
from pathlib import Path

import ngff_zarr
import nibabel
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from dicom_files import write_series
from numpy.testing import assert_allclose, assert_array_equal
from zarr_stores import VOLUME, add_to_ome, axes, levels, placed, validated, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

WINDOW = {"min": 0, "max": 65535, "start": 10, "end": 3000}
OMERO = {
    "id": 7,
    "channels": [
        {"label": 'DAPI "405" & µ', "color": "0000FF", "window": WINDOW, "family": "linear"},
        {"label": "GFP", "color": "00ff00", "window": WINDOW, "active": False},
    ],
    "rdefs": {"defaultZ": 12, "model": "color"},
}
IMAGE_LABEL = {
    "colors": [
        {"label-value": 1, "rgba": [255, 0, 51, 255]},
        {"label-value": 3, "rgba": [0, 102, 0, 128]},
    ],
    "properties": [{"label-value": 1}, {"label-value": 3, "name": "liver", "area": 12}],
}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


in_the_command_too = pytest.mark.parametrize("convert", ["command", "python"], indirect=True)


@pytest.fixture
def convert(request, voxwarp, with_python):
    def run(source, target, scale=1):
        if getattr(request, "param", "python") == "python":
            image = vw.read(source)
            return vw.write(target, image if scale == 1 else vw.resample(image, scale=scale))
        verb = ["convert"] if scale == 1 else ["resample", f"--scale={scale}"]
        assert voxwarp(*verb, source, target, env=with_python).stderr == ""

    return run


def nrrd(keys, values=VOLUME):
    name = values.dtype.name.replace("float32", "float")
    header = f"NRRD0004\ntype: {name}\ndimension: {values.ndim}\nendian: little\n"
    header += f"sizes: {' '.join(map(str, values.shape[::-1]))}\nencoding: raw\n"
    header += "".join(f"{name}:={value}\n" for name, value in keys.items())
    Path("in.nrrd").write_bytes(f"{header}\n".encode() + values.tobytes())
    return "in.nrrd"


def keys_in(path):
    lines = Path(path).read_bytes().partition(b"\n\n")[0].decode().splitlines()
    return dict(line.split(":=") for line in lines if ":=" in line)


def two_channels(version="0.5"):
    write_ome("in.zarr", [np.stack([VOLUME] * 2)], axes("czyx"), [placed([1] * 4)], version)
    add_to_ome("in.zarr", omero=OMERO)


def labels_store():
    write_ome("in.zarr", [(VOLUME % 4).astype("u1")[0]], axes("yx"), [placed([1, 1])])
    add_to_ome("in.zarr", **{"image-label": IMAGE_LABEL | {"source": {"image": "../../"}}})


@in_the_command_too
def test_omero_and_other_attributes_go_whole_from_store_to_store(convert):
    two_channels()
    zarr.open_group("in.zarr").attrs["licence"] = {"name": "CC0"}
    convert("in.zarr", "out.zarr", scale=0.5)
    assert validated("out.zarr")["omero"] == OMERO | {"rdefs": {"defaultZ": 6, "model": "color"}}
    assert set(attributes := zarr.open_group("out.zarr").attrs) == {"ome", "licence"}
    assert attributes["licence"] == {"name": "CC0"}


def test_channels_to_and_from_keys(convert):
    two_channels("0.4")
    convert("in.zarr", "a.nrrd")
    assert keys_in("a.nrrd") == {
        "channel0_name": 'DAPI "405" & µ',
        "channel0_color": "0000FF",
        "channel1_name": "GFP",
        "channel1_color": "00ff00",
    }
    convert("a.nrrd", "out.zarr")
    window = {"min": 0, "max": 65535, "start": VOLUME.min(), "end": VOLUME.max()}
    for found, given in zip(
        validated("out.zarr")["omero"]["channels"], OMERO["channels"], strict=True
    ):
        assert (found["label"], found["color"]) == (given["label"], given["color"])
        assert found["window"] == window


def test_another_quantity_has_no_channels_names():
    two_channels()
    vw.write("out.zarr", vw.gradient(vw.read("in.zarr"), output="magnitude"))
    assert "omero" not in validated("out.zarr")


def test_rgb_gets_its_colours(convert):
    PIL.Image.fromarray(np.moveaxis(VOLUME[:3], 0, -1).astype("u1")).save("in.png")
    convert("in.png", "a.zarr")
    channels = validated("a.zarr")["omero"]["channels"]
    assert [each["color"] for each in channels] == ["FF0000", "00FF00", "0000FF"]
    assert channels[0]["window"] == {"min": 0, "max": 255, "start": 0, "end": 255}
    convert("a.zarr", "out.nrrd")
    assert b"RGB-color" in Path("out.nrrd").read_bytes() and not keys_in("out.nrrd")


def test_labels_colours_to_a_store_and_to_segments(convert):
    labels_store()
    convert("in.zarr", "out.zarr", scale=2)
    assert validated("out.zarr")["image-label"] == IMAGE_LABEL
    convert("out.zarr", "out.seg.nrrd")
    keys = keys_in("out.seg.nrrd")
    assert (keys["Segment0_LabelValue"], keys["Segment0_Color"]) == ("1", "1 0 0.2")
    assert (keys["Segment1_LabelValue"], keys["Segment1_Name"]) == ("3", "liver")
    assert keys["Segment1_Extent"] == "0 69 0 43 0 0"
    assert all(name.startswith("Segment") for name in keys)


@in_the_command_too
def test_segments_return_from_a_store(convert):
    keys = {"ID": "a", "Name": "left lung", "LabelValue": "2", "Layer": "0", "Tags": "x:y|"}
    keys |= {"Color": "0.501 0.25 1", "Extent": "0 34 0 21 0 12"}
    keys = {f"Segment0_{name}": value for name, value in keys.items()}
    convert(nrrd(keys, VOLUME % 3), "a.zarr")
    assert validated("a.zarr")["image-label"] == {
        "colors": [{"label-value": 2, "rgba": [128, 64, 255, 255]}],
        "properties": [{"label-value": 2, "name": "left lung"}],
    }
    convert("a.zarr", "out.nrrd")
    assert keys_in("out.nrrd") == keys


@in_the_command_too
def test_a_palette_returns_from_a_store(convert):
    picture = PIL.Image.fromarray((VOLUME[0] % 3).astype("u1"))
    picture.putpalette([9, 9, 9, 255, 0, 0, 0, 0, 200])
    picture.save("in.png", transparency=0)
    convert("in.png", "a.zarr")
    colours = [each["rgba"] for each in validated("a.zarr")["image-label"]["colors"]]
    assert colours == [[9, 9, 9, 0], [255, 0, 0, 255], [0, 0, 200, 255]]
    convert("a.zarr", "out.png")
    found, given = PIL.Image.open("out.png"), PIL.Image.open("in.png")
    assert found.mode == "P"
    assert_array_equal(found.convert("RGBA"), given.convert("RGBA"))


def test_other_keys_return_as_far_as_they_hold(voxwarp, with_python):
    keys = {"stain": "H&E", "slice_duration": "2", "zarr_source": "{", "0010|0010": "DOE"}
    said = voxwarp("convert", nrrd(keys), "a.zarr", "--levels=2", env=with_python).stderr
    assert "DICOM tags" in said and "cannot hold" not in said
    held = {"stain": "H&E", "slice_duration": "2"}
    assert zarr.open_group("a.zarr").attrs["voxwarp"] == {"keys": held}
    for path, expected in ("a.zarr", held), ("a.zarr/1", {"stain": "H&E"}):
        voxwarp("convert", path, "out.nrrd", env=with_python)
        assert keys_in("out.nrrd") == expected
    with pytest.warns(UserWarning, match="DICOM tags"):
        vw.write("a.zarr", vw.read("in.nrrd"))
    assert zarr.open_group("a.zarr").attrs["voxwarp"] == {"keys": held}
    vw.write("a.zarr", vw.read("in.nrrd"), keep_dicom_tags=True)
    assert zarr.open_group("a.zarr").attrs["voxwarp"]["keys"]["0010|0010"] == "DOE"


@pytest.mark.parametrize(("dtype", "nodata"), [("int16", -9999), ("f4", -1), ("f4", np.nan)])
def test_missing_voxels_stay_out_of_a_pyramid(dtype, nodata):
    values = np.full((4, 8), nodata, dtype)
    values[:, 4:] = 40
    values[0, 4] = nodata
    nrrd({"nodata_value": nodata}, values)
    vw.write("a.zarr", vw.read("in.nrrd"), levels=2, chunks=4, labels=False)
    full, half = levels("a.zarr")
    assert_array_equal(full[0], values)
    assert_array_equal(half[0], [[nodata, nodata, 40, 40]] * 2)
    assert not Path("a.zarr/0/c/0/0").exists()
    vw.write("out.nrrd", vw.read("a.zarr/1"))
    assert_array_equal(float(keys_in("out.nrrd")["nodata_value"]), nodata)


def test_damaged_attributes_give_a_valid_store():
    def parts(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from parts(value[key]) if isinstance(value[key], dict | list) else ()

    two_channels()
    chance, junk = random.Random(0), [None, "x", -1, 1e300, 2.5, [], {}, [[]], True, "\udc80"]
    for _ in range(30):
        given = copy.deepcopy({"omero": OMERO, "image-label": IMAGE_LABEL, "keys": {"a": "b"}})
        for holder, key in chance.sample(list(parts(given)), 4):
            holder[key] = chance.choice(junk)
        zarr.open_group("in.zarr").attrs["voxwarp"] = {"keys": given.pop("keys")}
        add_to_ome("in.zarr", **given)
        vw.write("out.zarr", vw.read("in.zarr"), chunks=99)
        json.dumps(zarr.open_group("out.zarr").attrs.asdict(), allow_nan=False)
        assert_array_equal(levels("out.zarr")[0][0][1], VOLUME)


# ---- Orientation ---------------------------------------------------------------------------------


def orientations(path):
    found = validated(path)["multiscales"][0]["axes"]
    return [axis.get("orientation", {}).get("value") for axis in found]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_ngff_zarr_places_an_image_where_we_do(order):
    direction = np.eye(3)[:, order] * np.roll([-1, 1, (-1) ** order[1]], order[0])
    image = vw.Image(VOLUME, (1, 2, 3), (10, 20, 30), direction, unit="mm")
    vw.write("a.zarr", image, levels=2, ome_version="0.4" if order[0] else "0.5")
    first = ngff_zarr.from_ngff_zarr("a.zarr", validate=True).images[0]
    for found in ngff_zarr.ngff_image_to_itk_image(first), vw.read("a.zarr"):
        assert_array_equal(found.direction, direction)
        assert_allclose([found.spacing, found.origin], [image.spacing, image.origin])


def test_the_identity_has_an_orientation_only_in_a_body(convert, voxwarp, with_python):
    lps = ["inferior-to-superior", "anterior-to-posterior", "right-to-left"]
    nibabel.save(nibabel.Nifti1Image(VOLUME, np.diag([-1, -1, 1, 1])), "a.nii")
    sitk.WriteImage(sitk.GetImageFromArray(VOLUME), "a.nrrd", imageIO="NrrdImageIO")
    np.save("a.npy", VOLUME)
    write_series(
        Path("mr"), step=[0, 0, 1], Modality="MR", ImageOrientationPatient=[1, 0, 0, 0, 1, 0]
    )
    for name, expected in ("a.npy", [None] * 3), ("a.nrrd", lps), ("a.nii", lps), ("mr", lps):
        convert(name, "a.zarr")
        assert orientations("a.zarr") == expected
    voxwarp("resample", "a.zarr", "b.zarr", "--scale=2", env=with_python)
    assert orientations("b.zarr") == lps
    vw.write("b.zarr/labels/a", VOLUME % 2, labels=True)
    assert orientations("b.zarr/labels/a") == lps


def test_a_map_has_no_orientation():
    image = vw.read(nrrd({"GTModelTypeGeoKey": "1"}, VOLUME[0]))
    image.direction = np.diag([1, -1])
    with pytest.warns(UserWarning, match="cannot hold the direction"):
        vw.write("a.zarr", image)
    assert orientations("a.zarr") == [None, None]
    assert_array_equal(vw.read("a.zarr").direction, image.direction)


def test_other_orientations_follow_their_axes():
    listed, given = axes("zyx"), ["rostral-to-caudal", "dorsal-to-ventral", "left-to-right"]
    for axis, value in zip(listed, given, strict=True):
        axis["orientation"] = {"type": "anatomical", "value": value}
    with pytest.warns(UserWarning, match="only another store keeps it"):
        image = vw.read(write_ome("in.zarr", [VOLUME], listed, [placed([1, 1, 1])]))
    vw.write("a.zarr", vw.resample(image, scale=2))
    assert orientations("a.zarr") == given
    vw.write("a.zarr", vw.resample(image, reorder="LIP"))
    assert orientations("a.zarr") == ["dorsal-to-ventral", "caudal-to-rostral", "right-to-left"]


def test_keys_about_the_grid_last_as_long_as_the_grid(voxwarp, with_python):
    vw.write("a.zarr", VOLUME)
    zarr.open_group("a.zarr").attrs["voxwarp"] = {"keys": {"slice_code": "1"}}
    voxwarp("convert", "a.zarr", "command.nrrd", env=with_python)
    vw.write("eager.nrrd", vw.read("a.zarr"))
    vw.write("lazy.nrrd", vd.read("a.zarr"))
    vw.write("shrunk.nrrd", vw.shrink(vw.read("a.zarr"), 2))
    kept = {path.stem for path in Path().glob("*.nrrd") if b"slice_code" in path.read_bytes()}
    assert kept == {"command", "eager", "lazy"}
