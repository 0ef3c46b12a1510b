"""What the samples of a TIFF stand for, and where its descriptions put them."""

import json

import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import tifffile
from imagej import open_in_imagej
from numpy.testing import assert_allclose, assert_array_equal
from test_tiff_reading import (
    GREY,
    STACK,
    ome,
    set_tag,
    unit_of,
    volume,
    write_described,
    write_packed,
)
from volumes import assert_same, noise

pytestmark = pytest.mark.usefixtures("libtiff")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def keys_of(voxwarp, tmp_path):
    def convert(path):
        voxwarp("convert", path, tmp_path / "a.nrrd")
        header = nrrd.read_header(str(tmp_path / "a.nrrd"))
        return {name: header[name] for name in header if name.startswith(("channel", "frame_"))}

    return convert


# ---- ImageJ's calibration ------------------------------------------------------------------------

RAMP = np.arange(256, dtype="uint8").reshape(2, 8, 16)
FUNCTIONS = [(-3, 0.5), (1, 2, 0.01), (1, 2, 0.01, 1e-4), (1, 2, 0.01, 1e-4, -1e-6), (2, 0.01)]
FUNCTIONS += [(2, 0.7), (2, 0.3), (1, 2, 90, 7), (10, 2, 1.5, 40), (1, 2, 20), (10, 2, 30, 200)]
FUNCTIONS += [(5, 0.02, 1), (1, 9, 100, 30), (5, 0.02, 1)]


def write_calibrated(path, array, function, coefficients, more=None, **keywords):
    said = {"axes": "ZYX", "cf": function, "vunit": "x"} | (more or {})
    said |= {f"c{i}": c for i, c in enumerate(coefficients)}
    tifffile.imwrite(path, array, imagej=True, metadata=said, **keywords)


def test_every_calibration_as_imagej_gives_it(read, tmp_path):
    wide = RAMP.astype("uint16") * 257
    cases = [((RAMP, *each), {}) for each in [*enumerate(FUNCTIONS), (21, ()), (20, (1, 2))]]
    cases += [((RAMP, 0, (-30, 1), {"zeroclip": "true"}), {})]
    cases += [((RAMP, 21, ()), {"photometric": "miniswhite"})]
    cases += [((RAMP, 0, (1, 2)), {"photometric": "miniswhite"})]
    cases += [((wide, 1, (1, 2, 1e-5)), {}), ((wide, 0, (-1024, 1)), {"truncate": True})]
    cases += [((wide, 21, ()), {}), ((wide.view("int16"), 0, (-100, 0.5)), {})]
    cases += [((RAMP.astype("float32"), 0, (1, 2)), {})]
    paths = [tmp_path / f"{number}.tif" for number in range(len(cases))]
    for path, (arguments, keywords) in zip(paths, cases, strict=True):
        write_calibrated(path, *arguments, **keywords)
    open_in_imagej(paths)
    for path in paths:
        assert_allclose(
            read(path).values.ravel(),
            np.fromfile(f"{path}.values", ">f8"),
            2e-7,
            1e-7,
            err_msg=path.name,
        )


def test_signed_values_as_imagej_stores_them(read, path):
    signed = STACK.view("int16")
    for stored in signed, STACK ^ 0x8000:
        write_calibrated(path, stored, 0, (-32768.0, 1.0))
        assert_same(read(path), volume(signed, "ZYX"))
    write_calibrated(path, STACK, 0, (3, 0.5), compression="zlib")
    assert_same(read(path), volume(3 + STACK.astype("float32") / 2, "ZYX"))


def test_imagej_with_y_upward(read, path):
    for more, origin in ("", 18), ("yorigin=10", 5):
        text = f"ImageJ=1.54f\nunit=mm\ninverty=true\n{more}"
        write_described(path, STACK[0], text, resolution=(2, 2))
        assert_same(read(path), volume(STACK[0], "YX", [0.5, -0.5], [0, origin]))


