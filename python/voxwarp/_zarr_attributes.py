"""The OME-Zarr attributes of a store that is written. `_zarr_ome` reads them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native, _units
from ._external import Description, Warn
from ._metadata import ValueKind
from ._zarr_ome import OURS, Attributes


def with_version(ome: Attributes, zarr_format: int) -> dict[str, Any]:
    return {"ome": {"version": "0.5", **ome}} if zarr_format == 3 else dict(ome)


def layout_for(image: Description) -> str:
    """In the order that the specification demands."""
    return "t" * (image.frames > 1) + "c" * (image.components > 1) + "zyx"[-len(image.grid[0]) :]


def along(layout: str, xyz: Sequence[Any], t: Any, c: Any) -> list[Any]:
    values = dict(zip("xyz", xyz, strict=False), t=t, c=c)
    return [values[axis] for axis in layout]


def _named_unit(unit_mm: float) -> tuple[str | None, float]:
    """A unit that the format has, and the factor that converts to it."""
    if name := _units.ngff_name_of(unit_mm):
        return name, 1.0
    return ("millimeter", unit_mm) if unit_mm else (None, 1.0)


def _axis(name: str, kind: str, unit: str | None) -> dict[str, str]:
    return {"name": name, "type": kind} | ({"unit": unit} if unit else {})


def is_label_image(image: Description) -> bool:
    """In the specification's sense, which has no labels in floats or in colours."""
    return image.values == ValueKind.LABELS and image.dtype.kind != "f" and not image.is_color


def _our_attributes(image: Description, warn: Warn) -> dict[str, Any]:
    ours: dict[str, Any] = {}
    ndim = len(image.grid[0])
    direction = np.reshape(image.grid[3], (ndim, ndim))
    if not np.array_equal(direction, np.eye(ndim)):
        ours["direction"] = direction.tolist()
    if not np.allclose(direction, np.eye(ndim), rtol=0, atol=1e-9):
        warn(
            "OME-Zarr cannot hold the direction, so only voxwarp will read it; for other programs, "
            "resample with --orient LPS (orient in Python)"
        )
    if image.is_color:
        ours["colour"] = True
    if image.alpha:
        ours["alpha"] = image.alpha.name.lower()
    if image.values == ValueKind.LABELS and not is_label_image(image):
        ours["values"] = "labels"
    if image.frames > 1 and image.time_origin and not image.time_step:
        ours["time_step_is_unknown"] = True
    return {OURS: ours} if ours else {}


def attributes_for(
    levels: Sequence[Description], name: str, zarr_format: int, warn: Warn
) -> dict[str, Any]:
    """Of the group whose arrays 0, 1, ... are these levels."""
    image, layout = levels[0], layout_for(levels[0])
    ndim = len(image.grid[0])
    unit, factor = _named_unit(image.grid[4])
    time_axis = _axis("t", "time", "second" if image.time_step or image.time_origin else None)
    space_axes = [_axis(axis, "space", unit) for axis in "xyz"]
    direction, first = np.reshape(image.grid[3], (ndim, ndim)), np.array(image.grid[2])

    def transforms(level: Description) -> list[dict[str, Any]]:
        spacing = np.multiply(level.grid[1], factor).tolist()
        origin = ((first + np.linalg.solve(direction, level.grid[2] - first)) * factor).tolist()
        return [
            {"type": "scale", "scale": along(layout, spacing, image.time_step or 1.0, 1.0)},
            {"type": "translation", "translation": along(layout, origin, image.time_origin, 0.0)},
        ]

    version = {"version": "0.4"} if zarr_format == 2 else {}
    multiscale = {
        **version,
        "name": name,
        "axes": along(layout, space_axes, time_axis, _axis("c", "channel", None)),
        "datasets": [
            {"path": str(number), "coordinateTransformations": transforms(level)}
            for number, level in enumerate(levels)
        ],
        "type": "mode" if image.values == ValueKind.LABELS else "mean",
        "metadata": {"method": "voxwarp.shrink", "version": _native.version()},
    }
    ome = {"multiscales": [multiscale]} | (
        {"image-label": version} if is_label_image(image) else {}
    )
    return with_version(ome, zarr_format) | _our_attributes(image, warn)
