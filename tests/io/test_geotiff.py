"""GeoTIFF, held to what GDAL reads and writes."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
import voxwarp as vw
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from volumes import noise

pytestmark = [
    pytest.mark.usefixtures("libtiff"),
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning"),
]

NORTH_UP = Affine(30, 0, 4e5, 0, -20, 5e6)
UTM = "EPSG:32633"
SINUSOIDAL = "+proj=sinu +lon_0=0 +x_0=0 +y_0=0 +R=6371007.181 +units=m"
HEIGHTS = noise((1, 6, 8), "int16")
SCALE_TAG = (33550, "d", 3, (30.0, 20.0, 0.0))
TIE_TAG = (33922, "d", 6, (0, 0, 0, 4e5, 5e6, 0))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def create(name="in.tif", bands=HEIGHTS, **options):
    count, height, width = bands.shape
    options = {"crs": UTM, "transform": NORTH_UP, "dtype": bands.dtype} | options
    file = rasterio.open(name, "w", "GTiff", width, height, count, **options)
    file.write(bands)
    return file


def write_tagged(*tags, array=HEIGHTS[0], name="in.tif", **options):
    tifffile.imwrite(name, array, metadata=None, extratags=tags, **options)


def keys_tag(*keys):
    entries = [number for key, code in keys for number in (key, 0, 1, code)]
    return 34735, "H", 4 + len(entries), (1, 1, 0, len(keys), *entries)


def bands_of(image):
    return np.moveaxis(image.array, -1, 0) if "c" in image.layout else image.array[None]


def transform_of(image):
    (a, b), (d, e) = np.array(image.direction).reshape(2, 2) * image.spacing
    return Affine(a, b, image.origin[0], d, e, image.origin[1]) @ Affine.translation(-0.5, -0.5)


def assert_same_place(found, expected):
    np.testing.assert_allclose(found[:6], expected[:6], rtol=1e-13, atol=1e-13)


def assert_is_read_and_kept_as_by_gdal(voxwarp):
    assert voxwarp("convert", "in.tif", "out.tif").stderr == ""
    image = vw.read("in.tif")
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as kept:
        assert not given.transform.is_identity
        assert_same_place(transform_of(image), given.transform)
        assert_same_place(kept.transform, given.transform)
        assert kept.crs == given.crs
        np.testing.assert_array_equal(bands_of(image), given.read(), strict=True)
        np.testing.assert_array_equal(kept.read(), given.read(), strict=True)
        np.testing.assert_array_equal(kept.read_masks(), given.read_masks())
        assert kept.descriptions == given.descriptions


# ---- The place ----


@pytest.mark.parametrize("pixel_is", ["Area", "Point"])
@pytest.mark.parametrize(
    "transform",
    [
        NORTH_UP,
        NORTH_UP @ Affine.rotation(20),
        NORTH_UP @ Affine.scale(1, -1),
        NORTH_UP @ Affine.shear(9),
    ],
)
def test_any_affine_place(voxwarp, transform, pixel_is):
    with create(transform=transform) as file:
        file.update_tags(AREA_OR_POINT=pixel_is)
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    with rasterio.open("out.tif") as file:
        assert file.tags()["AREA_OR_POINT"] == pixel_is


@pytest.mark.parametrize(
    ("crs", "options", "unit"),
    [
        (UTM, {}, "m"),
        (UTM, {"GEOTIFF_VERSION": "1.1"}, "m"),
        ("EPSG:2222", {}, "ft"),
        ("EPSG:32633+5773", {}, "m"),
        (SINUSOIDAL, {}, "m"),
        ("+proj=eqearth +datum=WGS84", {}, "m"),
        ("EPSG:4326", {"transform": Affine(1e-9, 0, 15, 0, -1e-9, 45)}, None),
        (None, {}, None),
    ],
)
def test_the_crs_gives_the_unit_and_is_kept(voxwarp, crs, options, unit):
    create(crs=crs, **options).close()
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    assert vw.read("in.tif").unit == unit


@pytest.mark.parametrize(
    "tags",
    [
        [SCALE_TAG, (33922, "d", 6, (3, 2, 0, 4e5, 5e6, 0))],
        [SCALE_TAG, (33922, "d", 12, (0, 0, 0, 4e5, 5e6, 0, 1, 1, 0, 7, 7, 0))],
        [(33550, "d", 3, (30.0, -20.0, 0.0)), TIE_TAG],
        [SCALE_TAG, TIE_TAG, (274, "H", 1, 3), keys_tag((1024, 1), (3072, 32633), (40000, 1))],
    ],
)
def test_tags_that_gdal_would_not_write(voxwarp, tags):
    write_tagged(*tags, resolution=(300, 300), photometric="miniswhite")
    assert_is_read_and_kept_as_by_gdal(voxwarp)


def test_halving_keeps_the_place_and_leaves_gaps_out(voxwarp):
    heights = np.full((4, 4), 200, np.int16)
    heights[0, 0] = heights[2:, 2:] = -9999
    keys = keys_tag((1024, 1), (1025, 1), (3072, 32633))
    write_tagged(SCALE_TAG, TIE_TAG, keys, (42113, "s", 0, "-9999"), array=heights)
    voxwarp("resample", "in.tif", "half.tif", "--scale", "0.5")
    vw.write("python.tif", vw.resample("in.tif", scale=0.5))
    for name in "half.tif", "python.tif":
        with rasterio.open(name) as file:
            assert (file.transform, file.crs) == (NORTH_UP @ Affine.scale(2), UTM)
            assert file.nodata == -9999
            np.testing.assert_array_equal(file.read(1), [[200, 200], [200, -9999]])
        assert tifffile.TiffFile(name).pages[0].tags.valueof(33550) == (60, 40, 0)


@pytest.mark.parametrize("crs", [UTM, SINUSOIDAL, "EPSG:2263", "EPSG:4326"])
@pytest.mark.parametrize("between", ["between.nrrd", "between.mha"])
def test_by_way_of_a_format_with_keys(voxwarp, crs, between):
    create(crs=crs, nodata=-9999).close()
    voxwarp("convert", "in.tif", between)
    voxwarp("convert", between, "out.tif")
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as kept:
        assert_same_place(kept.transform, given.transform)
        assert (kept.crs, kept.nodata) == (given.crs, -9999)


def test_points_and_lengths_are_in_the_maps_coordinates(voxwarp):
    with create() as file:
        east, north = file.xy(4, 5)
    assert vw.sample("in.tif", [[east, north]]) == HEIGHTS[0, 4, 5]
    voxwarp("resample", "in.tif", "out.tif", "--spacing", "0.04km")
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as file:
        assert (file.res, file.bounds) == ((40, 40), given.bounds)


def test_like_takes_the_references_grid_and_keys(voxwarp):
    create().close()
    with create(
        "like.tif", HEIGHTS[:, :2, :3], transform=NORTH_UP @ Affine.translation(2, 1)
    ) as file:
        file.update_tags(AREA_OR_POINT="Point")
    voxwarp("resample", "in.tif", "out.tif", "--like", "like.tif")
    with rasterio.open("like.tif") as like, rasterio.open("out.tif") as file:
        assert (file.transform, file.crs, file.tags()["AREA_OR_POINT"]) == (
            like.transform,
            UTM,
            "Point",
        )
        np.testing.assert_array_equal(file.read(), HEIGHTS[:, 1:3, 2:5])
    vw.write("bare.tif", vw.resample("in.tif", like=vw.Image(HEIGHTS[0], 30, (4e5, 5e6))))
    with rasterio.open("bare.tif") as file:
        assert file.crs == UTM


@pytest.mark.parametrize("other", ["EPSG:32634", "EPSG:4326", SINUSOIDAL])
def test_like_in_another_crs_needs_a_transform(voxwarp, folder, other):
    create().close()
    create("like.tif", crs=other).close()
    words = "resample", "in.tif", "out.tif", "--like", "like.tif"
    assert "different coordinate reference systems (EPSG:32633" in voxwarp(*words, status=1).stderr
    assert not (folder / "out.tif").exists()
    with pytest.raises(OSError, match="does not reproject"):
        vw.resample("in.tif", like="like.tif")
    voxwarp(*words, "--translate", "30,0")
    with rasterio.open("out.tif") as file:
        assert file.crs == other


def test_the_preview_has_north_up(voxwarp, libpng):
    north_west = np.zeros((1, 8, 8), "float32")
    north_west[0, :4, :4] = 0.5
    create("up.tif", north_west).close()
    create("down.tif", north_west[:, ::-1], transform=NORTH_UP @ Affine.scale(1, -1)).close()
    for name in "up.tif", "down.tif":
        voxwarp("preview", name, "out.png")
        picture = np.asarray(PIL.Image.open("out.png").convert("L"))
        assert picture[20, 20] > 200
        assert max(picture[-20, 20], picture[20, -20], picture[-20, -20]) < 50


def test_a_stack_of_maps(voxwarp):
    frames = noise((3, 6, 8), "int16")
    write_tagged(SCALE_TAG, TIE_TAG, array=frames, photometric="minisblack")
    voxwarp("resample", "in.tif", "out.tif", "--spacing", "30,20,0.5", "--interp", "nearest")
    assert vw.read("out.tif").spacing == (30, 20, 0.5)
    with rasterio.open("GTIFF_DIR:6:out.tif") as file:
        assert file.transform == NORTH_UP
        np.testing.assert_array_equal(file.read(1), frames[2])


def test_a_folder_of_maps_is_a_stack_if_they_cover_one_place(voxwarp, folder):
    (folder / "days").mkdir()
    for day in 1, 2:
        create(f"days/{day}.tif", HEIGHTS // day, nodata=-9999).close()
    voxwarp("convert", "days", "out.tif")
    with rasterio.open("GTIFF_DIR:2:out.tif") as file:
        assert (file.transform, file.crs, file.nodata) == (NORTH_UP, UTM, -9999)
        np.testing.assert_array_equal(file.read(), HEIGHTS // 2)
    for other in {"transform": NORTH_UP @ Affine.translation(8, 0)}, {"crs": "EPSG:32634"}:
        create("days/2.tif", nodata=-9999, **other).close()
        assert "maps of different places" in voxwarp("info", "days", status=1).stderr


# ---- Values ----


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(
    ("count", "dtype", "model"),
    [
        (2, "int8", "minisblack"),
        (3, "uint8", "minisblack"),
        (3, "uint16", "rgb"),
        (13, "f8", "minisblack"),
        (1, "int64", "minisblack"),
    ],
)
def test_bands_are_components_and_stay_bands(voxwarp, count, dtype, model, interleave):
    with create(
        "in.tif", noise((count, 6, 8), dtype), photometric=model, interleave=interleave
    ) as file:
        file.set_band_description(count, "<NIR> & 0.8 \N{MICRO SIGN}m")
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as kept:
        assert kept.colorinterp == given.colorinterp


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("uint8", 0),
        ("int16", -9999),
        ("f4", np.nan),
        ("f4", -3.40282e38),
        ("f4", 0.1),
        ("f8", -1e300),
        ("int64", -(2**40)),
    ],
)
def test_the_nodata_value_is_kept(voxwarp, dtype, nodata):
    bands = np.ones((1, 6, 8), dtype)
    bands[0, 0] = nodata
    create("in.tif", bands, nodata=nodata).close()
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    np.testing.assert_equal(vw.read("in.tif")._metadata.stated.nodata, bands[0, 0, 0].item())


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_any_tiff_keeps_a_nodata_value(voxwarp, name):
    write_tagged((42113, "s", 0, "-9999"))
    assert voxwarp("convert", "in.tif", name).stderr == ""
    with rasterio.open(name) as file:
        assert (file.nodata, file.crs, file.transform.is_identity) == (-9999, None, True)


def test_a_nodata_value_beyond_the_type_marks_nothing():
    write_tagged((42113, "s", 0, "-9999"), array=np.zeros((2, 2), "uint8"))
    assert vw.read("in.tif")._metadata.stated.nodata is None


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize("profile", ["GDALGeoTIFF", "BASELINE"])  # the second writes an .aux.xml
@pytest.mark.parametrize(("dtype", "scaled"), [("uint16", "float32"), ("int32", "float64")])
def test_each_bands_scale_and_offset_are_applied(voxwarp, interleave, profile, dtype, scaled):
    bands = noise((3, 6, 8), dtype)
    bands[1, 2] = 7
    with create("in.tif", bands, nodata=7, interleave=interleave, profile=profile) as file:
        file.scales, file.offsets = (0.02, 1, 2.75e-5), (0, -273.15, -0.2)
    voxwarp("convert", "in.tif", "out.tif")
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as kept:
        meant = given.read(masked=True).T * given.scales + given.offsets
        meant = meant.T.filled(np.nan).astype(scaled)
        np.testing.assert_array_equal(bands_of(vw.read("in.tif")), meant, strict=True)
        np.testing.assert_array_equal(kept.read(), meant, strict=True)
        np.testing.assert_array_equal(kept.read_masks(), given.read_masks())
        assert (kept.scales, kept.offsets) == ((1, 1, 1), (0, 0, 0))
        assert (kept.transform, kept.crs) == (NORTH_UP, UTM)


def test_heights_are_scaled_by_the_third_pixel_scale():
    keys = keys_tag((1024, 1), (3072, 32633), (4096, 5773))
    tags = (33550, "d", 3, (30, 20, 0.5)), (33922, "d", 6, (0, 0, 8, 4e5, 5e6, 100)), keys
    write_tagged(*tags)
    with rasterio.Env(GTIFF_REPORT_COMPD_CS=True), rasterio.open("in.tif") as file:
        assert (file.scales, file.offsets) == ((0.5,), (96,))
    np.testing.assert_array_equal(vw.read("in.tif").array, HEIGHTS[0] * 0.5 + 96)


@pytest.mark.parametrize("options", [{"photometric": "palette"}, {}])
def test_land_cover_keeps_its_classes_and_colours(voxwarp, options):
    with create("in.tif", noise((1, 64, 64), "uint8") % 2 * 9, **options) as file:
        file.write_colormap(1, {0: (0, 0, 255), 9: (0, 128, 0)})
    voxwarp("resample", "in.tif", "out.tif", "--scale", "1.5")
    with rasterio.open("out.tif") as file:
        assert (set(file.read().flat), file.colormap(1)[9]) == ({0, 9}, (0, 128, 0, 255))


def test_overviews_are_skipped(voxwarp):
    with create("in.tif", noise((2, 64, 48), "uint16"), compress="lzw", predictor=2) as file:
        file.build_overviews([2, 4])
    assert_is_read_and_kept_as_by_gdal(voxwarp)


@pytest.mark.parametrize("nodata", [None, -9999])
@pytest.mark.parametrize(
    "options", [{"tiled": True, "blockxsize": 16}, {"compress": "deflate"}, {}]
)
def test_sparse_blocks_are_nodata(voxwarp, nodata, options):
    bands = np.full((2, 64, 48), nodata or 0, "int16")
    bands[0, 20:30, 20:30] = 5
    create("in.tif", bands, nodata=nodata, sparse_ok=True, blockysize=16, **options).close()
    assert 0 in tifffile.TiffFile("in.tif").pages[0].dataoffsets
    assert_is_read_and_kept_as_by_gdal(voxwarp)


@pytest.mark.parametrize(
    ("count", "dtype", "options"),
    [
        (3, "uint8", {"compress": "jpeg", "photometric": "rgb"}),
        (1, "uint8", {"sparse_ok": True}),
        (2, "float32", {}),
        (1, "int16", {"nodata": -9999}),
    ],
)
def test_a_mask_becomes_nodata_or_else_an_alpha(voxwarp, count, dtype, options):
    shown = noise((40, 50), "uint8") > 99
    shown[:16] = False
    bands = (noise((count, 40, 50), "uint8") // 8 + 100).astype(dtype)
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        create("in.tif", bands, **tiles, **options) as file,
    ):
        file.write_mask(shown)
        file.build_overviews([2])
    assert voxwarp("convert", "in.tif", "out.tif", "--max-memory", "8K").stderr == ""
    with rasterio.open("in.tif") as given, rasterio.open("out.tif") as kept:
        assert kept.count == count + (dtype == "uint8")
        np.testing.assert_array_equal(kept.read_masks(1) > 0, shown)
        np.testing.assert_array_equal(kept.read()[:count, shown], given.read()[:, shown])
        np.testing.assert_array_equal(bands_of(vw.read("in.tif")), kept.read())


# ---- Files beside it ----


@pytest.mark.parametrize("name", ["in.tfw", "in.TFW", "in.tifw", "in.wld"])
def test_a_world_file_places_it(voxwarp, folder, name):
    write_tagged()
    (folder / name).write_text("30\r\n1\r\n2\r\n-20,5\r\n400015\r\n4999990\r\n")
    assert_is_read_and_kept_as_by_gdal(voxwarp)


def test_the_tags_outrank_a_world_file_and_aux_xml_outranks_both(voxwarp, folder):
    create().close()
    (folder / "in.tfw").write_text("1\n0\n0\n-1\n7\n7\n")
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    place = "<GeoTransform> 5, 2, 0, 9, 0, -3</GeoTransform>"
    (folder / "in.tif.aux.xml").write_text(f"<PAMDataset>{place}</PAMDataset>")
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    assert vw.read("in.tif").spacing == (2, 3)


@pytest.mark.parametrize(
    ("crs", "unit"), [("EPSG:2222", "ft"), ("EPSG:4326", None), (SINUSOIDAL, "m")]
)
def test_aux_xml_gives_the_crs(voxwarp, folder, crs, unit):
    create(crs=crs, profile="BASELINE").close()
    assert "<SRS" in (folder / "in.tif.aux.xml").read_text()
    assert_is_read_and_kept_as_by_gdal(voxwarp)
    assert vw.read("in.tif").unit == unit


def test_no_output_goes_beside_a_file_that_would_change_its_meaning(voxwarp, folder):
    create().close()
    with rasterio.open("in.tif") as file:
        file.stats()
    assert (folder / "in.tif.aux.xml").exists()
    assert voxwarp("convert", "in.tif", "in.tif").stderr == ""
    create(profile="BASELINE").close()
    said = voxwarp("resample", "in.tif", "in.tif", "--scale", "2", status=1).stderr
    assert ".aux.xml file beside it would change" in said
    (folder / "plain.tfw").write_text("1\n0\n0\n-1\n7\n7\n")
    with pytest.warns(match=".tfw file beside it"):
        vw.write("plain.tif", HEIGHTS[0])


# ---- What is refused ----


@pytest.mark.parametrize(("internal", "cause"), [(True, "no value to put"), (False, "in.tif.msk")])
def test_masks_that_cannot_be_applied(complaint, folder, internal, cause):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), create() as file:
        file.write_mask(HEIGHTS[0] > 0)
    assert cause in complaint(folder / "in.tif")


@pytest.mark.parametrize("profile", ["GDALGeoTIFF", "BASELINE"])
def test_control_points_alone_are_refused(complaint, folder, profile):
    points = [GroundControlPoint(r, c, 30 * c + r, -30 * r) for r, c in [(0, 0), (0, 8), (6, 0)]]
    create(transform=None, gcps=points, profile=profile).close()
    assert "ground control points" in complaint(folder / "in.tif")


def test_rpcs_count_only_without_a_place(voxwarp, complaint, folder):
    rpcs = 50844, "d", 92, [1.0] * 92
    write_tagged(rpcs)
    assert "RPCs" in complaint(folder / "in.tif")
    write_tagged(SCALE_TAG, TIE_TAG, rpcs)
    assert_is_read_and_kept_as_by_gdal(voxwarp)


def test_pages_in_different_places_are_refused(complaint, folder):
    write_tagged(SCALE_TAG, TIE_TAG)
    write_tagged(SCALE_TAG, (33922, "d", 6, (0, 0, 0, 7, 7, 0)), append=True)
    assert "maps that differ in place" in complaint(folder / "in.tif")


def gdal_item(attributes, text):
    return 42112, "s", 0, f"<GDALMetadata><Item {attributes}>{text}</Item></GDALMetadata>"


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ([(34735, "H", 8, (1, 1, 0, 5, 1024, 0, 1, 1))], "directory of keys"),
        ([(34735, "H", 8, (1, 1, 0, 1, 2057, 34736, 1, 9))], "GeogSemiMajorAxisGeoKey"),
        ([SCALE_TAG, (33922, "d", 4, (0, 0, 0, 1))], "tie point"),
        ([(34264, "d", 16, [0.0] * 16)], "damaged"),
        ([(33550, "s", 0, "30 30")], "ModelPixelScale"),
        ([(42113, "s", 0, "none")], 'no-data value "none"'),
        ([(42112, "s", 0, "<GDALMetadata>")], "GDAL_METADATA is damaged"),
        ([gdal_item('sample="0" role="scale"', "x")], 'scale is "x"'),
        ([gdal_item('name="NODATA_VALUES"', "0 0 0")], "NODATA_VALUES"),
    ],
)
def test_damaged_tags(complaint, folder, tags, cause):
    write_tagged(*tags)
    assert cause in complaint(folder / "in.tif")


@pytest.mark.parametrize(
    ("name", "text"),
    [("in.tfw", "30 0 0"), ("in.tif.aux.xml", "<PAM"), ("in.tab", "!table"), ("in.RPB", "satId")],
)
def test_a_file_beside_it_that_cannot_be_read_is_named(complaint, folder, name, text):
    write_tagged()
    (folder / name).write_text(text)
    assert name in complaint(folder / "in.tif")
