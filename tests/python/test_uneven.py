"""Slices at uneven gaps are interpolated between their true positions."""

import json

import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
from dicom_files import ORIGIN, SPACING, TURN, VOLUME, write_series
from scipy.interpolate import RegularGridInterpolator

pytestmark = pytest.mark.usefixtures("on_the_cpu")

HEIGHTS = (0, 1.1, 2.3, 5.7, 10)
TILTED = 0.6 * TURN[:, 1] + 0.8 * TURN[:, 2]


@pytest.fixture(params=[TURN[:, 2], TILTED], ids=["upright", "tilted"])
def step(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_series(tmp_path / "series", HEIGHTS, request.param, Modality="MR")
    return request.param


def truth(points, step):
    """NaN beyond the outer voxels' centres."""
    nodes = HEIGHTS, np.arange(36) * SPACING[1], np.arange(40) * SPACING[0]
    along = (points - ORIGIN) @ np.linalg.inv(np.column_stack([TURN[:, :2], step])).T
    linear = RegularGridInterpolator(nodes, VOLUME.astype(float), bounds_error=False)
    return linear(along[..., ::-1])


def assert_interpolates(image, step, transform=lambda points: points):
    indices = np.stack(np.indices(image.array.shape)[::-1], -1)
    points = (indices * image.spacing) @ image.direction.T + image.origin
    expected = truth(transform(points), step)
    inside = ~np.isnan(expected)
    assert inside.sum() > 1000
    np.testing.assert_allclose(image.array[inside], expected[inside], atol=0.01)


@pytest.mark.parametrize("flags", [[], ["--orient", "LPS"]])
def test_the_command_resamples(voxwarp, with_python, step, flags):
    flags = *flags, "--spacing", "0.7", "--type", "float32"
    said = voxwarp("resample", "series", "out.nrrd", *flags, env=with_python).stderr
    assert "missing between IM1 and IM4" in said
    assert_interpolates(vw.read("out.nrrd"), step)


def test_tiles_change_nothing(voxwarp, with_python, step):
    flags = "--spacing", "0.15", "--interp", "cubic"
    voxwarp("resample", "series", "whole.npy", *flags, env=with_python)
    voxwarp("resample", "series", "tiled.npy", *flags, "--max-memory", "2M", env=with_python)
    assert np.load("whole.npy").nbytes > 2 << 20
    assert abs(np.load("whole.npy").astype(int) - np.load("tiled.npy")).max() <= 1


def test_a_warp_and_the_gaps_take_one_interpolation(step):
    vectors = np.random.default_rng(0).uniform(-1, 1, (6, 6, 6, 3))
    warp = vw.Transform.from_field(vw.Image(vectors, 20, ORIGIN - 50, layout="zyxc"))
    found = vw.resample("series", spacing=0.7, transform=warp, dtype="float32")
    assert_interpolates(found, step, warp)


def test_the_result_is_an_ordinary_image(step):
    found = vw.resample("series", spacing=0.7)
    np.testing.assert_array_equal(vw.resample(found).array, found.array)


@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic", "lanczos"])
def test_a_slice_is_found_where_it_lies(voxwarp, with_python, step, interp):
    points = ORIGIN + 3 * SPACING[0] * TURN[:, 0] + np.outer(HEIGHTS, step)
    np.save("points.npy", points)
    voxwarp("sample", "series", "points.npy", "out.npy", "--interp", interp, env=with_python)
    for values in np.load("out.npy"), vw.sample("series", points, interp=interp):
        np.testing.assert_allclose(values, VOLUME[:, 0, 3], atol=0.05)


def test_what_needs_an_even_grid_points_to_resample(voxwarp, with_python, step):
    np.save("points.npy", [ORIGIN])
    vw.write("even.nrrd", vw.resample("series"))
    for line, status in {
        "convert series out.nrrd": 1,
        "smooth series out.nrrd --gaussian 1": 1,
        "resample even.nrrd out.nrrd --like series": 1,
        "sample series points.npy out.npy --gradient": 2,
    }.items():
        assert "voxwarp resample" in voxwarp(*line.split(), status=status, env=with_python).stderr
    for call in vw.read, vw.Sampler, vw.gradient:
        with pytest.raises(OSError, match=r"uneven along z.*resample"):
            call("series")
    info = json.loads(voxwarp("info", "series", "--json", env=with_python).stdout)
    np.testing.assert_allclose(info["nodes_z"], HEIGHTS, atol=1e-6)


def test_a_path_comes_with_the_options_of_read(step, tmp_path):
    write_series(tmp_path / "series", prefix="b", SeriesInstanceUID="1.2.3", SeriesNumber=7)
    assert_interpolates(vw.resample("series", spacing=1, dtype="f4", dicom_series=2), step)
    assert vw.sample("series", ORIGIN, dicom_series=2) == pytest.approx(VOLUME[0, 0, 0], abs=0.01)
    np.save("a.npy", VOLUME)
    assert vw.resample("a.npy", layout="tyx", scale=2).array.shape == (5, 72, 80)
    vw.write("a.zarr", VOLUME, levels=2)
    for module in vw, vd:
        assert module.resample("a.zarr", level=1).array.shape == (3, 18, 20)
        with pytest.raises(TypeError, match="level is for reading a file"):
            module.resample(vw.Image(VOLUME), level=1)
