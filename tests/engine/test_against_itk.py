"""The reference gives ITK's numbers, and every device gives the reference's."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise, turn

sitk = pytest.importorskip("SimpleITK")

INTERPS = {
    "nearest": sitk.sitkNearestNeighbor,
    "linear": sitk.sitkLinear,
    "cubic": sitk.sitkBSpline,
    **{f"bspline{n}": getattr(sitk, f"sitkBSpline{n}") for n in (1, 2, 4, 5)},
}
SCANS = [
    "ct_abdomen/ct_int16.nii.gz",
    "ct_abdomen/ct_full_int32.nii.gz",
    "brain_mr/ch2.nii.gz",
    "brain_mr/brain1_image.nrrd",
    "reg_spine_itk_warp/moving_t2.nii.gz",
    "reg_spine_itk_warp/fixed_mt1.nii.gz",
    "reg_brain_fsl/src.nii.gz",
    "reg_head_ct_2d_elastix/CT_2D_head_moving.mha",
]


def as_ours(image):
    geometry = image.GetSpacing(), image.GetOrigin(), image.GetDirection()
    return vw.Image(sitk.GetArrayViewFromImage(image), *geometry)


def centre_of(image):
    middle = (np.array(image.GetSize()) - 1) / 2
    return np.array(image.TransformContinuousIndexToPhysicalPoint(middle))


def grid_around(image, size, spacing, direction):
    """An empty image about the same centre, but for a shift that keeps positions off ties."""
    target = sitk.Image([int(n) for n in size], sitk.sitkUInt8)
    target.SetSpacing(spacing)
    target.SetDirection(np.ravel(direction))
    target.SetOrigin(centre_of(image) - centre_of(target) + np.pi / 100)
    return target


def ours(image, target, rows, interp, dtype, device):
    options = {"interp": interp, "fill": -7, "dtype": dtype, "device": device}
    transform = vw.Transform.from_matrix(rows)
    return vw.resample(as_ours(image), like=as_ours(target), transform=transform, **options).array


def assert_matches_itk(image, target, rows, interp, devices):
    transform = sitk.AffineTransform(rows[:, :-1].ravel(), rows[:, -1])
    theirs = sitk.Resample(image, target, transform, INTERPS[interp], -7, sitk.sitkFloat64)
    largest = np.abs(sitk.GetArrayViewFromImage(image).astype("f8")).max()
    reference = ours(image, target, rows, interp, "f8", "reference")
    assert np.mean(reference != -7) > 0.02
    # Nearest and the inside test snap within 2^-16 of a tie, where ITK may go the other way.
    ties = near_ties(image, target, rows, everywhere=interp == "nearest")
    assert ties.mean() < 1e-3
    assert np.abs(reference - sitk.GetArrayViewFromImage(theirs))[~ties].max() <= 1e-7 * largest
    for device in devices:
        for dtype, bound in (
            ("f4", 1e-4 if interp in ("bspline4", "bspline5") else 1e-5),
            ("f8", 1e-11),
        ):
            error = np.abs(ours(image, target, rows, interp, dtype, device) - reference)
            assert error[~ties].max() <= bound * largest, (device, dtype)


def index_to_world(image):
    ndim = image.GetDimension()
    return np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing()


def near_ties(image, target, rows, everywhere):
    voxels = np.indices(target.GetSize()[::-1])[::-1].reshape(target.GetDimension(), -1).T
    points = (voxels @ index_to_world(target).T + target.GetOrigin()) @ rows[:, :-1].T + rows[:, -1]
    faces = (points - image.GetOrigin()) @ np.linalg.inv(index_to_world(image)).T + 0.5
    near = np.abs(faces - faces.round()) < 2e-5
    if not everywhere:
        near &= (faces.round() == 0) | (faces.round() == image.GetSize())
    return near.any(axis=1).reshape(target.GetSize()[::-1])


def turn_about(centre, seed):
    matrix = turn(centre, seed)[0]
    return np.column_stack([matrix, centre - matrix @ centre])


@pytest.mark.parametrize("interp", INTERPS)
@pytest.mark.parametrize("seed", range(20))
def test_random_oblique_jobs(seed, interp):
    random = np.random.default_rng(seed)
    ndim = 2 if seed % 4 == 0 else 3
    image = sitk.GetImageFromArray(noise(random.integers(8, 30, ndim), "f4", seed))
    image.SetSpacing(random.uniform(0.5, 2, ndim))
    image.SetOrigin(random.uniform(-200, 200, ndim))
    sheared = turn([1] * ndim, seed)[0] + random.uniform(-0.1, 0.1, (ndim, ndim))
    image.SetDirection(sheared.ravel())
    size, spacing = random.integers(15, 40, ndim), random.uniform(0.4, 1.2, ndim)
    target = grid_around(image, size, spacing, turn([1] * ndim, seed + 100)[0])
    assert_matches_itk(image, target, turn_about(centre_of(image), seed + 200), interp, ["cpu"])


@pytest.mark.slow
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("turned", [False, True], ids=["respaced", "turned"])
def test_real_scans(corpus, scan, interp, turned):
    image = sitk.ReadImage(corpus / "real" / scan)
    ndim = image.GetDimension()
    extent = np.multiply(image.GetSize(), image.GetSpacing())
    spacing = np.full(ndim, (extent.prod() / 3e5) ** (1 / ndim))
    target = grid_around(image, extent / spacing + 3, spacing, image.GetDirection())
    rows = turn_about(centre_of(image), 1) if turned else np.eye(ndim, ndim + 1)
    assert_matches_itk(
        image,
        target,
        rows,
        interp,
        [each.id for each in vw.devices() if each.is_gpu or each.id == "cpu"],
    )
