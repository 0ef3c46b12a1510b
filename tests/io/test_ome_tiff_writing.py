"""OME-TIFF output is valid by OME's schema, and tifffile and voxwarp read it back."""

import nrrd
import numpy as np
import ome_types
import PIL.Image
import pytest
import tifffile
import voxwarp as vw
from volumes import noise

pytestmark = [pytest.mark.usefixtures("libtiff"), pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ome.tif"


def pixels_of(path):
    with tifffile.TiffFile(path) as file:
        (image,) = ome_types.from_xml(file.ome_metadata, validate=True).images
    return image.pixels


def assert_comes_back(path, image):
    found = vw.read(path)
    np.testing.assert_array_equal(found.array, image.array, strict=True)
    for name in "spacing", "origin", "layout", "unit", "time_step", "time_origin":
        assert getattr(found, name) == getattr(image, name), name


@pytest.mark.parametrize("compress", [False, True])
def test_all_axes_with_their_geometry(path, compress):
    array = noise((2, 3, 5, 7, 4), "uint16")
    geometry = (0.1, 1 / 3, 2.5), (-1, 0.65, 5)
    image = vw.Image(array, *geometry, layout="tzyxc", unit="um", time_step=1.5, time_origin=4)
    vw.write(path, image, compress=compress)
    assert_comes_back(path, image)
    with tifffile.TiffFile(path) as file:
        assert file.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(file.asarray(), np.moveaxis(array, 4, 2), strict=True)
        assert file.pages[0].get_resolution("micrometer") == pytest.approx((10, 3))
    pixels = pixels_of(path)
    assert (pixels.physical_size_x, pixels.physical_size_y, pixels.physical_size_z) == geometry[0]
    assert pixels.physical_size_z_unit.name == "MICROMETER"
    assert (pixels.time_increment, pixels.time_increment_unit.name) == (1.5, "SECOND")
    assert len({(plane.the_c, plane.the_z, plane.the_t) for plane in pixels.planes}) == 24
    for plane in pixels.planes:
        position = plane.position_x, plane.position_y, plane.position_z
        assert position == (-1, 0.65, 5 + 2.5 * plane.the_z)
        assert (plane.position_x_unit.name, plane.delta_t) == ("MICROMETER", 4 + 1.5 * plane.the_t)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"])
def test_types(path, dtype):
    image = vw.Image(noise((2, 5, 7), dtype))
    vw.write(path, image)
    assert_comes_back(path, image)
    assert pixels_of(path).type.numpy_dtype == image.array.dtype
    np.testing.assert_array_equal(tifffile.imread(path), image.array, strict=True)


@pytest.mark.parametrize("unit", [None, "nm", "angstrom", "mm", "m"])
@pytest.mark.parametrize("shape", [(5, 7), (1, 5, 7)])
@pytest.mark.parametrize(("spacing", "origin"), [(1, 0), (1, 3), (1e-12, -2e-11)])
def test_single_slices_in_any_unit_or_none(path, shape, unit, spacing, origin):
    image = vw.Image(noise(shape, "uint8"), spacing, origin, unit=unit)
    vw.write(path, image)
    assert_comes_back(path, image)
    pixels = pixels_of(path)
    if not unit and pixels.physical_size_x:  # OME's default would claim micrometres
        assert pixels.physical_size_x_unit.name == "REFERENCEFRAME"


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("dtype", "extreme", "stored"),
    [
        ("int64", -(2**31), "int32"),
        ("int64", 2**32 - 1, "uint32"),
        ("uint64", 2**32 - 1, "uint32"),
        ("int64", 1 - 2**53, "float64"),
        ("uint64", 2**53 - 1, "float64"),
    ],
)
def test_64_bit_integers_are_stored_as_a_type_that_holds_them(
    tmp_path, name, compress, dtype, extreme, stored
):
    array = noise((2, 150, 300, 2), "uint8").astype(dtype)
    array[-1, -1, -1, -1] = extreme
    image, path = vw.Image(array, layout="zyxc"), tmp_path / name
    with pytest.warns(UserWarning) as said:
        vw.write(path, image, compress=compress)
    assert f"no {dtype}, so the same values are stored as {stored}" in str(said[0].message)
    assert_comes_back(path, image)
    assert pixels_of(path).type.numpy_dtype == stored
    np.testing.assert_array_equal(tifffile.imread(path), np.moveaxis(array, 3, 1))


