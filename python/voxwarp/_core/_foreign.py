"""The images of SimpleITK, ITK, nibabel, MONAI and TorchIO, taken apart and made again.

Each is known by its class's name, so a library is imported only by its user.
"""

from __future__ import annotations

import copy
import functools
import importlib
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _units


class Geometry(NamedTuple):
    """An array's shape, and what an Image says of that array."""

    shape: tuple[int, ...]
    layout: str
    spacing: NDArray[np.float64]
    origin: NDArray[np.float64]
    direction: NDArray[np.float64]
    unit: str | None = None
    time_step: float = 0.0
    time_origin: float = 0.0


class Library(ABC):
    title: str  # what messages call one of its images
    voxels_of: str  # how a user gets the bare array of the image that is named {}
    has_lps_vectors = False  # its displacement fields are known to hold LPS vectors
    has_fortran_order = False  # its arrays usually have x fastest, so results are made so too

    @abstractmethod
    def geometry(self, image: Any) -> Geometry:
        """Reads the geometry without loading any voxels."""

    @abstractmethod
    def voxels(self, image: Any) -> Any:
        """The voxels in the library's own order of axes, not copied if they are in memory."""

    def holds_labels(self, image: Any) -> bool:
        """Whether the image says that its values are labels."""
        return False

    def header_of(self, image: Any) -> str:
        """What else the image says of its values, as the library's text for metadata."""
        return ""

    def result_layout(self, layout: str) -> str:
        """The layout in which the library holds a result that has those axes."""
        return layout

    @abstractmethod
    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any: ...


def _without_bool(array: NDArray[Any]) -> NDArray[Any]:
    return array.view("uint8") if array.dtype == bool else array


# ---- ITK's geometry, with time as a fourth axis ----


def _from_itk(image: Any, size: Any, origin: Any, direction: ArrayLike) -> Geometry:
    count, components = len(size), image.GetNumberOfComponentsPerPixel()
    spacing, start = np.array(image.GetSpacing()), np.array(origin)
    axes = np.reshape(direction, (count, count))
    if count > 4 or (count == 4 and (axes[3, :3].any() or axes[:3, 3].any())):
        raise ValueError("the image has over three spatial axes, and voxwarp takes 1 to 3")
    return Geometry(
        (*tuple(size)[::-1], *[components] * (components > 1)),
        "tzyx"[4 - count :] + "c" * (components > 1),
        spacing[:3],
        start[:3],
        axes[:3, :3],
        None,
        *spacing[3:],
        *start[3:],
    )


def _place_in_itk(image: Any, geometry: Geometry) -> NDArray[np.float64]:
    """Sets the spacing and origin. Returns the direction, which the caller must set."""
    count, ndim = len(geometry.layout.removesuffix("c")), len(geometry.spacing)
    image.SetSpacing([*geometry.spacing.tolist(), geometry.time_step][:count])
    image.SetOrigin([*geometry.origin.tolist(), geometry.time_origin][:count])
    direction = np.eye(count)
    direction[:ndim, :ndim] = geometry.direction
    return direction


class SimpleItk(Library):
    title, voxels_of = "a SimpleITK image", "SimpleITK.GetArrayFromImage({})"
    has_lps_vectors = True

    def geometry(self, image: Any) -> Geometry:
        return _from_itk(image, image.GetSize(), image.GetOrigin(), image.GetDirection())

    def voxels(self, image: Any) -> Any:
        from .._compat._sitk_objects import lasting_pixels_of

        return lasting_pixels_of(image)

    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any:
        sitk = importlib.import_module("SimpleITK")
        image = sitk.GetImageFromArray(_without_bool(array), isVector="c" in geometry.layout)
        image.SetDirection(_place_in_itk(image, geometry).ravel().tolist())
        return image


