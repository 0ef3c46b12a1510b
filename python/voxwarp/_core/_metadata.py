"""What the headers of an image's files said, on its way from `read` to `write`."""

from __future__ import annotations

import functools
import math
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from .. import _native
from ._names import NAMES

if TYPE_CHECKING:
    from .._native import Options
    from ._engine import Job

NODATA_KEY = "nodata_value"
LEVELS_KEY, LABELS_KEY = "zarr_levels", "zarr_labels"  # the counts of those in the image's store


class ValueKind(IntEnum):
    """vw_value_kind."""

    UNKNOWN = 0
    PLAIN = NAMES["value_kind"]["plain"]
    LABELS = NAMES["value_kind"]["labels"]
    CT = NAMES["value_kind"]["ct"]

    def allowing_labels(self, allows: bool) -> ValueKind:
        return self if allows or self != ValueKind.LABELS else ValueKind.PLAIN


class Alpha(IntEnum):
    """vw_alpha."""

    UNKNOWN = 0
    NONE = NAMES["alpha"]["none"]
    STRAIGHT = NAMES["alpha"]["straight"]
    PREMULTIPLIED = NAMES["alpha"]["premultiplied"]


class Stated(NamedTuple):
    """What a header states of its image's values."""

    values: ValueKind = ValueKind.UNKNOWN
    is_color: bool = False
    has_alpha: bool = False  # the last component is a straight alpha
    palette: bytes = b""  # red, green, blue and alpha for each index
    nodata: float | None = None


NOTHING_STATED = Stated()


def words_of(header: str) -> dict[str, str]:
    """The names and values in the library's text, still escaped."""
    return dict(word.partition("=")[::2] for word in header.split())


def keys_of(header: str) -> dict[str, str]:
    return {
        unquote(name[1:], errors="surrogateescape"): unquote(value, errors="surrogateescape")
        for name, value in words_of(header).items()
        if name.startswith(":")
    }


@functools.lru_cache(maxsize=64)
def stated_by(header: str) -> Stated:
    values, *rest = _native.stated(header)
    return Stated._make([ValueKind(values), *rest])


class Change(IntEnum):
    """vw_change, less the case of no change: nothing tells whether an array has been edited."""

    VALUES = NAMES["change"]["values"]
    PLACE = NAMES["change"]["place"]
    MEANING = NAMES["change"]["meaning"]


class Metadata(NamedTuple):
    """The library's text for the file that gave the values, and for the one that gave the grid."""

    of_values: str = ""
    of_grid: str = ""
    change: Change = Change.VALUES
    restated: Stated | None = None  # where the header no longer holds, or the user knows better
    # What has been done to an image whose store has labels, to do to those too. None if unknown.
    jobs: tuple[Job, ...] | None = ()

    @property
    def stated(self) -> Stated:
        """Nothing, once the values have become another quantity."""
        if self.restated:
            return self.restated
        if not self.of_values or self.change == Change.MEANING:
            return NOTHING_STATED
        return stated_by(self.of_values)

    def restating(self, **changes: Any) -> Metadata:
        return self._replace(restated=self.stated._replace(**changes))

    def after(self, change: Change) -> Metadata:
        restated = None if change == Change.MEANING else self.restated
        return self._replace(change=max(self.change, change), restated=restated)

    def to_write(self, values: ValueKind) -> Options:
        """The options of `_native.write`. UNKNOWN values are what they are stated to be."""
        restated = self.restated or NOTHING_STATED
        alpha = Alpha.STRAIGHT if restated.has_alpha else Alpha.UNKNOWN
        nodata = restated.nodata
        if self.restated and nodata is None and stated_by(self.of_values).nodata is not None:
            nodata = math.nan
        return {
            "of_values": self.of_values,
            "of_grid": self.of_grid,
            "change": self.change,
            "values": values or restated.values,
            "alpha": alpha,
            "nodata": nodata,
        }
