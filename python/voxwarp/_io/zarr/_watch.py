"""Noticing that a Zarr array has changed since it was opened.

zarr opens each chunk by its path, and takes a missing one for the fill value, so it would read a
store that was moved as zeros, and one that was replaced as a mix of two images.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import zarr

from .._external import changed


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


class Watch(NamedTuple):
    """All times are the disk's own, so the clocks of a cluster need not agree."""

    metadata_file: Path
    metadata_times: tuple[int, int]
    newest_folder: int

    @classmethod
    def of(cls, array: zarr.Array[Any], folder: Path) -> Watch:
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
