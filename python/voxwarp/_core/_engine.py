"""Running one operation of the C library between arrays."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from .. import _native
from . import _repeats
from ._frameworks import (
    NUMPY,
    Array,
    framework_of,
    refuse_gradients,
    refuse_image,
    span_of,
    type_name,
)
from ._metadata import Metadata
from ._names import FILTERS
from ._repeats import Operands
from ._settings import Settings

if TYPE_CHECKING:
    from .._lazy._kind import LazyKind
    from .._native import Grid, Memory, Operand, Step, Steps

RESAMPLE, COEFFICIENTS = "resample", "spline_coefficients"
_ABSENT = (-1, -1, -1)


@dataclass(slots=True)
class Side:
    """Which axes of an input or output array are spatial, and which are frames or channels."""

    spatial: tuple[int, ...]  # x first
    batch: tuple[int, ...] = ()  # in the same order on both sides
    grid: Grid | None = None


class Member(Protocol):
    """One step of a transform."""

    is_linear: ClassVar[bool]

    def step(self) -> Step: ...


@dataclass(slots=True)
class Job:
    operation: str  # RESAMPLE, COEFFICIENTS or the name of a filter
    settings: Settings
    source: Side
    target: Side
    shape: tuple[int, ...]  # of the output
    index_matrix: tuple[float, ...] | None = None
    members: tuple[Member, ...] = field(default=(), repr=False)  # the first acts first
    mask: Array | None = None  # with the input's axes, each of its length or of 1
    warns_of_missing: bool = True
    in_fortran_order: bool = False  # of a new output
    topic: str | None = None  # on a cluster, where tasks tell the client of their warnings
    frame_matrices: bytes | None = None
    roles: tuple[int, int] | None = None  # which batch axes are the frames and components, or -1
    usual_type: str | None = None  # of the output, where that is not the input's
    metadata: Metadata = field(default=Metadata(), repr=False)  # of a result that is an Image
    lazy_kind: LazyKind | None = field(default=None, repr=False)  # in place of `settings.values`

    @property
    def steps(self) -> Steps | None:
        return tuple([member.step() for member in self.members]) if self.members else None

    @property
    def name(self) -> str:
        return "resize_argmax" if self.settings.argmax else self.operation

    @property
    def is_filter(self) -> bool:
        return self.operation in FILTERS

    @property
    def takes_missing_data(self) -> bool:
        return self.name not in ("gradient", "resize_argmax", "spline_coefficients")


@functools.cache
def _spatial_axes(ndim: int, batch: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(a for a in reversed(range(ndim)) if a not in batch)


def side_of(ndim: int, batch: tuple[int, ...] = ()) -> Side:
    """For a bare array, whose last axis is x."""
    return Side(_spatial_axes(ndim, batch), batch)


def operand(memory: Memory, side: Side, frame: int, component: int, offset: int = 0) -> Operand:
    return (
        memory,
        (*side.spatial, *_ABSENT[len(side.spatial) :], frame, component),
        offset,
        side.grid,
    )


def _overlaps(out: Array, arrays: Sequence[Array | None], steps: Steps | None) -> bool:
    memories = [framework_of(each).memory(each) for each in (out, *arrays) if each is not None]
    forward = [step[1] if step[0] == "inverse" else step for step in steps or ()]
    memories += [step[1][0] for step in forward if step[0] == "field"]
    (start, end), *others = [[each[0] + end for end in span_of(each)] for each in memories]
    return any(start < other_end and other_start < end for other_start, other_end in others)


def mask_memory(mask: Array, shape: Sequence[int], side: Side) -> Memory:
    """Stretched over the spatial axes of an input of that shape. A batch axis along which the mask
    does not change gets the length 1, so that the library works out its weights once."""
    address, code, own_shape, strides, place, queue = framework_of(mask).memory(mask)
    strides = tuple([0 if n == 1 else step for n, step in zip(own_shape, strides, strict=True)])
    lengths = [n if strides[a] or a in side.spatial else 1 for a, n in enumerate(shape)]
    return address, code, tuple(lengths), strides, place, queue


def refuse_empty(array: Array) -> None:
    if 0 in array.shape:
        raise ValueError(f"the input is empty (its shape is {tuple(array.shape)})")


def longest(shape: Sequence[int], axes: Sequence[int]) -> int:
    """Which of those axes is the longest, or -1 if there are none."""
    return max(range(len(axes)), key=lambda i: shape[axes[i]], default=-1)


def batch_roles(memory: Memory, side: Side) -> tuple[int, int]:
    """Which batch axes are the frames and the components."""
    _, _, shape, strides, _, _ = memory
    order = sorted(range(len(side.batch)), key=lambda i: -shape[side.batch[i]])
    interleaved = [i for i in order if abs(strides[side.batch[i]]) < abs(strides[side.spatial[0]])]
    component = interleaved[0] if interleaved else order[1] if len(order) > 1 else -1
    return next((i for i in order if i != component), -1), component


def layer(memory: Memory, side: Side, roles: tuple[int, int], index: Mapping[int, int]) -> Operand:
    """The library takes two batch axes at once. `index` says where along the others they lie."""
    axes = (*side.batch, -1)
    offset = sum([at * memory[3][axis] for axis, at in index.items()])
    return operand(memory, side, axes[roles[0]], axes[roles[1]], offset)


def layer_indices(
    shape: Sequence[int], side: Side, roles: tuple[int, int]
) -> Iterator[dict[int, int]]:
    """Each index along the batch axes that have no role."""
    looped = [axis for i, axis in enumerate(side.batch) if i not in roles]
    for index in itertools.product(*[range(shape[axis]) for axis in looped]):
        yield dict(zip(looped, index, strict=True))


def _merged(memory: Memory, kept: int, outer: int, inner: int) -> Memory | None:
    """Makes two axes one, which is `kept` and may be either, if their strides allow it."""
    address, code, shape, strides, place, queue = memory
    if strides[outer] != strides[inner] * shape[inner]:
        return None
    lengths = {outer: 1, inner: 1} | {kept: shape[outer] * shape[inner]}
    shape = tuple([lengths.get(axis, length) for axis, length in enumerate(shape)])
    strides = *strides[:kept], strides[inner], *strides[kept + 1 :]
    return address, code, shape, strides, place, queue


def _with_more_frames(memories: list[Memory], side: Side, roles: tuple[int, int]) -> list[Memory]:
    """Merges the batch axes that have no role into the frames, wherever the strides of all the
    arrays allow it, so that the library is called less often."""
    frames = side.batch[roles[0]]
    looped = [axis for i, axis in enumerate(side.batch) if i not in roles]
    for axis in sorted(looped, key=lambda axis: abs(axis - frames)):
        for outer, inner in (axis, frames), (frames, axis):
            merged = [_merged(each, frames, outer, inner) for each in memories]
            if all(merged):
                memories = list(filter(None, merged))
                break
    return memories


def _layers(
    job: Job, source: Memory, mask: Memory | None, target: Memory
) -> Iterator[tuple[Operand, Operand | None, Operand]]:
    if not (job.source.batch or job.target.batch):
        given = operand(source, job.source, -1, -1), mask and operand(mask, job.source, -1, -1)
        yield *given, operand(target, job.target, -1, -1)
        return
    roles = job.roles or batch_roles(source, job.source)
    if roles[0] >= 0 and len(job.source.batch) > 1:
        memories = [source, target, mask] if mask else [source, target]
        source, target, *masks = _with_more_frames(memories, job.source, roles)
        mask = masks[0] if masks else None
    for index in layer_indices(source[2], job.source, roles):
        yield (
            layer(source, job.source, roles, index),
            mask and layer(mask, job.source, roles, index),
            layer(target, job.target, roles, index),
        )


def with_fill_found(how: Settings, array: Array, side: Side, mask: Array | None) -> Settings:
    """Puts the input's least valid value in the place of "min"."""
    if how.fill != "min":
        return how
    _repeats.abandon()
    refuse_empty(array)
    job = Job(RESAMPLE, how.replace(fill=None), side, side, tuple(array.shape))
    memory = framework_of(array).memory(array)
    valid = None if mask is None else mask_memory(mask, array.shape, side)
    layers = _layers(job, memory, valid, memory)
    return how.with_least(
        min(_native.find_range((*each[:2], job.settings, None))[0] for each in layers)
    )


