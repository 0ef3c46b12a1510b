"""What the headers of an image's files said, on its way from `read` to `write`."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Change(IntEnum):
    """vw_change, less the case of no change: nothing tells whether an array has been edited."""

    VALUES = 1
    PLACE = 2
    MEANING = 3


class Metadata(NamedTuple):
    """The library's text for the file that gave the values, and for the one that gave the grid."""

    of_values: str = ""
    of_grid: str = ""
    change: Change = Change.VALUES

    def after(self, change: Change) -> Metadata:
        return Metadata(self.of_values, self.of_grid, max(self.change, change))
