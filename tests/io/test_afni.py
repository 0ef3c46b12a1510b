"""AFNI's matrices and warps, against 3dvolreg and the library behind 3dNwarpApply."""

import shutil
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scan_pairs import LPS_FROM_RAS, Pair, as_frames, brain, placed, save, waves
from scipy import ndimage
from scipy.spatial.transform import Rotation

MATRIX = np.array([[0.98, 0.06, -0.04, 3.5], [-0.05, 1.03, 0.02, -4], [0.03, -0.07, 0.96, 2.25]])
LINE = " ".join(map(str, MATRIX.ravel()))
COMMENT = "# 3dAllineate matrices (DICOM-to-DICOM, row-by-row):"
PARAMETERS = "1.5 -2.25 0.5 3.0 -1.0 2.0 1.02 0.97 1.0 0.01 -0.02 0.0"
LIBRARY = f"{sys.executable} -S {Path(__file__).parent / 'afni_library.py'}"

needs_afni = pytest.mark.skipif(not shutil.which("3dvolreg"), reason="AFNI is not installed")


def with_warp(pair):
    reference = nib.load(pair / "reference.nii")
    save(pair / "field.nii", waves(reference.shape)[..., None, :], reference.affine)
    (pair / "a.aff12.1D").write_text(f"{COMMENT}\n{LINE}\n")
    on_grid = "series.nii reference.nii"
    pair.run(
        f"{LIBRARY} warp field.nii a_WARP.nii and apply warped.nii {on_grid} a_WARP.nii"
        f" and apply moved.nii {on_grid} IDENT(reference.nii) a.aff12.1D"
        f" and apply both.nii {on_grid} a_WARP.nii a.aff12.1D"
    )
    return pair


