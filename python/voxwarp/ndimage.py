"""scipy.ndimage, with voxwarp's interpolation and filters: `from voxwarp import ndimage`.

The functions here have SciPy's signatures and do not need SciPy. They also take PyTorch, CuPy and
JAX arrays. Every other name is SciPy's own. docs/drop-ins.md lists the differences.
"""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._compat import _scipy_filters as _filters
from ._compat._scipy_rules import IndexMap, Spline, as_input, batch_axes, is_array, produce
from ._core import _checks, _engine
from ._core._checks import DropInError
from ._core._frameworks import Array, admit, framework_of, without_gradients
from ._ops._points import Source

_OURS = [
    "affine_transform",
    "gaussian_filter",
    "gaussian_filter1d",
    "map_coordinates",
    "rotate",
    "shift",
    "sobel",
    "spline_filter",
    "spline_filter1d",
    "uniform_filter",
    "uniform_filter1d",
    "zoom",
]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))


def __getattr__(name: str) -> Any:
    if name == "__all__":
        has_scipy = importlib.util.find_spec("scipy")
        return importlib.import_module("scipy.ndimage").__all__ if has_scipy else _OURS
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("scipy.ndimage"), name)


def _per_axis(value: Any, name: str, ndim: int) -> tuple[float, ...]:
    try:
        return _checks.per_axis(value, name, ndim, _checks.number)
    except ValueError as error:
        raise DropInError(*error.args) from None


def _transform(array: Array, mapping: IndexMap, spline: Spline, output: Any) -> Array:
    return produce(mapping.apply, array, spline, output, mapping.shape)


