"""The jobs of training, each as it is written with voxwarp.torch and as with PyTorch alone.

A peer is given its positions in the form that suits it, and keeps what every call shares.
"""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import voxwarp as vw
import voxwarp.torch as vt
from sizes import Shape, Sizes
from torch import Tensor
from torch.nn import functional
from workloads import rotate, smooth_field


class Call:
    """A function, and the tensors that it is timed on."""

    def __init__(self, function: Callable[..., Tensor], *arguments: Tensor) -> None:
        self.function, self.arguments = function, arguments


@dataclass
class Job:
    ours: Call
    theirs: Call  # its arguments are ours, or differentiable functions of those
    tolerance: float = 1e-3  # as a share of a result's largest magnitude


@dataclass
class Row:
    title: str
    shape: Shape  # of the input
    build: Callable[[Shape], Job]  # makes its tensors on the default device
    target: float | None = None  # the least speed-up
    note: str = ""  # what the shape does not say of the size
    peer: str = "PyTorch"
    deterministic: bool = False
    peer_deterministic: bool = False
    max_seconds: float | None = None
    max_bytes: float | None = None
    max_memory_share: float | None = None  # of the most frugal peer's

    @property
    def size(self) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(map(str, self.shape)) + self.note


# ---- Positions --------------------------------------------------------------------------------


def field_for(shape: Shape) -> Tensor:
    """Smooth displacements in voxels, for each item. A picture's are a slice of a volume's."""
    items, _, *lengths = shape
    if len(lengths) == 2:
        return torch.tensor(smooth_field((items, *lengths))[..., :2]).movedim(-1, 1).contiguous()
    field = torch.tensor(smooth_field(tuple(lengths))).movedim(-1, 0)
    return torch.stack([field.roll(item, 0) for item in range(items)]).contiguous()


def centered(linear: Tensor, shape: Shape) -> Tensor:
    """The matrices that apply `linear` about the image's centre, and shift by part of a voxel.

    Without the shift the centre would fall on a voxel, where the derivative has two values.
    """
    center = (torch.tensor(shape[2:])[:, None] - 1) / 2
    return torch.cat([linear, center - linear @ center + 0.3], -1)


def turn_for(shape: Shape, degrees: float) -> Tensor:
    return centered(torch.tensor(rotate("", 1, degrees).matrix[None], dtype=torch.float32), shape)


def theta_of(matrix: Tensor, shape: Shape) -> Tensor:
    """A matrix in voxels as affine_grid takes it: between -1 and 1, with the last axis first."""
    half = torch.tensor(shape[2:])[:, None] / 2
    linear, center = matrix[..., :-1], half - 0.5
    offset = linear @ center + matrix[..., -1:] - center
    return torch.cat([(linear * half.T / half).flip(1, 2), (offset / half).flip(1)], -1)


def grid_maker(shape: Shape) -> Callable[[Tensor], Tensor]:
    """Adds a field in voxels, with its components in grid_sample's order, to the identity grid."""
    ndim = len(shape) - 2
    theta = torch.eye(ndim, ndim + 1)[None]
    identity = functional.affine_grid(theta, [1, 1, *shape[2:]], align_corners=False)
    scale = 2 / torch.tensor(shape[:1:-1])
    return lambda field: torch.addcmul(identity, field.movedim(1, -1), scale)


# ---- Jobs -------------------------------------------------------------------------------------

their_sample = functools.partial(functional.grid_sample, align_corners=False)

# With this boundary, what is outside fades to 0 as under grid_sample's "zeros".
our_warp = functools.partial(vt.warp, boundary="constant")


def grid_sample(shape: Shape, to_input: bool = False, to_grid: bool = False) -> Job:
    image = torch.randn(shape, requires_grad=to_input)
    grid = grid_maker(shape)(field_for(shape)).contiguous().requires_grad_(to_grid)
    return Job(
        Call(lambda image, grid: vt.grid_sample(image, grid, align_corners=False), image, grid),
        Call(lambda image, grid: their_sample(image, grid), image, grid),
    )


