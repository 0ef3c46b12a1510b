"""Opening the labels of an OME-Zarr image, to take them along with it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..._core._image import grid_in_unit
from ..._core._metadata import ValueKind
from .._external import Request, UnreadableError, Warn
from ._array import Stored
from ._find import Found, find_array, levels_of
from ._read import Reader as ImageReader
from ._read import open_input, open_stored
from ._store import Location, locate, member, open_node, source_of

if TYPE_CHECKING:
    from ..._native import Grid

LEAVE_THEM = "`drop_labels` leaves all labels behind"


@contextlib.contextmanager
def about_labels(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UnreadableError(f"the input's labels/{name}: {error}. {LEAVE_THEM}") from error


def _grid_at(array: Location) -> Grid:
    return open_stored(source_of(array), None, lambda _: None).description.grid


def level_grids(image: Location) -> list[Grid]:
    """The grid of each level of the image's first pyramid."""
    levels = levels_of(open_node(image))
    paths = [level.path for level in levels if level.multiscale is levels[0].multiscale]
    return [_grid_at(member(image, path)) for path in paths]


def _level_for(labels: Location, image: Found) -> int:
    """For a coarser level of the image, the labels' coarsest that is as fine as that."""
    if not image.level or image.level.dataset is image.level.multiscale["datasets"][0]:
        return 0
    grid = _grid_at(image.location)
    spacings = [grid_in_unit(each, grid[4])[1] for each in level_grids(labels)]
    is_fine = [all(a < 1.25 * b for a, b in zip(s, grid[1], strict=False)) for s in spacings]
    return max(sum(is_fine) - 1, 0)


def open_labels(path: str, level: int | None, name: str, warn: Warn) -> Stored:
    """`path` and `level` are those of the image."""
    image = find_array(locate(path), level)
    if image.image is None:
        raise UnreadableError("its image has changed")
    open_node(image.image / "labels")  # to tell of damage there
    location = member(image.image / "labels", name)
    if not levels_of(open_node(location)):
        raise UnreadableError("they are no OME-Zarr image, so their place is unknown")
    stored = open_input(source_of(location), Request(level=_level_for(location, image)), warn)
    labels = stored.description
    if labels.dtype.kind == "f":
        raise UnreadableError(f"labels must be integers, not {labels.dtype.name}")
    grid = grid_in_unit(labels.grid, _grid_at(image.location)[4])  # which a transform is in
    return stored._replace(description=labels._replace(grid=grid, values=ValueKind.LABELS))


class Reader(ImageReader):
    """The `Source` of the labels that the request names."""

    @staticmethod
    def open(path: str, request: Request, warn: Warn) -> Stored:
        return open_labels(path, request.level, request.labels or "", warn)
