"""voxwarp beside itself: textures beside the exact path, and missing data beside none."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import points
import voxwarp as vw
from places import Place
from points import CHECKED, Points
from timing import Contender, median_seconds
from workloads import rotate

TEXTURE_BOUND = 5e-2
LARGEST = 1000  # magnitude of the noise


def onto_grid(job: Points, place: Place, voxels: Any = None, **options: Any) -> Contender:
    """What `points.native` does for the points of a rotation, as one whole resampling."""
    array = place.asarray(job.voxels() if voxels is None else voxels)
    turn, shape = rotate(job.interp, job.side, job.degrees).matrix, (job.side,) * 3
    offset = job.ends() / 2 - turn @ np.subtract(shape, 1) / 2
    options |= {"channel_axis": -1 if job.channels else None, "device": place.device}
    return place.contender(
        lambda: vw.affine(array, turn, offset, shape, interp=job.interp, **options)
    )


Way = Callable[..., Contender]


def measure(tool: Contender, job: Points, budget: float) -> tuple[float, np.ndarray]:
    """The seconds, and a row of values for each point."""
    values = tool.to_numpy(tool.run()).reshape(job.side**3, -1)
    return median_seconds(tool.run, budget), values


def texture_jobs(trim: int, degrees: float) -> list[tuple[Points, Way]]:
    edge, side = points.sizes(True, trim)
    kinds = (
        ("random", None, points.native),
        ("coherent", degrees, points.native),
        ("rotate", degrees, onto_grid),
    )
    return [
        (
            Points(
                f"{name}{' RGBA' * bool(channels)}",
                interp,
                (edge,) * 3,
                side,
                channels,
                degrees=turn,
            ),
            way,
        )
        for channels in (0, 4)
        for name, turn, way in kinds
        for interp in ("linear", "cubic")
    ]


def textures(jobs: list[tuple[Points, Way]], place: Place, budget: float) -> None:
    print(f"{'':22}{'exact, ms':>10}{'texture':>9}{'speed-up':>10}{'largest error':>15}")
    for job, way in jobs:
        exact_seconds, exact = measure(way(job, place), job, budget)
        seconds, found = measure(way(job, place, precision="texture"), job, budget)
        error = np.abs(found - exact).max() / LARGEST
        # Noise of both signs makes a cubic's coefficients, and its error, several times as large.
        if not (error <= TEXTURE_BOUND or (job.interp == "cubic" and error <= 2 * TEXTURE_BOUND)):
            raise SystemExit(f"{job.title}: the texture is off by {error:.2g}")
        print(
            f"{job.title:22}{exact_seconds * 1e3:10.4g}{seconds * 1e3:9.4g}"
            f"{exact_seconds / seconds:9.2f}x{error:15.2g}"
            f"{', above the bound' if error > TEXTURE_BOUND else ''}",
            flush=True,
        )


def masked_jobs(large: bool, trim: int, degrees: float) -> list[tuple[Points, Way]]:
    edge, side = points.sizes(large, trim)
    velocity = Points("masked points", "cubic", (edge,) * 3, side, channels=3)
    rotated = replace(velocity, name="masked rotate", side=edge, degrees=degrees)
    return [(velocity, points.native), (rotated, onto_grid)]


@functools.lru_cache(maxsize=1)
def water(shape: tuple[int, ...]) -> np.ndarray:
    """Seven tenths of the voxels, around islands some 16 voxels wide."""
    coarse = np.random.default_rng(7).standard_normal([n // 16 + 2 for n in shape], "f4")
    height = vw.resize(coarse, shape, interp="cubic", device="cpu")
    return height < np.quantile(height[::2, ::2, ::2], 0.7)


def by_scipy(job: Points, rows: slice) -> np.ndarray:
    """The last component at some of the points, by the formula for missing data."""
    from scipy import ndimage

    at, valid = job.points()[rows].T, water(job.shape).astype("f4")
    pair = valid * job.voxels()[..., -1], valid
    (total, weight), (linear_total, share) = (
        [ndimage.map_coordinates(each, at, order=order, mode=mode) for each in pair]
        for order, mode in ((3, "mirror"), (1, "nearest"))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        found = np.where(weight < 0.25, linear_total / share, total / weight)
    inside = ((at >= -0.5) & (at < job.ends()[:, None] + 0.5)).all(axis=0)
    return np.where(inside & (share >= 0.5), found, np.nan)


def missing_data(jobs: list[tuple[Points, Way]], place: Place, budget: float) -> None:
    print(f"{'':22}{'unmasked, ms':>13}{'nodata=nan':>18}{'mask=':>18}")
    for job, way in jobs:
        rows, valid = slice(None, None, job.side**3 // CHECKED | 1), water(job.shape)[..., None]
        expected = by_scipy(job, rows)
        plain, _ = measure(way(job, place), job, budget)
        line = f"{job.title:22}{plain * 1e3:13.4g}"
        for options in (
            {"voxels": np.where(valid, job.voxels(), np.float32(np.nan)), "nodata": np.nan},
            {"mask": place.asarray(valid)},
        ):
            seconds, found = measure(way(job, place, **options), job, budget)
            # Rounding decides a few points on the shore and on the image's faces.
            differs = ~np.isclose(found[rows, -1], expected, 0, job.tolerance("SciPy"), True)
            if differs.mean() > 1e-3:
                raise SystemExit(f"{job.title}: SciPy disagrees at {differs.mean():.2%} of points")
            line += f"{seconds * 1e3:10.4g} ({seconds / plain:.2f}x)"
        print(line, flush=True)
