"""A Zarr array as an image, whose voxels are read and written a box at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np
import zarr
from numpy.typing import NDArray

from ..._core._boxes import AXES, Box, in_box_order
from .._external import Description
from ._axes import UNUSED
from ._coding import Coding
from ._store import decoding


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
        """Along x, y, z and t. Those in a shard are decoded one by one, so they are what counts."""
        sizes = dict(zip(self.layout, self.array.chunks, strict=True))
        sides = zip("xyzt", self.description.box, strict=True)
        return tuple([min(sizes.get(axis, 1), len(side)) for axis, side in sides])

    @property
    def chunk_bytes(self) -> int:
        """With all components."""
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
