"""Tensors, vectors and gradients turn in Python as in the command."""

import dask.array as da
import nibabel as nib
import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
from numpy.testing import assert_allclose, assert_array_equal

AFFINE = np.array([[0, 2, 0.0, -5], [1.6, 0, 1.2, -7], [-1.2, 0, 1.6, 0], [0, 0, 0, 1]])
MOVE = {"rotate": (10, 20, 30), "reorder": "LPS"}
FLAGS = "--rotate", "10,20,30", "--reorder", "LPS"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(tail, intent="none", dtype="float32"):
    values = np.random.default_rng(1).uniform(1, 99, (7, 6, 5, *tail)).astype(dtype)
    image = nib.Nifti1Image(values, AFFINE)
    image.header.set_intent(intent)
    nib.save(image, "in.nii")


def lazy(image, chunks=2):
    image.array = da.from_array(image.array, chunks=chunks)
    return image


@pytest.mark.parametrize(
    ("tail", "intent", "dtype", "said"),
    [
        ((1, 6), "symmetric matrix", "float32", {}),
        ((1, 6), "symmetric matrix", "int16", {}),
        ((1, 6), "vector", "float64", {"tensors": "itk"}),
        ((6,), "none", "float32", {"tensors": "fsl"}),
        ((6,), "none", "int16", {"tensors": "mrtrix"}),
        ((1, 3), "vector", "float32", {"vectors": True}),
        ((9,), "none", "float32", {"vector_axes": "ras"}),
    ],
)
def test_every_form_gives_the_commands_result(voxwarp, tail, intent, dtype, said):
    save(tail, intent, dtype)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in said.items()]
    voxwarp("resample", "in.nii", "out.nii", *FLAGS, *[w.removesuffix("=True") for w in words])
    expected = nib.load("out.nii")
    unturned = vw.resample("in.nii", **MOVE, tensors="none")
    for given in "in.nii", vw.read("in.nii"), lazy(vw.read("in.nii"), 4):
        result = vw.resample(given, **MOVE, **said)
        result.array = np.asarray(result.array)
        assert result.layout == unturned.layout
        assert abs(result.array - unturned.array).max() > 10
        vw.write("ours.nii", result)
        assert nib.load("ours.nii").header.get_intent() == expected.header.get_intent()
        assert_array_equal(nib.load("ours.nii").dataobj, expected.dataobj, strict=True)
    to_xyz = [result.layout.index(axis) for axis in "xyz"], [0, 1, 2]
    found = vw.resample(nib.load("in.nii"), **MOVE, **said)
    assert_allclose(np.squeeze(found.dataobj), np.moveaxis(result.array, *to_xyz), atol=1e-3)


def test_a_repeated_call_turns_by_its_own_angle():
    save((1, 6), "symmetric matrix")
    image = vw.read("in.nii")
    for angle in 0, 0, 0, 30, 30, 60:
        expected = vw.resample("in.nii", rotate=(0, 0, angle)).array
        assert_array_equal(vw.resample(image, rotate=(0, 0, angle)).array, expected)


def test_volumes_go_into_out_and_take_a_mask():
    save((6,))
    image, mask = vw.read("in.nii"), np.arange(210).reshape(5, 6, 7) % 11 > 0
    expected = vw.resample(image, **MOVE, tensors="fsl", mask=mask).array
    out = np.empty_like(expected)
    assert np.shares_memory(
        vw.resample(image, **MOVE, tensors="fsl", mask=mask, out=out).array, out
    )
    assert_array_equal(out, expected)
    assert_array_equal(
        vd.resample(lazy(image, 4), **MOVE, tensors="fsl", mask=mask).array, expected
    )


def test_tensors_in_a_store_still_turn():
    save((1, 6), "symmetric matrix")
    with pytest.warns(UserWarning, match="orient"):
        vw.write("in.zarr", vw.read("in.nii"))
    found = vd.resample("in.zarr", **MOVE)
    expected = vw.resample("in.nii", **MOVE)
    found = np.moveaxis(np.asarray(found.array), found.layout.index("c"), -1)
    assert_allclose(found, expected.array, atol=1e-3)


def test_a_bvec_follows_from_read_to_write(voxwarp):
    save((4,))
    np.savetxt("in.bvec", np.vstack([[0, 0, 0], np.eye(3)]).T)
    np.savetxt("in.bval", [[0, 700, 700, 2000]])
    voxwarp("resample", "in.nii", "out.nii", *FLAGS, "--rotate", "0,40,0")
    image = vw.resample(vw.resample("in.nii", rotate=(0, 40, 0)), **MOVE)
    vw.write("ours.nii.gz", image)
    assert_allclose(np.loadtxt("ours.bvec"), np.loadtxt("out.bvec"), atol=1e-9)
    assert np.loadtxt("ours.bval").tolist() == [0, 700, 700, 2000]
    image.array = image.array[1:]
    with pytest.warns(UserWarning, match="the volumes are no longer the input's"):
        vw.write("fewer.nii", image)


@pytest.mark.parametrize(
    ("said", "error", "words"),
    [
        ({"tensors": "dipy"}, ValueError, "fsl, mrtrix, itk, nifti or none"),
        ({"tensors": True}, TypeError, "a name such as"),
        ({"vectors": "ras"}, TypeError, "vectors"),
        ({"vectors": True}, ValueError, "vector_axes"),
        ({"tensors": "fsl", "out": np.empty((5, 5, 6, 7), "float32")}, ValueError, "shape"),
    ],
)
def test_mistakes(said, error, words):
    save((6,))
    with pytest.raises(error, match=words):
        vw.resample("in.nii", **said)
