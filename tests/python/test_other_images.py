"""Images of SimpleITK, ITK, nibabel, MONAI and TorchIO keep their geometry, and their kind."""

import gc
import subprocess
import sys
import tracemalloc

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import voxwarp as vw
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from voxwarp import ndimage

pytestmark = pytest.mark.usefixtures("on_the_cpu")

VOXELS = np.random.default_rng(0).random((10, 12, 14), "f4")
TURN = Rotation.from_euler("xyz", (10, -20, 30), degrees=True).as_matrix()
SCAN = vw.Image(VOXELS, (0.8, 1.1, 2.5), (5, -3, 7), TURN, unit="mm")
AFFINE = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


def imported(library):
    """Where ITK is not installed, the folder tests/itk would pass for it."""
    pytest.importorskip("itk.support" if library == "itk" else library)
    return sys.modules[library]


def load(library, path):
    """By the library's own reader, which so judges the geometry."""
    module = imported(library)
    if library == "monai":
        return module.transforms.LoadImage(ensure_channel_first=True)(path)
    name = {"SimpleITK": "ReadImage", "itk": "imread", "nibabel": "load", "torchio": "ScalarImage"}
    return getattr(module, name[library])(str(path))


def save(library, image, path):
    module = sys.modules[library]
    if library == "monai":
        nibabel.save(nibabel.Nifti1Image(image.numpy()[0], image.affine.numpy()), path)
    elif library == "torchio":
        image.save(path)
    else:
        name = {"SimpleITK": "WriteImage", "itk": "imwrite", "nibabel": "save"}
        getattr(module, name[library])(image, str(path))


@pytest.fixture(params=["SimpleITK", "itk", "nibabel", "monai", "torchio"])
def library(request):
    return request.param


@pytest.fixture
def theirs(library, tmp_path):
    vw.write(tmp_path / "scan.nii", SCAN)
    return load(library, tmp_path / "scan.nii")


def assert_same(found, expected):
    """NIfTI holds the geometry in float32."""
    for name in ("spacing", "origin", "direction"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=0, atol=1e-5)
    assert_allclose(found.array, expected.array, rtol=0, atol=1e-4, strict=True)


def test_image_and_write(theirs, tmp_path):
    for given in theirs, vw.Image(theirs), tmp_path / "scan.nii":
        vw.write(tmp_path / "a.nrrd", given)
        assert_same(vw.read(tmp_path / "a.nrrd"), SCAN)
    for other in {"spacing": 1.0}, {"origin": 0.0}, {"layout": "yxz"}:
        with pytest.raises(ValueError, match="its own geometry"):
            vw.Image(theirs, **other)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: vw.resample(a, spacing=(1, 1.3, 1.9), rotate=(0, 0, 5), boundary="clamp"),
        lambda a: vw.resample(a, orient="RAS", boundary="clamp"),
        lambda a: vw.gaussian(a, (2, 0, "3mm")),
        lambda a: vw.mean(a, (1, 3, 5), mask=a),
        lambda a: vw.shrink(a, (2, 3, 1)),
        lambda a: vw.gradient(a, output="magnitude", physical=True),
    ],
)
def test_the_result_is_of_the_same_kind_and_in_its_place(call, library, theirs, tmp_path):
    found = call(theirs)
    assert type(found) is type(theirs)
    save(library, found, tmp_path / "found.nii")
    assert_same(vw.read(tmp_path / "found.nii"), call(SCAN))
    save(library, theirs, tmp_path / "given.nii")
    assert_same(vw.read(tmp_path / "given.nii"), SCAN)


def with_channels_or_time(library, affine, arrays):
    """From an array of the shape (2, x, y, z), by the library's own constructor."""
    module = imported(library)
    if library == "SimpleITK":
        image = sitk.GetImageFromArray(arrays.T, isVector=True)
        lps = np.diag([-1, -1, 1]) @ affine[:3]
        image.SetSpacing(np.linalg.norm(lps[:, :3], axis=0))
        image.SetDirection((lps[:, :3] / image.GetSpacing()).ravel())
        image.SetOrigin(lps[:, 3])
        return image
    if library == "nibabel":
        return nibabel.Nifti1Image(np.moveaxis(arrays, 0, -1), affine)
    if library == "monai":
        return module.data.MetaTensor(arrays, affine)
    return module.ScalarImage(tensor=arrays, affine=affine)


