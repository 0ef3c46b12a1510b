"""Draws Jobs. Each depends only on the seed, its number, the device and the largest size."""

import math
from dataclasses import replace
from random import Random
from typing import TypeVar

import numpy as np
from front_ends import FRONT_ENDS, SINCS
from job_peers import SPLINE_ORDERS
from jobs import INTERPOLATING, ON_WARPS, VOTES, WARPS, Job

T = TypeVar("T")

# Each choice comes with its weight. The usual ones weigh most, so that they meet the rare ones.
FRONT_END_WEIGHTS = dict.fromkeys(FRONT_ENDS, 1) | {"Python": 30, "C": 4, "command": 4}
FRONT_END_WEIGHTS |= {"voxwarp.ndimage": 3, "voxwarp.sitk": 3, "voxwarp.torch": 3}
OPERATIONS = {"resize": 8, "affine": 8, "field": 3, "sample": 3, "gaussian": 3, "mean": 2}
OPERATIONS |= {"shrink": 2, "gradient": 2, "bspline": 1, "argmax": 1, "prefilter": 1}
OPERATIONS |= dict.fromkeys(ON_WARPS, 0.5)
INTERPOLATORS = dict.fromkeys([*SPLINE_ORDERS, *SINCS, *VOTES, "gaussian", "area"], 0.5)
INTERPOLATORS |= {"nearest": 4, "linear": 8, "cubic": 4, "keys": 2, "label": 2, "lanczos": 1}
METHODS = dict.fromkeys(INTERPOLATING, INTERPOLATORS) | {
    "argmax": {"linear": 4, "nearest": 1},
    "prefilter": {"cubic": 3, "bspline2": 1, "bspline4": 1, "bspline5": 1},
    "gradient": {"sobel": 1, "sobel121": 1, "central": 1},
    "shrink": {"mean": 3, "min": 1, "max": 1, "mode": 1},
    **{operation: dict.fromkeys(WARPS, 1) for operation in ON_WARPS},
}
TYPES = {f"{sign}int{bits}": 0.5 for sign in ("", "u") for bits in (8, 16, 32, 64)}
TYPES |= {"uint8": 4, "int16": 2, "uint16": 1, "float16": 1, "float32": 8, "float64": 2}
BOUNDARIES = {"": 8, "clamp": 1, "mirror": 1, "reflect": 1, "wrap": 1, "constant": 1}

SMALLEST_PLANE = 28 * 28
SMALLEST_ITEM = 1 << 18  # of values in training, below which a library's own records take longest
SIZE_BANDS = {(0, 8 << 20): 85, (8 << 20, 64 << 20): 13, (64 << 20, math.inf): 2}  # of bytes


