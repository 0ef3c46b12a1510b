"""Times voxwarp beside every peer that is installed, and checks that their outputs agree.

A call is timed as a user makes it: planning, the prefilter and allocating the output included.
"""

import argparse
import functools
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import choice
import cliffs
import colour
import defaults
import dicom
import fields
import filters
import generality
import itk_filter
import lazy
import ndimage_filters
import numpy as np
import peers
import places
import points
import scaling
import segmentation
import sweep
import tables
import transformix
import variants
import voxwarp as vw
import zarr_pyramid
from job_peers import COMPILED
from places import Place
from sizes import Sizes
from stopwatch import PLACES, Stopwatch
from timing import Contender, gpu_copy_rate, host_copy_rate, median_seconds, timed
from voxwarp import ndimage
from workloads import ITK_SINC_RADIUS, Workload, workloads

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


Job = Workload | points.Points | filters.Filter


def native(job: Workload, place: Place) -> Contender:
    voxels = place.asarray(job.voxels())
    options = {"interp": job.interp, "device": place.device}
    if job.interp == "lanczos":
        options["kernel_radius"] = ITK_SINC_RADIUS
    if not job.warp:
        arguments = voxels, job.matrix, job.offset.tolist(), job.output_shape
        return place.contender(lambda: vw.affine(*arguments, **options))

    image = vw.Image(voxels, layout="tzyx" if job.frames else "zyx")
    options["like"] = vw.Image(np.broadcast_to(np.uint8(0), job.output_shape))
    # The peers fill with 0. With no fill named, an Image is first looked at, in case it is a CT.
    options["fill"] = 0
    if job.frames:
        options["frame_transforms"] = job.motion()
    chain = [job.transform(place.asarray), vw.Transform.from_matrix(job.rows())]
    return place.contender(lambda: vw.resample(image, transform=chain, **options).array)


def checked_seconds(job: Job, name: str, tool: Contender, ours: np.ndarray, budget: float) -> float:
    """Rounding decides some ties between neighbours, and between labels."""
    first, result = timed(tool.run)
    differs = ~(
        np.abs(job.compared(tool.to_numpy(result)) - ours)
        <= job.tolerance(name.removeprefix("compiled "))
    )
    if differs.mean() > (1e-3 if job.interp in ("nearest", "label") else 0):
        raise SystemExit(f"{job.title}: {name} disagrees on {differs.mean():.2%} of the values")
    del result
    compiles = name in ("CuPy", "JAX", COMPILED)
    return first if first > 3 * budget + 2 and not compiles else median_seconds(tool.run, budget)


def time_all(
    job: Job, ours: Contender, others: dict[str, peers.Peer], budget: float
) -> tuple[float, dict[str, float]]:
    expected = job.compared(ours.to_numpy(ours.run()))
    our_seconds, seconds = median_seconds(ours.run, budget), {}
    for name, peer in others.items():
        try:
            tool = peer(job)
        except ModuleNotFoundError:
            continue
        if tool:
            seconds[name] = checked_seconds(job, name, tool, expected, budget)
    return our_seconds, seconds


def race(
    jobs: list[Job],
    ours: Callable[[Job, Place], Contender],
    place: Place,
    others: dict[str, peers.Peer],
    rate: float,
    budget: float,
) -> None:
    print(f"In ms. A copy moves {rate / 1e9:.0f} GB/s.")
    print(
        tables.heading("Workload", "Floors", "voxwarp", "Fastest peer", "Speed-up", "Other peers")
    )
    for job in jobs:
        seconds, theirs = time_all(job, ours(job, place), others, budget)
        ranked = sorted(theirs, key=theirs.get)
        fastest, *rest = [f"{name}, {tables.figure(theirs[name] * 1e3)}" for name in ranked] or [""]
        speed_up = tables.times(theirs[ranked[0]] / seconds) if theirs else ""
        floors = tables.figure(seconds * rate / job.bytes_moved(), 2)
        cells = (
            job.title,
            floors,
            tables.figure(seconds * 1e3),
            fastest,
            speed_up,
            "; ".join(rest[:2]),
        )
        print(tables.row(*cells), flush=True)


