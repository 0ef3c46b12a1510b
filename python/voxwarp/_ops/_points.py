"""The arrays of a call at points: its input, the points, and the values with their gradient."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import _native
from .._core import _engine, _repeats
from .._core._engine import Side
from .._core._frameworks import Array, admit, framework_of, type_name
from .._core._repeats import Operands
from .._core._settings import Settings
from .._core._spatial import channel_advice

if TYPE_CHECKING:
    from .._native import Coordinates, Input, Operand, Query, Steps

_SHORT_ROW = 32  # in a shorter row of points, the kernels leave most of their lanes idle
_FEW_CHANNELS = 4  # so few are a velocity or a colour, and share their weights in any layout


def check_points(points: Array, side: Side) -> None:
    ndim = len(side.spatial)
    if points.shape[-1:] != (ndim,):
        raise ValueError(
            f"points must have the shape (..., {ndim}), not {tuple(points.shape)}"
            + channel_advice(side, points.shape[-1] if points.ndim else 0)
        )


def admit_points(points: Any, side: Side) -> Array:
    points = admit(points, "points")
    check_points(points, side)
    return points


class Arrangement:
    """Where the axes of the points and of the values lie. The values have the points' shape, less
    the coordinates, between the input's batch axes that come before its spatial ones and the rest.

    A Sampler's calls are many and small, so all that does not depend on the points is done here.
    """

    def __init__(
        self, shape: Sequence[int], side: Side, frame: int, component: int, x_first: bool
    ) -> None:
        """`frame` and `component` are axes of the input, or -1."""
        before = sorted(axis for axis in side.batch if axis < min(side.spatial))
        after = sorted(axis for axis in side.batch if axis not in before)
        self.ndim, self._x_first = len(side.spatial), x_first
        self._before, self._after = (tuple([shape[a] for a in axes]) for axes in (before, after))
        # The library's five axes in the points and in the values, by the points' own number.
        self._axes: dict[int, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        for count in (1, 2, 3):
            rows, absent = range(count - 1, -1, -1), (-1,) * (3 - count)
            place = {axis: i for i, axis in enumerate([*before, *[None] * count, *after])}
            shifted = [len(before) + axis for axis in rows]
            self._axes[count + 1] = (
                (*rows, *absent, -1, count),
                (*shifted, *absent, place.get(frame, -1), place.get(component, -1)),
            )

    def evaluate(
        self,
        ask: Callable[[Query], None],
        points: Array,
        like: Array,
        dtype: Any,
        out: Array | None,
        gradient: bool,
        inputs: Sequence[Array | None] = (),
    ) -> Any:
        """Has `ask`, which reads `inputs`, fill `out` or a new array of the kind of `like`."""
        framework = framework_of(points)
        points_type = type_name(points.dtype, "points")
        if points_type not in ("float32", "float64"):
            points = framework.convert(points, "float32" if "float" in points_type else "float64")
        shape = self.shape_of_values(points)
        if gradient and out is not None:
            raise TypeError("out cannot be used with gradient=True, whose results share one array")
        if points.ndim == 2 or (2 < points.ndim <= 4 and points.shape[-2] >= _SHORT_ROW):
            return self._evaluate_rows(ask, points, like, shape, dtype, out, gradient, inputs)

        if out is not None:
            dtype = _engine.check_out(out, like, shape, dtype)
        found = self.evaluate(ask, points.reshape(-1, self.ndim), like, dtype, None, gradient)
        if gradient:
            of_slopes = *shape, self.ndim
            return _repeats.finish(lambda f: (f[0].reshape(shape), f[1].reshape(of_slopes)), found)
        if out is None:
            return _repeats.finish(lambda values: values.reshape(shape), found)
        out[...] = found.reshape(shape)
        return out

    def shape_of_values(self, points: Array) -> tuple[int, ...]:
        return (*self._before, *points.shape[:-1], *self._after)

    def _evaluate_rows(
        self,
        ask: Callable[[Query], None],
        points: Array,
        like: Array,
        shape: tuple[int, ...],
        dtype: Any,
        out: Array | None,
        gradient: bool,
        inputs: Sequence[Array | None],
    ) -> Any:
        point_axes, value_axes = self._axes[points.ndim]
        framework, component = framework_of(like), value_axes[4]
        wait = not (framework.has_streams and framework_of(points).has_streams)
        if gradient and component < 0:
            shape, value_axes = (*shape, 1 + self.ndim), (*value_axes[:4], len(shape))
        elif gradient:
            shape = (
                *shape[:component],
                shape[component] * (1 + self.ndim),
                *shape[component + 1 :],
            )

        def write(values: Array) -> None:
            if 0 not in shape:
                target = framework.memory(values), value_axes, 0, None
                ask((self._operand(points, point_axes), target, gradient, wait))

        found = _engine.deliver(write, like, shape, dtype, out, (points, *inputs))
        if not gradient:
            return found
        return _repeats.finish(functools.partial(self._split, axis=component), found)

    def _operand(self, points: Array, axes: tuple[int, ...]) -> Operand:
        memory = framework_of(points).memory(points)
        if self._x_first:
            return memory, axes, 0, None
        address, code, shape, strides, place, queue = memory
        backwards = address, code, shape, (*strides[:-1], -strides[-1]), place, queue
        return backwards, axes, (self.ndim - 1) * strides[-1], None

    def _split(self, found: Array, axis: int) -> tuple[Array, Array]:
        """Along `axis` come the components' values, and then the derivatives of each, x first."""
        framework = framework_of(found)
        if axis < 0:
            values, slopes = found[..., 0], found[..., 1:]
        else:
            count, leading = found.shape[axis] // (1 + self.ndim), (slice(None),) * axis
            values, slopes = found[*leading, :count], found[*leading, count:]
            slopes = slopes.reshape(
                (*values.shape[: axis + 1], self.ndim, *values.shape[axis + 1 :])
            )
            slopes = framework.module.moveaxis(slopes, axis + 1, -1)
        return values, slopes if self._x_first else framework.reverse_last_axis(slopes)


