"""Diffusion gradients, in a .bvec or a NRRD's keys, held to MRtrix and teem."""

import os
import shutil
from pathlib import Path

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from diffusion import (
    BVAL,
    BVEC,
    MOTION,
    RAS,
    UPPER,
    axes_of,
    packed,
    program,
    save_nifti,
    save_nrrd,
    save_series,
    save_study,
    signal_of,
    some_tensors,
    voxels,
)
from numpy.testing import assert_allclose, assert_array_equal
from scans import assert_close
from scipy.spatial.transform import Rotation

ONTO = "--like like.nii -t motion.mat --interp nearest"
both_hands = pytest.mark.parametrize("hands", [(1, -1), (-1, 1)])


@pytest.fixture
def quietly(voxwarp):
    def run(line):
        assert voxwarp(*line.split()).stderr == ""

    return run


@pytest.fixture
def series():
    save_series("dwi", save_study((1, -1))[0])


def with_table(stem):
    return f"{stem}.nii.gz", "-fslgrad", f"{stem}.bvec", f"{stem}.bval", "-nthreads", 0


def gradients(*image):
    """What MRtrix finds: directions in RAS, and b-values."""
    return np.loadtxt(program("mrinfo", *image, "-dwgrad").splitlines())


def by_mrtransform(motion):
    matrix = np.eye(4)
    matrix[:3, :3] = RAS @ motion @ RAS
    np.savetxt("motion.txt", matrix)
    flags = "-linear", "motion.txt", "-template", "like.nii", "-reorient_fod", "no", "-force"
    program("mrtransform", *with_table("dwi"), *flags, "mrtrix.mif")
    return gradients("mrtrix.mif")


