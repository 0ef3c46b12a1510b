"""The groups and arrays of a Zarr store, whether that is a folder or lies at an address."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import zarr
from zarr.abc.store import ByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype

from .._external import UnreadableError, import_extra, is_url

if TYPE_CHECKING:
    from ._remote import Address

# From then on a chunk's file appears in one step, which a task that is run twice relies on.
if [int(number) for number in re.findall(r"\d+", zarr.__version__)[:3]] < [3, 1, 3]:
    raise ImportError(f"zarr {zarr.__version__} is older than 3.1.3")

# Of a group or an array. Both kinds have `/`, `name`, `parents` and `resolve`.
Location: TypeAlias = "Path | Address"
Node: TypeAlias = "zarr.Array[Any] | zarr.Group"

METADATA_FILES = ("zarr.json", ".zarray", ".zgroup")


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Turns the many errors of zarr's codecs and parsers into one that names the damage."""
    try:
        yield
    except (MemoryError, PermissionError, UnreadableError):
        raise
    except Exception as error:
        raise UnreadableError(
            f"{what} cannot be decoded ({error}); copy or download the store again"
        ) from error


def check_is_whole(key: str, found: Sized, asked: ByteRequest | None) -> None:
    """zarr would give the fill value for an empty shard, or for a chunk past a shard's end."""
    if len(found) < (asked.end - asked.start if isinstance(asked, RangeByteRequest) else 1):
        raise ValueError(f"{key} is cut short")


class _FolderStore(zarr.storage.LocalStore):
    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        found = await super().get(key, prototype, byte_range)
        if found is not None:
            check_is_whole(key, found, byte_range)
        elif os.path.islink(self.root / key):  # as git-annex leaves for what it has not fetched
            raise UnreadableError(f"{key} is a link to no file; fetch or restore its target")
        return found


def locate(path: str) -> Location:
    """Takes a user's path or address, or what `source_of` gave."""
    if not is_url(path):
        return Path(os.path.abspath(path))
    address: Address = import_extra(
        "voxwarp._io.zarr._remote", "reading from a URL", "remote"
    ).parse(path)
    return address


def source_of(location: Location) -> str:
    """The real path, or the address with its credentials. Messages must use `str(location)`."""
    return os.path.realpath(location) if isinstance(location, Path) else location.url


def is_node(location: Location) -> bool:
    if isinstance(location, Path):
        return any((location / name).is_file() for name in METADATA_FILES)
    return location.is_node()


def open_node(location: Location) -> Node:
    """A group's consolidated metadata may be out of date, so open its members by `member` too."""
    if not isinstance(location, Path):
        store: Store = location.store()
    elif is_node(location):
        # zarr would take a name with "::" or "://" for an address.
        store = _FolderStore(location, read_only=True)
    else:
        raise UnreadableError(
            f"{location.name} has no zarr.json, .zarray or .zgroup; copy the store again, with "
            "its hidden files"
        )
    with decoding(f"the metadata of {location.name}"):
        return zarr.open(store, mode="r")


def member(group: Location, name: str) -> Location:
    """For a name from metadata, since a stranger's must not lead to other stores."""
    if {"", ".", ".."} & set(name.split("/")):
        raise UnreadableError(f"its metadata name {name!r}, which is not inside it; correct them")
    return group / name


def members_of(group: Location) -> list[str]:
    """A server may list none, so prefer the names that the group's attributes give."""
    if isinstance(group, Path):
        return sorted(each.name for each in group.iterdir() if is_node(each))
    return group.members()


def dimension_names(array: zarr.Array[Any]) -> list[str]:
    """The names of the axes, as Zarr 3 or xarray stores them. Empty if there are none."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    is_valid = isinstance(names, list | tuple) and len(names) == array.ndim
    return [str(name or "") for name in cast(list[Any], names)] if is_valid else []


def named_by(node: Node, attribute: str) -> list[str]:
    """The variables that an attribute of the CF conventions lists."""
    words = node.attrs.get(attribute)
    return words.replace(":", " ").split() if isinstance(words, str) else []