def value_and_place(library, image, index):
    """A voxel's two values, and the RAS point at which the library itself puts it."""
    if library == "SimpleITK":
        return image[index], np.multiply(image.TransformIndexToPhysicalPoint(index), [-1, -1, 1])
    values = image.dataobj[index] if library == "nibabel" else image.numpy()[:, *index]
    return values, np.asarray(image.affine)[:3] @ [*index, 1]


@pytest.mark.parametrize("handedness", [1, -1])
@pytest.mark.parametrize("library", ["SimpleITK", "nibabel", "monai", "torchio"])
def test_channels_and_frames_stay_in_their_place_in_the_world(library, handedness):
    affine = np.eye(4)
    affine[:3] = np.column_stack([TURN * (0.8 * handedness, 1.1, 2.5), (5, -3, 7)])
    slopes = np.array([[1, 2, 3], [-3, 1, 0.5]])
    ramps = np.tensordot(slopes @ affine[:3], [*np.indices((14, 12, 10)), np.ones((14, 12, 10))], 1)
    theirs = with_channels_or_time(library, affine, ramps)
    assert_allclose(vw.Image(theirs).affine, affine, atol=1e-12)
    for found in (
        vw.resample(theirs, spacing=(1, 1.3, 1.9)),
        vw.resample(theirs, orient="PIL"),
        vw.resample(theirs, reorder="SAL"),
        vw.shrink(theirs, (2, 3, 1)),
    ):
        assert type(found) is type(theirs)
        middle = tuple([n // 2 - 1 for n in vw.Image(found).size])
        values, point = value_and_place(library, found, middle)
        assert_allclose(values, slopes @ point, atol=1e-4)
        assert_allclose(vw.sample(theirs, point * [-1, -1, 1]), values, atol=1e-4)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (1, 0)])
def test_a_tensors_order_in_memory_changes_no_result(order):
    ndim, monai = len(order), imported("monai")
    voxels = np.round(VOXELS[(0,) * (3 - ndim)] * 5)
    stored = voxels.transpose(order).copy().transpose(np.argsort(order))
    theirs = monai.data.MetaTensor(stored[None], AFFINE)
    assert theirs.stride(1 + order[-1]) == 1
    boundary, counts = ("wrap", "clamp", "mirror")[:ndim], (2, 3, 1)[:ndim]
    for call in (
        lambda a: vw.resample(a, scale=1.3, interp=("cubic", "linear", "nearest")[:ndim]),
        lambda a: vw.resample(a, translate=2.2, interp="linear", boundary=boundary),
        lambda a: vw.resample(a, scale=1.3, interp="gaussian", kernel_sigma=counts),
        lambda a: vw.resample(a, scale=0.5, labels=True),
        lambda a: vw.gaussian(a, counts, boundary=boundary),
        lambda a: vw.mean(a, counts, mask=a),
        lambda a: vw.resample(a, scale=0.3, translate=1.5, labels=False),
        lambda a: vw.shrink(a, counts, "mean", "keep"),
        lambda a: vw.shrink(a, counts, "mode"),
        lambda a: vw.shrink(a, counts, labels=True),
        lambda a: vw.gradient(a, output="both", boundary=boundary),
        lambda a: vw.gradient(a, "central", physical=True),
    ):
        found, expected = vw.Image(call(theirs)), call(vw.Image(theirs))
        assert_allclose(found.affine, expected.affine)
        assert_allclose(found.array, expected.array, rtol=0, atol=1e-4)


def test_a_gradient_has_components(theirs, tmp_path):
    vw.write(tmp_path / "a.nrrd", vw.gradient(theirs, physical=True))
    assert_same(vw.read(tmp_path / "a.nrrd"), vw.gradient(SCAN, physical=True))


