"""The dialects of TIFF that the package reads through tifffile."""

import os
import shutil
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
import tiff_dialects as made
import tifffile
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from tiff_dialects import DIALECTS, GREY, noise
from voxwarp._core._boxes import Box, Budget, in_box_order
from voxwarp._core._metadata import keys_of
from voxwarp._io import _external

pytestmark = pytest.mark.usefixtures("in_a_folder_with_libtiff")
each_dialect = pytest.mark.parametrize("make", DIALECTS, ids=lambda make: make.__name__)
PATH = Path("a.tif")


@pytest.fixture
def in_a_folder_with_libtiff(voxwarp, tmp_path, monkeypatch):
    if "libtiff" not in voxwarp("--version").stdout:
        pytest.skip("this build lacks libtiff")
    monkeypatch.chdir(tmp_path)


def source_of(path):
    request = _external.Request(budget=Budget(1, 16 << 20))
    return _external.open_source("TIFF", str(path), request, pytest.fail)


def keys_in(image):
    return keys_of(image._metadata.of_values)


@each_dialect
def test_what_each_holds(voxwarp, make, capfd):
    truth = make(PATH)
    image = vw.read(PATH)
    assert (image.layout, image.unit) == (truth.layout, truth.unit)
    assert_array_equal(image.array, truth.array, strict=True)
    assert_allclose([*image.spacing, image.time_step], [*truth.spacing, truth.time_step], 1e-12)
    assert keys_in(image).items() >= (truth.keys or {}).items()
    assert capfd.readouterr().err == ""
    if truth.is_as_tifffile_reads:
        assert_array_equal(np.sort(tifffile.imread(PATH), None), np.sort(truth.array, None))
    refusal = voxwarp("info", PATH, status=1).stderr
    assert truth.named in refusal and "pip install 'voxwarp[tiff]'" in refusal


@pytest.mark.parametrize("make", [made.lsm, made.svs, made.with_depth, made.transposed])
def test_any_box(make):
    truth, rng = make(PATH), np.random.default_rng(0)
    source, expected = source_of(PATH), in_box_order(truth.array, truth.layout)
    whole = source.description.box
    for _ in range(10):
        box = Box(*(range(*sorted(rng.choice(len(side) + 1, 2, False))) for side in whole))
        pieces = list(source.pieces(box))
        assert sum(part.voxels for part, _ in pieces) == box.voxels
        for part, values in pieces:
            assert_array_equal(values, expected[part.within(whole)])


def test_through_the_command(voxwarp, with_python):
    truth = made.lsm(PATH)
    assert voxwarp("convert", PATH, "a.nrrd", env=with_python).stderr == ""
    image = vw.read("a.nrrd")
    assert_array_equal(image.array, truth.array)
    assert (image.spacing, image.unit, image.time_step) == ((0.2, 0.3, 1.5), "um", 4)
    assert keys_in(image)["channel1_name"] == "RFP"
    assert_array_equal(vw.resample(PATH, like=PATH).array, truth.array)


def test_a_dialect_is_neither_replaced_nor_a_transform(voxwarp):
    made.stk(PATH)
    with pytest.raises(OSError, match="holds an instrument's own tags"):
        vw.write(PATH, vw.read(PATH))
    with pytest.raises(OSError, match="a transform is not read from TIFF"):
        vw.Transform.read(PATH)


def test_a_large_page_is_read_in_pieces():
    made.fei(PATH, np.ones((6000, 4000), "uint16"))
    tracemalloc.start()
    source = source_of(PATH)
    total = sum(int(values.sum()) for _, values in source.pieces(source.description.box))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 6000 * 4000 and peak < 16 << 20


def test_colours_white_and_gaps():
    made.svs(PATH)
    assert vw.read(PATH)._metadata.stated.is_color
    with tifffile.TiffFile(PATH, mode="r+b") as file:
        lengths = file.pages.first.tags["TileByteCounts"]
        lengths.overwrite([0, *lengths.value[1:]])
    assert (vw.read(PATH).array[:16, :32] == 255).all()
    truth = made.with_tags(PATH, "", (), (34682, "s", 0, "[Scan]"), photometric="miniswhite")
    assert_array_equal(vw.read(PATH).array, 65535 - truth.array)


