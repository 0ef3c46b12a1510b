"""Reading and writing image files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._core import _checks
from .._core._boxes import Budget
from .._core._frameworks import (
    TYPE_CODES,
    TYPE_NAMES,
    Array,
    admit,
    on_host,
    type_name,
    without_gradients,
)
from .._core._image import Image, grid_of, image_on, operand_of
from .._core._metadata import Metadata, ValueKind
from .._core._names import NAMES
from .._core._settings import InterpOptions
from . import _external
from ._external import Description, Request
from .zarr.writing._form import ONE_OR_INHERITED, Form

if TYPE_CHECKING:
    from .._native import Header, Operand, Options

Path = str | os.PathLike[str]


def _encoded(path: Path | bytes, name: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a file's name, not {type(path).__name__}")
    return os.fsencode(path)


def local(path: Path, name: str) -> bytes:
    encoded = _encoded(path, name)
    with _external.naming(os.fsdecode(path)):
        _external.refuse_url(os.fsdecode(path))
    return encoded


def existing(path: Path, name: str) -> bytes:
    encoded = local(path, name)
    os.stat(path)  # for Python's own FileNotFoundError
    return encoded


def external_format(path: Path, name: str) -> str | None:
    """Of an input. None for a file that the library reads."""
    format_name = _native.external_format(_encoded(path, name))
    if not format_name:
        existing(path, name)
    return format_name


def level_of(level: int | None) -> int | None:
    return None if level is None else _checks.integer(level, "level")


def _thread_count(threads: int | None) -> int:
    return 0 if threads is None else _checks.count(threads, "threads")


def pass_on(warnings: str) -> None:
    for line in warnings.splitlines():
        _checks.warn(line)


def read_header(path: Path, name: str) -> Header:
    headers: list[Header] = []
    if format_name := external_format(path, name):
        return _external.read_header(format_name, os.fsdecode(path))
    pass_on(_native.read(existing(path, name), {}, headers.append))
    return headers[0]


def _empty_image(header: Header) -> Image:
    grid, code, components, frames, time_step, time_origin, text = header
    sizes = (
        {"t": frames} | dict(reversed(list(zip("xyz", grid[0], strict=False)))) | {"c": components}
    )
    sizes = {axis: size for axis, size in sizes.items() if axis in "xyz" or size > 1}
    array, axes = np.empty(tuple(sizes.values()), TYPE_NAMES[code - 1]), "".join(sizes)
    return image_on(grid, array, axes, (time_step, time_origin), Metadata(text, text))


class FileOptions(InterpOptions, total=False):
    """With those of `read`, for the operations that may be given an uneven image by its path."""

    layout: str | None
    nifti_form: str
    dicom_series: int | str | None
    raw_size: Sequence[int] | None
    raw_type: Any
    raw_components: int
    allow_outside_data: bool
    level: int | None
    tiff_series: int | str | None


_READ_OPTIONS = FileOptions.__optional_keys__ - InterpOptions.__optional_keys__


def take_read_options(options: Any) -> dict[str, Any]:
    """Moves them out of a FileOptions."""
    return {name: options.pop(name) for name in _READ_OPTIONS.intersection(options)}


def request_for(
    path: Path,
    format_name: str | None,
    layout: str | None = None,
    dicom_series: int | str | None = None,
    level: int | None = None,
    tiff_series: int | str | None = None,
    allow_outside_data: bool = False,
    **_of_other_formats: Any,
) -> Request:
    name = _external.shown(os.fsdecode(path))
    if dicom_series is not None and format_name != "DICOM":
        raise ValueError(f"{name}: this is no DICOM; leave dicom_series out")
    if level is not None and format_name != "Zarr":
        raise ValueError(f"{name}: this is no OME-Zarr; leave level out")
    series, image = (None if each is None else str(each) for each in (dicom_series, tiff_series))
    return Request(series, layout, Budget(), level_of(level), image, allow_outside_data)


def read(
    path: Path,
    *,
    layout: str | None = None,
    nifti_form: str = "auto",
    dicom_series: int | str | None = None,
    raw_size: Sequence[int] | None = None,
    raw_type: Any = None,
    raw_components: int = 1,
    allow_outside_data: bool = False,
    apply_palette: bool = False,
    threads: int | None = None,
    level: int | None = None,
    tiff_series: int | str | None = None,
) -> Image:
    """Reads a file, a Zarr store or a folder of slices. The layout is "tzyxc", less what it lacks.

    Args:
        path: A Zarr store's may be an http, https or s3 URL.
        layout: The axes of a .npy file or a plain Zarr array, if they are not "zyx"; or of a TIFF
            that leaves them open.
        nifti_form: "sform" or "qform". Where they disagree, "auto" warns and takes ITK's choice.
        dicom_series: The number or UID of the series to read, of several in a DICOM folder.
        raw_size, raw_type, raw_components: Describe a file without a header. The size is x, y, z,
            and a type such as ">i2" gives its byte order.
        allow_outside_data: Lets a detached header, or a TIFF, name files outside its own folder.
        apply_palette: Gives the colours of an image with a palette, and not its indices.
        threads: For uncompressed files and Zarr. Default: `get_num_threads()`.
        level: Which level of an OME-Zarr pyramid to read. Default: 0, the finest.
        tiff_series: The number, from 0, or the name of the image to read, of several in a TIFF.
    """
    if (raw_size is None) != (raw_type is None):
        raise ValueError("raw_size and raw_type must be given together")
    if raw_size is not None and not 1 <= np.size(raw_size) <= 3:
        raise ValueError(f"raw_size must have 1 to 3 values, not {raw_size!r}")
    thread_count = _thread_count(threads)
    format_name = external_format(path, "path") if raw_size is None else None
    request = request_for(
        path, format_name, layout, dicom_series, level, tiff_series, allow_outside_data
    )
    if format_name:
        request = request._replace(budget=Budget(thread_count))
        return _external.read(format_name, os.fsdecode(path), request, _empty_image)[0]
    image = request.tiff_series
    images: list[Image] = []

    def allocate(header: Header) -> Operand:
        images.append(_empty_image(header))
        return operand_of(images[0].array, images[0].layout, header[0])

    options: Options = {
        "layout": layout,
        "nifti_form": _checks.choice(nifti_form, "nifti_form", NAMES["nifti_form"]),
        "allow_outside_data": allow_outside_data,
        "apply_palette": _checks.flag(apply_palette, "apply_palette"),
        "raw_components": _checks.count(raw_components, "raw_components"),
        "threads": thread_count,
        "tiff_series": image,
    }
    if raw_size is not None:
        options["raw_size"] = _checks.per_axis(
            raw_size, "raw_size", np.size(raw_size), _checks.count
        )
        options["raw_type"] = TYPE_CODES[type_name(raw_type, "raw_type")]
    pass_on(_native.read(existing(path, "path"), options, allocate))
    if raw_type is not None and not np.dtype(raw_type).isnative:
        images[0].array.byteswap(inplace=True)
    return images[0]


def read_uneven(path: Path, name: str, **options: Any) -> tuple[Image, _external.Nodes]:
    """As `read`, with the nodes of any axes that are uneven."""
    if options.get("raw_size") is not None or not (format_name := external_format(path, name)):
        return read(path, **options), {}
    request = request_for(path, format_name, **options)._replace(takes_uneven=True)
    return _external.read(format_name, os.fsdecode(path), request, _empty_image)


def is_zarr_output(path: Path | bytes, format: str | None = None) -> bool:
    return _native.external_format(_encoded(path, "path"), True, format) is not None


def _kind_to_write(labels: bool | None) -> ValueKind:
    """UNKNOWN leaves it to the image's header."""
    if labels is None:
        return ValueKind.UNKNOWN
    return ValueKind.LABELS if _checks.flag(labels, "labels") else ValueKind.PLAIN


