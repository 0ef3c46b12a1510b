"""Every reader and front end knows the same units."""

import json

import nrrd
import numpy as np
import pytest
import tifffile
import voxwarp as vw
import zarr
from scipy import constants

pytestmark = pytest.mark.usefixtures("on_the_cpu")

PREFIXES = "Y yotta Z zetta E exa P peta T tera G giga M mega k kilo h hecto d deci c centi m milli"
PREFIXES += " µ micro n nano p pico f femto a atto z zepto y yocto"
SIZES = {
    (letter, name): getattr(constants, name)
    for letter, name in zip(PREFIXES.split()[::2], PREFIXES.split()[1::2], strict=True)
} | {("", ""): 1}
# OME's symbol, NGFF's name, and the size in metres or seconds.
LENGTHS = [(f"{letter}m", f"{name}meter", size) for (letter, name), size in SIZES.items()] + [
    ("dam", None, 10),
    ("Å", "angstrom", constants.angstrom),
    ("thou", None, constants.mil),
    ("li", None, constants.inch / 12),
    ("pt", None, constants.point),
    ("in", "inch", constants.inch),
    ("ft", "foot", constants.foot),
    ("yd", "yard", constants.yard),
    ("mi", "mile", constants.mile),
    ("ua", None, constants.au),
    ("ly", None, constants.light_year),
    ("pc", "parsec", constants.parsec),
]
TIMES = [(f"{letter}s", f"{name}second", size) for (letter, name), size in SIZES.items()]
TIMES += [("das", None, 10), ("min", "minute", 60), ("h", "hour", 3600), ("d", "day", 86400)]
PLANE = np.zeros((4, 6), "uint8")


def save_ome_tiff(path, length="mm", time="s"):
    metadata = {"axes": "TYX", "TimeIncrement": 2, "TimeIncrementUnit": time}
    for axis in "XY":
        metadata |= {f"PhysicalSize{axis}": 2, f"PhysicalSize{axis}Unit": length}
    tifffile.imwrite(path, np.stack([PLANE] * 2), ome=True, metadata=metadata)
    return path


def save_zarr(path, length="millimeter", time="second"):
    axes = [{"name": "t", "type": "time", "unit": time}]
    axes += [{"name": name, "type": "space", "unit": length} for name in "yx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 2, 2]}]}
    ome = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    zarr.create_group(path, attributes={"ome": ome}).create_array("0", shape=(2, 4, 6), dtype="u1")
    return path


def in_metres(image):
    return vw.Image(PLANE, f"1{image.unit}", unit="m").spacing[0] * image.spacing[0]


@pytest.mark.parametrize(("symbol", "name", "metres"), LENGTHS)
def test_a_length_in_files_and_in_arguments(tmp_path, symbol, name, metres):
    images = [vw.read(save_ome_tiff(tmp_path / "a.ome.tif", symbol))]
    images += [vw.Image(PLANE, 2, unit=each) for each in (symbol, name) if each]
    if name:
        images.append(vw.read(save_zarr(tmp_path / "a.zarr", name)))
    vw.write(tmp_path / "a.nrrd", images[1])
    for image in *images, vw.read(tmp_path / "a.nrrd"):
        assert in_metres(image) == pytest.approx(2 * metres, rel=1e-9, abs=0)


@pytest.mark.parametrize(("symbol", "name", "seconds"), TIMES)
def test_a_time_in_files(tmp_path, symbol, name, seconds):
    paths = [save_ome_tiff(tmp_path / "a.ome.tif", time=symbol)]
    paths += [save_zarr(tmp_path / "a.zarr", time=name)] if name else []
    for path in paths:
        assert vw.read(path).time_step == pytest.approx(2 * seconds, rel=1e-9, abs=0)


@pytest.mark.parametrize("typed", ["2micron", "2 Microns", "2μm", "2UM", "20000angstrom"])
def test_the_command_and_python_take_the_same_spellings(voxwarp, tmp_path, typed):
    source, output = str(tmp_path / "in.nrrd"), tmp_path / "out.nrrd"
    nrrd.write(source, PLANE, {"spacings": [1, 1], "units": ["micrometres"] * 2})
    voxwarp("resample", source, output, "--spacing", typed)
    assert json.loads(voxwarp("info", output, "--json").stdout)["spacing"] == pytest.approx([2, 2])
    assert vw.resample(source, spacing=typed).spacing == pytest.approx((2, 2))
