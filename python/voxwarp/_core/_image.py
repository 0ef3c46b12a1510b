"""An array with a place in the world."""

from __future__ import annotations

import functools
import marshal
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from . import _checks, _units
from ._engine import Side, operand
from ._foreign import Geometry, Library, affine_of, geometry_from_affine, library_of
from ._frameworks import (
    NUMPY,
    Array,
    framework_of,
    is_dask,
    is_zarr,
    past_dlpack,
    refuse_gradients,
    refuse_image,
    refuse_unknown_chunks,
    type_name,
)
from ._metadata import Metadata, ValueKind
from ._spatial import is_8_bit_picture

if TYPE_CHECKING:
    from .._native import Grid, Operand

Lengths = float | str | Sequence[float | str]


class _Default(float):
    """A default that can be told from the same number given."""


_NO_SPACING, _NO_ORIGIN = _Default(1), _Default(0)


def direction_of(value: ArrayLike, ndim: int) -> tuple[float, ...]:
    matrix = _checks.numbers(value, "direction")
    if matrix.shape not in ((ndim, ndim), (ndim * ndim,)):
        raise ValueError(f"direction must be {ndim} x {ndim}, not of the shape {matrix.shape}")
    return tuple(matrix.ravel().tolist())


def geometry_in(library: Library, image: Any, name: str) -> Geometry:
    """Of another library's image. A MetaTensor's affine is a tensor too."""
    refuse_gradients(getattr(image, "affine", None), f"the affine of {name}")
    return library.geometry(image)


def _check_layout(layout: str | None, ndim: int) -> str:
    if layout is None:
        if not 1 <= ndim <= 3:
            raise ValueError(f"an array of {ndim} axes needs a layout, such as 'tzyx' or 'zyxc'")
        return "zyx"[3 - ndim :]
    letters = set(layout) if isinstance(layout, str) else set()
    if (
        letters - {"t", "c"} not in ({"x"}, set("xy"), set("xyz"))
        or not len(letters) == len(layout) == ndim
    ):
        raise ValueError(
            f"layout={layout!r} must name each of the array's {ndim} axes once: "
            "x, y and z in any order, and perhaps t and c"
        )
    return layout


