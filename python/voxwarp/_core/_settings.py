"""The options that every operation takes, as the C library's numbers."""

import functools
import itertools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

from .. import _native
from . import _checks
from ._metadata import ValueKind

_BLENDS, _VOTES = 1, 2  # vw_interp_trait
_TRAITS = dict(
    itertools.takewhile(lambda each: each[0], map(_native.describe_interp, range(1, 256)))
)
INTERPS = {str(name): code for code, name in enumerate(_TRAITS, 1)}
_UNBLENDED = {0, *[code for name, code in INTERPS.items() if not _TRAITS[name] & _BLENDS]}
VOTES = {code for name, code in INTERPS.items() if _TRAITS[name] & _VOTES}
BOUNDARIES = {"fill": 1, "clamp": 2, "mirror": 3, "reflect": 4, "wrap": 5, "constant": 6}
FILTER_BOUNDARIES = {name: code for name, code in BOUNDARIES.items() if name != "fill"} | {
    "crop": 7
}
DOMAINS = {"auto": 0, "faces": 1, "centers": 2, "repeated": 3}
PRECISIONS = {"single": 1, "double": 2, "texture": 3}
ROUNDINGS = {"nearest": 0, "truncate": 1, "half-away": 2}
TIES = {"nearest": 2, "smallest": 3}
ALIGNMENTS = {"faces": 0, "centers": 1, "origin": 2}
GRADIENT, MEAN, GAUSSIAN, SHRINK = range(1, 5)
FILTER_NAMES = {GRADIENT: "gradient", MEAN: "mean", GAUSSIAN: "gaussian", SHRINK: "shrink"}

T = TypeVar("T")
Names = str | Sequence[str]
Fill = float | Literal["min"] | None
Nodata = float | Literal["none"] | None


class RunOptions(TypedDict, total=False):
    """The less usual options. docs/python.md says what each means."""

    precision: str | None
    rounding: str
    threads: int | None
    max_memory: int | str | None
    max_device_memory: int | str | None


class SmoothOptions(RunOptions, total=False):
    """And those of the filters that take missing data."""

    min_weight: float | None
    labels: bool | None
    alpha: bool | None
    ties: str | None


class InterpOptions(SmoothOptions, total=False):
    """And those of the operations that interpolate."""

    no_prefilter: bool
    kernel_radius: int | None
    kernel_sigma: float | Sequence[float] | None
    kernel_alpha: float | None
    kernel_a: float | None
    clip: bool
    extrapolate: bool


class Kernel(NamedTuple):
    """What few calls set, in the order that _native reads it. 0 is the library's default."""

    kernel_radius: int = 0
    kernel_sigma: tuple[float, ...] = (0, 0, 0)
    kernel_alpha: float = 0
    unnormalized: bool = False
    antialias: bool = False
    clip: bool = False
    extrapolate: bool = False
    argmax: bool = False
    score_type: int = 0
    label_rule: int = 0
    kernel_a: float = 0


class Filter(NamedTuple):
    """vw_filter_options, less what Settings hold, in the order that _native reads it."""

    kind: int
    stencil: int = 0
    output: int = 0
    physical: bool = False
    x_last: bool = False  # in a gradient's vector
    window: tuple[int, ...] | None = None
    sigma: tuple[float, ...] | None = None
    reduce: int = 0  # or -1, for what suits the values
    keep_remainder: bool = False


class Settings(NamedTuple):
    """In the order that _native reads them. The first three are for x, y and z."""

    interp: tuple[int, ...]
    boundary: tuple[int, ...]
    domain: tuple[int, ...]
    fill: Fill  # None suits the values, and "min" must give way to a number
    precision: int
    rounding: int
    no_prefilter: bool
    device: str | None
    threads: int
    max_memory: int
    max_device_memory: int
    kernel: Kernel | None
    nodata: float | None
    min_weight: float | None
    values: ValueKind = ValueKind.PLAIN
    is_color: bool = False
    has_alpha: bool = False
    antialiases_unasked: bool = True
    nodata_is_stated: bool = True  # it is the image's own, if that has one

    @property
    def keeps_values(self) -> bool:
        """Whether it would give labels no value that they lack."""
        return _UNBLENDED.issuperset(self.interp)

    def with_least(self, least: float) -> "Settings":
        """Given the least of the input's valid values, which is infinite if there is none."""
        return self._replace(fill=least if math.isfinite(least) else None)

    def with_kernel(self, **changes: Any) -> "Settings":
        return self._replace(kernel=(self.kernel or Kernel())._replace(**changes))


