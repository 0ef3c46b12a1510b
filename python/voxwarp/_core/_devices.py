"""The CPU and the GPUs."""

import itertools
from dataclasses import dataclass

from .. import _native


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


def release_memory() -> None:
    """Frees the GPU scratch and pinned memory that finished calls keep for the next one."""
    _native.release_memory()
