"""voxwarp.torch beside eager and compiled PyTorch, on the jobs in training_jobs.py.

The rows run in a child process, which is replaced when one fails: a crash, or an error that leaves
CUDA unusable, then costs only its own row.
"""

import contextlib
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import tables
import torch
from timing import median_seconds
from torch import Tensor
from training_jobs import Call, Job, Row

OURS, COMPILED = "voxwarp", "compiled PyTorch"
COMPILE_SECONDS = {"cuda": 100, "cpu": 600}  # a peer that needs longer is left out, with a warning

# A derivative by position jumps between cells, and rounding decides the cell of a few points.
SHARE_IN_OTHER_CELLS = 1e-3

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["torch"])


@dataclass
class Figure:
    seconds: float
    peak_bytes: int | None  # beyond the arguments; PyTorch counts it only on a GPU


class Step:
    """A call, and its backward pass to the arguments that need gradients."""

    def __init__(self, call: Call, deterministic: bool) -> None:
        self.call, self.deterministic = call, deterministic
        self.arguments = [x.detach().requires_grad_(x.requires_grad) for x in call.arguments]
        self.variables = [x for x in self.arguments if x.requires_grad]
        self.upstream: Tensor | None = None

    def run(self) -> tuple[Tensor, ...]:
        output = self.call.function(*self.arguments)
        if not self.variables:
            return (output,)
        if self.upstream is None:
            torch.manual_seed(1)
            noise = torch.randn(output.shape, device=output.device)
            self.upstream = torch.empty_like(output).copy_(noise)
        return output.detach(), *torch.autograd.grad(output, self.variables, self.upstream)

    def results(self, ours: Call) -> list[Tensor]:
        """The output, and the gradients carried back to voxwarp's arguments."""
        torch.use_deterministic_algorithms(self.deterministic)
        output, *gradients = self.run()
        if not gradients:
            return [output]
        own, shared = ([x for x in each.arguments if x.requires_grad] for each in (self.call, ours))
        return [output, *torch.autograd.grad(own, shared, gradients, retain_graph=True)]

    def measure(self, budget: float, queued: int) -> Figure:
        torch.use_deterministic_algorithms(self.deterministic)
        if not self.arguments[0].is_cuda:
            return Figure(median_seconds(self.run, budget), None)

        def run_and_wait() -> None:
            for _ in range(queued):
                self.run()
            torch.cuda.synchronize()

        for _ in range(3):  # TorchScript optimises a function only after it has profiled it
            self.run()
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        seconds = median_seconds(run_and_wait, budget) / queued
        return Figure(seconds, torch.cuda.max_memory_allocated() - held)


def build(row: Row, device: str) -> Job:
    torch.use_deterministic_algorithms(False)
    torch.manual_seed(0)
    with torch.device(device):
        return row.build(row.shape)


def compiled(call: Call) -> Call:
    """The kernels are tuned anew in each process, since `warm_up` tunes them on a busy GPU."""
    torch.compiler.reset()
    function = torch.compile(call.function, dynamic=False, options={"autotune_local_cache": False})
    return Call(function, *call.arguments)


def check(peer: str, theirs: list[Tensor], ours: list[Tensor], tolerance: float) -> None:
    for index, (expected, found) in enumerate(zip(theirs, ours, strict=True)):
        error = (found.float() - expected.float()).abs() / expected.abs().max().float()
        share = (~(error <= tolerance)).sum().item() / error.numel()
        if share > (SHARE_IN_OTHER_CELLS if index else 0) or not error.isfinite().all():
            what = f"gradient {index}" if index else "the output"
            raise AssertionError(
                f"{peer} disagrees on {share:.2%} of {what}, by up to {error.max():.2g} of its peak"
            )


def run_row(row: Row, device: str, compiles: bool, budget: float, queued: int) -> dict[str, Figure]:
    job = build(row, device)
    ours = Step(job.ours, row.deterministic)
    results = ours.results(job.ours)
    if row.deterministic and not all(map(torch.equal, results, ours.results(job.ours))):
        raise AssertionError("two deterministic runs differ")
    peers = {row.peer: job.theirs} | ({COMPILED: compiled(job.theirs)} if compiles else {})
    steps = {name: Step(call, row.peer_deterministic) for name, call in peers.items()}
    for name, step in steps.items():
        check(name, step.results(job.ours), results, job.tolerance)
    del results
    return {name: step.measure(budget, queued) for name, step in ({OURS: ours} | steps).items()}


def has_compiled_peer(row: Row) -> bool:
    """torch-interpol is TorchScript already."""
    return row.peer == "PyTorch"


def compile_row(row: Row, device: str, compiles: bool) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # the rows fill the cores already
    job = build(row, device)
    Step(job.ours, row.deterministic).results(job.ours)
    if compiles and has_compiled_peer(row):
        Step(compiled(job.theirs), row.peer_deterministic).results(job.ours)


