"""What the run's own settings are worth: more cores, and leaving the device to `auto`."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import voxwarp as vw
from timing import median_seconds
from workloads import Workload, rotate


def turning(job: Workload) -> Callable[..., Any]:
    return functools.partial(vw.affine, job.voxels(), job.matrix, job.offset, interp=job.interp)


def warm_seconds(call: Callable[..., Any], budget: float, **options: Any) -> float:
    call(**options)
    return median_seconds(lambda: call(**options), budget)


def cores(trim: int, degrees: float, budget: float) -> None:
    count = len(os.sched_getaffinity(0))
    for edge in (256, 512):
        call = turning(rotate("cubic", edge - trim, degrees))
        one, every = (warm_seconds(call, budget, device="cpu", threads=n) for n in (1, count))
        print(
            f"rotate cubic {edge - trim}^3: {one * 1e3:.0f} ms on one core, and {every * 1e3:.1f} "
            f"on {count}: {one / every:.1f}x"
        )


def jobs_of_size(edge: int, degrees: float) -> dict[str, Callable[..., Any]]:
    linear = rotate("linear", edge, degrees)
    voxels = linear.voxels()
    small = voxels.astype("u1")
    points = np.random.default_rng(0).uniform(0, edge - 1, (edge**3 // 8, 3)).astype("f4")
    return {
        "rotate linear": turning(linear),
        "rotate cubic": turning(rotate("cubic", edge, degrees)),
        "resize": functools.partial(vw.resize, voxels, edge * 5 // 4),
        "points": functools.partial(vw.sample, voxels, points),
        "gradient": functools.partial(vw.gradient, voxels),
        "gaussian": functools.partial(vw.gaussian, voxels, 2),
        "mean": functools.partial(vw.mean, small, 5),
        "shrink": functools.partial(vw.shrink, small, 4),
    }


def auto(gpus: list[str], trim: int, degrees: float, budget: float) -> None:
    """From NumPy to NumPy, on GPUs that have been started."""
    devices = ["cpu", *gpus]
    print(f"{'ms':22}{''.join(f'{name:>10}' for name in [*devices, 'auto'])}  auto / best")
    for edge in (32, 64, 128, 256):
        for name, call in jobs_of_size(edge - trim, degrees).items():
            times = [warm_seconds(call, budget / 10, device=each) for each in [*devices, "auto"]]
            figures = "".join(f"{seconds * 1e3:10.3g}" for seconds in times)
            print(f"{f'{name} {edge - trim}^3':22}{figures}{times[-1] / min(times[:-1]):12.1f}x")
