"""The axes and the place of a Zarr array that is no level of an OME-Zarr image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import zarr

from ..._core import _units
from ..._core._image import _check_layout
from ..._core._metadata import Alpha
from .._external import Description, UnreadableError
from . import _conventions
from ._axes import SPACE, image_with, in_one_unit, layout_of, spatial_axes
from ._conventions import Attributes, Place
from ._coordinates import Coordinate, Positions, coordinates_of, role_of, sibling
from ._find import Found
from ._store import decoding, dimension_names, is_node, named_by, open_node

_MOST_NAMED_CHANNELS = 4096


def _layout_of(
    array: zarr.Array[Any],
    names: Sequence[str],
    along: Sequence[Coordinate | None],
    given: str | None,
) -> str:
    """What the array says of its axes counts first if it is whole, and else after `given`."""
    roles = [
        role_of(name) or (coordinate and coordinate.role)
        for name, coordinate in zip(names or [""] * array.ndim, along, strict=True)
    ]
    found = layout_of([role or SPACE for role in roles], array.shape)
    if found and (all(roles) or (any(roles) and given is None)):
        return found
    if given is None and (array.ndim > 3 or any(roles)):
        listed = f" ({', '.join(names)})" if names else ""
        raise ValueError(
            f"the array has {array.ndim} axes{listed}; name them with `layout`, "
            f"such as {'tczyx'[-array.ndim :]}"
        )
    return _check_layout(given, array.ndim)


def _attributes_of(found: Found) -> tuple[Attributes, Attributes]:
    """The array's, with the GeoZarr keys that it inherits, and those of its grid mapping."""
    group = found.location.parents[0] if found.location.parents else None
    shared = open_node(group).attrs.asdict() if group and is_node(group) else {}
    inherited = {
        key: value for key, value in shared.items() if key.startswith(("spatial:", "proj:"))
    }
    names = named_by(found.array, "grid_mapping")[:1]
    names += [name for name in named_by(found.array, "coordinates") if name == "spatial_ref"]
    mapping = sibling(found.location, names[0]) if names else None
    return inherited | found.array.attrs.asdict(), {} if mapping is None else mapping.attrs.asdict()


def _in_space(
    layout: str,
    shape: Sequence[int],
    dtype: np.dtype[Any],
    stated: Place | None,
    along: Sequence[Coordinate | None],
    map_unit: str,
) -> Description:
    """Coordinates count before attributes, which xarray does not correct when it cuts an array."""
    ndim = len(along)
    steps, origin, units, _ = stated or Place(np.eye(ndim), np.zeros(ndim), [""] * ndim)
    is_turned = not np.array_equal(steps, np.diag(np.diag(steps)))
    uneven: dict[int, Positions] = {}
    for a, coordinate in enumerate(along):
        if not coordinate or (is_turned and a < 2):
            continue
        positions = coordinate.positions()
        if not positions.is_monotonic:
            raise UnreadableError(
                f"the coordinates {coordinate.name} neither rise nor fall all along; sort the "
                "array by them, as xarray's sortby does"
            )
        origin[a], units[a] = positions.values[0], coordinate.units
        steps[a, a] = positions.step if len(positions.values) > 1 else steps[a, a]
        if not positions.is_even:
            uneven[a] = positions
    units[:2] = [unit or map_unit for unit in units[:2]]
    sizes_mm = [_units.in_mm(unit) for unit in units]
    unit_mm, in_unit = in_one_unit(sizes_mm)
    # A grid has one unit, so it has none where depths in metres go with degrees.
    if not sizes_mm[0] or any(
        unit and not size for unit, size in zip(units, sizes_mm, strict=True)
    ):
        unit_mm = 0.0
    image = image_with(layout, shape, dtype, steps * in_unit[:, None], origin * in_unit, unit_mm)
    nodes = {"xyz"[a]: abs(p.values - p.values[0]) * in_unit[a] for a, p in uneven.items()}
    names = [each.name for a, each in enumerate(along) if each and a in uneven]
    return image._replace(nodes=nodes, uneven=f"by the coordinates {' and '.join(names)}")


def _in_time(image: Description, coordinate: Coordinate) -> Description:
    """Uneven frames have no step. Their times, and the date that times count from, become keys."""
    unit, _, reference = coordinate.units.partition(" since ")
    keys = dict(image.keys)
    if coordinate.array.dtype.kind in "mM":
        reference = "1970-01-01" if coordinate.array.dtype.kind == "M" else ""
        stamps = coordinate.values()
        times = Positions((stamps - np.zeros((), stamps.dtype)) / np.timedelta64(1, "s"))
    elif coordinate.has_numbers and (seconds := _units.in_seconds(unit)):
        counts = coordinate.positions()
        times = counts._replace(values=counts.values * seconds)
    else:
        return image
    if not np.isfinite(times.values).all():
        raise UnreadableError(f"a time in {coordinate.name} is missing; leave that frame out")
    has_step = image.frames > 1 and times.step > 0 and times.is_even
    if image.frames > 1 and not has_step:
        keys["frame_times"] = " ".join(map(repr, times.values.tolist()))
    if reference:
        keys["time_reference"] = reference
    step = times.step if has_step else 0.0
    return image._replace(time_step=step, time_origin=float(times.values[0]), keys=keys)


def _with_channels(image: Description, names: Coordinate | None, colours: Any) -> Description:
    """`colours` are GDAL's words for the bands."""
    if names and names.array.dtype.kind in "OTU" and image.components <= _MOST_NAMED_CHANNELS:
        keys = {f"channel{c}_name": str(name) for c, name in enumerate(names.values())}
        image = image._replace(keys={**image.keys, **keys})
    if colours == ["Red", "Green", "Blue", "Alpha"][: max(image.components, 3)]:
        return image._replace(is_color=True, alpha=Alpha.STRAIGHT if colours[3:] else Alpha.UNKNOWN)
    return image


def describe(
    found: Found, dtype: np.dtype[Any], given: str | None
) -> tuple[str, Description, bool]:
    """The array's layout, its image, and whether anything states its place."""
    array = found.array
    with decoding("its attributes"):
        attributes, grid_mapping = _attributes_of(found)
        along, curved = coordinates_of(array, found.location)
        names = dimension_names(array) or _conventions.stated_names(attributes, array.ndim)
    layout = _layout_of(array, names, along, given)
    by_axis = dict(zip(layout, along, strict=True))
    spatial = [
        each if each and each.has_numbers else None
        for each in map(along.__getitem__, spatial_axes(layout))
    ]
    with decoding("its attributes"):
        stated = _conventions.stated_place(attributes, grid_mapping, layout)
        if curved and not (stated or all(spatial) or given):
            raise UnreadableError(
                f"its voxels lie on no grid, since {curved[0].name} varies along several axes; "
                f"give `layout` {layout} to go by their indices"
            )
        crs = _conventions.crs_of(attributes, grid_mapping)
        image = _in_space(
            layout, array.shape, dtype, stated, spatial, _conventions.map_unit_of(crs)
        )
        if crs or (stated and stated.is_map) or any(each and each.runs_north for each in spatial):
            image = image._replace(keys=_conventions.keys_of_map(crs))
        if times := by_axis.get("t"):
            image = _in_time(image, times)
        image = _with_channels(image, by_axis.get("c"), attributes.get("COLOR_INTERPRETATION"))
    return layout, image, bool(stated) or any(spatial)
