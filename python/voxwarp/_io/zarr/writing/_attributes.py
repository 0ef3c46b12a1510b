"""The OME-Zarr attributes of a store that is written. `_ome` reads them back."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray

from .... import _native
from ...._core import _units
from ...._core._metadata import ValueKind
from ..._external import Description, Warn
from .. import _keys, _ome
from .._coding import CODING_ATTRIBUTES
from .._conventions import PLACE_ATTRIBUTES
from .._find import levels_of
from .._inherited import OME_KEYS
from .._ome import OURS, SIDES_KEY, TIME_KEY, Attributes, toward
from .._store import is_node, open_node

# ---- New attributes ------------------------------------------------------------------------------


_MAP_KEY = "GTModelTypeGeoKey"
_LPS = ["right-to-left", "anterior-to-posterior", "inferior-to-superior"]


def with_version(ome: Attributes, zarr_format: int) -> dict[str, Any]:
    return {"ome": {"version": "0.5", **ome}} if zarr_format == 3 else dict(ome)


def layout_for(image: Description, kept: Container[str] = "") -> str:
    """The axes in the specification's order. The `kept` axes stay even at length 1."""
    sizes = {"t": image.frames, "c": image.components}
    others = [axis for axis, size in sizes.items() if size > 1 or axis in kept]
    return "".join(others) + "zyx"[-len(image.grid[0]) :]


def along(layout: str, xyz: Sequence[Any], t: Any, c: Any) -> list[Any]:
    values = dict(zip("xyz", xyz, strict=False), t=t, c=c)
    return [values[axis] for axis in layout]


def is_label_image(image: Description) -> bool:
    """Whether the specification takes it for labels, which are neither floats nor colours."""
    return image.values == ValueKind.LABELS and image.dtype.kind != "f" and not image.is_color


def _direction_of(image: Description) -> NDArray[np.float64]:
    ndim = len(image.grid[0])
    return np.reshape(image.grid[3], (ndim, ndim))


def _is_oblique(image: Description) -> bool:
    """The tolerance allows for NIfTI, which holds a direction in single precision."""
    direction = _direction_of(image)
    return not np.allclose(direction, direction.round(), rtol=0, atol=1e-6)


def _is_turned(image: Description) -> bool:
    direction = _direction_of(image)
    return not np.array_equal(direction.round(), np.eye(len(direction)))


def _sides_of(image: Description) -> list[str]:
    """The orientation of each axis of the world, as far as it is known.

    The identity is also the direction of an image that is of no body, and a map is of none.
    """
    ndim, stated = len(image.grid[0]), image.keys.get(SIDES_KEY, "")
    if re.fullmatch("(([a-z]+-to-[a-z]+)? )" + f"{{{ndim}}}", stated + " "):
        return stated.split(" ")
    is_known = image.is_anatomical or image.values == ValueKind.CT or _is_turned(image)
    return _LPS[:ndim] if is_known and _MAP_KEY not in image.keys else [""] * ndim


def in_body_of(labels: Description, image: Description) -> Description:
    """Labels lie in the same world as their image."""
    sides = _sides_of(image)
    if not any(sides):
        return labels
    return labels._replace(keys={**labels.keys, SIDES_KEY: " ".join(sides)})


def warn_of_direction(image: Description, warn: Warn) -> None:
    if _is_oblique(image) or (_is_turned(image) and not any(_sides_of(image))):
        warn(
            "OME-Zarr cannot hold the direction unless it is along a body's axes, so only voxwarp "
            "will read it; for other programs, resample with `orient` LPS"
        )


def _named_unit(unit_mm: float) -> tuple[str | None, float]:
    """A unit that the format has, and the factor that converts to it."""
    if name := _units.ngff_name_of(unit_mm):
        return name, 1.0
    return ("millimeter", unit_mm) if unit_mm else (None, 1.0)


def _axis(name: str, kind: str, unit: str | None) -> dict[str, Any]:
    return {"name": name, "type": kind} | ({"unit": unit} if unit else {})


def _times(image: Description) -> tuple[float, float]:
    """The scale and the translation."""
    if not image.time_step and not image.time_origin:
        with contextlib.suppress(ValueError):
            scale, translation = map(float, image.keys.get(TIME_KEY, "").split())
            return scale, translation
    return image.time_step or 1.0, image.time_origin


def _axes(image: Description, layout: str, unit: str | None) -> list[Any]:
    time = _axis("t", "time", "second" if image.time_step or image.time_origin else None)
    space = [_axis(axis, "space", unit) for axis in "xyz"]
    sides = _sides_of(image)
    for axis, column in zip(space, _direction_of(image).T, strict=False):
        if sides[row := abs(column).argmax()] and not _is_oblique(image):  # as RFC-4 has it
            axis["orientation"] = {"type": "anatomical", "value": toward(sides[row], column[row])}
    return along(layout, space, time, _axis("c", "channel", None))