def test_like_mask_and_points(theirs, tmp_path):
    coarse = vw.shrink(SCAN, 2)
    how = {"boundary": "clamp"}
    assert_same(vw.resample(coarse, like=theirs, **how), vw.resample(coarse, like=SCAN, **how))
    assert_same(vw.mean(SCAN, 3, mask=theirs), vw.mean(SCAN, 3, mask=VOXELS))
    point = SCAN.origin + TURN @ np.multiply(SCAN.spacing, (3, 2, 1))
    for given in theirs, tmp_path / "scan.nii":
        for found in vw.sample(given, point), vw.Sampler(given)(point):
            assert float(found.sum()) == pytest.approx(VOXELS[1, 2, 3], abs=1e-5)


def test_functions_on_bare_arrays_refuse_by_name(library, theirs):
    for call in (
        lambda: vw.affine(theirs, 1),
        lambda: vw.resize(theirs, (4, 5, 6)),
        lambda: vw.resize_argmax(theirs, 4),
        lambda: vw.spline_coefficients(theirs),
        lambda: vw.mean(VOXELS, 3, mask=theirs),
        lambda: vw.mean(VOXELS, 3, out=theirs),
        lambda: ndimage.zoom(theirs, 2),
    ):
        with pytest.raises(TypeError, match=f"(?i)bare array, not an? {library}.*geometry"):
            call()


def test_voxwarp_imports_none_of_them(build_dir):
    script = "import sys, voxwarp as vw; vw.sample([1.0], [0]); print(*sys.modules)"
    names = subprocess.check_output([sys.executable, "-c", script], cwd=build_dir / "python")
    assert not {b"SimpleITK", b"itk", b"nibabel", b"monai", b"torchio"} & set(names.split())
    assert b"xarray" not in names.split()


@pytest.mark.filterwarnings("ignore:.*cannot hold the direction")
def test_lazy_forms_give_an_image(tmp_path):
    vd = pytest.importorskip("voxwarp.dask")
    vw.write(tmp_path / "scan.nii", SCAN)
    theirs = nibabel.load(tmp_path / "scan.nii")
    for given, expected in (theirs, SCAN), (vd.shrink(theirs, 2), vw.shrink(SCAN, 2)):
        vd.write(tmp_path / "a.zarr", given)
        assert_same(vw.read(tmp_path / "a.zarr"), expected)


# ---- What is each library's own ----


def test_simpleitk_vectors_frames_and_fields():
    field = sitk.GetImageFromArray(np.full((4, 5, 2), (1.5, -2)), isVector=True)
    field.SetOrigin((10, 20))
    assert_array_equal(vw.Transform.from_field(field)([[11, 21], [0, 0]]), [[12.5, 19], [0, 0]])
    assert vw.resample(field, spacing=0.5)[3, 3] == (1.5, -2)
    series = sitk.JoinSeries([sitk.GetImageFromArray(VOXELS)] * 2, 7, 1.5)
    halved = vw.shrink(series, 2)
    assert (halved.GetSize(), halved.GetSpacing()) == ((7, 6, 5, 2), (2, 2, 2, 1.5))
    assert halved.GetOrigin() == (0.5, 0.5, 0.5, 7)
    assert vw.resample(series, dtype=bool).GetPixelID() == sitk.sitkUInt8


def test_simpleitks_pixels_are_shared_and_outlive_their_image():
    theirs = sitk.Image([200] * 3, sitk.sitkFloat64) + 1
    address = sitk.GetArrayViewFromImage(theirs).ctypes.data
    image = vw.Image(theirs)
    assert image.array.ctypes.data == address
    theirs /= 2
    del theirs
    gc.collect()
    assert (image.array == 1).all()


