"""How the installed release of batchgeneratorsv2 samples images and labels, and how it blurs."""

from __future__ import annotations

import importlib.metadata
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from .._core import _checks, _engine
from .._core._engine import Job, Side
from .._core._frameworks import admit
from .._core._image import Image
from .._core._names import NAMES
from .._core._settings import Settings, settings
from .._ops._arrays import index_matrix, unit_grid
from .._ops._transform import Transform, members_of
from ._versions import require_tested

_VERSION = importlib.metadata.version("batchgeneratorsv2")
require_tested("batchgeneratorsv2", _VERSION, ("0.3.2", "0.3.3", "0.3.4", "0.3.5", "0.3.6"))
_PATCH = int(_VERSION.partition("+")[0].split(".")[2])

_TRANSPOSES_AFFINE = _PATCH < 4
# Where several labels score above this, the largest wins. Only bicubic weights allow that.
_DECISIVE_SCORE = 0.7 if _PATCH < 5 else math.inf
# The earlier releases sample with zeros outside, and then overwrite what lies beyond a box.
_PADS_BEFORE_SAMPLING = _PATCH >= 6

_INTERPS = {"bilinear": "linear", "nearest": "nearest", "bicubic": "keys"}
_BOUNDARIES = {"zeros": "constant", "constant": "constant", "border": "clamp"}
# In voxels. The library's test for the outside adds _SNAP to a position, and _SLACK keeps rounding
# from deciding for those that lie on a face of a box.
_SNAP, _SLACK = 2**-16, 2**-17


def _run(job: Job, tensor: Tensor) -> Tensor:
    """A tensor on the host stays there, which leaves the GPU to the network."""
    if tensor.is_cpu:
        job.settings = job.settings.replace(device="cpu", threads=torch.get_num_threads())
    result: Tensor = _engine.run(job, admit(tensor, "a sample's tensor"))
    return result


# ---- Positions


@dataclass(frozen=True)
class Grid:
    """Output voxel `o` takes the input at `matrix @ (o + field(o), 1)`. As in `grid_sample`, the
    input spans -1 to 1, but the axes are in the array's order."""

    matrix: NDArray[np.float64]
    field: Tensor | None
    shape: tuple[int, ...]
    align_corners: bool

    def _half_lengths(self, lengths: Sequence[int]) -> NDArray[np.float64]:
        """The voxels from an input's middle to the position 1."""
        return np.array([(length - self.align_corners) / 2 for length in lengths])

    def _sample(
        self, tensor: Tensor, half_lengths: NDArray[Any], how: Settings, shift: float = 0
    ) -> Tensor:
        rows = self.matrix * half_lengths[:, None]
        rows[:, -1] += (np.array(tensor.shape[1:]) - 1) / 2 + shift
        side, shape = _engine.side_of(tensor.ndim, (0,)), (len(tensor), *self.shape)
        job = Job(_engine.RESAMPLE, how, side, side, shape, warns_of_missing=False)
        flat = index_matrix(rows.tolist())
        if self.field is None:
            job.index_matrix = flat
        else:
            vectors = Image(self.field.numpy()[::-1], layout="c" + "zyx"[-len(rows) :])
            chain = (
                Transform.from_field(vectors),
                Transform.from_matrix(np.reshape(flat, rows.shape)),
            )
            job.members = members_of(chain)
            job.source = Side(side.spatial, side.batch, unit_grid(tuple(tensor.shape[:0:-1])))
            job.target = Side(side.spatial, side.batch, unit_grid(self.shape[::-1]))
        return _run(job, tensor)

    def sample(
        self, tensor: Tensor, interp: str, boundary: str, fill: float, ties: str | None = None
    ) -> Tensor:
        if tensor.ndim != len(self.shape) + 1:
            raise ValueError(
                f"a tensor of the shape {tuple(tensor.shape)} must have channels and the "
                f"{len(self.shape)} spatial axes of patch_size"
            )
        how = settings(len(self.shape), interp, boundary, fill, None, {})
        how = how.replace(ties=NAMES["label_rule"][ties]) if ties else how
        return self._sample(tensor, self._half_lengths(tensor.shape[1:]), how)

    def beyond(self, limits: ArrayLike, like: Tensor, slack: float) -> Tensor:
        """Where a position's magnitude exceeds the limit for its axis by `slack` voxels."""
        lengths = np.array(like.shape[1:])
        inside = like.new_zeros((), dtype=torch.uint8).expand(1, *like.shape[1:])
        half_lengths = lengths / 2 / (np.asarray(limits) + 2 * slack / lengths)
        how = settings(len(lengths), "nearest", "fill", 1, None, {})
        return self._sample(inside, half_lengths, how, -_SNAP).view(torch.bool)

    def beyond_reach(self, like: Tensor) -> Tensor:
        """Where no voxel of the input has any linear weight."""
        lengths = like.shape[1:]
        limits = (np.array(lengths) + 1) / 2 / np.maximum(self._half_lengths(lengths), _SLACK)
        return self.beyond(limits, like, -_SLACK)

    def beyond_centers(self, like: Tensor) -> Tensor:
        """Where the earlier releases write the padding value. They mean the box of the outermost
        voxels' centres, but pair its limits with the axes in reverse."""
        limits = 1 if self.align_corners else 1 - 1 / np.array(like.shape[:0:-1])
        return self.beyond(limits, like, _SLACK)


