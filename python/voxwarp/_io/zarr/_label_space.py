"""Labels share their image's coordinates, so they take from it the unit and direction they lack."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from ..._core._image import grid_in_unit
from .._external import Description
from ._find import Found, find_array, levels_of
from ._ome import SIDES_KEY, Level
from ._store import Location, is_node, open_node

_MOST_DEPTH = 5  # of the labels' group below their image, since a name may have groups before it


def labelled_image(found: Found) -> Found | None:
    """The finest level of the image among whose labels this array is a level."""
    above: Sequence[Location] = found.image.parents[:_MOST_DEPTH] if found.image else []
    for group, image in itertools.pairwise(above):
        if group.name == "labels" and is_node(image) and levels_of(open_node(image)):
            return find_array(image)
    return None


def _lacks_direction(labels: Description, own: Level, image: Description, theirs: Level) -> bool:
    """Whether only the image's axes are turned by an orientation, or by our own attribute.

    voxwarp leaves the identity unsaid, also beside an image that it gave another direction.
    """
    ndim, maker = len(labels.grid[0]), own.multiscale.get("metadata")
    if SIDES_KEY in labels.keys or labels.grid[3] != tuple(np.eye(ndim).flat):
        return False
    is_ours = isinstance(maker, Mapping) and maker.get("method") == "voxwarp.shrink"
    is_turned = not is_ours if "direction" in theirs.ours else SIDES_KEY in image.keys
    return is_turned and ndim == len(image.grid[0])


def in_space_of(labels: Description, own: Level, image: Description, theirs: Level) -> Description:
    size, spacing, origin, direction, unit_mm = labels.grid
    keys = dict(labels.keys)
    if _lacks_direction(labels, own, image, theirs):
        _, _, first, direction, _ = grid_in_unit(image.grid, unit_mm)
        if direction != labels.grid[3]:
            turn = np.reshape(direction, (len(size), -1))
            origin = tuple((first + turn @ np.subtract(origin, first)).tolist())
        keys |= {name: image.keys[name] for name in image.keys.keys() & {SIDES_KEY}}
    grid = size, spacing, origin, direction, unit_mm or image.grid[4]
    return labels._replace(grid=grid, keys=keys)
