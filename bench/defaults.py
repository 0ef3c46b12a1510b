"""What is chosen where nothing is named, beside the plainer job that it replaces."""

import functools
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import voxwarp as vw
from colour import smooth_picture
from command import VOXWARP
from places import Place
from timing import median_seconds, timed
from workloads import blobs, noise, smooth_field

TURN = 5, 10, 20


def noisy_ct(shape: tuple[int, ...]) -> np.ndarray:
    """A cylinder of water in air."""
    y, x = np.ogrid[-1 : 1 : shape[1] * 1j, -1 : 1 : shape[2] * 1j]
    return (noise(shape, "int16") // 40 + np.where(x * x + y * y < 0.6, 0, -1000)).astype("i2")


def organs(edge: int) -> np.ndarray:
    return blobs((edge // 2,) * 3).repeat(2, 0).repeat(2, 1).repeat(2, 2)


def pairs(edge: int, place: Place) -> dict[str, tuple[Callable[..., Any], dict[str, Any]]]:
    """Each job, and the arguments that make it the plainer one."""

    def resample(voxels: np.ndarray, layout: str = "zyx", **options: Any) -> Callable[..., Any]:
        image = vw.Image(place.asarray(voxels), layout=layout)
        return lambda **more: vw.resample(image, device=place.device, **options | more).array

    ct, labels, linear = noisy_ct((edge,) * 3), organs(edge), {"interp": "linear", "fill": 0}
    votes = functools.partial(resample, labels=True)
    field = place.asarray(smooth_field((edge // 4,) * 3))
    warp = vw.Transform.from_field(vw.Image(field, 4, 1.5, layout="zyxc"))
    picture = smooth_picture((1080, 1920), 4)
    classes = np.random.default_rng(0).integers(0, 256, (101, 3), "u1")[labels[0]]
    classes = classes.repeat(2048 // edge, 0).repeat(2048 // edge, 1)
    shrunk = functools.partial(vw.shrink, place.asarray(labels), 2, device=place.device)
    return {
        "CT, to a quarter": (resample(ct, spacing=4), linear),
        "and turned": (resample(ct, spacing=4, rotate=TURN), linear),
        "and warped": (resample(ct, spacing=4, transform=warp), linear),
        "labels, turned": (votes(labels, rotate=TURN), linear),
        "labels, to a third": (votes(labels, spacing=3), linear),
        "labels, mode of 8": (lambda **more: shrunk(**{"labels": True} | more), {"labels": False}),
        "votes with nodata": (votes(labels, rotate=TURN, nodata=7), {"nodata": None}),
        "votes on colours": (votes(classes, "yxc", scale=1.5), linear),
        "alpha, to 4K": (resample(picture, "yxc", scale=2, alpha=True), {"alpha": False}),
        "alpha, to a third": (resample(picture, "yxc", spacing=3, alpha=True), {"alpha": False}),
    }


def table(edge: int, only: str, place: Place, budget: float) -> None:
    print(f"{'':20}{'ms':>9}{'plainer':>9}{'ratio':>7}")
    for title, (job, plainer) in pairs(edge, place).items():
        if re.search(only, title):
            tools = place.contender(job), place.contender(functools.partial(job, **plainer))
            for tool in tools:
                tool.run()
            ours, plain = (median_seconds(tool.run, budget) * 1e3 for tool in tools)
            print(f"{title:20}{ours:9.3g}{plain:9.3g}{ours / plain:7.1f}", flush=True)


def share_of_look(unnamed: Callable[[], Any], named: Callable[[], Any], budget: float) -> str:
    """The two take turns, since the difference is smaller than a machine's drift."""
    times = [(timed(unnamed)[0], timed(named)[0])]
    while len(times) < 9 or np.sum(times) < 4 * budget:
        times.append((timed(unnamed)[0], timed(named)[0]))
    ratio = statistics.median([looked / plain for looked, plain in times])
    return f"{statistics.median([plain for _, plain in times]) * 1e3:9.3g} ms{ratio - 1:+8.1%}"


def grey_images(edge: int) -> dict[str, np.ndarray]:
    ct = noisy_ct((edge,) * 3)
    stripped = np.where(ct > -500, ct + 100, 0).astype("u1")
    stripped[: edge // 4] = 0
    return {"CT": ct, "stripped MR": stripped, "picture": smooth_picture((1080, 1920), 3)}


def look(edge: int, place: Place, budget: float) -> None:
    """How much longer an image takes to respace, for the look at its values."""
    for title, voxels in (grey_images(edge) | {"labels": organs(edge)}).items():
        image = vw.Image(place.asarray(voxels), layout="yxc" if title == "picture" else "zyx")

        def job(image: vw.Image = image, **named: Any) -> Any:
            return vw.resample(image, spacing=0.8, device=place.device, **named).array

        interp = "label" if title == "labels" else "linear"
        calls = job, functools.partial(job, interp=interp, fill=0)
        print(f"{title:20}{share_of_look(*[place.contender(c).run for c in calls], budget)}")


def look_in_files(edge: int, budget: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for title, voxels in grey_images(edge).items():
            is_picture = title == "picture"
            for ending in (".png",) if is_picture else (".nrrd", ".nii.gz", ".tif"):
                source = Path(folder, "in" + ending)
                vw.write(source, vw.Image(voxels, layout="yxc" if is_picture else "zyx"))
                words = [*VOXWARP, "resample", source, Path(folder, "out.nrrd"), "--scale", "1.25"]
                calls = [
                    functools.partial(subprocess.run, [*words, "-q", *flags], check=True)
                    for flags in ([], ["--interp", "linear", "--fill", "0"])
                ]
                print(f"{title + ', ' + ending:20}{share_of_look(*calls, budget)}", flush=True)