def drop_ins(jobs: list[Workload], budget: float) -> None:
    """The originals' times are in the table for the cpu."""

    def sitk_drop_in(job: Workload) -> Contender:
        from voxwarp import sitk

        return peers.simpleitk(job, sitk)

    others = {
        "voxwarp.ndimage": functools.partial(peers.scipy, ndimage=ndimage),
        "voxwarp.sitk": sitk_drop_in,
    }
    for job in jobs:
        seconds, theirs = time_all(job, native(job, Place(np.asarray, Contender)), others, budget)
        listed = ", ".join(f"{name} {each / seconds:.2f}x" for name, each in theirs.items())
        print(f"{job.title:16}{seconds * 1e3:9.4g} ms natively; {listed}", flush=True)


def tiny_calls(budget: float) -> None:
    tiny, turn, at = np.ones((4, 4, 4), "f4"), np.eye(3) + 0.1, np.ones((4, 3))
    sampler = vw.Sampler(tiny)
    calls = {
        "affine": lambda: vw.affine(tiny, turn, 0.3),
        "resize": lambda: vw.resize(tiny, (5, 5, 5)),
        "sample": lambda: vw.sample(tiny, at),
        "Sampler": lambda: sampler(at),
        "cubic affine": lambda: vw.affine(tiny, turn, 0.3, interp="cubic"),
    }
    print(
        ", ".join(
            f"{name} {median_seconds(call, budget) * 1e6:.1f} us" for name, call in calls.items()
        )
    )


def monai_table(options: argparse.Namespace) -> None:
    """MONAI takes seconds to import, so only this section does."""
    import monai_transforms

    monai_transforms.table(options.trim, options.degrees, options.only)


def torchio_table(trim: int) -> None:
    """TorchIO takes seconds to import, so only this section does."""
    import torchio_transforms

    torchio_transforms.table(trim)


def sizes_of(options: argparse.Namespace) -> Sizes:
    if options.seed is not None:
        print(f"the sizes are drawn from --seed {options.seed}")
    return Sizes(options.seed, options.scale)


def stopwatch_on(device: str, budget: float, options: argparse.Namespace) -> Stopwatch:
    return Stopwatch(device, budget, options.limit, options.peers, options.compile)


def random_jobs(options: argparse.Namespace) -> None:
    """The jobs are many, so each figure gets a twentieth of the usual time."""
    if options.load:
        print(sweep.Sweep.load(options.load).report(options.only))
        return
    seed = random.randrange(10_000) if options.seed is None else options.seed
    found = sweep.Sweep(seed, options.device, options.largest)
    with stopwatch_on(options.device, options.seconds / 20, options) as stopwatch:
        found.run(options.job or range(options.jobs), options.only, stopwatch, options.save)
    print(f"\n{found.report()}\n\n{found.summary()}")


def byte_count(text: str) -> int:
    digits = text.rstrip("KMG")
    return int(digits) << 10 * ["", "K", "M", "G"].index(text[len(digits) :])


def targets(
    rows: Callable[[Sizes], list[cliffs.Row]], device: str, options: argparse.Namespace
) -> None:
    chosen = [row for row in rows(sizes_of(options)) if re.search(options.only, row.title)]
    with stopwatch_on(device, options.seconds, options) as stopwatch:
        cliffs.table(chosen, stopwatch)


def training_on(device: str, options: argparse.Namespace) -> None:
    """Only these sections import PyTorch for certain. A GPU's rows are many, and settle quickly."""
    import training
    from training_jobs import cpu_rows, gpu_rows

    sizes, on_gpu = sizes_of(options), device == "cuda"
    rows = gpu_rows(sizes, options.degrees) if on_gpu else cpu_rows(sizes)
    chosen = [row for row in rows if re.search(options.only, row.title)]
    budget = options.seconds / 5 if on_gpu else options.seconds
    training.race(chosen, device, not options.eager, budget, options.queued)


