"""Formats that the library recognises, but that a Python package decodes or encodes.

The package takes them from `read` and `write`, and the command through `_callbacks`.
Their modules' errors and warnings leave out the image's path, which those two put in front.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._core import _checks
from .._core._boxes import Box, Budget, in_box_order
from .._core._frameworks import TYPE_CODES
from .._core._metadata import NODATA_KEY, Alpha, ValueKind, keys_of, stated_by, words_of

if TYPE_CHECKING:
    from .._core._image import Image
    from .._native import Grid, Header

Warn = Callable[[str], None]
Nodes = Mapping[str, NDArray[np.float64]]
Piece = tuple[Box, NDArray[Any]]  # the values have the axes tzyxc

# By the library's name for a format: our module for it, and the extra that this needs.
_READERS = {
    "DICOM": ("voxwarp._io.dicom._reader", "dicom"),
    "Zarr": ("voxwarp._io.zarr._read", "zarr"),
    "TIFF": ("voxwarp._io.tiff._reader", "tiff"),
}
_SOURCE = "source="  # starts a word of the metadata that the library passes over


class UnreadableError(OSError):
    """Its message names the cause and the way out."""


def changed(what: str) -> UnreadableError:
    return UnreadableError(
        f"{what} was changed, moved or replaced after it was opened; read it again when nothing "
        "writes to it"
    )


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    """What changes when a file is written to or replaced, as in `src/io/fs/files.h`."""
    return status.st_ino, status.st_size, status.st_mtime_ns


class Description(NamedTuple):
    grid: Grid
    dtype: np.dtype[Any]
    components: int = 1
    frames: int = 1
    time_step: float = 0.0
    time_origin: float = 0.0
    is_color: bool = False
    values: ValueKind = ValueKind.UNKNOWN
    alpha: Alpha = Alpha.UNKNOWN
    keys: Mapping[str, str] = {}  # the header's other fields, named as NRRD's keys are
    nodata: float | None = None
    # By "x", "y" or "z", for an axis that is uneven: each voxel's distance from the first.
    nodes: Mapping[str, NDArray[np.float64]] = {}
    uneven: str = ""  # a few words on where that is, for an error
    is_anatomical: bool = False  # the axes of its space point to the sides of a body
    source: str = ""  # the real path or the URL of the Zarr array that the values come from

    @property
    def box(self) -> Box:
        x, y, z = (*self.grid[0], 1, 1)[:3]
        return Box(range(x), range(y), range(z), range(self.frames))

    @property
    def voxel_bytes(self) -> int:
        return self.components * self.dtype.itemsize

    @property
    def header(self) -> Header:
        words = [  # as vw_metadata_to_text has them. A later one overrides an earlier
            _native.blank_metadata(self.grid, self.frames),
            f"colour={self.is_color:d} components={self.components}",
            f"values={self.values:d} alpha={self.alpha:d} anatomical={self.is_anatomical:d}",
            *[f":{_escaped(name)}={_escaped(value)}" for name, value in self.keys.items()],
            *[f":{NODATA_KEY}={float(each)!r}" for each in [self.nodata] if each is not None],
            *[f"nodes_{a}={quote(np.asarray(n, float).tobytes())}" for a, n in self.nodes.items()],
            *[f"{_SOURCE}{quote(os.fsencode(self.source))}"] * bool(self.source),
        ]
        code, times = TYPE_CODES[self.dtype.name], (self.time_step, self.time_origin)
        return self.grid, code, self.components, self.frames, *times, " ".join(words)

    def stating(self, metadata: str) -> Description:
        """With what the library's text says of the values, and its keys."""
        words, keys = words_of(metadata), keys_of(metadata)
        keys.pop(NODATA_KEY, None)
        return self._replace(
            is_color=words["colour"] == "1",
            values=ValueKind(int(words.get("values", 0))),
            alpha=Alpha(int(words.get("alpha", 0))),
            is_anatomical=words.get("anatomical") == "1",
            keys=keys,
            nodata=stated_by(metadata).nodata,
        )


