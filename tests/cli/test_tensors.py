"""Tensors and vectors: each format's order and axes, and turning them with the image."""

import shutil
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from diffusion import (
    LOWER,
    MOTION,
    RAS,
    SIZE,
    TURN,
    UPPER,
    axes_of,
    nifti_in_world,
    packed,
    program,
    save_as_itk,
    save_nifti,
    save_nrrd,
    save_study,
    some_tensors,
    turned,
    unpacked,
    voxels,
)
from numpy.testing import assert_array_equal
from scans import assert_close

TENSORS = some_tensors()
ONTO = "--like like.nii -t motion.mat --interp nearest"
FRAME = axes_of(9, -1)
both_hands = pytest.mark.parametrize("hands", [(1, -1), (-1, 1)])


@pytest.fixture
def quietly(voxwarp):
    def run(line):
        assert voxwarp(*line.split()).stderr == ""

    return run


def save_tensors(path, axes, tensors=TENSORS, dtype="float32"):
    save_nifti(path, packed(tensors, LOWER)[:, :, :, None].astype(dtype), axes, "symmetric matrix")


def teem_in_world(path):
    """The tensors of a NRRD of 7 or 9 components, in LPS, once teem has undone their frame."""
    if nrrd.read_header(path)["sizes"][0] == 9:
        program("teem-tend", "shrink", "-i", path, "-o", "seven.nrrd")
    else:
        shutil.copy(path, "seven.nrrd")
    program("teem-tend", "unmf", "-i", "seven.nrrd", "-o", "world.nrrd")
    values, header = nrrd.read("world.nrrd")
    tensors = unpacked(np.moveaxis(values[1:], 0, -1), UPPER)
    return turned(RAS, tensors) if header["space"].startswith("right") else tensors


def picked(quietly, values, axes):
    """The input's values that the flags of ONTO take, as they are."""
    save_nifti("numbers.nii", np.arange(np.prod(SIZE), dtype="int16").reshape(SIZE) + 1, axes)
    quietly(f"resample numbers.nii picked.nii {ONTO}")
    numbers = voxels("picked.nii").astype(int)
    assert (numbers > 0).mean() > 0.8
    flat = values.reshape(-1, *values.shape[3:])
    return np.concatenate([0 * flat[:1], flat])[numbers]


def test_tensor_components_follow_the_format(quietly):
    image = nib.Nifti1Image(
        np.tile(np.int16([11, 12, 22, 13, 23, 33]), (2, 2, 2, 1, 1)), np.diag([-1, -1, 1, 1])
    )
    image.header.set_intent("symmetric matrix", (3,))
    nib.save(image, "dti.nii")
    quietly("convert dti.nii dti.nrrd")
    values, header = nrrd.read("dti.nrrd")
    assert header["kinds"][0] == "3D-symmetric-matrix"
    assert values[:, 0, 0, 0].tolist() == [11, 12, 13, 22, 23, 33]
    quietly("convert dti.nrrd back.nii")
    back = nib.load("back.nii")
    assert back.header.get_intent() == image.header.get_intent()
    assert_array_equal(back.dataobj, image.dataobj, strict=True)


@pytest.mark.parametrize("suffix", ["nrrd", "mha"])
def test_itk_reads_the_same_tensors_in_each_format(quietly, suffix):
    save_tensors("in.nii", axes_of(1, -1))
    quietly(f"convert in.nii out.{suffix}")
    save_nifti("in_space.nii", np.zeros(SIZE, "uint8"), axes_of(1, -1))
    flags = "-e", 2, "-r", "in_space.nii", "-n", "NearestNeighbor"
    program("antsApplyTransforms", *flags, "-i", f"out.{suffix}", "-o", "itk.nii")
    assert_close(voxels("itk.nii"), voxels("in.nii"))
    quietly(f"convert out.{suffix} back.nii.gz")
    assert_array_equal(voxels("back.nii.gz"), voxels("in.nii"))


