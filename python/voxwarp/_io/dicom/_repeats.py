"""Planes of a DICOM series that lie at the same place, which belong to different volumes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydicom.datadict import keyword_for_tag

from .._external import UnreadableError, Warn
from ._file import blame
from ._planes import Plane, is_film
from ._stack import tolerance_for, usual_gap
from ._tags import Private, as_tuple, value_in
from ._time import past_midnight, time_of

Volume = Sequence[Plane]
Value = tuple[Any, ...]  # empty if the header states none

_PARTS = "MAGNITUDE", "PHASE", "REAL", "IMAGINARY"  # in the order of GE's numbers for them
_GE_PART = Private("GE", "GEMS_PARM_01", 0x0043102F, "SS")
_GE_B_VALUE = Private("GE", "GEMS_PARM_01", 0x00431039, "IS")
_B_VALUES = (
    Private("SIEMENS", "SIEMENS MR HEADER", 0x0019100C, "IS"),
    Private("PHILIPS", "Philips Imaging DD 001", 0x20011003, "FL"),
    Private("UIH", "Image Private Header", 0x00651009, "FD"),
)
_GRADIENTS = (
    Private("SIEMENS", "SIEMENS MR HEADER", 0x0019100E, "FD"),
    Private("UIH", "Image Private Header", 0x00651037, "FD"),
)
# Philips' instance numbers follow no order, but these do.
_PHILIPS_ORDER = (
    Private("PHILIPS", "Philips MR Imaging DD 006", 0x20051596, "IS"),
    Private("PHILIPS", "Philips MR Imaging DD 005", 0x20051412, "IS"),
    Private("PHILIPS", "Philips MR Imaging DD 005", 0x20051413, "IS"),
    Private("PHILIPS", "Philips MR Imaging DD 005", 0x20051429, "CS"),
)


class _Attribute(NamedTuple):
    """Something that may tell two planes at one place apart."""

    name: str
    of: Callable[[Plane], Any]
    is_shared: bool = False  # by all slices of a volume
    key: str = ""  # of the output's header, which lists it for each frame


def _stated(*keywords: str, is_shared: bool = False, key: str = "") -> _Attribute:
    return _Attribute(keywords[0], lambda plane: plane.tags.get(*keywords), is_shared, key)


def _vectors(plane: Plane) -> list[Any]:
    """Nuclear medicine's energy window, detector, phase and so on, the slowest first."""
    keywords = map(keyword_for_tag, as_tuple(plane.tags.get("FrameIncrementPointer")))
    vectors = [each for each in keywords if each.endswith("Vector") and each != "FrameTimeVector"]
    is_counted = plane.tags.get("Modality") == "NM"
    return [as_tuple(plane.tags.get(each))[plane.index] for each in vectors if is_counted]


def _image_type(plane: Plane) -> Value:
    """What was acquired comes before what was derived, and magnitude before phase."""
    tags = plane.tags
    words = as_tuple(tags.get("FrameType", "ImageType"))
    named = {tags.get("ComplexImageComponent"), *words[2:]}
    parts = (i for i, part in enumerate(_PARTS) if named & {part, part[0]})
    part = next(parts, tags.private(_GE_PART) or 0)
    label = "/".join([*words, *as_tuple(tags.get("DataType"))]).replace(" ", "_")
    is_unnamed = 0 < part < len(_PARTS) and not {_PARTS[part], _PARTS[part][0]} & set(words)
    return "DERIVED" in words, part, f"{label}/{_PARTS[part]}" if is_unnamed else label


def _b_value(plane: Plane) -> Any:
    stated = as_tuple(plane.tags.get("DiffusionBValue")) or as_tuple(plane.tags.private(*_B_VALUES))
    with_offset = as_tuple(plane.tags.private(_GE_B_VALUE))[:1]  # GE may add 1e9
    return stated or [number % 1_000_000 for number in with_offset]


def _gradient(plane: Plane) -> Any:
    place, *_ = plane.tags.get("DiffusionGradientDirectionSequence") or [plane.tags.header]
    stated = value_in(place, "DiffusionGradientOrientation")
    return [round(each, 2) for each in as_tuple(stated or plane.tags.private(*_GRADIENTS))]


