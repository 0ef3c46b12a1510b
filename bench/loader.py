"""voxwarp.batchgenerators beside batchgeneratorsv2, on one thread, as nnU-Net's loader runs it."""

import ctypes
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import torch
import voxwarp as vw
from nnunetv2.training.data_augmentation.compute_initial_patch_size import get_patch_size
from nnunetv2.training.nnUNetTrainer import nnUNetTrainer as trainer
from segmentation import peak_growth
from voxwarp import batchgenerators

TURN = -math.radians(30), math.radians(30)


@dataclass
class Row:
    title: str
    make: Callable[[], Any]  # builds the transform from the classes that the trainer has imported
    labels: int
    target: float
    seeds: range = range(1)


def rows(patch: tuple[int, ...]) -> Iterator[Row]:
    def spatial(p_elastic: float = 0) -> Any:
        """With nnU-Net's settings, but for the chances."""
        return trainer.SpatialTransform(
            patch,
            0,
            random_crop=False,
            p_elastic_deform=p_elastic,
            elastic_deform_magnitude=(2, 8),
            p_rotation=1,
            rotation=TURN,
            p_scaling=1,
            scaling=(0.7, 1.4),
            p_synchronize_scaling_across_axes=1,
            bg_style_seg_sampling=False,
            border_mode_seg="constant",
            padding_value_seg=-1,
        )

    def all_transforms() -> Any:
        scales = [[0.5**level] * 3 for level in range(5)]
        return trainer.nnUNetTrainer.get_training_transforms(patch, TURN, scales, (0, 1, 2), False)

    for labels, target in (3, 20), (14, 25), (62, 100):
        yield Row(f"`SpatialTransform`, {labels} labels", spatial, labels, target)
    yield Row("The same with its elastic field, 14 labels", lambda: spatial(1), 14, 5)
    yield Row("All the training transforms, 14 labels", all_transforms, 14, 15, range(25))


def organs(labels: int, shape: tuple[int, ...]) -> torch.Tensor:
    """Ellipsoids on a background, which together take about a fifth of the volume."""
    random, found = np.random.default_rng(12), np.zeros(shape, "i2")
    for label in range(1, labels):
        radii = random.uniform(0.7, 1.3, 3) * (0.06 / (labels - 1)) ** (1 / 3)
        axes = np.ix_(*[np.linspace(0, 1, n, dtype="f4") for n in shape])
        ends = zip(axes, random.uniform(0.2, 0.8, 3).tolist(), radii.tolist(), strict=True)
        found[sum(((axis - centre) / radius) ** 2 for axis, centre, radius in ends) < 1] = label
    return torch.from_numpy(found[None])


def run(transform: Any, sample: dict[str, Any], seed: int, result: dict[str, Any]) -> float:
    """A crop is a view, which later transforms change, so each run gets its own copy."""
    result.clear()
    np.random.seed(seed)
    torch.manual_seed(seed)
    sample = {name: each.clone() for name, each in sample.items()}
    start = time.thread_time()
    result |= transform(**sample)
    return time.thread_time() - start


def measure(row: Row, sample: dict[str, Any], repeats: int) -> tuple[float, int, Any]:
    """The mean seconds for a sample, the peak of memory beyond the input, and the last result."""
    transform, seconds, last = row.make(), [], {}

    def run_all() -> None:
        for seed in row.seeds:
            seconds.append(np.median([run(transform, sample, seed, last) for _ in range(repeats)]))

    vw.release_memory()
    ctypes.CDLL(None).malloc_trim(0)  # memory that the allocator has kept would not count
    peak = peak_growth(run_all) - sum(each.nbytes for each in sample.values())
    return float(np.mean(seconds)), peak, last


def race(trim: int) -> None:
    patch = (128 - trim,) * 3
    shape = tuple(get_patch_size(patch, TURN, TURN, TURN, (0.85, 1.25)).tolist())
    image, threads = torch.randn(1, *shape), torch.get_num_threads()
    drop_ins = {name: getattr(batchgenerators, name) for name in batchgenerators.__all__}
    torch.set_num_threads(1)
    print(f"| {shape[0]}³ to {patch[0]}³ | Original, ms | voxwarp, ms | Gain | Target | Peak, MB |")
    print("|---|---|---|---|---|---|")
    for row in rows(patch):
        sample = {"image": image, "segmentation": organs(row.labels, shape)}
        with mock.patch.multiple(trainer, **drop_ins):
            ours, our_peak, found = measure(row, sample, 3)
        theirs, their_peak, wanted = measure(row, sample, 1)
        labels = [each["segmentation"][0] for each in (found, wanted)]
        # The tests show that labels differ only at ties. This only guards against a gross fault.
        differs = (labels[0] != labels[1]).float().mean() > 1e-3
        if differs or not torch.allclose(found["image"], wanted["image"], atol=2e-3):
            raise SystemExit(f"{row.title}: batchgeneratorsv2 disagrees")
        is_met = theirs / ours >= row.target and our_peak <= their_peak
        print(
            f"| {row.title} | {theirs * 1e3:.0f} | {ours * 1e3:.1f} | {theirs / ours:.1f}x "
            f"| {row.target}x{'' if is_met else ', MISSED'} "
            f"| {our_peak / 1e6:.0f} against {their_peak / 1e6:.0f} |",
            flush=True,
        )
    torch.set_num_threads(threads)
