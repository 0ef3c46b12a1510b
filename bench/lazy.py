"""voxwarp.dask beside dask-image, on the same chunks and the same scheduler: Dask's threads.

A figure is for building the graph and computing it. The result stays in its chunks, as one that is
larger than memory must.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import voxwarp as vw
from timing import median_seconds, timed
from workloads import ORDERS, Workload, rotate

EDGE, CHUNK = 384, 128
TERABYTE = (40 * CHUNK, 50 * CHUNK, 50 * CHUNK)  # of float32, in 100,000 chunks
TOLERANCE = 0.1  # of values up to 1000: dask-image cuts its prefilter short too


def well_inside(job: Workload) -> np.ndarray:
    """The outputs that come from two voxels or more within the faces, where the tools differ."""
    core = np.pad(np.ones(np.subtract(job.shape, 4), bool), 2)
    return vw.affine(core, job.matrix, job.offset, interp="nearest", device="cpu")


def checked_times(
    job: Workload, ours: Callable[[], Any], theirs: Callable[[], Any], budget: float
) -> tuple[float, float]:
    def run(build: Callable[[], Any]) -> Any:
        return build().persist(scheduler="threads")

    first, result = timed(lambda: run(theirs))
    error = np.abs(result.compute() - run(ours).compute())[well_inside(job)].max()
    if not error <= TOLERANCE:
        raise SystemExit(f"{job.title}: dask-image disagrees by {error:.3g}")
    del result
    their_seconds = first if first > 3 * budget + 2 else median_seconds(lambda: run(theirs), budget)
    return median_seconds(lambda: run(ours), budget), their_seconds


def rotations(trim: int, degrees: float, budget: float) -> None:
    """By default dask-image leaves the prefilter out, and so blurs. The last row is for that."""
    import dask.array as da
    import voxwarp.dask as vd
    from dask_image.ndinterp import affine_transform

    print(f"{EDGE - trim}^3 float32 in chunks of {CHUNK}^3")
    print(f"{'':28}{'ms':>9}{'speed-up':>10}   dask-image, ms")
    for interp, prefilter in [("linear", True), ("cubic", True), ("cubic", False)]:
        job = rotate(interp, EDGE - trim, degrees)
        given = da.from_array(job.voxels(), CHUNK).map_blocks(np.copy).persist(scheduler="threads")
        mapping = given, job.matrix, job.offset
        ours = functools.partial(
            vd.affine, *mapping, interp=interp, no_prefilter=not prefilter, device="cpu"
        )
        theirs = functools.partial(
            affine_transform,
            *mapping,
            output_chunks=(CHUNK,) * 3,
            order=ORDERS[interp],
            prefilter=prefilter,
        )
        seconds, their_seconds = checked_times(job, ours, theirs, budget)
        title = job.title + ("" if prefilter else ", no prefilter")
        print(
            f"{title:28}{seconds * 1e3:9.4g}{their_seconds / seconds:9.1f}x"
            f"   {their_seconds * 1e3:.0f}",
            flush=True,
        )


def graphs(degrees: float) -> None:
    """Every task is made, and none is left for later."""
    import dask.array as da
    import voxwarp.dask as vd

    given, matrix = da.zeros(TERABYTE, chunks=CHUNK, dtype="f4"), rotate("", 1, degrees).matrix
    job = Workload("rotate", "", "float32", TERABYTE, TERABYTE, matrix)
    builders = {
        "rotate linear": lambda: vd.affine(given, matrix, job.offset),
        "rotate cubic": lambda: vd.affine(given, matrix, job.offset, interp="cubic"),
        "gaussian": lambda: vd.gaussian(given, 2),
    }
    listed = ", ".join(f"{name} {timed(build)[0]:.2f} s" for name, build in builders.items())
    print(f"building a graph of {given.npartitions:,} chunks: {listed}")


def race(trim: int, degrees: float, budget: float) -> None:
    rotations(trim, degrees, budget)
    graphs(degrees)
