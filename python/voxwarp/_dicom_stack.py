"""Putting the planes of a DICOM series in order, and finding the grid on which they lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ._dicom_file import blame
from ._dicom_planes import Plane, Vector
from ._external import UnreadableError, Warn

if TYPE_CHECKING:
    from ._native import Grid

# Scanners round what they state, some of them positions to a tenth of a millimetre.
_ROUNDING_MM = 0.1
_SAME_PLACE_MM = 1e-4
_SAME_COSINE = 1e-3

# What may tell two images at one position apart, the most telling first.
_DIFFERENCES = (
    "EchoTime",
    "EffectiveEchoTime",
    "DiffusionBValue",
    "ReferencedSegmentNumber",
    "ImageType",
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "TriggerTime",
    "FrameReferenceTime",
    "AcquisitionNumber",
    "AcquisitionTime",
)


def _difference(a: Plane, b: Plane) -> str | None:
    """What keeps two planes from being slices of one volume."""
    if (a.file.pixels.size, a.file.pixels.components) != (
        b.file.pixels.size,
        b.file.pixels.components,
    ):
        return "size or colour"
    if a.pixel != b.pixel and not (a.pixel and b.pixel and np.allclose(a.pixel, b.pixel, 1e-4, 0)):
        return "pixel spacing"
    if (a.position is None) != (b.position is None):
        return "whether they state a position"
    if a.axes is not None and b.axes is not None and abs(a.axes - b.axes).max() > _SAME_COSINE:
        return "orientation"
    return None


def _refuse_repeat(a: Plane, b: Plane) -> UnreadableError:
    def differ(keyword: str) -> bool:
        with blame(b.file.name):
            return bool(a.tags.get(keyword) != b.tags.get(keyword))

    start = f"positions repeat: {a.name} and {b.name} lie at the same place"
    cause = next(filter(differ, _DIFFERENCES), None)
    if not cause and a.file is not b.file and not differ("SOPInstanceUID"):
        return UnreadableError(f"{start}, and are copies of one image; remove the copies")
    if cause:
        start += f", and differ in {cause}"
    way_out = "" if a.file is b.file else "move each volume to a folder of its own, or "
    return UnreadableError(f"{start}; {way_out}convert the series with dcm2niix")


def _refuse_uneven(planes: Sequence[Plane], gaps: Vector) -> UnreadableError:
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    at = int(abs(gaps - usual).argmax())
    return UnreadableError(
        f"the gaps between the slices are uneven: {gaps[at]:.4g} mm from {planes[at].name} to "
        f"{planes[at + 1].name}, but {usual:.4g} mm elsewhere; add any missing slices, move an "
        "even run to a folder of its own, or let 3D Slicer or dcm2niix interpolate them"
    )


def _step_between(planes: Sequence[Plane], axes: Vector, warn: Warn) -> Vector:
    """From each plane to the next. Under gantry tilt that is not along their normal."""
    positions = np.array([plane.position for plane in planes])
    gaps = np.diff(positions @ axes[2])
    if gaps.min() < _SAME_PLACE_MM:
        at = int((gaps < _SAME_PLACE_MM).argmax())
        raise _refuse_repeat(planes[at], planes[at + 1])
    step: Vector = (positions[-1] - positions[0]) / len(gaps)
    gap = float(step @ axes[2])
    errors = positions - positions[0] - np.outer(np.arange(len(planes)), step)
    distances = np.linalg.norm(errors, axis=1)
    tolerance = np.clip(_ROUNDING_MM, gap / 100, gap / 10)
    if abs(errors @ axes[2]).max() > tolerance:
        raise _refuse_uneven(planes, gaps)
    if distances.max() > tolerance:
        raise UnreadableError(
            f"{planes[distances.argmax()].name} lies {distances.max():.3g} mm beside the line "
            "through the other slices; move each stack to a folder of its own"
        )
    if distances.max() > gap / 100:
        warn(f"the slices are taken as even, which moves them by up to {distances.max():.2g} mm")
    # ITK refuses a sheared NIfTI, so mere rounding must not shear the grid.
    drift = np.linalg.norm(step - gap * axes[2]) * len(gaps)
    return gap * axes[2] if drift < min(planes[0].pixel or (1, 1)) / 20 else step


def stack(planes: Sequence[Plane], warn: Warn) -> tuple[list[Plane], Grid]:
    """The planes from z = 0 on, and their grid. It is 2D for one plane that has no position."""
    first = planes[0]
    for plane in planes[1:]:
        if difference := _difference(first, plane):
            raise UnreadableError(
                f"the slices make no volume: {first.name} and {plane.name} differ in {difference}; "
                "move each stack, and any localiser, to a folder of its own"
            )
    if not first.pixel:
        warn("no pixel spacing is stated, so it is taken as 1")
    size, pixel = first.file.pixels.size, first.pixel or (1.0, 1.0)
    unit_mm = 1.0 if first.pixel else 0.0
    if len(planes) == 1 and first.position is None:
        return [first], (size, pixel, (0.0, 0.0), (1.0, 0.0, 0.0, 1.0), unit_mm)

    axes = np.eye(3) if first.axes is None else first.axes
    step = axes[2] * (first.thickness or 1.0)
    if first.position is None:
        warn(
            "the slices state no positions, so they are taken in the order of their numbers, "
            f"{first.thickness or 1:g} apart"
        )
        ordered = sorted(planes, key=lambda plane: plane.instance)
    else:
        heights = np.array([plane.position for plane in planes]) @ axes[2]
        ordered = [planes[i] for i in heights.argsort(kind="stable")]
        step = _step_between(ordered, axes, warn) if len(planes) > 1 else step
    origin = np.zeros(3) if ordered[0].position is None else ordered[0].position
    length = float(np.linalg.norm(step))
    direction = np.column_stack([axes[0], axes[1], step / length]) + 0.0  # no -0
    return ordered, (
        (*size, len(planes)),
        (*pixel, length),
        tuple(origin.tolist()),
        tuple(direction.ravel().tolist()),
        unit_mm,
    )
