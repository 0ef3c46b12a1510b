"""The five operators in torch.ops.voxwarp, which are each other's derivatives.

Let F(image, values, positions) be the sum of values * warp(image, positions). Its gradients by the
three are `splat`, `warp` and `mapping_gradient`. Given tangents of the positions, the operators are
instead the gradients of F's derivative in that direction. So each one's backward pass puts the
incoming gradient in the place that it lacks, and calls the others. Resizing and its gradient are
each other's transposes.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _kernels
from ._dispatch import Operator, will_use_gradient
from ._options import Sampling, library_options

# The matrix, the field and their tangents, of which any may be None.
Positions = Sequence[Any]

_POSITIONS = (
    "Tensor? matrix, Tensor? field, Tensor? matrix_tangent, Tensor? field_tangent, str kind"
)
_RESULT = "SymInt[] shape, ScalarType dtype"
_SCALING = "bool channels_last, str align, bool as_pytorch, float[]? factors"
_CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}


def _without_fill(sampling: Sampling) -> Sampling:
    """The fill value is a constant term, and so no part of a derivative by the image."""
    return sampling._replace(fill=0.0) if sampling.fill else sampling


def _any(tensors: Sequence[Tensor | None]) -> bool:
    return any(each is not None for each in tensors)


def _sum(terms: Sequence[Tensor]) -> Tensor:
    return functools.reduce(torch.add, terms)


def _check_fakes(image: Tensor, positions: Positions, sampling: Sampling) -> None:
    """Gives the kernel's errors where no kernel runs."""
    library_options(sampling, image.ndim - 2)
    for index, each in enumerate(positions):
        is_elsewhere = each is not None and each.device != image.device
        if is_elsewhere and (index or not _kernels.is_single_on_host(each)):
            raise _kernels.other_device(each, image)


def _by_mapping(
    image: Tensor,
    values: Tensor,
    positions: Positions,
    wanted: Sequence[bool],
    kind: str,
    sampling: Sampling,
) -> tuple[Tensor | None, Tensor | None]:
    """These have all the items. Autograd sums them for a tensor that the items share."""
    if not (wanted[0] or wanted[1]):
        return None, None
    by_matrix, by_field = mapping_gradient(image, values, *positions, kind, *wanted, sampling)
    return by_matrix if wanted[0] else None, by_field if wanted[1] else None


def _by_positions(
    image: Tensor,
    values: Tensor,
    positions: Positions,
    wanted: Sequence[bool],
    kind: str,
    sampling: Sampling,
) -> tuple[Tensor | None, ...]:
    """F is linear in the tangents, so its gradients by them are those that it has without them."""
    return (
        *_by_mapping(image, values, positions, wanted[:2], kind, sampling),
        *_by_mapping(image, values, (*positions[:2], None, None), wanted[2:4], kind, sampling),
    )


def _along(positions: Positions, tangents: Sequence[Tensor | None]) -> Positions:
    """The matrix and the field with these tangents, each pair in one type and size. They may differ
    at first, since the items may share either."""
    found = [*positions[:2], *tangents]
    for index, tangent in enumerate(tangents):
        if tangent is not None:
            tensor = positions[index]
            tensor = tensor.expand_as(tangent) if tensor.shape[0] == 1 else tensor
            found[index::2] = tensor, tangent.to(tensor.dtype).expand_as(tensor)
    return found


def _directions(positions: Positions, changes: Positions) -> list[Positions]:
    """The positions, with each pair of tangents that adds a term in forward mode."""
    if _any(positions[2:]) and _any(changes[:2]):
        raise NotImplementedError(
            "voxwarp has second derivatives by a matrix, field or grid only if one of the two is "
            "in reverse mode, as in torch.func.hessian, and it has no third derivatives by them"
        )
    return [_along(positions, pair) for pair in (changes[:2], changes[2:]) if _any(pair)]


class _WarpOrSplat(Operator[Tensor]):
    def __init__(self, name: str, source: str, function: int) -> None:
        kernel = functools.partial(_kernels.warp_or_splat, function)
        super().__init__(name, f"Tensor {source}, {_POSITIONS}, {_RESULT}", "Tensor", kernel)

    def fake(self, *args: Any) -> Tensor:
        source, *positions, _, shape, dtype, sampling = args
        _check_fakes(source, positions, sampling)
        return source.new_empty((*source.shape[:2], *shape), dtype=dtype)  # type: ignore[no-any-return]

    def jvp(self, tensors: Sequence[Any], tangents: Sequence[Any], *settings: Any) -> Tensor:
        (source, *positions), (change, *changes) = tensors, tangents
        terms = [self(source, *each, *settings) for each in _directions(positions, changes)]
        if change is not None:
            terms.append(self(change, *positions, *settings[:-1], _without_fill(settings[-1])))
        return _sum(terms)