@pytest.mark.parametrize("suffix", ["nrrd", "mha"])
def test_itks_copy_of_a_nifti_is_in_itks_order(quietly, suffix):
    save_tensors("in.nii", axes_of(1, -1))
    save_as_itk(
        f"itk.{suffix}", "in.nii", {"intent_code": "1005", "bitpix": "32", "vox_offset": "352"}
    )
    if suffix == "nrrd":
        marked = (
            Path("itk.nrrd").read_bytes().replace(b"kinds: vector", b"kinds: 3D-symmetric-matrix")
        )
        Path("itk.nrrd").write_bytes(marked)
    quietly(f"convert itk.{suffix} back.nii")
    assert_close(nifti_in_world("back.nii"), nifti_in_world("in.nii"))


def test_unmarked_components_take_their_mark_from_the_flag(quietly):
    save_tensors("in.nii", axes_of(1, 1))
    save_as_itk("bare.mha", "in.nii")
    quietly("convert bare.mha back.nii --tensors itk")
    assert_close(nifti_in_world("back.nii"), nifti_in_world("in.nii"))


def test_an_intent_among_the_keys_means_niftis_order(quietly):
    """Version 0.1 wrote NIfTI's tensors so."""
    axes = axes_of(1, -1)
    keys = {"intent_code": "1005", "intent_p1": "3"}
    save_nrrd("old.nrrd", packed(TENSORS, LOWER), axes, "vector", keys)
    quietly("convert old.nrrd out.nii")
    assert_array_equal(voxels("out.nii"), packed(TENSORS, LOWER))
    quietly("convert old.nrrd out.nrrd")
    assert_array_equal(np.moveaxis(nrrd.read("out.nrrd")[0], 0, -1), packed(TENSORS, UPPER))


def save_kind(kind, axes):
    entries = packed(TENSORS, UPPER) if "symmetric" in kind else TENSORS.reshape(*SIZE, 9)
    mask = np.ones((*SIZE, int("masked" in kind)))
    values = np.concatenate([mask, entries], -1).astype("float32")
    save_nrrd("in.nrrd", values, axes, kind, {"measurement frame": FRAME.T})


@pytest.mark.parametrize(
    ("kind", "lost"), [("3D-masked-symmetric-matrix", "the mask"), ("3D-matrix", "any asymmetry")]
)
def test_nifti_gets_tensors_along_its_own_axes(voxwarp, kind, lost):
    save_kind(kind, axes_of(1, -1))
    assert lost in voxwarp("convert", "in.nrrd", "out.nii.gz").stderr
    assert_close(nifti_in_world("out.nii.gz"), teem_in_world("in.nrrd"))
    voxwarp("convert", "in.nrrd", "all.nii", "--tensors", "none")
    assert_array_equal(voxels("all.nii"), np.moveaxis(nrrd.read("in.nrrd")[0], 0, -1))


def test_ants_finds_the_same_tensors_in_the_world(quietly):
    save_kind("3D-symmetric-matrix", axes_of(1, -1))
    quietly("convert in.nrrd out.nii")
    program("RebaseTensorImage", 3, "out.nii", "world.nii", "PHYSICAL")
    assert_close(unpacked(voxels("world.nii"), LOWER), turned(RAS @ FRAME, TENSORS))


@both_hands
@pytest.mark.parametrize("kind", ["3D-masked-symmetric-matrix", "3D-matrix"])
def test_nrrd_tensors_turn(quietly, kind, hands):
    axes, _ = save_study(hands)
    save_kind(kind, axes)
    expected = turned(TURN, picked(quietly, teem_in_world("in.nrrd"), axes))
    quietly(f"resample in.nrrd out.nrrd {ONTO}")
    assert nrrd.read_header("out.nrrd")["kinds"][0] == kind
    assert_close(teem_in_world("out.nrrd"), expected)


