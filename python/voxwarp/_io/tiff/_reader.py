"""Reading the dialects of TIFF that the library leaves to tifffile."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from ... import _native
from ..._core._boxes import Box, in_lanes
from ..._core._metadata import Alpha, ValueKind, keys_of, words_of
from .._external import Description, Piece, Request, UnreadableError, Warn
from ._array import Array
from ._members import Files, damaged, strictly
from ._series import Found, find
from ._vendors import Stated, Transform

_PIECE_BYTES = 4 << 20
_JITTER = 0.1  # a stage strays from even steps by less than this share of one, as in the library
_GEOTIFF_TAGS = 33550, 33922, 34264, 42112, 42113  # of its place, its scale and its gaps
_DECODED_TO_RGB = {6, 7, 33003, 33007, 34892}  # the codes of JPEG, and of Aperio's JPEG 2000


def _unread(what: str) -> UnreadableError:
    return UnreadableError(
        f"voxwarp does not read such a TIFF of {what}; save it as plain grey or RGB pages"
    )


def _check_values(page: Any) -> None:
    if page.dtype is None or page.dtype.kind == "c":
        raise _unread("complex values" if page.dtype else f"{page.bitspersample}-bit values")
    is_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _DECODED_TO_RGB
    is_rgb &= page.shaped[0] == 1
    if page.photometric > PHOTOMETRIC.MASK and not is_rgb:
        raise _unread(f"{getattr(page.photometric, 'name', 'unknown')} colours")
    if page.tags.valueof("Orientation", 1) != 1:
        raise _unread("turned or mirrored pages (Orientation)")
    if any(tag in page.tags for tag in _GEOTIFF_TAGS):
        raise _unread("a map (GeoTIFF)")


def _inversion_of(page: Any) -> Transform | None:
    """As in the library, white-is-zero does not count for ImageJ, nor for tifffile's booleans."""
    is_mask = page.bitspersample == 1 and page.software.startswith("tifffile")
    if page.photometric != PHOTOMETRIC.MINISWHITE or page.is_imagej or is_mask:
        return None
    if page.compression in (65000, 65001, 65002):  # EER's bits count electrons
        return None
    if page.samplesperpixel > 1 or page.dtype.kind == "f":
        raise _unread("floats or several samples whose white is zero")
    white = -1 if page.dtype.kind == "i" else (1 << page.bitspersample) - 1
    return lambda values: values ^ white


def _stating_values(image: Description, found: Found, page: Any) -> Description:
    if page.bitspersample == 1 and found.format_name != "EER":
        return image._replace(values=ValueKind.LABELS)
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    if [role for role, _ in found.axes if role in "Cc"] != [
        "c"
    ] or image.components != page.samplesperpixel:
        return image
    alphas = {1: Alpha.PREMULTIPLIED, 2: Alpha.STRAIGHT}
    alpha = alphas.get(page.extrasamples[-1], Alpha.NONE) if page.extrasamples else Alpha.UNKNOWN
    return image._replace(is_color=is_rgb and image.components in (3, 4), alpha=alpha)


def _stating_channels(image: Description, stated: Stated) -> Description:
    keys = dict(image.keys)
    if len(stated.names) == image.components:
        keys |= {f"channel{c}_name": str(name) for c, name in enumerate(stated.names) if name}
    if len(stated.colors) == image.components:
        keys |= {
            f"channel{c}_color": bytes(rgb[:3]).hex().upper() for c, rgb in enumerate(stated.colors)
        }
    return image._replace(keys=keys)