class Image:
    """An array with ITK's geometry.

    Voxel (i, j, k) lies at `origin + direction @ (spacing * (i, j, k))`, in LPS space. The geometry
    always lists axes as x, y, z, whatever the array's order.

    Given an image of SimpleITK, ITK, nibabel, MONAI or TorchIO as `array`, it takes the geometry
    of that, and its voxels in that library's order of axes.

    Attributes:
        array: A NumPy, PyTorch, CuPy, JAX, Dask or Zarr array. It is not copied or computed.
        layout: Its axes, such as "zyx" (the default), "xyz" or "tzyxc": t is time and c components.
        spacing, origin: One number for each spatial axis.
        direction: The matrix whose columns are the axes.
        unit: Of those lengths, such as "mm" or "um". None if it is unknown.
        time_step, time_origin: Of the frames, in seconds. A step of 0 is unknown.
        nodata: The value that marks missing data, as a file states it, or None. Operations leave
            such voxels out, and files keep it. Setting `array` makes it None.
    """

    def __init__(
        self,
        array: Array,
        spacing: Lengths = _NO_SPACING,
        origin: Lengths = _NO_ORIGIN,
        direction: ArrayLike | None = None,
        *,
        layout: str | None = None,
        unit: str | None = None,
        time_step: float = 0.0,
        time_origin: float = 0.0,
    ) -> None:
        self._metadata = Metadata()
        if type(array) is not np.ndarray and (library := library_of(array)):
            own = geometry_in(library, array, "the image")
            if (
                (spacing is not _NO_SPACING or origin is not _NO_ORIGIN or direction is not None)
                or layout not in (None, own.layout)
                or (own.unit and unit not in (None, own.unit))
            ):
                raise ValueError(
                    f"array is {library.title}, which has its own geometry and layout; to give "
                    f"others, pass {library.voxels_of.format('array')}"
                )
            self._metadata = Metadata(library.header_of(array))
            if library.holds_labels(array):
                self._metadata = self._metadata.restating(values=ValueKind.LABELS)
            array, layout, unit = library.voxels(array), own.layout, own.unit or unit
            spacing, origin, direction = own.spacing.tolist(), own.origin.tolist(), own.direction
            time_step, time_origin = time_step or own.time_step, time_origin or own.time_origin
        array = past_dlpack(array, "array")
        if is_dask(array):
            refuse_unknown_chunks(array, "array")
        elif framework_of(array) is NUMPY and not is_zarr(array):
            refuse_gradients(array, "array")
            array = np.asanyarray(array)
        self._array = array
        type_name(self.array.dtype, "array")
        if layout is None and is_8_bit_picture(array) and np.isscalar(spacing):
            raise ValueError(
                f"the last axis of the shape {tuple(array.shape)} may hold colours; make an Image "
                "with layout='yxc' if it does, and else with layout='zyx'"
            )
        self.layout = _check_layout(layout, self.array.ndim)
        self.unit = unit
        self.time_step = _checks.number(time_step, "time_step")
        self.time_origin = _checks.number(time_origin, "time_origin")
        self._place(
            self._grid_with(spacing, origin, np.eye(self.ndim) if direction is None else direction)
        )

    @classmethod
    def from_affine(
        cls, array: Array, affine: ArrayLike, *, layout: str | None = None, unit: str | None = None
    ) -> Self:
        """From the 4 x 4 matrix that takes (x, y, z, 1) indices to RAS, as nibabel's does.

        Args:
            layout: Default: "xyz", which is nibabel's order and the reverse of an Image's default.
                Give it for more than three axes, as "xyzt" or "cxyz".
        """
        refuse_image(array, "array")
        matrix, shape = _checks.numbers(affine, "affine"), np.shape(array)
        if matrix.shape != (4, 4) or matrix[3].tolist() != [0, 0, 0, 1]:
            raise ValueError(f"affine must be 4 x 4, and end with 0, 0, 0, 1; it is\n{matrix}")
        if layout is None and len(shape) > 3:
            raise ValueError(
                f"an array of {len(shape)} axes needs a layout, such as 'xyzt' or 'cxyz'"
            )
        layout = _check_layout(layout or "xyz"[: len(shape)], len(shape))
        found = geometry_from_affine(shape, layout, matrix)
        place = found.spacing.tolist(), found.origin.tolist(), found.direction
        return cls(array, *place, layout=layout, unit=unit)

    @property
    def affine(self) -> NDArray[np.float64]:
        """A new 4 x 4 matrix that takes (x, y, z, 1) indices to RAS, whatever the array's order."""
        return affine_of(geometry_of(self, 0.0), np.eye(4))

    def _place(self, grid: Grid) -> None:
        self.spacing, self.origin = grid[1:3]
        self.direction = np.array(grid[3]).reshape(len(grid[0]), -1)
        self._checked = grid, self.array.shape, self.layout, self.unit

    @property
    def array(self) -> Array:
        return self._array

    @array.setter
    def array(self, array: Array) -> None:
        # A header that said "MR" says nothing of the mask that takes the scan's place.
        self._array = array
        self._metadata = self._metadata.restating(values=ValueKind.UNKNOWN, nodata=None)
        self._metadata = self._metadata._replace(jobs=None)

    @property
    def nodata(self) -> float | None:
        return self._metadata.stated.nodata

    @nodata.setter
    def nodata(self, value: float | None) -> None:
        number = None if value is None else _checks.number(value, "nodata")
        self._metadata = self._metadata.restating(nodata=number)

    @property
    def size(self) -> tuple[int, ...]:
        """The number of voxels along x, y and z."""
        return tuple([self.array.shape[axis] for axis in _places_in(self.layout, "xyz")])

    @property
    def ndim(self) -> int:
        """The number of spatial axes."""
        return len(_places_in(self.layout, "xyz"))

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NoReturn:
        # NumPy would wrap the image as one object, and converting it would drop its geometry.
        raise TypeError("an Image is not an array; its voxels are in .array")

    def __repr__(self) -> str:
        def listed(numbers: Any) -> str:
            return f"({', '.join(f'{n:g}' for n in np.ravel(numbers))})"

        parts = [
            f"{' x '.join(map(str, self.array.shape))} {type_name(self.array.dtype, 'array')}",
            f"layout={self.layout!r}",
            f"spacing={listed(self.spacing)}",
            f"origin={listed(self.origin)}",
        ]
        if not np.array_equal(self.direction, np.eye(self.ndim)):
            parts.append(f"direction={listed(np.round(self.direction, 4) + 0)}")
        if self.unit:
            parts.append(f"unit={self.unit!r}")
        if is_dask(self.array):
            parts.append(f"dask in {self.array.npartitions} chunks")
        elif framework_of(self.array) is not NUMPY:
            parts.append(f"{framework_of(self.array).module_name} on {self.array.device}")
        return f"<voxwarp.Image {', '.join(parts)}>"

    def _description(self) -> tuple[Hashable, Array]:
        """For `_repeats`: all that a call may depend on but the array, or None; and the array."""
        if self._metadata.jobs:
            return None, None
        numbers = grid_of(self), float(self.time_step), float(self.time_origin)
        # Unlike the numbers themselves, their bytes tell 0.0 from -0.0.
        return (marshal.dumps(numbers, 2), self.layout, self._metadata), self._array

    def _grid_with(self, spacing: Lengths, origin: Lengths, direction: ArrayLike) -> Grid:
        _check_layout(self.layout, self.array.ndim)
        unit_mm = 0.0 if self.unit is None else _checks.millimetres(self.unit, "unit")
        grid = (
            self.size,
            _checks.per_axis(spacing, "spacing", self.ndim, _checks.length_in(unit_mm)),
            _checks.per_axis(origin, "origin", self.ndim, _checks.length_in(unit_mm)),
            direction_of(direction, self.ndim),
            unit_mm,
        )
        return _native.derive_grid(grid, {})


