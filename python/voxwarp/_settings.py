"""The options that every operation takes, as the C library's numbers."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from . import _checks

INTERPS = {"nearest": 1, "linear": 2, "cubic": 3} | {f"bspline{n}": 4 + n for n in range(6)}
BOUNDARIES = {"fill": 1, "clamp": 2, "mirror": 3, "reflect": 4, "wrap": 5, "constant": 6}
DOMAINS = {"auto": 0, "faces": 1, "centers": 2, "repeated": 3}
PRECISIONS = {"single": 1, "double": 2}
ROUNDINGS = {"nearest": 0, "truncate": 1, "half-away": 2}
ALIGNMENTS = {"faces": 0, "centers": 1, "origin": 2}

Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """The less usual options. docs/python.md says what each means."""

    precision: str | None
    rounding: str
    no_prefilter: bool
    threads: int | None
    max_memory: int | str | None
    max_device_memory: int | str | None


class Settings(NamedTuple):
    """In the order that _native.run reads them. The first three are for x, y and z."""

    interp: tuple[int, ...]
    boundary: tuple[int, ...]
    domain: tuple[int, ...]
    fill: float
    precision: int
    rounding: int
    no_prefilter: bool
    device: str | None
    threads: int
    max_memory: int
    max_device_memory: int


def _codes(
    names: Names, name: str, table: Mapping[str, int], ndim: int, x_first: bool
) -> tuple[int, ...]:
    if isinstance(names, str):
        return (_checks.choice(names, name, table),) * 3
    codes = _checks.per_axis(names, name, ndim, functools.partial(_checks.choice, table=table))
    return (codes if x_first else codes[::-1]) + (0,) * (3 - ndim)


def _read(
    ndim: int,
    interp: Names,
    boundary: Names,
    fill: float,
    device: str | None,
    options: Mapping[str, Any],
    x_first: bool,
    domain: str,
) -> Settings:
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device must be a name such as 'cpu' or 'cuda:0', not {device!r}")
    precision = rounding = threads = max_memory = max_device_memory = 0
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        if value is None:
            continue
        match name:
            case "precision":
                precision = _checks.choice(value, name, PRECISIONS)
            case "rounding":
                rounding = _checks.choice(value, name, ROUNDINGS)
            case "threads":
                threads = min(_checks.count(value, name), 1024)
            case "max_memory":
                max_memory = _checks.byte_count(value, name)
            case "max_device_memory":
                max_device_memory = _checks.byte_count(value, name)
    return Settings(
        _codes(interp, "interp", INTERPS, ndim, x_first),
        _codes(boundary, "boundary", BOUNDARIES, ndim, x_first),
        (DOMAINS[domain],) * 3,
        _checks.number(fill, "fill"),
        precision,
        rounding,
        bool(options.get("no_prefilter")),
        device,
        threads,
        max_memory,
        max_device_memory,
    )


@functools.cache
def _usual(interp: str, boundary: str, domain: str) -> Settings:
    """Reading these anew would be a tenth of a call on a tiny array."""
    return _read(3, interp, boundary, 0, None, {}, False, domain)


def settings(
    ndim: int,
    interp: Names,
    boundary: Names,
    fill: float,
    device: str | None,
    options: Mapping[str, Any],
    *,
    x_first: bool = False,
    domain: str = "auto",
) -> Settings:
    """Names for each axis come in the array's order, unless `x_first`."""
    rest_is_default = type(fill) is int and not (fill or options) and device is None
    if rest_is_default and isinstance(interp, str) and isinstance(boundary, str):
        return _usual(interp, boundary, domain)
    return _read(ndim, interp, boundary, fill, device, options, x_first, domain)
