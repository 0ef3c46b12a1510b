"""Values at the user's own points: once, or again and again through a Sampler."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._core import _checks, _missing, _repeats
from .._core._engine import Side
from .._core._frameworks import (
    NUMPY,
    Array,
    framework_of,
    needs_double,
    on_host,
    refuse_gradients,
    type_name,
)
from .._core._image import Image
from .._core._metadata import ValueKind
from .._core._names import PRECISIONS
from .._core._repeats import Operands, repeatable
from .._core._settings import VOTES, Fill, InterpOptions, Names, Nodata, settings
from .._core._spatial import Axes, channel_advice
from .._io._files import FileOptions, take_read_options
from . import _values
from ._gradients import differentiable
from ._input import Input
from ._points import Source, admit_points
from ._transform import Ends, TransformLike, chain_of, header_of, steps_of

if TYPE_CHECKING:
    from .._native import Query, Steps

_Evaluate = Callable[[Array, bool, Any], Any]


def _nodes(axes: Any, side: Side, sizes: Sequence[int]) -> list[bytes]:
    """The nodes along each axis of a rectilinear grid, in the order given."""
    if not hasattr(axes, "__len__") or isinstance(axes, str):
        raise TypeError(f"axes must be a list of the nodes along each axis, not {axes!r}")
    refuse_gradients(axes, "axes")
    if len(sizes) == 1 and len(axes) and np.ndim(axes[0]) == 0:
        axes = [axes]
    if len(axes) != len(sizes):
        raise ValueError(
            f"axes has {len(axes)} members, but there are {len(sizes)} spatial axes"
            + channel_advice(side, len(axes))
        )
    vectors = [_checks.numbers(each, f"axes[{i}]") for i, each in enumerate(axes)]
    for i, (vector, size) in enumerate(zip(vectors, sizes, strict=True)):
        if vector.shape != (size,):
            raise ValueError(
                f"axes[{i}] has the shape {vector.shape}, but that axis has {size} voxels"
            )
    return [vector.tobytes() for vector in vectors]


def _is_data_array(a: Any) -> bool:
    module = sys.modules.get("xarray")
    return module is not None and isinstance(a, module.DataArray)


def _coordinates_of(a: Any, side: Side) -> list[ArrayLike] | None:
    """Those of a DataArray's spatial dimensions, or None if it has none. As in xarray, a dimension
    without coordinates counts its indices."""
    names = [a.dims[axis] for axis in sorted(side.spatial)]
    if not any(name in a.coords for name in names):
        return None
    return [_checks.numbers(a[name].values, f"the coordinate {name!r}") for name in names]


def _linear_steps(transform: Any, image: Image) -> Steps | None:
    chain = chain_of(transform, "transform", image.ndim, Ends(header_of(image, "a")))
    if not all(each.is_linear for each in chain):
        raise ValueError("transform must be linear here; for a warp, sample at transform(points)")
    return steps_of(chain) or None


def _source(
    a: Any,
    *,
    axes: Sequence[ArrayLike] | None,
    nodata: Nodata,
    mask: Image | Array | None,
    index: bool,
    transform: Any,
    interp: Names | None,
    boundary: Names,
    fill: Fill,
    device: str | None,
    channel_axis: Axes,
    options: Mapping[str, Any],
    gradient: bool = False,
    reading: Mapping[str, Any] | None = None,
) -> Source:
    is_data_array = _is_data_array(a)
    taken = Input(a.data if is_data_array else a, channel_axis, reading=reading).computed()
    ndim, x_first = taken.ndim, taken.image is not None
    how = settings(ndim, interp, boundary, fill, device, options, x_first=x_first, nodata=nodata)
    _values.apply_palette(taken, options, gradient or not how.keeps_values)
    array, side, layout = taken.array, taken.side, taken.image.layout if taken.image else None
    if gradient and options.get("alpha") is None:  # a header's alpha must not bar the gradient
        options = {**options, "alpha": False}
    how, _ = _values.described(taken, how, options, how.keeps_values)
    valid = _missing.mask_of(taken.given, array, side, taken.mask(mask))
    how, valid = _missing.completed(how, taken.given, array, side, valid)
    source = Source(array, side, how, valid, layout=layout)
    source.is_masked = _missing.is_masked_array(taken.given)

    if _checks.flag(index, "index") and axes is not None:
        raise ValueError("index=True and axes exclude each other")
    if is_data_array and axes is None and not index:
        axes = _coordinates_of(a, side)
    if axes is not None:
        order = 1 if x_first else -1
        sizes = [array.shape[axis] for axis in side.spatial]
        source.coordinates = False, *_nodes(axes, side, sizes[::order])[::order]
    if taken.image is not None and axes is None and not index:
        source.coordinates, source.steps = (True,), _linear_steps(transform, taken.image)
        if gradient:
            taken.refuse_uneven("gradient")
        if taken.unevenness:
            source.steps, source.steps_on_host = (
                None,
                (*(source.steps or ()), taken.unevenness[0].step()),
            )
    elif transform is not None:
        raise ValueError("transform acts on world points: it needs an Image, without index or axes")
    return source


def _float_type(dtype: str, precision: int) -> str:
    """The float that holds what is interpolated between values of that type."""
    if "float" in dtype:
        return dtype
    is_double = precision == PRECISIONS["double"] if precision else needs_double(dtype)
    return "float64" if is_double else "float32"


def _settle_type(source: Source, dtype: Any, out: Array | None, gradient: bool) -> Any:
    """Gives the type of the results, or None for that of `out` or the array. Those of an image are
    floats, with NaN outside, unless they are labels."""
    own, how = source.array.dtype, source.settings
    is_vote = not VOTES.isdisjoint(how.interp)
    keeps_labels = is_vote or (how.values == ValueKind.LABELS and how.keeps_values)
    if dtype is None and (gradient or (source.layout and out is None and not keeps_labels)):
        dtype = _float_type(type_name(own, "a"), how.precision)
    if source.layout and how.fill is None and "float" in _missing.result_type(own, dtype, out):
        source.settings = how.replace(fill=math.nan)
    return dtype


@repeatable()
@differentiable
def sample(
    a: Image | Array,
    points: Array,
    axes: Sequence[ArrayLike] | None = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    gradient: bool = False,
    *,
    index: bool = False,
    transform: TransformLike | Sequence[TransformLike] | None = None,
    interp: Names | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    out: Array | None = None,
    device: str | None = None,
    channel_axis: Axes = None,
    **options: Unpack[FileOptions],
) -> Any:
    """Interpolates `a` at `points`. To do so many times, make a Sampler.

    The result is an array of the kind of `a`, and of the shape (...). Channels and frames come
    before that if they come before the spatial axes of `a`, and else after it. If `a` is a bare
    PyTorch tensor, gradients reach it and the points.

    Args:
        a: A bare array, whose axes are listed in its own order, or an Image, whose x comes first.
            A file or another library's image is taken as an Image, and a file may come with the
            options of `read`. A Dask array is computed whole.
        points: Of the shape (..., spatial axes): continuous indices of a bare array, or world
            points (LPS) of an Image. One that is NaN or infinite takes `fill`.
        axes: The nodes along each axis of a rectilinear grid, strictly rising or falling. The
            points are then coordinates on that grid. `interp` is "nearest", "linear" or "label".
            Default for a DataArray of xarray: its coordinates.
        gradient: Returns (values, gradient), with the derivatives per unit of the points'
            coordinates on a new last axis. Integers then give floats, and there is no `out`.
        index: Takes the points of an Image or a DataArray as continuous indices.
        transform: A linear one, which takes world points to those of the Image.

    An image gives floats, with NaN outside; but labels, which the header or the voxels show, are
    voted on and keep their type. Beyond `axes`, a float is NaN too. The rest is as for `affine`.
    """
    gradient = _checks.flag(gradient, "gradient")
    source = _source(
        a,
        gradient=gradient,
        reading=take_read_options(options),
        axes=axes,
        nodata=nodata,
        mask=mask,
        index=index,
        transform=transform,
        interp=interp,
        boundary=boundary,
        fill=fill,
        device=device,
        channel_axis=channel_axis,
        options=options,
    )
    source.fold_batch()
    points = admit_points(points, source.side)
    if source.steps_on_host:
        points = np.array(on_host(points), float, order="C")
        _native.map_points(source.steps_on_host, points.shape[-1], points.data)
    dtype = _settle_type(source, dtype, out, gradient)
    if not source.is_masked:
        return source.sample(points, dtype, out, gradient)
    compute = functools.partial(source.sample, points, gradient=gradient)
    dtype = _missing.result_type(source.array.dtype, dtype, out)
    return _missing.as_masked_array(compute, dtype, out, source.has_missing)


def _evaluator(handle: object, source: Source, values_type: str, gradient_type: str) -> _Evaluate:
    """A Sampler's call. It alone holds the handle, which so goes with it and its recordings."""
    side, arrangement = source.side, source.arrangement()
    is_masked, has_missing = source.is_masked, source.has_missing

    def ask(query: Query) -> None:
        operands = Operands(None, None, query[0][0], query[1][0])
        _repeats.run(_native.sampler_call(handle, query), operands)

    @repeatable()
    def evaluate(points: Array, gradient: bool, out: Array | None) -> Any:
        refuse_gradients(gradient, "gradient")
        points = admit_points(points, side)
        dtype = gradient_type if gradient else values_type if out is None else None
        if not (is_masked and framework_of(points) is NUMPY):
            return arrangement.evaluate(ask, points, points, dtype, out, gradient)
        compute = functools.partial(arrangement.evaluate, ask, points, points, gradient=gradient)
        dtype = _missing.result_type(values_type, dtype, out)
        return _missing.as_masked_array(compute, dtype, out, has_missing)

    return evaluate


