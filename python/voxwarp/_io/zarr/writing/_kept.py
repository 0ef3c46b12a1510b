"""The attributes that a store keeps when it is replaced by what was made of its own image."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import zarr

from ..._external import Description
from .. import _ome
from .._coding import CODING_ATTRIBUTES
from .._conventions import PLACE_ATTRIBUTES
from .._find import levels_of
from .._inherited import OME_KEYS
from .._ome import Attributes
from .._store import is_node, open_node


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
