"""The ways in which users hand voxwarp a Job. One that cannot gives None."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import job_peers
import numpy as np
import voxwarp as vw
from jobs import INTERPOLATING, NODATA, WARPS, Job
from places import Place
from timing import Contender
from workloads import ITK_SINC_RADIUS

SINCS = "lanczos", "hamming", "cosine", "welch", "blackman"


def options_of(job: Job) -> dict[str, Any]:
    """Those that Python and the command share."""
    options = {
        "interp": job.operation in (*INTERPOLATING, "argmax") and job.method,
        "kernel_radius": job.method in SINCS and ITK_SINC_RADIUS,
        "antialias": job.antialias,
        "boundary": job.boundary,
    }
    options = {name: value for name, value in options.items() if value}
    return options | ({"nodata": NODATA} if job.missing == "nodata" else {})


def on_bare_array(job: Job, place: Place) -> tuple[Callable[..., Any], list[Any]]:
    """The function, and its arguments after the array. They leave an unnamed axis as it is."""
    unnamed = job.trailing if job.channel_axis == "unnamed" else ()
    shape = job.output_shape + unnamed

    def widths(width: float, neutral: int) -> list[float]:
        return [width] * job.ndim + [neutral] * len(unnamed)

    match job.operation:
        case "resize":
            return vw.resize, [shape]
        case "argmax":
            return vw.resize_argmax, [shape]
        case "affine":
            matrix, offset = np.eye(len(shape)), np.zeros(len(shape))
            matrix[: job.ndim, : job.ndim] = job.geometry.matrix
            offset[: job.ndim] = job.geometry.offset
            return vw.affine, [matrix, offset, shape]
        case "sample":
            return vw.sample, [place.asarray(job.points())]
        case "gaussian":
            return vw.gaussian, [widths(job.width, 0)]
        case "mean":
            return vw.mean, [widths(int(job.width), 1)]
        case "shrink":
            return vw.shrink, [widths(int(job.width), 1), job.method]
    return vw.gradient, [job.method, "magnitude" if job.magnitude else "vector"]


def python(job: Job, place: Place) -> Contender:
    voxels, options = job.voxels(place.asarray), options_of(job) | {"device": place.device}
    is_unnamed = job.has_channels_last and job.channel_axis == "unnamed"
    if job.missing == "mask":
        options["mask"] = place.asarray(job.mask()[..., None] if is_unnamed else job.mask())
    if job.operation in WARPS:
        image = vw.Image(voxels, layout=job.layout)
        options |= {"transform": job.geometry.transform(place.asarray), "fill": 0}
        tool = place.contender(lambda: vw.resample(image, **options).array)
    else:
        axes = (*range(len(job.leading)), *[-1] * (job.has_channels_last and not is_unnamed))
        if axes and job.operation != "argmax":
            options["channel_axis"] = axes
        function, arguments = on_bare_array(job, place)
        tool = place.contender(functools.partial(function, voxels, *arguments, **options))
    return replace(tool, to_numpy=lambda found: job.last_plane(tool.to_numpy(found)))


def sitk(job: Job, place: Place) -> Contender | None:
    import voxwarp.sitk

    return job_peers.simpleitk(job, voxwarp.sitk)


FRONT_ENDS: dict[str, Callable[[Job, Place], Contender | None]] = {
    "Python": python,
    "voxwarp.sitk": sitk,
}
