"""Image, Transform, resample, read and write."""

import pickle

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def scan():
    voxels = np.random.default_rng(0).uniform(0, 100, (4, 5, 6)).astype("f4")
    return vw.Image(
        voxels, (0.5, 1, 2), (10, 20, 30), [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], unit="mm"
    )


def assert_same(found, expected):
    assert (found.layout, found.unit) == (expected.layout, expected.unit)
    for name in ("array", "spacing", "origin", "direction", "time_step"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-4)


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"spacing": 0.7, "interp": "bspline4"}, "--spacing 0.7 --interp bspline4"),
        ({"spacing": "700um", "align": "origin"}, "--spacing 700um --align origin"),
        (
            {"size": (3, 9, 5), "interp": ("nearest", "cubic", "linear")},
            "--size 3,9,5 --interp nearest,cubic,linear",
        ),
        (
            {"scale": 2, "dtype": "u1", "rounding": "half-away"},
            "--scale 2 --type uint8 --rounding half-away",
        ),
        ({"orient": "RAS"}, "--orient RAS"),
        (
            {"origin": (10, 19, 31), "direction": np.eye(3)},
            "--origin 10,19,31 --direction 1,0,0,0,1,0,0,0,1",
        ),
        (
            {"rotate": (10, 0, 30), "translate": 1, "fit": True, "fill": 5},
            "--translate 1 --rotate 10,0,30 --fit --fill 5",
        ),
        (
            {
                "transform": [
                    vw.Transform(np.diag([1.1, 1, 1, 1])),
                    vw.Transform(np.eye(3, 4) + np.eye(3, 4, 3)),
                ]
            },
            "--matrix 1.1,0,0,0,0,1,0,0,0,0,1,0 --matrix 1,0,0,1,0,1,0,0,0,0,1,0",
        ),
    ],
)
def test_an_option_means_what_the_commands_flag_does(voxwarp, tmp_path, scan, keywords, flags):
    vw.write(tmp_path / "in.nrrd", scan)
    voxwarp("resample", tmp_path / "in.nrrd", tmp_path / "out.nrrd", *flags.split())
    assert_same(vw.resample(scan, **keywords), vw.read(tmp_path / "out.nrrd"))


@pytest.mark.parametrize("layout", ["xyz", "czyx", "tzyxc", "ycxtz"])
def test_any_layout_gives_the_same_image(layout):
    series = np.random.default_rng(1).uniform(0, 1, (2, 4, 5, 6, 3))

    def arranged(array):
        kept = array[tuple(slice(None) if axis in layout else 0 for axis in "tzyxc")]
        return np.einsum(f"{''.join(a for a in 'tzyxc' if a in layout)}->{layout}", kept)

    job = {"spacing": (0.7, 1, 1.5), "rotate": (5, 10, 20)}
    expected = vw.resample(vw.Image(series, layout="tzyxc"), **job).array
    found = vw.resample(vw.Image(arranged(series), layout=layout), **job)
    assert found.layout == layout
    assert_array_equal(found.array, arranged(expected))


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.nhdr", "scan \u00e9.nii"])
def test_files_keep_everything(tmp_path, scan, name):
    series = np.stack([np.stack([scan.array, -scan.array], -1)] * 3)
    for image in (scan, vw.Image(series, 2, layout="tzyxc", unit="mm", time_step=2.2)):
        vw.write(tmp_path / name, image)
        assert_same(vw.read(tmp_path / name), image)


def test_a_file_of_several_slabs(tmp_path):
    voxels = (np.arange(300 * 400 * 300, dtype="i4") % 1009).astype("i2").reshape(300, 400, 300)
    vw.write(tmp_path / "big.nii.gz", voxels)
    assert_array_equal(vw.read(tmp_path / "big.nii.gz").array, voxels)


def test_npy_and_raw_files(tmp_path, scan):
    with pytest.warns(UserWarning, match="a.npy"):
        vw.write(tmp_path / "a.npy", scan, layout="xyz")
    assert_array_equal(np.load(tmp_path / "a.npy"), scan.array.T)
    assert_array_equal(vw.read(tmp_path / "a.npy", layout="xyz").array, scan.array)
    scan.array.tofile(tmp_path / "a.raw")
    assert_array_equal(
        vw.read(tmp_path / "a.raw", raw_size=(6, 5, 4), raw_type="float32").array, scan.array
    )


def test_reading_takes_threads(tmp_path, scan):
    vw.write(tmp_path / "a.nrrd", scan)
    assert_same(vw.read(tmp_path / "a.nrrd", threads=3), scan)
    with pytest.raises(ValueError, match="threads"):
        vw.read(tmp_path / "a.nrrd", threads=0)
    with pytest.raises(ValueError, match="5000 threads"):  # the library's own bound
        vw.read(tmp_path / "a.nrrd", threads=5000)


def test_raw_files_of_the_other_byte_order(tmp_path):
    np.arange(4, dtype=">i2").tofile(tmp_path / "a.raw")
    assert vw.read(tmp_path / "a.raw", raw_size=[4], raw_type=">i2").array.tolist() == [0, 1, 2, 3]


