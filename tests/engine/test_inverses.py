"""Inverses and Jacobians of hard warps, held to SciPy's interpolation and to closed forms."""

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

ndimage = pytest.importorskip("scipy.ndimage")
from scipy.spatial.transform import Rotation  # noqa: E402

SHAPE = 25, 30, 41
POINTS = np.moveaxis(np.indices(SHAPE, "f8")[::-1], 0, -1)
CENTRE = POINTS.mean((0, 1, 2))


def field(vectors, **geometry):
    return vw.Transform.from_field(vw.Image(vectors.astype("f4"), layout="zyxc", **geometry))


def grid(shape=SHAPE, **geometry):
    return vw.Image(np.zeros(shape, "u1"), **geometry)


def displaced(vectors, points):
    where = np.moveaxis(points, -1, 0)[::-1]
    each = [
        ndimage.map_coordinates(vectors[..., c], where, order=1, mode="nearest") for c in range(3)
    ]
    return points + np.stack(each, -1)


def diffeomorphism(sigma, length):
    """The flow of a random velocity, which, if it is long, folds within some cells."""
    noise = np.random.default_rng(sigma).normal(size=(*SHAPE, 3))
    vectors = ndimage.gaussian_filter(noise, (sigma, sigma, sigma, 0), mode="wrap")
    vectors *= np.prod(np.sin(np.pi * POINTS / (2 * CENTRE)), -1, keepdims=True)
    vectors *= length / np.abs(vectors).max() / 32
    for _ in range(5):
        vectors = displaced(vectors, POINTS + vectors) - POINTS
    return vectors


def linear(degrees, scale=1.0, mirrors=False):
    matrix = scale * Rotation.from_rotvec(np.radians(degrees) * np.array([1, 2, 2]) / 3).as_matrix()
    return (POINTS - CENTRE) @ (matrix * [-1 if mirrors else 1, 1, 1] - np.eye(3)).T


HARD = {
    "rough": lambda: diffeomorphism(1, 1.3),
    "long": lambda: diffeomorphism(2, 4),
    "turned": lambda: linear(50) + diffeomorphism(3, 2),
    "enlarged": lambda: linear(0, 3.5) + diffeomorphism(3, 2),
    "shrunk": lambda: linear(10, 0.3),
    "turned back": lambda: linear(170),
    "mirrored": lambda: linear(5, mirrors=True),
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("shift", [0, 700])
def test_the_inverse_finds_every_point_that_the_warp_reaches(name, shift):
    vectors = HARD[name]() + shift
    starts = np.random.default_rng(1).uniform(0, 2 * CENTRE, (20000, 3))
    assert_allclose(field(vectors).inverse()(displaced(vectors, starts)), starts, rtol=0, atol=0.01)


@pytest.mark.parametrize(("sigma", "length"), [(4, 11), (6, 14)])
def test_folds_within_cells_leave_no_holes(device, sigma, length):
    vectors = diffeomorphism(sigma, length)
    back = vw.compose(field(vectors).inverse(), grid(), device=device).array
    assert_allclose(displaced(vectors, POINTS + back), POINTS, rtol=0, atol=0.01)


def test_the_inverse_does_not_depend_on_tiles_or_threads():
    inverse = field(diffeomorphism(4, 11)).inverse()
    whole = vw.compose(inverse, grid(), device="cpu", threads=1).array
    assert_array_equal(vw.compose(inverse, grid(), device="cpu", max_memory="2M").array, whole)
    part = vw.compose(inverse, grid((3, 7, 13), origin=(17, 9, 11)), device="cpu").array
    assert_array_equal(part, whole[11:14, 9:16, 17:30])


def test_beyond_its_field_an_inverse_changes_nothing():
    far = np.array([[-30.0, 5, 5], [20, 1e5, 5], [500, 500, -500]])
    assert_array_equal(field(diffeomorphism(3, 2) + 1).inverse()(far), far)


def test_gaps_that_ants_marks_are_no_folds():
    vectors = diffeomorphism(3, 2)
    marked = vectors.copy()
    marked[:, :, :4] = marked[20:, 25:] = np.finfo("f4").max
    starts = POINTS[5:15, 5:20, 10:].reshape(-1, 3) * [0.9, 1, 1]
    assert_allclose(field(marked).inverse()(displaced(vectors, starts)), starts, rtol=0, atol=0.01)


def test_a_fold_between_two_nodes_is_found():
    vectors = np.zeros((*SHAPE, 3))
    vectors[:, :, 20:, 0] = -1.5
    with pytest.raises(ValueError, match=r"folds at the point \(19.5, "):
        field(vectors).inverse()


@pytest.mark.parametrize("shape", [SHAPE, (1, 30, 41), (25, 1, 1)])
def test_on_its_own_nodes_a_field_has_numpys_differences(device, shape):
    vectors = diffeomorphism(3, 4).astype("f4")
    slopes = np.stack(np.gradient(vectors, 2, 1.5, 0.5, axis=(0, 1, 2))[::-1], -1)
    expected = np.linalg.det(np.eye(3) + slopes)[tuple(map(slice, shape))]
    spacing = 0.5, 1.5, 2
    found = vw.jacobian(
        field(vectors, spacing=spacing), grid(shape, spacing=spacing), device=device
    )
    assert_allclose(found.array, expected, rtol=0, atol=1e-5)


def test_the_determinants_of_a_warp_and_its_inverse_cancel(device):
    controls = np.random.default_rng(2).uniform(-2, 2, (8, 8, 10, 3))
    spline = vw.Transform.from_bspline(vw.Image(controls, 8, (-16, -14, -16), layout="zyxc"))
    assert np.ptp(vw.jacobian(spline, grid(), device="cpu").array) > 0.3
    there_and_back = vw.jacobian([spline, spline.inverse()], grid(), device=device)
    assert_allclose(there_and_back.array, 1, rtol=0, atol=1e-4)
