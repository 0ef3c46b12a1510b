"""Reading OME-Zarr's attributes: from its axes, units and transformations to our geometry.

A translation is the place of the first voxel's centre, as our origin is. A direction comes from our
own attribute, or else from the axes' anatomical orientations. It turns all levels about the first's
origin, since ngff-zarr, as voxwarp does, places the others as if there were no direction.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import _units
from ..._core._metadata import Alpha, ValueKind
from .._external import Description, UnreadableError, Warn
from ._axes import SPACE, image_with, in_one_unit, layout_of, spatial_axes

# ---- Coordinate transformations, as homogeneous matrices over an array's axes --------------------


Attributes = Mapping[str, Any]
Matrix = NDArray[np.float64]
Load = Callable[[str], Any]  # gives the numbers in the array that a transformation names


def _numbers(step: Attributes, shape: tuple[int, ...], load: Load) -> Matrix:
    kind = step["type"]
    if kind not in step and "path" not in step:
        raise ValueError(f"the {kind} has no numbers")
    numbers = np.array(step[kind] if kind in step else load(step["path"]), float)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        wanted = " by ".join(map(str, shape))
        raise ValueError(f"the {kind} {numbers.tolist()} is not {wanted} numbers")
    return numbers


def _matrix_of(step: Attributes, ndim: int, load: Load) -> Matrix:
    matrix = np.eye(ndim + 1)
    match step["type"]:
        case "identity":
            pass
        case "scale":
            matrix[:-1, :-1] = np.diag(_numbers(step, (ndim,), load))
        case "translation":
            matrix[:-1, -1] = _numbers(step, (ndim,), load)
        case "rotation":
            matrix[:-1, :-1] = _numbers(step, (ndim, ndim), load)
        case "affine":
            matrix[:-1] = _numbers(step, (ndim, ndim + 1), load)
        case "mapAxis":
            if sorted(step["mapAxis"]) != list(range(ndim)):
                raise ValueError(f"the mapAxis {step['mapAxis']} is no order of {ndim} axes")
            matrix[:-1] = matrix[step["mapAxis"]]
        case "sequence":
            matrix = _in_turn(step["transformations"], ndim, load)
        case "bijection":
            matrix = _matrix_of(step["forward"], ndim, load)
        case "byDimension":
            parts = step["transformations"]
            if sorted(axis for part in parts for axis in part["outputAxes"]) != list(range(ndim)):
                raise ValueError("the byDimension does not give each axis once")
            matrix[:-1] = 0
            for part in parts:
                inner = _matrix_of(part["transformation"], len(part["inputAxes"]), load)
                matrix[np.ix_(part["outputAxes"], [*part["inputAxes"], ndim])] = inner[:-1]
        case kind:
            raise UnreadableError(
                f"voxwarp reads only linear transformations that keep the number of axes, and not "
                f"its {kind}; save it without that, or resampled"
            )
    return matrix


def _in_turn(steps: Iterable[Attributes], ndim: int, load: Load) -> Matrix:
    matrix = np.eye(ndim + 1)
    for step in steps:
        matrix = _matrix_of(step, ndim, load) @ matrix
    return matrix


def _system_at(step: Attributes, end: str) -> str | None:
    """None for a system of another group. Drafts of 0.6 have the bare name."""
    named: Attributes | str = step[end]
    if isinstance(named, Mapping):
        return None if named.get("path") else named["name"]
    return named


class Placement(NamedTuple):
    array_axes: Sequence[Attributes]
    world_axes: Sequence[Attributes]
    world_from_index: Matrix


def _counted(axes: Sequence[Attributes], ndim: int) -> Sequence[Attributes]:
    if len(axes) != ndim:
        raise ValueError(f"it names {len(axes)} axes, but the array has {ndim}")
    return axes


def _follow_systems(
    multiscale: Attributes, own: Sequence[Attributes], ndim: int, load: Load
) -> Placement:
    """From 0.6 on, transformations lead from the levels' coordinate system to others, or back."""
    systems = {each["name"]: each["axes"] for each in multiscale["coordinateSystems"]}
    name = _system_at(own[-1], "output")
    axes = _counted(systems[name], ndim)
    matrix = _in_turn(own, ndim, load)
    left = list(multiscale.get("coordinateTransformations") or [])
    while True:
        ways = [
            (step, far, near == "input")
            for near, other in (("output", "input"), ("input", "output"))
            for step in left
            if _system_at(step, near) == name and (far := _system_at(step, other))
        ]
        if not ways:
            return Placement(axes, _counted(systems[name], ndim), matrix)
        if len(ends := sorted({far for _, far, _ in ways})) > 1:
            raise UnreadableError(
                f"it lies in several coordinate systems ({', '.join(ends)}); leave only the "
                "transformation to the one that you mean in its coordinateTransformations"
            )
        step, name, is_forward = ways[-1]
        between = _matrix_of(step, ndim, load)
        matrix = (between if is_forward else np.linalg.inv(between)) @ matrix
        left = [each for each in left if all(each is not way[0] for way in ways)]


