"""How the other tools do a Job. One that cannot gives None, and the rest give their last plane.

A peer gets its input and its positions in the form that suits it, and need not join its planes.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import peers
from jobs import INTERPOLATING, ON_WARPS, Job
from timing import Contender

SPLINE_ORDERS = {"nearest": 0, "linear": 1, "cubic": 3} | {f"bspline{n}": n for n in (2, 4, 5)}
PADDINGS = {"": "zeros", "constant": "zeros", "clamp": "border", "reflect": "reflection"}


def boundary_of(job: Job) -> str:
    return job.boundary or {"mean": "crop", "gaussian": "clamp", "gradient": "clamp"}.get(
        job.operation, "fill"
    )


def positions(job: Job) -> np.ndarray:
    """The input indices of the points or of a field's voxels, along a first axis."""
    found = job.points().T if job.operation == "sample" else peers.positions(job.geometry)
    return np.ascontiguousarray(found)


def has_inner_windows(job: Job) -> bool:
    """No peer but ITK crops a mean's window, so the others can agree only away from the edges."""
    return boundary_of(job) != "crop" or 2 * job.width < min(job.shape)


def ndimage_takes(job: Job) -> bool:
    return {
        "gaussian": True,
        "mean": has_inner_windows(job),
        "gradient": job.method == "sobel121",
        "shrink": job.method != "mode",
        "bspline": False,
    }.get(job.operation, job.method in SPLINE_ORDERS and not job.antialias)


def ndimage_call(job: Job, ndimage: Any, module: Any) -> Callable[[Any], Any]:
    """What is done to each plane, by a library like scipy.ndimage on arrays like NumPy's."""
    mode = {
        "fill": "nearest" if job.operation in ("resize", "argmax") else "constant",
        "clamp": "nearest",
        "crop": "nearest",
        "wrap": "grid-wrap",
        "constant": "grid-constant",
    }.get(boundary_of(job), job.boundary)
    spline = {"order": SPLINE_ORDERS.get(job.method), "mode": mode}

    def sobel(plane: Any) -> Any:
        kind = "f8" if job.dtype == "float64" else "f4"
        along = [ndimage.sobel(plane, axis, kind, mode) for axis in range(job.ndim)]
        return module.sqrt(sum(each * each for each in along)) if job.magnitude else along[-1]

    def blocks(plane: Any) -> Any:
        factor = int(job.width)
        whole = plane[tuple(slice(n * factor) for n in job.output_shape)]
        split = whole.reshape([each for n in job.output_shape for each in (n, factor)])
        found = getattr(split, job.method)(axis=tuple(range(1, 2 * job.ndim, 2)))
        return found.astype(plane.dtype, copy=False)

    match job.operation:
        case "gaussian":
            return lambda plane: ndimage.gaussian_filter(plane, job.width, mode=mode)
        case "mean":
            return lambda plane: ndimage.uniform_filter(plane, int(job.width), mode=mode)
        case "gradient":
            return sobel
        case "shrink":
            return blocks
        case "prefilter":
            kind = np.result_type(job.dtype, "f4")
            return lambda plane: ndimage.spline_filter(plane, spline["order"], kind, mode)
        case "resize" | "argmax":
            factors = np.divide(job.output_shape, job.shape).tolist()
            return lambda plane: ndimage.zoom(plane, factors, grid_mode=True, **spline)
        case "affine":
            geometry = job.geometry
            rest = module.asarray(geometry.matrix), geometry.offset.tolist(), job.output_shape
            return lambda plane: ndimage.affine_transform(plane, *rest, **spline)
    at = module.asarray(positions(job))
    return lambda plane: ndimage.map_coordinates(plane, at, **spline)


def like_scipy(job: Job, ndimage: Any, module: Any) -> Callable[[], Any] | None:
    if not ndimage_takes(job):
        return None
    call, planes = ndimage_call(job, ndimage, module), job.split(job.voxels(module.asarray))
    if job.operation == "argmax":
        return lambda: module.stack([call(plane) for plane in planes]).argmax(0)
    return lambda: [call(plane) for plane in planes].pop()


