"""Random jobs, each beside its fastest peer, its floor and its tuned twin, with the worst first."""

import functools
import json
import math
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
import tables
import voxwarp as vw
from front_ends import FRONT_ENDS
from job_peers import MODULES
from jobs import Job
from random_jobs import draw
from stopwatch import Stopwatch, Time, fastest, milliseconds, rounded
from timing import median_seconds

CLIFF = 3  # times the twin's time
PATIENCE = 3  # times our time, beyond which it does not matter how slow a peer is
FAILED, SLOWER, STEEP, REST = VERDICTS = (
    "Failed or cut off",
    "Slower than a peer",
    f"Over {CLIFF} times its twin",
    "The rest",
)


@dataclass
class Result:
    title: str
    ours: Time
    peers: dict[str, Time]
    twin: Time | None  # none for a job that is its own twin
    floor: float

    @property
    def over_peer(self) -> float:
        name = fastest(self.peers)
        return self.ours.seconds / self.peers[name].seconds if name else 0

    @property
    def over_twin(self) -> float:
        return self.ours.seconds / self.twin.seconds if self.twin and self.twin.seconds else 0

    def rank(self) -> tuple[str, float]:
        """The verdict, and how bad the job is among those with that one."""
        if self.ours.trouble:
            return FAILED, self.ours.seconds or math.inf
        if self.over_peer > 1:
            return SLOWER, self.over_peer
        return (STEEP, self.over_twin) if self.over_twin > CLIFF else (REST, self.over_peer)

    def line(self) -> str:
        if self.ours.seconds is None:
            return f"{self.title}: {self.ours.trouble}"
        name = fastest(self.peers)
        bound = ">" if name and self.peers[name].trouble else ""
        speed_up = f"{bound}{rounded(1 / self.over_peer)}x" if name else ""
        twins = rounded(self.over_twin) if self.over_twin else ""
        return (
            f"{milliseconds(self.ours):>13}{speed_up:>10} {name or '':16}{twins:>7}"
            f"{rounded(self.ours.seconds / self.floor):>8}  {self.title}"
        )

    def troubles(self) -> list[str]:
        others = self.peers | ({"the twin": self.twin} if self.twin else {})
        return [
            f"{self.title}: {name}: {time.trouble}"
            for name, time in others.items()
            if time.seconds is None
        ]


HEADING = f"{'time':>13}{'speed-up':>10} {'over':16}{'twins':>7}{'floors':>8}  job"


@functools.cache
def start_up_seconds(module: str) -> float:
    words = [sys.executable, "-c", f"import numpy, {module}"]
    return median_seconds(lambda: subprocess.run(words, check=True), 0.1)


def file_seconds(folder: Path) -> float:
    """To read the command's input and to write its output, both of which lie in the folder."""
    result = np.load(folder / "out.npy")
    return median_seconds(
        lambda: (np.load(folder / "in.npy"), np.save(folder / "out.npy", result)), 0.01
    )


def measure(job: Job, title: str, stopwatch: Stopwatch) -> Result:
    """The command's peer is a script, which must also start, read and write."""
    ours, peers = stopwatch.race(job, "", PATIENCE)
    if job.front_end == "command" and not ours.trouble:
        files = file_seconds(Path(stopwatch.folder.name))
        for name, time in peers.items():
            time.seconds = time.seconds and time.seconds + files + start_up_seconds(MODULES[name])
    twin = stopwatch.race(job.twin())[0] if ours.seconds and job.twin() != job else None
    return Result(title, ours, peers, twin, job.bytes_moved() / stopwatch.copy_rate)


@dataclass
class Sweep:
    seed: int
    device: str
    largest: int
    machine: str = ""
    results: list[Result] = field(default_factory=list)

    @property
    def flags(self) -> str:
        return f"--seed {self.seed} --device {self.device} --largest {self.largest}"

    def run(
        self, numbers: Iterable[int], only: str, stopwatch: Stopwatch, path: Path | None
    ) -> None:
        """Saves after each job, so that a run that is stopped leaves what it has found."""
        self.machine = next(each.name for each in vw.devices() if each.id.startswith(self.device))
        print(f"{self.flags}; peers: {', '.join(stopwatch.peers)}\n{HEADING}", flush=True)
        for number in numbers:
            job = draw(self.seed, number, self.device, self.largest)
            title, package = f"{number}: {job.title}", FRONT_ENDS[job.front_end].needs
            if not re.search(only, title):
                continue
            if not find_spec(package):
                print(f"{title}: left out, for lack of {package}")
                continue
            self.results.append(measure(job, title, stopwatch))
            print(self.results[-1].line(), flush=True)
            if path:
                path.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        for each in saved["results"]:
            each["ours"], each["twin"] = Time(**each["ours"]), each["twin"] and Time(**each["twin"])
            each["peers"] = {name: Time(**time) for name, time in each["peers"].items()}
        return cls(**saved | {"results": [Result(**each) for each in saved["results"]]})

    def summary(self) -> str:
        """A job that is both slower than a peer and over its twin counts as both."""
        done = [each for each in self.results if not each.ours.trouble]
        slower = [each for each in done if each.over_peer > 1]
        steep = [each for each in done if each.over_twin > CLIFF]
        cells = {
            "Seed": self.seed,
            "Jobs": len(self.results),
            FAILED: len(self.results) - len(done),
        }
        for verdict, found in (SLOWER, slower), (STEEP, steep):
            cells[verdict] = f"{len(found)} ({sum(each.ours.seconds > 1e-3 for each in found)})"
        return f"{tables.heading(*cells)}\n{tables.row(*cells.values())}"

    def report(self, only: str = "") -> str:
        chosen = [each for each in self.results if re.search(only, each.title)]
        chosen.sort(key=lambda each: -each.rank()[1])
        groups = {
            verdict: [each.line() for each in chosen if each.rank()[0] == verdict]
            for verdict in VERDICTS
        }
        groups["Not counted"] = [line for each in chosen for line in each.troubles()]
        lines = [
            f"{len(chosen)} jobs on {self.machine}. Rerun one by {self.flags} --job N",
            HEADING,
        ]
        for verdict, members in groups.items():
            lines += [f"-- {verdict}: {len(members)}", *members]
        return "\n".join(lines)
