"""The operators' kernels, which allocate the results and hand real tensors to the library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .. import _native
from .._core._frameworks import PYTORCH, TYPE_CODES, type_name
from .._core._names import ALIGNMENTS, INTERPS
from .._ops._arrays import index_matrix
from ._options import Sampling, library_options

if TYPE_CHECKING:
    from .._native import FieldForm, Mapping, Scaling

WARP, SPLAT, MAPPING_GRADIENT, RESIZE, RESIZE_GRADIENT = range(5)

_TYPES = {getattr(torch, name): code for name, code in TYPE_CODES.items()}

# Displacements and their B-spline coefficients are (N, d, ...), and the others (N, ..., d).
_FIELD_FORMS: dict[str, FieldForm] = {
    "displacements": (0, 0, True, False),
    "coefficients": (0, INTERPS["bspline3"], True, False),
    "points": (1, 0, True, True),
    "grid_to_faces": (2, 0, False, True),
    "grid_to_centers": (3, 0, False, True),
}

_empty: Callable[..., Tensor] = PYTORCH.allocate


def other_device(tensor: Tensor, device: torch.device) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{device} and {tensor.device}"
    )


def _describe(tensor: Tensor, device: torch.device) -> _native.Tensor:
    if tensor.device != device:
        raise other_device(tensor, device)
    code = _TYPES.get(tensor.dtype) or TYPE_CODES[type_name(tensor.dtype, "a tensor")]
    return tensor.data_ptr(), code, tensor.shape, tensor.stride()


def _run(
    function: int, first: Tensor, second: Tensor, geometry: Mapping | Scaling, sampling: Sampling
) -> None:
    device, is_cuda, ndim = first.device, first.is_cuda, first.ndim - 2
    call = (
        function,
        ndim,
        _describe(first, device),
        _describe(second, device),
        geometry,
        library_options(sampling, ndim),
        is_cuda,
        torch._C._cuda_getCurrentRawStream(device.index) if is_cuda else 0,
        0 if is_cuda else torch.get_num_threads(),
        torch.are_deterministic_algorithms_enabled(),
    )
    if needed := _native.run_batch(*call, 0, 0):
        # PyTorch's allocator reuses this only for work that is queued later on the same stream.
        scratch = _empty(first, (needed,), torch.uint8)
        _native.run_batch(*call, scratch.data_ptr(), needed)


def is_single_on_host(matrix: Tensor) -> bool:
    """Such a matrix can go as the index matrix. That travels with a GPU's launch, which is quicker
    than a copy, and a job in single precision keeps all its digits."""
    return matrix.is_cpu and matrix.shape[0] == 1


def _mapping(
    image: Tensor,
    kind: str,
    matrix: Tensor | None,
    field: Tensor | None,
    matrix_tangent: Tensor | None,
    field_tangent: Tensor | None,
    by_matrix: Tensor | None = None,
    by_field: Tensor | None = None,
) -> Mapping:
    rows, device = None, image.device
    is_differentiated = matrix_tangent is not None or by_matrix is not None
    if matrix is not None and not is_differentiated and is_single_on_host(matrix):
        rows, matrix = index_matrix(matrix.tolist()[0]), None
    return (
        _FIELD_FORMS[kind],
        rows,
        None if matrix is None else _describe(matrix, device),
        None if field is None else _describe(field, device),
        None if matrix_tangent is None else _describe(matrix_tangent, device),
        None if field_tangent is None else _describe(field_tangent, device),
        None if by_matrix is None else _describe(by_matrix, device),
        None if by_field is None else _describe(by_field, device),
    )


def warp_or_splat(
    function: int,
    source: Tensor,
    matrix: Tensor | None,
    field: Tensor | None,
    matrix_tangent: Tensor | None,
    field_tangent: Tensor | None,
    kind: str,
    shape: Sequence[int],
    dtype: torch.dtype,
    sampling: Sampling,
) -> Tensor:
    sizes = source.shape
    result = _empty(source, (sizes[0], sizes[1], *shape), dtype)
    mapping = _mapping(source, kind, matrix, field, matrix_tangent, field_tangent)
    _run(function, source, result, mapping, sampling)
    return result


def gradient_form(
    image: Tensor, positions: Tensor | None, is_wanted: bool
) -> tuple[tuple[int, ...], torch.dtype]:
    """An operator cannot return None, so a gradient that nobody wants has no values."""
    if is_wanted and positions is not None:
        return (image.shape[0], *positions.shape[1:]), positions.dtype
    return (image.shape[0], 0), image.dtype


def mapping_gradient(
    image: Tensor,
    by_values: Tensor,
    matrix: Tensor | None,
    field: Tensor | None,
    matrix_tangent: Tensor | None,
    field_tangent: Tensor | None,
    kind: str,
    wants_matrix: bool,
    wants_field: bool,
    sampling: Sampling,
) -> tuple[Tensor, Tensor]:
    by_matrix = _empty(image, *gradient_form(image, matrix, wants_matrix))
    by_field = _empty(image, *gradient_form(image, field, wants_field))
    wanted = by_matrix if wants_matrix else None, by_field if wants_field else None
    mapping = _mapping(image, kind, matrix, field, matrix_tangent, field_tangent, *wanted)
    _run(MAPPING_GRADIENT, image, by_values, mapping, sampling)
    return by_matrix, by_field


def resize_or_gradient(
    function: int,
    source: Tensor,
    shape: Sequence[int],
    dtype: torch.dtype,
    channels_last: bool,
    align: str,
    as_pytorch: bool,
    factors: Sequence[float] | None,
    sampling: Sampling,
) -> Tensor:
    sizes = source.shape
    result = _empty(source, (sizes[0], sizes[1], *shape), dtype, channels_last)
    scaling = ALIGNMENTS[align], as_pytorch, tuple(factors[::-1]) if factors else None
    _run(function, source, result, scaling, sampling)
    return result
