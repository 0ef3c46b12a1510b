"""Transforms of every kind, natively and through voxwarp.sitk, against SimpleITK."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxwarp as vw
from hypothesis import given, settings
from hypothesis import strategies as st
from itk_objects import LINEAR, ONLY_3D, WARPS, as_voxwarp, bspline_of, itk, pixels, place, vectors
from numpy.testing import assert_allclose, assert_array_equal
from strategies import generators, seeded, shapes, values
from voxwarp import sitk
from voxwarp._compat import _sitk_objects

pytestmark = pytest.mark.usefixtures("on_the_cpu")

MAKERS = LINEAR | ONLY_3D | WARPS
CASES = [(name, ndim) for name in MAKERS for ndim in (2, 3) if ndim == 3 or name not in ONLY_3D]
EXACT = {"rtol": 0, "atol": 1e-9}  # the promise of double precision, for values up to 100


def scan(ndim, random, components=()):
    voxels = values(random, (9, 10, 11)[:ndim] + components, "f8")
    return place(itk.GetImageFromArray(voxels, isVector=bool(components)), random)


def assert_acts_as(transform, expected, image, random):
    found = vw.resample(as_voxwarp(image), transform=transform)
    assert_allclose(found.array, pixels(itk.Resample(image, expected)), **EXACT)
    points = random.uniform(-4, 10, (30, image.GetDimension()))
    mapped = [expected.TransformPoint(point) for point in points.tolist()]
    assert_allclose(transform(points), mapped, **EXACT)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("name", "ndim"), CASES)
def test_the_drop_in_applies_it_and_leaves_it_untouched(name, ndim, random):
    transform = MAKERS[name](ndim, random)
    for components, given_as in (((), transform), ((3,), itk.Transform(transform))):
        image, before = scan(ndim, random, components), str(given_as)
        found = pixels(sitk.Resample(image, given_as))
        resampler = sitk.ResampleImageFilter()
        resampler.SetReferenceImage(image)
        resampler.SetTransform(given_as)
        assert_array_equal(pixels(resampler.Execute(image)), found)
        assert addresses(str(given_as)) == addresses(before)
        assert_allclose(found, pixels(itk.Resample(image, transform)), **EXACT)
        assert np.mean(found != 0) > 0.2


def addresses(description):
    """Of ITK's objects and buffers, which a copy on write would change."""
    return [word for word in description.split() if "0x" in word]


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_drop_in_borrows_a_field(ndim, random):
    transform = WARPS["field"](ndim, random)
    [borrower] = _sitk_objects.chain_from(itk.Transform(transform), ndim)
    own = transform.GetDisplacementField()
    assert np.shares_memory(borrower._members[0].array, itk.GetArrayViewFromImage(own))


@pytest.mark.parametrize("kind", ["bspline 3", "field"])
def test_the_drop_in_takes_what_a_registration_returns(kind, random):
    fixed, moving = scan(2, random), scan(2, random)
    moving.CopyInformation(fixed)
    method = itk.ImageRegistrationMethod()
    method.SetMetricAsMeanSquares()
    method.SetOptimizerAsGradientDescent(1e-4, 2, estimateLearningRate=method.Never)
    start = itk.BSplineTransformInitializer(fixed, (2, 2))
    if kind == "field":
        zeros = itk.Image(fixed.GetSize(), itk.sitkVectorFloat64)
        zeros.CopyInformation(fixed)
        start = itk.DisplacementFieldTransform(zeros)
    method.SetInitialTransform(start, inPlace=False)
    result = method.Execute(fixed, moving)
    found = pixels(sitk.Resample(moving, result))
    assert_allclose(found, pixels(itk.Resample(moving, result)), **EXACT)
    assert not np.allclose(found, pixels(moving))


@pytest.mark.parametrize(
    ("name", "ndim"),
    [each for each in CASES if each[0] in ("affine", "field", "bspline 3", "composite")],
)
def test_a_file_acts_as_in_simpleitk(name, ndim, random, tmp_path):
    image, path = scan(ndim, random), tmp_path / "transform.tfm"
    itk.WriteTransform(MAKERS[name](ndim, random), path)
    expected, transform = itk.ReadTransform(path), vw.Transform.read(path)
    assert transform.is_linear == expected.IsLinear()
    assert_acts_as(transform, expected, image, random)
    assert_allclose(
        pixels(sitk.Resample(image, expected)), pixels(itk.Resample(image, expected)), **EXACT
    )


