"""Resampling and filtering of images on SIMD CPUs, CUDA and OpenCL, with ITK's results.

>>> import voxwarp as vw
>>> ct = vw.read("ct.nii.gz")
>>> vw.write("iso.nii.gz", vw.resample(ct, spacing=1.0, interp="cubic"))

`affine`, `resize`, `resize_argmax`, `sample`, `Sampler` and `spline_coefficients` take NumPy,
PyTorch, CuPy, JAX and Dask arrays. `gradient`, `mean`, `gaussian` and `shrink` take those or an
Image. A file's name, or an image of SimpleITK, ITK, nibabel, MONAI or TorchIO, does for an Image.
`compose` and `jacobian` make an Image of a `Transform`.
`voxwarp.sitk`, `voxwarp.ndimage` and `voxwarp.nnunet` stand in for the resamplers of SimpleITK,
SciPy and nnU-Net, and `voxwarp.monai`, `voxwarp.torchio` and `voxwarp.batchgenerators` for those
libraries' transforms. `voxwarp.dask` works lazily, on arrays that are larger than memory.
`voxwarp.torch` warps and resizes batches of tensors, with gradients.
"""

import importlib
import typing

from . import _native

if typing.TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The command is in this package too, and must start without importing NumPy."""
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("._api", __name__)
            globals().update({each: getattr(api, each) for each in [*api.__all__, "__all__"]})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return list(globals())


__version__ = _native.version()