def grid_of(
    transform: Any,
    image: Tensor,
    affine: NDArray[Any] | None,
    field: Tensor | None,
    center: Sequence[float],
) -> Grid:
    half_lengths = np.array(image.shape[1:]) / 2
    shape = _checks.per_axis(transform.patch_size, "patch_size", len(center), _checks.count)
    linear = np.eye(len(shape)) if affine is None else affine.T if _TRANSPOSES_AFFINE else affine
    middle = (np.array(shape) - 1) / 2
    if field is not None and transform.center_deformation:
        middle += field.flatten(1).mean(1).numpy()
    rows = np.column_stack([linear, center - half_lengths - linear @ middle])
    return Grid(rows / half_lengths[:, None], field, shape, bool(transform.align_corners))


# ---- Images and labels


def _boundary(padding_mode: str, name: str, grid: Grid) -> str:
    reflection = "mirror" if grid.align_corners else "reflect"
    return _checks.choice(padding_mode, name, _BOUNDARIES | {"reflection": reflection})


def _padded(result: Tensor, source: Tensor, grid: Grid, padding: float) -> Tensor:
    if padding and not _PADS_BEFORE_SAMPLING:
        result.masked_fill_(grid.beyond_centers(source), padding)
    return result


def warp_image(transform: Any, image: Tensor, grid: Grid) -> Tensor:
    interp = _checks.choice(transform.mode_image, "mode_image", _INTERPS)
    boundary = _boundary(transform.padding_mode_image, "padding_mode_image", grid)
    padding = transform.padding_value_image if transform.padding_mode_image == "constant" else 0
    result = grid.sample(image, interp, boundary, padding if _PADS_BEFORE_SAMPLING else 0)
    return _padded(result, image, grid, padding)


def warp_labels(transform: Any, labels: Tensor, grid: Grid) -> Tensor:
    interp = _checks.choice(transform.mode_seg, "mode_seg", _INTERPS)
    boundary = _boundary(transform.border_mode_seg, "border_mode_seg", grid)
    padding = transform.padding_value_seg if transform.border_mode_seg == "constant" else 0
    fill = padding if _PADS_BEFORE_SAMPLING else None
    if _PADS_BEFORE_SAMPLING:
        rule = transform.seg_tiebreak
    else:
        rule = "half" if transform.bg_style_seg_sampling else "lowest"

    if interp == "nearest":
        result = grid.sample(labels, interp, boundary, fill or 0)
    elif interp == "keys":
        channels = [_bicubic_vote(each, grid, boundary, fill, rule) for each in labels.split(1)]
        result = torch.cat(channels)
    elif rule == "half":
        result = torch.cat([_vote_by_half(each, grid, boundary) for each in labels.split(1)])
    elif fill is None and boundary == "constant":
        # The outside has no vote, and the smallest label wins wherever all the scores are 0.
        result = _vote(labels, grid, "clamp", 0, rule)
        if not padding:
            least = labels.amin(tuple(range(1, labels.ndim)), keepdim=True)
            torch.where(grid.beyond_reach(labels), least, result, out=result)
    else:
        result = _vote(labels, grid, boundary, fill or 0, rule)
    return _padded(result, labels, grid, padding)


