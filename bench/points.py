"""Values at points, through a Sampler. Peers are prefiltered too, and get points as they like."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import peers
import voxwarp as vw
from places import Place
from timing import Contender
from workloads import ORDERS, noise, rotate

CHECKED = 1 << 17  # the first points, among which results are compared


@dataclass(frozen=True)
class Points:
    """`side` cubed float32 points in float32 noise. All is in NumPy's order."""

    name: str
    interp: str
    shape: tuple[int, ...]
    side: int
    channels: int = 0
    rectilinear: bool = False
    degrees: float | None = None  # the points are those of a rotation, not random

    @property
    def title(self) -> str:
        return f"{self.name} {self.interp}"

    def voxels(self) -> np.ndarray:
        return noise((*self.shape, self.channels) if self.channels else self.shape, "float32")

    def axes(self) -> list[np.ndarray]:
        """They start at 0. A rectilinear grid's cells are from 0.4 to 1.6 wide."""
        if not self.rectilinear:
            return [np.arange(n, dtype="f4") for n in self.shape]
        random = np.random.default_rng(4)
        return [np.cumsum([0, *random.uniform(0.4, 1.6, n - 1)], dtype="f4") for n in self.shape]

    def ends(self) -> np.ndarray:
        return np.array([nodes[-1] for nodes in self.axes()])

    def points(self) -> np.ndarray:
        return _points(self.side, tuple(self.ends()), self.degrees)

    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.points().T)

    def compared(self, values: np.ndarray) -> np.ndarray:
        """Peers differ at the edges."""
        central = (np.abs(self.points()[:CHECKED] / self.ends() - 0.5) < 0.2).all(axis=1)
        return values[:CHECKED][central]

    def tolerance(self, peer: str) -> float:
        """OpenCV's positions have 5 fraction bits."""
        return 70 if peer == "OpenCV" else 5

    def bytes_moved(self) -> int:
        return self.voxels().nbytes + self.points().nbytes + 4 * self.side**3 * (self.channels or 1)


@functools.lru_cache(maxsize=2)
def _points(side: int, ends: tuple[float, ...], degrees: float | None) -> np.ndarray:
    if degrees is None:
        return np.random.default_rng(5).random((side**3, len(ends)), "f4") * np.float32(ends)
    centred = np.indices((side,) * 3, "f4").reshape(3, -1).T - (side - 1) / 2
    turn = rotate("linear", side, degrees).matrix.astype("f4")
    return np.ascontiguousarray(centred @ turn.T + np.float32(ends) / 2)


def sizes(large: bool, trim: int) -> tuple[int, int]:
    """The volume's edge, and the cube root of the number of points."""
    edge = 256 - trim
    return edge, edge if large else edge // 2


def workloads(large: bool, trim: int) -> list[Points]:
    edge, side = sizes(large, trim)
    return [
        *(Points("points", interp, (edge,) * 3, side) for interp in ("linear", "cubic")),
        Points("rectilinear", "linear", (edge,) * 3, side, rectilinear=True),
        Points("points 2D", "linear", (16 * edge,) * 2, side),
        Points("points 1D", "cubic", (edge**2,), side),
    ]


def native(job: Points, place: Place, voxels: Any = None, **options: Any) -> Contender:
    sampler = vw.Sampler(
        place.asarray(job.voxels() if voxels is None else voxels),
        job.interp,
        job.axes() if job.rectilinear else None,
        channel_axis=-1 if job.channels else None,
        device=place.device,
        **options,
    )
    return place.contender(functools.partial(sampler, place.asarray(job.points())))


def like_scipy(job: Points, ndimage: Any, interpolate: Any, asarray: Any) -> Callable[[], Any]:
    voxels, order = asarray(job.voxels()), ORDERS[job.interp]
    if job.rectilinear:
        axes = tuple(map(asarray, job.axes()))
        grid = interpolate.RegularGridInterpolator(axes, voxels, bounds_error=False)
        return functools.partial(grid, asarray(job.points()))
    if order > 1:
        voxels = asarray(vw.spline_coefficients(job.voxels(), order))  # CuPy's fails on a long axis
    columns = asarray(job.columns())
    return lambda: ndimage.map_coordinates(voxels, columns, order=order, prefilter=False)


def scipy(job: Points) -> Contender:
    from scipy import interpolate, ndimage

    return Contender(like_scipy(job, ndimage, interpolate, np.asarray))


def cupyx(job: Points) -> Contender:
    import cupy
    from cupyx.scipy import interpolate, ndimage

    return peers.on_cupy(like_scipy(job, ndimage, interpolate, cupy.asarray))


def pytorch(job: Points, device: str = "cpu") -> Contender | None:
    import torch

    if job.interp != "linear" or job.rectilinear:
        return None
    voxels = torch.from_numpy(job.voxels()).to(device)[None, None]
    shares = np.ascontiguousarray((2 * job.points() / job.ends() - 1)[:, ::-1])
    grid = torch.from_numpy(shares).to(device)[(None,) * len(job.shape)]
    return peers.on_pytorch(
        lambda: torch.nn.functional.grid_sample(voxels, grid, align_corners=True).ravel(), device
    )


def jax(job: Points) -> Contender | None:
    import jax
    from jax.scipy import interpolate, ndimage

    if job.interp != "linear":
        return None
    axes = tuple(map(jax.numpy.asarray, job.axes()))

    @jax.jit
    def sample(voxels: Any, columns: Any) -> Any:
        if job.rectilinear:
            return interpolate.RegularGridInterpolator(axes, voxels)(columns.T)
        return ndimage.map_coordinates(voxels, list(columns), 1)

    arguments = [jax.numpy.asarray(each) for each in (job.voxels(), job.columns())]
    return Contender(lambda: sample(*arguments), wait=jax.block_until_ready)


def opencv(job: Points) -> Contender | None:
    import cv2

    if len(job.shape) != 2 or job.interp != "linear":
        return None
    voxels, (y, x) = job.voxels(), job.columns().reshape(2, job.side, -1)
    return Contender(lambda: cv2.remap(voxels, x, y, cv2.INTER_LINEAR).ravel())


def interpn(job: Points) -> Contender:
    """Its B-spline is a class that needs pydantic."""
    import interpn

    voxels, columns, axes = job.voxels(), list(job.columns()), job.axes()
    if job.interp == "linear":
        kind = "rectilinear" if job.rectilinear else "regular"
        return Contender(lambda: interpn.interpn(columns, axes, voxels, grid_kind=kind))
    from interpn.multibspline_regular import MultiBsplineRegular

    ones = np.ones(voxels.ndim, "f4")
    spline = MultiBsplineRegular.new(list(job.shape), 0 * ones, ones, voxels.ravel())
    return Contender(lambda: spline.eval(columns))


ON_CPU = {"SciPy": scipy, "PyTorch": pytorch, "JAX": jax, "OpenCV": opencv, "interpn": interpn}
ON_GPU = {"CuPy": cupyx, "PyTorch": functools.partial(pytorch, device="cuda"), "JAX": jax}
