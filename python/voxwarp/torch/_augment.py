"""Random warps of images and their labels, drawn on the images' own device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import torch
from torch import Tensor

from .._core import _checks
from .._core._settings import Names
from ._options import library_options, sampling_of
from ._warp import spatial_axes, warp

# For each number of axes, the pairs of axes that turn into each other. In 3D, pair i turns about
# axis i.
_PLANES = {1: (), 2: ((0, 1),), 3: ((1, 2), (2, 0), (0, 1))}


def _amount(value: Any, name: str) -> float:
    found = _checks.number(value, name)
    if not 0 <= found < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return found


def _scale_range(scale: float | Sequence[float]) -> tuple[float, float]:
    ends = [_checks.positive(each, "scale") for each in _listed(scale)]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"scale must be one factor, or the least and the greatest, not {scale!r}")
    return ends[0], ends[-1]


def _listed(value: Any) -> Sequence[Any]:
    return value if hasattr(value, "__len__") else (value,)


def _uniform(shape: Sequence[int], device: torch.device) -> Tensor:
    return torch.rand(shape, dtype=torch.float32, device=device)


class _Constants(NamedTuple):
    """What a draw needs on the device. An item's parameters are its angles, the scale, a shift and
    a sign for each axis, and the reach of its field along each."""

    least: Tensor
    span: Tensor
    neutral: Tensor  # the parameters of an item that is left as it is
    # A turn in each plane is fixed + cosine * by_cosine + sine * by_sine.
    fixed: Tensor
    by_cosine: Tensor
    by_sine: Tensor
    centre: Tensor  # of the output


class RandomWarp(torch.nn.Module):
    """Turns, scales, shifts, flips and bends each item of a batch by its own draw, in one pass.

    The output is cut from the middle of the input. All amounts are drawn uniformly, from PyTorch's
    generator for the images' device, and lengths are in voxels.

    Args:
        shape: Of the output's 1 to 3 spatial axes.
        rotate: The largest angle either way, in degrees; in 3D, about all axes or about each.
        scale: The least and the greatest factor, which all axes share. Above 1 it enlarges.
        translate: The largest shift either way, along all axes or along each.
        elastic: The largest displacement of a smooth field, likewise.
        cells: How many cells of that field's cubic B-spline span the output, likewise.
        flip: The spatial axes that are each reversed half of the time, if the image has them.
        p: The chance that an item is warped. The others are only cropped or padded.
        interp, boundary, fill: As for `warp`, for the images.
        label_fill: The label outside the input.
    """

    def __init__(
        self,
        shape: Sequence[int],
        rotate: float | Sequence[float] = 30,
        scale: float | Sequence[float] = (0.7, 1.4),
        translate: float | Sequence[float] = 0,
        elastic: float | Sequence[float] = 4,
        cells: int | Sequence[int] = 4,
        flip: int | Sequence[int] = (0, 1, 2),
        p: float = 1.0,
        *,
        interp: Names = "linear",
        boundary: Names = "fill",
        fill: float = 0,
        label_fill: float = 0,
    ) -> None:
        super().__init__()
        if not hasattr(shape, "__len__") or len(shape) not in _PLANES:
            raise ValueError(f"shape must have a length for each of 1 to 3 axes, not {shape!r}")
        ndim = len(shape)
        self.shape = _checks.per_axis(shape, "shape", ndim, _checks.count)
        self.rotate = _checks.per_axis(rotate, "rotate", len(_PLANES[ndim]), _amount)
        self.scale = _scale_range(scale)
        self.translate = _checks.per_axis(translate, "translate", ndim, _amount)
        self.elastic = _checks.per_axis(elastic, "elastic", ndim, _amount)
        self.cells = _checks.per_axis(cells, "cells", ndim, _checks.count)
        if any(isinstance(each, bool) for each in _listed(flip)):
            raise TypeError(f"flip must list axes, such as (0, 2) or () for none, not {flip!r}")
        self.flip = tuple(_checks.integer(each, "flip", most=2) for each in _listed(flip))
        self.p = _checks.number(p, "p")
        if not 0 <= self.p <= 1:
            raise ValueError(f"p must be from 0 to 1, not {p!r}")
        library_options(sampling_of(ndim, interp, boundary, fill, {}), ndim)
        self.interp, self.boundary, self.fill = interp, boundary, fill
        self.label_fill = _checks.number(label_fill, "label_fill")
        self._on_device: dict[torch.device, _Constants] = {}

    def extra_repr(self) -> str:
        names = "shape", "rotate", "scale", "translate", "elastic", "cells", "flip", "p"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

    def _make_constants(self, device: torch.device) -> _Constants:
        ndim = len(self.shape)
        ranges = [
            *[(-math.radians(each), math.radians(each), 0.0) for each in self.rotate],
            (*self.scale, 1.0),
            *[(-each, each, 0.0) for each in self.translate],
            *[(-1.0 if axis in self.flip else 1.0, 1.0, 1.0) for axis in range(ndim)],
            *[(each, each, 0.0) for each in self.elastic],
        ]
        axes, planes = range(ndim), _PLANES[ndim]
        lists = (
            [least for least, _, _ in ranges],
            [most - least for least, most, _ in ranges],
            [neutral for _, _, neutral in ranges],
            [[[int(i == j and i not in pair) for j in axes] for i in axes] for pair in planes],
            [[[int(i == j and i in pair) for j in axes] for i in axes] for pair in planes],
            [[[int((j, i) == p) - int((i, j) == p) for j in axes] for i in axes] for p in planes],
            [(each - 1) / 2 for each in self.shape],
        )
        on_host = [torch.tensor(each, dtype=torch.float32, device="cpu") for each in lists]
        return _Constants(*[each.to(device, non_blocking=True) for each in on_host])

    def _constants(self, device: torch.device) -> _Constants:
        """They are kept, since a CUDA graph cannot capture a copy from ordinary host memory."""
        if torch.compiler.is_compiling():
            return self._make_constants(device)
        if device not in self._on_device:
            self._on_device[device] = self._make_constants(device)
        return self._on_device[device]

    def draw(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """A matrix for each item, and a field for `warp`'s `field_interp="bspline3"` or None."""
        ndim, turns = len(self.shape), len(self.rotate)
        if spatial_axes(images, "images") != ndim:
            raise ValueError(
                f"images has the shape {tuple(images.shape)}, but must have items, channels and "
                f"{ndim} spatial axes"
            )
        items, known = images.shape[0], self._constants(images.device)
        uniform = _uniform((items, len(known.least) + 1), images.device)
        drawn = torch.addcmul(known.least, uniform[:, 1:], known.span)
        if self.p < 1:
            drawn = torch.where(uniform[:, :1] < self.p, drawn, known.neutral)
        angles, scale, shifts, signs, reach = drawn.split([turns, 1, ndim, ndim, ndim], 1)

        linear = torch.diag_embed(scale.reciprocal().copysign(signs))
        if any(self.rotate):
            angles = angles[:, :, None, None]
            turned = known.fixed.addcmul(angles.cos(), known.by_cosine)
            for turn in turned.addcmul(angles.sin(), known.by_sine).unbind(1):
                # Autocast and TF32 would round a matrix product to three digits.
                linear = (turn[:, :, :, None] * linear[:, None]).sum(2)
        offsets = shifts + known.centre - (linear * known.centre).sum(2)
        for axis, length in enumerate(self.shape):
            # The start is a whole voxel, so that an item which is not warped keeps its values.
            offsets[:, axis].add_((images.shape[axis + 2] - length) // 2)
        matrix = torch.cat([linear, offsets[:, :, None]], 2)

        if not any(self.elastic):
            return matrix, None
        field = _uniform((items, ndim, *[each + 1 for each in self.cells]), images.device)
        reach = reach.reshape(items, ndim, *[1] * ndim)
        return matrix, torch.lerp(-reach, reach, field)

    @overload
    def forward(self, images: Tensor, labels: None = None) -> Tensor: ...
    @overload
    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]: ...
    def forward(
        self, images: Tensor, labels: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        """`images` is (N, C, *S). `labels` is (N, any, *S) or (N, *S), and is warped by vote."""
        matrix, field = self.draw(images)
        mapping = matrix, field, self.shape
        warped = warp(
            images,
            *mapping,
            interp=self.interp,
            boundary=self.boundary,
            fill=self.fill,
            field_interp="bspline3",
        )
        if labels is None:
            return warped
        if not isinstance(labels, Tensor):
            raise TypeError(f"labels must be a tensor, not {type(labels).__name__}")
        has_channels = labels.ndim == images.ndim
        maps = labels if has_channels else labels.unsqueeze(1)
        if maps.shape[0] != images.shape[0] or maps.shape[2:] != images.shape[2:]:
            raise ValueError(
                f"labels has the shape {tuple(labels.shape)}, but must have the items and spatial "
                f"axes of images, which has {tuple(images.shape)}"
            )
        voted = warp(
            maps,
            *mapping,
            interp="label",
            boundary=self.boundary,
            fill=self.label_fill,
            field_interp="bspline3",
        )
        return warped, voted if has_channels else voted.squeeze(1)
