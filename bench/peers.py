"""The other tools, each called as its users would. One that cannot do a job gives None."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from timing import Contender
from workloads import ORDERS, Workload

Peer = Callable[[Any], Contender | None]


def plain_only(peer: Callable[..., Contender | None]) -> Callable[..., Contender | None]:
    @functools.wraps(peer)
    def guarded(job: Workload, *more: Any) -> Contender | None:
        return peer(job, *more) if job.is_plain else None

    return guarded


def is_one_field(job: Workload) -> bool:
    return job.warp == "field" and not job.frames


def positions(job: Workload) -> np.ndarray:
    """Those of a field, finished: the peers that take them are not charged for making them."""
    return np.indices(job.output_shape, "f4") + np.moveaxis(job.vectors()[..., ::-1], -1, 0)


def like_scipy(
    ndimage: Any, job: Workload, voxels: Any, asarray: Any = np.asarray
) -> Callable[[], Any] | None:
    if is_one_field(job):
        finished = asarray(np.ascontiguousarray(positions(job)))
        return lambda: ndimage.map_coordinates(voxels(), finished, order=ORDERS[job.interp])
    if not job.is_plain:
        return None
    matrix = asarray(job.matrix.diagonal() if job.is_aligned else job.matrix)
    rest = job.offset.tolist(), job.output_shape
    return lambda: ndimage.affine_transform(voxels(), matrix, *rest, order=ORDERS[job.interp])


def scipy(job: Workload, ndimage: Any = None) -> Contender | None:
    from scipy import ndimage as original

    start = like_scipy(ndimage or original, job, job.voxels)
    return start and Contender(start)


def itk_transforms(job: Workload) -> list[Any]:
    """One for each frame."""
    import SimpleITK as sitk

    def affine(rows: np.ndarray) -> Any:
        return sitk.AffineTransform(rows[:, :-1].ravel(), rows[:, -1])

    if not job.warp:
        return [affine(job.rows())]
    vectors = sitk.GetImageFromArray(job.vectors().astype("f8"), isVector=True)
    if job.warp == "field":
        warp = sitk.DisplacementFieldTransform(vectors)
    else:
        spacing, origin = job.control_grid()
        vectors.SetSpacing(spacing)
        vectors.SetOrigin(origin)
        axes = range(len(job.shape))
        warp = sitk.BSplineTransform([sitk.VectorIndexSelectionCast(vectors, c) for c in axes])
    if not job.frames:
        return [warp]
    static = np.vstack([job.rows(), [0, 0, 0, 1]])
    return [sitk.CompositeTransform([affine(each[:3] @ static), warp]) for each in job.motion()]


def simpleitk(job: Workload, module: Any = None) -> Contender | None:
    import SimpleITK as sitk

    if job.interp == "keys":
        return None
    images = [sitk.GetImageFromArray(each) for each in job.voxels().reshape(-1, *job.shape)]
    pairs = list(zip(images, itk_transforms(job), strict=True))
    interp = {
        "nearest": sitk.sitkNearestNeighbor,
        "linear": sitk.sitkLinear,
        "cubic": sitk.sitkBSpline,
        "lanczos": sitk.sitkLanczosWindowedSinc,
        "label": sitk.sitkLabelLinear,
    }[job.interp]
    size, resample = job.output_shape[::-1], (module or sitk).Resample
    return Contender(
        lambda: [resample(image, size, transform, interp) for image, transform in pairs],
        lambda found: np.stack([sitk.GetArrayViewFromImage(each) for each in found]).squeeze(),
    )


@plain_only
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

    kernels = {"linear": cv2.INTER_LINEAR, "keys": cv2.INTER_CUBIC}
    if len(job.shape) != 2 or job.interp not in kernels or job.warp:
        return None
    rows = job.rows()
    flags = kernels[job.interp] | cv2.WARP_INVERSE_MAP
    return Contender(
        lambda: cv2.warpAffine(job.voxels(), rows, job.output_shape[::-1], flags=flags)
    )


def pytorch(job: Workload, device: str = "cpu") -> Contender | None:
    import torch
    from torch.nn import functional

    mode = {"nearest": "nearest", "linear": "bilinear", "keys": "bicubic"}.get(job.interp)
    if not mode or (job.warp and not is_one_field(job)):
        return None
    voxels = torch.from_numpy(job.voxels()).to(device)
    scaled = job.matrix * job.output_shape / np.array(job.shape)[:, None]
    rows = np.column_stack([scaled[::-1, ::-1], np.zeros(len(scaled))])
    theta = torch.tensor(rows[None], dtype=torch.float32, device=device)

    finished = None
    if job.warp:
        shares = (np.moveaxis(positions(job), 0, -1) + 0.5) / np.array(job.shape, "f4")
        finished = torch.from_numpy(np.ascontiguousarray(2 * shares[None, ..., ::-1] - 1)).to(
            device
        )

    def start() -> Any:
        size = [1, 1, *job.output_shape]
        grid = finished if job.warp else functional.affine_grid(theta, size, align_corners=False)
        found = functional.grid_sample(voxels[None, None].float(), grid, mode, align_corners=False)
        return found[0, 0].to(voxels.dtype)

    return on_pytorch(start, device)


def on_pytorch(start: Callable[[], Any], device: str) -> Contender:
    import torch

    return Contender(
        start,
        lambda found: found.cpu().numpy(),
        lambda _: device == "cpu" or torch.cuda.synchronize(),
    )


def compiled(eager: Peer) -> Peer:
    """A peer in PyTorch, through torch.compile."""

    def peer(job: Any) -> Contender | None:
        import torch

        tool = eager(job)
        torch.compiler.reset()
        return tool and replace(tool, start=torch.compile(tool.start, dynamic=False))

    return peer


def on_cupy(start: Callable[[], Any]) -> Contender:
    import cupy

    return Contender(start, cupy.asnumpy, lambda _: cupy.cuda.Stream.null.synchronize())


def cupyx(job: Workload) -> Contender | None:
    import cupy
    from cupyx.scipy import ndimage

    voxels = cupy.asarray(job.voxels())
    start = like_scipy(ndimage, job, lambda: voxels, cupy.asarray)
    return start and on_cupy(start)


@plain_only
def cupyx_from_host(job: Workload) -> Contender:
    import cupy
    from cupyx.scipy import ndimage

    start = like_scipy(ndimage, job, lambda: cupy.asarray(job.voxels()), cupy.asarray)
    return Contender(lambda: start().get())


@plain_only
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
