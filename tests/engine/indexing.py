"""Short ways to state a job."""

import warnings

import numpy as np
import voxwarp as vw


def affine(voxels, matrix, offset, shape, dtype=None, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the output misses the input")
        return vw.affine(voxels, matrix, offset, shape, dtype=dtype, **options)


def value_at(voxels, position, **options):
    return affine(voxels, 1, position, (1,) * voxels.ndim, **options).item()


def turn(shape, seed=0):
    """The matrix and offset of a random rotation about the centre."""
    matrix = np.linalg.qr(np.random.default_rng(seed).normal(size=(len(shape),) * 2))[0]
    centre = (np.array(shape) - 1) / 2
    return matrix, centre - matrix @ centre


def noise(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).uniform(-1000, 1000, shape).astype(dtype)
