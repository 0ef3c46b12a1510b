"""SciPy's filters, in the engine's terms. ndimage.py has the functions themselves.

SciPy filters one axis at a time, and stores each pass in the output's type. Floats lose nothing
that matters by that, so the engine does up to three of their axes at once. Integers are truncated
after each pass, so they go pass by pass here too.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import _checks, _engine
from .._core._checks import DropInError
from .._core._frameworks import NUMPY, Array, framework_of, needs_double, type_name
from .._core._names import NAMES
from .._core._settings import Settings, settings
from ._scipy_rules import MODES, IndexMap, Spline, batch_axes, produce

# To the filters, these modes mean what the interpolators call by the longer names.
_GRID_MODES = {"constant": "grid-constant", "wrap": "grid-wrap"}
_NEGLIGIBLE_SIGMA = 1e-15
_SLAB_VOXELS = 1 << 18  # a slab's few temporary copies stay in the cache


@dataclass(frozen=True)
class Pass:
    """A correlation along one axis, of which the first tap lies `before` voxels back."""

    axis: int
    mode: str
    before: int
    taps: int
    operation: str = ""  # the engine's filter that does this, if there is one
    sigma: float = 0.0
    weights: tuple[float, ...] = ()  # or else the taps' weights, which are even or odd


def read_axes(axes: Any, ndim: int) -> list[int]:
    """In the order given, which is that of the passes."""
    given = range(ndim) if axes is None else axes if np.iterable(axes) else [axes]
    found = [_checks.axis(axis, "axes", ndim) for axis in given]
    if len(set(found)) < len(found):
        raise ValueError(f"axes must be unique, not {axes!r}")
    return found


def for_each(axes: Sequence[int], **arguments: Any) -> list[Any]:
    """Each axis with its values of the arguments, of which a single one stands for all axes."""
    count, columns = len(axes), []
    for name, value in arguments.items():
        is_sequence = np.iterable(value) and not isinstance(value, str)
        columns.append(list(value) if is_sequence else [value] * count)
        if len(columns[-1]) != count:
            raise DropInError(f"{name} has {len(columns[-1])} values, but there are {count} axes")
    return list(zip(axes, *columns, strict=True))


def _grid_mode(mode: Any) -> str:
    return _GRID_MODES.get(Spline(0, mode).mode, mode)  # Spline refuses an unknown one


def blurs(sigma: Any) -> bool:
    return _checks.number(sigma, "sigma") > _NEGLIGIBLE_SIGMA


def gaussian_pass(
    axis: int, sigma: Any, order: Any, mode: str, radius: Any, truncate: float
) -> Pass:
    sigma, order = _checks.positive(sigma, "sigma"), _checks.integer(order, "order")
    if radius is None:
        radius = int(_checks.number(truncate, "truncate") * sigma + 0.5)
    radius = _checks.integer(radius, "radius")
    where = axis, _grid_mode(mode), radius, 2 * radius + 1
    if order == 0:
        return Pass(*where, "gaussian", sigma if radius else 0.0)
    # A Gaussian's derivatives are its products with the Hermite polynomials.
    x = np.arange(-radius, radius + 1) / sigma
    gaussian = np.exp(-0.5 * x * x)
    hermite = np.polynomial.HermiteE.basis(order)(x) / sigma**order
    return Pass(*where, weights=tuple((hermite * gaussian / gaussian.sum()).tolist()))


def uniform_pass(axis: int, size: Any, mode: str, origin: Any) -> Pass:
    if size < 1:
        raise DropInError(f"size must be at least 1, not {size!r}")
    size = _checks.count(size, "size")
    before = size // 2 + _checks.integer(origin, "origin", -(size // 2), (size - 1) // 2)
    return Pass(axis, _grid_mode(mode), before, size, "mean")


def sobel_passes(axis: int, modes: Sequence[str]) -> list[Pass]:
    order = [axis, *[a for a in range(len(modes)) if a != axis]]
    return [
        Pass(a, _grid_mode(modes[a]), 1, 3, weights=(-1, 0, 1) if a == axis else (1, 2, 1))
        for a in order
    ]


def _along(array: Array, axis: int, first: int, length: int) -> Array:
    return array[(slice(None),) * axis + (slice(first, first + length),)]


def _real_type(array: Array, dtype: str) -> str:
    """The type in which to sum. Truncation would show the errors of single precision."""
    is_single = "float" in dtype and not needs_double(dtype)
    if is_single and not needs_double(type_name(array.dtype, "input")):
        return "float32"
    return framework_of(array).widest_float()


def _between_passes(array: Array, dtype: str) -> str:
    """To SciPy, a bool is a byte."""
    return _real_type(array, dtype) if "float" in dtype else "uint8" if dtype == "bool" else dtype


def _extended(array: Array, step: Pass, cval: complex, dtype: str) -> Array:
    """With the voxels that the taps of the first and the last one find beyond the ends."""
    offset = [-float(step.before) if a == step.axis else 0.0 for a in range(array.ndim)]
    shape = [n + step.taps - 1 if a == step.axis else n for a, n in enumerate(array.shape)]
    shift = IndexMap(np.eye(array.ndim), tuple(offset), tuple(shape))
    return shift.apply(array, Spline(0, step.mode, cval), dtype, None)


def _truncating(how: Settings, dtype: str) -> Settings:
    return how if "float" in dtype else how.replace(rounding=NAMES["rounding"]["truncate"])


def _stored(values: Array, dtype: str, out: Array | None) -> Array:
    """A copy in that type, for which integers are truncated and saturate."""
    side = _engine.side_of(values.ndim, batch_axes(values.shape, range(values.ndim)))
    how = _truncating(Spline(0, "nearest").settings([False] * len(side.spatial), dtype), dtype)
    job = _engine.Job(_engine.RESAMPLE, how, side, side, tuple(values.shape))
    return _engine.run(job, values, dtype, out)


def _holds(dtype: str, cval: complex) -> bool:
    return "float" in dtype or Spline(0, "constant", cval).fill_as(dtype) == cval


@np.errstate(invalid="ignore", over="ignore")  # SciPy takes infinities without a warning
def _correlate(array: Array, step: Pass, cval: complex, dtype: str, out: Array | None) -> Array:
    """For the weights that the engine has no filter for. Opposite taps are taken together, so that
    a derivative of what is flat is exactly 0. As in SciPy, integers wrap round."""
    framework = framework_of(array)
    stays_whole = (
        framework is NUMPY
        and "int" in dtype
        and array.dtype.name == dtype
        and isinstance(step.weights[0], int)
        and _holds(dtype, cval)
    )
    extended = _extended(array, step, cval, dtype if stays_whole else _real_type(array, dtype))
    tap = functools.partial(_along, extended, step.axis, length=array.shape[step.axis])
    total = tap(step.before) * step.weights[step.before]
    for near in range(step.before):
        far = step.taps - 1 - near
        is_even = step.weights[near] == step.weights[far]
        pair = tap(far) + tap(near) if is_even else tap(far) - tap(near)
        if step.weights[far] != 1:
            pair *= step.weights[far]
        total += pair
    if "float" not in dtype and not stays_whole:
        total = framework.convert(framework.convert(total, "int64"), _between_passes(array, dtype))
    is_final = out is None and type_name(total.dtype, "output") == dtype
    return total if is_final else _stored(total, dtype, out)


def _smooth(
    array: Array, steps: Sequence[Pass], cval: complex, dtype: str, out: Array | None
) -> Array:
    """Up to three centred passes of one of the engine's filters."""
    by_axis = {step.axis: step for step in steps}
    batch = batch_axes(array.shape, [a for a in range(array.ndim) if a not in by_axis])
    side = _engine.side_of(array.ndim, batch)
    each = [by_axis.get(a, Pass(a, "nearest", 0, 1)) for a in side.spatial]
    fill = 0.0
    if any(step.mode == "grid-constant" for step in steps):
        fill = _checks.number(cval, "cval")
        if not _holds(dtype, fill):
            # The engine takes only a fill value that the output can hold.
            return _stored(_smooth(array, steps, cval, _real_type(array, dtype), None), dtype, out)
    boundary = [MODES[step.mode][0] for step in each]
    how = settings(len(each), None, boundary, fill, None, {}, x_first=True, is_filter=True)
    if steps[0].operation == "mean":
        how = how.replace(window=tuple([step.taps for step in each]))
    else:
        sigma, radius = zip(*[(step.sigma, step.before) for step in each], strict=True)
        how = how.replace(sigma=sigma, radius=radius)
        if _real_type(array, dtype) == "float64":
            how = how.replace(precision=NAMES["precision"]["double"])
    job = _engine.Job(steps[0].operation, _truncating(how, dtype), side, side, tuple(array.shape))
    return _engine.run(job, array, dtype, out)


