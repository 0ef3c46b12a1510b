"""An image with a palette of colours is its indices, and takes the palette along."""

from pathlib import Path

import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
import tifffile
import voxwarp as vw
from numpy.testing import assert_array_equal
from voxwarp._core._metadata import Stated, ValueKind

pytestmark = pytest.mark.usefixtures("on_the_cpu")

INDICES = np.random.default_rng(0).integers(0, 4, (3, 10, 13), "u1")
COLOURS = np.array([[0, 0, 0], [255, 0, 1], [2, 200, 30], [9, 9, 250]], "u1")
ALPHAS = np.array([0, 255, 128, 255], "u1")


@pytest.fixture(autouse=True)
def work_in_folder(tmp_path, monkeypatch, voxwarp):
    monkeypatch.chdir(tmp_path)
    if not all(name in voxwarp("--version").stdout for name in ("libpng", "libtiff")):
        pytest.skip("this build lacks libpng or libtiff")


def picture(indices=INDICES[0], colours=COLOURS):
    made = PIL.Image.fromarray(indices)
    made.putpalette(colours.tobytes())
    return made


def palette_of(image):
    return np.frombuffer(image._metadata.stated.palette, "u1").reshape(-1, 4)


def assert_is_mask(image, indices, alphas=255):
    assert_array_equal(image.array, indices, strict=True)
    assert image._metadata.stated[:3] == (ValueKind.LABELS, False, False)
    assert_array_equal(palette_of(image)[:4, :3], COLOURS)
    assert_array_equal(palette_of(image)[:4, 3], alphas)


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.png", {"bits": 8}), ("a.tif", {})]
)
def test_indices_or_colours(name, options):
    picture().save(name, **options)
    assert_is_mask(vw.read(name), INDICES[0])
    shown = vw.read(name, apply_palette=True)
    assert_array_equal(shown.array, PIL.Image.open(name).convert("RGB"), strict=True)
    assert shown._metadata.stated == Stated(is_color=True)
    vw.write("b.nrrd", shown)
    assert "palette_rgba" not in nrrd.read_header("b.nrrd")


@pytest.mark.parametrize("by_way_of", ["a.png", "a.nrrd", "a.mha"])
def test_png_comes_back_as_it_was(voxwarp, by_way_of):
    picture().save("in.png", transparency=ALPHAS.tobytes())
    assert not voxwarp("convert", "in.png", by_way_of).stderr
    assert_is_mask(vw.read(by_way_of), INDICES[0], ALPHAS)
    shown = vw.read(by_way_of, apply_palette=True)
    assert_array_equal(shown.array, PIL.Image.open("in.png").convert("RGBA"), strict=True)
    assert shown._metadata.stated == Stated(is_color=True, has_alpha=True)
    vw.write("out.png", vw.read(by_way_of))
    out = PIL.Image.open("out.png")
    assert (out.mode, out.getpalette()) == ("P", COLOURS.ravel().tolist())
    assert_array_equal(out, INDICES[0])
    assert_array_equal(out.convert("RGBA"), shown.array)


def test_a_vote_keeps_the_classes_and_their_palette(voxwarp):
    picture(INDICES[0] % 3).save("in.png")
    voxwarp("resample", "in.png", "out.png", "--scale", "1.7", "--interp", "label")
    out = PIL.Image.open("out.png")
    assert (out.mode, out.getpalette()) == ("P", COLOURS.ravel().tolist())
    assert np.unique(out).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("size", "entries"), [(20, 201), (4100, 256)])
def test_a_png_has_an_entry_for_every_value(voxwarp, size, entries):
    picture().save("in.png")
    flags = f"--size {size} --spacing 1 --origin 0 --fill 200 --interp nearest"
    voxwarp("resample", "in.png", "out.png", *flags.split())
    out = PIL.Image.open("out.png")
    assert out.getpalette() == COLOURS.ravel().tolist() + [0, 0, 0] * (entries - 4)
    assert_array_equal(np.asarray(out)[:10, :14], np.c_[INDICES[0], [200] * 10])


