"""The warps that 3D Slicer marks as running the other way, and ITK's kernel transforms."""

import h5py
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from probes import (
    entry_of,
    field_transform,
    map_with_itk,
    scattered,
    some_affine,
    some_field,
    some_spline,
    write_text,
)
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import map_coordinates

SPACE = {"space": "left-posterior-superior"}


def write_shift(path, direction):
    """As Slicer saves a field that takes each point 2 mm along x."""
    field = np.zeros((3, 9, 3, 3))
    field[0] = 2
    header = SPACE | {
        "kinds": ["vector", "domain", "domain", "domain"],
        "space directions": np.vstack([[np.nan] * 3, np.eye(3)]),
        "measurement frame": np.eye(3),
        "displacement field type": direction,
        "intent_code": "1006",
    }
    nrrd.write(str(path), field, header)
    return path


@pytest.mark.parametrize(
    ("flag", "direction", "place"),
    [("-t", "modeling", 6), ("-t", "resampling", 2), ("--inverse", "modeling", 2)],
)
def test_modeling_field_is_not_applied_backwards(voxwarp, tmp_path, flag, direction, place):
    dot = np.zeros((9, 3, 3), np.float32)
    dot[4] = 1
    nrrd.write(str(tmp_path / "dot.nrrd"), dot, SPACE | {"space directions": np.eye(3)})
    write_shift(tmp_path / "field.nrrd", direction)
    voxwarp("resample", "dot.nrrd", "out.nrrd", flag, "field.nrrd", cwd=tmp_path)
    moved, _ = nrrd.read(str(tmp_path / "out.nrrd"))
    np.testing.assert_allclose(moved, np.roll(dot, place - 4, 0), rtol=0, atol=1e-5)


def test_an_unknown_direction_is_refused(probe, tmp_path):
    assert '"forward", and neither' in probe.refusal(write_shift(tmp_path / "a.nrrd", "forward"))


def gentle_field():
    field = some_field(3)
    gentle = sitk.GetImageFromArray(sitk.GetArrayFromImage(field) / 8, isVector=True)
    gentle.CopyInformation(field)
    return gentle


def assert_undoes(probe, path, forward, points, spacing):
    """The file leads back from where ITK takes the points, to a hundredth of a voxel."""
    moved = map_with_itk(forward, points)
    assert np.abs(moved - points).max() > 0.3
    np.testing.assert_allclose(probe.points(path, moved), points, rtol=0, atol=spacing / 100)


def within(field):
    index = scattered(3, 0.5, 0.5) * (np.array(field.GetSize()) - 1)
    return np.array([field.TransformContinuousIndexToPhysicalPoint(i) for i in index.tolist()])


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_oblique_modeling_field(probe, tmp_path, name):
    field = gentle_field()
    field.SetMetaData("displacement field type", "modeling")
    sitk.WriteImage(field, str(tmp_path / name))
    assert_undoes(probe, tmp_path / name, field_transform(field), within(field), 3.5)


def test_inverse_field_class(probe, tmp_path):
    forward = field_transform(gentle_field())
    path = write_text(tmp_path / "a.tfm", [entry_of(forward, "InverseDisplacementFieldTransform")])
    assert_undoes(probe, path, forward, within(gentle_field()), 3.5)


def test_inverse_spline_in_a_composite(probe, tmp_path):
    spline, affine = some_spline(3), some_affine(3)
    entries = [("CompositeTransform_double_3_3", None, None)]
    entries += [entry_of(spline, "InverseBSplineTransform"), entry_of(affine.GetInverse())]
    forward = sitk.CompositeTransform([affine, spline])
    assert_undoes(probe, write_text(tmp_path / "a.tfm", entries), forward, scattered(3, 4), 5)


def test_inverse_legacy_spline_includes_its_bulk(probe, tmp_path):
    spline, bulk, points = some_spline(3), some_affine(3), scattered(3, 4)
    entries = [entry_of(spline, "InverseBSplineDeformableTransform"), entry_of(bulk)]
    moved = map_with_itk(spline, points) + map_with_itk(bulk, points) - points
    mapped = probe.points(write_text(tmp_path / "a.tfm", entries), moved)
    np.testing.assert_allclose(mapped, points, rtol=0, atol=0.05)


def test_inverse_spline_fades_beyond_its_control_points(probe, tmp_path):
    """Slicer takes the missing control points for 0."""
    spline = some_spline(3)
    first, *_ = grids = spline.GetCoefficientImages()
    index = scattered(3, 0.8, 0.5) * first.GetSize()
    points = np.array([first.TransformContinuousIndexToPhysicalPoint(i) for i in index.tolist()])
    options = {"mode": "grid-constant", "prefilter": False}
    steps = [map_coordinates(sitk.GetArrayFromImage(g).T, index.T, **options) for g in grids]
    path = write_text(tmp_path / "a.tfm", [entry_of(spline, "InverseBSplineTransform")])
    mapped = probe.points(path, points + np.transpose(steps))
    np.testing.assert_allclose(mapped, points, rtol=0, atol=0.05)


