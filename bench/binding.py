"""Just enough of libvoxwarp, through ctypes, for the benchmark and the tests.

Arrays have NumPy's order, (z, y, x). Everything else lists axes as x, y, z.
"""

import ctypes as c
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
TYPE_CODES = {np.dtype(name): code for code, name in enumerate(TYPES, 1)}
INTERPS = {"nearest": 1, "linear": 2, "cubic": 3}
BOUNDARIES = {"fill": 1, "clamp": 2, "mirror": 3, "reflect": 4, "wrap": 5, "constant": 6}
PRECISIONS = {None: 0, "single": 1, "double": 2}
ROUNDINGS = {"nearest": 0, "truncate": 1}
HOST, CUDA, OPENCL = range(3)


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("message", c.c_char * 1020))


class Grid(c.Structure):
    _fields_ = (
        ("ndim", c.c_int),
        ("size", c.c_int64 * 3),
        ("spacing", c.c_double * 3),
        ("origin", c.c_double * 3),
        ("direction", c.c_double * 9),
        ("unit_mm", c.c_double),
    )


class Image(c.Structure):
    """vw_image, with its vw_image_info and vw_buffer laid flat."""

    _fields_ = (
        ("grid", Grid),
        ("type", c.c_int),
        ("components", c.c_int64),
        ("frames", c.c_int64),
        ("time_step", c.c_double),
        ("time_origin", c.c_double),
        ("memory", c.c_int),
        ("data", c.c_void_p),
        ("offset", c.c_int64),
        ("stride", c.c_int64 * 5),
        ("queue", c.c_void_p),
    )


class ResampleOptions(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("transform", c.c_void_p),
        ("interp", c.c_int * 3),
        ("boundary", c.c_int * 3),
        ("fill", c.c_double),
        ("precision", c.c_int),
        ("rounding", c.c_int),
        ("no_prefilter", c.c_bool),
    )


class RunOptions(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("device", c.c_char_p),
        ("threads", c.c_int),
        ("max_memory", c.c_int64),
        ("max_device_memory", c.c_int64),
        ("progress", c.c_void_p),
        ("progress_context", c.c_void_p),
        ("report", c.c_void_p),
    )


class DeviceInfo(c.Structure):
    _fields_ = (
        ("struct_size", c.c_size_t),
        ("id", c.c_char * 32),
        ("name", c.c_char * 128),
        ("absent", c.c_char * 256),
        ("is_gpu", c.c_bool),
        ("has_double", c.c_bool),
        ("memory", c.c_int64),
    )


class VoxwarpError(Exception):
    pass


@functools.cache
def library() -> c.CDLL:
    """The library in $VOXWARP_BUILD, or in the repository's `build`."""
    build = os.environ.get("VOXWARP_BUILD") or Path(__file__).resolve().parent.parent / "build"
    loaded = c.CDLL(f"{build}/lib/libvoxwarp.so")
    loaded.vw_device_describe.restype = c.c_bool
    return loaded


def call(name: str, *arguments: Any) -> None:
    error = Error()
    if getattr(library(), name)(*arguments, c.byref(error)):
        raise VoxwarpError(error.message.decode())


def devices() -> list[DeviceInfo]:
    """The usable devices."""
    found: list[DeviceInfo] = []
    while library().vw_device_describe(
        len(found), c.byref(info := DeviceInfo(c.sizeof(DeviceInfo)))
    ):
        found.append(info)
    return [info for info in found if not info.absent]


def grid(
    size: Sequence[int],
    spacing: Sequence[float] = (1, 1, 1),
    origin: Sequence[float] = (0, 0, 0),
    direction: Any = None,
) -> Grid:
    ndim = len(size)
    matrix = np.eye(3)
    if direction is not None:
        matrix[:ndim, :ndim] = np.reshape(direction, (ndim, ndim))
    return Grid(ndim, tuple(size), tuple(spacing), tuple(origin), tuple(matrix.flat))


def image(array: Any, on: Grid) -> Image:
    """A view of a NumPy, CuPy or OpenCL array. An axis more than the grid has is its components."""
    view = Image(on, TYPE_CODES[array.dtype])
    view.stride[: on.ndim] = array.strides[on.ndim - 1 :: -1]
    if len(array.shape) > on.ndim:
        view.components, view.stride[4] = array.shape[-1], array.strides[-1]
    if isinstance(array, np.ndarray):
        view.data = array.ctypes.data
    elif hasattr(array, "cl_mem"):
        view.memory, view.data, view.queue = OPENCL, array.cl_mem, array.queue
    else:
        view.memory, view.data = CUDA, array.data.ptr
    return view


def codes(names: str | Sequence[str], table: dict[str, int]) -> tuple[int, ...]:
    return (table[names],) if isinstance(names, str) else tuple(table[name] for name in names)


def resample(
    source: Image,
    target: Image,
    *,
    matrix: Any = None,
    interp: str | Sequence[str] = "linear",
    boundary: str | Sequence[str] = "fill",
    fill: float = 0,
    precision: str | None = None,
    rounding: str = "nearest",
    prefilter: bool = True,
    device: str = "auto",
    threads: int = 0,
    max_memory: int = 0,
    max_device_memory: int = 0,
) -> None:
    """vw_resample. `matrix` holds the rows of [M | t], from output points to input points."""
    transform = c.c_void_p()
    try:
        if matrix is not None:
            rows = np.ascontiguousarray(matrix, np.float64)
            call("vw_transform_create", len(rows), c.byref(transform))
            call("vw_transform_append_matrix", transform, c.c_void_p(rows.ctypes.data))
        options = ResampleOptions(
            c.sizeof(ResampleOptions),
            transform,
            codes(interp, INTERPS),
            codes(boundary, BOUNDARIES),
            fill,
            PRECISIONS[precision],
            ROUNDINGS[rounding],
            not prefilter,
        )
        run = RunOptions(
            c.sizeof(RunOptions), device.encode(), threads, max_memory, max_device_memory
        )
        call("vw_resample", c.byref(source), c.byref(target), c.byref(options), c.byref(run))
    finally:
        library().vw_transform_free(transform)
