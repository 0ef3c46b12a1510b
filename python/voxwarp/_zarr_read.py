"""Reading the image that a path into a Zarr store stands for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from . import _zarr_ome
from ._arrays import unit_grid
from ._boxes import Box, in_lanes
from ._external import Description, Piece, Request, UnreadableError, Warn, changed
from ._frameworks import TYPE_CODES
from ._image import _check_layout
from ._metadata import ValueKind
from ._zarr_array import Stored
from ._zarr_find import Found, find_array
from ._zarr_store import Location, decoding, is_node, locate, source_of
from ._zarr_watch import Watch

_PIECE_BYTES = 2 << 20
_AXIS_NAMES = {"time": "t", "channel": "c"}


def made_from(image: Description, path: str, level: int | None) -> Description:
    """Sets the `lost` and `source` of an output whose input, in any format, is at the path."""
    location = locate(path)
    if not is_node(location):
        return image
    found = find_array(location, level)
    lost = found.level.lost if found.level else ()
    return image._replace(lost=lost, source=source_of(found.location))


def watch_of(folder: Path) -> Watch:
    found = find_array(folder)
    assert isinstance(found.location, Path)
    return Watch.of(found.array, found.location)


def _type_of(array: zarr.Array[Any]) -> np.dtype[Any]:
    name = "uint8" if array.dtype == bool else array.dtype.name
    if name not in TYPE_CODES:
        raise UnreadableError(f"voxwarp does not read {name}; save it as integers or real numbers")
    return np.dtype(name)


def _plain_layout(array: zarr.Array[Any], given: str | None) -> str:
    """The array's own names count, as Zarr 3 or xarray stores them, if they are an image's."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    if isinstance(names, list | tuple):
        letters = [_AXIS_NAMES.get(name, name) for name in (str(n).lower() for n in names)]
        try:
            return _check_layout("".join(letters), array.ndim)
        except ValueError:
            pass
    if given is None and array.ndim > 3:
        raise ValueError(
            f"the array has {array.ndim} axes; name them with --layout (layout in Python), such "
            f"as {'tczyx'[-array.ndim :]}"
        )
    return _check_layout(given, array.ndim)


def _stored(found: Found, layout: str | None, warn: Warn) -> Stored:
    array, level = found.array, found.level
    dtype = _type_of(array)
    if not 1 <= array.ndim <= 5 or not 0 < math.prod(array.shape) < 1 << 59 or 0 in array.chunks:
        raise UnreadableError(
            f"an array of the shape {array.shape}, in chunks of {array.chunks}, is no image; name "
            "one that has voxels, and up to five axes"
        )
    if level:
        with decoding("its OME metadata"):
            layout, image = _zarr_ome.describe(level, array.shape, dtype, warn)
    else:
        layout = _plain_layout(array, layout)
        sizes = dict(zip(layout, array.shape, strict=True))
        grid = unit_grid(tuple([sizes[axis] for axis in "xyz" if axis in sizes]))
        image = Description(grid, dtype, sizes.get("c", 1), sizes.get("t", 1))
    if array.dtype == bool:
        image = image._replace(values=ValueKind.LABELS)
    return Stored(array, layout, image, is_ome=level is not None)


def open_stored(path: str, layout: str | None, warn: Warn) -> Stored:
    """`layout` is for a plain array that does not name its axes."""
    return _stored(find_array(locate(path), None, warn), layout, warn)


def _inode_of(location: Location) -> int | None:
    return location.stat().st_ino if isinstance(location, Path) and location.exists() else None


def open_input(path: str, request: Request, warn: Warn) -> Stored:
    """As `open_stored`, but its reads fail once the store has changed."""
    named = locate(path)
    inode = _inode_of(named)
    found = find_array(named, request.level, warn)
    stored, location = _stored(found, request.layout, warn), found.location
    stored = stored._replace(
        description=stored.description._replace(source=source_of(location)),
        watch=Watch.of(found.array, location)
        if isinstance(location, Path)
        else location.watch(found.array),
    )
    if _inode_of(named) != inode:
        raise changed("the store")
    return stored


class Reader:
    """A Source."""

    def __init__(self, path: str, request: Request, warn: Warn) -> None:
        self._stored = open_input(path, request, warn)
        self._budget = request.budget
        self.description = self._stored.description
        self.format_name = "OME-Zarr" if self._stored.is_ome else "Zarr"
        self.chunk = self._stored.chunk[:3]

    def pieces(self, box: Box) -> Iterator[Piece]:
        stored = self._stored
        cell = box.cell_of(stored.chunk, _PIECE_BYTES // self.description.voxel_bytes)
        lanes = self._budget.lanes(max(stored.chunk_bytes, _PIECE_BYTES))
        return in_lanes(lambda part: (part, stored.read(part)), box.cut(cell), lanes)
