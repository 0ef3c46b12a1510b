"""The jobs that the benchmark times."""

import functools
from dataclasses import dataclass

import numpy as np

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Workload:
    """Axes are listed x, y, z. The input's origin is 0, and both directions are the identity."""

    name: str
    interp: str
    dtype: str
    size: tuple[int, int, int]
    spacing: Triple
    output_size: tuple[int, int, int]
    output_spacing: Triple
    output_origin: Triple
    matrix: np.ndarray | None  # the rows of [M | t], from output points to input points

    def voxels(self) -> np.ndarray:
        return noise(self.size[::-1], self.dtype)

    def index_map(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset from output to input indices, in NumPy's order."""
        rows = np.eye(3, 4) if self.matrix is None else self.matrix
        to_index = np.diag(1 / np.array(self.spacing))
        matrix = to_index @ rows[:, :3] @ np.diag(self.output_spacing)
        offset = to_index @ (rows[:, :3] @ self.output_origin + rows[:, 3])
        return matrix[::-1, ::-1].copy(), offset[::-1].copy()

    def bytes_moved(self) -> int:
        return int(np.prod(self.size) + np.prod(self.output_size)) * np.dtype(self.dtype).itemsize


@functools.lru_cache(maxsize=1)
def noise(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    values = np.random.default_rng(0).random(shape, np.float32)
    return (values * 2000 - 1000).astype(dtype, copy=False)


def rotate(interp: str, edge: int, degrees: float) -> Workload:
    """About the axis (1, 2, 3) through the centre, onto the same grid."""
    cross = np.cross(np.eye(3), np.array([1, 2, 3]) / np.sqrt(14))
    angle = np.radians(degrees)
    turn = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    centre = np.full(3, (edge - 1) / 2)
    matrix = np.column_stack([turn, centre - turn @ centre])
    size, unit = (edge, edge, edge), (1, 1, 1)
    return Workload("rotate", interp, "float32", size, unit, size, unit, (0, 0, 0), matrix)


def respace(interp: str, width: int, slices: int) -> Workload:
    """A CT from 0.8 x 0.8 x 2.5 mm to 1 mm, about the same centre."""
    size, spacing = (width, width, slices), (0.8, 0.8, 2.5)
    x, y, z = (int(n * s + 0.5) for n, s in zip(size, spacing, strict=True))
    ox, oy, oz = (
        ((n - 1) * s - (m - 1)) / 2 for n, s, m in zip(size, spacing, (x, y, z), strict=True)
    )
    return Workload(
        "respace", interp, "int16", size, spacing, (x, y, z), (1, 1, 1), (ox, oy, oz), None
    )


def workloads(on_gpu: bool, trim: int, degrees: float) -> list[Workload]:
    """`trim` takes that many voxels off every axis, which shows how odd sizes do."""
    edge, slices = (512, 300) if on_gpu else (256, 120)
    return [rotate(interp, edge - trim, degrees) for interp in ("nearest", "linear", "cubic")] + [
        respace(interp, 512 - trim, slices - trim) for interp in ("linear", "cubic")
    ]