@pytest.mark.parametrize("hands", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_a_bvec_turns_as_in_mrtransform(quietly, hands):
    save_series("dwi", save_study(hands)[0])
    quietly(f"resample dwi.nii.gz out.nii.gz {ONTO}")
    assert_allclose(gradients(*with_table("out")), by_mrtransform(MOTION), atol=1e-5)


@pytest.mark.parametrize(
    "line",
    ["resample --reorder SAL", "resample --orient RAS", "resample --like like.nii", "convert"],
)
def test_new_axes_leave_gradients_as_they_are_in_the_world(quietly, series, line):
    quietly(f"{line} dwi.nii.gz between.nrrd")
    quietly("convert between.nrrd out.nii.gz")
    assert_allclose(gradients(*with_table("out")), gradients(*with_table("dwi")), atol=1e-5)


def test_a_warp_turns_gradients_by_its_linear_part(quietly, series):
    field = sitk.TransformToDisplacementField(
        sitk.ReadTransform("motion.mat"), sitk.sitkVectorFloat64, [5] * 3, [-20] * 3, [10] * 3
    )
    sitk.WriteImage(field, "warp.nrrd")
    quietly("resample dwi.nii.gz out.nii.gz --like like.nii -t warp.nrrd")
    assert_allclose(gradients(*with_table("out")), by_mrtransform(MOTION), atol=1e-5)


def test_each_gradient_turns_by_its_own_frames_transform(quietly, series):
    matrices = np.tile(np.eye(4), (len(BVAL), 1, 1))
    nods = Rotation.from_rotvec([[0.2, 0, 0.1], [0, -0.3, 0]]).as_matrix()
    matrices[0::2, :3, :3], matrices[1::2, :3, :3] = nods
    np.save("frames.npy", matrices)
    quietly(f"resample dwi.nii.gz out.nii.gz {ONTO} --frame-transforms frames.npy")
    found = gradients(*with_table("out"))
    for first, nod in enumerate(nods):
        assert_allclose(found[first::2], by_mrtransform(nod @ MOTION)[first::2], atol=1e-5)


def fit_by_mrtrix(stem):
    program("dwi2tensor", *with_table(stem), "-ols", "-iter", 0, f"{stem}_tensor.nii")


def fit_along_the_bvec(stem):
    """As FSL's dtifit, which takes the table's numbers as they stand."""
    bvec, signal = np.loadtxt(f"{stem}.bvec").T[1:], voxels(f"{stem}.nii.gz")
    design = packed(bvec[:, :, None] * bvec[:, None] * (2 - np.eye(3)), UPPER) * BVAL[1:, None]
    signal[signal == 0] = 1
    return np.log(signal[..., :1] / signal[..., 1:]) @ np.linalg.pinv(design).T


@both_hands
def test_fitting_and_moving_commute(quietly, hands):
    axes, _ = save_study(hands)
    save_series("dwi", axes)
    quietly(f"resample dwi.nii.gz out.nii.gz {ONTO}")
    inside = voxels("out.nii.gz")[..., 0] > 0
    assert inside.mean() > 0.8

    for stem in "dwi", "out":
        fit_by_mrtrix(stem)
        flags = "-vector", f"{stem}_vectors.nii", "-num", "1,2", "-modulate", "none"
        program("tensor2metric", f"{stem}_tensor.nii", *flags, "-nthreads", 0)
    like = "--like out_tensor.nii -t motion.mat --interp nearest"
    quietly(f"resample dwi_tensor.nii moved.nii.gz {like} --tensors mrtrix")
    assert_close(voxels("moved.nii.gz")[inside], voxels("out_tensor.nii")[inside])
    quietly(f"resample dwi_vectors.nii moved.nii.gz {like} --vector-axes ras")
    products = (voxels("moved.nii.gz") * voxels("out_vectors.nii"))[inside].reshape(-1, 2, 3)
    assert_allclose(abs(products.sum(-1)), 1, atol=1e-5)

    save_nifti("fsl.nii.gz", fit_along_the_bvec("dwi"), axes)
    quietly(f"resample fsl.nii.gz moved.nii {ONTO} --tensors fsl")
    assert_close(voxels("moved.nii"), fit_along_the_bvec("out"))
    save_nifti("fsl.nii.gz", np.tile(BVEC[1], (7, 6, 5, 1)), axes)
    quietly(f"resample fsl.nii.gz moved.nii {ONTO} --vector-axes fsl")
    assert_close(voxels("moved.nii")[inside][0], np.loadtxt("out.bvec")[:, 1])


@both_hands
@pytest.mark.parametrize("key", ["gradient", "B-matrix"])
def test_teem_fits_the_moved_tensors_to_a_moved_nrrd(quietly, hands, key):
    rows = BVEC if key == "gradient" else packed(BVEC[:, :, None] * BVEC[:, None], UPPER)
    fields = {f"DWMRI_{key}_{i:04}": " ".join(map(str, row)) for i, row in enumerate(rows)}
    fields |= {"modality": "DWMRI", "DWMRI_b-value": "1000", "measurement frame": axes_of(9, -1)}
    signal = signal_of(some_tensors()).astype("float32")
    save_nrrd("dwi.nrrd", signal, save_study(hands)[0], "list", fields)
    quietly(f"resample dwi.nrrd out.nrrd {ONTO}")
    for stem in "dwi", "out":
        flags = "-B", "kvp", "-knownB0", "true", "-t", 1, "-i", f"{stem}.nrrd"
        program("teem-tend", "estim", *flags, "-o", f"{stem}_tensor.nrrd")
    quietly(f"resample dwi_tensor.nrrd moved.nrrd {ONTO}")
    moved, fitted = (nrrd.read(name)[0] for name in ("moved.nrrd", "out_tensor.nrrd"))
    assert fitted[0].mean() > 0.8
    assert_close(moved[1:], fitted[1:] * fitted[0])


@pytest.mark.parametrize("hand", [1, -1])
def test_a_nrrds_gradients_become_a_bvec_beside_nifti(quietly, hand):
    """Two shells, and a repeat. teem fits the NRRD, and MRtrix the NIfTI."""
    rows = BVEC * ([[2.0]] * 7 + [[1.5]] * 3)
    rows[9] = rows[8]
    fields = {f"DWMRI_gradient_{i:04}": " ".join(map(str, row)) for i, row in enumerate(rows[:9])}
    fields |= {"DWMRI_NEX_0008": "2", "modality": "DWMRI", "DWMRI_b-value": "1000"}
    signal = signal_of(some_tensors(), rows / 2).astype("float32")
    frame = axes_of(9, -1)
    save_nrrd("dwi.nrrd", signal, axes_of(1, hand), "list", fields | {"measurement frame": frame.T})
    quietly("convert dwi.nrrd out.nii.gz")
    assert_array_equal(voxels("out.nii.gz"), signal)
    fit_by_mrtrix("out")
    flags = "-B", "kvp", "-knownB0", "true", "-t", 1, "-i", "dwi.nrrd"
    program("teem-tend", "estim", *flags, "-o", "tensor.nrrd")
    program("teem-tend", "unmf", "-i", "tensor.nrrd", "-o", "ras.nrrd")
    by_teem = np.moveaxis(nrrd.read("ras.nrrd")[0][[1, 4, 6, 2, 3, 5]], 0, -1)
    assert_close(voxels("out_tensor.nii"), by_teem)


SAVED = {
    "CRLF and a BOM": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tabs and no last newline": lambda text: text.replace(" ", "\t").rstrip().encode(),
    "blank lines and a comment": lambda text: ("# by hand\n\n" + text + "\n \n").encode(),
    "a row for each volume": lambda text: "\n".join(
        map(" ".join, zip(*map(str.split, text.splitlines()), strict=True))
    ).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(quietly, series, form):
    quietly("resample dwi.nii.gz clean.nii --rotate 10,20,30")
    for path in Path("dwi.bvec"), Path("dwi.bval"):
        path.write_bytes(SAVED[form](path.read_text()))
    quietly("resample dwi.nii.gz out.nii --rotate 10,20,30")
    assert Path("out.bvec").read_text() == Path("clean.bvec").read_text()
    assert_array_equal(np.loadtxt("out.bval"), BVAL)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("dwi.bvec", b"1 0\n0 1\n0 0\n", "3 x 2 numbers, but the image's 10 volumes need 3 x 10"),
        ("dwi.bvec", b"1 0\n0\n", "row 2 has 1 numbers"),
        ("dwi.bvec", b"0,5 0,5\n", "row 1 is not all finite numbers"),
        ("dwi.bvec", b"", "0 x 0 numbers"),
        ("dwi.bvec", b"1\0\1\2\3", "not text"),
        pytest.param("dwi.bvec", b" " * (17 << 20), "16 MiB", id="long"),
        ("dwi.bval", b"0 1000\n", "need 1 x 10"),
    ],
)
def test_a_damaged_table(voxwarp, refusal, series, name, content, said):
    Path(name).write_bytes(content)
    line = refusal("resample dwi.nii.gz out.nii --rotate 0,0,9", 1)
    assert f"{name}: " in line
    assert said in line
    assert said in voxwarp("convert", "dwi.nii.gz", "out.nii").stderr
    assert not os.path.exists("out.bvec")


