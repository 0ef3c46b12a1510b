"""Finding the files of one DICOM series."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ... import _native
from .._external import UnreadableError, Warn
from ._file import File, blame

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
            "choose the input's with `dicom_series`: " + _list_series(all_series)
        )
    return chosen[0]


def files_of(path: str, series: str | None, warn: Warn) -> list[File]:
    """`series` is its number or UID, and may be left out if there is only one."""
    if os.path.isdir(path):
        return _choose_series(_images_in(path, warn), series)
    with blame(""):
        file = File(path, "")
        if not file.is_image:
            raise UnreadableError(f"this DICOM file holds no image, but {file.kind}; name an image")
    return _choose_series([file], series)
