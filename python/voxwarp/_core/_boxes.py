"""Boxes of an image, and working through them a few at a time."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _native

T = TypeVar("T")
R = TypeVar("R")

AXES = "tzyxc"  # the order of the axes in an array that holds a box
COPIES_OF_A_PIECE = 4  # that a codec holds while it works on one


class Box(NamedTuple):
    x: range
    y: range
    z: range
    t: range

    @classmethod
    def of_numbers(cls, numbers: Sequence[int]) -> Box:
        """Makes one from a vw_box, which is four starts, then four sizes."""
        return cls(*(range(numbers[a], numbers[a] + numbers[4 + a]) for a in range(4)))

    @property
    def numbers(self) -> tuple[int, ...]:
        return (*(side.start for side in self), *map(len, self))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self))[::-1]

    @property
    def voxels(self) -> int:
        return math.prod(self.shape)

    def within(self, outer: Box) -> tuple[slice, ...]:
        """Picks this box from the values of one that holds it."""
        sides = zip(self[::-1], outer[::-1], strict=True)
        return tuple([slice(a.start - b.start, a.stop - b.start) for a, b in sides])

    def cut(self, cell: Sequence[int]) -> Iterator[Box]:
        """Splits the box among the cells of a lattice that starts at 0, x fastest."""
        sides = [
            [
                range(max(start, side.start), min(start + step, side.stop))
                for start in range(side.start - side.start % step, side.stop, step)
            ]
            for side, step in zip(self, cell, strict=True)
        ]
        return (Box(x, y, z, t) for t, z, y, x in itertools.product(*sides[::-1]))

    def cell_of(self, chunk: Sequence[int], most_voxels: int) -> tuple[int, ...]:
        """The cell to split the box by: whole chunks, as large as allowed, and nearly a cube."""
        cell = list(chunk)
        while 2 * math.prod(cell) <= most_voxels:
            short = [a for a in range(4) if cell[a] < len(self[a])]
            if not short:
                break
            cell[min(short, key=lambda a: (a == 3, cell[a]))] *= 2
        return tuple(cell)


def in_box_order(array: NDArray[Any], layout: str) -> NDArray[Any]:
    """A view with all the axes tzyxc."""
    absent = "".join([axis for axis in AXES if axis not in layout])
    widened = array[(..., *[np.newaxis] * len(absent))]
    return widened.transpose([(layout + absent).index(axis) for axis in AXES])


class Budget(NamedTuple):
    """The threads and the memory that work on pieces may use. 0 stands for the default."""

    threads: int = 0
    memory: int = 0

    def lanes(self, piece_bytes: int) -> int:
        """How many pieces to work on at once."""
        threads = self.threads or _native.get_num_threads()
        return max(
            1, min(threads, 16, (self.memory or 256 << 20) // (COPIES_OF_A_PIECE * piece_bytes))
        )


def in_lanes(work: Callable[[T], R], items: Iterable[T], lanes: int) -> Generator[R, None, None]:
    """`map` on threads. After a failure or Ctrl-C, no work is left running."""
    started: collections.deque[Future[R]] = collections.deque()
    with ThreadPoolExecutor(lanes) as pool:
        for item in items:
            finished = [started.popleft().result()] if len(started) == lanes else []
            started.append(pool.submit(work, item))
            yield from finished
        while started:
            yield started.popleft().result()
