"""The flags that shape the output grid. The `scan` is 6 x 5 x 4, spaced 1, 2, 3, at 10, 20, 30."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scans import Scan, assert_close, assert_grid, listed, turn_about

OBLIQUE = turn_about(2, 25) @ turn_about(0, -10)


def corner_indices(content, grid):
    """Where the outer corners of one scan lie in another, as continuous indices."""
    corners = itertools.product(*[(-0.5, size - 0.5) for size in content.size])
    points = np.array([content.point(np.array(corner)) for corner in corners])
    return np.linalg.solve(grid.direction * grid.spacing, (points - grid.origin).T).T


def assert_just_covers(grid, content):
    indices = corner_indices(content, grid)
    for margin in indices.min(axis=0) + 0.5, np.array(grid.size) - 0.5 - indices.max(axis=0):
        assert np.all((margin > -1e-9) & (margin < 0.5))


@pytest.mark.parametrize(
    ("flags", "size", "spacing", "origin"),
    [
        ("", (6, 5, 4), (1, 2, 3), (10, 20, 30)),
        ("--spacing 1", (6, 10, 12), 1, (10, 19.5, 29)),
        ("--spacing 4", (2, 3, 3), 4, (10.5, 20, 30.5)),
        ("--spacing 100", (1, 1, 1), 100, (12.5, 24, 34.5)),
        ("--spacing 0.5,2,6", (12, 5, 2), (0.5, 2, 6), (9.75, 20, 31.5)),
        ("--size 3,10,4", (3, 10, 4), (2, 1, 3), (10.5, 19.5, 30)),
        ("--scale 0.5", (3, 3, 2), (2, 10 / 3, 6), (10.5, 19 + 5 / 3, 31.5)),
        ("--scale 0.01,1,2", (1, 5, 8), (6, 2, 1.5), (12.5, 20, 29.25)),
        ("--size 2 --spacing 1", (2, 2, 2), 1, (12, 23.5, 34)),
        ("--size 2 --align faces", (2, 2, 2), (3, 5, 6), (11, 21.5, 31.5)),
        ("--size 2 --align centers", (2, 2, 2), (5, 8, 9), (10, 20, 30)),
        ("--spacing 1 --align centers", (6, 9, 10), 1, (10, 20, 30)),
        ("--size 2 --align origin", (2, 2, 2), (3, 5, 6), (10, 20, 30)),
        ("--spacing 1 --align origin", (6, 10, 12), 1, (10, 20, 30)),
        ("--origin 9,18,27", (6, 5, 4), (1, 2, 3), (9, 18, 27)),
        ("--spacing 1 --origin 11,21,31", (6, 10, 12), 1, (11, 21, 31)),
        ("--fit", (6, 5, 4), (1, 2, 3), (10, 20, 30)),
    ],
)
def test_grids(resample, scan, flags, size, spacing, origin):
    assert_grid(resample(scan, flags), size, spacing, origin)


def test_an_oblique_grid_keeps_its_axes_and_centre(resample, scan):
    scan.direction = OBLIQUE
    result = resample(scan, "--spacing 0.7")
    assert_close(result.direction, OBLIQUE, 1e-12)
    assert_close(result.centre, scan.centre, 1e-12)


def test_direction_is_given_row_by_row(resample, scan):
    result = resample(scan, f"--direction {listed(OBLIQUE)}")
    assert_grid(result, scan.size, scan.spacing, scan.origin, OBLIQUE)


def test_like_gives_a_grid_that_other_flags_change(resample, scan):
    other = Scan(np.zeros((2, 3, 4), "uint8"), 2, (11, 21, 31), OBLIQUE).save("ref.nrrd")
    result = resample(scan, "--like ref.nrrd")
    assert_grid(result, other.size, other.spacing, other.origin, OBLIQUE)
    assert result.voxels.dtype == scan.voxels.dtype
    finer = resample(scan, "--spacing 1 --like ref.nrrd")
    assert_grid(finer, (8, 6, 4), 1, other.point(-0.25), OBLIQUE)


def test_like_needs_as_many_axes(refusal, scan):
    Scan(np.zeros((3, 4), "uint8")).save("flat.nrrd")
    assert "2D" in refusal("resample in.nrrd out.nrrd --like flat.nrrd", status=2)


def test_orient_flips_and_swaps_axes_without_loss(resample, scan):
    flipped = resample(scan, "--orient RAS --interp cubic")
    assert_grid(flipped, scan.size, scan.spacing, (15, 28, 30), np.diag([-1, -1, 1]))
    assert_array_equal(flipped.voxels, scan.voxels[:, ::-1, ::-1])

    swapped = resample(scan, "--orient pil")
    assert_grid(swapped, (5, 4, 6), (2, 3, 1), (10, 20, 39), [[0, 0, 1], [1, 0, 0], [0, -1, 0]])
    assert_array_equal(swapped.voxels, scan.voxels[::-1].transpose(2, 0, 1))


def test_orient_covers_an_oblique_input(resample, scan):
    scan.direction = OBLIQUE
    upright = resample(scan, "--orient LPS")
    assert_array_equal(upright.direction, np.eye(3))
    assert_close(upright.spacing, scan.spacing, 1e-12)
    assert_just_covers(upright, scan)


def test_fit_covers_the_moved_content(resample, scan):
    fitted = resample(scan, "--translate 50,0,-7 --rotate 0,0,30 --fit")
    turn = turn_about(2, 30)
    origin = turn @ (scan.origin - scan.centre) + scan.centre + (50, 0, -7)
    assert_just_covers(fitted, Scan(scan.voxels, scan.spacing, origin, turn))


@pytest.mark.parametrize(
    ("unit", "length"),
    [("um", "0.5"), ("um", "500nm"), ("um", "0.5µm"), ("mm", "500,500um"), (None, "0.5mm")],
)
def test_a_length_may_name_its_unit(resample, unit, length):
    result = resample(Scan(np.ones((2, 3), "uint8"), unit=unit), f"--spacing {length}")
    assert_grid(result, (6, 4), 0.5, -0.25)


def test_like_converts_between_units(resample, scan):
    scan.unit = "mm"
    Scan(scan.voxels, 1000 * scan.spacing, 1000 * scan.origin, unit="um").save("ref.nrrd")
    assert_array_equal(resample(scan, "--like ref.nrrd").voxels, scan.voxels)


def test_rounding_leaves_the_last_sample_inside(resample):
    result = resample(np.ones(8, "float32"), "--size 26 --align centers")
    assert_close(result.voxels, np.ones(26))


def test_the_last_row_is_not_black(resample):
    assert_array_equal(resample(np.full(4, 7, "uint8"), "--spacing 0.5").voxels, [7] * 8)


def test_the_outer_half_voxel_is_inside(resample):
    assert_array_equal(resample(np.full(3, 8, "uint8"), "--origin -0.25").voxels, [8] * 3)


def test_shrinking_does_not_shift_the_image(resample):
    result = resample(np.uint8([0, 10, 20, 30]), "--size 2")
    assert_array_equal(result.voxels, [5, 25])
    assert_grid(result, [2], 2, 0.5)


def test_nearest_makes_even_blocks(resample):
    result = resample(np.uint8([1, 2, 3]), "--size 9 --interp nearest")
    assert_array_equal(result.voxels, np.repeat([1, 2, 3], 3))


def test_a_single_slice_survives_a_tiny_step(resample):
    flat = np.full((1, 3, 3), 5, "uint8")
    assert_array_equal(resample(flat, "--translate 0,0,1e-9").voxels, flat)


def test_a_grid_that_misses_the_input_draws_a_warning(voxwarp, scan):
    words = "resample", "in.nrrd", "out.nrrd", "--origin", "500", "--fill", "3"
    assert "warning: the grid of out.nrrd misses in.nrrd" in voxwarp(*words).stderr
    assert np.all(Scan.load("out.nrrd").voxels == 3)
    assert voxwarp(*words, "-q").stderr == voxwarp(*words, "--quiet").stderr == ""
