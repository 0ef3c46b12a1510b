"""PyTorch's grid_sample and interpolate: its signatures, checks, errors and types."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from . import _operators
from ._options import Sampling

_HALVES = torch.float16, torch.bfloat16

# ---- grid_sample ------------------------------------------------------------------------------

_GRID_MODES = {"bilinear": "linear", "nearest": "nearest", "bicubic": "keys"}
_PADDINGS = {"zeros": "constant", "border": "clamp", "reflection": "reflect"}
# By the mode, the padding mode and align_corners.
_GRID_SAMPLINGS = {
    (mode, padding, aligns): Sampling(interp, "mirror" if aligns and name == "reflect" else name)
    for mode, interp in _GRID_MODES.items()
    for padding, name in _PADDINGS.items()
    for aligns in (False, True)
}


def _sampled_shape(input: Tensor, grid: Tensor) -> Sequence[int]:
    if not (isinstance(input, Tensor) and isinstance(grid, Tensor)):
        kinds = f"{type(input).__name__} and {type(grid).__name__}"
        raise TypeError(f"grid_sample(): input and grid must be Tensor, not {kinds}")
    sizes, grid_sizes = input.shape, tuple(grid.shape)
    if len(sizes) not in (4, 5) or len(grid_sizes) != len(sizes):
        expected = "4D or 5D input and grid with same number of dimensions"
    elif sizes[0] != grid_sizes[0]:
        expected = "grid and input to have same batch size"
    elif grid_sizes[-1] != len(sizes) - 2:
        expected = f"grid to have size {len(sizes) - 2} in last dimension"
    elif sizes[2] == 0 or sizes[3] == 0 or sizes[-1] == 0:
        expected = "input to have non-empty spatial dimensions"
    else:
        return grid_sizes[1:-1]
    raise RuntimeError(
        f"grid_sampler(): expected {expected}, but got input with sizes {list(sizes)} and grid "
        f"with sizes {list(grid_sizes)}"
    )


def _sampled_type(input: Tensor, grid: Tensor) -> torch.dtype:
    """Autocast changes only the result's type, since the kernel converts as it reads."""
    dtype, grid_dtype = input.dtype, grid.dtype
    if not dtype.is_floating_point:
        raise NotImplementedError(f"grid_sample is not implemented for {dtype}; warp takes it")
    if dtype is grid_dtype and dtype not in _HALVES:
        return dtype
    if dtype is not torch.float64 and grid_dtype in (*_HALVES, torch.float32):
        if input.is_cpu and torch.is_autocast_enabled("cpu"):
            return torch.float32
        if input.is_cuda and torch.is_autocast_enabled("cuda"):
            return torch.promote_types(dtype, grid_dtype)
        if grid_dtype is dtype or grid_dtype is torch.float32:
            return dtype
    raise RuntimeError(
        f"grid_sampler(): expected input and grid to have same dtype, but input has {dtype} and "
        f"grid has {grid_dtype}"
    )


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """As torch.nn.functional.grid_sample.

    It also has "bicubic" in 3D, and takes a half-precision input with a float32 grid. A position
    that is not finite gives 0, and has no gradient.
    """
    if mode not in _GRID_MODES:
        raise ValueError(
            f"grid_sample(): expected mode to be 'bilinear', 'nearest' or 'bicubic', but got: "
            f"'{mode}'"
        )
    if padding_mode not in _PADDINGS:
        raise ValueError(
            "grid_sample(): expected padding_mode to be 'zeros', 'border', or 'reflection', but "
            f"got: '{padding_mode}'"
        )
    if align_corners is None:
        _warn_of_default()
    shape, dtype = _sampled_shape(input, grid), _sampled_type(input, grid)
    kind = "grid_to_centers" if align_corners else "grid_to_faces"
    sampling = _GRID_SAMPLINGS[mode, padding_mode, bool(align_corners)]
    return _operators.warp(input, None, grid, None, None, kind, shape, dtype, sampling)


def _warn_of_default() -> None:
    if not torch.compiler.is_dynamo_compiling():  # a warning would break the graph
        warnings.warn(
            "Default grid_sample and affine_grid behavior has changed to align_corners=False since "
            "PyTorch 1.3.0. Please specify align_corners=True if the old behavior is desired.",
            stacklevel=3,
        )


# ---- interpolate ------------------------------------------------------------------------------

_LINEAR_AXES = {"linear": 1, "bilinear": 2, "trilinear": 3}
_WITHOUT_CORNERS = {"nearest": "nearest", "nearest-exact": "nearest", "area": "area"}
_INTERPS = {
    **_WITHOUT_CORNERS,
    **dict.fromkeys(_LINEAR_AXES, "linear"),
    "bicubic": "keys",
    "lanczos": "lanczos",
    "inter-area": "area",
}
# By the mode and antialias.
_RESIZE_SAMPLINGS = {
    (mode, antialias): Sampling(
        interp,
        "clamp" if mode == "inter-area" else None,
        antialias=antialias,
        kernel_a=-0.5 if antialias and mode == "bicubic" else None,
    )
    for mode, interp in _INTERPS.items()
    for antialias in (False, True)
}


def _is_integer(value: Any) -> bool:
    if isinstance(value, Tensor):
        return not value.is_floating_point()
    return isinstance(value, numbers.Integral)


