"""Missing data: the masks that users give, and NumPy's masked arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from . import _engine
from ._engine import Job, Side
from ._frameworks import (
    Admit,
    Array,
    admit,
    computed,
    is_dask,
    mask_beside,
    needs_double,
    refuse_unknown_chunks,
    type_name,
)
from ._image import Image, arranged, grid_of
from ._settings import Settings


def is_masked_array(given: Any) -> bool:
    """The first test spares plain arrays the import of numpy.ma."""
    return type(given) is not np.ndarray and isinstance(given, np.ma.MaskedArray)


def voxels_of(given: Any, name: str) -> Array:
    """Admits an array, without its mask if it has one; `mask_of` then gives that. A Dask array
    stays as it is."""
    if type(given) is np.ndarray:
        return admit(given, name)
    if is_dask(given):
        refuse_unknown_chunks(given, name)
        return given
    return admit(given.data if is_masked_array(given) else given, name)


def admit_mask(mask: Any, name: str) -> Array:
    mask = computed(mask)
    return admit(mask.filled(0) if is_masked_array(mask) else mask, name, is_mask=True)


def in_layout(mask: Image, image: Image, admit: Admit, compares_places: bool) -> Array:
    """The mask's voxels, with the axes of the image's array."""
    if mask.size != image.size or (
        compares_places and not _native.grids_match(grid_of(image), grid_of(mask))
    ):
        raise ValueError(
            "mask is not on the image's grid; use resample(mask, like=image, interp='nearest'), "
            "or pass its bare array to ignore its geometry"
        )
    sizes = zip(mask.layout, mask.array.shape, strict=True)
    # MONAI's and TorchIO's masks have one channel, whatever the image.
    if any(axis not in image.layout and (axis, size) != ("c", 1) for axis, size in sizes):
        raise ValueError(f"mask has the layout {mask.layout!r}, but the image {image.layout!r}")
    return arranged(admit(mask.array, "mask"), mask.layout, image.layout)


def with_axes_of(mask: Array, array: Array, side: Side) -> Array:
    shape = tuple(mask.shape)
    if side.batch and mask.ndim == len(side.spatial):
        mask = mask[tuple([None if a in side.batch else slice(None) for a in range(array.ndim)])]
    if mask.ndim != array.ndim or any(
        m not in (1, n) for m, n in zip(mask.shape, array.shape, strict=True)
    ):
        spatial = tuple([array.shape[axis] for axis in sorted(side.spatial)])
        wanted = f"{spatial} or {tuple(array.shape)}" if side.batch else f"{spatial}"
        raise ValueError(f"mask has the shape {shape}, not {wanted}")
    return mask


def mask_of(given: Any, array: Array, side: Side, mask: Any) -> Array | None:
    """The valid voxels of `array`, by both `mask` and the mask of `given` if it has one."""
    if mask is not None:
        mask = mask_beside(with_axes_of(admit_mask(mask, "mask"), array, side), array)
    if not (is_masked_array(given) and given.mask.any()):
        return mask
    return ~given.mask if mask is None else ~given.mask & (np.asarray(mask) != 0)


def completed(
    how: Settings, given: Any, array: Array, side: Side, mask: Array | None
) -> tuple[Settings, Array | None]:
    """Settles the fill value. Outside a masked array all is missing, even if nothing inside is."""
    if is_masked_array(given) and mask is None and how.nodata is None:
        if how.fill is None:
            mask = np.ones((1,) * array.ndim, bool)
        else:  # nothing is missing this time, which does not make min_weight a mistake
            how = how.replace(min_weight=None)
    return _engine.with_fill_found(how, array, side, mask), mask


def as_masked_array(
    compute: Callable[[Any, Array | None], Any], dtype: str, out: Array | None, has_missing: bool
) -> Any:
    """Masks the missing values in the array, or the tuple of arrays, that `compute` gives."""
    if out is not None and not is_masked_array(out):
        return compute(dtype, out)
    marked = None
    if has_missing and "float" not in dtype:
        # Only floats tell a missing result from a valid one. This goes first, as `out` may be the
        # input.
        marked = compute("float64" if needs_double(dtype) else "float32", None)

    def masked(values: Array) -> Array:
        result = np.ma.asanyarray(values)
        if has_missing:
            result.mask = np.isnan(result.data if marked is None else marked)
        return result

    found = compute(dtype, out)
    return tuple(map(masked, found)) if isinstance(found, tuple) else masked(found)


def result_type(default: Any, dtype: Any, out: Array | None) -> str:
    return type_name(getattr(out, "dtype", default) if dtype is None else dtype, "dtype")


def run(job: Job, given: Any, array: Array, mask: Any, dtype: Any, out: Array | None) -> Array:
    """Runs a job on `given`, whose voxels are `array`, without those that are missing."""
    how = job.settings
    if type(given) is np.ndarray and mask is None and how.fill != "min":
        return _engine.run(job, array, dtype, out)  # the usual call, which is spared the rest
    job.mask = mask_of(given, array, job.source, mask)
    if job.takes_missing_data:
        job.settings, job.mask = completed(how, given, array, job.source, job.mask)
    if not is_masked_array(given):
        return _engine.run(job, array, dtype, out)
    if job.mask is not None and not job.takes_missing_data:
        raise ValueError(f"{job.name} takes no missing data; fill the masked values with filled()")
    has_missing = job.mask is not None or job.settings.nodata is not None
    compute = functools.partial(_engine.run, job, array)
    return as_masked_array(compute, result_type(array.dtype, dtype, out), out, has_missing)
