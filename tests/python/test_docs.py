"""The examples in the manual run, as do the Python ones in examples/."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import voxwarp as vw
from manual import PAGES, ROOT, blocks, command_lines, pages_with, write_inputs

# The other machine is this one, and the check is a short one, since the engine's tests run it all.
SHELL_START = """set -euo pipefail
ssh() { sh -c "$2"; }
voxwarp() { [ "$1" != check ] || set -- "$@" --jobs 3; command voxwarp "$@"; }
"""

# What the fragments of C take as given.
C_PROGRAM = """#include <stdio.h>
#include <voxwarp/batch.h>
#include <voxwarp/elastix.h>
#include <voxwarp/fields.h>
#include <voxwarp/io.h>
#include <voxwarp/threads.h>
static short voxels[8] = {5, 5, 5, 5, 5, 5, 5, 5};
static float vectors[8 * 3], floats[8], results[8];
static const double rows[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
static vw_error err;
static vw_image view(vw_grid grid, float *data, int components)
{
    const vw_image_info info = {.grid = grid, .type = VW_FLOAT32, .components = components};
    return (vw_image){info, vw_buffer_packed(data, &info)};
}
int main(void)
{
    const vw_grid grid = vw_grid_of_size(3, (int64_t[]){2, 2, 2});
    for (int i = 0; i < 8; i++)
        floats[i] = voxels[i];
    const vw_image image = view(grid, floats, 1), warp = view(grid, vectors, 3);
    const vw_image iso = view(grid, results, 1), coefficients = iso;
    EXAMPLES
    printf("%.3f", results[7]);
}
"""


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples(page, inputs):
    if page == "docs/torch.md":
        pytest.importorskip("torch")
    if page == "docs/training.md":
        pytest.importorskip("batchgeneratorsv2")
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", list(filter(command_lines, PAGES)))
def test_shell_examples(page, inputs, build_dir, with_python, request):
    script = "\n".join(command_lines(page))
    if "--scheduler" in script:
        address = request.getfixturevalue("client").scheduler.address
        script = re.sub(r"--scheduler[ =]\S+", f"--scheduler {address}", script)
    if "ffmpeg" in script:
        Path("ffmpeg").symlink_to(imageio_ffmpeg.get_ffmpeg_exe())
        script = f"ffmpeg -f lavfi -i color=size=1920x1080 -frames:v 1 clip.mp4\n{script}"
    path = os.pathsep.join([str(build_dir / "bin"), os.getcwd(), os.environ["PATH"]])
    shell = subprocess.run(
        ["bash", "-xc", SHELL_START + script],
        env=os.environ | with_python | {"PATH": path, "VOXWARP_DEVICE": "cpu"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert shell.returncode == 0, shell.stderr


@pytest.mark.parametrize("page", pages_with("c"))
def test_c_examples(page, build_dir, tmp_path, on_the_cpu):
    program, library = tmp_path / "example", build_dir / "lib"
    compiler = [
        "cc",
        "-std=c17",
        "-Wall",
        "-Werror",
        "-Wno-unused",
        f"-I{ROOT}/include",
        "-xc",
        "-",
    ]
    compiler += [f"-L{library}", f"-Wl,-rpath,{library}", "-lvoxwarp-io", "-lvoxwarp"]
    source = C_PROGRAM.replace("EXAMPLES", "".join(blocks(page, "c")))
    subprocess.run([*compiler, "-o", program], input=source, text=True, check=True)
    assert subprocess.check_output(program, stderr=subprocess.STDOUT) == b"5.000"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("page", pages_with("cuda"))
def test_cuda_examples_compile(page, build_dir, tmp_path):
    """The last paragraph of each is the host's."""
    given = "void *device_pointer, int nx, int ny, int nz, float3 *points, float *found"
    for block in blocks(page, "cuda"):
        kernel, _, launch = block.rpartition("\n\n")
        (tmp_path / "example.cu").write_text(f"{kernel}\nvoid launch({given}) {{ {launch} }}")
        nvcc = ["nvcc", "-Werror=all-warnings", "-arch=compute_75", f"-I{build_dir}/include"]
        subprocess.run([*nvcc, "-c", "example.cu"], cwd=tmp_path, check=True)


def test_the_files_that_the_architecture_names_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = "cli", "include", "itk", "python", "src", "tests"
    files = [str(path) for folder in folders for path in (ROOT / folder).rglob("*.*")]
    names = re.findall(r"`([\w/]+\.(?:c|h|cl|py|txt))`", page)
    assert names
    assert [name for name in names if not any(f.endswith(f"/{name}") for f in files)] == []


def test_particles_pass_the_island_and_never_enter_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["island.py", str(tmp_path / "island.png")])
    found = runpy.run_path(str(ROOT / "examples/island.py"))
    paths, radius = found["paths"], found["RADIUS_KM"]
    assert (vw.sample(found["image"], paths, interp="nearest") != found["LAND"]).all()
    assert np.hypot(paths[..., 0], paths[..., 1]).min() < radius + found["CELL_KM"]
    assert (paths[-1, :, 0] > radius).mean() > 0.9  # the rest met it head on
    assert (tmp_path / "island.png").read_bytes().startswith(b"\x89PNG")


def test_the_augmented_labels_stay_on_their_image(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["augment.py", str(tmp_path / "augment.png")])
    found = runpy.run_path(str(ROOT / "examples/augment.py"))
    for image, labels in zip(found["images"][:, 0], found["label_maps"], strict=True):
        for label, (_, _, brightness) in enumerate(found["ELLIPSOIDS"], 1):
            assert image[labels == label].median() == pytest.approx(brightness, abs=0.01)
    assert (tmp_path / "augment.png").read_bytes().startswith(b"\x89PNG")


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
