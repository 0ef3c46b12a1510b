"""A job's axes are reordered to suit its memory, which must change no result."""

import functools

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise
from numpy.testing import assert_allclose, assert_array_equal

TURN = np.array([[0.94, -0.34], [0.34, 0.94]])


def turned(a, interp, **options):
    """In the plane of the first two axes of space."""
    matrix = np.eye(a.ndim - ("channel_axis" in options))
    matrix[:2, :2] = TURN
    return vw.affine(a, matrix, [2.3, -1.4, 0][: len(matrix)], interp=interp, **options)


def padded(values, a, options, last):
    return [*values, last][: a.ndim - ("channel_axis" in options)]


JOBS = {
    **{
        f"turn {interp}": functools.partial(turned, interp=interp)
        for interp in ("nearest", "linear", "cubic", "lanczos", "label")
    },
    "resize": lambda a, **on: vw.resize(a, padded((31, 9), a, on, a.shape[-1]), **on),
    "gaussian": lambda a, **on: vw.gaussian(a, padded((1.5, 7), a, on, 0), **on),
    "mean": lambda a, **on: vw.mean(a, padded((3, 4), a, on, 1), **on),
    "mode": lambda a, **on: vw.shrink(a, padded((2, 3), a, on, 1), reduce="mode", **on),
    "gradient": lambda a, **on: vw.gradient(a, boundary=padded(["clamp"] * 2, a, on, "wrap"), **on),
}
LAYOUTS = {
    "a last axis of 1": ((21, 37, 1), "C", {}),
    "colours without a name": ((21, 37, 3), "C", {}),
    "Fortran order": ((21, 37, 11), "F", {}),
    "many channels last": ((21, 17, 70), "C", {"channel_axis": -1}),
    "small frames": ((70, 8, 9), "C", {"channel_axis": 0}),
    "wider frames": ((9, 8, 19), "C", {"channel_axis": 0}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("job", JOBS)
def test_the_cpu_matches_the_reference(job, layout):
    shape, order, options = LAYOUTS[layout]
    voxels = np.asarray(np.floor(noise(shape, "f4")) % 4, order=order)
    expected = JOBS[job](np.ascontiguousarray(voxels), device="reference", **options)
    assert_allclose(JOBS[job](voxels, device="cpu", **options), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("layout", list(LAYOUTS)[:3])
def test_each_device_matches_the_reference(fast_device, layout):
    shape, order, _ = LAYOUTS[layout]
    voxels = np.asarray(noise(shape, "f4"), order=order)
    expected = turned(voxels, "linear", device="reference")
    assert_allclose(turned(voxels, "linear", device=fast_device), expected, rtol=0, atol=1e-2)


def test_a_result_has_the_order_of_its_input():
    voxels = np.asfortranarray(noise((5, 6, 7), "f4"))
    for _ in range(5):  # a call that recurs is replayed
        assert vw.resize(voxels, 8).flags.fnc
    out = vw.resize(voxels, 8, interp="nearest", out=np.empty((8, 8, 8), "f4"))
    assert_array_equal(out, vw.resize(np.ascontiguousarray(voxels), 8, interp="nearest"))
