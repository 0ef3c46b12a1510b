"""`Compose`, which is what resamples for lazy transforms."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from monai.transforms.lazy.functional import (
    apply_pending_transforms,
    apply_pending_transforms_in_order,
)
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ._originals import transforms
from ._sampling import Grid, plain, sample


def _affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool) -> Grid:
    ndim = len(size) - 2
    x_first = theta[0].cpu()
    matrix = torch.eye(ndim + 1, dtype=theta.dtype)
    matrix[:ndim, :ndim], matrix[:ndim, ndim] = (
        x_first[:, :ndim].flip(0, 1),
        x_first[:, ndim].flip(0),
    )
    return Grid.normalised(size[2:], align_corners).then(matrix)


def _grid_sample(
    input: Tensor, grid: Grid, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    grid = grid.denormalised(input.shape[2:], align_corners)
    return sample(plain(input)[0], grid, mode, padding_mode, align_corners)[None]


class _Sampling(TorchFunctionMode):
    """While it is entered, and on this thread alone, voxwarp answers the two calls with which MONAI
    applies pending operations."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is torch.nn.functional.affine_grid:
            func = _affine_grid
        elif func is torch.nn.functional.grid_sample:
            func = _grid_sample
        return func(*args, **(kwargs or {}))


def _refuse_spline_orders(overrides: Mapping[str, Any]) -> None:
    """MONAI hands those straight to SciPy. `overrides` may hold a set of options for each key."""
    for options in (overrides, *overrides.values()):
        if isinstance(options, Mapping) and isinstance(options.get("mode"), int):
            raise NotImplementedError(
                f"voxwarp's Compose cannot resample lazily with the spline order "
                f"mode={options['mode']}. Use lazy=False, or MONAI's own Compose."
            )


class Compose(transforms.Compose):
    """As `monai.transforms.Compose`, but voxwarp applies the pending operations of any lazy
    transforms, MONAI's own too."""

    def __call__(
        self,
        input_: Any,
        start: int = 0,
        end: int | None = None,
        threading: bool = False,
        lazy: bool | None = None,
    ) -> Any:
        lazy = self.lazy if lazy is None else lazy
        stop = len(self.transforms) if end is None else end
        if lazy is False or not 0 <= start < stop <= len(self.transforms):
            return super().__call__(input_, start, end, threading, lazy)
        _refuse_spline_orders(self.overrides or {})
        data, overrides, log = input_, self.overrides, self.log_stats
        for step in self.transforms[start:stop]:
            if threading and isinstance(step, transforms.ThreadUnsafe):
                step = copy.deepcopy(step)
            # This leaves `apply_transform` nothing to resample, and the step itself runs unchanged.
            with _Sampling():
                data = apply_pending_transforms_in_order(step, data, lazy, overrides, log)
            data = transforms.apply_transform(
                step, data, self.map_items, self.unpack_items, log, lazy, overrides
            )
        with _Sampling():
            return apply_pending_transforms(data, None, overrides, log)