def kind_for_pyramid(stated: ValueKind, found: ValueKind) -> ValueKind:
    """A store keeps what was stated, but for whether the values are labels."""
    return found if ValueKind.LABELS in (stated, found) else stated


def _write_options(image: Image, values: ValueKind, keep_dicom_tags: bool) -> Options:
    return image._metadata.to_write(values) | {
        "time_step": image.time_step,
        "time_origin": image.time_origin,
        "keep_dicom_tags": _checks.flag(keep_dicom_tags, "keep_dicom_tags"),
    }


def describe_output(
    path: Path, image: Image, values: ValueKind, keep_dicom_tags: bool
) -> Description:
    """Lets the library check the header and warn of lost fields. The array is not touched."""
    name = type_name(image.array.dtype, "image")
    dtype = np.dtype({"bool": "uint8", "bfloat16": "float32"}.get(name, name))
    grid, times = grid_of(image), (image.time_step, image.time_origin)
    blank = np.broadcast_to(np.zeros((), dtype), image.array.shape)
    source = operand_of(blank, image.layout, grid)
    stated: list[str] = []
    options = _write_options(image, values, keep_dicom_tags) | {"format": "zarr"}
    pass_on(_native.write(_encoded(path, "path"), source, options, stated.append))
    sizes = dict(zip(image.layout, blank.shape, strict=True))
    output = Description(grid, dtype, sizes.get("c", 1), sizes.get("t", 1), *times)
    return _external.with_ancestry(output.stating(stated[0]), image._metadata.of_values)


