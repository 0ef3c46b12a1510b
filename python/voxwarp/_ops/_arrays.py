"""The operations on bare arrays, which list axes in the array's own order."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._core import _checks, _engine, _missing, _repeats, _spatial
from .._core._engine import Job, Side, side_of
from .._core._frameworks import TYPE_CODES, Array, needs_double, type_name
from .._core._names import ALIGNMENTS
from .._core._repeats import repeatable
from .._core._settings import (
    Fill,
    InterpOptions,
    Names,
    Nodata,
    RunOptions,
    Settings,
    refuse_unknown,
    settings,
)
from .._core._spatial import Axes, Outline
from . import _values
from ._gradients import differentiable
from ._input import Input, bare

if TYPE_CHECKING:
    from .._native import Grid


def _full_shape(a: Array, side: Side, spatial: Sequence[int]) -> tuple[int, ...]:
    sizes = list(spatial)
    for axis in side.batch:
        sizes.insert(axis, a.shape[axis])
    return tuple(sizes)


def index_matrix(rows: list[list[float]]) -> tuple[float, ...]:
    """The rows of [M | t] in the array's order, as the library takes them."""
    flat: list[float] = []
    for row in reversed(rows):
        flat += row[-2::-1]
        flat.append(row[-1])
    return tuple(flat)


def rows_of(
    a: Outline, side: Side, matrix: ArrayLike, offset: ArrayLike | None
) -> list[list[float]]:
    """[M | t], from any of the forms that `affine` takes."""
    ndim, linear = len(side.spatial), _checks.numbers(matrix, "matrix")
    if whole := _checks.affine_rows(linear, ndim):
        if offset is not None:
            raise ValueError("matrix holds an offset already, so offset must be left out")
        return whole
    if linear.shape == (ndim, ndim):
        rows: list[list[float]] = linear.tolist()
        # Such a matrix also reads as a homogeneous one in 2D, which holds an offset.
        if offset is None and rows[-1] == [0, 0, 1] and (rows[0][2] or rows[1][2]):
            _spatial.refuse_colours(a, side, "give an offset for each axis")
    elif linear.shape in ((), (ndim,)):
        if not linear.shape and linear != 1:
            _spatial.refuse_colours(a, side, "give matrix a value for each axis")
        rows = (np.eye(ndim) * linear).tolist()
    else:
        raise ValueError(
            f"matrix has the shape {linear.shape}, but a has {ndim} spatial axes"
            + _spatial.channel_advice(side, len(linear))
        )
    if offset is None:
        return [[*row, 0.0] for row in rows]
    for axis, shift in enumerate(_spatial.per_axis(a, side, offset, "offset", _checks.number, 0)):
        rows[axis].append(shift)
    return rows


def affine_job(
    source: Input,
    matrix: ArrayLike,
    offset: ArrayLike | None,
    shape: int | Sequence[int] | None,
    interp: Names | None,
    antialias: bool | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    nodata: Nodata,
    options: Mapping[str, Any],
) -> Job:
    a, side, ndim = source.array, source.side, source.ndim
    antialias = False if antialias is None else antialias
    how = settings(
        ndim, interp, boundary, fill, device, options, antialias=antialias, nodata=nodata
    )
    outline = Outline(a.shape, a.ndim, a.dtype)

    def positions(matrix: ArrayLike, offset: ArrayLike | None) -> tuple[tuple[float, ...], None]:
        return index_matrix(rows_of(outline, side, matrix, offset)), None

    _repeats.note_positions(positions)
    rows, _ = positions(matrix, offset)
    if shape is None:
        full_shape = tuple(a.shape)
    else:
        full_shape = _full_shape(a, side, source.per_axis(shape, "shape", _checks.integer))
    job = Job(_engine.RESAMPLE, how, side, side, full_shape, rows)
    return _values.describe_job(job, source, options, False)