def warm_up(rows: list[Row], device: str, compiles: bool) -> set[str]:
    """Fills voxwarp's and Inductor's caches, with a process for each row. Names those done."""
    children = {
        row.title: PROCESSES.Process(target=compile_row, args=(row, device, compiles))
        for row in rows
    }
    start = time.monotonic()
    for child in children.values():
        child.start()
    for child in children.values():
        child.join(max(0, start + COMPILE_SECONDS[device] - time.monotonic()))
        child.kill()
        child.join()
    print(f"compiling took {time.monotonic() - start:.0f} s", flush=True)
    return {title for title, child in children.items() if child.exitcode == 0}


# ---- Reports ----------------------------------------------------------------------------------


def fastest_peer(figures: dict[str, Figure]) -> str:
    return min(figures.keys() - {OURS}, key=lambda name: figures[name].seconds)


def speed_up(figures: dict[str, Figure]) -> float:
    return figures[fastest_peer(figures)].seconds / figures[OURS].seconds


def peaks(figures: dict[str, Figure]) -> tuple[int, int] | None:
    """voxwarp's peak of memory, and the most frugal peer's."""
    if figures[OURS].peak_bytes is None:
        return None
    return figures[OURS].peak_bytes, min(f.peak_bytes for n, f in figures.items() if n != OURS)


def targets(row: Row, figures: dict[str, Figure]) -> dict[str, bool]:
    """Whether each of a row's targets is met."""
    found, memory = {}, peaks(figures)
    if row.target:
        found[f"{row.target}x"] = speed_up(figures) >= row.target
    if row.max_seconds:
        found[f"{row.max_seconds * 1e3:g} ms"] = figures[OURS].seconds <= row.max_seconds
    if row.max_bytes and memory:
        found[f"{row.max_bytes / 1e6:.0f} MB"] = memory[0] <= row.max_bytes
    if row.max_memory_share and memory:
        found[f"{row.max_memory_share} of the memory"] = (
            memory[0] <= row.max_memory_share * memory[1]
        )
    return found


def line(row: Row, figures: dict[str, Figure]) -> str:
    def described(name: str) -> str:
        seconds, peak = figures[name].seconds, figures[name].peak_bytes
        return f"{name} {seconds * 1e3:.4g}" + (f" in {peak / 1e6:.0f} MB" if peak else "")

    verdicts = [
        f"{name} {'met' if met else 'MISSED'}" for name, met in targets(row, figures).items()
    ]
    return (
        f"{row.title:37}{speed_up(figures):7.2f}x  {', '.join(verdicts):14}  "
        f"{', '.join(map(described, figures))}; {row.size}"
    )


def table(measured: list[tuple[Row, dict[str, Figure]]]) -> str:
    lines = [["Workload", "Input", OURS, "Fastest peer", "Speed-up"]]
    if any(peaks(figures) for _, figures in measured):
        lines[0] += ["MB", "Peer's MB"]
    for row, figures in measured:
        peer = fastest_peer(figures)
        ours, theirs = (tables.figure(figures[name].seconds * 1e3) for name in (OURS, peer))
        ratio = tables.times(speed_up(figures))
        memory = [tables.figure(each / 1e6, 2) for each in peaks(figures) or ()]
        lines.append([row.title, row.size, ours, f"{peer}, {theirs}", ratio, *memory])
    return "\n".join([tables.heading(*lines[0]), *[tables.row(*cells) for cells in lines[1:]]])


def race(rows: list[Row], device: str, compiles: bool, budget: float, queued: int = 1) -> None:
    print(
        f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads; times are in ms",
        flush=True,
    )
    ready = warm_up(rows, device, compiles) if compiles or device == "cuda" else set()
    measured = []
    with contextlib.ExitStack() as children:
        child = None
        for row in rows:
            child = child or children.enter_context(ProcessPoolExecutor(1, PROCESSES))
            with_compiled = compiles and has_compiled_peer(row)
            if with_compiled and row.title not in ready:
                print(f"{row.title:37}WARNING: its compiled peer failed or took too long")
                with_compiled = False
            work = child.submit(run_row, row, device, with_compiled, budget, queued)
            if error := work.exception():
                print(f"{row.title:37}FAILED on {row.size}: {error!r:.300}", flush=True)
                if not isinstance(error, AssertionError):
                    print(error.__cause__ or error, file=sys.stderr)  # the child's traceback
                child.shutdown()
                child = None
            else:
                measured.append((row, work.result()))
                print(line(*measured[-1]), flush=True)
    print(f"\n{table(measured)}")
    if len(measured) < len(rows):
        raise SystemExit(f"{len(rows) - len(measured)} of {len(rows)} rows failed")
