"""The CPU and the GPUs."""

import itertools
from dataclasses import dataclass

from .. import _native
from . import _checks


@dataclass(frozen=True)
class Device:
    """`id` is what `device=` takes, and `memory` is in bytes."""

    id: str
    name: str
    is_gpu: bool
    has_double: bool
    memory: int


def devices() -> list[Device]:
    """The usable devices, the CPU first. This loads the GPU drivers, so call it after any fork."""
    found = []
    for index in itertools.count():
        entry = _native.describe_device(index)
        if entry is None:
            break
        if not entry[5]:
            found.append(Device(*entry[:5]))
    return found


def get_num_threads() -> int:
    """The threads that a call uses on the CPU unless it is given `threads`. The first of these that
    is set counts: `set_num_threads`, $VOXWARP_THREADS, $OMP_NUM_THREADS, the number of cores."""
    return _native.get_num_threads()


def set_num_threads(threads: int | None) -> None:
    """Sets the default of `threads` for this process and those that it forks. None unsets it.
    `voxwarp.torch` follows `torch.set_num_threads` instead."""
    _native.set_num_threads(0 if threads is None else _checks.count(threads, "threads"))


def release_memory() -> None:
    """Frees the GPU scratch and pinned memory that finished calls keep for the next one."""
    _native.release_memory()