@repeatable("matrix", "offset")
@differentiable
def affine(
    a: Array,
    matrix: ArrayLike,
    offset: ArrayLike | None = None,
    shape: int | Sequence[int] | None = None,
    *,
    interp: Names | None = None,
    antialias: bool | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Array | None = None,
    **options: Unpack[InterpOptions],
) -> Array:
    """Samples `a` at `matrix @ output index + offset`.

    If `a` is a PyTorch tensor, gradients reach it, `matrix` and `offset`.

    Args:
        a: A NumPy, PyTorch, CuPy, JAX or Dask array of 1 to 3 spatial axes. The result is of its
            kind, and that of a Dask array is lazy.
        matrix: n x n, its diagonal, or [matrix | offset] with or without a last row of 0, ..., 1.
        offset: One number, or one for each axis. Default: 0.
        shape: Of the result's spatial axes. Default: that of `out`, or else of `a`.
        interp: "nearest", "linear", "cubic", "bspline2" to "bspline5", "lanczos", "hamming",
            "cosine", "welch", "blackman" or "gaussian"; or one for each axis. For label maps,
            "label" or "label-gaussian". Default: "linear", or "label" if `labels` is True.
        antialias: Widens the kernel along each axis by the factor by which that shrinks.
        boundary: "fill", "clamp", "mirror", "reflect", "wrap" or "constant"; or one for each axis.
        fill: The value outside, under "fill" and "constant", or "min" for the least of `a`.
            Default: with missing data the outside is missing too, and else 0.
        dtype: Of the result. Default: that of `out`, or else of `a`.
        out: Where to put the result. It may overlap `a`.
        device: "auto", "cpu", "cuda[:N]" or "opencl[:N]". An array on a GPU is processed there.
        channel_axis: An axis of `a` that is not spatial, such as RGB, or several, as (0, 1) for a
            batch. Without it, one number is not spread over a first or last axis that may hold
            colours.
        nodata: The value, or NaN, of voxels that are missing. They have no effect on the result,
            which is itself missing where less than `min_weight` (0.5) of its linear weights are
            valid: NaN, or in an integer type `nodata` or else `fill`.
        mask: 0 where voxels are missing. It has the shape of `a`, or of its spatial axes. The
            masked values of a NumPy masked array are missing too.
        options: labels, ties, alpha, kernel_radius, kernel_sigma, kernel_alpha, kernel_a, clip,
            extrapolate, min_weight, precision, rounding, no_prefilter, threads, max_memory and
            max_device_memory.
    """
    source = Input(bare(a, "a"), channel_axis)
    if shape is None and out is not None and getattr(out, "ndim", None) == source.array.ndim:
        shape = [out.shape[axis] for axis in source.side.spatial[::-1]]
    job = affine_job(
        source, matrix, offset, shape, interp, antialias, boundary, fill, device, nodata, options
    )
    return source.run(job, mask, dtype, out)


@functools.lru_cache(maxsize=64)
def unit_grid(size: tuple[int, ...]) -> Grid:
    ndim = len(size)
    identity = tuple([float(i % (ndim + 1) == 0) for i in range(ndim * ndim)])
    return size, (1.0,) * ndim, (0.0,) * ndim, identity, 0.0


def resizing(a: Array, side: Side, shape: Sequence[int], align: str, how: Settings) -> Job:
    """The job that gives the spatial axes that shape, which is in the array's order."""
    alignment = _checks.choice(align, "align", ALIGNMENTS)
    full_shape = _full_shape(a, side, shape)
    old, new = (tuple([each[axis] for axis in side.spatial]) for each in (a.shape, full_shape))
    target = Side(side.spatial, side.batch)
    if all(old) and all(new):
        target.grid = _native.derive_grid(unit_grid(old), {"size": new, "align": alignment})
    return Job(_engine.RESAMPLE, how, side, target, full_shape)


def resize_job(
    source: Input,
    shape: int | Sequence[int],
    align: str,
    antialias: bool | None,
    interp: Names | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    nodata: Nodata,
    options: Mapping[str, Any],
) -> Job:
    how = settings(
        source.ndim, interp, boundary, fill, device, options, antialias=antialias, nodata=nodata
    )
    sizes = source.per_axis(shape, "shape", _checks.integer)
    job = resizing(source.array, source.side, sizes, align, how)
    return _values.describe_job(job, source, options, False)


