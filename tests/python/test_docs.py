"""The Python examples in the manual and in examples/ run."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/drop-ins.md", "docs/dask.md"]
)
def test_examples(page, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    if any("voxwarp.sitk" in each for each in examples):
        pytest.importorskip("SimpleITK")
    if any("voxwarp.dask" in each for each in examples):
        pytest.importorskip("dask.array")
        pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)
    vw.write("ct.nii.gz", vw.Image(np.ones((10, 20, 20), "i2"), (0.8, 0.8, 2.5), unit="mm"))
    exec("\n".join(examples), {})


def test_particles_pass_the_island_and_never_enter_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["island.py", str(tmp_path / "island.png")])
    found = runpy.run_path(str(ROOT / "examples/island.py"))
    paths, radius = found["paths"], found["RADIUS_KM"]
    assert (vw.sample(found["image"], paths, interp="nearest") != found["LAND"]).all()
    assert np.hypot(paths[..., 0], paths[..., 1]).min() < radius + found["CELL_KM"]
    assert (paths[-1, :, 0] > radius).mean() > 0.9  # the rest met it head on
    assert (tmp_path / "island.png").read_bytes().startswith(b"\x89PNG")


def test_the_light_sheet_cells_come_out_round_and_in_place(build_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PYTHONPATH", str(build_dir / "python"))
    monkeypatch.setattr(sys, "argv", ["lightsheet.py", str(tmp_path)])
    found = runpy.run_path(str(ROOT / "examples/lightsheet.py"))
    image = vw.read(found["store"])
    assert image.unit == "um"
    directions = np.random.default_rng(0).normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for *centre, radius in found["CELLS"]:
        assert vw.sample(image, centre + radius * directions).min() > 250  # of 410
        assert vw.sample(image, centre + (radius - 0.9) * directions).max() < 40
    assert (tmp_path / "lightsheet.png").read_bytes().startswith(b"\x89PNG")
