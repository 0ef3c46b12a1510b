"""Times voxwarp beside every peer that is installed, and checks that their outputs agree.

A call is timed as a user makes it: planning, the prefilter and allocating the output included.
"""

import argparse
import functools
import os
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import itk_filter
import numpy as np
import opencl
import peers
import voxwarp as vw
from timing import Contender, gpu_copy_rate, host_copy_rate, median_seconds, timed
from voxwarp import ndimage
from workloads import ITK_SINC_RADIUS, Workload, workloads

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def native(
    job: Workload, asarray: Any = np.asarray, device: str | None = None
) -> Callable[[], Any]:
    """`asarray` puts the voxels, and a field, where they are to lie."""
    voxels, options = asarray(job.voxels()), {"interp": job.interp, "device": device}
    if job.interp == "lanczos":
        options["kernel_radius"] = ITK_SINC_RADIUS
    if not job.warp:
        arguments = voxels, job.matrix, job.offset.tolist(), job.output_shape
        return lambda: vw.affine(*arguments, **options)

    image = vw.Image(voxels, layout="tzyx" if job.frames else "zyx")
    options["like"] = vw.Image(np.broadcast_to(np.uint8(0), job.output_shape))
    if job.frames:
        options["frame_transforms"] = job.motion()
    if job.warp == "field":
        warp = vw.Transform.from_field(vw.Image(asarray(job.vectors()), layout="zyxc"))
    else:
        warp = vw.Transform.from_bspline(
            vw.Image(job.vectors(), *job.control_grid(), layout="zyxc")
        )
    chain = [warp, vw.Transform.from_matrix(job.rows())]
    return lambda: vw.resample(image, transform=chain, **options).array


def on_host(job: Workload, device: str | None = None) -> Contender:
    return Contender(native(job, device=device))


def on_cuda(job: Workload) -> Contender:
    import cupy

    return peers.on_cupy(native(job, cupy.asarray))


def on_opencl(job: Workload) -> Contender:
    return Contender(native(job, opencl.Array), opencl.Array.get, lambda _: opencl.finish())


def middle(voxels: np.ndarray) -> np.ndarray:
    return voxels[tuple(slice(3 * n // 8, 5 * n // 8) for n in voxels.shape)].astype("f4")


def checked_seconds(
    job: Workload, name: str, tool: Contender, ours: np.ndarray, budget: float
) -> float:
    """Peers differ at the edges, and their positions are coarser: OpenCV's have 5 fraction bits.
    ITK's sinc has a gain of up to 0.4%, and its rounding decides some ties between labels."""
    first, result = timed(tool.run)
    allowed = 70 if name == "OpenCV" else {"label": 0, "lanczos": 10}.get(job.interp, 5)
    differs = np.abs(middle(tool.to_numpy(result)) - ours) > allowed
    if differs.mean() > (1e-3 if job.interp in ("nearest", "label") else 0):
        raise SystemExit(f"{job.title}: {name} disagrees on {differs.mean():.2%} of the voxels")
    del result
    compiles = name in ("CuPy", "JAX")
    return first if first > 3 * budget + 2 and not compiles else median_seconds(tool.run, budget)


def time_all(
    job: Workload, ours: Contender, others: dict[str, peers.Peer], budget: float
) -> tuple[float, dict[str, float]]:
    expected = middle(ours.to_numpy(ours.run()))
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
    jobs: list[Workload],
    ours: Callable[[Workload], Contender],
    others: dict[str, peers.Peer],
    rate: float,
    budget: float,
) -> None:
    print(
        f"{'':16}{'ms':>9}{'speed-up':>10}{'floors':>8}   peers, ms ({rate / 1e9:.0f} GB/s copied)"
    )
    for job in jobs:
        seconds, theirs = time_all(job, ours(job), others, budget)
        speed_up = f"{min(theirs.values()) / seconds:.1f}x" if theirs else ""
        listed = ", ".join(
            f"{name} {theirs[name] * 1e3:.4g}" for name in sorted(theirs, key=theirs.get)
        )
        floors = seconds * rate / job.bytes_moved()
        print(
            f"{job.title:16}{seconds * 1e3:9.4g}{speed_up:>10}{floors:8.1f}   {listed}", flush=True
        )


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
        seconds, theirs = time_all(job, on_host(job), others, budget)
        listed = ", ".join(f"{name} {each / seconds:.2f}x" for name, each in theirs.items())
        print(f"{job.title:16}{seconds * 1e3:9.4g} ms natively; {listed}", flush=True)


def tiny_calls(budget: float) -> None:
    tiny, turn, points = np.ones((4, 4, 4), "f4"), np.eye(3) + 0.1, np.ones((4, 3))
    calls = {
        "affine": lambda: vw.affine(tiny, turn, 0.3),
        "resize": lambda: vw.resize(tiny, (5, 5, 5)),
        "sample": lambda: vw.sample(tiny, points),
        "cubic affine": lambda: vw.affine(tiny, turn, 0.3, interp="cubic"),
    }
    print(
        ", ".join(
            f"{name} {median_seconds(call, budget) * 1e6:.1f} us" for name, call in calls.items()
        )
    )


def sections(options: argparse.Namespace) -> dict[str, Callable[[], Any]]:
    """Those that this machine can run. The GPUs' need CuPy."""
    small, large = (
        [job for job in workloads(size, options.trim, options.degrees) if options.only in job.title]
        for size in (False, True)
    )
    budget, cpu = options.seconds, functools.partial(on_host, device="cpu")
    found = {"cpu": lambda: race(small, cpu, peers.ON_CPU, host_copy_rate(), budget)}
    gpus = {each.id for each in vw.devices() if each.is_gpu and find_spec("cupy")}
    if "cuda:0" in gpus:
        found["cuda"] = lambda: race(large, on_cuda, peers.ON_GPU, gpu_copy_rate(), budget)
        through = functools.partial(on_host, device="cuda")
        found["numpy-through-cuda"] = lambda: race(
            large, through, peers.THROUGH_GPU, host_copy_rate(), budget
        )
    if "opencl:0" in gpus:
        found["opencl"] = lambda: race(
            large, on_opencl, {"CuPy": peers.cupyx}, gpu_copy_rate(), budget
        )
    found["drop-ins"] = lambda: drop_ins(small, budget)
    found["tiny"] = lambda: tiny_calls(budget)
    if find_spec("SimpleITK"):
        script = Path(__file__).with_name("whole_command.py")
        found["command"] = lambda: subprocess.run([sys.executable, script], check=True)
    build = Path(__file__).parent.parent / "build"
    if (build / "CMakeCache.txt").exists() and any(Path("/usr/include").glob("ITK-*")):
        found["itk-filter"] = lambda: itk_filter.race(build, 256 - options.trim, budget)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="default: all that this machine can run")
    parser.add_argument("--only", default="", help="the workloads whose name holds this text")
    parser.add_argument("--trim", type=int, default=0, help="voxels to take off every axis")
    parser.add_argument("--degrees", type=float, default=20, help="the angle of the rotations")
    parser.add_argument("--seconds", type=float, default=1, help="time to spend on each figure")
    options = parser.parse_args()
    available = sections(options)
    if missing := set(options.sections) - set(available):
        parser.error(f"cannot run {', '.join(missing)} here; choose from {', '.join(available)}")
    print("; ".join(f"{each.id}: {each.name}" for each in vw.devices()))
    for name in options.sections or available:
        print(f"\n== {name}", flush=True)
        available[name]()


if __name__ == "__main__":
    main()
