"""One of tifffile's series as an array, of which any box is read strip by strip or tile by tile."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._external import UnreadableError
from ._members import MOST_PAGES, Files, damaged

_BAND_BYTES = 1 << 20  # of an uncompressed page, to read at once
_BEST_RATIO = 1 << 20  # the most bytes that one byte is believed to decode to, as in the library


class Page(NamedTuple):
    path: str
    keyframe: Any  # a tifffile.TiffPage that is stored alike
    offsets: Sequence[int]
    lengths: Sequence[int]
    jpeg_tables: bytes | None = None


def pages_of(series: Any) -> list[Page | None]:
    """None for each that is missing."""
    keyframe = series.keyframe
    count = math.prod(series.shape) // keyframe.size
    if count > MOST_PAGES:
        raise UnreadableError(f"the image has more than {MOST_PAGES} pages; split it")
    if not series.is_multifile and series.dataoffset is not None:  # some may be unlisted
        path, size = keyframe.parent.filehandle.path, keyframe.nbytes
        return [Page(path, keyframe, [series.dataoffset + i * size], [size]) for i in range(count)]
    return [
        Page(p.parent.filehandle.path, p.keyframe, p.dataoffsets, p.databytecounts, p.jpegtables)
        if p is not None and any(p.dataoffsets)
        else None
        for p in series
    ]


def _segment_shape(keyframe: Any) -> tuple[int, ...]:
    """Along the five axes of a page: planar samples, depth, height, width and other samples."""
    _, _, height, width, samples = keyframe.shaped
    if keyframe.is_final:
        rows = _BAND_BYTES // (width * samples * keyframe.dtype.itemsize)
        return 1, 1, min(max(rows, 1), height), width, samples
    if keyframe.is_tiled:
        return 1, keyframe.tiledepth, keyframe.tilelength, keyframe.tilewidth, samples
    return 1, 1, keyframe.rowsperstrip, width, samples


def _counts(keyframe: Any) -> list[int]:
    return [
        -(-n // step) for n, step in zip(keyframe.shaped, _segment_shape(keyframe), strict=True)
    ]


class Array:
    """Its first axes run across the pages, and the others within one. All are longer than 1."""

    def __init__(
        self, files: Files, pages: Sequence[Page | None], shape: Sequence[int], gap: int | None
    ) -> None:
        """`gap` is the value of tiles that the file leaves out, if it may."""
        self._files, self._gap = files, gap
        self._pages = [page for page in pages if page]
        if len(self._pages) < len(pages):
            raise UnreadableError(
                f"{len(pages) - len(self._pages)} of the image's {len(pages)} pages are missing; "
                "copy all its files again"
            )
        self.keyframe = self._pages[0].keyframe
        self._inner = [a for a, size in enumerate(self.keyframe.shaped) if size > 1]
        self._outer = tuple(shape[: len(shape) - len(self._inner)])
        page_shape = tuple(self.keyframe.shaped[a] for a in self._inner)
        if self._outer + page_shape != tuple(shape) or math.prod(self._outer) != len(pages):
            raise damaged(f"{len(pages)} pages of {page_shape} make no image of {tuple(shape)}")
        segment = _segment_shape(self.keyframe)
        self.chunk = (1,) * len(self._outer) + tuple(segment[a] for a in self._inner)
        for page in self._pages:
            self._check(page)

    def _check(self, page: Page) -> None:
        own, size = page.keyframe, self._files.size_of(page.path)
        if (own.shaped, own.dtype) != (self.keyframe.shaped, self.keyframe.dtype):
            raise UnreadableError(
                f"the pages make no stack: one in {os.path.basename(page.path)} is {own.shape} "
                f"{own.dtype}, but the first is {self.keyframe.shape} {self.keyframe.dtype}"
            )
        if own.is_final:
            fits = page.offsets[0] + own.nbytes <= size
        else:
            ends = map(sum, zip(page.offsets, page.lengths, strict=True))
            segment_bytes = math.prod(_segment_shape(own)) * own.dtype.itemsize
            fits = max(ends) <= size and len(page.offsets) >= math.prod(_counts(own))
            fits &= max(own.nbytes, segment_bytes) <= _BEST_RATIO * sum(page.lengths)
            fits &= self._gap is not None or (all(page.offsets) and all(page.lengths))
            own.parent.filehandle.open()  # choosing the decoder may look at the file
            own.init_decode()
            own.parent.filehandle.close()
        if not fits:
            raise UnreadableError(
                f"{os.path.basename(page.path)} is truncated, or its sizes are wrong: it does not "
                f"hold a page of {own.imagewidth} x {own.imagelength} pixels; copy it again"
            )

    def _segment(self, page: Page, descriptor: int, start: Sequence[int]) -> NDArray[Any]:
        """The one that starts there. It has the five axes of a page."""
        own, shape = page.keyframe, _segment_shape(page.keyframe)
        if own.is_final:
            dtype = own.dtype.newbyteorder(own.parent.byteorder)
            shape = (1, 1, min(shape[2], own.imagelength - start[2]), *shape[3:])
            at = page.offsets[0] + int(np.ravel_multi_index(start, own.shaped)) * dtype.itemsize
            stored = os.pread(descriptor, math.prod(shape) * dtype.itemsize, at)
            return np.frombuffer(stored, dtype).reshape(shape)
        index = int(np.ravel_multi_index(tuple(np.floor_divide(start, shape)), _counts(own)))
        if not page.offsets[index] or not page.lengths[index]:
            return np.full(shape, self._gap, own.dtype)
        stored = os.pread(descriptor, page.lengths[index], page.offsets[index])
        decoded = own.decode(stored, index, jpegtables=page.jpeg_tables, jpegheader=own.jpegheader)
        return np.asarray(decoded[0])[np.newaxis]

    def _read_page(self, page: Page, box: Sequence[range], out: NDArray[Any]) -> None:
        steps = _segment_shape(page.keyframe)
        starts = [range(s.start - s.start % n, s.stop, n) for s, n in zip(box, steps, strict=True)]
        with self._files.reading(page.path) as descriptor:
            for start in itertools.product(*starts):
                source, target = [], []
                for side, first, step in zip(box, start, steps, strict=True):
                    low, high = max(first, side.start), min(first + step, side.stop)
                    source.append(slice(low - first, high - first))
                    target.append(slice(low - side.start, high - side.start))
                place = out[tuple(target)]
                place[...] = self._segment(page, descriptor, start)[tuple(source)].reshape(
                    place.shape
                )

    def read(self, box: Sequence[range]) -> NDArray[Any]:
        outer = box[: len(self._outer)]
        inner = dict(zip(self._inner, box[len(outer) :], strict=True))
        in_page = [inner.get(a, range(1)) for a in range(5)]
        out = np.empty((math.prod(map(len, outer)), *map(len, in_page)), self.keyframe.dtype)
        for index, part in zip(itertools.product(*outer), out, strict=True):
            number = int(np.ravel_multi_index(index, self._outer)) if index else 0
            self._read_page(self._pages[number], in_page, part)
        return out.reshape([len(side) for side in box])
