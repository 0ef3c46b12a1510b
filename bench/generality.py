"""Each operation away from its usual workload, to find where the speed falls off."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import voxwarp as vw
from places import Place
from timing import median_seconds
from workloads import plane, rotate, smooth_field


@dataclass(frozen=True)
class Case:
    """How a job differs from the usual one: a cube of float32, turned by 20 degrees."""

    title: str
    dtype: str = "float32"
    ndim: int = 3
    channels: int = 0
    share: float = 1  # of the usual number of values
    trim: int = 0
    degrees: float = 20
    boundary: str | None = None

    def shape(self, values: int) -> tuple[int, ...]:
        edge = (values * self.share / (self.channels or 1)) ** (1 / self.ndim)
        return (16 * round(edge / 16) - self.trim,) * self.ndim

    def voxels(self, values: int) -> np.ndarray:
        shape = self.shape(values) + ((self.channels,) if self.channels else ())
        return (np.random.default_rng(0).random(shape, "f4") * 250).astype(self.dtype)


CASES = [
    Case("usual"),
    Case("odd", trim=3),
    Case("small", share=1 / 64),
    Case("2 deg", degrees=2),
    Case("45 deg", degrees=45),
    Case("90 deg", degrees=90),
    Case("mirror", boundary="mirror"),
    *(Case(dtype, dtype) for dtype in ("uint8", "int16", "int32", "float16", "float64")),
    Case("2D", ndim=2),
    Case("RGB", "uint8", 2, 3),
    Case("RGBA", "uint8", 2, 4),
    Case("vectors", channels=3),
]


def operations(case: Case, shape: tuple[int, ...], place: Place) -> dict[str, Callable[..., Any]]:
    """Each is yet to be given the image."""
    turn = (rotate if case.ndim == 3 else plane)("linear", shape[0], case.degrees)
    larger, smaller = ([int(n * factor) for n in shape] for factor in (1.25, 0.4))
    points = np.random.default_rng(1).random((math.prod(shape) // 8, case.ndim), "f4") * shape[0]
    edges = {"boundary": case.boundary} if case.boundary else {}

    def calling(function: Callable[..., Any], *arguments: Any, **more: Any) -> Callable[..., Any]:
        options = {"channel_axis": -1 if case.channels else None, "device": place.device} | more
        return lambda image: function(image, *arguments, **options)

    found = {
        f"rotate {interp}": calling(vw.affine, turn.matrix, turn.offset, interp=interp, **edges)
        for interp in ("nearest", "linear", "cubic")
    }
    if case.degrees != Case.degrees:
        return found
    axes = "zyx"[-case.ndim :]
    vectors = np.ascontiguousarray(smooth_field(shape)[..., : case.ndim])
    field = vw.Transform.from_field(vw.Image(place.asarray(vectors), layout=f"{axes}c"))

    def warping(interp: str) -> Callable[..., Any]:
        layout = f"{axes}c" if case.channels else axes
        options = {"transform": field, "interp": interp, "device": place.device} | edges
        return lambda image: vw.resample(vw.Image(image, layout=layout), **options).array

    return found | {
        **{f"warp {interp}": warping(interp) for interp in ("nearest", "linear", "cubic")},
        "enlarge nearest": calling(vw.resize, larger, interp="nearest", **edges),
        "enlarge linear": calling(vw.resize, larger, **edges),
        "enlarge cubic": calling(vw.resize, larger, interp="cubic", **edges),
        "enlarge lanczos": calling(vw.resize, larger, interp="lanczos", **edges),
        "reduce linear": calling(vw.resize, smaller, interp="linear", **edges),
        "reduce antialiased": calling(vw.resize, smaller, antialias=True, **edges),
        "points": calling(vw.sample, place.asarray(points), **edges),
        "gradient": calling(vw.gradient, **edges),
        "mean": calling(vw.mean, 5, **edges),
        "gaussian": calling(vw.gaussian, 2, **edges),
        "shrink": calling(vw.shrink, 4),
        "shrink max": calling(vw.shrink, 2, reduce="max"),
    }


def table(values: int, only: str, place: Place, budget: float) -> None:
    """The first column is nanoseconds for each value of the input, and the rest are over that."""
    rows: dict[str, dict[Case, float]] = {}
    for case in CASES:
        voxels = case.voxels(values)
        image = place.asarray(voxels)
        for name, operation in operations(case, case.shape(values), place).items():
            if re.search(only, name):
                run = place.contender(functools.partial(operation, image)).run
                run()
                rows.setdefault(name, {})[case] = median_seconds(run, budget / 10) / voxels.size
    usual, *others = CASES
    print(f"{'':18}{'ns':>8}{''.join(f'{case.title:>8}' for case in others)}")
    for name, row in rows.items():
        ratios = (f"{row[case] / row[usual]:8.1f}" if case in row else " " * 8 for case in others)
        print(f"{name:18}{row[usual] * 1e9:8.3g}{''.join(ratios)}")