def test_an_index_past_the_palette_is_black():
    indices = np.array([[1, 4], [-1, 300]], "i2")
    nrrd.write("a.nrrd", indices.T, {"palette_rgba": "000000ff ff0001ff"})
    shown = vw.read("a.nrrd", apply_palette=True).array
    assert shown.tolist() == [[[255, 0, 1], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]


@pytest.mark.parametrize("compress", [False, True])
def test_a_tiff_stack_with_its_spacing(compress):
    pages = [picture(plane) for plane in INDICES]
    pages[0].save("in.tif", save_all=True, append_images=pages[1:])
    image = vw.read("in.tif")
    assert_is_mask(image, INDICES)
    image.spacing = 0.5, 0.5, 2
    vw.write("out.tif", image, compress=compress)
    assert_is_mask(vw.read("out.tif"), INDICES)
    assert vw.read("out.tif").spacing == (0.5, 0.5, 2)
    assert PIL.Image.open("out.tif").mode == "P"
    assert_array_equal(PIL.Image.open("out.tif").convert("RGB"), COLOURS[INDICES[0]])
    assert_array_equal(tifffile.imread("out.tif"), INDICES)


def test_pages_with_different_palettes_are_read_as_colours():
    other = picture(INDICES[1], COLOURS[::-1])
    picture().save("a.tif", save_all=True, append_images=[other])
    image = vw.read("a.tif")
    assert_array_equal(image.array, [COLOURS[INDICES[0]], COLOURS[::-1][INDICES[1]]])
    assert image._metadata.stated == Stated(is_color=True)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_table_that_only_displays_states_nothing(kind):
    table = np.zeros((3, 256), "u2")
    table[1] = np.arange(256) * 257
    tifffile.imwrite("a.tif", INDICES[0], colormap=table, **{kind: True})
    image = vw.read("a.tif", apply_palette=True)
    assert_array_equal(image.array, INDICES[0])
    assert image._metadata.stated == Stated()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_of_greys_states_nothing(name):
    picture(colours=COLOURS[:, [2, 2, 2]]).save(name)
    assert_array_equal(vw.read(name).array, COLOURS[INDICES[0], 2])
    assert vw.read(name)._metadata.stated == Stated()


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_folder_keeps_a_palette_that_its_slices_share(ending):
    Path("a").mkdir()
    indices = np.array([INDICES[0] % 2, *INDICES[1:]])
    for z, plane in enumerate(indices):
        is_short = z == 0 and ending == "png"
        picture(plane, COLOURS[:2] if is_short else COLOURS).save(f"a/{z}.{ending}")
    assert_is_mask(vw.read("a"), indices)
    assert_array_equal(vw.read("a", apply_palette=True).array, COLOURS[indices])
    shown = COLOURS[::-1][INDICES[2]]
    for last in picture(INDICES[2], COLOURS[::-1]), PIL.Image.fromarray(shown):
        last.save(f"a/2.{ending}")
        assert_array_equal(vw.read("a").array, [*COLOURS[indices[:2]], shown])
        assert vw.read("a")._metadata.stated == Stated(is_color=True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("out.nii", 'cannot hold the input\'s "palette"'),
        ("out.npy", 'cannot hold the input\'s "palette"'),
        ("out.tif", "cannot hold the palette's transparency"),
        ("out.png --type uint16", "the palette is left out"),
    ],
)
def test_what_is_left_out_draws_a_warning(voxwarp, flags, words):
    picture().save("in.png", transparency=ALPHAS.tobytes())
    assert words in voxwarp("convert", "in.png", *flags.split()).stderr
    assert_array_equal(vw.read(flags.split()[0]).array, INDICES[0])


def test_the_palette_goes_when_the_values_cannot_index_it(voxwarp):
    picture().save("in.png")
    for words, stays in [
        ("convert --type int32", True),
        ("convert --type float32", False),
        ("gradient --output magnitude --type uint16", False),
    ]:
        verb, *flags = words.split()
        assert not voxwarp(verb, "in.png", "out.nrrd", *flags).stderr
        assert sitk.ReadImage("out.nrrd").HasMetaDataKey("palette_rgba") == stays
    vw.write("out.png", vw.read("in.png"), labels=False)
    assert PIL.Image.open("out.png").mode == "L"


@pytest.mark.parametrize("text", ["viridis", "ff0000", "ff0000ff0", "ff0000ff " * 256 + "0" * 8])
def test_other_text_under_the_key_stays_text(text):
    nrrd.write("a.nrrd", INDICES, {"palette_rgba": text})
    image = vw.read("a.nrrd")
    assert image._metadata.stated == Stated()
    vw.write("b.nrrd", vw.gradient(image))
    assert nrrd.read_header("b.nrrd")["palette_rgba"] == text
