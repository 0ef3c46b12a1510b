"""Augments a phantom and its labels with RandomWarp, and draws the middle slices.

python examples/augment.py augment.png
"""

import sys

import matplotlib.pyplot as plt
import torch
import voxwarp.torch as vt

# Each ellipsoid's centre, radii and brightness. The volume spans -1 to 1.
ELLIPSOIDS = [
    ((0, 0, 0), (0.7, 0.72, 0.58), 0.4),
    ((0, -0.12, -0.24), (0.4, 0.36, 0.16), 0.1),
    ((0, -0.2, 0.24), (0.3, 0.2, 0.13), 0.65),
    ((0, 0.42, 0.1), (0.2, 0.13, 0.22), 0.9),
]
LENGTH, DRAWS = 96, 4

points = torch.stack(torch.meshgrid(*[torch.linspace(-1, 1, LENGTH)] * 3, indexing="ij"), -1)
image, labels = torch.zeros(LENGTH, LENGTH, LENGTH), torch.zeros((LENGTH,) * 3, dtype=torch.uint8)
for label, (centre, radii, brightness) in enumerate(ELLIPSOIDS, 1):
    inside = ((points - torch.tensor(centre)) / torch.tensor(radii)).norm(dim=-1) < 1
    image[inside], labels[inside] = brightness, label
image[:, ::12] += 0.15  # a lattice shows how the field bends
image[:, :, ::12] += 0.15

torch.manual_seed(0)
augment = vt.RandomWarp(image.shape, rotate=(30, 10, 10), scale=(0.8, 1.2), elastic=10)
images, label_maps = augment(image.expand(DRAWS, 1, -1, -1, -1), labels.expand(DRAWS, -1, -1, -1))

figure, panels = plt.subplots(2, DRAWS + 1, figsize=(7, 3.05), layout="constrained")
for i, pair in enumerate([(image, labels), *zip(images[:, 0], label_maps, strict=True)]):
    pixels, regions = (each[LENGTH // 2].numpy() for each in pair)
    panels[0, i].imshow(pixels, "gray", vmin=0, vmax=1)
    panels[1, i].imshow(regions, "viridis", vmin=0, vmax=4, interpolation="nearest")
    panels[0, i].set_title(f"Draw {i}" if i else "Input", size=10)
for panel in panels.flat:
    panel.set_axis_off()
figure.savefig(sys.argv[1], dpi=100)
