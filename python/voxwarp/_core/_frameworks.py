"""NumPy, PyTorch, CuPy and JAX arrays as plain memory. A framework is imported only by its user."""

from __future__ import annotations

import functools
import importlib
import inspect
import math
import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from .. import _native
from ._foreign import library_of
from ._names import NAMES

if TYPE_CHECKING:
    from .._native import Memory, Place

P = ParamSpec("P")
T = TypeVar("T")

Array: TypeAlias = Any
Admit: TypeAlias = Callable[[Any, str], Array]  # checks a user's array, given the argument's name

TYPE_NAMES = list(NAMES["type"])
TYPE_CODES = NAMES["type"] | {"bool": NAMES["type"]["uint8"]}
HOST, CUDA = NAMES["memory"]["host"], NAMES["memory"]["cuda"]
_DLPACK_HOSTS, _DLPACK_CUDA, _DLPACK_ROCM = (1, 3, 11), (2, 13), 10  # values of DLDeviceType
_TINY = 1024  # bytes that Python looks through sooner than NumPy starts a reduction
_LARGE = 4 << 20  # bytes from which NumPy asks for huge pages, which are much quicker to touch


class NeedsGradientsError(ValueError):
    """A tensor needs gradients where none would reach it."""


def on_rocm(name: str) -> TypeError:
    return TypeError(
        f"{name} is on a ROCm device, whose memory voxwarp cannot reach; move it to the CPU. "
        "The GPU can then do the job through OpenCL, though not for voxwarp.torch"
    )


@functools.cache
def _name_of_dtype(dtype: Any) -> str:
    if type(dtype).__module__ == "torch" or (isinstance(dtype, str) and dtype in TYPE_CODES):
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def type_name(dtype: Any, name: str) -> str:
    """The name of any framework's dtype, if voxwarp has that type."""
    try:
        found = _name_of_dtype(dtype)
    except TypeError:
        found = repr(dtype)
    if found not in TYPE_CODES:
        raise TypeError(f"{name} has the type {found}; use one of {', '.join(TYPE_CODES)}")
    return found


def float_range(dtype: str) -> tuple[float, float]:
    """The least and the greatest finite float that a type holds."""
    if "float" in dtype:
        most = 3.38e38 if dtype == "bfloat16" else float(np.finfo(dtype).max)
        return -most, most
    limits = np.iinfo("uint8" if dtype == "bool" else dtype)
    return float(limits.min), math.nextafter(limits.max + 1, 0) // 1


def needs_double(dtype: str) -> bool:
    """Whether float32 falls short of that type, so that its default precision is double."""
    return dtype.endswith(("int32", "64"))


def _code(array: Array) -> int:
    return TYPE_CODES[_name_of_dtype(array.dtype)]


def span_of(memory: Memory) -> tuple[int, int]:
    """The bytes that an array takes, from its address: the first, and the one past the last."""
    _, code, shape, strides = memory[:4]
    low, high = 0, _native.type_size(code)
    for length, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (length - 1) * stride
        else:
            high += (length - 1) * stride
    return low, high