_INSTANCE = _Attribute("InstanceNumber", lambda p: [p.tags.number("InstanceNumber"), p.index])
_ACQUISITION = _stated("AcquisitionNumber", "FrameAcquisitionNumber")
_ACQUISITION_TIME = _Attribute("AcquisitionTime", lambda plane: time_of(plane.tags, "Acquisition"))
_CONTENT_TIME = _Attribute("ContentTime", lambda plane: time_of(plane.tags, "Content"))
# These may vary within a volume, as the repetition time does with the heartbeat.
_SETTINGS = (
    _stated("FlipAngle", key="frame_flip_angles"),
    _stated("RepetitionTime", key="frame_repetition_times_ms"),
    _stated("KVP", key="frame_kvp"),
)
_LAST_RESORTS = _INSTANCE, _CONTENT_TIME

# The slowest first. Diffusion comes last, so that its volumes stay in the order of acquisition,
# which is that of the gradient tables that other programs write.
_ATTRIBUTES = (
    _stated("DimensionIndexValues"),
    _Attribute("FrameIncrementPointer", _vectors),
    _Attribute("ImageType", _image_type, True, "frame_image_types"),
    _stated("EchoTime", "EffectiveEchoTime", is_shared=True, key="frame_echo_times_ms"),
    _stated("EchoNumbers", is_shared=True),
    _stated("TemporalPositionIdentifier", "TemporalPositionIndex", is_shared=True),
    _stated("TemporalPositionTimeOffset"),
    _stated("ImageIndex"),
    _stated("FrameReferenceTime"),
    _Attribute("Philips' order", lambda p: [p.tags.private(each) or 0 for each in _PHILIPS_ORDER]),
    _ACQUISITION,
    _ACQUISITION_TIME,
    _stated("TriggerTime", "NominalCardiacTriggerDelayTime"),
    _stated("NominalPercentageOfCardiacPhase", is_shared=True),
    _stated("NominalPercentageOfRespiratoryPhase", is_shared=True),
    _stated("InversionTime", "InversionTimes", key="frame_inversion_times_ms"),
    _INSTANCE,
    _Attribute("DiffusionBValue", _b_value, True, "frame_b_values"),
    _Attribute("DiffusionGradientOrientation", _gradient, True),
    *_SETTINGS,
    _CONTENT_TIME,
)


def _value(attribute: _Attribute, plane: Plane) -> Value:
    """Text and numbers are marked, so that any two values compare."""
    with blame(plane.file.name):
        values = as_tuple(attribute.of(plane))
        return tuple((True, v) if isinstance(v, str) else (False, float(v)) for v in values)


class _Places:
    """The planes at each place, with the attributes that differ among those of a place."""

    def __init__(self, places: Sequence[Sequence[Plane]]) -> None:
        self.places = [list(place) for place in places]
        self.values: dict[_Attribute, dict[Plane, Value]] = {}
        for attribute in _ATTRIBUTES:
            by_frame: dict[Any, Value] = {}  # the slices of a mosaic share one header
            for plane in itertools.chain(*places):
                if plane.tags not in by_frame:
                    by_frame[plane.tags] = _value(attribute, plane)
            if attribute in (_ACQUISITION_TIME, _CONTENT_TIME):
                times = past_midnight([each[0][1] if each else None for each in by_frame.values()])
                by_frame = dict(zip(by_frame, map(as_tuple, times), strict=True))
            if any(len({by_frame[plane.tags] for plane in place}) > 1 for place in places):
                self.values[attribute] = {p: by_frame[p.tags] for p in itertools.chain(*places)}

    def _key(self, plane: Plane, attributes: Sequence[_Attribute]) -> list[Value]:
        return [self.values[attribute][plane] for attribute in attributes]

    def sort(self, attributes: Sequence[_Attribute]) -> None:
        for place in self.places:
            place.sort(key=lambda plane: self._key(plane, attributes))

    def refuse_duplicates(self) -> None:
        for a, b in itertools.chain(*map(itertools.pairwise, self.places)):
            if self._key(a, [*self.values]) == self._key(b, [*self.values]):
                raise _duplicates(a, b)

    def mismatch(self) -> str | None:
        """Where the places disagree on what a frame is. A count that runs on is no disagreement."""
        for attribute, values in self.values.items():
            first = self.places[0]
            is_shared = attribute.is_shared or (
                attribute in _SETTINGS
                and len({tuple(sorted(values[p] for p in place)) for place in self.places}) == 1
            )
            for place in self.places[1:] * is_shared:
                if {values[plane] for plane in first} & {values[plane] for plane in place}:
                    for a, b in zip(first, place, strict=True):
                        if values[a] != values[b]:
                            return f"{a.name} and {b.name} differ in {attribute.name}"
        return None


def _are_equal(a: Plane, b: Plane) -> bool:
    with blame(b.file.name):
        return np.array_equal(a.stored(), b.stored())


