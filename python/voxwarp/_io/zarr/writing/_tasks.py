"""What a cluster's worker does for --scheduler. A task may run twice, even at the same time."""

from __future__ import annotations

import os
import site
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .... import _native
from ...._core._boxes import Box
from ._group import fill_level, open_level


def stop_sign(store: str) -> Path:
    """A file that tells tasks to end, since Dask cannot stop those that have begun."""
    return Path(store).with_name("stop")


def _is_stopped(store: str) -> bool:
    return stop_sign(store).exists() or not os.path.exists(store)


def _environment(store: str, numbers: Sequence[int], labels: str) -> dict[str, str]:
    """For cli/python/cluster.c, and so that the assistants find the package as this process did."""
    home = str(Path(_native.__file__).parents[1])
    paths = [home] * (home not in site.getsitepackages()) + [os.environ.get("PYTHONPATH", "")]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "VOXWARP_PYTHON": sys.executable,
        "VOXWARP_SHARE": f"{','.join(map(str, numbers))},{store}",
        "VOXWARP_SHARE_LABELS": labels,
    }


def make_box(
    store: str, numbers: Sequence[int], words: Sequence[str], kind: int, memory: int, labels: str
) -> list[str]:
    """Runs the command for a box of level 0, and returns its warnings. `labels` may be empty."""
    open_level(store, 0)
    # A task has one of the worker's threads. The user's own flags come later, and so override.
    flags = ["--quiet", "--threads=1", *[f"--max-memory={memory}"] * bool(memory)]
    with subprocess.Popen(
        [Path(_native.__file__).with_name("voxwarp"), words[0], *flags, *words[1:]],
        env=_environment(store, [*numbers, kind], labels),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="surrogateescape",
    ) as process:
        while True:
            if _is_stopped(store):
                process.terminate()
            try:
                lines = process.communicate(timeout=0.5)[1].splitlines()
                break
            except subprocess.TimeoutExpired:
                continue
    if process.returncode < 0:
        raise OSError(
            f"signal {-process.returncode} ended the job; if memory ran out, lower --max-memory"
        )
    if process.returncode:
        raise OSError(lines[-1].removeprefix("voxwarp: ") if lines else "the job failed")
    return [line.removeprefix("voxwarp: warning: ") for line in lines]


def shrink_box(store: str, numbers: Sequence[int], level: int) -> list[str]:
    def check() -> None:
        if _is_stopped(store):
            raise OSError("the job was stopped")

    fill_level(store, level, Box.of_numbers(numbers), check)
    return []
