"""SimpleITK, with voxwarp's resampler: `import voxwarp.sitk as sitk`.

`Resample` and `ResampleImageFilter` are voxwarp's. Every other name is SimpleITK's own.
docs/drop-ins.md lists the differences.
"""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK

from ._compat._sitk_objects import chain_from, pixels_of
from ._compat._sitk_rules import itk_settings
from ._core import _checks, _engine
from ._core._frameworks import float_range
from ._ops._transform import members_of

if TYPE_CHECKING:
    from ._native import Grid

_TYPES = ["Float32", "Float64", *(f"{u}Int{bits}" for u in ("U", "") for bits in (8, 16, 32, 64))]
_SCALARS = {getattr(SimpleITK, f"sitk{name}") for name in _TYPES}
_VECTORS = {getattr(SimpleITK, f"sitkVector{name}") for name in _TYPES}


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return [each for each in dir(SimpleITK) if not each.startswith("_")]
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    return getattr(SimpleITK, name)


def _output_type(image: Any, wanted: int) -> int:
    own = image.GetPixelID()
    if own not in _SCALARS | _VECTORS:
        raise TypeError(f"image1 is a {image.GetPixelIDTypeAsString()} image; it must be real")
    if wanted != SimpleITK.sitkUnknown and wanted not in (
        _SCALARS if own in _SCALARS else _VECTORS
    ):
        kind = "scalar" if own in _SCALARS else "vector"
        raise ValueError(f"outputPixelType must be a real {kind} type, as that of image1 is")
    return int(own if wanted == SimpleITK.sitkUnknown else wanted)


def _new_image(size: tuple[int, ...], pixel_type: int, components: int) -> Any:
    """SimpleITK zeroes a new image on one thread, which can take longer than resampling it. Joining
    slices does that on all of them, but copies, which two cores do not repay."""
    is_large = len(size) == 3 and size[2] > 1 and math.prod(size) >= 1 << 20
    if not is_large or len(os.sched_getaffinity(0)) <= 2:
        return SimpleITK.Image(size, pixel_type, components)
    return SimpleITK.JoinSeries([SimpleITK.Image(size[:2], pixel_type, components)] * size[2])


def _cast_default(value: float, dtype: np.dtype[Any]) -> float:
    """ITK casts it as C does, wrapping round."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    limits, whole = np.iinfo(dtype), int(value) if math.isfinite(value) else None
    cast = ((whole or 0) - limits.min) % (1 << limits.bits) + limits.min
    if cast != whole:
        _checks.warn(f"{dtype} cannot hold defaultPixelValue={value:g}, which becomes {cast}")
    return min(float(cast), float_range(dtype.name)[1])


def _resample(
    image: Any,
    grid: Grid,
    transform: Any = None,
    interpolator: int = SimpleITK.sitkLinear,
    defaultPixelValue: float = 0.0,
    outputPixelType: int = SimpleITK.sitkUnknown,
    useNearestNeighborExtrapolator: bool = False,
    *,
    threads: int | None = None,
) -> Any:
    size, spacing, origin, direction, _ = grid
    ndim = len(size)
    chain = [] if transform is None else chain_from(transform, ndim)
    pixel_type = _output_type(image, outputPixelType)
    output = _new_image(
        size, pixel_type, image.GetNumberOfComponentsPerPixel() if pixel_type in _VECTORS else 0
    )
    output.SetSpacing(spacing)
    output.SetOrigin(origin)
    output.SetDirection(direction)
    if 0 in size:
        return output

    voxels, result = SimpleITK.GetArrayViewFromImage(image), pixels_of(output, writable=True)
    fill = _cast_default(_checks.number(defaultPixelValue, "defaultPixelValue"), result.dtype)
    how = itk_settings(ndim, interpolator, fill, None, threads).replace(
        extrapolate=bool(useNearestNeighborExtrapolator)
    )
    source, target = (
        _engine.side_of(voxels.ndim, tuple(range(ndim, voxels.ndim))) for _ in range(2)
    )
    source.grid, target.grid = _grid_of(image), grid
    members = members_of(chain)
    job = _engine.Job(_engine.RESAMPLE, how, source, target, result.shape, members=members)
    _engine.run(job, voxels, out=result)
    return output


def _grid_of(image: Any) -> Grid:
    return image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection(), 0.0


def _checked(image: Any, name: str, ndim: int | None = None) -> Any:
    if not isinstance(image, SimpleITK.Image):
        raise TypeError(f"{name} must be a SimpleITK.Image, not {type(image).__name__}")
    if image.GetDimension() not in ((ndim,) if ndim else (2, 3)):
        raise ValueError(
            f"{name} is in {image.GetDimension()}D, but must be in {ndim or '2D or 3'}D"
        )
    return image


def _explicit_grid(ndim: int, size: Any, origin: Any, spacing: Any, direction: Any) -> Grid:
    """As in SimpleITK, values beyond the image's axes are ignored."""

    def first(values: Any, name: str, read: Any) -> Any:
        if not hasattr(values, "__len__"):
            raise TypeError(f"{name} must be a sequence, not {values!r}")
        return _checks.per_axis(values[:ndim], name, ndim, read)

    matrix = _checks.numbers(direction, "outputDirection") if len(direction) else np.eye(ndim)
    if matrix.size != ndim * ndim:
        raise ValueError(f"outputDirection must have {ndim * ndim} values, not {matrix.size}")
    return (
        first(size, "size", _checks.integer),
        first(spacing, "outputSpacing", _checks.positive),
        first(origin, "outputOrigin", _checks.number),
        tuple(matrix.ravel().tolist()),
        0.0,
    )


