"""Making whole chunks of the pieces in which they arrive.

A chunk is then compressed once however it was cut, and the store never holds part of one, so two
processes that make the same chunk cannot undo each other's work.
"""

from __future__ import annotations

import collections
import secrets
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._core._boxes import Box
from ..._external import Piece
from .._array import Stored, storing


class Gatherer:
    """The pieces of unfinished chunks wait in files in a folder. Threads may share one."""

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
