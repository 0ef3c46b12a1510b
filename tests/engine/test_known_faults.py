"""Small inputs that other tools get wrong, each standing for a kind of fault, on every device."""

import nibabel
import numpy as np
import pytest
import voxwarp as vw
from indexing import affine, noise, turn, value_at
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from voxwarp import resize


def floats(*values):
    return np.array(values, "f4")


def test_rounding_never_pushes_the_last_sample_outside(device):
    assert_array_equal(resize(np.ones(8, "f4"), [26], align="centers", device=device), [1] * 26)
    for length, size in [(8, 26), *((n, m) for n in (3, 10, 23) for m in range(2, 60))]:
        ones = np.ones(length, "f4")
        assert_array_equal(affine(ones, (length - 1) / (size - 1), 0, [size], device=device), 1)


def test_the_last_row_is_not_black(device):
    assert_array_equal(resize(floats(7, 7, 7, 7), [8], device=device), [7] * 8)
    halved = vw.resample(vw.Image(floats(7, 7, 7, 7)), spacing=0.5, device=device)
    assert_array_equal(halved.array, [7] * 8)


def test_the_outer_half_voxel_is_inside(device):
    eights = floats(8, 8, 8)
    found = [value_at(eights, x, device=device) for x in (-0.501, -0.5, -0.25, 2.499, 2.5)]
    assert found == [0, 8, 8, 8, 0]


def test_shrinking_does_not_shift(device):
    assert_array_equal(resize(floats(0, 10, 20, 30), [2], device=device), [5, 25])
    shrunk = vw.resample(vw.Image(floats(0, 10, 20, 30)), size=2, device=device)
    assert (shrunk.array.tolist(), shrunk.origin, shrunk.spacing) == ([5, 25], (0.5,), (2,))


