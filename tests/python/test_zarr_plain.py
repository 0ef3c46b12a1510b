"""What plain Zarr arrays state of their values and places, held to xarray and GDAL."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import voxwarp as vw
import voxwarp.dask as vd
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from voxwarp._io import _external
from zarr_stores import VOLUME, axes, count_refusals, placed, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("ignore::xarray.SerializationWarning"),
]

STORED = np.array([[-128, -2, -1, 0], [1, 2, 100, 127]])


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def described(path="a.zarr"):
    return _external.open_source(
        "Zarr", path, _external.Request(takes_uneven=True), warnings.warn
    ).description


def meant(path="a.zarr"):
    """The values with NaN for gaps, once lazy reading has given the same."""
    values = vw.read(path).array
    assert_array_equal(vd.read(path, chunks=2).array.compute(), values, strict=True)
    nodata = described(path).nodata
    return values if nodata is None else np.where(values == nodata, np.nan, values)


def write(values, dims, coords=None, zarr_format=3, encoding=None, **attributes):
    field = xr.DataArray(values, coords, dims, "v", attributes)
    field.encoding = encoding or {}
    field.to_zarr("a.zarr", mode="w", zarr_format=zarr_format, consolidated=False)


def xarrays():
    return xr.open_zarr("a.zarr", chunks=None, consolidated=False).v


# ---- Values --------------------------------------------------------------------------------------


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "attributes", "read_as"),
    [
        ("i2", {"scale_factor": 0.01, "add_offset": 273.15}, "f8"),
        ("i2", {"scale_factor": 0.1, "_FillValue": -1}, "f8"),
        ("i1", {"add_offset": 0.5, "missing_value": 100}, "f8"),
        ("i2", {"_FillValue": -1, "scale_factor": 1.0}, "i2"),
        ("i2", {"missing_value": [-2, 2]}, "i2"),
        ("i1", {"_Unsigned": "true", "_FillValue": -1}, "u1"),
        ("u1", {"_Unsigned": "false", "scale_factor": 2.5}, "f8"),
        ("f4", {"_FillValue": -2.0, "missing_value": 100.0}, "f4"),
        ("i8", {"_FillValue": -(2**63) + 2}, "f8"),
        ("i4", {}, "i4"),
    ],
)
def test_values_are_xarrays(zarr_format, dtype, attributes, read_as):
    write(STORED.astype(dtype), ("y", "x"), zarr_format=zarr_format, **attributes)
    assert_array_equal(meant(), xarrays().values)
    assert vw.read("a.zarr").array.dtype == read_as


@pytest.mark.parametrize(
    ("dtype", "attributes", "gaps"),
    [
        ("i2", {"valid_range": [-1, 2]}, [-128, -2, 100, 127]),
        ("i1", {"valid_min": 0}, [-128, -2, -1]),
        ("f4", {"valid_max": 99.5}, [100, 127]),
        ("i2", {"valid_range": [-1, 2], "scale_factor": 2.0}, [-128, -2, 100, 127]),
        ("i2", {"valid_range": [-2.0, 2.0], "scale_factor": 2.0}, [-128, -2, 2, 100, 127]),
        ("i1", {"valid_range": [0, -2], "_Unsigned": "true"}, [-1]),
        ("i1", {"valid_range": [-128, 127]}, []),
    ],
)
def test_values_outside_the_valid_range_are_gaps(dtype, attributes, gaps):
    write(STORED.astype(dtype), ("y", "x"), **attributes)
    assert_array_equal(meant(), np.where(np.isin(STORED, gaps), np.nan, xarrays().values))


def test_a_fill_value_marks_gaps_only_by_xarrays_convention():
    names = {"_ARRAY_DIMENSIONS": ["z", "y", "x"]}
    zarr.create_array("named", data=VOLUME, fill_value=7, zarr_format=2, attributes=names)
    zarr.create_array("bare", data=VOLUME, fill_value=7, zarr_format=2)
    zarr.create_array("three", data=VOLUME, fill_value=7, dimension_names=["z", "y", "x"])
    write_ome("ome", [VOLUME], axes("zyx"), [placed([1, 1, 1])], "0.4")
    zarr.open_array("ome/s0").attrs.update(names)
    found = [described(path).nodata for path in ("named", "bare", "three", "ome", "ome/s0")]
    assert found == [7, None, None, None, None]


def test_classes_and_masks_are_labels():
    for values, attributes in (STORED > 0, {}), (STORED, {"flag_values": [1, 2]}):
        write(values, ("y", "x"), zarr_format=2, **attributes)
        assert described().values.name == "LABELS"


def test_a_store_that_is_replaced_is_not_scaled_twice():
    attributes = {"scale_factor": 0.5, "resolution": [3, 2, 1]}
    write_ome("a.zarr", [VOLUME], axes("zyx"), [placed([1, 1, 1])])
    zarr.open_array("a.zarr/s0").attrs.update(attributes)
    vw.write("a.zarr", vw.read("a.zarr"))
    assert_array_equal(vw.read("a.zarr").array, VOLUME * 0.5)


# ---- Axes and places -----------------------------------------------------------------------------


def positions(image, axis):
    steps = np.arange(image.size[axis]) * image.spacing[axis]
    return image.origin[axis] + image.direction[axis, axis] * steps


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_weather_field(zarr_format, voxwarp, with_python):
    coords = {
        "time": np.datetime64("2020-01-01") + np.arange(13) * np.timedelta64(6, "h"),
        "lon": (350 + np.arange(22) / 12).astype("f4"),
        "lat": (60 - np.arange(35) / 3).round(4),
    }
    packing = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 5.0, "_FillValue": -1}
    write(np.where(VOLUME < 99, np.nan, VOLUME), list(coords), coords, zarr_format, packing)
    theirs = xarrays().transpose("time", "lat", "lon")
    assert_array_equal(meant(), theirs.values)
    voxwarp("convert", "a.zarr", "a.nrrd", env=with_python)
    for image in vw.read("a.zarr"), vw.read("a.zarr/v"), vd.read("a.zarr"), vw.read("a.nrrd"):
        assert_array_equal(image.array, theirs.values)
        assert (image.layout, image.unit, image.time_step) == ("tyx", None, 6 * 3600)
        assert_allclose(positions(image, 0), theirs.lon, atol=1e-4)
        assert_allclose(positions(image, 1), theirs.lat, atol=1e-4)
    for key in b"time_reference:=2020-01-01", b"GTRasterTypeGeoKey:=1":
        assert key in Path("a.nrrd").read_bytes()


@pytest.mark.parametrize(
    ("dims", "layout"),
    [
        (("band", "Y", "X"), "cyx"),
        (("latitude", "longitude", "time"), "yxt"),
        (("depth", "lon", "lat"), "zxy"),
        (("member", "lat", "lon"), "zyx"),
        (("time", "a", "b"), "tyx"),
        (("x", "depth", "time"), "xyt"),
        (("a", "b", "d"), "zyx"),
    ],
)
def test_the_names_of_dimensions(dims, layout):
    write(VOLUME, dims)
    image = vw.read("a.zarr")
    assert_array_equal(image.array, VOLUME.transpose([layout.index(a) for a in image.layout]))


def test_coordinates_tell_what_an_axis_is():
    coords = {
        "a": ("a", np.arange(3), {"axis": "X", "units": "km"}),
        "b": ("b", [0, 31, 60, 91], {"units": "days since 2000-01-01"}),
        "d": ["red", "nir"],
        "northing": ("e", np.arange(5) * 500.0, {"units": "metres"}),
    }
    values = np.arange(120).reshape(3, 4, 2, 5)
    write(values, list("abde"), coords, zarr_format=2)
    image = vw.read("a.zarr")
    assert_array_equal(image.array, values.transpose(1, 3, 0, 2))
    assert (image.layout, image.spacing, image.unit, image.time_step) == ("tyxc", (1, 0.5), "km", 0)
    keys = described().keys
    assert [float(t) / 86400 for t in keys["frame_times"].split()] == [0, 31, 60, 91]
    assert keys["channel1_name"] == "nir"


def test_uneven_depths_and_longitudes_that_wrap():
    coords = {"depth": ("depth", [50, 20, 10, 5], {"units": "m"}), "lon": [350, 355, 0, 5, 10]}
    write(np.ones((4, 2, 5)), ("depth", "lat", "lon"), coords)
    image = described()
    assert image.grid[1:] == ((5, 1, 15), (350, 0, 50), (1, 0, 0, 0, 1, 0, 0, 0, -1), 0)
    assert {axis: list(nodes) for axis, nodes in image.nodes.items()} == {"z": [0, 30, 40, 45]}


def test_uneven_depths_are_resampled_from_their_true_positions(voxwarp, with_python):
    depths = np.array([50.0, 20, 10, 5])
    write(VOLUME[:4] / 7, ("depth", "lat", "lon"), {"depth": depths})
    for call in vw.read, vd.read, lambda path: vd.mean(path, 3):
        with pytest.raises(OSError, match=r"uneven along z \(by the coordinates depth\)"):
            call("a.zarr")
    voxwarp("resample", "a.zarr", "a.nrrd", "--interp", "linear", env=with_python)
    eager, lazy = (each.resample("a.zarr", interp="linear") for each in (vw, vd))
    for image in eager, lazy, vw.read("a.nrrd"):
        expected = xarrays().interp(depth=positions(image, 2))
        assert_allclose(image.array, expected, atol=1e-3)


def test_gaps_are_left_out_of_what_is_made(voxwarp, with_python):
    write(np.array([[10, -99, 20, 40]] * 2, "i2"), ("y", "x"), _FillValue=-99)
    voxwarp("shrink", "a.zarr", "a.nrrd", "--factor", 2, "--reduce", "mean", env=with_python)
    for image in vw.shrink("a.zarr", 2, "mean"), vd.shrink("a.zarr", 2, "mean"), vw.read("a.nrrd"):
        assert_array_equal(image.array, xarrays().coarsen(x=2, y=2).mean())
        assert image.nodata == -99


def test_places_that_are_refused():
    write(STORED, ("y", "x"), {"x": [0, 2, 1, 3]})
    with pytest.raises(OSError, match="x neither rise nor fall"):
        vw.read("a.zarr")
    write(STORED, ("j", "i"), {"lat": (("j", "i"), STORED), "lon": (("j", "i"), STORED)})
    with pytest.raises(OSError, match=r"lie on no grid, since lat varies .*`layout` yx"):
        vw.read("a.zarr")
    assert_array_equal(vw.read("a.zarr", layout="yx").array, STORED)


def test_a_group_of_several_variables():
    bounds = (("x", "two"), np.ones((4, 2)))
    coords = {"x": ("x", np.arange(4), {"bounds": "edges"})}
    whole = xr.Dataset({"v": (("y", "x"), STORED), "edges": bounds, "crs": 0}, coords)
    whole.to_zarr("a.zarr", consolidated=False)
    assert_array_equal(vw.read("a.zarr").array, STORED)
    whole.assign(w=whole.v).to_zarr("b.zarr", consolidated=False)
    with pytest.raises(OSError, match=r"add one of its members to the path: .*v, w"):
        vw.read("b.zarr")


def centres(transform):
    return np.array([rasterio.transform.xy(transform, *each) for each in [(0, 0), (0, 1), (1, 0)]])


def our_centres(image):
    return image.origin + np.array([(0, 0), (1, 0), (0, 1)]) * image.spacing @ image.direction.T


@pytest.mark.parametrize("version", ["ZARR_V2", "ZARR_V3"])
def test_a_map_from_gdal(version):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 1000, 0, -20, 5000)}
    with rasterio.open("a.tif", "w", "GTiff", 4, 2, 1, dtype="int16", nodata=-2, **place) as file:
        file.write(STORED, 1)
        file.scales, file.offsets = [0.5], [1]
    rasterio.shutil.copy("a.tif", "a.zarr", driver="Zarr", FORMAT=version)
    for file in Path("a.zarr").glob("*/zarr.json"):  # GDAL 3.10 omits what Zarr 3 demands
        codecs = [{"name": "bytes", "configuration": {"endian": "little"}}]
        file.write_text(json.dumps({"codecs": codecs} | json.loads(file.read_text())))
    assert_array_equal(meant(), np.where(STORED == -2, np.nan, STORED * 0.5 + 1))
    image = vw.read("a.zarr")
    assert_allclose(our_centres(image), centres(place["transform"]))
    assert (image.unit, described().keys["ProjectedCSTypeGeoKey"]) == ("m", "32633")


def test_turned_maps():
    turned = rasterio.Affine(8, 6, 1000, 6, -8, 5000)
    text = " ".join(map(str, turned.to_gdal()))
    for coords, attributes in [
        ({"spatial_ref": ((), 0, {"GeoTransform": text})}, {"grid_mapping": "spatial_ref"}),
        (None, {"spatial:transform": turned[:6]}),
        (None, {"transform": list(turned)}),
    ]:
        write(STORED, ("y", "x"), coords, **attributes)
        assert_allclose(our_centres(vw.read("a.zarr")), centres(turned))


COSEM = {"axes": list("zyx"), "scale": [8, 4, 2], "translate": [3, 2, 1], "units": ["nm"] * 3}
N5 = {"pixelResolution": {"dimensions": [1, 2, 8], "unit": "nm"}, "downsamplingFactors": [2, 2, 1]}
FUNLIB = {"voxel_size": [8, 4, 2], "axis_names": list("zyx"), "units": ["nm"] * 3}
CONVENTIONS = [
    ({"transform": COSEM}, (1, 2, 3), "nm"),
    (N5, (0.5, 1, 0), "nm"),
    ({"resolution": [8, 4, 2], "offset": [80, 40, 20]}, (21, 42, 84), None),
    (FUNLIB, (1, 2, 4), "nm"),
    ({"dimension_units": ["0.008 um", "4nm", "2e0 nm"]}, (0, 0, 0), "nm"),
]


@pytest.mark.parametrize(("attributes", "origin", "unit"), CONVENTIONS)
def test_the_attributes_of_electron_microscopy(attributes, origin, unit):
    zarr.create_array("a.zarr", data=VOLUME, attributes=attributes)
    image = vw.read("a.zarr")
    assert_allclose([image.spacing, image.origin], [(2, 4, 8), origin])
    assert image.unit == unit


def test_damaged_attributes_give_an_image_or_an_error():
    coding = {"scale_factor": 2.0, "_FillValue": 3, "valid_range": [0, 9], "_Unsigned": "true"}
    for attributes in (
        coding,
        {"spatial:transform": [1, 0, 0, 0, 1, 0]},
        *[c[0] for c in CONVENTIONS],
    ):
        zarr.create_array(
            "a.zarr", data=VOLUME[:2].view("i2"), attributes=attributes, overwrite=True
        )
        assert 0 < count_refusals(Path("a.zarr/zarr.json"), lambda: vw.read("a.zarr"), 30) < 30
