"""Parameter files of elastix, and its own programs."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation


def words_of(value):
    values = value if isinstance(value, list | tuple) else np.ravel(value).tolist()
    return [json.dumps(each.item() if isinstance(each, np.generic) else each) for each in values]


def as_text(keys):
    quoted = {"true": '"true"', "false": '"false"'}
    return "".join(
        f"({name} {' '.join(quoted.get(word, word) for word in words_of(value))})\n"
        for name, value in keys.items()
    )


def as_toml(keys):
    lists = {name: words_of(value) for name, value in keys.items()}
    return "".join(
        f"{name} = {words[0] if len(words) == 1 else '[' + ', '.join(words) + ']'}\n"
        for name, words in lists.items()
    )


def save(path, keys):
    """A value of None leaves its key out."""
    keys = {name: value for name, value in keys.items() if value is not None}
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    Path(path).write_text(as_toml(keys) if str(path).endswith(".toml") else as_text(keys))
    return path


def direction(ndim, angle=0.3, mirrored=False, series=False):
    """Oblique, but for the last axis of a series."""
    matrix = np.eye(ndim)
    space = ndim - series
    angles = [angle, -0.2, 0.1] if space == 3 else [0, 0, angle]
    matrix[:space, :space] = Rotation.from_rotvec(angles).as_matrix()[:space, :space]
    matrix[:, 0] *= -1 if mirrored else 1
    return matrix


def grid(size, spacing, matrix, prefix=""):
    """Its centre is near the world's origin. A fourth axis starts at 0."""
    origin = 0.123 - matrix @ ((np.array(size) - 1) * spacing / 2)
    origin[3:] = 0
    values = size, np.zeros(len(size), int), spacing, origin, matrix.T
    names = "Size", "Index", "Spacing", "Origin", "Direction"
    return {prefix + name: value for name, value in zip(names, values, strict=True)}


def common(ndim, name, parameters, series=False):
    matrix = direction(ndim, mirrored=True, series=series or ndim == 4)
    return {
        "Transform": name,
        "NumberOfParameters": np.size(parameters),
        "TransformParameters": parameters if np.size(parameters) else None,
        "FixedImageDimension": ndim,
        "MovingImageDimension": ndim,
        **grid((13, 11, 9, 4)[:ndim], np.array([1.3, 1.4, 1.9, 2.5])[:ndim], matrix),
        "UseDirectionCosines": True,
        "ResultImagePixelType": "float",
        "ResultImageFormat": "mha",
    }


def linear_parameters(kind, ndim, rng):
    def small(count):
        return rng.uniform(-0.3, 0.3, count)

    angles, shift = small(1 if ndim == 2 else 3), rng.uniform(-2, 2, ndim)
    parts = {
        "Translation": [shift],
        "Euler": [angles, shift],
        "Similarity": [[1.1], angles, shift] if ndim == 2 else [angles, shift, [1.1]],
        "Affine": [np.eye(ndim).ravel() + small(ndim**2), shift],
        "AffineLog": [small(ndim**2), shift],
        "AffineDTI": [angles, small(ndim), 1 + small(ndim), shift],
    }
    return np.concatenate(parts[kind])


def linear(kind, ndim, seed=1):
    parameters = linear_parameters(kind, ndim, np.random.default_rng(seed))
    centre = {"CenterOfRotationPoint": [1.5, -2.25, 0.75][:ndim]}
    return common(ndim, f"{kind}Transform", parameters) | centre


def control_points(ndim, order, series=False):
    size, spacing = (7, 6, 8, 5)[:ndim], np.array([5, 6, 4, 2.0])[:ndim]
    matrix = direction(ndim, -0.41, mirrored=order == 2, series=series)
    return grid(size, spacing, matrix, "Grid") | {"BSplineTransformSplineOrder": order}


def spline(ndim, order=3, series=False, seed=2):
    """That of a series leaves the last coordinate alone."""
    keys = control_points(ndim, order, series)
    values = np.random.default_rng(seed).uniform(-2, 2, (ndim, np.prod(keys["GridSize"])))
    values[-1] *= not series
    return common(ndim, "BSplineTransform", values, series) | keys


def stack(kind, ndim, order=3):
    rng, count = np.random.default_rng(3), 4
    keys = {"NumberOfSubTransforms": count, "StackOrigin": -3.1 if ndim == 3 else 0}
    keys["StackSpacing"] = 2.5
    if kind == "BSpline":
        keys |= control_points(ndim - 1, order)
        values = rng.uniform(-2, 2, count * (ndim - 1) * np.prod(keys["GridSize"]))
    else:
        keys["CenterOfRotationPoint"] = [1.5, -2.25, 0.75][: ndim - 1]
        values = np.array([linear_parameters(kind, ndim - 1, rng) for _ in range(count)])
    return common(ndim, f"{kind}StackTransform", values, series=True) | keys


def kernel(name, ndim, **keys):
    rng = np.random.default_rng(4)
    sources = rng.uniform(-10, 10, (9, ndim))
    targets = sources + rng.uniform(-1, 1, sources.shape)
    keys |= {"SplineKernelType": name, "FixedImageLandmarks": sources}
    return common(ndim, "SplineKernelTransform", targets) | keys


def noise(size, spacing, matrix, low=-50, high=100, dtype="float32", components=()):
    voxels = np.random.default_rng(5).uniform(low, high, (*size[::-1], *components))
    image = sitk.GetImageFromArray(voxels.astype(dtype), isVector=bool(components))
    image.SetSpacing(spacing)
    image.SetOrigin(grid(size, np.array(spacing), matrix)["Origin"])
    image.SetDirection(matrix.ravel())
    return image


def field(ndim, path="field.mha", order=None):
    image = noise((6, 7, 5)[:ndim], (3, 2.5, 4)[:ndim], direction(ndim, 0.5), -1, 1, "f4", [ndim])
    sitk.WriteImage(image, path)
    keys = {"DeformationFieldFileName": path, "DeformationFieldInterpolationOrder": order}
    return common(ndim, "DeformationFieldTransform", []) | keys


def after(initial, keys, how="Compose"):
    """Debian's elastix knows only the old spelling of the key."""
    return keys | {"InitialTransformParametersFileName": initial, "HowToCombineTransforms": how}


def save_points(path, points, word="point"):
    np.savetxt(path, points, header=f"{word}\n{len(points)}", comments="")
    return path


def mesh(points, encoding, kind="float"):
    """One polygon through all the points, in VTK's legacy format."""

    def block(values, dtype):
        values = np.ravel(values).astype(dtype)
        text = " ".join(map(repr, values.tolist())).encode()
        return (values.tobytes() if encoding == "BINARY" else text) + b"\n"

    count = len(points)
    return (
        f"# vtk DataFile Version 3.0\nPOINTS of mine\n{encoding}\nDATASET POLYDATA\n".encode()
        + f"POINTS {count} {kind}\n".encode()
        + block(points, ">f4" if kind == "float" else ">f8")
        + f"POLYGONS 1 {count + 1}\n".encode()
        + block([count, *range(count)], ">i4")
    )


def read_points(path, column="OutputPoint"):
    rows = re.findall(rf"; {column} = \[ ([^]]*)\]", Path(path).read_text())
    return np.array([row.split() for row in rows], float)


def run_real(program, *words):
    """Runs Debian's elastix or transformix, whose outputs go to the folder `real`."""
    if not shutil.which(program):
        pytest.skip("elastix is not installed")
    Path("real").mkdir(exist_ok=True)
    command = [program, "-out", "real", "-threads", "1", *map(str, words)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout[-2000:]
