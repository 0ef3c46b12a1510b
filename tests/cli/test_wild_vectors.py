"""A wild vector in a field costs memory only to the tiles that it displaces."""

import re

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal

SIDE = 100
WILD = (80, 75, 85)  # the box that it spans is 3.9 MiB of float64
CAP = "--max-memory 3M"


@pytest.fixture(autouse=True)
def volume(empty_folder):
    np.save("in.npy", np.random.default_rng(0).random((SIDE,) * 3))


def save_field(name, wild, spacing=1):
    """Waves of two voxels. `wild` has the vectors at some places near the first corner."""
    z, y, x = np.indices((SIDE // spacing + (spacing > 1),) * 3) * spacing
    vectors = np.float32(2 * np.sin(np.stack([y / 7, z / 9, x / 5], axis=-1)))
    for i, vector in enumerate(wild):
        vectors[8 // spacing, 12 // spacing, (4 + 8 * i) // spacing] = vector
    vw.write(name, vw.Image(vectors, layout="zyxc", spacing=spacing))


@pytest.fixture
def results(voxwarp):
    """Under the cap, and without it."""

    def run(flags, output="npy", cap=CAP):
        words = f"resample in.npy OUT --device cpu --threads 2 -v {flags}"
        said = voxwarp(*f"{words.replace('OUT', f'capped.{output}')} {cap}".split()).stderr
        assert 8 < int(re.search(r"(\d+) tiles", said)[1]) < 2000
        voxwarp(*words.replace("OUT", "free.npy").split())
        return vw.read(f"capped.{output}").array, np.load("free.npy")

    return run


@pytest.mark.parametrize(
    ("wild", "spacing", "flags"),
    [
        ([WILD], 1, ""),
        ([WILD], 1, "--interp nearest --boundary wrap --rotate 3,4,5"),
        ([WILD], 4, "--boundary mirror"),
        ([(1e30,) * 3, (-1e9, 70, 80), WILD], 1, "--boundary clamp"),
        ([(np.nan, 70, 80), WILD, (np.inf,) * 3, (70, -np.inf, 80)], 1, "--fill 5"),
        ([(np.nan,) * 3, WILD, (70, np.inf, 80)], 4, "--extrapolate"),
    ],
    ids=["on the grid", "turned", "between nodes", "far", "not finite", "not finite, between"],
)
def test_in_one_field(results, wild, spacing, flags):
    save_field("field.nrrd", wild, spacing)
    assert_array_equal(*results(f"{flags} -t field.nrrd"))


@pytest.mark.parametrize("chain", ["-t wild.nrrd -t tame.nrrd", "-t tame.nrrd -t wild.nrrd"])
def test_in_a_chain(results, chain):
    save_field("wild.nrrd", [WILD, (np.nan, 0, 0)])
    save_field("tame.nrrd", [])
    assert_array_equal(*results(f"{chain} --translate 0.3,0.2,0.1"))


def test_with_a_prefilter_and_an_output_in_order(results):
    save_field("field.nrrd", [WILD])
    flags = "-t field.nrrd --interp cubic --precision single"
    assert_allclose(*results(flags, "mha", "--max-memory 4M"), rtol=0, atol=1e-5)


def test_a_field_that_is_wild_everywhere_is_refused_with_a_cap_that_does(voxwarp, refusal):
    vectors = np.random.default_rng(1).uniform(-90, 90, (30, 30, 30, 3)).astype("f4")
    vw.write("field.nrrd", vw.Image(vectors, layout="zyxc"))
    words = "resample in.npy out.npy -t field.nrrd --device cpu --threads 2"
    cap = re.search(r"at least (\d+[KM])", refusal(f"{words} {CAP}", 1))[1]
    voxwarp(*words.split(), "--max-memory", cap)
