"""Registers two phantoms with a diffeomorphic field: python register.py [PICTURE.png] [EDGE]

The unknown is a stationary velocity field. Its flow is a smooth and invertible warp, which scaling
and squaring finds by warping a field with itself. Adam follows the gradient through all of that.
"""

import sys
from collections.abc import Callable, Sequence

import numpy as np
import torch
import voxwarp.torch as vt
from torch import Tensor

SQUARINGS, STEPS = 6, 60
SMOOTHNESS = 0.01  # the weight of the velocity's roughness in the loss
KNOT_SPACING = 4  # the voxels between the velocity's samples

# Ellipsoids, as a value to add, a centre and radii, in a volume that spans -1 to 1.
MOVING = [
    (0.5, (0, 0, 0), (0.7, 0.7, 0.7)),
    (0.5, (0, -0.2, -0.25), (0.25, 0.2, 0.2)),
    (-0.4, (0, 0.2, 0.25), (0.25, 0.22, 0.22)),
]
FIXED = [
    (0.5, (0, 0, 0), (0.6, 0.85, 0.62)),
    (0.5, (0, -0.35, -0.1), (0.2, 0.15, 0.3)),
    (-0.4, (0, 0.3, 0.15), (0.3, 0.36, 0.15)),
]

Warp = Callable[[Tensor, Tensor], Tensor]


def phantom(ellipsoids: list, shape: Sequence[int]) -> Tensor:
    axes = [torch.linspace(-1, 1, length) for length in shape]
    points, image = torch.stack(torch.meshgrid(axes, indexing="ij"), -1), torch.zeros(shape)
    for value, centre, radii in ellipsoids:
        distance = ((points - torch.tensor(centre)) / torch.tensor(radii)).norm(dim=-1)
        image += value * torch.sigmoid(40 * min(radii) * (1 - distance))
    return image[None, None]


def warp(image: Tensor, field: Tensor) -> Tensor:
    """Each voxel takes the value that lies `field` voxels away from it."""
    return vt.warp(image, field=field, boundary="clamp")


def flow(velocity: Tensor, warp: Warp) -> Tensor:
    """Scaling and squaring: a step too short to fold, which is composed with itself over again."""
    field = velocity / 2**SQUARINGS
    for _ in range(SQUARINGS):
        field = field + warp(field, field)
    return field


def loss_of(velocity: Tensor, moving: Tensor, fixed: Tensor, warp: Warp) -> Tensor:
    mismatch = torch.nn.functional.mse_loss(warp(moving, flow(velocity, warp)), fixed)
    roughness = sum(velocity.diff(dim=axis).square().mean() for axis in (2, 3, 4))
    return mismatch + SMOOTHNESS * roughness


def register(moving: Tensor, fixed: Tensor) -> tuple[Tensor, list[float]]:
    """The field that takes `moving` to `fixed`, and the loss at each step."""
    shape = fixed.shape[2:]
    knots = fixed.new_zeros(1, 3, *(length // KNOT_SPACING for length in shape), requires_grad=True)
    optimizer, losses = torch.optim.Adam([knots], lr=max(shape) / 300), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        velocity = vt.interpolate(knots, shape, mode="trilinear")
        loss = loss_of(velocity, moving, fixed, warp)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return flow(velocity.detach(), warp), losses


def jacobian_determinant(field: Tensor) -> Tensor:
    """How much the warp enlarges each voxel. It is negative where the warp folds."""
    derivatives = torch.stack(torch.gradient(field[0], dim=(1, 2, 3)), -1).movedim(0, -2)
    return torch.det(torch.eye(3, device=field.device) + derivatives)


def draw(path: str, moving: Tensor, fixed: Tensor, field: Tensor, losses: list[float]) -> None:
    from matplotlib.figure import Figure

    def middle(volume: Tensor) -> np.ndarray:
        return volume[0, :, volume.shape[2] // 2].numpy(force=True)

    figure = Figure((13, 3.4), layout="constrained")
    before, after, mesh, curve = figure.subplots(1, 4)
    for axes, image in (before, moving), (after, warp(moving, field)):
        axes.imshow(middle(image)[0], cmap="gray", vmin=0, vmax=1)
        axes.contour(middle(fixed)[0], [0.3, 0.75], colors="orange", linewidths=1)
    y, x = np.indices(fixed.shape[3:]) + middle(field)[1:]
    every = len(y) // 24 + 1
    mesh.plot(x[:, ::every], y[:, ::every], x[::every].T, y[::every].T, color="C0", linewidth=0.6)
    curve.plot(losses)
    before.set(title="Before, with the target's outline", xticks=[], yticks=[])
    after.set(title="After", xticks=[], yticks=[])
    mesh.set(title="The warp", xticks=[], yticks=[], aspect="equal")
    mesh.invert_yaxis()
    curve.set(title="Loss", xlabel="step", ylim=0)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    picture = sys.argv[1] if len(sys.argv) > 1 else "register.png"
    edge = int(sys.argv[2]) if len(sys.argv) > 2 else 40
    device = "cuda" if torch.cuda.is_available() else "cpu"
    moving, fixed = (phantom(each, (edge,) * 3).to(device) for each in (MOVING, FIXED))
    field, losses = register(moving, fixed)
    determinant = jacobian_determinant(field)
    print(f"The loss fell from {losses[0]:.2g} to {losses[-1]:.2g}.")
    print(f"The Jacobian's determinant is {determinant.min():.2f} to {determinant.max():.2f}.")
    draw(picture, moving, fixed, field, losses)
