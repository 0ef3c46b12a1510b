"""The jobs that the benchmark times."""

import functools
from dataclasses import dataclass

import numpy as np

ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}


@dataclass(frozen=True)
class Workload:
    """The input index is `matrix @ output index + offset`. All is in NumPy's order."""

    name: str
    interp: str
    dtype: str
    shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    matrix: np.ndarray

    @property
    def title(self) -> str:
        return f"{self.name} {self.interp}"

    @property
    def offset(self) -> np.ndarray:
        """Centre goes to centre."""
        return (np.subtract(self.shape, 1) - self.matrix @ np.subtract(self.output_shape, 1)) / 2

    @property
    def is_aligned(self) -> bool:
        return np.count_nonzero(self.matrix) == len(self.matrix)

    def voxels(self) -> np.ndarray:
        return noise(self.shape, self.dtype)

    def bytes_moved(self) -> int:
        return int(np.prod(self.shape) + np.prod(self.output_shape)) * np.dtype(self.dtype).itemsize


@functools.lru_cache(maxsize=1)
def noise(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    values = np.random.default_rng(0).random(shape, np.float32)
    return (values * 2000 - 1000).astype(dtype, copy=False)


def rotate(interp: str, edge: int, degrees: float) -> Workload:
    """About the axis (1, 2, 3), onto the same grid."""
    cross = np.cross(np.eye(3), np.array([1, 2, 3]) / np.sqrt(14))
    angle = np.radians(degrees)
    turn = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return Workload("rotate", interp, "float32", (edge,) * 3, (edge,) * 3, turn[::-1, ::-1].copy())


def respace(interp: str, width: int, slices: int) -> Workload:
    """A CT from 0.8 x 0.8 x 2.5 mm to 1 mm."""
    shape, spacing = (slices, width, width), np.array([2.5, 0.8, 0.8])
    output_shape = tuple((shape * spacing + 0.5).astype(int).tolist())
    return Workload("respace", interp, "int16", shape, output_shape, np.diag(1 / spacing))


def plane(interp: str, edge: int, degrees: float) -> Workload:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cosine, sine], [-sine, cosine]])
    return Workload("plane", interp, "float32", (edge,) * 2, (edge,) * 2, turn)


def workloads(large: bool, trim: int = 0, degrees: float = 20) -> list[Workload]:
    """`trim` takes that many voxels off every axis, which shows how odd sizes do."""
    edge, slices, side = (512, 300, 8192) if large else (256, 120, 4096)
    return [
        *(rotate(interp, edge - trim, degrees) for interp in ORDERS),
        *(respace(interp, 512 - trim, slices - trim) for interp in ("linear", "cubic")),
        *(plane(interp, side - trim, degrees) for interp in ("linear", "cubic")),
    ]