@pytest.mark.parametrize("order", "<>")
def test_imagej_channels(keys_of, path, order):
    tables = [np.outer(rgb, range(256)).astype("uint8") for rgb in ([1, 0, 1], [0, 1, 0])]
    colours = {"channel0_color": "FF00FF", "channel1_color": "00FF00"}
    names = {"channel0_name": "DAPI", "channel1_name": "GFP"}
    for labels, expected in (["DAPI\nmore", "GFP"] * 2, names), (list("abcd"), {}):
        said = {"axes": "ZCYX", "LUTs": tables, "Labels": labels, "Info": "text"}
        array = STACK.reshape(2, 2, 37, 41)
        tifffile.imwrite(path, array, imagej=True, metadata=said, byteorder=order)
        assert keys_of(path) == colours | expected


# ---- Photometric interpretations -----------------------------------------------------------------


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_white_is_zero(read, path, dtype):
    array = (RAMP / 256).astype(dtype) if "f" in dtype else noise((2, 5, 6), np.dtype(dtype).name)
    tifffile.imwrite(path, array, photometric="miniswhite", byteorder=">")
    assert_same(read(path), volume(1 - array if "f" in dtype else ~array, "ZYX"))


def test_white_is_zero_in_a_stated_range_or_beside_an_alpha(read, path):
    tags = [(340, "f", 1, 10), (341, "f", 1, 300)]
    tifffile.imwrite(path, RAMP[0].astype("f4"), photometric="miniswhite", extratags=tags)
    assert_same(read(path), volume(310 - RAMP[0].astype("f4"), "YX"))
    for planes, stored in ("separate", RAMP), ("contig", np.moveaxis(RAMP, 0, 2)):
        tifffile.imwrite(path, stored, photometric=0, planarconfig=planes, extrasamples=[2])
        assert_same(read(path), volume(np.stack([~RAMP[0], RAMP[1]]), "CYX"))


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_white_is_zero_between_bytes(read, path, bits):
    array = (STACK[0] >> (16 - bits)).astype("uint8" if bits < 8 else "uint16")
    write_packed(path, array, bits)
    set_tag(path, "PhotometricInterpretation", 0)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["Software"].overwrite("a scanner")
    assert_same(read(path), volume((1 << bits) - 1 - array, "YX"))
    if bits == 1:
        assert_array_equal(read(path).values.squeeze(), PIL.Image.open(path))


def test_masks_of_tifffile_and_imagej_stay_as_they_were_saved(read, path):
    tifffile.imwrite(path, RAMP > 99)
    assert_same(read(path), volume((RAMP > 99).astype("uint8"), "ZYX"))
    tifffile.imwrite(path, RAMP[0], imagej=True, photometric="miniswhite")
    assert_same(read(path), volume(RAMP[0], "YX"))


@pytest.mark.parametrize("keywords", [{"rowsperstrip": 5}, {"tile": (16, 32)}], ids=str)
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("mode", ["CMYK", "YCbCr"])
def test_other_colours_become_rgb(read, path, mode, planes, keywords):
    picture = PIL.Image.frombytes(mode, (41, 37), noise((37, 41, 4), "uint8").tobytes())
    stored = np.moveaxis(np.asarray(picture), 2, 0 if planes == "separate" else 2)
    model = "separated" if mode == "CMYK" else "ycbcr"
    tags = [(274, "H", 1, 4)]  # which must turn the grid alone
    tifffile.imwrite(
        path, stored, photometric=model, planarconfig=planes, extratags=tags, **keywords
    )
    assert_allclose(read(path).values[0, 0], np.asarray(picture.convert("RGB"), int), atol=1)