def test_nibabels_fortran_order_is_not_copied():
    array = np.asfortranarray(VOXELS)
    assert vw.Image(nibabel.Nifti1Image(array, AFFINE)).array is array
    assert vw.gaussian(nibabel.Nifti1Image(array, AFFINE), 1).dataobj.flags.f_contiguous
    theirs = nibabel.Nifti1Image(np.ones((64, 64, 64, 2), "f4", "F"), AFFINE)
    tracemalloc.start()
    vw.resample(theirs, size=8), vw.shrink(theirs, 8), vw.sample(theirs, [0, 0, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < theirs.dataobj.nbytes / 8


def test_nibabels_units_times_and_scaling(tmp_path):
    theirs = nibabel.Nifti1Image(np.full((4, 5, 6, 2), 10, "i2"), AFFINE)
    theirs.header.set_xyzt_units("micron", "msec")
    theirs.header.set_zooms((1.5, 2, 3, 800))
    theirs.header.set_slope_inter(0.25, 0)
    nibabel.save(theirs, tmp_path / "a.nii")
    theirs = nibabel.load(tmp_path / "a.nii")
    image = vw.Image(theirs)
    assert (image.layout, image.unit, image.time_step) == ("xyzt", "um", 0.8)
    like = vw.Image(np.zeros((2, 2, 2)), 0.001, (-0.006, 0.017, 0.036), unit="mm")
    nibabel.save(vw.resample(theirs, like=like), tmp_path / "b.nii")
    found = nibabel.load(tmp_path / "b.nii")
    assert_allclose(found.affine[:3], [[-1, 0, 0, 6], [0, -1, 0, -17], [0, 0, 1, 36]])
    assert (found.header.get_xyzt_units(), found.header.get_zooms()[3]) == (("micron", "msec"), 800)
    assert (found.get_fdata() == 2.5).all()


def test_nibabels_planes_and_what_is_ambiguous():
    halved = vw.shrink(nibabel.Nifti1Image(VOXELS[0], AFFINE), 2)
    assert_allclose(halved.affine, AFFINE @ [[2, 0, 0, 0.5], [0, 2, 0, 0.5], *np.eye(4)[2:]])
    with pytest.raises(ValueError, match="give it three"):
        vw.Image(nibabel.Nifti1Image(VOXELS[0], AFFINE[[2, 1, 0, 3]]))
    with pytest.raises(TypeError, match="RAS, in LPS or in voxels"):
        vw.Transform.from_field(nibabel.Nifti1Image(np.zeros((2, 2, 2, 1, 3)), AFFINE))


def test_monais_meta_space_and_axes(tmp_path):
    monai = pytest.importorskip("monai")
    theirs = monai.data.MetaTensor(VOXELS[None], AFFINE, {"name": "a", "space": "LPS"})
    found = vw.gaussian(theirs, 2, channel_axis=0)
    assert found.meta["name"] == "a"
    assert_array_equal(found.affine, AFFINE)
    assert vw.Image(theirs).origin == (10, -20, 30)
    assert vw.shrink(monai.data.MetaTensor(VOXELS, AFFINE), 2).shape == (10, 6, 7)
    with pytest.raises(ValueError, match="decollate_batch"):
        vw.gaussian(monai.data.list_data_collate([theirs, theirs]), 2)
    with pytest.raises(ValueError, match="ApplyPending"):
        vw.gaussian(monai.transforms.Flip(0, lazy=True)(theirs), 2)
    with pytest.raises(ValueError, match="no autograd"):
        vw.gaussian(theirs.clone().requires_grad_(), 2)

    vw.write(tmp_path / "a.nii", SCAN)
    without_channel = monai.transforms.LoadImage()(tmp_path / "a.nii")
    assert vw.shrink(vw.shrink(without_channel, (4, 1, 1)), (3, 2, 2)).shape == (1, 6, 5)
    vw.write(tmp_path / "b.nii", vw.Image(np.stack([VOXELS] * 2), layout="tzyx"))
    with pytest.raises(ValueError, match="EnsureChannelFirst"):
        vw.gaussian(monai.transforms.LoadImage()(tmp_path / "b.nii"), 2)


def test_a_torchio_label_map_stays_one():
    theirs = pytest.importorskip("torchio").LabelMap(tensor=VOXELS[None] > 0.5, organ="liver")
    found = vw.shrink(theirs, 2, "max")
    assert (type(found), found["organ"], found.shape) == (type(theirs), "liver", (1, 5, 6, 7))


@pytest.mark.parametrize("library", ["nibabel", "torchio"])
def test_labels_are_voted_on_if_the_image_says_that_it_has_them(library):
    labels = 3 * np.round(VOXELS * 50)  # which the voxels alone would show to be grey
    if library == "nibabel":
        theirs = nibabel.Nifti1Image(labels, AFFINE)
        theirs.header.set_intent("label")
    else:
        theirs = imported(library).LabelMap(tensor=labels[None])
    assert np.isin(vw.Image(vw.resample(theirs, scale=1.3)).array, labels).all()
    assert not np.isin(vw.resample(vw.Image(labels), scale=1.3).array, labels).all()


def test_an_itk_region_that_starts_elsewhere_and_colours():
    itk = imported("itk")
    theirs = itk.Image[itk.F, 2].New()
    theirs.SetRegions(itk.ImageRegion[2]([3, 4], [5, 6]))
    theirs.SetSpacing([2, 2])
    theirs.Allocate(True)
    assert vw.Image(theirs).origin == (6, 8)
    red = itk.image_from_array(np.full((6, 8, 3), (255, 0, 0), "u1"), is_vector=True)
    found = vw.shrink(red, 2)
    assert (type(found), list(found.GetPixel([1, 1]))) == (type(red), [255, 0, 0])


# ---- Affines in RAS ----


@pytest.mark.parametrize("handedness", [1, -1])
def test_an_affine_is_nibabels(handedness, tmp_path):
    scan = vw.Image(VOXELS, SCAN.spacing, SCAN.origin, TURN * (1, handedness, 1))
    vw.write(tmp_path / "a.nii", scan)
    theirs = nibabel.load(tmp_path / "a.nii")
    assert_allclose(scan.affine, theirs.affine, rtol=0, atol=1e-6)
    assert_same(vw.Image.from_affine(VOXELS, theirs.affine, layout="zyx"), scan)
    voxels = np.asarray(theirs.dataobj)
    found = vw.Image.from_affine(voxels, theirs.affine, unit="mm")
    assert (found.array is voxels, found.layout, found.unit) == (True, "xyz", "mm")
    assert found.size == scan.size


def test_affines_with_shear_in_2d_and_wrong_ones():
    sheared = AFFINE + np.diag([0.3, 0, 0, 0])
    assert_allclose(vw.Image.from_affine(VOXELS[None], sheared, layout="cxyz").affine, sheared)
    assert_allclose(vw.Image.from_affine(VOXELS[0], AFFINE).affine, [*AFFINE[:2], *np.eye(4)[2:]])
    for array, affine, message in (
        (VOXELS, np.eye(3), "4 x 4"),
        (VOXELS, AFFINE.T, "end with 0, 0, 0, 1"),
        (VOXELS, np.diag([1, 0, 1, 1]), "spacing"),
        (VOXELS[None], AFFINE, "needs a layout"),
    ):
        with pytest.raises(ValueError, match=message):
            vw.Image.from_affine(array, affine)


# ---- xarray ----

OCEAN = xr.DataArray(
    VOXELS.astype("f8"),
    {"depth": np.geomspace(1, 500, 10), "lat": np.linspace(70, 21, 12), "lon": np.arange(14) * 2},
)
PLACES = np.random.default_rng(1).uniform((-20, 20, 0), (500, 70, 27), (50, 3))


@pytest.mark.parametrize(
    "field", [OCEAN, OCEAN.transpose("lon", "depth", "lat"), OCEAN.drop_vars("lon"), OCEAN.chunk(5)]
)
def test_a_data_arrays_coordinates_are_its_axes(field):
    points = PLACES[:, OCEAN.get_axis_num(field.dims)]
    expected = field.interp({name: ("point", points[:, i]) for i, name in enumerate(field.dims)})
    assert 0 < expected.isnull().sum() < len(points)
    for found in vw.sample(field, points), vw.Sampler(field)(points):
        assert_allclose(found, expected.values, rtol=0, atol=1e-6, strict=True)


def test_a_data_array_with_dates_indices_or_other_axes():
    days = OCEAN.expand_dims(time=np.array(["2020-01-01", "2020-01-02"], "M8[ns]"))
    assert_array_equal(vw.sample(days, PLACES, channel_axis=0), [vw.sample(OCEAN, PLACES)] * 2)
    with pytest.raises(TypeError, match="the coordinate 'time' holds times"):
        vw.sample(days.isel(depth=0), PLACES)
    for found in (
        vw.sample(OCEAN, [1, 2, 3], index=True),
        vw.sample(OCEAN, [1, 2, 3], axes=[range(n) for n in OCEAN.shape]),
        vw.sample(xr.DataArray(VOXELS), [1, 2, 3], interp="cubic"),
    ):
        assert found == pytest.approx(VOXELS[1, 2, 3], abs=1e-5)