def field_warp(shape: Shape, to_input: bool = False) -> Job:
    image, field = torch.randn(shape, requires_grad=to_input), field_for(shape).requires_grad_()
    grid_of = grid_maker(shape)
    return Job(
        Call(lambda image, field: our_warp(image, field=field), image, field),
        Call(lambda image, field: their_sample(image, grid_of(field)), image, field.flip(1)),
    )


def cubic_warp(shape: Shape) -> Job:
    """Both include the prefilter."""
    import interpol

    image, field = torch.randn(shape), field_for(shape).requires_grad_()
    identity = interpol.identity_grid(shape[2:], dtype=image.dtype, device=image.device)

    def ours(image: Tensor, field: Tensor) -> Tensor:
        return vt.warp(image, field=field, interp="cubic", boundary="mirror")

    def theirs(image: Tensor, field: Tensor) -> Tensor:
        grid = identity + field.movedim(1, -1)
        return interpol.grid_pull(image, grid, 3, "dct1", extrapolate=True, prefilter=True)

    return Job(Call(ours, image, field), Call(theirs, image, field))


def matrix_warp(image: Tensor, matrix: Tensor) -> Job:
    def theirs(image: Tensor, theta: Tensor) -> Tensor:
        return their_sample(image, functional.affine_grid(theta, image.shape, align_corners=False))

    return Job(Call(our_warp, image, matrix), Call(theirs, image, theta_of(matrix, image.shape)))


def turned_volume(shape: Shape, degrees: float) -> Job:
    """The image is smooth, or the voxels that rounding puts in the next cell would sway the sum."""
    image = field_for(shape)[:, :1].sin()
    job = matrix_warp(image, turn_for(shape, degrees).requires_grad_())
    job.tolerance = 0.05
    return job


def turned_pictures(shape: Shape) -> Job:
    """Each is turned by up to 30 degrees and scaled by 0.8 to 1.25."""
    angle = torch.empty(shape[0]).uniform_(-math.pi / 6, math.pi / 6)
    scale = torch.empty(shape[0]).uniform_(0.8, 1.25)
    cosine, sine = scale * angle.cos(), scale * angle.sin()
    linear = torch.stack([cosine, sine, -sine, cosine], -1).view(-1, 2, 2)
    return matrix_warp(torch.randn(shape), centered(linear, shape))


def small_affine(shape: Shape, degrees: float) -> Job:
    """The peer is given its grid finished."""
    image, matrix = torch.randn(shape), turn_for(shape, degrees)
    grid = functional.affine_grid(theta_of(matrix, shape), shape, align_corners=False)
    linear, offset = matrix[0, :, :3].cpu().numpy(), matrix[0, :, 3].tolist()
    return Job(
        Call(lambda volume: vw.affine(volume, linear, offset, boundary="constant"), image[0, 0]),
        Call(lambda image, grid: their_sample(image, grid), image, grid),
    )


def interpolate(
    shape: Shape,
    factor: float,
    mode: str = "trilinear",
    dtype: torch.dtype = torch.float32,
    layout: torch.memory_format = torch.contiguous_format,
) -> Job:
    image = torch.randn(shape, dtype=dtype).contiguous(memory_format=layout).requires_grad_()
    return Job(
        Call(lambda image: vt.interpolate(image, scale_factor=factor, mode=mode), image),
        Call(lambda image: functional.interpolate(image, scale_factor=factor, mode=mode), image),
        tolerance=0.1 if dtype is torch.bfloat16 else 1e-3,  # PyTorch also sums in bfloat16
    )


