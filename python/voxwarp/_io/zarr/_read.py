"""Reading the image that a path into a Zarr store stands for."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..._core._boxes import Box, in_lanes
from ..._core._frameworks import TYPE_CODES
from ..._core._image import grid_in_unit
from ..._core._metadata import ValueKind
from .._external import Description, Piece, Request, UnreadableError, Warn, changed
from . import _ome, _plain
from ._array import FolderWatch, Stored
from ._coding import Coding
from ._find import Found, find_array, levels_of
from ._inherited import with_inherited
from ._keys import with_keys
from ._ome import SIDES_KEY, Level
from ._store import Location, decoding, is_node, locate, member, open_node

# ---- Labels, which take from their image the unit and direction that they lack -------------------


_MOST_DEPTH = 5  # of the labels' group below their image, since a name may have groups before it


def labelled_image(found: Found) -> Found | None:
    """The finest level of the image among whose labels this array is a level."""
    above: Sequence[Location] = found.image.parents[:_MOST_DEPTH] if found.image else []
    for group, image in itertools.pairwise(above):
        if group.name == "labels" and is_node(image) and levels_of(open_node(image)):
            return find_array(image)
    return None


def _lacks_direction(labels: Description, own: Level, image: Description, theirs: Level) -> bool:
    """Whether only the image's axes are turned by an orientation, or by our own attribute.

    voxwarp leaves the identity unsaid, also beside an image that it gave another direction.
    """
    ndim, maker = len(labels.grid[0]), own.multiscale.get("metadata")
    if SIDES_KEY in labels.keys or labels.grid[3] != tuple(np.eye(ndim).flat):
        return False
    is_ours = isinstance(maker, Mapping) and maker.get("method") == "voxwarp.shrink"
    is_turned = not is_ours if "direction" in theirs.ours else SIDES_KEY in image.keys
    return is_turned and ndim == len(image.grid[0])


def in_space_of(labels: Description, own: Level, image: Description, theirs: Level) -> Description:
    size, spacing, origin, direction, unit_mm = labels.grid
    keys = dict(labels.keys)
    if _lacks_direction(labels, own, image, theirs):
        _, _, first, direction, _ = grid_in_unit(image.grid, unit_mm)
        if direction != labels.grid[3]:
            turn = np.reshape(direction, (len(size), -1))
            origin = tuple((first + turn @ np.subtract(origin, first)).tolist())
        keys |= {name: image.keys[name] for name in image.keys.keys() & {SIDES_KEY}}
    grid = size, spacing, origin, direction, unit_mm or image.grid[4]
    return labels._replace(grid=grid, keys=keys)


# ---- Opening -------------------------------------------------------------------------------------


_PIECE_BYTES = 2 << 20
_MOST_AXES = 16


def watch_of(folder: Path) -> FolderWatch:
    found = find_array(folder)
    assert isinstance(found.location, Path)
    return FolderWatch.of(found.array, found.location)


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
        watch=FolderWatch.of(found.array, location)
        if isinstance(location, Path)
        else location.watch(found.array),
    )
    if _inode_of(named) != inode:
        raise changed("the store")
    return stored


class Reader:
    """The `Source` of a store."""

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
