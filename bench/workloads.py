"""The jobs that the benchmark times."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import voxwarp as vw

ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}
ITK_SINC_RADIUS = 5
MESH = 12  # cells of a B-spline transform along each axis


@dataclass(frozen=True)
class Workload:
    """The input index is `matrix @ output index + offset`. All is in NumPy's order.

    A `warp`, "field" or "bspline", first moves the output index. Each of a series' `frames` then
    has a `motion` of its own.
    """

    name: str
    interp: str
    dtype: str
    shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    matrix: np.ndarray
    warp: str | None = None
    frames: int = 0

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

    @property
    def is_plain(self) -> bool:
        """Whether it is a B-spline under a matrix, which most peers can do."""
        return self.interp in ORDERS and not self.warp

    def voxels(self) -> np.ndarray:
        if self.interp == "label":
            return blobs(self.shape)
        return noise((self.frames, *self.shape) if self.frames else self.shape, self.dtype)

    def vectors(self) -> np.ndarray:
        """The warp's, with x first among their components."""
        ndim = len(self.shape)
        if self.warp == "field":
            return np.ascontiguousarray(smooth_field(self.output_shape)[..., :ndim])
        return np.random.default_rng(1).normal(0, 6, (MESH + 3,) * ndim + (ndim,))

    def control_grid(self) -> tuple[list[float], list[float]]:
        """The spacing and origin, x first, of a B-spline that covers the output."""
        spacing = np.array(self.output_shape[::-1]) / MESH
        return spacing.tolist(), (-0.5 - spacing).tolist()

    def transform(self, asarray: Callable[[np.ndarray], Any] = np.asarray) -> vw.Transform:
        """The warp. `asarray` puts a field on its device."""
        layout = "zyxc"[-1 - len(self.shape) :]
        if self.warp == "field":
            return vw.Transform.from_field(vw.Image(asarray(self.vectors()), layout=layout))
        control_points = vw.Image(self.vectors(), *self.control_grid(), layout=layout)
        return vw.Transform.from_bspline(control_points)

    def rows(self) -> np.ndarray:
        """[M | t], with x first."""
        return np.column_stack([self.matrix[::-1, ::-1], self.offset[::-1]])

    def motion(self) -> np.ndarray:
        """A homogeneous matrix for each frame, near the identity, with x first."""
        change = np.random.default_rng(2).normal(0, [0.005] * 3 + [0.3], (self.frames, 4, 4))
        change[:, 3] = 0
        return np.eye(4) + change

    def compared(self, voxels: np.ndarray) -> np.ndarray:
        """The middle, since peers differ at the edges."""
        return voxels[tuple(slice(3 * n // 8, 5 * n // 8) for n in voxels.shape)].astype("f4")

    def tolerance(self, peer: str) -> float:
        """The positions of peers are coarser: OpenCV's have 5 fraction bits. ITK's sinc has a gain
        of up to 0.4%."""
        return (
            70 if peer == "OpenCV" else {"label": 0, "lanczos": 10, "keys": 10}.get(self.interp, 5)
        )

    def bytes_moved(self) -> int:
        values = int(np.prod(self.shape) + np.prod(self.output_shape)) * max(self.frames, 1)
        return values * np.dtype(self.dtype).itemsize + (self.vectors().nbytes if self.warp else 0)


@functools.lru_cache(maxsize=1)
def noise(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    values = np.random.default_rng(0).random(shape, np.float32)
    return (values * 2000 - 1000).astype(dtype, copy=False)


@functools.lru_cache(maxsize=1)
def smooth_field(shape: tuple[int, ...]) -> np.ndarray:
    """Its components have a standard deviation of 3 voxels, and turn about every 16."""
    coarse = np.random.default_rng(1).standard_normal((*(n // 16 + 2 for n in shape), 3), "f4")
    field = vw.resize(coarse, shape, interp="cubic", channel_axis=-1, device="cpu")
    field *= 3 / field[::4, ::4, ::4].std()
    return field


@functools.lru_cache(maxsize=1)
def blobs(shape: tuple[int, ...]) -> np.ndarray:
    """100 labels, in the cells around 500 random voxels."""
    from scipy import ndimage

    seeds = np.zeros(shape, "u1")
    seeds.flat[np.random.default_rng(3).integers(seeds.size, size=500)] = np.arange(500) % 100 + 1
    nearest = ndimage.distance_transform_edt(
        seeds == 0, return_distances=False, return_indices=True
    )
    return seeds[tuple(nearest)]


def rotation(degrees: float, about: tuple[int, ...] = (1, 2, 3)) -> np.ndarray:
    """The axis lists x first, and the matrix is in NumPy's order."""
    cross = np.cross(np.eye(3), np.array(about) / np.linalg.norm(about))
    angle = np.radians(degrees)
    turn = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return turn[::-1, ::-1].copy()


def rotate(interp: str, edge: int, degrees: float) -> Workload:
    """Onto the same grid."""
    return Workload("rotate", interp, "float32", (edge,) * 3, (edge,) * 3, rotation(degrees))


def respace(interp: str, width: int, slices: int) -> Workload:
    """A CT from 0.8 x 0.8 x 2.5 mm to 1 mm."""
    shape, spacing = (slices, width, width), np.array([2.5, 0.8, 0.8])
    output_shape = tuple((shape * spacing + 0.5).astype(int).tolist())
    return Workload("respace", interp, "int16", shape, output_shape, np.diag(1 / spacing))


def plane(interp: str, edge: int, degrees: float) -> Workload:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cosine, sine], [-sine, cosine]])
    return Workload("plane", interp, "float32", (edge,) * 2, (edge,) * 2, turn)


def warp(kind: str, edge: int) -> Workload:
    name = "warp" if kind == "field" else kind
    return Workload(name, "linear", "float32", (edge,) * 3, (edge,) * 3, np.eye(3), kind)


def labels(edge: int) -> Workload:
    """A step of just 2/3 would make many ties, which ITK leaves to its rounding errors."""
    shapes = (edge,) * 3, (edge * 3 // 2,) * 3
    return Workload("labels", "label", "uint8", *shapes, np.diag([0.66613, 0.66641, 0.66679]))


def series(interp: str, trim: int, degrees: float) -> Workload:
    """A BOLD run through a warp, a matrix and its own motion, onto a 3 mm template."""
    turn = rotate(interp, 1, degrees).matrix
    shapes = (tuple(n - trim for n in shape) for shape in ((48, 64, 64), (61, 73, 61)))
    return Workload("series", interp, "float32", *shapes, turn * 0.8, "field", 300)


def workloads(large: bool, trim: int = 0, degrees: float = 20) -> list[Workload]:
    """`trim` takes that many voxels off every axis, which shows how odd sizes do."""
    edge, slices, side = (512, 300, 8192) if large else (256, 120, 4096)
    return [
        *(rotate(interp, edge - trim, degrees) for interp in ORDERS),
        *(respace(interp, 512 - trim, slices - trim) for interp in ("linear", "cubic")),
        *(plane(interp, side - trim, degrees) for interp in ("linear", "keys", "cubic")),
        rotate("lanczos", edge // 2 - trim, degrees),
        respace("lanczos", edge - trim, slices // 2 - trim),
        *(warp(kind, edge - trim) for kind in ("field", "bspline")),
        labels(edge // 2 - trim),
        series("linear", trim, degrees),
    ]
