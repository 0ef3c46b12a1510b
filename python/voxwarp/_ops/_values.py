"""What an input's values are, by which the library chooses what the user leaves unnamed."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._core import _checks, _engine, _repeats
from .._core._frameworks import Array, is_dask, is_zarr, type_name
from .._core._image import Image, grid_of, image_on, operand_of, roles_of_layout
from .._core._metadata import NOTHING_STATED, Metadata, Stated, ValueKind

if TYPE_CHECKING:
    from .._core._engine import Job
    from .._core._settings import Settings
    from .._lazy._kind import LazyKind
    from ._input import Input


def _flag(options: Mapping[str, Any], name: str) -> bool | None:
    value = options.get(name)
    return None if value is None else _checks.flag(value, name)


def kind_of(image: Image, array: Array, labels: bool | None) -> ValueKind | LazyKind:
    """Classifies the image's admitted `array`. A lazy array is classified when it is computed."""
    if labels:
        return ValueKind.LABELS
    is_bool = type_name(array.dtype, "image") == "bool"
    stated = ValueKind.LABELS if is_bool else image._metadata.stated.values
    if is_dask(array) or is_zarr(array):
        from .._lazy._kind import LazyKind

        return LazyKind.of(array, image.layout, stated, labels is None)
    if 0 in array.shape:
        return ValueKind.PLAIN
    layout, grid = image.layout, grid_of(image)
    found = _repeats.ask(lambda a: _native.classify(operand_of(a, layout, grid), stated), array)
    return ValueKind(found).allowing_labels(labels is None)


def apply_palette(source: Input, options: Mapping[str, Any], blends: bool) -> None:
    """Gives the input its palette's colours, if its indices are not to be treated as labels."""
    image = source.image
    if not image or not (palette := image._metadata.stated.palette) or "c" in image.layout:
        return
    labels = _flag(options, "labels")
    if labels or (labels is None and not blends) or not isinstance(source.array, np.ndarray):
        return
    rgba = np.frombuffer(palette.ljust(4 * 256, b"\xff"), np.uint8).reshape(-1, 4).copy()
    rgba[len(palette) // 4 :, :3] = 0
    has_alpha = bool(rgba[:, 3].min() < 255)
    colours = rgba[:, : 3 + has_alpha].take(source.array, 0, mode="clip")
    stated = Stated(ValueKind.PLAIN, True, has_alpha)
    metadata = Metadata(of_grid=image._metadata.of_grid, restated=stated)
    times = image.time_step, image.time_origin
    source.become(image_on(grid_of(image), colours, image.layout + "c", times, metadata))


@functools.cache
def _may_hold_air(dtype: Any) -> bool:
    return not type_name(dtype, "a").startswith(("u", "bool"))


def _colours(source: Input, alpha: bool | None) -> tuple[bool, bool]:
    """Whether the channels are one colour, and whether it has alpha. Without a header to tell,
    three or four bytes are a colour."""
    image, array = source.image, source.array
    stated = image._metadata.stated if image else NOTHING_STATED
    axis = image.layout.find("c") if image else (-1, *source.side.batch)[-1]
    if axis < 0 and alpha:
        raise ValueError("alpha is the last channel; name those with channel_axis or a layout")
    if axis < 0:
        return False, False
    channels = array.shape[axis]
    has_alpha = stated.has_alpha and channels in (2, 4) if alpha is None else alpha
    looks_so = (
        channels in (3, 4)
        and (image is not None or axis == array.ndim - 1)
        and stated.values != ValueKind.LABELS
        and type_name(source.given.dtype, "a") == "uint8"
    )
    return has_alpha or stated.is_color or looks_so, has_alpha


def described(
    source: Input, how: Settings, options: Mapping[str, Any], chooses_method: bool
) -> tuple[Settings, LazyKind | None]:
    """The settings with what the input's values are. The voxels are looked at only if something is
    left to choose, and never those of a bare array."""
    labels = _flag(options, "labels")
    is_color, has_alpha = _colours(source, _flag(options, "alpha"))
    kind: ValueKind | LazyKind = ValueKind.LABELS if labels else ValueKind.PLAIN
    if source.image and (
        chooses_method or (how.fill is None and _may_hold_air(source.array.dtype))
    ):
        kind = kind_of(source.image, source.array, labels)
    if source.image and how.nodata_is_stated and source.image.nodata is not None:
        # A masked array finds what is missing in a result by its NaN.
        is_masked = isinstance(source.given, np.ma.MaskedArray)
        how = how.replace(nodata=source.image.nodata, nodata_is_stated=not is_masked)
        if source.image._metadata.stated.values == ValueKind.CT and not labels:
            kind = ValueKind.CT
    known, later = (kind, None) if isinstance(kind, ValueKind) else (ValueKind.PLAIN, kind)
    if known != ValueKind.PLAIN or is_color:
        how = how.replace(values=known, is_color=is_color, has_alpha=has_alpha)
    return how, later


def refuse_stated_nodata(source: Input, name: str) -> None:
    """Refuses missing data that `name` would take for values. NaN passes, as it stays visible."""
    stated = source.image._metadata.stated if source.image else NOTHING_STATED
    if (
        stated.nodata is not None
        and not math.isnan(stated.nodata)
        and stated.values != ValueKind.CT
    ):
        raise ValueError(
            f"the image says that {stated.nodata:g} is missing data, which {name} would take for a "
            "value; make those NaN first, with resample(image, nodata=image.nodata, "
            "dtype='float32')"
        )


def metadata_of_type(job: Job, result: Array) -> Metadata:
    """The job's metadata, with the user's no-data value in place of the image's."""
    how, metadata = job.settings, job.metadata
    if how.nodata_is_stated or metadata.stated.nodata is None:
        return metadata
    is_float = how.nodata is not None and "float" in type_name(result.dtype, "dtype")
    return metadata.restating(nodata=math.nan if is_float else how.nodata)


def _metadata_of_result(metadata: Metadata, options: Mapping[str, Any], blends: bool) -> Metadata:
    """The result keeps what the user has said of the input, but blended labels are no labels."""
    labels = _flag(options, "labels")
    if metadata.stated.values == ValueKind.LABELS and (blends or labels is False):
        metadata = metadata.restating(values=ValueKind.PLAIN, palette=b"")
    elif labels and not blends:
        metadata = metadata.restating(values=ValueKind.LABELS)
    return metadata.restating(has_alpha=True) if options.get("alpha") else metadata


def describe_job(
    job: Job, source: Input, options: Mapping[str, Any], chooses_method: bool, blends: bool = True
) -> Job:
    if not (source.image or source.side.batch or options):
        return job  # the usual call, which is spared the rest
    job.settings, job.lazy_kind = described(source, job.settings, options, chooses_method)
    if job.settings.is_color and source.image:
        job.roles = roles_of_layout(source.image.layout)
    elif job.settings.is_color:
        others = source.side.batch[:-1]
        job.roles = _engine.longest(job.shape, others), len(others)
    if source.image:
        job.metadata = _metadata_of_result(job.metadata, options, blends)
    return job
