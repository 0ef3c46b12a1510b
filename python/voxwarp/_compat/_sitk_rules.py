"""The settings under which voxwarp resamples as SimpleITK's ResampleImageFilter does."""

from typing import Any

import SimpleITK

from .._core._settings import Settings, settings

# ITK's interpolators, each with the options that give it ITK's kernel.
_KERNELS: dict[int, tuple[str, dict[str, Any]]] = {
    SimpleITK.sitkNearestNeighbor: ("nearest", {}),
    SimpleITK.sitkLinear: ("linear", {}),
    **{getattr(SimpleITK, f"sitkBSpline{n}"): (f"bspline{n}", {}) for n in range(1, 6)},
    **{
        getattr(SimpleITK, f"sitkBSplineResamplerOrder{n}"): (f"bspline{n}", {"no_prefilter": True})
        for n in range(1, 6)
    },
    **{
        getattr(SimpleITK, f"sitk{window}WindowedSinc"): (window.lower(), {"kernel_radius": 5})
        for window in ("Hamming", "Cosine", "Welch", "Lanczos", "Blackman")
    },
    SimpleITK.sitkGaussian: ("gaussian", {"kernel_sigma": 0.8, "kernel_alpha": 4}),
    SimpleITK.sitkLabelGaussian: ("label-gaussian", {"kernel_sigma": 1, "kernel_alpha": 1}),
}
if hasattr(SimpleITK, "sitkLabelLinear"):  # older releases lack it
    _KERNELS[SimpleITK.sitkLabelLinear] = "label", {}


def itk_settings(
    ndim: int, interpolator: int, fill: float, device: str | None, threads: int | None
) -> Settings:
    if interpolator not in _KERNELS:
        raise ValueError(f"interpolator={interpolator!r} is none of SimpleITK's interpolators")
    interp, kernel = _KERNELS[interpolator]
    options = kernel | {"rounding": "truncate", "ties": "smallest", "threads": threads}
    how = settings(ndim, interp, "fill", fill, device, options)
    return how.replace(unnormalized="kernel_radius" in kernel)
