"""Turning what users pass into plain values, with errors that name the argument."""

import datetime
import difflib
import inspect
import operator
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _units
from ._frameworks import NUMPY, framework_of, refuse_gradients

T = TypeVar("T")

_TIMES = np.datetime64, np.timedelta64, datetime.date, datetime.timedelta
_QUANTITY = re.compile(r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)?\s*(\S*)\s*")


class DropInError(ValueError, RuntimeError):
    """A wrong argument. It is a RuntimeError too, since SciPy and SimpleITK raise that."""


class CountError(ValueError):
    """An argument has another number of values than there are axes."""

    count = 0


def warn(message: str) -> None:
    """Warns at the line that called into the package."""
    level, frame = 1, inspect.currentframe()
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == "voxwarp":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


def choice(value: Any, name: str, table: Mapping[str, T]) -> T:
    if isinstance(value, str) and value in table:
        return table[value]
    close = difflib.get_close_matches(str(value).lower(), table, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(table)}"
    raise (ValueError if isinstance(value, str) else TypeError)(
        f"{name}={value!r} is unknown; {advice}"
    )


def refuse_times(values: Any, name: str) -> None:
    """As a number, a NumPy time is a count of its own unit, which may be days or nanoseconds."""
    kind = values.dtype.kind
    if kind in "mM" or (kind == "O" and any(isinstance(each, _TIMES) for each in values.flat)):
        raise TypeError(
            f"{name} holds times (datetime64 or timedelta64), but must hold numbers; give all "
            "times in one unit, such as (times - start) / numpy.timedelta64(1, 's')"
        )


def number(value: Any, name: str) -> float:
    if type(value) is int or isinstance(value, float):
        return float(value)
    refuse_gradients(value, name)
    if isinstance(value, np.generic | np.ndarray):
        refuse_times(value, name)
    try:
        if not isinstance(value, str | bytes):
            return float(value.item() if isinstance(value, np.ndarray) else value)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{name} must be a number, not {value!r}")


def positive(value: Any, name: str) -> float:
    found = number(value, name)
    if not 0 < found < np.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}")
    return found


def not_negative(value: Any, name: str) -> float:
    found = number(value, name)
    if not 0 <= found < np.inf:
        raise ValueError(f"{name} must be finite, and 0 or more, not {value!r}")
    return found


def negative(value: Any, name: str) -> float:
    found = number(value, name)
    if not found < 0:
        raise ValueError(f"{name} must be below 0, not {value!r}")
    return found


def integer(value: Any, name: str, least: int = 0, most: int = (1 << 62) - 1) -> int:
    try:
        found = operator.index(value)
    except TypeError:
        refuse_gradients(value, name)
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= found <= most:
        bound = f"at least {least}" if found < least else "smaller"
        raise ValueError(f"{name} must be {bound}, not {found}")
    return found


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_):
        refuse_gradients(value, name)
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def count(value: Any, name: str) -> int:
    return integer(value, name, least=1)


def axis(value: Any, name: str, ndim: int) -> int:
    found = integer(value, name, least=-ndim)
    if found >= ndim:
        raise ValueError(f"{name} is {found}, but the array has {ndim} axes")
    return found % ndim


def axes(value: Any, name: str, ndim: int) -> tuple[int, ...]:
    """None, one axis or several, in rising order."""
    if value is None:
        return ()
    if isinstance(value, str) or not (isinstance(value, Sequence) or getattr(value, "shape", None)):
        return (axis(value, name, ndim),)
    found = sorted([axis(each, name, ndim) for each in value])
    if len(set(found)) < len(found):
        raise ValueError(f"{name}={value!r} names an axis twice")
    return tuple(found)


def per_axis(value: Any, name: str, ndim: int, read: Callable[[Any, str], T]) -> tuple[T, ...]:
    """One value for each axis, or one for all."""
    if type(value) is int or isinstance(value, float):
        return (read(value, name),) * ndim
    if type(value) not in (tuple, list):
        refuse_gradients(value, name)
        if isinstance(value, np.generic | np.ndarray):
            refuse_times(value, name)
        if hasattr(value, "tolist"):
            value = value.tolist()
        elif hasattr(value, "__next__"):
            value = list(value)
        if isinstance(value, str) or not hasattr(value, "__len__"):
            return (read(value, name),) * ndim
    if len(value) != ndim:
        error = CountError(f"{name} has {len(value)} values, but there are {ndim} axes")
        error.count = len(value)
        raise error
    return tuple(map(read, value, (name,) * ndim))


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [each if type(each) in (int, float) else _on_host(each) for each in value]
    return value if framework_of(value) is NUMPY else value.tolist()


def numbers(value: Any, name: str) -> NDArray[np.float64]:
    """A small array, such as a matrix, from wherever it is."""
    if type(value) is np.ndarray and value.dtype.kind == "f":
        return value.astype(np.float64, copy=False)
    refuse_gradients(value, name)
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise ValueError(f"{name} cannot have masked values; pass {name}.filled(value)")
    try:
        found = np.asarray(_on_host(value))
    except (AttributeError, TypeError, ValueError):
        found = np.asarray(None)
    refuse_times(found, name)
    if found.dtype.kind in "biuf" or all(isinstance(each, Real) for each in found.flat):
        return found.astype(np.float64)
    raise TypeError(f"{name} must be an array of numbers, not {value!r}")


def affine_rows(matrix: NDArray[np.float64], ndim: int) -> list[list[float]] | None:
    """The rows of [M | t], less a last one of 0, ..., 0, 1. None for any other shape."""
    if matrix.shape not in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        return None
    rows: list[list[float]] = matrix.tolist()
    if len(rows) > ndim and rows.pop() != [0] * ndim + [1]:
        raise ValueError(f"the last row of matrix must be {[0] * ndim + [1]}, not {matrix[ndim]}")
    return rows


def _quantity(text: str, name: str, size_of: Callable[[str], float | None], units: str) -> float:
    match = _QUANTITY.fullmatch(text)
    try:
        if match and (size := size_of(match[2])):
            return float(match[1] or 1) * size
    except ValueError:
        pass
    raise ValueError(f"{name}={text!r} must be a number and {units}")


def millimetres(text: Any, name: str) -> float:
    """A unit such as "um", or a length such as "0.5um"."""
    return _quantity(str(text), name, _units.in_mm, "a unit of length, such as nm, um, mm, cm or m")


def length_in(
    unit_mm: float, read: Callable[[Any, str], float] = number
) -> Callable[[Any, str], float]:
    """Reads lengths in that unit (0 if unknown), which may also be text that names another."""

    def read_length(value: Any, name: str) -> float:
        if not isinstance(value, str):
            return read(value, name)
        named = _QUANTITY.fullmatch(value)
        if not unit_mm and not (named and _units.in_mm(named[2]) == 1):
            raise ValueError(f"{name}={value!r} names a unit, but the image has none; set its unit")
        return read(millimetres(value, name) / (unit_mm or 1), name)

    return read_length


def byte_count(value: Any, name: str) -> int:
    """Bytes, or text such as "512M"."""
    if isinstance(value, str):
        units = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
        text = value.upper().removesuffix("B").removesuffix("I")
        value = int(_quantity(text, name, units.get, "one of K, M, G, T"))
    return count(value, name)
