"""A job as a Dask graph, in which each chunk depends on just the chunks that the planner names."""

# mypy: allow-untyped-calls
from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from .._core import _checks, _engine, _missing
from .._core._engine import Job
from .._core._frameworks import (
    BY_PACKAGE,
    NUMPY,
    Array,
    framework_of,
    is_dask,
    is_zarr,
    needs_double,
    refuse_gradients,
    refuse_image,
    refuse_unknown_chunks,
    type_name,
)
from .._core._metadata import ValueKind
from .._core._names import ROUNDINGS
from .._core._repeats import MISSES_INPUT
from . import _tasks
from ._kind import LazyKind
from ._parts import Box, Index, Indices, Recipe, Survey

_MOST_CHUNKS = 1 << 22  # each is a task, and the whole graph is held in memory

Chunks: TypeAlias = tuple[tuple[int, ...], ...]
Layer: TypeAlias = dict[Any, Any]

_RANGES_PER_TASK = 32


def admit(array: Any, name: str) -> Array:
    """A user's array as a Dask or a Zarr array, of which nothing has been read."""
    refuse_image(array, name)
    refuse_gradients(array, name)
    if _missing.is_masked_array(array):
        array = da.from_array(array, asarray=False)
    sample = array._meta if is_dask(array) else array
    if framework_of(sample) not in (NUMPY, BY_PACKAGE["cupy"]):
        raise TypeError(f"the chunks of {name} must be NumPy or CuPy arrays")
    if not is_zarr(array):
        array = da.asarray(array)
        refuse_unknown_chunks(array, name)
    type_name(array.dtype, name)
    return array


def as_dask(array: Array) -> Array:
    """A Zarr array gets chunks of Dask's usual size that are made of its own."""
    return array if is_dask(array) else da.from_array(array)


def admit_mask(mask: Any, name: str) -> Array:
    mask = as_dask(admit(mask, name))
    return da.ma.filled(mask, 0) if _missing.is_masked_array(mask._meta) else mask


def _without_empty(chunks: Chunks) -> Chunks:
    return tuple([tuple(filter(None, sizes)) for sizes in chunks])


def without_empty_chunks(array: Array) -> Array:
    return array.rechunk(_without_empty(array.chunks))


def _edges(sizes: tuple[int, ...]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))


