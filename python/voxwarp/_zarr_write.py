"""Writing OME-Zarr: a draft with empty levels is filled, and then committed or discarded.

with Draft(path, description, Form(levels=3), warn) as draft:
    draft.levels[0].write(box, values)  # or through `open_level`, from any process
    draft.fill_pyramid(Budget())  # or `fill_level` for each level's boxes, anywhere
    draft.commit()
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, Self

import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from . import _checks, _zarr_attributes, _zarr_pyramid
from ._boxes import Box, Budget, in_lanes
from ._external import Description, Piece, Warn
from ._metadata import ValueKind
from ._zarr_array import Stored, storing
from ._zarr_kept import Kept, kept_of
from ._zarr_place import Place
from ._zarr_read import open_stored

_USUAL_CHUNKS = {2: (1024, 1024), 3: (128, 128, 64)}
_MOST_CHUNK_BYTES = 1 << 30  # Blosc stops short of twice that
_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1}


class Form(NamedTuple):
    """As `write` takes them."""

    chunks: int | Sequence[int] | None = None
    levels: int = 1


def _chunk_of(image: Description, chunks: int | Sequence[int] | None) -> tuple[int, ...]:
    size = image.grid[0]
    given = _USUAL_CHUNKS[len(size)] if chunks is None else chunks
    chunk = tuple(map(min, _checks.per_axis(given, "chunks", len(size), _checks.count), size))
    if math.prod(chunk) * image.dtype.itemsize > _MOST_CHUNK_BYTES:
        raise ValueError(f"a chunk of {' x '.join(map(str, chunk))} exceeds 1 GiB; ask for less")
    return chunk


def _check_is_label_image(image: Description) -> None:
    if image.values != ValueKind.LABELS:
        raise ValueError("this is a place for labels; give --labels (labels=True in Python)")
    if image.is_color:
        raise ValueError("an image's labels must be integers, not colours; write a separate store")
    if not _zarr_attributes.is_label_image(image):
        raise ValueError(
            f"an image's labels must be integers, not {image.dtype.name}; convert them with --type "
            "(astype in Python)"
        )


def _create_level(
    group: zarr.Group, number: int, image: Description, chunk: Sequence[int], kept: Kept
) -> Stored:
    layout, size = _zarr_attributes.layout_for(image), image.grid[0]
    by_version: dict[str, Any] = (
        {
            "compressors": BloscCodec(**_BLOSC, shuffle="shuffle"),
            "dimension_names": list(layout),
        }
        if group.metadata.zarr_format == 3
        else {
            "compressors": {"id": "blosc", **_BLOSC, "shuffle": 1},
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        }
    )
    array = group.create_array(
        str(number),
        shape=_zarr_attributes.along(layout, size, image.frames, image.components),
        chunks=tuple(_zarr_attributes.along(layout, list(map(min, chunk, size)), 1, 1)),
        dtype=image.dtype,
        fill_value=0,
        attributes=kept.of_level(number),
        **by_version,
    )
    return Stored(array, layout, image)


def open_level(store: str, number: int) -> Stored:
    """A level of a draft, to write to from any process."""
    try:
        found = open_stored(f"{store}/{number}", None, lambda _: None)
    except OSError as error:
        raise OSError(
            f"the unfinished store {store} cannot be opened here; put the output on storage that "
            "all workers share, under the same path"
        ) from error
    return found._replace(array=zarr.open_array(zarr.storage.LocalStore(f"{store}/{number}")))


def fill_level(store: str, number: int, box: Box, check: Callable[[], None] = lambda: None) -> None:
    """Makes a box of whole chunks, once the level before is whole. `check` may raise to stop it."""
    finer, coarser = open_level(store, number - 1), open_level(store, number)
    for chunk in box.cut(coarser.chunk):
        check()
        _zarr_pyramid.fill_chunk(finer, coarser, chunk)


def write_chunks(level: Stored, chunks: Iterable[Piece], budget: Budget) -> None:
    for _ in in_lanes(lambda piece: level.write(*piece), chunks, budget.lanes(level.chunk_bytes)):
        pass


class Draft:
    """Nothing changes under the path until `commit`. Leaving a `with` discards what is left."""

    def __init__(self, path: str, image: Description, form: Form, warn: Warn) -> None:
        if len(image.grid[0]) == 1:
            raise ValueError("OME-Zarr needs two or three axes of space; write .nrrd or .npy")
        chunk = _chunk_of(image, form.chunks)
        levels = _zarr_pyramid.plan_levels(image, _checks.count(form.levels, "levels"))
        self._place = place = Place(path)
        if place.image is not None:
            _check_is_label_image(image)
        self.store = str(place.store)
        version = place.zarr_format
        kept = kept_of(place.target, image)
        for lost in image.lost:
            if lost not in kept.ome:
                warn(
                    f'the input\'s "{lost}" is not kept; add it to the attributes of the new store'
                )
        attributes = self._attributes(levels, warn)
        try:
            with storing():
                place.make_folder(image.box.voxels * image.voxel_bytes)
                store = zarr.storage.LocalStore(place.store)
                group = zarr.create_group(store, zarr_format=version, attributes=attributes)
                self.levels = [
                    _create_level(group, number, level, chunk, kept)
                    for number, level in enumerate(levels)
                ]
        except BaseException:
            self.discard()
            raise

    def _attributes(self, levels: list[Description], warn: Warn) -> dict[str, Any]:
        target, version = self._place.target, self._place.zarr_format
        name = target.name.removesuffix(".zarr").removesuffix(".ome")
        attributes = _zarr_attributes.attributes_for(levels, name, version, warn)
        return kept_of(target, levels[0]).added_to(attributes, version)

    def restate(self, values: ValueKind) -> None:
        """Says what the values have turned out to be, before the pyramid is made."""
        if values == self.levels[0].description.values:
            return
        levels = [level.description._replace(values=values) for level in self.levels]
        with storing():
            group = zarr.open_group(zarr.storage.LocalStore(self.store), mode="r+")
            group.attrs.put(self._attributes(levels, lambda _: None))
        pairs = zip(self.levels, levels, strict=True)
        self.levels = [level._replace(description=new) for level, new in pairs]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def fill_from(self, values: NDArray[Any], budget: Budget) -> None:
        """Fills level 0 from an array with the axes tzyxc."""
        level, whole = self.levels[0], self.levels[0].description.box
        pieces = ((box, values[box.within(whole)]) for box in whole.cut(level.chunk))
        write_chunks(level, pieces, budget)

    def fill_pyramid(
        self, budget: Budget, report: Callable[[float], None] = lambda _: None
    ) -> None:
        """Makes the other levels from level 0, and reports the share that is done."""
        total, done = sum(level.description.box.voxels for level in self.levels[1:]), 0
        for finer, coarser in itertools.pairwise(self.levels):
            fill = partial(_zarr_pyramid.fill_chunk, finer, coarser)
            chunks = coarser.description.box.cut(coarser.chunk)
            lanes = budget.lanes(finer.chunk_bytes)
            with closing(in_lanes(fill, chunks, lanes)) as counts:
                for voxels in counts:
                    done += voxels
                    report(done / total)

    def flush(self) -> None:
        """The slow part of `commit`, for a caller that may still give up after it."""
        self._place.flush()

    def commit(self) -> None:
        self._place.commit()

    def discard(self) -> None:
        self._place.discard()
