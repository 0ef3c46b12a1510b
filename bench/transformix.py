"""The whole of transformix, from file to file, beside the real program.

`python bench/transformix.py FOLDER` only writes the job's files there.
"""

import functools
import sys
import tempfile
from pathlib import Path

import numpy as np
import tables
import voxwarp as vw
from command import VOXWARP
from timing import median_seconds
from whole_command import run_once

Words = list[str | Path]

CONTROL_SPACING_MM = 10
EXECUTABLE = Path(vw.__file__).parents[2] / "bin" / "voxwarp"  # if the package is a build's
REAL: Words = ["sh", "-c", 'exec transformix "$@" >/dev/null', "sh"]


def as_lines(keys: dict[str, object]) -> str:
    def words(value: object) -> str:
        if isinstance(value, str):
            return f'"{value}"'
        return " ".join(f"{number:.10g}" for number in np.ravel(np.asarray(value)))

    return "".join(f"({name} {words(value)})\n" for name, value in keys.items())


def write_job(folder: Path, size: np.ndarray, extension: str) -> Words:
    """A head of 1 mm voxels, and a rigid stage with a B-spline after it. Returns the flags."""
    rng = np.random.default_rng(0)
    z, y, x = np.ogrid[tuple(slice(-1, 1, count * 1j) for count in size[::-1])]
    head = (x * x + y * y + z * z < 0.8) * (600 + 300 * np.sin(20 * x) * np.cos(17 * y + 13 * z))
    voxels = head + np.abs(rng.normal(0, 20, head.shape))
    vw.write(folder / f"moving.{extension}", vw.Image(voxels.astype("i2"), (1, 1, 1), unit="mm"))

    points = size // CONTROL_SPACING_MM + 4
    common: dict[str, object] = {
        "FixedImageDimension": 3,
        "MovingImageDimension": 3,
        "Size": size,
        "Spacing": [1, 1, 1],
        "Origin": [0, 0, 0],
        "FinalBSplineInterpolationOrder": 3,
        "ResultImagePixelType": "short",
        "ResultImageFormat": extension,
    }
    rigid: dict[str, object] = {
        "Transform": "EulerTransform",
        "NumberOfParameters": 6,
        "TransformParameters": [0.08, -0.05, 0.11, 2.5, -3.1, 1.7],
        "CenterOfRotationPoint": size / 2,
    }
    spline: dict[str, object] = {
        "Transform": "BSplineTransform",
        "NumberOfParameters": 3 * points.prod(),
        "TransformParameters": rng.normal(0, 2, 3 * points.prod()),
        "InitialTransformParametersFileName": str(folder / "TransformParameters.0.txt"),
        "GridSize": points,
        "GridSpacing": [CONTROL_SPACING_MM] * 3,
        "GridOrigin": (size - (points - 1) * CONTROL_SPACING_MM) / 2,
    }
    for stage, keys in enumerate((rigid, spline)):
        (folder / f"TransformParameters.{stage}.txt").write_text(as_lines(keys | common))
    return ["-in", folder / f"moving.{extension}", "-tp", folder / "TransformParameters.1.txt"]


def measure(program: Words, flags: Words, out: Path, budget: float) -> tuple[float, np.ndarray]:
    """The seconds, and the result."""
    out.mkdir()
    seconds = median_seconds(functools.partial(run_once, *program, *flags, "-out", out), budget)
    return seconds, np.asarray(vw.read(next(out.glob("result.*"))).array, int)


def race(trim: int, budget: float) -> None:
    size = np.array([150, 170, 190]) - trim
    ours: dict[str, Words] = {"Installed by pip": [*VOXWARP, "transformix"]}
    if EXECUTABLE.exists():
        ours["Plain executable"] = [EXECUTABLE, "transformix"]
    print(f"{' x '.join(map(str, size))} int16, rigid and B-spline, cubic\n")
    print(tables.heading("Files", "Command", "voxwarp", "transformix", "Speed-up"))
    for extension in "nii", "nii.gz":
        with tempfile.TemporaryDirectory() as folder:
            flags = write_job(Path(folder), size, extension)
            theirs, expected = measure(REAL, flags, Path(folder, "real"), budget)
            for name, program in ours.items():
                seconds, result = measure(program, flags, Path(folder, name), budget)
                # Truncation may differ by 1, and a few voxels in a million lie on an edge.
                if np.mean(np.abs(result - expected) > 1) > 1e-5:
                    raise SystemExit("the results of the two programs differ")
                taken = [tables.figure(each * 1e3) for each in (seconds, theirs)]
                print(
                    tables.row(f"`.{extension}`", name, *taken, tables.times(theirs / seconds)),
                    flush=True,
                )


if __name__ == "__main__":
    print(*write_job(Path(sys.argv[1]).resolve(), np.array([150, 170, 190]), "nii"))
