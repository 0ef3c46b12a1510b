"""Small images as plain NRRD files, written and read without voxwarp."""

import re
from pathlib import Path

import numpy as np

# The NRRD names of the types, by NumPy's. The first of each is written.
TYPE_NAMES = {
    "uint8": ("uint8", "unsigned char"),
    "int8": ("int8", "signed char"),
    "uint16": ("uint16", "unsigned short"),
    "int16": ("int16", "short"),
    "int32": ("int32", "int"),
    "int64": ("int64", "long long int"),
    "float32": ("float",),
    "float64": ("double",),
}


def _vectors_text(rows):
    return " ".join("(" + ",".join(repr(float(x)) for x in row) + ")" for row in rows)


def _vectors(text):
    return np.array([row.split(",") for row in re.findall(r"\((.*?)\)", text)], float)


class Scan:
    """Scalar voxels in (z, y, x) order, with geometry in (x, y, z) order and LPS space."""

    def __init__(self, voxels, spacing=1, origin=0, direction=None, unit=None):
        self.voxels = np.asarray(voxels)
        ndim = self.voxels.ndim
        self.size = self.voxels.shape[::-1]
        self.spacing = np.ones(ndim) * spacing
        self.origin = np.ones(ndim) * origin
        self.direction = np.eye(ndim) if direction is None else np.array(direction, float)
        self.unit = unit

    def point(self, index):
        return self.origin + self.direction @ (self.spacing * index)

    @property
    def centre(self):
        return self.point((np.array(self.size) - 1) / 2)

    def save(self, path):
        ndim = self.voxels.ndim
        lines = [
            "NRRD0004",
            f"type: {TYPE_NAMES[self.voxels.dtype.name][0]}",
            f"dimension: {ndim}",
            "space: left-posterior-superior" if ndim == 3 else f"space dimension: {ndim}",
            f"sizes: {' '.join(map(str, self.size))}",
            f"space directions: {_vectors_text((self.direction * self.spacing).T)}",
            f"space origin: {_vectors_text([self.origin])}",
            "endian: little",
            "encoding: raw",
        ]
        if self.unit:
            lines.append("space units:" + f' "{self.unit}"' * ndim)
        Path(path).write_bytes("\n".join(lines).encode() + b"\n\n" + self.voxels.tobytes())
        return self

    @classmethod
    def load(cls, path):
        header, data = Path(path).read_bytes().split(b"\n\n", 1)
        fields = dict(re.findall(r"^([a-z ]+): (.*)$", header.decode(), re.MULTILINE))
        dtype = next(name for name, spellings in TYPE_NAMES.items() if fields["type"] in spellings)
        shape = [int(size) for size in reversed(fields["sizes"].split())]
        steps = _vectors(fields["space directions"]).T
        spacing = np.linalg.norm(steps, axis=0)
        origin = _vectors(fields["space origin"])[0]
        return cls(np.frombuffer(data, dtype).reshape(shape), spacing, origin, steps / spacing)


def turn_about(axis, degrees):
    """The right-handed rotation matrix about axis 0, 1 or 2."""
    u, v = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[u, u] = matrix[v, v] = np.cos(np.radians(degrees))
    matrix[v, u] = np.sin(np.radians(degrees))
    matrix[u, v] = -matrix[v, u]
    return matrix


def listed(numbers):
    """As a flag's value."""
    return ",".join(repr(float(x)) for x in np.ravel(numbers))


def assert_close(actual, expected, share=1e-5):
    """Within `share` of the largest expected magnitude; by default, single precision's promise."""
    bound = share * np.abs(expected).max()
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)


def assert_grid(actual, size, spacing, origin, direction=None):
    assert actual.size == tuple(size)
    expected = Scan(actual.voxels, spacing, origin, direction)
    for name in "spacing", "origin", "direction":
        np.testing.assert_allclose(
            getattr(actual, name), getattr(expected, name), rtol=1e-12, atol=1e-12, err_msg=name
        )
