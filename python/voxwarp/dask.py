"""voxwarp's operations on Dask and Zarr arrays, lazily, with the same results as in memory.

>>> import voxwarp.dask as vd
>>> smooth = vd.gaussian(vd.read("brain.ome.zarr"), "2um")
>>> vd.write("smooth.ome.zarr", smooth, levels=5)

Each operation takes the arguments of its namesake in `voxwarp`, with `chunks` in place of `out`,
and gives a Dask array whose chunks are NumPy or CuPy arrays, as the input's are. An output chunk
depends only on the input chunks that it needs. Of a Zarr array, each task reads just its own boxes.

`chunks` is whatever Dask's `rechunk` takes, in the array's own order. By default they are the
input's, made smaller along an axis that shrinks. `threads` is for each task, and 1 by default.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ._core._frameworks import Array, without_gradients
from ._core._image import Image, Lengths, grid_of
from ._core._settings import Fill, InterpOptions, Names, Nodata, RunOptions, SmoothOptions
from ._core._spatial import Axes
from ._io._external import Request
from ._io._files import FileOptions, Path, level_of, request_for, take_read_options
from ._io.zarr.writing._form import ONE_OR_INHERITED, Form
from ._ops import _arrays, _filters, _resample
from ._ops._input import ImageLike, Input, Unevenness, bare, image_of, is_path
from ._ops._transform import TransformLike

try:
    from ._lazy import _graph, _stores
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        f"voxwarp.dask needs {_error.name}; run pip install 'voxwarp[dask]'", name=_error.name
    ) from _error

__all__ = [
    "affine",
    "gaussian",
    "gradient",
    "mean",
    "read",
    "resample",
    "resize",
    "shrink",
    "write",
]


def __dir__() -> list[str]:
    return __all__


def read(
    path: Path, *, layout: str | None = None, chunks: Any = None, level: int | None = None
) -> Image:
    """A Zarr store as `voxwarp.read` gives it, but holding a Dask array. No voxel is read yet.

    Args:
        layout: The axes of a plain Zarr array, if they are not "zyx".
        chunks: Of the Dask array, in its own order. Default: Dask's usual size, in whole chunks of
            the store.
        level: Which level of an OME-Zarr pyramid to read. Default: 0, the finest.
    """
    return _stores.read(path, Request(layout=layout, level=level_of(level)), chunks)[0]


def _opened(given: Any) -> Any:
    return read(given) if is_path(given) else given


def _resample_input(given: Any, **reading: Any) -> Input:
    """Unlike the other operations', it may be a store whose voxels lie unevenly."""
    if not is_path(given):
        return _resample.input_of(given, _graph.admit, **reading)
    request = request_for(given, "Zarr", **reading)._replace(takes_uneven=True)
    image, nodes = _stores.read(given, request, None)
    source = _resample.input_of(image, _graph.admit)
    if nodes:
        source.unevenness = (Unevenness.of(nodes, grid_of(image)),)
    return source


@without_gradients
def write(
    path: Path,
    image: Image | Array,
    *,
    chunks: int | Sequence[int] | None = None,
    shards: int | Sequence[int] | None = None,
    levels: int = ONE_OR_INHERITED,
    ome_version: str | None = None,
    drop_labels: bool = False,
    labels: bool | None = None,
    keep_dicom_tags: bool = False,
) -> None:
    """Computes an image into OME-Zarr, with its pyramid, on Dask's current scheduler.

    The arguments and the store are those of `voxwarp.write`, so `chunks` is along x, y and z. Every
    worker must reach the path. A failure leaves any old store as it was.
    """
    form = Form(chunks, levels, shards, ome_version, drop_labels)
    _stores.write(path, image_of(_opened(image)) or image, form, labels, keep_dicom_tags)