def _compute(job: Job, steps: Steps | None, array: Array, output: Array) -> None:
    if 0 in job.shape:
        return
    refuse_empty(array)
    framework = framework_of(array)
    valid = None if job.mask is None else mask_memory(job.mask, array.shape, job.source)
    operands = Operands(framework.memory(array), valid, None, framework.memory(output))
    assert operands.source
    warns = job.warns_of_missing  # what holds for one layer holds for all
    for source, mask, target in _layers(job, operands.source, valid, operands.target):
        given = source, mask, job.settings, steps
        grid_job = job.operation, given, target, job.index_matrix, job.frame_matrices
        _repeats.run(_native.grid_call(grid_job, not framework.has_streams), operands, warns)
        warns = False


def check_out(out: Array, like: Array, shape: tuple[int, ...], dtype: Any) -> str:
    """Gives the type of an `out` that suits a result of the kind of `like`."""
    framework = framework_of(like)
    if type(out) is not np.ndarray:
        refuse_image(out, "out")
        refuse_gradients(out, "out")
    if not framework.is_mutable:
        raise TypeError("out cannot be used with JAX, whose arrays never change")
    if framework_of(out) is not framework or not hasattr(out, "dtype"):
        raise TypeError(f"out must be a {framework.module_name} array, as the result is")
    if framework is not NUMPY and out.device != like.device:
        raise ValueError(f"out is on {out.device}, but the result is on {like.device}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but the result has {shape}")
    found = type_name(out.dtype, "out")
    if dtype is not None and type_name(dtype, "dtype") != found:
        raise ValueError(f"dtype is {type_name(dtype, 'dtype')}, but out is {found}")
    return found


