"""Fields, B-spline transforms and frame matrices, on every device."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise, turn
from numpy.testing import assert_allclose, assert_array_equal

sitk = pytest.importorskip("SimpleITK")


def waves(shape, amplitude=2.0, dtype="f8"):
    index = np.indices(shape, "f8")
    angles = [np.tensordot(np.roll([0.21, -0.13, 0.17], c), index, 1) + c for c in range(3)]
    return (amplitude * np.sin(np.stack(angles, axis=-1))).astype(dtype)


def as_itk(image):
    made = sitk.GetImageFromArray(image.array, isVector=image.layout.endswith("c"))
    made.SetSpacing(image.spacing)
    made.SetOrigin(image.origin)
    made.SetDirection(np.ravel(image.direction))
    return made


def test_a_chain_of_two_warps_and_two_matrices_matches_itk(device):
    tilt = turn((1, 1, 1), seed=1)[0] * 0.1 + np.eye(3)
    image = vw.Image(noise((19, 22, 37)), (0.9, 1.1, 1.3), (-100.3, 50.1, 7.7))
    field = vw.Image(waves((9, 10, 15)), (2.1, 2.3, 2.9), (-99, 49, 8), tilt, layout="zyxc")
    control = vw.Image(waves((6, 7, 8), 1.5), (7, 6, 8), (-108, 43, -1), layout="zyxc")
    centre = np.array([-84, 62, 19])
    rows = [np.column_stack([m, centre - m @ centre + 0.37]) for m in (tilt, tilt.T)]
    ours = [
        vw.Transform.from_field(field),
        vw.Transform.from_matrix(rows[0]),
        vw.Transform.from_bspline(control),
        vw.Transform.from_matrix(rows[1]),
    ]
    planes = [sitk.VectorIndexSelectionCast(as_itk(control), c) for c in range(3)]
    theirs = [
        sitk.DisplacementFieldTransform(as_itk(field)),
        sitk.AffineTransform(rows[0][:, :3].ravel(), rows[0][:, 3]),
        sitk.BSplineTransform(planes),
        sitk.AffineTransform(rows[1][:, :3].ravel(), rows[1][:, 3]),
    ]
    chain = sitk.CompositeTransform(theirs[::-1])
    expected = sitk.Resample(as_itk(image), chain, sitk.sitkLinear, -7, sitk.sitkFloat64)
    expected = sitk.GetArrayViewFromImage(expected)
    assert 0.5 < np.mean(expected != -7) < 1
    found = vw.resample(image, transform=ours, fill=-7, device=device).array
    assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)


def test_long_displacements_keep_the_promise_of_single_precision(device):
    """Summed in float32, these would be off by 1e-4 voxel."""
    image = vw.Image(noise((8, 9, 40)), 0.7, (2000, 0, 0))
    vectors = (waves((8, 9, 40), 1) + np.array([2000, 0, 0])).astype("f4")
    field = vw.Image(vectors, 0.7, layout="zyxc")
    job = {"like": field, "transform": vw.Transform.from_field(field), "device": device}
    points = np.indices((8, 9, 40)).transpose(1, 2, 3, 0)
    points = points + (vectors[..., ::-1].astype("f8") - [0, 0, 2000]) / 0.7
    expected = vw.sample(image.array, points, dtype="f8", device="reference")
    assert np.mean(expected != 0) > 0.5
    assert_allclose(vw.resample(image, **job).array, expected, rtol=0, atol=1e-5 * 1000)


@pytest.mark.parametrize("chained", [False, True])
@pytest.mark.parametrize("length", [600, 50_000])
def test_interpolated_and_chained_long_displacements_keep_it_too(fast_device, length, chained):
    """The image wraps, so that every voxel shows the error of its position."""
    image = vw.Image(noise((12, 14, 24)), 0.7)
    control = vw.Image(waves((7, 7, 9), 300) + length, (5.1, 4.3, 3.9), -6, layout="zyxc")
    chain = [vw.Transform.from_bspline(control)]
    if chained:
        tilt = turn((1, 1, 1), seed=1)[0] * 0.1 + np.eye(3)
        matrix = vw.Transform.from_matrix(np.column_stack([tilt, [0.3, 0.2, 0.1]]))
        field = vw.Image(waves((9, 9, 9), 300, "f4"), 0.4 * length, -length, layout="zyxc")
        chain = [matrix, *chain, matrix, vw.Transform.from_field(field)]
    job = {"transform": chain, "boundary": "wrap"}
    expected = vw.resample(image, **job, dtype="f8", device="reference").array
    found = vw.resample(image, **job, device=fast_device).array
    assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)


def test_float32_world_points_far_from_the_origin_keep_it_too(fast_device):
    tilt = turn((1, 1, 1), seed=1)[0]
    image = vw.Image(noise((8, 9, 40)), 0.7, (900.1, -700.3, 500.7), tilt)
    points = noise((500, 3))
    job = {"boundary": "wrap"}
    expected = vw.sample(image, points, **job, dtype="f8", device="reference")
    found = vw.sample(image, points, **job, device=fast_device)
    assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)


def test_a_vector_that_is_not_finite_or_absurd_leads_outside(device):
    image = vw.Image(noise((8, 9, 40)))
    vectors = np.zeros((8, 9, 40, 3), "f4")
    vectors[1, 2, 3:7, 1] = np.nan, np.inf, 3e38, -1e12
    warp = vw.Transform.from_field(vw.Image(vectors, layout="zyxc"))
    expected = image.array.copy()
    expected[1, 2, 3:7] = -7
    assert_array_equal(vw.resample(image, transform=warp, fill=-7, device=device).array, expected)


def test_a_warped_output_that_misses_the_input_draws_a_warning():
    warp = vw.Transform.from_field(vw.Image(waves((8, 9, 10)), layout="zyxc"))
    with pytest.warns(UserWarning, match="misses the input"):
        vw.resample(vw.Image(noise((8, 9, 10))), transform=warp, origin=1000)


def test_a_field_in_another_unit_is_converted():
    image = vw.Image(noise((8, 9, 10)), 500, unit="um")
    vectors = waves((8, 9, 10), 0.4)
    found, expected = (
        vw.resample(image, transform=vw.Transform.from_field(field), dtype="f8").array
        for field in (
            vw.Image(vectors, 0.5, unit="mm", layout="zyxc"),
            vw.Image(vectors * 1000, 500, unit="um", layout="zyxc"),
        )
    )
    assert np.abs(expected - image.array).mean() > 100
    assert_allclose(found, expected, rtol=0, atol=1e-11 * 1000)


@pytest.mark.parametrize("warped", [False, True])
def test_each_frame_gets_its_own_matrix_last(device, warped):
    series = vw.Image(noise((3, 8, 9, 40)), layout="tzyx")
    motion = np.stack([np.eye(4)] * 3)
    motion[1, :3, 3] = 0.3, -0.4, 1.2
    motion[2, :3] += np.random.default_rng(0).normal(0, 0.03, (3, 4))
    warp = vw.Transform.from_field(vw.Image(waves((8, 9, 40), dtype="f4"), layout="zyxc"))
    static = [warp] if warped else []
    found = vw.resample(series, transform=static, frame_transforms=motion, device=device).array
    for frame, own, result in zip(series.array, motion, found, strict=True):
        chain = [*static, vw.Transform.from_matrix(own)]
        expected = vw.resample(vw.Image(frame), transform=chain, device="reference").array
        assert_allclose(result, expected, rtol=0, atol=1e-5 * 1000)
    assert warped or np.array_equal(found[0], series.array[0])


def test_a_cap_on_memory_changes_nothing(fast_device):
    """The input does not fit, so each tile must find the part that its shifts can reach."""
    image = vw.Image(noise((100, 110, 120)))
    warp = vw.Transform.from_field(vw.Image(waves((100, 110, 120), dtype="f4"), layout="zyxc"))
    cap = {"max_memory" if fast_device == "cpu" else "max_device_memory": 5 << 20}
    found = vw.resample(image, transform=warp, interp="cubic", threads=1, device=fast_device, **cap)
    expected = vw.resample(image, transform=warp, interp="cubic", device="cpu")
    assert_allclose(found.array, expected.array, rtol=0, atol=1e-5 * 1000)