def scipy(job: Job, ndimage: Any = None) -> Contender | None:
    from scipy import ndimage as original

    if job.dtype == "float16" and not ndimage:
        return None
    start = like_scipy(job, ndimage or original, np)
    return start and Contender(start)


def cupyx(job: Job, ndimage: Any = None) -> Contender | None:
    import cupy
    from cupyx.scipy import ndimage as original

    start = like_scipy(job, ndimage or original, cupy)
    return start and peers.on_cupy(start)


def itk_takes(job: Job) -> bool:
    return job.ndim > 1 and job.dtype != "float16" and not job.boundary


def itk_call(job: Job, sitk: Any) -> Callable[[Any], Any] | None:
    interp = {
        "nearest": sitk.sitkNearestNeighbor,
        "linear": sitk.sitkLinear,
        "cubic": sitk.sitkBSpline,
        "label": sitk.sitkLabelLinear,
        "label-gaussian": sitk.sitkLabelGaussian,
        "gaussian": sitk.sitkGaussian,
        **{f"bspline{n}": getattr(sitk, f"sitkBSpline{n}") for n in (2, 4, 5)},
        **{
            name: getattr(sitk, f"sitk{name.title()}WindowedSinc")
            for name in ("lanczos", "hamming", "cosine", "welch", "blackman")
        },
    }.get(job.method)
    match job.operation:
        case "gaussian" if job.width >= 1:  # the recursive filter is too rough below that
            return lambda image: sitk.SmoothingRecursiveGaussian(image, job.width)
        case "mean" if job.width % 2:
            return lambda image: sitk.BoxMean(image, [int(job.width) // 2] * job.ndim)
        case "gradient" if job.method == "sobel" and job.magnitude:
            return lambda image: sitk.SobelEdgeDetection(sitk.Cast(image, sitk.sitkFloat32))
        case "gradient" if job.method == "central" and job.magnitude:
            return sitk.GradientMagnitude
        case "shrink" if job.method == "mean":
            return lambda image: sitk.BinShrink(image, [int(job.width)] * job.ndim)
        case "resize" | "affine" | "field" | "bspline" if interp and not job.antialias:
            (transform,) = peers.itk_transforms(job.geometry)
            return lambda image: sitk.Resample(image, job.output_shape[::-1], transform, interp)
    return None


def itk_on_warp(job: Job) -> Contender | None:
    """Its differences of neighbours are too far from the derivative of a B-spline."""
    import SimpleITK as sitk

    (warp,), size = peers.itk_transforms(job.geometry), job.shape[::-1]
    if job.operation == "compose":
        return Contender(
            lambda: sitk.TransformToDisplacementField(warp, sitk.sitkVectorFloat32, size),
            lambda found: sitk.GetArrayFromImage(found)[..., -1],
        )
    if job.method != "field":
        return None
    field = sitk.GetImageFromArray(job.geometry.vectors(), True)
    return Contender(
        lambda: sitk.DisplacementFieldJacobianDeterminant(field), sitk.GetArrayFromImage
    )


def simpleitk(job: Job, module: Any = None) -> Contender | None:
    import SimpleITK as sitk

    if job.operation in ON_WARPS:
        return itk_on_warp(job)
    call = itk_call(job, module or sitk) if itk_takes(job) else None
    if not call:
        return None
    images = [sitk.GetImageFromArray(plane, False) for plane in job.split(job.voxels())]
    return Contender(lambda: [call(image) for image in images].pop(), sitk.GetArrayFromImage)


def opencv_call(job: Job, cv2: Any) -> Callable[[Any], Any] | None:
    border = {
        "clamp": cv2.BORDER_REPLICATE,
        "crop": cv2.BORDER_REPLICATE,
        "mirror": cv2.BORDER_REFLECT_101,
        "reflect": cv2.BORDER_REFLECT,
        "wrap": cv2.BORDER_WRAP,
    }.get(boundary_of(job), cv2.BORDER_CONSTANT)
    kernels = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "keys": cv2.INTER_CUBIC}
    size, window = job.output_shape[::-1], (int(job.width),) * 2
    if job.antialias or (border == cv2.BORDER_WRAP and job.operation not in INTERPOLATING):
        return None

    def sobel(picture: Any) -> Any:
        depth = cv2.CV_64F if job.dtype == "float64" else cv2.CV_32F
        y, x = (cv2.Sobel(picture, depth, n, 1 - n, borderType=border) for n in (0, 1))
        return cv2.magnitude(x, y) if job.magnitude else x

    match job.operation:
        case "gaussian":
            return lambda picture: cv2.GaussianBlur(picture, (0, 0), job.width, borderType=border)
        case "mean" if has_inner_windows(job):
            return lambda picture: cv2.blur(picture, window, borderType=border)
        case "gradient" if job.method != "central":
            return sobel
        case "shrink" if job.method == "mean":
            whole = tuple(slice(n * window[0]) for n in job.output_shape)
            return lambda picture: cv2.resize(picture[whole], size, interpolation=cv2.INTER_AREA)
        case "resize" if job.method == "area" and any(np.greater(job.output_shape, job.shape)):
            return None
        case "resize" if job.method in (*kernels, "area") and job.boundary in ("", "clamp"):
            kernel = (kernels | {"nearest": cv2.INTER_NEAREST_EXACT}).get(
                job.method, cv2.INTER_AREA
            )
            return lambda picture: cv2.resize(picture, size, interpolation=kernel)
        case "affine" if job.method in kernels:
            rows, flags = job.geometry.rows(), kernels[job.method] | cv2.WARP_INVERSE_MAP
            return lambda picture: cv2.warpAffine(picture, rows, size, None, flags, border)
        case "field" if job.method in kernels:
            y, x = positions(job)
            return lambda picture: cv2.remap(picture, x, y, kernels[job.method], None, border)
    return None


def opencv(job: Job) -> Contender | None:
    """It takes up to four interleaved channels at once."""
    import cv2

    is_possible = job.ndim == 2 and job.dtype in ("uint8", "uint16", "int16", "float32", "float64")
    call = opencv_call(job, cv2) if is_possible and max(job.shape + job.new_shape) < 2**15 else None
    if not call:
        return None
    is_interleaved = job.has_channels_last and job.channels <= 4
    pictures = (replace(job, channels=0) if is_interleaved else job).split(job.voxels())
    return Contender(
        lambda: [call(picture) for picture in pictures].pop(),
        lambda found: np.atleast_3d(found)[..., -1],
    )


def batch_of(job: Job, device: str) -> Any:
    """A view of the shape (frames, channels, *shape)."""
    import torch

    voxels = job.voxels(lambda array: torch.from_numpy(array).to(device))
    voxels = voxels if job.frames else voxels[None]
    if not job.channels:
        return voxels[:, None]
    return voxels.movedim(-1, 1) if job.has_channels_last else voxels


def interpolate_mode(job: Job) -> str | None:
    if job.boundary not in ("", "clamp") or (job.antialias and job.ndim != 2):
        return None
    return {
        "nearest": "nearest-exact",
        "linear": ("linear", "bilinear", "trilinear")[job.ndim - 1],
        "keys": "bicubic" if job.ndim == 2 and not job.antialias else None,
    }.get(job.method)


def grid_sample_mode(job: Job) -> str | None:
    if job.boundary not in PADDINGS or job.antialias or job.ndim == 1:
        return None
    cubic = "bicubic" if job.ndim == 2 else None
    return {"nearest": "nearest", "linear": "bilinear", "keys": cubic}.get(job.method)


def grid_sample_call(job: Job, mode: str, functional: Any, device: str) -> Callable[[Any], Any]:
    import torch

    kind = torch.float64 if np.result_type(job.dtype, "f4") == "f8" else torch.float32
    if job.operation == "affine":
        scaled = job.geometry.matrix * job.output_shape / np.array(job.shape)[:, None]
        rows = np.column_stack([scaled[::-1, ::-1], np.zeros(job.ndim)])
    else:
        shares = (np.moveaxis(positions(job), 0, -1) + 0.5) / job.shape
        rows = (2 * shares[..., ::-1] - 1)[(None,) * (job.ndim - len(job.output_shape))]
    given = torch.tensor(rows[None], dtype=kind, device=device)

    def call(batch: Any) -> Any:
        grid = given
        if job.operation == "affine":
            grid = torch.nn.functional.affine_grid(given, [1, 1, *job.output_shape], False)
        grid = grid.expand(len(batch), *grid.shape[1:])
        return functional.grid_sample(batch, grid, mode, PADDINGS[job.boundary], False)

    return call


def pytorch_call(job: Job, functional: Any, device: str) -> Callable[[Any], Any] | None:
    match job.operation:
        case "resize" | "argmax" if mode := interpolate_mode(job):
            options = {"size": job.output_shape, "mode": mode, "antialias": job.antialias}
            return lambda batch: functional.interpolate(batch, **options)
        case "affine" | "field" | "sample" if mode := grid_sample_mode(job):
            return grid_sample_call(job, mode, functional, device)
        case "shrink" if job.method in ("mean", "max"):
            pool = getattr(functional, f"{job.method.replace('mean', 'avg')}_pool{job.ndim}d")
            return lambda batch: pool(batch, int(job.width))
    return None


def pytorch(
    job: Job, device: str = "cpu", compiles: bool = False, functional: Any = None
) -> Contender | None:
    """What PyTorch does not take goes through floats."""
    import torch

    call = pytorch_call(job, functional or torch.nn.functional, device)
    if not call:
        return None
    batch, is_resize = batch_of(job, device), job.operation in ("resize", "argmax")
    takes_bytes = job.method == "nearest" or (job.ndim == 2 and device == "cpu")
    takes_half = device != "cpu" or not job.antialias
    is_taken = is_resize and {"uint8": takes_bytes, "float16": takes_half}.get(job.dtype, False)
    kind = batch.dtype if is_taken else getattr(torch, np.result_type(job.dtype, "f4").name)

    def function(batch: Any) -> Any:
        found = call(batch.to(kind))
        if job.operation == "argmax":
            return found.argmax(1, keepdim=True)
        if found.is_floating_point() and not batch.is_floating_point():
            found = found.round_().clamp_(np.iinfo(job.dtype).min, np.iinfo(job.dtype).max)
        return found.to(batch.dtype)

    if compiles:
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False)
    tool = peers.on_pytorch(lambda: function(batch), device)
    return replace(
        tool, to_numpy=lambda found: found[-1, -1].cpu().numpy().reshape(job.output_shape)
    )


COMPILED = "compiled PyTorch"
ON_CPU: dict[str, peers.Peer] = {
    "OpenCV": opencv,
    "PyTorch": pytorch,
    "SimpleITK": simpleitk,
    "SciPy": scipy,
    COMPILED: lambda job: pytorch(job, "cpu", True),
}
ON_GPU: dict[str, peers.Peer] = {
    "PyTorch": lambda job: pytorch(job, "cuda"),
    "CuPy": cupyx,
    COMPILED: lambda job: pytorch(job, "cuda", True),
}
MODULES = {
    "OpenCV": "cv2",
    "PyTorch": "torch",
    "SimpleITK": "SimpleITK",
    "SciPy": "scipy.ndimage",
    "CuPy": "cupy",
    COMPILED: "torch",
}
