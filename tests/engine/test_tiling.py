"""Every operation on host data gives the same under a cap far below what it would take."""

import re

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose

RANDOM = np.random.default_rng(0)
VOLUME = RANDOM.uniform(0, 1, (130, 120, 140)).astype("float32")
SCORES = np.stack([VOLUME, 1 - VOLUME, VOLUME[::-1]])
VALID = RANDOM.uniform(0, 1, VOLUME.shape) > 0.2
LABELS = (VOLUME * 5).astype("int32")
TURN = np.linalg.qr(np.eye(3) + RANDOM.uniform(-0.3, 0.3, (3, 3)))[0] * -1
POINTS = RANDOM.uniform(-0.2, 1.2, (3000, 3)) * VOLUME.shape
POINTS[:4] = [[np.nan, 3, 4], [5, np.inf, 6], [1e30, -3e9, 7], [-1e4, -1e4, -1e4]]
AXES = [np.cumsum(RANDOM.uniform(0.5, 1.5, length)) for length in VOLUME.shape]
CAP = 4 << 20

OPERATIONS = {
    "rotate": lambda **run: vw.affine(VOLUME, TURN, (9, -8, 7), interp="cubic", **run),
    "wrap": lambda **run: vw.affine(VOLUME, TURN, (9, -8, 7), boundary="wrap", **run),
    "mask": lambda **run: vw.affine(VOLUME, TURN, (9, -8, 7), mask=VALID, **run),
    "antialias": lambda **run: vw.resize(VOLUME, (50, 77, 31), antialias=True, **run),
    "labels": lambda **run: vw.resize(LABELS, (140, 100, 150), interp="label", **run),
    "argmax": lambda **run: vw.resize_argmax(SCORES, (140, 100, 150), **run),
    "coefficients": lambda **run: vw.spline_coefficients(VOLUME, **run),
    "gradient": lambda **run: vw.gradient(VOLUME, **run),
    "mean": lambda **run: vw.mean(VOLUME, 9, **run),
    "gaussian": lambda **run: vw.gaussian(VOLUME, 2, **run),
    "shrink": lambda **run: vw.shrink(VOLUME, 3, **run),
}
SAMPLINGS = {
    **{
        boundary: {"interp": "cubic", "boundary": boundary, "fill": 2}
        for boundary in ("fill", "clamp", "mirror", "reflect", "wrap", "constant")
    },
    "gradient": {"interp": "cubic", "gradient": True, "fill": 2},
    "sinc": {"interp": "lanczos", "clip": True},
    "mask": {"mask": VALID, "extrapolate": True},
    "axes": {"axes": AXES, "gradient": True},
}


@pytest.fixture(params=["cpu", "cuda", pytest.param("opencl", marks=pytest.mark.slow)])
def capped(request):
    """Runs a call on a device, with a cap on that device's own memory or without."""
    name = request.param
    if name not in {each.id.partition(":")[0] for each in vw.devices()}:
        pytest.skip(f"this machine has no {name}")
    key = "max_memory" if name == "cpu" else "max_device_memory"
    return lambda call, cap: call(device=name, threads=2, **{key: cap})


def flat(result):
    parts = result if isinstance(result, tuple) else (result,)
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.mark.parametrize("name", OPERATIONS)
def test_tiles_leave_no_seams(capped, name):
    found, expected = (capped(OPERATIONS[name], cap) for cap in (CAP, None))
    assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", SAMPLINGS)
def test_points_are_sampled_from_parts_of_a_large_image(capped, name):
    def sample(**run):
        return flat(vw.sample(VOLUME, POINTS, **SAMPLINGS[name], **run))

    assert_allclose(capped(sample, CAP), capped(sample, None), rtol=0, atol=1e-5)


def test_a_refusal_names_a_cap_that_will_do(capped):
    def corner(**run):
        return vw.affine(VOLUME, TURN, (2, 1, 3), (4, 5, 6), interp="cubic", **run)

    with pytest.raises(MemoryError, match="at least") as refusal:
        capped(corner, "1K")
    least = re.search(r"at least (\d+[KM])", str(refusal.value))[1]
    assert_allclose(capped(corner, least), capped(corner, None), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["cuda", "opencl"])
def test_a_gpu_that_others_have_filled_gets_smaller_tiles(name):
    cupy = pytest.importorskip("cupy")
    if f"{name}:0" not in {each.id for each in vw.devices() if each.is_gpu}:
        pytest.skip(f"this machine has no {name} GPU")
    volume = np.tile(VOLUME, (6, 4, 4))  # 800 MiB
    calls = (
        lambda: vw.affine(volume, TURN, (9, -8, 7), interp="cubic", device=name),
        lambda: vw.sample(volume, POINTS * 4, interp="cubic", device=name),
    )
    for call in calls:
        expected = call()
        vw.release_memory()
        cupy.get_default_memory_pool().free_all_blocks()
        taken = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - (400 << 20))
        try:
            assert np.abs(call() - expected).max() <= 1e-5
        finally:
            del taken


@pytest.mark.parametrize("options", [{"interp": "cubic"}, {"nodata": 7}, {"gradient": True}])
def test_a_few_points_get_the_values_that_they_would_among_many(options):
    random = np.random.default_rng(0)
    voxels = random.integers(0, 20, (90, 100, 110)).astype("f4")
    points = random.uniform(-2, 100, (5000, 3))
    options = {"interp": "cubic", "device": "cpu", **options}
    few, many = (vw.sample(voxels, points[:count], **options) for count in (9, None))
    if "gradient" in options:
        few, many = few[1], many[1]
    np.testing.assert_allclose(few, many[:9], rtol=0, atol=20e-5)