def test_a_type_that_another_program_has_changed_is_not_restored(path):
    halves = np.full((2, 2), 0.5)
    tifffile.imwrite(path, halves, software="voxwarp (2D int64 as int32)")
    np.testing.assert_array_equal(vw.read(path).array, halves, strict=True)


def test_integers_that_ome_cannot_hold_are_never_rounded(path, tmp_path):
    image = vw.Image(np.array([[0, 2**53 + 1]]))
    with pytest.raises(OSError, match=r"no type that holds integers from 2\^53 on; write .nrrd"):
        vw.write(path, image)
    assert not path.exists()
    with pytest.warns(match="ImageJ.* will not open this"):
        vw.write(tmp_path / "a.tif", image)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), image.array, strict=True)


def test_integers_that_imagej_would_round_make_an_ome_tiff(tmp_path):
    image, path = vw.Image(np.array([[0, -(2**24) - 1]], "int32")), tmp_path / "a.tif"
    with pytest.warns(match=r"beyond 2\^24 rightly, so this is written as OME-TIFF"):
        vw.write(path, image)
    assert pixels_of(path).type.numpy_dtype == "int32"
    assert_comes_back(path, image)


def test_channels_keep_their_names_and_colours(voxwarp, path, tmp_path):
    names = ["<GFP> & \"α\" 'b'", "two\tcolumns", "DAPI"]  # noqa: RUF001
    keys = {f"channel{c}_name": name for c, name in enumerate(names)}
    keys |= {"channel0_color": "00FF00", "channel2_color": "FF8001"}
    lines = "".join(f"{key}:={value}\n" for key, value in keys.items())
    head = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 3 2 2\nkinds: vector domain domain\n"
    source = tmp_path / "in.nrrd"
    source.write_bytes(f"{head}encoding: raw\n{lines}\n".encode() + bytes(12))
    assert voxwarp("convert", source, path).stderr == ""
    channels = pixels_of(path).channels
    assert [channel.name for channel in channels] == names
    assert [channels[c].color.as_rgb_tuple() for c in (0, 2)] == [(0, 255, 0), (255, 128, 1)]
    voxwarp("convert", path, tmp_path / "back.nrrd")
    back = (tmp_path / "back.nrrd").read_bytes().decode().lower()
    assert all(line in back for line in lines.lower().splitlines())

    source.write_bytes(source.read_bytes().replace(b"DAPI", b"5 \xb5m\x01\xed\xa0\x80"))
    voxwarp("convert", source, path)
    assert pixels_of(path).channels[2].name == "5 \N{MICRO SIGN}m\ufffd\ufffd"


@pytest.mark.parametrize("samples", [3, 4])
def test_colour_is_one_channel_of_several_samples(voxwarp, path, tmp_path, samples):
    array = noise((2, 5, 7, samples), "uint16")
    tifffile.imwrite(tmp_path / "in.tif", array, photometric="rgb")
    assert voxwarp("convert", tmp_path / "in.tif", path).stderr == ""
    pixels = pixels_of(path)
    assert (
        [channel.samples_per_pixel for channel in pixels.channels] == [pixels.size_c] == [samples]
    )
    with tifffile.TiffFile(path) as file:
        assert file.series[0].axes == "ZYXS"
        np.testing.assert_array_equal(file.asarray(), array)
    assert vw.read(path)._metadata.stated == vw.read(tmp_path / "in.tif")._metadata.stated


def test_labels_keep_their_palette(voxwarp, path, tmp_path):
    picture = PIL.Image.fromarray(noise((5, 7), "uint8") % 3)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 128, 255])
    picture.save(tmp_path / "in.tif")
    voxwarp("convert", tmp_path / "in.tif", path)
    colours = vw.read(path, apply_palette=True).array
    np.testing.assert_array_equal(colours, picture.convert("RGB"))


def test_the_name_or_the_format_asks_for_it(voxwarp, tmp_path):
    source = tmp_path / "in.nrrd"
    nrrd.write(str(source), noise((7, 5), "uint8"))
    voxwarp("convert", source, tmp_path / "a.OME.TIFF")
    with open(tmp_path / "piped", "wb") as piped:
        voxwarp("convert", source, "-", "--format", "ome.tif", stdout=piped)
    assert pixels_of(tmp_path / "piped") == pixels_of(tmp_path / "a.OME.TIFF")


def test_a_direction_is_not_lost_in_silence(path):
    with pytest.warns(match="TIFF cannot hold the direction"):
        vw.write(path, vw.Image(noise((5, 7), "uint8"), direction=[[0, 1], [1, 0]]))
