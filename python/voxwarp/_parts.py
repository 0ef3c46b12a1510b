"""Making one part of a job's output from parts of its input. Boxes are in the arrays' own order."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _checks, _engine, _native
from ._engine import Job, Side
from ._frameworks import HOST, TYPE_CODES, Array, framework_of
from ._settings import Filter

if TYPE_CHECKING:
    from ._native import Memory, Operand, Whole

Index: TypeAlias = tuple[int, ...]
Indices: TypeAlias = NDArray[np.int64]  # a row for each box
Range: TypeAlias = tuple[float, float]


class Box(NamedTuple):
    start: Index
    stop: Index

    @property
    def shape(self) -> Index:
        return tuple([stop - start for start, stop in zip(self.start, self.stop, strict=True)])

    def slices(self, origin: Index | None = None) -> tuple[slice, ...]:
        """Into an array whose first voxel is at `origin`."""
        ends = zip(self.start, self.stop, origin or (0,) * len(self.start), strict=True)
        return tuple([slice(start - first, stop - first) for start, stop, first in ends])


class Part(NamedTuple):
    start: Index
    array: Array


@dataclass(frozen=True, slots=True)
class Recipe:
    """A job without its voxels: small, picklable, and the same in every process."""

    job: Job
    input_shape: Index
    input_type: str
    output_type: str

    def input_boxes(self, starts: Indices, stops: Indices) -> tuple[Indices, Indices, Indices]:
        """What many boxes of the output need: for each box of the input, the number of the one
        that needs it, its start and its stop. It also checks the job."""
        spatial, batch = list(self.job.source.spatial), list(self.job.source.batch)
        count = len(spatial)
        wanted = np.zeros((len(starts), 6), np.int64)
        wanted[:, 3:] = 1
        wanted[:, :count], wanted[:, 3 : 3 + count] = (
            starts[:, spatial],
            (stops - starts)[:, spatial],
        )
        whole = self._whole(self.job.shape, self.job.roles or (0 if batch else -1, -1), None)
        rows = np.frombuffer(_native.input_boxes(whole, wanted.tobytes()), np.int64).reshape(-1, 7)
        owners = rows[:, 0]
        low, high = (ends[owners, : len(self.input_shape)] for ends in (starts, stops))
        low[:, spatial] = rows[:, 1 : 1 + count]
        high[:, spatial] = low[:, spatial] + rows[:, 4 : 4 + count]
        for axis in batch:
            low[:, axis] //= self.growth(axis)
            high[:, axis] //= self.growth(axis)
        return owners, low, high

    def needs(self, box: Box) -> list[Box]:
        """What one box of the output needs: nothing if it is all fill, several if it wraps."""
        _, starts, stops = self.input_boxes(np.array([box.start]), np.array([box.stop]))
        return [
            Box(tuple(start), tuple(stop))
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]

    def growth(self, axis: int) -> int:
        """The values made of each along a batch axis. A gradient makes several of a component."""
        return self.job.shape[axis] // self.input_shape[axis]

    def index_rows(self) -> NDArray[np.float64]:
        """[M | t], x first, from output indices to input indices. Of a filter, only M holds."""
        job, count = self.job, len(self.job.source.spatial)
        if job.index_matrix:
            return np.reshape(job.index_matrix, (count, count + 1))
        assert job.target.grid
        _, spacing, origin, _, _ = job.target.grid
        steps = np.divide(spacing, job.source.grid[1] if job.source.grid else 1)
        return np.column_stack([np.diag(steps), origin])

    def make(self, box: Box, parts: Sequence[Part], like: Array, limits: Range | None) -> Array:
        """That box of the output, as an array of the kind of `like`. Along the batch axes, each
        part holds just what the box needs. `limits` is the range of the whole input."""
        write = functools.partial(self._write, box, parts, limits)
        return _engine.deliver(write, like, box.shape, self.output_type, None, ())

    def _write(self, box: Box, parts: Sequence[Part], limits: Range | None, out: Array) -> None:
        job, memory = self.job, framework_of(out).memory
        roles = job.roles or _engine.batch_roles(memory(out), job.target)[:2]

        def placed(start: Index, array: Array, side: Side) -> _native.Part:
            return _operand(memory(array), side, roles), tuple([start[a] for a in side.spatial])

        fallback = _native.run_part(
            self._whole(box.shape, roles, limits),
            tuple([placed(*part, job.source) for part in parts]),
            placed(box.start, out, job.target),
        )
        if fallback:
            _checks.warn(fallback)

    def _whole(self, part_shape: Index, roles: tuple[int, int], limits: Range | None) -> Whole:
        """All of space, but only the frames and channels of one part: they never mix."""
        job = self.job
        input_shape, output_shape = list(self.input_shape), list(job.shape)
        for axis in job.source.batch:
            output_shape[axis] = part_shape[axis]
            input_shape[axis] = part_shape[axis] // self.growth(axis)

        def described(shape: list[int], dtype: str, side: Side) -> Operand:
            memory = 0, TYPE_CODES[dtype], tuple(shape), (0,) * len(shape), HOST, 0
            return _operand(memory, side, roles)

        return (
            job.operation if isinstance(job.operation, Filter) else None,
            (described(input_shape, self.input_type, job.source), None, job.settings, None),
            described(output_shape, self.output_type, job.target),
            job.index_matrix,
            limits,
        )


def _operand(memory: Memory, side: Side, roles: tuple[int, int]) -> Operand:
    axes = (*side.batch, -1)
    return _engine.operand(memory, side, axes[roles[0]], axes[roles[1]])
