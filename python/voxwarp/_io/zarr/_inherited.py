"""What a new store takes over from the store that its image was read from, besides the image.

It is noted in the image's keys when that is read, since the old store may be gone by the time that
the new one is written.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import zarr

from ..._core._metadata import LABELS_KEY, LEVELS_KEY
from .._external import Description, UnreadableError, stamp_of
from ._array import Stored
from ._conventions import PLACE_ATTRIBUTES
from ._find import Found, levels_of
from ._ome import OURS, Attributes, ome_part
from ._store import METADATA_FILES, Location, Node, is_node, members_of, open_node, source_of

OME_KEYS = ("multiscales", "omero", "image-label")  # which version 0.4 has among all others

_SOURCE_KEY, _LEVEL_KEY = "zarr_source", "zarr_level"
_OF_THE_OLD_STORE = "ome", OURS, "_creator", *OME_KEYS, *PLACE_ATTRIBUTES


class Inherited(NamedTuple):
    chunk: Mapping[str, int] = {}  # by the letter of each axis
    shard: Mapping[str, int] = {}
    levels: int = 1  # from the one that was read
    zarr_format: Literal[2, 3] = 3
    is_consolidated: bool = False
    attributes: Mapping[str, Any] = {}  # of the group, that are not OME's
    labels: Sequence[str] = ()
    other_members: Sequence[str] = ()  # which stay behind
    planes: int = 1
    stamp: Sequence[int] = ()  # tells whether the store is still the same

    @classmethod
    def of(cls, image: Description) -> Inherited:
        """Only a store's reader sets the key, whatever another file's header may hold."""
        return cls(**json.loads(image.keys.get(_SOURCE_KEY, "{}"))) if image.source else cls()


def stamp_at(array: Location) -> list[int]:
    """What tells whether a store has been replaced. Empty if it is gone, or remote."""
    files = [array / name for name in METADATA_FILES] if isinstance(array, Path) else []
    return [number for file in files if file.exists() for number in stamp_of(file.stat())]


def listed_labels(attributes: Attributes) -> list[str]:
    """The names that the attributes of the group `labels` list."""
    listed = ome_part(attributes).get("labels")
    return list(dict.fromkeys(map(str, listed))) if isinstance(listed, list) else []


def _labels_of(image: Location) -> list[str]:
    """The labels that are listed, and a folder's unlisted ones, which the specification allows."""
    group = image / "labels"
    try:
        if not is_node(group) or isinstance(node := open_node(group), zarr.Array):
            return []
        listed = listed_labels(node.attrs.asdict())
        others = members_of(group) if isinstance(group, Path) else []
        return listed + [n for n in others if n not in listed and levels_of(open_node(group / n))]
    except UnreadableError:
        return [""]  # the image can still be read; taking its labels along fails with the cause


def _other_members(image: Location, group: Node) -> list[str]:
    """A server is not asked for them, since few can list."""
    own = {level.path.split("/")[0] for level in levels_of(group)} | {"labels"}
    return [n for n in members_of(image) if n not in own] if isinstance(image, Path) else []


def with_inherited(stored: Stored, found: Found) -> Description:
    """Sets the `source` of an input, and the keys for `Inherited.of`."""
    array, image, keys = found.array, stored.description, {}
    chunk, shard = (
        dict(zip(stored.layout, sides or (), strict=False))
        for sides in (array.chunks, array.shards)
    )
    noted = Inherited(chunk, shard, planes=len(image.box.z), stamp=stamp_at(found.location))
    if found.level and found.image and stored.format_name == "OME-Zarr":
        group = open_node(found.image)
        paths = [each["path"] for each in found.level.multiscale["datasets"]]
        number = paths.index(found.level.dataset["path"])
        noted = noted._replace(
            levels=len(paths) - number,
            zarr_format=group.metadata.zarr_format,
            is_consolidated=getattr(group.metadata, "consolidated_metadata", None) is not None,
            attributes={k: v for k, v in group.attrs.items() if k not in _OF_THE_OLD_STORE},
            labels=_labels_of(found.image),
            other_members=_other_members(found.image, group),
        )
        counts = {LEVELS_KEY: noted.levels, _LEVEL_KEY: number, LABELS_KEY: len(noted.labels)}
        keys = {name: str(count) for name, count in counts.items() if count}
    keys[_SOURCE_KEY] = json.dumps(noted._asdict())
    return image._replace(keys={**image.keys, **keys}, source=source_of(found.location))
