"""Each of ITK's transform classes, in each container, maps points as SimpleITK does."""

import gzip
import struct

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
    written,
)

# The class, its dimensions, and how many parameters and fixed parameters it has.
LINEAR = [
    *[("TranslationTransform", n, n, 0) for n in (2, 3)],
    *[("AffineTransform", n, n * n + n, n) for n in (2, 3)],
    *[("MatrixOffsetTransformBase", n, n * n + n, n) for n in (2, 3)],
    *[("CenteredAffineTransform", n, n * n + 2 * n, n) for n in (2, 3)],
    *[("ScaleTransform", n, n, n) for n in (2, 3)],
    ("Euler2DTransform", 2, 3, 2),
    ("Rigid2DTransform", 2, 3, 2),
    ("CenteredRigid2DTransform", 2, 5, 2),
    ("Similarity2DTransform", 2, 4, 2),
    ("CenteredSimilarity2DTransform", 2, 6, 2),
    ("ScalableAffineTransform", 3, 12, 3),
    ("FixedCenterOfRotationAffineTransform", 3, 15, 3),
    ("ScaleLogarithmicTransform", 3, 3, 3),
    ("Euler3DTransform", 3, 6, 3),
    ("Euler3DTransform", 3, 6, 4),
    ("CenteredEuler3DTransform", 3, 9, 3),
    ("CenteredEuler3DTransform", 3, 9, 4),
    ("QuaternionRigidTransform", 3, 7, 3),
    ("VersorTransform", 3, 3, 3),
    ("VersorRigid3DTransform", 3, 6, 3),
    ("Similarity3DTransform", 3, 7, 3),
    ("ScaleVersor3DTransform", 3, 9, 3),
    ("ScaleSkewVersor3DTransform", 3, 15, 3),
    ("ComposeScaleSkewVersor3DTransform", 3, 12, 3),
]


def rows_of(transform):
    ndim = transform.GetDimension()
    offset, *columns = map_with_itk(transform, np.vstack([np.zeros(ndim), np.eye(ndim)]))
    return np.column_stack([*(columns - offset), offset])


@pytest.mark.parametrize(("name", "ndim", "count", "fixed_count"), LINEAR)
def test_linear_class(probe, tmp_path, name, ndim, count, fixed_count):
    rng = np.random.default_rng(5)
    parameters, fixed = rng.uniform(-0.55, 0.55, count), rng.uniform(1, 9, fixed_count)
    entry = (f"{name}_double_{ndim}_{ndim}", parameters, fixed)
    # Only in a composite does SimpleITK read the classes that it has no wrapper for.
    composite = (f"CompositeTransform_double_{ndim}_{ndim}", None, None)
    expected = sitk.ReadTransform(str(write_text(tmp_path / "wrapped.tfm", [composite, entry])))
    probe.assert_maps(write_text(tmp_path / "typed.tfm", [entry]), expected, scattered(ndim))
    probe.assert_maps(written(tmp_path / "itk.tfm", expected), expected, scattered(ndim))


def test_linear_class_in_each_container(probe, container):
    euler = sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3, (4, 5, 6))
    euler.ComputeZYXOn()
    versor = sitk.VersorTransform((0.6, 0, 0.8), 0.5, (1, 2, 3))
    for transform in (euler, versor, some_affine(2)):
        points = scattered(transform.GetDimension())
        probe.assert_maps(written(container, transform), transform, points)


@pytest.mark.parametrize("versor", [(0, 0, 1), (0.6, 0, 0.8), (0.9, 0.9, 0.3)])
def test_versors_of_half_a_turn(probe, tmp_path, versor):
    entry = ("VersorRigid3DTransform_double_3_3", (*versor, 1, 2, 3), (4, 5, 6))
    path = write_text(tmp_path / "a.tfm", [entry])
    probe.assert_maps(path, sitk.ReadTransform(str(path)), scattered(3))


def test_rigid_3d_is_stored_as_an_affine(probe, tmp_path):
    euler = sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3, (4, 5, 6))
    entry = ("Rigid3DTransform_float_3_3", (*euler.GetMatrix(), 4, 5, 6), (1, 2, 3))
    probe.assert_maps(write_text(tmp_path / "a.tfm", [entry]), euler, scattered(3))


def test_identity_and_translation_have_no_fixed_parameters(probe, container):
    points = scattered(3)
    np.testing.assert_array_equal(
        probe.points(written(container, sitk.Transform()), points), points
    )
    shift = sitk.TranslationTransform(3, (1, -2, 3))
    probe.assert_maps(written(container, shift), shift, points)


@pytest.mark.parametrize(("ndim", "order"), [(2, 1), (2, 3), (3, 1), (3, 2), (3, 3)])
def test_spline(probe, container, ndim, order):
    spline = some_spline(ndim, order)
    probe.assert_maps(written(container, spline), spline, scattered(ndim))


@pytest.mark.parametrize("ndim", [2, 3])
def test_composite_with_a_field(probe, container, ndim):
    members = [some_affine(ndim), field_transform(some_field(ndim)), some_spline(ndim)]
    composite = sitk.CompositeTransform([*members, some_affine(ndim, 6), some_affine(ndim, 7)])
    if container.suffix == ".mat":
        assert "parameters but no members" in probe.refusal(written(container, composite))
    else:
        probe.assert_maps(written(container, composite), composite, scattered(ndim))


def test_empty_composite_draws_a_warning(probe, tmp_path):
    path = written(tmp_path / "a.tfm", sitk.CompositeTransform(2))
    done = probe.run("points", path, 2, data=scattered(2).tobytes(), warns="no members")
    assert done.stdout == scattered(2).tobytes()


