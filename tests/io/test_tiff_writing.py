"""Other programs read back the TIFF files that voxwarp writes."""

import contextlib
import itertools
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import voxwarp as vw
from volumes import noise

pytestmark = [pytest.mark.usefixtures("libtiff"), pytest.mark.filterwarnings("error")]

ITK_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def assert_comes_back(path, image):
    found = vw.read(path)
    np.testing.assert_array_equal(found.array, image.array, strict=True)
    np.testing.assert_allclose(found.spacing, image.spacing, rtol=2e-7)
    np.testing.assert_allclose(found.origin, image.origin, rtol=2e-7)
    assert (found.layout, found.unit) == (image.layout, image.unit)
    assert found.time_step == image.time_step


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("dtype", [*ITK_TYPES, "uint64", "int64", "float64"])
def test_types(path, dtype, compress):
    image = vw.Image(noise((3, 300, 500), dtype))  # wide types take several strips
    opens_in_imagej = dtype in ("uint8", "uint16", "int16", "float32")
    with contextlib.nullcontext() if opens_in_imagej else pytest.warns(match="ImageJ"):
        vw.write(path, image, compress=compress)
    assert_comes_back(path, image)
    with tifffile.TiffFile(path) as file:
        np.testing.assert_array_equal(file.asarray(), image.array, strict=True)
        assert file.pages[0].compression == (8 if compress else 1)
        assert not file.is_bigtiff
    if dtype in ITK_TYPES:
        found = sitk.GetArrayFromImage(sitk.ReadImage(path))
        np.testing.assert_array_equal(found, image.array, strict=True)


@pytest.mark.parametrize("compress", [False, True])
def test_a_hyperstack_is_as_imagej_saves_it(path, compress):
    array = noise((2, 3, 301, 255, 4), "float32")
    geometry = (0.1, 0.325, 2.5), (-1, 0.65, 5)
    image = vw.Image(array, *geometry, layout="tzyxc", unit="um", time_step=1.5)
    vw.write(path, image, compress=compress)
    assert_comes_back(path, image)
    assert vw.read(path).spacing == image.spacing
    with tifffile.TiffFile(path) as file:
        assert file.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(file.asarray(), np.moveaxis(array, 4, 2))
        said = {"unit": "um", "spacing": 2.5, "finterval": 1.5, "xorigin": 10, "zorigin": -2}
        assert file.imagej_metadata.items() >= said.items()
        np.testing.assert_allclose(file.pages[0].resolution, (10, 1 / 0.325), rtol=2e-7)


def test_pages_follow_without_gaps_as_imagej_assumes(path):
    array = noise((5, 301, 999), "uint8")
    vw.write(path, array)
    with tifffile.TiffFile(path) as file:
        starts = [page.dataoffsets[0] for page in file.pages]
    assert path.read_bytes()[starts[0] :][: array.nbytes] == array.tobytes()
    assert [b - a for a, b in itertools.pairwise(starts)] == [array[0].nbytes] * 4


@pytest.mark.parametrize("layout", ["yxc", "zyxc"])
def test_colour(path, layout):
    image = vw.Image(noise((2, 5, 6, 3)[-len(layout) :], "uint8"), layout=layout)
    vw.write(path, image)
    assert_comes_back(path, image)
    np.testing.assert_array_equal(tifffile.imread(path), image.array)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)), image.array)


def test_deep_colour_with_alpha_stays_colour(path):
    array = noise((5, 6, 4), "uint16")
    tifffile.imwrite(path, array, photometric="rgb")
    with pytest.warns(match="written as OME-TIFF"):
        vw.write(path, vw.read(path))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)), array)


def test_itk_finds_the_spacing_of_a_picture_in_millimetres(path):
    image = vw.Image(noise((5, 6), "int16"), (0.7, 1.3), unit="mm")
    vw.write(path, image)
    assert_comes_back(path, image)
    np.testing.assert_allclose(sitk.ReadImage(path).GetSpacing(), image.spacing, rtol=2e-7)


@pytest.mark.parametrize("unit", [None, "mm", "nm"])
@pytest.mark.parametrize("shape", [(5, 6), (1, 5, 6)])
@pytest.mark.parametrize("spacing", [1, 1 / 3, 4321.5, 2e-5])
def test_single_slices_keep_their_geometry(path, shape, spacing, unit):
    image = vw.Image(noise(shape, "uint8"), spacing, unit=unit)
    vw.write(path, image)
    assert_comes_back(path, image)


def test_what_is_lost_draws_a_warning(path):
    array = noise((2, 5, 6), "float16")
    with pytest.warns(match="written as float32"):
        vw.write(path, array)
    np.testing.assert_array_equal(tifffile.imread(path), array.astype("float32"), strict=True)
    array = array.astype("float32")
    with pytest.warns(match="a.tif: TIFF cannot hold the direction"):
        vw.write(path, vw.Image(array, direction=np.diag([1, -1, 1])))
    with pytest.warns(match="first frame's time"):
        vw.write(path, vw.Image(array, layout="tyx", time_origin=3))
    with pytest.raises(ValueError, match="cannot hold a spacing of 1e-12"):
        vw.write(path, vw.Image(array, 1e-12))


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_small_boxes_and_pipes_give_the_same_file(voxwarp, build_dir, path, tmp_path, flags):
    source = tmp_path / "tiles.tif"
    array = noise((3, 2, 200, 300), "uint16")
    tifffile.imwrite(source, array, imagej=True, tile=(32, 48), metadata={"axes": "ZCYX"})
    voxwarp("convert", source, path, *flags)
    np.testing.assert_array_equal(tifffile.imread(path), array)
    voxwarp("convert", source, tmp_path / "b.TIFF", "--max-memory", "128K", *flags)
    assert (tmp_path / "b.TIFF").read_bytes() == path.read_bytes()
    command = [build_dir / "bin" / "voxwarp", "convert", source, "-", "--format", "tif", *flags]
    assert subprocess.run(command, capture_output=True, check=True).stdout == path.read_bytes()


@pytest.mark.huge
def test_bigtiff_beyond_four_gigabytes(path):
    page = noise((2048, 1024), "uint16")
    with pytest.warns(match="cannot open a BigTIFF rightly, so this is written as OME-TIFF"):
        vw.write(path, np.broadcast_to(page, (1030, *page.shape)))
    with tifffile.TiffFile(path) as file:
        assert file.is_bigtiff
        assert file.is_ome
        assert file.series[0].shape == (1030, *page.shape)
        assert len(file.pages) == 1030
        np.testing.assert_array_equal(file.pages[-1].asarray(), page)
    path.unlink()
