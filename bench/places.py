"""Where voxwarp's arrays lie and its work is done."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import opencl
import peers
from timing import Contender


@dataclass(frozen=True)
class Place:
    asarray: Callable[[np.ndarray], Any]
    contender: Callable[[Callable[[], Any]], Contender]
    device: str | None = None  # an array on a GPU names its own


def _to_cupy(array: np.ndarray) -> Any:
    import cupy

    return cupy.asarray(array)


CPU = Place(np.asarray, Contender, "cpu")
THROUGH_CUDA = Place(np.asarray, Contender, "cuda")
CUDA = Place(_to_cupy, peers.on_cupy)
OPENCL = Place(
    opencl.Array, lambda start: Contender(start, opencl.Array.get, lambda _: opencl.finish())
)