def test_a_damaged_key(refusal):
    fields = {"DWMRI_b-value": "1000", "DWMRI_gradient_0001": "1 0"}
    save_nrrd("dwi.nrrd", np.ones((2, 2, 2, 2)), np.eye(3), "list", fields)
    said = refusal("resample dwi.nrrd out.nrrd --rotate 0,0,9", 1)
    assert "dwi.nrrd: DWMRI_gradient_0001 must be 3 numbers" in said


def test_a_twin_replaces_only_its_own_images_table(quietly, refusal, series):
    before = Path("dwi.bvec").read_bytes()
    quietly("convert dwi.nii.gz dwi.nii")  # the table that is there holds for both
    assert Path("dwi.bvec").read_bytes() == before
    for output in "dwi.nrrd", "dwi.nii":
        assert "dwi.bvec" in refusal(f"resample dwi.nii.gz {output} --rotate 0,0,9", 1)
    Path("notes.bvec").write_text("mine")
    assert "notes.bvec, which is not its own" in refusal("convert dwi.nii.gz notes.nii", 1)
    shutil.copy("dwi.nii", "linked.nii")
    os.symlink("dwi.bvec", "linked.bvec")
    assert "linked.bvec" in refusal("resample dwi.nii.gz linked.nii --rotate 0,0,9", 1)

    quietly("resample dwi.nii.gz out.nii --rotate 0,0,20")
    quietly("resample dwi.nii.gz out.nii --rotate 0,0,9")
    quietly("resample out.nii out.nii --rotate 0,0,-9")
    assert_allclose(np.loadtxt("out.bvec"), BVEC.T, atol=1e-6)


def test_a_failed_job_leaves_no_twin(refusal, series):
    Path("dwi.nii.gz").write_bytes(Path("dwi.nii.gz").read_bytes()[:-200])
    assert "truncated" in refusal("resample dwi.nii.gz out.nii --rotate 0,0,9 --interp linear", 1)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("convert dwi.nii.gz out.npy", "a format with axes"),
        ("ants -e 3 -i dwi.nii.gz -r like.nii -t motion.mat -o out.nii", "did not turn"),
    ],
)
def test_a_missing_twin_is_explained(voxwarp, series, line, said):
    assert said in voxwarp(*line.split()).stderr
    assert not os.path.exists("out.bvec")
