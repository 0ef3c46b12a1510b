"""The transforms of batchgeneratorsv2 that resample, with its arguments, draws and results.

>>> from voxwarp.batchgenerators import SpatialTransform

takes the place of the original. `voxwarp.nnunet` switches all three into nnU-Net's training.
"""

from __future__ import annotations

import functools
import multiprocessing
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from batchgeneratorsv2.helpers.scalar_type import sample_scalar
from batchgeneratorsv2.transforms.noise import gaussian_blur
from batchgeneratorsv2.transforms.spatial import low_resolution, spatial
from numpy.typing import NDArray
from torch import Tensor

from ._compat import _batchgenerators_rules as rules
from .torch import interpolate

__all__ = ["GaussianBlurTransform", "SimulateLowResolutionTransform", "SpatialTransform"]


def __dir__() -> list[str]:
    return __all__


class _OneThreadInWorkers:
    """A loader's workers share the cores, and OpenMP's threads do not survive a fork."""

    def __call__(self, **data_dict: Any) -> dict[str, Any]:
        transform: Callable[..., dict[str, Any]] = super().__call__  # type: ignore[misc]
        threads = torch.get_num_threads()
        if threads == 1 or multiprocessing.parent_process() is None:
            return transform(**data_dict)
        torch.set_num_threads(1)
        try:
            return transform(**data_dict)
        finally:
            torch.set_num_threads(threads)


def _draw_for_axes(draw: Callable[..., float], ndim: int, p_shared: float) -> list[float]:
    if np.random.uniform() <= p_shared:
        return [draw(dim=None)] * ndim
    return [draw(dim=axis) for axis in range(ndim)]


class SpatialTransform(_OneThreadInWorkers, spatial.SpatialTransform):
    """Turns, scales, bends and crops a sample. Labels take one vote, however many there are.

    Among its parameters, "grid" holds a matrix and a field, and not every voxel's position.
    """

    def get_parameters(self, **data_dict: Any) -> dict[str, Any]:
        """The original's draws in its order. Its own method cannot be kept from making a grid."""
        image = data_dict["image"]
        chances = self.p_rotation, self.p_scaling, self.p_elastic_deform
        rotates, scales, deforms = [np.random.uniform() < chance for chance in chances]
        affine = self._draw_affine(image, rotates, scales) if rotates or scales else None
        field = self._draw_field(image) if deforms else None
        center = [self._draw_center(axis, length) for axis, length in enumerate(image.shape[1:])]
        is_crop = affine is None and field is None
        return {
            "center_location_in_pixels": center,
            "grid": None if is_crop else rules.grid_of(self, image, affine, field, center),
            "affine": affine,
            "elastic_offsets": None if field is None else field.movedim(0, -1),
        }

    def _draw_affine(self, image: Tensor, rotates: bool, scales: bool) -> NDArray[Any]:
        ndim = image.ndim - 1
        if ndim not in (2, 3):
            raise RuntimeError(f"image must have channels and 2 or 3 spatial axes, not {ndim}")
        angles, factors = [0.0] * ndim, [1.0] * ndim
        if rotates:
            angles = [sample_scalar(self.rotation, image=image, dim=axis) for axis in range(ndim)]
            if self.p_rot_per_axis < 1:
                angles = [0 if np.random.uniform() > self.p_rot_per_axis else a for a in angles]
        if scales:
            draw = functools.partial(sample_scalar, self.scaling, image=image)
            factors = _draw_for_axes(draw, ndim, self.p_synchronize_scaling_across_axes)
        if ndim == 2:
            return np.asarray(spatial.create_affine_matrix_2d(angles[-1], factors))
        return np.asarray(spatial.create_affine_matrix_3d(angles, factors))

    def _draw_field(self, image: Tensor) -> Tensor:
        draw = functools.partial(sample_scalar, image=image, patch_size=self.patch_size)
        widths = _draw_for_axes(
            functools.partial(draw, self.elastic_deform_scale),
            image.ndim - 1,
            self.p_synchronize_def_scale_across_axes,
        )
        peaks = [
            draw(self.elastic_deform_magnitude, dim=axis, deformation_scale=width)
            for axis, width in enumerate(widths)
        ]
        field = torch.normal(0, 1, size=(len(widths), *self.patch_size))
        for noise, width, length, peak in zip(field, widths, self.patch_size, peaks, strict=True):
            smooth = rules.blurred_periodically(noise, width * length)
            least, most = smooth.aminmax()
            torch.mul(smooth, max(peak, 1e-8) / max(-least, most), out=noise)
        return field

    def _draw_center(self, axis: int, length: int) -> float:
        if (
            not self.random_crop
            or 2 * (margin := self.patch_center_dist_from_border[axis]) > length
        ):
            return length / 2
        return float(np.random.uniform(margin, length - margin))

    def _apply_to_image(self, img: Tensor, **params: Any) -> Any:
        if params["grid"] is None:
            return super()._apply_to_image(img, **params)
        return rules.warp_image(self, img, params["grid"])

    def _apply_to_segmentation(self, segmentation: Tensor, **params: Any) -> Any:
        if params["grid"] is None:
            return super()._apply_to_segmentation(segmentation, **params)
        return rules.warp_labels(self, segmentation, params["grid"])


class SimulateLowResolutionTransform(
    _OneThreadInWorkers, low_resolution.SimulateLowResolutionTransform
):
    """Shrinks some channels by the nearest voxel, and enlarges them again linearly, in place."""

    def _apply_to_image(self, img: Tensor, **params: Any) -> Tensor:
        shape = img.shape[1:]
        for channel, factors in zip(params["apply_to_channel"], params["scales"], strict=True):
            sizes = [round(n * factor) for n, factor in zip(shape, factors.tolist(), strict=True)]
            coarse = interpolate(img[channel][None, None], sizes, mode="nearest-exact")
            img[channel] = interpolate(coarse, shape, mode=self.upmodes[len(shape)])[0, 0]
        return img


class GaussianBlurTransform(_OneThreadInWorkers, gaussian_blur.GaussianBlurTransform):
    """Blurs some channels, in place. `benchmark` has no effect, since there is only one method."""

    def _apply_to_image(self, img: Tensor, **params: Any) -> Tensor:
        for i, channel in enumerate(np.flatnonzero(params["apply_to_channel"])):
            sigmas = params["sigmas"] if self.synchronize_channels else params["sigmas"][i]
            radii = [gaussian_blur._compute_kernel_size(sigma, truncate=6) // 2 for sigma in sigmas]
            img[channel] = rules.blurred(img[channel], sigmas, radii)
        return img
