"""Resampling and filtering of images on SIMD CPUs, CUDA and OpenCL, with ITK's results.

>>> import voxwarp as vw
>>> ct = vw.read("ct.nii.gz")
>>> vw.write("iso.nii.gz", vw.resample(ct, spacing=1.0, interp="cubic"))

`affine`, `resize`, `resize_argmax`, `sample`, `Sampler` and `spline_coefficients` take NumPy,
PyTorch, CuPy, JAX and Dask arrays. `gradient`, `mean`, `gaussian` and `shrink` take those or an
Image. A file's name, or an image of SimpleITK, ITK, nibabel, MONAI or TorchIO, does for an Image.
`voxwarp.sitk`, `voxwarp.ndimage` and `voxwarp.nnunet` stand in for the resamplers of SimpleITK,
SciPy and nnU-Net. `voxwarp.dask` works lazily, on arrays that are larger than memory.
"""

from . import _native
from ._core._devices import Device, devices, release_memory
from ._core._image import Image
from ._io._files import read, write
from ._ops._arrays import affine, resize, resize_argmax, spline_coefficients
from ._ops._filters import gaussian, gradient, mean, shrink
from ._ops._resample import resample
from ._ops._sample import Sampler, sample
from ._ops._transform import Transform

__version__ = _native.version()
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
