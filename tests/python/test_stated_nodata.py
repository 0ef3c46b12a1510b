"""The no-data value that a header states, in the package and in the command."""

import json

import nrrd
import numpy as np
import pytest
import voxwarp as vw
from PIL import Image as Picture

pytestmark = pytest.mark.usefixtures("on_the_cpu")

GAP = -9999


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(dtype="int16", gap=GAP, stated=None):
    """A plateau of 200, whose left third and one more cell are missing."""
    heights = np.full((12, 12), 200, dtype)
    heights[:, :4] = heights[5, 8] = gap
    nrrd.write("in.nrrd", heights, {"nodata_value": stated or str(gap)}, index_order="C")
    return heights


def read(path="out.nrrd"):
    values, header = nrrd.read(path, index_order="C")
    return values, header.get("nodata_value")


JOBS = [
    ("resample", ["--scale", "0.5"], {"scale": 0.5}),
    ("resample", ["--scale", "2", "--interp", "cubic"], {"scale": 2, "interp": "cubic"}),
    ("resample", ["--rotate", "30"], {"rotate": 30}),
    ("shrink", ["--factor", "2"], {"factor": 2}),
    ("smooth", ["--gaussian", "1"], {"sigma": 1}),
]


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize(("name", "flags", "keywords"), JOBS)
def test_gaps_lend_no_value_and_keep_their_own(voxwarp, dtype, name, flags, keywords):
    save(dtype)
    voxwarp(name, "in.nrrd", "out.nrrd", "--no-labels", *flags)
    function = getattr(vw, {"smooth": "gaussian"}.get(name, name))
    vw.write("python.nrrd", function("in.nrrd", labels=False, **keywords))
    for values, stated in read(), read("python.nrrd"):
        assert np.unique(values.round(2)).tolist() == [GAP, 200]
        assert stated == str(GAP)


def test_the_value_is_that_of_the_voxels_type(voxwarp):
    lowest = np.finfo("float32").min
    save("float32", lowest, "-3.4028235e+38")
    voxwarp("resample", "in.nrrd", "out.nrrd", "--scale", "0.5", "--type", "float64")
    values, stated = read()
    assert np.unique(values).tolist() == [float(stated), 200] == [float(lowest), 200]


def test_a_value_that_no_voxel_can_have_is_none(voxwarp):
    save("uint8", 0, "-9999")
    assert vw.read("in.nrrd").nodata is None
    voxwarp("resample", "in.nrrd", "out.nrrd", "--scale", "0.5", "--interp", "linear")
    assert (read()[0][2, 4], read()[1]) == (150, None)


@pytest.mark.parametrize(
    ("dtype", "given", "stated"),
    [("int16", "none", None), ("int16", 200, "200"), ("f4", GAP, "nan")],
)
def test_the_users_word_replaces_the_headers(voxwarp, dtype, given, stated):
    save(dtype)
    flags = "--scale", "0.5", "--interp", "linear", "--nodata", given
    voxwarp("resample", "in.nrrd", "out.nrrd", *flags)
    vw.write("python.nrrd", vw.resample("in.nrrd", scale=0.5, interp="linear", nodata=given))
    expected = {"none": (3 * 200 + GAP + 1) // 4, 200: 200, GAP: 200}[given]
    for values, found in read(), read("python.nrrd"):
        assert (values[2, 4], found) == (expected, stated)
        assert np.isnan(values[0, 0]) == (stated == "nan")


def test_a_sample_in_a_gap_is_nan(voxwarp):
    save()
    points = np.array([[1.0, 1], [3.7, 1]])
    np.save("points.npy", points)
    voxwarp("sample", "in.nrrd", "points.npy", "out.npy", "--no-labels")
    for values in np.load("out.npy"), vw.sample("in.nrrd", points, labels=False):
        np.testing.assert_allclose(values, [np.nan, 200], rtol=1e-6)


def test_what_has_no_rule_for_gaps_is_refused(voxwarp):
    save()
    assert "--nodata -9999" in voxwarp("gradient", "in.nrrd", "out.nrrd", status=2).stderr
    said = voxwarp("resample", "in.nrrd", "out.nrrd", "--type", "uint8", status=2).stderr
    assert "cannot hold the no-data value -9999" in said
    image = vw.read("in.nrrd")
    with pytest.raises(ValueError, match="make those NaN first"):
        vw.gradient(image)
    slopes = vw.gradient(vw.resample(image, nodata=image.nodata, dtype="float32"))
    assert np.nanmax(abs(slopes.array)) == 0


def test_an_image_shows_and_takes_the_value():
    heights = save()
    image = vw.read("in.nrrd")
    assert image.nodata == GAP
    image.array = heights + 1
    vw.write("out.nrrd", image)
    assert (image.nodata, read()[1]) == (None, None)
    image.nodata = GAP + 1
    vw.write("out.nrrd", vw.shrink(image, 2, "mean"))
    assert (np.unique(read()[0]).tolist(), read()[1]) == ([GAP + 1, 201], str(GAP + 1))


def test_info_preview_and_formats_without_keys(voxwarp):
    heights = save()
    heights[:, 4:] = np.arange(96).reshape(12, 8)
    nrrd.write("in.nrrd", heights, {"nodata_value": str(GAP)}, index_order="C")
    assert json.loads(voxwarp("info", "in.nrrd", "--json").stdout)["nodata"] == GAP
    voxwarp("preview", "in.nrrd", "out.png", "--no-labels")
    assert len(np.unique(np.asarray(Picture.open("out.png").convert("L")))) > 200
    assert "nodata_value" in voxwarp("convert", "in.nrrd", "out.nii").stderr
