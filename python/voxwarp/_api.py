"""The package's public names, which `voxwarp` imports at the first use of one."""

from ._core._devices import Device, devices, get_num_threads, release_memory, set_num_threads
from ._core._image import Image
from ._io._files import read, write
from ._ops._arrays import affine, resize, resize_argmax, spline_coefficients
from ._ops._fields import compose, jacobian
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
    "compose",
    "devices",
    "gaussian",
    "get_num_threads",
    "gradient",
    "jacobian",
    "mean",
    "read",
    "release_memory",
    "resample",
    "resize",
    "resize_argmax",
    "sample",
    "set_num_threads",
    "shrink",
    "spline_coefficients",
    "write",
]
