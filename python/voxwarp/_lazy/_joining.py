"""The parts that a box of the output needs as a single one, which is how a GPU takes its input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core._frameworks import framework_of
from ._parts import Box, Index, Part, Recipe, Survey


def _moved(index: Index, axis: int, by: int) -> Index:
    return (*index[:axis], index[axis] + by, *index[axis + 1 :])


def _shared(part: Part, box: Box) -> Box | None:
    stop = [start + n for start, n in zip(part.start, part.array.shape, strict=True)]
    both = Box(tuple(map(max, part.start, box.start)), tuple(map(min, stop, box.stop)))
    return both if min(both.shape) > 0 else None


def _without_gap(recipe: Recipe, box: Box, axis: int, first: int, gap: int) -> tuple[Recipe, Box]:
    """The same result from an input that lacks `gap` voxels, from `first` on, of a wrapping axis.
    Its two ends still meet, and they are all that the box needs."""
    job, length = recipe.job, recipe.input_shape[axis]
    if job.is_filter:
        job = replace(job, shape=_moved(job.shape, axis, -gap))
        if box.start[axis] >= first:
            box = Box(_moved(box.start, axis, -gap), _moved(box.stop, axis, -gap))
    else:
        rows, row = recipe.index_rows(), job.source.spatial.index(axis)
        position = rows[row] @ [*[box.start[a] for a in job.source.spatial], 1]
        rows[row, -1] -= length * np.ceil((position - first - (gap - 1) / 2) / length)
        job = replace(job, index_matrix=tuple(rows.ravel().tolist()), members=())
    return replace(recipe, job=job, input_shape=_moved(recipe.input_shape, axis, -gap)), box


def joined(
    recipe: Recipe, box: Box, survey: Survey, parts: Sequence[Part]
) -> tuple[Recipe, Box, Part]:
    """The same task with one part, which holds only what is needed."""
    if len(parts) == 1:
        return recipe, box, parts[0]
    needs = recipe.needs(box, survey)
    pieces = [
        Part(shared.start, part.array[shared.slices(part.start)])
        for part in parts
        for needed in needs
        if (shared := _shared(part, needed))
    ]
    has_one_matrix = not (recipe.has_warps or recipe.job.frame_matrices)
    for axis in recipe.job.source.spatial if has_one_matrix else ():
        first = min(needed.stop[axis] for needed in needs)
        gap = max(needed.start[axis] for needed in needs) - first
        if gap > 0:
            recipe, box = _without_gap(recipe, box, axis, first, gap)
            pieces = [
                Part(_moved(start, axis, -gap if start[axis] >= first else 0), array)
                for start, array in pieces
            ]

    needs = recipe.needs(box, survey)
    starts, stops = zip(*needs, strict=True)
    hull = Box(tuple(np.min(starts, 0).tolist()), tuple(np.max(stops, 0).tolist()))
    like = parts[0].array
    whole = framework_of(like).empty(like, hull.shape, recipe.input_type)
    whole[...] = 0  # a changed recipe may round its way to one more voxel, which has no weight
    for piece in pieces:
        if shared := _shared(piece, hull):
            whole[shared.slices(hull.start)] = piece.array[shared.slices(piece.start)]
    return recipe, box, Part(hull.start, whole)
