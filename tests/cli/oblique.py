"""A field, a matrix and a B-spline on oblique grids, and what ITK and ANTs make of them."""

import shutil
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from scans import turn_about

CHAIN = "-t warp.nrrd -t affine.mat -t spline.tfm"
RUNS = [
    "--device cpu",
    "--device cpu --max-memory 2M",  # the field stays in its file
    pytest.param("--device opencl", marks=pytest.mark.slow),
]
both_hands = pytest.mark.parametrize("hand", [1, -1], ids=["right-handed", "left-handed"])


def grid_about_zero(size, spacing, direction):
    image = sitk.Image(size, sitk.sitkUInt8)
    image.SetSpacing(spacing)
    image.SetDirection(direction.ravel())
    image.SetOrigin(0.123 - direction @ np.multiply(size, spacing) / 2)
    return image


def points_of(image):
    """The world point of each voxel, in the shape of an array of vectors."""
    ndim = image.GetDimension()
    indices = np.moveaxis(np.indices(image.GetSize()[::-1])[::-1], 0, -1)
    steps = np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing()
    return indices @ steps.T + image.GetOrigin()


def vectors_on(grid, vectors):
    image = sitk.GetImageFromArray(vectors, isVector=True)
    image.CopyInformation(grid)
    return image


def map_points(transform, points):
    listed = points.reshape(-1, points.shape[-1]).tolist()
    return np.reshape([transform.TransformPoint(point) for point in listed], points.shape)


def write_chain(hand):
    """Saves grid.nrrd and the files of CHAIN, and returns those two as ITK's. Both warps reach well
    beyond the grid."""
    mirror = np.array([1, hand, 1])
    grid = grid_about_zero(
        (11, 9, 8), (1.3, 1.1, 1.7), turn_about(0, 17) @ turn_about(2, 31) * mirror
    )
    wide = grid_about_zero((24, 23, 22), (1.9, 2, 2.1), turn_about(1, -23) * mirror)
    warp = vectors_on(wide, np.sin(points_of(wide)[..., [1, 2, 0]] / 5 + points_of(wide) / 7))
    matrix = turn_about(0, 8) @ np.diag([1.1, 0.9, 1.05])
    affine = sitk.AffineTransform(matrix.ravel(), (0.31, -0.42, 0.27), (1, 2, -1))
    spline = sitk.BSplineTransformInitializer(wide, (4, 3, 4))
    spline.SetParameters(np.random.default_rng(3).uniform(-3, 3, spline.GetNumberOfParameters()))
    sitk.WriteImage(grid, "grid.nrrd")
    sitk.WriteImage(warp, "warp.nrrd")
    sitk.WriteTransform(affine, "affine.mat")
    sitk.WriteTransform(spline, "spline.tfm")
    return grid, sitk.CompositeTransform([spline, affine, sitk.DisplacementFieldTransform(warp)])


def ants(line):
    if not shutil.which("antsApplyTransformsToPoints"):
        pytest.skip("put ANTs' programs on PATH to compare with them")
    subprocess.run(line.split(), check=True, capture_output=True)
