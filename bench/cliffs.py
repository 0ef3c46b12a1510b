"""Jobs on which voxwarp has lost to a peer or fallen off its usual speed, each with a target."""

import functools
import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tables
import voxwarp as vw
import whole_command
from front_ends import command_line, run_command, save_field
from jobs import Job
from sizes import Sizes
from stopwatch import Stopwatch, Time, fastest, milliseconds, timed_within
from timing import Contender


@dataclass
class Outcome:
    ours: Time
    other: Time | None = None
    name: str = ""  # of the other
    note: str = ""


@dataclass
class Row:
    """Our time is to be at most `target` times the other's or, if `is_speed_up`, that much less."""

    title: str
    measure: Callable[[Stopwatch], Outcome]
    target: float
    is_speed_up: bool = False

    def line(self, outcome: Outcome) -> str:
        """What follows the table's row is for the reader of a run, and the manual leaves it out."""
        ours, other = outcome.ours, outcome.other
        theirs = f"{outcome.name}, {milliseconds(other)}" if other else ""
        cells = self.title, milliseconds(ours), theirs
        if not (ours.seconds and other and other.seconds):
            return f"{tables.row(*cells, 'failed', '')} {outcome.note}"
        ratio = other.seconds / ours.seconds if self.is_speed_up else ours.seconds / other.seconds
        is_met = ratio >= self.target if self.is_speed_up else ratio <= self.target
        found = f"{tables.times(ratio)} as {'fast' if self.is_speed_up else 'long'}"
        target = f"{self.target:g}" + ", missed" * (not is_met or bool(ours.trouble))
        return f"{tables.row(*cells, found, target)} {outcome.note}"


def beside_peer(title: str, job: Job, target: float, peers: str = "") -> Row:
    def measure(stopwatch: Stopwatch) -> Outcome:
        ours, theirs = stopwatch.race(job, peers)
        troubles = [f"{name}: {time.trouble}" for name, time in theirs.items() if not time.seconds]
        name, note = fastest(theirs), "; ".join([job.title, *troubles])
        return Outcome(ours, theirs.get(name), name, note if name else f"no peer ran; {note}")

    return Row(title, measure, target, is_speed_up=True)


def beside_twin(title: str, job: Job, target: float, twin: Job | None = None) -> Row:
    def measure(stopwatch: Stopwatch) -> Outcome:
        ours, other = (stopwatch.race(each)[0] for each in (job, twin or job.twin()))
        return Outcome(ours, other, "twin", job.title)

    return Row(title, measure, target)


def beside_floor(title: str, job: Job, target: float) -> Row:
    def measure(stopwatch: Stopwatch) -> Outcome:
        floor = Time(job.bytes_moved() / stopwatch.copy_rate)
        return Outcome(stopwatch.race(job)[0], floor, "floor", job.title)

    return Row(title, measure, target)


def in_files(
    title: str, compare: Callable[[Path, float], Outcome], target: float, is_speed_up: bool = False
) -> Row:
    """`compare` runs in the stopwatch's child, and is given a folder and the time limit."""

    def measure(stopwatch: Stopwatch) -> Outcome:
        try:
            return stopwatch.call(compare, Path(stopwatch.folder.name), stopwatch.limit)
        except (RuntimeError, TimeoutError) as error:
            return Outcome(Time(None, str(error)))

    return Row(title, measure, target, is_speed_up)


def command_time(words: list[Any], limit: float) -> Time:
    tool = Contender(lambda: run_command(words))
    return Time(statistics.median(timed_within(limit, tool)[0] for _ in range(3)))