def _vote(labels: Tensor, grid: Grid, boundary: str, fill: float, rule: str) -> Tensor:
    if rule != "highest":
        ties = "nearest" if rule == "nearest" else "smallest"
        return grid.sample(labels, "label", boundary, fill, ties)
    # Inverting the bits reverses the order of integers, and cannot overflow as negating can.
    invert = torch.neg if labels.is_floating_point() else torch.bitwise_not
    inverted_fill = invert(labels.new_tensor(fill)).item()
    return invert(grid.sample(invert(labels), "label", boundary, inverted_fill, "smallest"))


def _vote_by_half(channel: Tensor, grid: Grid, boundary: str) -> Tensor:
    """The largest label with half of the weight, or else 0. But of only two labels, the smaller
    takes all that the larger does not, the outside too."""
    least, most = channel.aminmax()
    is_pair = least != 0 and least != most and not ((channel > least) & (channel < most)).any()
    return grid.sample(channel, "label", boundary, least.item() if is_pair else 0, "half-or-zero")


def _bicubic_vote(
    channel: Tensor, grid: Grid, boundary: str, fill: float | None, rule: str
) -> Tensor:
    """The library has no vote with these weights, so each label is scored on its own."""
    outside = [] if fill is None or boundary != "constant" else [fill]
    labels = sorted({*channel.unique().tolist(), *outside})
    winners = channel.new_full((1, *grid.shape), labels[0] if len(labels) == 2 else 0)
    nearest = grid.sample(channel, "nearest", boundary, fill or 0)
    best = torch.full_like(winners, -math.inf, dtype=torch.float32)
    for label in labels[1:] if rule == "half" and len(labels) == 2 else labels:
        score = grid.sample((channel == label).float(), "keys", boundary, float(label == fill))
        if rule == "half":
            wins = score >= 0.5
        else:
            takes_ties = nearest == label if rule == "nearest" else rule == "highest"
            wins = (score > best.clamp(max=_DECISIVE_SCORE)) | ((score == best) & takes_ties)
        winners.masked_fill_(wins, label)
        torch.maximum(best, score, out=best)
    return winners


# ---- Blurs


def blurred_periodically(noise: Tensor, sigma: float) -> Tensor:
    """As SciPy's `fourier_gaussian` between two transforms, which for real values are halved."""
    spectrum: Tensor = torch.fft.rfftn(noise)
    for axis, length in enumerate(noise.shape):
        frequencies = torch.fft.fftfreq(length)[: spectrum.shape[axis]]
        gains = torch.exp(-2 * (math.pi * sigma * frequencies) ** 2)
        spectrum *= gains.reshape(-1, *[1] * (noise.ndim - 1 - axis))
    result: Tensor = torch.fft.irfftn(spectrum, noise.shape)
    return result


def blurred(channel: Tensor, sigmas: Sequence[float], radii: Sequence[int]) -> Tensor:
    # The library takes a radius of 0 for its default, and a sigma of 0 for no blur.
    sigmas = [float(sigma) if radius else 0.0 for sigma, radius in zip(sigmas, radii, strict=True)]
    how = settings(channel.ndim, None, "mirror", 0, None, {}, is_filter=True)
    how = how.replace(sigma=tuple(sigmas[::-1]), radius=tuple(radii[::-1]))
    side = Side(_engine.side_of(channel.ndim).spatial, (), unit_grid(tuple(channel.shape[::-1])))
    return _run(Job("gaussian", how, side, side, tuple(channel.shape)), channel)
