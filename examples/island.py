"""Particles drift round an island in a current: python island.py [PICTURE.png]

As in an ocean model's output, the velocity is known in the water alone, and land holds a marker.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import voxwarp as vw

LAND, CELL_KM, RADIUS_KM = -9999.0, 0.5, 8.0

# The flow past a round island, in km/h, with an eddy that circles it.
x, y = np.meshgrid(np.arange(-40, 40, CELL_KM) + 0.25, np.arange(-20, 20, CELL_KM) + 0.25)
z = x + 1j * y
flow = np.conj(1 - (RADIUS_KM / z) ** 2 + 3j / z)
is_land = abs(z) < RADIUS_KM
velocity = np.stack([flow.real, flow.imag], axis=-1)
velocity[is_land] = LAND

image = vw.Image(velocity, spacing=CELL_KM, origin=(x[0, 0], y[0, 0]), layout="yxc")
# It gives 0 off the map, and NaN on land: a land cell has at least 0.25 of the weight within it.
current = vw.Sampler(image, interp="cubic", nodata=LAND, min_weight=0.76)

hours = 0.1
tracks = [np.column_stack([np.full(40, -38.0), np.linspace(-18, 14, 40)])]
for _ in range(700):
    here = tracks[-1]
    halfway = current(here + hours / 2 * current(here))  # the midpoint rule
    there = here + hours * halfway
    beached = np.isnan(halfway + current(there))  # a particle that meets the shore stays there
    tracks.append(np.where(beached, here, there))
paths = np.stack(tracks)

figure, axes = plt.subplots(figsize=(9, 4.2), layout="constrained")
speed = np.ma.masked_array(abs(flow), is_land)
water = axes.pcolormesh(x, y, speed, cmap=plt.get_cmap("Blues").with_extremes(bad="tan"))
axes.plot(paths[..., 0], paths[..., 1], color="black", linewidth=0.4)
axes.plot(paths[::100, :, 0], paths[::100, :, 1], ".", color="orangered", markersize=4)
axes.set(title="Drifters, with a dot every ten hours", xlabel="km", ylabel="km", aspect="equal")
figure.colorbar(water, label="current, km/h")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "island.png", dpi=120)
