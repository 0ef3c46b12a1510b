"""OME-Zarr's attributes: between its axes, units, scales and translations, and our geometry.

A translation is the place of the first voxel's centre, as our origin is. The format has no
direction, so ours goes into an attribute of its own. It turns all levels about the first's origin.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native, _units
from ._external import Description, UnreadableError, Warn
from ._metadata import Alpha, ValueKind

Attributes = Mapping[str, Any]

OURS = "voxwarp"


def ome_part(attributes: Attributes) -> Attributes:
    """Version 0.5 has under one key what 0.4 has at the top."""
    found = attributes.get("ome", attributes)
    return found if isinstance(found, Mapping) else {}


class Level(NamedTuple):
    path: str  # from the group
    multiscale: Attributes
    dataset: Attributes
    ours: Attributes
    lost: tuple[str, ...]  # as in Description
    has_image_label: bool


def _lost_of(ome: Attributes) -> tuple[str, ...]:
    """The channels' names and colours, and the labels' colours and properties."""
    labels = ome.get("image-label")
    said = labels if isinstance(labels, Mapping) else {}
    found = {"omero": ome.get("omero"), "image-label": said.get("colors") or said.get("properties")}
    return tuple([name for name, value in found.items() if value])


def levels_in(attributes: Attributes) -> list[Level]:
    """Of a group, finest first."""
    ome, ours = ome_part(attributes), attributes.get(OURS, {})
    lost, has_image_label = _lost_of(ome), "image-label" in ome
    return [
        Level(dataset["path"].strip("/"), multiscale, dataset, ours, lost, has_image_label)
        for multiscale in ome.get("multiscales", [])
        for dataset in multiscale["datasets"]
    ]


def _axes_of(multiscale: Attributes) -> list[Attributes]:
    """Before 0.4 they are bare names, and before 0.3 always the same five."""
    if "coordinateSystems" in multiscale:
        raise UnreadableError("voxwarp reads OME-Zarr up to version 0.5; save it as that")
    axes = multiscale.get("axes", "tczyx")
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


def _layout_of(axes: Sequence[Attributes]) -> str:
    """Axes of space go by their names if those are x, y and z, and else by their order."""
    names = [axis["name"].lower() for axis in axes]
    usual = {"x": "space", "y": "space", "z": "space", "t": "time"}
    kinds = [axis.get("type") or usual.get(name) for axis, name in zip(axes, names, strict=True)]
    spatial = [name for name, kind in zip(names, kinds, strict=True) if kind == "space"]
    if not 1 <= len(spatial) <= 3 or len(set(kinds) - {"space", "time"}) > 1:
        layout = ""
    else:
        ordered = list("zyx"[-len(spatial) :])
        letters = iter(spatial if sorted(spatial) == sorted(ordered) else ordered)
        layout = "".join([next(letters) if k == "space" else "ct"[k == "time"] for k in kinds])
    if not layout or len(set(layout)) < len(layout):
        raise UnreadableError(
            f"its axes are {', '.join(names)}, but an image has up to three of space, one of time "
            "and one of channels; save a part of it that has"
        )
    return layout


def _placement(multiscale: Attributes, dataset: Attributes, ndim: int) -> NDArray[np.float64]:
    """Two rows: the scale and the translation. The dataset's own transforms act first."""
    placed = np.array([np.ones(ndim), np.zeros(ndim)])
    for owner in dataset, multiscale:
        for step in owner.get("coordinateTransformations") or []:
            kind = step["type"]
            if kind == "identity":
                continue
            if kind not in ("scale", "translation") or kind not in step:
                raise UnreadableError(
                    f"voxwarp reads only scales and translations that are lists of numbers, and "
                    f"not its {kind}; save it with those"
                )
            numbers = np.array(step[kind], float)
            if numbers.shape != (ndim,) or not np.isfinite(numbers).all():
                raise ValueError(f"the {kind} {step[kind]} is not {ndim} numbers")
            if kind == "scale":
                placed *= numbers
            else:
                placed[1] += numbers
    return placed


def _unit_of(axis: Attributes, size_of: Callable[[str], float], warn: Warn) -> float:
    """0 if it is unknown."""
    name = axis.get("unit") or ""
    if not size_of(name) and name.lower() not in ("", "pixel", "pixels"):
        warn(f'"{name}" is no unit of {axis["name"]} that voxwarp knows, so it is left out')
    return size_of(name)


def describe(
    level: Level, shape: Sequence[int], dtype: np.dtype[Any], warn: Warn
) -> tuple[str, Description]:
    """The layout of a level's array, and its image."""
    multiscale, axes = level.multiscale, _axes_of(level.multiscale)
    layout = _layout_of(axes)
    if len(layout) != len(shape):
        raise ValueError(f"it names {len(layout)} axes, but the array has {len(shape)}")
    if "coordinateTransformations" not in level.dataset:
        warn("this level has no scale, so its spacing is taken as 1")
    scale, translation = _placement(multiscale, level.dataset, len(axes))
    first = _placement(multiscale, multiscale["datasets"][0], len(axes))[1]

    spatial = [layout.index(axis) for axis in "xyz" if axis in layout]
    units = [_unit_of(axes[a], _units.in_mm, warn) for a in spatial]
    unit_mm = next(filter(None, units), 0.0)
    in_unit = np.array([unit / unit_mm if unit else 1 for unit in units])
    direction = np.array(level.ours.get("direction", np.eye(len(spatial))), float)
    origin = first[spatial] * in_unit + direction @ ((translation - first)[spatial] * in_unit)
    if not scale[spatial].all():
        raise ValueError(f"the scale {scale.tolist()} has a 0")
    grid = (
        tuple([shape[a] for a in spatial]),
        tuple(abs(scale[spatial] * in_unit).tolist()),
        tuple(origin.tolist()),
        tuple((direction * np.sign(scale[spatial]) + 0.0).ravel().tolist()),
        unit_mm,
    )
    grid = _native.derive_grid(grid, None, None, None, None, None, None, 0, False, None, None)

    times = 0.0, 0.0
    if (t := layout.find("t")) >= 0:
        seconds = _unit_of(axes[t], _units.in_seconds, warn)
        step = 0 if level.ours.get("time_step_is_unknown") else max(scale[t], 0)
        times = float(step * seconds), float(translation[t] * seconds)
        if not axes[t].get("unit") and scale[t] != 1:
            warn("its time step has no unit, so it is left out")
    sizes = dict(zip(layout, shape, strict=True))
    is_color = bool(level.ours.get("colour")) and sizes.get("c") in (3, 4)
    components, frames = sizes.get("c", 1), sizes.get("t", 1)
    are_labels = level.has_image_label or level.ours.get("values") == "labels"
    values = ValueKind.LABELS if are_labels else ValueKind.UNKNOWN
    alpha = next((a for a in Alpha if a.name.lower() == level.ours.get("alpha")), Alpha.UNKNOWN)
    image = Description(grid, dtype, components, frames, *times, lost=level.lost)
    return layout, image._replace(is_color=is_color, values=values, alpha=alpha)