@without_gradients
def affine_transform(
    input: Array,
    matrix: ArrayLike,
    offset: ArrayLike = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Samples `input` at `matrix @ output index + offset`. See scipy.ndimage.affine_transform."""
    array, linear = as_input(input), _checks.numbers(matrix, "matrix")
    if output_shape is None:
        output_shape = output.shape if is_array(output) else array.shape
    shape = _checks.per_axis(output_shape, "output_shape", np.size(output_shape), _checks.integer)
    if _checks.affine_rows(linear, array.ndim):
        linear, offset = linear[: array.ndim, :-1], linear[: array.ndim, -1]
    elif linear.ndim == 1:
        linear = np.diag(linear)
    if linear.shape != (array.ndim, len(shape)) or not shape:
        raise DropInError(
            f"matrix has the shape {np.shape(matrix)}, but input has {array.ndim} axes "
            f"and the output {len(shape)}"
        )
    mapping = IndexMap(linear, _per_axis(offset, "offset", array.ndim), shape)
    return _transform(array, mapping, Spline(order, mode, cval, prefilter), output)


@without_gradients
def shift(
    input: Array,
    shift: ArrayLike,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Moves the content by `shift` voxels. See scipy.ndimage.shift."""
    array = as_input(input)
    offset = tuple([-each for each in _per_axis(shift, "shift", array.ndim)])
    mapping = IndexMap(np.eye(array.ndim), offset, tuple(array.shape))
    return _transform(array, mapping, Spline(order, mode, cval, prefilter), output)


@without_gradients
def zoom(
    input: Array,
    zoom: ArrayLike,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Multiplies the shape by `zoom`, keeping the end voxels' centres in place, or with `grid_mode`
    the outer faces. See scipy.ndimage.zoom."""
    array = as_input(input)
    factors: Any = _per_axis(zoom, "zoom", array.ndim)
    if getattr(zoom, "dtype", None) == np.float32 or (
        isinstance(zoom, list | tuple) and any(isinstance(each, np.float32) for each in zoom)
    ):
        factors = np.float32(factors)  # SciPy rounds the products in that type
    if not all(0 <= factor < math.inf for factor in factors):
        raise ValueError(f"zoom must be finite and not negative, not {zoom!r}")
    if grid_mode and mode in ("constant", "wrap"):
        _checks.warn(f"with grid_mode=True, mode='grid-{mode}' suits better than {mode!r}")
    shape = tuple([round(n * factor) for n, factor in zip(array.shape, factors, strict=True)])
    fewer = 0 if grid_mode else 1
    steps = [
        (n - fewer) / (m - fewer) if m > fewer else 1.0
        for n, m in zip(array.shape, shape, strict=True)
    ]
    offset = tuple([(step - 1) / 2 if grid_mode else 0.0 for step in steps])
    return _transform(
        array, IndexMap(np.diag(steps), offset, shape), Spline(order, mode, cval, prefilter), output
    )


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    """Exact at quarter turns."""
    quarters, rest = divmod(degrees, 90)
    turned = (
        complex(math.cos(math.radians(rest)), math.sin(math.radians(rest)))
        * (1, 1j, -1, -1j)[int(quarters) % 4]
    )
    return turned.real, turned.imag


@without_gradients
def rotate(
    input: Array,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Turns the content by `angle` degrees in the plane of `axes`. See scipy.ndimage.rotate."""
    array = as_input(input)
    plane = sorted({_checks.axis(axis, "axes", array.ndim) for axis in axes})
    if len(plane) != 2 or len(axes) != 2:
        raise ValueError(f"axes must be two different axes of input, not {axes!r}")
    if not math.isfinite(degrees := _checks.number(angle, "angle")):
        raise ValueError(f"angle must be finite, not {angle!r}")
    cosine, sine = _cosine_and_sine(degrees)
    matrix = np.eye(array.ndim)
    matrix[np.ix_(plane, plane)] = [[cosine, sine], [-sine, cosine]]
    old = np.array(array.shape)
    new = (np.abs(matrix) @ old + 0.5).astype(int) if reshape else old
    offset = (old - 1) / 2 - matrix @ (new - 1) / 2
    fixed = tuple([axis for axis in range(array.ndim) if axis not in plane])
    mapping = IndexMap(matrix, tuple(offset.tolist()), tuple(new.tolist()), fixed)
    return _transform(array, mapping, Spline(order, mode, cval, prefilter), output)


@without_gradients
def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Array:
    """Samples `input` at `coordinates`, of the shape (input's axes, ...). See
    scipy.ndimage.map_coordinates."""
    array = as_input(input)
    if isinstance(coordinates, list | tuple) and len(coordinates):
        coordinates = framework_of(coordinates[0]).module.stack(list(coordinates))
    coordinates = admit(coordinates, "coordinates")
    if coordinates.ndim < 2 or coordinates.shape[0] != array.ndim:
        raise DropInError(
            f"coordinates has the shape {tuple(coordinates.shape)}, not ({array.ndim}, n, ...)"
        )
    if array.ndim > 3:
        raise NotImplementedError(f"input has {array.ndim} axes, and voxwarp samples at most 3")
    points = framework_of(coordinates).module.moveaxis(coordinates, 0, -1)

    def compute(real: Array, spline: Spline, dtype: str, out: Array | None) -> Array:
        how = spline.settings([True] * real.ndim, dtype)
        return Source(real, _engine.side_of(real.ndim), how).sample(points, dtype, out)

    return produce(
        compute, array, Spline(order, mode, cval, prefilter), output, tuple(points.shape[:-1])
    )


# SciPy's prefilter knows three boundaries, and takes the closest for other modes.
_FILTER_MODES = {
    "nearest": "reflect",
    "constant": "mirror",
    "grid-constant": "mirror",
    "wrap": "mirror",
}


def _filter(array: Array, axes: Sequence[int], order: int, output: Any, mode: str) -> Array:
    def compute(real: Array, spline: Spline, dtype: str, out: Array | None) -> Array:
        for last in range(len(axes), 0, -3):
            now = axes[max(last - 3, 0) : last]
            batch = batch_axes(real.shape, [a for a in range(real.ndim) if a not in now])
            side = _engine.side_of(real.ndim, batch)
            how = spline.settings([a in now for a in side.spatial[::-1]], dtype)
            job = _engine.Job(_engine.COEFFICIENTS, how, side, side, tuple(real.shape))
            real = (
                _engine.run(job, real, dtype, out)
                if last <= 3
                else _engine.run(job, real, framework_of(real).widest_float())
            )
        return real

    return produce(
        compute, array, Spline(order, _FILTER_MODES.get(mode, mode)), output, tuple(array.shape)
    )


@without_gradients
def spline_filter(
    input: Array, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """The coefficients of the B-spline through `input`. See scipy.ndimage.spline_filter."""
    array = as_input(input, least_axes=0)
    if array.ndim == 0:  # a single value is its own coefficient
        out = output[None] if is_array(output) else output
        result = _filter(array[None], [0], min(order, 1), out, mode)
        return output if is_array(output) else result[0, ...]
    return _filter(array, range(array.ndim), order, output, mode)


@without_gradients
def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """The same along one axis. See scipy.ndimage.spline_filter1d."""
    array = as_input(input)
    return _filter(array, [_checks.axis(axis, "axis", array.ndim)], order, output, mode)


@without_gradients
def gaussian_filter(
    input: Array,
    sigma: ArrayLike,
    order: int | Sequence[int] = 0,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: int | Sequence[int] | None = None,
) -> Array:
    """Blurs with a Gaussian, or with its derivatives. See scipy.ndimage.gaussian_filter."""
    array = as_input(input, least_axes=0)
    along = _filters.read_axes(axes, array.ndim)
    rows = _filters.for_each(
        along, sigma=sigma, order=order, mode=mode, radius=radius, truncate=truncate
    )
    passes = [_filters.gaussian_pass(*row) for row in rows if _filters.blurs(row[1])]
    return _filters.apply(passes, array, output, cval)


@without_gradients
def gaussian_filter1d(
    input: Array,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """The same along one axis. See scipy.ndimage.gaussian_filter1d."""
    array = as_input(input)
    along = _checks.axis(axis, "axis", array.ndim)
    step = _filters.gaussian_pass(along, sigma, order, mode, radius, truncate)
    return _filters.apply([step], array, output, cval)


@without_gradients
def uniform_filter(
    input: Array,
    size: int | Sequence[int] = 3,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: int | Sequence[int] | None = None,
) -> Array:
    """The mean of a window around each voxel. See scipy.ndimage.uniform_filter."""
    array = as_input(input, least_axes=0)
    along = _filters.read_axes(axes, array.ndim)
    rows = _filters.for_each(along, size=size, mode=mode, origin=origin)
    passes = [_filters.uniform_pass(a, int(n), *rest) for a, n, *rest in rows if n > 1]
    return _filters.apply(passes, array, output, cval)


@without_gradients
def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The same along one axis. See scipy.ndimage.uniform_filter1d."""
    array = as_input(input)
    step = _filters.uniform_pass(_checks.axis(axis, "axis", array.ndim), size, mode, origin)
    return _filters.apply([step], array, output, cval)


@without_gradients
def sobel(
    input: Array,
    axis: int = -1,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
) -> Array:
    """The difference along `axis`, weighted 1, 2, 1 along the others. See scipy.ndimage.sobel."""
    array = as_input(input)
    modes = [each for _, each in _filters.for_each(range(array.ndim), mode=mode)]
    passes = _filters.sobel_passes(_checks.axis(axis, "axis", array.ndim), modes)
    return _filters.apply(passes, array, output, cval)
