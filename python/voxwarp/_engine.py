"""Running one operation of the C library between arrays."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _checks, _native
from ._frameworks import NUMPY, Array, Framework, framework_of, type_name
from ._settings import Settings

if TYPE_CHECKING:
    from ._native import Grid, Memory, Operand, Steps

RESAMPLE, SAMPLE, COEFFICIENTS = range(3)
_ABSENT = (-1, -1, -1)


@dataclass(slots=True)
class Side:
    """What the axes of an input or output are. Each holds axes of the array."""

    spatial: tuple[int, ...]  # x first
    batch: tuple[int, ...] = ()  # in the same order on both sides
    grid: Grid | None = None


@dataclass(slots=True)
class Job:
    operation: int
    settings: Settings
    source: Side
    target: Side
    shape: tuple[int, ...]  # of the output
    index_matrix: tuple[float, ...] | None = None
    steps: Steps | None = None
    points: Array | None = None  # with coordinates on the last axis, x last
    warns_of_missing: bool = True
    frame_matrices: bytes | None = None
    roles: tuple[int, int] | None = None  # which batch axes are the frames and components, or -1


def side_of(ndim: int, batch: tuple[int, ...] = ()) -> Side:
    """For a bare array, whose last axis is x."""
    return Side(tuple([a for a in range(ndim - 1, -1, -1) if a not in batch]), batch)


def operand(memory: Memory, side: Side, frame: int, component: int, offset: int = 0) -> Operand:
    return (
        memory,
        (*side.spatial, *_ABSENT[len(side.spatial) :], frame, component),
        offset,
        side.grid,
    )


def _span(memory: Memory) -> tuple[int, int]:
    address, code, shape, strides = memory[:4]
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    return address + sum(r for r in reaches if r < 0), address + sum(
        r for r in reaches if r > 0
    ) + _native.type_size(code)


def _overlaps_input(out: Array, job: Job, array: Array) -> bool:
    arrays = [out, array] if job.points is None else [out, array, job.points]
    memories = [framework_of(each).memory(each) for each in arrays]
    memories += [step[1][0] for step in job.steps or () if step[0] == "field"]
    (start, end), *others = map(_span, memories)
    return any(start < other_end and other_start < end for other_start, other_end in others)


def _points_operand(points: Array) -> Operand:
    """The coordinates are walked backwards, so that x comes first."""
    address, code, shape, strides, place, queue = framework_of(points).memory(points)
    memory = address, code, shape, (*strides[:-1], -strides[-1]), place, queue
    last = len(shape) - 1
    return operand(memory, side_of(last), -1, last, (shape[-1] - 1) * strides[-1])


def _batch_roles(memory: Memory, side: Side) -> tuple[int, int, list[int]]:
    """Which batch axes are the frames and the components, and which are left to loop over."""
    _, _, shape, strides, _, _ = memory
    order = sorted(range(len(side.batch)), key=lambda i: -shape[side.batch[i]])
    interleaved = [i for i in order if abs(strides[side.batch[i]]) < abs(strides[side.spatial[0]])]
    component = interleaved[0] if interleaved else order[1] if len(order) > 1 else -1
    rest = [i for i in order if i != component]
    return rest[0] if rest else -1, component, rest[1:]


def _layers(job: Job, source: Memory, target: Memory) -> list[tuple[Operand, Operand]]:
    if not job.source.batch:
        return [(operand(source, job.source, -1, -1), operand(target, job.target, -1, -1))]
    frame, component, looped = (*job.roles, []) if job.roles else _batch_roles(source, job.source)

    def layer(memory: Memory, side: Side, index: tuple[int, ...]) -> Operand:
        axes = (*side.batch, -1)
        offset = sum(at * memory[3][axes[i]] for at, i in zip(index, looped, strict=True))
        return operand(memory, side, axes[frame], axes[component], offset)

    indices = itertools.product(*(range(source[2][job.source.batch[i]]) for i in looped))
    return [(layer(source, job.source, i), layer(target, job.target, i)) for i in indices]


def _compute(job: Job, framework: Framework, array: Array, output: Array) -> None:
    if 0 in job.shape:
        return
    if 0 in array.shape:
        raise ValueError(
            f"the input is empty (its shape is {tuple(array.shape)}), but the output is not"
        )
    points = None if job.points is None else _points_operand(job.points)
    wait = not (framework.has_streams and (points is None or framework_of(job.points).has_streams))
    missed = False
    for source, target in _layers(job, framework.memory(array), framework.memory(output)):
        missed, fallback = _native.run(
            job.operation,
            source,
            target,
            points,
            job.settings,
            job.index_matrix,
            job.steps,
            job.frame_matrices,
            wait,
        )
        if fallback:
            _checks.warn(fallback)
    if missed and job.warns_of_missing:
        _checks.warn(
            "the output misses the input entirely, so every voxel is the fill value; "
            "check the origin, the units and the transform"
        )


def check_out(out: Array, array: Array, shape: tuple[int, ...], dtype: Any) -> str:
    """Gives the type of an `out` that suits the result."""
    framework = framework_of(array)
    if not framework.is_mutable:
        raise TypeError("out cannot be used with JAX, whose arrays never change")
    if framework_of(out) is not framework or not hasattr(out, "dtype"):
        raise TypeError(f"out must be a {framework.module_name} array, as the input is")
    if framework is not NUMPY and out.device != array.device:
        raise ValueError(f"out is on {out.device}, but the input is on {array.device}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but the result has {shape}")
    found = type_name(out.dtype, "out")
    if dtype is not None and type_name(dtype, "dtype") != found:
        raise ValueError(f"dtype is {type_name(dtype, 'dtype')}, but out is {found}")
    return found


def run(job: Job, array: Array, dtype: Any = None, out: Array | None = None) -> Array:
    """Runs a job on an admitted array, and returns `out` or a new array of the same kind."""
    framework = framework_of(array)
    if out is None:
        result_type = type_name(array.dtype if dtype is None else dtype, "dtype")
    else:
        result_type = check_out(out, array, job.shape, dtype)
        if (
            framework.can_write_into(out)
            and result_type != "bool"
            and not _overlaps_input(out, job, array)
        ):
            _compute(job, framework, array, out)
            return out

    result = framework.empty(array, job.shape, "uint8" if result_type == "bool" else result_type)
    _compute(job, framework, array, result)
    result = framework.finish(result, array)
    if result_type == "bool":
        result = framework.convert(result, "bool")
    if out is None:
        return result
    out[...] = result
    return out
