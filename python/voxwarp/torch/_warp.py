"""Warping by a matrix and a field, in voxels and in the array's own order of axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import torch
from torch import Tensor

from .._core import _checks
from .._core._settings import Names
from . import _operators
from ._dispatch import is_constant
from ._kernels import is_single_on_host
from ._options import Sampling, WarpOptions, is_vote, sampling_of

_FIELD_KINDS = {"linear": "displacements", "bspline3": "coefficients"}


def spatial_axes(tensor: Tensor, name: str) -> int:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    ndim = tensor.ndim - 2
    if not 1 <= ndim <= 3:
        raise ValueError(
            f"{name} has the shape {tuple(tensor.shape)}, but must have items, channels and 1 to 3 "
            "spatial axes"
        )
    return ndim


def _length(value: Any, name: str) -> Any:
    """Turning a traced size into an int would fix it in the graph."""
    if isinstance(value, (int, torch.SymInt)) and value >= 0:
        return value
    return _checks.integer(value, name)


def _shape(shape: int | Sequence[int], ndim: int) -> Sequence[int]:
    listed: Any = shape
    if isinstance(shape, (int, torch.SymInt)):
        listed = (shape,) * ndim
    elif isinstance(shape, torch.Size):
        listed = tuple(shape)
    return _checks.per_axis(listed, "shape", ndim, _length)


def _wrong_positions(tensor: Any, name: str, source: Tensor, form: str) -> Exception:
    if not isinstance(tensor, Tensor):
        return TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    return ValueError(
        f"{name} has the shape {tuple(tensor.shape)}, but a batch of the shape "
        f"{tuple(source.shape)} takes ({source.shape[0]} or 1, {form})"
    )


def as_positions(tensor: Tensor, source: Tensor, sampling: Sampling) -> Tensor:
    """The image's type sets the precision, since NumPy's habit of float64 must not make a job on
    float32 many times slower."""
    dtype = tensor.dtype
    if dtype.is_floating_point and dtype is not torch.float64:
        return tensor
    if dtype.is_complex:
        raise TypeError(f"positions must be real numbers, not {dtype}")
    is_double = source.dtype is torch.float64 or sampling.precision == "double"
    return tensor.to(torch.float64 if is_double else torch.float32)


def _matrix(matrix: Tensor | None, source: Tensor, sampling: Sampling) -> Tensor | None:
    if matrix is None:
        return None
    ndim, sizes = source.ndim - 2, tuple(matrix.shape) if isinstance(matrix, Tensor) else ()
    if sizes[1:] != (ndim, ndim + 1) or not (sizes[0] == source.shape[0] or sizes[0] == 1):
        raise _wrong_positions(matrix, "matrix", source, f"{ndim}, {ndim + 1}")
    return matrix_beside(as_positions(matrix, source, sampling), source)


def matrix_beside(matrix: Tensor, source: Tensor) -> Tensor:
    if source.is_cpu or not matrix.is_cpu:
        return matrix
    if is_single_on_host(matrix) and is_constant(matrix):
        return matrix
    return matrix.to(source.device, non_blocking=True)


def _field(field: Tensor | None, source: Tensor, sampling: Sampling) -> Tensor | None:
    if field is None:
        return None
    ndim, sizes = source.ndim - 2, field.shape if isinstance(field, Tensor) else ()
    if (
        len(sizes) != ndim + 2
        or sizes[1] != ndim
        or not (sizes[0] == source.shape[0] or sizes[0] == 1)
    ):
        raise _wrong_positions(field, "field", source, f"{ndim}, and {ndim} spatial axes")
    return as_positions(field, source, sampling)


def _detached(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.detach()


def warp(
    input: Tensor,
    matrix: Tensor | None = None,
    field: Tensor | None = None,
    shape: int | Sequence[int] | None = None,
    *,
    interp: Names = "linear",
    boundary: Names = "fill",
    fill: float = 0,
    field_interp: str = "linear",
    **options: Unpack[WarpOptions],
) -> Tensor:
    """Gives each output voxel `o` the input's value at `matrix @ (o + field(o), 1)`.

    Gradients reach `input`, `matrix` and `field`, but not through a label vote or an integer
    result. A position that is not finite gives `fill`.

    Args:
        input: Of the shape (N, C, *S), with d = 1 to 3 spatial axes. The result has its type.
        matrix: (N or 1, d, d + 1). It may be singular, and may stay on the host. Default: identity.
        field: (N or 1, d, *F), displacements in voxels. One of another size than the output spans
            that from the centre of its first voxel to that of its last.
        shape: Of the result's spatial axes. Default: F if there is a field, and else S.
        interp: As for `voxwarp.affine`, such as "nearest", "linear", "cubic", "keys" or "label".
        boundary: "fill", "clamp", "mirror", "reflect", "wrap" or "constant"; or one for each axis.
        fill: The value outside, under "fill" and "constant".
        field_interp: "linear", or "bspline3" for coefficients that are mirrored at the ends.
        options: kernel_radius, kernel_sigma, kernel_alpha, kernel_a, no_prefilter, precision,
            rounding and ties.
    """
    ndim = spatial_axes(input, "input")
    sampling = sampling_of(ndim, interp, boundary, fill, options)
    kind = _checks.choice(field_interp, "field_interp", _FIELD_KINDS)
    dtype = input.dtype
    matrix, field = _matrix(matrix, input, sampling), _field(field, input, sampling)
    like = input if field is None else field
    sizes = tuple(like.shape)[2:] if shape is None else _shape(shape, ndim)
    if is_vote(sampling) or not dtype.is_floating_point:
        input, matrix, field = input.detach(), _detached(matrix), _detached(field)
    stored = torch.uint8 if dtype is torch.bool else dtype
    result = _operators.warp(input, matrix, field, None, None, kind, sizes, stored, sampling)
    return result != 0 if dtype is torch.bool else result


def splat(
    values: Tensor,
    matrix: Tensor | None = None,
    field: Tensor | None = None,
    shape: int | Sequence[int] | None = None,
    *,
    interp: Names = "linear",
    boundary: Names = "fill",
    fill: float = 0,
    field_interp: str = "linear",
    **options: Unpack[WarpOptions],
) -> Tensor:
    """The transpose of `warp`: spreads each value over the voxels that `warp` would read for it.

    `values` holds floats, and has the shape of warp's result. `shape` is that of the image's
    spatial axes, by default the same. The rest is as for `warp`, but `fill` has no effect.
    """
    ndim = spatial_axes(values, "values")
    if not values.is_floating_point():
        raise TypeError(f"values must hold floats, not {values.dtype}")
    sampling = sampling_of(ndim, interp, boundary, fill, options)
    kind = _checks.choice(field_interp, "field_interp", _FIELD_KINDS)
    matrix, field = _matrix(matrix, values, sampling), _field(field, values, sampling)
    sizes = values.shape[2:] if shape is None else _shape(shape, ndim)
    return _operators.splat(values, matrix, field, None, None, kind, sizes, values.dtype, sampling)
