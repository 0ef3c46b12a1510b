"""Any job of voxwarp's, in a few plain values, and the data that it works on."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import voxwarp as vw
from workloads import Workload, blobs, plane, rotation

WARPS = "field", "bspline"
INTERPOLATING = "resize", "affine", *WARPS, "sample"
FILTERS = "gaussian", "mean", "gradient", "shrink", "prefilter"
ON_WARPS = "compose", "jacobian"
VOTES = "label", "label-gaussian"
NODATA = 0  # no voxel holds this unless it is missing
CACHE_LINE = 64


@dataclass(frozen=True)
class Job:
    """Its array has the axes (frames, channels, *shape) or (frames, *shape, channels), less those
    whose count is 0. Each index along the frames and channels is a plane."""

    operation: str  # "argmax", or one of INTERPOLATING, FILTERS and ON_WARPS
    shape: tuple[int, ...]
    dtype: str = "float32"
    method: str = ""  # the interpolator, the gradient's operator, the reduction or the warp
    new_shape: tuple[int, ...] = ()  # of the output or of the points, if that is not `shape`
    width: float = 0  # the sigma, the window or the factor
    antialias: bool = False
    magnitude: bool = False
    degrees: float = 0
    about: tuple[int, ...] = (1, 2, 3)
    view: float = 1  # the output's extent over the input's, so above 1 it holds padding
    boundary: str = ""
    missing: str = ""  # "one NaN", "nodata" or "mask"
    frames: int = 0
    channels: int = 0
    channel_axis: str = "last"  # "first", "last", or "unnamed" for a last one taken as spatial
    order: str = "C"  # "C", "Fortran" or "strided"
    front_end: str = "Python"

    @property
    def title(self) -> str:
        sizes = " to ".join(
            "x".join(map(str, each)) for each in (self.shape, self.new_shape) if each
        )
        is_turned = self.degrees and self.ndim > 1
        parts = [
            " ".join(filter(None, [self.operation, self.method, self.width and f"{self.width:g}"])),
            f"{self.dtype} {sizes}",
            self.antialias and "antialiased",
            self.magnitude and "magnitude",
            is_turned and f"{self.degrees:g} deg" + f" about {self.about}" * (self.ndim == 3),
            self.view != 1 and f"view {self.view:g}",
            self.boundary,
            self.missing,
            self.frames and f"{self.frames} frames",
            self.channels and f"{self.channels} channels {self.channel_axis}",
            self.order != "C" and self.order,
            self.front_end != "Python" and f"via {self.front_end}",
        ]
        return ", ".join(filter(None, parts))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def planes(self) -> int:
        return max(self.frames, 1) * max(self.channels, 1)

    @property
    def has_channels_last(self) -> bool:
        return bool(self.channels) and self.channel_axis != "first"

    @property
    def leading(self) -> tuple[int, ...]:
        """The lengths of the axes before the spatial ones."""
        return tuple(filter(None, [self.frames, self.channels * (not self.has_channels_last)]))

    @property
    def trailing(self) -> tuple[int, ...]:
        return (self.channels,) * self.has_channels_last

    @property
    def layout(self) -> str:
        first = "t" * bool(self.frames) + "c" * bool(self.channels and not self.trailing)
        return first + "zyx"[-self.ndim :] + "c" * self.has_channels_last

    @property
    def output_shape(self) -> tuple[int, ...]:
        if self.operation == "shrink":
            return tuple(n // int(self.width) for n in self.shape)
        return self.new_shape or self.shape

    @property
    def geometry(self) -> Workload:
        turn = np.eye(1)
        if self.ndim > 1:
            flat = plane("", 1, self.degrees).matrix
            turn = rotation(self.degrees, self.about) if self.ndim == 3 else flat
        swaps_axes = np.allclose(turn, turn.round())
        turn = turn.round() if swaps_axes else turn
        extent = np.abs(turn.T) @ self.shape if swaps_axes else self.shape
        matrix = turn * (self.view * np.divide(extent, self.output_shape))
        warp = next((each for each in (self.operation, self.method) if each in WARPS), None)
        return Workload("", self.method, self.dtype, self.shape, self.output_shape, matrix, warp)

    def twin(self) -> "Job":
        """The tuned form of this job: about as many values in one plane, in C order and in the
        float of its precision, with the default boundary and nothing missing."""
        is_argmax = self.operation == "argmax"
        planes = 1 if is_argmax else self.planes

        def grown(shape: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(round(n * planes ** (1 / len(shape))) for n in shape)

        return replace(
            self,
            shape=grown(self.shape),
            new_shape=grown(self.new_shape),
            dtype=self.dtype if self.holds_labels else np.result_type(self.dtype, "f4").name,
            boundary="",
            missing="",
            frames=0,
            channels=self.channels * is_argmax,
            order="C",
            front_end=self.front_end if self.front_end in ("command", "C") else "Python",
        )

    @property
    def holds_labels(self) -> bool:
        return self.method in (*VOTES, "mode")

    def voxels(self, asarray: Callable[[np.ndarray], Any] = np.asarray) -> Any:
        """`asarray` puts them on their device."""
        values = stored_voxels(self)
        return asarray(values)[..., ::2] if self.order == "strided" else asarray(values)

    def mask(self) -> np.ndarray:
        """True but for a box that takes a tenth of each axis."""
        valid = np.ones(self.shape, bool)
        valid[tuple(slice(n // 4, n // 4 + n // 10 + 1) for n in self.shape)] = False
        return valid

    def points(self) -> np.ndarray:
        shares = np.random.default_rng(1).random((*self.new_shape, self.ndim), "f4")
        return shares * (np.array(self.shape, "f4") - 1)

    def split(self, voxels: Any) -> list[Any]:
        """Views of the planes."""
        ends = [(c,) for c in range(self.channels)] if self.trailing else [()]
        return [voxels[*first, ..., *end] for first in np.ndindex(self.leading) for end in ends]

    def last_plane(self, result: np.ndarray) -> np.ndarray:
        """Of vectors, the last component."""
        if self.operation == "argmax":
            return result
        is_vector = self.operation in ("gradient", "compose") and not self.magnitude
        return result[*[-1] * len(self.leading), ..., *[-1] * (len(self.trailing) + is_vector)]

    def compared(self, last_plane: np.ndarray) -> np.ndarray:
        """Some thousands of values whose taps lie inside, since the tools differ at the edges."""
        if self.operation == "sample":
            inside = np.abs(self.points()[:8000] / np.subtract(self.shape, 1) - 0.5) < 0.25
            return last_plane[:8000][inside.all(axis=1)].astype("f8")
        share = min(self.shape) / max(self.shape) if self.degrees else 1
        reaches = [int(n * share / max(self.view, 1) / 8) for n in last_plane.shape]
        count = round(8000 ** (1 / self.ndim))
        middle = tuple(
            slice(n // 2 - reach, n // 2 + reach + 1, 2 * reach // count + 1)
            for n, reach in zip(last_plane.shape, reaches, strict=True)
        )
        values = last_plane[middle].astype("f8")
        if self.method != "nearest" or self.operation not in ("resize", "affine", "argmax"):
            return values
        # The tools also differ in which of two voxels is nearest to the point halfway between.
        at = np.moveaxis(np.mgrid[middle], 0, -1) @ self.geometry.matrix.T + self.geometry.offset
        return values[(np.abs(at % 1 - 0.5) > 0.01).all(axis=-1)]

    def bytes_moved(self) -> float:
        """The least that must be read and written."""
        size, outputs = np.dtype(self.dtype).itemsize, math.prod(self.output_shape)
        read, written = math.prod(self.shape) * size, outputs * size
        if self.operation in INTERPOLATING and not self.antialias:
            read = min(read, outputs * CACHE_LINE)
        if self.operation == "gradient":
            written = outputs * (8 if self.dtype == "float64" else 4)
            written *= 1 if self.magnitude else self.ndim
        if self.operation == "prefilter":
            written = outputs * np.result_type(self.dtype, "f4").itemsize
        if self.operation == "argmax":
            written = outputs / self.planes
        if self.operation in ON_WARPS:
            read = self.ndim * written * (self.method == "field")
            written *= self.ndim if self.operation == "compose" else 1
        positions = 4 * self.ndim * outputs * (self.operation in ("field", "sample"))
        mask = math.prod(self.shape) * (self.missing == "mask")
        return (read + written) * self.planes + positions + mask


@functools.lru_cache(maxsize=1)
def stored_voxels(job: Job) -> np.ndarray:
    """Labels, or noise on stripes from 10 to 123, which every type holds and no blur flattens."""
    shape, ones = job.leading + job.shape + job.trailing, (1,) * len(job.trailing)
    if job.holds_labels:
        coarse = blobs(tuple(n // 8 + 2 for n in job.shape))
        labels = vw.resize(coarse, job.shape, interp="label", device="cpu")
        values = np.broadcast_to(labels.reshape(job.shape + ones), shape)
    else:
        values = np.random.default_rng(0).integers(10, 74, shape, "u1")
        stripes = np.linspace(0, 10, job.shape[-1], False, dtype="f4").astype("u1") % 2 * 50
        values += stripes.reshape(-1, *ones)
    values = values.astype(job.dtype, "F" if job.order == "Fortran" else "C")
    if job.missing == "one NaN":
        values[tuple(n // 3 for n in shape)] = np.nan
    if job.missing == "nodata":
        np.copyto(values, NODATA, where=~job.mask().reshape(job.shape + ones))
    return values.repeat(2, -1) if job.order == "strided" else values
