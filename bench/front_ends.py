"""The ways in which users hand voxwarp a Job."""

import functools
import signal
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import job_peers
import numpy as np
import voxwarp as vw
from command import VOXWARP
from jobs import INTERPOLATING, NODATA, ON_WARPS, WARPS, Job
from places import CPU, Place
from timing import Contender, timed
from voxwarp import _native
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
        case "prefilter":
            return vw.spline_coefficients, [widths(job_peers.SPLINE_ORDERS[job.method], 0)]
        case "gaussian":
            return vw.gaussian, [widths(job.width, 0)]
        case "mean":
            return vw.mean, [widths(int(job.width), 1)]
        case "shrink":
            return vw.shrink, [widths(int(job.width), 1), job.method]
    return vw.gradient, [job.method, "magnitude" if job.magnitude else "vector"]


def on_warp(job: Job, place: Place) -> Contender:
    function, warp = getattr(vw, job.operation), job.geometry.transform(place.asarray)
    like = vw.Image(np.broadcast_to(np.float32(0), job.shape))
    return place.contender(lambda: function(warp, like=like, device=place.device).array)


def on_voxels(job: Job, place: Place) -> Contender:
    voxels, options = job.voxels(place.asarray), options_of(job) | {"device": place.device}
    is_unnamed = job.has_channels_last and job.channel_axis == "unnamed"
    if job.missing == "mask":
        options["mask"] = place.asarray(job.mask()[..., None] if is_unnamed else job.mask())
    if job.operation in WARPS:
        image = vw.Image(voxels, layout=job.layout)
        options |= {"transform": job.geometry.transform(place.asarray), "fill": 0}
        return place.contender(lambda: vw.resample(image, **options).array)
    axes = (*range(len(job.leading)), *[-1] * (job.has_channels_last and not is_unnamed))
    if axes and job.operation != "argmax":
        options["channel_axis"] = axes
    function, arguments = on_bare_array(job, place)
    return place.contender(functools.partial(function, voxels, *arguments, **options))


def python(job: Job, place: Place) -> Contender:
    tool = (on_warp if job.operation in ON_WARPS else on_voxels)(job, place)
    return replace(tool, to_numpy=lambda found: job.last_plane(tool.to_numpy(found)))


def c_library(job: Job, place: Place) -> Contender:
    """The call in Python, by a clock that runs only while the C library does the job."""
    tool, run, spent = python(job, place), _native.run, 0.0

    def run_clocked(*arguments: Any) -> Any:
        nonlocal spent
        seconds, result = timed(lambda: run(*arguments))
        spent += seconds
        return result

    def start() -> Any:
        with mock.patch.object(_native, "run", run_clocked):
            return tool.start()

    return replace(tool, start=start, clock=lambda: spent)


def save_field(path: Path, vectors: np.ndarray) -> None:
    vw.write(path, vw.Image(vectors, layout="zyxc"[-vectors.ndim :]))


def command_line(job: Job, folder: Path) -> list[Any]:
    """Saves the inputs in the folder, where the command is to write out.npy."""
    np.save(folder / "in.npy", job.voxels())
    flags, verb, operands = options_of(job), "resample", [folder / "in.npy", folder / "out.npy"]
    if job.missing == "mask":
        vw.write(folder / "mask.nrrd", vw.Image(job.mask().view("u1")))
        flags["mask"] = folder / "mask.nrrd"
    match job.operation:
        case "resize":
            flags["size"] = ",".join(map(str, job.output_shape[::-1]))
        case "affine":
            flags["matrix"] = ",".join(map(str, job.geometry.rows().ravel()))
        case "field":
            save_field(folder / "field.nrrd", job.geometry.vectors())
            flags["transform"] = folder / "field.nrrd"
        case "sample":
            np.save(folder / "points.npy", np.ascontiguousarray(job.points()[:, ::-1]))
            verb, flags["index"] = "sample", True
            operands.insert(1, folder / "points.npy")
        case "gaussian" | "mean":
            verb, flags[job.operation] = "smooth", job.width
        case "shrink":
            verb, flags["factor"], flags["reduce"] = "shrink", job.width, job.method
        case "gradient":
            verb, flags["operator"], flags["output"] = "gradient", job.method, "magnitude"
    words = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in flags.items()
    ]
    return [*VOXWARP, verb, *operands, *words, f"--layout={job.layout}", "--device=cpu", "-q"]


def run_command(words: list[Any]) -> None:
    """The command inherits what is left of the time limit, so that it is not left running."""
    left = signal.getitimer(signal.ITIMER_REAL)[0]
    set_alarm = functools.partial(signal.setitimer, signal.ITIMER_REAL, left and left + 1)
    done = subprocess.run(words, stderr=subprocess.PIPE, text=True, preexec_fn=set_alarm)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"status {done.returncode}")


def command(job: Job, place: Place) -> Contender:
    folder = Path(tempfile.gettempdir())  # the stopwatch gives its child one of its own
    start = functools.partial(run_command, command_line(job, folder))
    return Contender(start, lambda _: job.last_plane(np.load(folder / "out.npy")))


def ndimage(job: Job, place: Place) -> Contender | None:
    import voxwarp.ndimage

    return (job_peers.scipy if place is CPU else job_peers.cupyx)(job, voxwarp.ndimage)


def sitk(job: Job, place: Place) -> Contender | None:
    import voxwarp.sitk

    return job_peers.simpleitk(job, voxwarp.sitk)


def torch(job: Job, place: Place) -> Contender | None:
    import voxwarp.torch

    return job_peers.pytorch(job, "cpu" if place is CPU else "cuda", functional=voxwarp.torch)


