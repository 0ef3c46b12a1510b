"""What the values of a whole DICOM series are: their type, their kind, and the one for no data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core._metadata import Alpha, ValueKind
from .._external import Description
from ._file import blame
from ._mapping import HOUNSFIELD, is_shown_inverted
from ._planes import Plane
from ._tags import damaged

# The modalities whose values are amounts. Others, such as OT, may hold anything, a mask too.
_MEASURING = "BMD CR CT DX IO IVOCT IVUS MG MR NM OCT OPT PA PT PX RF RG RTDOSE RTIMAGE US XA"


def _type_that_holds(planes: Sequence[Plane]) -> np.dtype[Any]:
    """ITK's choice: the smallest type for all that the stored bits can be rescaled to."""
    if any(plane.mapping.is_partial for plane in planes):
        return np.dtype(float)
    scales = [(plane.mapping.scales[0], plane.file.pixels) for plane in planes]
    given = np.result_type(*{(s.table.entries if s.table else p).dtype for s, p in scales})
    lines = {(scale.slope, scale.intercept) for scale, _ in scales}
    if lines == {(1, 0)}:
        return given
    if given.kind != "f" and all(float(number).is_integer() for line in lines for number in line):
        ends = [int(s.slope) * end + int(s.intercept) for s, p in scales for end in s.limits(p)]
        for size in 1, 2, 4:
            dtype = np.dtype(f"{'i' if min(ends) < 0 else 'u'}{size}")
            if np.iinfo(dtype).min <= min(ends) and max(ends) <= np.iinfo(dtype).max:
                return dtype
    return np.dtype(float)


def _kind_of(plane: Plane) -> ValueKind:
    modality = plane.tags.get("Modality")
    if plane.file.components > 1:
        return ValueKind.PLAIN
    if modality == "SEG":
        is_fractional = plane.tags.get("SegmentationType") == "FRACTIONAL"
        return ValueKind.PLAIN if is_fractional else ValueKind.LABELS
    if plane.file.is_secondary_capture:  # it has the modality of what it was made from
        return ValueKind.UNKNOWN
    if modality == "CT" and plane.mapping.unit == HOUNSFIELD:
        return ValueKind.CT
    return ValueKind.PLAIN if modality in _MEASURING.split() else ValueKind.UNKNOWN


def _value_kind(planes: Sequence[Plane], dtype: np.dtype[Any]) -> ValueKind:
    """The one that all planes state."""
    kinds = set()
    for plane in planes:
        with blame(plane.file.name):
            kinds.add(_kind_of(plane))
    if len(kinds) > 1 or (kinds == {ValueKind.CT} and dtype.kind == "u"):  # air is negative
        return ValueKind.UNKNOWN
    return kinds.pop()


def _nodata(planes: Sequence[Plane]) -> float | None:
    """NaN if no one number would do, as when each slice has its own slope."""
    mappings = [plane.mapping for plane in planes]
    found = {each.of(each.padding[0]) for each in mappings if each.padding}
    if len(found) > 1 or any(each.is_partial for each in mappings):
        return math.nan
    return found.pop() if found else None


def with_values(image: Description, planes: Sequence[Plane]) -> Description:
    nodata, components = _nodata(planes), planes[0].file.components
    dtype = _type_that_holds(planes)
    if nodata is not None and math.isnan(nodata) and dtype.kind != "f":
        dtype = np.dtype(float)
    is_negative = planes[0].mapping.unit is not None and is_shown_inverted(planes[0].tags)
    return image._replace(
        keys={
            **image.keys,
            **({"photometric_interpretation": "MONOCHROME1"} if is_negative else {}),
        },
        dtype=dtype,
        components=components,
        is_color=components > 1,
        alpha=Alpha.STRAIGHT if components == 4 and planes[0].file.palette else Alpha.UNKNOWN,
        values=_value_kind(planes, dtype),
        nodata=nodata,
    )


def _check_fit(plane: Plane, stored: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """A codec has a precision of its own, and the type was chosen for the one in the header."""
    ends = [plane.mapping.of(end) for end in (stored.min(), stored.max())]
    if min(ends) < np.iinfo(dtype).min or max(ends) > np.iinfo(dtype).max:
        raise damaged("BitsStored", "is too small for its values")


def values_of(plane: Plane, stored: NDArray[Any], image: Description) -> NDArray[Any]:
    """With the axes yxc."""
    mapping, padding = plane.mapping, plane.mapping.padding
    if plane.file.pixels.is_compressed and image.dtype.kind != "f" and not mapping.scales[0].table:
        _check_fit(plane, stored, image.dtype)
    values = mapping.apply(stored, image.dtype)
    if padding and {mapping.of(end) for end in padding} != {image.nodata}:
        is_padding = (padding[0] <= stored) & (stored <= padding[1])
        values = np.where(is_padding, np.array(image.nodata, image.dtype), values)
    return values.reshape(*stored.shape[:2], -1)
