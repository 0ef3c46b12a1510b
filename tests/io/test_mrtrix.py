"""Real runs of mrregister, against mrtransform."""

import json
import shutil

import numpy as np
import pytest
from scan_pairs import Pair, as_frames, save

JSON = "-config NIfTIAutoSaveJSON true -config NIfTIAutoLoadJSON true"
ROWS = [[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0]]


@pytest.fixture(scope="module", params=["moving", "reference", "aligned"])
def pair(request, tmp_path_factory, voxwarp):
    folder = tmp_path_factory.mktemp("mrtrix")
    pair = Pair.make(folder, voxwarp, request.param, aligned=request.param == "aligned")
    pair.run(
        "mrregister moving.nii reference.nii -affine affine.txt -affine_scale 1 -affine_niter 3"
        f" -nl_scale 1 -nl_niter 3 -nl_warp warp.nii back.nii -nl_warp_full full.nii.gz {JSON}"
    )
    return pair


@pytest.fixture
def jansson(voxwarp):
    if "jansson" not in voxwarp("--version").stdout:
        pytest.skip("this build has no jansson")


def mrtransform(pair, flags):
    options = f"-interp linear -strides reference.nii -force {JSON}"
    pair.run(f"mrtransform series.nii theirs.nii {flags} {options}")
    return as_frames(pair / "theirs.nii")


def test_matrix(pair):
    theirs = mrtransform(pair, "-linear affine.txt -template reference.nii -oversample 1")
    pair.assert_same(pair.resample("-t affine.txt"), theirs)
    pair.assert_same(pair.resample("-t ras:affine.txt"), theirs)


def test_deformation(pair):
    assert "positions: (" in pair.resample("-t warp.nii", status=1)
    pair.assert_same(pair.resample("-t positions:warp.nii"), mrtransform(pair, "-warp warp.nii"))


@pytest.mark.usefixtures("jansson")
def test_full_warp(pair):
    theirs = mrtransform(pair, "-warp_full full.nii.gz -template reference.nii")
    pair.assert_same(pair.resample("-t full.nii.gz"), theirs)
    pair.assert_same(pair.resample("-t full.nii.gz --max-memory 1800K"), theirs)

    stated = json.loads((pair / "full.json").read_text())
    lists = {key: np.loadtxt(stated[key]).tolist() for key in ("linear1", "linear2")}
    (pair / "lists.json").write_text(json.dumps(lists), "utf-8-sig")
    shutil.copy(pair / "full.nii.gz", pair / "lists.nii.gz")
    pair.assert_same(pair.resample("-t lists.nii.gz"), theirs)


def full_warp(path):
    return save(path, np.ones((2, 2, 2, 3, 4)), np.eye(4), descrip="MRtrix version: 3.0.3")


@pytest.mark.usefixtures("jansson")
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "its matrices in a.json"),
        ("", "the JSON is damaged"),
        ('{"linear1": [', "the JSON is damaged"),
        (json.dumps({"linear1": ROWS}), '"linear2" must be 3 rows of 4'),
        (json.dumps({"linear1": ["1 0 0"] * 3, "linear2": ROWS}), '"linear1" must be 3 rows of 4'),
        (json.dumps({"linear1": [ROWS[0]] * 3, "linear2": ROWS}), "singular"),
        (" " * (1 << 20) + "{}", "longer than 1 MiB"),
    ],
    ids=range(7),
)
def test_damaged_json(probe, tmp_path, text, words):
    if text is not None:
        (tmp_path / "a.json").write_text(text)
    assert words in probe.refusal(full_warp(tmp_path / "a.nii"))


def test_a_mif_is_named(probe, tmp_path):
    (tmp_path / "a.mif").write_bytes(b"mrtrix image\ndim: 2,2,2,3\nfile: . 48\nEND\n" + bytes(100))
    assert "mrconvert" in probe.refusal(tmp_path / "a.mif")


def transform_seeds(folder):
    yield b"# centre: 1 2 3\n# command_history: mrregister\n1 0 0 2\n0 1 0 0\n0 0 1 0\n0 0 0 1\n"
    sidecar = json.dumps({"linear1": ROWS, "linear2": [" ".join(map(str, row)) for row in ROWS]})
    yield full_warp(folder / "a.nii").read_bytes() + b"\n--file in.json\n" + sidecar.encode()