def on_tensor(job: Job, call: Callable[[Any], Any]) -> Contender:
    """The libraries of training take one item with its channels first."""
    item = job_peers.batch_of(job, "cpu")[0]
    return Contender(lambda: call(item), lambda found: np.asarray(found[-1]))


def monai(job: Job, module: Any) -> Contender:
    if job.operation == "resize":
        return on_tensor(job, module.Resize(job.output_shape, mode=job_peers.interpolate_mode(job)))
    matrix = np.eye(job.ndim + 1)
    matrix[:-1, :-1] = job.geometry.matrix
    mode = job.method.replace("linear", "bilinear")
    options = {"spatial_size": job.output_shape, "padding_mode": "zeros", "image_only": True}
    return on_tensor(job, module.Affine(affine=matrix, mode=mode, **options))


def torchio(job: Job, module: Any) -> Contender:
    grid = np.eye(4)
    grid[:3] = np.column_stack([job.geometry.matrix, job.geometry.offset])
    interp = job.method.replace("cubic", "bspline")
    return on_tensor(job, module.Resample((job.output_shape, grid), image_interpolation=interp))


def nnunet(job: Job, module: Any) -> Contender:
    rest = job.output_shape, (1, 1, 1), (1, 1, 1), False, job_peers.SPLINE_ORDERS[job.method]
    return on_tensor(job, lambda item: module.resample_data_or_seg_to_shape(item.numpy(), *rest))


def batchgenerators(job: Job, module: Any) -> Contender:
    """It blurs in place."""
    blur = module.GaussianBlurTransform(job.width, True, True, p_per_channel=1)
    return on_tensor(job, lambda item: blur(image=item.clone())["image"])


@dataclass(frozen=True)
class FrontEnd:
    contender: Callable[[Job, Place], Contender | None]
    takes: Callable[[Job], bool]
    needs: str = "voxwarp"  # a package
    devices: tuple[str, ...] = ("cpu",)
    original: Callable[[Job], Contender] | None = None  # the only peer, where there is one


def for_training(
    tool: Callable[[Job, Any], Contender], original: str, takes: Callable[[Job], bool]
) -> FrontEnd:
    """These libraries keep their own records around each call, so a bare peer is no match."""
    return FrontEnd(
        lambda job, place: tool(job, import_module(f"voxwarp.{tool.__name__}")),
        lambda job: is_plain(job) and is_item(job) and takes(job),
        needs=original.partition(".")[0],
        original=lambda job: tool(job, import_module(original)),
    )


def is_plain(job: Job) -> bool:
    return not job.missing and job.channel_axis != "unnamed" and job.operation not in ON_WARPS


def is_item(job: Job) -> bool:
    has_options = job.frames or job.boundary or job.antialias
    return job.dtype == "float32" and job.ndim > 1 and job.channels <= 4 and not has_options


def command_takes(job: Job) -> bool:
    has_verb = {
        "affine": not job.new_shape,
        "sample": not job.frames and not job.channels,
        "gradient": job.magnitude,
    }.get(job.operation, job.operation in ("resize", "field", "gaussian", "mean", "shrink"))
    return has_verb and job.ndim > 1 and job.order != "strided" and job.channel_axis != "unnamed"


def ndimage_takes(job: Job) -> bool:
    is_its_own = job.operation not in ("shrink", "argmax") and not job.magnitude
    return is_plain(job) and job.planes <= 4 and is_its_own and job_peers.ndimage_takes(job)


def sitk_takes(job: Job) -> bool:
    is_resampling = job.operation in ("resize", "affine", *WARPS) and not job.antialias
    is_image = job.planes == 1 and job.order == "C" and job_peers.itk_takes(job)
    return is_plain(job) and is_resampling and is_image and job.method not in ("keys", "area")


def torch_takes(job: Job) -> bool:
    is_float = job.dtype.startswith("float")
    is_resize = job.operation == "resize" and job_peers.interpolate_mode(job)
    is_sampling = job.operation in ("field", "sample") and job_peers.grid_sample_mode(job)
    return bool(is_plain(job) and is_float and (is_resize or is_sampling))


def is_among(job: Job, operations: tuple[str, ...], *methods: str) -> bool:
    return job.operation in operations and job.method in methods


FRONT_ENDS = {
    "Python": FrontEnd(python, lambda job: True, devices=("cpu", "cuda", "opencl")),
    "C": FrontEnd(c_library, lambda job: job.operation not in ON_WARPS),
    "command": FrontEnd(command, command_takes),
    "voxwarp.ndimage": FrontEnd(ndimage, ndimage_takes, "scipy", ("cpu", "cuda")),
    "voxwarp.sitk": FrontEnd(sitk, sitk_takes, "SimpleITK"),
    "voxwarp.torch": FrontEnd(torch, torch_takes, "torch", ("cpu", "cuda")),
    "voxwarp.monai": for_training(
        monai,
        "monai.transforms",
        lambda job: is_among(job, ("resize", "affine"), "nearest", "linear"),
    ),
    "voxwarp.torchio": for_training(
        torchio,
        "torchio",
        lambda job: job.ndim == 3 and is_among(job, ("resize",), "nearest", "linear", "cubic"),
    ),
    "voxwarp.nnunet": for_training(
        nnunet,
        "nnunetv2.preprocessing.resampling.default_resampling",
        lambda job: job.ndim == 3 and is_among(job, ("resize",), "linear", "cubic"),
    ),
    "voxwarp.batchgenerators": for_training(
        batchgenerators,
        "batchgeneratorsv2.transforms.noise.gaussian_blur",
        lambda job: job.operation == "gaussian" and 4 * job.width < min(job.shape),
    ),
}
