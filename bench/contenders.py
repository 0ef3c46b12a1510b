"""voxwarp and its peers, each set up to run a workload as its users would call it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import binding
import numpy as np
import opencl
from workloads import Workload


@dataclass
class Contender:
    run: Callable[[], Any]  # returns when the result is complete
    to_numpy: Callable[[Any], np.ndarray] = np.asarray


def voxwarp_call(
    job: Workload, voxels: Any, new_output: Callable[[], Any], device: str
) -> Callable[[], Any]:
    source_grid = binding.grid(job.size, job.spacing)
    target_grid = binding.grid(job.output_size, job.output_spacing, job.output_origin)

    def run() -> Any:
        output = new_output()
        source, target = binding.image(voxels, source_grid), binding.image(output, target_grid)
        binding.resample(source, target, matrix=job.matrix, interp=job.interp, device=device)
        return output

    return run


def followed_by(wait: Callable[[], None], start: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        result = start()
        wait()
        return result

    return run


def voxwarp_on_host(job: Workload, device: str) -> Contender:
    shape = job.output_size[::-1]
    return Contender(voxwarp_call(job, job.voxels(), lambda: np.empty(shape, job.dtype), device))


def voxwarp_on_cuda(job: Workload) -> Contender:
    import cupy

    shape, voxels = job.output_size[::-1], cupy.asarray(job.voxels())
    start = voxwarp_call(job, voxels, lambda: cupy.empty(shape, job.dtype), "cuda")
    return Contender(followed_by(cupy.cuda.Stream.null.synchronize, start), cupy.asnumpy)


def voxwarp_on_opencl(job: Workload) -> Contender:
    """OpenCL has no pool like CuPy's to allocate from, so one output serves every call."""
    output = opencl.Array(np.zeros(job.output_size[::-1], job.dtype))
    start = voxwarp_call(job, opencl.Array(job.voxels()), lambda: output, "opencl")
    return Contender(followed_by(opencl.finish, start), opencl.Array.get)


def cupy_peer(job: Workload, from_host: bool) -> Contender:
    import cupy
    from cupyx.scipy import ndimage

    matrix, offset = job.index_map()
    matrix = cupy.asarray(np.diag(matrix) if job.matrix is None else matrix)
    order = {"nearest": 0, "linear": 1, "cubic": 3}[job.interp]
    voxels = job.voxels() if from_host else cupy.asarray(job.voxels())

    def start() -> Any:
        result = ndimage.affine_transform(
            cupy.asarray(voxels), matrix, list(offset), job.output_size[::-1], order=order
        )
        return result.get() if from_host else result

    return Contender(followed_by(cupy.cuda.Stream.null.synchronize, start), cupy.asnumpy)


def simpleitk_peer(job: Workload) -> Contender:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(job.voxels())
    image.SetSpacing(job.spacing)
    transform = sitk.Transform()
    if job.matrix is not None:
        transform = sitk.AffineTransform(job.matrix[:, :3].ravel(), job.matrix[:, 3])
    interp = {
        "nearest": sitk.sitkNearestNeighbor,
        "linear": sitk.sitkLinear,
        "cubic": sitk.sitkBSpline,
    }[job.interp]
    grid = (job.output_origin, job.output_spacing)
    return Contender(
        lambda: sitk.Resample(image, job.output_size, transform, interp, *grid),
        sitk.GetArrayFromImage,
    )
