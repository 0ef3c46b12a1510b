"""The levels of a pyramid, each shrunk from the one before."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .... import _native
from ...._core._boxes import AXES, Box
from ...._core._image import Image
from ...._core._metadata import Metadata, ValueKind
from ...._ops._filters import shrink
from ..._external import Description, Piece
from .._array import Stored

if TYPE_CHECKING:
    from ...._native import Grid


def _usual_factors(grid: Grid) -> tuple[int, ...]:
    """A coarse axis waits until the others have caught up, so voxels tend towards cubes."""
    axes = list(zip(*grid[:2], strict=True))
    finest = min(spacing for size, spacing in axes if size > 1)
    return tuple([2 if size > 1 and spacing < 1.999 * finest else 1 for size, spacing in axes])


def _factors_between(finer: Grid, coarser: Grid) -> list[int]:
    """How many times coarser the second grid is, along x, y and z."""
    ratios = [max(1, round(wide / fine)) for fine, wide in zip(finer[1], coarser[1], strict=True)]
    return [*ratios, 1, 1][:3]


def _shrunk_grid(grid: Grid, factors: Sequence[int]) -> Grid:
    window = tuple(factors[: len(grid[0])])
    return _native.shrunk_grid(grid, window, True)


def _following(grid: Grid, finer: Grid, coarser: Grid) -> Grid:
    """Shrunk as another pyramid's level is, and without the partial blocks that this drops."""
    size, *rest = _shrunk_grid(grid, _factors_between(finer, coarser))
    sides = zip(size, grid[0], finer[0], coarser[0], strict=False)
    kept = [theirs if own == fine and theirs == n - 1 else n for n, own, fine, theirs in sides]
    return ((*kept, *size[len(kept) :]), *rest)  # type: ignore[return-value]


def plan_levels(image: Description, count: int, model: Sequence[Grid] = ()) -> list[Description]:
    """The levels take the factors of `model` while it has levels, and stop at a single voxel."""
    grids = [image.grid]
    for number in range(1, count):
        if number < len(model):
            grids.append(_following(grids[-1], model[number - 1], model[number]))
        elif max(grids[-1][0]) > 1:
            grids.append(_shrunk_grid(grids[-1], _usual_factors(grids[-1])))
        else:
            break
    return [image._replace(grid=grid) for grid in grids]


class Shrinker:
    """Makes one level's voxels from those of the level before."""

    def __init__(self, finer: Stored, coarser: Stored) -> None:
        self._finer, self._image = finer, coarser.description
        self._factors = [*_factors_between(finer.description.grid, self._image.grid), 1]
        self._metadata = Metadata(self._image._replace(keys={}).header[-1])  # colour, alpha, gaps

    @property
    def suits_chunks(self) -> bool:
        """Whether no block lies in two of the finer level's chunks."""
        sides = zip(self._finer.chunk, self._factors, self._finer.description.box, strict=True)
        return all(n % factor == 0 or n == len(whole) for n, factor, whole in sides)

    def _shrunk(self, values: NDArray[Any]) -> NDArray[Any]:
        block = Image(values, layout=AXES)
        block._metadata = self._metadata
        result: NDArray[Any] = shrink(
            block,
            self._factors[:3],
            "mode" if self._image.values == ValueKind.LABELS else "mean",
            "keep",
            device="cpu",  # the codec takes far longer
            threads=1,
        ).array
        return result

    def of_chunk(self, chunk: Box, values: NDArray[Any]) -> Piece | None:
        """What a finer chunk becomes, if the factors suit it. None if it is all dropped."""
        sides = zip(chunk, self._factors, self._image.box, strict=True)
        box = Box(*(whole[side.start // f : -(-side.stop // f)] for side, f, whole in sides))
        return (box, self._shrunk(values)[box.within(box)]) if box.voxels else None

    def read(self, chunk: Box) -> NDArray[Any]:
        """The values of a coarser chunk, for which one finer chunk is read at a time."""
        finer, factors = self._finer, self._factors
        # The part of this level that comes from whole chunks of the finer one.
        cell = [math.lcm(n, f) // f for n, f in zip(finer.chunk, factors, strict=True)]
        values = np.empty((*chunk.shape, self._image.components), self._image.dtype)
        for part in chunk.cut(cell):
            wide = zip(part, factors, finer.description.box, strict=True)
            source = Box(*(whole[side.start * f : side.stop * f] for side, f, whole in wide))
            values[part.within(chunk)] = self._shrunk(finer.read(source))
        return values
