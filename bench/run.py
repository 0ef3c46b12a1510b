"""Times voxwarp beside SimpleITK on the CPU, or beside CuPy on a GPU, and checks that they agree.

A call is timed as a user makes it: planning, the prefilter and allocating the output included.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import sched_getaffinity
from typing import Any

import binding
import contenders
import numpy as np
from contenders import Contender
from workloads import Workload, workloads


def median_seconds(run: Callable[[], Any], budget: float) -> float:
    times: list[float] = []
    while len(times) < 3 or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        del result  # freeing it is not part of the call
    return statistics.median(times)


def copy_rate(on_gpu: bool) -> float:
    """Bytes read plus written a second, in a plain copy between arrays that exist."""
    if on_gpu:
        import cupy

        source, target = cupy.ones(1 << 27, "f4"), cupy.ones(1 << 27, "f4")
        wait = cupy.cuda.Stream.null.synchronize
        copy = contenders.followed_by(wait, lambda: cupy.copyto(target, source))
        return 2 * source.nbytes / median_seconds(copy, 0.2)
    cores = len(sched_getaffinity(0))
    source, target = (
        np.ones((cores, (1 << 26) // cores), "f4"),
        np.ones((cores, (1 << 26) // cores), "f4"),
    )
    with ThreadPoolExecutor(cores) as pool:
        return (
            2
            * source.nbytes
            / median_seconds(lambda: list(pool.map(np.copyto, target, source)), 0.5)
        )


def check_agreement(job: Workload, ours: np.ndarray, theirs: np.ndarray) -> None:
    """The peers differ at the edges, truncate, and may use float32 positions, which moves ties."""
    middle = tuple(slice(n // 4, 3 * n // 4) for n in ours.shape)
    differs = np.abs(ours[middle].astype("f4") - theirs[middle]) > 2
    if differs.mean() > (1e-3 if job.interp == "nearest" else 0):
        raise SystemExit(f"{job.name} {job.interp}: {differs.mean():.2%} of the voxels disagree")


def pair_up(job: Workload, device: str, from_host: bool) -> tuple[Contender, Contender]:
    if device == "cpu":
        return contenders.voxwarp_on_host(job, device), contenders.simpleitk_peer(job)
    peer = contenders.cupy_peer(job, from_host)
    if from_host:
        return contenders.voxwarp_on_host(job, device), peer
    on_device = contenders.voxwarp_on_cuda if device == "cuda" else contenders.voxwarp_on_opencl
    return on_device(job), peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda", "opencl"), default="cpu")
    parser.add_argument("--from-host", action="store_true", help="NumPy arrays in and out of a GPU")
    parser.add_argument("--only", default="", help="the workloads whose name holds this text")
    parser.add_argument("--trim", type=int, default=0, help="voxels to take off every axis")
    parser.add_argument("--degrees", type=float, default=20, help="the angle of `rotate`")
    parser.add_argument("--seconds", type=float, default=1, help="time to spend on each figure")
    options = parser.parse_args()

    on_gpu = options.device != "cpu"
    named = [d for d in binding.devices() if d.id.decode().startswith(options.device)]
    if not named:
        raise SystemExit(f"there is no {options.device} device; `voxwarp devices` says why")
    rate = copy_rate(on_gpu and not options.from_host)
    print(f"{named[0].id.decode()}: {named[0].name.decode()}; copies at {rate / 1e9:.0f} GB/s")
    peer_title = "CuPy ms" if on_gpu else "SimpleITK ms"
    print(f"{'workload':16}{'voxwarp ms':>12}{peer_title:>14}{'speed-up':>10}{'over floor':>12}")
    for job in workloads(on_gpu, options.trim, options.degrees):
        title = f"{job.name} {job.interp}"
        if options.only not in title:
            continue
        ours, peer = pair_up(job, options.device, options.from_host)
        check_agreement(job, ours.to_numpy(ours.run()), peer.to_numpy(peer.run()))
        our_time, peer_time = (median_seconds(each.run, options.seconds) for each in (ours, peer))
        print(
            f"{title:16}{our_time * 1e3:12.3f}{peer_time * 1e3:14.3f}{peer_time / our_time:9.1f}x"
            f"{our_time * rate / job.bytes_moved():11.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