def placement_of(multiscale: Attributes, dataset: Attributes, ndim: int, load: Load) -> Placement:
    """The dataset's own transformations act first, and then the pyramid's."""
    own = dataset.get("coordinateTransformations") or []
    if "coordinateSystems" in multiscale:
        return _follow_systems(multiscale, own, ndim, load)
    # Before 0.4 the axes are bare names, and before 0.3 always the same five.
    axes = [{"name": a} if isinstance(a, str) else a for a in multiscale.get("axes", "tczyx")]
    shared = multiscale.get("coordinateTransformations") or []
    return Placement(_counted(axes, ndim), axes, _in_turn([*own, *shared], ndim, load))


# ---- Attributes ----------------------------------------------------------------------------------


OURS = "voxwarp"
SIDES_KEY = "zarr_sides"  # the orientation of each axis of the world, or nothing, between spaces
TIME_KEY = "zarr_time"  # the scale and the translation of a time axis that has no known unit

# By the name of an orientation: the axis of LPS that it runs along, and which way.
_ORIENTATIONS = {
    "right-to-left": (0, 1),
    "left-to-right": (0, -1),
    "anterior-to-posterior": (1, 1),
    "posterior-to-anterior": (1, -1),
    "inferior-to-superior": (2, 1),
    "superior-to-inferior": (2, -1),
}


def ome_part(attributes: Attributes) -> Attributes:
    """Version 0.5 has under one key what 0.4 has at the top."""
    found = attributes.get("ome", attributes)
    return found if isinstance(found, Mapping) else {}


class Level(NamedTuple):
    path: str  # from the group
    multiscale: Attributes
    dataset: Attributes
    ours: Attributes
    attributes: Attributes  # of the group
    has_image_label: bool

    def names_axes(self, ndim: int) -> bool:
        """Other conventions have `multiscales` too, and leave the geometry to the arrays."""
        return ndim == 5 or bool({"axes", "coordinateSystems"} & self.multiscale.keys())


def levels_in(attributes: Attributes) -> list[Level]:
    """Of a group, finest first."""
    ome, ours = ome_part(attributes), attributes.get(OURS, {})
    if isinstance(ome.get("multiscales"), Mapping):  # GeoZarr's, whose arrays describe themselves
        return []
    has_image_label = "image-label" in ome
    return [
        Level(dataset["path"].strip("/"), multiscale, dataset, ours, attributes, has_image_label)
        for multiscale in ome.get("multiscales", [])
        for dataset in multiscale["datasets"]
    ]


def _role_of(axis: Attributes) -> str:
    name, kind = axis["name"].lower(), axis.get("type")
    if kind in ("displacement", "coordinate"):
        raise UnreadableError(f"this is a field of {kind}s, and no image; name the image itself")
    if kind in (None, "", "array") and name in ("x", "y", "z", "t", "c"):
        return str(name)
    if kind in ("space", "array"):
        return str(name) if name in ("x", "y", "z") else SPACE
    return "t" if kind == "time" else "c"


def _layout_of(axes: Sequence[Attributes], shape: Sequence[int]) -> str:
    if layout := layout_of([_role_of(axis) for axis in axes], shape):
        return layout
    raise UnreadableError(
        f"its axes are {', '.join(axis['name'] for axis in axes)}, but an image has up to three of "
        "space, one of time and one of channels; save a part of it that has"
    )


def _world_layout(placed: Placement, layout: str, shape: Sequence[int]) -> str:
    """Of the axes that the transformations lead to, each of which depends only on its own kind."""
    linear = placed.world_from_index[:-1, :-1]
    world = _layout_of(placed.world_axes, [shape[a] for a in abs(linear).argmax(1)])
    kinds = [["xyz" if axis in "xyz" else axis for axis in each] for each in (world, layout)]
    if sorted(world) != sorted(layout) or linear[np.not_equal.outer(*kinds)].any():
        raise UnreadableError(
            "its transformations mix space with time or channels, which no image's grid does; "
            "save it without them"
        )
    return world


def _orientation_name(axis: Attributes) -> Any:
    stated = axis.get("orientation")
    return stated.get("value") if isinstance(stated, Mapping) else stated


def toward(orientation: str, sign: float) -> str:
    """Its opposite, if the sign is negative."""
    return "-to-".join(orientation.split("-to-")[:: 1 if sign > 0 else -1])


def _sides_of(axes: Sequence[Attributes], turn: NDArray[np.float64]) -> list[str]:
    """For SIDES_KEY. RFC-4 has more orientations than LPS has."""
    sides = [""] * len(axes)
    for name, column in zip(map(_orientation_name, axes), turn.T, strict=True):
        if isinstance(name, str) and re.fullmatch("[a-z]+-to-[a-z]+", name):
            row = abs(column).argmax()
            sides[row] = toward(name, column[row])
    return sides


