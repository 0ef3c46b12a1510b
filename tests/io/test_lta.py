"""FreeSurfer's LTA, held to surfa, nitransforms and a real run of bbregister."""

import contextlib
from pathlib import Path

import lazy_package as vw
import nibabel as nib
import numpy as np
import pytest
from head_pairs import (
    LPS,
    SAVINGS,
    assert_resampled,
    both_hands,
    give_other_qforms,
    indices,
    save_pair,
    turn,
)
from nibabel.affines import apply_affine, from_matvec

surfa = pytest.importorskip("surfa")

FORWARD = from_matvec(turn(-14, 17, -12) @ np.diag([0.95, 1.05, 0.9]), (-6, 10, 5))  # in RAS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_lta(hands=(1, -1), space="world"):
    images = save_pair(hands)
    source, target = (surfa.load_volume(name).geom for name in ("moving.nii", "reference.nii"))
    affine = surfa.Affine(FORWARD, source=source, target=target, space="world")
    affine.convert(space=space).save("a.lta")
    return images


def in_ras(path):
    return LPS @ vw.Transform.read(path).matrix @ LPS


@both_hands
@pytest.mark.parametrize("space", ["vox", "world", "surf"])
def test_each_type_acts_as_in_surfa_and_gives_its_grid(voxwarp, hands, space):
    moving, reference = save_lta(hands, space)
    np.testing.assert_allclose(in_ras("a.lta"), np.linalg.inv(FORWARD), atol=2e-5)
    for flag, source, target, pull in [
        ("-t", moving, reference, np.linalg.inv(FORWARD)),
        ("--inverse", reference, moving, FORWARD),
    ]:
        voxwarp("resample", source.get_filename(), "out.nii", flag, "a.lta", "--interp", "linear")
        np.testing.assert_allclose(nib.load("out.nii").affine, target.affine, atol=2e-5)
        on_indices = np.linalg.inv(source.affine) @ pull @ target.affine
        assert_resampled("out.nii", source, apply_affine(on_indices, indices(target.shape)))


def test_like_takes_the_place_of_its_grid():
    moving, reference = save_lta()
    assert vw.resample("moving.nii", transform="a.lta").size == reference.shape
    assert vw.resample("moving.nii", transform="a.lta", like="moving.nii").size == moving.shape


def test_it_holds_between_the_sforms(voxwarp):
    moving, reference = save_lta()
    voxwarp("resample", "moving.nii", "plain.nii", "-t", "a.lta", "--interp", "linear")
    give_other_qforms(moving, reference)
    for like in [], ["--like", "reference.nii"]:
        voxwarp("resample", "moving.nii", "out.nii", "-t", "a.lta", "--interp", "linear", *like)
        found, expected = (nib.load(name).get_fdata() for name in ("out.nii", "plain.nii"))
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_the_wrong_direction_draws_a_warning(voxwarp):
    save_lta()
    for image, flag, is_wrong in [
        ("moving.nii", "-t", False),
        ("moving.nii", "--inverse", True),
        ("reference.nii", "-t", True),
        ("reference.nii", "--inverse", False),
    ]:
        warning = voxwarp("resample", image, "out.nii", flag, "a.lta").stderr
        assert ("have changed places" in warning) == is_wrong


def test_an_array_of_nitransforms_has_a_matrix_for_each_frame():
    linear = pytest.importorskip("nitransforms.linear")
    moving, reference = save_pair()
    pulls = [from_matvec(turn(k, 2, -k), (k, 1, 0)) for k in range(3)]
    mapping = linear.LinearTransformsMapping(pulls, reference=reference)
    mapping.to_filename("a.lta", fmt="fs", moving=moving)
    for k, pull in enumerate(pulls):
        np.testing.assert_allclose(in_ras(f"a.lta,frame={k}"), pull, atol=1e-5)


@pytest.mark.parametrize("saving", SAVINGS)
def test_an_lta_as_people_save_it(saving):
    save_lta(space="vox")
    text = "# transform file a.lta\n" + Path("a.lta").read_text() + "subject bert\nfscale 0.1\n"
    Path("b.txt").write_bytes(SAVINGS[saving](text.replace("= none", "= /a b/x=1#2.mgz")))
    np.testing.assert_array_equal(in_ras("b.txt"), in_ras("a.lta"))


def test_a_matrix_in_ras_needs_no_volumes():
    moving, _ = save_lta()
    expected = in_ras("a.lta")
    Path("a.lta").write_text(Path("a.lta").read_text().replace("valid = 1", "valid = 0"))
    np.testing.assert_array_equal(in_ras("a.lta"), expected)
    assert vw.resample("moving.nii", transform="a.lta").size == moving.shape


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("type      = 0", "type = 14", "LTA of type 14; convert it with lta_convert"),
        ("type      = 0", "type = 0\ntype = 1", "line 2: type is given twice"),
        ("nxforms   = 1", "nxforms = 2", "truncated"),
        ("nxforms   = 1", "nxforms = 99999999", "from 1 to 16384"),
        ("1 4 4\n", "1 4 4\n1 0 0\n", "line 6: a row of the matrix must be four"),
        ("dst volume", "src volume", "more transforms than nxforms"),
        ("valid = 1", "valid = 0", "src volume is missing or not valid"),
        ("volume = 13 12 11", "volume = 13 0 11", "dst volume is damaged"),
        ("volume = 13 12 11", "volume = 13 12", "volume must be three numbers"),
        ("cras", "#", "src volume lacks its cras"),
    ],
)
def test_a_damaged_lta_is_refused(old, new, words):
    save_lta(space="vox")
    Path("a.lta").write_text(Path("a.lta").read_text().replace(old, new))
    with pytest.raises(OSError, match=f"^a.lta: .*{words}"):
        vw.Transform.read("a.lta")


def test_one_real_registration_is_the_same_in_four_files(corpus):
    stem = corpus.parent / "samples/from-fsnative_to-bold_mode-image"
    expected = in_ras(f"{stem}.tfm")
    for name in f"{stem}.lta", f"{stem}_type-ras2ras.lta":
        np.testing.assert_allclose(in_ras(name), expected, atol=1e-4)
    lta = surfa.load_affine(f"{stem}.lta")
    images = {
        role: nib.Nifti1Image(np.broadcast_to(np.uint8(0), grid.shape), grid.vox2world.matrix)
        for role, grid in [("moving", lta.source), ("reference", lta.target)]
    }
    flirt = vw.Transform.read(f"fsl:{stem}.fsl", **images).matrix
    np.testing.assert_allclose(LPS @ flirt @ LPS, expected, atol=1e-4)


def transform_seeds(folder):
    with contextlib.chdir(folder):
        for space in "vox", "world", "surf":
            save_lta(space=space)
            yield Path("a.lta").read_bytes()
