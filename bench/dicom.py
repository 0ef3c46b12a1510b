"""Reading a CT series beside SimpleITK, from the page cache. Finding its files counts too."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import voxwarp as vw
from timing import median_seconds

WITH_SIMPLEITK = """
import sys, SimpleITK as sitk
names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1])
sitk.WriteImage(sitk.ReadImage(names), sys.argv[2])
"""


def write_series(folder: Path, slices: int, edge: int, bits: int) -> None:
    """Each file has a scanner's header, of 258 elements."""
    import pydicom

    made = pydicom.dcmread(Path(pydicom.__file__).parent / "data/test_files/CT_small.dcm")
    made.preamble, rng = None, np.random.default_rng(0)
    folder.mkdir()
    for z in range(slices):
        made.set_pixel_data(rng.integers(0, 2048, (edge, edge), "i2"), "MONOCHROME2", bits)
        made.ImagePositionPatient, made.InstanceNumber = [-100, -100, 1.25 * z], z + 1
        made.save_as(folder / f"{z}.dcm", enforce_file_format=True)


def race(trim: int, budget: float) -> None:
    import SimpleITK as sitk

    def with_simpleitk(folder: Path) -> sitk.Image:
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))

    def report(title: str, ours: float, theirs: float) -> None:
        print(f"{title:28}{ours * 1e3:9.0f}{theirs / ours:9.1f}x   {theirs * 1e3:.0f}", flush=True)

    def command(*words: str | Path) -> float:
        def run() -> None:
            subprocess.run([sys.executable, *words], check=True)
            Path(words[-1]).unlink()  # voxwarp would flush a file that replaces another

        return median_seconds(run, budget)

    slices, edge = 500 - trim, 512 - trim
    print(f"{slices} slices of {edge} x {edge}\n{'':28}{'ms':>9}{'speed-up':>10}   SimpleITK, ms")
    for bits in 12, 16:
        with tempfile.TemporaryDirectory() as name:
            folder, out = Path(name, "series"), Path(name, "out.nrrd")
            write_series(folder, slices, edge, bits)
            values = vw.read(folder).array
            if not np.array_equal(values, sitk.GetArrayFromImage(with_simpleitk(folder))):
                raise SystemExit("SimpleITK reads other values")
            readers = (functools.partial(read, folder) for read in (vw.read, with_simpleitk))
            report(
                f"read, {bits} bits as {values.dtype}",
                *(median_seconds(each, budget) for each in readers),
            )
            ours = command("-m", "voxwarp", "convert", folder, out)
            report("convert to NRRD", ours, command("-c", WITH_SIMPLEITK, folder, out))
