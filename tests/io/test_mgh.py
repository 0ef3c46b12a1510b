"""MGH and MGZ images, and FreeSurfer's warps in them, held to nibabel and surfa."""

import contextlib
import gzip
import json
import struct
import subprocess
from pathlib import Path

import lazy_package as vw
import nibabel as nib
import numpy as np
import pytest
from head_pairs import (
    assert_resampled,
    both_hands,
    give_other_qforms,
    head,
    indices,
    moving_indices,
    save_pair,
    turn,
    waves,
)
from nibabel.affines import apply_affine, from_matvec

surfa = pytest.importorskip("surfa")

TYPES = ["uint8", "int16", "uint16", "int32", "float32"]
HISTORY = ["mri_convert a b", "mri_ca_label c d"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(shape, dtype):
    return (
        np.random.default_rng(1).uniform(0, 250 if dtype == "uint8" else 3e4, shape).astype(dtype)
    )


def oblique(hand=1):
    return head((5, 6, 7), (hand * 1.5, 2, 3), (10, -20, 30), (4, -5, 6), 1).affine


def load(path):
    """As surfa does, whose way of reading the scan's parameters NumPy 2.3 has removed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "fromstring", lambda data, dtype: np.frombuffer(data, dtype), False)
        return surfa.load_volume(path)


# ---- Images --------------------------------------------------------------------------------------


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("name", "hand", "frames"), [("a.mgz", 1, ()), ("a.mgh", -1, (3,))])
def test_nibabel_and_voxwarp_read_each_others_files(voxwarp, dtype, name, hand, frames):
    theirs = nib.MGHImage(noise((5, 6, 7, *frames), dtype), oblique(hand))
    theirs.header["tr"] = 2300
    theirs.to_filename(name)
    image = vw.read(name)
    assert image.array.dtype == dtype
    np.testing.assert_array_equal(image.array.T, theirs.dataobj)
    np.testing.assert_allclose(image.affine, theirs.affine, atol=1e-5)
    assert not frames or image.time_step == 2.3

    before = image.array.copy()
    vw.write(f"python_{name}", image)
    np.testing.assert_array_equal(image.array, before)
    assert voxwarp("convert", name, "a.nii").stderr == ""
    assert nib.load("a.nii").header["pixdim"][4] == pytest.approx(2.3)
    assert voxwarp("convert", "a.nii", name).stderr == ""  # which replaces it
    for ours in map(nib.load, [f"python_{name}", name]):
        assert ours.get_data_dtype().name == dtype and ours.header["tr"] == 2300
        np.testing.assert_array_equal(ours.dataobj, theirs.dataobj)
        np.testing.assert_allclose(ours.affine, theirs.affine, atol=1e-5)


def test_nibabels_own_sample(corpus):
    path = corpus.parent / "samples/test.mgz"
    image, theirs = vw.read(path), nib.load(path)
    np.testing.assert_array_equal(image.array.T, theirs.dataobj)
    np.testing.assert_allclose(image.affine, theirs.affine, atol=1e-5)
    assert image.time_step == pytest.approx(theirs.header["tr"] / 1000)


def test_a_header_without_geometry_is_coronal():
    surfa.Volume(noise((5, 6, 7), "int16"), surfa.ImageGeometry((5, 6, 7), center=(1, 2, 3))).save(
        "a.mgh"
    )
    content = Path("a.mgh").read_bytes()
    Path("a.mgh").write_bytes(content[:28] + bytes(2) + content[30:])
    with pytest.warns(UserWarning, match="states no geometry"):
        np.testing.assert_allclose(vw.read("a.mgh").affine, load("a.mgh").geom.vox2surf.matrix)


def test_lengths_become_millimetres_and_components_frames():
    colours = noise((4, 5, 6, 3), "uint8")
    with pytest.warns(UserWarning, match="written as frames"):
        vw.write("a.mgz", vw.Image(colours, (500, 500, 2000), layout="zyxc", unit="um"))
    ours = nib.load("a.mgz")
    assert ours.header.get_zooms()[:3] == (0.5, 0.5, 2)
    np.testing.assert_array_equal(ours.dataobj, colours.transpose(2, 1, 0, 3))


@pytest.mark.parametrize(("dtype", "other"), [("float64", "float32"), ("int64", "int32")])
def test_a_type_that_mgh_lacks_is_refused(dtype, other):
    with pytest.raises(ValueError, match=f"cannot hold {dtype}; make the image {other}"):
        vw.write("a.mgz", vw.Image(np.zeros((2, 3, 4), dtype)))
    assert not Path("a.mgz").exists()


def test_through_pipes_and_under_a_cap(build_dir, voxwarp):
    theirs = nib.MGHImage(noise((60, 70, 50, 2), "float32"), oblique())
    theirs.header["tr"] = 800
    theirs.to_filename("a.mgz")
    words = [build_dir / "bin/voxwarp", "convert", "-", "-", "--format", "mgz"]
    piped = subprocess.run(words, input=Path("a.mgz").read_bytes(), capture_output=True, check=True)
    Path("piped.mgz").write_bytes(piped.stdout)
    voxwarp("resample", "a.mgz", "capped.mgz", "--max-memory", "1500K")
    for ours in map(nib.load, ["piped.mgz", "capped.mgz"]):
        np.testing.assert_array_equal(ours.dataobj, theirs.dataobj)
        assert ours.header["tr"] == 800


# ---- Tags ----------------------------------------------------------------------------------------


def save_aseg():
    """Noise, which only its intent marks as labels, with a colour table and the scan's story."""
    geometry = surfa.ImageGeometry((5, 6, 7), vox2world=oblique())
    image = surfa.Volume(noise((5, 6, 7), "int32"), geometry, labels=surfa.LabelLookup())
    image.labels[17] = "Left-Hippocampus", (220, 216, 20)
    image.labels[1035] = "ctx-lh-insula", (255, 192, 32)
    image.metadata |= {"intent": 1, "history": HISTORY, "field-strength": 3.0}
    image.metadata |= {"tr": 2300.0, "fa": 0.125, "te": 2.5, "ti": 900.0}
    image.metadata["phase-encode-direction"] = "ROW"
    image.save("aseg.mgz")
    return image


@pytest.fixture
def aseg():
    return save_aseg()


def assert_same_tags(found, expected):
    assert {key: (each.name, *each.color) for key, each in found.labels.items()} == {
        key: (each.name, *each.color) for key, each in expected.labels.items()
    }
    for key in "intent", "history", "field-strength", "phase-encode-direction", "fa", "te", "ti":
        assert found.metadata[key] == expected.metadata[key], key


@pytest.mark.parametrize("flags", ["", "--spacing 1", "--rotate 0,0,10"])
def test_labels_keep_their_intent_and_tags_also_by_way_of_nifti(voxwarp, aseg, flags):
    assert json.loads(voxwarp("info", "aseg.mgz", "--json").stdout)["values"] == "labels"
    for name in "out.mgz", "out.nii.gz":
        assert voxwarp("resample", "aseg.mgz", name, *flags.split()).stderr == ""
    voxwarp("convert", "out.nii.gz", "back.mgz")
    vw.write("python.mgz", vw.resample("aseg.mgz", spacing=1))
    for name in "out.mgz", "out.nii.gz", "back.mgz", "python.mgz":
        found = load(name)
        assert_same_tags(found, aseg)
        assert np.isin(found.data, [0, *aseg.data.flat]).all()


def test_the_tags_of_surfas_nifti_reach_mgz(voxwarp, aseg):
    aseg.save("aseg.nii")
    voxwarp("convert", "aseg.nii", "out.mgz")
    assert_same_tags(load("out.mgz"), aseg)


def test_tags_end_with_what_they_describe(voxwarp, aseg):
    talairach = b"/subject/mri/transforms/talairach.xfm\0"
    content = gzip.decompress(Path("aseg.mgz").read_bytes())
    Path("a.mgh").write_bytes(content + struct.pack(">iq", 31, len(talairach)) + talairach)
    for flags, holds in [("--spacing 1", True), ("--translate 1", False)]:
        voxwarp("resample", "a.mgh", "out.mgh", *flags.split())
        assert (talairach in Path("out.mgh").read_bytes()) == holds
    voxwarp("gradient", "a.mgh", "out.mgz", "--output", "magnitude", "--type", "float32")
    assert load("out.mgz").labels is None and load("out.mgz").metadata["intent"] == 0
    assert "FreeSurfer tags" in voxwarp("convert", "a.mgh", "out.nrrd").stderr


def test_labels_of_another_format_stay_readable_by_nibabel(voxwarp):
    vw.write("a.nrrd", vw.Image(noise((5, 6, 7), "uint8") // 100))
    voxwarp("resample", "a.nrrd", "a.mgz", "--labels", "--spacing", "0.5")
    assert nib.load("a.mgz").shape == (14, 12, 10)


def test_damage_is_reported(voxwarp, aseg):
    content = gzip.decompress(Path("aseg.mgz").read_bytes())
    end = 284 + aseg.data.nbytes
    for damaged, status, words in [
        (content[:200], 1, "truncated"),
        (content[: end - 1], 1, "truncated"),
        (gzip.compress(content[: end - 1]), 1, "truncated"),
        (gzip.compress(content)[:-30], 1, "truncated"),
        (content[:20] + struct.pack(">i", 7) + content[24:], 1, "MGH's type 7"),
        (content[:42] + bytes(36) + content[78:], 1, "the header is damaged"),
        (content[: end + 50], 0, "tag 1 is damaged"),
    ]:
        Path("bad.mgz").write_bytes(damaged)
        (line,) = voxwarp("convert", "bad.mgz", "out.nii", status=status).stderr.splitlines()
        assert "bad.mgz: " in line and words in line


# ---- Warps ---------------------------------------------------------------------------------------


def save_warp(hands=(1, -1), kind=0, shear=0.0):
    """Returns the two images, and the moving image's index at each voxel of the reference."""
    images = list(save_pair(hands))
    for i, name in enumerate(["moving.nii", "reference.nii"]):
        sheared = images[i].affine @ from_matvec(np.eye(3) + np.triu(np.full((3, 3), shear), 1))
        images[i] = nib.Nifti1Image(images[i].get_fdata(dtype="f4").copy(), sheared)
        images[i].to_filename(name)
    source, target = (surfa.ImageGeometry(each.shape, vox2world=each.affine) for each in images)
    expected = apply_affine(from_matvec(turn(3, -5, 8), (1, 0, 1)), indices(images[1].shape))
    expected += waves(images[1].shape) / 2
    warp = surfa.Warp(expected.astype("f4"), source=source, target=target, format=0)
    warp.convert(format=kind).save("warp.mgz")
    return *images, expected


@both_hands
@pytest.mark.parametrize("kind", range(4))
def test_a_warp_in_each_of_surfas_formats(voxwarp, hands, kind):
    moving, reference, expected = save_warp(hands, kind)
    found = moving_indices(vw.Transform.read("warp.mgz"), moving, reference)
    np.testing.assert_allclose(found, expected, atol=2e-5)
    voxwarp("resample", "moving.nii", "out.nii", "-t", "warp.mgz", "--interp", "linear")
    np.testing.assert_allclose(nib.load("out.nii").affine, reference.affine, atol=1e-5)
    assert_resampled("out.nii", moving, expected)


def test_a_warp_holds_between_the_sforms(voxwarp):
    moving, reference, expected = save_warp()
    give_other_qforms(moving, reference)
    flags = "-t", "warp.mgz", "--like", "reference.nii", "--interp", "linear"
    assert "changed places" not in voxwarp("resample", "moving.nii", "out.nii", *flags).stderr
    assert_resampled("out.nii", moving, expected)
    assert "changed places" in voxwarp("resample", "reference.nii", "out.nii", *flags[:2]).stderr


@pytest.mark.parametrize("kind", [1, 3])
def test_a_warp_between_sheared_grids_survives_a_conversion(voxwarp, kind):
    moving, reference, expected = save_warp(kind=kind, shear=0.1)
    voxwarp("convert", "warp.mgz", "warp.nii")
    voxwarp("convert", "warp.nii", "back.mgh")
    for name in "warp.mgz", "back.mgh":
        found = moving_indices(vw.Transform.read(name), moving, reference)
        np.testing.assert_allclose(found, expected, atol=2e-5)


def test_surfas_warp_in_nifti_is_the_same_in_mgz(voxwarp):
    moving, reference, expected = save_warp()
    source, target = (surfa.load_volume(each).geom for each in ("moving.nii", "reference.nii"))
    surfa.Warp(expected.astype("f4"), source=source, target=target, format=0).save("warp.nii")
    voxwarp("convert", "warp.nii", "copy.mgz")
    for name in "warp.nii", "copy.mgz":
        found = moving_indices(vw.Transform.read(name), moving, reference)
        np.testing.assert_allclose(found, expected, atol=2e-5)


def test_a_warp_that_cannot_be_trusted_is_refused():
    save_warp()
    content = gzip.decompress(Path("warp.mgz").read_bytes())
    nib.MGHImage(np.zeros((4, 4, 4, 3), "f4"), np.eye(4)).to_filename("plain.mgh")
    for damaged, words in [
        (content[:-24], "lacks the tag with its format"),
        (content[:-12] + struct.pack(">iif", 0, 2, 0), "without a node on every voxel"),
        (content[:-12] + struct.pack(">iif", 4, 1, 0), "newer format"),
        (content[:2] + b"\4" + content[3:], "inverse warp"),
        (Path("plain.mgh").read_bytes(), "no displacement field"),
    ]:
        Path("bad.mgz").write_bytes(damaged)
        with pytest.raises(OSError, match=rf"^bad\.mgz: .*{words}"):
            vw.Transform.read("bad.mgz")


def test_an_old_morph_is_refused_by_name():
    Path("talairach.m3z").write_bytes(gzip.compress(struct.pack(">f4if", 1, 128, 128, 128, 2, 20)))
    with pytest.raises(OSError, match="mri_warp_convert"):
        vw.Transform.read("talairach.m3z")


def transform_seeds(folder):
    geometry = surfa.ImageGeometry((2, 2, 2))
    for kind in range(4):
        warp = surfa.Warp(noise((2, 2, 2, 3), "float32"), geometry, geometry, kind)
        warp.save(str(folder / "warp.mgh"))
        yield (folder / "warp.mgh").read_bytes()


def mgh_seeds(folder):
    yield next(transform_seeds(folder))
    with contextlib.chdir(folder):
        save_aseg().save("aseg.nii")
    packed = (folder / "aseg.mgz").read_bytes()
    yield from (packed, gzip.decompress(packed), (folder / "aseg.nii").read_bytes())