def wild_vector(job: Job, folder: Path, limit: float) -> Outcome:
    """The cap has room for the command and half of the input."""
    cap = f"--max-memory={40 + (2 * math.prod(job.shape) >> 20)}M"
    words, vectors = [*command_line(job, folder), cap], job.geometry.vectors().copy()
    tame = command_time(words, limit)
    vectors[*(n // 8 for n in job.shape)] = [0.8 * n for n in job.shape[::-1]]
    save_field(folder / "field.nrrd", vectors)
    return Outcome(command_time(words, limit), tame, "without it", f"{job.title}, {cap}")


def named_cap(job: Job, folder: Path, limit: float) -> Outcome:
    """Under the last cap that the refusal of a low one names."""
    words = command_line(job, folder)
    try:
        run_command([*words, "--max-memory=1M"])
    except RuntimeError as refusal:
        cap = "--max-memory=" + re.findall(r"\b\d+[KMG]\b", str(refusal))[-1]
        capped, free = (command_time(each, limit) for each in ([*words, cap], words))
        return Outcome(capped, free, "uncapped", f"{job.title}, {cap}")
    return Outcome(Time(None, "a cap of 1M was not refused"))


def respaced_ct(shape: tuple[int, ...], folder: Path, limit: float) -> Outcome:
    vw.write(folder / "ct.nii.gz", whole_command.noisy_ct(shape))
    (ours, _), (theirs, _), _ = whole_command.race(folder / "ct.nii.gz", "linear")
    return Outcome(Time(ours), Time(theirs), "SimpleITK", f"int16 {'x'.join(map(str, shape))}")


def commands(sizes: Sizes) -> list[Row]:
    volume = sizes.lengths(300, 310, 320)
    warp, turn = Job("field", volume, method="linear"), usual_jobs(sizes, volume)["cubic turn"]
    respace = functools.partial(respaced_ct, sizes.lengths(300, 512, 512))
    return [
        in_files("One wild vector, under a cap", functools.partial(wild_vector, warp), 2),
        in_files("The cap that a refusal names", functools.partial(named_cap, turn), 2),
        in_files("The whole command, .nii.gz to .nii.gz", respace, 12, is_speed_up=True),
    ]


def pictures(sizes: Sizes) -> list[Row]:
    hd, uhd, photo = sizes.lengths(1080, 1920), sizes.lengths(2160, 3840), sizes.lengths(3000, 4000)
    rgb = functools.partial(Job, shape=hd, dtype="uint8", method="linear", channels=3)
    grey = functools.partial(Job, shape=photo, dtype="uint8")
    small = rgb("resize", new_shape=sizes.lengths(224, 224))
    jobs = {
        "RGB 1080p to 224, linear": small,
        **{
            f"RGB 1080p to 4K, {interp}": rgb("resize", method=interp, new_shape=uhd)
            for interp in ("nearest", "linear", "keys")
        },
        "RGB 1080p, remapped": rgb("field"),
        "RGB without channel_axis, to 224": replace(small, channel_axis="unnamed"),
        "RGB without channel_axis, to 4K": replace(small, channel_axis="unnamed", new_shape=uhd),
        "Grey 12 MP, turned": grey("affine", method="linear", degrees=round(sizes.near(20, 0.8))),
        "Grey 12 MP, Gaussian of 2": grey("gaussian", width=round(sizes.near(2, 0.2), 1)),
        "Grey 12 MP, mean of 5": grey("mean", width=5),
        "Grey 12 MP, halved": grey("shrink", method="mean", width=2),
    }
    reduced = rgb("resize", shape=photo, new_shape=sizes.lengths(866, 1155), antialias=True)
    return [
        *(beside_peer(title, job, 1.2, "OpenCV") for title, job in jobs.items()),
        beside_peer("RGB 12 MP to 1 MP, antialiased", reduced, 1.2, "PyTorch"),
    ]


def gaussians(sizes: Sizes, volume: tuple[int, ...]) -> list[Row]:
    rows = []
    for shape in (volume, sizes.lengths(2000, 2000), sizes.lengths(4_000_000)):
        blur, name = functools.partial(Job, "gaussian", shape), f"{len(shape)}D Gaussian of"
        rows.append(beside_twin(f"{name} 30, against 5", blur(width=30), 6, blur(width=5)))
        for sigma in (2, 8, 30, 100):
            job = blur(width=round(sizes.near(sigma, 0.2), 1))
            rows.append(beside_peer(f"{name} {sigma}, against peers", job, 1, "SciPy|SimpleITK"))
    return rows


def usual_jobs(sizes: Sizes, shape: tuple[int, ...]) -> dict[str, Job]:
    larger = tuple(round(n * sizes.near(1.3, 0.1)) for n in shape)
    turn = Job("affine", shape, method="linear", degrees=round(sizes.near(20, 0.8)))
    return {
        "resize": Job("resize", shape, method="linear", new_shape=larger),
        "turn": turn,
        "cubic turn": replace(turn, method="cubic"),
        "Gaussian": Job("gaussian", shape, width=2),
        "mean": Job("mean", shape, width=5),
        "shrink": Job("shrink", shape, method="mean", width=2),
    }


def on_cpu(sizes: Sizes) -> list[Row]:
    volume = sizes.lengths(157, 171, 189)
    solid, flat = usual_jobs(sizes, volume), usual_jobs(sizes, sizes.lengths(1500, 2000))
    channels, frames = sizes.count(300), round(sizes.count(50_000) * sizes.scale**2)
    variants = [
        ("Last axis of 1", flat, {"channels": 1, "channel_axis": "unnamed"}, 1.3),
        ("Fortran order", solid, {"order": "Fortran"}, 1.3),
        (
            "Many channels last",
            usual_jobs(sizes, sizes.lengths(120, 130)),
            {"channels": channels},
            1.5,
        ),
        ("Frames of 8 x 8", usual_jobs(sizes, (8, 8)), {"frames": frames}, 1.5),
        ("Little nodata", solid, {"missing": "nodata"}, 1.5),
    ]
    cubic, sinc = solid["cubic turn"], replace(solid["turn"], method="lanczos")
    few = Job("sample", sizes.lengths(300, 310, 320), method="linear", new_shape=(10,))
    # The twin of the padded job is the part of its output that lies inside.
    inside = replace(sinc, shape=sizes.lengths(40, 44, 48))
    padded = replace(inside, new_shape=tuple(5 * n for n in inside.shape), view=5)
    wide_mean = Job("mean", sizes.lengths(237, 251, 269), width=27, boundary="reflect")
    return [
        *gaussians(sizes, volume),
        *(
            beside_twin(f"{title}, {name}", replace(job, **changes), target)
            for title, jobs, changes, target in variants
            for name, job in jobs.items()
        ),
        beside_twin("Mean of int64", replace(solid["mean"], dtype="int64"), 1.5),
        beside_twin("One NaN under the cubic", replace(cubic, missing="one NaN"), 1.5),
        beside_twin("Ten points, with nodata", replace(few, missing="nodata"), 20),
        beside_twin("Ten points, cubic", replace(few, method="cubic"), 20, few),
        beside_twin("Mostly padding, under a wide kernel", padded, 3, inside),
        beside_peer("Mean of 27", wide_mean, 20, "SciPy"),
        *commands(sizes),
        *(
            beside_twin(
                f"voxwarp.sitk, {name}", replace(solid[name], front_end="voxwarp.sitk"), 1.5
            )
            for name in ("resize", "turn", "cubic turn")
        ),
    ]


def on_gpu(sizes: Sizes) -> list[Row]:
    shape, angles = sizes.lengths(493, 517, 501), [round(sizes.near(n, 0.2)) for n in (33, 75)]
    turns = [Job("affine", shape, method="linear", degrees=n, about=(3, -1, 2)) for n in angles]
    turn, cubic = turns[0], replace(turns[0], method="cubic")
    respaced = tuple(
        round(n * factor) for n, factor in zip(shape[::-1], (0.8, 0.8, 1.3), strict=True)
    )
    swapped = replace(turn, degrees=90, about=(0, 1, 0), new_shape=respaced)
    batch = Job("resize", sizes.lengths(512, 512), method="linear", antialias=True)
    batch = replace(
        batch,
        new_shape=sizes.lengths(224, 224),
        frames=sizes.count(64),
        channels=3,
        channel_axis="first",
    )
    return [
        *(
            beside_peer(f"Nearest, turned {job.degrees}", replace(job, method="nearest"), 1.5)
            for job in turns
        ),
        *(beside_floor(f"Linear, turned {job.degrees}", job, 2) for job in turns),
        beside_floor("Linear, Fortran order", replace(turn, order="Fortran"), 2.3),
        beside_floor("Linear, respaced with x and z swapped", swapped, 2.3),
        beside_floor("Linear, mostly padding", replace(turn, view=3), 1.3),
        beside_floor("Cubic", cubic, 7),
        beside_floor("Cubic, with one NaN", replace(cubic, missing="one NaN"), 10),
        beside_floor("bspline5", replace(turn, method="bspline5"), 25),
        beside_floor("Label vote, turned", replace(turn, method="label"), 6),
        beside_floor("Gaussian of 8", Job("gaussian", shape, width=8), 6),
        beside_peer("Antialiased batch, 512 to 224", batch, 2, "PyTorch"),
    ]


def table(rows: list[Row], stopwatch: Stopwatch) -> None:
    print(tables.heading("Job", "voxwarp", "Beside", "Ratio", "Target"))
    for row in rows:
        print(row.line(row.measure(stopwatch)), flush=True)
