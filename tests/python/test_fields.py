"""`compose`, `jacobian` and the inverse of a warp: what Python passes on, pickles and Dask."""

import pickle

import dask.array as da
import numpy as np
import pytest
import SimpleITK as sitk
import voxwarp as vw
from dask.base import tokenize
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("on_the_cpu")

GRID = vw.Image(np.random.default_rng(0).random((9, 10), "f4"), (1, 1.5), (2, 3), unit="mm")
POINTS = np.moveaxis(np.indices((9, 10))[::-1], 0, -1) * GRID.spacing + GRID.origin
SHEAR = [[1.1, 0.2, 0.5], [0, 0.9, -1]]


def smooth_field(asarray=np.asarray):
    y, x = np.indices((14, 12))
    vectors = np.stack([np.sin(y / 2 + x / 3), np.cos(x / 2)], -1)
    return vw.Image(asarray(vectors), 2, -4, layout="yxc")


def warp():
    return vw.Transform.from_chain([vw.Transform.from_field(smooth_field()), SHEAR])


def test_a_composed_field_stands_for_its_chain(tmp_path):
    field = vw.compose(warp(), GRID)
    assert (field.layout, field.array.dtype, field.unit) == ("yxc", "f4", "mm")
    assert_allclose(POINTS + field.array, warp()(POINTS), rtol=0, atol=1e-5)
    vw.write(tmp_path / "field.nii", field)
    assert_allclose(vw.Transform.read(tmp_path / "field.nii")(POINTS), warp()(POINTS), atol=1e-5)


def test_the_determinant_of_a_matrix_and_the_options_for_the_grid():
    found = vw.jacobian(SHEAR, GRID, spacing="500um", pad=1, dtype="f8", threads=1)
    expected = vw.resample(GRID, spacing=0.5, pad=1)
    assert (found.size, found.origin, found.array.dtype) == (expected.size, expected.origin, "f8")
    assert_allclose(found.array, 0.99, rtol=1e-6)
    assert_allclose(vw.jacobian(SHEAR, GRID, log=True).array, np.log(0.99), atol=1e-6)


def test_a_result_is_of_the_kind_of_the_field():
    torch = pytest.importorskip("torch")
    inverse = vw.Transform.from_field(smooth_field(torch.tensor)).inverse()
    assert isinstance(vw.compose([SHEAR, inverse], GRID).array, torch.Tensor)


def test_a_field_can_be_replaced_by_its_inverse():
    field = smooth_field()
    inverse = vw.Transform.from_field(field).inverse()
    expected = vw.compose(inverse, field, dtype="f8").array
    assert vw.compose(inverse, field, out=field.array).array is field.array
    assert_array_equal(field.array, expected)


def test_an_inverse_undoes_its_chain_and_is_undone():
    inverse = warp().inverse()
    assert np.abs(inverse(warp()(POINTS)) - POINTS).max() < 0.02
    assert_allclose(inverse.inverse()(POINTS), warp()(POINTS), rtol=0, atol=1e-12)
    assert "matrix, then inverse of the linear field" in repr(inverse)


def test_a_fold_is_an_error_at_once():
    field = smooth_field()
    field.array[5, 6] = 9, 0
    with pytest.raises(ValueError, match="folds"):
        vw.Transform.from_field(field).inverse()


def test_a_matrix_is_saved_for_itk(tmp_path):
    vw.Transform(SHEAR).write(tmp_path / "a.tfm")
    assert sitk.ReadTransform(tmp_path / "a.tfm").TransformPoint((0, 10)) == (2.5, 8)
    with pytest.raises(ValueError, match="compose"):
        warp().write(tmp_path / "a.tfm")


def inverse_of_a_file(folder):
    vw.write(folder / "field.nrrd", smooth_field())
    return vw.Transform.read(folder / "field.nrrd").inverse()


def landmarks(folder):
    path = folder / "landmarks.tfm"
    path.write_text(
        "#Insight Transform File V1.0\nTransform: ThinPlateSplineKernelTransform_double_2_2\n"
        "Parameters: 0 0 15 0 0 20 15 20 7 9\nFixedParameters: 0 0 15 1 0 20 14 20 8 8\n"
    )
    return vw.Transform.read(path)


def elastix_sum(folder):
    """A field, which is added to a turn."""
    vw.write(folder / "field.mha", smooth_field())
    both = "(FixedImageDimension 2)\n(MovingImageDimension 2)\n(Size 10 9)\n"
    (folder / "turn.txt").write_text(
        f'{both}(Transform "EulerTransform")\n(NumberOfParameters 3)\n'
        "(TransformParameters 0.1 1 0)\n(CenterOfRotationPoint 6 9)\n"
    )
    (folder / "sum.txt").write_text(
        f'{both}(Transform "DeformationFieldTransform")\n(NumberOfParameters 0)\n'
        f'(DeformationFieldFileName "{folder}/field.mha")\n(DeformationFieldInterpolationOrder 1)\n'
        f'(InitialTransformParameterFileName "{folder}/turn.txt")\n(HowToCombineTransforms "Add")\n'
    )
    return vw.Transform.read(folder / "sum.txt")


CHAINS = {
    "inverse": lambda folder: warp().inverse(),
    "inverse of a file": inverse_of_a_file,
    "landmarks": landmarks,
    "inverse of landmarks": lambda folder: landmarks(folder).inverse(),
    "sum": elastix_sum,
}


def test_the_grid_is_by_default_that_of_the_file(tmp_path):
    chain = pickle.loads(pickle.dumps(elastix_sum(tmp_path)))
    field, points = vw.compose(chain), np.moveaxis(np.indices((9, 10))[::-1], 0, -1)
    assert_allclose(points + field.array, chain(points), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", CHAINS)
def test_pickles_and_dask(name, tmp_path):
    chain = CHAINS[name](tmp_path)
    assert_array_equal(pickle.loads(pickle.dumps(chain))(POINTS), chain(POINTS))
    lazy = vw.Image(da.from_array(GRID.array, 4), GRID.spacing, GRID.origin, unit="mm")
    first, again, other = (
        vw.resample(lazy, like=GRID, transform=each).array for each in (chain, chain, warp())
    )
    assert tokenize(first) == tokenize(again) != tokenize(other)
    expected = vw.resample(GRID, like=GRID, transform=chain).array
    assert np.count_nonzero(expected) > 40
    assert_allclose(pickle.loads(pickle.dumps(first)).compute(), expected, rtol=0, atol=1e-5)


def test_a_lazy_result_does_not_see_later_changes_to_an_inverted_field():
    field = smooth_field()
    inverse = vw.Transform.from_field(field).inverse()
    expected = vw.resample(GRID, transform=inverse).array
    lazy = vw.Image(da.from_array(GRID.array, 4), GRID.spacing, GRID.origin)
    result = vw.resample(lazy, transform=inverse).array
    field.array[:] = 0
    assert_allclose(result.compute(), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"dtype": "i2"}, ValueError, "float32"),
        ({"fit": True}, TypeError, "'fit'"),
        ({"out": np.empty((9, 10))}, ValueError, "shape"),
        ({"like": None}, ValueError, "like"),
        ({"transform": np.eye(4)}, ValueError, "3D"),
    ],
)
def test_mistakes(options, error, said):
    with pytest.raises(error, match=said):
        vw.compose(**{"transform": SHEAR, "like": GRID} | options)
