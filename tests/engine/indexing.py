"""Resampling as the tests think of it: by array indices, in NumPy's order."""

import binding
import numpy as np


def backwards(names):
    return names if isinstance(names, str) else names[::-1]


def affine(voxels, matrix, offset, shape, dtype=None, interp="linear", boundary="fill", **options):
    """The input index is `matrix @ output index + offset`. A vector stands for a diagonal."""
    ndim = len(shape)
    matrix = matrix if np.ndim(matrix) == 2 else np.eye(ndim) * matrix
    offset = np.broadcast_to(offset, ndim)
    output = np.empty(shape, dtype or voxels.dtype)
    target = binding.grid(shape[::-1], origin=offset[::-1], direction=matrix[::-1, ::-1])
    binding.resample(
        binding.image(voxels, binding.grid(voxels.shape[::-1])),
        binding.image(output, target),
        interp=backwards(interp),
        boundary=backwards(boundary),
        **options,
    )
    return output


def resize(voxels, shape, **options):
    """Keeps the outer faces."""
    step = np.divide(voxels.shape, shape)
    return affine(voxels, step, (step - 1) / 2, shape, **options)


def value_at(voxels, position, **options):
    return affine(voxels, 1, position, (1,) * voxels.ndim, **options).item()


def turn(shape, seed=0):
    """The matrix and offset of a random rotation about the centre."""
    matrix = np.linalg.qr(np.random.default_rng(seed).normal(size=(len(shape),) * 2))[0]
    centre = (np.array(shape) - 1) / 2
    return matrix, centre - matrix @ centre


def noise(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).uniform(-1000, 1000, shape).astype(dtype)