def registration(shape: Shape) -> Job:
    """The loss of examples/register.py, and its gradient to the velocity."""
    sys.path.append(str(Path(__file__).parent.parent / "examples"))
    import register

    moving, fixed = (
        register.phantom(each, shape[2:]) for each in (register.MOVING, register.FIXED)
    )
    velocity, grid_of = field_for(shape).requires_grad_(), grid_maker(shape)

    def their_warp(image: Tensor, field: Tensor) -> Tensor:
        return their_sample(image, grid_of(field.flip(1)), padding_mode="border")

    return Job(
        Call(lambda velocity: register.loss_of(velocity, moving, fixed, register.warp), velocity),
        Call(lambda velocity: register.loss_of(velocity, moving, fixed, their_warp), velocity),
    )


# ---- Rows -------------------------------------------------------------------------------------


def resize_row(
    title: str, shape: Shape, factor: float, target: float, ordered: bool = False, **how: object
) -> Row:
    build = functools.partial(interpolate, factor=factor, **how)
    row = Row(f"interpolate {title}", shape, build, target, f", by {factor}")
    row.deterministic = row.peer_deterministic = ordered
    return row


def gpu_rows(sizes: Sizes, degrees: float) -> list[Row]:
    lengths = sizes.lengths(160, 192, 224)
    one, few, many = ((1, sizes.count(channels), *lengths) for channels in (1, 3, 16))
    brains = {"one channel": one, "few channels": few, "many channels": many}
    cube, small = sizes.batch(1, 1, 256, 256, 256), sizes.batch(1, 1, 32, 32, 32)
    volumes = sizes.enlarged(2, 32, 64, 64, 64)
    planes = sizes.enlarged(16, 64, 128, 128)
    degrees = sizes.near(degrees, 0.8)
    warp_both = functools.partial(field_warp, to_input=True)
    return [
        *(Row(f"grid_sample forward, {name}", brains[name], grid_sample, 1.4) for name in brains),
        Row("warp to the field", one, field_warp, 2, max_memory_share=0.6),
        Row("warp to both, few channels", few, warp_both, 2.5),
        Row("warp to both, many channels", many, warp_both, 2.5),
        Row("warp deterministic, few channels", few, warp_both, 1.7, deterministic=True),
        Row("warp deterministic, many channels", many, warp_both, 1.7, deterministic=True),
        Row(
            "warp to the matrix",
            cube,
            functools.partial(turned_volume, degrees=degrees),
            8,
            max_bytes=80e6 * math.prod(cube) / 256**3,
        ),
        Row("warp cubic, to the field", one, cubic_warp, 100, peer="torch-interpol"),
        Row(
            "grid_sample 2D, to both",
            sizes.batch(8, 64, 256, 256),
            functools.partial(grid_sample, to_input=True, to_grid=True),
            2,
        ),
        Row("warp forward, a matrix each", sizes.batch(64, 3, 224, 224), turned_pictures, 4),
        resize_row("float32", *volumes, 4),
        resize_row("bfloat16", *volumes, 6, dtype=torch.bfloat16),
        resize_row("channels last", *volumes, 10, layout=torch.channels_last_3d),
        resize_row("deterministic, bfloat16", *volumes, 300, ordered=True, dtype=torch.bfloat16),
        resize_row("bilinear", *planes, 3, mode="bilinear"),
        resize_row("bicubic", *planes, 8, mode="bicubic"),
        Row(
            "small call, vw.affine",
            small,
            functools.partial(small_affine, degrees=degrees),
            max_seconds=25e-6,
        ),
        Row("small call, grid_sample", small, grid_sample, max_seconds=35e-6),
        Row("registration step", one, registration),
    ]


def cpu_rows(sizes: Sizes) -> list[Row]:
    brain = sizes.batch(1, 1, 160, 192, 224)
    to_grid = functools.partial(grid_sample, to_grid=True)
    return [
        Row("grid_sample to the grid", brain, to_grid, 8),
        Row("grid_sample to both", brain, functools.partial(to_grid, to_input=True), 6),
        resize_row("float32", *sizes.enlarged(1, 32, 48, 48, 48), 4),
        Row("registration step", sizes.batch(1, 1, 80, 96, 112), registration),
    ]