def write_store(
    path: Path, image: Image, form: Form, labels: bool | None, keep_dicom_tags: bool, threads: int
) -> None:
    if 0 in image.array.shape:
        raise ValueError(f"image is empty: its shape is {image.array.shape}")
    with _external.naming(os.fsdecode(local(path, "path"))):
        module = _external.import_extra("voxwarp._io.zarr.writing._save", "writing Zarr", "zarr")
    module.write(path, image, form, _kind_to_write(labels), keep_dicom_tags, Budget(threads))


@without_gradients
def write(
    path: Path,
    image: Image | Array,
    *,
    compress: bool = False,
    layout: str | None = None,
    threads: int | None = None,
    format: str | None = None,
    chunks: int | Sequence[int] | None = None,
    shards: int | Sequence[int] | None = None,
    levels: int = ONE_OR_INHERITED,
    ome_version: str | None = None,
    drop_labels: bool = False,
    labels: bool | None = None,
    keep_dicom_tags: bool = False,
) -> None:
    """Writes in the format that the extension names. A failure leaves any old file as it was.

    Args:
        image: An Image, another library's image, a file, or a bare array of up to three axes. bool
            is written as uint8, and bfloat16 as float32.
        compress: Compresses NRRD, MetaImage or TIFF data. For NIfTI, end the name in .gz.
        layout: The order of the axes in a .npy file. Default: "tzyxc", less what the image lacks.
        threads: For compression. Default: `get_num_threads()`.
        format: An extension, such as "nii.gz", to go by instead of the name's. Without either, a
            pipe or /dev/stdout gets NRRD.
        chunks: Of a .zarr store, in voxels along x, y and z. Default: those of the store that the
            image came from, as for the next three; else (128, 128, 64), and in 2D 1024.
        shards: The voxels in a file of several chunks, or 0 for none.
        levels: Of its pyramid, counting the image itself.
        ome_version: "0.4" or "0.5".
        drop_labels: Leaves behind the labels of the store that the image came from. Otherwise what
            was done to the image is done to them too.
        labels: Whether the values are labels, so that a level takes each block's mode and not its
            mean. Default: as the header or the voxels show. False leaves a header's marks out.
        keep_dicom_tags: Passes on the DICOM tags in the header of the image's NRRD, MetaImage or
            NIfTI file. They may identify the patient.
    """
    encoded = local(path, "path")
    if not isinstance(image, Image):
        image = read(image) if isinstance(image, str | os.PathLike) else Image(image)
    form = Form(chunks, levels, shards, ome_version, _checks.flag(drop_labels, "drop_labels"))
    thread_count = _thread_count(threads)
    if is_zarr_output(path, format):
        return write_store(path, image, form, labels, keep_dicom_tags, thread_count)
    if any(x is not None for x in (chunks, shards, ome_version)) or levels != 1 or labels:
        raise ValueError(
            f"{os.fsdecode(path)}: chunks, shards, levels, ome_version and labels are for Zarr; "
            "end the name in .zarr"
        )
    array = on_host(admit(image.array, "image"))
    if 0 in array.shape:
        raise ValueError(f"image is empty: its shape is {array.shape}")
    options = _write_options(image, _kind_to_write(labels), keep_dicom_tags)
    options |= {"compress": compress, "layout": layout, "threads": thread_count, "format": format}
    pass_on(_native.write(encoded, operand_of(array, image.layout, grid_of(image)), options))
