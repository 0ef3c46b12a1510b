"""Where each frame of a DICOM file lies."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._external import UnreadableError, Warn
from ._file import File, blame
from ._mapping import Mapping, mapping_of
from ._mosaic import Tile, Vector, positions_of, tiles_of
from ._tags import Tags, as_tuple, damaged

_SPACINGS = (
    "PixelSpacing",
    "ImagerPixelSpacing",
    "NominalScannedPixelSpacing",
    "ImagePlanePixelSpacing",
)
# The others are those of ultrasound volumes, and of the standard before DICOM.
_FRAMES_OF_REFERENCE = "Patient", "Volume", ""
_SLICE_VECTOR = 0x00540080
_TIMES_AND_ANGLES = 0x00181063, 0x00181065, 0x00182003, 0x00182004
_NUCLEAR_GROUP = 0x0054
_REGION_IN_2D, _CENTIMETRES = 1, 3
_REGION_ENDS = ("RegionLocationMaxX1", "Columns"), ("RegionLocationMaxY1", "Rows")


@dataclass(frozen=True, eq=False)
class Plane:
    file: File
    index: int  # among the file's frames
    tags: Tags
    mapping: Mapping
    tile: Tile  # the part of the frame that it is
    axes: Vector | None  # x, y and their normal, a row each
    position: Vector | None  # only with axes
    pixel: tuple[float, float] | None  # its width and height
    thickness: float  # the stated step to the next plane, or 0
    slice_number: float | None  # what tells the slices from repeats of one, without a position

    @property
    def name(self) -> str:
        if self.file.pixels.frames == 1:
            return self.file.name or "the frame"
        return f"{self.file.name} frame {self.index + 1}".lstrip()

    @property
    def is_in_mosaic(self) -> bool:
        return self.tile[2:] != self.file.pixels.size

    @property
    def location(self) -> float:
        """Along the normal, from any start and either way. NaN if it is not stated."""
        with blame(self.file.name):
            listed = self.tags.numbers("SliceLocationVector", self.file.pixels.frames)
            own = listed[self.index :] if listed else self.tags.numbers("SliceLocation", 1)
        return own[0] if own else np.nan

    def cut(self, frame: NDArray[Any]) -> NDArray[Any]:
        left, top, width, height = self.tile
        return frame[top : top + height, left : left + width]

    def stored(self) -> NDArray[Any]:
        return self.cut(self.file.decode(self.index))


@functools.lru_cache(maxsize=64)
def _axes_of(cosines: tuple[float, ...]) -> Vector:
    axes = np.array([cosines[:3], cosines[3:], np.cross(cosines[:3], cosines[3:])])
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    if not np.allclose(lengths, 1, atol=0.1):
        raise damaged("ImageOrientationPatient", "is no plane")
    return np.asarray(axes / lengths)


def _place_of(tags: Tags) -> tuple[Vector | None, Vector | None]:
    """The axes and the position."""
    for ending in _FRAMES_OF_REFERENCE:
        cosines = tags.numbers(f"ImageOrientation{ending}", 6)
        if cosines and any(cosines):
            position = tags.numbers(f"ImagePosition{ending}", 3)
            return _axes_of(cosines), np.array(position) if position else None
    return None, None


def _pixel_of_regions(tags: Tags) -> tuple[float, float] | None:
    """Of an ultrasound picture. Its traces, which have an axis of time, do not count."""
    found = []
    for region in (Tags(item, 0) for item in tags.get("SequenceOfUltrasoundRegions") or ()):
        units = {region.get(f"PhysicalUnits{axis}Direction") for axis in "XY"}
        width, height = (abs(region.number(f"PhysicalDelta{axis}")) * 10 for axis in "XY")
        is_picture = region.get("RegionSpatialFormat") in (None, _REGION_IN_2D)
        # Programs that shrink a picture leave its regions as they were.
        is_stale = all(region.number(end) > 1.1 * tags.number(size) for end, size in _REGION_ENDS)
        if is_picture and units == {_CENTIMETRES} and width and height and not is_stale:
            found.append((width, height))
    for other in found:
        if not np.allclose(other, found[0], 1e-3, 0):
            raise UnreadableError(
                "its ultrasound regions differ in pixel size ({:.4g} x {:.4g} mm, {:.4g} x {:.4g} "
                "mm), so no one grid fits; export each on its own, or cut one out with "
                "pydicom".format(*found[0], *other)
            )
    return found[0] if found else None


def _pixel_of(tags: Tags) -> tuple[float, float] | None:
    for keyword in _SPACINGS:
        spacing = tags.numbers(keyword, 2)
        if spacing and any(spacing):
            if min(spacing) <= 0:
                raise damaged(keyword, "is not positive")
            return spacing[1], spacing[0]  # that of the rows comes first
    return _pixel_of_regions(tags)


def is_film(file: File) -> bool:
    """Whether its frames are pictures in turn, and not slices."""
    if file.pixels.frames == 1:
        return False
    tags = Tags(file.header, 0)
    if tags.get("PerFrameFunctionalGroupsSequence") and _place_of(tags)[1] is not None:
        return False
    if pointers := as_tuple(tags.get("FrameIncrementPointer")):
        in_turn = [each in _TIMES_AND_ANGLES or each >> 16 == _NUCLEAR_GROUP for each in pointers]
        return any(in_turn) and _SLICE_VECTOR not in pointers
    is_timed = tags.get("Modality") in ("XA", "RF") or tags.get("FrameTime", "CineRate")
    return bool(is_timed) and _place_of(tags)[1] is None


def _slice_numbers(file: File) -> Sequence[float | None]:
    tags, frames = Tags(file.header, 0), file.pixels.frames
    if is_film(file):
        return [1] * frames
    return tags.numbers("SliceVector", frames) or [None] * frames


def _offsets_of(file: File) -> Vector | None:
    """From each frame's stated position to its real one, along the normal. None if unknown."""
    tags, frames = Tags(file.header, 0), file.pixels.frames
    if frames == 1 or tags.get("PerFrameFunctionalGroupsSequence"):
        return np.zeros(frames)
    if is_film(file):  # a gamma camera's views have no one place
        return None if tags.get("Modality") == "NM" else np.zeros(frames)
    for keyword in "GridFrameOffsetVector", "SliceLocationVector":
        if offsets := tags.numbers(keyword, frames):
            return np.asarray(np.subtract(offsets, offsets[0]))
    numbers, gap = tags.numbers("SliceVector", frames), tags.number("SpacingBetweenSlices")
    if numbers:
        gap = gap or tags.number("SliceThickness")
    return np.array([(n - 1) * gap for n in numbers or range(1, frames + 1)]) if gap else None


