"""voxwarp.monai beside MONAI's own transforms, on one thread as in a loader's worker."""

import ctypes
import re
import time
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
import voxwarp.monai
from monai import transforms
from monai.data import MetaTensor
from monai.networks.blocks import Warp
from segmentation import peak_growth

KEYS = ("image", "label")
MODES = {"mode": ("bilinear", "nearest")}
Item = dict[str, MetaTensor]


def scan(shape: tuple[int, ...]) -> Item:
    """Noise and blocks of labels, in voxels of 0.8 by 0.8 by 2.5 mm."""
    rng, affine = np.random.default_rng(0), torch.diag(torch.tensor([0.8, 0.8, 2.5, 1]))
    blocks = rng.integers(0, 14, (8, 8, 8), np.uint8)
    label = blocks[np.ix_(*[np.arange(size) * 8 // size for size in shape])]
    voxels = rng.random(shape, np.float32), label
    return {key: MetaTensor(each[None], affine) for key, each in zip(KEYS, voxels, strict=True)}


def jobs(trim: int, degrees: float) -> dict[str, tuple[tuple[int, ...], Callable[..., Any]]]:
    """Each has the input's shape, and makes its transform from either module."""
    whole, patch = (256 - trim, 256 - trim, 96 - trim), (128 - trim,) * 3
    moves = {"prob": 1.0, "rotate_range": [np.radians(degrees)] * 3, "scale_range": [0.2] * 3}

    def spacing(module: ModuleType) -> Any:
        return module.Spacingd(KEYS, (1.5, 1.5, 2.0), **MODES)

    def lazy(module: ModuleType) -> Any:
        steps = [spacing(module), module.RandAffined(KEYS, patch, **moves)]
        return module.Compose(steps, lazy=True, overrides={"label": {"mode": "nearest"}})

    def warp(module: ModuleType) -> Any:
        layer = (Warp if module is transforms else module.Warp)()
        coarse = 3 * torch.randn(1, 3, 5, 5, 5, generator=torch.Generator().manual_seed(0))
        ddf = torch.nn.functional.interpolate(coarse, patch, mode="trilinear").requires_grad_()

        def forward_and_backward(item: Item) -> dict[str, torch.Tensor]:
            image = item["image"].as_tensor()[None].requires_grad_()
            warped = layer(image, ddf)
            torch.autograd.grad(warped, (image, ddf), warped)
            return {"image": warped.detach()}

        return forward_and_backward

    return {
        "`Spacingd`": (whole, spacing),
        "`RandAffined`": (patch, lambda module: module.RandAffined(KEYS, **moves, **MODES)),
        "`Rand3DElasticd`": (
            patch,
            lambda module: module.Rand3DElasticd(KEYS, (5, 7), (50, 150), **moves, **MODES),
        ),
        "`Resized`": (whole, lambda module: module.Resized(KEYS, patch, mode=("area", "nearest"))),
        "`Spacingd` and `RandAffined`, lazy": (whole, lazy),
        "`Warp`, with both gradients": (patch, warp),
    }


def measure(transform: Any, item: Item) -> tuple[float, int, torch.Tensor]:
    """The least CPU time of a few calls, the memory that one more adds, and its image."""

    def call() -> torch.Tensor:
        if isinstance(transform, transforms.Randomizable):
            transform.set_random_state(0)
        return transform(item)["image"]

    times, images = [], []
    while len(times) < 2 or sum(times) < 0.3:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    peak = peak_growth(lambda: images.append(call()))
    return min(times), peak, images[0]


def table(trim: int, degrees: float, only: str) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="monai")
    print("| Transform | Input | MONAI, ms | voxwarp, ms | Speed-up | MONAI, MB | voxwarp, MB |")
    print("|---|---|---|---|---|---|---|")
    for title, (shape, make) in jobs(trim, degrees).items():
        if not re.search(only, title):
            continue
        item = scan(shape)
        slow, large, expected = measure(make(transforms), item)
        fast, small, image = measure(make(voxwarp.monai), item)
        torch.testing.assert_close(image, expected, rtol=0, atol=1e-3)
        size = " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
        print(
            f"| {title} | {size} | {slow * 1e3:,.0f} | {fast * 1e3:,.0f} "
            f"| {slow / fast:.1f}\N{MULTIPLICATION SIGN} | {large / 1e6:.0f} | {small / 1e6:.0f} |",
            flush=True,
        )
    torch.set_num_threads(threads)
