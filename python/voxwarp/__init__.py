"""Resampling of images and volumes on SIMD CPUs, CUDA and OpenCL, with ITK's results.

>>> import voxwarp as vw
>>> ct = vw.read("ct.nii.gz")
>>> vw.write("iso.nii.gz", vw.resample(ct, spacing=1.0, interp="cubic"))

`affine`, `resize`, `sample`, `Sampler` and `spline_coefficients` take NumPy, PyTorch, CuPy and JAX
arrays. `voxwarp.sitk` and `voxwarp.ndimage` stand in for SimpleITK's and SciPy's resamplers.
"""

from . import _native
from ._arrays import affine, resize, spline_coefficients
from ._devices import Device, devices, release_memory
from ._files import read, write
from ._image import Image
from ._resample import resample
from ._sample import Sampler, sample
from ._transform import Transform

__version__ = _native.version()
__all__ = [
    "Device",
    "Image",
    "Sampler",
    "Transform",
    "affine",
    "devices",
    "read",
    "release_memory",
    "resample",
    "resize",
    "sample",
    "spline_coefficients",
    "write",
]
