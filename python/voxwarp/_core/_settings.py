"""The options that operations take, checked and named as the library's are."""

import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from .. import _native
from . import _checks
from ._frameworks import refuse_gradients
from ._metadata import ValueKind
from ._names import INTERPS, NAMES, TIES

_BLENDING = {code for code in INTERPS.values() if _native.interp_traits(code)[0]}
VOTES = {code for code in INTERPS.values() if _native.interp_traits(code)[1]}
_Reader = Callable[[Any, str], Any]
_READERS: dict[str, _Reader] = {
    "flag": _checks.flag,
    "count": _checks.count,
    "bytes": _checks.byte_count,
    "number": _checks.number,
    "positive": _checks.positive,
    "negative": _checks.negative,
}

Names = str | Sequence[str]
Fill = float | Literal["min"] | None
Nodata = float | Literal["none"] | None


class RunOptions(TypedDict, total=False):
    """The less usual options that every operation takes. docs/python.md says what each means."""

    precision: str | None
    rounding: str
    threads: int | None
    max_memory: int | str | None
    max_device_memory: int | str | None


class SmoothOptions(RunOptions, total=False):
    """The less usual options of the filters that take missing data."""

    min_weight: float | None
    labels: bool | None
    alpha: bool | None
    ties: str | None


class InterpOptions(SmoothOptions, total=False):
    """The less usual options of the operations that interpolate."""

    no_prefilter: bool
    kernel_radius: int | None
    kernel_sigma: float | Sequence[float] | None
    kernel_alpha: float | None
    kernel_a: float | None
    clip: bool
    extrapolate: bool


class Settings:
    """A job's options. Any row of the table in native/job.c may be an attribute, and _native reads
    those that are set. Only the ones that Python looks at are declared here. Tuples list x first.

    Calls share their settings, so change them only through `replace`."""

    interp: tuple[int, ...] = ()
    boundary: tuple[int, ...] = ()
    fill: Fill = None  # None suits the values, and "min" must give way to a number
    nodata: float | None = None
    nodata_is_stated = False  # the user has not overridden the image's own value, if it has one
    min_weight: float | None = None
    values = ValueKind.UNKNOWN
    is_color = clip = extrapolate = argmax = keep_remainder = False
    precision = rounding = ties = threads = rank = 0
    device: str | None = None
    window: tuple[int, ...] = ()

    def __init__(self, options: dict[str, Any]) -> None:
        self.__dict__ = options

    def __repr__(self) -> str:
        return f"Settings({dict(sorted(vars(self).items()))})"

    def replace(self, **changes: Any) -> "Settings":
        return Settings(vars(self) | changes)

    @property
    def keeps_values(self) -> bool:
        """Whether it would give labels no value that they lack."""
        return _BLENDING.isdisjoint(self.interp)

    def with_least(self, least: float) -> "Settings":
        """Fills with the least of the input's valid values, which is infinite if there is none."""
        return self.replace(fill=least if math.isfinite(least) else None)


def refuse_unknown(options: Mapping[str, Any], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")


@functools.cache
def _reader_of(name: str, is_filter: bool) -> tuple[_Reader, int]:
    """The check that the option's row in the table calls for, and its length if it is per axis."""
    kind, enumeration, length = _native.job_options()[name]
    if not enumeration:
        return _READERS[kind], length
    table = dict(TIES if name == "ties" else NAMES[enumeration])
    if name == "boundary":
        del table["fill" if is_filter else "crop"]
    return lambda value, name: _checks.choice(value, name, table), length


def _read(
    ndim: int, given: Mapping[str, Any], fill: Any, device: Any, x_first: bool, is_filter: bool
) -> Settings:
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device must be a name such as 'cpu' or 'cuda:0', not {device!r}")
    found: dict[str, Any] = {"values": ValueKind.PLAIN, "nodata_is_stated": True}
    if device is not None:
        found["device"] = device
    if fill is not None:
        is_least = isinstance(fill, str) and fill == "min"
        found["fill"] = fill if is_least else _checks.number(fill, "fill")
    for name, value in given.items():
        if value is None or name in ("labels", "alpha"):  # those two describe the input
            continue
        read, length = _reader_of(name, is_filter)
        if not length:
            found[name] = read(value, name)
        elif isinstance(value, str):
            found[name] = (read(value, name),) * ndim
        else:
            found[name] = _checks.per_axis(value, name, ndim, read)[:: 1 if x_first else -1]
    return Settings(found)


@functools.cache
def _usual(
    interp: str | None, boundary: str | None, fill: Fill, antialias: bool | None, is_filter: bool
) -> Settings:
    """Reading these anew would be a tenth of a call on a tiny array."""
    given = {"interp": interp, "boundary": boundary, "antialias": antialias}
    return _read(3, given, fill, None, False, is_filter)


def _with_nodata(how: Settings, value: Any) -> Settings:
    if isinstance(value, str) and value == "none":
        return how.replace(nodata_is_stated=False)
    found = _checks.number(value, "nodata")
    if isinstance(value, numbers.Integral) and int(value) != found:
        raise ValueError(f"nodata={value} is not exact as a float64; pass mask=(a != {value})")
    return how.replace(nodata=found, nodata_is_stated=False)


def settings(
    ndim: int,
    interp: Names | None,
    boundary: Names | None,
    fill: Fill,
    device: str | None,
    options: Mapping[str, Any],
    *,
    x_first: bool = False,
    antialias: bool | None = None,
    nodata: Nodata = None,
    is_filter: bool = False,
) -> Settings:
    """Values for each axis come in the array's order, unless `x_first`."""
    if antialias is not None:
        refuse_gradients(antialias, "antialias")
        antialias = bool(antialias)
    if (
        (interp is None or isinstance(interp, str))
        and (boundary is None or isinstance(boundary, str))
        and (fill is None or (type(fill) is int and not fill))
        and device is None
        and not options
    ):
        how = _usual(interp, boundary, fill, antialias, is_filter)
    else:
        refuse_unknown(options, InterpOptions)
        given = {"interp": interp, "boundary": boundary, "antialias": antialias, **options}
        how = _read(ndim, given, fill, device, x_first, is_filter)
    return how if nodata is None else _with_nodata(how, nodata)
