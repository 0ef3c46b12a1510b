"""Real runs of NiftyReg, against reg_resample."""

import nibabel as nib
import numpy as np
import pytest
from scan_pairs import LPS_FROM_RAS, VOXELS, Pair, as_frames, indices, save
from scipy import ndimage

IMAGES = "-ref reference.nii -flo moving.nii -res result.nii -voff"
MATRIX = [[0.99, 0.1, 0, 4.5], [-0.12, 0.98, 0, 6], [0, 0, 1, 0], [0, 0, 0, 1]]
PAIRS = {
    "mirrored moving": {"mirrored": "moving"},
    "mirrored reference": {"mirrored": "reference"},
    "aligned": {"mirrored": None, "aligned": True},
    "2D": {"mirrored": "moving", "ndim": 2},
}


def registered(pair):
    pair.run(
        f"reg_aladin {IMAGES} -aff affine.txt -ln 1 -maxit 1 -noSym -affDirect -pv 20",
        f"reg_f3d {IMAGES} -aff affine.txt -cpp spline.nii -ln 2 -maxit 4",
        f"reg_f3d {IMAGES} -aff affine.txt -cpp velocity.nii -vel -ln 1 -maxit 2",
        "reg_transform -ref reference.nii -def spline.nii deformation.nii.gz",
        "reg_transform -ref reference.nii -disp spline.nii displacement.nii",
        "reg_transform -ref reference.nii -flow velocity.nii flow.nii",
    )
    return pair


@pytest.fixture(scope="module")
def runs(tmp_path_factory, voxwarp):
    """Registers each pair when it is first asked for."""
    made = {}

    def pair(name):
        if name not in made:
            folder = tmp_path_factory.mktemp("niftyreg")
            made[name] = registered(Pair.make(folder, voxwarp, **PAIRS[name]))
        return made[name]

    return pair


def reg_resample(pair, name, order=1, image="series.nii"):
    pair.run(
        f"reg_resample -ref reference.nii -flo {image} -trans {name} -res r.nii -inter {order}"
    )
    return as_frames(pair / "r.nii")


def assert_as_reg_resample(pair, name):
    """NiftyReg squares positions in float32, and each squaring doubles their rounding."""
    squarings = abs(nib.load(pair / name).header["intent_p2"])
    voxels = VOXELS * (1 + (2**squarings - 1) / 16)
    pair.assert_same(pair.resample(f"-t {name}"), reg_resample(pair, name), voxels)


def changed(pair, name, values=None, **fields):
    image = nib.load(pair / name)
    image = nib.Nifti1Image(image.get_fdata() if values is None else values, None, image.header)
    for field, value in fields.items():
        image.header[field] = value
    nib.save(image, pair / "changed.nii")
    return "changed.nii"


@pytest.mark.parametrize(
    "name", ["spline.nii", "deformation.nii.gz", "displacement.nii", "velocity.nii", "flow.nii"]
)
@pytest.mark.parametrize("images", PAIRS)
def test_as_reg_resample(runs, images, name):
    pair = runs(images)
    assert_as_reg_resample(pair, name)


@pytest.mark.parametrize("images", PAIRS)
def test_matrix(runs, images):
    pair = runs(images)
    form = ""
    if images == "aligned":
        assert "--nifti-form sform" in pair.resample("-t ras:affine.txt", status=1)
        form = "--nifti-form sform"
    pair.assert_same(pair.resample(f"-t ras:affine.txt {form}"), reg_resample(pair, "affine.txt"))


@pytest.mark.parametrize(("order", "interp"), [(0, "nearest"), (3, "keys --kernel-a -0.5")])
def test_other_interpolators(runs, order, interp):
    """NiftyReg's padding takes the place of each tap outside, which is the boundary constant."""
    pair = runs("mirrored moving")
    index = pair.resample("-t spline.nii")
    is_tie = (np.abs(index[..., 1:4] % 1 - 0.5) < 1e-4).any(-1)
    ours = pair.resample("-t spline.nii --boundary constant", "moving.nii", interp=interp)
    theirs = reg_resample(pair, "spline.nii", order, "moving.nii")
    pair.assert_same_scan(ours[~is_tie], theirs[~is_tie])


@pytest.mark.parametrize("images", ["mirrored reference", "2D"])
def test_spline_between_the_halves_of_a_matrix(runs, images):
    pair = runs(images)
    name = changed(pair, "velocity.nii", intent_p1=2)
    assert len(nib.load(pair / name).header.extensions) == 2
    assert_as_reg_resample(pair, name)


@pytest.mark.parametrize("squarings", [-6, 3])
def test_velocity_runs_backwards_or_in_fewer_steps(runs, squarings):
    pair = runs("mirrored reference")
    name = changed(pair, "velocity.nii", intent_p2=squarings)
    assert_as_reg_resample(pair, name)