@repeatable()
@differentiable
def resize(
    a: Array,
    shape: int | Sequence[int],
    align: str = "faces",
    antialias: bool | None = None,
    *,
    interp: Names | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Array | None = None,
    **options: Unpack[InterpOptions],
) -> Array:
    """Gives the spatial axes of `a` a new `shape`.

    `align` says what stays in place: the outer "faces" (PyTorch's `align_corners=False`), the end
    voxels' "centers" (`True`), or the first voxel's, the "origin".

    Without `interp`, an axis that shrinks more than 2 times is antialiased, unless `antialias` is
    False. The rest is as for `affine`.
    """
    source = Input(bare(a, "a"), channel_axis)
    job = resize_job(
        source, shape, align, antialias, interp, boundary, fill, device, nodata, options
    )
    return source.run(job, mask, dtype, out)


@repeatable()
def resize_argmax(
    scores: Array,
    shape: int | Sequence[int],
    align: str = "faces",
    *,
    interp: Names = "linear",
    round_to: Any = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    **options: Unpack[RunOptions],
) -> Array:
    """The class whose score is highest once `resize` has given it that `shape`.

    Only the labels are allocated. The first of equal scores wins, as does the first NaN.

    Args:
        scores: Of the shape (classes, z, y, x), or with fewer spatial axes.
        interp: "linear" or "nearest"; or one for each axis.
        round_to: "float16" or "bfloat16", to compare the scores as an array of that type would
            hold them. Default: they are not rounded.
        dtype: An integer type. Default: that of `out`, or the smallest unsigned one that will do.

    The rest is as for `resize`.
    """
    a = _missing.voxels_of(bare(scores, "scores"), "scores")
    refuse_unknown(options, RunOptions)
    if not 2 <= a.ndim <= 4:
        raise ValueError(
            f"scores has {a.ndim} axes; it needs one of classes, and then 1 to 3 spatial ones"
        )
    source, ndim = Input(scores, 0, lambda *_: a), a.ndim - 1
    score_type = 0 if round_to is None else TYPE_CODES[type_name(round_to, "round_to")]
    how = settings(ndim, interp, "clamp", 0, device, options)
    how = how.replace(argmax=True, score_type=score_type)
    smallest = np.min_scalar_type(max(a.shape[0] - 1, 0))
    if (dtype := _missing.result_type(smallest, dtype, out)) == "bool" and a.shape[0] > 2:
        raise ValueError(f"the labels of {a.shape[0]} classes cannot be bool")
    job = resizing(a, source.side, source.per_axis(shape, "shape", _checks.integer), align, how)
    job.target = Side(side_of(ndim).spatial, (), job.target.grid)
    job.shape, job.roles = job.shape[1:], (-1, 0)
    return source.run(job, None, dtype, out)


@repeatable()
def spline_coefficients(
    a: Array,
    order: int | Sequence[int] = 3,
    *,
    boundary: Names = "fill",
    fill: float = 0,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    **options: Unpack[RunOptions],
) -> Array:
    """The coefficients of the B-spline of that order (0 to 5) through `a`.

    Sampling them with `no_prefilter=True` gives what sampling `a` does, without the prefilter's
    cost; under "clamp" and "constant", only away from the edges. They are float32 for floats of up
    to 32 bits and integers of up to 16, and else float64. The rest is as for `affine`.
    """
    source = Input(bare(a, "a"), channel_axis)
    a, side, ndim = source.array, source.side, source.ndim
    refuse_unknown(options, RunOptions)
    orders = source.per_axis(order, "order", _checks.integer)
    if max(orders) > 5:
        raise ValueError(f"order must be from 0 to 5, not {order}")
    if dtype is None and out is None:
        dtype = "float64" if needs_double(type_name(a.dtype, "a")) else "float32"
    how = settings(ndim, [f"bspline{n}" for n in orders], boundary, fill, device, options)
    return source.run(Job(_engine.COEFFICIENTS, how, side, side, tuple(a.shape)), None, dtype, out)
