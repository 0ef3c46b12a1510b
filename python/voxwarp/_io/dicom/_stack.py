"""Putting the planes of a DICOM series in order, and finding the grid on which they lie."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from .._external import Description, UnreadableError, Warn
from ._file import blame
from ._mosaic import Vector
from ._planes import Plane

# Scanners round what they state, some of them positions to a tenth of a millimetre.
_ROUNDING_MM = 0.1
_SAME_COSINE = 1e-3


def _difference(a: Plane, b: Plane) -> str | None:
    """What keeps two planes from being slices of one volume."""
    if (a.tile[2:], a.file.components) != (b.tile[2:], b.file.components):
        return "size or colour"
    if a.pixel != b.pixel and not (a.pixel and b.pixel and np.allclose(a.pixel, b.pixel, 1e-4, 0)):
        return "pixel spacing"
    if (a.position is None) != (b.position is None):
        return "whether they state a position"
    if a.axes is not None and b.axes is not None and abs(a.axes - b.axes).max() > _SAME_COSINE:
        return "orientation"
    return None


def _negligible_mm(plane: Plane) -> float:
    return min(plane.pixel or (1, 1)) / 20


def _by_number(planes: Sequence[Plane]) -> list[list[Plane]]:
    """For planes without positions."""
    if all(plane.slice_number is not None for plane in planes):
        ordered = sorted(planes, key=lambda plane: plane.slice_number or 0)
        return [list(group) for _, group in itertools.groupby(ordered, lambda p: p.slice_number)]

    def instance(plane: Plane) -> float:
        with blame(plane.file.name):
            return plane.tags.number("InstanceNumber")

    ordered = sorted(planes, key=instance)
    locations = np.array([plane.location for plane in ordered])
    if (np.diff(np.sort(locations)) > 0).all():  # each has its own
        ordered.sort(key=lambda plane: plane.location, reverse=bool(locations[0] > locations[-1]))
    return [[plane] for plane in ordered]


def by_place(planes: Sequence[Plane]) -> list[list[Plane]]:
    """From z = 0 on, the planes that lie at each place."""
    first = planes[0]
    for plane in planes[1:]:
        if difference := _difference(first, plane):
            raise UnreadableError(
                f"the slices make no volume: {first.name} and {plane.name} differ in {difference}; "
                "move each stack, and any localiser, to a folder of its own"
            )
    if first.axes is None or first.position is None:
        return _by_number(planes)
    positions = np.array([plane.position for plane in planes])
    heights = positions @ first.axes[2]
    order, tolerance = heights.argsort(kind="stable"), _negligible_mm(first)
    starts = np.flatnonzero(
        np.diff(heights[order]) > min(tolerance, (first.thickness or np.inf) / 4)
    )
    groups = [np.sort(group) for group in np.split(order, starts + 1)]
    for group in (group for group in groups if len(group) > 1):
        distances = np.linalg.norm(positions[group] - positions[group[0]], axis=1)
        if distances.max() > max(tolerance, _ROUNDING_MM):
            raise UnreadableError(
                f"{planes[group[distances.argmax()]].name} lies {distances.max():.3g} mm beside "
                f"{planes[group[0]].name}, in its plane; move each stack to a folder of its own"
            )
    return [[planes[i] for i in group] for group in groups]


def positions_in(volume: Sequence[Plane], warn: Warn) -> list[Vector | None]:
    """Where there are none, Slice Location gives the gaps if it follows the slices' order."""
    first = volume[0]
    if first.position is None and len(volume) > 1:
        heights = np.array([plane.location for plane in volume]) - first.location
        heights *= np.sign(heights[-1])
        if (np.diff(heights) > 0).all():
            warn("the slices state no positions, so they are spaced by their Slice Location")
            return list(np.outer(heights, (0, 0, 1) if first.axes is None else first.axes[2]))
    return [plane.position for plane in volume]


def tolerance_for(gap: float) -> float:
    """How far a slice may be from its place, among slices that lie `gap` apart."""
    return float(np.clip(_ROUNDING_MM, gap / 100, gap / 10))