@settings(seeded, max_examples=60)
@given(
    shapes(2, 3).map(len),
    st.sampled_from(["linear", "nearest", 1, 2, 3]),
    st.sampled_from(["f4", "f8"]),
    generators,
)
@pytest.mark.filterwarnings("ignore:the output misses")
def test_vectors_in_any_layout(ndim, kind, dtype, random):
    grid = itk.Cast(itk.Cast(vectors(ndim, random), itk.sitkVectorFloat32), itk.sitkVectorFloat64)
    field, order = as_voxwarp(grid), random.permutation(ndim + 1)
    stored = np.flip(field.array.transpose(order), 0).astype(dtype, order="C")
    field.array, field.layout = stored[::-1], "".join(field.layout[a] for a in order)
    if isinstance(kind, int):
        transform, expected = vw.Transform.from_bspline(field, kind), bspline_of(grid, kind)
    else:
        transform, expected = (
            vw.Transform.from_field(field, kind),
            itk.DisplacementFieldTransform(grid),
        )
        expected.SetInterpolator(itk.sitkLinear if kind == "linear" else itk.sitkNearestNeighbor)
    assert_acts_as(transform, expected, scan(ndim, random, (2,)), random)


def test_a_chain_of_files_transforms_and_matrices_acts_first_to_last(random, tmp_path):
    first, second = vectors(3, random), vectors(3, random)
    itk.WriteImage(first, tmp_path / "warp.nrrd")
    matrix = np.eye(3, 4) + random.uniform(-0.1, 0.1, (3, 4))
    chain = [
        tmp_path / "warp.nrrd",
        matrix,
        vw.Transform.from_field(as_voxwarp(second)),
        matrix.tolist(),
    ]
    affine = itk.AffineTransform(matrix[:, :3].ravel(), matrix[:, 3])
    first, second = map(itk.DisplacementFieldTransform, (first, second))
    expected, image = itk.CompositeTransform([affine, second, affine, first]), scan(3, random)
    assert_acts_as(vw.Transform.from_chain(chain), expected, image, random)
    for ours, theirs in ((chain, expected), (matrix, affine), (matrix.tolist(), affine)):
        found = vw.resample(as_voxwarp(image), transform=ours)
        assert_allclose(found.array, pixels(itk.Resample(image, theirs)), **EXACT)


def test_linear_members_fold_and_invert():
    chain = vw.Transform.from_chain([[[2, 0, 0], [0, 4, 0]], [[1, 0, 6], [0, 1, 0]]])
    assert chain.matrix.tolist() == [[2, 0, 6], [0, 4, 0], [0, 0, 1]]
    assert chain.inverse()([8, 4]).tolist() == [1, 1]


def shifting_field():
    return vw.Image(np.full((4, 5, 2), [1, 0], "f4"), layout="yxc")


def test_a_field_is_borrowed_for_as_long_as_the_transform_lives():
    field = shifting_field()
    transform, array = vw.Transform.from_field(field), weakref.ref(field.array)
    field.array[..., 1] = 2
    del field
    gc.collect()
    assert transform([[1, 1], [9, 9]]).tolist() == [[2, 3], [9, 9]]
    del transform
    assert array() is None


def test_out_may_be_the_field(random):
    field = vw.Image(random.uniform(-1, 1, (40, 50, 2)), layout="yxc")
    image = vw.Image(values(random, (40, 50, 2), "f8"), layout="yxc")
    chain = [[[-1, 0, 49], [0, -1, 39]], vw.Transform.from_field(field)]
    expected = vw.resample(image, transform=chain).array
    assert_array_equal(vw.resample(image, transform=chain, out=field.array).array, expected)


@pytest.mark.parametrize(
    "key", ["intent_name:=Mapping", "intent_name:=NREG_TRANS", "displacement field type:=modeling"]
)
def test_another_programs_field_is_not_taken_for_displacements(tmp_path, key):
    vw.write(path := tmp_path / "warp.nrrd", shifting_field())
    path.write_bytes(path.read_bytes().replace(b"\n\n", f"\n{key}\n\n".encode(), 1))
    for make in vw.Transform.from_field, vw.Transform.from_bspline:
        with pytest.raises(ValueError, match=r"use Transform\.read on its file"):
            make(vw.read(path))


