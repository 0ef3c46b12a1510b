"""The options of an operator, as plain values that a compiled or exported graph can hold."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from .. import _native
from .._core import _checks
from .._core._names import INTERPS
from .._core._settings import VOTES, Names, settings

_VOTES = tuple(name for name, code in INTERPS.items() if code in VOTES)


class WarpOptions(TypedDict, total=False):
    """The less usual options of `warp` and `splat`. docs/python.md says what each means."""

    no_prefilter: bool
    kernel_radius: int | None
    kernel_sigma: float | Sequence[float] | None
    kernel_alpha: float | None
    kernel_a: float | None
    precision: str | None
    rounding: str
    ties: str | None


class Sampling(NamedTuple):
    """How to interpolate. Where each axis has its own name, commas join them."""

    interp: str | None
    boundary: str | None = None
    fill: float = 0.0
    antialias: bool | None = False
    no_prefilter: bool | None = None
    kernel_radius: int | None = None
    kernel_sigma: tuple[float, ...] | None = None
    kernel_alpha: float | None = None
    kernel_a: float | None = None
    precision: str | None = None
    rounding: str | None = None
    ties: str | None = None


SAMPLING_SCHEMA = (
    "str? interp, str? boundary, float fill, bool? antialias, bool? no_prefilter, "
    "int? kernel_radius, float[]? kernel_sigma, float? kernel_alpha, float? kernel_a, "
    "str? precision, str? rounding, str? ties"
)
OPTION_NAMES = tuple(WarpOptions.__annotations__)


def _name(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a name, or one for each axis, not {value!r}")
    return value


def _joined(names: Names | None, name: str, ndim: int) -> str | None:
    if names is None or isinstance(names, str):
        return names
    return ",".join(_checks.per_axis(names, name, ndim, _name))


def _split(names: str | None) -> Names | None:
    return names.split(",") if names and "," in names else names


def sampling_of(
    ndim: int, interp: Names | None, boundary: Names, fill: float, options: Mapping[str, Any]
) -> Sampling:
    """Makes a user's options hashable. `library_options` checks them."""
    names = _joined(interp, "interp", ndim), _joined(boundary, "boundary", ndim)
    fill = _checks.number(fill, "fill")
    if not options:
        return Sampling(*names, fill)
    for name in options:
        if name not in OPTION_NAMES:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
    given = dict(options)
    if (sigma := given.get("kernel_sigma")) is not None:
        given["kernel_sigma"] = _checks.per_axis(sigma, "kernel_sigma", ndim, _checks.number)
    for name in ("kernel_alpha", "kernel_a"):
        if given.get(name) is not None:
            given[name] = _checks.number(given[name], name)
    return Sampling(*names, fill, False, **given)


def is_vote(sampling: Sampling) -> bool:
    return sampling.interp is not None and sampling.interp.partition(",")[0] in _VOTES


@functools.lru_cache(maxsize=256)
def library_options(sampling: Sampling, ndim: int) -> object:
    options: dict[str, Any] = sampling._asdict()
    interp, boundary = _split(options.pop("interp")), _split(options.pop("boundary"))
    fill, antialias = options.pop("fill"), options.pop("antialias")
    how = settings(ndim, interp, boundary, fill, None, options, antialias=antialias)
    # The kind of the values only chooses an interpolator, and PyTorch's rules take none.
    return _native.batch_options(how.replace(values=None) if interp else how)
