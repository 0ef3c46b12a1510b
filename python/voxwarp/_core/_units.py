"""The library's table of units."""

from __future__ import annotations

from .. import _native
from ._names import NAMES

_ASCII, _NGFF = NAMES["unit_style"]["ascii"], NAMES["unit_style"]["ngff"]


def _sizes(name: str) -> tuple[float, float]:
    return _native.unit_sizes(name) if name.isprintable() else (0.0, 0.0)


def in_mm(name: str) -> float:
    """0 if it is no known length."""
    return _sizes(name)[0]


def in_seconds(name: str) -> float:
    """0 if it is no known time."""
    return _sizes(name)[1]


def name_of(unit_mm: float) -> str | None:
    """As `Image.unit` has it."""
    return (_native.unit_name(unit_mm, _ASCII) or f"{unit_mm!r}mm") if unit_mm else None


def ngff_name_of(unit_mm: float) -> str | None:
    return _native.unit_name(unit_mm, _NGFF)
