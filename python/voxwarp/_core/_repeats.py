"""Repeating a call without checking its arguments and building its job again.

On a small array those take longer than the work. So a `repeatable` function is recorded as it runs:
its call of the library, the array that it allocates, and what makes that array its result. Later
arguments of the same description replay the recording on their own arrays.

A recording is kept only if it accounts for the whole call: the library was called once, on the
arguments' own memory, and the function returned what came of that. Code that depends on anything
but the description, such as a file or an array's values, must go through `ask` or call `abandon`.
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np

from .. import _native
from . import _checks
from ._frameworks import (
    Array,
    Framework,
    NeedsGradientsError,
    framework_of,
    plain_framework,
    span_of,
    type_name,
)

if TYPE_CHECKING:
    from .._native import Memory, Place, Steps

P = ParamSpec("P")
T = TypeVar("T")

# From a function's varying arguments to an index matrix or a transform, or to None if the recording
# does not suit them.
Positions: TypeAlias = Callable[..., "tuple[tuple[float, ...] | None, Steps | None] | None"]

MISSES_INPUT = (
    "the output misses the input entirely, so every voxel is the fill value; "
    "check the origin, the units and the transform"
)
MOST_RECORDINGS = 256  # of each function
_LONGEST_LIST = 16  # a longer one holds data, and not an option
_OWN_DESCRIPTIONS = frozenset([int, str, type(None)])  # no value of another type equals these


class Operands(NamedTuple):
    """The memory that a call of the library reads and writes."""

    source: Memory | None
    mask: Memory | None
    points: Memory | None
    target: Memory


class _UnrepeatableError(Exception):
    """An argument has no description."""


class _Arguments:
    """The arrays among a call's arguments, in the order in which they were described."""

    __slots__ = "arrays", "in_images", "places"

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.places: list[Place | None] = []
        self.in_images: tuple[int, ...] = ()  # an image may be given for its grid alone

    def describe(self, value: Any) -> Any:
        """All about a value but the address and the content of an array. Descriptions hold no array
        and never change, and they tell 1 from 1.0 and True, and 0.0 from -0.0."""
        kind: Any = type(value)
        if framework := plain_framework(kind):
            if not (found := framework.describe(value)):
                raise _UnrepeatableError
            self.arrays.append(value)
            self.places.append(found[1])
            return found[0]
        if kind is float:
            return kind, value.hex()
        if isinstance(value, tuple | list) and len(value) <= _LONGEST_LIST:
            return kind, *[v if type(v) in _OWN_DESCRIPTIONS else self.describe(v) for v in value]
        if hasattr(kind, "_description"):
            rest, array = value._description()
            if rest is None:
                raise _UnrepeatableError
            self.in_images += (len(self.arrays),) * (array is not None)
            return kind, rest, self.describe(array)
        if isinstance(value, np.number | np.bool_):
            return kind, value.tobytes()
        if kind in (bool, type, type(None)) or isinstance(value, np.dtype) or _is_torch_dtype(kind):
            return kind, value
        raise _UnrepeatableError


def _is_torch_dtype(kind: type) -> bool:
    return kind.__name__ == "dtype" and kind.__module__ == "torch"


class _Recorder:
    """What a call that is under way has done. Unlike a recording, it holds arrays."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self.calls: list[tuple[object, Operands, bool]] = []
        self.like: Array | None = None  # whose kind and device the output has, unless it is `out`
        self.output: Array | None = None
        self.result: Any = None
        self.finishes: list[Callable[[Any], Any]] = []
        self.questions: list[tuple[Callable[[Array], Any], Array, Any]] = []
        self.positions: Positions | None = None


_recorder: ContextVar[_Recorder | None] = ContextVar("recorder", default=None)


def abandon() -> None:
    """Keeps the call that is under way from being repeated."""
    if recorder := _recorder.get():
        recorder.is_abandoned = True


def ask(question: Callable[[Array], T], array: Array) -> T:
    """Looks at an array's values. A replay asks again, and goes on only given the same answer."""
    answer = question(array)
    if recorder := _recorder.get():
        recorder.questions.append((question, array, answer))
    return answer


def note_positions(positions: Positions) -> None:
    """Says what becomes of the function's varying arguments. `positions` must hold no array."""
    if recorder := _recorder.get():
        recorder.positions = positions


def note_output(output: Array, like: Array | None) -> None:
    """Names the array that the library writes: a new one of the kind of `like`, or else `out`."""
    if recorder := _recorder.get():
        recorder.output = recorder.result = output
        recorder.like = like


def finish(function: Callable[[Any], T], result: Any) -> T:
    """Takes the output a step towards what the call returns. `function` must hold no array."""
    finished = function(result)
    if (recorder := _recorder.get()) and result is recorder.result:
        recorder.finishes.append(function)
        recorder.result = finished
    return finished


def run(call: object, operands: Operands, warns_of_missing: bool = False) -> None:
    """Makes a call of the library."""
    if (recorder := _recorder.get()) and len(recorder.calls) < 2:
        recorder.calls.append((call, operands, warns_of_missing))
    _warn(*_native.run(call), warns_of_missing)


def _warn(missed: bool, fallback: str | None, warns_of_missing: bool) -> None:
    if fallback:
        _checks.warn(fallback)
    if missed and warns_of_missing:
        _checks.warn(MISSES_INPUT)


