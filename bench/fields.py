"""compose, jacobian and a warp's inverse: calls beside SimpleITK's, and commands beside ANTs'.

The warp follows an affine map, as in a registration. ANTs has no program that inverts a warp.
"""

import functools
import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import places
import tables
import voxwarp as vw
from timing import Contender, median_seconds, timed

TARGET = 10
CELLS = 12  # of the B-spline, along each axis
INVERSE_TOLERANCE = 0.01  # of a voxel
AFFINE = np.array([[1.02, 0.05, -0.02, 1.5], [-0.04, 0.97, 0.03, -2], [0.01, -0.03, 1.01, 0.5]])


@dataclass(frozen=True)
class Row:
    job: str  # "compose", "jacobian" or "inverse"
    warp: str  # "field" or "B-spline"

    @property
    def title(self) -> str:
        return f"{self.job}, {self.warp}"


class Registration:
    """A smooth warp of a few voxels, as control points and as the dense field that they make."""

    def __init__(self, size: tuple[int, ...]) -> None:
        self.size, cell = size, np.array(size) / CELLS
        self.grid = vw.Image(np.broadcast_to(np.uint8(0), size[::-1]))
        vectors = np.random.default_rng(6).uniform(-0.3, 0.3, (*[CELLS + 3] * 3, 3)) * cell
        self.controls = vw.Image(vectors, cell.tolist(), (-0.5 - cell).tolist(), layout="zyxc")
        self.field = vw.compose(vw.Transform.from_bspline(self.controls), self.grid, device="cpu")

    def itk_warp(self, kind: str) -> Any:
        import SimpleITK as sitk

        if kind == "field":
            vectors = sitk.GetImageFromArray(self.field.array.astype("f8"))
            return sitk.DisplacementFieldTransform(vectors)
        images = [sitk.GetImageFromArray(self.controls.array[..., axis]) for axis in range(3)]
        for image in images:
            image.SetSpacing(self.controls.spacing)
            image.SetOrigin(self.controls.origin)
        return sitk.BSplineTransform(images)

    def save(self, folder: Path) -> None:
        vw.write(folder / "grid.nii", self.grid)
        vw.write(folder / "field.nii", self.field)
        vw.Transform(AFFINE).write(folder / "affine.mat")
        controls = self.controls
        fixed = *controls.size, *controls.origin, *controls.spacing, *np.eye(3).ravel()
        (folder / "B-spline.tfm").write_text(
            "#Insight Transform File V1.0\nTransform: BSplineTransform_double_3_3\n"
            f"Parameters: {' '.join(map(str, np.moveaxis(controls.array, -1, 0).ravel()))}\n"
            f"FixedParameters: {' '.join(map(str, fixed))}\n"
        )


def our_call(row: Row, case: Registration, device: str) -> Contender:
    """On CUDA the fields lie on the GPU, if CuPy is there to hold them."""
    on_gpu = device.startswith("cuda") and find_spec("cupy")
    place = places.CUDA if on_gpu else places.Place(np.asarray, Contender, device)
    source = case.field if row.warp == "field" else case.controls
    image = vw.Image(place.asarray(source.array), source.spacing, source.origin, layout="zyxc")
    warp = (vw.Transform.from_field if row.warp == "field" else vw.Transform.from_bspline)(image)
    function = vw.jacobian if row.job == "jacobian" else vw.compose

    def call() -> Any:
        chain = warp.inverse() if row.job == "inverse" else [warp, AFFINE]
        return function(chain, case.grid, device=place.device).array

    return place.contender(call)


def simpleitk(row: Row, case: Registration) -> Contender:
    """It inverts and differentiates only dense fields, so those jobs may first make one."""
    import SimpleITK as sitk

    warp = case.itk_warp(row.warp)
    affine = sitk.AffineTransform(AFFINE[:, :3].ravel(), AFFINE[:, 3])
    chain, dense = sitk.CompositeTransform([affine, warp]), sitk.GetImageFromArray(case.field.array)

    def field_of(transform: Any) -> Any:
        return sitk.TransformToDisplacementField(transform, sitk.sitkVectorFloat32, case.size)

    def invert() -> Any:
        field = dense if row.warp == "field" else field_of(warp)
        return sitk.InvertDisplacementField(field, 50, INVERSE_TOLERANCE, 0, False)

    calls = {
        "compose": lambda: field_of(chain),
        "jacobian": lambda: sitk.DisplacementFieldJacobianDeterminant(field_of(chain)),
        "inverse": invert,
    }
    return Contender(calls[row.job], sitk.GetArrayFromImage)


