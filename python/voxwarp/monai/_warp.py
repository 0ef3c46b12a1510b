"""`Warp`, the layer that registration networks end with."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import torch
from monai.data import MetaTensor
from monai.networks import blocks
from torch import Tensor

from ..torch import warp
from ._sampling import indices, kernel_options, plain


class Warp(blocks.Warp):
    """As `monai.networks.blocks.Warp`, with gradients for the image and for the field."""

    @functools.wraps(blocks.Warp.__init__)  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Using PyTorch native grid_sample")
            super().__init__(*args, **kwargs)

    def forward(self, image: Tensor, ddf: Tensor) -> Tensor:
        sizes = image.shape[2:]
        if len(sizes) not in (2, 3):
            raise NotImplementedError(f"Warp takes 2 or 3 spatial axes, not {len(sizes)}")
        if ddf.shape != (expected := (image.shape[0], len(sizes), *sizes)):
            raise ValueError(
                f"ddf has the shape {tuple(ddf.shape)}, but the image needs {expected}"
            )
        if not image.is_floating_point():
            raise NotImplementedError(f"Warp takes an image of floats, not of {image.dtype}")
        source, field = plain(image), plain(ddf)
        if self.jitter:
            field = self.get_reference_grid(field, jitter=True) - indices(sizes, field) + field
        if torch.is_autocast_enabled(source.device.type):
            least = torch.float32 if source.is_cpu else field.dtype  # as for `grid_sample`
            source = source.to(torch.promote_types(source.dtype, least))
        options = kernel_options(self._interp_mode, self._padding_mode, True, len(sizes))
        # With align_corners=True, every position along an axis of one voxel is that voxel.
        options["boundary"] = ["clamp" if size == 1 else options["boundary"] for size in sizes]
        result = warp(source, field=field, **options)
        for each in (image, ddf):
            if isinstance(each, MetaTensor):
                result = MetaTensor(result).copy_meta_from(each)
                break
        return result