def test_a_pickle_finds_the_files_beside_a_link(tmp_path):
    """DataLad and Nextflow keep each file in a folder of its own, behind a link."""
    vw.write(tmp_path / "warp.nrrd", shifting_field())
    (tmp_path / "store").mkdir()
    (tmp_path / "store/a").write_text(
        '(Transform "DeformationFieldTransform")\n(FixedImageDimension 2)\n'
        '(DeformationFieldFileName "warp.nrrd")\n'
    )
    (tmp_path / "link.txt").symlink_to("store/a")
    pickled = pickle.dumps(vw.Transform.read(tmp_path / "link.txt"))
    assert pickle.loads(pickled)([1, 1]).tolist() == [2, 1]


def test_pickles_copies_and_descriptions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vw.write("warp.nrrd", shifting_field())
    chain = vw.Transform.from_chain(
        ["warp.nrrd", np.diag([1, 2, 1]), vw.Transform.from_field(shifting_field())]
    )
    assert repr(chain) == (
        f"<voxwarp.Transform in 2D: warp from '{tmp_path.resolve()}/warp.nrrd', then matrix, "
        "then linear field of 5 x 4>"
    )
    monkeypatch.chdir(tmp_path.parent)
    pickled = pickle.dumps(chain)
    assert pickle.loads(pickled)([1, 1]).tolist() == [3, 2]
    vw.write(tmp_path / "warp.nrrd", vw.resample(shifting_field(), size=3))
    with pytest.raises(OSError, match="has changed"):
        pickle.loads(pickled)
    assert copy.deepcopy(chain)([1, 1]).tolist() == [3, 2]


def test_threads_share_a_transform(random, tmp_path):
    field, image = as_voxwarp(vectors(3, random)), as_voxwarp(scan(3, random))
    vw.write(tmp_path / "warp.nrrd", field)
    chain = vw.Transform.from_chain([tmp_path / "warp.nrrd", vw.Transform.from_bspline(field)])
    expected = vw.resample(image, transform=chain).array
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: vw.resample(image, transform=chain), range(60)):
            assert_array_equal(found.array, expected)


def test_real_files_act_as_in_simpleitk(corpus, random):
    image = itk.GetImageFromArray(values(random, (9, 10, 11), "f8"))
    image.SetSpacing((20, 20, 20))
    image.SetOrigin((-101, -92, -83))
    for name in ("BSplineLinearCompositeTransform.h5", "reg_0GenericAffine.mat"):
        expected = itk.ReadTransform(corpus / "transforms" / name)
        assert_acts_as(vw.Transform.read(corpus / "transforms" / name), expected, image, random)


WARP = vw.Transform.from_field(shifting_field())
PLANE = vw.Image(np.ones((4, 5)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: WARP.matrix, ValueError, "no matrix"),
        (lambda: WARP([1, 2, 3]), ValueError, "points"),
        (lambda: vw.Transform.from_field(np.ones((4, 5, 2))), TypeError, "Image"),
        (lambda: vw.Transform.from_field(vw.Image(np.ones((4, 5, 2)))), ValueError, "components"),
        (lambda: vw.Transform.from_field(shifting_field(), "cubic"), ValueError, "interp"),
        (lambda: vw.Transform.from_bspline(shifting_field(), 4), ValueError, "order"),
        (
            lambda: vw.Transform.from_bspline(vw.resample(shifting_field(), size=3)),
            ValueError,
            "control points",
        ),
        (lambda: vw.Transform.from_chain([]), ValueError, "empty"),
        (lambda: vw.Transform.from_chain([WARP, np.eye(4)]), ValueError, "3D"),
        (lambda: vw.Transform.from_chain([WARP] * 33), ValueError, "at most 32"),
        (lambda: vw.Transform.read(__file__), OSError, "test_transforms.py"),
        (lambda: vw.Transform.read(3), TypeError, "path"),
        (lambda: vw.resample(PLANE, transform=shifting_field()), TypeError, "from_field"),
        (lambda: vw.resample(PLANE, transform=[WARP, None]), TypeError, "transform"),
        (lambda: vw.resample(PLANE, transform=WARP, fit=True), ValueError, "fit"),
    ],
)
def test_wrong_arguments_name_themselves(call, error, words):
    with pytest.raises(error, match=words):
        call()
