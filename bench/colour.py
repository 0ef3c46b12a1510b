"""Pictures of 8-bit RGB and RGBA, with their channels interleaved."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import peers
import voxwarp as vw
from places import Place
from timing import Contender
from workloads import ORDERS, Workload, plane


@dataclass(frozen=True)
class Picture(Workload):
    channels: int = 3

    def voxels(self) -> np.ndarray:
        return smooth_picture(self.shape, self.channels)

    def compared(self, voxels: np.ndarray) -> np.ndarray:
        return np.stack([Workload.compared(self, voxels[..., c]) for c in range(self.channels)])

    def tolerance(self, peer: str) -> float:
        return 4 if peer in ("OpenCV", "PyTorch") else 1

    def bytes_moved(self) -> int:
        return super().bytes_moved() * self.channels


@functools.lru_cache(maxsize=1)
def smooth_picture(shape: tuple[int, ...], channels: int) -> np.ndarray:
    """The cubic of OpenCV and PyTorch is Keys's, which is close to the B-spline on this."""
    coarse = np.random.default_rng(6).integers(60, 200, (*(n // 8 for n in shape), channels), "u1")
    return vw.resize(coarse, shape, interp="cubic", channel_axis=-1, device="cpu")


def workloads(trim: int, degrees: float) -> list[Picture]:
    """`trim` takes about the share off a picture that it takes off a volume of 256 voxels."""
    hd = 1080 - 4 * trim, 1920 - 7 * trim
    uhd = 2 * hd[0], 2 * hd[1]
    turn = plane("linear", 1, degrees).matrix
    return [
        Picture("RGBA to 4K", "cubic", "uint8", hd, uhd, np.eye(2) / 2, channels=4),
        *(Picture("RGB rotate", each, "uint8", uhd, uhd, turn) for each in ("linear", "cubic")),
    ]


def native(job: Picture, place: Place) -> Contender:
    picture = place.asarray(job.voxels())
    options = {"interp": job.interp, "channel_axis": -1, "device": place.device}
    if job.is_aligned:
        return place.contender(lambda: vw.resize(picture, job.output_shape, **options))
    return place.contender(lambda: vw.affine(picture, job.matrix, job.offset, **options))


def like_scipy(job: Picture, ndimage: Any, module: Any) -> Callable[[], Any]:
    picture = module.asarray(job.voxels())
    matrix = module.asarray(job.matrix.diagonal() if job.is_aligned else job.matrix)

    def start() -> Any:
        result = module.empty((*job.output_shape, job.channels), "u1")
        for c in range(job.channels):
            rest = job.offset.tolist(), job.output_shape
            result[..., c] = ndimage.affine_transform(
                picture[..., c], matrix, *rest, order=ORDERS[job.interp]
            )
        return result

    return start


def scipy(job: Picture) -> Contender:
    from scipy import ndimage

    return Contender(like_scipy(job, ndimage, np))


def cupyx(job: Picture) -> Contender:
    import cupy
    from cupyx.scipy import ndimage

    return peers.on_cupy(like_scipy(job, ndimage, cupy))


def opencv(job: Picture) -> Contender:
    import cv2

    picture, size = job.voxels(), job.output_shape[::-1]
    kernel = cv2.INTER_CUBIC if job.interp == "cubic" else cv2.INTER_LINEAR
    if job.is_aligned:
        return Contender(lambda: cv2.resize(picture, size, interpolation=kernel))
    flags = kernel | cv2.WARP_INVERSE_MAP
    return Contender(lambda: cv2.warpAffine(picture, job.rows(), size, flags=flags))


def pytorch(job: Picture, device: str = "cpu") -> Contender | None:
    import torch

    if not job.is_aligned:
        return None
    picture = torch.from_numpy(job.voxels()).to(device).permute(2, 0, 1)[None]

    def start() -> Any:
        given = picture if device == "cpu" else picture.float()  # only the CPU takes bytes
        found = torch.nn.functional.interpolate(given, job.output_shape, mode=f"bi{job.interp}")
        found = found if device == "cpu" else found.round_().clamp_(0, 255).byte()
        return found[0].permute(1, 2, 0)

    return peers.on_pytorch(start, device)


ON_CPU = {"SciPy": scipy, "OpenCV": opencv, "PyTorch": pytorch}
ON_GPU = {"CuPy": cupyx, "PyTorch": functools.partial(pytorch, device="cuda")}
