"""`SpatialResample`, and the transforms that are built on it: resampling to another affine."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor, get_track_meta
from monai.data.utils import AFFINE_TOL, compute_shape_offset, to_affine_nd
from monai.networks.utils import to_norm_affine
from monai.utils import (
    TraceKeys,
    convert_to_numpy,
    convert_to_tensor,
    ensure_tuple,
    fall_back_tuple,
    get_equivalent_dtype,
    get_torch_dtype_from_string,
)
from torch import Tensor

from ._grids import AffineGrid, Resample
from ._originals import RELEASE, replacing, transforms
from ._sampling import Grid, Matrix, check_dtype, plain, sample, scale_and_shift


def _rank(img: Tensor, affine: Tensor, spatial_size: Any) -> int:
    """How many axes are resampled. Any after them are folded into the channels."""
    if spatial_size is not None:
        stated = len(ensure_tuple(spatial_size))
    else:
        stated = getattr(img, "spatial_ndim", len(affine) - 1)
    return min(stated, max(img.ndim - 1, 1), 3)


def _output_shape(
    sizes: Sequence[int], src: Matrix, dst: Matrix, spatial_size: Any
) -> tuple[int, ...]:
    if spatial_size is None:
        spatial_size = compute_shape_offset(sizes, src, dst)[0] if len(sizes) > 1 else sizes
    stated = ensure_tuple(spatial_size)[: len(sizes)]
    shape = fall_back_tuple(stated, sizes, lambda size: size is not None and size >= 0)
    return tuple(int(size) for size in shape)


def _src_from_dst(src: Matrix, dst: Matrix) -> Matrix:
    try:
        return np.linalg.solve(src, dst).astype(np.float64) if len(src) > 2 else np.eye(2)
    except np.linalg.LinAlgError as error:
        raise ValueError(f"the image's affine is not invertible: {src.tolist()}") from error


def _resample(
    image: Tensor, matrix: Matrix, shape: Sequence[int], mode: Any, padding_mode: Any, corners: bool
) -> Tensor:
    """`matrix` takes output indices to input indices, but `corners` can scale it as MONAI does."""
    if isinstance(mode, int):
        from_middle = matrix @ scale_and_shift(1, (np.array(shape) - 1) / 2)
        grid, _ = AffineGrid(affine=from_middle, dtype=np.float64, align_corners=corners)(shape)
        resampler = Resample(mode, padding_mode, norm_coords=False, align_corners=corners)
        return plain(resampler(image, grid))
    grid, sizes = Grid(tuple(shape), matrix), image.shape[1:]
    if corners:
        # MONAI's way through normalised positions moves them on an axis of one voxel, and on all
        # axes before 1.6, which normalises the matrix as for align_corners=False.
        theta = to_norm_affine(torch.from_numpy(matrix)[None], sizes, shape, RELEASE >= (1, 6))
        grid = Grid.normalised(shape, True).then(theta[0]).denormalised(sizes, True)
    return sample(image, grid, mode, padding_mode, corners)


def _recorded(option: Any) -> Any:
    return (
        TraceKeys.NONE if option is None else option.value if isinstance(option, Enum) else option
    )


class SpatialResample(transforms.SpatialResample):
    """As `monai.transforms.SpatialResample`."""

    def __call__(
        self,
        img: Any,
        dst_affine: Any = None,
        spatial_size: Any = None,
        mode: str | int | None = None,
        padding_mode: str | None = None,
        align_corners: bool | None = None,
        dtype: Any = None,
        lazy: bool | None = None,
    ) -> Any:
        if self.lazy if lazy is None else lazy:
            return super().__call__(
                img, dst_affine, spatial_size, mode, padding_mode, align_corners, dtype, True
            )
        mode = self.mode if mode is None else mode
        padding_mode = self.padding_mode if padding_mode is None else padding_mode
        align_corners = self.align_corners if align_corners is None else align_corners
        dtype = get_equivalent_dtype(dtype or self.dtype or img.dtype, Tensor)

        has_meta = isinstance(img, MetaTensor)
        orig_size = img.peek_pending_shape() if has_meta else img.shape[1:]
        affine = img.peek_pending_affine() if has_meta else torch.eye(4)
        img = convert_to_tensor(img, track_meta=get_track_meta())
        keeps_size = isinstance(spatial_size, int) and spatial_size == -1
        rank = _rank(img, affine, None if keeps_size else spatial_size)
        sizes, src_affine = tuple(orig_size[:rank]), to_affine_nd(rank, affine)
        src = convert_to_numpy(src_affine)
        dst = src if dst_affine is None else convert_to_numpy(to_affine_nd(rank, dst_affine))
        shape = sizes if keeps_size else _output_shape(sizes, src, dst, spatial_size)
        matrix = _src_from_dst(src, dst)
        is_unchanged = shape == sizes and (
            np.allclose(src, dst, atol=AFFINE_TOL)
            or np.allclose(matrix, np.eye(rank + 1), atol=AFFINE_TOL)
        )

        image = plain(img)
        if not is_unchanged:
            check_dtype(dtype)
            channels = image.reshape(-1, *image.shape[1 : rank + 1])
            resampled = _resample(channels, matrix, shape, mode, padding_mode, bool(align_corners))
            image = resampled.reshape(len(image), *shape, *image.shape[rank + 1 :])
        metadata = self.track_transform_meta(
            img,
            affine=None if is_unchanged else torch.from_numpy(matrix),
            extra_info={
                "dtype": str(dtype).removeprefix("torch."),
                "mode": _recorded(mode),
                "padding_mode": _recorded(padding_mode),
                "align_corners": _recorded(align_corners),
                "src_affine": src_affine,
            },
            orig_size=orig_size,
            transform_info=self.get_transform_info(),
        )
        result = convert_to_tensor(image, torch.float32, track_meta=get_track_meta())
        return result.copy_meta_from(metadata) if isinstance(result, MetaTensor) else result

    def inverse(self, data: Any) -> Any:
        record = self.pop_transform(data)
        info = record[TraceKeys.EXTRA_INFO]
        with self.trace_transform(False):
            # The class is named, since `ResampleToMatch` inherits this and takes other arguments.
            return SpatialResample.__call__(
                self,
                data,
                info["src_affine"],
                record[TraceKeys.ORIG_SIZE],
                info["mode"],
                info["padding_mode"],
                info["align_corners"] != TraceKeys.NONE and info["align_corners"],
                get_torch_dtype_from_string(info["dtype"]),
            )


@replacing(sp_transform=SpatialResample)
class SpatialResampled(transforms.SpatialResampled):
    """As `monai.transforms.SpatialResampled`."""


class ResampleToMatch(transforms.ResampleToMatch, SpatialResample):
    """As `monai.transforms.ResampleToMatch`."""


@replacing(resampler=ResampleToMatch)
class ResampleToMatchd(transforms.ResampleToMatchd):
    """As `monai.transforms.ResampleToMatchd`."""


@replacing(sp_resample=SpatialResample)
class Spacing(transforms.Spacing):
    """As `monai.transforms.Spacing`."""


@replacing(spacing_transform=Spacing)
class Spacingd(transforms.Spacingd):
    """As `monai.transforms.Spacingd`."""
