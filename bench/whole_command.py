"""The main job from file to file, beside the same steps in SimpleITK."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import voxwarp as vw
from command import VOXWARP

WITH_SIMPLEITK = """
import sys, SimpleITK as sitk
source, target, interp = sys.argv[1:]
ct = sitk.ReadImage(source)
size = [int(n * s + 0.5) for n, s in zip(ct.GetSize(), ct.GetSpacing())]
origin = [((n - 1) * s - (m - 1)) / 2 for n, s, m in zip(ct.GetSize(), ct.GetSpacing(), size)]
kernel = sitk.sitkLinear if interp == "linear" else sitk.sitkBSpline
sitk.WriteImage(sitk.Resample(ct, size, sitk.Transform(), kernel, origin), target)
"""


def noisy_ct(shape: tuple[int, ...] = (300, 512, 512)) -> vw.Image:
    """A cylinder of water in air."""
    y, x = np.ogrid[-256 : 256 : shape[1] * 1j, -256 : 256 : shape[2] * 1j]
    voxels = np.random.default_rng(0).standard_normal(shape, np.float32)
    voxels = voxels * 25 + np.where(x * x + y * y < 200**2, 0, -1000).astype("f4")
    return vw.Image(voxels.astype("i2"), (0.8, 0.8, 2.5), unit="mm")


def run_once(*command: str | Path) -> tuple[float, float]:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds, and the peak resident memory in MB, of the median among three runs."""
    return sorted(run_once(*command) for _ in range(3))[1]


def race(source: Path, interp: str) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Our seconds and MB, SimpleITK's, and the size of our file over that of its."""
    ours, theirs = source.with_name("ours.nii.gz"), source.with_name("theirs.nii.gz")
    return (
        measure(*VOXWARP, "resample", source, ours, "--spacing", "1", "--interp", interp),
        measure(sys.executable, "-c", WITH_SIMPLEITK, source, theirs, interp),
        ours.stat().st_size / theirs.stat().st_size,
    )


def main() -> None:
    """A child's peak memory starts at its parent's, so this process stays small."""
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "ct.nii.gz")
        if os.fork() == 0:
            vw.write(source, noisy_ct())
            os._exit(0)
        os.wait()
        for interp in ("linear", "cubic"):
            voxwarp, peer, size = race(source, interp)
            print(
                f"{interp:8} {voxwarp[0]:.2f} s, {voxwarp[1]:.0f} MB; SimpleITK {peer[0]:.1f} s, "
                f"{peer[1]:.0f} MB; {peer[0] / voxwarp[0]:.1f}x as fast, in a file "
                f"{size:.2f}x as large",
                flush=True,
            )


if __name__ == "__main__":
    main()
