"""crop_to, margin and pad of resample. tests/cli/test_cropping.py has how they combine."""

import itertools

import dask.array as da
import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

pytestmark = pytest.mark.usefixtures("on_the_cpu")

VOXELS = np.random.default_rng(0).random((9, 10, 11), "f4")
IMAGE = vw.Image(VOXELS, (1, 2, 3), (5, 6, 7), unit="mm")
MASK = np.zeros(VOXELS.shape, bool)
MASK[2, 3, 8] = MASK[4, 6, 5] = True
BOX = np.s_[2:5, 3:7, 5:9]


def world_from_index(image):
    return np.reshape(image.direction, (3, 3)) * image.spacing


@pytest.mark.parametrize("seed", range(25))
def test_the_least_box_that_holds_a_mask_on_another_grid(seed):
    random = np.random.default_rng(seed)
    ours, theirs = Rotation.random(2, random).as_matrix()
    voxels = random.random((40, 40, 40), "f4")
    spacing = random.uniform(1, 2, 3)
    image = vw.Image(voxels, spacing, -ours @ spacing * 20, ours)
    marked = random.random((5, 6, 7)) < 0.05
    marked[2, 2, 2] = True
    mask = vw.Image(marked, random.uniform(0.3, 1.5, 3), random.uniform(-2, 2, 3), theirs)

    offsets = np.array(list(itertools.product([-0.5, 0.5], repeat=3)))
    corners = (np.argwhere(marked)[:, None, ::-1] + offsets).reshape(-1, 3)
    points = corners @ world_from_index(mask).T + mask.origin
    index = np.linalg.solve(world_from_index(image), (points - image.origin).T).T
    first = np.floor(index.min(0) + 0.51).astype(int)  # a hundredth of a voxel is let go
    last = np.floor(index.max(0) + 0.49).astype(int)

    found = vw.resample(image, crop_to=mask, interp="cubic")
    assert_array_equal(found.array, voxels[tuple(map(slice, first[::-1], last[::-1] + 1))])
    assert_allclose(found.origin, image.origin + world_from_index(image) @ first, atol=1e-9)


def test_every_kind_of_mask(tmp_path):
    placed = vw.Image(MASK.astype("u1"), IMAGE.spacing, IMAGE.origin, unit="mm")
    in_um = vw.Image(MASK, (1e3, 2e3, 3e3), (5e3, 6e3, 7e3), unit="um")
    series = vw.Image(np.stack([0 * MASK, MASK]), IMAGE.spacing, IMAGE.origin, layout="tzyx")
    classes = vw.Image(np.stack([0 * MASK, MASK]), IMAGE.spacing, IMAGE.origin, layout="czyx")
    vw.write(tmp_path / "mask.nii.gz", placed)
    np.save(tmp_path / "mask.npy", MASK)
    files = tmp_path / "mask.nii.gz", tmp_path / "mask.npy"
    for mask in (
        MASK,
        np.asfortranarray(MASK),
        da.array(MASK),
        placed,
        in_um,
        series,
        classes,
        *files,
    ):
        assert_array_equal(vw.resample(IMAGE, crop_to=mask).array, VOXELS[BOX])


def test_a_repeated_call_sees_that_the_mask_has_changed():
    mask = MASK.copy()
    for _ in range(3):
        assert vw.resample(IMAGE, crop_to=mask).size == (4, 4, 3)
    mask[0, 0, 0] = True
    assert vw.resample(IMAGE, crop_to=mask).size == (9, 7, 5)


def test_margin_pad_and_spacing_eagerly_and_lazily():
    keywords = {"crop_to": MASK, "margin": ("0.1cm", 0, 0), "pad": (0, 4, 0), "spacing": 0}
    expected = np.pad(VOXELS[2:5, :, 4:10], [(0, 0), (1, 1), (0, 0)])
    assert_array_equal(vw.resample(IMAGE, **keywords).array, expected)
    lazy = vw.Image(da.from_array(VOXELS, 4), IMAGE.spacing, IMAGE.origin, unit="mm")
    assert_array_equal(vw.resample(lazy, **keywords).array.compute(), expected)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"crop_to": 0 * MASK}, "is empty"),
        ({"crop_to": MASK[1:]}, "has the shape"),
        ({"margin": 2}, "needs .?crop_to"),
        ({"pad": -1}, "pad"),
        ({"spacing": -1}, "0 or more"),
    ],
)
def test_mistakes(keywords, said):
    with pytest.raises(ValueError, match=said):
        vw.resample(IMAGE, **keywords)
