"""Which axes of a bare array are spatial, and the arguments that have a value for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from . import _checks
from ._engine import Side, side_of
from ._frameworks import Array, type_name

T = TypeVar("T")
Axes = int | Sequence[int] | None


class Outline(NamedTuple):
    """As much of an array as the functions here look at, for what must not keep it alive."""

    shape: tuple[int, ...]
    ndim: int
    dtype: Any


def spatial_side(a: Array, channel_axis: Axes) -> Side:
    batch = _checks.axes(channel_axis, "channel_axis", a.ndim)
    if not 1 <= a.ndim - len(batch) <= 3:
        advice = "; name the others as channel_axis" if a.ndim - len(batch) > 3 else ""
        raise ValueError(
            f"a has {a.ndim - len(batch)} spatial axes, and voxwarp takes 1 to 3{advice}"
        )
    return side_of(a.ndim, batch)


def is_8_bit_picture(a: Array) -> bool:
    """Whether the array looks like RGB or RGBA as Pillow and OpenCV hold it."""
    return (
        a.ndim == 3
        and a.shape[2] in (3, 4)
        and a.shape[2] < min(a.shape[:2])
        and type_name(a.dtype, "a") == "uint8"
    )


def colour_axis(a: Array) -> int | None:
    """Of three axes, the first or last if it is as likely to hold colours as to be a thin volume's.
    In a tiny array it is not."""
    first, middle, last = a.shape
    if last in (3, 4) and (2 * last < min(first, middle) or is_8_bit_picture(a)):
        return -1
    return 0 if first in (3, 4) and 2 * first < min(middle, last) else None


def channel_advice(side: Side, count: int) -> str:
    """Advice to end an error with, if an argument suits `count` axes but the input does not."""
    has_spare_axis = 0 < count == len(side.spatial) - 1 and not side.batch and side.grid is None
    return "; if an axis holds channels, name it as channel_axis" if has_spare_axis else ""


def refuse_colours(a: Array, side: Side, way_out: str) -> None:
    """Refuses to treat three axes alike if one of them may hold colours."""
    if len(side.spatial) == a.ndim == 3 and (axis := colour_axis(a)) is not None:
        raise ValueError(
            f"a has the shape {tuple(a.shape)}, so axis {axis} may hold colours: if so, pass "
            f"channel_axis={axis}; if it is spatial, {way_out}"
        )


def per_axis(
    a: Array, side: Side, value: Any, name: str, read: Callable[[Any, str], T], idle: Any = None
) -> tuple[T, ...]:
    """In the array's order. One value stands for all, but over what may be colours only if it is
    `idle`, the value that leaves an axis alone."""
    ndim = len(side.spatial)
    try:
        values = _checks.per_axis(value, name, ndim, read)
    except _checks.CountError as error:
        raise ValueError(f"{error}{channel_advice(side, error.count)}") from None
    if ndim == 3 and type(value) not in (tuple, list) and values[0] != idle:
        is_single = isinstance(value, str) or getattr(value, "shape", None) == ()
        if is_single or not hasattr(value, "__iter__"):
            refuse_colours(a, side, f"give {name} one value for each axis")
    return values