def test_nearest_makes_even_blocks_and_ties_go_up(device):
    found = resize(floats(1, 2, 3), [9], interp="nearest", device=device)
    assert_array_equal(found, [1, 1, 1, 2, 2, 2, 3, 3, 3])
    ramp = np.arange(22, dtype="f4")
    for factor in (2, 3, 7):
        found = resize(ramp, [22 * factor], interp="nearest", device=device)
        assert_array_equal(found, ramp.repeat(factor))
    found = affine(ramp, 0.1, 0, [210], interp="nearest", device=device)
    assert_array_equal(found, (np.arange(210) + 5) // 10)


def test_integers_round(device):
    assert value_at(np.array([0, 1], "u1"), 0.75, device=device) == 1
    halves = affine(floats(-2, -1, 0, 1, 2), 1, 0.5, [4], "i2", device=device)
    assert_array_equal(halves, [-1, 0, 1, 2])


@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
def test_a_constant_does_not_speckle(device, rounding):
    flat = np.full(50, 100, "u1")
    assert_array_equal(resize(flat, [333], interp="cubic", rounding=rounding, device=device), 100)


def test_truncation_goes_toward_zero(device):
    values = floats(1.9, -1.9, 99.99, 99.99999, np.nan, 0)
    found = affine(values, 1, 0, [6], "i2", rounding="truncate", device=device)
    assert_array_equal(found, [1, -1, 99, 100, 0, 0])


def test_the_same_grid_a_flip_and_a_quarter_turn_are_lossless(device):
    voxels = noise((9, 10, 11), "i2")
    options = {"interp": "cubic", "device": device}
    assert_array_equal(affine(voxels, 1 + 1e-7, 1e-6, voxels.shape, **options), voxels)
    assert_array_equal(
        affine(voxels, [1, 1, -1], [0, 0, 10], (9, 10, 11), **options), voxels[..., ::-1]
    )
    quarter = np.array([[1, 0, 0], [0, np.cos(np.pi / 2), 1], [0, -1, np.cos(np.pi / 2)]])
    found = affine(voxels, quarter, [0, 0, 10], (9, 11, 10), **options)
    assert_array_equal(found, np.rot90(voxels, axes=(1, 2)))


def test_double_precision_feels_an_optimisers_tiny_step(device):
    assert value_at(np.array([0.0, 1.0]), 1e-9, device=device) == pytest.approx(1e-9, abs=1e-11)


def test_overshoot_saturates(device):
    step = np.array([0] * 4 + [255] * 4, "u1")
    assert_array_equal(affine(step, 2, 2.5, [2], interp="cubic", device=device), [0, 255])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_does_not_spread_through_the_prefilter(device, bad):
    ones = np.ones(200, "f4")
    ones[100] = bad
    expected = np.ones(200)
    expected[98:102] = bad
    assert_allclose(affine(ones, 1, 0.3, [200], interp="cubic", device=device), expected, 1e-5)


def test_the_prefilter_does_not_overflow(device):
    values = floats(1, 1, 3e38, -3e38, 1, 1)
    expected = ndimage.shift(values.astype("f8"), -0.5, mode="mirror")[:5]
    assert_allclose(affine(values, 1, 0.5, [5], interp="cubic", device=device), expected, 0, 3e33)


def test_a_tap_of_weight_zero_has_no_effect(device):
    assert value_at(floats(4, 5, np.nan), 1, device=device) == 5
    tenths = affine(floats(4, 5, 6, 7, np.nan), 0.1, 0, [32], device=device)
    assert tenths[30] == 7
    assert np.isnan(tenths[31])
    plane = np.array([[1, np.inf], [np.nan, 4]], "f4")
    found = affine(plane, np.array([[0.5, 0.5], [0.5, -0.5]]), [0, 1], (1, 2), device=device)
    assert_array_equal(found, [[np.inf, np.nan]])


@pytest.mark.parametrize("land", [-999, 0, np.nan])
def test_land_is_not_averaged_in(device, land):
    sea = np.float32([[20, 20], [20, land]])
    for missing in {"nodata": land}, {"mask": sea == 20}:
        assert value_at(sea, 0.5, device=device, **missing) == pytest.approx(20, abs=20e-5)
        assert_allclose(vw.sample(sea, [0.5, 0.5], device=device, **missing), 20, 1e-5)
        assert_allclose(vw.shrink(sea, 2, device=device, **missing), 20, 1e-5)


def test_the_mask_of_a_masked_array_counts(device):
    values = np.ma.masked_equal(floats(1, 1, 999), 999)
    assert value_at(values, 1.25, device=device) == 1
    assert vw.sample(values, [1.25], device=device) == 1


@pytest.mark.parametrize("nodata", [999, -25, 231.5, np.nan])
def test_a_nodata_value_that_the_type_cannot_hold_is_an_error(device, nodata):
    voxels = np.full((3, 3), 231, "u1")  # what 999 and -25 wrap to
    for call, argument in (resize, (6, 6)), (vw.sample, [1, 1]), (vw.mean, 3), (vw.shrink, 3):
        with pytest.raises(ValueError, match="uint8"):
            call(voxels, argument, nodata=nodata, device=device)


def test_an_output_that_misses_the_input_draws_a_warning(device):
    image = vw.Image(np.ones((3, 4, 5), "f4"))
    for origin in (5, 0, 0), (0, -4, 0), (0, 0, 1e6):
        with pytest.warns(UserWarning, match="misses the input"):
            assert not vw.resample(image, origin=origin, device=device).array.any()


def test_a_sheared_grid_loads_and_is_sampled_where_it_lies(device, tmp_path):
    voxels, ras_from_index = noise((2, 2, 2)), np.eye(4)
    ras_from_index[1, 2] = 0.2
    file = nibabel.Nifti1Image(voxels, None)
    file.set_sform(ras_from_index, code=1)
    file.to_filename(tmp_path / "sheared.nii")
    found = vw.sample(vw.read(tmp_path / "sheared.nii"), [0, -0.2, 1], device=device)  # in LPS
    assert_allclose(found, voxels[0, 0, 1], rtol=0, atol=1e-5 * 1000)


def test_frames_keep_their_time_step(device, tmp_path):
    voxels = noise((2, 2, 2, 3))
    series = nibabel.Nifti1Image(voxels, np.eye(4))
    series.header.set_xyzt_units("mm", "sec")
    series.header.set_zooms((1, 1, 1, 2.2))
    series.to_filename(tmp_path / "series.nii")
    nibabel.Nifti1Image(voxels[:, :, :1, 0], np.eye(4)).to_filename(tmp_path / "like.nii")
    image, like = vw.read(tmp_path / "series.nii"), vw.read(tmp_path / "like.nii")
    vw.write(tmp_path / "out.nii", vw.resample(image, like=like, device=device))
    found = nibabel.load(tmp_path / "out.nii")
    assert_array_equal(found.dataobj, voxels[:, :, :1])
    assert found.header.get_zooms()[3] == np.float32(2.2)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_running_sum_recovers(device, dtype):
    for values in [1, 1, np.nan, 1, 1, 1, 1, 1], [1e17, 1, 1, 1, 1, 1, 1]:
        assert_allclose(vw.mean(np.array(values, dtype), 3, device=device)[-4:], 1, 1e-11)


def test_a_single_slice_survives_a_tiny_move(device):
    for dtype in ("f4", "f8"):
        fives = np.full((1, 4, 4), 5, dtype)
        assert_array_equal(affine(fives, 1, [1e-9, 0, 0], fives.shape, device=device), 5)


def test_cubic_on_two_slices_mirrors(device):
    ramp = np.arange(40, dtype="f4").reshape(2, 4, 5)
    expected = ndimage.affine_transform(ramp, np.eye(3) * 0.3, -0.2, (6, 12, 15), mode="mirror")
    found = affine(ramp, 0.3, -0.2, (6, 12, 15), interp="cubic", device=device)
    assert_allclose(found, expected, atol=39e-5)


def test_views_give_what_their_copies_do(device):
    voxels = noise((12, 13, 14))
    unaligned = np.frombuffer(b"-" + voxels.tobytes(), "f4", offset=1).reshape(voxels.shape)
    spread, swapped = np.broadcast_to(voxels[0], voxels.shape), voxels.astype(">f4")
    views = voxels[::-1, :, ::-2], voxels.T, np.asfortranarray(voxels), unaligned, spread, swapped
    for view in views:
        job = (*turn(view.shape), view.shape)
        found, in_c_order = (affine(a, *job, device=device) for a in (view, view.astype("f4", "C")))
        if view.flags.fnc:  # its taps are summed in the order of its memory
            assert_allclose(found, in_c_order, rtol=0, atol=1e-5 * np.abs(voxels).max())
            assert_array_equal(found, affine(view.copy("F"), *job, device=device))
        else:
            assert_array_equal(found, in_c_order)


def test_the_output_may_be_the_input(device):
    values = floats(1, 2, 3, 4)
    assert affine(values, 1, -1, [4], out=values, device=device) is values
    assert_array_equal(values, [0, 1, 2, 3])


def test_large_labels_do_not_pass_through_floats(device):
    labels = np.array([2**53 + 1, -1, 2**63 - 1])
    assert_array_equal(resize(labels, [6], interp="nearest", device=device), labels.repeat(2))
    unsigned = resize(labels, [3], dtype="u8", device=device)
    assert unsigned.tolist() == [2**53 + 1, 0, 2**63 - 1]


def test_tiles_leave_no_seams(fast_device):
    voxels = noise((70, 80, 90))
    job = (voxels, *turn(voxels.shape), voxels.shape)
    options = {"interp": "cubic", "boundary": "wrap", "device": fast_device, "threads": 2}
    tiled = affine(*job, max_memory=2 << 20, max_device_memory=2 << 20, **options)
    assert_allclose(tiled, affine(*job, **options), rtol=0, atol=1e-5 * 1000)


def test_dask_chunks_leave_no_seams(device):
    dask_array = pytest.importorskip("dask.array")
    import voxwarp.dask

    voxels = noise((60, 70))
    job, options = turn(voxels.shape), {"interp": "cubic", "device": device}
    lazy = voxwarp.dask.affine(dask_array.from_array(voxels, 16), *job, chunks=25, **options)
    expected = affine(voxels, *job, voxels.shape, **options)
    assert_allclose(lazy.compute(), expected, rtol=0, atol=1e-5 * 1000)


def test_positions_are_as_exact_at_the_far_end_of_a_long_axis(device):
    zigzag = np.resize(floats(-1, 1), 3_000_000)
    positions = 0.1 + np.arange(2_000_000) * np.sqrt(2)
    expected = np.interp(positions, np.arange(zigzag.size), zigzag)
    found = affine(zigzag, np.sqrt(2), 0.1, [positions.size], device=device)
    assert np.abs(found - expected).max() <= 1e-5


@pytest.mark.huge
@pytest.mark.parametrize("interp", ["nearest", "linear"])
def test_offsets_have_64_bits(fast_device, interp):
    voxels = np.zeros((5, 32768, 32768), "u1")
    voxels[-1, -1, -1] = 9
    options = {"interp": interp, "device": fast_device}
    for matrix in (np.eye(3), np.eye(3) + 1e-7):
        found = affine(voxels, matrix, 0.25, voxels.shape, **options)
        assert found[-1, -1, -1] == 9
        assert np.count_nonzero(found) == np.count_nonzero(found[-2:, -2:, -2:])
        del found


def test_missing_data_never_rounds_a_large_label():
    labels = np.int64([2**53 + 1, 2**53 + 3, -1, 5])
    assert vw.resize(labels, (4,), interp="nearest", nodata=-1).tolist() == labels.tolist()
    assert vw.Sampler(labels, interp="nearest", nodata=-1)([[1.2]]).tolist() == [2**53 + 3]
    kept = vw.resize(labels, (4,), interp="nearest", mask=labels < 9, fill=7)
    assert kept.tolist() == [7, 7, -1, 5]


def test_rounded_midpoints_of_a_falling_axis_go_as_in_scipy():
    from scipy.interpolate import RegularGridInterpolator

    nodes = np.arange(60)[::-5] / 10 + 0.3
    values, middles = np.arange(len(nodes), dtype="f8"), (nodes[1:] + nodes[:-1])[:, None] / 2
    for points in middles, middles.round(2):
        expected = RegularGridInterpolator([nodes], values, "nearest")(points)
        assert vw.sample(values, points, axes=[nodes], interp="nearest").tolist() == list(expected)
