"""Reading the image that a path into a Zarr store stands for."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..._core._boxes import Box, in_lanes
from ..._core._frameworks import TYPE_CODES
from ..._core._metadata import ValueKind
from .._external import Piece, Request, UnreadableError, Warn, changed
from . import _ome, _plain
from ._array import Stored
from ._coding import Coding
from ._find import Found, find_array
from ._inherited import with_inherited
from ._keys import with_keys
from ._label_space import in_space_of, labelled_image
from ._store import Location, decoding, locate, member, open_node
from ._watch import Watch

_PIECE_BYTES = 2 << 20
_MOST_AXES = 16


def watch_of(folder: Path) -> Watch:
    found = find_array(folder)
    assert isinstance(found.location, Path)
    return Watch.of(found.array, found.location)


def _numbers_in(group: Location, path: str) -> Any:
    array = open_node(member(group, path))
    if not isinstance(array, zarr.Array) or array.size > _MOST_AXES * (_MOST_AXES + 1):
        raise ValueError(f"{path} is no array of a transformation's numbers")
    return array[...]


@np.errstate(all="ignore")  # what overflows is refused as a grid
def _stored(found: Found, layout: str | None, warn: Warn) -> Stored:
    array, level = found.array, found.level
    if array.dtype != bool and array.dtype.name not in TYPE_CODES:
        raise UnreadableError(
            f"voxwarp does not read {array.dtype.name}; save it as integers or real numbers"
        )
    size = math.prod(array.shape)
    if not 1 <= array.ndim <= _MOST_AXES or not 0 < size < 1 << 59 or 0 in array.chunks:
        raise UnreadableError(
            f"an array of the shape {array.shape}, in chunks of {array.chunks}, is no image; name "
            f"one that has voxels, and up to {_MOST_AXES} axes"
        )
    with decoding("its attributes"):
        coding = Coding.of(array, is_level=level is not None)
    if level and found.image and level.names_axes(array.ndim):
        load, format_name = functools.partial(_numbers_in, found.image), "OME-Zarr"
        with decoding("its OME metadata"):
            layout, image = _ome.describe(level, array.shape, coding.dtype, load, warn)
        image = with_keys(image, level.attributes)
    else:
        layout, image, is_placed = _plain.describe(found, coding.dtype, layout)
        format_name = "annotated Zarr" if is_placed else "Zarr"
    if coding.has_labels:
        image = image._replace(values=ValueKind.LABELS)
    if coding.nodata is not None:
        image = image._replace(nodata=coding.nodata)
    return Stored(array, layout, image, format_name, coding)


def open_stored(path: str, layout: str | None, warn: Warn) -> Stored:
    """`layout` is for a plain array that does not name its axes."""
    return _stored(find_array(locate(path), None, warn), layout, warn)


def _beside_image(stored: Stored, found: Found) -> Stored:
    """Labels can still be read if their image cannot."""
    with contextlib.suppress(UnreadableError):
        if (image := labelled_image(found)) and image.level and found.level:
            theirs = _stored(image, None, lambda _: None).description
            placed = in_space_of(stored.description, found.level, theirs, image.level)
            return stored._replace(description=placed)
    return stored


def _inode_of(location: Location) -> int | None:
    return location.stat().st_ino if isinstance(location, Path) and location.exists() else None


def open_input(path: str, request: Request, warn: Warn) -> Stored:
    """As `open_stored`, but its reads fail once the store has changed."""
    named = locate(path)
    inode = _inode_of(named)
    found = find_array(named, request.level, warn)
    stored, location = _beside_image(_stored(found, request.layout, warn), found), found.location
    stored = stored._replace(
        description=with_inherited(stored, found),
        watch=Watch.of(found.array, location)
        if isinstance(location, Path)
        else location.watch(found.array),
    )
    if _inode_of(named) != inode:
        raise changed("the store")
    return stored


class Reader:
    """A Source."""

    open = staticmethod(open_input)

    def __init__(self, path: str, request: Request, warn: Warn) -> None:
        self._stored = self.open(path, request, warn)
        self._budget = request.budget
        self.description = self._stored.description
        self.format_name = self._stored.format_name
        self.chunk = self._stored.chunk[:3]

    def pieces(self, box: Box) -> Iterator[Piece]:
        stored = self._stored
        cell = box.cell_of(stored.chunk, _PIECE_BYTES // self.description.voxel_bytes)
        lanes = self._budget.lanes(max(stored.chunk_bytes, _PIECE_BYTES))
        return in_lanes(lambda part: (part, stored.read(part)), box.cut(cell), lanes)
