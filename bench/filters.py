"""The filters, and the argmax of enlarged scores."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import peers
import voxwarp as vw
from places import Place
from timing import Contender

CLASSES = 32


@dataclass(frozen=True)
class Filter:
    name: str
    dtype: str
    edge: int
    width: int = 0  # the window, the sigma or the factor
    operator: str = "sobel"  # that of the peers: ITK's, or else SciPy's

    @property
    def title(self) -> str:
        return f"{self.name} {self.width or ''}".strip()

    @property
    def interp(self) -> str:
        return "label" if self.name == "argmax" else ""

    def voxels(self) -> np.ndarray:
        return noise((CLASSES,) * (self.name == "argmax") + (self.edge,) * 3, self.dtype)

    def compared(self, voxels: np.ndarray) -> np.ndarray:
        """Some values or magnitudes, away from the edges, where the tools differ."""
        inner = (slice(16, -16, 3),) * 3
        return (voxels[..., -1] if voxels.ndim == 4 else voxels)[inner].astype("f8")

    def tolerance(self, peer: str) -> float:
        """SciPy truncates a mean after each axis, and ITK's Gaussian is a recursive likeness."""
        gaussian = 2 if peer == "SimpleITK" else 0.01
        return {"sobel": 0.2, "mean": 4, "gaussian": gaussian, "shrink": 1, "argmax": 0}[self.name]

    def bytes_moved(self) -> float:
        per_voxel = {"sobel": 20, "shrink": 1.001, "argmax": 4 * CLASSES + 8}
        return self.edge**3 * per_voxel.get(self.name, 2 * np.dtype(self.dtype).itemsize)


@functools.lru_cache(maxsize=1)
def noise(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    random = np.random.default_rng(8)
    if dtype == "uint8":
        return np.frombuffer(bytearray(random.bytes(math.prod(shape))), dtype).reshape(shape)
    return random.random(shape, "f4") * 1000


def workloads(large: bool, trim: int) -> list[Filter]:
    edge = (512 if large else 256) - trim
    return [
        Filter("sobel", "float32", edge, operator="sobel121" if large else "sobel"),
        *(Filter("mean", "uint8", edge, window) for window in (3, 31)),
        Filter("gaussian", "float32", edge, 2),
        Filter("shrink", "uint8", (1000 if large else 500) - trim, 10),
        Filter("argmax", "float32", (160 if large else 96) - trim),
    ]


def native(job: Filter, place: Place) -> Contender:
    voxels = place.asarray(job.voxels())
    function, *arguments = {
        "sobel": (vw.gradient, job.operator, "both"),
        "mean": (vw.mean, job.width),
        "gaussian": (vw.gaussian, job.width),
        "shrink": (vw.shrink, job.width),
        "argmax": (vw.resize_argmax, 2 * job.edge),
    }[job.name]
    return place.contender(lambda: function(voxels, *arguments, device=place.device))


def like_scipy(job: Filter, ndimage: Any, module: Any) -> Callable[[], Any] | None:
    voxels = module.asarray(job.voxels())

    def sobel() -> Any:
        z, y, x = (ndimage.sobel(voxels, axis) for axis in range(3))
        return module.stack([z, y, x, module.sqrt(x * x + y * y + z * z)], -1)

    def argmax() -> Any:
        enlarge = functools.partial(ndimage.zoom, zoom=2, order=1, mode="nearest", grid_mode=True)
        return module.stack([enlarge(scores) for scores in voxels]).argmax(0)

    return {
        "sobel": sobel if job.operator == "sobel121" else None,
        "mean": lambda: ndimage.uniform_filter(voxels, job.width),
        "gaussian": lambda: ndimage.gaussian_filter(voxels, job.width),
        "argmax": argmax,
    }.get(job.name)


def scipy(job: Filter) -> Contender | None:
    from scipy import ndimage

    start = like_scipy(job, ndimage, np)
    return start and Contender(start)


def cupyx(job: Filter) -> Contender | None:
    import cupy
    from cupyx.scipy import ndimage

    start = like_scipy(job, ndimage, cupy)
    return start and peers.on_cupy(start)


def simpleitk(job: Filter) -> Contender | None:
    import SimpleITK as sitk

    if job.name == "argmax":
        return None
    image, mean = sitk.GetImageFromArray(job.voxels()), sitk.Mean if job.width < 5 else sitk.BoxMean
    start = {
        "sobel": lambda: sitk.SobelEdgeDetection(image),
        "mean": lambda: mean(image, [job.width // 2] * 3),
        "gaussian": lambda: sitk.SmoothingRecursiveGaussian(image, job.width),
        "shrink": lambda: sitk.BinShrink(image, [job.width] * 3),
    }[job.name]
    return Contender(start, sitk.GetArrayFromImage)


def pytorch(job: Filter, device: str = "cpu") -> Contender | None:
    import torch
    from torch.nn import functional

    if job.name not in ("shrink", "argmax"):
        return None
    batch = torch.from_numpy(job.voxels()).to(device)[None]

    def start() -> Any:
        if job.name == "shrink":
            return functional.avg_pool3d(batch.float(), job.width)[0].round_().byte()
        return functional.interpolate(batch, scale_factor=2, mode="trilinear")[0].argmax(0)

    return peers.on_pytorch(start, device)


ON_CPU = {"SimpleITK": simpleitk, "SciPy": scipy, "PyTorch": pytorch}
ON_GPU = {"CuPy": cupyx, "PyTorch": functools.partial(pytorch, device="cuda")}