def usual_gap(gaps: Vector) -> float:
    return float(np.sort(gaps)[(len(gaps) - 1) // 2])


def _missing_slices(gaps: Vector) -> dict[int, int]:
    """By gap, how many it seems to lack. Three wide gaps in a row are a spacing of their own."""
    tolerance = tolerance_for(usual_gap(gaps))
    runs = np.split(np.arange(len(gaps)), np.flatnonzero(abs(np.diff(gaps)) > 2 * tolerance) + 1)
    missing: dict[int, int] = {}
    for run in (run for run in runs if len(run) < 3):
        beside = [gaps[i] for i in (run[0] - 1, run[-1] + 1) if 0 <= i < len(gaps)]
        for gap in (usual_gap(gaps), *beside):
            steps = round(gaps[run[0]] / gap)
            if steps > 1 and abs(gaps[run[0]] / steps - gap) <= tolerance:
                missing |= {int(i): steps - 1 for i in run}
                break
    return missing


def _unevenness(names: Sequence[str], gaps: Vector, warn: Warn) -> str:
    def between(i: int) -> str:
        return f"between {names[i]} and {names[i + 1]}"

    if missing := _missing_slices(gaps):
        count, named = sum(missing.values()), list(missing)[:3]
        words = f"{count} slices seem" if count > 1 else "a slice seems"
        words += " to be missing " + ", ".join(f"{between(i)} ({gaps[i]:.4g} mm)" for i in named)
        words += f" and in {len(missing) - len(named)} more gaps" * (len(missing) > len(named))
        warn(words)
        return words
    at = int(abs(gaps - usual_gap(gaps)).argmax())
    return f"{gaps[at]:.4g} mm {between(at)}, but {usual_gap(gaps):.4g} mm elsewhere"


def _along_line(
    positions: Vector, names: Sequence[str], normal: Vector, warn: Warn
) -> tuple[Vector, str]:
    """How far each plane is on the way from the first to the last, and any unevenness in words."""
    heights = (positions - positions[0]) @ normal
    gap, shares = usual_gap(np.diff(heights)), heights / heights[-1]
    beside = np.linalg.norm(
        positions - positions[0] - np.outer(shares, positions[-1] - positions[0]), axis=1
    )
    if beside.max() > tolerance_for(gap):
        raise UnreadableError(
            f"{names[beside.argmax()]} lies {beside.max():.3g} mm beside the line through the "
            "other slices; move each stack to a folder of its own"
        )
    along = abs(heights - np.linspace(0, heights[-1], len(heights)))
    if along.max() > tolerance_for(gap):
        return shares, _unevenness(names, np.diff(heights), warn)
    if (moved := np.hypot(along, beside).max()) > gap / 100:
        warn(f"the slices are taken as even, which moves them by up to {moved:.2g} mm")
    return shares, ""


def _pixel_without_unit(plane: Plane, warn: Warn) -> tuple[float, float]:
    with blame(plane.file.name):
        height, width = plane.tags.numbers("PixelAspectRatio", 2) or (1, 1)
    ratio = height / width if min(width, height) > 0 else 1.0
    warn("no pixel spacing is stated, so it is taken as 1" + f" x {ratio:g}" * (ratio != 1))
    return 1.0, ratio


def stack(
    first: Plane, positions: Sequence[Vector | None], names: Sequence[str], warn: Warn
) -> Description:
    """The geometry of planes like `first`. It is 2D for one plane that has no position."""
    size, pixel = first.tile[2:], first.pixel or _pixel_without_unit(first, warn)
    unit_mm, dtype = 1.0 if first.pixel else 0.0, first.file.pixels.dtype
    if len(positions) == 1 and first.position is None:
        return Description((size, pixel, (0.0, 0.0), (1.0, 0.0, 0.0, 1.0), unit_mm), dtype)

    axes = np.eye(3) if first.axes is None else first.axes
    step, shares, uneven = axes[2] * (first.thickness or 1.0), np.zeros(1), ""
    if positions[0] is None:
        warn(
            "the slices state no positions, so they are taken in the order of their numbers, "
            f"{first.thickness or 1:g} apart"
        )
    elif len(positions) > 1:
        points = np.array(positions)
        shares, uneven = _along_line(points, names, axes[2], warn)
        whole = points[-1] - points[0]  # under gantry tilt, this is not along the normal
        upright = whole @ axes[2] * axes[2]
        # ITK refuses a sheared NIfTI, so mere rounding must not shear the grid.
        is_tilted = np.linalg.norm(whole - upright) >= _negligible_mm(first)
        step = (whole if is_tilted else upright) / (len(points) - 1)
    origin = np.zeros(3) if positions[0] is None else positions[0]
    length = float(np.linalg.norm(step))
    direction = np.column_stack([axes[0], axes[1], step / length]) + 0.0  # no -0
    grid = (
        (*size, len(positions)),
        (*pixel, length),
        tuple(origin.tolist()),
        tuple(direction.ravel().tolist()),
        unit_mm,
    )
    nodes = {"z": shares * length * (len(positions) - 1)} if uneven else {}
    is_anatomical = first.axes is not None
    return Description(grid, dtype, nodes=nodes, uneven=uneven, is_anatomical=is_anatomical)
