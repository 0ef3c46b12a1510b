"""Coordinate arrays, as xarray, netCDF and GDAL put them beside a plain Zarr array."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import zarr
from numpy.typing import NDArray

from .._external import UnreadableError
from ._coding import Coding
from ._store import Location, decoding, dimension_names, is_node, named_by, open_node

_MOST_COORDINATES = 1 << 26
_EVEN_WITHIN = 1e-3  # of a step, since coordinates are often rounded to a few decimals

# The usual names of dimensions, and CF's standard names and units of coordinates.
_ROLES = {
    "x": "x lon long longitude rlon easting col cols column columns projection_x_coordinate "
    "grid_longitude degrees_east degree_east",
    "y": "y lat latitude rlat northing row rows projection_y_coordinate grid_latitude "
    "degrees_north degree_north",
    "z": "z depth altitude level lev plev air_pressure slice",
    "t": "t time times frame",
    "c": "c c^ c' channel channels band bands component rgb rgba",
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}


def role_of(word: object) -> str | None:
    """The letter of a layout that a dimension's name stands for."""
    return _ROLE_OF_WORD.get(str(word).lower())


class Coordinate(NamedTuple):
    name: str
    array: zarr.Array[Any]

    @property
    def units(self) -> str:
        """With a time's reference, as in "days since 2000-01-01"."""
        return str(self.array.attrs.get("units", "")).strip()

    @property
    def has_numbers(self) -> bool:
        return self.array.dtype.kind in "iuf"

    @property
    def role(self) -> str | None:
        if not self.has_numbers:
            return "t" if self.array.dtype.kind in "mM" else "c"
        if " since " in self.units:
            return "t"
        attributes = self.array.attrs
        words = attributes.get("axis"), attributes.get("standard_name"), self.units, self.name
        return next(filter(None, map(role_of, words)), "z" if "positive" in attributes else None)

    @property
    def runs_north(self) -> bool:
        words = f"{self.name} {self.array.attrs.get('standard_name')} {self.units}".lower()
        return self.role == "y" and bool(re.search("lat|north|projection", words))

    def values(self) -> NDArray[Any]:
        if self.array.size > _MOST_COORDINATES:
            raise UnreadableError(
                f"{self.name} has over {_MOST_COORDINATES} coordinates; save a part of the array"
            )
        with decoding(f"the coordinates {self.name}"):
            stored = np.asarray(self.array[...])
            if not self.has_numbers:
                return stored
            # A coordinate has no gaps, whatever its fill value: that is often 0.
            return (
                Coding.of(self.array)._replace(missing=(), valid=(-np.inf, np.inf)).decode(stored)
            )

    def positions(self) -> Positions:
        values = self.values()
        rounding = np.finfo(values.dtype).eps if values.dtype.kind == "f" else 0
        values = values.astype(float)
        if self.role == "x" and re.match(r"lon|degree", self.units or self.name.lower()):
            values = np.unwrap(values, period=360) if not _is_monotonic(values) else values
        return Positions(values, float(rounding))


def _is_monotonic(values: NDArray[np.float64]) -> bool:
    with np.errstate(all="ignore"):
        steps = np.diff(values)
    return bool(np.isfinite(values).all() and ((steps > 0).all() or (steps < 0).all()))


class Positions(NamedTuple):
    values: NDArray[np.float64]
    rounding: float = 0  # relative, of the type that they were stored in

    @property
    def is_monotonic(self) -> bool:
        return _is_monotonic(self.values)

    @property
    def step(self) -> float:
        """The mean one."""
        count = len(self.values)
        return float(self.values[-1] - self.values[0]) / (count - 1) if count > 1 else 1.0

    @property
    def is_even(self) -> bool:
        even = self.values[0] + self.step * np.arange(len(self.values))
        slack = max(_EVEN_WITHIN * abs(self.step), 2 * self.rounding * abs(self.values).max())
        return bool(abs(self.values - even).max() <= slack)


def sibling(location: Location, name: str) -> zarr.Array[Any] | None:
    """An array in the same group."""
    if "/" in name or name in ("", ".", "..") or not location.parents:
        return None
    group = location.parents[0]
    node = open_node(group / name) if is_node(group) and is_node(group / name) else None
    return node if isinstance(node, zarr.Array) else None


def coordinates_of(
    array: zarr.Array[Any], location: Location
) -> tuple[list[Coordinate | None], list[Coordinate]]:
    """One for each dimension, and those of space that span several, as a swath's latitudes do."""
    names = dimension_names(array)
    found: list[Coordinate | None] = [None] * array.ndim
    curved = []
    for name in dict.fromkeys([*names, *named_by(array, "coordinates")]):
        other = sibling(location, name) if name != location.name else None
        if other is None:
            continue
        coordinate, spans = Coordinate(name, other), dimension_names(other) or [name]
        if other.ndim > 1 and coordinate.role in ("x", "y", "z"):
            curved.append(coordinate)
        elif other.ndim == 1 and spans[0] in names:
            axis = names.index(spans[0])
            if other.shape[0] != array.shape[axis]:
                raise UnreadableError(
                    f"{name} has {other.shape[0]} coordinates for {array.shape[axis]} voxels; "
                    "write the store again"
                )
            is_for_axis = coordinate.role and role_of(spans[0]) in (None, coordinate.role)
            if not found[axis] and (name == spans[0] or is_for_axis):
                found[axis] = coordinate
    return found, curved
