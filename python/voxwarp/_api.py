"""The package's public names, which `voxwarp` imports at the first use of one."""

from ._core._devices import Device, devices, release_memory
from ._core._image import Image
from ._io._files import read, write
from ._ops._arrays import affine, resize, resize_argmax, spline_coefficients
from ._ops._filters import gaussian, gradient, mean, shrink
from ._ops._resample import resample
from ._ops._sample import Sampler, sample
from ._ops._transform import Transform

__all__ = [
    "Device",
    "Image",
    "Sampler",
    "Transform",
    "affine",
    "devices",
    "gaussian",
    "gradient",
    "mean",
    "read",
    "release_memory",
    "resample",
    "resize",
    "resize_argmax",
    "sample",
    "shrink",
    "spline_coefficients",
    "write",
]
