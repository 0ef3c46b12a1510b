"""Looking up what the header of a DICOM file says of one of its frames."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag
from pydicom.values import convert_value

from .._external import UnreadableError

# An enhanced file has these in a functional group, for each frame or shared by all.
_MEMBERS = {
    "PlanePositionSequence": "ImagePositionPatient",
    "PlaneOrientationSequence": "ImageOrientationPatient",
    "PlanePositionVolumeSequence": "ImagePositionVolume",
    "PlaneOrientationVolumeSequence": "ImageOrientationVolume",
    "PixelMeasuresSequence": "PixelSpacing SliceThickness SpacingBetweenSlices",
    "FramePixelDataPropertiesSequence": "ImagerPixelSpacing",
    "PixelValueTransformationSequence": "RescaleSlope RescaleIntercept RescaleType",
    "FrameContentSequence": "DimensionIndexValues InStackPositionNumber TemporalPositionIndex "
    "FrameAcquisitionNumber FrameAcquisitionDateTime",
    "TemporalPositionSequence": "TemporalPositionTimeOffset",
    "CardiacSynchronizationSequence": "NominalCardiacTriggerDelayTime",
    "RespiratorySynchronizationSequence": "NominalPercentageOfRespiratoryPhase",
    "ImageDataTypeSequence": "DataType",
    "MRImageFrameTypeSequence": "FrameType ComplexImageComponent",
    "MRTimingAndRelatedParametersSequence": "RepetitionTime FlipAngle",
    "MREchoSequence": "EffectiveEchoTime",
    "MRModifierSequence": "InversionTimes",
    "MRDiffusionSequence": "DiffusionBValue DiffusionGradientDirectionSequence",
    "CTXRayDetailsSequence": "KVP",
    "SegmentIdentificationSequence": "ReferencedSegmentNumber",
    "DerivationImageSequence": "SourceImageSequence",
}
_GROUPS = {member: group for group, members in _MEMBERS.items() for member in members.split()}
_PLAIN_TEXT = re.compile(rb"[ -~]*")  # which is the same in every character set
_WITHOUT_CHARACTER_SET = ("AT", "CS", "DS", "FD", "FL", "IS", "SS", "UI", "UL", "US")


class Private(NamedTuple):
    """A vendor's own element."""

    vendor: str  # a part of Manufacturer, in capitals
    creator: str
    tag: int  # where the vendor puts it; other software may move its block
    vr: str


_PHILIPS_FRAME = Private("PHILIPS", "Philips MR Imaging DD 005", 0x2005140F, "SQ")


def damaged(keyword: str, fault: str) -> UnreadableError:
    return UnreadableError(f"the file is damaged: {keyword} {fault}; export it again")


def as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, MultiValue | list | tuple) else (value,)


@functools.cache
def _entry(keyword: str) -> tuple[BaseTag, str]:
    """Of the types US and SS it gives the first; `as_stored` then finds the sign."""
    return Tag(keyword), dictionary_VR(keyword)[:2]


@functools.lru_cache(maxsize=1024)
def _converted(vr: str, value: bytes, is_little_endian: bool) -> Any:
    """The slices of a series repeat most values, and pydicom takes long to convert one."""
    return convert_value(
        vr, RawDataElement(Tag(0), vr, len(value), value, 0, True, is_little_endian)
    )


def _value_at(place: Dataset | None, tag: int, usual_vr: str) -> Any:
    if place is None or tag not in place.keys():  # noqa: SIM118, since Dataset's own is slow
        return None
    raw = place.get_item(tag)
    if isinstance(raw, RawDataElement) and raw.value:
        vr = raw.VR or usual_vr
        if vr in _WITHOUT_CHARACTER_SET or (vr == "LO" and _PLAIN_TEXT.fullmatch(raw.value)):
            value = _converted(vr, raw.value, raw.is_little_endian)
            return None if isinstance(value, str) and not value else value
    return None if place[tag].is_empty else place[tag].value


def value_in(place: Dataset | None, keyword: str) -> Any:
    """None if it is absent or empty."""
    return _value_at(place, *_entry(keyword))


def item_in(place: Dataset | None, keyword: str, index: int = 0) -> Dataset | None:
    items = value_in(place, keyword)
    return items[index] if items else None


def _private_in(place: Dataset, private: Private, is_from_vendor: bool) -> Any:
    """Anonymising may take away either the creator's name or the manufacturer's."""
    group = private.tag & 0xFFFF0000
    blocks = (b for b in range(0x10, 0x20) if _value_at(place, group | b, "LO") == private.creator)
    found = next(blocks, None)
    if found is None and not is_from_vendor:
        return None
    element = place.get(group | found << 8 | private.tag & 0xFF if found else private.tag)
    if element is None or element.is_empty:
        return None
    if element.VR == "UN" and private.vr != "OB":  # which is little-endian in every syntax
        return _converted(private.vr, element.value, True)
    return element.value


class Tags:
    """Each of its values is None if the header states none."""

    def __init__(self, header: Dataset, index: int) -> None:
        self.header = header
        self._own = item_in(header, "PerFrameFunctionalGroupsSequence", index)
        shared = item_in(header, "SharedFunctionalGroupsSequence")
        self._groups = [each for each in (self._own, shared) if each is not None]
        self._others = [
            item_in(self._own, "UnassignedPerFrameConvertedAttributesSequence"),
            item_in(shared, "UnassignedSharedConvertedAttributesSequence"),
            header,
            item_in(header, "DetectorInformationSequence"),  # in nuclear medicine
        ]

    def _places(self, keyword: str) -> Sequence[Dataset | None]:
        group = _GROUPS.get(keyword)
        groups = [item_in(each, group) for each in self._groups] if group else self._groups
        return *groups, *self._others

    def get(self, *keywords: str) -> Any:
        """The first that is stated."""
        for keyword in keywords:
            for place in self._places(keyword):
                if place is not None and (value := value_in(place, keyword)) is not None:
                    return value
        return None

    def numbers(self, keyword: str, count: int) -> tuple[float, ...] | None:
        value = self.get(keyword)
        if value is None:
            return None
        numbers = tuple(map(float, as_tuple(value)))
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            raise damaged(keyword, f"is {value!s:.80}")
        return numbers

    def number(self, keyword: str) -> float:
        """0 if it is absent."""
        return (self.numbers(keyword, 1) or (0.0,))[0]

    def is_from(self, vendor: str) -> bool:
        return vendor in str(self.get("Manufacturer") or "").upper()

    def private(self, *choices: Private) -> Any:
        """The first that is stated."""
        frame = self._own and _private_in(self._own, _PHILIPS_FRAME, self.is_from("PHILIPS"))
        for private, place in itertools.product(choices, [*(frame or ()), self.header]):
            if (value := _private_in(place, private, self.is_from(private.vendor))) is not None:
                return value
        return None
