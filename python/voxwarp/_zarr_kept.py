"""The attributes that a store keeps when it is replaced by what was made of its own image."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import zarr

from . import _zarr_attributes, _zarr_ome
from ._external import Description
from ._zarr_coding import CODING_ATTRIBUTES
from ._zarr_conventions import PLACE_ATTRIBUTES
from ._zarr_find import levels_of
from ._zarr_ome import Attributes
from ._zarr_store import is_node, open_node

_OME_KEYS = ("multiscales", "omero", "image-label")  # which version 0.4 has among all others


def _without(attributes: Attributes, *names: str) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name not in names}


class Kept(NamedTuple):
    """Nothing here describes the grid or the storage, which the new store states for itself."""

    group: Attributes
    ome: Attributes
    multiscale: Attributes
    levels: tuple[Attributes, ...]

    def of_level(self, number: int) -> dict[str, Any]:
        return dict(self.levels[number]) if number < len(self.levels) else {}

    def added_to(self, attributes: Attributes, zarr_format: int) -> dict[str, Any]:
        ome = _zarr_ome.ome_part(attributes)
        merged = {**ome, "multiscales": [{**ome["multiscales"][0], **self.multiscale}]}
        for name, value in self.ome.items():
            if name in _OME_KEYS and isinstance(value, Mapping):
                value = _without(value, "version") | (
                    {"version": "0.4"} if zarr_format == 2 else {}
                )
            merged[name] = value
        return {**self.group, **attributes, **({"ome": merged} if zarr_format == 3 else merged)}


def _untrue_of(ome: Attributes, image: Description) -> list[str]:
    """Channels' names need the same channels, and labels' colours need a label image."""
    omero = ome.get("omero")
    channels = omero.get("channels") if isinstance(omero, Mapping) else None
    has_other_channels = isinstance(channels, list) and len(channels) != image.components
    return ["omero"] * has_other_channels + ["image-label"] * (
        not _zarr_attributes.is_label_image(image)
    )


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
    attributes = node.attrs.asdict()
    ome = _zarr_ome.ome_part(attributes)
    if "ome" not in attributes:
        ome = {name: ome[name] for name in _OME_KEYS if name in ome}
    stated_anew = "version", "axes", "datasets", "coordinateTransformations", "type", "metadata"
    return Kept(
        _without(attributes, "ome", _zarr_ome.OURS, *_OME_KEYS),
        _without(ome, "version", "multiscales", *_untrue_of(ome, image)),
        _without(levels[0].multiscale, *stated_anew),
        tuple([_of_array(open_node(folder)) if is_node(folder) else {} for folder in folders]),
    )
