"""From the stored values of a DICOM frame to the values that are meant."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from ._file import File
from ._pixels import Pixels
from ._tables import Table, as_stored
from ._tags import Private, Tags, as_tuple, damaged, item_in, value_in

HOUNSFIELD = "[hnsf'U]"  # as UCUM spells it

_PHILIPS_SCALE_SLOPE = Private("PHILIPS", "Philips MR Imaging DD 001", 0x2005100E, "FL")
_NO_UNIT = ("", "1", "{ratio}", "no units")
_COUNTING = ("NM", "PT", "RTDOSE")  # modalities whose values always have a unit
_RADIOGRAPHS = ("CR", "DX", "IO", "MG", "PX", "RF", "RG", "XA")
_TISSUE_HU = -1024, 3071
_EVERYTHING = -math.inf, math.inf


class Scale(NamedTuple):
    """The stored values in `span` go through the table, and then through the line."""

    slope: float = 1.0
    intercept: float = 0.0
    table: Table | None = None
    span: tuple[float, float] = _EVERYTHING

    def apply(self, stored: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Integers may wrap around on the way, and still arrive at any result that fits."""
        values = self.table.look_up(stored) if self.table else stored
        values = values.astype(dtype, copy=(self.slope, self.intercept) != (1, 0))
        for operation, number, neutral in (np.multiply, self.slope, 1), (np.add, self.intercept, 0):
            if number != neutral:
                operand = np.array(number if dtype.kind == "f" else int(number)).astype(dtype)
                operation(values, operand, out=values)
        return values

    def limits(self, pixels: Pixels) -> tuple[int, int]:
        """Of the integers that reach the line."""
        return (0, np.iinfo(self.table.entries.dtype).max) if self.table else pixels.limits