def sections_on(
    name: str, place: Place, options: argparse.Namespace
) -> dict[str, Callable[[], Any]]:
    """The tables for one device."""
    trim, degrees, budget, on_gpu = options.trim, options.degrees, options.seconds, name != "cpu"
    rate, edge = gpu_copy_rate if on_gpu else host_copy_rate, (512 if on_gpu else 256) - trim

    def beside_peers(jobs: list[Job], ours: Any, module: Any) -> Callable[[], None]:
        others = module.ON_GPU if on_gpu else module.ON_CPU
        if options.compile and "PyTorch" in others:
            others = others | {COMPILED: peers.compiled(others["PyTorch"])}
        others = {"CuPy": others["CuPy"]} if name == "opencl" else others
        chosen = [job for job in jobs if re.search(options.only, job.title)]
        return lambda: race(chosen, ours, place, others, rate(), budget)

    def beside_itself(jobs: list[Any], table: Any) -> Callable[[], None]:
        return lambda: table(
            [each for each in jobs if re.search(options.only, each[0].title)], place, budget
        )

    found = {
        name: beside_peers(workloads(on_gpu, trim, degrees), native, peers),
        f"points-{name}": beside_peers(points.workloads(on_gpu, trim), points.native, points),
        f"colour-{name}": beside_peers(colour.workloads(trim, degrees), colour.native, colour),
        f"filters-{name}": beside_peers(filters.workloads(on_gpu, trim), filters.native, filters),
        f"masked-{name}": beside_itself(
            variants.masked_jobs(on_gpu, trim, degrees), variants.missing_data
        ),
        f"defaults-{name}": lambda: defaults.table(edge, options.only, place, budget),
        f"look-{name}": lambda: defaults.look(edge, place, budget),
        f"general-{name}": lambda: generality.table(
            (384 if on_gpu else 192) ** 3, options.only, place, budget
        ),
    }
    if name != "opencl":
        found[f"export-{name}"] = lambda: segmentation.export(place, budget)
    if on_gpu:
        found[f"texture-{name}"] = beside_itself(
            variants.texture_jobs(trim, degrees), variants.textures
        )
    return found


