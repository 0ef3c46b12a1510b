"""SciPy's arguments and ways, in the engine's terms. ndimage.py has the functions themselves."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _checks, _engine
from .._core._checks import DropInError
from .._core._engine import Job, side_of
from .._core._frameworks import (
    NUMPY,
    Array,
    admit,
    float_range,
    framework_of,
    in_framework,
    refuse_gradients,
    type_name,
)
from .._core._names import NAMES
from .._core._settings import Settings, settings
from .._ops._arrays import index_matrix

# For each mode: what taps find beyond the array, and which positions are inside.
MODES = {
    "constant": ("mirror", "centers"),
    "grid-constant": ("constant", "auto"),
    "nearest": ("clamp", "auto"),
    "mirror": ("mirror", "auto"),
    "reflect": ("reflect", "auto"),
    "grid-mirror": ("reflect", "auto"),
    "wrap": ("mirror", "repeated"),
    "grid-wrap": ("wrap", "auto"),
}
_FEW_CHANNELS = 16


@dataclass(frozen=True)
class Spline:
    """How to interpolate."""

    order: int
    mode: str
    cval: complex = 0.0
    prefilter: bool = True

    def __post_init__(self) -> None:
        refuse_gradients(self.cval, "cval")
        if self.order not in range(6):
            raise DropInError(f"order must be from 0 to 5, not {self.order!r}")
        if not isinstance(self.mode, str) or self.mode not in MODES:
            raise DropInError(f"mode={self.mode!r} is unknown; choose from {', '.join(MODES)}")

    @property
    def smooths(self) -> bool:
        return self.order > 1 and not self.prefilter

    def settings(self, active: Sequence[bool], dtype: str) -> Settings:
        """Axes that are not `active` are left as they are."""
        boundary, domain = MODES[self.mode]
        interp = [f"bspline{int(self.order) if each else 0}" for each in active]
        # In the other modes only a coordinate that is not finite takes the fill value.
        fill = (
            self.fill_as(dtype)
            if self.mode.endswith("constant")
            else math.nan
            if "float" in dtype
            else 0
        )
        options = {"rounding": "half-away", "no_prefilter": not self.prefilter}
        how = settings(len(active), interp, boundary, fill, None, options)
        return how.replace(domain=(NAMES["domain"][domain],))

    def fill_as(self, dtype: str) -> float:
        """cval as SciPy would store it in an output of that type."""
        value = _checks.number(self.cval, "cval")
        least, most = float_range(dtype)
        if "float" in dtype:
            return math.copysign(math.inf, value) if abs(value) > most else value
        value = 0 if math.isnan(value) else min(max(value, least), most)
        return math.copysign(math.floor(abs(value) + 0.5), value)


def is_array(output: Any) -> bool:
    """SciPy's `output` is an array, a type or None, and NumPy's types have an `ndim` too."""
    return hasattr(output, "ndim") and not isinstance(output, type | np.dtype)


def as_input(array: Any, least_axes: int = 1) -> Array:
    """Any array, which may be complex."""
    array = in_framework(array, "input")
    if array.ndim < least_axes:
        raise DropInError("input must have at least one axis")
    return array


# Fills `out`, or a new array of that type, from a real array.
RealJob = Callable[[Array, Spline, str, Array | None], Array]


def produce(
    compute: RealJob, array: Array, spline: Spline, output: Any, shape: tuple[int, ...]
) -> Array:
    """Runs a job as SciPy's `output` asks, on real or complex data."""
    out = output if is_array(output) else None
    dtype = array.dtype if output is None else output if out is None else out.dtype
    if out is not None and tuple(out.shape) != shape:
        raise DropInError(f"output has the shape {tuple(out.shape)}, but the result has {shape}")
    if framework_of(array) is not NUMPY or array.dtype.kind != "c":
        return _produce_real(
            compute, admit(array, "input"), spline, type_name(dtype, "output"), out
        )

    if np.dtype(dtype).kind != "c":
        if out is not None:
            raise DropInError("output must be complex, as input is")
        _checks.warn("promoting specified output dtype to complex")
        dtype = np.promote_types(dtype, np.complex64)
    if out is None:
        out = np.empty(shape, dtype)
    elif np.may_share_memory(out, array):
        array = array.copy()
    cval = complex(spline.cval)
    for part, value in ((np.real, cval.real), (np.imag, cval.imag)):
        produce(compute, part(array), replace(spline, cval=value), part(out), shape)
    return out


def _produce_real(
    compute: RealJob, array: Array, spline: Spline, dtype: str, out: Array | None
) -> Array:
    blends_cval = spline.mode == "grid-constant" and spline.order > 0
    if not blends_cval or "float" in dtype or spline.fill_as(dtype) == spline.cval:
        return compute(array, spline, dtype, out)
    # The engine takes only a fill value that the output can hold.
    exact = compute(array, spline, framework_of(array).widest_float(), None)
    identity = IndexMap(np.eye(exact.ndim), (0.0,) * exact.ndim, tuple(exact.shape))
    return identity.apply(exact, Spline(0, "nearest"), dtype, out)


