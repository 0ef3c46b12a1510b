"""The sincs, the Gaussians, the label votes, and what goes with them, against their formulas."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import affine, noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

WINDOWS = {
    "lanczos": np.sinc,
    "hamming": lambda u: 0.54 + 0.46 * np.cos(np.pi * u),
    "cosine": lambda u: np.cos(np.pi * u / 2),
    "welch": lambda u: 1 - u**2,
    "blackman": lambda u: 0.42 + 0.5 * np.cos(np.pi * u) + 0.08 * np.cos(2 * np.pi * u),
}


def weights(interp, length, positions, width=1.0):
    """A row for each position. The sincs clamp their taps, and the others crop them."""
    taps = np.arange(-200, length + 200)
    distance = taps - np.asarray(positions)[:, None]
    if interp in WINDOWS:
        x = distance / width
        rows = np.where(np.abs(x) < 3, np.sinc(x) * WINDOWS[interp](x / 3), 0)
    elif interp == "gaussian":
        sigma = 0.8 * width
        edges = [special.erf((distance + side) / (sigma * np.sqrt(2))) for side in (0.5, -0.5)]
        rows = np.where(np.abs(distance) < 4 * sigma + 0.5, edges[0] - edges[1], 0)
    else:
        rows = np.maximum(1 - np.abs(distance) / width, 0)
    if interp not in WINDOWS:
        rows[:, (taps < 0) | (taps >= length)] = 0
    folded = rows @ np.eye(length)[np.clip(taps, 0, length - 1)]
    return folded / folded.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("interp", [*WINDOWS, "gaussian", "linear"])
@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_resize_follows_the_formula(interp, antialias, device):
    voxels, shape = noise((61, 23), "f8"), (14, 37)
    steps = np.divide(voxels.shape, shape)
    along_y, along_x = (
        weights(interp, n, (np.arange(m) + 0.5) * step - 0.5, max(step, 1) if antialias else 1)
        for n, m, step in zip(voxels.shape, shape, steps, strict=True)
    )
    for precision, bound in ("double", 1e-11), ("single", 1e-5):
        options = {"interp": interp, "antialias": antialias, "precision": precision}
        found = vw.resize(voxels, shape, device=device, **options)
        assert_allclose(found, along_y @ voxels @ along_x.T, rtol=0, atol=bound * 1000)


def test_antialiasing_keeps_the_mean_of_a_fine_pattern(device):
    found = vw.resize(np.tile(np.float32([90, 0, 0]), 20), (20,), antialias=True, device=device)
    assert_allclose(found[1:-1], 30, atol=1e-3)


def test_shrinking_to_one_voxel_takes_in_all_of_them():
    voxels = noise((3000,)) + 2000
    expected = weights("linear", 3000, [1499.5], 3000) @ voxels
    assert_allclose(vw.resize(voxels, (1,), antialias=True), expected, rtol=1e-5)


def test_a_gaussian_far_wider_than_the_image_gives_its_mean():
    voxels = noise((40, 300))
    found = affine(voxels, 1, 0.3, (3, 3), interp="gaussian", kernel_sigma=1e7, precision="double")
    assert_allclose(found, voxels.mean(dtype="f8"), rtol=1e-6)


def test_an_oblique_kernel_of_too_many_taps_is_refused():
    with pytest.raises(ValueError, match="shrink"):
        affine(noise((900, 900)), [[200, 100], [-100, 200]], 0, (4, 4), antialias=True)


@pytest.mark.parametrize(
    ("matrix", "options", "words"),
    [
        (1, {"interp": "lanczos", "kernel_radius": 500}, "range is 1 to 128"),
        (np.eye(3) + 0.01, {"interp": "lanczos", "kernel_radius": 120}, "covers 13824000 voxels"),
        (np.eye(3) + 0.01, {"interp": "gaussian", "kernel_sigma": 30}, "covers 729000 voxels"),
        (1, {"interp": "label-gaussian", "kernel_sigma": 30}, "at most 262144"),
    ],
)
def test_a_kernel_that_would_take_hours_is_refused(matrix, options, words):
    with pytest.raises(ValueError, match=words):
        affine(np.zeros((90, 90, 90), "u1"), matrix, 0.3, (90, 90, 90), **options)


def test_such_a_kernel_serves_a_few_points_but_not_many():
    voxels, options = np.ones((20, 20, 20), "f4"), {"interp": "lanczos", "kernel_radius": 60}
    assert_allclose(vw.sample(voxels, np.full((2, 3), 9.3), **options), 1, atol=1e-4)
    with pytest.raises(ValueError, match="covers 1728000 voxels"):
        vw.sample(voxels, np.full((100_000, 3), 9.3), **options)


def test_a_sinc_copies_at_whole_indices_and_a_gaussian_does_not(device):
    voxels = noise((12, 13))
    voxels[5, 6] = np.nan
    turned = affine(voxels, [[0, 1], [-1, 0]], [0, 12], (13, 12), interp="lanczos", device=device)
    assert_array_equal(turned, np.rot90(voxels))
    blurred = affine(voxels, 1, 0, (12, 13), interp="gaussian", device=device)
    assert np.isnan(blurred).sum() == 49


def test_where_labels_meet_the_smallest_wins_on_request(device):
    found = vw.resize(
        np.uint8([[1, 2], [3, 4]]), (3, 3), interp="label", ties="smallest", device=device
    )
    assert_array_equal(found, [[1, 1, 2], [1, 1, 2], [3, 3, 4]])


@pytest.mark.parametrize("interp", ["label", "label-gaussian"])
def test_labels_never_pass_through_a_float(device, interp):
    labels = np.repeat(np.int64([2**53 + 1, 2**53, -(2**63), 2**63 - 1]), 4)
    assert_array_equal(vw.resize(labels, (32,), interp=interp, device=device), labels.repeat(2))


@pytest.mark.parametrize("dtype", ["i1", "i4", "f2", "f4", "f8"])
def test_a_tie_goes_to_the_smallest_value_whatever_its_sign(dtype):
    labels = np.array([5, -3, -7, 0, 2], dtype)
    for nudge in 0, 2**-17, -(2**-17):
        found = affine(labels, 1, 0.5 + nudge, (4,), interp="label", ties="smallest")
        assert_array_equal(found, [-3, -7, -7, 0])
    assert_array_equal(affine(labels, 1, 0.5 + 2**-14, (4,), interp="label"), labels[1:])


@pytest.mark.parametrize("interp", ["label", "label-gaussian"])
@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_vote_is_the_argmax_of_each_label_s_weight(interp, device):
    labels = np.random.default_rng(0).integers(0, 50, (20, 31)).astype("u2")
    smooth = (
        {"interp": "linear"} if interp == "label" else {"interp": "gaussian", "kernel_sigma": 1}
    )
    for antialias in False, True:
        options = {"antialias": antialias, "device": device}
        shares = vw.resize(np.eye(50)[labels], (43, 12), channel_axis=-1, **smooth, **options)
        expected = (shares >= shares.max(axis=-1, keepdims=True) - 1e-9).argmax(axis=-1)
        clear = np.diff(np.sort(shares)[..., -2:])[..., 0]
        clear = (clear > 1e-4) | (clear < 1e-9)
        found = vw.resize(labels, (43, 12), interp=interp, ties="smallest", **options)
        assert clear.mean() > 0.95
        assert_array_equal(found[clear], expected[clear])


def test_clipping_limits_the_values_and_not_the_fill(device):
    step = np.repeat(np.float32([10, 20]), 6)
    free, clipped = (
        affine(step, 0.5, -2, (30,), interp="lanczos", fill=-5, clip=clip, device=device)
        for clip in (False, True)
    )
    assert free.max() > 21
    assert_array_equal(clipped, np.where(free == -5, -5, free.clip(10, 20)))


def test_extrapolation_takes_the_nearest_voxel_on_every_axis(device):
    voxels = noise((5, 6))
    job = voxels, [0.7, 0.6], [-40.2, -1.3], (70, 15)
    found = affine(*job, interp="cubic", extrapolate=True, device=device)
    inside = affine(*job, interp="cubic", fill=np.nan, device=device)
    nearest = affine(*job, interp="nearest", boundary="clamp", device="cpu")
    assert 0 < np.isnan(inside).mean() < 1
    assert_array_equal(found, np.where(np.isnan(inside), nearest, inside))
