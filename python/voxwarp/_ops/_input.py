"""What an operation is given, and how its result becomes the same kind of thing."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from .._core import _checks, _missing, _repeats, _spatial
from .._core._engine import Job, check_out
from .._core._foreign import Library, library_of
from .._core._frameworks import Admit, Array, computed, is_dask, refuse_image
from .._core._image import Image, arranged, geometry_of, grid_of, image_on, side_of_layout
from .._core._metadata import LABELS_KEY, Metadata
from .._core._spatial import Axes
from .._io import _files
from . import _values

if TYPE_CHECKING:
    from .._io._external import Nodes
    from .._native import Grid, Step

T = TypeVar("T")
ImageLike: TypeAlias = Image | _files.Path | Any  # or an image of another library


def is_path(given: Any) -> bool:
    if found := isinstance(given, str | bytes | os.PathLike):
        _repeats.abandon()  # the file may change between calls
    return found


def is_npy(given: Any) -> bool:
    """Such a file states neither a geometry nor what its axes are."""
    return is_path(given) and os.fsdecode(given).endswith(".npy")


def image_of(given: Any) -> Image | None:
    """An Image, a file or another library's image as an Image. None for a bare array."""
    if isinstance(given, Image):
        return given
    if is_path(given):
        image = _files.read(given)
        if is_npy(given) and _spatial.is_8_bit_picture(image.array):
            raise ValueError(
                f"{os.fsdecode(given)}: its last axis may hold colours; open it with read, and "
                "layout='yxc' for a picture or 'zyx' for a volume"
            )
        return image
    return Image(given) if library_of(given) else None


def bare(given: Any, name: str) -> Array:
    """Refuses images and files, for the operations that know no geometry."""
    if type(given) is not np.ndarray:
        refuse_image(given, name)
        if is_path(given):
            raise TypeError(f"{name} must be a bare array, not a file's name; see resample")
    return given


@dataclass(frozen=True)
class Unevenness:
    """From world points to the even grid of an input whose voxels lie unevenly."""

    nodes: tuple[bytes | None, ...]
    grid: Grid
    is_linear: ClassVar[bool] = False

    @classmethod
    def of(cls, nodes: Nodes, grid: Grid) -> Self:
        arrays = [np.asarray(nodes[axis], float) if axis in nodes else None for axis in "xyz"]
        return cls(tuple([None if each is None else each.tobytes() for each in arrays]), grid)

    def step(self) -> Step:
        return "rectilinear", self.nodes, self.grid


def _noting(job: Job, metadata: Metadata) -> Metadata:
    """The result's metadata, with the job itself if a store's labels may have to follow it."""
    if metadata.jobs is None or f":{LABELS_KEY}=" not in metadata.of_values:
        return metadata
    from ._transform import snapshot

    _repeats.abandon()
    bare_job = replace(job, mask=None, lazy_kind=None, metadata=Metadata())
    bare_job.members = snapshot(job.members)
    return metadata._replace(jobs=(*metadata.jobs, bare_job))


def _split(array: Array, axis: int, count: int) -> Array:
    shape = tuple(array.shape)
    return array.reshape(*shape[:axis], shape[axis] // count, count, *shape[axis + 1 :])


def _joined(array: Array, axis: int) -> Array:
    shape = tuple(array.shape)
    return array.reshape(*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :])


