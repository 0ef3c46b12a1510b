"""Warping and resizing of PyTorch's batches, with gradients.

>>> import voxwarp.torch as vt
>>> moved = vt.warp(images, field=displacements)

`grid_sample` and `interpolate` stand in for those of torch.nn.functional. `warp` and its transpose
`splat` work in voxels and need no grid, and `RandomWarp` augments images and their labels.
"""

from ._augment import RandomWarp
from ._functional import grid_sample, interpolate
from ._warp import splat, warp

__all__ = ["RandomWarp", "grid_sample", "interpolate", "splat", "warp"]
