"""Deskews and rotates a light-sheet stack in one interpolation: python lightsheet.py [FOLDER]

The stage moves along the coverslip, and the sheet meets that at an angle, so the stack is sheared.
Writes stack.tif, cells.ome.zarr and lightsheet.png.
"""

import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import voxwarp as vw

PIXEL_UM, STEP_UM, ANGLE = 0.15, 0.4, np.radians(31.5)
folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
tiff, store = folder / "stack.tif", folder / "cells.ome.zarr"

# What the camera sees of five round cells. Each is x, y, z and a radius, in um.
CELLS = [(7, 22, 4, 3), (15, 29, 6, 4.5), (8, 38, 9, 2.5), (13, 46, 4.5, 3.5), (6, 53, 7, 2)]
page, row, column = np.ogrid[:150, :160, :144]
x, z = column * PIXEL_UM, row * PIXEL_UM * np.sin(ANGLE)
y = row * PIXEL_UM * np.cos(ANGLE) + page * STEP_UM
gaps = [np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2) - r for a, b, c, r in CELLS]
light = 10 + sum(400 * np.exp(-((gap / 0.3) ** 2)) for gap in gaps)
counts = np.random.default_rng(0).poisson(light).astype("uint16")
vw.write(tiff, vw.Image(counts, (PIXEL_UM, PIXEL_UM, STEP_UM), unit="um"))

# Deskewing puts each page where it was taken, and the turn then lays the coverslip flat.
cos, sin = np.cos(ANGLE), np.sin(ANGLE)
deskew = np.array([[1, 0, 0], [0, 1, cos], [0, 0, -sin]])
turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
stack_from_sample = np.column_stack([np.linalg.inv(turn @ deskew), np.zeros(3)])

# The command streams, so this line also serves a stack that is larger than memory.
matrix = ",".join(map(str, stack_from_sample.ravel()))
flags = f"--matrix={matrix} --spacing {PIXEL_UM} --fit --interp cubic --levels 3 --max-memory 512M"
subprocess.run(
    [sys.executable, "-m", "voxwarp", "resample", tiff, store, *flags.split()], check=True
)

figure, panels = plt.subplots(3, figsize=(8, 6.2), layout="constrained", height_ratios=[2, 1, 1])
views = [("The TIFF stack", tiff), ("OME-Zarr, level 0", store), ("Level 2", store / "2")]
for axes, (title, path) in zip(panels, views, strict=True):
    image = vw.read(path)
    first = np.subtract(image.origin, np.divide(image.spacing, 2))
    edges = np.column_stack([first, first + np.multiply(image.size, image.spacing)])
    side, extent = image.array.max(axis=2), edges[1:]
    if path == tiff:  # with its pages from left to right
        side, extent = side.T, extent[::-1]
    axes.imshow(side, "magma", origin="lower", extent=extent.ravel(), interpolation="nearest")
    axes.set(title=f"{title}, from the side", xlabel="µm", ylabel="µm")
figure.savefig(folder / "lightsheet.png", dpi=120)