@both_hands
@pytest.mark.parametrize("chain", [["-t", "motion.mat"], []])
def test_nifti_tensors_turn_as_in_ants(quietly, hands, chain):
    save_tensors("in.nii", save_study(hands)[0])
    quietly(f"resample in.nii out.nii --like like.nii --interp nearest {' '.join(chain)}")
    flags = ["-e", 2, "-i", "in.nii", "-r", "like.nii", "-n", "NearestNeighbor", *chain]
    program("antsApplyTransforms", *flags, "-o", "ants.nii")
    assert_close(voxels("out.nii"), voxels("ants.nii"))


@pytest.mark.parametrize("flags", ["--reorder SAL", "--orient RAS", "--reorder RAS --pad 1"])
def test_new_axes_leave_tensors_as_they_are_in_the_world(quietly, flags):
    save_tensors("in.nii", axes_of(1, -1), np.broadcast_to(TENSORS[0, 0, 0], TENSORS.shape))
    quietly(f"resample in.nii out.nii {flags} --interp nearest")
    found = nifti_in_world("out.nii")
    inside = found[found.any((-1, -2))]
    assert len(inside) > 100
    assert_close(inside, np.broadcast_to(nifti_in_world("in.nii")[0, 0, 0], inside.shape))


def test_tensors_follow_a_warps_local_rotation(quietly):
    """The warp twists about z by an angle that grows with z, and so is a rotation on that axis."""
    z, y, x = np.meshgrid(*[np.arange(-4, 4.1, 0.25)] * 3, indexing="ij")
    rate = 0.2
    twisted = (x + 1j * y) * (np.exp(1j * rate * z) - 1)
    field = sitk.GetImageFromArray(np.stack([twisted.real, twisted.imag, 0 * z], -1))
    field.SetOrigin([-4] * 3)
    field.SetSpacing([0.25] * 3)
    sitk.WriteImage(field, "twist.nrrd")
    save_tensors("in.nii", np.eye(3), np.broadcast_to(TENSORS[0, 0, 0], TENSORS.shape))
    quietly("resample in.nii out.nii -t twist.nrrd --size 3,3,7 --spacing 1 --origin -1,-1,-3")
    for height, found in zip(range(-3, 4), nifti_in_world("out.nii")[1, 1], strict=True):
        cosine, sine = np.cos(rate * height), np.sin(rate * height)
        back = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
        assert_close(found, turned(back, TENSORS[0, 0, 0]))


def test_integers_become_floats_only_if_they_turn(quietly):
    save_tensors("in.nii", axes_of(1, 1), TENSORS * 1e6, "int16")
    for flags, dtype in ("--spacing 1 --translate 1", "int16"), ("--rotate 0,0,30", "float32"):
        quietly(f"resample in.nii out.nii {flags}")
        assert nib.load("out.nii").get_data_dtype() == dtype


def test_none_leaves_the_components_alone(quietly):
    axes, _ = save_study((1, -1))
    save_tensors("in.nii", axes)
    quietly(f"resample in.nii out.nii {ONTO} --tensors none")
    assert_array_equal(voxels("out.nii"), picked(quietly, voxels("in.nii"), axes))


@pytest.mark.parametrize("name", ["out.nii.gz", "out.nrrd"])
@pytest.mark.parametrize("volumes", [False, True])
def test_a_cap_changes_nothing(voxwarp, name, volumes):
    values = np.random.default_rng(1).random((70, 60, 50, *[1] * (not volumes), 6), "float32")
    save_nifti("in.nii", values, axes_of(1, 1), None if volumes else "symmetric matrix")
    words = ["resample", "in.nii", name, "--rotate", "10,20,30", *["--tensors", "fsl"] * volumes]
    voxwarp(*words)
    read = voxels if ".nii" in name else lambda name: nrrd.read(name)[0]
    whole = read(name)
    assert " 1 tile" not in voxwarp(*words, "--max-memory", "16M", "-v").stderr
    assert_array_equal(read(name), whole)


VECTORS = TENSORS[..., 0] * 1000


