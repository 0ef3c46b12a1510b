"""Formats that the library recognises, but that a Python package decodes.

The package takes them from `read`, and the command through `_assistant`.
A Source's errors and warnings leave out its own path, which those two put in front.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _checks
from ._frameworks import TYPE_CODES

if TYPE_CHECKING:
    from ._image import Image
    from ._native import Grid, Header

Warn = Callable[[str], None]

# By the library's name for a format: our module for it, and the extra that this needs.
_READERS = {"DICOM": ("._dicom", "dicom")}


class UnreadableError(OSError):
    """Its message names the cause and the way out."""


class Description(NamedTuple):
    grid: Grid
    dtype: np.dtype[Any]
    components: int = 1
    frames: int = 1
    time_step: float = 0.0
    is_colour: bool = False


class Box(NamedTuple):
    x: range
    y: range
    z: range
    t: range


class Source(Protocol):
    description: Description

    def slices(self, box: Box) -> Iterator[NDArray[Any]]:
        """The box's slices, frame after frame, with the axes yxc and the description's type."""


def open_source(format_name: str, path: str, part: str | None, warn: Warn) -> Source:
    """`part` picks one of several images under that path."""
    module_name, extra = _READERS[format_name]
    try:
        module = importlib.import_module(module_name, __package__)
    except ImportError as error:
        raise UnreadableError(
            f"reading {format_name} needs a package that is missing or too old ({error}); "
            f"run pip install 'voxwarp[{extra}]'"
        ) from error
    source: Source = module.Reader(path, part, warn)
    return source


@contextmanager
def _opened(format_name: str, path: str, part: str | None) -> Iterator[Source]:
    try:
        yield open_source(format_name, path, part, lambda words: _checks.warn(f"{path}: {words}"))
    except OSError as error:
        raise OSError(f"{path}: {error}") from error.__cause__
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _header_of(source: Source) -> Header:
    grid, dtype, components, frames, time_step, is_colour = source.description
    metadata = f"colour={is_colour:d} components={components}"  # as vw_metadata_to_text has it
    return grid, TYPE_CODES[dtype.name], components, frames, time_step, 0, metadata


def read_header(format_name: str, path: str) -> Header:
    with _opened(format_name, path, None) as source:
        return _header_of(source)


def read(format_name: str, path: str, part: str | None, make: Callable[[Header], Image]) -> Image:
    """Fills the image that `make` gives, whose array is packed in the order tzyxc."""
    with _opened(format_name, path, part) as source:
        image, described = make(_header_of(source)), source.description
        x, y, z = (*image.size, 1, 1)[:3]
        slices = source.slices(Box(range(x), range(y), range(z), range(described.frames)))
        targets = image.array.reshape(-1, y, x, described.components)
        for target, values in zip(targets, slices, strict=True):
            target[...] = values
    return image
