"""voxwarp.nnunet beside the native calls and nnU-Net's own function, and a large export."""

import functools
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import voxwarp as vw
from places import Place
from timing import median_seconds, timed
from voxwarp import nnunet


def smooth_noise(channels: int, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """As scores, it gives regions some 30 voxels wide."""
    coarse = np.random.default_rng(9).normal(0, 5, (channels, *(n // 30 + 2 for n in shape)))
    return vw.resize(coarse.astype("f4"), shape, channel_axis=0, dtype=dtype, device="cpu")


def organs(classes: int, shape: tuple[int, ...]) -> np.ndarray:
    """Logits like a network's: high within each class's few regions, and low noise elsewhere."""
    random, coarse = np.random.default_rng(10), [n // 30 + 2 for n in shape]
    labels = random.integers(classes, size=coarse)
    scores = 15 * np.equal.outer(range(classes), labels) + random.normal(0, 0.5, (classes, *coarse))
    sharper = scores.astype("f4").repeat(4, 1).repeat(4, 2).repeat(4, 3)
    return vw.resize(sharper, shape, channel_axis=0, dtype="f2", device="cpu")


def noise(classes: int, shape: tuple[int, ...]) -> np.ndarray:
    bits = np.random.default_rng(11).integers(0x3C00, 0x4C00, (classes, *shape), "u2")
    return bits.view("f2")


def drop_in(trim: int, budget: float) -> None:
    shape = 120 - trim, 256 - trim, 256 - trim
    new_shape = tuple(round(n * scale) for n, scale in zip(shape, (1.5, 1.3, 1.3), strict=True))
    image = smooth_noise(1, shape, "f4")
    labels = smooth_noise(8, shape, "f4").argmax(0)[None].astype("i1")
    clipped = {"interp": "cubic", "clip": True}
    jobs = {
        "image": (image, 1.5, {}, clipped),
        "image, separate z": (image, 5, {}, clipped | {"interp": ("nearest", "cubic", "cubic")}),
        "labels": (labels, 1.5, {"is_seg": True, "order": 1}, {"interp": "label"}),
        "logits": (smooth_noise(4, shape, "f2"), 1.5, {"order": 1}, {}),
    }
    for title, (data, gap, given, natively) in jobs.items():
        arguments = data, new_shape, (gap, 1, 1), (gap / 1.5, 1 / 1.3, 1 / 1.3)
        given["force_separate_z"] = None
        ours = functools.partial(
            nnunet.resample_data_or_seg_to_shape, *arguments, device="cpu", **given
        )
        native = functools.partial(
            vw.resize, data, new_shape, boundary="clamp", channel_axis=0, device="cpu", **natively
        )
        turns = [[median_seconds(each, budget / 5) for each in (ours, native)] for _ in range(5)]
        seconds, ratio = np.median([(own, own / other) for own, other in turns], axis=0)
        line = f"{title:18}{seconds * 1e3:9.4g} ms, {ratio:.2f}x the native call's"
        if find_spec("nnunetv2"):
            from nnunetv2.preprocessing.resampling import default_resampling

            original = default_resampling.resample_data_or_seg_to_shape
            theirs, expected = timed(functools.partial(original, *arguments, **given))
            if (~np.isclose(ours(), expected, 1e-3, 1e-3)).mean() > 1e-4:
                raise SystemExit(f"{title}: nnU-Net disagrees")
            line += f"; nnU-Net {theirs * 1e3:.0f} ms ({theirs / seconds:.0f}x)"
        print(line, flush=True)


def peak_growth(call: Callable[[], Any]) -> int:
    """Of the resident memory, in bytes."""

    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def gpu_growth(call: Callable[[], Any]) -> int:
    """Both CuPy and voxwarp keep what they free, so this is the peak too."""
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()
    before = cupy.cuda.runtime.memGetInfo()[0]
    call()
    return before - cupy.cuda.runtime.memGetInfo()[0]


def export(place: Place, budget: float) -> None:
    """118 classes at 1.5 mm, to a CT. Where scores are noise, no class can be left out."""
    classes, shape, new_shape = 118, (200, 273, 273), (300, 512, 512)
    for make in organs, noise:
        logits = make(classes, shape)
        call = functools.partial(
            nnunet.logits_to_labels,
            place.asarray(logits),
            new_shape,
            (1.5, 1.5, 1.5),
            (1, 0.8, 0.8),
            device=place.device,
        )
        vw.release_memory()
        on_gpu = (
            "" if place.device == "cpu" else f" and {gpu_growth(call) / 1e6:.0f} MB of the GPU's"
        )
        grown = peak_growth(call)
        print(
            f"{make.__name__:10}{median_seconds(call, budget) * 1e3:9.4g} ms; beyond the input's "
            f"{logits.nbytes / 1e6:.0f} MB, {grown / 1e6:.0f} MB of memory{on_gpu}",
            flush=True,
        )
        del logits, call
