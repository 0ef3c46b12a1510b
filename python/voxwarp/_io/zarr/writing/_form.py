"""How a new store is laid out: as the user asks, else as the input's store is, else as usual."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ...._core import _checks
from ..._external import Description

Sides = Mapping[str, int]  # by the letter of each axis

_USUAL_CHUNKS = {2: (1024, 1024), 3: (128, 128, 64)}
_MOST_CHUNK_BYTES = 1 << 30  # Blosc stops short of twice that
_SMALL_CHUNK_VOXELS, _MOST_SMALL_CHUNKS = 4096, 1 << 20
_MOST_CHUNKS_IN_A_SHARD = 1 << 20  # whose index has 16 bytes for each
_ZARR_FORMATS: dict[str, Literal[2, 3]] = {"0.4": 2, "0.5": 3}


class _Default(int):
    """A default that can be told from the same number given."""


ONE_OR_INHERITED = _Default(1)


class Form(NamedTuple):
    """The arguments of `write` that shape a store."""

    chunks: int | Sequence[int] | None = None
    levels: int = ONE_OR_INHERITED
    shards: int | Sequence[int] | None = None
    ome_version: str | None = None
    drop_labels: bool = False

    @property
    def has_shards(self) -> bool:
        given = self.shards if isinstance(self.shards, Sequence) else [self.shards]
        return any(given)


def zarr_format_for(
    form: Form, of_group: Literal[2, 3] | None, of_input: Literal[2, 3]
) -> Literal[2, 3]:
    """A group does not see members in another format than its own."""
    if form.ome_version is None:
        chosen = of_group or (3 if form.has_shards else of_input)
    elif (name := str(form.ome_version)) in _ZARR_FORMATS:
        chosen = _ZARR_FORMATS[name]
    else:
        raise ValueError(f"ome_version must be '0.4' or '0.5', not {form.ome_version!r}")
    if of_group and chosen != of_group:
        raise ValueError(
            f"it lies in a Zarr {of_group} group, which would not see OME-Zarr {form.ome_version}; "
            "leave out `ome_version`"
        )
    if chosen == 2 and form.has_shards:
        raise ValueError(
            "OME-Zarr 0.4 has no shards; leave out `shards`, or write 0.5"
            + " outside this Zarr 2 group" * bool(of_group)
        )
    return chosen


def _by_axis(given: Any, name: str, ndim: int) -> dict[str, int]:
    return dict(zip("xyz", _checks.per_axis(given, name, ndim, _checks.count), strict=False))


def _listed(sides: Sides) -> str:
    return " x ".join([str(sides[axis]) for axis in "xyz" if axis in sides])


def _sizes(image: Description) -> dict[str, int]:
    return dict(zip("xyz", image.grid[0], strict=False), t=image.frames, c=image.components)


def _bytes_in(chunk: Sides, image: Description) -> int:
    values = math.prod(min(chunk[axis], size) for axis, size in _sizes(image).items())
    return values * image.dtype.itemsize


def _dividing(side: int, chunk: int) -> int:
    """The divisor of a shard's side that is nearest to a chunk's."""
    small = [n for n in range(1, math.isqrt(min(side, 1 << 32)) + 1) if side % n == 0]
    return min(small + [side // n for n in small], key=lambda n: max(n / chunk, chunk / n))


class Blocks(NamedTuple):
    """The sides of a pyramid's chunks, and of its shards if it has any."""

    chunk: Sides
    shard: Sides

    def of_level(self, level: Description, layout: str) -> dict[str, Any]:
        """The chunks and shards for `create_array`. A chunk is no larger than the level."""
        sizes = _sizes(level)
        chunk = {axis: min(self.chunk[axis], sizes[axis]) for axis in layout}
        shard = [self.shard[a] if n < sizes[a] else n for a, n in chunk.items() if self.shard]
        return {"chunks": tuple(chunk.values()), "shards": tuple(shard) or None}


def _has_too_many(chunk: Sides, image: Description) -> bool:
    voxels = math.prod(chunk[axis] for axis in "xyz"[: len(image.grid[0])])
    return voxels < _SMALL_CHUNK_VOXELS and math.prod(image.grid[0]) > voxels * _MOST_SMALL_CHUNKS


def _chunk_for(image: Description, form: Form, inherited: Sides) -> dict[str, int]:
    ndim = len(image.grid[0])
    usual = _by_axis(_USUAL_CHUNKS[ndim], "chunks", ndim) | {"t": 1, "c": 1}
    if form.chunks is not None:
        return usual | _by_axis(form.chunks, "chunks", ndim)
    chunk = {axis: inherited.get(axis, n) for axis, n in usual.items()} | {"t": 1}
    suits = _bytes_in(chunk, image) <= _MOST_CHUNK_BYTES and not _has_too_many(chunk, image)
    return chunk if suits else usual


def blocks_for(image: Description, form: Form, inherited: Blocks, zarr_format: int) -> Blocks:
    chunk, shard = _chunk_for(image, form, inherited.chunk), {}
    if form.has_shards:
        asked = _by_axis(form.shards, "shards", len(image.grid[0]))
        if form.chunks is None:
            chunk |= {axis: _dividing(side, chunk[axis]) for axis, side in asked.items()}
        shard = chunk | asked
        if any(shard[axis] % n for axis, n in chunk.items()):
            raise ValueError(
                f"a shard of {_listed(shard)} voxels is no whole number of chunks of "
                f"{_listed(chunk)}; give a multiple"
            )
    elif form.shards is None and inherited.shard and zarr_format == 3:
        shard = {axis: -(-inherited.shard.get(axis, n) // n) * n for axis, n in chunk.items()}
    if _bytes_in(chunk, image) > _MOST_CHUNK_BYTES:
        raise ValueError(f"a chunk of {_listed(chunk)} exceeds 1 GiB; ask for less")
    if _has_too_many(chunk, image):
        raise ValueError(
            f"the image would have over {_MOST_SMALL_CHUNKS} chunks of {_listed(chunk)}; ask for "
            f"chunks of at least {_SMALL_CHUNK_VOXELS} voxels"
        )
    blocks = Blocks(chunk, shard)
    first = blocks.of_level(image, "".join(chunk))
    if shard and math.prod(first["shards"]) > _MOST_CHUNKS_IN_A_SHARD * math.prod(first["chunks"]):
        if any(inherited):
            return blocks_for(image, form, Blocks({}, {}), zarr_format)
        raise ValueError(
            f"a shard of {_listed(shard)} voxels has over {_MOST_CHUNKS_IN_A_SHARD} chunks; ask "
            "for smaller shards or larger chunks"
        )
    return blocks
