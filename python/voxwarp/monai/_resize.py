"""`Resize`. The original's own call runs, and voxwarp answers its one call of `interpolate`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.utils import ensure_tuple_rep
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..torch import interpolate
from ._originals import replacing, transforms
from ._sampling import plain, smooth

_TRUNCATED = 4.0  # sigmas


class _Interpolation(TorchFunctionMode):
    """While it is entered, and on this thread alone, `interpolate` is voxwarp's."""

    def __init__(self, anti_aliasing: bool = False, sigma: Any = None) -> None:
        super().__init__()
        self.anti_aliasing, self.sigma = anti_aliasing, sigma

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        call = self._interpolate if func is torch.nn.functional.interpolate else func
        return call(*args, **(kwargs or {}))

    def _interpolate(self, input: Tensor, size: Sequence[int], mode: str, **options: Any) -> Tensor:
        batch, factors = plain(input), np.divide(input.shape[2:], size, dtype=np.float32)
        if mode == "bicubic" and len(size) != 2:
            raise NotImplementedError(f"MONAI has no mode='bicubic' for {len(size)} spatial axes")
        if self.anti_aliasing and factors.max() > 1:
            sigmas = (
                (factors - 1) / 2 if self.sigma is None else ensure_tuple_rep(self.sigma, len(size))
            )
            batch = smooth(batch[0], np.where(factors > 1, sigmas, 0).tolist(), _TRUNCATED)[None]
        if not batch.is_floating_point() and not mode.startswith("nearest"):
            raise NotImplementedError(f"mode='{mode}' needs a floating dtype, not {batch.dtype}")
        return interpolate(batch, size, mode=str(mode), **options)


class Resize(transforms.Resize):
    """As `monai.transforms.Resize`."""

    def __call__(
        self,
        img: Any,
        mode: str | None = None,
        align_corners: bool | None = None,
        anti_aliasing: bool | None = None,
        anti_aliasing_sigma: Sequence[float] | float | None = None,
        dtype: Any = None,
        lazy: bool | None = None,
    ) -> Any:
        if self.lazy if lazy is None else lazy:
            return super().__call__(
                img, mode, align_corners, anti_aliasing, anti_aliasing_sigma, dtype, True
            )
        with _Interpolation(
            self.anti_aliasing if anti_aliasing is None else anti_aliasing,
            self.anti_aliasing_sigma if anti_aliasing_sigma is None else anti_aliasing_sigma,
        ):
            return super().__call__(img, mode, align_corners, False, None, dtype, False)

    def inverse_transform(self, data: Any, transform: Mapping[str, Any]) -> Any:
        with _Interpolation():
            return super().inverse_transform(data, transform)


@replacing(resizer=Resize)
class Resized(transforms.Resized):
    """As `monai.transforms.Resized`."""
