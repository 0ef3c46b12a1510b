"""Finding one image in a TIFF file or a folder of them: its pages, its axes, and what is stated."""

from __future__ import annotations

import itertools
import json
import math
import os
from typing import Any, NamedTuple

import numpy as np
from tifffile.tifffile import shaped_description_metadata

from ... import _native
from .._external import Request, UnreadableError, Warn
from . import _sets as sets
from . import _vendors as vendors
from ._array import Page, pages_of
from ._members import Files, UsageError, parse_xml

_PLACES = "RMJK"  # the letters of stage positions, tiles, columns and rows
_RESOLUTION_UNITS = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}


class Found(NamedTuple):
    format_name: str
    pages: list[Page | None]
    axes: list[tuple[str, int]]  # tifffile's letter and the size of each, slowest first
    stated: vendors.Stated
    description: str  # ImageJ's, OME's or tifffile's, or empty
    pixel: tuple[float, float]  # its size by the resolution
    pixel_unit_mm: float
    is_set: bool  # other files may belong to it


def _open(files: Files, path: str, request: Request, is_named: bool, warn: Warn) -> Any:
    if not sets.is_companion(path):
        tiff = files.open(path, is_ome=False)  # else tifffile would open unchecked members
        if tiff.is_micromanager and sets.add_micro_manager_members(files, tiff):
            return tiff
        if tiff.is_scanimage and tiff.filehandle.size < 1 << 31:
            tiff.close()  # tifffile guesses the pages, as larger files need, and may miss the last
            tiff = files.open(path, is_ome=False, is_scanimage=False)
            tiff.is_scanimage = True
        if tiff.is_scn or tiff.is_philips:
            parse_xml(tiff.pages.first.description)  # before tifffile, which allows a DOCTYPE
        if tiff.is_lsm or not sets.is_ome(tiff.pages.first.description):
            tiff.is_shaped = tiff.is_shaped and not _has_appended_slices(tiff)
            return tiff
        tiff.close()
    return sets.open_ome(files, path, request.tiff_series, is_named, warn)


def _has_appended_slices(tiff: Any) -> bool:
    """Pictures that tifffile has appended one by one are slices, as they are to the library."""
    first = tiff.pages.first
    shape = shaped_description_metadata(first.shaped_description)["shape"]
    return len(tiff.pages) > 1 and bool(math.prod(shape) == first.size)


def _choose_series(tiff: Any, series: str | None, warn: Warn) -> Any:
    found = tiff.series
    likely = [i for i, each in enumerate(found) if not each.keyframe.is_reduced]
    if tiff.is_scn:
        likely = [i for i, (_, is_macro) in enumerate(vendors.scn_images(tiff)) if not is_macro]
    elif found[0].kind not in ("shaped", "generic"):
        likely = [0]
    return found[sets.choose([each.name for each in found], series, likely, warn)]


def _choose_place(
    tiff: Any, found: Found, places: str, series: str | None, is_named: bool, warn: Warn
) -> Found:
    """Each stage position is an image of its own. A file stands for those that it holds."""
    outer = list(itertools.takewhile(lambda axis: axis[0] not in "SYX", found.axes))
    while math.prod(size for _, size in outer) > len(found.pages):
        outer.pop()
    at = [i for i, (letter, _) in enumerate(outer) if letter in places]
    numbers = np.arange(len(found.pages)).reshape([size for _, size in outer])
    rows = np.moveaxis(numbers, at, range(len(at))).reshape(math.prod(outer[i][1] for i in at), -1)
    groups = [[found.pages[number] for number in row] for row in rows]
    path = tiff.filehandle.path
    here = [i for i, group in enumerate(groups) if any(p and p.path == path for p in group)]
    chosen = sets.choose([f"position {i}" for i in range(len(rows))], series, here * is_named, warn)
    axes = [axis for i, axis in enumerate(found.axes) if i not in at]
    return found._replace(pages=groups[chosen], axes=axes)


def _description_of(tiff: Any, series: Any) -> str:
    if series.kind == "ome":
        return str(tiff.ome_metadata)
    if text := series.keyframe.shaped_description:
        is_json = text.startswith("{")
        return json.dumps(json.loads(text, parse_constant=lambda _: None)) if is_json else ""
    return series.keyframe.imagej_description or ""


def _resolution_of(page: Any) -> tuple[tuple[float, float], float]:
    across, down = [page.tags.valueof(name, (0, 0)) for name in ("XResolution", "YResolution")]
    if min(*across, *down) <= 0:
        return (1, 1), 0
    unit_mm = _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit", 2), 0)
    return (across[1] / across[0], down[1] / down[0]), unit_mm


