"""The parts that MONAI's affine and elastic transforms are made of, on a `Grid`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from monai.data import get_track_meta
from monai.transforms.utils import resolves_modes
from monai.utils import TraceKeys, TransformBackends, convert_to_dst_type, convert_to_tensor
from torch import Tensor

from ._originals import transforms
from ._sampling import Grid, check_dtype, indices, plain, sample, sample_spline, scale_and_shift


def _as_grid(positions: Any) -> Grid:
    """A caller's own dense grid becomes a field."""
    if isinstance(positions, Grid):
        return positions
    shape = positions.shape[1:]
    field = plain(torch.as_tensor(positions))[: len(shape)]
    field = field.to(torch.promote_types(field.dtype, torch.float32))
    return Grid(tuple(shape), np.eye(len(shape) + 1), field - indices(shape, field))


class AffineGrid(transforms.AffineGrid):
    def __call__(
        self,
        spatial_size: Sequence[int] | None = None,
        grid: Grid | None = None,
        lazy: bool | None = None,
    ) -> tuple[Grid | None, Tensor]:
        if self.lazy if lazy is None else lazy:
            return None, super().__call__(spatial_size, lazy=True)[1]
        grid = grid or Grid.centred(spatial_size or ())
        # The lazy form gives the matrix alone, but not yet in the type that the eager one records.
        _, matrix = super().__call__(grid.shape, lazy=True)
        matrix = convert_to_tensor(matrix, self.dtype or torch.float64, self.device or "cpu")
        if self.align_corners:
            sizes = np.maximum(grid.shape, 2)
            grid = grid.then(scale_and_shift(sizes / (sizes - 1), 0))
        return grid.then(matrix), matrix


class RandAffineGrid(transforms.RandAffineGrid):
    def __call__(
        self,
        spatial_size: Sequence[int] | None = None,
        grid: Any = None,
        randomize: bool = True,
        lazy: bool | None = None,
    ) -> Grid | None:
        if self.lazy if lazy is None else lazy:
            super().__call__(spatial_size, randomize=randomize, lazy=True)
            return None
        grid = Grid.centred(spatial_size or ()) if grid is None else _as_grid(grid)
        super().__call__(grid.shape, randomize=randomize, lazy=True)
        drawn = self.get_transformation_matrix()
        moved, self.affine = AffineGrid(affine=drawn, device=self.device, dtype=self.dtype)(
            grid=grid
        )
        return moved


class Resample(transforms.Resample):
    def __call__(
        self,
        img: Any,
        grid: Any = None,
        mode: Any = None,
        padding_mode: Any = None,
        dtype: Any = None,
        align_corners: bool | None = None,
    ) -> Any:
        img = convert_to_tensor(img, track_meta=get_track_meta())
        if grid is None:
            return img
        check_dtype(dtype or self.dtype or img.dtype)
        grid = _as_grid(grid)
        if len(grid.shape) != img.ndim - 1 or img.ndim > 4:
            raise ValueError(
                f"cannot resample {tuple(img.shape[1:])} to {grid.shape}: both must have the same "
                "number of spatial axes, and at most 3"
            )
        corners = self.align_corners if align_corners is None else align_corners
        backend, mode, padding_mode, _ = resolves_modes(
            self.mode if mode is None else mode,
            self.padding_mode if padding_mode is None else padding_mode,
            backend=None,
        )
        sizes = np.maximum(img.shape[1:], 2)
        if backend == TransformBackends.NUMPY:
            scale = (sizes - 1) / sizes if corners else np.ones(len(sizes))
            shift = (sizes - 1) / 2 if self.norm_coords else scale / 2 if corners else 0
            grid = grid.then(scale_and_shift(scale, shift))
            result = sample_spline(plain(img), grid, int(mode), padding_mode)
        else:
            if self.norm_coords:
                grid = grid.then(scale_and_shift(2 / sizes, 0))
            # `Invertd` records TraceKeys.NONE, which MONAI takes for true everywhere but here.
            corners = bool(corners) and corners != TraceKeys.NONE
            grid = grid.denormalised(img.shape[1:], corners)
            result = sample(plain(img), grid, mode, padding_mode, corners)
        return convert_to_dst_type(result, img, torch.float32)[0]
