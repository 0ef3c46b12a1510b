"""Times Jobs in a child process, so that a call can be cut off and a crash ends only its job."""

import functools
import math
import multiprocessing
import re
import signal
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any, Self

import job_peers
import numpy as np
import places
from front_ends import FRONT_ENDS
from jobs import ON_WARPS, Job
from timing import Contender, gpu_copy_rate, host_copy_rate, median_seconds, timed

PLACES = {"cpu": places.CPU, "cuda": places.CUDA, "opencl": places.OPENCL}
COMPILE_SECONDS = 180
CUT_OFF, ORIGINAL = "cut off", "the original"


@dataclass
class Time:
    """A call that was cut off has its limit as `seconds`, and one that failed has none."""

    seconds: float | None
    trouble: str = ""


def peers_on(device: str) -> dict[str, Callable[[Job], Contender | None]]:
    return job_peers.ON_CPU if device == "cpu" else job_peers.ON_GPU


def timed_within(limit: float, tool: Contender) -> tuple[float, Any]:
    """The alarm ends the process, even inside a library's loop."""
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        return timed(tool.run, tool.clock)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def measure(
    job: Job, peer: str, device: str, budget: float, limit: float
) -> tuple[Time, np.ndarray] | None:
    """Ours, unless a peer is named."""
    front_end = FRONT_ENDS[job.front_end]
    others = peers_on(device) | {ORIGINAL: front_end.original}
    tool = others[peer](job) if peer else front_end.contender(job, PLACES[device])
    if not tool:
        return None
    first, result = timed_within(limit, tool)
    values = job.compared(tool.to_numpy(result))
    del result
    has_compiled = device != "cpu" or peer == job_peers.COMPILED
    is_slow = first > 3 * budget + 1 and not has_compiled
    return Time(first if is_slow else median_seconds(tool.run, budget, tool.clock)), values


def serve(connection: Connection, folder: str) -> None:
    """The parent owns the temporary folder, since an alarm leaves no time to tidy up."""
    tempfile.tempdir = folder
    warnings.simplefilter("ignore")
    while True:
        call = connection.recv()
        try:
            connection.send(call())
        except Exception as error:
            connection.send(
                RuntimeError(" ".join(f"{type(error).__name__}: {error!s:.300}".split()))
            )


def agree(job: Job, peer: str, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Some peers truncate integers after each axis, OpenCV's positions and kernels are coarser,
    and ITK's Gaussian is a recursive likeness. Rounding decides some ties."""
    is_coarse = np.dtype(job.dtype).kind != "f" or peer in ("OpenCV", "SimpleITK")
    tolerance = 0 if job.holds_labels or job.operation == "argmax" else 3 if is_coarse else 0.25
    tolerance = 0.05 if job.operation in ON_WARPS else tolerance
    return np.count_nonzero(~(np.abs(ours - theirs) <= tolerance)) <= 0.05 * ours.size


class Stopwatch:
    """`budget` is the time spent on each figure, and `limit` that at which a call is cut off."""

    def __init__(
        self, device: str, budget: float, limit: float, peers: str, compiles: bool
    ) -> None:
        self.device, self.budget, self.limit = device, budget, limit
        self.peers = [
            name
            for name in peers_on(device)
            if re.search(peers, name)
            and find_spec(job_peers.MODULES[name].partition(".")[0])
            and (compiles or name != job_peers.COMPILED)
        ]
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload([job_peers.MODULES[name] for name in self.peers])
        self.child: Any = None
        self.folder = tempfile.TemporaryDirectory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_child()
        self.folder.cleanup()

    def stop_child(self) -> None:
        if self.child:
            self.child.kill()
            self.child.join()
            self.child = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """In the child. Its alarm is a TimeoutError here, and any other failure a RuntimeError."""
        if not self.child:
            self.connection, theirs = self.processes.Pipe()
            self.child = self.processes.Process(target=serve, args=(theirs, self.folder.name))
            self.child.start()
            theirs.close()
        self.connection.send(functools.partial(function, *arguments))
        try:
            answer = self.connection.recv()
        except EOFError:
            self.child.join()
            status, self.child = self.child.exitcode, None
            if status == -signal.SIGALRM:
                raise TimeoutError(CUT_OFF) from None
            raise RuntimeError(f"the process ended with status {status}") from None
        if isinstance(answer, RuntimeError):
            if self.device != "cpu":
                self.stop_child()  # a GPU's error may outlast the call that caused it
            raise answer
        return answer

    @functools.cached_property
    def copy_rate(self) -> float:
        return self.call(host_copy_rate if self.device == "cpu" else gpu_copy_rate)

    def attempt(self, job: Job, peer: str, limit: float) -> tuple[Time, np.ndarray | None] | None:
        try:
            return self.call(measure, job, peer, self.device, self.budget, limit)
        except TimeoutError:
            return Time(limit, CUT_OFF), None
        except RuntimeError as error:
            return Time(None, str(error)), None

    def race(
        self, job: Job, peers: str | None = None, patience: float = math.inf
    ) -> tuple[Time, dict[str, Time]]:
        """Our time, and that of each peer that does the job and matches the pattern, if any.

        On the CPU, where nothing is compiled, a peer is cut off a second after `patience` times
        our time.
        """
        ours, expected = self.attempt(job, "", self.limit)
        theirs = {}
        # No peer leaves missing data out, or keeps a NaN from spreading.
        if peers is None or ours.seconds is None or job.missing:
            return ours, theirs
        names = [ORIGINAL] if FRONT_ENDS[job.front_end].original else self.peers
        usual = min(self.limit, 1 + patience * ours.seconds) if self.device == "cpu" else self.limit
        for name in filter(re.compile(peers).search, names):
            limit = COMPILE_SECONDS if name == job_peers.COMPILED else usual
            if outcome := self.attempt(job, name, limit):
                theirs[name], found = outcome
                is_known = expected is not None and found is not None
                if is_known and not agree(job, name, expected, found):
                    theirs[name] = Time(None, "its result differs")
        return ours, theirs


def fastest(times: dict[str, Time]) -> str | None:
    return min(
        (name for name in times if times[name].seconds),
        key=lambda name: times[name].seconds,
        default=None,
    )


def rounded(number: float) -> str:
    """To three digits, without an exponent."""
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def milliseconds(time: Time) -> str:
    if time.seconds is None:
        return time.trouble
    return f"{'over ' * (time.trouble == CUT_OFF)}{rounded(time.seconds * 1e3)} ms"
