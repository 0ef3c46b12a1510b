"""The text that names a transform file, and where its two grids come from."""

import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw

MATRIX = "0.98 0.1 0 1.5\n-0.1 0.97 0.05 -1\n0 -0.04 1.02 0.5\n0 0 0 1\n"
NAMED = "moving=moving.nii,reference=reference.nii"


@pytest.fixture(autouse=True)
def registration(empty_folder):
    """Three images on different grids of both handednesses, and a matrix of FLIRT's."""
    random = np.random.default_rng(1)
    for name, shape, spacing, sign in [
        ("moving", (6, 7, 8), (2, 2, 2.5), 1),
        ("reference", (7, 8, 9), (1.5, 2, 2), -1),
        ("other", (9, 9, 9), (2, 1.5, 1.5), 1),
    ]:
        voxels = random.uniform(1, 100, shape).astype("float32")
        image = vw.Image(voxels, spacing, (1 - 6 * sign, 2, 3), direction=np.diag([sign, 1, 1]))
        vw.write(f"{name}.nii", image)
    Path("a.mat").write_text(MATRIX)


@pytest.fixture
def result(voxwarp):
    def run(source, *flags):
        voxwarp("resample", source, "out.nrrd", *flags)
        return vw.read("out.nrrd")

    return run


def named():
    return vw.Transform.read("a.mat", format="fsl", moving="moving.nii", reference="reference.nii")


def assert_same(image, expected):
    assert np.count_nonzero(expected.array) > 50
    np.testing.assert_allclose(image.affine, expected.affine, atol=1e-9)
    np.testing.assert_allclose(image.array, expected.array, atol=1e-3)


def test_the_grids_come_from_the_input_and_like(result):
    expected = vw.resample("moving.nii", like="reference.nii", transform=named().matrix)
    assert_same(result("moving.nii", "--like", "reference.nii", "-t", "fsl:a.mat"), expected)
    assert_same(vw.resample("moving.nii", like="reference.nii", transform="fsl:a.mat"), expected)


def test_the_inverse_swaps_them(result):
    inverse = np.linalg.inv(named().matrix)
    expected = vw.resample("reference.nii", like="moving.nii", transform=inverse)
    assert_same(result("reference.nii", "--like", "moving.nii", "--inverse", "fsl:a.mat"), expected)
    assert_same(result("reference.nii", "--inverse", "fsl:a.mat,moving=moving.nii"), expected)
    assert_same(vw.resample("reference.nii", transform=named().inverse()), expected)


def test_a_format_may_keep_its_colon():
    transform = vw.Transform.read(f"a.mat,{NAMED}", format="fsl:")
    np.testing.assert_array_equal(transform.matrix, named().matrix)
    with pytest.raises(ValueError, match='there is no format "flirt"'):
        vw.Transform.read("a.mat", format="flirt")


def test_a_name_wins(result):
    expected = vw.resample("other.nii", like="moving.nii", transform=named().matrix)
    assert_same(result("other.nii", "--like", "moving.nii", "-t", f"fsl:a.mat,{NAMED}"), expected)


def test_a_named_reference_gives_the_grid_which_other_flags_change(result):
    text = "fsl:a.mat,reference=reference.nii"
    expected = vw.resample("moving.nii", like="reference.nii", spacing=1, transform=named().matrix)
    assert_same(result("moving.nii", "-t", text, "--spacing", "1"), expected)
    assert_same(vw.resample("moving.nii", transform=text, spacing=1), expected)
    copy = pickle.loads(pickle.dumps(named()))
    assert_same(vw.resample("moving.nii", transform=copy, spacing=1), expected)