def refuse_unknown(options: Mapping[str, Any], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")


def _for_xyz(
    value: Any, name: str, read: Callable[[Any, str], T], ndim: int, x_first: bool
) -> tuple[T | int, ...]:
    values = _checks.per_axis(value, name, ndim, read)
    return (values if x_first else values[::-1]) + (0,) * (3 - ndim)


def _codes(
    names: Names | None, name: str, table: Mapping[str, int], ndim: int, x_first: bool
) -> tuple[int, ...]:
    if names is None and name == "interp":
        return 0, 0, 0
    if isinstance(names, str):
        return (_checks.choice(names, name, table),) * 3
    return _for_xyz(names, name, functools.partial(_checks.choice, table=table), ndim, x_first)


def _fill(fill: Any) -> Fill:
    if fill is None:
        return None
    return "min" if isinstance(fill, str) and fill == "min" else _checks.number(fill, "fill")


def _read(
    ndim: int,
    interp: Names | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    options: Mapping[str, Any],
    x_first: bool,
    domain: str,
    boundaries: Mapping[str, int] = BOUNDARIES,
) -> Settings:
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device must be a name such as 'cpu' or 'cuda:0', not {device!r}")
    precision = rounding = threads = max_memory = max_device_memory = 0
    kernel: dict[str, Any] = {}
    min_weight = None
    refuse_unknown(options, InterpOptions)
    for name, value in options.items():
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
            case "kernel_radius":
                kernel[name] = _checks.integer(value, name, least=1, most=(1 << 31) - 1)
            case "kernel_sigma":
                kernel[name] = _for_xyz(value, name, _checks.positive, ndim, x_first)
            case "kernel_alpha":
                kernel[name] = _checks.positive(value, name)
            case "kernel_a":
                kernel[name] = _checks.number(value, name)
                if not kernel[name]:
                    raise ValueError("kernel_a must be below 0")
            case "clip" | "extrapolate":
                kernel[name] = _checks.flag(value, name)
            case "ties":
                kernel["label_rule"] = _checks.choice(value, name, TIES)
            case "min_weight":
                min_weight = _checks.number(value, name)
    return Settings(
        _codes(interp, "interp", INTERPS, ndim, x_first),
        _codes(boundary, "boundary", boundaries, ndim, x_first),
        (DOMAINS[domain],) * 3,
        _fill(fill),
        precision,
        rounding,
        bool(options.get("no_prefilter")),
        device,
        threads,
        max_memory,
        max_device_memory,
        Kernel(**kernel) if kernel else None,
        None,
        min_weight,
    )


def _with_nodata(how: Settings, value: Any) -> Settings:
    if isinstance(value, str) and value == "none":
        return how._replace(nodata_is_stated=False)
    found = _checks.number(value, "nodata")
    if isinstance(value, numbers.Integral) and int(value) != found:
        raise ValueError(f"nodata={value} is not exact as a float64; pass mask=(a != {value})")
    return how._replace(nodata=found, nodata_is_stated=False)


def _rest_is_default(fill: Fill, device: str | None, options: Mapping[str, Any]) -> bool:
    return (fill is None or (type(fill) is int and not fill)) and not options and device is None


@functools.cache
def _usual(interp: str | None, boundary: str, fill: Fill, domain: str, unasked: bool) -> Settings:
    """Reading these anew would be a tenth of a call on a tiny array."""
    how = _read(3, interp, boundary, fill, None, {}, False, domain)
    return how._replace(antialiases_unasked=unasked)


def settings(
    ndim: int,
    interp: Names | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    options: Mapping[str, Any],
    *,
    x_first: bool = False,
    domain: str = "auto",
    antialias: bool | None = None,
    nodata: Nodata = None,
) -> Settings:
    """Values for each axis come in the array's order, unless `x_first`."""
    is_usual = (interp is None or isinstance(interp, str)) and isinstance(boundary, str)
    if is_usual and _rest_is_default(fill, device, options):
        how = _usual(interp, boundary, fill, domain, antialias is None)
    else:
        how = _read(ndim, interp, boundary, fill, device, options, x_first, domain)
        if interp is None and antialias is not None:
            how = how._replace(antialiases_unasked=False)
    if nodata is not None:
        how = _with_nodata(how, nodata)
    return how.with_kernel(antialias=True) if antialias else how


def _read_for_filter(
    ndim: int,
    boundary: Names | None,
    fill: Fill,
    device: str | None,
    options: Mapping[str, Any],
    x_first: bool,
) -> Settings:
    names = "crop" if boundary is None else boundary
    how = _read(ndim, "nearest", names, fill, device, options, x_first, "auto", FILTER_BOUNDARIES)
    return how._replace(boundary=(0, 0, 0)) if boundary is None else how


@functools.cache
def _usual_for_filter(boundary: str | None, fill: Fill) -> Settings:
    return _read_for_filter(3, boundary, fill, None, {}, False)


def filter_settings(
    ndim: int,
    boundary: Names | None,
    fill: Fill,
    device: str | None,
    options: Mapping[str, Any],
    x_first: bool,
    nodata: Nodata,
) -> Settings:
    if _rest_is_default(fill, device, options) and isinstance(boundary, str | None):
        how = _usual_for_filter(boundary, fill)
    else:
        how = _read_for_filter(ndim, boundary, fill, device, options, x_first)
    return how if nodata is None else _with_nodata(how, nodata)
