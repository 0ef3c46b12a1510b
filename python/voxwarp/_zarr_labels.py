"""Opening the labels of an OME-Zarr image, to take them along with it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ._external import Description, Request, UnreadableError, Warn
from ._image import grid_in_unit
from ._metadata import ValueKind
from ._zarr_array import Stored
from ._zarr_find import Found, find_array, levels_of
from ._zarr_ome import SIDES_KEY
from ._zarr_read import Reader as ImageReader
from ._zarr_read import open_input, open_stored
from ._zarr_store import Location, locate, member, open_node, source_of

if TYPE_CHECKING:
    from ._native import Grid

LEAVE_THEM = "--drop-labels (drop_labels in Python) leaves all labels behind"


@contextlib.contextmanager
def about_labels(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UnreadableError(f"the input's labels/{name}: {error}. {LEAVE_THEM}") from error


def _grid_at(array: Location) -> Grid:
    return open_stored(source_of(array), None, lambda _: None).description.grid


def level_grids(image: Location) -> list[Grid]:
    """Of its first pyramid."""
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


def _states_direction(labels: Found, image: Found, described: Description) -> bool:
    """voxwarp leaves the identity unsaid, also beside an image that it gave another direction."""
    assert labels.level and image.level
    maker = labels.level.multiscale.get("metadata")
    is_ours = isinstance(maker, Mapping) and maker.get("method") == "voxwarp.shrink"
    is_turned = described.grid[3] != tuple(np.eye(len(described.grid[0])).flat)
    return is_turned or SIDES_KEY in described.keys or (is_ours and "direction" in image.level.ours)


def _in_space_of(grid: Grid, image: Grid, has_direction: bool) -> Grid:
    """Labels share their image's coordinates, so they take the unit and direction they lack."""
    size, spacing, origin, direction, unit_mm = grid_in_unit(grid, image[4])
    ndim = len(size)
    if not has_direction and ndim == len(image[0]) and direction != image[3]:
        direction, first = image[3], np.array(image[2])
        origin = tuple((first + np.reshape(direction, (ndim, ndim)) @ (origin - first)).tolist())
    return size, spacing, origin, direction, unit_mm or image[4]


def open_labels(path: str, level: int | None, name: str, warn: Warn) -> Stored:
    """`path` and `level` are those of the image."""
    image = find_array(locate(path), level)
    if image.image is None:
        raise UnreadableError("its image has changed")
    open_node(image.image / "labels")  # to tell of damage there
    location = member(image.image / "labels", name)
    if not levels_of(open_node(location)):
        raise UnreadableError("they are no OME-Zarr image, so their place is unknown")
    number = _level_for(location, image)
    stored = open_input(source_of(location), Request(level=number), warn)
    labels = stored.description
    if labels.dtype.kind == "f":
        raise UnreadableError(f"labels must be integers, not {labels.dtype.name}")
    has_direction = _states_direction(find_array(location, number), image, labels)
    grid = _in_space_of(labels.grid, _grid_at(find_array(image.image).location), has_direction)
    return stored._replace(description=labels._replace(grid=grid, values=ValueKind.LABELS))


class Reader(ImageReader):
    """A Source."""

    @staticmethod
    def open(path: str, request: Request, warn: Warn) -> Stored:
        return open_labels(path, request.level, request.labels or "", warn)
