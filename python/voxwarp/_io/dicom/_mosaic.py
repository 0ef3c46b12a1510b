"""Mosaics: the slices of an MR volume side by side in one frame, as Siemens and UIH store them."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._external import UnreadableError, Warn
from ._file import File
from ._tags import Private, Tags, as_tuple, damaged

Vector = NDArray[np.float64]

_CSA = Private("SIEMENS", "SIEMENS CSA HEADER", 0x00291010, "OB")
_SIEMENS_COUNT = Private("SIEMENS", "SIEMENS MR HEADER", 0x0019100A, "US")
_SIEMENS_SLICE_TIMES = Private("SIEMENS", "SIEMENS MR HEADER", 0x00191029, "FD")
_UIH_NORMAL = Private("UIH", "Image Private Header", 0x00651014, "DS")
_UIH_COUNT = Private("UIH", "Image Private Header", 0x00651050, "DS")
_UIH_SLICES = Private("UIH", "Image Private Header", 0x00651051, "SQ")

_CSA_ENTRY_BYTES = 84  # a name of 64, and five numbers of 4
_CSA_ITEM = struct.Struct("<4xI8x")  # it has its length, and then as much text
_MOST_SLICES = 4096


class Tile(NamedTuple):
    left: int
    top: int
    width: int
    height: int


def _csa_numbers(tags: Tags, name: str, count: int) -> tuple[float, ...]:
    """The first of an entry in Siemens' image header, or none if it has fewer."""
    header = tags.private(_CSA) or b""
    at, texts = header.find(name.encode() + b"\0"), []
    if at < 0:
        return ()
    items, at = int.from_bytes(header[at + 76 : at + 80], "little"), at + _CSA_ENTRY_BYTES
    try:
        for _ in range(min(items, count)):
            (length,), at = _CSA_ITEM.unpack_from(header, at), at + _CSA_ITEM.size
            texts.append(header[at : at + length].partition(b"\0")[0].strip())
            at += -length % 4 + length
        numbers = tuple(float(text) for text in texts if text)
    except (struct.error, ValueError):
        raise damaged(name, "in Siemens' CSA header is no number") from None
    return numbers if len(numbers) == count else ()


def _filled_tiles(tags: Tags, file: File) -> int:
    """Of the size of the acquisition matrix. 0 unless they are filled as a mosaic's are."""
    width, height = file.pixels.size
    # Only along the readout is the matrix sure to be as large as a tile.
    columns, rows, *_ = tags.numbers("AcquisitionMatrix", 4) or (0, 0)
    across = width / columns if columns else height / rows if rows else 0
    if across < 1 or across % 1 or width % across or height % across or file.pixels.frames > 1:
        return 0
    side = int(across)
    is_filled = file.decode(0).reshape(side, height // side, side, -1).any((1, 3)).ravel()
    count = int(is_filled.sum())
    return count if is_filled[:count].all() and count > (side - 1) ** 2 else 0


def _slice_count(tags: Tags, file: File, warn: Warn) -> float:
    """0 if the frame is no mosaic."""
    size = file.pixels.size
    if stated := tags.private(_UIH_COUNT):
        return float(stated)
    stated = tags.private(_SIEMENS_COUNT)
    if "MOSAIC" not in as_tuple(tags.get("ImageType")):
        # Programs that take mosaics apart leave the count in each slice.
        is_larger = stated and max(size) > max(as_tuple(tags.get("AcquisitionMatrix")), default=0)
        return stated if is_larger else 0
    counts = *_csa_numbers(tags, "NumberOfImagesInMosaic", 1), stated
    count = next(filter(None, counts), len(as_tuple(tags.private(_SIEMENS_SLICE_TIMES))))
    if not count and (count := _filled_tiles(tags, file)):
        warn(f"the mosaic states no count of slices, so it is taken as {count} by its matrix")
    if not count:
        raise UnreadableError(
            "this mosaic does not state how many slices it holds; export it again with its private "
            "tags, or from Siemens' XA as enhanced DICOM"
        )
    return count


def tiles_of(tags: Tags, file: File, warn: Warn) -> list[Tile]:
    """In the order of the slices. Empty if the frame is no mosaic."""
    stated, size = _slice_count(tags, file, warn), file.pixels.size
    if stated in (0, 1):
        return []
    if not 1 < stated <= _MOST_SLICES:
        raise UnreadableError(
            f"the mosaic claims {stated:g} slices, and voxwarp reads up to {_MOST_SLICES}; export "
            "it again"
        )
    count = round(stated)
    across = math.ceil(math.sqrt(count))
    down = math.ceil(count / across) if tags.private(_UIH_COUNT) else across
    width, height = size[0] // across, size[1] // down
    if not width or not height:
        raise damaged("the mosaic", f"of {size[0]} x {size[1]} pixels cannot hold {count} slices")
    if size != (width * across, height * down):
        warn(
            f"the mosaic of {size[0]} x {size[1]} pixels has no whole tiles for {count} slices, so "
            f"they are rounded down to {width} x {height}"
        )
    return [Tile(i % across * width, i // across * height, width, height) for i in range(count)]


def _direction(tags: Tags, normal: Vector) -> Vector:
    """From each slice to the next."""
    stated = _csa_numbers(tags, "SliceNormalVector", 3) or as_tuple(tags.private(_UIH_NORMAL))
    if any(stated):
        return normal if np.dot(stated, normal) > 0 else -normal
    # Scanners count towards the left, the back or the head, and other readers along the normal.
    if normal[abs(normal).argmax()] < 0:
        raise UnreadableError(
            "this mosaic does not state which way its slices run; export it again with its "
            "private tags"
        )
    return normal


def positions_of(tags: Tags, tiles: list[Tile], corner: Vector, steps: Vector) -> Vector:
    """`corner` is the stated position. `steps` lead to the next column, row and slice."""
    slices = tags.private(_UIH_SLICES) or ()
    own = [Tags(item, 0).numbers("ImagePositionPatient", 3) for item in slices]
    if len(own) == len(tiles) and all(own):
        return np.array(own)
    if not tags.private(_UIH_COUNT):  # Siemens centres the whole frame on the first slice
        share = 1 - 1 / math.ceil(math.sqrt(len(tiles)))
        spare = np.multiply((tags.get("Columns"), tags.get("Rows")), share)
        corner = corner + spare / 2 @ steps[:2]
    if not steps[2].any():
        raise damaged("the mosaic", "states no spacing between its slices")
    return corner + np.outer(np.arange(len(tiles)), _direction(tags, steps[2]))
