"""What OME-Zarr and plain arrays share: from an array's axes and steps to a layout and a grid."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ... import _native
from .._external import Description

SPACE = "s"  # stands for an axis of space that has no letter yet
UNUSED = "-"  # in a layout: an axis of length 1 for which an image has no place


def layout_of(roles: Sequence[str], shape: Sequence[int]) -> str | None:
    """Each role is a letter of a layout, or SPACE. None if they are no image's.

    Axes of space go by their letters if each has another, and else by their order.
    """
    roles = list(roles)
    for kind, most in ("t", 1), ("c", 1), ("xyz" + SPACE, 3):
        places = [a for a, role in enumerate(roles) if role in kind]
        for a in [a for a in places if shape[a] == 1][: max(len(places) - most, 0)]:
            roles[a] = UNUSED
        if sum(role in kind for role in roles) > most:
            return None
    spatial = [role for role in roles if role in "xyz" + SPACE]
    if not spatial:
        return None
    named = [role for role in spatial if role != SPACE]
    letters = list("zyx"[-len(spatial) :])
    if len(set(named)) == len(spatial):  # a section along z and x becomes one along y and x
        letters = ["xyz"[sorted(named).index(role)] for role in spatial]
    elif len(set(named)) == len(named) and set(named) <= set(letters):
        free = iter([letter for letter in letters if letter not in named])
        letters = [next(free) if role == SPACE else role for role in spatial]
    given = iter(letters)
    return "".join([next(given) if role in "xyz" + SPACE else role for role in roles])


def spatial_axes(layout: str) -> list[int]:
    """The places of x, y and z."""
    return [layout.index(axis) for axis in "xyz" if axis in layout]


def image_with(
    layout: str,
    shape: Sequence[int],
    dtype: np.dtype[np.generic],
    steps: NDArray[np.float64],
    origin: NDArray[np.float64],
    unit_mm: float,
    turn: NDArray[np.float64] | None = None,
) -> Description:
    """The columns of `steps` lead from a voxel to its neighbours along x, y and z.

    `turn` acts on them afterwards. It is kept apart so that a direction returns to the last bit.
    """
    spacing = [math.hypot(*column) for column in steps.T]
    if not all(spacing):
        raise ValueError(f"the scale {spacing[::-1]} has a 0")
    direction = steps / spacing if turn is None else turn @ (steps / spacing)
    grid = (
        tuple([shape[a] for a in spatial_axes(layout)]),
        tuple(spacing),
        tuple(origin.tolist()),
        tuple((direction + 0.0).ravel().tolist()),
        unit_mm,
    )
    grid = _native.derive_grid(grid, {})
    sizes = dict(zip(layout, shape, strict=True))
    return Description(grid, dtype, sizes.get("c", 1), sizes.get("t", 1))


def in_one_unit(units_mm: Sequence[float]) -> tuple[float, NDArray[np.float64]]:
    """The first unit that is known, and the factors that convert each axis to it."""
    unit_mm = next(filter(None, units_mm), 0.0)
    return unit_mm, np.array([unit / unit_mm if unit else 1 for unit in units_mm], float)