class Itk(Library):
    title, voxels_of = "an ITK image", "itk.array_from_image({})"
    has_lps_vectors = True

    def geometry(self, image: Any) -> Geometry:
        region = image.GetBufferedRegion()  # which need not start at the index 0
        origin = image.TransformIndexToPhysicalPoint(region.GetIndex())
        direction = importlib.import_module("itk").array_from_matrix(image.GetDirection())
        return _from_itk(image, region.GetSize(), origin, direction)

    def voxels(self, image: Any) -> Any:
        view = importlib.import_module("itk").array_view_from_image(image, update=False)
        return np.asarray(view.reshape(self.geometry(image).shape))

    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any:
        itk, own = importlib.import_module("itk"), self.voxels(original)
        ndim, is_vector = original.GetImageDimension(), "c" in geometry.layout
        has_own_pixels = (own.dtype, own.shape[ndim:]) == (array.dtype, array.shape[ndim:])
        pixels = {"ttype": type(original)} if has_own_pixels else {"is_vector": is_vector}
        image = itk.image_from_array(_without_bool(array), **pixels)
        image.SetDirection(_place_in_itk(image, geometry))
        return image


# ---- An affine from indices to RAS ----


def geometry_from_affine(
    shape: Any, layout: str, affine: ArrayLike, is_ras: bool = True
) -> Geometry:
    matrix, ndim = np.asarray(affine, np.float64), len(set(layout) - set("tc"))
    if len(matrix) <= ndim or matrix[ndim:-1, :ndim].any():
        raise ValueError(
            f"the image has {ndim} spatial axes, but its affine does not keep them in the world's "
            f"first {ndim}; give it three, some of length 1, and a 4 x 4 affine"
        )
    rows = _signs(ndim, is_ras) * matrix[:ndim]
    spacing = np.linalg.norm(rows[:, :ndim], axis=0)
    direction = rows[:, :ndim] / np.where(spacing, spacing, 1)
    return Geometry(tuple(shape), layout, spacing, rows[:, -1] + 0, direction + 0)


def affine_of(geometry: Geometry, original: ArrayLike, is_ras: bool = True) -> NDArray[np.float64]:
    """The geometry as a 4 x 4 affine. `original` supplies the axes that the image lacks."""
    affine, ndim = np.array(original, np.float64), len(geometry.spacing)
    rows = np.column_stack([geometry.direction * geometry.spacing, geometry.origin])
    affine[:ndim, [*range(ndim), -1]] = _signs(ndim, is_ras) * rows + 0
    return affine


def _signs(ndim: int, is_ras: bool) -> NDArray[np.int64]:
    """The signs by which to multiply an affine's rows to take it to LPS, or back."""
    return np.array([[-1], [-1], [1]] if is_ras else [[1]] * 3)[:ndim]


_SYMMETRIC_MATRIX = 1005  # NIfTI's intent code for tensors


class Nibabel(Library):
    title, voxels_of = "a nibabel image", "numpy.asarray({}.dataobj)"
    has_fortran_order = True

    @staticmethod
    def _own_affine(image: Any) -> Any:
        return image.header.get_best_affine() if image.affine is None else image.affine

    def geometry(self, image: Any) -> Geometry:
        header, layout = image.header, "xyztc"[: len(image.shape)]
        found = geometry_from_affine(image.shape, layout, self._own_affine(image))
        if not hasattr(header, "get_xyzt_units"):  # the formats other than NIfTI
            return found._replace(unit="mm")
        length, time = header.get_xyzt_units()
        if "t" in layout and (seconds := 1 if time == "unknown" else _units.in_seconds(time)):
            step, start = float(header.get_zooms()[3]), float(header["toffset"])
            found = found._replace(time_step=step * seconds, time_origin=start * seconds)
        return found._replace(unit=_units.name_of(_units.in_mm(length)))

    def voxels(self, image: Any) -> Any:
        return np.asanyarray(image.dataobj)

    def holds_labels(self, image: Any) -> bool:
        header = image.header
        return hasattr(header, "get_intent") and header.get_intent()[0] in ("label", "neuroname")

    def header_of(self, image: Any) -> str:
        header = image.header
        has_tensors = hasattr(header, "get_intent") and header["intent_code"] == _SYMMETRIC_MATRIX
        stated = f"components={image.shape[-1]} :intent_code={_SYMMETRIC_MATRIX}"
        return stated if has_tensors and len(image.shape) == 5 else ""

    def result_layout(self, layout: str) -> str:
        return "xyztc" if "c" in layout else layout

    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any:
        array, affine = _without_bool(array), affine_of(geometry, self._own_affine(original))
        image = type(original)(array, affine, original.header)
        image.set_data_dtype(array.dtype)
        if array.shape[4:] != original.shape[4:] and hasattr(image.header, "set_intent"):
            image.header.set_intent("vector")
        return image