def test_a_repeated_call_takes_each_transforms_own_grid():
    image = vw.read("moving.nii")
    for transform in [named().matrix] * 5 + [named()] * 5 + [named().matrix] * 2:
        size = (9, 8, 7) if isinstance(transform, vw.Transform) else (8, 7, 6)
        assert vw.resample(image, transform=transform).size == size


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        ("-t fsl:a.mat", "reference="),
        ("--inverse fsl:a.mat", "moving="),
        ("--like reference.nii -t fsl:a.mat --rotate 0,0,5", "moving="),
        ("--like reference.nii --translate 1 -t fsl:a.mat", "reference="),
        ("--like reference.nii --inverse fsl:a.mat -t fsl:a.mat", "reference="),
    ],
)
def test_within_a_chain_the_grids_must_be_named(refusal, flags, missing):
    assert missing in refusal(f"resample moving.nii out.nii {flags}", 2)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("moving.nii reference.nii", "only the grid is read"),
        ("scans/reference.nii --out-dir .", "would replace the input reference.nii"),
    ],
)
def test_a_named_image_is_not_replaced(refusal, job, words):
    Path("scans").mkdir()
    shutil.copy("moving.nii", "scans/reference.nii")
    assert words in refusal(f"resample {job} -t fsl:a.mat,reference=reference.nii", 2)


def test_python_knows_a_files_place_in_the_chain():
    for keywords, missing in [
        ({"transform": ["fsl:a.mat", np.eye(4)]}, "moving="),
        ({"transform": [np.eye(4), "fsl:a.mat"]}, "reference="),
        ({"transform": "fsl:a.mat", "translate": 1}, "moving="),
    ]:
        with pytest.raises(ValueError, match=missing):
            vw.resample("moving.nii", like="reference.nii", **keywords)


@pytest.mark.parametrize("name", ["a:b.mat", "a,b=c.mat", "fsl:a.mat", "a,frame=3", "å b.mat"])
def test_a_name_may_hold_colons_and_commas(name):
    expected = named().matrix
    Path("a.mat").rename(name)
    shutil.copy("moving.nii", "m,o:v.nii")
    text = f"fsl:{name},reference=reference.nii,moving=m,o:v.nii"
    np.testing.assert_array_equal(vw.Transform.read(text).matrix, expected)


def test_an_absolute_path_after_a_prefix_is_no_url(result):
    expected = vw.resample("moving.nii", transform=named())
    text = f"fsl:{Path('a.mat').rename('#1?.mat').absolute()},{NAMED}"
    assert_same(result("moving.nii", "-t", text), expected)
    assert_same(vw.resample("moving.nii", transform=text), expected)


def test_a_tilde_that_no_shell_would_expand_is_the_home_folder(monkeypatch):
    expected = named().matrix
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.chdir("..")
    text = "fsl:~/a.mat,moving=~/moving.nii,reference=~/reference.nii"
    np.testing.assert_array_equal(vw.Transform.read(text).matrix, expected)


def test_a_real_file_that_is_named_like_a_prefix_is_that_file(result):
    Path("fsl:a.mat").write_text(
        "#Insight Transform File V1.0\nTransform: TranslationTransform_double_3_3\n"
        "Parameters: 1 2 3\nFixedParameters:\n"
    )
    expected = vw.resample("moving.nii", translate=(-1, -2, -3))
    assert_same(result("moving.nii", "-t", "fsl:a.mat"), expected)


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("a.mat", 1, "put a prefix before its name: .*fsl:"),
        ("flirt:a.mat", 2, "there is no prefix flirt:; a matrix takes fsl:"),
        ("fsl:a.mat,ref=other.nii", 2, "only moving=, reference= and frame= may follow"),
        ("[itk.txt,1]", 2, "ANTs' brackets; .* --inverse"),
        ("fsl:", 2, "name must follow the prefix"),
        ("fsl:absent.mat", 1, "absent.mat: .*no such file"),
        ("fsl:a.mat,moving=absent.nii", 1, "a.mat: the moving image: absent.nii"),
        ("fsl:a.mat,moving=", 2, "nothing follows moving="),
        (f"fsl:a.mat,{NAMED},moving=other.nii", 2, "moving= is given twice"),
        ("fsl:a.mat,frame=x", 2, "whole number"),
        ("fsl:a.mat,frame=1", 2, "no frame 1"),
        ("fsl:itk.txt", 1, "says that it is .*; leave fsl: out"),
        ("itk.txt,moving=moving.nii", 2, "needs no moving image"),
    ],
)
def test_a_wrong_name_is_explained(refusal, text, status, words):
    Path("itk.txt").write_text("#Insight Transform File V1.0\n")
    line = refusal(f"resample moving.nii out.nii --like reference.nii -t {text}", status)
    assert re.search(words, line), line
