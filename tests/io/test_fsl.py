"""FLIRT's matrices and FNIRT's warps, held to fslpy, nitransforms, MRtrix and FSL's own files."""

import contextlib
import gzip
import pickle
import re
import shutil
import subprocess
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
    head,
    indices,
    moving_indices,
    save_pair,
    turn,
    waves,
)
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

flirt = pytest.importorskip("fsl.transform.flirt")
fnirt = pytest.importorskip("fsl.transform.fnirt")
nonlinear = pytest.importorskip("fsl.transform.nonlinear")
FslImage = pytest.importorskip("fsl.data.image").Image

MATRIX = from_matvec(turn(4, -6, 9) @ np.diag([0.95, 1.05, 0.9]), (1, -2.5, 0.5))
IMAGES = {"moving": "moving.nii", "reference": "reference.nii"}
RESAMPLE = "resample", "moving.nii", "out.nii", "--interp", "linear"
VOXELS = 2e-5  # the files hold positions of up to 50 mm in float32


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def space(path, name="fsl"):
    return FslImage(str(path)).getAffine("voxel", name)


def flirt_indices(matrix, reference="reference.nii"):
    images = FslImage("moving.nii"), FslImage(reference)
    pull = np.linalg.inv(flirt.fromFlirt(matrix, *images, "voxel", "voxel"))
    return apply_affine(pull, indices(images[1].shape))


def read_matrix(name="a.mat"):
    return vw.Transform.read(name, format="fsl", **IMAGES).matrix


# ---- FLIRT ---------------------------------------------------------------------------------------


@both_hands
def test_a_matrix_acts_as_in_fslpy(voxwarp, hands):
    moving, reference = save_pair(hands)
    flirt.writeFlirt(MATRIX, "a.mat")
    found = moving_indices(vw.Transform(read_matrix()), moving, reference)
    np.testing.assert_allclose(found, flirt_indices(MATRIX), atol=VOXELS)
    voxwarp(*RESAMPLE, "--like", "reference.nii", "-t", "fsl:a.mat")
    assert_resampled("out.nii", moving, flirt_indices(MATRIX))


@both_hands
def test_a_matrix_acts_as_in_nitransforms(hands):
    linear = pytest.importorskip("nitransforms.linear")
    moving, reference = save_pair(hands)
    np.savetxt("a.mat", MATRIX)
    theirs = linear.load("a.mat", fmt="fsl", moving=moving, reference=reference).matrix
    np.testing.assert_allclose(LPS @ read_matrix() @ LPS, np.squeeze(theirs), atol=1e-4)