@pytest.mark.parametrize("keywords", [{}, {"compressionargs": {"outcolorspace": "rgb"}}], ids=str)
def test_a_slide_in_jpeg(keywords):
    ramp = np.add.outer(np.add.outer(np.arange(48), np.arange(70)), [0, 60, 120]).astype("uint8")
    options = {"description": "Aperio |MPP = 1", "tile": (32, 32), "metadata": None}
    tifffile.imwrite(PATH, ramp, compression="jpeg", **options, **keywords)
    assert_array_equal(vw.read(PATH).array, tifffile.imread(PATH))
    assert_allclose(vw.read(PATH).array[:32, :64], ramp[:32, :64].astype(int), atol=4)


@pytest.mark.parametrize("kind", ["stk", "ome", "ome in JPEG 2000"])
def test_uneven_planes(voxwarp, with_python, kind):
    depths = [0, 1, 2, 4]
    stack = np.multiply.outer(depths, np.full((32, 32), 100)).astype("uint16")
    said = {"axes": "ZYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "PhysicalSizeZ": 1}
    said["Plane"] = {"PositionZ": depths, "PositionZUnit": ["µm"] * 4}
    codec = "jpeg2000" if "JPEG" in kind else None
    tifffile.imwrite(PATH, stack, ome=True, compression=codec, **GREY | {"metadata": said})
    if kind == "stk":
        made.write_stk(PATH, stack, [4, 4, 8, 8])
    with pytest.raises(OSError, match="uneven along z"):
        vw.read(PATH)
    assert "resample" in voxwarp("convert", PATH, "a.nrrd", status=1, env=with_python).stderr
    grid = {"size": (1, 1, 5), "spacing": 1, "origin": (1, 1, 0)}
    image = vw.resample(PATH, **grid, interp="linear")
    assert image.array.ravel().tolist() == [0, 100, 200, 300, 400]


def test_what_is_not_read_is_named():
    for make, words in [
        (lambda: made.bif(PATH, overlap=20), "overlapping tiles"),
        (lambda: made.nih(PATH, function=7), "no polynomial"),
        (lambda: made.with_tags(PATH, "", (), (34682, "s", 0, "a"), (274, "H", 1, 3)), "Orient"),
        (lambda: made.fei(PATH, np.zeros((4, 6), "complex64")), "complex"),
    ]:
        make()
        with pytest.raises(OSError, match=words):
            vw.read(PATH)


def test_unnamed_axes_take_a_layout():
    tifffile.imwrite(PATH, array := noise(2, 5, 4, 6))
    with pytest.raises(OSError, match=r"axes of \(2, 5, 4, 6\).*`layout`"):
        vw.read(PATH)
    assert_array_equal(vw.read(PATH, layout="czyx").array, np.moveaxis(array, 0, 3))


@pytest.mark.parametrize("make", [made.stk, made.lsm, made.mm_stack, made.svs, made.with_depth])
def test_damage_is_an_error_or_harmless(make):
    make(PATH)
    whole, rng, refused = PATH.read_bytes(), np.random.default_rng(1), 0
    for _ in range(60):
        data = np.frombuffer(whole, "uint8").copy()
        data[rng.integers(len(data), size=4)] = rng.integers(256, size=4)
        PATH.write_bytes(data[: rng.integers(len(data) // 2, 3 * len(data))])
        try:
            with warnings.catch_warnings(action="ignore"):
                vw.read(PATH)
        except OSError as error:
            refused += 1
            assert str(error).startswith("a.tif: ")
    assert refused > 5


def test_a_stack_that_is_cut_short():
    stack = noise(3, 4, 6)
    made.write_stk(PATH, stack, [1, 1, 1])
    with tifffile.TiffFile(PATH, mode="r+b") as file:
        file.pages.first.tags["StripOffsets"].overwrite(PATH.stat().st_size - stack[:2].nbytes)
    with pytest.raises(OSError, match="truncated"):
        vw.read(PATH)


def test_a_file_that_is_written_to_but_not_one_that_is_renamed():
    truth = made.stk(PATH)
    source = source_of(PATH)
    PATH.rename("b.tif")
    ((_, values),) = source.pieces(source.description.box)
    assert_array_equal(values.squeeze(), truth.array)
    with open("b.tif", "ab") as file:
        file.write(b"\0")
    with pytest.raises(OSError, match="changed"):
        list(source.pieces(source.description.box))


# ---- Several images ------------------------------------------------------------------------------


@pytest.mark.parametrize("ome", [False, True])
def test_several_images(voxwarp, with_python, ome):
    images = {"cells": noise(2, 4, 6), "beads": noise(5, 3, 7, dtype="uint8")}
    with tifffile.TiffWriter(PATH, ome=ome) as file:
        for name, array in images.items():
            file.write(array, metadata={"axes": "ZYX", "Name" if ome else "name": name})
    with pytest.warns(match=r'several images.*`tiff_series`.*0 "cells", 1 "beads"'):
        assert_array_equal(vw.read(PATH).array, images["cells"])
    with pytest.raises(ValueError, match="holds 2 images"):
        vw.read(PATH, tiff_series=2)
    assert_array_equal(vw.read(PATH, tiff_series=0).array, images["cells"])
    voxwarp("convert", PATH, "a.nrrd", "--tiff-series", "beads", env=with_python)
    assert_array_equal(vw.read("a.nrrd").array, images["beads"])
    with pytest.raises(OSError, match="holds several images"):
        vw.write(PATH, images["cells"])
    with pytest.raises(ValueError, match="leave `tiff_series` out"):
        vw.read("a.nrrd", tiff_series=0)


def test_stage_positions_and_labels_are_images():
    made.write_lsm(PATH, array := noise(2, 2, 3, 2, 4, 6))
    with pytest.warns(match="several images"):
        assert_array_equal(vw.read(PATH).array, np.moveaxis(array[0], 2, 4))
    assert_array_equal(vw.read(PATH, tiff_series=1).array, np.moveaxis(array[1], 2, 4))
    made.svs(PATH)
    assert_array_equal(vw.read(PATH, tiff_series="Label").array, made.SLIDE[:9, :9])


# ---- Several files -------------------------------------------------------------------------------

SET = noise(2, 3, 4, 6)  # CZYX, a file for each channel


def write_set(kind="each", name="c{}.ome.tif"):
    """The whole description is in "each" file, in the "first", or in a "companion"."""
    runs = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="3"><UUID FileName="{name.format(c)}">'
        f"urn:uuid:{c}</UUID></TiffData>"
        for c in range(2)
    )
    image = '<Image><Pixels DimensionOrder="XYZCT" SizeX="6" SizeY="4" SizeZ="3" SizeC="2" '
    image += 'SizeT="1" PhysicalSizeX="0.5" PhysicalSizeY="0.5" PhysicalSizeZ="2">'
    image += f'<Channel Name="DAPI"/><Channel Name="A &amp; B"/>{runs}</Pixels></Image>'
    document = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">'
    document = '<?xml version="1.0" encoding="UTF-8"?>' + document + "{}</OME>"
    holder = "a.companion.ome" if kind == "companion" else "c0.ome.tif"
    os.makedirs("set", exist_ok=True)
    for c, planes in enumerate(SET):
        is_whole = kind == "each" or (kind, c) == ("first", 0)
        text = document.format(c, image if is_whole else f'<BinaryOnly MetadataFile="{holder}"/>')
        tifffile.imwrite(f"set/c{c}.ome.tif", planes, description=text, ome=False, **GREY)
    if kind == "companion":
        Path("set", holder).write_text(document.format(9, image))


@pytest.mark.parametrize("kind", ["each", "first", "companion"])
def test_any_member_gives_the_whole_set(voxwarp, kind):
    write_set(kind)
    if kind != "companion":
        assert_array_equal(tifffile.imread("set/c0.ome.tif"), SET)
    for path in Path("set"), *Path("set").iterdir():
        image = vw.read(path)
        assert_array_equal(image.array, np.moveaxis(SET, 0, 3))
        assert (image.spacing, image.unit) == ((0.5, 0.5, 2), "um")
        assert keys_in(image) == {"channel0_name": "DAPI", "channel1_name": "A & B"}
        assert "voxwarp[tiff]" in voxwarp("info", path, status=1).stderr


def test_members_that_are_renamed_missing_foreign_or_changed():
    write_set()
    source = source_of("set/c0.ome.tif")
    os.rename("set/c1.ome.tif", "set/other.tif")
    assert_array_equal(vw.read("set/other.tif").array, np.moveaxis(SET, 0, 3))
    with pytest.raises(OSError, match=r'"c1\.ome\.tif" is missing'):
        vw.read("set/c0.ome.tif")
    tifffile.imwrite("set/c1.ome.tif", SET[0], photometric="minisblack")
    with pytest.raises(OSError, match="belongs to another image"):
        vw.read("set/c0.ome.tif")
    with pytest.raises(OSError, match=r"c1\.ome\.tif was changed"):
        list(source.pieces(source.description.box))
    tifffile.imwrite("set/c1.ome.tif", SET[1, :2], ome=False, **GREY)
    with pytest.raises(OSError, match="1 of the image's 6 pages are missing"):
        vw.read("set/c0.ome.tif")


def test_members_stay_in_the_folder(voxwarp, with_python):
    write_set(name="../c{}.ome.tif")
    shutil.move("set/c1.ome.tif", ".")
    with pytest.raises(OSError, match=r"outside.*`allow_outside_data`"):
        vw.read("set/c0.ome.tif")
    voxwarp("convert", "set/c0.ome.tif", "a.nrrd", "--allow-outside-data", env=with_python)
    assert_array_equal(vw.read("a.nrrd").array, np.moveaxis(SET, 0, 3))
    write_set()
    os.remove("set/c1.ome.tif")
    os.symlink("../c1.ome.tif", "set/c1.ome.tif")
    with pytest.raises(OSError, match="outside"):
        vw.read("set/c0.ome.tif")
    made.nd_tiff(Path("set/a.tif"), name="../c1.ome.tif")
    with pytest.raises(OSError, match="outside"):
        vw.read("set/a.tif")


def test_a_description_that_does_not_fit_the_members():
    write_set("companion")
    companion = Path("set/a.companion.ome")
    companion.write_text(companion.read_text().replace('SizeX="6"', 'SizeX="3"'))
    with pytest.raises(OSError, match="does not fit its pages"):
        vw.read(companion)


def test_a_companion_with_a_doctype():
    Path("a.ome").write_text('<!DOCTYPE OME [<!ENTITY a "b">]><OME>&a;</OME>')
    with pytest.raises(OSError, match="DOCTYPE"):
        vw.read("a.ome")


def test_micro_manager_in_several_files():
    array = noise(2, 2, 3, 2, 4, 6)
    for position, frame in np.ndindex(2, 2):
        path = Path(f"a_MMStack_Pos{position}{'_1' * frame}.ome.tif")
        made.write_mm_stack(path, array, lambda p, t, *_, at=(position, frame): (p, t) == at)
    assert_array_equal(vw.read(path).array, np.moveaxis(array[1], 2, 4))
    assert_array_equal(vw.read(path, tiff_series=0).array, np.moveaxis(array[0], 2, 4))
    os.remove("a_MMStack_Pos1.ome.tif")
    with pytest.raises(OSError, match="6 of the image's 12 pages are missing"):
        vw.read(path)
    for other in Path().glob("*Pos0*"):
        other.unlink()
    with pytest.raises(OSError, match="1 of the 2 frames"):
        vw.read(path)


def test_names_place_the_slices_of_a_dialect_as_those_of_a_plain_tiff():
    stack = noise(2, 3, 2, 4, 6)
    for folder in "fib", "plain":
        os.mkdir(folder)
    for t, z, c in np.ndindex(stack.shape[:3]):
        name = f"c{c}_z{z - 1}_t{t + 9}.tif"
        made.fei(Path("fib", name), stack[t, z, c])
        vw.write(f"plain/{name}", stack[t, z, c])
    for folder in "fib", "plain":
        assert_array_equal(vw.read(folder).array, np.moveaxis(stack, 2, -1))


def test_a_folder_of_slices_in_a_dialect(voxwarp):
    stack = noise(4, 4, 6)
    os.mkdir("fib")
    for z, plane in enumerate(stack):
        made.fei(Path(f"fib/slice {z + 8}.tif"), plane)
    image = vw.read("fib")
    assert_array_equal(image.array, stack)
    assert (image.spacing, image.unit) == ((0.002, 0.003, 1), "um")
    assert "voxwarp[tiff]" in voxwarp("info", "fib", status=1).stderr
    made.fei(Path("fib/slice 9.tif"), plane, width="4e-009")
    with pytest.raises(OSError, match=r"slice 9\.tif differs"):
        vw.read("fib")
    os.remove("fib/slice 9.tif")
    with pytest.raises(OSError, match="slices are missing"):
        vw.read("fib")
