"""Reading and writing the files of transforms."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._core import _checks
from .._core._names import NAMES
from . import _files
from ._files import Path

if TYPE_CHECKING:
    from .._native import Grid, Steps

# An image's grid, and the library's text for the header of the file that it came from.
ImageHeader: TypeAlias = "tuple[Grid, str]"


class TransformFile(NamedTuple):
    """vw_transform_file."""

    path: bytes
    format: str | None = None
    frame: int | None = None
    moving: ImageHeader | None = None
    reference: ImageHeader | None = None
    input: ImageHeader | None = None
    output: ImageHeader | None = None
    inverse: bool = False


class ReadOptions(NamedTuple):
    """Those of `read` that concern a field's file."""

    layout: str | None = None
    nifti_form: str = "auto"
    allow_outside_data: bool = False


def header_of_file(path: Path, name: str) -> ImageHeader:
    header = _files.read_header(path, name)
    return header[0], header[-1]


def parse(text: Path, name: str) -> TransformFile:
    """Takes a name such as "fsl:a.mat,moving=b.nii" apart, and reads the images' headers."""
    path, prefix, frame, *images = _native.parse_transform_file(_files.local(text, name))
    _files.existing(os.fsdecode(path), name)
    moving, reference = [
        None if each is None else header_of_file(os.fsdecode(each), name) for each in images
    ]
    return TransformFile(path, prefix, frame, moving, reference)


def read(file: TransformFile, options: ReadOptions) -> tuple[object, int, Grid | None, Grid | None]:
    """The library's handle, the transform's dimensions, and its own output and input grids."""
    form = _checks.choice(options.nifti_form, "nifti_form", NAMES["nifti_form"])
    if format_name := _native.external_format(file.path):
        raise OSError(
            f"{os.fsdecode(file.path)}: a transform is not read from {format_name}; use "
            "Transform.from_field(read(path))"
        )
    handle, ndim, output, input_, warnings = _native.read_transform(
        file, options._asdict() | {"nifti_form": form}
    )
    _files.pass_on(warnings)
    return handle, ndim, output, input_


def read_frame_matrices(file: TransformFile) -> NDArray[np.float64]:
    ndim, rows, warnings = _native.read_frame_matrices(file, {})
    _files.pass_on(warnings)
    return np.frombuffer(rows).reshape(-1, ndim, ndim + 1)


def write(path: Path, steps: Steps, ndim: int) -> None:
    _native.write_transform(_files.local(path, "path"), steps, ndim)
