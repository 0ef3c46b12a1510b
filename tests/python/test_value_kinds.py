"""Labels, CT scans and plain values are told apart by their voxels."""

import json

import dask.array as da
import numpy as np
import pytest
import voxwarp as vw
from scipy import ndimage
from scipy.spatial import cKDTree
from skimage import data
from voxwarp._ops import _values

RNG = np.random.default_rng
Z, Y, X = np.mgrid[:40, :72, :80]
RADIUS = np.sqrt((X - 40) ** 2 + (Y - 35) ** 2 + (2 * (Z - 20)) ** 2)


def kind(array, layout=None):
    found = _values.kind_of(vw.Image(array, layout=layout), array, None)
    return getattr(found, "kind", found).name.lower()


def repeated(array, times):
    return np.kron(array, np.ones((times,) * array.ndim, array.dtype))


def cells(count, shape=RADIUS.shape):
    """The number of the nearest of some seeds, and the distance to it."""
    seeds = RNG(0).random((count, len(shape))) * shape
    distance, nearest = cKDTree(seeds).query(np.indices(shape).reshape(len(shape), -1).T)
    return (nearest + 1).reshape(shape).astype("u2"), distance.reshape(shape)


def organs():
    return (cells(25)[0] * (RADIUS < 32)).astype("u1")


def nuclei():
    numbers, distance = cells(300, (256, 256))
    return numbers * (distance < 4)


def ct():
    tissues = RNG(1).choice([-800, -100, 40, 40, 60, 700], 26)
    sharp = np.where(RADIUS < 32, tissues[organs()], -1000)
    return (ndimage.gaussian_filter(sharp, 0.7) + RNG(2).normal(0, 12, sharp.shape)).astype("i2")


def windowed(centre, width):
    return np.clip((ct() - centre) / width * 255 + 127.5, 0, 255).astype("u1")


def speck(value):
    voxels = np.zeros((150, 100, 600), "u1")
    voxels[101, 37:39, 580:582] = value
    return voxels


def plate(axis):
    voxels = np.zeros((30, 30, 30), "f4")
    voxels[(slice(None),) * axis + (13,)] = 100
    return voxels


LABELS = {
    "organs": organs,
    "floats": lambda: organs().astype("f4"),
    "nearly whole": lambda: organs() * 1.0001,
    "NaN outside": lambda: np.where(organs(), organs(), np.nan),
    "-1 outside": lambda: np.where(organs(), organs().astype("i2"), -1),
    "no background": lambda: cells(400)[0],
    "hashes": lambda: RNG(0).integers(0, 2**63, 26, "u8")[organs()],
    "nuclei": nuclei,
    "nuclei from 600 on": lambda: np.where(nuclei(), nuclei() + 600, 0),
    "blocks": lambda: repeated(RNG(0).integers(0, 100, (8, 9, 10), "u1"), 3),
    "shells": lambda: np.clip(6 - RADIUS // 5, 0, 4).astype("u1"),
    "thresholds": lambda: np.digitize(ct(), [-400, -30, 200]).astype("u1"),
    "mask": lambda: (RADIUS < 20) * np.uint8(255),
    "mask of any values": lambda: np.where(RADIUS < 20, 0.25, 1234.5),
    "noisy mask": lambda: RNG(0).integers(0, 2, RADIUS.shape, "u1"),
    "lesion": lambda: speck(1),
}
PLAIN = {
    "soft window": lambda: windowed(40, 400),
    "narrow window": lambda: windowed(40, 20),
    "bone window": lambda: windowed(500, 300),
    "stripped": lambda: ((ct() + 1000) // 10 * (RADIUS < 14)).astype("u1"),
    "offset CT": lambda: (ct() + 1100).astype("u2"),
    "sparse photons": lambda: RNG(0).poisson(0.01, RADIUS.shape).astype("u2"),
    "photons": lambda: RNG(0).poisson(0.5, RADIUS.shape).astype("u1"),
    "photons in cells": lambda: RNG(0).poisson((nuclei() > 0) * 2).astype("u2"),
    "text": data.page,
    "repeated pixels": lambda: repeated(data.camera()[100:200, 150:250], 4),
    "enlarged": lambda: ndimage.zoom(data.moon()[:80, :80], 8),
    "ramp": lambda: (X // 4).astype("u1"),
    "dose": lambda: (60 * np.exp(-(RADIUS**2) / 500)).astype("u2"),
    "probabilities": lambda: ndimage.gaussian_filter((RADIUS < 20) * 1.0, 0.5),
    "soft mask": lambda: ndimage.gaussian_filter((RADIUS < 20) * np.uint8(255), 0.7),
    "signed noise": lambda: RNG(0).integers(-1000, 1000, RADIUS.shape, "i2"),
    "-999 for no data": lambda: np.where(RADIUS < 25, RNG(0).normal(20, 5, RADIUS.shape), -999),
    "constant": lambda: np.full((9, 9, 9), 7, "u1"),
    **{f"plate across {axis}": lambda axis=axis: plate(axis) for axis in range(3)},
}
CT = {
    "scan": ct,
    "floats": lambda: ct().astype("f4"),
    "slice": lambda: ct()[20],
    "clipped": lambda: ct().clip(-1000, 400),
    **{
        f"padded with {value}": lambda value=value: np.pad(ct(), 25, constant_values=value)
        for value in (0, -1024, -2048, -32768)
    },
}
CASES = {"labels": LABELS, "plain": PLAIN, "ct": CT}


@pytest.mark.parametrize(("expected", "name"), [(k, name) for k in CASES for name in CASES[k]])
def test_hard_cases(expected, name):
    array = CASES[expected][name]()
    assert kind(array) == expected
    assert kind(np.asfortranarray(array)) == expected
    assert kind(da.from_array(array, (array.shape[0] // 3, 64, 200)[: array.ndim])) == expected


def test_colours():
    palette = RNG(0).integers(0, 256, (26, 3), "u1")
    assert kind(palette[organs()[20]], "yxc") == "labels"
    assert kind(data.astronaut(), "yxc") == "plain"
    assert kind(data.logo(), "yxc") == "plain"


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii.gz", "a.zarr"])
@pytest.mark.parametrize("make", [organs, ct, PLAIN["narrow window"], LABELS["lesion"]])
def test_a_file_gives_what_its_array_does(voxwarp, with_python, tmp_path, name, make):
    vw.write(tmp_path / name, make())
    for flags in [], ["--threads", 1, "--max-memory", "2M"]:
        said = voxwarp("info", tmp_path / name, "--json", *flags, env=with_python).stdout
        assert json.loads(said)["values"] == kind(make())


def test_scans_made_hard(corpus):
    scan = vw.read(corpus / "real/ct_abdomen/ct_full_int32.nii.gz").array
    for low, high in (-160, 240), (0, 80), (35, 45), (-1350, 150), (750, 1250):
        assert kind(np.interp(scan, (low, high), (0, 255)).astype("u1")) == "plain"
    head = vw.read(corpus / "real/brain_mr/ch2.nii.gz").array
    brain = (head * ndimage.binary_erosion(head > 30, iterations=4)).astype("u1")
    assert kind(brain) == kind(brain // 8) == kind(repeated(brain[80:90], 3)) == "plain"
    assert kind(np.digitize(brain, [1, 50, 95]).astype("u1")) == "labels"
