"""TorchIO's spatial transforms, with voxwarp's resampler.

Each class is a subclass of its namesake, which still checks the arguments, draws the parameters and
works out the geometry. docs/drop-ins.md lists the differences.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK
import torch
import torchio
from numpy.typing import NDArray

from ._compat._sitk_objects import chain_from, pixels_of
from ._compat._sitk_rules import itk_settings
from ._compat._versions import require_tested
from ._core import _engine
from ._core._devices import get_num_threads
from ._ops._transform import members_of

if TYPE_CHECKING:
    from ._native import Grid

require_tested("torchio", torchio.__version__, ("1.0", "1.1", "1.2"))

__all__ = ["Affine", "ElasticDeformation", "RandomAffine", "RandomElasticDeformation", "Resample"]


def _grid(shape: Sequence[int], affine: NDArray[Any]) -> Grid:
    origin, spacing, direction = torchio.io.get_sitk_metadata_from_ras_affine(affine)
    return tuple(shape), spacing, origin, direction, 0.0


def _blank_image(grid: Grid) -> Any:
    """For TorchIO's methods that take a SimpleITK image and read only its geometry."""
    image = SimpleITK.Image(grid[0], SimpleITK.sitkUInt8)
    image.SetSpacing(grid[1])
    image.SetOrigin(grid[2])
    image.SetDirection(grid[3])
    return image


def _resample(
    voxels: NDArray[Any],
    grid: Grid,
    out: NDArray[Any],
    out_grid: Grid,
    interpolator: int,
    transform: Any = None,
    fill: float = 0.0,
) -> None:
    """Both arrays are (c, x, y, z), with any strides."""
    threads = min(get_num_threads(), torch.get_num_threads())  # a DataLoader's worker sets 1
    job = _engine.Job(
        _engine.RESAMPLE,
        itk_settings(3, interpolator, fill, "cpu", threads),
        _engine.Side((1, 2, 3), (0,), grid),
        _engine.Side((1, 2, 3), (0,), out_grid),
        out.shape,
        members=() if transform is None else members_of(chain_from(transform, 3)),
        warns_of_missing=False,
    )
    _engine.run(job, voxels, out=out)


def _warp(
    tensor: torch.Tensor, grid: Grid, interpolator: int, transform: Any, fills: Sequence[float]
) -> torch.Tensor:
    """Gives float32 on the same grid. Each channel has its own fill."""
    voxels, out = tensor.numpy(), np.empty(tensor.shape, np.float32)
    for channel, fill in enumerate(fills):
        source, target = voxels[channel, None], out[channel, None]
        _resample(source, grid, target, grid, interpolator, transform, fill)
    return torch.from_numpy(out)


class Resample(torchio.Resample):
    """TorchIO's Resample."""

    def apply_transform(self, subject: Any) -> Any:
        if self.pre_affine_name is not None:
            self.check_affine_key_presence(self.pre_affine_name, subject)
        reference = subject.get(self.target) if isinstance(self.target, str) else self.target
        for image in self.get_images(subject):
            is_scalar = isinstance(image, torchio.ScalarImage)
            if image is not reference and (is_scalar or not self.scalars_only):
                self._apply_pre_affine(image)
                self._resample_image(image, is_scalar, subject)
        return subject

    def _apply_pre_affine(self, image: Any) -> None:
        if self.pre_affine_name in image:
            self.check_affine(self.pre_affine_name, image)
            image.affine = np.asarray(image[self.pre_affine_name]) @ image.affine

    def _resample_image(self, image: Any, is_scalar: bool, subject: Any) -> None:
        interpolation = self.image_interpolation if is_scalar else self.label_interpolation
        interpolator = self.get_sitk_interpolator(interpolation)
        voxels, grid = image.data.numpy(), _grid(image.spatial_shape, image.affine)
        wanted = self._get_resampler(interpolator, _blank_image(grid), subject, self.target)
        if self.antialias and is_scalar:
            voxels = self._smoothed_voxels(image, wanted)
        place = wanted.GetOutputSpacing(), wanted.GetOutputOrigin(), wanted.GetOutputDirection()
        out_grid = wanted.GetSize(), *place, 0.0
        out = np.empty_like(voxels, shape=(len(voxels), *wanted.GetSize()))
        _resample(voxels, grid, out, out_grid, interpolator)
        image.set_data(out)
        image.affine = torchio.io.get_ras_affine_from_sitk(_blank_image(((1, 1, 1), *place, 0.0)))

    def _smoothed_voxels(self, image: Any, resampler: Any) -> NDArray[Any]:
        """The smoothing stays TorchIO's own, since no kernel gives ITK's recursive Gaussian."""
        whole = image.as_sitk(force_3d=True)
        factors = self._get_downsampling_factor(whole, resampler)
        smoothed = self._smooth(whole, self._get_sigmas(factors, whole.GetSpacing()))
        return pixels_of(smoothed).reshape(image.shape[::-1]).T