def batch_axes(shape: Sequence[int], untouched: Sequence[int]) -> tuple[int, ...]:
    """Of the axes that a job leaves alone, those to keep out of the engine's three: a short last
    one, such as RGB, and as many others as need be."""
    last = len(shape) - 1
    batch = [last] if last > 0 and last in untouched and shape[last] <= _FEW_CHANNELS else []
    batch += [a for a in untouched if a not in batch][: max(len(shape) - len(batch) - 3, 0)]
    return tuple(sorted(batch))


@dataclass(frozen=True)
class IndexMap:
    """The input index is `matrix @ output index + offset`, for an output of that shape."""

    matrix: NDArray[np.float64]
    offset: tuple[float, ...]
    shape: tuple[int, ...]
    fixed: tuple[int, ...] = ()  # axes that are not even smoothed

    def apply(self, array: Array, spline: Spline, dtype: str, out: Array | None) -> Array:
        if array.ndim != len(self.shape):
            return self._apply_squared(array, spline, dtype, out)
        untouched = [
            a
            for a in range(array.ndim)
            if a in self.fixed or (not spline.smooths and self._leaves(a, array))
        ]
        batch = batch_axes(array.shape, untouched)
        axes = [a for a in range(array.ndim) if a not in batch]
        if len(axes) > 3:
            return self._apply_in_passes(array, spline, dtype, out)
        side = side_of(array.ndim, batch)
        matrix = self.matrix[np.ix_(axes, axes)] if batch else self.matrix
        rows = index_matrix(
            [[*r, self.offset[a]] for r, a in zip(matrix.tolist(), axes, strict=True)]
        )
        how = spline.settings([a not in untouched for a in axes], dtype)
        job = Job(_engine.RESAMPLE, how, side, side, self.shape, rows, warns_of_missing=False)
        return _engine.run(job, array, dtype, out)

    def _leaves(self, axis: int, array: Array) -> bool:
        if (
            self.matrix[axis, axis] != 1
            or self.offset[axis]
            or self.shape[axis] != array.shape[axis]
        ):
            return False
        return bool(
            np.count_nonzero(self.matrix[axis]) == np.count_nonzero(self.matrix[:, axis]) == 1
        )

    def _apply_squared(self, array: Array, spline: Spline, dtype: str, out: Array | None) -> Array:
        """Gives whichever of the two has fewer axes some more, of length 1."""
        more_in, more_out = (max(n - m, 0) for n, m in (self.matrix.shape[::-1], self.matrix.shape))
        matrix = np.pad(self.matrix, ((more_in, 0), (more_out, 0)))
        square = IndexMap(
            matrix,
            (0.0,) * more_in + self.offset,
            (1,) * more_out + self.shape,
            tuple(range(more_in)),
        )
        if len(matrix) > 3:
            raise NotImplementedError("voxwarp maps between different numbers of axes only up to 3")
        result = square.apply(
            array[(None,) * more_in],
            spline,
            dtype,
            None if out is None else out[(None,) * more_out],
        )
        return result.reshape(self.shape) if out is None else out

    def _apply_in_passes(
        self, array: Array, spline: Spline, dtype: str, out: Array | None
    ) -> Array:
        """Does the last three axes that are left, and then the others."""
        scales = np.diag(self.matrix)
        if np.count_nonzero(self.matrix) > np.count_nonzero(scales):
            raise NotImplementedError("voxwarp mixes at most 3 axes in one transform")
        todo = [a for a in range(array.ndim) if a not in self.fixed]
        now = [a in todo[-3:] for a in range(array.ndim)]
        shape = tuple(np.where(now, self.shape, array.shape).tolist())
        first = IndexMap(
            self.matrix, self.offset, shape, tuple(a for a in range(array.ndim) if not now[a])
        )
        picks = spline.order == 0 and type_name(array.dtype, "input") == dtype
        halfway = first.with_fixed_axes().apply(
            array, spline, dtype if picks else framework_of(array).widest_float(), None
        )
        rest = replace(self, fixed=(*self.fixed, *todo[-3:]))
        return rest.with_fixed_axes().apply(halfway, spline, dtype, out)

    def with_fixed_axes(self) -> IndexMap:
        """The same diagonal map, but the identity on its fixed axes."""
        fixed = np.isin(np.arange(len(self.shape)), self.fixed)
        scales, offset = np.where(fixed, 1, np.diag(self.matrix)), np.where(fixed, 0, self.offset)
        return replace(self, matrix=np.diag(scales), offset=tuple(offset.tolist()))
