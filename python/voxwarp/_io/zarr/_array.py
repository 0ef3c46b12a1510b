"""A Zarr array as an image, whose voxels are read and written a box at a time."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import zarr
from numpy.typing import NDArray

from ..._core._boxes import AXES, Box, in_box_order
from .._external import Description, changed
from ._axes import UNUSED
from ._coding import Coding
from ._store import decoding

# ---- Noticing changes ----------------------------------------------------------------------------


def _newest_folder(folder: str, depth: int) -> int:
    """The last time, in nanoseconds, that a file came or went, down to `depth` subfolders."""
    newest = os.stat(folder).st_ctime_ns
    if depth == 0:
        return newest
    with os.scandir(folder) as entries:
        return max([newest] + [_newest_folder(e.path, depth - 1) for e in entries if e.is_dir()])


def _times_of(path: Path) -> tuple[int, int]:
    """Unlike an inode's number, these are the same on all machines that mount the disk."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns


class FolderWatch(NamedTuple):
    """Notices that an array in a folder has changed since it was opened.

    zarr takes a missing chunk for the fill value, so it would read a store that was moved as zeros,
    and one that was replaced as a mix of two images. All times here are the disk's own, so the
    clocks of a cluster need not agree.
    """

    metadata_file: Path
    metadata_times: tuple[int, int]
    newest_folder: int

    @classmethod
    def of(cls, array: zarr.Array[Any], folder: Path) -> FolderWatch:
        file = folder / ("zarr.json" if array.metadata.zarr_format == 3 else ".zarray")
        depth = array.metadata.encode_chunk_key((0,) * array.ndim).count("/")
        return cls(file, _times_of(file), _newest_folder(str(folder), depth))

    def _folder_time(self, key: str) -> int:
        """If the chunk's own folder is absent, the one above it tells whether it was removed."""
        folder = (self.metadata_file.parent / key).parent
        while not folder.exists():
            folder = folder.parent
        return folder.stat().st_ctime_ns

    def check(self, keys: Iterable[str]) -> None:
        try:
            is_same = _times_of(self.metadata_file) == self.metadata_times and all(
                self._folder_time(key) <= self.newest_folder for key in keys
            )
        except (FileNotFoundError, NotADirectoryError):
            is_same = False
        if not is_same:
            raise changed("the store")


# ---- The array -----------------------------------------------------------------------------------


@contextmanager
def storing() -> Iterator[None]:
    """Leaves the names of temporary files out of the system's errors."""
    try:
        yield
    except OSError as error:
        if not error.strerror:
            raise
        raise OSError(
            f"cannot write: {error.strerror}; check the folder, its permissions and the free space"
        ) from error


class Watch(Protocol):
    def check(self, keys: Iterable[str], /) -> None:
        """Fails if the store has changed. Call it after reading the chunks with these keys."""


class Stored(NamedTuple):
    array: zarr.Array[Any]
    layout: str  # of the array, such as "czyx"
    description: Description
    format_name: str = "OME-Zarr"
    coding: Coding | None = None
    watch: Watch | None = None  # of an input

    @property
    def chunk(self) -> tuple[int, ...]:
        """A chunk's sides along x, y, z and t. A shard's chunks are decoded one by one."""
        sizes = dict(zip(self.layout, self.array.chunks, strict=True))
        sides = zip("xyzt", self.description.box, strict=True)
        return tuple([min(sizes.get(axis, 1), len(side)) for axis, side in sides])

    @property
    def chunk_bytes(self) -> int:
        """The size of a decoded chunk, with all components."""
        return math.prod(self.chunk) * self.description.voxel_bytes

    def _selection(self, box: Box, components: slice) -> tuple[slice, ...]:
        sides = dict(zip(AXES, (*box.within(self.description.box), components), strict=True))
        return tuple([sides.get(axis, slice(None)) for axis in self.layout])

    def _a_key_in_each_folder(self, selection: tuple[slice, ...]) -> Iterator[str]:
        """Chunks that differ only along the last axis lie in one folder."""
        sides = zip(
            selection, self.array.shape, self.array.shards or self.array.chunks, strict=True
        )
        spans = [(range(length)[side], step) for side, length, step in sides]
        rows = [range(span.start // step, -(-span.stop // step)) for span, step in spans[:-1]]
        return (self.array.metadata.encode_chunk_key((*row, 0)) for row in itertools.product(*rows))

    def read(self, box: Box) -> NDArray[Any]:
        """The values, with the axes tzyxc."""
        selection = self._selection(box, slice(None))
        try:
            with decoding(f"a chunk near voxel {box.numbers[:3]}"):
                values = np.asarray(self.array[selection])
        finally:  # another store's chunks may also look damaged
            if self.watch:
                self.watch.check(self._a_key_in_each_folder(selection))
        values = values[tuple([0 if axis == UNUSED else slice(None) for axis in self.layout])]
        if self.coding:
            values = self.coding.decode(values)
        return in_box_order(values, self.layout.replace(UNUSED, ""))
