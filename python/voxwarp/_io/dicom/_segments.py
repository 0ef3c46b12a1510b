"""A DICOM segmentation as labels, in layers where they overlap, or as each segment's fractions.

highdicom's `Segmentation` holds the whole file in memory, and refuses one that lacks any required
attribute. So its geometry and colours are used, and the frames are read as any others are.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from highdicom.color import CIELabColor
from highdicom.spatial import get_volume_positions
from numpy.typing import NDArray
from pydicom import Dataset

from ..._core._metadata import ValueKind
from .._external import Description, UnreadableError, Warn
from ._file import File, blame
from ._mosaic import Vector
from ._planes import Plane
from ._stack import by_place, stack, tolerance_for, usual_gap
from ._tags import as_tuple, damaged, value_in

_MOST_SLICES = 1 << 16


def _spacing(first: Plane, heights: Vector) -> float:
    """Of the slices that were segmented, of which the file may hold only some."""
    gaps = np.diff(heights)
    least = float(gaps.min())
    # The thickness may be less than the spacing, so a gap that recurs counts for more.
    recurs = np.count_nonzero(gaps - least <= tolerance_for(least)) > 1
    stated = abs(first.tags.number("SpacingBetweenSlices"))
    for hint in stated, least * recurs, first.thickness, least:
        if 0 < hint <= least + tolerance_for(least):
            spacing, _ = get_volume_positions(
                np.outer(heights, (0, 0, 1)).tolist(),
                (1, 0, 0, 0, 1, 0),
                spacing_hint=hint,
                allow_missing_positions=True,
                atol=tolerance_for(hint),
            )
            if spacing:
                return spacing
    return stated or usual_gap(gaps)


def _source_of(plane: Plane) -> list[Any]:
    keywords = "ReferencedSOPInstanceUID", "ReferencedFrameNumber"
    sources = plane.tags.get("SourceImageSequence") or ()
    return [value_in(source, keyword) for source in sources for keyword in keywords]


def _among_sources(places: list[list[Plane]]) -> tuple[Vector, float] | None:
    """Each place's number in the file's list of source images, and how many have no frame."""
    series = places[0][0].tags.get("ReferencedSeriesSequence") or ()
    images = [item for each in series for item in each.get("ReferencedInstanceSequence", ())]
    listed = {item.get("ReferencedSOPInstanceUID"): i for i, item in enumerate(images)}
    numbers = []
    for uid, frame, *others in (_source_of(place[0]) or [None, None] for place in places):
        if uid not in listed or others or len(as_tuple(frame)) > 1:
            return None
        numbers.append(frame or 0 if len(listed) == 1 else listed[uid])
    spare = len(listed) - len(places) if len(listed) > 1 else np.inf  # frames are not listed
    return (np.array(numbers), spare) if len(set(numbers)) == len(places) else None


def _steps(places: list[list[Plane]], heights: Vector) -> Vector:
    """How many slices on from each place the next one is. A file may leave out the empty ones."""
    first, gaps = places[0][0], np.diff(heights)
    spacing = _spacing(first, heights)
    steps = np.maximum(np.rint(gaps / spacing), 1)
    fits = (abs(gaps / steps - spacing) <= tolerance_for(spacing))[steps > 1].all()
    if sources := _among_sources(places):
        numbers, spare = sources
        # highdicom lists all source images. dcmqi and others list only those that have a frame,
        # but they work on an even grid and state its spacing.
        writer = str(value_in(first.tags.header.file_meta, "ImplementationVersionName"))
        is_stated = fits and abs(first.thickness - spacing) <= tolerance_for(spacing)
        if not spare:
            return steps if is_stated and "highdicom" not in writer else np.ones_like(steps)
        fits &= (steps - 1).sum() <= spare
        apart = np.diff(numbers) * np.sign(numbers[-1] - numbers[0])
        if (apart > 0).all() and (len(apart) > 2 or not fits):  # fewer may be in order by chance
            return np.asarray(np.minimum(steps, apart))
    # Three equal wide gaps in a row may be a spacing of their own.
    is_run = (steps[2:] > 1) & (steps[2:] == steps[1:-1]) & (steps[2:] == steps[:-2])
    if not fits or (is_run.any() and not first.tags.number("SpacingBetweenSlices")):
        raise UnreadableError(
            f"its frames lie {gaps.min():.4g} to {gaps.max():.4g} mm apart, and it does not tell "
            "empty slices that were left out from wider gaps in the scan; export it with its "
            "empty frames and its references to the source images"
        )
    return np.asarray(steps)


def _with_omitted(places: list[list[Plane]]) -> tuple[list[list[Plane]], list[Vector | None]]:
    """Every slice from the first to the last, and its position."""
    first = places[0][0]
    if first.axes is None or first.position is None or len(places) == 1:
        return places, [place[0].position for place in places]
    points = np.array([place[0].position for place in places])
    steps = _steps(places, points @ first.axes[2])
    if steps.sum() >= _MOST_SLICES:
        raise UnreadableError(
            f"its frames span {steps.sum() + 1:.0f} slices, and voxwarp reads up to "
            f"{_MOST_SLICES}; check its SpacingBetweenSlices"
        )
    slices, positions = places[:1], [points[0]]
    for place, (start, end), count in zip(
        places[1:], itertools.pairwise(points), steps.astype(int), strict=True
    ):
        slices += [[]] * (count - 1) + [place]
        positions += list(np.linspace(start, end, count + 1)[1:])
    return slices, positions


def _places_of(planes: Sequence[Plane]) -> list[list[Plane]]:
    places = by_place(planes)
    if planes[0].position is not None:
        return places
    if any(_source_of(plane) != _source_of(planes[0]) for plane in planes):
        raise UnreadableError(
            "this segmentation is of several pictures, and states no positions for them; read it "
            "beside its source with highdicom"
        )
    return [list(planes)]


def _colour_of(segment: Dataset, file: File) -> Sequence[float] | None:
    """Red, green and blue, from 0 to 1."""
    if lab := value_in(segment, "RecommendedDisplayCIELabValue"):
        return [each / 255 for each in CIELabColor.from_dicom_value(lab).to_rgb(clip=True)]
    if file.palette:
        colour = file.palette.look_up(np.array(segment.SegmentNumber))
        return list(colour[:3] / np.iinfo(colour.dtype).max)
    return None


class Segmentation:
    def __init__(self, planes: Sequence[Plane], warn: Warn) -> None:
        self._file = planes[0].file
        with blame(self._file.name):
            self._read_segments(planes)
            self._slices, positions = _with_omitted(_places_of(planes))
            self._refuse_repeats()
            names = [place[0].name if place else "an omitted slice" for place in self._slices]
            image = stack(self._slices[0][0], positions, names, warn)
            if image.nodes and not all(self._slices):
                warn("its slices are uneven, so the empty ones are spread evenly over their gaps")
            is_fractional = self._type == "FRACTIONAL"
            self.description = (
                self._as_fractions(image) if is_fractional else self._as_labels(image)
            )

    def _read_segments(self, planes: Sequence[Plane]) -> None:
        tags = planes[0].tags
        self._type, segments = tags.get("SegmentationType"), tags.get("SegmentSequence")
        if self._type not in ("BINARY", "FRACTIONAL", "LABELMAP"):
            raise UnreadableError(
                f"this segmentation is of the type {self._type!s:.20}; export it as BINARY, "
                "FRACTIONAL or LABELMAP"
            )
        for file in {plane.file: None for plane in planes}:
            if file is not self._file and file.header.get("SegmentSequence") != segments:
                raise UnreadableError(f"{file.name} is another segmentation; name one of the files")
        self._segments = dict(sorted({int(each.SegmentNumber): each for each in segments}.items()))
        self._numbers = dict.fromkeys(planes, 0)  # a label map's frame holds all segments
        if self._type != "LABELMAP":
            only = next(iter(self._segments)) if len(self._segments) == 1 else 0
            self._numbers = {p: p.tags.get("ReferencedSegmentNumber") or only for p in planes}
            if not set(self._numbers.values()) <= self._segments.keys() - {0}:
                raise damaged("ReferencedSegmentNumber", "names no segment")
        self._background = int(tags.get("PixelPaddingValue") or 0) * (self._type == "LABELMAP")
        self._whole = tags.number("MaximumFractionalValue") or 255

    def _refuse_repeats(self) -> None:
        for place in self._slices:
            seen: dict[int, Plane] = {}
            for plane in place:
                if (other := seen.setdefault(self._numbers[plane], plane)) is not plane:
                    raise UnreadableError(
                        f"{other.name} and {plane.name} hold the same segment at the same place; "
                        "export each point in time as a segmentation of its own"
                    )

    def _overlaps(self) -> dict[int, set[int]]:
        """Segments Overlap is optional, and a label would be lost where it is wrong."""
        overlaps = collections.defaultdict(set)
        for place in (place for place in self._slices if len(place) > 1):
            masks = {self._numbers[p]: int.from_bytes(np.packbits(p.stored())) for p in place}
            for a, b in itertools.combinations(sorted(masks), 2):
                if masks[a] & masks[b]:
                    overlaps[b].add(a)
        return overlaps

    def _as_labels(self, image: Description) -> Description:
        """As in 3D Slicer, a segment goes into the first layer where it covers no other."""
        overlaps = self._overlaps()
        self._components: dict[int, int] = {}
        keys = {"Segmentation_MasterRepresentation": "Binary labelmap"}
        extent = " ".join(f"0 {len(side) - 1}" for side in image.box[:3])
        for index, number in enumerate(filter(None, self._segments)):
            taken = {self._components[other] for other in overlaps[number]}
            layer = self._components[number] = min(set(range(len(taken) + 1)) - taken)
            fields = {"ID": f"Segment_{number}", "Name": self._name(number), "Extent": extent}
            fields |= {"LabelValue": str(number), "Layer": str(layer)}
            if colour := _colour_of(self._segments[number], self._file):
                fields["Color"] = " ".join(f"{each:.6g}" for each in colour)
            keys |= {f"Segment{index}_{name}": value for name, value in fields.items()}
        layers = max(self._components.values(), default=0) + 1
        keys |= {"nrrd_kind": "list"} if layers > 1 else {}
        dtype = np.result_type(
            image.dtype, np.min_scalar_type(max(self._background, *self._segments))
        )
        return image._replace(dtype=dtype, components=layers, values=ValueKind.LABELS, keys=keys)

    def _as_fractions(self, image: Description) -> Description:
        self._components = {number: index for index, number in enumerate(self._segments)}
        keys = {}
        for number, index in self._components.items():
            keys[f"channel{index}_name"] = self._name(number)
            if colour := _colour_of(self._segments[number], self._file):
                keys[f"channel{index}_color"] = "".join(f"{round(c * 255):02X}" for c in colour)
        return image._replace(
            dtype=np.dtype("f4"), components=len(self._segments), values=ValueKind.PLAIN, keys=keys
        )

    def _name(self, number: int) -> str:
        return str(value_in(self._segments[number], "SegmentLabel") or f"Segment_{number}")

    def slices(self, z: range, t: int) -> list[NDArray[Any]]:
        """With the axes yxc."""
        return [self._slice(self._slices[each]) for each in z]

    def _slice(self, planes: Sequence[Plane]) -> NDArray[Any]:
        image = self.description
        values = np.full((*image.box.shape[2:], image.components), self._background, image.dtype)
        for plane in planes:
            with blame(plane.file.name):
                stored, number = plane.stored(), self._numbers[plane]
            if self._type == "LABELMAP":
                values[..., 0] = stored
            elif self._type == "FRACTIONAL":
                values[..., self._components[number]] = stored / self._whole
            else:
                values[stored != 0, self._components[number]] = number
        return values