class Draws(Random):
    def weighted(self, weights: dict[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def log_uniform(self, least: float, most: float) -> float:
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def count(self, least: int, most: int) -> int:
        return round(self.log_uniform(least, most))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def shape(self, ndim: int, values: float) -> tuple[int, ...]:
        """Now and then a slab, or a square or cube whose side is a power of two."""
        if self.chance(0.15):
            return (2 ** max(3, round(math.log2(values) / ndim)),) * ndim
        spread = 6 if self.chance(0.2) else 1.4
        aspects = [self.log_uniform(1 / spread, spread) for _ in range(ndim)]
        side = (values / math.prod(aspects)) ** (1 / ndim)
        return tuple(max(8, round(side * aspect)) for aspect in aspects)


def value_bytes(dtype: str) -> int:
    """At least a float's, since most peers work in floats."""
    return max(np.dtype(dtype).itemsize, 4)


def largest_array(job: Job) -> int:
    """The bytes of the input, of the output or of a vector at each of the output's voxels."""
    outputs = math.prod(job.output_shape)
    has_vectors = job.operation in ("field", "sample", "gradient", *ON_WARPS)
    values = max(math.prod(job.shape), outputs * (job.ndim if has_vectors else 1))
    return values * job.planes * value_bytes(job.dtype)


def draw_array(draws: Draws, operation: str, size: float) -> Job:
    ndim = draws.weighted({1: 0 if operation in (*WARPS, *ON_WARPS) else 1, 2: 7, 3: 10})
    if operation in ON_WARPS:
        return Job(operation, draws.shape(ndim, size / 4))
    dtype = draws.weighted(TYPES)
    channels = draws.weighted({0: 12, 1: 1.5, 2: 0.5, 3: 3, 4: 1})
    channels = draws.count(5, 500) if draws.chance(0.08) else channels
    frames = draws.count(2, 50_000) if draws.chance(0.15) else 0
    can_be_unnamed = (
        ndim < 3 and 0 < channels <= 4 and operation not in (*WARPS, "sample", "gradient")
    )
    axis = draws.weighted({"last": 3, "first": 2, "unnamed": 3 * can_be_unnamed})
    if operation == "argmax":
        dtype = draws.weighted({"float32": 3, "float16": 1})
        frames, channels, axis = 0, draws.count(2, 100), "first"
    values = size / value_bytes(dtype) / max(frames, 1) / max(channels, 1)
    return Job(
        operation,
        draws.shape(ndim, values),
        dtype,
        frames=frames,
        channels=channels,
        channel_axis=axis if channels else "last",
        order=draws.weighted({"C": 7, "Fortran": 2, "strided": 1}),
    )


def with_geometry(draws: Draws, job: Job) -> Job:
    if job.operation == "sample":
        return replace(job, new_shape=(draws.count(10, 2 * math.prod(job.shape)),))
    if job.operation == "affine" and job.ndim > 1:
        degrees = draws.weighted({draws.randint(1, 179): 8, draws.randint(1, 5): 2, 90: 1})
        about = draws.choice([(1, 2, 3), (3, -1, 2), (1, 0, 0), (0, 1, 0), (0, 0, 1)])
        job = replace(job, degrees=degrees, about=about, view=draws.weighted({1: 8, 0.4: 1, 3: 1}))
    if job.operation in ("resize", "argmax") or (job.operation == "affine" and draws.chance(0.4)):
        factor = draws.choice([0.5, 2]) if draws.chance(0.2) else draws.log_uniform(0.2, 2.5)
        factors = [factor if draws.chance(0.8) else draws.log_uniform(0.4, 2.5) for _ in job.shape]
        new_shape = tuple(max(4, round(n * f)) for n, f in zip(job.shape, factors, strict=True))
        can_widen = job.operation != "argmax" and job.method not in ("nearest", "area", *VOTES)
        antialias = can_widen and factor < 1 and draws.chance(0.3)
        return replace(job, new_shape=new_shape, antialias=antialias)
    return job


def with_options(draws: Draws, job: Job) -> Job:
    widths = {
        "gaussian": round(draws.log_uniform(0.5, 40 if draws.chance(0.3) else 5), 1),
        "mean": draws.count(2, 64),
        "shrink": draws.count(2, 8),
    }
    has_edges = job.operation not in ("argmax", "shrink", *ON_WARPS)
    has_constant = job.operation not in ("gradient", "prefilter")
    boundary = draws.weighted(BOUNDARIES | {"constant": has_constant}) if has_edges else ""
    can_miss = job.operation in (*INTERPOLATING, *widths)
    missing = {"": 14, "nodata": 1, "mask": 1, "one NaN": job.dtype.startswith("float")}
    return replace(
        job,
        width=widths.get(job.operation, 0),
        magnitude=job.operation == "gradient" and draws.chance(0.5),
        boundary=boundary,
        missing=draws.weighted(missing) if can_miss else "",
    )


def suits(job: Job, device: str) -> bool:
    """A blurring interpolator would blur along an unnamed axis too. Only a field can lie on a GPU,
    and the benchmark's OpenCL arrays have no views."""
    return not (
        (job.channel_axis == "unnamed" and job.method in ("gaussian", "label-gaussian"))
        or (device != "cpu" and job.method == "bspline")
        or (device == "opencl" and job.order == "strided")
    )


def draw(seed: int, number: int, device: str, largest: int) -> Job:
    draws = Draws(f"{seed} {number}")
    name = draws.weighted(
        {
            name: weight
            for name, weight in FRONT_END_WEIGHTS.items()
            if device in FRONT_ENDS[name].devices
        }
    )
    front_end = FRONT_ENDS[name]
    least, most = draws.weighted({band: n for band, n in SIZE_BANDS.items() if band[0] < largest})
    most = min(most, largest)
    least = min(max(least, 4 * (SMALLEST_ITEM if front_end.original else SMALLEST_PLANE)), most / 2)
    while True:
        operation = draws.weighted(OPERATIONS)
        job = draw_array(draws, operation, draws.log_uniform(least, most))
        job = replace(job, method=draws.weighted(METHODS.get(operation, {"": 1})), front_end=name)
        job = with_options(draws, with_geometry(draws, job))
        if largest_array(job) <= most and front_end.takes(job) and suits(job, device):
            return job