def _onto_reference(image: Any, referenceImage: Any, *rest: Any, **named: Any) -> Any:
    reference = _checked(referenceImage, "referenceImage", image.GetDimension())
    return _resample(image, _grid_of(reference), *rest, **named)


def _onto_size(
    image: Any,
    size: Sequence[int],
    transform: Any = None,
    interpolator: int = SimpleITK.sitkLinear,
    outputOrigin: Sequence[float] = (0.0, 0.0, 0.0),
    outputSpacing: Sequence[float] = (1.0, 1.0, 1.0),
    outputDirection: Sequence[float] = (),
    *rest: Any,
    **named: Any,
) -> Any:
    grid = _explicit_grid(image.GetDimension(), size, outputOrigin, outputSpacing, outputDirection)
    return _resample(image, grid, transform, interpolator, *rest, **named)


@contextlib.contextmanager
def _raising_as_simpleitk() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _checks.DropInError(*error.args) from None


@_raising_as_simpleitk()
def Resample(image1: Any, *args: Any, **kwargs: Any) -> Any:
    """SimpleITK's Resample, in its three forms:

    Resample(image1, transform, interpolator, ...)
    Resample(image1, referenceImage, transform, interpolator, ...)
    Resample(image1, size, transform, interpolator, outputOrigin, outputSpacing, outputDirection,
             ...)

    Each goes on with defaultPixelValue, outputPixelType and useNearestNeighborExtrapolator.
    """
    image = _checked(image1, "image1")
    for form in ("referenceImage", "size"):
        if (grid := kwargs.pop(form, None)) is not None:
            args = (grid, *args)
    second = args[0] if args else None
    if isinstance(second, SimpleITK.Image):
        return _onto_reference(image, *args, **kwargs)
    if hasattr(second, "__len__"):
        return _onto_size(image, *args, **kwargs)
    return _resample(image, _grid_of(image), *args, **kwargs)


class ResampleImageFilter(SimpleITK.ResampleImageFilter):  # type: ignore[misc]
    """SimpleITK's filter with all its settings, executed by voxwarp. It sends no events."""

    @_raising_as_simpleitk()
    def Execute(self, image1: Any) -> Any:
        image = _checked(image1, "image1")
        grid = _explicit_grid(
            image.GetDimension(),
            self.GetSize(),
            self.GetOutputOrigin(),
            self.GetOutputSpacing(),
            self.GetOutputDirection(),
        )
        threads = self.GetNumberOfThreads()
        return _resample(
            image,
            grid,
            self.GetTransform(),
            self.GetInterpolator(),
            self.GetDefaultPixelValue(),
            self.GetOutputPixelType(),
            self.GetUseNearestNeighborExtrapolator(),
            threads=threads if 0 < threads < len(os.sched_getaffinity(0)) else None,
        )