def _orientation_of(axis: Attributes, warn: Warn) -> tuple[int, int] | None:
    name = _orientation_name(axis)
    if name and name not in _ORIENTATIONS:
        warn(
            f'the orientation "{name}" of {axis["name"]} is along no axis of LPS, so only another '
            "store keeps it"
        )
    return _ORIENTATIONS.get(name or "")


def _anatomical_direction(axes: Sequence[Attributes], warn: Warn) -> NDArray[np.float64]:
    """For the axes x, y and z. Those that state nothing take the axes of LPS that are left."""
    stated = [_orientation_of(axis, warn) for axis in axes]
    taken = [each[0] for each in stated if each]
    if len(set(taken)) < len(taken):
        raise UnreadableError(
            "two of its axes have the same orientation, or opposite ones; correct them"
        )
    free = iter([row for row in range(3) if row not in taken])
    direction = np.zeros((3, len(axes)))
    for column, each in enumerate(stated):
        row, sign = each or (next(free), 1)
        direction[row, column] = sign
    return direction[direction.any(1)]  # a slice keeps the two axes of its plane


def _unit_of(axis: Attributes, size_of: Callable[[str], float], warn: Warn) -> float:
    """0 if it is unknown."""
    name = axis.get("unit") or ""
    if not size_of(name) and name.lower() not in ("", "pixel", "pixels"):
        warn(f'"{name}" is no unit of {axis["name"]} that voxwarp knows, so it is left out')
    return size_of(name)


def _in_space(
    level: Level, placed: Placement, first: Placement, layouts: tuple[str, str], warn: Warn
) -> tuple[tuple[Any, ...], list[str]]:
    """The last arguments of `image_with`, and the sides."""
    rows, columns = map(spatial_axes, layouts)
    axes = [placed.world_axes[a] for a in rows]
    unit_mm, in_unit = in_one_unit([_unit_of(axis, _units.in_mm, warn) for axis in axes])
    steps = placed.world_from_index[np.ix_(rows, columns)] * in_unit[:, None]
    is_unturned = np.array_equal(steps, np.diag(np.diag(steps)))
    if is_unturned and not any(axis.get("orientation") for axis in axes):
        axes = [placed.array_axes[a] for a in columns]
    stated = level.ours.get("direction")
    turn = np.array(stated, float) if stated else _anatomical_direction(axes, warn)
    pivot, translation = first.world_from_index[rows, -1], placed.world_from_index[rows, -1]
    origin = pivot * in_unit + turn @ ((translation - pivot) * in_unit)
    return (steps, origin, unit_mm, turn), _sides_of(axes, turn)


def _in_time(
    level: Level, placed: Placement, layouts: tuple[str, str], warn: Warn
) -> tuple[float, float, dict[str, str]]:
    """The step, the origin and any keys."""
    row, column = (layout.find("t") for layout in layouts)
    if row < 0:
        return 0.0, 0.0, {}
    axis, (scale, translation) = placed.world_axes[row], placed.world_from_index[row, [column, -1]]
    seconds = _unit_of(axis, _units.in_seconds, warn)
    step = 0 if level.ours.get("time_step_is_unknown") else max(scale, 0)
    if not axis.get("unit") and scale != 1:
        warn("its time step has no unit, so only another store keeps it")
    is_bare = not seconds and (scale, translation) != (1, 0)
    keys = {TIME_KEY: f"{scale} {translation}"} if is_bare else {}
    return float(step * seconds), float(translation * seconds), keys


def describe(
    level: Level, shape: Sequence[int], dtype: np.dtype[Any], load: Load, warn: Warn
) -> tuple[str, Description]:
    """The layout of a level's array, and its image."""
    multiscale = level.multiscale
    placed = placement_of(multiscale, level.dataset, len(shape), load)
    first = placement_of(multiscale, multiscale["datasets"][0], len(shape), load)
    layout = _layout_of(placed.array_axes, shape)
    layouts = _world_layout(placed, layout, shape), layout
    if "coordinateTransformations" not in level.dataset:
        warn("this level has no scale, so its spacing is taken as 1")
    place, sides = _in_space(level, placed, first, layouts, warn)
    image = image_with(layout, shape, dtype, *place)
    time_step, time_origin, keys = _in_time(level, placed, layouts, warn)
    are_labels = level.has_image_label or level.ours.get("values") == "labels"
    return layout, image._replace(
        time_step=time_step,
        time_origin=time_origin,
        is_color=bool(level.ours.get("colour")) and image.components in (3, 4),
        values=ValueKind.LABELS if are_labels else ValueKind.UNKNOWN,
        alpha=next((a for a in Alpha if a.name.lower() == level.ours.get("alpha")), Alpha.UNKNOWN),
        keys=keys | ({SIDES_KEY: " ".join(sides)} if any(sides) else {}),
    )
