"""The kind of a lazy image's values, which one task finds from the few chunks that it needs."""

# mypy: allow-untyped-calls
from __future__ import annotations

import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize

from .. import _native
from .._core import _missing
from .._core._frameworks import Array, is_dask, type_name
from .._core._image import operand_of
from .._core._metadata import ValueKind
from .._ops._arrays import unit_grid

if TYPE_CHECKING:
    from .._native import Operand

_CACHE_BYTES = 64 << 20  # times the few chunks that a patch spans


@dataclass(eq=False)
class LazyKind:
    """To Dask it is one value, so the task that asks for `kind` depends on no chunk."""

    array: Array
    layout: str
    stated: ValueKind
    allows_labels: bool

    @classmethod
    def of(
        cls, array: Array, layout: str, stated: ValueKind, allows_labels: bool
    ) -> ValueKind | LazyKind:
        """The kind itself where that takes no chunk, or only those that a cluster holds already."""
        lazy = cls(array, layout, stated, allows_labels)
        is_doubtful = stated == ValueKind.LABELS and "float" in type_name(array.dtype, "image")
        return lazy.kind if (stated and not is_doubtful) or lazy._is_on_cluster else lazy

    @property
    def _is_on_cluster(self) -> bool:
        client = sys.modules.get("distributed.client")
        return bool(client and is_dask(self.array) and client.futures_of(self.array))

    def __dask_tokenize__(self) -> Any:
        return tokenize(self.array), self.layout, self.stated, self.allows_labels

    def _operand(self, array: Array) -> Operand:
        size = tuple([array.shape[self.layout.index(a)] for a in "xyz" if a in self.layout])
        return operand_of(array, self.layout, unit_grid(size))

    @functools.cached_property
    def kind(self) -> ValueKind:
        array, axes = self.array, [self.layout.find(axis) for axis in "xyzt"]
        scheduler = None if self._is_on_cluster else "synchronous"

        chunks = array.chunks if is_dask(array) else normalize_chunks(array.chunks, array.shape)
        edges, chunk = [np.cumsum([0, *sizes]) for sizes in chunks], list(map(max, chunks))

        @functools.lru_cache(max(2, _CACHE_BYTES // (math.prod(chunk) * array.dtype.itemsize)))
        def whole_chunks(*ends: tuple[int, int]) -> Array:
            found = array[tuple([slice(*each) for each in ends])]
            return found.compute(scheduler=scheduler) if is_dask(found) else found

        def cut(ends: Sequence[tuple[int, int]]) -> Array:
            around, within = [], []
            for (start, stop), at in zip(ends, edges, strict=True):
                first = int(at[np.searchsorted(at, start, "right") - 1])
                around.append((first, int(at[np.searchsorted(at, stop)])))
                within.append(slice(start - first, stop - first))
            return whole_chunks(*around)[tuple(within)]

        def fetch(start: Sequence[int], size: Sequence[int]) -> tuple[Array, Operand]:
            ends = [(0, length) for length in array.shape]
            for axis, first, length in zip(axes, start, size, strict=True):
                if axis >= 0:
                    ends[axis] = first, first + length
            part = _missing.voxels_of(cut(ends), "image")
            return part, self._operand(part)

        blank = np.broadcast_to(np.zeros((), array.dtype), array.shape)
        along_xyz = tuple([chunk[axis] for axis in axes[:3] if axis >= 0])
        found = _native.classify(self._operand(blank), self.stated, fetch, along_xyz)
        return ValueKind(found).allowing_labels(self.allows_labels)