def _multiscale(levels: Sequence[Description], layout: str, name: str) -> dict[str, Any]:
    image = levels[0]
    step, start = _times(image)
    unit, factor = _named_unit(image.grid[4])
    direction, first = _direction_of(image), np.array(image.grid[2])

    def transforms(level: Description) -> list[dict[str, Any]]:
        spacing = np.multiply(level.grid[1], factor).tolist()
        origin = ((first + np.linalg.solve(direction, level.grid[2] - first)) * factor).tolist()
        return [
            {"type": "scale", "scale": along(layout, spacing, step, 1.0)},
            {"type": "translation", "translation": along(layout, origin, start, 0.0)},
        ]

    return {
        "name": name,
        "axes": _axes(image, layout, unit),
        "datasets": [
            {"path": str(number), "coordinateTransformations": transforms(level)}
            for number, level in enumerate(levels)
        ],
        "type": "mode" if image.values == ValueKind.LABELS else "mean",
        "metadata": {"method": "voxwarp.shrink", "version": _native.version()},
    }


def _our_attributes(image: Description, ome: Attributes) -> dict[str, Any]:
    ours: dict[str, Any] = {}
    direction = _direction_of(image)
    if not np.array_equal(direction, np.eye(len(direction))):
        ours["direction"] = direction.tolist()
    if image.is_color:
        ours["colour"] = True
    if image.alpha:
        ours["alpha"] = image.alpha.name.lower()
    if image.values == ValueKind.LABELS and not is_label_image(image):
        ours["values"] = "labels"
    if image.frames > 1 and image.time_origin and not image.time_step:
        ours["time_step_is_unknown"] = True
    if keys := _keys.other_keys(image, ome):
        ours["keys"] = keys
    return {OURS: ours} if ours else {}


def _stamped(part: Attributes, zarr_format: int) -> dict[str, Any]:
    """Version 0.4 names itself in each part, and 0.5 only once."""
    unstamped = {name: value for name, value in part.items() if name != "version"}
    return {"version": "0.4", **unstamped} if zarr_format == 2 else unstamped


def attributes_for(
    levels: Sequence[Description], layout: str, name: str, zarr_format: int, omero: Attributes
) -> dict[str, Any]:
    """The attributes of the group `name`, whose arrays 0, 1, ... are these levels."""
    image, (within, _, own) = levels[0], name.rpartition("/")
    own = own.removesuffix(".zarr").removesuffix(".ome")
    ome: dict[str, Any] = {"multiscales": [_stamped(_multiscale(levels, layout, own), zarr_format)]}
    if omero:
        ome["omero"] = _stamped(omero, zarr_format)
    if is_label_image(image):
        source = {"source": {"image": "../" * (name.count("/") + 1)}} if within else {}
        ome["image-label"] = _stamped(_keys.image_label_for(image) | source, zarr_format)
    return with_version(ome, zarr_format) | _our_attributes(image, ome)


# ---- What a store keeps when its own image replaces it -------------------------------------------


def _without(attributes: Attributes, *names: str) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name not in names}


class Kept(NamedTuple):
    """Nothing here describes the grid or the storage, which the new store states for itself."""

    group: Attributes  # of a plain array; an image's are inherited by any store
    ome: Attributes
    multiscale: Attributes
    levels: tuple[Attributes, ...]

    def of_level(self, number: int) -> dict[str, Any]:
        return dict(self.levels[number]) if number < len(self.levels) else {}

    def added_to(self, attributes: Attributes) -> dict[str, Any]:
        ome = _ome.ome_part(attributes)
        merged = {**ome, "multiscales": [{**ome["multiscales"][0], **self.multiscale}]}
        added = {"ome": {**self.ome, **merged}} if "ome" in attributes else merged
        return {**self.group, **attributes, **added}


def _of_array(array: zarr.Array[Any] | zarr.Group) -> dict[str, Any]:
    return _without(
        array.attrs.asdict(), "_ARRAY_DIMENSIONS", *CODING_ATTRIBUTES, *PLACE_ATTRIBUTES
    )


def kept_of(store: Path, image: Description) -> Kept:
    """Raises OSError if the image comes from a coarser level, since the finest would be lost."""
    nothing = Kept({}, {}, {}, ())
    if not image.source or not is_node(store):
        return nothing
    node, source = open_node(store), Path(image.source)
    if isinstance(node, zarr.Array):
        return nothing._replace(group=_of_array(node)) if source == store else nothing
    levels = levels_of(node)
    folders = [(store / level.path).resolve() for level in levels]
    if source not in folders:
        return nothing
    if source != folders[0]:
        raise OSError(
            f"the image comes from this store's level {levels[folders.index(source)].path}, so the "
            "finer ones would be lost; choose another name"
        )
    stated_anew = "version", "axes", "datasets", "coordinateTransformations", "type", "metadata"
    return Kept(
        {},
        _without(node.attrs.asdict().get("ome", {}), "version", *OME_KEYS),  # type: ignore[arg-type]
        _without(levels[0].multiscale, *stated_anew),
        tuple([_of_array(open_node(folder)) if is_node(folder) else {} for folder in folders]),
    )
