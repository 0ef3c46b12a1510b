"""Clocks."""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Contender:
    """One tool, set up for one job."""

    start: Callable[[], Any]
    to_numpy: Callable[[Any], np.ndarray] = np.asarray
    wait: Callable[[Any], Any] = lambda result: None  # until a GPU has finished the result
    clock: Callable[[], float] = time.perf_counter

    def run(self) -> Any:
        result = self.start()
        self.wait(result)
        return result


def timed(
    run: Callable[[], Any], clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    start = clock()
    result = run()
    return clock() - start, result


def median_seconds(
    run: Callable[[], Any], budget: float, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Of at least three runs, unless one alone takes a second, and ten times the budget."""
    times = [timed(run, clock)[0]]
    while (
        times[0] < max(10 * budget, 1)
        and (len(times) < 3 or sum(times) < budget)
        and len(times) < 5000
    ):
        times.append(timed(run, clock)[0])
    return statistics.median(times)


def host_copy_rate() -> float:
    """Bytes read plus written a second, in a plain copy between arrays that exist."""
    cores = len(os.sched_getaffinity(0))
    source, target = (np.ones((cores, (1 << 26) // cores), "f4") for _ in range(2))
    with ThreadPoolExecutor(cores) as pool:
        return (
            2
            * source.nbytes
            / median_seconds(lambda: list(pool.map(np.copyto, target, source)), 0.5)
        )


def gpu_copy_rate() -> float:
    import cupy

    source, target = (cupy.ones(1 << 27, "f4") for _ in range(2))
    copy = Contender(
        lambda: cupy.copyto(target, source), wait=lambda _: cupy.cuda.Stream.null.synchronize()
    )
    copy.run()
    return 2 * source.nbytes / median_seconds(copy.run, 0.2)
