"""From an array's stored numbers to its values, by the CF conventions as xarray applies them."""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray

# They describe an array's stored numbers, so no array of decoded values may keep them.
CODING_ATTRIBUTES = (
    *("scale_factor", "add_offset", "_Unsigned", "_FillValue", "missing_value"),
    *("valid_range", "valid_min", "valid_max", "dtype", "flag_values", "flag_masks"),
)
_GDAL_ATTRIBUTES = {"_CRS", "AREA_OR_POINT", "COLOR_INTERPRETATION"}

Number = int | float


def _number(given: Any) -> Number:
    """JSON has no NaN, so that comes as a word. xarray writes a float's bytes in base64."""
    if isinstance(given, str) and len(given) == 12 and given.endswith("="):
        return float(struct.unpack("<d", base64.b64decode(given))[0])
    return given if isinstance(given, int) else float(given)


def _numbers(attributes: Mapping[str, Any], name: str, count: int | None = None) -> list[Number]:
    given = attributes.get(name)
    if given is None:
        return []
    try:
        numbers = [_number(each) for each in (given if isinstance(given, list) else [given])]
        if count in (None, len(numbers)):
            return numbers
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is {given!r}")


def _fill_marks_gaps(array: zarr.Array[Any]) -> bool:
    """Zarr 3 demands a fill value, so there only GDAL means anything by one other than 0."""
    if array.metadata.zarr_format == 2:
        return "_ARRAY_DIMENSIONS" in array.attrs and array.metadata.fill_value is not None
    return bool(_GDAL_ATTRIBUTES & array.attrs.keys() and array.fill_value)


def _meant_type(stored: np.dtype[Any], unsigned: Any) -> np.dtype[Any]:
    kind = {"true": "u", "false": "i"}.get(str(unsigned).lower())
    if stored.kind == "b":
        return np.dtype("uint8")
    return np.dtype(f"{kind}{stored.itemsize}" if kind and stored.kind in "iu" else stored.name)


def _as_meant(number: Number, stored: np.dtype[Any], meant: np.dtype[Any]) -> Number:
    """Under _Unsigned, a number of the stored type stands for the one with the same bits."""
    if stored.kind + meant.kind in ("iu", "ui") and _fits(number, stored):
        return int(np.array(number, stored).astype(meant))
    return number


def _fits(number: Number, dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "f":
        return True
    return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number == int(number)


class Coding(NamedTuple):
    packed: np.dtype[Any]  # of the stored numbers, once _Unsigned has counted
    scale: float
    offset: float
    missing: tuple[Number, ...]  # stored numbers that mark a gap
    valid: tuple[Number, Number]  # the range outside which all do
    is_valid_unpacked: bool  # that range is of the values, and not of the stored numbers
    has_labels: bool

    @classmethod
    def of(cls, array: zarr.Array[Any], is_level: bool = False) -> Coding:
        """An OME-Zarr level's fill value is only what absent chunks hold."""
        attributes = array.attrs.asdict()
        packed = _meant_type(array.dtype, attributes.get("_Unsigned"))
        (scale,) = _numbers(attributes, "scale_factor", 1) or [1]
        (offset,) = _numbers(attributes, "add_offset", 1) or [0]
        if not math.isfinite(scale + offset):
            raise ValueError(f"scale_factor and add_offset are {scale} and {offset}")
        missing = _numbers(attributes, "_FillValue") + _numbers(attributes, "missing_value")
        is_bool = array.dtype == bool or attributes.get("dtype") == "bool"
        if not is_level and not is_bool and _fill_marks_gaps(array):
            missing.insert(0, np.asarray(array.fill_value).item())
        missing = [_as_meant(number, array.dtype, packed) for number in missing]

        bounds = _numbers(attributes, "valid_range", 2)
        low = bounds[:1] or _numbers(attributes, "valid_min", 1)
        high = bounds[1:] or _numbers(attributes, "valid_max", 1)
        is_scaled = (scale, offset) != (1, 0)
        # CF wants the range in the packed type, but reals beside packed integers are common.
        is_unpacked = is_scaled and packed.kind != "f" and float in map(type, low + high)
        if not is_unpacked:
            low, high = ([_as_meant(n, array.dtype, packed) for n in each] for each in (low, high))
        return cls(
            packed,
            float(scale),
            float(offset),
            tuple([n for n in dict.fromkeys(missing) if _fits(n, packed)]),
            ([*low, -math.inf][0], [*high, math.inf][0]),
            is_unpacked,
            not is_scaled and (is_bool or bool({"flag_values", "flag_masks"} & attributes.keys())),
        )

    @property
    def _marks(self) -> list[Number]:
        """Stored numbers that are gaps."""
        low, high = self.valid
        info = np.iinfo(self.packed) if self.packed.kind != "f" else None
        ends = (
            (info.max, info.min) if info and not self.is_valid_unpacked else (math.inf, -math.inf)
        )
        return [*self.missing, *[end for end in ends if not low <= end <= high]]

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the values. A mark that a double cannot hold cannot be stated, so it becomes NaN."""
        is_scaled = (self.scale, self.offset) != (1, 0)
        is_too_long = any(isinstance(mark, int) and float(mark) != mark for mark in self._marks[:1])
        return np.dtype(float) if is_scaled or is_too_long else self.packed

    @property
    def nodata(self) -> float | None:
        if not self._marks:
            return None
        return math.nan if self.dtype.kind == "f" else float(self._marks[0])

    def decode(self, stored: NDArray[Any]) -> NDArray[Any]:
        """May change `stored`."""
        packed = stored.astype(self.packed, copy=False)
        values = packed.astype(self.dtype, copy=False)
        with np.errstate(all="ignore"):
            if (self.scale, self.offset) != (1, 0):
                values = values * self.scale + self.offset
            if self.nodata is not None:
                ranged = values if self.is_valid_unpacked else packed
                gaps = np.isin(packed, np.array(self.missing, self.packed))
                if self.valid != (-math.inf, math.inf):
                    gaps |= (ranged < self.valid[0]) | (ranged > self.valid[1])
                values[gaps] = self.nodata
        return values