def _slices_of(frame: Plane, warn: Warn) -> list[Plane]:
    tiles = tiles_of(frame.tags, frame.file, warn)
    if not tiles:
        return [frame]
    if frame.axes is None or frame.position is None or frame.pixel is None:
        raise damaged("the mosaic", "states no position, orientation or pixel spacing")
    steps = frame.axes * np.c_[[*frame.pixel, frame.thickness]]
    positions = positions_of(frame.tags, tiles, frame.position, steps)
    return [replace(frame, tile=t, position=p) for t, p in zip(tiles, positions, strict=True)]


def planes_of(file: File, warn: Warn) -> list[Plane]:
    if Tags(file.header, 0).get("TotalPixelMatrixColumns"):
        raise UnreadableError(
            "its frames are the tiles of a slide; convert it with Bio-Formats' bfconvert"
        )
    offsets, whole, planes = _offsets_of(file), Tile(0, 0, *file.pixels.size), []
    for index, number in enumerate(_slice_numbers(file)):
        tags = Tags(file.header, index)
        axes, position = _place_of(tags)
        if axes is None or position is None or offsets is None:
            position, number = None, number or tags.get("InStackPositionNumber")
        else:
            position += offsets[index] * axes[2]
        thickness = abs(tags.number("SpacingBetweenSlices") or tags.number("SliceThickness"))
        place = axes, position, _pixel_of(tags), thickness, number
        planes += _slices_of(Plane(file, index, tags, mapping_of(tags, file), whole, *place), warn)
    return planes
