"""The filters. Each takes an Image, whose axes it lists x, y, z, or a bare array, in its order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from . import _checks, _engine, _missing, _native
from ._arrays import spatial_side, unit_grid
from ._engine import Job, Side
from ._frameworks import Admit, Array, type_name
from ._image import Image, Lengths, grid_of, image_on, roles_of_layout, side_of_layout
from ._metadata import Change
from ._settings import Filter, Names, RunOptions, SmoothOptions, filter_settings, refuse_unknown

GRADIENT, MEAN, GAUSSIAN, SHRINK = range(1, 5)
OPERATORS = {"sobel": 0, "sobel121": 1, "central": 2}
OUTPUTS = {"vector": 0, "magnitude": 1, "both": 2}
REDUCTIONS = {"mean": 0, "min": 1, "max": 2, "mode": 3}
REMAINDERS = {"drop": False, "keep": True}

T = TypeVar("T")


class Input:
    """An Image or a bare array, and how a result becomes the same."""

    def __init__(
        self, a: Image | Array, channel_axis: int | None, admit: Admit = _missing.voxels_of
    ) -> None:
        self.image = a if isinstance(a, Image) else None
        self.given = a.array if isinstance(a, Image) else a
        self.array = admit(self.given, "a")
        _engine.refuse_empty(self.array)
        if self.image is None:
            self.side = spatial_side(self.array, channel_axis)
            self.grid = unit_grid(tuple([self.array.shape[axis] for axis in self.side.spatial]))
        elif channel_axis is None:
            self.grid = grid_of(self.image)
            self.side = side_of_layout(self.image.layout, self.grid)
        else:
            raise ValueError("channel_axis is for a bare array; an Image has a layout")
        self.ndim = len(self.side.spatial)

    def for_xyz(self, value: Any, name: str, read: Callable[[Any, str], T]) -> tuple[T, ...]:
        values = _checks.per_axis(value, name, self.ndim, read)
        return values if self.image else values[::-1]

    def job(
        self,
        chosen: Filter,
        boundary: Names | None,
        fill: float,
        device: str | None,
        nodata: float | None,
        options: Mapping[str, Any],
    ) -> Job:
        refuse_unknown(options, SmoothOptions)
        grid = _native.filtered_grid(chosen, self.grid) if chosen.kind == SHRINK else self.grid
        shape = list(self.array.shape)
        for axis, size in zip(self.side.spatial, grid[0], strict=True):
            shape[axis] = size
        how = filter_settings(self.ndim, boundary, fill, device, options, bool(self.image), nodata)
        target = Side(self.side.spatial, self.side.batch, grid)
        return Job(chosen, how, self.side, target, tuple(shape))

    def run(self, job: Job, mask: Image | Array | None, dtype: Any, out: Array | None) -> Any:
        if self.image:
            mask = _missing.in_layout(mask, self.image)
        result = _missing.run(job, self.given, self.array, mask, dtype, out)
        return self.wrap(result, job)

    def wrap(self, result: Array, job: Job) -> Any:
        if not self.image:
            return result
        is_gradient = isinstance(job.operation, Filter) and job.operation.kind == GRADIENT
        grid, change = (
            job.target.grid or self.grid,
            Change.MEANING if is_gradient else Change.VALUES,
        )
        layout = self.image.layout + "c" * (result.ndim - self.array.ndim)
        times = self.image.time_step, self.image.time_origin
        return image_on(grid, result, layout, times, self.image._metadata.after(change))


def _widen_components(job: Job, layout: str, length: int) -> None:
    """Makes room for that many values of each: along the components, or along a new last axis."""
    shape = list(job.shape)
    if "c" in layout:
        shape[layout.index("c")] *= length
        job.roles = roles_of_layout(layout)
    else:
        job.roles = 0 if job.source.batch else -1, len(job.source.batch)
        job.target.batch += (len(shape),)
        shape.append(length)
    job.shape = tuple(shape)


def gradient_job(
    source: Input,
    operator: str,
    output: str,
    physical: bool,
    boundary: Names,
    device: str | None,
    options: Mapping[str, Any],
) -> Job:
    refuse_unknown(options, RunOptions)
    chosen = Filter(
        GRADIENT,
        _checks.choice(operator, "operator", OPERATORS),
        _checks.choice(output, "output", OUTPUTS),
        _checks.flag(physical, "physical"),
        x_last=not source.image,
    )
    job = source.job(chosen, boundary, 0, device, None, options)
    if output != "magnitude":
        layout = source.image.layout if source.image else ""
        _widen_components(job, layout, source.ndim + (output == "both"))
    return job


def gradient_type(source: Input, dtype: Any, out: Array | None) -> str:
    usual = "float64" if type_name(source.array.dtype, "a") == "float64" else "float32"
    return _missing.result_type(usual, dtype, out)


def gradient(
    a: Image | Array,
    operator: str = "sobel",
    output: str = "vector",
    physical: bool = False,
    *,
    boundary: Names = "clamp",
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: int | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """The derivatives along each axis, or their magnitude.

    They lie along a new last axis: x, y, z for an Image, and in its own order for a bare array. An
    Image that has components gets those of each in turn.

    Args:
        operator: "sobel" (ITK's), "sobel121" (SciPy's) or "central". The first two are not
            normalised.
        output: "vector", "magnitude" (with no new axis), or "both" with the magnitude last.
        physical: Gives the change per unit of length, along the axes of the world.
        boundary: "clamp", "mirror", "reflect" or "wrap"; or one for each axis.
        dtype: Default: that of `out`, or else float32, or float64 for float64.

    The rest is as for `affine`.
    """
    source = Input(a, channel_axis)
    if _missing.is_masked_array(source.given) and source.given.mask.any():
        raise ValueError("the gradient takes no missing data; pass a.filled(value)")
    job = gradient_job(source, operator, output, physical, boundary, device, options)
    return source.run(job, None, gradient_type(source, dtype, out), out)


def mean_filter(source: Input, window: int | Sequence[int]) -> Filter:
    return Filter(MEAN, window=source.for_xyz(window, "window", _checks.count))


def mean(
    a: Image | Array,
    window: int | Sequence[int],
    *,
    boundary: Names = "crop",
    fill: float = 0,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """The mean of a window around each voxel. It takes as long with any, and is exact for integers.

    Args:
        window: Its voxels along each axis. An even one has one more before its centre than after.
        boundary: "crop" (only the voxels inside count), "clamp", "mirror", "reflect", "wrap" or
            "constant"; or one for each axis.

    The rest is as for `affine`.
    """
    source = Input(a, channel_axis)
    chosen = mean_filter(source, window)
    return source.run(source.job(chosen, boundary, fill, device, nodata, options), mask, dtype, out)


def _sigma(value: Any, name: str) -> float:
    found = _checks.number(value, name)
    if not 0 <= found < float("inf"):
        raise ValueError(f"{name} must be finite, and 0 or more, not {value!r}")
    return found


def gaussian_filter(source: Input, sigma: Lengths) -> Filter:
    read = _checks.length_in(source.grid[4], _sigma) if source.image else _sigma
    return Filter(GAUSSIAN, sigma=source.for_xyz(sigma, "sigma", read))


def gaussian(
    a: Image | Array,
    sigma: Lengths,
    *,
    boundary: Names = "clamp",
    fill: float = 0,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """Blurs with SciPy's sampled Gaussian, whose radius is four sigmas.

    `sigma` is in an Image's unit, or is text that names one; for a bare array it is in voxels. 0
    leaves an axis alone. The rest is as for `mean`.
    """
    source = Input(a, channel_axis)
    chosen = gaussian_filter(source, sigma)
    return source.run(source.job(chosen, boundary, fill, device, nodata, options), mask, dtype, out)


def shrink_filter(
    source: Input, factor: int | Sequence[int], reduce: str, remainder: str
) -> Filter:
    return Filter(
        SHRINK,
        window=source.for_xyz(factor, "factor", _checks.count),
        reduce=_checks.choice(reduce, "reduce", REDUCTIONS),
        keep_remainder=_checks.choice(remainder, "remainder", REMAINDERS),
    )


def shrink(
    a: Image | Array,
    factor: int | Sequence[int],
    reduce: str = "mean",
    remainder: str = "drop",
    *,
    fill: float = 0,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """One voxel for each block, at that block's centre.

    Args:
        factor: The voxels in a block along each axis.
        reduce: "mean", "min", "max", or "mode": the commonest value, and of equals the smallest.
        remainder: "drop" or "keep" the partial blocks at the far edges.

    The rest is as for `affine`.
    """
    source = Input(a, channel_axis)
    chosen = shrink_filter(source, factor, reduce, remainder)
    return source.run(source.job(chosen, None, fill, device, nodata, options), mask, dtype, out)