class Framework:
    """NumPy's ways, which the others change."""

    module_name = "numpy"
    plain_type: str | None = "ndarray"  # the class whose arrays `describe` takes
    is_mutable = True
    has_streams = True  # so a call may return before its work is done

    @functools.cached_property
    def module(self) -> Any:
        return importlib.import_module(self.module_name)

    def refuse_gradients(self, array: Any, name: str) -> None:
        pass

    def admit(self, array: Any, name: str) -> Array:
        """The array in a form that `memory` takes, which is a copy only if it must be."""
        if type(array) is not np.ndarray:
            if np.ma.is_masked(array):
                raise ValueError(
                    f"{name} cannot have masked values here; pass {name}.filled(value)"
                )
            array = np.asarray(array)
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))

    def with_true_as_one(self, array: Array) -> Array:
        """The library reads a bool array's bytes as numbers, and Pillow's true is 255."""
        if array.size <= _TINY and not array.tobytes().strip(b"\0\1"):
            return array
        stored = array.view("uint8")
        return stored != 0 if stored.max(initial=0) > 1 else array

    def can_write_into(self, array: Array) -> bool:
        """Whether `memory` describes this `out`, which otherwise gets a copy of the result."""
        if not array.flags.writeable:
            raise ValueError("out is read-only")
        return bool(array.dtype.isnative) and not np.ma.isMaskedArray(array)

    def memory(self, array: Array) -> Memory:
        return _native.address_of(array), _code(array), array.shape, array.strides, HOST, 0

    def place(self, array: Array) -> Place:
        """The address and the queue of `memory`."""
        return _native.address_of(array), 0

    def describe(self, array: Array) -> tuple[Hashable, Place] | None:
        """All else that a call may depend on but the values, and `place`. The array has not been
        admitted, and gives None if it is not one that can be."""
        if array.dtype.kind not in "fiub":
            return None
        return (self, array.dtype, array.shape, array.strides), (_native.address_of(array), 0)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str) -> Array:
        """An array for the library to write, on the device of `like`."""
        if dtype == "bfloat16" and _name_of_dtype(like.dtype) != dtype:
            raise TypeError("dtype cannot be bfloat16 for this kind of array")
        return np.empty(shape, like.dtype if dtype == "bfloat16" else dtype)

    def finish(self, result: Array, like: Array) -> Array:
        """What `empty` gave, once written, as the framework's own."""
        return result

    def convert(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def from_numpy(self, array: Array, like: Array) -> Array:
        """On the device of `like`."""
        return array

    def reverse_last_axis(self, array: Array) -> Array:
        return array[..., ::-1]

    def widest_float(self) -> str:
        return "float64"


class CuPy(Framework):
    module_name = "cupy"

    def admit(self, array: Any, name: str) -> Array:
        if self.module.cuda.runtime.is_hip:
            raise on_rocm(name)
        return array

    def with_true_as_one(self, array: Array) -> Array:
        with array.device:
            return array.view("uint8") != 0  # looking first would wait for the stream

    def can_write_into(self, array: Array) -> bool:
        return True

    def memory(self, array: Array) -> Memory:
        address, stream = self.place(array)
        return address, _code(array), array.shape, array.strides, CUDA, stream

    def place(self, array: Array) -> Place:
        return array.data.ptr, self.module.cuda.get_current_stream(array.device.id).ptr

    def describe(self, array: Array) -> tuple[Hashable, Place] | None:
        return (self, array.dtype, array.shape, array.strides, array.device.id), self.place(array)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str) -> Array:
        with like.device:
            return self.module.empty(shape, dtype)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def from_numpy(self, array: Array, like: Array) -> Array:
        with like.device:
            return self.module.asarray(array)


@functools.lru_cache(maxsize=256)
def _packed_strides(shape: tuple[int, ...], channels_last: bool) -> tuple[int, ...]:
    if channels_last:
        items, *spatial, channels = _packed_strides((shape[0], *shape[2:], shape[1]), False)
        return items, channels, *spatial
    strides, step = [], 1
    for length in reversed(shape):
        strides.append(step)
        step *= max(length, 1)
    return tuple(reversed(strides))


class PyTorch(Framework):
    module_name = "torch"
    plain_type = "Tensor"

    def needs_gradients(self, tensor: Array) -> bool:
        """In backward or in forward mode."""
        torch = self.module
        return bool(
            (tensor.requires_grad and torch.is_grad_enabled())
            or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
        )

    def refuse_gradients(self, array: Any, name: str) -> None:
        if isinstance(array, self.module.Tensor) and self.needs_gradients(array):
            raise NeedsGradientsError(
                f"{name} needs gradients, but voxwarp has no autograd here, so no gradient would "
                f"reach {name}; where none should, make the call under torch.no_grad()"
            )

    def admit(self, array: Any, name: str) -> Array:
        if not (array.is_cuda or array.is_cpu) or array.layout is not self.module.strided:
            raise TypeError(f"{name} must be a dense tensor on the CPU or a CUDA device")
        if array.is_cuda and self.module.version.hip:
            raise on_rocm(name)
        return array.resolve_neg()

    def with_true_as_one(self, array: Array) -> Array:
        if array.is_cpu:
            return self.module.from_numpy(super().with_true_as_one(array.numpy()))
        return array.view(self.module.uint8) != 0  # looking first would wait for the stream

    def can_write_into(self, array: Array) -> bool:
        if self.admit(array, "out") is not array:
            return False
        self.module.autograd.graph.increment_version(array)  # as any change in place does
        return True

    def memory(self, array: Array) -> Memory:
        size = array.element_size()
        strides = tuple([size * step for step in array.stride()])
        address, stream = self.place(array)
        kind = CUDA if array.is_cuda else HOST
        return address, _code(array), tuple(array.shape), strides, kind, stream

    def place(self, array: Array) -> Place:
        if not array.is_cuda:
            return array.data_ptr(), 0
        # The public torch.cuda.current_stream builds a Stream, which takes as long as a launch.
        return array.data_ptr(), self.module._C._cuda_getCurrentRawStream(array.get_device())

    def describe(self, array: Array) -> tuple[Hashable, Place] | None:
        try:
            if self.needs_gradients(array) or array.is_neg():
                return None
            return (array.dtype, array.shape, array.stride(), array.device), self.place(array)
        except RuntimeError:  # it is sparse, nested or under vmap, and so lacks one of those
            return None

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str) -> Array:
        return self.allocate(like, tuple(shape), getattr(self.module, dtype))

    def allocate(
        self, like: Array, shape: tuple[int, ...], dtype: Any, channels_last: bool = False
    ) -> Array:
        """Allocates as PyTorch's compiled code does. torch.empty takes three times as long, and in
        the deterministic mode it spends a pass on filling with NaN."""
        internals, strides = self.module._C, _packed_strides(shape, channels_last)
        if like.is_cpu:
            tensor = internals._dynamo.guards._empty_strided_cpu(shape, strides, dtype)
            if tensor.nbytes >= _LARGE:
                _native.advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
            return tensor
        if like.get_device() == internals._cuda_getDevice():
            return internals._dynamo.guards._empty_strided_cuda(shape, strides, dtype)
        with self.module.cuda.device(like.device):
            return self.allocate(like, shape, dtype, channels_last)

    def convert(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype))

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return self.module.tensor(array, device=like.device)

    def reverse_last_axis(self, array: Array) -> Array:
        return array.flip(-1)  # a copy, since a tensor's strides cannot be negative