def file_job(folder: Path, *lines: list[Any]) -> Contender:
    environment = os.environ | {"PYTHONPATH": str(Path(vw.__file__).absolute().parents[1])}

    def run() -> Path:
        for words in lines:
            subprocess.run(
                words, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL
            )
        return folder / "out.nii"

    return Contender(run, lambda path: vw.read(path).array)


def file_of(row: Row) -> str:
    return "field.nii" if row.warp == "field" else "B-spline.tfm"


def our_command(row: Row, folder: Path, device: str) -> Contender:
    verb = "jacobian" if row.job == "jacobian" else "compose"
    chain = "--inverse {}" if row.job == "inverse" else "-t {} -t affine.mat"
    words = f"{verb} out.nii --like grid.nii {chain.format(file_of(row))} --device {device}"
    return file_job(folder, [sys.executable, "-m", "voxwarp", *words.split()])


def ants(row: Row, folder: Path) -> Contender:
    compose = f"antsApplyTransforms -d 3 --float 1 -r grid.nii -t {file_of(row)} -t affine.mat -o"
    if row.job == "compose":
        return file_job(folder, [*compose.split(), "[out.nii,1]"])
    determinant = ["CreateJacobianDeterminantImage", "3", "all.nii", "out.nii"]
    return file_job(folder, [*compose.split(), "[all.nii,1]"], determinant)


def inner(values: np.ndarray) -> np.ndarray:
    """The tools differ at the faces, which an inverse may even leave."""
    return values[tuple(slice(n // 8, -n // 8) for n in values.shape[:3])]


def beside(
    row: Row, ours: Contender, name: str, peer: Callable[[], Contender] | None, budget: float
) -> tuple[float, float | None]:
    """Our seconds and the peer's. A peer differentiates and inverts only a warp's samples."""
    expected = inner(ours.to_numpy(ours.run()))
    seconds = median_seconds(ours.run, budget)
    if not peer:
        return seconds, None
    tool = peer()
    first, result = timed(tool.run)
    error = np.abs(inner(tool.to_numpy(result)) - expected).max()
    if not error <= (1e-3 if row.job == "compose" else 0.05):
        raise SystemExit(f"{row.title}: {name} disagrees by {error:.3g}")
    return seconds, first if first > 3 * budget else median_seconds(tool.run, budget)


def cells(ours: float, theirs: float | None) -> list[str]:
    beaten = [tables.figure(theirs * 1e3), tables.times(theirs / ours)] if theirs else ["", ""]
    return [tables.figure(ours * 1e3), *beaten]


def table(edge: int, seed: int | None, device: str, only: str, budget: float) -> None:
    draws = random.Random(seed)
    size = tuple(edge if seed is None else round(edge * draws.uniform(0.8, 1.2)) for _ in "xyz")
    case = Registration(size)
    print(f"{' x '.join(map(str, size))} on {device}, in ms. The target is {TARGET} times.\n")
    print(tables.heading("Job", "Call", "SimpleITK", "Speed-up", "Command", "ANTs", "Speed-up"))
    pairs = itertools.product(("compose", "jacobian", "inverse"), ("field", "B-spline"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case.save(folder)
        for row in [row for row in itertools.starmap(Row, pairs) if re.search(only, row.title)]:
            has_ants = row.job != "inverse" and shutil.which("CreateJacobianDeterminantImage")
            by_itk = functools.partial(simpleitk, row, case) if find_spec("SimpleITK") else None
            by_ants = functools.partial(ants, row, folder) if has_ants else None
            calls = beside(row, our_call(row, case, device), "SimpleITK", by_itk, budget)
            commands = beside(row, our_command(row, folder, device), "ANTs", by_ants, budget)
            print(tables.row(row.title, *cells(*calls), *cells(*commands)), flush=True)
