"""A DICOM file, or the series in a folder, as one image."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from ..._core._boxes import Box, in_lanes
from .._external import Description, Piece, Request, UnreadableError, Warn, import_extra
from ._file import File, blame
from ._planes import Plane, is_film, planes_of
from ._repeats import refuse_shifted_volumes, volumes_of, with_mosaics_aligned
from ._series import files_of
from ._stack import by_place, positions_in, stack
from ._time import with_times
from ._values import values_of, with_values

_TASK_BYTES = 1 << 20  # less is not worth handing to a thread


class _Content(Protocol):
    description: Description

    def slices(self, z: range, t: int) -> list[NDArray[Any]]:
        """With the axes yxc."""


class _Scan:
    """Any series but a segmentation."""

    def __init__(self, planes: Sequence[Plane], warn: Warn) -> None:
        self._volumes, keys = volumes_of(by_place(with_mosaics_aligned(planes, warn)))
        volume = self._volumes[0]
        refuse_shifted_volumes(volume)
        image = stack(volume[0], positions_in(volume, warn), [p.name for p in volume], warn)
        image = image._replace(frames=len(self._volumes), keys=keys)
        if image.frames > 1:
            image = with_times(image, [each[0] for each in self._volumes])
        image = with_values(image, planes)
        if planes[0].tags.get("AnatomicalOrientationType") == "QUADRUPED":
            image = image._replace(keys={**image.keys, "anatomical_orientation": "quadruped"})
        self.description = image

    def slices(self, z: range, t: int) -> list[NDArray[Any]]:
        decode, slices = functools.lru_cache(1)(File.decode), []  # a mosaic is decoded once
        for plane in self._volumes[t][z.start : z.stop]:
            with blame(plane.file.name):
                stored = plane.cut(decode(plane.file, plane.index))
                slices.append(values_of(plane, stored, self.description))
        return slices


def _planes_in(files: Sequence[File], warn: Warn) -> list[Plane]:
    planes, warn_once = [], functools.cache(warn)
    for file in files:
        with blame(file.name):
            planes += planes_of(file, warn_once)
            is_misplaced = len(files) > 1 and is_film(file)
        if is_misplaced:
            raise UnreadableError(f"{file.name} is a film and not a slice; name it on its own")
    return planes


class Reader:
    """A Source. It reads all headers at once, and pixels when they are asked for."""

    format_name = "DICOM"

    def __init__(self, path: str, request: Request, warn: Warn) -> None:
        planes = _planes_in(files_of(path, request.series, warn), warn)
        self._content: _Content
        if planes[0].file.is_segmentation:
            segments = import_extra(
                "voxwarp._io.dicom._segments", "reading a DICOM segmentation", "dicom"
            )
            self._content = segments.Segmentation(planes, warn)
        else:
            with blame(""):
                self._content = _Scan(planes, warn)
        self.description = self._content.description
        whole, self._budget = self.description.box, request.budget
        depth = len(whole.z) if planes[0].is_in_mosaic else 1
        self.chunk: tuple[int, ...] = len(whole.x), len(whole.y), depth

    def _read(self, box: Box) -> list[Piece]:
        slices = self._content.slices(box.z, box.t.start)
        window = None, None, slice(box.y.start, box.y.stop), slice(box.x.start, box.x.stop)
        parts = box.cut((*self.chunk[:2], 1, 1))
        return [(part, values[window]) for part, values in zip(parts, slices, strict=True)]

    def pieces(self, box: Box) -> Iterator[Piece]:
        width, height, depth = self.chunk
        slice_bytes = width * height * self.description.voxel_bytes
        depth = max(depth, _TASK_BYTES // slice_bytes)
        tasks = box.cut((width, height, depth, 1))
        for pieces in in_lanes(self._read, tasks, self._budget.lanes(depth * slice_bytes)):
            yield from pieces
