"""Finding the array that a path into a Zarr store stands for."""

from __future__ import annotations

from typing import Any, NamedTuple

import zarr

from .._external import UnreadableError, Warn
from . import _ome
from ._ome import Level
from ._store import (
    Location,
    Node,
    decoding,
    dimension_names,
    is_node,
    member,
    members_of,
    named_by,
    open_node,
)


class Found(NamedTuple):
    array: zarr.Array[Any]
    location: Location  # of the array
    level: Level | None = None
    image: Location | None = None  # the group that has it as a level


def levels_of(node: Node) -> list[Level]:
    with decoding("its OME metadata"):
        return _ome.levels_in(node.attrs.asdict())


def level_in_parent(location: Location) -> tuple[Level, Location] | None:
    """The level that lies there, and its image's group."""
    for parent in location.parents[:3]:
        for level in levels_of(open_node(parent)) if is_node(parent) else []:
            if parent / level.path == location:
                return level, parent
    return None


def _listed(names: list[str]) -> str:
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)


def _refuse_group(group: Location) -> UnreadableError:
    with decoding("its OME metadata"):
        ome = _ome.ome_part(open_node(group).attrs.asdict())
        parts = ome.get("plate", {}).get("wells") or ome.get("well", {}).get("images") or []
        names = [str(name) for name in [part["path"] for part in parts] or ome.get("labels", [])]
    if members := members_of(group) or names:
        return UnreadableError(
            "this Zarr group is no image itself; add one of its members to the path: "
            + _listed(members)
        )
    return UnreadableError("this Zarr group shows no image; name an array or an OME-Zarr image")


def _only_variable(group: Location) -> str | None:
    """Looks for the data of a group from xarray or GDAL, whose other arrays are coordinates."""
    variables, helpers = [], set()
    for name in members_of(group):
        node = open_node(group / name)
        if not isinstance(node, zarr.Array) or (node.ndim and not dimension_names(node)):
            return None
        for attribute in "coordinates", "bounds", "grid_mapping":
            helpers.update(named_by(node, attribute))
        if node.ndim and dimension_names(node) != [name]:
            variables.append(name)
    left = set(variables) - helpers - set(named_by(open_node(group), "coordinates"))
    return left.pop() if len(left) == 1 else None


def _first_series(group: Location, warn: Warn) -> Location:
    """Looks among the images that bioformats2raw made of one file."""
    ome = open_node(group / "OME").attrs.asdict() if is_node(group / "OME") else {}
    listed = _ome.ome_part(ome).get("series")
    if isinstance(listed, list):
        names = [str(name) for name in listed]
    else:  # they are numbered from 0
        names = [name for name in ("0", "1") if is_node(group / name)]
    if not names:
        raise _refuse_group(group)
    if len(names) > 1:
        count = f"{len(names)} " if isinstance(listed, list) else ""
        warn(f"of its {count}images the first is read; add /{names[1]} for the next")
    return member(group, names[0])


def _level_of(group: Location, levels: list[Level], number: int, warn: Warn) -> Found:
    pyramid = [level for level in levels if level.multiscale is levels[0].multiscale]
    if not 0 <= number < len(pyramid):
        raise ValueError(f"it has no level {number}; choose one from 0 to {len(pyramid) - 1}")
    location = member(group, pyramid[number].path)
    array = open_node(location)
    if not isinstance(array, zarr.Array):
        raise UnreadableError(f"its level {pyramid[number].path} is no array; write it again")
    if len(pyramid) < len(levels):
        warn("of its pyramids the first is read; add a level's name to the path for another")
    return Found(array, location, pyramid[number], group)


def _refuse_level_by_number(location: Location) -> None:
    """For "cells.zarr/1", where there is nothing of that name."""
    if not location.name.isdecimal() or not is_node(parent := location.parents[0]):
        return
    names = [level.path for level in levels_of(open_node(parent))]
    levels = f"its levels are {_listed(names)}. " if names else ""
    raise UnreadableError(
        f"{parent.name} has no member {location.name}; {levels}To pick a level by its place, name "
        f"the image and give `level` {location.name}"
    )


def find_array(location: Location, level: int | None = None, warn: Warn = lambda _: None) -> Found:
    """`level` picks one of an image's by its place."""
    if not is_node(location):
        _refuse_level_by_number(location)
    node = open_node(location)
    if isinstance(node, zarr.Array):
        if level is not None:
            raise ValueError("this is one array and no pyramid; leave `level` out")
        in_image = level_in_parent(location) or level_in_parent(location.resolve())
        return Found(node, location, *(in_image or ()))
    if levels := levels_of(node):
        return _level_of(location, levels, level or 0, warn)
    ome = _ome.ome_part(node.attrs.asdict())
    if "bioformats2raw.layout" in ome and "plate" not in ome:
        return find_array(_first_series(location, warn), level, warn)
    if not ome.get("plate") and (variable := _only_variable(location)):
        return find_array(location / variable, level, warn)
    raise _refuse_group(location)
