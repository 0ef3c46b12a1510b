"""The filters of voxwarp.ndimage beside SciPy's: time, and the memory that a call adds."""

import functools
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage as scipy
from timing import median_seconds
from voxwarp import ndimage

CALLS = [
    ("gaussian_filter", "float32", {"sigma": 2}),
    ("gaussian_filter", "int16", {"sigma": 2}),
    ("gaussian_filter", "float32", {"sigma": 2, "order": (0, 1, 0)}),
    ("gaussian_filter1d", "float32", {"sigma": 2, "axis": 0}),
    ("uniform_filter", "float32", {"size": 5}),
    ("uniform_filter", "uint8", {"size": 5}),
    ("sobel", "float32", {"axis": 0}),
    ("sobel", "int16", {"axis": 0}),
]


def peak_megabytes(run: Callable[[], Any]) -> float:
    """Of NumPy's arrays, the result among them. Either library's own buffers are left out."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def race(edge: int, budget: float) -> None:
    noise = np.random.default_rng(0).uniform(0, 250, (edge,) * 3)
    print(f"| Call on {edge}³ | SciPy | voxwarp | Speed-up | Arrays at the peak, SciPy | voxwarp |")
    print("|---|---|---|---|---|---|")
    for name, dtype, keywords in CALLS:
        voxels = noise.astype(dtype)
        runs = [
            functools.partial(getattr(each, name), voxels, **keywords) for each in (scipy, ndimage)
        ]
        theirs, ours = (median_seconds(run, budget / 4) for run in runs)
        memory = " | ".join(f"{peak_megabytes(run):.0f} MB" for run in runs)
        given = ", ".join(f"{key}={value}" for key, value in keywords.items())
        print(
            f"| `{name}({given})`, {dtype} | {1e3 * theirs:.0f} ms | {1e3 * ours:.1f} ms "
            f"| {theirs / ours:.1f} | {memory} |"
        )
