"""Listing an image's axes in another order, which leaves each voxel in its place in the world.

The kernels are several times quicker if the axis that they know as x is the densest in memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ._engine import Job, Side
from ._metadata import ValueKind
from ._names import NAMES

_PER_AXIS = "interp", "boundary", "domain", "kernel_sigma", "window", "sigma"


def densest_first(side: Side, shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The places in `side.spatial`, by rising stride. An axis of one voxel goes last."""
    keys = [(shape[axis] == 1, abs(strides[axis])) for axis in side.spatial]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _picked(values: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple([values[place] for place in order])


def reordered_side(side: Side, order: Sequence[int]) -> Side:
    assert side.grid
    size, spacing, origin, direction, unit_mm = side.grid
    columns = [row * len(order) + column for row in range(len(order)) for column in order]
    grid = _picked(size, order), _picked(spacing, order), origin, _picked(direction, columns)
    return Side(_picked(side.spatial, order), side.batch, (*grid, unit_mm))


def _takes_mode(job: Job) -> bool:
    reduce = vars(job.settings).get("reduce")
    by_default = reduce is None and job.settings.values == ValueKind.LABELS
    return job.operation == "shrink" and (by_default or reduce == NAMES["reduction"]["mode"])


def reordered_job(job: Job, order: Sequence[int]) -> Job:
    """For a job between two grids. It fills the same array with the same values."""
    if _takes_mode(job):  # which breaks ties by the order of the axes
        return job
    given = vars(job.settings)
    changes = {name: _picked(given[name], order) for name in _PER_AXIS if given.get(name)}
    if job.operation == "gradient" and not given["physical"]:
        changes["vector_axes"] = tuple([order.index(axis) for axis in range(len(order))])
    source, target = reordered_side(job.source, order), reordered_side(job.target, order)
    return replace(job, settings=job.settings.replace(**changes), source=source, target=target)