def test_a_field_that_folds_is_refused(probe, tmp_path):
    entry = entry_of(field_transform(some_field(3)), "InverseDisplacementFieldTransform")
    assert "folds" in probe.refusal(write_text(tmp_path / "a.tfm", [entry]))


def landmarks(ndim):
    rng = np.random.default_rng(5)
    sources = rng.uniform(-12, 12, (9, ndim))
    return sources, sources + rng.uniform(-1, 1, sources.shape)


def write_kernel(path, name, sources, targets, ndim=3):
    entry = (f"{name}KernelTransform_double_{ndim}_{ndim}", np.ravel(sources), np.ravel(targets))
    return write_text(path, [entry])


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("ThinPlateSpline", "linear"),
        ("ThinPlateR2LogRSpline", "thin_plate_spline"),
        ("VolumeSpline", "cubic"),
    ],
)
def test_kernel_as_scipy(probe, tmp_path, name, kernel, ndim):
    sources, targets = landmarks(ndim)
    path = write_kernel(tmp_path / "a.tfm", name, sources, targets, ndim)
    expected = RBFInterpolator(sources, targets, kernel=kernel, degree=1)(scattered(ndim))
    np.testing.assert_allclose(probe.points(path, scattered(ndim)), expected, rtol=0, atol=1e-9)


ELASTIC = {
    "ElasticBodySpline": lambda r, outer: 8 * r**3 * np.eye(3) - 3 * r * outer,
    "ElasticBodyReciprocalSpline": lambda r, outer: 5 * r * np.eye(3) - outer / np.maximum(r, 1e-9),
}


@pytest.mark.parametrize("name", ELASTIC)
def test_elastic_kernel_has_itks_default_ratio(probe, tmp_path, name):
    sources, targets = landmarks(3)

    def terms(points):
        x = points[:, None] - sources
        r = np.linalg.norm(x, axis=-1)[..., None, None]
        blocks = ELASTIC[name](r, x[..., None] * x[..., None, :]).transpose(0, 2, 1, 3)
        linear = np.kron(np.c_[points, np.ones(len(points))], np.eye(3))
        return np.c_[blocks.reshape(points.size, -1), linear]

    rows = terms(sources)
    system = np.r_[rows, np.c_[rows[:, -12:].T, np.zeros((12, 12))]]
    expected = terms(scattered(3)) @ np.linalg.solve(system, np.r_[targets.ravel(), np.zeros(12)])
    mapped = probe.points(write_kernel(tmp_path / "a.tfm", name, sources, targets), scattered(3))
    np.testing.assert_allclose(mapped.ravel(), expected, rtol=0, atol=1e-9)


def test_inverse_thin_plate(probe, tmp_path):
    sources, targets = landmarks(3)
    path = write_kernel(tmp_path / "a.tfm", "InverseThinPlateSpline", sources, targets)
    moved = RBFInterpolator(sources, targets, kernel="linear", degree=1)(scattered(3))
    np.testing.assert_allclose(probe.points(path, moved), scattered(3), rtol=0, atol=1e-3)


@pytest.mark.usefixtures("hdf5")
def test_slicers_own_thin_plate(probe, corpus):
    path = corpus / "transforms/TpsTransform.h5"
    with h5py.File(path) as file:
        group = file["TransformGroup/0"]
        ends = [group[f"Tranform{part}Parameters"][:].reshape(-1, 3) for part in ("", "Fixed")]
    expected = RBFInterpolator(*ends, kernel="linear", degree=1)(scattered(3, 130))
    np.testing.assert_allclose(probe.points(path, scattered(3, 130)), expected, rtol=0, atol=1e-9)


SOURCES, TARGETS = landmarks(3)


@pytest.mark.parametrize(
    ("sources", "targets", "words"),
    [
        ([], [], "has 0 Parameters"),
        (SOURCES.ravel()[1:], TARGETS.ravel()[1:], "has 26 Parameters"),
        (np.ones((1001, 3)), np.ones((1001, 3)), "up to 1000 landmarks"),
        (SOURCES, TARGETS[1:], "needs 27 FixedParameters"),
        (SOURCES, TARGETS * np.nan, "not finite"),
        (SOURCES[[0, 1, 2, 3, 4, 4]], TARGETS[:6], "landmarks"),
    ],
)
def test_damaged_landmarks(probe, tmp_path, sources, targets, words):
    path = write_kernel(tmp_path / "a.tfm", "ThinPlateSpline", sources, targets)
    assert words in probe.refusal(path)


def transform_seeds(folder):
    yield write_shift(folder / "a.nrrd", "modeling").read_bytes()
    for name in "InverseThinPlateSpline", *ELASTIC:
        yield write_kernel(folder / "a.tfm", name, SOURCES[:5], TARGETS[:5]).read_bytes()
    entry = entry_of(field_transform(gentle_field()), "InverseDisplacementFieldTransform")
    yield write_text(folder / "a.tfm", [entry]).read_bytes()
