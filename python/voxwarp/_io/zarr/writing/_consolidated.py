"""Keeping consolidated metadata true. zarr-python sees no member that a group's copy lacks.

zarr's own `consolidate_metadata` would open every member of a plate to renew one image's entries.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._store import is_node

_EMPTY = {"kind": "inline", "must_understand": False, "metadata": {}}


def file_of(group: Path) -> Path:
    """Where the group has its consolidated metadata, if it has any."""
    return group / ("zarr.json" if (group / "zarr.json").is_file() else ".zmetadata")


def _entries_in(document: dict[str, Any]) -> dict[str, Any] | None:
    holder = document if "zarr_consolidated_format" in document else None
    entries = (holder or document.get("consolidated_metadata") or {}).get("metadata")
    return entries if isinstance(entries, dict) else None


def _read(file: Path) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(file.read_bytes())
    return document


def is_consolidated(group: Path) -> bool:
    file = file_of(group)
    return file.is_file() and _entries_in(_read(file)) is not None


def _nodes_from(node: Path) -> Iterator[Path]:
    """The node and all nodes below it, without looking among an array's chunks."""
    yield node
    file = node / "zarr.json"
    if (node / ".zgroup").is_file() or (file.is_file() and _read(file)["node_type"] == "group"):
        for member in sorted(filter(is_node, node.iterdir())):
            yield from _nodes_from(member)


def _entries_for(node: Path, group: Path) -> dict[str, Any]:
    name = node.relative_to(group)
    if file_of(group).name == ".zmetadata":
        files = [each for each in (".zgroup", ".zarray", ".zattrs") if (node / each).is_file()]
        return {str(name / file): _read(node / file) for file in files}
    if node == group or not (node / "zarr.json").is_file():
        return {}
    entry = _read(node / "zarr.json")
    is_group = entry["node_type"] == "group"
    return {str(name): entry | ({"consolidated_metadata": _EMPTY} if is_group else {})}


def renewed(group: Path, member: Path) -> str:
    """The text for `file_of(group)`, with the entries of a member and of the groups above it."""
    file, name = file_of(group), member.relative_to(group)
    document = _read(file) if file.exists() else {}
    old = _entries_in(document) or {}
    entries = {key: entry for key, entry in old.items() if not Path(key).is_relative_to(name)}
    for node in [group / above for above in name.parents] + list(_nodes_from(member)):
        entries |= _entries_for(node, group)
    # zarr-python finds a group's members only if they are listed together.
    entries = dict(sorted(entries.items(), key=lambda entry: (entry[0].count("/"), entry[0])))
    if file.name == ".zmetadata":
        return json.dumps({"zarr_consolidated_format": 1, "metadata": entries}, indent=2)
    return json.dumps(
        document | {"consolidated_metadata": _EMPTY | {"metadata": entries}}, indent=2
    )
