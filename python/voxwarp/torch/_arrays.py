"""voxwarp's affine, resize and sample, for the calls in which a tensor needs gradients."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core import _checks, _spatial
from .._core._engine import Side
from .._core._frameworks import NeedsGradientsError, refuse_gradients, type_name
from .._core._names import ALIGNMENTS
from .._core._settings import InterpOptions
from .._core._spatial import Axes
from .._ops._arrays import rows_of
from .._ops._points import check_points
from . import _operators
from ._dispatch import is_constant
from ._options import OPTION_NAMES, Sampling, is_vote, sampling_of
from ._warp import matrix_beside

_LONGEST_AXIS = 1 << 24  # VW_MAX_TENSOR_LENGTH
_ARGUMENTS = "antialias", "axes", "gradient", "mask", "nodata", "out", "transform"


def _refusal(what: str) -> ValueError:
    return ValueError(
        f"{what} cannot be used in a call that needs gradients; where none are needed, make the "
        "call under torch.no_grad()"
    )


def _sampling(a: Tensor, ndim: int, given: Mapping[str, Any]) -> Sampling:
    """Refuses each option that the operators cannot honour."""
    rest = dict(given)
    interp, boundary, fill = rest.pop("interp"), rest.pop("boundary"), rest.pop("fill")
    if isinstance(fill, str) and fill == "min":
        raise _refusal("fill='min'")
    if (device := rest.pop("device")) not in (None, "auto", a.device.type, str(a.device)):
        raise _refusal(f"device={device!r}, for a tensor on {a.device},")
    options = {name: rest.pop(name) for name in OPTION_NAMES if name in rest}
    for name, value in rest.items():
        if name not in (*_ARGUMENTS, *InterpOptions.__annotations__):
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        if value is not None and value is not False:
            raise _refusal(name)
    sampling = sampling_of(ndim, interp, boundary, 0 if fill is None else fill, options)
    if is_vote(sampling):
        raise _refusal(f"interp={interp!r}, which is a vote,")
    return sampling


def _result_type(a: Tensor, dtype: Any) -> torch.dtype:
    name = type_name(a.dtype if dtype is None else dtype, "dtype")
    if "float" not in name:
        raise _refusal(f"dtype={name!r}, which is no float,")
    return getattr(torch, name)  # type: ignore[no-any-return]


class _Batch:
    """An array as one item, whose channels are all its axes that are not spatial."""

    def __init__(self, a: Tensor, channel_axis: Axes) -> None:
        self.array, self.side = a, _spatial.spatial_side(a, channel_axis)
        self.ndim, self.axes = len(self.side.spatial), sorted(self.side.batch)
        moved = a.permute(*self.axes, *self.side.spatial[::-1])
        self.channels = moved.shape[: len(self.axes)]
        self.item = moved.reshape(1, math.prod(self.channels), *moved.shape[len(self.axes) :])

    def sizes(self, shape: Any) -> tuple[int, ...]:
        return _spatial.per_axis(self.array, self.side, shape, "shape", _checks.integer)

    def restored(self, result: Tensor, shape: Sequence[int], axes: Sequence[int]) -> Tensor:
        """The result with that spatial `shape`, and the channels back at those `axes`."""
        unfolded = result.reshape((*self.channels, *shape))
        return unfolded.movedim(tuple(range(len(axes))), tuple(axes)).contiguous()


def _tensor(value: Any, name: str) -> Tensor:
    """Numbers as one tensor, which keeps the gradients of any tensors among them."""
    if isinstance(value, Tensor):
        type_name(value.dtype, name)
        return value if value.is_floating_point() else value.double()
    try:
        return _narrowed(torch.tensor(_checks.numbers(value, name), device="cpu"))
    except NeedsGradientsError:
        return torch.stack(_together([_tensor(each, name) for each in value]))


def _narrowed(tensor: Tensor) -> Tensor:
    """Positions in float64 make the job one in double precision, so they must have the digits."""
    single = tensor.float()
    return single if torch.equal(single.double(), tensor) else tensor


def _together(tensors: Sequence[Tensor]) -> list[Tensor]:
    """On a GPU, if any of them is."""
    device = next((each.device for each in tensors if not each.is_cpu), "cpu")
    return [each.to(device, non_blocking=True) for each in tensors]


def _is_opaque(tensor: Tensor) -> bool:
    """Whether its values cannot be read as plain numbers, or only by waiting for a GPU."""
    return not (tensor.is_cpu and is_constant(tensor))


def _matrix(a: Tensor, side: Side, matrix: Any, offset: Any) -> Tensor:
    """[M | t] for one item, from any of the forms that `affine` takes."""
    ndim, linear = len(side.spatial), _tensor(matrix, "matrix")
    shifts = None if offset is None else _tensor(offset, "offset")
    # This raises the usual errors, for which most numbers of the right shape will do.
    stand_in = np.eye(*linear.shape) if linear.ndim == 2 else np.full(linear.shape, 2.0)
    outline = _spatial.Outline(a.shape, a.ndim, a.dtype)
    rows_of(
        outline,
        side,
        stand_in if _is_opaque(linear) else matrix,
        np.ones(shifts.shape) if shifts is not None and _is_opaque(shifts) else offset,
    )
    if linear.shape == (ndim + 1, ndim + 1) and (linear[ndim, :ndim].any() or linear[-1, -1] != 1):
        raise ValueError(f"the last row of matrix must be {[0] * ndim + [1]}, not {linear[ndim]}")
    if linear.ndim < 2:
        linear = torch.diag(linear.expand(ndim))
    if linear.shape[1] == ndim:
        column = linear.new_zeros(ndim) if shifts is None else shifts.expand(ndim)
        linear = torch.cat(_together([linear, column[:, None]]), 1)
    rows = linear[None, :ndim]
    return rows.cpu() if a.is_cpu else matrix_beside(rows, a)


def affine(
    a: Tensor, matrix: Any, offset: Any, shape: Any, dtype: Any, channel_axis: Axes, **options: Any
) -> Tensor:
    batch = _Batch(a, channel_axis)
    sampling = _sampling(a, batch.ndim, options)
    if "area" in str(sampling.interp).split(","):
        raise _refusal("interp='area', whose width follows the matrix,")
    rows = _matrix(a, batch.side, matrix, offset)
    sizes = batch.item.shape[2:] if shape is None else batch.sizes(shape)
    form = "displacements", sizes, _result_type(a, dtype)
    result = _operators.warp(batch.item, rows, None, None, None, *form, sampling)
    return batch.restored(result, sizes, batch.axes)


def resize(
    a: Tensor,
    shape: Any,
    align: str,
    antialias: bool | None,
    dtype: Any,
    channel_axis: Axes,
    **options: Any,
) -> Tensor:
    batch = _Batch(a, channel_axis)
    refuse_gradients(antialias, "antialias")
    sampling = _sampling(a, batch.ndim, options)
    sampling = sampling._replace(antialias=None if antialias is None else bool(antialias))
    _checks.choice(align, "align", ALIGNMENTS)
    sizes = batch.sizes(shape)
    form = sizes, _result_type(a, dtype), False
    result = _operators.resize(batch.item, *form, align, False, None, sampling)
    return batch.restored(result, sizes, batch.axes)


def sample(
    a: Tensor, points: Any, index: bool, dtype: Any, channel_axis: Axes, **options: Any
) -> Tensor:
    batch = _Batch(a, channel_axis)
    ndim, sampling = batch.ndim, _sampling(a, batch.ndim, options)
    _checks.flag(index, "index")  # the points of a bare array are indices anyway
    points = _tensor(points, "points").to(a.device, non_blocking=not a.is_cpu)
    check_points(points, batch.side)
    shape, result_type = points.shape[:-1], _result_type(a, dtype)

    def at(field: Tensor) -> Tensor:
        form = "points", field.shape[1:-1], result_type
        return _operators.warp(batch.item, None, field, None, None, *form, sampling)

    if len(shape) == ndim and max(shape) <= _LONGEST_AXIS:
        result = at(points[None])
    else:
        row = points.reshape(*[1] * ndim, math.prod(shape), ndim)
        parts = [at(each) for each in row.split(_LONGEST_AXIS, -2)]
        result = torch.cat(parts, -1) if len(parts) > 1 else parts[0]
    # Channels that follow a spatial axis follow the points' axes too.
    before = sum(axis < min(batch.side.spatial) for axis in batch.axes)
    return batch.restored(result, shape, [*range(before), *range(before - len(batch.axes), 0)])
