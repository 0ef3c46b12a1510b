"""Filling a draft on a running Dask cluster, for --scheduler."""

from __future__ import annotations

import contextlib
import logging
import queue
import secrets
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import distributed

from .... import _native
from ...._core._boxes import Box
from ..._channel import Settings
from ..._external import Warn, changed, stamp_of
from .._array import Stored
from .._read import watch_of
from .._store import is_node
from ._chunks import UNFINISHED, file_cell
from ._group import Group
from ._tasks import stop_sign

_STOP_SECONDS = 10
_MOST_TASK_BYTES = 1 << 30  # the most work that is lost with a worker's thread
_TASKS_FOR_A_THREAD = 4  # so that all end at about the same time


def _portable_task() -> Callable[..., list[str]]:
    """A nested function travels by value, so the scheduler itself need not have voxwarp."""
    version = _native.version()

    def task(name: str, *arguments: Any) -> list[str]:
        import importlib

        import distributed

        worker = distributed.get_worker()
        advice = f"run pip install 'voxwarp[dask]=={version}' there"
        try:
            found = importlib.import_module("voxwarp").__version__
            tasks = (
                importlib.import_module("voxwarp._io.zarr.writing._tasks")
                if found == version
                else None
            )
        except ImportError as error:
            raise OSError(f"worker {worker.address} lacks a package ({error}); {advice}") from None
        if not tasks:
            raise OSError(f"worker {worker.address} has voxwarp {found}; {advice}")
        try:
            return list(getattr(tasks, name)(*arguments))
        except (OSError, MemoryError) as error:
            raise OSError(f"on worker {worker.address}: {error}") from None

    return task


def _connect(address: str) -> Any:
    logging.disable()  # the command reports a failure in one line
    try:
        connect: Callable[..., Any] = distributed.Client
        return connect(address, set_as_default=False)
    except ValueError as error:
        raise ValueError(
            f"--scheduler {address} is no address ({error}); give one such as tcp://10.0.0.1:8786"
        ) from None
    except Exception as error:
        raise OSError(
            f"cannot reach a Dask scheduler at {address} ({error}); check the address, and that "
            "it is running"
        ) from None


def _await_workers(client: Any, report: Callable[[float], None], warn: Warn) -> tuple[int, int]:
    """Their threads, and the memory for a task or 0. Dask does not see that of a task's process.

    Both are settled once, so that a box is the same job on whichever worker it ends up.
    """
    if not client.nthreads():
        warn("the cluster has no workers yet, so the job waits for one")
    while not (workers := client.scheduler_info(n_workers=-1).get("workers")):
        _check_connected(client)
        report(0)
        time.sleep(0.2)
    shares = [(each["memory_limit"] or 0) // each["nthreads"] for each in workers.values()]
    threads = sum(each["nthreads"] for each in workers.values())
    return max(threads, 2), min(filter(None, shares), default=0) * 3 // 4  # more may come


def _check_connected(client: Any) -> None:
    if client.status != "running":
        raise OSError("the scheduler has gone; see its log")


def _boxes(level: Stored, threads: int) -> list[Box]:
    whole = level.description.box
    most = min(
        _MOST_TASK_BYTES // level.description.voxel_bytes,
        2 * whole.voxels // (_TASKS_FOR_A_THREAD * threads),  # a cell has over half of that
    )
    return list(whole.cut(whole.cell_of(file_cell(level), most)))


def _result(future: Any) -> list[str]:
    try:
        return list(future.result())
    except distributed.KilledWorker:
        raise OSError(
            "several workers died on the same part of the job; lower --max-memory"
        ) from None
    except Exception as error:
        if future.status == "error" and isinstance(error, OSError):
            raise
        raise OSError(f"the cluster failed ({error!r}); see its scheduler's log") from None


def _run(
    client: Any, store: str, calls: dict[Box, tuple[Any, ...]]
) -> Generator[tuple[int, list[str]], None, None]:
    """Yields the voxels and warnings of each task as it ends, and of none while it waits."""
    task, ended = _portable_task(), queue.SimpleQueue[Any]()
    running = {}
    try:
        for box, (name, *rest) in calls.items():
            key = f"voxwarp_{name}-{secrets.token_hex(16)}"
            future = client.submit(task, name, store, box.numbers, *rest, key=key)
            running[future] = box
            future.add_done_callback(ended.put)
        while running:
            try:
                future = ended.get(timeout=0.2)
            except queue.Empty:
                _check_connected(client)
                yield 0, []
                continue
            warnings = _result(future)
            yield running.pop(future).voxels, warnings
            future.release()  # or Dask would make its box again if its worker dies
    except BaseException:
        with contextlib.suppress(OSError):
            stop_sign(store).touch()
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline and client.status == "running":
            if all(future.done() for future in running) or not client.nthreads():
                break
            time.sleep(0.1)
        raise


def _state_of(path: Path) -> object:
    """Each task opens the inputs anew, so only we can see that one was replaced between two."""
    try:
        if is_node(path):
            return watch_of(path)
        files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        return [stamp_of(file.stat()) for file in files]
    except OSError:
        return None


def fill(
    group: Group, labels: str, settings: Settings, report: Callable[[float], None], warn: Warn
) -> None:
    """Runs the command line that is in the settings for level 0, and then makes the others.

    `labels` is the name of those that the group is for, or empty for the image.
    """
    total, done = sum(level.description.box.voxels for level in group.levels), 0
    heard: set[str] = set()
    inputs = {path: _state_of(Path(path).absolute()) for path in settings["read"]}
    with _connect(settings["scheduler"][0]) as client:
        threads, memory = _await_workers(client, report, warn)
        first_call = "make_box", settings["word"], settings.number("kind"), memory, labels
        for number, level in enumerate(group.levels):
            call = ("shrink_box", number) if number else first_call
            boxes = _boxes(level, threads)
            with contextlib.closing(
                _run(client, group.folder, dict.fromkeys(boxes, call))
            ) as tasks:
                for voxels, warnings in tasks:
                    for line in sorted(set(warnings) - heard):
                        warn(line)
                    heard.update(warnings)
                    done += voxels
                    report(done / total)
    for path, state in inputs.items():
        if _state_of(Path(path).absolute()) != state:
            raise changed(path)
    for unfinished in Path(group.folder).rglob(f"*{UNFINISHED}"):  # from a worker that died
        unfinished.unlink(missing_ok=True)
