"""Cubic convolution and the area mean, held to OpenCV and PyTorch."""

import cv2
import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.uniform(0, 100, (45, 70)).astype("float32")
VOLUME = RANDOM.uniform(0, 100, (12, 18, 24))
SHAPES = [(90, 140), (101, 83), (30, 31), (15, 10), (45, 33)]


def interpolate(array, shape, mode, **options):
    torch = pytest.importorskip("torch")
    batch = torch.from_numpy(array)[None, None]
    return torch.nn.functional.interpolate(batch, shape, mode=mode, **options)[0, 0]


@pytest.mark.parametrize("shape", SHAPES)
def test_keys_resizes_as_both(device, shape):
    found = vw.resize(PICTURE, shape, interp="keys", device=device)
    assert_allclose(found, interpolate(PICTURE.astype(float), shape, "bicubic"), atol=1e-3)
    assert_allclose(
        found, cv2.resize(PICTURE, shape[::-1], interpolation=cv2.INTER_CUBIC), atol=5e-3
    )


def test_keys_resizes_colours_as_opencv(device):
    colours = RANDOM.integers(0, 256, (40, 50, 3), "uint8")
    found = vw.resize(colours, (93, 111), interp="keys", channel_axis=-1, device=device)
    expected = cv2.resize(colours, (111, 93), interpolation=cv2.INTER_CUBIC)
    assert abs(found.astype(int) - expected).max() <= 1


def test_antialiased_catmull_rom_is_pytorchs(device):
    """PyTorch crops the kernel at the edges, where voxwarp repeats the outer voxels."""
    found = vw.resize(
        PICTURE, (18, 20), interp="keys", kernel_a=-0.5, antialias=True, device=device
    )
    expected = interpolate(PICTURE.astype(float), (18, 20), "bicubic", antialias=True)
    assert_allclose(found[2:-2, 2:-2], expected[2:-2, 2:-2], atol=1e-3)


def test_keys_at_points_and_its_gradient_are_grid_samples(device):
    torch = pytest.importorskip("torch")
    picture, points = PICTURE.astype(float), RANDOM.uniform(0, (44, 69), (500, 2))
    at = torch.tensor(points, requires_grad=True)
    grid = (at / torch.tensor([22, 34.5]) - 1).flip(-1)[None, None]
    batch = torch.from_numpy(picture)[None, None]
    expected = torch.nn.functional.grid_sample(batch, grid, "bicubic", "border", True)
    expected.sum().backward()
    values, slopes = vw.sample(picture, points, interp="keys", gradient=True, device=device)
    for found in values, vw.sample(picture, points, interp="keys", device=device):
        assert_allclose(found, expected.detach().ravel(), atol=1e-9)
    assert_allclose(slopes, at.grad, atol=1e-9)


@pytest.mark.parametrize("a", [None, -0.6])
def test_keys_keeps_a_nan_to_itself_at_whole_indices(device, a):
    holed = VOLUME.astype("float32")
    holed[5, 8, 10] = np.nan
    found = vw.affine(holed, 0.5, 0, (23, 35, 47), interp="keys", kernel_a=a, device=device)
    assert_array_equal(found[::2, ::2, ::2], holed)


@pytest.mark.parametrize("shape", [(15, 10), (30, 31), (7, 69), (45, 33), (90, 140), (101, 83)])
def test_area_resizes_as_opencv(device, shape):
    expected = cv2.resize(PICTURE, shape[::-1], interpolation=cv2.INTER_AREA)
    assert_allclose(vw.resize(PICTURE, shape, interp="area", device=device), expected, atol=2e-3)


@pytest.mark.parametrize("shape", [(6, 6, 6), (12, 2, 3), (24, 54, 24)])
def test_area_by_whole_factors_is_pytorchs(device, shape):
    found = vw.resize(VOLUME, shape, interp="area", device=device)
    assert_allclose(found, interpolate(VOLUME, shape, "area"), atol=1e-9)


def test_area_keeps_the_mass_and_is_linear_at_points(device):
    for shape in (5, 7, 11), (13, 400, 29):
        found = vw.resize(VOLUME, shape, interp="area", device=device)
        assert found.mean() == pytest.approx(VOLUME.mean(), rel=1e-10)
    points = RANDOM.uniform(0, 11, (50, 3))
    area, linear = (vw.sample(VOLUME, points, interp=i, device=device) for i in ("area", "linear"))
    assert_array_equal(area, linear)


def test_the_command_names_them(voxwarp, tmp_path):
    source, output = tmp_path / "in.npy", tmp_path / "out.npy"
    np.save(source, PICTURE)
    for flags, options in (["area"], {}), (["keys", "--kernel-a", "-0.5"], {"kernel_a": -0.5}):
        voxwarp("resample", source, output, "--size", "31,30", "--interp", *flags)
        assert_allclose(np.load(output), vw.resize(PICTURE, (30, 31), interp=flags[0], **options))
    said = voxwarp("resample", source, output, "--kernel-a", "-0.5", status=2).stderr
    assert "needs --interp keys" in said