@pytest.fixture(scope="module", params=["moving", "reference", "aligned"])
def pair(request, tmp_path_factory, voxwarp):
    folder = tmp_path_factory.mktemp("afni")
    return with_warp(Pair.make(folder, voxwarp, request.param, aligned=request.param == "aligned"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory, voxwarp):
    """For the tests that need no program."""
    return Pair.make(tmp_path_factory.mktemp("afni"), voxwarp, "moving")


@needs_afni
@pytest.mark.parametrize(
    ("flags", "result"),
    [
        ("-t a.aff12.1D", "moved.nii"),
        ("-t a_WARP.nii", "warped.nii"),
        ("-t afni:field.nii", "warped.nii"),
        ("-t a_WARP.nii,moving=reference.nii -t a.aff12.1D,reference=reference.nii", "both.nii"),
    ],
)
def test_as_3dnwarpapply(pair, flags, result):
    pair.assert_same(pair.resample(flags), as_frames(pair / result))


@pytest.mark.parametrize("handedness", [1, -1])
def test_real_run_of_3dvolreg(tmp_path, voxwarp, handedness):
    """3dvolreg resamples by four shears, so only its matrices can be held to the bound."""
    scan = ndimage.gaussian_filter(np.pad(brain(), 2), 0.8)
    affine = placed(scan.shape, (8, -5, 12), (7 * handedness, 7, 7), (3, -10, 8))
    turn = Rotation.from_euler("xyz", (3, -2, 4), degrees=True).as_matrix()
    centre = np.array(scan.shape) / 2
    moved = ndimage.affine_transform(scan, turn, centre - turn @ centre + (0.5, -0.4, 0.3))
    save(tmp_path / "bold.nii", np.stack([scan, moved], -1), affine)
    save(tmp_path / "reference.nii", scan, affine)
    pair = Pair(tmp_path, voxwarp)
    pair.run(
        "3dvolreg -heptic -prefix theirs.nii -1Dmatrix_save run -1Dfile motion.1D bold.nii",
        f"{LIBRARY} apply applied.nii bold.nii reference.nii IDENT(reference.nii) run.aff12.1D",
    )
    inner = (slice(2, -2),) * 3
    ours = pair.resample("--frame-transforms run.aff12.1D", "bold.nii")
    pair.assert_same_scan(ours[inner], as_frames(tmp_path / "applied.nii")[inner])

    ours = pair.resample("--frame-transforms run.aff12.1D", "bold.nii", interp="cubic")[..., 1]
    theirs = as_frames(tmp_path / "theirs.nii")[..., 1]
    assert np.std(ours - theirs) < 0.02 * np.std(moved - theirs)
    assert "no matrix" in pair.resample("-t afni:motion.1D", "bold.nii", status=1)


@needs_afni
def test_cardinal_grid_is_afnis(tmp_path, voxwarp):
    """AFNI writes a warp on the cardinal grid, to which the identity must take any turned one."""
    values = np.arange(180).reshape(3, 4, 5, 3)
    seeds = range(13, 25)
    for seed in seeds:
        shear = np.eye(3) + np.triu(np.ones((3, 3)), 1) * 0.2 * (seed > 14)
        axes = Rotation.random(random_state=seed).as_matrix() @ shear * (2 * (-1) ** seed, 3, 4)
        affine = nib.affines.from_matvec(axes, (5, 6, 7))
        nib.save(nib.Nifti1Image(np.float32(values), affine), tmp_path / f"oblique{seed}.nii")
    pair = Pair(tmp_path, voxwarp)
    pair.run(f"{LIBRARY} " + " and ".join(f"warp oblique{n}.nii cardinal{n}.nii" for n in seeds))
    np.savetxt(pair / "a.1D", np.eye(4)[:3])
    for seed in seeds:
        (pair / f"cardinal{seed}.nii").replace(pair / "reference.nii")
        ours = pair.resample("-t afni:a.1D", f"oblique{seed}.nii")
        np.testing.assert_allclose(ours, values, rtol=0, atol=1e-3)


SAVED = {
    "bare": LINE.encode(),
    "three lines": "\n".join(" ".join(map(str, row)) for row in MATRIX).encode(),
    "four lines": "\n".join(" ".join(map(str, row)) for row in [*MATRIX, (0, 0, 0, 1)]).encode(),
    "notepad": f"{COMMENT}\r\n{LINE.replace(' ', chr(9))}\r\n\r\n".encode("utf-16"),
    "bom": f"{COMMENT}\n  {LINE}".encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVED)
def test_matrix_as_people_save_it(plain, form):
    (plain / "clean.1D").write_text(f"{COMMENT}\n{LINE}\n")
    (plain / "saved.1D").write_bytes(SAVED[form])
    prefix = "" if form in ("notepad", "bom") else "afni:"
    expected = plain.resample("-t clean.1D")
    np.testing.assert_array_equal(plain.resample(f"-t {prefix}saved.1D"), expected)


REFUSED = [
    ("", f"# 3dAllineate parameters:\n#  x-shift  y-shift\n{PARAMETERS}", "no matrix"),
    ("afni:", f"# 3dAllineate parameters:\n{LINE}", "no matrix"),
    ("afni:", PARAMETERS, "no matrix"),
    ("", LINE, "afni: (AFNI)"),
    ("ras:", f"{COMMENT}\n{LINE}", "a matrix of AFNI; leave ras: out"),
    ("", f"{COMMENT}\n{LINE}\n{LINE}", "--frame-transforms"),
    ("", f"{COMMENT}\n{LINE}\n1 0 0", "line 3"),
    ("", f"{COMMENT}\n{LINE}\n{'0 ' * 12}", "matrix 1: the matrix is singular"),
    ("", f"{COMMENT}\n1 0 0 0 0 1 0 0", "a line of 12 numbers"),
    ("", COMMENT, "no numbers"),
]


@pytest.mark.parametrize(("prefix", "text", "words"), REFUSED)
def test_refusals(plain, prefix, text, words):
    (plain / "bad.1D").write_text(text)
    (line,) = plain.resample(f"-t {prefix}bad.1D", status=1).splitlines()
    assert "bad.1D: " in line
    assert words in line


def test_both_images_are_needed(plain, probe):
    (plain / "a.1D").write_text(f"{COMMENT}\n{LINE}\n")
    assert "moving=IMAGE" in probe.refusal(plain / "a.1D")


def labelled_warp(path, intent):
    image = nib.Nifti1Image(np.ones((3, 3, 3, 1, 3), np.float32), LPS_FROM_RAS)
    image.header["intent_code"] = intent
    text = b"<AFNI_attributes>" + b" " * 9000 + b'"x_delta~y_delta~z_delta"'
    image.header.extensions.append(nib.nifti1.Nifti1Extension(4, text))
    nib.save(image, path)
    return path


def test_a_warp_that_was_given_itks_intent_stays_itks(probe, tmp_path):
    assert "moving=IMAGE" in probe.refusal(labelled_warp(tmp_path / "a.nii.gz", 0))
    mapped = probe.points(labelled_warp(tmp_path / "a.nii.gz", 1007), np.ones((1, 3)))
    assert mapped.tolist() == [[2, 2, 2]]


@pytest.mark.parametrize("intent", [0, 1007])
def test_a_copy_of_a_warp_keeps_its_intent(voxwarp, tmp_path, intent):
    voxwarp("convert", labelled_warp(tmp_path / "a.nii", intent), tmp_path / "a.nii.gz")
    assert nib.load(tmp_path / "a.nii.gz").header["intent_code"] == intent


def transform_seeds(folder):
    yield from SAVED.values()
    yield from (text.encode() for _, text, _ in REFUSED)
    yield labelled_warp(folder / "a.nii", 0).read_bytes()
