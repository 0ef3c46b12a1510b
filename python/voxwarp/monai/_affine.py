"""`Affine` and `RandAffine`. The originals' own calls run, on parts that make no dense grid."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.utils import TraceKeys, convert_to_numpy, fall_back_tuple

from ._grids import AffineGrid, RandAffineGrid, Resample
from ._originals import replacing, transforms
from ._sampling import Grid


def _undo(record: Mapping[str, Any], data: Any, resampler: Resample, corners: Any) -> Any:
    """Resamples by the inverse of the matrix in an applied operation."""
    info, shape = (
        record[TraceKeys.EXTRA_INFO],
        fall_back_tuple(record[TraceKeys.ORIG_SIZE], data.shape[1:]),
    )
    matrix = np.linalg.inv(convert_to_numpy(info["affine"]))
    grid, _ = AffineGrid(affine=matrix, align_corners=corners)(shape)
    result = resampler(data, grid, info["mode"], info["padding_mode"], align_corners=corners)
    result = result if isinstance(result, MetaTensor) else MetaTensor(result)
    result.meta = data.meta
    affine = result.peek_pending_affine()
    in_indices = Affine.compute_w_affine(len(affine) - 1, matrix, data.shape[1:], shape)
    result.affine = result.affine @ torch.as_tensor(in_indices).to(affine)
    return result


@replacing(affine_grid=AffineGrid, resampler=Resample)
class Affine(transforms.Affine):
    """As `monai.transforms.Affine`."""

    def inverse(self, data: Any) -> Any:
        record = self.pop_transform(data)
        return _undo(record, data, self.resampler, record[TraceKeys.EXTRA_INFO]["align_corners"])


@replacing(affine=Affine)
class Affined(transforms.Affined):
    """As `monai.transforms.Affined`."""


@replacing(rand_affine_grid=RandAffineGrid, resampler=Resample)
class RandAffine(transforms.RandAffine):
    """As `monai.transforms.RandAffine`. There is no grid for `cache_grid` to keep."""

    def _init_identity_cache(self, lazy: bool) -> None:
        return None

    def get_identity_grid(self, spatial_size: Sequence[int], lazy: bool) -> Grid | None:
        return None if lazy else Grid.centred(spatial_size)

    def inverse(self, data: Any) -> Any:
        record = self.pop_transform(data)
        was_resampled = record[TraceKeys.EXTRA_INFO]["do_resampling"]
        return _undo(record, data, self.resampler, False) if was_resampled else data


@replacing(rand_affine=RandAffine)
class RandAffined(transforms.RandAffined):
    """As `monai.transforms.RandAffined`."""

    @functools.wraps(transforms.RandAffined.__init__)  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Unless it is lazy, the original's constructor makes a dense grid of `spatial_size`.
        arguments = inspect.signature(super().__init__).bind(*args, **kwargs).arguments
        super().__init__(**(arguments | {"lazy": True}))
        self.lazy = arguments.get("lazy", False)