class Jax(Framework):
    """JAX shows no stream, so its arrays are awaited, and a call returns with its work done."""

    module_name = "jax.numpy"
    plain_type = None
    is_mutable = has_streams = False

    def refuse_gradients(self, array: Any, name: str) -> None:
        if isinstance(array, importlib.import_module("jax.core").Tracer):
            raise TypeError(f"{name} is traced; voxwarp cannot run under jit, vmap or grad")

    def admit(self, array: Any, name: str) -> Array:
        if len(array.devices()) != 1 or self._device(array).platform not in ("cpu", "gpu"):
            raise TypeError(f"{name} must lie on one CPU or one CUDA device")
        if "rocm" in self._device(array).client.platform_version:
            raise on_rocm(name)
        return array

    def with_true_as_one(self, array: Array) -> Array:
        return array.astype("uint8") != 0

    def memory(self, array: Array) -> Memory:
        if isinstance(array, np.ndarray):
            return super().memory(array)
        # XLA may order the axes in any way, which only DLPack tells alike in all versions.
        address, steps = _native.dlpack_layout(array.block_until_ready().__dlpack__())
        strides = tuple([array.itemsize * step for step in steps])
        kind = HOST if self._device(array).platform == "cpu" else CUDA
        return address, _code(array), array.shape, strides, kind, 0

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str) -> Array:
        wanted = self.module.dtype(getattr(self.module, dtype))
        if importlib.import_module("jax.dtypes").canonicalize_dtype(wanted) != wanted:
            raise TypeError(f"dtype cannot be {dtype} unless jax_enable_x64 is set")
        if self._device(like).platform == "cpu":
            return np.empty(shape, wanted)
        return self.module.zeros(shape, wanted, device=self._device(like))

    def finish(self, result: Array, like: Array) -> Array:
        return self.from_numpy(result, like)

    def from_numpy(self, array: Array, like: Array) -> Array:
        return self.module.asarray(array, device=self._device(like))

    def convert(self, array: Array, dtype: str) -> Array:
        return array.astype(importlib.import_module("jax.dtypes").canonicalize_dtype(dtype))

    def widest_float(self) -> str:
        return str(self.module.result_type(float))

    @staticmethod
    def _device(array: Array) -> Any:
        return next(iter(array.devices()))


NUMPY = Framework()
PYTORCH = PyTorch()
_JAX = Jax()
BY_PACKAGE = {"cupy": CuPy(), "torch": PYTORCH, "jax": _JAX, "jaxlib": _JAX}


@functools.cache
def _framework_of_type(kind: type) -> Framework:
    for base in kind.__mro__:
        if framework := BY_PACKAGE.get(base.__module__.partition(".")[0]):
            return framework
    return NUMPY


@functools.cache
def plain_framework(kind: type) -> Framework | None:
    """The framework whose own array type this is. A subclass may mean more than its memory says."""
    framework = _framework_of_type(kind)
    is_plain = framework.plain_type and kind is getattr(framework.module, framework.plain_type)
    return framework if is_plain else None