@pytest.mark.parametrize(
    "smoothing", ["SetSmoothingGaussianOnUpdate", "SetSmoothingBSplineOnUpdate"]
)
def test_fields_of_a_registration(probe, tmp_path, smoothing):
    field = field_transform(some_field(3))
    getattr(field, smoothing)()
    path = written(tmp_path / "a.tfm", field)
    assert "SmoothingOnUpdate" in path.read_text()
    probe.assert_maps(path, field, scattered(3))


@pytest.mark.parametrize("ndim", [2, 3])
def test_legacy_spline_adds_to_its_bulk(probe, tmp_path, ndim):
    spline, bulk, points = some_spline(ndim), some_affine(ndim), scattered(ndim)
    legacy = entry_of(spline, "BSplineDeformableTransform")
    probe.assert_maps(write_text(tmp_path / "alone.tfm", [legacy]), spline, points)
    found = probe.points(write_text(tmp_path / "bulk.tfm", [legacy, entry_of(bulk)]), points)
    expected = map_with_itk(bulk, points) + map_with_itk(spline, points) - points
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_legacy_spline_without_a_direction(probe, tmp_path):
    spline = some_spline(2)
    spline.SetTransformDomainDirection((1, 0, 0, 1))
    name, parameters, fixed = entry_of(spline, "BSplineDeformableTransform")
    path = write_text(tmp_path / "a.tfm", [(name, parameters, fixed[:6])])
    probe.assert_maps(path, spline, scattered(2))


@pytest.mark.parametrize(("dtype", "kind"), [("<f4", 10), (">f8", 1000), (">f4", 1010)])
def test_matlab_types(probe, tmp_path, dtype, kind):
    name, *numbers = entry_of(some_affine(3), precision="float")
    path = tmp_path / "a.mat"
    with path.open("wb") as file:
        for label, values in zip((name, "fixed"), numbers, strict=True):
            file.write(struct.pack(f"{dtype[0]}5i", kind, len(values), 1, 0, len(label) + 1))
            file.write(label.encode() + b"\0" + np.array(values, dtype).tobytes())
    probe.assert_maps(path, sitk.ReadTransform(str(path)), scattered(3))


def test_long_gzipped_text_through_a_pipe(probe, tmp_path):
    field = field_transform(sitk.Expand(some_field(3), (3, 3, 3)))
    text = written(tmp_path / "a.tfm", field).read_bytes()
    probe.assert_maps(tmp_path / "a.tfm", field, scattered(3))
    done = probe.run("read", "/dev/stdin", data=gzip.compress(text))
    assert done.stdout == b"/dev/stdin: read\n"


@pytest.mark.parametrize(("ndim", "name"), [(2, "a.tfm"), (3, "a.txt"), (2, "a.mat"), (3, "a.mat")])
def test_itk_reads_what_is_written(probe, tmp_path, ndim, name):
    composite = sitk.CompositeTransform([some_affine(ndim), some_affine(ndim, 6)])
    probe.run("copy", written(tmp_path / "given.tfm", composite), tmp_path / name)
    found = sitk.ReadTransform(str(tmp_path / name))
    assert found.GetName() == "AffineTransform"
    np.testing.assert_allclose(rows_of(found), rows_of(composite), rtol=0, atol=1e-13)


@pytest.mark.parametrize("ndim", [2, 3])
def test_frames(probe, tmp_path, ndim):
    members = [some_affine(ndim, seed) for seed in range(4)] + [sitk.TranslationTransform(ndim)]
    expected = np.array([rows_of(member) for member in members])
    path = write_text(tmp_path / "list.tfm", map(entry_of, members))
    np.testing.assert_allclose(probe.frames(path), expected, rtol=0, atol=1e-13)

    square = np.tile(np.eye(ndim + 1), (5, 1, 1))
    square[:, :ndim] = expected
    for array in (square, np.asfortranarray(square, ">f4"), square[-1:].astype(int)):
        np.save(tmp_path / "list.npy", array)
        np.testing.assert_array_equal(probe.frames(tmp_path / "list.npy"), array[:, :ndim])
    assert "`frame_transforms`" in probe.refusal(tmp_path / "list.npy")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.eye(4), "n x 4 x 4"),
        (np.ones((2, 3, 4)), "n x 4 x 4"),
        (np.ones((2, 2, 4, 4)), "n x 4 x 4"),
        ([np.eye(4), np.tri(4)], "matrix 1: the last row must be 0 0 0 1"),
        ([np.diag([1, 0, 1])], "matrix 0: the matrix is singular"),
        ([np.diag([1, np.inf, 1])], "not finite"),
    ],
)
def test_wrong_arrays_of_frames(probe, tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    assert words in probe.refusal(tmp_path / "a.npy", as_frames=True)


def test_frames_are_linear_and_no_composite(probe, tmp_path):
    path = write_text(tmp_path / "a.tfm", map(entry_of, [some_affine(2), some_spline(2)]))
    assert "line 5: a frame's transform must be" in probe.refusal(path, as_frames=True)
    written(path, sitk.CompositeTransform([some_affine(2), some_affine(2)]))
    assert "one composite transform" in probe.refusal(path, as_frames=True)


def transform_seeds(folder):
    """First inputs for the fuzzer, in the format of MATLAB 4."""
    euler = sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3)
    field = field_transform(some_field(2))
    for transform in some_affine(2), some_spline(2), field, euler:
        content = written(folder / "a.mat", transform).read_bytes()
        yield content
    yield content * 3
    yield gzip.compress(content)