def sections(options: argparse.Namespace) -> dict[str, Callable[[], Any]]:
    """Those that this machine can run. The GPUs' need CuPy, but for training."""
    small, large = (
        [
            job
            for job in workloads(size, options.trim, options.degrees)
            if re.search(options.only, job.title)
        ]
        for size in (False, True)
    )
    budget, found = options.seconds, sections_on("cpu", places.CPU, options)
    gpus = {each.id for each in vw.devices() if each.is_gpu and find_spec("cupy")}
    if "cuda:0" in gpus:
        found |= sections_on("cuda", places.CUDA, options)
        found["cliffs-cuda"] = lambda: targets(cliffs.on_gpu, "cuda", options)
        found["numpy-through-cuda"] = lambda: race(
            large, native, places.THROUGH_CUDA, peers.THROUGH_GPU, host_copy_rate(), budget
        )
    if "opencl:0" in gpus:
        found |= sections_on("opencl", places.OPENCL, options)
    if find_spec("torch"):
        found["training-cpu"] = lambda: training_on("cpu", options)
        if any(each.id == "cuda:0" for each in vw.devices()):
            found["training-cuda"] = lambda: training_on("cuda", options)
    if find_spec("cv2"):
        found["pictures"] = lambda: targets(cliffs.pictures, "cpu", options)
    found["cliffs"] = lambda: targets(cliffs.on_cpu, "cpu", options)
    found["sweep"] = lambda: random_jobs(options)
    found["drop-ins"] = lambda: drop_ins(small, budget)
    found["ndimage-filters"] = lambda: ndimage_filters.race(192 - options.trim, budget)
    found["fields"] = lambda: fields.table(
        192 - options.trim, options.seed, options.device, options.only, budget
    )
    found["nnunet"] = lambda: segmentation.drop_in(options.trim, budget)
    if find_spec("monai"):
        found["monai"] = lambda: monai_table(options)
    if find_spec("torchio"):
        found["torchio"] = lambda: torchio_table(options.trim)
    if find_spec("nnunetv2"):
        found["nnunet-loader"] = lambda: import_module("loader").race(options.trim)
    if find_spec("dask_image"):
        found["dask"] = lambda: lazy.race(options.trim, options.degrees, budget)
    if find_spec("ngff_zarr"):
        found["zarr-pyramid"] = lambda: zarr_pyramid.race(512 - options.trim)
    found["cores"] = lambda: choice.cores(options.trim, options.degrees, budget)
    if gpus:
        found["auto"] = lambda: choice.auto(sorted(gpus), options.trim, options.degrees, budget)
    found["scaling"] = lambda: scaling.growth(options.trim, options.degrees, budget)
    found["huge-file"] = lambda: scaling.beyond_memory(options.trim, options.degrees, budget)
    for gpu in {"cuda:0", "opencl:0"} & gpus:
        found[f"huge-{gpu[:-2]}"] = functools.partial(
            scaling.beyond_gpu, gpu, options.trim, options.degrees
        )
    found["look-files"] = lambda: defaults.look_in_files(256 - options.trim, budget)
    found["tiny"] = lambda: tiny_calls(budget)
    if find_spec("SimpleITK"):
        script = Path(__file__).with_name("whole_command.py")
        found["command"] = lambda: subprocess.run([sys.executable, script], check=True)
    if shutil.which("transformix"):
        found["transformix"] = lambda: transformix.race(options.trim, budget)
    if find_spec("SimpleITK") and find_spec("pydicom"):
        found["dicom"] = lambda: dicom.race(options.trim, budget)
    build = Path(__file__).parent.parent / "build"
    if (build / "CMakeCache.txt").exists() and any(Path("/usr/include").glob("ITK-*")):
        found["itk-filter"] = lambda: itk_filter.race(build, 256 - options.trim, budget)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="default: all that can run here, but huge-*")
    parser.add_argument("--only", default="", help="a regular expression for workloads' names")
    parser.add_argument("--trim", type=int, default=0, help="voxels to take off every axis")
    parser.add_argument("--degrees", type=float, default=20, help="the angle of the rotations")
    parser.add_argument("--seconds", type=float, default=1, help="time to spend on each figure")
    parser.add_argument("--device", default="cpu", help="where the sections fields and sweep run")
    parser.add_argument(
        "--seed",
        type=int,
        nargs="?",
        const=random.randrange(10_000),
        help="of the sweep, or of other sizes for fields, training, pictures and cliffs",
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        help="multiply the lengths in training, pictures and cliffs",
    )
    parser.add_argument("--compile", action="store_true", help="add torch.compile to the peers")
    wide = parser.add_argument_group("sweep, pictures, cliffs and cliffs-cuda")
    wide.add_argument("--limit", type=float, default=20, help="seconds at which a call is cut off")
    wide.add_argument("--peers", default="", help="a regular expression for the peers' names")
    drawn = parser.add_argument_group("sweep")
    drawn.add_argument("--jobs", type=int, default=200, help="how many to draw")
    drawn.add_argument("--job", type=int, nargs="+", help="run only those of these numbers")
    drawn.add_argument("--largest", type=byte_count, default="1G", help="an array's most bytes")
    drawn.add_argument("--save", type=Path, help="a JSON file for the results")
    drawn.add_argument("--load", type=Path, help="print such a file, and run nothing")
    training = parser.add_argument_group("training-cpu and training-cuda")
    training.add_argument("--eager", action="store_true", help="leave out the compiled peers")
    training.add_argument("--queued", type=int, default=1, help="calls between waits for the GPU")
    options = parser.parse_args()
    available = sections(options)
    if missing := set(options.sections) - set(available):
        parser.error(f"cannot run {', '.join(missing)} here; choose from {', '.join(available)}")
    if "sweep" in options.sections and options.device not in PLACES:
        parser.error(f"the sweep runs on {', '.join(PLACES)}")
    if options.largest < 16 << 10:
        parser.error("--largest must be at least 16K, to hold the smallest jobs")
    print("; ".join(f"{each.id}: {each.name}" for each in vw.devices()))
    for name in options.sections or [each for each in available if "huge" not in each]:
        is_elsewhere = name in ("fields", "sweep") and options.device != "cpu"
        print(f"\n== {name}{f'-{options.device}' * is_elsewhere}", flush=True)
        available[name]()


if __name__ == "__main__":
    main()