class Sampler:
    """`sample` with the work that does not depend on the points done once: `s(points)`.

    It keeps its own prefiltered copy of `a` on its device, and no reference to `a` or the mask.
    That memory is freed by `close`, at the end of a `with` block, or with the last reference.
    Threads may share a Sampler. It cannot be pickled.

    The arguments are those of `sample`. `dtype` is that of the results, and sets the default
    precision together with the type of `a`.
    """

    def __init__(
        self,
        a: Image | Array,
        interp: Names | None = None,
        axes: Sequence[ArrayLike] | None = None,
        nodata: Nodata = None,
        mask: Image | Array | None = None,
        *,
        index: bool = False,
        transform: TransformLike | Sequence[TransformLike] | None = None,
        boundary: Names = "fill",
        fill: Fill = None,
        dtype: Any = None,
        device: str | None = None,
        channel_axis: Axes = None,
        **options: Unpack[InterpOptions],
    ) -> None:
        source = _source(
            a,
            axes=axes,
            nodata=nodata,
            mask=mask,
            index=index,
            transform=transform,
            interp=interp,
            boundary=boundary,
            fill=fill,
            device=device,
            channel_axis=channel_axis,
            options=options,
        )
        own_type = type_name(source.array.dtype, "a")
        values_type = _missing.result_type(own_type, _settle_type(source, dtype, None, False), None)
        if needs_double(values_type) and not (needs_double(own_type) or source.settings.precision):
            source.settings = source.settings.replace(precision=PRECISIONS["double"])
        gradient_type = (
            _float_type(own_type, source.settings.precision) if dtype is None else values_type
        )
        self._title = f"{' x '.join(map(str, source.array.shape))} {own_type}, interp={interp!r}"
        source.fold_batch()
        handle, self._device, fallback = _native.create_sampler(source.native(), source.coordinates)
        self._evaluate: _Evaluate | None = _evaluator(handle, source, values_type, gradient_type)
        if fallback:
            _checks.warn(fallback)

    @property
    def device(self) -> str:
        """Where it samples, such as "cpu" or "cuda:0"."""
        return self._device

    def __call__(self, points: Array, gradient: bool = False, *, out: Array | None = None) -> Any:
        """The values at `points`, or (values, gradient), in arrays of the points' kind and on their
        device. That must be the host or the Sampler's own."""
        if (evaluate := self._evaluate) is None:
            raise ValueError("the Sampler is closed")
        return evaluate(points, gradient, out)

    def close(self) -> None:
        """Frees its memory, once the calls that other threads have begun are done."""
        self._evaluate = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Sampler cannot be pickled or copied; make one from the array in each process"
        )

    def __repr__(self) -> str:
        state = "closed" if self._evaluate is None else f"on {self._device}"
        return f"<voxwarp.Sampler {self._title}, {state}>"
