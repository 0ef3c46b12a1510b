"""What Dask's workers run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._core import _engine
from .._core._engine import Job
from .._core._frameworks import NUMPY, Array, admit, framework_of, type_name
from .._core._metadata import ValueKind
from ._joining import joined
from ._kind import LazyKind
from ._parts import Box, Part, Range, Recipe, Survey


def kind_of(lazy: LazyKind) -> ValueKind:
    return lazy.kind


def filled(recipe: Recipe, box: Box, survey: Survey, like: Array) -> Array:
    """A chunk that lies clear of the input. Nothing in it is clipped, so any range will do."""
    return recipe.make(box, (), like, survey._replace(limits=survey.limits or (0, 0)))


def from_chunks(
    recipe: Recipe, box: Box, survey: Survey, places: Sequence[Box], *chunks: Any
) -> Array:
    parts = [Part(at.start, admit(each, "a")) for at, each in zip(places, chunks, strict=True)]
    like = parts[0].array
    for at, (_, array) in zip(places, parts, strict=True):
        if (type_name(array.dtype, "a"), array.shape) != (recipe.input_type, at.shape):
            raise ValueError(
                f"the chunk at {at.start} is said to be {recipe.input_type} of the shape "
                f"{at.shape}, but is {array.dtype} of the shape {array.shape}"
            )
        if framework_of(array) is not framework_of(like):
            raise TypeError("the Dask array mixes chunks of different kinds")
    if framework_of(like) is not NUMPY:
        recipe, box, single = joined(recipe, box, survey, parts)
        parts = [single]
    return recipe.make(box, parts, like, survey)


def from_zarr(recipe: Recipe, box: Box, survey: Survey, stored: Any) -> Array:
    needs = recipe.needs(box, survey)
    return from_chunks(recipe, box, survey, needs, *[stored[each.slices()] for each in needs])


def whole_chunk(chunk: Array, job: Job, output_type: str) -> Array:
    """Runs a job that keeps the shape on one chunk, as if that were the whole input."""
    return _engine.run(replace(job, shape=chunk.shape), admit(chunk, "a"), output_type)


def with_nan_where_masked(chunk: Array, mask: Array, real: str) -> Array:
    """The library takes a mask only whole, and NaN says the same in a part."""
    framework = framework_of(chunk)
    valid = mask != 0
    if framework_of(mask) is not framework:
        valid = framework.from_numpy(framework_of(mask).to_numpy(valid), chunk)
    marked = framework.module.where(valid, chunk.astype(real, copy=False), math.nan)
    if chunk.dtype.kind in "iu" and chunk.itemsize == 8 and (abs(marked) >= 2.0**53).any():
        raise ValueError("with a mask, integers of 2^53 or more would be rounded")
    return marked.astype(real, copy=False)


def range_of_chunk(chunk: Array, nodata: float | None) -> Range:
    """The range of the finite values that are not missing. It is empty if there are none."""
    values = admit(chunk, "a")
    if values.dtype.kind == "f":
        values = values[framework_of(values).module.isfinite(values)]
    if nodata is not None:
        values = values[
            values != (values.dtype.type(nodata) if values.dtype.kind == "f" else nodata)
        ]
    return (float(values.min()), float(values.max())) if values.size else (math.inf, -math.inf)


def range_of_ranges(*ranges: Range) -> Range:
    return min(each[0] for each in ranges), max(each[1] for each in ranges)


def usable_range(limits: Range) -> Range:
    """The library refuses an empty range. With no valid voxel, no result depends on it."""
    return limits if limits[0] <= limits[1] else (0, 0)