class Input:
    """An Image, another library's image, a file or a bare array."""

    __slots__ = "array", "given", "groups_frames", "image", "ndim", "original", "side", "unevenness"

    def __init__(
        self,
        a: Any,
        channel_axis: Axes,
        admit: Admit = _missing.voxels_of,
        name: str = "a",
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        """With `reading`, which has options of `read`, a file's voxels may lie unevenly."""
        self.original, self.image, self.groups_frames = a, None, False
        self.unevenness: tuple[Unevenness, ...] = ()  # the last member of the transform, if any
        if reading and not is_path(a):
            raise TypeError(f"{min(reading)} is for reading a file, and {name} is no file's name")
        if reading or (reading is not None and is_path(a) and _files.external_format(a, name)):
            self.image, nodes = _files.read_uneven(a, name, **reading)
            self.unevenness = (Unevenness.of(nodes, grid_of(self.image)),) if nodes else ()
        elif type(a) is not np.ndarray:
            self.image = image_of(a)
        self.given = self.image.array if self.image else a  # which may be a masked array
        self.array = admit(self.given, name)
        if self.image is None:
            self.side = _spatial.spatial_side(self.array, channel_axis)
        else:
            self._check_channel_axis(self.image.layout, channel_axis)
            self.side = side_of_layout(self.image.layout, grid_of(self.image))
        self.ndim = len(self.side.spatial)

    @staticmethod
    def _check_channel_axis(layout: str, axes: Axes) -> None:
        named = {layout[axis] for axis in _checks.axes(axes, "channel_axis", len(layout))}
        if named and named - {"t"} != {"c"}:
            raise ValueError(
                f"channel_axis is for a bare array; an Image has a layout, here {layout!r}"
            )

    def refuse_uneven(self, name: str) -> None:
        if self.unevenness:
            raise ValueError(
                f"the image's voxels lie unevenly, and {name} needs an even grid; put it on one "
                "with resample first"
            )

    def become(self, image: Image) -> None:
        """Takes other values on the same grid."""
        self.original = self.image = image
        self.given = self.array = image.array
        self.side = side_of_layout(image.layout, grid_of(image))

    def restate(self, **changes: Any) -> None:
        """Takes other statements of the values, and leaves the user's image as it is."""
        assert self.image
        self.image = copy.copy(self.image)
        self.image._metadata = self.image._metadata.restating(**changes)

    def group_frames(self, count: int) -> None:
        """Makes each `count` frames the components of one. A result has them as frames again."""
        image = self.image
        assert image and self.side.grid
        if "c" in image.layout:
            raise ValueError(f"the layout {image.layout!r} has one component; leave that axis out")
        _repeats.abandon()
        axis, self.groups_frames = image.layout.index("t"), True
        self.given, self.array = _split(self.given, axis, count), _split(self.array, axis, count)
        layout, times = image.layout.replace("t", "tc"), (image.time_step, image.time_origin)
        self.image = image_on(self.side.grid, self.array, layout, times, image._metadata)
        self.side = side_of_layout(layout, self.side.grid)

    def computed(self) -> Self:
        """Computes a Dask array, for the operations that cannot be lazy."""
        if type(self.array) is not np.ndarray and is_dask(self.array):
            self.given = computed(self.given)
            self.array = _missing.voxels_of(self.given, "a")
        return self

    def per_axis(
        self, value: Any, name: str, read: Callable[[Any, str], T], idle: Any = None
    ) -> tuple[T, ...]:
        """Reads a value for each axis: x first for an image, and else in the array's order."""
        if self.image:
            return _checks.per_axis(value, name, self.ndim, read)
        return _spatial.per_axis(self.array, self.side, value, name, read, idle)

    def mask(self, mask: Any, admit: Admit = _missing.admit_mask) -> Array | None:
        """The mask as an array with the input's axes, if it came as an image or a file."""
        if mask is None or not self.image or not (placed := image_of(mask)):
            return mask
        compares_places = not (is_npy(mask) or is_npy(self.original))
        return _missing.in_layout(placed, self.image, admit, compares_places)

    def run(self, job: Job, mask: Any, dtype: Any, out: Array | None) -> Any:
        """The result of a Dask array is lazy, unless it is to go into `out`."""
        if dtype is None and out is None:
            dtype = job.usual_type
        if self.groups_frames and out is not None:
            frames, components = job.source.batch
            check_out(out, out, _joined(np.broadcast_to(False, job.shape), frames).shape, dtype)
            out = _split(out, frames, job.shape[components])
        if type(self.array) is not np.ndarray and is_dask(self.array):
            return self._run_on_dask(job, mask, dtype, out)
        is_foreign = self.image and self.image is not self.original
        library = library_of(self.original) if is_foreign else None
        job.in_fortran_order = self._is_in_fortran_order(library)
        if not self.image:
            return _missing.run(job, self.given, self.array, mask, dtype, out)
        result = _missing.run(job, self.given, self.array, self.mask(mask), dtype, out)
        image = self._placed(result, job)
        return self._given_back(image, library) if library else image

    def _is_in_fortran_order(self, library: Library | None) -> bool:
        """The result then is too, since a job that transposes is several times slower."""
        if library and library.has_fortran_order:
            return True
        return type(self.given) is np.ndarray and self.given.flags.fnc

    def run_lazily(self, job: Job, mask: Any, dtype: Any, chunks: Any) -> Any:
        """Gives a Dask array, or an Image that holds one."""
        from .._lazy import _graph, _job

        mask = self.mask(mask, _graph.admit_mask)
        dtype = job.usual_type if dtype is None else dtype
        result = _job.run(job, _graph.admit(self.array, "a"), mask, dtype, chunks)
        return self._placed(result, job) if self.image else result

    def _run_on_dask(self, job: Job, mask: Any, dtype: Any, out: Array | None) -> Any:
        if out is None:
            return self.run_lazily(job, mask, dtype, None)
        dtype = check_out(out, self.array._meta, job.shape, dtype)
        result = self.run_lazily(job, mask, dtype, None)
        out[...] = (result.array if self.image else result).compute()
        return self._placed(out, job) if self.image else out

    def _placed(self, result: Array, job: Job) -> Image:
        image = self.image
        assert image and job.target.grid
        layout = image.layout + "c" * (result.ndim - self.array.ndim)
        if self.groups_frames:
            result, layout = _joined(result, layout.index("t")), layout.replace("c", "")
        times = image.time_step, image.time_origin
        metadata = _noting(job, _values.metadata_of_type(job, result))
        place = functools.partial(
            image_on, job.target.grid, layout=layout, times=times, metadata=metadata
        )
        return _repeats.finish(place, result)

    def _given_back(self, result: Image, library: Library) -> Any:
        assert self.side.grid
        layout = library.result_layout(result.layout)
        array = arranged(result.array, result.layout, layout)
        geometry = geometry_of(result, self.side.grid[4])
        geometry = geometry._replace(shape=tuple(array.shape), layout=layout)
        return library.image_like(self.original, array, geometry)
