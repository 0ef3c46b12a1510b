"""Times a job that runs one kernel, named as in tests/engine/check_kernel.c."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import places
import voxwarp as vw
from timing import median_seconds

TURN = np.array([[0.94, -0.32, 0.11], [0.34, 0.89, -0.3], [0, 0.32, 0.95]])


def jobs(place: places.Place, edge: int) -> dict[str, Callable[[], Any]]:
    random, on = np.random.default_rng(0), {"device": place.device}
    host = random.random((edge,) * 3, "f4")
    cube, larger = place.asarray(host), (edge * 5 // 4,) * 3
    holed = place.asarray(np.where(host < 0.1, np.nan, host))
    labels = place.asarray((host * 5).astype("u1"))
    scores = place.asarray(host.reshape(8, -1, edge, edge))
    rgba = vw.Image(place.asarray(host.view("u1").reshape(-1, edge, 4)), layout="yxc")
    points = place.asarray(random.random((edge**3 // 8, 3), "f4") * (edge - 1))
    nodes = [np.linspace(0, edge**0.5, edge) ** 2] * 3
    field = vw.Transform.from_field(vw.Image(random.random((9, 9, 9, 3)), edge / 8, layout="zyxc"))

    vectors = vw.Image(place.asarray(random.random((edge,) * 3 + (3,), "f4")), layout="zyxc")
    grid = {"like": vw.Image(cube)}

    def turn(array: Any, interp: str, **options: Any) -> Callable[[], Any]:
        return lambda: vw.affine(array, TURN, 0.3, interp=interp, **on, **options)

    def resize(array: Any, interp: str) -> Callable[[], Any]:
        return lambda: vw.resize(array, larger, interp=interp, **on)

    def recolour(**options: Any) -> Callable[[], Any]:
        return lambda: vw.resample(rgba, scale=1.25, **on, **options)

    return {
        "argmax": lambda: vw.resize_argmax(scores, larger, **on),
        "compose": lambda: vw.resample(vw.Image(cube), transform=[field, field], **on),
        "convolve": resize(cube, "lanczos"),
        "derivatives": lambda: vw.sample(cube, points, gradient=True, **on),
        "evaluate": lambda: vw.compose(field.inverse(), **grid, **on),
        "extrapolate": turn(cube, "linear", extrapolate=True),
        "gather": turn(cube, "linear"),
        "gaussian_fused": lambda: vw.gaussian(cube, 2, **on),
        "general": turn(cube, "lanczos"),
        "gradient": lambda: vw.gradient(cube, **on),
        "jacobian": lambda: vw.jacobian(field, **grid, **on),
        "locate": lambda: vw.sample(cube, points, nodes, gradient=True, **on),
        "mask": turn(holed, "linear", nodata=np.nan),
        "mean": lambda: vw.mean(cube, 15, **on),
        "nearest": turn(cube, "nearest"),
        "normalize": turn(holed, "cubic", nodata=np.nan),
        "pack": turn(labels, "label", nodata=0),
        "points": lambda: vw.sample(cube, points, **on),
        "prefilter": lambda: vw.spline_coefficients(cube, **on),
        "premultiply": recolour(interp="linear", alpha=True),
        "quantity": lambda: vw.compose(field, **grid, **on),
        "reorient": lambda: vw.resample(vectors, transform=field, vectors=True, **on),
        "separable": resize(cube, "linear"),
        "shrink": lambda: vw.shrink(cube, 2, **on),
        "vote": turn(labels, "label"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("device", choices=["cpu", "cuda", "opencl"])
    parser.add_argument("--edge", type=int, default=192, help="of the cube, a multiple of 8")
    options = parser.parse_args()
    place = getattr(places, options.device.upper())
    job = jobs(place, options.edge).get(options.name)
    if job is None:
        parser.error(f"no job is timed for {options.name}")
    contender = place.contender(job)
    contender.run()
    print(f"{options.name} on {options.device}: {median_seconds(contender.run, 1) * 1e3:.3g} ms")


if __name__ == "__main__":
    main()
