"""Images as voxwarp and as other libraries read them, in one form that can be compared."""

import json
from dataclasses import dataclass

import nibabel as nib
import numpy as np
import SimpleITK as sitk

LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
ROTATION = np.array([[0.36, 0.48, -0.8], [-0.8, 0.6, 0.0], [0.48, 0.64, 0.6]])


@dataclass
class Volume:
    """Values as (t, z, y, x, c), and the matrix [M | t] from an index to an LPS point."""

    values: np.ndarray
    matrix: np.ndarray
    time_step: float | None = None


def matrix_of(spacing, origin, direction):
    ndim = len(spacing)
    return np.column_stack([np.reshape(direction, (ndim, ndim)) * spacing, origin])


def read_with_voxwarp(voxwarp, path, folder, *flags):
    info = json.loads(voxwarp("info", path, "--json", *flags).stdout)
    voxwarp("convert", path, folder / "values.raw", *flags)
    size = [*info["size"], 1, 1][:3]
    values = np.fromfile(folder / "values.raw", info["type"])
    return Volume(
        values.reshape(info["frames"], *size[::-1], info["components"]),
        matrix_of(info["spacing"], info["origin"], info["direction"]),
        info["time_step"],
    )


def from_itk(image):
    size = [*image.GetSize(), 1, 1, 1][:4]
    values = sitk.GetArrayFromImage(image).reshape(*size[::-1], -1)
    matrix = matrix_of(image.GetSpacing(), image.GetOrigin(), image.GetDirection())
    if image.GetDimension() < 4:
        return Volume(values, matrix)
    return Volume(values, matrix[:3, [0, 1, 2, 4]], image.GetSpacing()[3])


def read_with_itk(path):
    return from_itk(sitk.ReadImage(path))


def read_with_nibabel(path):
    image = nib.load(path)
    values = np.asarray(image.dataobj)
    values = values.reshape(values.shape + (1,) * (5 - values.ndim)).transpose(3, 2, 1, 0, 4)
    return Volume(values.astype(values.dtype.newbyteorder("=")), (LPS_FROM_RAS @ image.affine)[:3])


def assert_same(actual, expected):
    """Values and types must be equal. Geometry gets the slack of NIfTI's floats."""
    np.testing.assert_array_equal(actual.values, expected.values, strict=True)
    np.testing.assert_allclose(actual.matrix, expected.matrix, rtol=1e-6, atol=1e-6)
    if expected.time_step is not None:
        np.testing.assert_allclose(actual.time_step, expected.time_step, rtol=1e-6)


def noise(shape, dtype):
    """Values from the type's whole range."""
    rng = np.random.default_rng(0)
    if np.issubdtype(dtype, np.floating):
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def oblique_image(dtype="int16", size=(6, 5, 4), components=1):
    """A SimpleITK image of 2 to 4 axes, turned and mirrored."""
    ndim = len(size)
    shape = size[::-1] + ((components,) if components > 1 else ())
    image = sitk.GetImageFromArray(noise(shape, dtype), isVector=components > 1)
    direction = np.eye(4)
    direction[:3, :3] = ROTATION * [1, -1, 1]
    image.SetDirection([0.6, 0.8, 0.8, -0.6] if ndim == 2 else direction[:ndim, :ndim].ravel())
    image.SetSpacing([0.7, 1.3, 2.5, 2.2][:ndim])
    image.SetOrigin([-10.1, 20.2, 30.3, 0][:ndim])
    return image
