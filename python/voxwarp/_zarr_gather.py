"""Making whole chunks of the pieces in which they arrive.

A chunk is then compressed once however it was cut, and the store never holds part of one, so two
processes that make the same chunk cannot undo each other's work.
"""

from __future__ import annotations

import collections
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._boxes import Box
from ._external import Description, Piece
from ._zarr_array import Stored, storing


def _join(scratch: Path, chunk: Box, image: Description) -> NDArray[Any]:
    values = np.empty((*chunk.shape, image.components), image.dtype)
    with scratch.open("rb") as file:
        while numbers := file.read(64):
            box = Box.of_numbers(np.frombuffer(numbers, np.int64).tolist())
            piece = np.frombuffer(file.read(box.voxels * image.voxel_bytes), image.dtype)
            values[box.within(chunk)] = piece.reshape(*box.shape, -1)
    scratch.unlink()
    return values


def whole_chunks(
    pieces: Iterable[Piece], level: Stored, expected: Box, folder: Path
) -> Iterator[Piece]:
    """Each piece lies in one chunk. Those of unfinished chunks wait in files in the folder."""
    image, ours, finished = level.description, secrets.token_hex(6), 0
    waiting: collections.Counter[Box] = collections.Counter()  # voxels
    for box, values in pieces:
        sides = zip(box, level.chunk, image.box, strict=True)
        chunk = Box(*(whole[side.start - side.start % n :][:n] for side, n, whole in sides))
        if box != chunk:
            scratch = folder / "-".join(map(str, (ours, *chunk.numbers[:4])))
            with storing():
                with scratch.open("ab") as file:
                    file.write(np.array(box.numbers, np.int64).data)
                    file.write(values.reshape(-1).view(np.uint8).data)
                waiting[chunk] += box.voxels
                if waiting[chunk] < chunk.voxels:
                    continue
                del waiting[chunk]
                values = _join(scratch, chunk, image)
        finished += chunk.voxels
        yield chunk, values
    if finished != expected.voxels:
        raise OSError(f"{finished} voxels were written, of {expected.voxels}; run the job again")