class _Recording:
    """Arrays are known by their number among the arguments' arrays, which a new output follows."""

    def __init__(self, recorder: _Recorder, given: _Arguments) -> None:
        """Raises ValueError if the recorder does not account for the whole call."""
        ((self.call, operands, self.warns_of_missing),) = recorder.calls
        self.positions, self.finishes = recorder.positions, recorder.finishes
        output, like = recorder.output, recorder.like
        assert output is not None
        self.framework: Framework = framework_of(output)
        self.is_transposed = type(output) is np.ndarray and output.flags.fnc
        self.shape = tuple(output.shape)[:: -1 if self.is_transposed else 1]
        self.dtype = type_name(output.dtype, "dtype")

        addresses = [place and place[0] for place in given.places]
        if len(set(addresses)) < len(addresses):
            raise ValueError("two arguments begin at one address")

        def number_of(array: Array) -> int:
            return addresses.index(framework_of(array).place(array)[0])

        self.like = None if like is None else number_of(like)
        self.questions = [(q, number_of(array), answer) for q, array, answer in recorder.questions]
        if like is not None:
            addresses.append(operands.target[0])
        numbers = [-1 if each is None else addresses.index(each[0]) for each in operands]
        if set(range(len(given.arrays))).difference(numbers, given.in_images):
            raise ValueError("an array was read for its values, as a list would be")
        source, _, points, self.target = numbers
        if any(n >= 0 and type_name(given.arrays[n].dtype, "") == "bool" for n in (source, points)):
            raise ValueError("a bool array's bytes decide whether it is copied")
        self.select_places = operator.itemgetter(*numbers)
        # The distances from each input at which `out` overlaps it.
        self.overlaps = []
        if like is None:
            low, high = span_of(operands.target)
            for number, memory in zip(numbers, operands[:-1], strict=False):
                if memory:
                    start, end = span_of(memory)
                    self.overlaps.append((number, range(start - high + 1, end - low)))

    def replay(self, given: _Arguments, varying: Sequence[Any]) -> Any:
        """The call's result, or None if the recording does not suit these arguments after all."""
        arrays, places, framework = given.arrays, given.places, self.framework
        try:
            positions = self.positions(*varying) if self.positions else ()
        except NeedsGradientsError:
            return None  # the function itself decides what becomes of those
        if positions is None:
            return None
        for question, number, answer in self.questions:
            if question(arrays[number]) != answer:
                return None
        if self.like is None:
            result = arrays[self.target]
            if (
                self._overlaps(places)
                or _has_warps(*positions)
                or not framework.can_write_into(result)
            ):
                return None
        else:
            result = framework.empty(arrays[self.like], self.shape, self.dtype)
            result = result.T if self.is_transposed else result
            places.append(framework.place(result))
        places.append(None)  # for the operands that the call lacks
        missed, fallback = _native.run(self.call, self.select_places(places), *positions)
        if missed or fallback:
            _warn(missed, fallback, self.warns_of_missing)
        for function in self.finishes:
            result = function(result)
        return result

    def _overlaps(self, places: Sequence[Any]) -> bool:
        out = places[self.target][0]
        return any(out - places[number][0] in distances for number, distances in self.overlaps)


def _has_warps(index_matrix: Any = None, steps: Steps | None = None) -> bool:
    """A recording does not know where those lie, so `out` could overlap one."""
    return any(step[0] != "matrix" for step in steps or ())


def _is_worth_recording(calls: int) -> bool:
    """Recording takes half as long as a small call, which is lost on arguments that never recur or
    cannot be replayed. So it is tried on the 2nd, 4th, 8th... call with the same description."""
    return calls > 1 and calls.bit_count() == 1


def _put(table: dict[Hashable, T], key: Hashable, value: T) -> None:
    """Each step on a dict is atomic, so it needs no lock that a fork could leave taken."""
    if len(table) >= MOST_RECORDINGS:
        table.clear()
    table[key] = value


def repeatable(*varying: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Has a function replay its earlier calls. The `varying` arguments, such as a matrix, are no
    part of a description: a replay hands them to the function given to `note_positions`."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        recordings: dict[Hashable, _Recording] = {}
        unrecorded: dict[Hashable, int] = {}  # the number of calls with each description
        names = list(inspect.signature(function).parameters) if varying else []
        # The place among the varying arguments, by an argument's name and by its position.
        slots: Mapping[Any, int] = {
            key: i for i, name in enumerate(varying) for key in (name, names.index(name))
        }

        def record(key: Hashable, given: _Arguments, call: Callable[[], T]) -> T:
            token = _recorder.set(recorder := _Recorder())
            try:
                result = call()
            finally:
                _recorder.reset(token)
            if recorder.is_abandoned or result is not recorder.result:
                return result
            try:
                recording = _Recording(recorder, given)
            except ValueError:
                return result
            _put(recordings, key, recording)
            unrecorded.pop(key, None)
            return result

        @functools.wraps(function)
        def repeat(*args: P.args, **kwargs: P.kwargs) -> T:
            given = _Arguments()
            values: list[Any] = [None] * len(varying)
            parts: list[Any] = [len(args), len(kwargs), *kwargs]
            try:
                for name, value in (*enumerate(args), *kwargs.items()):
                    if name in slots:
                        values[slots[name]] = value
                    else:
                        is_own = type(value) in _OWN_DESCRIPTIONS
                        parts.append(value if is_own else given.describe(value))
            except (_UnrepeatableError, RecursionError):
                parts.clear()
            if not parts:
                return function(*args, **kwargs)
            key = tuple(parts)
            if recording := recordings.get(key):
                result: T | None = recording.replay(given, values)
                if result is not None:
                    return result
                recordings.pop(key, None)
            _put(unrecorded, key, calls := unrecorded.get(key, 0) + 1)
            if not _is_worth_recording(calls):
                return function(*args, **kwargs)
            return record(key, given, functools.partial(function, *args, **kwargs))

        return repeat

    return decorate
