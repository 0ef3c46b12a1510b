"""The whole of transformix, from file to file, beside the real program.

`python bench/transformix.py FOLDER` only writes the job's files there.
"""

import functools
import sys
import tempfile
from pathlib import Path

import numpy as np
import voxwarp as vw
from timing import median_seconds
from whole_command import run_once

CONTROL_SPACING_MM = 10


def as_lines(keys: dict[str, object]) -> str:
    def words(value: object) -> str:
        if isinstance(value, str):
            return f'"{value}"'
        return " ".join(f"{number:.10g}" for number in np.ravel(np.asarray(value)))

    return "".join(f"({name} {words(value)})\n" for name, value in keys.items())


def write_job(folder: Path, size: np.ndarray, extension: str) -> list[str | Path]:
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


def race_in(folder: Path, size: np.ndarray, extension: str, budget: float) -> tuple[float, float]:
    """Our seconds and theirs."""
    flags = write_job(folder, size, extension)
    programs: dict[str, list[str | Path]] = {
        "ours": [Path(vw.__file__).with_name("voxwarp"), "transformix"],
        "theirs": ["sh", "-c", 'exec transformix "$@" >/dev/null', "sh"],
    }
    seconds, results = [], []
    for name, program in programs.items():
        (folder / name).mkdir()
        command = [*program, *flags, "-out", folder / name]
        seconds.append(median_seconds(functools.partial(run_once, *command), budget))
        results.append(np.asarray(vw.read(folder / name / f"result.{extension}").array, int))
    # Truncation may differ by 1, and a few voxels in a million lie on the input's edge.
    if np.mean(np.abs(results[0] - results[1]) > 1) > 1e-5:
        raise SystemExit("the results of the two programs differ")
    return seconds[0], seconds[1]


def race(trim: int, budget: float) -> None:
    size = np.array([150, 170, 190]) - trim
    print(f"| {' x '.join(map(str, size))}, rigid and B-spline, cubic | voxwarp | transformix | |")
    print("|---|---|---|---|")
    for extension in "nii", "nii.gz":
        with tempfile.TemporaryDirectory() as name:
            ours, theirs = race_in(Path(name), size, extension, budget)
        print(
            f"| `.{extension}` in and out | {ours * 1e3:,.0f} ms | {theirs * 1e3:,.0f} ms "
            f"| {theirs / ours:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    print(*write_job(Path(sys.argv[1]).resolve(), np.array([150, 170, 190]), "nii"))
