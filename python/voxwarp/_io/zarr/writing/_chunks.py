"""Writing the chunks and shards of a new array.

zarr makes the array's metadata, but not these files: it holds a shard in memory and rewrites it for
each chunk, and its event loop leaves threads idle. Each file appears in one step, so a task that is
run twice does no harm.
"""

from __future__ import annotations

import collections
import math
import os
import secrets
import threading
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from ...._core._boxes import AXES, Box
from ..._external import Piece
from .._array import Stored, storing

# ---- From chunks to files ------------------------------------------------------------------------


UNFINISHED = ".partial"  # ends a file's name until it is whole

_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1}
_ABSENT = 2**64 - 1  # in a shard's index


def encoding(zarr_format: int) -> dict[str, Any]:
    """The arguments of `create_array` that describe what is written here."""
    if zarr_format == 3:
        return {"compressors": BloscCodec(**_BLOSC, shuffle="shuffle")}
    return {
        "compressors": {"id": "blosc", **_BLOSC, "shuffle": 1},
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    }


class _File:
    def __init__(self, level: Path, key: str) -> None:
        self._path = level / key
        self._draft = f"{self._path}.{secrets.token_hex(6)}{UNFINISHED}"
        self._folders = [level / folder for folder in Path(key).parents[-2::-1]]
        self.size = 0

    def append(self, content: bytes) -> None:
        """The file is not held open, since thousands of shards may be growing at once."""
        # The level's own folder is never made, or a late task could revive a discarded draft.
        if not self.size and not self._path.parent.exists():
            for folder in self._folders:
                folder.mkdir(exist_ok=True)
        with open(self._draft, "ab") as file:
            self.size += file.write(content)

    def finish(self) -> None:
        os.replace(self._draft, self._path)


class _Shard:
    """Its file takes the chunks in the order in which they come, and then their index."""

    def __init__(self, file: _File, chunks: list[int], expected: int) -> None:
        self._file, self._lock = file, threading.Lock()
        self._index = np.full((*chunks, 2), _ABSENT, "<u8")
        self.expected = expected  # the chunks within the array that have yet to come

    def add(self, place: tuple[int, ...], content: bytes | None) -> None:
        with self._lock:
            if content:
                self._index[place] = self._file.size, len(content)
                self._file.append(content)
            self.expected -= 1
            if not self.expected and self._file.size:
                self._file.append(bytes(numcodecs.CRC32C().encode(self._index)))
                self._file.finish()


class ChunkWriter:
    """Threads may share one. All the chunks of a shard must go through the same one, once each."""

    def __init__(self, level: Stored, folder: str) -> None:
        self.level, self._folder = level, Path(folder)
        array = level.array
        self._shape, self._chunk, self._shard = array.shape, array.chunks, array.shards
        self._fill = np.array(array.fill_value, level.description.dtype)
        self._order = [AXES.index(axis) for axis in level.layout]
        self._codec = numcodecs.Blosc(**_BLOSC, shuffle=numcodecs.Blosc.SHUFFLE)
        self._growing: dict[tuple[int, ...], _Shard] = {}
        self._lock = threading.Lock()

    def write(self, chunk: Box, values: NDArray[Any]) -> None:
        """`values` has the axes tzyxc, and all components."""
        absent = [a for a in range(len(AXES)) if a not in self._order]
        step = dict(zip(self.level.layout, self._chunk, strict=True)).get("c", 1)
        for c in range(0, values.shape[-1], step):
            start = *[side.start for side in chunk[::-1]], c
            place = [start[a] // n for a, n in zip(self._order, self._chunk, strict=True)]
            part = values[..., c : c + step].transpose(absent + self._order)[(0,) * len(absent)]
            with storing():
                self._store(tuple(place), self._encoded(part))

    def _encoded(self, values: NDArray[Any]) -> bytes | None:
        """None for a chunk that holds only the fill value, which is left out."""
        if values.shape == self._chunk:
            whole = np.ascontiguousarray(values, self._fill.dtype)
        else:
            whole = np.full(self._chunk, self._fill)
            whole[tuple(map(slice, values.shape))] = values
        bits = whole.reshape(-1).view(f"u{whole.itemsize}")
        if bits[0] == self._fill.view(bits.dtype) and bits.min() == bits.max():
            return None
        return bytes(self._codec.encode(whole))

    def _file(self, place: tuple[int, ...]) -> _File:
        return _File(self._folder, self.level.array.metadata.encode_chunk_key(place))

    def _store(self, place: tuple[int, ...], content: bytes | None) -> None:
        if self._shard:
            self._add_to_shard(self._shard, place, content)
        elif content:
            file = self._file(place)
            file.append(content)
            file.finish()

    def _add_to_shard(
        self, shape: tuple[int, ...], place: tuple[int, ...], content: bytes | None
    ) -> None:
        chunks = [side // n for side, n in zip(shape, self._chunk, strict=True)]
        outer, inner = zip(*map(divmod, place, chunks), strict=True)
        with self._lock:
            if outer not in self._growing:
                sides = zip(outer, shape, self._shape, self._chunk, strict=True)
                within = [-(-min(side, size - i * side) // n) for i, side, size, n in sides]
                self._growing[outer] = _Shard(self._file(outer), chunks, math.prod(within))
            shard = self._growing[outer]
        shard.add(inner, content)
        if not shard.expected:
            self._growing.pop(outer, None)


def file_cell(level: Stored) -> tuple[int, ...]:
    """What one file holds along x, y, z and t. Two processes must never share one."""
    sizes = dict(zip(level.layout, level.array.shards or level.array.chunks, strict=True))
    sides = zip("xyzt", level.description.box, strict=True)
    return tuple([min(sizes.get(axis, 1), len(side)) for axis, side in sides])


# ---- From pieces to chunks -----------------------------------------------------------------------


class Gatherer:
    """Makes whole chunks of pieces, which meanwhile wait in files. Threads may share one.

    A chunk is then compressed once however it was cut, and the store never holds part of one.
    """

    def __init__(self, level: Stored, folder: Path) -> None:
        self._image, self._chunk = level.description, level.chunk
        self._start = folder / secrets.token_hex(6)  # of the files' names
        self._waiting: collections.Counter[Box] = collections.Counter()  # voxels
        self._lock = threading.Lock()

    def add(self, box: Box, values: NDArray[Any]) -> Piece | None:
        """The box lies in one chunk. Returns that chunk, if it is now whole."""
        sides = zip(box, self._chunk, self._image.box, strict=True)
        chunk = Box(*(whole[side.start - side.start % n :][:n] for side, n, whole in sides))
        if box == chunk:
            return box, values
        scratch = Path("-".join(map(str, (self._start, *chunk.numbers[:4]))))
        with storing():
            with self._lock, scratch.open("ab") as file:
                file.write(np.array(box.numbers, np.int64).data)
                file.write(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
                self._waiting[chunk] += box.voxels
                if self._waiting[chunk] < chunk.voxels:
                    return None
                del self._waiting[chunk]
            return chunk, self._join(scratch, chunk)

    def _join(self, scratch: Path, chunk: Box) -> NDArray[Any]:
        image = self._image
        values = np.empty((*chunk.shape, image.components), image.dtype)
        with scratch.open("rb") as file:
            while numbers := file.read(64):
                box = Box.of_numbers(np.frombuffer(numbers, np.int64).tolist())
                piece = np.frombuffer(file.read(box.voxels * image.voxel_bytes), image.dtype)
                values[box.within(chunk)] = piece.reshape(*box.shape, -1)
        scratch.unlink()
        return values