def deliver(
    write: Callable[[Array], None],
    like: Array,
    shape: tuple[int, ...],
    dtype: Any,
    out: Array | None,
    inputs: Sequence[Array | None],
    steps: Steps | None = None,
    in_fortran_order: bool = False,
) -> Array:
    """Has `write` fill `out`, or a new array of the kind of `like`. It reads `inputs` and the
    fields of `steps`, which `out` may overlap."""
    framework = framework_of(like)
    if out is None:
        result_type = type_name(like.dtype if dtype is None else dtype, "dtype")
    else:
        result_type = check_out(out, like, shape, dtype)
        if (
            framework.can_write_into(out)
            and result_type != "bool"
            and not _overlaps(out, inputs, steps)
        ):
            _repeats.note_output(out, None)
            write(out)
            return out

    stored = "uint8" if result_type == "bool" else result_type
    result = (
        framework.empty(like, shape[::-1], stored).T
        if in_fortran_order
        else framework.empty(like, shape, stored)
    )
    _repeats.note_output(result, like)
    write(result)
    result = framework.finish(result, like)
    if result_type == "bool":
        result = framework.convert(result, "bool")
    if out is None:
        return result
    out[...] = result
    return out


def run(job: Job, array: Array, dtype: Any = None, out: Array | None = None) -> Array:
    """Runs a job on an admitted array, and returns `out` or a new array of the same kind."""
    steps = job.steps
    write = functools.partial(_compute, job, steps, array)
    return deliver(
        write, array, job.shape, dtype, out, (array, job.mask), steps, job.in_fortran_order
    )
