"""ImageJ itself opens the TIFF files that voxwarp writes, unless voxwarp has said otherwise."""

import json
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
import voxwarp as vw
from volumes import noise

pytestmark = pytest.mark.usefixtures("libtiff")

IMAGEJ = Path("/usr/share/java/ij.jar")
SIZES = {"t": 2, "z": 3, "y": 5, "x": 7}
TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
TYPES += ["float32", "float64"]
ALPHAS = {"rgb": None, "rgba": [2], "rgbx": [0], "grey+alpha": [2]}

CASES = [
    (dtype, layout, pixel, compress)
    for dtype in TYPES
    for layout in ["yx", "zyx", "tyx", "tzyx"]
    for pixel in ["grey", "channels", *ALPHAS, "palette"]
    if pixel in ("grey", "channels")
    or dtype == "uint8"
    or (pixel in ALPHAS and dtype in ("uint16", "int16", "float32"))
    for compress in (False, True)
]


def make_image(folder, dtype, layout, pixel):
    components = {"channels": 2, "grey+alpha": 2, "rgb": 3, "rgba": 4, "rgbx": 4}.get(pixel)
    shape = [SIZES[axis] for axis in layout] + [components] * bool(components)
    array = noise(shape, dtype)
    if array.dtype.kind != "f" and array.itemsize >= 4:  # as far as a float32 counts
        array >>= 8 * array.itemsize - 24
    ndim = 3 if "z" in layout else 2
    geometry = (0.5, 0.3, 2)[:ndim], (-1, 6, 4)[:ndim]
    axes = layout + "c" * bool(components)
    image = vw.Image(array, *geometry, layout=axes, unit="um", time_step=1.5 * ("t" in layout))
    if pixel in ALPHAS:
        model = "minisblack" if components == 2 else "rgb"
        tags = {"photometric": model, "planarconfig": "contig", "extrasamples": ALPHAS[pixel]}
        tifffile.imwrite(folder / "marks.tif", array.reshape(-1, 7, components), **tags)
        image._metadata = vw.read(folder / "marks.tif")._metadata
    if pixel == "palette":
        picture = PIL.Image.new("P", (1, 1))
        picture.putpalette([0, 0, 0, 255, 128, 0] + [9] * 762)
        picture.save(folder / "marks.tif")
        image._metadata = vw.read(folder / "marks.tif")._metadata
    return image


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """For each case the image, its file and the warnings, once ImageJ has been through them."""
    if not (IMAGEJ.exists() and shutil.which("javac")):
        pytest.skip("ImageJ or Java's compiler is missing")
    folder = tmp_path_factory.mktemp("imagej")
    results = {}
    for number, case in enumerate(CASES):
        image, path = make_image(folder, *case[:3]), folder / f"{number}.tif"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            vw.write(path, image, compress=case[3])
        results[case] = image, path, " ".join(str(each.message) for each in caught)
    paths = [path for _, path, said in results.values() if "written as OME-TIFF" not in said]
    program = Path(__file__).with_name("OpenInImageJ.java")
    java = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program]
    subprocess.run([*java, *paths], check=True, timeout=300)
    return results


def is_beyond_imagej(dtype, layout, pixel):
    if pixel == "rgb":
        return dtype != "uint8" and (dtype, layout) != ("uint16", "yx")
    return dtype in ("int8", "float64") or pixel in ALPHAS


def as_tzcyx(image):
    shape = [image.array.shape[image.layout.index(a)] if a in image.layout else 1 for a in "tzyxc"]
    return np.moveaxis(image.array.reshape(shape), 4, 2)


def assert_imagej_agrees(path, image, pixel):
    found = json.loads(Path(f"{path}.json").read_text(encoding="utf-8"))
    planes = as_tzcyx(image)
    t, z, c, y, x = planes.shape
    if pixel == "rgb" and planes.dtype == "uint8":
        c, planes = 1, image.array
    assert found["xyczt"] == [x, y, c, z, t]
    np.testing.assert_array_equal(np.fromfile(f"{path}.values", ">f8"), planes.ravel())
    np.testing.assert_allclose(found["spacing"][: image.ndim], image.spacing, rtol=2e-7)
    np.testing.assert_allclose(found["origin"][: image.ndim], image.origin, rtol=2e-7)
    assert (found["unit"], found["time_step"]) == ("\N{MICRO SIGN}m", image.time_step or 0)
    assert pixel != "palette" or found["colour_of_1"] == 0xFF8000


def test_imagej_opens_it_rightly_or_it_is_an_ome_tiff_that_says_so(opened):
    for (dtype, layout, pixel, _), (image, path, said) in opened.items():
        print(dtype, layout, pixel, path)
        with tifffile.TiffFile(path) as file:
            assert file.is_ome == is_beyond_imagej(dtype, layout, pixel)
            assert file.is_ome == ("written as OME-TIFF" in said)
            if not file.is_ome:
                assert_imagej_agrees(path, image, pixel)
            elif pixel == "channels":
                np.testing.assert_array_equal(file.asarray(), as_tzcyx(image).squeeze())
            else:
                np.testing.assert_array_equal(file.asarray(), image.array)


def test_voxwarp_reads_each_back_exactly(opened):
    for case, (image, path, _) in opened.items():
        print(case, path)
        found = vw.read(path)
        np.testing.assert_array_equal(found.array, image.array, strict=True)
        np.testing.assert_allclose(found.origin, image.origin, rtol=2e-7)
        assert (found.spacing, found.layout, found.unit) == (image.spacing, image.layout, "um")
        assert found.time_step == image.time_step
        assert found._metadata.stated[1:] == image._metadata.stated[1:]