def _stating_geometry(image: Description, found: Found) -> Description:
    """An instrument's own spacing outranks the resolution, which in inches is only for printing."""
    stated = found.stated
    size, spacing, origin, direction, unit_mm = image.grid
    steps = [abs(float(step)) for step in stated.spacing[: len(size)]]
    image = image._replace(time_step=max(stated.time_step, 0) or image.time_step)
    if not np.isfinite([*steps, image.time_step]).all():
        raise damaged("its spacing or time step is no number")
    has_resolution = found.pixel_unit_mm not in (0, 25.4) and stated.unit_mm
    if not any(steps) and not has_resolution:
        return image
    if has_resolution and not steps[0]:
        steps[:2] = [float(f"{n * unit_mm / stated.unit_mm:.12g}") for n in spacing[:2]]
    if len(size) == 3 and len(stated.depths) == size[2] > 1:
        nodes = np.array([abs(depth - stated.depths[0]) for depth in stated.depths], np.float64)
        mean = nodes[-1] / (size[2] - 1)
        if (np.diff(nodes) > 0).all() and abs(nodes / mean - range(size[2])).max() > _JITTER:
            steps[2], image = float(mean), image._replace(nodes={"z": nodes})
    spacing = tuple(step or 1.0 for step in steps)
    return image._replace(grid=(size, spacing, origin, direction, stated.unit_mm))


def _describe(found: Found, dtype: np.dtype[Any], warn: Warn) -> Description:
    """The library reads the standard descriptions, as it does those of its own files."""
    sizes = {a: math.prod(n for role, n in found.axes if role.lower() == a) for a in "xyztc"}
    size = (sizes["x"], sizes["y"], sizes["z"])[: 2 + (sizes["z"] > 1)]
    grid, time_step, time_origin, text, warnings = _native.tiff_describe(
        found.description.encode(errors="replace"), found.pixel, found.pixel_unit_mm, size
    )
    for line in warnings.splitlines():
        warn(line.partition(": ")[2])
    image = Description(grid, dtype, sizes["c"], sizes["t"], time_step, time_origin)
    if nodes := words_of(text).get("nodes_z"):
        image = image._replace(nodes={"z": np.frombuffer(unquote_to_bytes(nodes))})
    image = _stating_geometry(image._replace(keys=keys_of(text)), found)
    if image.nodes:
        steps = np.diff(image.nodes["z"])
        image = image._replace(uneven=f"its slices lie {steps.min():g} to {steps.max():g} apart")
    if image.frames == 1:
        image = image._replace(time_step=0, time_origin=0)
    return _stating_channels(image, found.stated)


class Reader:
    def __init__(self, path: str, request: Request, warn: Warn) -> None:
        files = Files(path, request.allow_outside_data)
        try:
            with strictly():
                self._open(files, find(files, path, request, warn), warn)
        finally:
            files.check_unchanged()  # a file that is being rewritten looks damaged
        self._budget = request.budget

    def _open(self, files: Files, found: Found, warn: Warn) -> None:
        page = next(page for page in found.pages if page).keyframe
        _check_values(page)
        self._axes, self.format_name = found.axes, found.format_name
        self._array = Array(files, found.pages, [n for _, n in found.axes], found.stated.gap)
        self._transform = found.stated.transform or _inversion_of(page)
        dtype = self._values_of(np.zeros(1, page.dtype)).dtype
        self.description = _stating_values(_describe(found, dtype, warn), found, page)
        chunk = {
            a: min(n, size) for (a, size), n in zip(found.axes, self._array.chunk, strict=True)
        }
        self.chunk = tuple(chunk.get(axis, 1) for axis in "xyzt")

    def _values_of(self, stored: NDArray[Any]) -> NDArray[Any]:
        values = stored.astype(np.uint8) if stored.dtype == bool else stored
        return self._transform(values) if self._transform else values

    def _read(self, box: Box) -> Piece:
        sides = [range(n) if role in "Cc" else getattr(box, role) for role, n in self._axes]
        order = sorted(range(len(sides)), key=lambda a: "tzyxCc".index(self._axes[a][0]))
        with strictly():
            values = self._values_of(self._array.read(sides))
        return box, values.transpose(order).reshape(*box.shape, self.description.components)

    def pieces(self, box: Box) -> Iterator[Piece]:
        voxel_bytes = self.description.voxel_bytes
        cell = box.cell_of(self.chunk, _PIECE_BYTES // voxel_bytes)
        return in_lanes(
            self._read, box.cut(cell), self._budget.lanes(math.prod(cell) * voxel_bytes)
        )