def test_subsampled_ycbcr(read, path):
    """Each block of 2 x 2 pixels has four luminances, and then one colour, which is grey."""
    grey = noise((8, 12), "uint8")
    blocks = grey.reshape(4, 2, 6, 2).swapaxes(1, 2).reshape(24, 4)
    stored = np.c_[blocks, np.full((24, 2), 128, "uint8")].reshape(4, 12, 3)
    tifffile.imwrite(path, stored, photometric="ycbcr", metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for name, value in ("ImageLength", 8), ("RowsPerStrip", 8), ("YCbCrSubSampling", (2, 2)):
            file.pages[0].tags[name].overwrite(value)
    assert_same(read(path), volume(np.stack([grey] * 3), "CYX"))


@pytest.mark.parametrize(
    ("model", "dtype", "stored"),
    [
        ("cielab", "uint8", [255, 236, 30]),
        ("icclab", "uint8", [255, 108, 158]),
        ("cielab", "uint16", [65535, 236 * 256, 30 * 256]),
        ("icclab", "uint16", [65280, 108 * 256, 158 * 256]),
    ],
)
def test_lab(read, keys_of, path, model, dtype, stored):
    tifffile.imwrite(path, np.full((5, 6, 3), stored, dtype), photometric=model)
    assert_same(read(path), volume(np.full((5, 6, 3), [100, -20, 30], "float32"), "YXC"))
    assert keys_of(path)["channel1_name"] == "a*"


def test_colours_that_are_not_read_are_named(complaint, path):
    tifffile.imwrite(path, noise((5, 6, 4), "uint16"), photometric="separated")
    assert "CMYK" in complaint(path)
    tifffile.imwrite(path, STACK[0], photometric="cfa")
    assert "CFA" in complaint(path)
    tifffile.imwrite(path, STACK[0], extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    assert "DNG" in complaint(path)


# ---- Places, times and axes ----------------------------------------------------------------------


def test_the_position_on_the_sheet(read, path):
    tags = [(286, "2I", 1, (3, 2)), (287, "2I", 1, (1, 4))]
    tifffile.imwrite(path, STACK[0], resolution=(20, 20), resolutionunit=3, extratags=tags)
    assert_same(read(path), volume(STACK[0], "YX", [0.5, 0.5], [15, 2.5]))


def test_pages_that_are_turned_differently(complaint, path):
    with tifffile.TiffWriter(path) as file:
        for turn in 1, 3:
            file.write(STACK[0], extratags=[(274, "H", 1, turn)])
    assert "another Orientation" in complaint(path)


def write_planes(path, axes, said=None, **planes):
    said = {"axes": axes, "PhysicalSizeX": 2, "PhysicalSizeY": 2, "Plane": planes} | (said or {})
    tifffile.imwrite(path, STACK, ome=True, metadata=said, **GREY)


@pytest.mark.parametrize(
    ("depths", "said", "step"),
    [
        ([1000, 1500, 2010, 2500], {}, 0.5),
        ([1000, 500, 0, -500], {}, -0.5),
        ([1000, 1500, 2000, 2500], {"PhysicalSizeZ": 0.7}, 0.7),
    ],
)
def test_ome_plane_positions(read, path, depths, said, step):
    across = {"PositionX": [0.25] * 4, "PositionXUnit": ["mm"] * 4, "PositionY": [9] * 4}
    write_planes(path, "ZYX", said, PositionZ=depths, PositionZUnit=["nm"] * 4, **across)
    assert_same(read(path), volume(STACK, "ZYX", [2, 2, step], [250, 0, 1]))


def test_uneven_slices_are_never_read_as_even(voxwarp, complaint, path):
    write_planes(path, "ZYX", PositionZ=[0, 1, 2, 4])
    assert "lie unevenly" in complaint(path)
    with tifffile.TiffWriter(path, ome=True) as file:
        for _ in range(2):
            file.write(
                STACK, metadata={"axes": "ZYX", "Plane": {"PositionZ": [0, 1, 2, 4]}}, **GREY
            )
    assert "lie unevenly" in voxwarp("info", path, "--tiff-series", 1, status=1).stderr


def test_ome_plane_times(voxwarp, keys_of, path):
    write_planes(path, "TYX", DeltaT=[1, 3, 5, 7], DeltaTUnit=["min"] * 4)
    said = json.loads(voxwarp("info", path, "--json").stdout)
    assert said["time_step"] == 120
    voxwarp("convert", path, path.with_suffix(".nii"))
    assert nibabel.load(path.with_suffix(".nii")).header["toffset"] == 60
    write_planes(path, "TYX", DeltaT=[0, 1, 2, 10])
    assert not json.loads(voxwarp("info", path, "--json").stdout)["time_step"]
    assert keys_of(path) == {"frame_times": "0 1 2 10"}


@pytest.mark.parametrize(("unit", "mm"), [("Å", 1e-7), ("pm", 1e-9), ("thou", 0.0254), ("Mm", 1e9)])
def test_ome_units(voxwarp, path, unit, mm):
    write_planes(path, "ZYX", {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit})
    assert unit_of(voxwarp, path) == mm


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig"])
def test_ome_in_other_encodings(voxwarp, path, encoding):
    write_described(path, STACK, ome("").replace("&#181;", "µ").encode(encoding))
    assert unit_of(voxwarp, path) == 1e-3


def test_ome_channels(keys_of, path):
    channels = {"Name": ["a <b>", "c"], "Color": [-16776961, 16711935]}
    said = {"axes": "CYX", "Channel": channels}
    tifffile.imwrite(path, STACK[:2], ome=True, metadata=said)
    expected = {"channel0_name": "a <b>", "channel0_color": "FF0000", "channel1_name": "c"}
    assert keys_of(path) == expected | {"channel1_color": "00FF00"}


@pytest.mark.parametrize("axes", ["THZYX", "CZAYX", "ZATHYX", "THCZAYX"])
def test_ome_modulo_axes_are_components(read, path, axes):
    array = noise((*(2, 3, 4, 5, 2)[: len(axes) - 2], 3, 6), "uint8")
    tifffile.imwrite(path, array, ome=True, metadata={"axes": axes}, **GREY)
    further = sorted(set(axes) - set("TZYX"), key=lambda axis: (axis != "C", axes.index(axis)))
    main = "".join(axis for axis in axes if axis in "TZYX")
    moved = array.transpose([axes.index(axis) for axis in [*main, *further]])
    assert_same(read(path), volume(moved.reshape(*moved.shape[: len(main)], -1), main + "C"))


def test_ome_with_a_label_beside_its_image(read, path):
    label = noise((5, 6, 3), "uint8")
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(STACK, metadata={"axes": "ZYX"}, **GREY)
        file.write(label, metadata={"Name": "label"})
    assert_same(read(path), volume(STACK, "ZYX"))
    assert_same(read(path, "--tiff-series", "1"), volume(label, "YXC"))


@pytest.mark.parametrize(
    ("said", "keywords", "spacing", "unit_mm"),
    [
        ({"spacing": 3, "unit": "um"}, {"resolution": (2, 4)}, [0.5, 0.25, 3], 1e-3),
        (
            {"spacing": 3, "unit": "um"},
            {"resolution": (2e4, 4e4), "resolutionunit": 3},
            [0.5, 0.25, 3],
            1e-3,
        ),
        ({"spacing": [3, 2, 1], "unit": "µm"}, {}, [1, 2, 3], 1e-3),
        (
            {"PhysicalSizeX": 2, "PhysicalSizeZ": 500, "PhysicalSizeZUnit": "nm"},
            {},
            [2, 1, 0.5],
            1e-3,
        ),
        ({"note": {"axes": "TYX", "truncated": True}}, {}, [1, 1, 1], None),
    ],
)
def test_tifffile_s_metadata(voxwarp, read, path, said, keywords, spacing, unit_mm):
    tifffile.imwrite(path, STACK, metadata=said, **GREY, **keywords)
    assert_same(read(path), volume(STACK, "ZYX", spacing))
    assert unit_of(voxwarp, path) == unit_mm
