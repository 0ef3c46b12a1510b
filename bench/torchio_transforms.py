"""voxwarp.torchio beside TorchIO's own transforms, on one thread, as in a loader's worker."""

import ctypes
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import SimpleITK
import torch
import torchio
from segmentation import peak_growth, smooth_noise
from voxwarp import torchio as drop_in

TRANSFORMS = {
    "RandomAffine": {},
    "RandomElasticDeformation": {},
    "Resample": {"target": (0.9, 1.2, 1.5)},
}


def subject_of(shape: tuple[int, ...], order: str) -> Any:
    """TorchIO reads files in Fortran order; most transforms give C order."""
    scan = smooth_noise(1, shape, "f4")
    labels = np.digitize(scan, [-4, -2, 0, 2, 4]).astype("u1")
    return torchio.Subject(
        scan=torchio.ScalarImage(tensor=np.asarray(scan, order=order)),
        labels=torchio.LabelMap(tensor=np.asarray(labels, order=order)),
    )


def measure(call: Callable[[], Any], runs: int) -> tuple[float, int, Any]:
    """The median CPU time, the growth of memory at its peak, and the result."""
    times, peaks, results = [], [], []

    def run() -> None:
        start = time.process_time()
        results.append(call())
        times.append(time.process_time() - start)

    for _ in range(runs):
        results.clear()
        ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
        torch.manual_seed(0)
        peaks.append(peak_growth(run))
    return statistics.median(times), max(peaks), results[0]


def row(name: str, subject: Any) -> str:
    (theirs, their_peak, expected), (ours, our_peak, found) = (
        measure(functools.partial(getattr(module, name)(**TRANSFORMS[name]), subject), runs)
        for module, runs in ((torchio, 1), (drop_in, 5))
    )
    # Resample puts whole planes halfway between two voxels, where TorchIO takes either label.
    for key in ["scan"] if name == "Resample" else ["scan", "labels"]:
        if ((found[key].data.float() - expected[key].data).abs() > 1e-3).float().mean() > 1e-4:
            raise SystemExit(f"{name}: TorchIO disagrees")
    return (
        f"{theirs * 1e3:,.0f} | {ours * 1e3:,.0f} | {theirs / ours:.1f}x "
        f"| {their_peak / 1e6:.0f} | {our_peak / 1e6:.0f}"
    )


def table(trim: int) -> None:
    threads = torch.get_num_threads(), SimpleITK.ProcessObject.GetGlobalDefaultNumberOfThreads()
    torch.set_num_threads(1)
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    print("| Transform | Voxels | TorchIO, ms | voxwarp, ms | Gain | TorchIO, MB | voxwarp, MB |")
    print("|---|---|---|---|---|---|---|")
    for sizes, order in ((96, 96, 96), "C"), ((181, 217, 181), "F"):
        shape = tuple(n - trim for n in sizes)
        subject, title = subject_of(shape, order), f"{' x '.join(map(str, shape))}, {order} order"
        for name in TRANSFORMS:
            print(f"| `{name}` | {title} | {row(name, subject)} |", flush=True)
    torch.set_num_threads(threads[0])
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(threads[1])