def resample(
    image: ImageLike,
    *,
    like: ImageLike | None = None,
    spacing: Lengths | None = None,
    size: int | Sequence[int] | None = None,
    scale: float | Sequence[float] | None = None,
    align: str = "faces",
    origin: Lengths | None = None,
    direction: ArrayLike | None = None,
    orient: str | None = None,
    reorder: str | None = None,
    fit: bool = False,
    crop_to: ImageLike | Array | None = None,
    margin: Lengths | None = None,
    pad: int | Sequence[int] | None = None,
    transform: TransformLike | Sequence[TransformLike] | None = None,
    frame_transforms: TransformLike | Sequence[TransformLike] | None = None,
    translate: Lengths | None = None,
    rotate: ArrayLike | None = None,
    interp: Names | None = None,
    antialias: bool | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    nodata: Nodata = None,
    mask: ImageLike | Array | None = None,
    tensors: str | None = None,
    vectors: bool = False,
    vector_axes: str | None = None,
    **options: Unpack[FileOptions],
) -> Any:
    """Puts an image on a new grid, or moves its content: `voxwarp.resample`, lazily."""
    source = _resample_input(image, **take_read_options(options))
    job = _resample.resample_job(
        source,
        like=like,
        spacing=spacing,
        size=size,
        scale=scale,
        align=align,
        origin=origin,
        direction=direction,
        orient=orient,
        reorder=reorder,
        fit=fit,
        crop_to=crop_to,
        margin=margin,
        pad=pad,
        transform=transform,
        frame_transforms=frame_transforms,
        translate=translate,
        rotate=rotate,
        interp=interp,
        antialias=antialias,
        boundary=boundary,
        fill=fill,
        device=device,
        nodata=nodata,
        tensors=tensors,
        vectors=vectors,
        vector_axes=vector_axes,
        options=options,
    )
    return source.run_lazily(job, mask, dtype, chunks)


def affine(
    a: Array,
    matrix: ArrayLike,
    offset: ArrayLike | None = None,
    shape: int | Sequence[int] | None = None,
    *,
    interp: Names | None = None,
    antialias: bool | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Array | None = None,
    **options: Unpack[InterpOptions],
) -> Array:
    """Samples `a` at `matrix @ output index + offset`: `voxwarp.affine`, lazily."""
    source = Input(bare(a, "a"), channel_axis, _graph.admit)
    job = _arrays.affine_job(
        source, matrix, offset, shape, interp, antialias, boundary, fill, device, nodata, options
    )
    return source.run_lazily(job, mask, dtype, chunks)


def resize(
    a: Array,
    shape: int | Sequence[int],
    align: str = "faces",
    antialias: bool | None = None,
    *,
    interp: Names | None = None,
    boundary: Names = "fill",
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Array | None = None,
    **options: Unpack[InterpOptions],
) -> Array:
    """Gives the spatial axes of `a` a new `shape`: `voxwarp.resize`, lazily."""
    source = Input(bare(a, "a"), channel_axis, _graph.admit)
    job = _arrays.resize_job(
        source, shape, align, antialias, interp, boundary, fill, device, nodata, options
    )
    return source.run_lazily(job, mask, dtype, chunks)


def gradient(
    a: Image | Array,
    operator: str = "sobel",
    output: str = "vector",
    physical: bool = False,
    *,
    boundary: Names = "clamp",
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    **options: Unpack[RunOptions],
) -> Any:
    """The derivatives along each axis, or their magnitude: `voxwarp.gradient`, lazily.

    A new last axis is one chunk, unless `chunks` has an entry for it.
    """
    source = Input(_opened(a), channel_axis, _graph.admit)
    job = _filters.gradient_job(source, operator, output, physical, boundary, device, options)
    dtype = _filters.gradient_type(source, dtype, None)
    return source.run_lazily(job, None, dtype, chunks)


def mean(
    a: Image | Array,
    window: int | Sequence[int],
    *,
    boundary: Names = "crop",
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """The mean of a window around each voxel: `voxwarp.mean`, lazily."""
    source = Input(_opened(a), channel_axis, _graph.admit)
    chosen = _filters.mean_filter(source, window)
    job = _filters.filter_job(source, chosen, boundary, fill, device, nodata, options)
    return source.run_lazily(job, mask, dtype, chunks)


def gaussian(
    a: Image | Array,
    sigma: Lengths,
    *,
    boundary: Names = "clamp",
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """Blurs with SciPy's sampled Gaussian: `voxwarp.gaussian`, lazily."""
    source = Input(_opened(a), channel_axis, _graph.admit)
    chosen = _filters.gaussian_filter(source, sigma)
    job = _filters.filter_job(source, chosen, boundary, fill, device, nodata, options)
    return source.run_lazily(job, mask, dtype, chunks)


def shrink(
    a: Image | Array,
    factor: int | Sequence[int],
    reduce: str | None = None,
    remainder: str = "drop",
    *,
    fill: Fill = None,
    dtype: Any = None,
    chunks: Any = None,
    device: str | None = None,
    channel_axis: Axes = None,
    nodata: Nodata = None,
    mask: Image | Array | None = None,
    **options: Unpack[SmoothOptions],
) -> Any:
    """One voxel for each block, at that block's centre: `voxwarp.shrink`, lazily."""
    source = Input(_opened(a), channel_axis, _graph.admit)
    chosen = _filters.shrink_filter(source, factor, reduce, remainder)
    job = _filters.filter_job(source, chosen, None, fill, device, nodata, options)
    return source.run_lazily(job, mask, dtype, chunks)
