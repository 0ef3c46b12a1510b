"""The filters. Each takes an image, whose axes it lists x, y, z, or a bare array, in its order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from .. import _native
from .._core import _checks, _engine, _missing, _spatial
from .._core._engine import Job, Side
from .._core._frameworks import Array, type_name
from .._core._image import Image, Lengths, roles_of_layout
from .._core._metadata import Change
from .._core._names import NAMES
from .._core._repeats import repeatable
from .._core._settings import (
    Fill,
    Names,
    Nodata,
    RunOptions,
    SmoothOptions,
    refuse_unknown,
    settings,
)
from .._core._spatial import Axes
from . import _values
from ._arrays import unit_grid
from ._input import Input

REMAINDERS = {"drop": False, "keep": True}

T = TypeVar("T")
Filter = tuple[str, dict[str, Any]]  # its name, and the checked options that only it has


def _for_xyz(
    source: Input, value: Any, name: str, read: Callable[[Any, str], T], idle: T
) -> tuple[T, ...]:
    values = source.per_axis(value, name, read, idle)
    return values if source.image else values[::-1]


def filter_job(
    source: Input,
    chosen: Filter,
    boundary: Names | None,
    fill: Fill,
    device: str | None,
    nodata: Nodata,
    options: Mapping[str, Any],
) -> Job:
    refuse_unknown(options, SmoothOptions)
    _engine.refuse_empty(source.array)
    name, own = chosen
    blends = name != "shrink" or own["reduce"] == NAMES["reduction"]["mean"]
    _values.apply_palette(source, options, blends)
    side, shape, image = source.side, list(source.array.shape), source.image
    grid = side.grid or unit_grid(tuple([shape[axis] for axis in side.spatial]))
    if name == "shrink":
        grid = _native.shrunk_grid(grid, own["window"], own["keep_remainder"])
        for axis, size in zip(side.spatial, grid[0], strict=True):
            shape[axis] = size
    how = settings(
        source.ndim,
        None,
        boundary,
        fill,
        device,
        options,
        x_first=bool(image),
        nodata=nodata,
        is_filter=True,
    )
    job = Job(name, how.replace(**own), side, Side(side.spatial, side.batch, grid), tuple(shape))
    if image:
        change = Change.MEANING if name == "gradient" else Change.VALUES
        job.metadata = image._metadata.after(change)
    if name == "gradient":
        return job
    chooses_method = name == "shrink" and own["reduce"] is None
    return _values.describe_job(job, source, options, chooses_method, blends)


def _widen_components(job: Job, layout: str, length: int) -> None:
    """Makes room for that many values of each: along the components, or along a new last axis."""
    shape = list(job.shape)
    if "c" in layout:
        shape[layout.index("c")] *= length
        job.roles = roles_of_layout(layout)
    else:
        job.roles = _engine.longest(job.shape, job.source.batch), len(job.source.batch)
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
    if isinstance(boundary, str) and not source.image:
        _spatial.refuse_colours(source.array, source.side, "give boundary one name for each axis")
    own = {
        "stencil": _checks.choice(operator, "operator", NAMES["gradient_stencil"]),
        "output": _checks.choice(output, "output", NAMES["gradient_output"]),
        "physical": _checks.flag(physical, "physical"),
        "vector_axes": None if source.image else tuple(range(source.ndim))[::-1],
    }
    _values.refuse_stated_nodata(source, "gradient")
    job = filter_job(source, ("gradient", own), boundary, 0, device, None, options)
    if output != "magnitude":
        layout = source.image.layout if source.image else ""
        _widen_components(job, layout, source.ndim + (output == "both"))
    return job


def gradient_type(source: Input, dtype: Any, out: Array | None) -> str:
    usual = "float64" if type_name(source.array.dtype, "a") == "float64" else "float32"
    return _missing.result_type(usual, dtype, out)


@repeatable()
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
    channel_axis: Axes = None,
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
    job = gradient_job(source, operator, output, physical, boundary, device, options)
    return source.run(job, None, gradient_type(source, dtype, out), out)


def mean_filter(source: Input, window: int | Sequence[int]) -> Filter:
    return ("mean", {"window": _for_xyz(source, window, "window", _checks.count, 1)})


@repeatable()
def mean(
    a: Image | Array,
    window: int | Sequence[int],
    *,
    boundary: Names = "crop",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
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
    job = filter_job(source, chosen, boundary, fill, device, nodata, options)
    return source.run(job, mask, dtype, out)


def gaussian_filter(source: Input, sigma: Lengths) -> Filter:
    grid = source.side.grid
    read = _checks.length_in(grid[4], _checks.not_negative) if grid else _checks.not_negative
    return ("gaussian", {"sigma": _for_xyz(source, sigma, "sigma", read, 0)})


@repeatable()
def gaussian(
    a: Image | Array,
    sigma: Lengths,
    *,
    boundary: Names = "clamp",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """Blurs with SciPy's sampled Gaussian, whose radius is four sigmas.

    `sigma` is in an Image's unit, or is text that names one; for a bare array it is in voxels. 0
    leaves an axis alone. The rest is as for `mean`.
    """
    source = Input(a, channel_axis)
    chosen = gaussian_filter(source, sigma)
    job = filter_job(source, chosen, boundary, fill, device, nodata, options)
    return source.run(job, mask, dtype, out)


def shrink_filter(
    source: Input, factor: int | Sequence[int], reduce: str | None, remainder: str
) -> Filter:
    own = {
        "window": _for_xyz(source, factor, "factor", _checks.count, 1),
        "reduce": None if reduce is None else _checks.choice(reduce, "reduce", NAMES["reduction"]),
        "keep_remainder": _checks.choice(remainder, "remainder", REMAINDERS),
    }
    return ("shrink", own)


@repeatable()
def shrink(
    a: Image | Array,
    factor: int | Sequence[int],
    reduce: str | None = None,
    remainder: str = "drop",
    *,
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """One voxel for each block, at that block's centre.

    Args:
        factor: The voxels in a block along each axis.
        reduce: "mean", "min", "max", or "mode", the commonest value. Default: the mode for labels,
            and else the mean.
        remainder: "drop" or "keep" the partial blocks at the far edges.

    The rest is as for `affine`.
    """
    source = Input(a, channel_axis)
    chosen = shrink_filter(source, factor, reduce, remainder)
    job = filter_job(source, chosen, None, fill, device, nodata, options)
    return source.run(job, mask, dtype, out)
