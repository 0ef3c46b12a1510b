"""The filters on every device, against SimpleITK, SciPy and NumPy."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

VOLUME = noise((13, 37, 150))


def test_sobel_is_itks(device):
    sitk = pytest.importorskip("SimpleITK")
    for voxels in VOLUME, VOLUME[0]:
        expected = sitk.GetArrayFromImage(sitk.SobelEdgeDetection(sitk.GetImageFromArray(voxels)))
        found = vw.gradient(voxels, output="both", device=device)
        assert_allclose(found[..., -1], expected, 0, 44 * 1e-2)
        assert_allclose(np.linalg.norm(found[..., :-1], axis=-1), expected, 0, 44 * 1e-2)


def test_sobel121_is_scipys(device):
    expected = [ndimage.sobel(VOLUME.astype("f8"), axis, mode="mirror") for axis in range(3)]
    found = vw.gradient(VOLUME, "sobel121", boundary="mirror", device=device)
    assert_allclose(found, np.stack(expected, -1), 0, 32 * 1e-2)


def test_sobel_of_bytes_does_not_wrap(device):
    step = np.full((4, 4, 6), 20, "u1")
    step[..., 3:] = 10
    assert vw.gradient(step, device=device)[1, 1, 2].tolist() == [0, 0, -220]


@pytest.mark.slow
@pytest.mark.parametrize("window", [3, (9, 31, 20), (4, 31, 60)])
def test_a_mean_of_integers_is_exact(device, window):
    voxels = VOLUME.astype("i2")
    sums, counts = voxels.astype("i8"), np.ones(voxels.shape, "i8")
    for axis, taps in enumerate(np.broadcast_to(window, 3)):
        sums, counts = (
            ndimage.correlate1d(each, np.ones(taps), axis, mode="constant")
            for each in (sums, counts)
        )
    assert_array_equal(vw.mean(voxels, window, device=device), (2 * sums + counts) // (2 * counts))


@pytest.mark.slow
def test_a_mean_of_floats_is_scipys(device):
    expected = ndimage.uniform_filter(VOLUME.astype("f8"), (2, 50, 31), mode="reflect")
    assert_allclose(
        vw.mean(VOLUME, (2, 50, 31), boundary="reflect", device=device), expected, 0, 1e-2
    )


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("bits", [8, 43, 45, 47, 62])
def test_a_mean_of_64_bits_is_exact_for_small_numbers_and_large(device, dtype, bits):
    least = -(2**bits) if dtype == "i8" else 0
    voxels = np.random.default_rng(bits).integers(least, 2**bits, (6, 70), dtype)
    voxels[3:] = np.abs(voxels[3:])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(voxels, 1, "edge"), (3, 3))
    expected = (2 * windows.astype(object).sum((2, 3)) + 9) // 18
    assert vw.mean(voxels, 3, boundary="clamp", device=device).tolist() == expected.tolist()


def test_an_integer_mean_is_rounded(device):
    assert vw.mean(np.uint8([0, 1, 1, 0]), 3, device=device).tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("window", [3, 61])
def test_a_mean_recovers_from_nan_and_from_a_huge_value(device, window):
    for odd in np.nan, np.inf, 1e17:
        column = np.ones((200, 2))
        column[2] = odd
        found = vw.mean(column, (window, 1), device=device)[:, 0]
        assert_allclose(found[3 + window // 2 :], 1, 1e-12)
        assert not (found[: 3 + window // 2][-3:] < 1e9).any()


def test_the_gaussian_is_scipys(device):
    for sigma in (1, 2, 0.7), (0, 7, 0):
        expected = ndimage.gaussian_filter(VOLUME.astype("f8"), sigma, mode="nearest")
        assert_allclose(vw.gaussian(VOLUME, sigma, device=device), expected, 0, 1e-2)


def test_shrinking_is_itks(device):
    sitk = pytest.importorskip("SimpleITK")
    turn = np.linalg.qr(noise((3, 3), "f8"))[0]
    image = vw.Image(np.abs(VOLUME / 4).astype("u1"), (0.5, 1, 2), (7, 8, 9), turn)
    theirs = sitk.GetImageFromArray(image.array)
    theirs.SetSpacing(image.spacing)
    theirs.SetOrigin(image.origin)
    theirs.SetDirection(turn.ravel())
    expected, found = sitk.BinShrink(theirs, (7, 3, 5)), vw.shrink(image, (7, 3, 5), device=device)
    assert_array_equal(found.array, sitk.GetArrayFromImage(expected))
    assert_allclose(found.spacing, expected.GetSpacing())
    assert_allclose(found.origin, expected.GetOrigin())


@pytest.mark.parametrize("reduce", ["min", "max", "mode"])
def test_other_reductions_with_their_remainders(device, reduce):
    labels = (VOLUME[:5, :9, :20] // 400).astype("i8") + 2**60

    def commonest(block):
        values, counts = np.unique(block, return_counts=True)
        return values[counts.argmax()]

    found = vw.shrink(labels, (2, 4, 3), reduce, "keep", ties="smallest", device=device)
    assert found.shape == (3, 3, 7)
    for z, y, x in np.ndindex(found.shape):
        block = labels[2 * z : 2 * z + 2, 4 * y : 4 * y + 4, 3 * x : 3 * x + 3]
        assert found[z, y, x] == {"min": np.min, "max": np.max, "mode": commonest}[reduce](block)


@pytest.mark.parametrize("shape", [(18, 40, 60), (31, 11, 77)])
def test_argmax_is_that_of_scipys_zoom(device, shape):
    scores = noise((7, 9, 20, 30))
    scores[5] = scores[2]
    scores[3, :, :10] -= 5000  # so that it is left out in some places
    zooms = 1, *np.divide(shape, scores.shape[1:])
    enlarged = ndimage.zoom(scores.astype("f8"), zooms, order=1, mode="nearest", grid_mode=True)
    found = vw.resize_argmax(scores, shape, device=device)
    assert found.dtype == np.uint8
    assert set(found.ravel()) == {0, 1, 2, 3, 4, 6}
    assert (np.take_along_axis(enlarged, found[None], 0) >= enlarged.max(0) - 2e-2).all()


def test_scores_that_tie_in_float16(device):
    scores = np.float16([[8, 8], [8, 8.008]])
    assert vw.resize_argmax(scores, 5, device=device).tolist() == [0, 1, 1, 1, 1]
    assert vw.resize_argmax(scores, 5, round_to="f2", device=device).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("boundary", ["crop", "constant", "wrap"])
def test_a_long_gaussian_spreads_a_nan_no_further_than_its_taps(fast_device, boundary):
    a = np.random.default_rng(0).random((2, 70, 141), "f4")
    a[1, 5, 5] = np.nan
    found, expected = (
        vw.gaussian(a, (0, 7, 17), boundary=boundary, fill=2, device=each)
        for each in (fast_device, "reference")
    )
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)
