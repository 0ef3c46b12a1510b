"""Sampling a channel-first image in MONAI's modes, at positions that need no dense grid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms.utils import resolves_modes
from monai.utils import get_equivalent_dtype
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from .._compat._scipy_rules import Spline
from .._core import _engine
from .._ops._arrays import affine, index_matrix
from .._ops._points import Source
from ..torch import warp

Matrix = NDArray[np.float64]

_INTERPS = {"nearest": "nearest", "bilinear": "linear", "bicubic": "keys"}
_BOUNDARIES = {"zeros": "constant", "border": "clamp", "reflection": "reflect"}


def scale_and_shift(scale: ArrayLike, shift: ArrayLike) -> Matrix:
    """The homogeneous matrix of `scale * x + shift`. Either may be one number for all axes."""
    scale, shift = np.broadcast_arrays(scale, shift)
    matrix = np.diag([*scale, 1.0])
    matrix[:-1, -1] = shift
    return matrix


@dataclass(frozen=True)
class Grid:
    """In place of a dense grid: output voxel `o` has the position `matrix @ (o + field(o), 1)`."""

    shape: tuple[int, ...]
    matrix: Matrix
    field: Tensor | None = None

    @classmethod
    def centred(cls, shape: Sequence[int], field: Tensor | None = None) -> Grid:
        """As MONAI's `create_grid`: in voxels from the middle of the output."""
        sizes = tuple(int(size) for size in shape)
        return cls(sizes, scale_and_shift(1, (1 - np.array(sizes)) / 2), field)

    @classmethod
    def normalised(cls, shape: Sequence[int], align_corners: bool) -> Grid:
        """As PyTorch's `affine_grid`: from -1 to 1."""
        sizes = np.array([int(size) for size in shape])
        extents = np.maximum(sizes - 1, 1) if align_corners else sizes
        return cls.centred(shape).then(scale_and_shift(2 / extents, 0))

    def then(self, matrix: Matrix | Tensor) -> Grid:
        """The positions after that homogeneous matrix."""
        if isinstance(matrix, Tensor):
            matrix = matrix.numpy(force=True)
        return replace(self, matrix=matrix @ self.matrix)

    def denormalised(self, input_shape: Sequence[int], align_corners: bool) -> Grid:
        """Turns positions from -1 to 1 into input indices, as `grid_sample` does."""
        sizes = np.array(input_shape)
        extents = sizes - 1 if align_corners else sizes
        return self.then(scale_and_shift(extents / 2, (sizes - 1) / 2))


def indices(shape: Sequence[int], like: Tensor) -> Tensor:
    """Each voxel's own index, as (d, *shape)."""
    axes = [torch.arange(size, dtype=like.dtype, device=like.device) for size in shape]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))


def plain(image: Tensor) -> Tensor:
    bare: Tensor = image.as_tensor() if isinstance(image, MetaTensor) else image
    return bare


def check_dtype(dtype: Any) -> None:
    """MONAI computes positions in `dtype` too, and voxwarp has nothing as coarse as a half."""
    if get_equivalent_dtype(dtype, Tensor) not in (torch.float32, torch.float64):
        raise NotImplementedError(f"voxwarp resamples with dtype float32 or float64, not {dtype}")


def kernel_options(mode: Any, padding_mode: Any, align_corners: bool, ndim: int) -> dict[str, Any]:
    """voxwarp's names for those of `grid_sample`."""
    if ndim not in (2, 3):
        raise ValueError(f"mode='{mode}' takes 2 or 3 spatial axes, not {ndim}")
    if mode not in _INTERPS or (mode == "bicubic" and ndim == 3):
        raise ValueError(f"MONAI has no mode='{mode}' for {ndim} spatial axes")
    mirrors = align_corners and padding_mode == "reflection"
    return {
        "interp": _INTERPS[mode],
        "boundary": "mirror" if mirrors else _BOUNDARIES[padding_mode],
    }


def _run_options(image: Tensor) -> dict[str, Any]:
    """Keeps a job where its tensor is, on PyTorch's threads, of which a loader's worker has one.
    A job with gradients does both by itself."""
    if not image.is_cpu or (image.requires_grad and torch.is_grad_enabled()):
        return {}
    return {"device": "cpu", "threads": torch.get_num_threads()}


def _sample_affine(image: Tensor, grid: Grid, **options: Any) -> Tensor:
    options |= _run_options(image)
    result: Tensor = affine(
        image, grid.matrix, None, grid.shape, dtype=torch.float32, channel_axis=0, **options
    )
    return result


def sample(image: Tensor, grid: Grid, mode: Any, padding_mode: Any, align_corners: bool) -> Tensor:
    """As `grid_sample`, but at input indices. The result is float32."""
    _, mode, padding_mode, _ = resolves_modes(mode, padding_mode)
    options = kernel_options(mode, padding_mode, align_corners, image.ndim - 1)
    if grid.field is None:
        return _sample_affine(image, grid, **options)
    matrix, field = torch.from_numpy(grid.matrix[None, :-1]), grid.field.to(image.device)
    return warp(image[None].float(), matrix, field[None], **options)[0]


def sample_spline(image: Tensor, grid: Grid, order: int, padding_mode: str) -> Tensor:
    """As SciPy's `map_coordinates`, at input indices. The result is float32."""
    image, ndim = image.detach(), len(grid.shape)
    how = Spline(order, str(padding_mode)).settings([True] * ndim, "float32")
    how, side = how.replace(**_run_options(image)), _engine.side_of(image.ndim, (0,))
    if grid.field is None:
        shape, rows = (len(image), *grid.shape), index_matrix(grid.matrix[:-1].tolist())
        job = _engine.Job(_engine.RESAMPLE, how, side, side, shape, rows, warns_of_missing=False)
        return cast(Tensor, _engine.run(job, image, "float32", None))
    field = grid.field.detach().to(image.device)
    matrix = torch.from_numpy(grid.matrix[:-1]).to(field)
    displaced = indices(grid.shape, field).add_(field).movedim(0, -1)
    points = (displaced @ matrix[:, :-1].T).add_(matrix[:, -1])
    return cast(Tensor, Source(image, side, how).sample(points, "float32", None))


def smooth(image: Tensor, sigmas: Sequence[float], truncated: float, gain: float = 1) -> Tensor:
    """`gain` times MONAI's `GaussianFilter`, which integrates the Gaussian over each voxel, pads
    with zeros, and does not make up for the tails that it cuts off."""
    grid, result = Grid(tuple(image.shape[1:]), np.eye(image.ndim)), image
    for sigma in sorted({float(np.float32(each)) for each in sigmas} - {0}):
        axes = [bool(np.float32(each) == sigma) for each in sigmas]
        radius = int(max(sigma * truncated, 0.5) + 0.5)
        gain *= math.erf((radius + 0.5) / (sigma * math.sqrt(2))) ** sum(axes)
        result = _sample_affine(
            result,
            grid,
            interp=["gaussian" if smooths else "nearest" for smooths in axes],
            boundary="constant",
            kernel_sigma=sigma,
            kernel_alpha=radius / sigma,
        )
    return image * gain if result is image else result.mul_(gain)