def test_velocity_of_displacements(runs):
    pair = runs("mirrored reference")
    flow = nib.load(pair / "flow.nii")
    points = nib.affines.apply_affine(flow.affine, indices(flow.shape[:3]))
    name = changed(pair, "flow.nii", flow.get_fdata() - points[..., None, :], intent_p1=4)
    assert_as_reg_resample(pair, name)


def test_velocity_as_in_double_precision(runs, probe):
    """This shows that the rounding above is NiftyReg's."""
    flow = nib.load(runs("mirrored moving") / "flow.nii")
    index = indices(flow.shape[:3])
    step = nib.affines.apply_affine(np.linalg.inv(flow.affine), flow.get_fdata()[..., 0, :]) - index
    step, at = np.moveaxis(step / 64, -1, 0), np.moveaxis(index, -1, 0)
    for _ in range(6):
        step = step + [ndimage.map_coordinates(c, at + step, order=1, mode="nearest") for c in step]
    points, expected = (
        nib.affines.apply_affine(LPS_FROM_RAS @ flow.affine, each.reshape(3, -1).T[::5])
        for each in (at, at + step)
    )
    mapped = probe.points(flow.get_filename(), np.ascontiguousarray(points))
    np.testing.assert_allclose(mapped, expected, rtol=0, atol=2e-5)


def test_velocity_must_fit_the_cap(runs):
    error = runs("mirrored moving").resample("-t velocity.nii --max-memory 1500K", status=1)
    assert "velocity.nii: a velocity is exponentiated in memory" in error


def test_spline_of_a_reference_with_only_a_qform(tmp_path, voxwarp):
    pair = Pair.make(tmp_path, voxwarp, "reference")
    (pair / changed(pair, "reference.nii", sform_code=0)).rename(pair / "reference.nii")
    pair.run(f"reg_f3d {IMAGES} -cpp spline.nii -ln 2 -maxit 4")
    pair.assert_same(pair.resample("-t spline.nii"), reg_resample(pair, "spline.nii"))


def test_field_stays_in_its_file_under_a_cap(runs):
    pair = runs("mirrored moving")
    capped = pair.resample("-t deformation.nii.gz --max-memory 1500K")
    pair.assert_same(capped, reg_resample(pair, "deformation.nii.gz"))


def tiny(path, kind, squarings=0, extensions=(), name="NREG_TRANS", **fields):
    values = indices((5, 5, 5))[..., None, :] * (-1, -1, 1) + 0.25
    fields |= {"intent_code": 1007, "intent_name": name, "intent_p1": kind, "intent_p2": squarings}
    image = nib.load(save(path, values, LPS_FROM_RAS, **fields), mmap=False)
    image = nib.Nifti1Image(np.float32(values), None, image.header)
    for code, numbers in extensions:
        content = np.float32(numbers).tobytes()
        image.header.extensions.append(nib.nifti1.Nifti1Extension(code, content))
    nib.save(image, path)
    return path


REFUSED = [
    ({"kind": 7}, "intent_p1 is 7"),
    ({"kind": 3}, "1 to 30 squarings, but is 0"),
    ({"kind": 4, "squarings": -31}, "1 to 30 squarings"),
    ({"kind": 5, "squarings": 6}, "reference=IMAGE"),
    ({"kind": 0.5}, "intent_p1 is 0.5"),
    ({"kind": 2, "name": "NREG_CPP_FILE"}, "early NiftyReg"),
    ({"kind": 2, "extensions": [(6, MATRIX)]}, "extension 1 is no matrix"),
    ({"kind": 2, "extensions": [(0, MATRIX), (0, [1, 2])]}, "extension 2 is no matrix"),
    ({"kind": 2, "extensions": [(0, np.transpose(MATRIX))]}, "extension 1: the last row"),
    ({"kind": 2, "extensions": [(0, np.diag([1, 0, 1, 1]))]}, "singular"),
    ({"kind": 0, "xyzt_units": 3}, "millimetres"),
]


@pytest.mark.parametrize(("header", "words"), REFUSED)
def test_refusals(probe, tmp_path, header, words):
    assert words in probe.refusal(tiny(tmp_path / "a.nii", **header))


def test_a_field_ignores_its_references_extensions(probe, tmp_path):
    path = tiny(tmp_path / "a.nii", 0, extensions=[(6, MATRIX)])
    np.testing.assert_allclose(probe.points(path, np.ones((1, 3))), [[0.75, 0.75, 1.25]])


def transform_seeds(folder):
    for kind in range(7):
        yield tiny(folder / "a.nii", kind, 2, [(0, MATRIX), (0, MATRIX)]).read_bytes()
