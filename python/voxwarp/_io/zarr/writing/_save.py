"""Writing an Image as a store, with the labels of the store that it came from."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .... import _native
from ...._core import _engine
from ...._core._boxes import Budget, in_box_order
from ...._core._engine import Job
from ...._core._frameworks import admit, is_dask, on_host
from ...._core._image import Image, grid_of, roles_of_layout, side_of_layout
from ...._core._metadata import LABELS_KEY, LEVELS_KEY, Change, ValueKind, keys_of
from ...._core._names import TIES
from ...._core._settings import settings
from ...._ops import _filters, _values
from ...._ops._input import Input
from ... import _external, _files
from ..._external import Description
from .._array import Stored
from .._labels import about_labels
from .._read import open_stored
from ._draft import Draft, is_source_unchanged
from ._form import ONE_OR_INHERITED, Form
from ._group import Group

if TYPE_CHECKING:
    pass


# ---- Doing to labels what was done to their image ------------------------------------------------


def _obstacle(image: Image, described: Description) -> str:
    """Why the labels of its store cannot follow it; or nothing."""
    if not described.source or LABELS_KEY not in described.keys:
        return ""
    if (jobs := image._metadata.jobs) is None:
        return "the image was given another array"
    if not is_source_unchanged(described):
        return "their store has been replaced or removed"
    as_read = open_stored(described.source, None, lambda _: None).description.grid
    made = [as_read, *(job.target.grid for job in jobs)]
    taken = [*(job.source.grid for job in jobs), grid_of(image)]
    return "" if made == taken else "the image was given another geometry"


def _voted(labels: Image, job: Job) -> Image:
    """The labels resampled by vote onto the job's grid, and under its transforms."""
    source, grid, done = Input(labels, None), job.target.grid, job.settings
    assert grid
    if source.ndim != len(grid[0]):
        raise ValueError(f"they are {source.ndim}D, but the image is {len(grid[0])}D")
    shape = [dict(zip("xyz", grid[0], strict=False)).get(a) for a in labels.layout]
    how = settings(source.ndim, None, "fill", 0, done.device, {}, x_first=True, antialias=None)
    how = how.replace(
        values=ValueKind.LABELS, threads=done.threads, extrapolate=done.extrapolate, ties=done.ties
    )
    vote = dataclasses.replace(
        job,
        operation=_engine.RESAMPLE,
        settings=how if job.is_filter else how.replace(boundary=done.boundary),
        source=source.side,
        target=side_of_layout(labels.layout, grid),
        shape=tuple([new or old for new, old in zip(shape, labels.array.shape, strict=True)]),
        roles=roles_of_layout(labels.layout),
        warns_of_missing=False,
        metadata=labels._metadata.after(Change.VALUES),
    )
    result: Image = source.run(vote, None, None, None)
    return result


def _after(labels: Image, jobs: Sequence[Job]) -> Image:
    """The labels after their image's jobs. A filter that keeps the grid leaves them alone."""
    for job in jobs:
        if job.is_filter and job.operation != "shrink":
            continue
        assert job.source.grid
        if job.is_filter and _native.grids_match(grid_of(labels), job.source.grid):
            remainder = "keep" if job.settings.keep_remainder else "drop"
            ties = next((name for name, code in TIES.items() if code == job.settings.ties), None)
            labels = _filters.shrink(
                labels, job.settings.window, "mode", remainder, nodata="none", ties=ties
            )
        else:
            labels = _voted(labels, job)
    return labels


def _loaded(stored: Stored, name: str, is_lazy: bool) -> Image:
    if is_lazy:
        from ...._lazy import _stores

        return _stores.lazy_image(stored, name, None)
    image, whole = _files._empty_image(stored.description.header), stored.description.box
    in_box_order(image.array, image.layout)[...] = stored.read(whole)
    return image


# ---- Writing -------------------------------------------------------------------------------------


def _fill(group: Group, image: Image, budget: Budget, finds_kind: bool = False) -> None:
    if is_dask(image.array):
        from ...._lazy import _stores

        return _stores.fill(group, image, finds_kind)
    values = in_box_order(on_host(admit(image.array, "image")), image.layout)
    whole = group.levels[0].description.box
    group.write(((b, values[b.within(whole)]) for b in whole.cut(group.levels[0].chunk)), budget)
    group.complete_pyramid(budget)


def fill_draft(
    draft: Draft, image: Image, budget: Budget, keep_dicom_tags: bool, finds_kind: bool = False
) -> None:
    """Writes the image, and then its store's labels after the jobs that the image has had."""
    _fill(draft.image, image, budget, finds_kind)
    for name, stored in draft.labels.items():
        with about_labels(name):
            labels = _loaded(stored, name, is_dask(image.array))
            labels = _after(labels, image._metadata.jobs or ())
        described = _files.describe_output(draft.path, labels, ValueKind.LABELS, keep_dicom_tags)
        _fill(draft.add_labels(name, described), labels, budget)


def _needs_kind(name: str, image: Image, form: Form) -> bool:
    """Whether it may get a pyramid, or lies among labels."""
    inherited = keys_of(image._metadata.of_values).get(LEVELS_KEY, "1")
    is_among_labels = os.path.basename(os.path.dirname(os.path.abspath(name))) == "labels"
    return is_among_labels or (
        inherited != "1" if form.levels is ONE_OR_INHERITED else form.levels != 1
    )


def write(
    path: _files.Path,
    image: Image,
    form: Form,
    values: ValueKind,
    keep_dicom_tags: bool,
    budget: Budget,
) -> None:
    """A lazy image is computed by Dask. UNKNOWN values are as its header or its voxels show."""
    name, is_lazy = os.fsdecode(path), is_dask(image.array)
    if not values and not is_lazy and _needs_kind(name, image, form):
        found = _values.kind_of(image, admit(image.array, "image"), None)
        assert isinstance(found, ValueKind)
        values = _files.kind_for_pyramid(image._metadata.stated.values, found)
    described = _files.describe_output(path, image, values, keep_dicom_tags)
    with (
        _external.naming(name) as warn,
        Draft(name, described, form, warn, _obstacle(image, described)) as draft,
    ):
        fill_draft(draft, image, budget, keep_dicom_tags, finds_kind=not values)
        draft.commit()