def grid_of(image: Image) -> Grid:
    """Checks the geometry again if its user has changed it."""
    grid, direction = image._checked[0], image.direction
    if (
        image.spacing is grid[1]
        and image.origin is grid[2]
        and image._checked[1:] == (image.array.shape, image.layout, image.unit)
        and type(direction) is np.ndarray
        and direction.shape == (len(grid[0]),) * 2
        and tuple(direction.ravel().tolist()) == grid[3]
    ):
        return grid
    return image._grid_with(image.spacing, image.origin, direction)


def grid_in_unit(grid: Grid, unit_mm: float) -> Grid:
    """Converts the grid's lengths, unless either unit is unknown, as the library does."""
    size, spacing, origin, direction, own_mm = grid
    if not (own_mm and unit_mm) or own_mm == unit_mm:
        return grid
    spacing, origin = (tuple([n * own_mm / unit_mm for n in each]) for each in (spacing, origin))
    return size, spacing, origin, direction, unit_mm


def geometry_of(image: Image, unit_mm: float) -> Geometry:
    _, spacing, origin, direction, unit_mm = grid_in_unit(grid_of(image), unit_mm)
    place = np.array(spacing), np.array(origin), np.reshape(direction, (len(spacing), -1))
    times = image.time_step, image.time_origin
    return Geometry(tuple(image.array.shape), image.layout, *place, _units.name_of(unit_mm), *times)


def grid_of_geometry(found: Geometry) -> Grid:
    blank = np.broadcast_to(False, found.shape)
    place = found.spacing.tolist(), found.origin.tolist(), found.direction
    return grid_of(Image(blank, *place, layout=found.layout, unit=found.unit))


def arranged(array: Array, layout: str, wanted: str) -> Array:
    """A view with the `wanted` axes. Those that only one of the two has are of length 1."""
    if layout == wanted:
        return array
    kept = [axis for axis in layout if axis in wanted]
    absent = [axis for axis in wanted if axis not in layout]
    array = array[*[None] * len(absent), *[slice(None) if a in wanted else 0 for a in layout]]
    places = [wanted.index(axis) for axis in absent + kept]
    return framework_of(array).module.moveaxis(array, list(range(array.ndim)), places)


@functools.cache
def _places_in(layout: str, axes: str) -> tuple[int, ...]:
    return tuple(layout.index(a) for a in axes if a in layout)


def side_of_layout(layout: str, grid: Grid) -> Side:
    return Side(_places_in(layout, "xyz"), _places_in(layout, "tc"), grid)


def roles_of_layout(layout: str) -> tuple[int, int]:
    """Which batch axes of that layout are the frames and the components, as in `Job.roles`."""
    batch = "".join([axis for axis in "tc" if axis in layout])
    return batch.find("t"), batch.find("c")


def operand_of(array: Array, layout: str, grid: Grid) -> Operand:
    memory = framework_of(array).memory(array)
    return operand(memory, side_of_layout(layout, grid), layout.find("t"), layout.find("c"))


def image_on(
    grid: Grid, array: Array, layout: str, times: tuple[float, float], metadata: Metadata
) -> Image:
    """Makes an Image, without checks, from a grid that the library has made."""
    image = Image.__new__(Image)
    image._array, image.layout, image._metadata = array, layout, metadata
    image.unit = _units.name_of(grid[4])
    image.time_step, image.time_origin = times
    image._place(grid)
    return image