def _for_each_axis(value: Any, name: str, lengths: Sequence[int]) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * len(lengths)
    if len(value) != len(lengths):
        raise ValueError(
            f"Input and {name} must have the same number of spatial dimensions, but got input with "
            f"spatial dimensions of {list(lengths)} and {name} of {value}"
        )
    return value


def _output_size(
    lengths: Sequence[int], size: Any, scale_factor: Any, recompute: bool | None
) -> tuple[list[Any], list[float] | None]:
    """The size, and the factors if those are to set the steps."""
    if size is not None and scale_factor is not None:
        raise ValueError("only one of size or scale_factor should be defined")
    sizes, factors = [], []
    if size is not None:
        for each in _for_each_axis(size, "size", lengths):
            if isinstance(each, (int, torch.SymInt)):
                sizes.append(each)
            elif _is_integer(each):
                sizes.append(int(each))
            else:
                raise TypeError(f"expected size to be an int or a tuple of ints, but got {size}")
        if recompute:
            raise ValueError("recompute_scale_factor is not meaningful with an explicit size.")
        return sizes, None
    if scale_factor is None:
        raise ValueError("either size or scale_factor should be defined")
    for axis, each in enumerate(_for_each_axis(scale_factor, "scale_factor", lengths)):
        factor = float(each)
        if not 0 <= factor < math.inf:
            raise RuntimeError(f"scale_factor must be positive and finite, but got {scale_factor}")
        factors.append(factor)
        sizes.append(_scaled(lengths[axis], factor))
    return sizes, None if recompute else factors


def _scaled(length: int, factor: float) -> Any:
    """The usual factors are exact in integers, on which the compiler can reason about a size."""
    steps = factor * 1024
    return length * int(steps) // 1024 if steps == int(steps) else torch.sym_int(length * factor)


def _check_mode(mode: str, ndim: int, align_corners: bool | None, antialias: bool) -> None:
    if antialias and mode not in (*_LINEAR_AXES, "bicubic", "lanczos"):
        raise ValueError("Anti-alias option is restricted to the linear, bicubic and lanczos modes")
    if mode not in _INTERPS or not 1 <= ndim <= 3:
        raise NotImplementedError(
            f"Input Error: Only 3D, 4D and 5D input Tensors supported (got {ndim + 2}D) for the "
            f"modes: {' | '.join(_INTERPS)} (got {mode})"
        )
    if _LINEAR_AXES.get(mode, ndim) != ndim:
        raise NotImplementedError(
            f"Got {ndim + 2}D input, but {mode} mode needs {_LINEAR_AXES[mode] + 2}D input"
        )
    if mode == "lanczos" and align_corners:
        raise ValueError("Lanczos mode does not support align_corners=True")
    if mode == "lanczos" and not antialias:
        raise ValueError("Lanczos mode requires antialias=True")


def _check_sizes(shape: Sequence[int], sizes: Sequence[int], mode: str) -> None:
    """PyTorch's "area" is a pooling, and that may have an empty result."""
    least = 0 if mode == "area" else 1
    for axis, size in enumerate(sizes):
        if shape[axis + 2] < 1 or size < least:
            raise RuntimeError(
                "Input and output sizes should be greater than 0, but got input "
                f"{list(shape[2:])} and output {list(sizes)}"
            )
    if shape[1] < least:
        raise RuntimeError(
            f"Non-empty {len(shape)}D data tensor expected but got a tensor with sizes "
            f"{list(shape)}"
        )


def _resized_type(input: Tensor, mode: str) -> torch.dtype:
    """Autocast widens the result wherever it widens PyTorch's."""
    dtype = input.dtype
    if dtype is torch.bool or dtype.is_complex:
        raise NotImplementedError(f"interpolate is not implemented for {dtype}")
    if dtype not in _HALVES:
        return dtype
    if mode == "area":
        widens = input.ndim == 5 and input.is_cpu and torch.is_autocast_enabled("cpu")
    else:
        widens = input.is_cuda and torch.is_autocast_enabled("cuda")
    return torch.float32 if widens else dtype


def _is_channels_last(tensor: Tensor) -> bool:
    strides = tensor.stride()
    return (
        strides[1] <= strides[-1]  # which spares most calls the full test
        and suggest_memory_format(tensor) != torch.contiguous_format
    )


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """As torch.nn.functional.interpolate.

    It also has "bicubic", "lanczos", "inter-area" and `antialias` for any of 1 to 3 spatial axes,
    and takes integers, which are rounded to the nearest and saturate.
    """
    if not isinstance(input, Tensor):
        raise TypeError(f"interpolate(): input must be Tensor, not {type(input).__name__}")
    if align_corners is not None and (mode in _WITHOUT_CORNERS or mode == "inter-area"):
        raise ValueError(
            "align_corners option can only be set with the interpolating modes: linear | bilinear "
            "| bicubic | trilinear"
        )
    shape = tuple(input.shape)
    sizes, factors = _output_size(shape[2:], size, scale_factor, recompute_scale_factor)
    _check_mode(mode, len(shape) - 2, align_corners, antialias)
    _check_sizes(shape, sizes, mode)
    sampling, as_pytorch = _RESIZE_SAMPLINGS[mode, bool(antialias)], mode != "inter-area"
    align = "centers" if align_corners else "origin" if mode == "nearest" else "faces"
    form = sizes, _resized_type(input, mode), _is_channels_last(input)
    factors = None if sampling.interp == "area" else factors
    return _operators.resize(input, *form, align, as_pytorch, factors, sampling)
