"""`preview`: which way up, in what proportions, and in what shades."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import Scan, turn_about

Image = pytest.importorskip("PIL.Image")

SIDE, GAP = 512, 8


@pytest.fixture
def preview(voxwarp):
    """The picture of a Scan or a file, as rows of RGB pixels."""

    def run(source, *flags):
        if isinstance(source, Scan):
            source.save("in.nrrd")
            source = "in.nrrd"
        assert voxwarp("preview", source, "out.png", *flags).stderr == ""
        with Image.open("out.png") as picture:
            return np.asarray(picture.convert("RGB")).astype(int)

    return run


@pytest.fixture
def window(voxwarp):
    """The values that become black and white."""

    def run(voxels):
        Scan(voxels).save("in.nrrd")
        said = voxwarp("preview", "in.nrrd", "out.png", "-v").stderr
        return [float(x) for x in re.search(r"(\S+) is black, (\S+) is white", said).groups()]

    return run


def slope():
    """A cube that brightens fastest toward the left, then the back, then the top."""
    z, y, x = np.indices((9, 9, 9), "float32")
    return Scan(4 * x + 2 * y + z)


def test_panels_are_axial_coronal_and_sagittal_and_upright(preview):
    grey = preview(slope())[..., 0]
    assert grey.shape == (SIDE, 3 * SIDE + 2 * GAP)
    slopes = []
    for left in range(0, grey.shape[1], SIDE + GAP):
        panel = grey[:, left : left + SIDE]
        slopes.append((panel[256, 384] - panel[256, 128], panel[384, 256] - panel[128, 256]))
    rightward_and_downward = np.round(4 * np.array(slopes) / slopes[0][0])
    assert_array_equal(rightward_and_downward, [[4, 2], [4, -1], [2, -1]])


def test_the_order_of_the_axes_in_the_file_makes_no_difference(voxwarp, preview):
    expected = preview(slope())
    voxwarp("resample", "in.nrrd", "shuffled.nrrd", "--orient", "IRA")
    assert np.abs(preview("shuffled.nrrd") - expected).max() <= 1


def test_a_ball_in_thick_slices_is_round(preview):
    z, y, x = np.ogrid[-30:31:3, -40:41:1, -50:51:0.5]
    ball = Scan((x**2 + y**2 + z**2 < 25**2).astype("uint8"), spacing=(0.5, 1, 3))
    lit = preview(ball)[..., 0] > 127
    columns = np.flatnonzero(lit.any(axis=0))
    discs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    assert len(discs) == 3
    pixel = 101 / SIDE
    for disc in discs:
        height = lit[:, disc].any(axis=1).sum()
        assert np.abs(np.array([len(disc), height]) * pixel - 50).max() < 3  # one slice


def test_a_slice_is_one_of_the_scans_own(preview):
    steps = np.float32([0, 0, 9, 9]).reshape(4, 1, 1) * np.ones((4, 4, 4), "float32")
    assert np.all(preview(Scan(steps))[:, :SIDE] == 255)


@pytest.mark.parametrize(
    "flat",
    [
        Scan(np.eye(2, 4), spacing=(1, 0.5)),
        Scan(np.eye(2, 4)[None], spacing=(1, 0.5, 9), direction=turn_about(0, 30)),
        Scan(np.eye(2, 4)[:, None], spacing=(1, 9, 0.5)),
        Scan(np.arange(4.0)),
    ],
    ids=["2D", "tilted", "coronal", "1D"],
)
def test_a_flat_image_gives_one_panel(preview, flat):
    picture = preview(flat)
    assert picture.shape == (SIDE // 4, SIDE, 3)
    assert (picture.min(), picture.max()) == (0, 255)


def test_the_window_ignores_outliers_and_nan(window):
    voxels = np.random.default_rng(6).uniform(100, 200, (20, 20, 20))
    voxels[0, 0, :4] = 1e9, -1e9, np.nan, np.inf
    voxels[1] = np.finfo("float32").max
    assert window(voxels) == pytest.approx([100, 200], abs=3)


@pytest.mark.parametrize("padding", [-1000, -3024])
def test_a_ct_scan_gets_a_window_for_soft_tissue(window, padding):
    voxels = np.random.default_rng(7).integers(-1000, 1000, (20, 20, 20), "int16")
    voxels[:, :5] = padding
    assert window(voxels) == [-400, 400]


@pytest.mark.parametrize(("value", "shade"), [(0, 0), (7, 255), (np.nan, 16)])
def test_a_constant_image(preview, value, shade):
    assert np.all(preview(Scan(np.full((3, 3), value, "float32"))) == shade)


def test_each_label_gets_one_colour(preview):
    labels = np.uint8([[0, 1], [2, 40]]).repeat(10, axis=0).repeat(10, axis=1)
    colours = np.unique(preview(Scan(labels)).reshape(-1, 3), axis=0)
    assert len(colours) == 4
    assert all(len(set(colour)) > 1 for colour in colours[1:])


def test_rgba_keeps_its_colours_and_only_the_first_frame_shows(preview):
    frames = np.zeros((2, 3, 3, 4), "uint8")
    frames[0] = 200, 100, 50, 255
    np.save("in.npy", frames)
    assert np.all(preview("in.npy", "--layout", "tyxc") == (200, 100, 50))


def test_a_volume_larger_than_memory_is_thinned(preview):
    ramp = Scan(np.indices((128, 128, 128), "float32").sum(axis=0))
    whole = preview(ramp)
    thinned = preview(ramp, "--max-memory", "1M")
    assert 0 < np.abs(thinned - whole).max() <= 8  # a few voxels' worth of the ramp
