"""A folder of PNG or TIFF slices is one volume."""

import json

import numpy as np
import PIL.Image
import pytest
import tifffile
from volumes import noise

pytestmark = pytest.mark.usefixtures("libpng", "libtiff")

SLICES = noise((12, 50, 60), "uint16")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "côté 1").mkdir()
    return tmp_path / "côté 1"


def fill(folder, pattern="s{}.png", first=1):
    for number, pixels in enumerate(SLICES, first):
        kind = "TIFF" if "tif" in pattern.lower() else "PNG"
        PIL.Image.fromarray(pixels).save(folder / pattern.format(number), kind)


@pytest.mark.parametrize("pattern", ["s{}.png", "scan 2 z{:03}.TIF", "{}", "7_{}_z.tiff"])
def test_natural_order_among_other_files(voxwarp, folder, tmp_path, pattern):
    fill(folder, pattern, first=0)
    (folder / "notes.txt").write_text("scanned on Monday")
    (folder / "._s1.png").write_bytes(b"\0\5\26\7")
    (folder / "more.png").mkdir()
    assert voxwarp("convert", folder, tmp_path / "out.npy").stderr == ""
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SLICES, strict=True)


def test_geometry_is_the_first_slices(voxwarp, complaint, folder):
    for z, pixels in enumerate(SLICES):
        keywords = {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um", "spacing": 3}}
        tifffile.imwrite(folder / f"{z}.tif", pixels, **keywords)
    info = json.loads(voxwarp("info", folder, "--json").stdout)
    assert (info["spacing"], info["unit_mm"]) == ([0.25, 0.5, 3], 1e-3)
    tifffile.imwrite(folder / "5.tif", SLICES[5])
    assert json.loads(voxwarp("info", folder, "--json").stdout) == info
    tifffile.imwrite(folder / "5.tif", SLICES[5], **keywords | {"resolution": (4, 3)})
    assert "5.tif differs in spacing" in complaint(folder)


def test_a_folder_streams_in_small_boxes(voxwarp, folder, tmp_path):
    fill(folder)
    flags = ["--rotate", "180,0,0", "--max-memory", "64K"]
    voxwarp("resample", f"{folder}/", tmp_path / "out.npy", *flags)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SLICES[::-1, ::-1])


@pytest.mark.parametrize("number", [2, 10])
def test_a_missing_slice_is_an_error(complaint, folder, number):
    fill(folder)
    (folder / f"s{number}.png").unlink()
    assert f"missing (s{number + 1}.png follows s{number - 1}.png)" in complaint(folder)


def save_as(folder, names):
    for name, pixels in zip(names, SLICES, strict=False):
        PIL.Image.fromarray(pixels).save(folder / f"{name}.png")


@pytest.mark.parametrize(
    "names",
    [
        "z0 z3 z5 z8",
        "z0.25 z0.5",
        "z0 z0.25 z0.5 z0.75 z1 z1.25",
        "d9,5um d10,0um d10,5um",
        "scan1.8 scan1.9 scan1.10 scan1.11",
        "z-1.5 z-1 z-0.5 z0 z+0.5",
        "slice-9 slice-10 slice-11",
        "s1_120359 s2_120400 s3_120407",
        "t0_z8_c0 t0_z9_c0 t0_z10_c0",
        "1.2.840.99999999999999998 1.2.840.99999999999999999",
    ],
)
def test_slices_go_by_the_value_of_their_number(voxwarp, folder, tmp_path, names):
    save_as(folder, names.split())
    assert voxwarp("convert", folder, tmp_path / "out.npy").stderr == ""
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SLICES[: len(names.split())])


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        ("z{z}_c{c}", (1, 4, 3)),
        ("C{c}-cells-{z:04}", (1, 6, 2)),
        ("img{n}_ch{c}_t{t}_z{z}", (2, 3, 2)),
        ("t{t:03}", (5, 1, 1)),
    ],
)
def test_channels_and_frames_are_no_slices(voxwarp, folder, tmp_path, pattern, shape):
    places = enumerate(np.ndindex(shape))
    save_as(folder, [pattern.format(n=11 - n, t=t, z=z, c=c) for n, (t, z, c) in places])
    voxwarp("convert", folder, tmp_path / "out.npy", "--layout", "tzcyx", "--max-memory", "64K")
    expected = SLICES[: np.prod(shape)].reshape(*shape, 50, 60)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("z0 z1 overview", "overview.png and z0.png are not of one"),
        ("dapi_z0 dapi_z1 gfp_z0 gfp_z1", "may be channels"),
        ("0_0 0_1 1_0 1_1", "do not say how"),
        ("x0_z0 x0_z1 x1_z0 x1_z1", "do not say how"),
        ("z1 z01", "do not say how"),
        ("z0_c0 z0_c1 z1_c0", "call for 4 pictures"),
        ("a1.8 a1.9 a1.11", "slices are missing"),
    ],
)
def test_names_that_make_no_stack(complaint, folder, names, said):
    save_as(folder, names.split())
    assert said in complaint(folder)


def test_uneven_depths_are_read_in_order(voxwarp, folder, tmp_path):
    save_as(folder, ["z0.25", "z0.5", "z1"])
    said = voxwarp("convert", folder, tmp_path / "out.npy").stderr
    assert "uneven (z1.png follows z0.5.png)" in said
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SLICES[:3])


def test_slices_that_do_not_fit(complaint, folder):
    assert "no PNG, TIFF or DICOM slices" in complaint(folder)
    fill(folder)
    (folder / "s7.png").write_bytes(b"")
    assert "s7.png: the file is empty" in complaint(folder)
    PIL.Image.fromarray(SLICES[0, 1:]).save(folder / "s7.png")
    assert "s7.png is 60 x 49 uint16, but s1.png is 60 x 50 uint16" in complaint(folder)
    tifffile.imwrite(folder / "s7.png", SLICES)
    assert "s7.png is a stack" in complaint(folder)
