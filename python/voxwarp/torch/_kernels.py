"""The operators' kernels, which allocate the results and hand real tensors to the library."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .. import _native
from .._core._frameworks import PYTORCH, TYPE_CODES, on_rocm, type_name
from .._core._names import ALIGNMENTS, INTERPS
from .._ops._arrays import index_matrix
from ._options import Sampling, library_options

if TYPE_CHECKING:
    from .._native import FieldForm

WARP, SPLAT, MAPPING_GRADIENT, RESIZE, RESIZE_GRADIENT = range(5)

# Displacements and their B-spline coefficients are (N, d, ...), and the others (N, ..., d).
_FIELD_FORMS: dict[str, FieldForm] = {
    "displacements": (0, 0, True, False),
    "coefficients": (0, INTERPS["bspline3"], True, False),
    "points": (1, 0, True, True),
    "grid_to_faces": (2, 0, False, True),
    "grid_to_centers": (3, 0, False, True),
}

_empty: Callable[..., Tensor] = PYTORCH.allocate


@functools.cache
def _type_code(dtype: torch.dtype) -> int:
    return TYPE_CODES[type_name(dtype, "a tensor")]


def other_device(tensor: Tensor, source: Tensor) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{source.device} and {tensor.device}"
    )


def _current_stream(device: int) -> int:
    return torch._C._cuda_getCurrentRawStream(device)  # which a build without CUDA lacks


def _refuse_rocm(device: int) -> int:
    """PyTorch calls ROCm's devices cuda too, and only a call on a GPU asks for a stream."""
    raise on_rocm("the input")


_run = _native.batch_runner(
    _type_code,
    library_options,
    other_device,
    lambda source, size: _empty(source, (size,), torch.uint8),
    _refuse_rocm if torch.version.hip else _current_stream,
    torch.get_num_threads,
    torch._C._get_deterministic_algorithms,
)


def is_single_on_host(matrix: Tensor) -> bool:
    """Such a matrix can go as the index matrix. That travels with a GPU's launch, which is quicker
    than a copy, and a job in single precision keeps all its digits."""
    return matrix.is_cpu and matrix.shape[0] == 1


def _as_rows(matrix: Tensor | None) -> tuple[tuple[float, ...] | None, Tensor | None]:
    """The index matrix and the tensor, of which the library takes one at most."""
    if matrix is not None and is_single_on_host(matrix):
        return index_matrix(matrix.tolist()[0]), None
    return None, matrix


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
    rows, matrix = _as_rows(matrix) if matrix_tangent is None else (None, matrix)
    form = _FIELD_FORMS[kind]
    _run(
        function, sampling, source, result, form, rows, matrix, field, matrix_tangent, field_tangent
    )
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
    by_matrix = _empty(image, *gradient_form(image, matrix, True)) if wants_matrix else None
    by_field = _empty(image, *gradient_form(image, field, True)) if wants_field else None
    rows, matrix = (
        (None, matrix) if wants_matrix or matrix_tangent is not None else _as_rows(matrix)
    )
    mapping = _FIELD_FORMS[kind], rows, matrix, field, matrix_tangent, field_tangent
    _run(MAPPING_GRADIENT, sampling, image, by_values, *mapping, by_matrix, by_field)
    return (
        _empty(image, *gradient_form(image, None, False)) if by_matrix is None else by_matrix,
        _empty(image, *gradient_form(image, None, False)) if by_field is None else by_field,
    )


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
    form = ALIGNMENTS[align], as_pytorch
    _run(function, sampling, source, result, form, tuple(factors[::-1]) if factors else None)
    return result
