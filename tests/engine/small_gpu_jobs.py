"""A job for each GPU kernel, small enough for a simulator such as Oclgrind."""

import numpy as np
import voxwarp as vw
from indexing import affine, noise, turn

voxels = noise((9, 14, 21))
spoilt = voxels.copy()
spoilt[4, 5, 6] = np.nan
labels = (voxels // 700).astype("i2")
oblique, aligned = turn(voxels.shape), ([-0.7, 0.9, 1.2], [8.5, -1, -1])
for image, mapping, options in [
    (voxels, oblique, {"interp": "nearest"}),
    (voxels, oblique, {"interp": "linear", "boundary": "constant"}),
    (voxels, oblique, {"interp": "cubic", "boundary": "wrap"}),
    (voxels, oblique, {"interp": "bspline5", "boundary": "constant"}),
    (voxels, aligned, {"interp": "linear", "precision": "double"}),
    (spoilt, aligned, {"interp": "cubic", "boundary": "clamp"}),
    (voxels, aligned, {"interp": "lanczos", "antialias": True, "clip": True}),
    (voxels, oblique, {"interp": "welch", "kernel_radius": 2, "extrapolate": True}),
    (labels, aligned, {"interp": "label"}),
    (labels, oblique, {"interp": "label", "boundary": "constant"}),
    (labels, oblique, {"interp": "label-gaussian", "kernel_alpha": 1}),
]:
    found, expected = (
        affine(image, *mapping, (10, 13, 19), device=device, **options)
        for device in ("opencl", "reference")
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)
points = noise((50, 3)) / 100 + 5
found, expected = (vw.sample(voxels, points, device=device) for device in ("opencl", "reference"))
np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)
axes = [np.arange(n) ** 1.2 for n in voxels.shape]
for options in {"axes": axes, "nodata": np.nan}, {"interp": "cubic", "mask": labels}:
    found = vw.Sampler(spoilt, device="opencl", **options)(points, gradient=True)
    expected = vw.sample(spoilt, points, gradient=True, device="reference", **options)
    for ours, theirs, bound in zip(found, expected, (1e-5, 1e-4), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound * 1000)
warp = vw.Transform.from_field(vw.Image(noise((3, 4, 5, 3)) / 500, 5, layout="zyxc"))
found, expected = (
    vw.resample(vw.Image(voxels), transform=[warp, warp], device=device).array
    for device in ("opencl", "reference")
)
np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)
for operation, image, options in [
    (vw.gradient, voxels, {"output": "both", "physical": True}),
    (vw.mean, labels, {"window": 3}),
    (vw.mean, labels, {"window": (7, 30, 12), "boundary": "mirror"}),
    (vw.mean, labels, {"window": (2, 5, 60), "boundary": "constant", "fill": 9}),
    (vw.mean, spoilt, {"window": (2, 9, 11), "nodata": np.nan}),
    (vw.gaussian, voxels, {"sigma": (0.5, 1, 2)}),
    (vw.gaussian, spoilt, {"sigma": 9, "nodata": np.nan}),
    (vw.shrink, labels, {"factor": (2, 3, 4), "remainder": "keep"}),
    (vw.shrink, voxels, {"factor": 3, "reduce": "max"}),
    (vw.shrink, labels, {"factor": 2, "reduce": "mode"}),
    (vw.resize_argmax, voxels, {"shape": (20, 33)}),
]:
    found, expected = (operation(image, device=each, **options) for each in ("opencl", "reference"))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * 1000)
print("the small jobs agree with the reference")
