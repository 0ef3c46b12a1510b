"""Large volumes: time per voxel and peak memory as they grow, from file to file and on a GPU."""

import functools
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import voxwarp as vw
from command import VOXWARP
from timing import median_seconds, timed
from workloads import Workload, rotate

USUAL_EDGE = 256
GROWTHS = (1, 2, 5, 10)

# A child's peak starts from its parent's, so the parent must be a small process.
WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss << 10)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def fill_with_noise(volume: np.ndarray) -> np.ndarray:
    """From 0 to 1. Each plane has its own seed."""

    def fill(z: int) -> None:
        np.random.default_rng(z).random(dtype="f4", out=volume[z])

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(len(volume))))
    return volume


def turn(job: Workload, voxels: np.ndarray, **options: Any) -> np.ndarray:
    return vw.affine(voxels, job.matrix, job.offset.tolist(), interp=job.interp, **options)


def check(job: Workload, source: np.ndarray, result: np.ndarray) -> float:
    """The worst error at random voxels, by the reference on the input around each."""
    random, reach, worst = np.random.default_rng(0), 24, 0.0
    for voxel in random.integers(0, job.output_shape, (200, 3)):
        point = job.matrix @ voxel + job.offset
        first = np.clip(point.astype(int) - reach, 0, np.subtract(job.shape, 2 * reach))
        around = source[tuple(slice(start, start + 2 * reach) for start in first)]
        expected = vw.sample(around, point - first, interp=job.interp, device="reference")
        worst = np.maximum(worst, abs(result[tuple(voxel)] - expected))
    if not worst <= 1e-5:
        raise SystemExit(f"{job.title} of {job.shape} errs by {worst:.3g}")
    return worst


def turn_file(job: Workload, source: Path, target: Path, cap: str) -> tuple[float, float]:
    """The command's seconds, and its peak resident memory in MiB."""
    rows = np.column_stack([job.matrix[::-1, ::-1], job.offset[::-1]])
    command = *VOXWARP, "resample", source, target
    flags = f"--interp {job.interp} --max-memory {cap} --device cpu --matrix".split()
    words = [*command, *flags, ",".join(map(str, rows.ravel()))]
    target.unlink(missing_ok=True)
    seconds, peak = timed(
        lambda: subprocess.check_output([sys.executable, "-SIc", WATCHER, *words])
    )
    return seconds, int(peak) / 2**20


def from_file_to_file(job: Workload, cap: str, runs: int) -> tuple[float, float, float, float]:
    """Seconds to copy the file and to turn it, the peak, and the error."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source.npy"), Path(folder, "target.npy")
        voxels = fill_with_noise(np.lib.format.open_memmap(source, "w+", "f4", job.shape))
        voxels.flush()
        copying = timed(lambda: shutil.copyfile(source, target))[0]
        seconds, peak = np.median([turn_file(job, source, target, cap) for _ in range(runs)], 0)
        return copying, seconds, peak, check(job, voxels, np.load(target, "r"))


def seconds_in_memory(job: Workload, device: str, budget: float) -> float:
    voxels = fill_with_noise(np.empty(job.shape, "f4"))
    check(job, voxels, turn(job, voxels, device=device))
    return median_seconds(lambda: turn(job, voxels, device=device), budget)


def growth(trim: int, degrees: float, budget: float) -> None:
    """Nanoseconds a voxel, from the usual size to ten times that."""
    caps = "512M", "256M"
    titles = "".join(f"{f'files under {cap}':>20}{'peak, MiB':>11}" for cap in caps)
    print(f"{'ns a voxel':20}{'in memory':>11}{titles}")
    for interp in ("linear", "cubic"):
        for times in GROWTHS:
            job = rotate(interp, round(USUAL_EDGE * times ** (1 / 3)) - trim, degrees)
            each = 1e9 / np.prod(job.shape)
            row = (
                f"{f'{job.title} {times}x':20}{seconds_in_memory(job, 'cpu', budget) * each:11.1f}"
            )
            for cap in caps:
                _, seconds, peak, _ = from_file_to_file(job, cap, runs=3)
                row += f"{seconds * each:20.1f}{peak:11.0f}"
            print(row, flush=True)


def beyond_memory(trim: int, degrees: float, budget: float) -> None:
    """8 GiB under a cap of 512M. It takes twice that of the temporary folder."""
    small, large = (rotate("cubic", edge - trim, degrees) for edge in (USUAL_EDGE, 1291))
    usual = seconds_in_memory(small, "cpu", budget) / np.prod(small.shape)
    copying, seconds, peak, error = from_file_to_file(large, "512M", runs=1)
    ratio = (seconds - copying) / np.prod(large.shape) / usual
    print(
        f"{seconds:.1f} s with a peak of {peak:.0f} MiB, and an error of {error:.1e}. Beyond the "
        f"{copying:.1f} s that a copy takes, that is {ratio:.1f}x the {usual * 1e9:.1f} ns a voxel "
        "of the usual size in memory"
    )


def beyond_gpu(device: str, trim: int, degrees: float) -> None:
    """16 GiB, of more than 2³² voxels, under a cap of 2G. It takes 50 GiB of the host's memory."""
    jobs = [rotate(interp, 1626 - trim, degrees) for interp in ("linear", "cubic")]
    voxels = fill_with_noise(np.empty(jobs[0].shape, "f4"))
    print(f"{'':16}{'uncapped, s':>13}{'capped':>9}{'ratio':>8}{'difference':>12}")
    for job in jobs:
        free, capped = (
            functools.partial(turn, job, voxels, device=device, max_device_memory=cap)
            for cap in (None, "2G")
        )
        expected, found = free(), capped()
        check(job, voxels, found)
        with ThreadPoolExecutor() as pool:
            difference = np.max(list(pool.map(lambda a, b: abs(a - b).max(), expected, found)))
        if not difference <= 1e-5:
            raise SystemExit(f"{job.title}: the cap changes the result by {difference:.3g}")
        del expected, found
        whole, tiled = (median_seconds(run, 1) for run in (free, capped))
        print(f"{job.title:16}{whole:13.2f}{tiled:9.2f}{tiled / whole:7.2f}x{difference:12.1e}")