class Affine(torchio.Affine):
    """TorchIO's Affine, which is what RandomAffine leaves in a subject's history."""

    def apply_transform(self, subject: Any) -> Any:
        if self.check_shape:
            subject.check_consistent_spatial_shape()
        for image in self.get_images(subject):
            transform = self.get_affine_transform(image)
            if image.type == torchio.INTENSITY:
                interpolation = self.image_interpolation
                fills = [self._fill_of(channel) for channel in image.data]
            else:
                interpolation = self.label_interpolation
                fills = [self.default_pad_label] * image.num_channels
            interpolator = self.get_sitk_interpolator(interpolation)
            grid = _grid(image.spatial_shape, image.affine)
            image.set_data(_warp(image.data, grid, interpolator, transform, fills))
        return subject

    def _fill_of(self, channel: torch.Tensor) -> float:
        """TorchIO's rules "mean" and "otsu" read the six faces of a SimpleITK image."""
        if self.default_pad_value == "minimum":
            return _minimum(channel)
        if not isinstance(self.default_pad_value, str):
            return float(self.default_pad_value)
        voxels = channel.numpy()  # whose faces are the same in either order of the axes
        image = SimpleITK.GetImageFromArray(voxels if channel.is_contiguous() else voxels.T)
        return float(self.get_default_pad_value(channel, image))


def _minimum(channel: torch.Tensor) -> float:
    """NumPy finds it several times sooner than PyTorch."""
    return float(channel.numpy().min())


class ElasticDeformation(torchio.ElasticDeformation):
    """TorchIO's ElasticDeformation, which is what RandomElasticDeformation leaves in a history."""

    def apply_bspline_transform(
        self, tensor: torch.Tensor, affine: NDArray[Any], interpolation: str
    ) -> torch.Tensor:
        grid = _grid(tensor.shape[1:], affine)
        transform = self.get_bspline_transform(_blank_image(grid))
        self.parse_free_form_transform(transform, self.max_displacement)
        fills = [_minimum(channel) for channel in tensor]
        return _warp(tensor, grid, self.get_sitk_interpolator(interpolation), transform, fills)


def _applying_with(original: Any, applier: type) -> Callable[[Any, Any], Any]:
    """A random transform's `apply_transform` draws parameters for a class that it names. This gives
    a twin of that method, in which the name stands for `applier`, and leaves TorchIO as it is."""
    names = original.__globals__ | {applier.__name__: functools.partial(_uncopying, applier)}
    return types.FunctionType(original.__code__, names)


def _uncopying(applier: type, **arguments: Any) -> Callable[[Any], Any]:
    """The random transform has copied the subject already, and a second copy would be slow."""
    transform = applier(**arguments | {"copy": False})

    def apply(subject: Any) -> Any:
        result = transform(subject)
        if transform.parse_input:  # or else there is no history
            result.applied_transforms[-1][1]["copy"] = arguments["copy"]
        return result

    return apply


class RandomAffine(torchio.RandomAffine):
    """TorchIO's RandomAffine."""

    apply_transform = _applying_with(torchio.RandomAffine.apply_transform, Affine)


class RandomElasticDeformation(torchio.RandomElasticDeformation):
    """TorchIO's RandomElasticDeformation."""

    apply_transform = _applying_with(
        torchio.RandomElasticDeformation.apply_transform, ElasticDeformation
    )