class Monai(Library):
    title, voxels_of = "a MONAI MetaTensor", "{}.as_tensor()"

    @staticmethod
    def _is_ras(image: Any) -> bool:
        return bool(image.meta.get("space") != "LPS")

    @staticmethod
    def _layout(image: Any) -> str:
        """Channels come first, except in what LoadImage gives before EnsureChannelFirst."""
        shape, in_file = tuple(image.shape), tuple(map(int, image.meta.get("spatial_shape", ())))
        if in_file == shape[:-1] != shape[1:] and image.meta.get("original_channel_dim") == -1:
            raise ValueError("the MetaTensor has its channels last; apply EnsureChannelFirst")
        if len(shape) == len(in_file) and (shape == in_file or shape[0] > 4):
            return "xyz"[: len(shape)]
        return "cxyz"[: len(shape)]

    def geometry(self, image: Any) -> Geometry:
        if image.is_batch or image.affine.ndim != 2 or not 2 <= image.ndim <= 4:
            raise ValueError(
                "a MetaTensor must be one image, with channels and then 1 to 3 spatial axes; "
                "split a batch with monai.data.decollate_batch"
            )
        if image.pending_operations:
            raise ValueError("the MetaTensor has pending operations; run ApplyPending first")
        affine = image.affine.tolist()
        return geometry_from_affine(image.shape, self._layout(image), affine, self._is_ras(image))

    def voxels(self, image: Any) -> Any:
        return image.as_tensor()

    def result_layout(self, layout: str) -> str:
        return "c" * ("c" in layout) + layout.replace("c", "")

    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any:
        image = type(original)(array).copy_meta_from(original)
        image.affine = affine_of(geometry, original.affine.tolist(), self._is_ras(original))
        if "c" not in geometry.layout:  # so that `_layout` knows the result again
            image.meta["spatial_shape"] = np.array(geometry.shape)
        return image


class TorchIo(Library):
    title, voxels_of = "a TorchIO image", "{}.data"

    def geometry(self, image: Any) -> Geometry:
        return geometry_from_affine(image.shape, "cxyz", image.affine)

    def voxels(self, image: Any) -> Any:
        return image.data

    def holds_labels(self, image: Any) -> bool:
        return bool(image.type == "label")

    def image_like(self, original: Any, array: Any, geometry: Geometry) -> Any:
        image = copy.copy(original)
        image.set_data(array)
        image.affine = affine_of(geometry, original.affine)
        return image


# The keys are the package and the name of a base class. ITK's names end in their number of axes.
_BY_CLASS = {
    ("SimpleITK", "Image"): SimpleItk(),
    ("itk", "itkImageBase"): Itk(),
    ("nibabel", "SpatialImage"): Nibabel(),
    ("monai", "MetaTensor"): Monai(),
    ("torchio", "Image"): TorchIo(),
}


@functools.cache
def _library_of_type(kind: type) -> Library | None:
    for base in kind.__mro__:
        key = base.__module__.partition(".")[0], base.__name__.rstrip("0123456789")
        if library := _BY_CLASS.get(key):
            return library
    return None


def library_of(image: Any) -> Library | None:
    return _library_of_type(image.__class__)
