"""SimpleITK's pixels and transforms as voxwarp's. sitk.py has the functions themselves."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import SimpleITK
from numpy.typing import NDArray

from .._core._image import Image
from .._ops._transform import Transform

_FIELD_INTERPS = {
    "VectorLinearInterpolateImageFunction": "linear",
    "VectorNearestNeighborInterpolateImageFunction": "nearest",
}


class _Pixels:
    def __init__(self, image: Any, owner: Any, writable: bool) -> None:
        view = SimpleITK.GetArrayViewFromImage(image)
        self.kept: tuple[Any, ...] = image, view, owner
        self.__array_interface__ = view.__array_interface__ | {
            "data": (view.ctypes.data, not writable)
        }


def pixels_of(image: Any, *, owner: Any = None, writable: bool = False) -> NDArray[Any]:
    """A view that keeps their `owner` alive. Write only to an image that nothing else refers to."""
    return np.asarray(_Pixels(image, owner, writable))


def lasting_pixels_of(image: Any) -> NDArray[Any]:
    """A view that also outlives `image += 1`, which may give the image other memory."""
    pixels = _Pixels(image, None, False)
    pixels.kept += (SimpleITK.Image(image),)  # no sooner, or the view would be of a copy
    return np.asarray(pixels)


def _placed_like(image: Any, array: NDArray[Any], layout: str) -> Image:
    return Image(array, image.GetSpacing(), image.GetOrigin(), image.GetDirection(), layout=layout)


def _linear(transform: Any) -> Transform:
    zero = (0.0,) * transform.GetDimension()
    columns = [transform.TransformVector(axis, zero) for axis in np.eye(len(zero)).tolist()]
    return Transform(np.transpose([*columns, transform.TransformPoint(zero)]))


def _field(transform: Any, interpolator: str) -> Transform:
    image = transform.GetDisplacementField()
    if 0 in image.GetSize():
        raise ValueError("transform is a DisplacementFieldTransform that has no field")
    if interpolator not in _FIELD_INTERPS:
        raise ValueError(f"the field of transform has an unknown interpolator ({interpolator})")
    layout = "zyxc"[3 - image.GetDimension() :]
    field = _placed_like(image, pixels_of(image, owner=transform), layout)
    return Transform.from_field(field, _FIELD_INTERPS[interpolator])


def _bspline(transform: Any) -> Transform:
    if transform.GetOrder() == 0:
        raise ValueError("a BSplineTransform of order 0 has no effect in ITK; use order 1, 2 or 3")
    images = transform.GetCoefficientImages()
    points = np.stack([pixels_of(each) for each in images], axis=-1)
    control = _placed_like(images[0], points, "zyxc"[3 - len(images) :])
    return Transform.from_bspline(control, transform.GetOrder())


def _field_interpolators(transform: Any) -> Iterator[str]:
    """Their class names, in the order of the members. SimpleITK has no getter for them, and the
    copies that it gives of a composite's members forget them, but its description tells. That
    lists a member again if it is being optimised."""
    found = re.findall(r"\sInterpolator:\s+(\w+) \((\w+)\)", str(transform))
    for name, _address in dict.fromkeys(found):
        yield name


def _members(transform: Any, interpolators: Iterator[str]) -> Iterator[Transform]:
    """Lists the members in the order in which they were added."""
    if transform.IsLinear():
        yield _linear(transform)
        return
    match transform.GetTransformEnum():
        case SimpleITK.sitkComposite:
            composite = transform.Downcast()
            for index in range(composite.GetNumberOfTransforms()):
                yield from _members(composite.GetNthTransform(index), interpolators)
        case SimpleITK.sitkDisplacementField:
            yield _field(transform.Downcast(), next(interpolators, "not described"))
        case SimpleITK.sitkBSplineTransform:
            yield _bspline(transform.Downcast())
        case _:
            raise ValueError("transform is neither linear, nor a B-spline, nor a field")


def chain_from(transform: Any, ndim: int) -> list[Transform]:
    """The transform's members in voxwarp's order, which is the reverse of a composite's."""
    if not isinstance(transform, SimpleITK.Transform):
        raise TypeError(f"transform must be a SimpleITK.Transform, not {type(transform).__name__}")
    if transform.GetTransformEnum() == SimpleITK.sitkIdentity:
        return []
    if transform.GetDimension() != ndim:
        raise ValueError(
            f"transform is in {transform.GetDimension()}D, but the image is in {ndim}D"
        )
    return list(_members(transform, _field_interpolators(transform)))[::-1]