def _is_centred(step: Pass) -> bool:
    return bool(step.operation) and step.before == step.taps // 2


def _run(
    array: Array, steps: Sequence[Pass], cval: complex, dtype: str, out: Array | None
) -> Array:
    step = steps[0]
    if _is_centred(step):
        return _smooth(array, steps, cval, dtype, out)
    if not step.operation:
        return _correlate(array, step, cval, dtype, out)
    # A window with an origin is a centred one on a longer array.
    real = _real_type(array, dtype)
    centred = Pass(step.axis, "nearest", step.taps // 2, step.taps, step.operation)
    means = _smooth(_extended(array, step, cval, real), [centred], 0, real, None)
    return _stored(_along(means, step.axis, centred.before, array.shape[step.axis]), dtype, out)


def _grouped(passes: Sequence[Pass], dtype: str) -> list[list[Pass]]:
    groups: list[list[Pass]] = []
    for step in passes:
        fuses = "float" in dtype and groups and len(groups[-1]) < 3
        if fuses and _is_centred(step) and _is_centred(groups[-1][0]):
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _slabs(shape: Sequence[int], steps: Sequence[Pass]) -> list[tuple[slice, ...]]:
    """Cuts an array across an axis that the passes leave alone, if there is one."""
    free = [a for a, n in enumerate(shape) if n > 1 and all(a != step.axis for step in steps)]
    if not free:
        return [()]
    axis = free[0]
    thickness = max(_SLAB_VOXELS * shape[axis] // math.prod(shape), 1)
    firsts = range(0, shape[axis], thickness)
    return [(slice(None),) * axis + (slice(first, first + thickness),) for first in firsts]


def _in_place(groups: Sequence[Sequence[Pass]], array: Array, cval: complex, result: Array) -> None:
    """Every pass but the first overwrites the result, so only a slab is ever held twice."""
    for steps in groups:
        is_direct = array is not result and _is_centred(steps[0])
        for slab in [()] if is_direct else _slabs(array.shape, steps):
            _run(array[slab], steps, cval, result.dtype.name, result[slab])
        array = result


def _in_passes(
    passes: Sequence[Pass], array: Array, cval: complex, dtype: str, out: Array | None
) -> Array:
    if not passes:
        return _stored(array, dtype, out)
    groups = _grouped(passes, dtype)
    if framework_of(array) is NUMPY and dtype != "float16":
        write = functools.partial(_in_place, groups, array, cval)
        return _engine.deliver(write, array, array.shape, dtype, out, [array])
    for steps in groups[:-1]:
        array = _run(array, steps, cval, _between_passes(array, dtype), None)
    return _run(array, groups[-1], cval, dtype, out)


def apply(passes: Sequence[Pass], array: Array, output: Any, cval: complex) -> Array:
    def compute(real: Array, spline: Spline, dtype: str, out: Array | None) -> Array:
        if real.ndim == 0:  # the engine needs an axis
            result = compute(real[None], spline, dtype, None if out is None else out[None])
            return result[0, ...] if out is None else out
        if 0 in real.shape:
            return framework_of(real).empty(real, real.shape, dtype) if out is None else out
        return _in_passes(passes, real, spline.cval, dtype, out)

    return produce(compute, array, Spline(0, "nearest", cval), output, tuple(array.shape))
