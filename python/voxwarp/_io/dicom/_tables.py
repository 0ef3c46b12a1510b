"""DICOM's lookup tables: of modality values, and of colours."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from ._tags import as_tuple, damaged, value_in

_DISCRETE, _LINEAR, _INDIRECT = range(3)  # the kinds of segment, in PS3.3, C.7.9.2


class Table(NamedTuple):
    first: int  # the stored value that the first entry is for
    entries: NDArray[Any]

    def look_up(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Values beyond its ends get the first or the last entry."""
        return self.entries.take(stored.astype(np.int64) - self.first, axis=0, mode="clip")


def as_stored(word: int, dtype: np.dtype[Any]) -> int:
    """A stored value that a header names. Writers mix up its two types, US and SS."""
    return (word + 0x8000) % 0x10000 - 0x8000 if dtype.kind == "i" else word % 0x10000


def _words(place: Dataset, keyword: str) -> NDArray[np.uint16]:
    element = place[keyword]
    if not isinstance(element.value, bytes):
        return np.array(as_tuple(element.value)).astype("<u2")
    is_swapped = element.VR == "OW" and not place.original_encoding[1]
    return np.frombuffer(element.value, ">u2" if is_swapped else "<u2").astype("<u2")


def _expanded(segments: NDArray[Any], count: int, keyword: str) -> NDArray[Any]:
    """pydicom's own expansion sets no limit: a few kilobytes could ask for gigabytes."""
    entries: list[int] = []
    words = segments.tolist()

    def expand(at: int, may_jump: bool) -> int:
        """Gives where the next segment starts."""
        kind, length = int(words[at]), int(words[at + 1])
        if kind == _DISCRETE and length:
            entries.extend(words[at + 2 : at + 2 + length])
            return at + 2 + length
        if kind == _LINEAR and length and entries:
            entries.extend(np.linspace(entries[-1], words[at + 2], length + 1)[1:].round())
            return at + 3
        if kind == _INDIRECT and may_jump:
            end = at + 2 + 4 // segments.itemsize
            copied = int(segments[at + 2 : end].view("<u4")[0]) // segments.itemsize
            while length and len(entries) < count:
                copied, length = expand(copied, may_jump=False), length - 1
            return end
        raise damaged(keyword, "has a segment of no known kind")

    at = 0
    while at + 2 < len(words) and len(entries) < count:
        at = expand(at, may_jump=True)
    return np.array(entries, segments.dtype)


def _table(place: Dataset, name: str, stored: np.dtype[Any]) -> Table:
    count, first, bits = value_in(place, f"{name}Descriptor")
    count, keyword = count % 0x10000 or 0x10000, f"{name}Data"
    if keyword in place:
        entries: NDArray[Any] = _words(place, keyword)
        if len(entries) < count and (bits <= 8 or len(entries) == (count + 1) // 2):
            entries = entries.view(np.uint8)
    else:
        keyword = f"Segmented{keyword}"
        words = _words(place, keyword)
        entries = _expanded(words.view(np.uint8) if bits <= 8 else words, count, keyword)
    if len(entries) < count:
        raise damaged(keyword, f"has {len(entries)} entries, not {count}")
    fits_a_byte = bits <= 8 and entries.max() < 256  # some writers give each byte a word
    return Table(
        as_stored(first, stored), entries[:count].astype("u1") if fits_a_byte else entries[:count]
    )


def modality_table(item: Dataset, stored: np.dtype[Any]) -> Table:
    return _table(item, "LUT", stored)


def palette_of(header: Dataset, stored: np.dtype[Any]) -> Table:
    """Its entries are RGB, or RGBA."""
    colours = ["Red", "Green", "Blue"] + ["Alpha"] * (
        "AlphaPaletteColorLookupTableDescriptor" in header
    )
    tables = [_table(header, f"{colour}PaletteColorLookupTable", stored) for colour in colours]
    columns = [table.entries for table in tables]
    if any(
        column.itemsize == 2 for column in columns
    ):  # alpha has 8 bits, whatever the others have
        columns = [column * np.uint16(257 if column.itemsize == 1 else 1) for column in columns]
    return Table(tables[0].first, np.column_stack(columns))
