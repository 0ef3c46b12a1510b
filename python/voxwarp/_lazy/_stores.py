"""Zarr stores as Images that hold Dask arrays, and back."""

# mypy: allow-untyped-calls
from __future__ import annotations

import copy
import functools
import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
from dask.base import compute, tokenize
from dask.delayed import delayed
from numpy.typing import NDArray

from .._core._boxes import AXES, Box, in_box_order
from .._core._frameworks import Array, admit, framework_of
from .._core._image import Image
from .._io import _external, _files
from . import _graph
from ._kind import LazyKind

if TYPE_CHECKING:
    from .._io._callbacks import File
    from .._io.zarr._array import Stored
    from .._io.zarr.writing._form import Form
    from .._io.zarr.writing._group import Group

_PYRAMID_TASK_VOXELS = 1 << 22


def _box_of(slices: Sequence[slice], layout: str, shape: Sequence[int]) -> Box:
    sides = {a: range(n)[each] for a, each, n in zip(layout, slices, shape, strict=True)}
    return Box(*[sides.get(axis, range(1)) for axis in "xyzt"])


def _along(layout: str, xyzt: Sequence[int], components: int) -> tuple[int, ...]:
    sizes = dict(zip("xyztc", (*xyzt, components), strict=True))
    return tuple([sizes[axis] for axis in layout])


def _read_chunk(path: str, stored: Stored | File, layout: str, block_info: Any) -> NDArray[Any]:
    chunk = block_info[None]
    slices = [slice(*ends) for ends in chunk["array-location"]]
    with _external.naming(path):
        values = stored.read(_box_of(slices, layout, chunk["shape"]))
    kept = dict(zip(layout, slices, strict=True)).get("c", slice(None))
    return values[..., kept][tuple([slice(None) if axis in layout else 0 for axis in AXES])]


def read(
    path: _files.Path, request: _external.Request, chunks: Any
) -> tuple[Image, _external.Nodes]:
    is_zarr = _files.external_format(path, "path") == "Zarr"
    name = _external.shown(os.fsdecode(path))
    if not is_zarr:
        raise ValueError(f"{name}: this is no Zarr store; make one with voxwarp convert")
    with _external.naming(name) as warn:
        reading = _external.import_extra("voxwarp._io.zarr._read", "reading Zarr", "dask")
        stored: Stored = reading.open_input(os.fsdecode(path), request, warn)
        if not request.takes_uneven:
            _external.refuse_uneven(stored.description)
    return lazy_image(stored, name, chunks), stored.description.nodes


def lazy_image(stored: Stored | File, name: str, chunks: Any, cell: Sequence[int] = ()) -> Image:
    """Errors in reading it start with the name. `cell` gives the chunks along x, y, z and t."""
    whole = stored.description
    # One voxel gives the layout and the place that `voxwarp.read` would.
    voxel = whole._replace(
        grid=((1,) * len(whole.grid[0]), *whole.grid[1:]), frames=min(whole.frames, 2), nodes={}
    )
    image = _files._empty_image((*voxel.header[:-1], whole._replace(nodes={}).header[-1]))
    shape = _along(image.layout, [len(side) for side in whole.box], whole.components)
    own = _along(image.layout, stored.chunk, whole.components)
    usual = da.core.normalize_chunks(
        tuple([-1 if axis == "c" else "auto" for axis in image.layout]),
        shape,
        dtype=whole.dtype,
        previous_chunks=own,
    )
    if cell:
        chunks = _along(image.layout, cell, whole.components)
    wanted = _graph.wanted_chunks(chunks, usual, whole.dtype.name)
    image._array = da.map_blocks(
        functools.partial(_read_chunk, name, stored, image.layout),
        chunks=wanted,
        meta=np.empty((0,) * len(shape), whole.dtype),
        name=f"read-{tokenize(stored, wanted)}",
    )
    return image


@dataclass(frozen=True)
class _FirstLevel:
    """What `dask.array.store` writes to. A chunk may be written twice, if a worker is lost."""

    store: str
    layout: str
    shape: tuple[int, ...]

    def __setitem__(self, slices: tuple[slice, ...], chunk: Array) -> None:
        from .._io.zarr.writing._group import open_level

        values = framework_of(chunk).to_numpy(admit(chunk, "image"))
        writer, box = open_level(self.store, 0), _box_of(slices, self.layout, self.shape)
        values = in_box_order(values, self.layout)
        for part in box.cut(writer.level.chunk):
            writer.write(part, values[part.within(box)])


def _in_whole_files(array: Array, layout: str, level: Stored) -> Array:
    """Two tasks must never write to one chunk or shard of the store."""
    from .._io.zarr.writing._chunks import file_cell

    components = level.description.components
    steps = _along(layout, file_cell(level), components)
    if all(
        edge % step == 0
        for sizes, step in zip(array.chunks, steps, strict=True)
        for edge in itertools.accumulate(sizes[:-1])
    ):
        return array
    cell = level.description.box.cell_of(file_cell(level), math.prod(array.chunksize) // components)
    return array.rechunk(_along(layout, cell, components))


def fill(group: Group, image: Image, finds_kind: bool) -> None:
    """The image is read back from the store for its kind and its levels, and so computed once."""
    from .._io.zarr.writing._chunks import UNFINISHED, file_cell
    from .._io.zarr.writing._group import fill_level

    first = group.levels[0]
    array = _graph.without_empty_chunks(_graph.admit(image.array, "image"))
    target: Any = _FirstLevel(group.folder, image.layout, array.shape)
    da.store(_in_whole_files(array, image.layout, first), target, lock=False)
    if finds_kind and group.levels[1:]:
        kind = LazyKind(first.array, first.layout, first.description.values, True).kind
        group.restate(_files.kind_for_pyramid(first.description.values, kind))
    for number, level in enumerate(group.levels[1:], 1):
        whole = level.description.box
        boxes = whole.cut(whole.cell_of(file_cell(level), _PYRAMID_TASK_VOXELS))
        fills = [functools.partial(fill_level, group.folder, number, box) for box in boxes]
        compute(*[delayed(fill)() for fill in fills])
    for unfinished in Path(group.folder).rglob(f"*{UNFINISHED}"):  # from a worker that died
        unfinished.unlink(missing_ok=True)


def write(
    path: _files.Path, image: Any, form: Form, labels: bool | None, keep_dicom_tags: bool
) -> None:
    array = _graph.as_dask(
        _graph.admit(image.array if isinstance(image, Image) else image, "image")
    )
    if 0 in array.shape:
        raise ValueError(f"image is empty: its shape is {array.shape}")
    if not _files.is_zarr_output(_files.local(path, "path")):
        raise ValueError(f"{os.fsdecode(path)}: only Zarr is written lazily; end the name in .zarr")
    lazy = copy.copy(image) if isinstance(image, Image) else Image(array)
    lazy._array = array
    _files.write_store(path, lazy, form, labels, keep_dicom_tags, 0)