def test_like_brings_its_space_codes_and_frames_keep_their_time_step(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    template = nibabel.Nifti1Image(np.zeros((3, 3, 3), "u1"), None)
    template.set_sform(np.diag([-1, -1, 1, 1]), "mni")
    nibabel.save(template, tmp_path / "mni.nii")
    series = vw.Image(np.ones((3, 2, 2, 2), "f4"), layout="tzyx", time_step=2.2)
    for like in (tmp_path / "mni.nii", pickle.loads(pickle.dumps(vw.read(tmp_path / "mni.nii")))):
        vw.write(tmp_path / "out.nii", vw.resample(series, like=like))
        header = nibabel.load(tmp_path / "out.nii").header
        assert (header["sform_code"], header.get_data_shape()) == (4, (3, 3, 3, 3))
        assert header.get_zooms()[3] == pytest.approx(2.2)


def test_file_trouble_is_an_os_error_and_loses_nothing(tmp_path, scan):
    with pytest.raises(FileNotFoundError):
        vw.read(tmp_path / "missing.nrrd")
    with pytest.raises(OSError, match="nowhere"):
        vw.write(tmp_path / "nowhere" / "a.nrrd", scan)
    vw.write(path := tmp_path / "a.nrrd", scan)
    path.write_bytes(cut := path.read_bytes()[:-10])
    with pytest.raises(OSError, match=r"a\.nrrd"):
        vw.read(path)
    scan.spacing = (1, 0, 1)
    with pytest.raises(ValueError, match="spacing"):
        vw.write(path, scan)
    assert path.read_bytes() == cut


def test_a_transform_maps_points_and_inverts():
    transform = vw.Transform.from_matrix([[0, 2, 1], [1, 0, -1]])
    assert transform([[1, 1], [0, 3]]).tolist() == [[3, 0], [7, -1]]
    assert_allclose(transform.inverse()([3, 0]), [1, 1])
    assert repr(transform) == "voxwarp.Transform.from_matrix([[0.0, 2.0, 1.0], [1.0, 0.0, -1.0]])"


@pytest.mark.parametrize("wants_an_array", [np.asarray, np.mean, vw.Image])
def test_an_image_does_not_pass_for_its_array(scan, wants_an_array):
    with pytest.raises(TypeError, match=r"voxels are in \.array"):
        wants_an_array(scan)


def test_an_image_describes_itself(scan):
    assert (scan.size, scan.ndim) == ((6, 5, 4), 3)
    assert repr(scan) == (
        "<voxwarp.Image 4 x 5 x 6 float32, layout='zyx', spacing=(0.5, 1, 2), origin=(10, 20, 30), "
        "direction=(0, 1, 0, -1, 0, 0, 0, 0, 1), unit='mm'>"
    )


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda s: vw.Image(np.ones((2,) * 4)), ValueError, "layout"),
        (lambda s: vw.Image(s.array, layout="zzx"), ValueError, "layout"),
        (lambda s: vw.Image(s.array, spacing=(1, 1)), ValueError, "spacing"),
        (lambda s: vw.Image(s.array, spacing=0), ValueError, "spacing"),
        (lambda s: vw.Image(s.array, direction=np.ones((3, 3))), ValueError, "direction"),
        (lambda s: vw.Image(s.array, unit="furlong"), ValueError, "unit"),
        (lambda s: vw.resample(s.array), TypeError, "image"),
        (lambda s: vw.resample(s, spacing=-1), ValueError, "spacing"),
        (lambda s: vw.resample(vw.Image(s.array), spacing="1um"), ValueError, "unit"),
        (lambda s: vw.resample(s, spacing=1e-5), MemoryError, None),
        (lambda s: vw.resample(s, like=s.array), TypeError, "like"),
        (lambda s: vw.resample(s, rotate=30), ValueError, "rotate"),
        (lambda s: vw.resample(s, transform=3), TypeError, "transform"),
        (lambda s: vw.resample(s, transform=vw.Transform(np.eye(3))), ValueError, "transform"),
        (lambda s: vw.resample(s, transform="a.tfm"), FileNotFoundError, "a.tfm"),
        (lambda s: vw.Transform.from_matrix(np.zeros((3, 4))), ValueError, "singular"),
    ],
)
def test_wrong_arguments_name_themselves(scan, call, error, words):
    with pytest.raises(error, match=words):
        call(scan)


@pytest.mark.parametrize(
    "edit",
    [
        lambda image: setattr(image, "spacing", [2, 2, 3]),
        lambda image: setattr(image, "origin", np.array([1, 2, 3])),
        lambda image: setattr(image, "direction", np.eye(3).tolist()),
        lambda image: np.negative(image.direction[0], out=image.direction[0]),
        lambda image: setattr(image, "unit", "um"),
        lambda image: setattr(image, "layout", "xyz"),
        lambda image: setattr(image, "array", image.array[1:]),
    ],
)
def test_an_edited_image_is_as_a_new_one(scan, edit):
    for image in scan, vw.resample(scan):
        edit(image)
        geometry = image.spacing, image.origin, image.direction
        new = vw.Image(image.array, *geometry, layout=image.layout, unit=image.unit)
        assert_same(vw.resample(image, scale=2), vw.resample(new, scale=2))