def _escaped(text: str) -> str:
    return quote(text.replace("\0", ""), errors="surrogateescape")


def _words_after(start: str, metadata: str) -> list[str]:
    return [word.removeprefix(start) for word in metadata.split() if word.startswith(start)]


def with_ancestry(image: Description, metadata: str) -> Description:
    """Restores the `source` that `Description.header` has put into the metadata."""
    source = unquote("".join(_words_after(_SOURCE, metadata)), errors="surrogateescape")
    return image._replace(source=source)


class Request(NamedTuple):
    """How to read."""

    series: str | None = None
    layout: str | None = None
    budget: Budget = Budget()
    level: int | None = None
    tiff_series: str | None = None
    allow_outside_data: bool = False
    takes_uneven: bool = False
    labels: str | None = None  # the name of those to read, in place of their image


class Source(Protocol):
    description: Description
    format_name: str
    chunk: tuple[int, ...]  # x, y and z of what is decoded as a whole

    def pieces(self, box: Box) -> Iterator[Piece]:
        """Small parts that make up the box, in the description's type."""


def is_url(path: str) -> bool:
    return _native.url_without_secrets(os.fsencode(path)) is not None


def shown(path: str) -> str:
    """For messages: a URL loses its credentials and its query."""
    return os.fsdecode(_native.url_without_secrets(os.fsencode(path)) or path)


def refuse_url(path: str) -> None:
    """Refuses a URL in the library's words, for a path that Python opens first."""
    if is_url(path):
        raise OSError(
            "this is a URL, and voxwarp takes only local files, except to read Zarr over http, "
            "https or s3; copy it to or from one, or mount its storage"
        )


def import_extra(module_name: str, purpose: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise OSError(
            f"{purpose} needs a package that is missing or too old ({error}); "
            f"run pip install 'voxwarp[{extra}]'"
        ) from error


def open_source(format_name: str, path: str, request: Request, warn: Warn) -> Source:
    if request.tiff_series is not None and format_name != "TIFF":
        raise ValueError("this is no TIFF file; leave `tiff_series` out")
    module_name, extra = _READERS[format_name]
    module_name = "voxwarp._io.zarr._labels" if request.labels else module_name
    module = import_extra(
        module_name, f"reading {format_name}", "remote" if is_url(path) else extra
    )
    source: Source = module.Reader(path, request, warn)
    if not request.takes_uneven:
        refuse_uneven(source.description)
    return source


def refuse_uneven(image: Description) -> None:
    if image.nodes:
        where = f" ({image.uneven})" if image.uneven else ""
        raise UnreadableError(
            f"it is uneven along {' and '.join(image.nodes)}{where}; put it on an even grid with "
            "voxwarp resample, or in Python with resample(path), which interpolate between the "
            "true positions, and use the result in its place, as --like (like in Python) too"
        )


@contextmanager
def naming(path: str) -> Iterator[Warn]:
    """Puts the path in front of errors, and of the warnings that go through what it yields."""
    path = shown(path)
    try:
        yield lambda words: _checks.warn(f"{path}: {words}")
    except OSError as error:
        raise OSError(f"{path}: {error}") from error.__cause__
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_header(format_name: str, path: str) -> Header:
    with naming(path) as warn:
        return open_source(format_name, path, Request(), warn).description.header


def read(
    format_name: str, path: str, request: Request, make: Callable[[Header], Image]
) -> tuple[Image, Nodes]:
    """Fills the image that `make` gives."""
    with naming(path) as warn:
        source = open_source(format_name, path, request, warn)
        image, whole = make(source.description.header), source.description.box
        target = in_box_order(image.array, image.layout)
        for box, values in source.pieces(whole):
            target[box.within(whole)] = values
    return image, source.description.nodes
