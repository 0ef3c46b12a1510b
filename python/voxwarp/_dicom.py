"""A DICOM file, or the series in a folder, as one image."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._boxes import Box
from ._dicom_file import File, blame
from ._dicom_planes import Plane, planes_of, time_step_of
from ._dicom_stack import stack
from ._dicom_values import value_kind
from ._external import Description, Piece, Request, UnreadableError, Warn

_ENDINGS = (".dcm", ".dicom", ".ima")


def _is_meant_as_dicom(path: str, warn: Warn) -> bool:
    """A name counts as well as the content, so that a damaged slice is an error and not a gap."""
    if path.lower().endswith(_ENDINGS) or _native.external_format(os.fsencode(path)) == "DICOM":
        return True
    with open(path, "rb") as file:
        if not file.read(1):
            warn(f"{os.path.basename(path)} is empty; if it was a slice, copy it again")
    return False


def _images_in(folder: str, warn: Warn) -> list[File]:
    files = []
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if not name.startswith(".") and (os.path.isfile(path) or not os.path.exists(path)):
            with blame(name):
                if _is_meant_as_dicom(path, warn):
                    files.append(File(path, name))
    if not any(file.is_image for file in files):
        raise UnreadableError(
            "no DICOM image lies directly in it; name the subfolder that holds a series"
        )
    return [file for file in files if file.is_image]


def _list_series(all_series: Sequence[list[File]]) -> str:
    """Each by what picks it, with as much else as fits into a message."""
    numbers = [files[0].series_number for files in all_series]
    names = [
        number if number and numbers.count(number) == 1 else files[0].series_uid
        for number, files in zip(numbers, all_series, strict=True)
    ]
    for room in 40, 20, 8:
        text = ", ".join(
            f"{name} ({len(files)} x {files[0].series_title[:room]})"
            for name, files in zip(names, all_series, strict=True)
        )
        if len(text) < 700:
            return text
    return ", ".join(names)


def _choose_series(files: list[File], wanted: str | None) -> list[File]:
    by_uid: dict[str, list[File]] = {}
    for file in sorted(files, key=lambda file: file.series_number.zfill(12)):
        by_uid.setdefault(file.series_uid, []).append(file)
    all_series = list(by_uid.values())
    chosen = [s for s in all_series if wanted in (None, s[0].series_number, s[0].series_uid)]
    if not chosen:
        raise ValueError(f"there is no series {wanted}; choose from {_list_series(all_series)}")
    if len(chosen) > 1:
        raise UnreadableError(
            f"the folder holds {len(all_series)} series; move one to a folder of its own, or "
            "choose the input's with --dicom-series (dicom_series in Python): "
            + _list_series(all_series)
        )
    return chosen[0]


def _type_that_holds(planes: Sequence[Plane]) -> np.dtype[Any]:
    """ITK's choice: the smallest type for all that the stored bits can be rescaled to."""
    stored = np.result_type(*{plane.file.pixels.dtype for plane in planes})
    if all(plane.rescale == (1, 0) for plane in planes):
        return stored
    if stored.kind != "f" and all(n.is_integer() for plane in planes for n in plane.rescale):
        ends = [
            int(plane.rescale[0]) * end + int(plane.rescale[1])
            for plane in planes
            for end in plane.file.pixels.limits
        ]
        for size in 1, 2, 4:
            dtype = np.dtype(f"{'i' if min(ends) < 0 else 'u'}{size}")
            if np.iinfo(dtype).min <= min(ends) and max(ends) <= np.iinfo(dtype).max:
                return dtype
    return np.dtype(float)


def _rescaled(values: NDArray[Any], plane: Plane, dtype: np.dtype[Any]) -> NDArray[Any]:
    if plane.rescale == (1, 0) and np.can_cast(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    values = values.astype(float)
    values *= plane.rescale[0]
    values += plane.rescale[1]
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        if values.min() < limits.min or values.max() > limits.max:
            raise UnreadableError(
                "the file is damaged: its values exceed its Bits Stored; export it again"
            )
    return values.astype(dtype, copy=False)


class Reader:
    """A Source. It reads all headers at once, and pixels when they are asked for."""

    format_name = "DICOM"

    def __init__(self, path: str, request: Request, warn: Warn) -> None:
        if os.path.isdir(path):
            files = _images_in(path, warn)
        else:
            with blame(""):
                files = [File(path, "")]
            if not files[0].is_image:
                raise UnreadableError(
                    f"this DICOM file holds no image, but {files[0].kind}; name an image"
                )
        files = _choose_series(files, request.series)
        planes: list[Plane] = []
        for file in files:
            with blame(file.name):
                planes += planes_of(file)
                time_step = time_step_of(file)
            if time_step is not None and len(files) > 1:
                raise UnreadableError(f"{file.name} is a film and not a slice; name it on its own")
        if time_step is None:
            self._planes, grid = stack(planes, warn)
        else:
            self._planes, grid = planes, stack(planes[:1], warn)[1]
        components = files[0].pixels.components
        dtype = _type_that_holds(planes)
        self.description = Description(
            grid,
            dtype,
            components,
            frames=1 if time_step is None else len(planes),
            time_step=time_step or 0.0,
            is_color=components > 1,
            values=value_kind(planes, dtype),
        )
        self.chunk: tuple[int, ...] = (*grid[0][:2], 1)

    def pieces(self, box: Box) -> Iterator[Piece]:
        depth = len(self._planes) // self.description.frames
        slices = box.cut((*self.chunk, 1))
        wanted = ((part, self._planes[part.t.start * depth + part.z.start]) for part in slices)
        for file, group in itertools.groupby(wanted, lambda each: each[1].file):
            with blame(file.name), file.open() as stream:
                for part, plane in group:
                    values = file.decode(stream, plane.index)
                    values = values[box.y.start : box.y.stop, box.x.start : box.x.stop]
                    yield part, _rescaled(values, plane, self.description.dtype)[None, None]
