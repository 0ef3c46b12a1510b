"""How nnU-Net resizes one image or label map, which it leaves to scikit-image and SciPy."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import _checks, _engine
from .._core._frameworks import Array, needs_double
from .._core._names import NAMES
from .._core._settings import settings
from .._ops._arrays import resizing

HALF, NEAREST = NAMES["label_rule"]["half-or-zero"], NAMES["label_rule"]["nearest"]
LABEL_RULES = {"half": HALF, "nearest": NEAREST}


@functools.cache
def installed_label_rule() -> str:
    """nnU-Net takes its rule from batchgenerators, which changed it along with this argument."""
    try:
        theirs = importlib.import_module("batchgenerators.augmentations.utils").resize_segmentation
    except ImportError:
        return "half"
    return "nearest" if "seg_tiebreak" in inspect.signature(theirs).parameters else "half"


def separate_axis(
    forced: bool | None, current_spacing: ArrayLike, new_spacing: ArrayLike, threshold: float
) -> int | None:
    """The coarse axis that is resampled apart from the slices across it, if there is one."""
    current, new = (
        np.array(_checks.per_axis(spacing, name, 3, _checks.positive))
        for spacing, name in ((current_spacing, "current_spacing"), (new_spacing, "new_spacing"))
    )
    if forced is None:
        deciding = [each for each in (current, new) if each.max() / each.min() > threshold]
    else:
        deciding = [current] if forced else []
    coarsest = np.flatnonzero(deciding[0] == deciding[0].max()) if deciding else np.empty(0)
    return int(coarsest[0]) if len(coarsest) == 1 else None


def nearest_slices(old: int, new: int) -> list[int]:
    """Picks slices in nnU-Net's own arithmetic, whose rounding decides between two as near."""
    positions = old / new * (np.arange(new) + 0.5) - 0.5
    return list(np.floor(positions + 0.5).astype(int).clip(0, old - 1))


def slice_by_slice(resize: Callable[[Array, Array], Any], a: Array, out: Array, axis: int) -> None:
    """Fills each slice of `out` from the nearest of `a`. The axis counts from the last, -1."""
    after = (slice(None),) * (-1 - axis)
    sources = nearest_slices(a.shape[axis], out.shape[axis])
    for at, source in enumerate(sources):
        if at and source == sources[at - 1]:
            out[(..., at, *after)] = out[(..., at - 1, *after)]
        else:
            resize(a[(..., source, *after)], out[(..., at, *after)])


def interps(orders: Sequence[int]) -> list[str]:
    return [("nearest", "linear")[order] if order < 2 else f"bspline{order}" for order in orders]


@dataclass(frozen=True)
class Resizer:
    """Each method fills `out` from `a`. Neither has an axis of channels."""

    device: str | None
    options: Mapping[str, Any]
    label_rule: int = HALF

    def _resize(self, a: Array, out: Array, interp: str | list[str], **kernel: Any) -> None:
        options = {"rounding": "truncate", **self.options}
        how = settings(a.ndim, interp, "clamp", 0, self.device, options).replace(**kernel)
        _engine.run(resizing(a, _engine.side_of(a.ndim), out.shape, "faces", how), a, None, out)

    def values(self, a: Array, out: Array, order: int) -> None:
        self._resize(a, out, interps([order] * a.ndim), clip=True)

    def labels(self, a: Array, out: Array, order: int) -> None:
        if order == 0:
            self._resize(a, out, "nearest")
        elif order == 1:
            self._resize(a, out, "label", ties=self.label_rule)
        else:
            self._labels_one_by_one(a, out, order)

    def _labels_one_by_one(self, a: Array, out: Array, order: int) -> None:
        """Splines weigh voxels without end, so they have no vote among neighbours."""
        share, best = np.empty(out.shape), np.full(out.shape, -np.inf)
        nearest = np.empty_like(out)
        self._resize(a, nearest, "nearest")
        out[...] = 0
        for label in np.unique(a):
            self.values(a == label, share, order)
            if self.label_rule == HALF:
                out[share >= 0.5] = label
            else:
                out[(share > best) | ((share == best) & (nearest == label))] = label
                np.maximum(best, share, out=best)

    def volume(
        self, a: Array, out: Array, is_seg: bool, order: int, order_z: int, axis: int | None
    ) -> None:
        resize = functools.partial(self.labels if is_seg else self.values, order=order)
        if axis is None:
            resize(a, out)
        elif order_z == 0 or a.shape[axis] == out.shape[axis]:
            slice_by_slice(resize, a, out, axis - 3)
        else:
            shape = [*out.shape[:axis], a.shape[axis], *out.shape[axis + 1 :]]
            real = "float64" if needs_double(a.dtype.name) else "float32"
            slices = np.empty(shape, a.dtype if is_seg else real)
            slice_by_slice(resize, a, slices, axis - 3)
            along_z = interps([order_z if each == axis else 0 for each in range(3)])
            if is_seg:
                self._labels_over_half(slices, out, along_z)
            else:
                self._resize(slices, out, along_z)

    def _labels_over_half(self, a: Array, out: Array, interp: list[str]) -> None:
        share = np.empty(out.shape)
        out[...] = 0
        for label in np.unique(a):
            self._resize(a == label, share, interp)
            out[share > 0.5] = label
