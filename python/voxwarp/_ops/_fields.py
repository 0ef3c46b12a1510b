"""A transform as an image: its displacements, or the determinant of its derivative."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._core import _checks, _engine, _repeats
from .._core._frameworks import HOST, Array, framework_of
from .._core._image import Image, Lengths, image_on, operand_of
from .._core._metadata import Metadata
from .._core._settings import refuse_unknown, settings
from ._input import ImageLike
from ._resample import grid_changes
from ._transform import Ends, TransformLike, chain_of, fields_of, header_of, members_of, steps_of


class GridOptions(TypedDict, total=False):
    """The changes to a grid that need no image's content. They are as for `resample`."""

    spacing: Lengths | None
    size: int | Sequence[int] | None
    scale: float | Sequence[float] | None
    align: str
    origin: Lengths | None
    direction: ArrayLike | None
    orient: str | None
    reorder: str | None
    pad: int | Sequence[int] | None


class FieldOptions(GridOptions, total=False):
    """The less usual options of `compose` and `jacobian`."""

    threads: int | None
    max_memory: int | str | None
    max_device_memory: int | str | None


def _model_of_result(fields: Sequence[Array]) -> Array:
    """An array of the kind, and on the device, that the result is to have."""
    on_gpu = [each for each in fields if framework_of(each).memory(each)[4] != HOST]
    return [*on_gpu, *fields, np.empty(0)][0]


def _evaluate(
    quantity: str,
    transform: TransformLike | Sequence[TransformLike],
    like: ImageLike | None,
    dtype: Any,
    out: Array | None,
    device: str | None,
    options: Mapping[str, Any],
) -> Image:
    refuse_unknown(options, FieldOptions)
    changes = {name: options[name] for name in options.keys() & GridOptions.__annotations__}
    header = None if like is None else header_of(like, "like")
    chain = chain_of(transform, "transform", header and len(header[0][0]), Ends(output=header))
    start, of_grid = header or (chain[0]._output_grid if chain else None, "")
    if not start:
        raise ValueError("like must give the grid, since the first transform states none")
    ndim = len(start[0])
    grid = _native.derive_grid(start, grid_changes(ndim, start[4], **changes))
    how = settings(
        ndim, None, None, None, device, {k: options[k] for k in options.keys() - changes}
    )
    steps = steps_of(chain)
    components = (ndim,) if quantity == "displacement" else ()
    layout = "zyx"[3 - ndim :] + "c" * len(components)

    def write(result: Array) -> None:
        call = _native.field_call(steps, quantity, operand_of(result, layout, grid), how)
        _repeats.run(call, _repeats.Operands(None, None, None, framework_of(result).memory(result)))

    if out is None:
        model = _model_of_result(fields_of(members_of(chain)))
        dtype = "float32" if dtype is None else dtype
    else:
        model = out
    result = _engine.deliver(write, model, (*grid[0][::-1], *components), dtype, out, (), steps)
    return image_on(grid, result, layout, (0.0, 0.0), Metadata(of_grid=of_grid))


def compose(
    transform: TransformLike | Sequence[TransformLike],
    like: ImageLike | None = None,
    *,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    **options: Unpack[FieldOptions],
) -> Image:
    """A chain as one displacement field, for `Transform.from_field` or `write`.

    The result has the layout "zyxc", with `T(p) - p` in LPS at each voxel's point `p`. Its array is
    of the kind of the chain's fields, and on their GPU if they lie on one.

    Args:
        transform: A Transform, a file, a matrix or a list of those, as for `resample`.
        like: An image or a file whose grid the field takes. Default: the grid that the first
            transform's file states. `spacing`, `size` and the like change it, as for `resample`.
        dtype: float32 (the default) or float64.
    """
    return _evaluate("displacement", transform, like, dtype, out, device, options)


def jacobian(
    transform: TransformLike | Sequence[TransformLike],
    like: ImageLike | None = None,
    *,
    log: bool = False,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    **options: Unpack[FieldOptions],
) -> Image:
    """The determinant of a chain's derivative: the volume in the input that a unit of volume of
    the output comes from. Where a warp folds, it is 0 or less.

    Args:
        log: Gives its natural logarithm, which is NaN where a warp folds.

    The rest is as for `compose`.
    """
    quantity = "log_jacobian" if _checks.flag(log, "log") else "jacobian"
    return _evaluate(quantity, transform, like, dtype, out, device, options)