def _find_in_file(files: Files, path: str, request: Request, is_named: bool, warn: Warn) -> Found:
    with _open(files, path, request, is_named, warn) as tiff:
        first = tiff.series[0]
        places = "" if first.kind in ("ome", "shaped") else _PLACES + "P" * (first.kind == "lsm")
        has_places = any(letter in places for letter in first.axes)
        is_chosen = has_places or first.kind == "ome"
        series = first if is_chosen else _choose_series(tiff, request.tiff_series, warn)
        format_name, stated = vendors.stated_by(tiff, series)
        axes = list(zip(series.axes.upper(), series.shape, strict=True))
        if stated.pages:
            axes = [
                *stated.pages.items(),
                *zip(series.keyframe.axes, series.keyframe.shape, strict=True),
            ]
        if series.kind == "mmstack":
            sets.check_micro_manager_is_whole(files, tiff, dict(axes), warn)
        if series.kind == "ome":  # the axes of its Modulo annotations need no name
            axes = [("E" if letter == "Q" else letter, size) for letter, size in axes]
        is_set = series.kind in ("mmstack", "ndtiff") or series.is_multifile
        said = stated, _description_of(tiff, series), *_resolution_of(series.keyframe)
        found = Found(format_name, pages_of(series), axes, *said, is_set)
        if has_places:
            return _choose_place(tiff, found, places, request.tiff_series, is_named, warn)
        return found


def _lies_alike(a: Found, b: Found) -> bool:
    sizes = [[*f.stated.spacing[:2], f.stated.unit_mm, *f.pixel] for f in (a, b)]
    return a.axes == b.axes and np.allclose(sizes[0], sizes[1], rtol=1e-4, atol=0)


def _find_in_folder(files: Files, folder: str, request: Request, warn: Warn) -> Found:
    """A folder holds the files of one set, or slices."""
    paths = sets.files_in(folder)
    first = _find_in_file(files, paths[0], request, False, warn)
    strays = [path for path in paths if not files.has(path)]
    if first.is_set and (request.tiff_series or not strays):
        return first
    if first.is_set:
        raise UnreadableError(
            f"{os.path.basename(strays[0])} is no part of the image of "
            f"{os.path.basename(paths[0])}; name a file of the image that you mean"
        )
    if any(letter in "ZTIQ" and size > 1 for letter, size in first.axes):
        raise UnreadableError(
            f"{os.path.basename(paths[0])} is a stack and not a slice; name it on its own"
        )
    paths, (frames, slices, channels), warnings = _native.arrange_slices([*map(os.fsencode, paths)])
    for line in warnings.splitlines():
        warn(line.removeprefix(": "))
    pages: list[Page | None] = []
    keyframes: dict[int, Any] = {}
    for path in paths:
        found = _find_in_file(files, path, request, False, warn)
        if not _lies_alike(found, first):
            raise UnreadableError(
                f"the slices make no volume: {os.path.basename(path)} differs in size or spacing "
                f"from {os.path.basename(paths[0])}; move it to another folder"
            )
        # Slices that are stored alike share one keyframe, so that the others' tags are let go.
        pages += [
            p and p._replace(keyframe=keyframes.setdefault(p.keyframe.hash, p.keyframe))
            for p in found.pages
        ]
    axes = [("T", frames)] * (frames > 1) + [("Z", slices)] + [("C", channels)] * (channels > 1)
    return first._replace(pages=pages, axes=[*axes, *first.axes])


def _with_roles(found: Found, layout: str | None) -> Found:
    """Turns the letters into t, z, y, x and c. One axis that has no name is z, if no other is."""
    letters = "".join(letter for letter, _ in found.axes)
    roles = ["?" if a in "QI" else a.lower() if a in "TZYX" else "c" for a in letters]
    long = [role for role, (_, size) in zip(roles, found.axes, strict=True) if size > 1]
    named = [role.replace("?", "z") for role in long if role != "c"]
    if len(set(named)) == len(named):
        roles = [role.replace("?", "z") for role in roles]
    elif layout and len(layout) == len(set(layout) & set("tzyxc")) == len(roles):
        roles = list(layout)
    else:
        raise (UsageError if layout else UnreadableError)(
            f"the file does not say what its axes of {tuple(size for _, size in found.axes)} are; "
            "name each with `layout`, from the letters t, z, y, x and c"
        )
    # Components are ordered by channel first, as they are in the library.
    marked = ["C" if a == "C" and r == "c" else r for a, r in zip(letters, roles, strict=True)]
    return found._replace(
        axes=[(r, n) for r, (_, n) in zip(marked, found.axes, strict=True) if n > 1]
    )


def find(files: Files, path: str, request: Request, warn: Warn) -> Found:
    """Its axes are those longer than 1, named t, z, y, x, C for channels and c for other ones."""
    if os.path.isdir(path):
        return _with_roles(_find_in_folder(files, path, request, warn), request.layout)
    return _with_roles(_find_in_file(files, path, request, True, warn), request.layout)