def framework_of(array: Any) -> Framework:
    return NUMPY if type(array) is np.ndarray else _framework_of_type(array.__class__)


def refuse_gradients(value: Any, name: str) -> None:
    """Every argument that holds numbers passes through here, as an array or a list of any depth."""
    if not isinstance(value, list | tuple):
        framework_of(value).refuse_gradients(value, name)
    elif "torch" in sys.modules or "jax" in sys.modules:
        for each in value:
            if type(each) not in (float, int):
                refuse_gradients(each, name)


def without_gradients(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that takes some arguments unchecked, such as flags by their truth."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            refuse_gradients(value, name)
        return function(*args, **kwargs)

    return checked


def is_dask(array: Any) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(array, module.Array)


def computed(array: Any) -> Any:
    """NumPy's own conversion of a Dask array would drop a mask, and refuse CuPy's chunks."""
    return array.compute() if is_dask(array) else array


def is_zarr(array: Any) -> bool:
    module = sys.modules.get("zarr")
    return module is not None and isinstance(array, module.Array)


def refuse_unknown_chunks(array: Array, name: str) -> None:
    if any(map(math.isnan, array.shape)):
        raise ValueError(f"{name} has chunks of unknown sizes; call its compute_chunk_sizes()")


def refuse_image(given: Any, name: str) -> None:
    """Taking an image as an array would drop its geometry."""
    if library := library_of(given):
        title, voxels = library.title, library.voxels_of.format(name)
    elif hasattr(given, "spacing") and hasattr(given, "array"):
        title, voxels = "an Image", f"{name}.array"
    else:
        return
    raise TypeError(
        f"{name} must be a bare array, not {title}, whose geometry would be lost; "
        f"use resample, or pass {voxels}"
    )


def past_dlpack(array: Any, name: str) -> Any:
    """Hands an array that offers only DLPack to a framework, and returns any other as it is."""
    is_known = framework_of(array) is not NUMPY or hasattr(array, "__array__")
    if is_known or not hasattr(array, "__dlpack__"):
        return array
    device = array.__dlpack_device__()[0]
    if device in _DLPACK_HOSTS:
        return np.from_dlpack(array)
    if device == _DLPACK_ROCM:
        raise on_rocm(name)
    for package in ("cupy", "torch"):
        if device in _DLPACK_CUDA and package in sys.modules:
            return sys.modules[package].from_dlpack(array)
    raise TypeError(
        f"{name} is on DLPack's device {int(device)}; voxwarp takes the host's memory, and CUDA's "
        "once cupy or torch has been imported"
    )


def in_framework(array: Any, name: str) -> Array:
    """The first step of `admit`, which takes values of any type."""
    refuse_image(array, name)
    refuse_gradients(array, name)
    array = past_dlpack(computed(array), name)
    return framework_of(array).admit(array, name)


def admit(array: Any, name: str, *, is_mask: bool = False) -> Array:
    """Checks a user's array, and gives it in a form that its framework can describe. Of a mask,
    only the zeros count, so its other bytes need no look."""
    if type(array) is not np.ndarray or not array.dtype.isnative:
        array = in_framework(array, name)
    if array.ndim > 4 and not is_mask and framework_of(array).memory(array)[3].count(0) > 4:
        # To the library, five strides of 0 stand for packed ones.
        array = framework_of(array).module.concatenate([array])
    if type_name(array.dtype, name) == "bool" and not is_mask:
        return framework_of(array).with_true_as_one(array)
    return array


def on_host(array: Array) -> Array:
    """An admitted array as NumPy's, which has no bfloat16."""
    framework = framework_of(array)
    if _name_of_dtype(array.dtype) == "bfloat16":
        array = framework.convert(array, "float32")
    return framework.to_numpy(array)


def _is_on_host(array: Array) -> bool:
    return framework_of(array).memory(array)[4] == HOST


def mask_beside(mask: Array, array: Array) -> Array:
    """The mask where the array is. On a GPU it is of the array's kind, and so on its stream."""
    theirs, ours = framework_of(mask), framework_of(array)
    if _is_on_host(array):
        return mask if _is_on_host(mask) else theirs.to_numpy(mask != 0)
    if _is_on_host(mask):
        return ours.from_numpy(theirs.to_numpy(mask != 0), array)
    return mask if theirs is ours else ours.module.from_dlpack(mask)
