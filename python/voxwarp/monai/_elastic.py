"""`Rand3DElastic`. The originals draw the noise; here it is smoothed and used as a field."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from monai.utils import fall_back_tuple

from ._grids import RandAffineGrid, Resample
from ._originals import replacing, transforms
from ._sampling import Grid, smooth

_TRUNCATED = 3.0  # sigmas


@replacing(rand_affine_grid=RandAffineGrid, resampler=Resample)
class Rand3DElastic(transforms.Rand3DElastic):
    """As `monai.transforms.Rand3DElastic`."""

    def __call__(
        self,
        img: Any,
        spatial_size: Sequence[int] | int | None = None,
        mode: str | int | None = None,
        padding_mode: str | None = None,
        randomize: bool = True,
    ) -> Any:
        size = self.spatial_size if spatial_size is None else spatial_size
        shape = fall_back_tuple(size, img.shape[1:])
        if randomize:
            self.randomize(shape)
        return self.resampler(
            img,
            self._grid(shape, img) if self._do_transform else Grid.centred(shape),
            self.mode if mode is None else mode,
            self.padding_mode if padding_mode is None else padding_mode,
        )

    def _grid(self, shape: Sequence[int], img: Any) -> Any:
        """Like the original, it draws the matrix once more."""
        if len(shape) != 3 or self.rand_offset.shape[1:] != tuple(shape):
            raise ValueError(
                f"Rand3DElastic takes 3 spatial axes, of the size that it was randomized for, "
                f"{self.rand_offset.shape[1:]}, but got {tuple(shape)}"
            )
        device = img.device if isinstance(img, torch.Tensor) else self.device
        noise = torch.as_tensor(self.rand_offset, device=device)
        field = smooth(noise, [self.sigma] * 3, _TRUNCATED, self.magnitude)
        return self.rand_affine_grid(grid=Grid.centred(shape, field))


@replacing(rand_3d_elastic=Rand3DElastic)
class Rand3DElasticd(transforms.Rand3DElasticd):
    """As `monai.transforms.Rand3DElasticd`."""

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result, elastic = dict(data), self.rand_3d_elastic
        if (first := self.first_key(result)) == ():
            return result
        if getattr(data[first], "pending_operations", None):
            warnings.warn(
                f"Rand3DElasticd ignores the pending operations of {first!r}", stacklevel=2
            )
        shape = fall_back_tuple(elastic.spatial_size, data[first].shape[1:])
        self.randomize(None)
        elastic.randomize(shape)
        grid = elastic._grid(shape, data[first]) if self._do_transform else Grid.centred(shape)
        for key, mode, padding_mode in self.key_iterator(result, self.mode, self.padding_mode):
            result[key] = elastic.resampler(data[key], grid, mode, padding_mode)
        return result
