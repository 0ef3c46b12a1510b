"""MONAI's spatial transforms, with voxwarp's resampling.

>>> from voxwarp.monai import RandAffined, Spacingd  # in place of monai.transforms

Each class is a subclass of its namesake, with the same arguments, random draws and metadata.
"""

from . import _originals  # noqa: F401  (it refuses an untested MONAI before anything uses it)
from ._affine import Affine, Affined, RandAffine, RandAffined
from ._compose import Compose
from ._elastic import Rand3DElastic, Rand3DElasticd
from ._resize import Resize, Resized
from ._spacing import (
    ResampleToMatch,
    ResampleToMatchd,
    Spacing,
    Spacingd,
    SpatialResample,
    SpatialResampled,
)
from ._warp import Warp

AffineD = AffineDict = Affined
Rand3DElasticD = Rand3DElasticDict = Rand3DElasticd
RandAffineD = RandAffineDict = RandAffined
ResampleToMatchD = ResampleToMatchDict = ResampleToMatchd
ResizeD = ResizeDict = Resized
SpacingD = SpacingDict = Spacingd
SpatialResampleD = SpatialResampleDict = SpatialResampled

__all__ = [
    "Affine",
    "AffineD",
    "AffineDict",
    "Affined",
    "Compose",
    "Rand3DElastic",
    "Rand3DElasticD",
    "Rand3DElasticDict",
    "Rand3DElasticd",
    "RandAffine",
    "RandAffineD",
    "RandAffineDict",
    "RandAffined",
    "ResampleToMatch",
    "ResampleToMatchD",
    "ResampleToMatchDict",
    "ResampleToMatchd",
    "Resize",
    "ResizeD",
    "ResizeDict",
    "Resized",
    "Spacing",
    "SpacingD",
    "SpacingDict",
    "Spacingd",
    "SpatialResample",
    "SpatialResampleD",
    "SpatialResampleDict",
    "SpatialResampled",
    "Warp",
]
