"""A chain's fields on each device beside the reference's, from Python and from the command.

It needs only NumPy and pytest, so that it runs on any machine with a GPU.
"""

import functools

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose

SPACING = np.array([1.1, 0.9, 1.4])
MIRRORED = np.linalg.qr([[1, 0.3, -0.2], [-0.3, 1, 0.1], [0.2, 0.1, 1]])[0] * [1, 1, -1]
AFFINE = np.array([[1.05, 0.1, 0, 0.4], [-0.08, 0.95, 0.05, -0.3], [0, 0.04, 1.1, 0.2]])
TOLERANCE = 1e-4  # of a length and of a determinant
INVERSE_TOLERANCE = 0.01 * SPACING.min()


@pytest.fixture
def fast_device(fast_device):
    """PoCL takes too long to compile all these, and the command's tests hold it to ITK."""
    if fast_device == "opencl" and not any(d.is_gpu for d in vw.devices() if "opencl" in d.id):
        pytest.skip("this machine has no opencl GPU")
    return fast_device


def about_zero(array, spacing, direction=None):
    direction = np.eye(3) if direction is None else direction
    origin = -direction @ (spacing * (np.array(array.shape[2::-1]) - 1) / 2)
    return vw.Image(
        array, spacing.tolist(), origin.tolist(), direction, layout="zyxc"[: array.ndim]
    )


GRID = about_zero(np.zeros((13, 18, 37), "u1"), SPACING, MIRRORED)
CONTROLS = about_zero(np.random.default_rng(1).uniform(-2, 2, (12, 12, 12, 3)), 8 * SPACING)


@functools.cache
def dense_field():
    grid = about_zero(np.zeros((30, 31, 32), "u1"), 2 * SPACING, MIRRORED.T)
    return vw.compose(vw.Transform.from_bspline(CONTROLS), grid, device="reference")


def chain_of(name, field):
    warp, spline = vw.Transform.from_field(field), vw.Transform.from_bspline(CONTROLS)
    if name == "inverse":
        return vw.Transform.from_chain([warp, AFFINE]).inverse()
    return {"field": [warp, AFFINE], "both": [spline, AFFINE, warp]}[name]


CASES = [
    ("compose", "both", TOLERANCE),
    ("compose", "inverse", INVERSE_TOLERANCE),
    ("jacobian", "field", TOLERANCE),
    ("jacobian", "both", TOLERANCE),
]


@functools.cache
def expected(job, name):
    return getattr(vw, job)(chain_of(name, dense_field()), GRID, device="reference").array


def assert_agrees(found, job, name, tolerance):
    """A linear field's derivative jumps between cells, and on a face rounding picks the side."""
    errors = np.abs(found - expected(job, name))
    assert (errors <= tolerance).mean() >= (0.999 if job == "jacobian" else 1), errors.max()


@pytest.mark.parametrize(("job", "name", "tolerance"), CASES)
def test_python(fast_device, job, name, tolerance):
    chain = chain_of(name, dense_field())
    found = getattr(vw, job)(chain, GRID, device=fast_device).array
    assert_agrees(found, job, name, tolerance)
    tiled = getattr(vw, job)(chain, GRID, device=fast_device, max_device_memory="1M").array
    assert_allclose(tiled, found, rtol=0, atol=tolerance)


@pytest.mark.parametrize("cap", [[], ["--max-memory", "2M"]], ids=["free", "capped"])
@pytest.mark.parametrize(("job", "name", "tolerance"), CASES[1:3])
def test_the_command(voxwarp, tmp_path, fast_device, job, name, tolerance, cap):
    """Under the cap, the field stays in its file."""
    vw.write(tmp_path / "grid.nrrd", GRID)
    vw.write(tmp_path / "field.nrrd", dense_field())
    vw.Transform(AFFINE).write(tmp_path / "affine.tfm")
    chain = "--inverse affine.tfm --inverse field.nrrd"
    if name == "field":
        chain = "-t field.nrrd -t affine.tfm"
    words = f"{job} out.nrrd --like grid.nrrd {chain} --device {fast_device} -v"
    said = voxwarp(*words.split(), *cap, cwd=tmp_path).stderr
    assert f"device  {fast_device}" in said
    assert_agrees(vw.read(tmp_path / "out.nrrd").array, job, name, tolerance)


@pytest.mark.parametrize("job", ["compose", "jacobian"])
def test_landmarks(tmp_path, fast_device, job):
    random = np.random.default_rng(3)
    sources = random.uniform(-20, 20, 27)
    rows = [" ".join(map(str, each)) for each in (sources, sources + random.uniform(-1, 1, 27))]
    (tmp_path / "a.tfm").write_text(
        "#Insight Transform File V1.0\nTransform: ThinPlateSplineKernelTransform_double_3_3\n"
        f"Parameters: {rows[0]}\nFixedParameters: {rows[1]}\n"
    )
    found, wanted = (
        getattr(vw, job)(tmp_path / "a.tfm", GRID, device=device).array
        for device in (fast_device, "reference")
    )
    assert_allclose(found, wanted, rtol=0, atol=TOLERANCE)


def test_points(voxwarp, tmp_path, fast_device):
    points = np.random.default_rng(2).uniform(-12, 12, (500, 3))
    np.save(tmp_path / "in.npy", points)
    vw.write(tmp_path / "field.nrrd", dense_field())
    for device, line in (
        ("reference", "in.npy out.npy -t"),
        (fast_device, "out.npy back.npy --inverse"),
    ):
        voxwarp("points", *line.split(), "field.nrrd", "--device", device, cwd=tmp_path)
    assert_allclose(np.load(tmp_path / "back.npy"), points, rtol=0, atol=INVERSE_TOLERANCE)


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize(("job", "name", "tolerance"), CASES[:3])
def test_a_result_lies_on_the_gpu_of_its_field(library, job, name, tolerance):
    if not any(each.id.startswith("cuda") for each in vw.devices()):
        pytest.skip("this machine has no cuda")
    module, field = pytest.importorskip(library), dense_field()
    place = {"device": "cuda"} if library == "torch" else {}
    there = about_zero(module.asarray(field.array, **place), 2 * SPACING, MIRRORED.T)
    found = getattr(vw, job)(chain_of(name, there), GRID).array
    assert (type(found), found.device) == (type(there.array), there.array.device)
    assert_agrees(found.cpu().numpy() if library == "torch" else found.get(), job, name, tolerance)