def _duplicates(a: Plane, b: Plane) -> UnreadableError:
    cause = (
        "are copies of one image; remove the copies, or"
        if _are_equal(a, b)
        else "their pixels differ, but no tag that voxwarp knows puts them in order; give them "
        "instance numbers in order, or"
    )
    return UnreadableError(
        f"positions repeat: {a.name} and {b.name} lie at the same place, and {cause} move each "
        "volume to a folder of its own"
    )


def _incomplete(cause: str) -> UnreadableError:
    return UnreadableError(
        f"positions repeat, but the volumes are incomplete: {cause}; add the missing images, or "
        "move the whole volumes to a folder of their own"
    )


def _refuse_renumbered_copies(first: Volume, second: Volume) -> None:
    a, b = first[0], second[0]
    with blame(b.file.name):
        has_moved = a.tags.get("ImagePositionPatient") != b.tags.get("ImagePositionPatient")
        if has_moved or is_film(a.file):
            return
    if all(map(_are_equal, first, second)):
        raise _duplicates(a, b)


def _label(value: Value) -> str:
    last = value[-1][1] if value else np.nan
    return last if isinstance(last, str) else f"{last:g}"


def volumes_of(places: Sequence[Sequence[Plane]]) -> tuple[list[Volume], dict[str, str]]:
    """In order, and the keys that say what each is."""
    if all(len(place) == 1 for place in places):
        return [[place[0] for place in places]], {}
    found = _Places(places)
    attributes = [*found.values]
    found.sort(attributes)
    found.refuse_duplicates()
    fewest, most = min(places, key=len), max(places, key=len)
    if len(fewest) < len(most):
        raise _incomplete(
            f"{len(most)} images lie where {most[0].name} does, but {len(fewest)} where "
            f"{fewest[0].name} does"
        )
    if found.mismatch():  # the instance numbers follow no order
        found.sort(sorted(attributes, key=lambda attribute: attribute in _LAST_RESORTS))
    if mismatch := found.mismatch():
        raise _incomplete(mismatch)
    volumes: list[Volume] = list(zip(*found.places, strict=True))
    if {*attributes} <= {*_LAST_RESORTS}:
        _refuse_renumbered_copies(*volumes[:2])
    return volumes, {
        attribute.key: " ".join(_label(values[volume[0]]) for volume in volumes)
        for attribute, values in found.values.items()
        if attribute.key
    }


def with_mosaics_aligned(planes: Sequence[Plane], warn: Warn) -> Sequence[Plane]:
    """A mosaic is a whole volume, which a scanner may move a little to follow the head."""
    if not all(plane.is_in_mosaic for plane in planes):
        return planes
    first = min(planes, key=functools.partial(_value, _INSTANCE))
    places = {plane.tile: plane.position for plane in planes if plane.tags is first.tags}
    if any(plane.tile not in places for plane in planes):
        return planes
    moves = np.array([plane.position for plane in planes]) - [places[p.tile] for p in planes]
    most = np.linalg.norm(moves, axis=1).max()
    if not tolerance_for(first.thickness) < most < len(places) * first.thickness / 4:
        return planes
    warn(f"the mosaics lie up to {most:.2g} mm from {first.name}, and all are given its place")
    return [replace(plane, position=places[plane.tile]) for plane in planes]


def refuse_shifted_volumes(volume: Volume) -> None:
    """Volumes a little apart, as after motion correction, would pass for one uneven volume."""
    first = volume[0]
    if first.axes is None or first.position is None or len(volume) < 3:
        return
    gaps = np.diff(np.array([plane.position for plane in volume]) @ first.axes[2])
    gap = usual_gap(gaps)
    is_usual = abs(gaps - gap) <= tolerance_for(gap)
    # One volume may be taken in interleaved passes, and lack a few slices.
    if is_usual.all() or (is_usual.mean() > 2 / 3 and gap > first.thickness / 2):
        return
    source = _Attribute(
        "their files", lambda p: p.file.name * (p.is_in_mosaic or p.file.pixels.frames > 1)
    )
    for attribute in source, _ACQUISITION, *(each for each in _ATTRIBUTES if each.is_shared):
        value_of = functools.partial(_value, attribute)
        runs = [list(run) for _, run in itertools.groupby(volume, value_of)]
        if len({value_of(run[0]) for run in runs}) < len(runs):
            raise UnreadableError(
                f"the slices of several volumes lie between each other: {runs[0][-1].name} and "
                f"{runs[1][0].name} differ in {attribute.name}; move each volume to a folder of "
                "its own"
            )