def _usual_chunks(recipe: Recipe, given: Chunks) -> Chunks:
    """Neither a chunk nor the input that it covers is much larger than a chunk of the input."""
    job = recipe.job
    chunks: list[Any] = [*given, *job.shape[len(given) :]]
    for axis in job.source.batch:
        made, taken = job.shape[axis], recipe.input_shape[axis]
        chunks[axis] = tuple([size * made // taken for size in given[axis]])
    steps = np.linalg.norm(recipe.index_rows()[:, :-1], axis=0)
    for axis, step in zip(job.source.spatial, steps.tolist(), strict=True):
        size = math.ceil(max(given[axis]) / max(1, round(step)))
        if size != max(given[axis]) or job.shape[axis] != recipe.input_shape[axis]:
            chunks[axis] = size
    return tuple(normalize_chunks(tuple(chunks), job.shape))


def _given_chunks(chunks: Any, usual: Chunks, dtype: str, new_axes: int) -> Chunks:
    refuse_gradients(chunks, "chunks")
    shape, given_axes = tuple(map(sum, usual)), len(usual) - new_axes
    try:
        if isinstance(chunks, dict):
            named = {_checks.axis(a, "an axis", len(shape)): size for a, size in chunks.items()}
            chunks = [named.get(axis) for axis in range(len(shape))]
        elif not isinstance(chunks, tuple | list):
            chunks = [chunks] * given_axes
        if len(shape) > given_axes == len(chunks):
            chunks = [*chunks, None]
        if len(chunks) == len(shape):
            chunks = [old if new is None else new for old, new in zip(usual, chunks, strict=True)]
        found = normalize_chunks(tuple(chunks), shape, dtype=np.dtype(dtype), previous_chunks=usual)
        return tuple([tuple([_checks.integer(n, "a size") for n in sizes]) for sizes in found])
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"chunks do not suit a result of the shape {shape}: {error}") from None


def wanted_chunks(chunks: Any, usual: Chunks, dtype: str, new_axes: int = 0) -> Chunks:
    """A user's chunks, as `rechunk` reads them. The axis that a gradient adds may be left out."""
    wanted = usual if chunks is None else _given_chunks(chunks, usual, dtype, new_axes)
    count = math.prod(map(len, wanted))
    if count > _MOST_CHUNKS:
        raise ValueError(
            f"the result would have {count} chunks, and the most is {_MOST_CHUNKS}; "
            "ask for larger chunks"
        )
    return wanted


def _ends(chunks: Chunks) -> tuple[Indices, Indices]:
    """The start and the stop of every chunk, in the order of their keys."""
    places = np.indices([len(sizes) for sizes in chunks]).reshape(len(chunks), -1)
    edges = [np.array(_edges(sizes), np.int64) for sizes in chunks]
    return (
        np.column_stack([each[at] for each, at in zip(edges, places, strict=True)]),
        np.column_stack([each[at + 1] for each, at in zip(edges, places, strict=True)]),
    )


def _indices(chunks: Chunks) -> Iterator[Index]:
    return itertools.product(*[range(len(sizes)) for sizes in chunks])


def _range_layer(source: Array, nodata: float | None) -> tuple[str, Layer]:
    """A tree of tasks whose root, under the name that is returned, is the input's range."""
    name = f"range-{tokenize(source.name, nodata)}"
    level = [
        Task((name, 0, i), _tasks.range_of_chunk, TaskRef((source.name, *index)), nodata)
        for i, index in enumerate(_indices(source.chunks))
    ]
    tasks, depth = list(level), 0
    while len(level) > 1:
        refs, depth = [task.ref() for task in level], depth + 1
        level = [
            Task((name, depth, i), _tasks.range_of_ranges, *refs[i : i + _RANGES_PER_TASK])
            for i in range(0, len(refs), _RANGES_PER_TASK)
        ]
        tasks += level
    tasks.append(Task(name, _tasks.usable_range, level[0].ref()))
    return name, {task.key: task for task in tasks}


def _needs_range(recipe: Recipe) -> bool:
    """Truncation forgives an error that is a share of the input's largest value."""
    how = recipe.job.settings
    truncates = how.rounding == ROUNDINGS["truncate"] and "float" not in recipe.output_type
    return how.clip or truncates or how.fill == "min"


def _chunk_arguments(
    source: Array, owners: Indices, starts: Indices, stops: Indices
) -> dict[int, tuple[Any, ...]]:
    """For each output chunk that needs any, where its input chunks lie, and then those."""
    name, edges = source.name, [_edges(sizes) for sizes in source.chunks]

    @functools.cache
    def chunk(index: Index) -> tuple[Box, TaskRef]:
        ends = [each[i : i + 2] for each, i in zip(edges, index, strict=True)]
        return Box(*zip(*ends, strict=True)), TaskRef((name, *index))

    first = [np.searchsorted(each, starts[:, a], "right") - 1 for a, each in enumerate(edges)]
    beyond = [np.searchsorted(each, stops[:, a], "left") for a, each in enumerate(edges)]
    rows = zip(
        owners.tolist(), np.transpose(first).tolist(), np.transpose(beyond).tolist(), strict=True
    )
    found = {}
    for owner, boxes in itertools.groupby(rows, lambda row: row[0]):
        touched = [itertools.product(*map(range, low, high)) for _, low, high in boxes]
        # The two ends of an axis that wraps may lie in one chunk.
        indices = touched[0] if len(touched) == 1 else sorted(set().union(*touched))
        places, refs = zip(*map(chunk, indices), strict=True)
        found[owner] = places, *refs
    return found


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Tasks form no cycles, and searching them for some would take longer than making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _needs_of_any_kind(
    recipe: Recipe, kind: LazyKind | None, starts: Indices, stops: Indices
) -> list[Indices]:
    """As `input_boxes` gives them. Until the kind is known, a chunk needs what either would."""
    found = recipe.input_boxes(starts, stops, Survey())
    if kind is None:
        return list(found)
    of_labels = recipe.input_boxes(starts, stops, Survey(kind=ValueKind.LABELS))
    both = [np.concatenate(pair) for pair in zip(found, of_labels, strict=True)]
    order = np.argsort(both[0], kind="stable")
    return [each[order] for each in both]


def _chunked(
    recipe: Recipe, kind: LazyKind | None, a: Array, source: Array, chunks: Chunks
) -> Array:
    """`source` is `a` as a Dask array. If `a` is a Zarr array, each task reads its own boxes."""
    starts, stops = _ends(chunks)
    owners, *needs = _needs_of_any_kind(recipe, kind, starts, stops)
    if not len(owners):
        _checks.warn(MISSES_INPUT)
    token = tokenize(source.name, is_dask(a), repr(recipe), recipe.job.members, chunks, kind)
    name = f"{recipe.job.name}-{token}"
    graph = source.dask if is_dask(a) or _needs_range(recipe) else HighLevelGraph({}, {})
    layers, dependencies = dict(graph.layers), dict(graph.dependencies)
    layers[name], dependencies[name] = (tasks := Layer()), set()

    def shared(node: Any) -> Any:
        """Goes to each worker once, and not with every task."""
        layers[node.key], dependencies[node.key] = {node.key: node}, set()
        dependencies[name].add(node.key)
        return node.ref()

    task_recipe = shared(DataNode(f"warp-{token}", recipe)) if recipe.has_warps else recipe
    found_kind = kind and shared(Task(f"kind-{tokenize(kind)}", _tasks.kind_of, kind))
    limits = None
    if _needs_range(recipe):
        range_name, layer = _range_layer(source, recipe.job.settings.nodata)
        layers[range_name], dependencies[range_name] = layer, set(source.__dask_layers__())
        dependencies[name].add(range_name)
        limits = TaskRef(range_name)
    survey = Task(None, Survey, limits, found_kind) if limits or kind else Survey()
    # Only a fill value that is the least voxel has a blank chunk wait for all the input.
    of_blank = survey if recipe.job.settings.fill == "min" else Task(None, Survey, None, found_kind)

    run: Callable[..., Array]
    if is_dask(a):
        run, arguments = _tasks.from_chunks, _chunk_arguments(source, owners, *needs)
        dependencies[name].update(source.__dask_layers__())
    else:
        stored = shared(DataNode(f"zarr-{tokenize(source.name)}", a))
        run, arguments = _tasks.from_zarr, dict.fromkeys(owners.tolist(), (stored,))

    meta = meta_of(source, len(chunks), recipe.output_type)
    boxes = map(Box, map(tuple, starts.tolist()), map(tuple, stops.tolist()))
    for number, (index, box) in enumerate(zip(_indices(chunks), boxes, strict=True)):
        key = name, *index
        if number in arguments:
            tasks[key] = Task(key, run, task_recipe, box, survey, *arguments[number])
        else:
            tasks[key] = Task(key, _tasks.filled, task_recipe, box, of_blank, meta)
    return da.Array(HighLevelGraph(layers, dependencies), name, chunks, meta=meta)


def meta_of(source: Array, ndim: int, dtype: str) -> Array:
    return framework_of(source._meta).empty(source._meta, (0,) * ndim, dtype)


def _with_mask_as_nan(recipe: Recipe, source: Array, mask: Any) -> tuple[Recipe, Array]:
    job, given = recipe.job, recipe.input_type
    valid = _missing.with_axes_of(admit_mask(mask, "mask"), source, job.source)
    valid = valid.rechunk(
        [own if n > 1 else 1 for own, n in zip(source.chunks, valid.shape, strict=True)]
    )
    real = given if "float" in given else "float64" if needs_double(given) else "float32"
    meta = meta_of(source, source.ndim, real)
    marked = da.map_blocks(
        _tasks.with_nan_where_masked, source, valid, real, chunks=source.chunks, meta=meta
    )
    if job.settings.nodata is None:
        job = replace(job, settings=job.settings.replace(nodata=math.nan, nodata_is_stated=False))
    return replace(recipe, job=job, input_type=real), marked


def in_chunks(job: Job, a: Array, mask: Any, output_type: str, chunks: Any) -> Array:
    """The result of a job that has a plan, on an admitted array whose chunks are not masked."""
    source = as_dask(a)
    meta = meta_of(source, len(job.shape), output_type)
    if 0 in job.shape:
        return da.empty_like(da.from_array(meta), shape=job.shape, chunks=-1)
    _engine.refuse_empty(a)

    source = without_empty_chunks(source)
    if (job.settings.is_color or job.settings.rank) and job.roles:
        source = source.rechunk({job.source.batch[job.roles[1]]: -1})
    recipe = Recipe(
        replace(job, lazy_kind=None), tuple(a.shape), type_name(a.dtype, "a"), output_type
    )
    as_given = recipe
    if mask is not None:  # a plan has no mask, so min_weight would seem to it to be unused
        unmasked = replace(recipe.job, settings=job.settings.replace(min_weight=None))
        as_given = replace(recipe, job=unmasked)
    as_given.needs(Box((0,) * len(job.shape), job.shape), Survey())  # which checks the job
    if mask is not None:
        recipe, source = _with_mask_as_nan(recipe, source, mask)
        a = source

    usual = _usual_chunks(recipe, source.chunks)
    wanted = wanted_chunks(chunks, usual, output_type, len(job.shape) - a.ndim)
    # A task takes its frames and channels from one chunk, and makes all that come of them.
    made = [wanted[axis] if axis in job.source.spatial else own for axis, own in enumerate(usual)]
    with _without_collecting():
        result = _chunked(recipe, job.lazy_kind, a, source, _without_empty(tuple(made)))
    return result.rechunk(wanted)