@both_hands
@pytest.mark.parametrize(("flags", "kind"), [("--vectors", 6), ("--vector-axes image", 1)])
def test_vectors_turn_as_in_ants(quietly, hands, flags, kind):
    save_nifti("in.nii", VECTORS[:, :, :, None], save_study(hands)[0], "vector")
    quietly(f"resample in.nii out.nii --like like.nii -t motion.mat {flags}")
    words = ["-i", "in.nii", "-r", "like.nii", "-t", "motion.mat", "-o", "ants.nii"]
    program("antsApplyTransforms", "-e", kind, *words)
    assert_close(voxels("out.nii"), voxels("ants.nii"))


def test_vectors_stay_unless_asked(quietly):
    axes, _ = save_study((1, 1))
    save_nifti("in.nii", VECTORS[:, :, :, None], axes, "vector")
    quietly(f"resample in.nii out.nii {ONTO}")
    assert_array_equal(voxels("out.nii"), picked(quietly, VECTORS, axes))


@pytest.mark.parametrize("frame", [None, FRAME])
def test_nrrd_vectors_are_along_their_frame_or_their_space(quietly, frame):
    axes, _ = save_study((1, -1))
    fields = {} if frame is None else {"measurement frame": frame.T}
    save_nrrd("in.nrrd", VECTORS, axes, "3-vector", fields)
    quietly(f"resample in.nrrd out.nrrd {ONTO} --vectors")
    values, header = nrrd.read("out.nrrd")
    in_world = VECTORS @ (RAS if frame is None else RAS @ frame).T
    expected = picked(quietly, in_world, axes) @ MOTION
    assert_close(np.moveaxis(values, 0, -1) @ header["measurement frame"], expected)


def test_plane_tensors_and_vectors(quietly):
    header = {"space dimension": 2, "space directions": [[np.nan] * 2, [1, 0], [0, 1]]}
    for kind, value, flags, expected in (
        ("2D-symmetric-matrix", [3, 1, 2], "", [2, -1, 3]),
        ("2-vector", [3, 1], "--vectors", [-1, 3]),
    ):
        values = np.tile(np.float32(value)[:, None, None], (1, 3, 3))
        nrrd.write("in.nrrd", values, header | {"kinds": [kind, "domain", "domain"]})
        quietly(f"resample in.nrrd out.nrrd --rotate 90 {flags}")
        assert_close(nrrd.read("out.nrrd")[0][:, 1, 1], expected)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("six.nii out.nii --vectors", 2, "--vector-axes fsl for FSL's"),
        ("seven.nii out.nii --tensors fsl", 2, "needs 6 components or volumes"),
        ("seven.nii out.nii --vector-axes ras", 2, "has 7 along its fourth axis"),
        ("six.nii out.nii --tensors fsl --vectors", 2, "contradict"),
        ("six.nii out.tif --tensors fsl", 2, "not written to a .tif file"),
        ("marked.nii out.nii --tensors fsl", 2, "the header says that these are tensors"),
        ("marked.nii out.nii --rotate 0,0,9 --type int16", 2, "float"),
        ("flat.nrrd out.nrrd --rotate 0,0,9", 1, "flat.nrrd: the measurement frame is damaged"),
        ("plane.nrrd out.nrrd --rotate 0,0,9", 1, "2D tensors cannot turn with a 3D image"),
    ],
)
def test_refusals(refusal, line, status, said):
    for name, volumes in ("six.nii", 6), ("seven.nii", 7):
        save_nifti(name, np.ones((*SIZE, volumes), "float32"), np.eye(3))
    save_tensors("marked.nii", np.eye(3))
    flat = {"measurement frame": np.ones((3, 3))}
    save_nrrd("flat.nrrd", packed(TENSORS, UPPER), np.eye(3), "3D-symmetric-matrix", flat)
    save_nrrd("plane.nrrd", VECTORS, np.eye(3), "2D-symmetric-matrix")
    assert said in refusal(f"resample {line}", status)