@both_hands
def test_a_matrix_acts_as_in_mrtrix(hands):
    if not shutil.which("transformconvert"):
        pytest.skip("MRtrix is not installed")
    save_pair(hands)
    np.savetxt("a.mat", MATRIX)
    words = "transformconvert -quiet a.mat moving.nii reference.nii flirt_import ras.txt"
    subprocess.run(words.split(), check=True)
    np.testing.assert_allclose(LPS @ read_matrix() @ LPS, np.loadtxt("ras.txt"), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*(the qform and the sform disagree|sheared)")
@pytest.mark.parametrize("header", ["two forms", "mirrored sform", "sheared sform"])
def test_pixdim_and_the_sforms_handedness_count(voxwarp, header):
    """Whichever form places the image, the same voxels must be read as in FSL."""
    moving, _ = save_pair()
    change = {
        "two forms": from_matvec(turn(20, 0, 5) * 1.1, (30, 0, -4)),
        "mirrored sform": np.diag([-1.0, 1, 1, 1]),
        "sheared sform": from_matvec(np.array([[1.1, 0.2, 0], [0, 0.9, 0.1], [0, 0, 1.2]])),
    }[header]
    changed = nib.Nifti1Image(moving.get_fdata(dtype="f4").copy(), None, moving.header)
    changed.header.set_sform(change @ moving.affine, 2)
    changed.header["qform_code"] = header != "sheared sform"
    changed.to_filename("moving.nii")
    np.savetxt("a.mat", MATRIX)
    voxwarp(*RESAMPLE, "--like", "reference.nii", "-t", "fsl:a.mat")
    assert_resampled("out.nii", changed, flirt_indices(MATRIX))
    vw.write("out.nii", vw.resample("moving.nii", like="reference.nii", transform="fsl:a.mat"))
    assert_resampled("out.nii", changed, flirt_indices(MATRIX))


def test_an_image_without_either_form_is_refused():
    save_pair()
    nib.Nifti1Image(np.ones((4, 5, 6), "f4"), None).to_filename("moving.nii")
    np.savetxt("a.mat", MATRIX)
    with pytest.raises(OSError, match=r"a.mat: the moving image states no orientation"):
        read_matrix()


@pytest.mark.parametrize("saving", [*SAVINGS, "hexadecimal"])
def test_a_matrix_as_people_save_it(saving):
    save_pair()
    np.savetxt("a.mat", MATRIX)
    hexadecimal = "".join("  ".join(map(float.hex, row)) + "  \n" for row in MATRIX)
    save = SAVINGS.get(saving, lambda _: hexadecimal.encode())
    Path("b.mat").write_bytes(save(Path("a.mat").read_text()))
    np.testing.assert_array_equal(read_matrix("b.mat"), read_matrix())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n", "4 rows of 4 numbers"),
        ("1 0 0 0\n0 1 0 0\n0 0 1\n0 0 0 1\n", "line 3: this row has 3 numbers"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 nan\n0 0 0 1\n", 'line 3: "nan" is no finite number'),
        ("1,5 0 0 0\n0 1,5 0 0\n0 0 1 0\n0 0 0 1\n", "line 3: this row has 4 numbers"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n3 4 5 1\n", "is it transposed"),
        ("1 0 0 0\n0 1 0 0\n0 0 0 0\n0 0 0 1\n", "singular"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n" * 2, "list of 2 matrices"),
        ("1 " * 17, "at most 16 numbers"),
        ("# nothing\n", "no numbers"),
    ],
)
def test_a_damaged_matrix_is_refused(text, words):
    save_pair()
    Path("a.mat").write_text(text)
    with pytest.raises(OSError, match=f"^a.mat: .*{words}"):
        read_matrix()


@pytest.fixture
def motion():
    """A series of three frames, and mcflirt's matrices as a folder and below each other."""
    moving, _ = save_pair()
    frames = np.stack([moving.get_fdata(dtype="f4")] * 3, -1)
    nib.Nifti1Image(frames, moving.affine).to_filename("series.nii")
    matrices = [from_matvec(turn(k, -2 * k, 3), (k, 0.5, -k)) for k in range(3)]
    Path("mc.mat").mkdir()
    for k, matrix in enumerate(matrices):
        np.savetxt(f"mc.mat/MAT_{k:04}", matrix)
    np.savetxt("stack.txt", np.vstack(matrices))
    return matrices


@pytest.mark.parametrize("name", ["mc.mat", "stack.txt"])
@pytest.mark.parametrize("job", ["alone", "onto a reference", "in a chain"])
def test_each_frame_takes_its_matrix(voxwarp, motion, name, job):
    np.savetxt("a.mat", MATRIX)
    keywords = {} if job == "alone" else {"like": "reference.nii"}
    keywords |= {"transform": "fsl:a.mat"} if job == "in a chain" else {}
    keywords |= {"frame_transforms": f"fsl:{name}", "interp": "linear"}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    voxwarp("resample", "series.nii", "command.nii", *flags)
    vw.write("python.nii", vw.resample("series.nii", **keywords))
    for path in "command.nii", "python.nii":
        for k, matrix in enumerate(motion):
            nib.load(path).slicer[..., k].to_filename("frame.nii")
            whole = MATRIX @ matrix if job == "in a chain" else matrix
            expected = flirt_indices(whole, keywords.get("like", "moving.nii"))
            assert_resampled("frame.nii", nib.load("moving.nii"), expected)


def test_one_frame_is_picked_from_a_list(motion):
    for name in "mc.mat", "stack.txt":
        np.testing.assert_array_equal(
            read_matrix(f"{name},frame=2"), read_matrix("mc.mat/MAT_0002")
        )


def test_python_takes_a_list_of_files_for_the_frames(motion):
    names = [f"fsl:mc.mat/MAT_{k:04}" for k in range(3)]
    listed, whole = (
        vw.resample("series.nii", frame_transforms=each) for each in (names, "fsl:mc.mat")
    )
    np.testing.assert_array_equal(listed.array, whole.array)


def test_a_gap_in_mcflirts_folder_is_named(motion):
    Path("mc.mat/MAT_0001").unlink()
    with pytest.raises(OSError, match=r"mc.mat: MAT_0001 is missing"):
        vw.resample("series.nii", frame_transforms="fsl:mc.mat")


# ---- FNIRT's fields ------------------------------------------------------------------------------


def save_field(kind, intent):
    """Writes warp.nii.gz, and returns the moving image's indices that fslpy finds in it."""
    reference = nib.load("reference.nii")
    own = apply_affine(space("reference.nii"), indices(reference.shape))
    values = apply_affine(np.linalg.inv(MATRIX), own) + waves(reference.shape)
    field = nib.Nifti1Image((values - own * (kind == "relative")).astype("f4"), reference.affine)
    field.header["intent_code"] = intent
    field.to_filename("warp.nii.gz")
    images = FslImage("moving.nii"), FslImage("reference.nii")
    theirs = fnirt.readFnirt("warp.nii.gz", *images, defType=kind, intent=2006)
    voxels = indices(reference.shape)
    return theirs.transform(voxels.reshape(-1, 3), "voxel", "voxel").reshape(voxels.shape)


@both_hands
@pytest.mark.parametrize(
    ("prefix", "kind", "intent"),
    [
        ("", "relative", 2006),
        ("fsl:", "relative", 0),
        ("fsl:", "absolute", 0),
        ("fsl-rel:", "relative", 0),
        ("fsl-abs:", "absolute", 2006),
    ],
)
def test_a_field_acts_as_in_fslpy(voxwarp, hands, prefix, kind, intent):
    moving, reference = save_pair(hands)
    expected = save_field(kind, intent)
    transform = vw.Transform.read(f"{prefix}warp.nii.gz", moving="moving.nii")
    np.testing.assert_allclose(moving_indices(transform, moving, reference), expected, atol=VOXELS)
    voxwarp(*RESAMPLE, "-t", f"{prefix}warp.nii.gz")  # the field gives the grid
    assert_resampled("out.nii", moving, expected)


def test_a_field_keeps_its_place_on_another_grid(voxwarp):
    moving, reference = save_pair((1, 1))
    expected = save_field("relative", 2006)
    reference.slicer[2:9, 1:, 3:].to_filename("cropped.nii")
    voxwarp(*RESAMPLE, "--like", "cropped.nii", "-t", "warp.nii.gz")
    assert_resampled("out.nii", moving, expected[2:9, 1:, 3:])


def test_a_named_reference_is_aligned_with_the_field_by_its_corner(voxwarp):
    moving, reference = save_pair((1, 1))
    expected = save_field("relative", 2006)
    head(reference.shape, (-2, 2.25, 2.5), (30, 0, 0), (50, 50, 50), 3).to_filename("moved.nii")
    voxwarp(*RESAMPLE, "-t", "warp.nii.gz,reference=moved.nii")
    assert_resampled("out.nii", moving, expected[::-1])


@pytest.mark.parametrize("name", ["warp.nii.gz", "coefficients.nii"])
def test_the_inverse_of_a_warp_leads_back(voxwarp, name):
    moving, reference = save_pair()
    save_field("relative", 2006)
    save_coefficients((5, 5, 5))
    voxels = indices(reference.shape).astype("f4")
    nib.Nifti1Image(voxels, reference.affine).to_filename("indices.nii")
    flags = "--like", "moving.nii", "--inverse", name, "--interp", "linear", "--fill", "nan"
    voxwarp("resample", "indices.nii", "back.nii", *flags)
    back = nib.load("back.nii").get_fdata()
    inside = ((back > 0) & (back < np.array(reference.shape) - 1)).all(-1)
    forward = pickle.loads(pickle.dumps(vw.Transform.read(name, **IMAGES)))
    points = forward(apply_affine(LPS @ reference.affine, back[inside]))
    found = apply_affine(np.linalg.inv(LPS @ moving.affine), points)
    assert inside.mean() > 0.3
    np.testing.assert_allclose(found, indices(moving.shape)[inside], atol=0.01)


def test_a_field_that_could_be_either_is_refused():
    _, reference = save_pair()
    save_field("absolute", 2006)
    with pytest.raises(OSError, match="says that the field is relative, but it seems absolute"):
        vw.Transform.read("warp.nii.gz", **IMAGES)
    half = apply_affine(space("reference.nii"), indices(reference.shape)) / 2
    nib.Nifti1Image(half, reference.affine).to_filename("half.nii")
    with pytest.raises(OSError, match=r"^half.nii: .* whether the field is relative or absolute"):
        vw.Transform.read("fsl:half.nii", **IMAGES)
    with pytest.raises(OSError, match=r"^half.nii: .* does not say whose it is.* fsl:"):
        vw.Transform.read("half.nii")


# ---- FNIRT's coefficients ------------------------------------------------------------------------


def save_coefficients(knots=(3, 4, 5), intent=2007, reference="reference.nii"):
    """As many as FNIRT keeps for a cubic, which is fewer than the last voxels reach."""
    reference = nib.load(reference)
    shape = [
        n if h == 1 else -(-(n + 1) // h) + 2 for n, h in zip(reference.shape, knots, strict=True)
    ]
    image = nib.Nifti1Image(np.random.default_rng(3).normal(0, 1, (*shape, 3)).astype("f4"), None)
    image.header.set_qform(from_matvec(np.diag(knots), reference.shape), 1)
    image.header.set_sform(MATRIX, 1)
    image.header["intent_code"] = intent
    for axis, size in enumerate(reference.header.get_zooms()):
        image.header[f"intent_p{axis + 1}"] = size
    image.to_filename("coefficients.nii")
    return image.get_fdata()


def fslpy_coefficient_indices():
    """fslpy counts the first axis as FNIRT does only for a left-handed reference."""
    images = FslImage("moving.nii"), FslImage("reference.nii")
    assert not images[1].isNeurological()
    field = fnirt.readFnirt("coefficients.nii", *images).asDeformationField("absolute")
    return apply_affine(np.linalg.inv(space("moving.nii")), field.data)


@both_hands
def test_cubic_coefficients_act_as_in_fslpy(voxwarp, hands):
    moving, reference = save_pair((hands[0], -1))
    save_coefficients()
    expected = fslpy_coefficient_indices()[:: -hands[1]]
    # FSL mirrors a right-handed image as it reads it, so the same warp serves for that.
    reference = nib.Nifti1Image(np.zeros(reference.shape), reference.affine).slicer[:: -hands[1]]
    reference.to_filename("reference.nii")
    transform = vw.Transform.read("coefficients.nii", **IMAGES)
    np.testing.assert_allclose(moving_indices(transform, moving, reference), expected, atol=VOXELS)
    assert voxwarp(*RESAMPLE, "--like", "reference.nii", "-t", "coefficients.nii").stderr == ""
    assert_resampled("out.nii", moving, expected)


@pytest.mark.parametrize(("order", "intent"), [(2, 2009), (3, 2007)])
def test_either_order_is_scipys_spline_about_fnirts_knots(order, intent):
    moving, reference = save_pair()
    knots = np.array([1, 4, 5])
    coefficients = save_coefficients(knots, intent)
    at = np.moveaxis(indices(reference.shape) / knots + (knots > 1), -1, 0)
    spline = [
        ndimage.map_coordinates(each, at, order=order, mode="grid-constant", prefilter=False)
        for each in np.moveaxis(coefficients, -1, 0)
    ]
    linear = apply_affine(np.linalg.inv(MATRIX) @ space("reference.nii"), indices(reference.shape))
    expected = apply_affine(np.linalg.inv(space("moving.nii")), linear + np.stack(spline, -1))
    found = moving_indices(vw.Transform.read("coefficients.nii", **IMAGES), moving, reference)
    np.testing.assert_allclose(found, expected, atol=VOXELS)


def test_coefficients_serve_a_finer_template_but_not_a_cropped_one(voxwarp):
    moving, reference = save_pair()
    save_coefficients()
    finer = reference.affine @ np.diag([0.5, 0.5, 0.5, 1])
    nib.Nifti1Image(np.zeros((26, 24, 22), "u1"), finer).to_filename("finer.nii")
    voxwarp(*RESAMPLE, "--like", "finer.nii", "-t", "coefficients.nii")
    nib.load("out.nii").slicer[::2, ::2, ::2].to_filename("coarse.nii")
    assert_resampled("coarse.nii", moving, fslpy_coefficient_indices())

    reference.slicer[2:].to_filename("cropped.nii")
    line = voxwarp(*RESAMPLE, "--like", "cropped.nii", "-t", "coefficients.nii", status=2).stderr
    assert re.search("made for a reference of 13 x 12 x 11 voxels .* name it", line)
    voxwarp(*RESAMPLE, "--like", "cropped.nii", "-t", "coefficients.nii,reference=reference.nii")
    assert_resampled("out.nii", moving, fslpy_coefficient_indices()[2:])


@pytest.mark.parametrize("name", ["coefficients.nii", "fsl:warp.nii.gz"])
def test_a_warp_that_stays_in_its_file_gives_the_same(voxwarp, name):
    save_pair()
    head((40, 44, 42), (0.7, 0.6, 0.7), (-6, 12, 5), (-2, 4, 9), 2).to_filename("reference.nii")
    save_field("absolute", 0)
    save_coefficients((1, 1, 1))
    job = *RESAMPLE, "--like", "reference.nii", "-t", name
    voxwarp(*job)
    whole = nib.load("out.nii", mmap=False).get_fdata()
    voxwarp(*job, "--max-memory", "2M")  # of which a field may take an eighth
    assert np.count_nonzero(whole) > whole.size / 2
    np.testing.assert_array_equal(nib.load("out.nii").get_fdata(), whole)


# ---- Files that FSL wrote ------------------------------------------------------------------------


def test_a_real_registration_by_flirt_and_fnirt(voxwarp, corpus):
    folder = corpus / "real/reg_brain_fsl"
    images = {"moving": folder / "src.nii.gz", "reference": folder / "ref.nii.gz"}
    moving, reference = map(nib.load, images.values())
    own = apply_affine(space(images["reference"]), indices(reference.shape))
    from_scaled = np.linalg.inv(space(images["moving"]))
    field = nib.load(folder / "displacementfield.nii.gz").get_fdata()
    linear = apply_affine(np.linalg.inv(np.loadtxt(folder / "src2ref.mat")), own)
    for name, scaled in [
        (f"fsl:{folder}/src2ref.mat", linear),
        (folder / "displacementfield.nii.gz", own + field),
        (corpus.parent / "samples/coefficientfield.nii.gz", own + field),
    ]:
        expected = apply_affine(from_scaled, scaled)
        found = moving_indices(vw.Transform.read(name, **images), moving, reference)
        np.testing.assert_allclose(found, expected, atol=VOXELS)
        flags = "--like", images["reference"], "-t", name, "--interp", "linear"
        voxwarp("resample", images["moving"], "out.nii", *flags)
        assert_resampled("out.nii", moving, expected, atol=1e-4 * moving.get_fdata().max())


def transform_seeds(folder):
    with contextlib.chdir(folder):
        save_pair()
        head((4, 4, 4), (1, 1, 1), (0, 0, 0), (0, 0, 0), 1).to_filename("reference.nii")
        np.savetxt("a.mat", np.vstack([MATRIX] * 2), header="two frames")
        yield Path("a.mat").read_bytes()
        for kind, intent in ("relative", 2006), ("absolute", 0):
            save_field(kind, intent)
            yield gzip.decompress(Path("warp.nii.gz").read_bytes())
        for intent in 2007, 2009:
            save_coefficients((1, 4, 5), intent)
            yield Path("coefficients.nii").read_bytes()
