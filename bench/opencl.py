"""Arrays in the memory of the first OpenCL GPU, to time its kernels without transfers."""

import ctypes as c
import functools
from typing import Any

import numpy as np
from voxwarp._core import _frameworks, _names

CL_DEVICE_TYPE_GPU = 1 << 2
CL_MEM_READ_WRITE = 1 << 0


@functools.cache
def api() -> c.CDLL:
    loaded = c.CDLL("libOpenCL.so.1")
    for name in ("clCreateContext", "clCreateCommandQueue", "clCreateBuffer"):
        getattr(loaded, name).restype = c.c_void_p
    return loaded


@functools.cache
def context_and_queue() -> tuple[c.c_void_p, c.c_void_p]:
    platforms, count, device = (c.c_void_p * 16)(), c.c_uint(), c.c_void_p()
    api().clGetPlatformIDs(len(platforms), platforms, c.byref(count))
    for platform in platforms[: count.value]:
        kind = c.c_uint64(CL_DEVICE_TYPE_GPU)
        if api().clGetDeviceIDs(c.c_void_p(platform), kind, 1, c.byref(device), None) == 0:
            context = c.c_void_p(api().clCreateContext(None, 1, c.byref(device), None, None, None))
            queue = api().clCreateCommandQueue(context, device, c.c_uint64(0), None)
            return context, c.c_void_p(queue)
    raise SystemExit("no OpenCL driver offers a GPU")


def finish() -> None:
    api().clFinish(context_and_queue()[1])


class Array:
    """A copy of a contiguous NumPy array."""

    def __init__(self, host: np.ndarray) -> None:
        context, queue = context_and_queue()
        self.shape, self.strides, self.dtype = host.shape, host.strides, host.dtype
        self.ndim, self.queue = host.ndim, queue
        flags, size = c.c_uint64(CL_MEM_READ_WRITE), c.c_size_t(host.nbytes)
        self.cl_mem = c.c_void_p(api().clCreateBuffer(context, flags, size, None, None))
        self.copy(api().clEnqueueWriteBuffer, host)

    def __del__(self) -> None:
        api().clReleaseMemObject(self.cl_mem)

    def copy(self, enqueue: Any, host: np.ndarray) -> None:
        data, size = c.c_void_p(host.ctypes.data), c.c_size_t(host.nbytes)
        if enqueue(self.queue, self.cl_mem, True, c.c_size_t(0), size, data, 0, None, None):
            raise MemoryError("OpenCL does not copy the array")

    def get(self) -> np.ndarray:
        host = np.empty(self.shape, self.dtype)
        self.copy(api().clEnqueueReadBuffer, host)
        return host


class Arrays(_frameworks.Framework):
    """Lets the package take these. OpenCL has no pool to allocate from, so outputs are reused."""

    def admit(self, array: Any, name: str) -> Any:
        return array

    def memory(self, array: Any) -> Any:
        code = _frameworks.TYPE_CODES[array.dtype.name]
        return (
            array.cl_mem.value,
            code,
            array.shape,
            array.strides,
            _names.NAMES["memory"]["opencl"],
            array.queue.value,
        )

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return reused_output(shape, dtype)


@functools.lru_cache(maxsize=1)
def reused_output(shape: tuple[int, ...], dtype: str) -> Array:
    return Array(np.zeros(shape, dtype))


_frameworks.BY_PACKAGE[__name__] = Arrays()
