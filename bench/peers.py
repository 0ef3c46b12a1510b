"""The other tools, each called as its users would. One that cannot do a job gives None."""

from collections.abc import Callable
from typing import Any

import numpy as np
from timing import Contender
from workloads import ORDERS, Workload

Peer = Callable[[Workload], Contender | None]


def like_scipy(ndimage: Any, job: Workload, voxels: Any, matrix: Any) -> Callable[[], Any]:
    matrix = matrix.diagonal() if job.is_aligned else matrix
    rest = job.offset.tolist(), job.output_shape
    return lambda: ndimage.affine_transform(voxels(), matrix, *rest, order=ORDERS[job.interp])


def scipy(job: Workload, ndimage: Any = None) -> Contender:
    from scipy import ndimage as original

    return Contender(like_scipy(ndimage or original, job, job.voxels, job.matrix))


def simpleitk(job: Workload, module: Any = None) -> Contender:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(job.voxels())
    transform = sitk.AffineTransform(job.matrix[::-1, ::-1].ravel(), job.offset[::-1])
    interp = {
        "nearest": sitk.sitkNearestNeighbor,
        "linear": sitk.sitkLinear,
        "cubic": sitk.sitkBSpline,
    }
    arguments = image, job.output_shape[::-1], transform, interp[job.interp]
    return Contender(lambda: (module or sitk).Resample(*arguments), sitk.GetArrayFromImage)


def vtk(job: Workload) -> Contender | None:
    from vtkmodules import vtkCommonDataModel, vtkImagingCore
    from vtkmodules.util import numpy_support

    if len(job.shape) != 3:
        return None
    image = vtkCommonDataModel.vtkImageData()
    image.SetDimensions(job.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(job.voxels().ravel()))

    def start() -> Any:
        reslice = vtkImagingCore.vtkImageReslice()
        if job.interp == "cubic":
            coefficients = vtkImagingCore.vtkImageBSplineCoefficients()
            coefficients.SetInputData(image)
            reslice.SetInputConnection(coefficients.GetOutputPort())
            reslice.SetInterpolator(vtkImagingCore.vtkImageBSplineInterpolator())
            reslice.SetOutputScalarType(image.GetScalarType())
        else:
            reslice.SetInputData(image)
            reslice.SetInterpolationMode(ORDERS[job.interp])
        reslice.SetResliceAxesDirectionCosines(*job.matrix[::-1, ::-1].T.ravel())
        reslice.SetResliceAxesOrigin(*job.offset[::-1])
        reslice.SetOutputSpacing(1, 1, 1)
        reslice.SetOutputOrigin(0, 0, 0)
        reslice.SetOutputExtent([end for n in job.output_shape[::-1] for end in (0, n - 1)])
        reslice.Update()
        return reslice.GetOutput().GetPointData().GetScalars()

    return Contender(
        start, lambda found: numpy_support.vtk_to_numpy(found).reshape(job.output_shape)
    )


def opencv(job: Workload) -> Contender | None:
    """Its cubic is not the B-spline."""
    import cv2

    if len(job.shape) != 2 or job.interp != "linear":
        return None
    rows = np.column_stack([job.matrix[::-1, ::-1], job.offset[::-1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return Contender(
        lambda: cv2.warpAffine(job.voxels(), rows, job.output_shape[::-1], flags=flags)
    )


def pytorch(job: Workload, device: str = "cpu") -> Contender | None:
    import torch
    from torch.nn import functional

    if job.interp == "cubic":
        return None
    voxels = torch.from_numpy(job.voxels()).to(device)
    scaled = job.matrix * job.output_shape / np.array(job.shape)[:, None]
    rows = np.column_stack([scaled[::-1, ::-1], np.zeros(len(scaled))])
    theta = torch.tensor(rows[None], dtype=torch.float32, device=device)
    mode = "bilinear" if job.interp == "linear" else "nearest"

    def start() -> Any:
        grid = functional.affine_grid(theta, [1, 1, *job.output_shape], align_corners=False)
        found = functional.grid_sample(voxels[None, None].float(), grid, mode, align_corners=False)
        return found[0, 0].to(voxels.dtype)

    return Contender(
        start,
        lambda found: found.cpu().numpy(),
        lambda _: device == "cpu" or torch.cuda.synchronize(),
    )


def on_cupy(start: Callable[[], Any]) -> Contender:
    import cupy

    return Contender(start, cupy.asnumpy, lambda _: cupy.cuda.Stream.null.synchronize())


def cupyx(job: Workload) -> Contender:
    import cupy
    from cupyx.scipy import ndimage

    voxels = cupy.asarray(job.voxels())
    return on_cupy(like_scipy(ndimage, job, lambda: voxels, cupy.asarray(job.matrix)))


def cupyx_from_host(job: Workload) -> Contender:
    import cupy
    from cupyx.scipy import ndimage

    start = like_scipy(ndimage, job, lambda: cupy.asarray(job.voxels()), cupy.asarray(job.matrix))
    return Contender(lambda: start().get())


def jax(job: Workload) -> Contender | None:
    import jax
    from jax import numpy as jnp
    from jax.scipy import ndimage

    if job.interp == "cubic":
        return None

    @jax.jit
    def warp(voxels: Any, matrix: Any, offset: Any) -> Any:
        indices = jnp.indices(job.output_shape, jnp.float32)
        points = [
            sum(m * i for m, i in zip(row, indices, strict=True)) + t
            for row, t in zip(matrix, offset, strict=True)
        ]
        return ndimage.map_coordinates(voxels, points, ORDERS[job.interp])

    arguments = [jnp.asarray(each) for each in (job.voxels(), job.matrix, job.offset)]
    return Contender(lambda: warp(*arguments), wait=jax.block_until_ready)


ON_CPU: dict[str, Peer] = {
    "SimpleITK": simpleitk,
    "SciPy": scipy,
    "VTK": vtk,
    "PyTorch": pytorch,
    "OpenCV": opencv,
}
ON_GPU: dict[str, Peer] = {"CuPy": cupyx, "PyTorch": lambda job: pytorch(job, "cuda"), "JAX": jax}
THROUGH_GPU: dict[str, Peer] = {"CuPy": cupyx_from_host}