class Mapping(NamedTuple):
    scales: tuple[Scale, ...] = (Scale(),)  # the first that spans a value counts; without one, NaN
    unit: str | None = None  # None if the values only say how bright to show a pixel
    padding: tuple[float, float] | None = None  # the least and greatest stored value that is none

    @property
    def is_partial(self) -> bool:
        return self.scales[0].span != _EVERYTHING

    def apply(self, stored: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
        if not self.is_partial:
            return self.scales[0].apply(stored, dtype)
        values = np.full(stored.shape, np.nan, dtype)
        for scale in reversed(self.scales):
            inside = (scale.span[0] <= stored) & (stored <= scale.span[1])
            values[inside] = scale.apply(stored[inside], dtype)
        return values

    def of(self, stored: float) -> float:
        return float(self.apply(np.array([stored]), np.dtype(float))[0])


def _unit_of(item: Dataset) -> str:
    code = item_in(item, "MeasurementUnitsCodeSequence")
    return str(value_in(code, "CodeValue") or value_in(code, "LongCodeValue") or "")


def _span_of(item: Dataset, pixels: Pixels) -> tuple[float, float]:
    names = "RealWorldValueFirstValueMapped", "RealWorldValueLastValueMapped"
    first, last = (value_in(item, f"DoubleFloat{name}") for name in names)
    if first is not None and last is not None:
        return first, last
    first, last = (value_in(item, name) for name in names)
    if first is None or last is None:
        return _EVERYTHING
    first, last = as_stored(first, pixels.dtype), as_stored(last, pixels.dtype)
    return (first, last) if first <= last else _EVERYTHING


def _real_world_scale(item: Dataset, pixels: Pixels, is_alone: bool) -> Scale | None:
    span = _span_of(item, pixels)
    slope = value_in(item, "RealWorldValueSlope")
    if (entries := value_in(item, "RealWorldValueLUTData")) is not None:
        if isinstance(entries, bytes):  # too long for its type's 16-bit length, and so UN
            entries = np.frombuffer(entries, "<f8")
        table = np.array(entries, float, ndmin=1)
        if span[1] - span[0] >= len(table):
            raise damaged("RealWorldValueLUTData", "is shorter than the range that it maps")
        scale = Scale(table=Table(int(span[0]), table))
    elif slope and abs(slope) < 1e38:  # Philips writes the greatest float for none
        scale = Scale(slope, value_in(item, "RealWorldValueIntercept") or 0.0)
        if is_alone and pixels.dtype.itemsize > 2:  # 16 bits cannot state the span of these
            return scale
    else:
        return None
    spans_all = span[0] <= pixels.limits[0] and pixels.limits[1] <= span[1]
    return scale if spans_all and pixels.dtype.kind != "f" else scale._replace(span=span)


def _real_world_mapping(tags: Tags, pixels: Pixels) -> Mapping | None:
    """Items in the first one's unit are pieces of one function. Others are alternatives to it."""
    items: Sequence[Dataset] = tags.get("RealWorldValueMappingSequence") or ()
    pieces = [item for item in items if _unit_of(item) == _unit_of(items[0])]
    scales = [_real_world_scale(item, pixels, len(pieces) == 1) for item in pieces]
    return Mapping(tuple(filter(None, scales)), _unit_of(items[0])) if any(scales) else None


def _rescale_unit(tags: Tags, file: File) -> str | None:
    """A secondary capture has the modality of what it was made from, but not the values."""
    modality, stated = tags.get("Modality"), tags.get("RescaleType")
    if file.is_secondary_capture or modality in _RADIOGRAPHS:
        return HOUNSFIELD if stated == "HU" else None
    # A CT image needs a Rescale Type only if it is in another unit (PS3.3, C.8.2.1).
    if modality == "CT" and stated in (None, "HU") and tags.get("RescaleIntercept") is not None:
        return "" if "LOCALIZER" in as_tuple(tags.get("ImageType")) else HOUNSFIELD
    return "" if modality in _COUNTING or stated not in (None, "US") else None


def _quantity(tags: Tags, file: File) -> Mapping:
    """A real-world mapping starts from the stored values, so it replaces the rescale."""
    slope = tags.number("DoseGridScaling") or tags.number("RescaleSlope") or 1.0
    scale = Scale(table=file.table) if file.table else Scale(slope, tags.number("RescaleIntercept"))
    unit = _rescale_unit(tags, file)
    if real := _real_world_mapping(tags, file.pixels):
        first, *others = real.scales
        if others or first.table or scale.table or not np.allclose(first[:2], scale[:2], 1e-6, 0):
            return real
        if real.unit not in _NO_UNIT:
            return Mapping((scale,), real.unit)
    # Philips rescales each image for display. Its own slope leads back to the measured signal.
    # Other makers' programs copy that slope into images for which it does not hold.
    is_original = tags.is_from("PHILIPS") and not file.is_secondary_capture
    own_slope = is_original and tags.private(_PHILIPS_SCALE_SLOPE)
    if own_slope and math.isfinite(own_slope) and not scale.table:
        scale = Scale(1 / own_slope, scale.intercept / (slope * own_slope))
    return Mapping((scale,), unit)


def is_shown_inverted(tags: Tags) -> bool:
    """The shape repeats what MONOCHROME1 says, and does not invert a second time."""
    shape = tags.get("PresentationLUTShape")
    return bool(
        shape == "INVERSE" if shape else tags.get("PhotometricInterpretation") == "MONOCHROME1"
    )


def _inverted(scale: Scale, pixels: Pixels) -> Scale:
    """It gives the same range of values, from the other end. Floats have no such range."""
    if scale.table:
        ends = int(scale.table.entries.min()) + int(scale.table.entries.max())
    else:
        ends = 0 if pixels.dtype.kind == "f" else sum(pixels.limits)
    return scale._replace(slope=-scale.slope, intercept=scale.intercept + scale.slope * ends)


def _padding(tags: Tags, pixels: Pixels, mapping: Mapping) -> tuple[float, float] | None:
    """None also where a measured value could be the same."""
    prefix = {"f4": "Float", "f8": "DoubleFloat"}.get(pixels.dtype.str[1:], "")
    value, limit = (tags.get(f"{prefix}PixelPadding{end}") for end in ("Value", "RangeLimit"))
    if value is None:
        return None
    ends = [value, value if limit is None else limit]
    least, greatest = sorted(ends if prefix else [as_stored(end, pixels.dtype) for end in ends])
    if not prefix:
        least, greatest = max(least, pixels.limits[0]), min(greatest, pixels.limits[1])
    low, high = sorted([mapping.of(least), mapping.of(greatest)])
    if mapping.unit == HOUNSFIELD:
        is_ambiguous = low <= _TISSUE_HU[1] and high >= _TISSUE_HU[0]
    else:  # 0 is what most modalities measure in air, and the background of a mask
        is_ambiguous = low <= 0 <= high and tags.get("Modality") not in _RADIOGRAPHS
    return None if is_ambiguous or least > greatest else (least, greatest)


def mapping_of(tags: Tags, file: File) -> Mapping:
    pixels = file.pixels
    if pixels.samples > 1 or file.is_segmentation:
        return Mapping()
    if file.palette:
        return Mapping((Scale(table=file.palette),))
    mapping = _quantity(tags, file)
    if mapping.unit is None and is_shown_inverted(tags):
        mapping = Mapping((_inverted(mapping.scales[0], pixels),))
    return mapping._replace(padding=_padding(tags, pixels, mapping))