class _Warp(_WarpOrSplat):
    def backward(self, ctx: Any, *gradients: Any) -> Sequence[Tensor | None]:
        (image, *positions), (values,) = ctx.saved_tensors, gradients
        (kind, _, _, sampling), wanted = ctx.settings, ctx.needs_input_grad
        by_image = None
        if wanted[0]:
            by_image = splat(values, *positions, kind, image.shape[2:], image.dtype, sampling)
        return by_image, *_by_positions(image, values, positions, wanted[1:], kind, sampling)


class _Splat(_WarpOrSplat):
    def backward(self, ctx: Any, *gradients: Any) -> Sequence[Tensor | None]:
        (values, *positions), (image,) = ctx.saved_tensors, gradients
        (kind, _, _, sampling), wanted = ctx.settings, ctx.needs_input_grad
        by_values, sampling = None, _without_fill(sampling)
        if wanted[0]:
            by_values = warp(image, *positions, kind, values.shape[2:], values.dtype, sampling)
        return by_values, *_by_positions(image, values, positions, wanted[1:], kind, sampling)


class _MappingGradient(Operator[tuple[Tensor, Tensor]]):
    def fake(self, *args: Any) -> tuple[Tensor, ...]:
        image, values, *positions, _, wants_matrix, wants_field, sampling = args
        _check_fakes(image, [*positions, values], sampling)
        forms = map(_kernels.gradient_form, [image] * 2, positions, (wants_matrix, wants_field))
        return tuple(image.new_empty(shape, dtype=dtype) for shape, dtype in forms)

    def backward(self, ctx: Any, *gradients: Any) -> Sequence[Tensor | None]:
        image, values, *positions = tensors = ctx.saved_tensors
        (kind, *has_results, sampling), wanted = ctx.settings, ctx.needs_input_grad
        tangents = [each if has else None for each, has in zip(gradients, has_results, strict=True)]
        along = _along(positions, tangents)
        if not _any(tangents):
            return [None] * 6
        if _any(positions[2:]):
            if any(will_use_gradient(ctx, tensors, index) for index in range(4)):
                raise NotImplementedError(
                    "voxwarp has no third derivatives where two or more are by a matrix, field or "
                    "grid"
                )
            return *[None] * 4, *_by_mapping(image, values, along, wanted[4:6], kind, sampling)
        by_image = by_values = None
        if wanted[0]:
            by_image = splat(values, *along, kind, image.shape[2:], image.dtype, sampling)
        if wanted[1]:
            by_values = warp(image, *along, kind, values.shape[2:], values.dtype, sampling)
        by_mapping = _by_mapping(image, values, along, wanted[2:4], kind, sampling)
        return by_image, by_values, *by_mapping, None, None

    def jvp(self, tensors: Sequence[Any], tangents: Sequence[Any], *settings: Any) -> Any:
        (image, values, *positions), (image_change, values_change, *changes) = tensors, tangents
        terms = [self(image, values, *each, *settings) for each in _directions(positions, changes)]
        if image_change is not None:
            linear = *settings[:-1], _without_fill(settings[-1])
            terms.append(self(image_change, values, *positions, *linear))
        if values_change is not None:
            terms.append(self(image, values_change, *positions, *settings))
        return tuple(map(_sum, zip(*terms, strict=True)))


class _ResizeOrGradient(Operator[Tensor]):
    def __init__(self, name: str, source: str, function: int) -> None:
        kernel = functools.partial(_kernels.resize_or_gradient, function)
        super().__init__(name, f"Tensor {source}, {_RESULT}, {_SCALING}", "Tensor", kernel)

    def fake(self, *args: Any) -> Tensor:
        source, shape, dtype, channels_last, *_, sampling = args
        _check_fakes(source, (), sampling)
        layout = _CHANNELS_LAST[len(shape)] if channels_last else torch.contiguous_format
        sizes = *source.shape[:2], *shape
        return torch.empty(sizes, dtype=dtype, device=source.device, memory_format=layout)

    def save(self, ctx: Any, tensors: Sequence[Any]) -> None:
        ctx.source_form = tensors[0].shape[2:], tensors[0].dtype

    def backward(self, ctx: Any, *gradients: Any) -> Sequence[Tensor | None]:
        _, _, *scaling, sampling = ctx.settings
        transpose = resize_gradient if self is resize else resize
        return [transpose(*gradients, *ctx.source_form, *scaling, _without_fill(sampling))]

    def jvp(self, tensors: Sequence[Any], tangents: Sequence[Any], *settings: Any) -> Any:
        return self(*tangents, *settings[:-1], _without_fill(settings[-1]))


warp = _Warp("warp", "image", _kernels.WARP)
splat = _Splat("splat", "values", _kernels.SPLAT)
mapping_gradient = _MappingGradient(
    "mapping_gradient",
    f"Tensor image, Tensor by_values, {_POSITIONS}, bool wants_matrix, bool wants_field",
    "(Tensor, Tensor)",
    _kernels.mapping_gradient,
)
resize = _ResizeOrGradient("resize", "input", _kernels.RESIZE)
resize_gradient = _ResizeOrGradient("resize_gradient", "by_output", _kernels.RESIZE_GRADIENT)
