"""Making one part of a job's output from parts of its input. Boxes are in the arrays' own order."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._core import _checks, _engine
from .._core._engine import Job, Side
from .._core._frameworks import HOST, TYPE_CODES, Array, framework_of
from .._core._image import grid_in_unit
from .._core._metadata import ValueKind
from .._ops._arrays import unit_grid

if TYPE_CHECKING:
    from .._native import Grid, Operand

Index: TypeAlias = tuple[int, ...]
Indices: TypeAlias = NDArray[np.int64]  # a row for each box
Range: TypeAlias = tuple[float, float]


class Survey(NamedTuple):
    """What a job needs to know of its whole input, and learns only when its graph is computed."""

    limits: Range | None = None
    kind: ValueKind | None = None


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
    """A job without its voxels: picklable, and the same in every process."""

    job: Job
    input_shape: Index
    input_type: str
    output_type: str
    # Planning a warp scans its whole field, so the tasks of one process share their plans.
    _plans: dict[Any, object] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.job, self.input_shape, self.input_type, self.output_type)

    @property
    def has_warps(self) -> bool:
        return not all(member.is_linear for member in self.job.members)

    def input_boxes(
        self, starts: Indices, stops: Indices, survey: Survey
    ) -> tuple[Indices, Indices, Indices]:
        """What many boxes of the output need: for each box of the input, the number of the one
        that needs it, its start and its stop. It also checks the job."""
        job = self.job
        spatial, count = list(job.source.spatial), len(job.source.spatial)
        roles = job.roles or (0 if job.source.batch else -1, -1)
        wanted = np.zeros((len(starts), 2, 4), np.int64)
        wanted[:, 1] = 1
        for place, axis in _box_axes(job.target, roles).items():
            wanted[:, 0, place] = starts[:, axis]
            wanted[:, 1, place] = stops[:, axis] - starts[:, axis]
        found = _native.input_boxes(self._plan(job.shape, roles, survey), wanted.tobytes())
        rows = np.frombuffer(found, np.int64).reshape(-1, 9)
        owners = rows[:, 0]
        low, high = (ends[owners, : len(self.input_shape)] for ends in (starts, stops))
        low[:, spatial] = rows[:, 1 : 1 + count]
        high[:, spatial] = low[:, spatial] + rows[:, 5 : 5 + count]
        for axis in job.source.batch:
            for ends in low, high:
                ends[:, axis] = ends[:, axis] * self.input_shape[axis] // job.shape[axis]
        return owners, low, high

    def needs(self, box: Box, survey: Survey) -> list[Box]:
        """What one box of the output needs: nothing if it is all fill, several if it wraps."""
        _, starts, stops = self.input_boxes(np.array([box.start]), np.array([box.stop]), survey)
        return [
            Box(tuple(start), tuple(stop))
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        ]

    def index_rows(self) -> NDArray[np.float64]:
        """[M | t], x first, from output indices to input indices. It leaves out warps and the
        frames' own transforms, and of a filter only M holds."""
        job, count = self.job, len(self.job.source.spatial)
        if job.index_matrix:
            return np.reshape(job.index_matrix, (count, count + 1))
        assert job.target.grid
        source = job.source.grid or unit_grid((1,) * count)
        linear = tuple([member.step() for member in job.members if member.is_linear])
        moved = np.reshape(_native.fold(linear, count) or (), (count, count + 1))
        chain = np.vstack([moved, np.eye(count + 1)[count]])
        target = _world_from_index(grid_in_unit(job.target.grid, source[4]))
        return np.linalg.solve(_world_from_index(source), chain @ target)[:count].astype(float)

    def make(self, box: Box, parts: Sequence[Part], like: Array, survey: Survey) -> Array:
        """That box of the output, as an array of the kind of `like`. Along the batch axes, each
        part holds just what the box needs."""
        write = functools.partial(self._write, box, parts, survey)
        return _engine.deliver(write, like, box.shape, self.output_type, None, ())

    def _write(self, box: Box, parts: Sequence[Part], survey: Survey, out: Array) -> None:
        job, memory = self.job, framework_of(out).memory
        roles = job.roles or _engine.batch_roles(memory(out), job.target)

        def placed(start: Index, array: Array, side: Side, index: dict[int, int]) -> _native.Part:
            axes = _box_axes(side, roles)
            first = tuple([start[axes[place]] if place in axes else 0 for place in range(4)])
            return _engine.layer(memory(array), side, roles, index), first

        fallback, saturated = None, 0
        for index in _engine.layer_indices(box.shape, job.source, roles):
            note, count = _native.run_part(
                self._plan(box.shape, roles, survey),
                tuple([placed(*part, job.source, index) for part in parts]),
                placed(box.start, out, job.target, index),
            )
            fallback, saturated = fallback or note, saturated + count
        if job.topic and (fallback or saturated):
            event = str(box.start), fallback, saturated
            sys.modules["distributed"].get_worker().log_event(job.topic, event)
        elif fallback:
            _checks.warn(fallback)

    def _plan(self, part_shape: Index, roles: tuple[int, int], survey: Survey) -> object:
        """For all of space and all frames, but only the components of one part. A gradient makes
        several of each, and an argmax one of all."""
        job = self.job
        input_shape, output_shape = list(self.input_shape), list(job.shape)
        if 0 <= roles[1] < len(job.source.batch):
            axis = job.source.batch[roles[1]]
            output_shape[axis] = part_shape[axis]
            input_shape[axis] = part_shape[axis] * self.input_shape[axis] // job.shape[axis]

        def described(shape: list[int], dtype: str, side: Side) -> Operand:
            memory = 0, TYPE_CODES[dtype], tuple(shape), (0,) * len(shape), HOST, 0
            return _engine.layer(memory, side, roles, {})

        key = tuple(output_shape), roles, survey
        if key not in self._plans:
            how = job.settings.replace(values=survey.kind or job.settings.values)
            if how.fill == "min":
                how = how.with_least(survey.limits[0] if survey.limits else math.inf)
            source = described(input_shape, self.input_type, job.source)
            target = described(output_shape, self.output_type, job.target)
            given = source, None, how, job.steps
            self._plans[key] = _native.plan(
                (job.operation, given, target, job.index_matrix, job.frame_matrices), survey.limits
            )
        return self._plans[key]


def _world_from_index(grid: Grid) -> NDArray[np.float64]:
    size, spacing, origin, direction, _ = grid
    matrix = np.eye(len(size) + 1)
    matrix[:-1] = np.column_stack([np.reshape(direction, (len(size), -1)) * spacing, origin])
    return matrix


def _box_axes(side: Side, roles: tuple[int, int]) -> dict[int, int]:
    """The array's axis for each place in the library's box that has one: x, y, z and frames."""
    return dict(enumerate(side.spatial)) | ({3: side.batch[roles[0]]} if roles[0] >= 0 else {})