@dataclass(frozen=True)
class FoldedArrangement:
    """For an input whose batch axes, but for the last, have been folded into a new first axis."""

    folded: Arrangement
    before: tuple[int, ...]  # the lengths of those that came before the spatial axes
    after: tuple[int, ...]

    def evaluate(
        self,
        ask: Callable[[Query], None],
        points: Array,
        like: Array,
        dtype: Any,
        out: Array | None,
        gradient: bool,
        inputs: Sequence[Array | None] = (),
    ) -> Any:
        if out is not None and not gradient:
            shape = self.folded.shape_of_values(points)[1:]
            shape = (*self.before, *shape[:-1], *self.after, shape[-1])
            dtype = _engine.check_out(out, like, shape, dtype)
        found = self.folded.evaluate(ask, points, like, dtype, out if gradient else None, gradient)
        found = _repeats.finish(self._unfolded, found)
        if out is None:
            return found
        out[...] = found
        return out

    def _unfolded(self, found: Any) -> Any:
        arrays = found if isinstance(found, tuple) else (found,)
        first, count = len(self.before), len(self.after)
        last = first + count + arrays[0].ndim - 2  # the values' last axis, once they are unfolded
        moves = tuple(range(first, first + count)), tuple(range(last - count, last))
        unfolded = [
            framework_of(each).module.moveaxis(
                each.reshape((*self.before, *self.after, *each.shape[1:])), *moves
            )
            for each in arrays
        ]
        return tuple(unfolded) if isinstance(found, tuple) else unfolded[0]


def _folded(array: Array, axes: tuple[int, ...]) -> Array:
    """Makes those axes one, which comes first. It copies only if their strides force it to."""
    moved = framework_of(array).module.moveaxis(array, axes, tuple(range(len(axes))))
    return moved.reshape((math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :]))


@dataclass(slots=True)
class Source:
    """An admitted array, and how to sample it."""

    array: Array
    side: Side
    settings: Settings
    mask: Array | None = None
    coordinates: Coordinates = (False,)
    steps: Steps | None = None
    steps_on_host: Steps | None = None  # replaces `steps` that are not linear
    layout: str | None = None  # set for an Image, whose points have x first
    is_masked: bool = False  # the array came as a NumPy masked array
    folds: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # as FoldedArrangement has them

    def fold_batch(self) -> None:
        """The library takes two batch axes, so any more are folded into the first."""
        if len(self.side.batch) <= 2:
            return
        *leading, last = self.side.batch
        axes, shape, first = tuple(leading), self.array.shape, min(self.side.spatial)
        self.folds = (
            tuple([shape[axis] for axis in axes if axis < first]),
            tuple([shape[axis] for axis in axes if axis > first]),
        )
        if (mask := self.mask) is not None:
            if any(mask.shape[axis] > 1 for axis in axes):
                wide = [shape[a] if a in axes else n for a, n in enumerate(mask.shape)]
                mask = framework_of(mask).module.broadcast_to(mask, tuple(wide))
            self.mask = _folded(mask, axes)
        self.array = _folded(self.array, axes)
        self.side = _engine.side_of(self.array.ndim, (0, last - len(axes) + 1))

    @property
    def has_missing(self) -> bool:
        return self.mask is not None or self.settings.nodata is not None

    def _roles(self) -> tuple[int, int]:
        """The axes of the frames and of the components, or -1."""
        if self.layout:
            return self.layout.find("t"), self.layout.find("c")
        if not self.side.batch:
            return -1, -1
        if len(self.side.batch) == 2:
            return self.side.batch[0], self.side.batch[1]
        (axis,), memory = self.side.batch, framework_of(self.array).memory(self.array)
        is_interleaved = _engine.batch_roles(memory, self.side)[1] == 0
        return (-1, axis) if is_interleaved or memory[2][axis] <= _FEW_CHANNELS else (axis, -1)

    def arrangement(self) -> Arrangement | FoldedArrangement:
        plain = Arrangement(self.array.shape, self.side, *self._roles(), bool(self.layout))
        return FoldedArrangement(plain, *self.folds) if self.folds else plain

    def native(self) -> Input:
        _engine.refuse_empty(self.array)
        roles, mask = self._roles(), None
        if self.mask is not None:
            memory = _engine.mask_memory(self.mask, self.array.shape, self.side)
            mask = _engine.operand(memory, self.side, *roles)
        voxels = _engine.operand(framework_of(self.array).memory(self.array), self.side, *roles)
        return voxels, mask, self.settings, self.steps

    def sample(self, points: Array, dtype: Any, out: Array | None, gradient: bool = False) -> Any:
        """Samples at admitted points. The result is of the array's kind."""

        def ask(query: Query) -> None:
            voxels, mask, *_ = given = self.native()
            operands = Operands(voxels[0], mask and mask[0], query[0][0], query[1][0])
            _repeats.run(_native.points_call(given, self.coordinates, query), operands)

        inputs = self.array, self.mask
        return self.arrangement().evaluate(ask, points, self.array, dtype, out, gradient, inputs)
