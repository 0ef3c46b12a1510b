"""The group of an image or of labels in an unfinished store, and filling its levels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import zarr

from ...._core._boxes import Box, Budget, in_lanes
from ...._core._metadata import ValueKind
from ..._external import Description, Piece
from .. import _keys
from .._array import Stored, storing
from .._inherited import Inherited
from .._read import open_stored
from . import _attributes
from ._attributes import Kept
from ._chunks import ChunkWriter, Gatherer, encoding
from ._form import Blocks
from ._pyramid import Shrinker

_CHUNKS_FOR_A_WINDOW = 32


def open_level(folder: str, number: int) -> ChunkWriter:
    """A level of a Group, to write to from any process."""
    try:
        found = open_stored(f"{folder}/{number}", None, lambda _: None)
    except OSError as error:
        raise OSError(
            f"the unfinished store {folder} cannot be opened here; put the output on storage that "
            "all workers share, under the same path"
        ) from error
    return ChunkWriter(found, f"{folder}/{number}")


def fill_level(folder: str, number: int, box: Box) -> None:
    """Makes a box of whole files, once the level before is whole."""
    writer = open_level(folder, number)
    shrinker = Shrinker(open_level(folder, number - 1).level, writer.level)
    for chunk in box.cut(writer.level.chunk):
        writer.write(chunk, shrinker.read(chunk))


def _ranges_in(level: Stored) -> list[_keys.Range]:
    """The range of each channel's valid values, judged by chunks from all over the level."""
    image = level.description
    counts = [-(-len(side) // n) for side, n in zip(image.box, level.chunk, strict=True)]
    total, found = math.prod(counts), [list[float]() for _ in range(image.components)]
    for number in np.random.default_rng(0).choice(total, min(total, _CHUNKS_FOR_A_WINDOW), False):
        sides = zip(image.box, np.unravel_index(number, counts), level.chunk, strict=True)
        values = level.read(Box(*(side[i * n :][:n] for side, i, n in sides)))
        for ends, channel in zip(found, np.moveaxis(values, -1, 0), strict=True):
            if (valid := channel[np.isfinite(channel) & (channel != image.nodata)]).size:
                ends += valid.min().item(), valid.max().item()
    ranges = [(min(ends, default=0), max(ends, default=0)) for ends in found]
    return [(low, high if high > low else low + 1) for low, high in ranges]


class Group:
    """Its levels start empty. `name` is the image's own, or else a path such as "labels/cells"."""

    def __init__(
        self,
        folder: Path,
        name: str,
        levels: Sequence[Description],
        layout: str,
        blocks: Blocks,
        zarr_format: Literal[2, 3],
        kept: Kept,
    ) -> None:
        self.folder, self.name, self._layout, self._kept = str(folder), name, layout, kept
        with storing():
            store = zarr.storage.LocalStore(folder)
            self._group = zarr.create_group(store, zarr_format=zarr_format)
            self.levels = [self._create(n, level, blocks) for n, level in enumerate(levels)]
        self._state(lambda _: (0, 1))
        self._writers = [ChunkWriter(each, f"{folder}/{n}") for n, each in enumerate(self.levels)]
        self._gatherers = [Gatherer(each, folder.parent) for each in self.levels]
        self._shrinkers = list(map(Shrinker, self.levels, self.levels[1:]))
        # Up to this level, no block lies in two chunks, so each chunk can be shrunk by itself.
        self._last_direct = [*(each.suits_chunks for each in self._shrinkers), False].index(False)
        self._voxels_written = 0

    def _create(self, number: int, image: Description, blocks: Blocks) -> Stored:
        layout, zarr_format = self._layout, self._group.metadata.zarr_format
        with np.errstate(all="ignore"):
            fill = np.array(image.nodata or 0).astype(image.dtype)
        is_exact = np.array_equal(fill, image.nodata or 0, equal_nan=True)
        array = self._group.create_array(
            str(number),
            shape=_attributes.along(layout, image.grid[0], image.frames, image.components),
            dtype=image.dtype,
            fill_value=fill.item() if is_exact else 0,
            dimension_names=list(layout) if zarr_format == 3 else None,
            attributes=self._kept.of_level(number),
            **blocks.of_level(image, layout),
            **encoding(zarr_format),
        )
        return Stored(array, layout, image)

    def _state(self, range_of: Callable[[int], _keys.Range]) -> None:
        levels, zarr_format = [each.description for each in self.levels], self._zarr_format
        inherited = Inherited.of(levels[0])
        omero = _keys.omero_for(levels[0], inherited.planes, range_of)
        attributes = _attributes.attributes_for(levels, self._layout, self.name, zarr_format, omero)
        with storing():
            self._group.attrs.put({**inherited.attributes, **self._kept.added_to(attributes)})

    @property
    def _zarr_format(self) -> int:
        return self._group.metadata.zarr_format

    def restate(self, values: ValueKind) -> None:
        """Says what the values have turned out to be, before the pyramid is made."""
        self.levels = [
            level._replace(description=level.description._replace(values=values))
            for level in self.levels
        ]
        self._state(lambda _: (0, 1))

    def finish(self) -> None:
        """Gives the channels that lack a window one from their values. Call it once it is full."""
        ranges: list[_keys.Range] = []

        def range_of(channel: int) -> _keys.Range:
            ranges[:] = ranges or _ranges_in(self.levels[0])
            return ranges[channel]

        self._state(range_of)

    def _write_piece(self, piece: Piece | None) -> None:
        for number in range(self._last_direct + 1):
            if not (chunk := piece and self._gatherers[number].add(*piece)):
                return
            self._writers[number].write(*chunk)
            if number < self._last_direct:
                piece = self._shrinkers[number].of_chunk(*chunk)

    def write(self, pieces: Iterable[Piece], budget: Budget) -> None:
        """Takes pieces of level 0 that each lie in one chunk. A chunk that is whole is also shrunk
        into the coarser levels, while it is in memory."""

        def write(piece: Piece) -> int:
            self._write_piece(piece)
            return piece[0].voxels

        lanes = budget.lanes(self.levels[0].chunk_bytes)
        self._voxels_written += sum(in_lanes(write, pieces, lanes))

    def complete_pyramid(
        self, budget: Budget, report: Callable[[float], None] = lambda _: None
    ) -> None:
        """Makes the levels that `write` could not, each by reading back the one before."""
        levels, first = self.levels, self._last_direct + 1
        if self._voxels_written != (expected := levels[0].description.box.voxels):
            raise OSError(f"{self._voxels_written} voxels were written, of {expected}")

        def read_back(number: int, chunk: Box) -> int:
            self._writers[number].write(chunk, self._shrinkers[number - 1].read(chunk))
            return chunk.voxels

        lanes = budget.lanes(levels[0].chunk_bytes)
        total, done = sum(level.description.box.voxels for level in levels[first:]), 0
        for number in range(first, len(levels)):
            boxes = levels[number].description.box.cut(levels[number].chunk)
            with closing(in_lanes(partial(read_back, number), boxes, lanes)) as counts:
                for voxels in counts:
                    report(done / total)
                    done += voxels
