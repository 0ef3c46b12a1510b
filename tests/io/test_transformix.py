"""voxwarp transformix beside the real one, on made-up files and on real registrations."""

import os
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import probes
import pytest
import SimpleITK as sitk
from elastix_files import (
    after,
    direction,
    field,
    linear,
    mesh,
    noise,
    read_points,
    run_real,
    save,
    save_points,
    spline,
    stack,
)

COLUMNS = ["InputIndex", "InputPoint", "OutputIndexFixed", "OutputPoint", "Deformation"]
COLUMNS += ["OutputIndexMoving"]
SHORT = {"FixedInternalImagePixelType": "short", "MovingInternalImagePixelType": "short"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("ours")


@pytest.fixture
def transformix(voxwarp):
    return lambda *words, **more: voxwarp("transformix", "-out", "ours", *words, **more)


@pytest.fixture
def both(transformix):
    """Runs the two programs, which must write the same files."""

    def run(*words):
        run_real("transformix", *words)
        assert transformix(*words).stderr == ""
        assert sorted(os.listdir("ours")) == sorted(os.listdir("real"))

    return run


def moving(ndim=3, path="in.mha", series=False, **values):
    matrix = direction(ndim, -0.2, series=series)
    image = noise((12, 10, 9)[:ndim], (1.5, 1.7, 1.9)[:ndim], matrix, **values)
    if series:  # the slices are those of the result, as after a real registration
        image.SetOrigin((*image.GetOrigin()[:2], stack("Euler", 3)["Origin"][2]))
    sitk.WriteImage(image, path)
    return path


def moving_series(path):
    frame = sitk.ReadImage(moving(dtype="int16"))
    sitk.WriteImage(sitk.JoinSeries([frame * (i + 1) for i in range(4)], 0, 2.5), path)
    return path


def rigid_and_spline(ndim=3):
    return after(save("first.txt", linear("Euler", ndim)), spline(ndim))


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def assert_same(name, bound, real=None, strays=0):
    """`bound` is absolute. `strays` is the share of voxels that may lie on an edge."""
    ours, theirs = sitk.ReadImage(f"ours/{name}"), sitk.ReadImage(f"real/{real or name}")
    assert (ours.GetPixelID(), ours.GetSize()) == (theirs.GetPixelID(), theirs.GetSize())
    for part in "GetOrigin", "GetSpacing", "GetDirection":
        np.testing.assert_allclose(getattr(ours, part)(), getattr(theirs, part)(), atol=1e-4)
    found, expected = (sitk.GetArrayFromImage(each).astype(float) for each in (ours, theirs))
    assert np.ptp(expected) > 10 * bound
    errors = np.abs(found - expected)
    assert np.mean(~(errors <= bound)) <= strays, errors.max()


def assert_same_mappings(extension):
    for name in "deformationField", "spatialJacobian", "fullSpatialJacobian":
        largest = np.abs(voxels(f"real/{name}.{extension}")).max()
        assert_same(f"{name}.{extension}", 1e-5 * largest)


# ---- The result ----

IMAGEJ = {"imagej": True, "resolution": (2, 4)}
TIFFS = {
    "imagej": IMAGEJ | {"metadata": {"unit": "um", "spacing": 3, "xorigin": 2, "axes": "ZYX"}},
    "ome": {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeZ": 2}},
    "inches": {"resolution": (20, 15), "resolutionunit": "INCH"},
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff_lies_where_itk_has_it(transformix, voxwarp, kind):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite("in.tif", voxels(moving()), **TIFFS[kind])
    keys = {"Spacing": [1] * 3, "Origin": [0] * 3, "Direction": np.eye(3).ravel()}
    save("last.txt", linear("Translation", 3) | keys)
    run_real("transformix", "-in", "in.tif", "-tp", "last.txt")
    warning = transformix("-in", "in.tif", "-tp", "last.txt").stderr
    assert_same("result.mha", 1e-3)
    assert ("ITK does not read this TIFF's own spacing" in warning) == (kind != "inches")
    warning = voxwarp("resample", "in.tif", "out.nrrd", "-t", "last.txt").stderr
    assert ("apply it with voxwarp transformix" in warning) == (kind != "inches")


@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("ndim", [2, 3])
def test_each_order(both, ndim, order):
    keys = {"FinalBSplineInterpolationOrder": order, "DefaultPixelValue": -7.5}
    both("-in", moving(ndim), "-tp", save("last.txt", rigid_and_spline(ndim) | keys))
    assert (voxels("real/result.mha") == -7.5).any()
    assert_same("result.mha", 100 * (0 if order == 0 else 1e-5 if order < 4 else 1e-4))


@pytest.mark.parametrize(
    ("name", "interp"),
    [
        ("FinalLinearInterpolator", sitk.sitkLinear),
        ("FinalNearestNeighborInterpolator", sitk.sitkNearestNeighbor),
        ("FinalBSplineInterpolatorFloat", sitk.sitkBSpline),
    ],
)
def test_interpolators_that_debian_lacks_are_itks(transformix, name, interp):
    keys = linear("Translation", 3) | {"ResampleInterpolator": name}
    transformix("-in", moving(), "-tp", save("last.txt", keys))
    ours = sitk.ReadImage("ours/result.mha")
    shift = sitk.TranslationTransform(3, keys["TransformParameters"])
    expected = sitk.Resample(sitk.ReadImage("in.mha"), ours, shift, interp)
    np.testing.assert_allclose(
        voxels("ours/result.mha"), sitk.GetArrayFromImage(expected), rtol=0, atol=1e-3
    )


@pytest.mark.parametrize(
    "name", [None, "char", "unsigned char", "unsigned_short", "int", "unsigned long", "double"]
)
def test_each_type(both, name):
    keys = {"ResultImagePixelType": name, "DefaultPixelValue": 2.7, "ResultImageFormat": None}
    both("-in", moving(low=40), "-tp", save("last.txt", linear("Affine", 3) | keys))
    assert_same("result.mhd", 1 if name != "double" else 1e-3)
    if name != "double":  # only a value next to an integer may fall on its other side
        assert_same("result.mhd", 0, strays=0.003)


def test_an_internal_integer_truncates_on_both_sides(both):
    keys = rigid_and_spline() | SHORT | {"DefaultPixelValue": -2.7}
    both("-in", moving(), "-tp", save("last.txt", keys))
    assert_same("result.mha", 1)
    assert_same("result.mha", 0, strays=0.003)


def test_an_unsigned_type_saturates_where_transformix_wraps(both):
    keys = linear("Affine", 3) | {"ResultImagePixelType": "unsigned short"}
    both("-in", moving(), "-tp", save("last.txt", keys))
    wrapped = voxels("real/result.mha") > 60000
    assert wrapped.any() and not voxels("ours/result.mha")[wrapped].any()


@pytest.mark.parametrize("internal", ["float", "short"])
def test_labels_beyond_the_internal_type_are_kept(transformix, internal):
    keys = {"FinalBSplineInterpolationOrder": 0, "ResultImagePixelType": "int"}
    keys = rigid_and_spline() | keys | {"MovingInternalImagePixelType": internal}
    moving(low=2**30 + 1, high=2**30 + 4, dtype="int32")
    transformix("-in", "in.mha", "-tp", save("last.txt", keys))
    assert set(np.unique(voxels("ours/result.mha"))) == {0, 2**30 + 1, 2**30 + 2, 2**30 + 3}


@pytest.mark.parametrize("extension", ["nii.gz", "nrrd", "mhd"])
def test_formats_and_compression(both, extension):
    keys = rigid_and_spline() | {"ResultImageFormat": extension, "CompressResultImage": True}
    both("-in", moving(path="in.nii"), "-def", "all", "-tp", save("last.txt", keys))
    assert_same(f"result.{extension}", 1e-3)
    assert_same(f"deformationField.{extension}", 1e-4)
    if extension == "nii.gz":
        for name in "result", "deformationField":
            ours, real = (nib.load(f"{each}/{name}.nii.gz").header for each in ("ours", "real"))
            for key in "qform_code", "sform_code", "intent_code", "dim":
                assert np.array_equal(ours[key], real[key]), key


def test_nan_in_nifti_is_zero(both):
    image = sitk.ReadImage(moving())
    image[5, 5, 5] = np.nan
    sitk.WriteImage(image, "in.nii")
    both("-in", "in.nii", "-tp", save("last.txt", linear("Euler", 3)))
    assert_same("result.mha", 1e-3)


def test_one_slice_is_2d(both):
    sitk.WriteImage(sitk.JoinSeries([sitk.ReadImage(moving(2))]), "slice.mha")
    both("-in", "slice.mha", "-tp", save("last.txt", rigid_and_spline(2)))
    assert_same("result.mha", 1e-3)


@pytest.mark.parametrize("interp", ["", "ReducedDimension"])
@pytest.mark.parametrize("kind", ["Translation", "Euler", "BSpline"])
def test_a_stack_of_slices(both, kind, interp):
    keys = stack(kind, 3) | {"ResampleInterpolator": f"Final{interp}BSplineInterpolator"}
    keys["Origin"][2] += 0.5  # only between slices do the two interpolators differ
    both("-in", moving(series=True), "-tp", save("last.txt", keys))
    assert_same("result.mha", 1e-3)


SERIES = {
    "matrices": lambda: stack("Euler", 4),
    "stacks": lambda: after(save("first.txt", stack("AffineLog", 4) | SHORT), stack("BSpline", 4)),
    "B-spline": lambda: spline(4, series=True) | {"GridOrigin": [-9, -18, -12, -2.2]},
    "cyclic": lambda: spline(4, series=True) | {"UseCyclicTransform": True},
}


@pytest.mark.parametrize("name", SERIES)
def test_a_series(both, name):
    keys = SERIES[name]() | SHORT | {"ResultImageFormat": "nii"}
    keys["ResampleInterpolator"] = "FinalReducedDimensionBSplineInterpolator"
    jacobian = [] if "Stack" in keys["Transform"] else ["-jac", "all"]  # elastix has none of those
    both("-in", moving_series("in.nii.gz"), "-def", "all", *jacobian, "-tp", save("last.txt", keys))
    assert_same("deformationField.nii", 1e-4)
    if jacobian:
        assert_same("spatialJacobian.nii", 1e-4)
    assert_same("result.nii", 1)
    assert_same("result.nii", 0, strays=0.003)


def test_resample_takes_a_stack_for_its_frames(both, voxwarp):
    keys = stack("Euler", 4) | SHORT | {"ResultImageFormat": "nii"}
    both("-in", moving_series("in.nii"), "-tp", save("last.txt", keys))
    flags = "--frame-transforms last.txt --like real/result.nii --interp cubic --rounding truncate"
    voxwarp("resample", "in.nii", "ours/t.nii", *flags.split())
    difference = voxels("ours/t.nii") - voxels("real/result.nii")
    assert np.abs(difference).max() <= 1 and np.mean(difference != 0) < 0.003


# ---- Fields, Jacobians and points ----


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("how", ["Compose", "Add"])
def test_the_field_and_both_jacobians(both, how, ndim):
    keys = rigid_and_spline(ndim) | {"HowToCombineTransforms": how, "ResultImageFormat": "nii"}
    both("-def", "all", "-jac", "all", "-jacmat", "all", "-tp", save("last.txt", keys))
    assert_same_mappings("nii")


@pytest.mark.parametrize("word", ["point", "index"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_points(both, ndim, word):
    keys = rigid_and_spline(ndim) | {"Index": [2, -1, 1][:ndim]}
    save_points("points.txt", np.round(probes.scattered(ndim) * 2) / 2, word)
    both(
        "-def",
        "points.txt",
        "-tp",
        save("last.txt", keys),
        *["-in", moving(ndim)][: 2 * (ndim - 2)],
    )
    ours, real = Path("ours/outputpoints.txt"), Path("real/outputpoints.txt")
    for column in COLUMNS:
        np.testing.assert_allclose(
            read_points(ours, column), read_points(real, column), atol=1.1e-6
        )
    assert ours.read_text().splitlines()[0] == real.read_text().splitlines()[0]


def points_of_mesh(path, count):
    data = Path(path).read_bytes().split(f"POINTS {count} double\n".encode())[1]
    if b"BINARY" in Path(path).read_bytes()[:80]:
        return np.frombuffer(data, ">f8", 3 * count)
    return np.array(data.split()[: 3 * count], float)


@pytest.mark.parametrize("kind", ["float", "double"])
@pytest.mark.parametrize("encoding", ["ASCII", "BINARY"])
def test_a_mesh(both, encoding, kind):
    content = mesh(np.round(probes.scattered(3) * 64) / 64, encoding, kind)
    Path("mesh.vtk").write_bytes(content.replace(b"POINTS of", b"title of"))
    both("-def", "mesh.vtk", "-tp", save("last.txt", rigid_and_spline()))
    ours, real = (points_of_mesh(f"{each}/outputpoints.vtk", 300) for each in ("ours", "real"))
    np.testing.assert_allclose(ours, real, rtol=0, atol=1e-9)
    assert Path("ours/outputpoints.vtk").read_bytes().endswith(content[content.index(b"\nPOLYG") :])


MESH = mesh(np.eye(3), "ASCII")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mesh_from_windows(transformix, encoding):
    Path("mesh.VTK").write_text(MESH.decode(), encoding, newline="\r\n")
    keys = linear("Translation", 3)
    transformix("-def", "mesh.VTK", "-tp", save("last.txt", keys))
    expected = np.eye(3) + keys["TransformParameters"]
    np.testing.assert_allclose(points_of_mesh("ours/outputpoints.vtk", 3), expected.ravel())


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"<VTKFile>", "legacy format"),
        (MESH.replace(b"POLYDATA", b"STRUCTURED_GRID"), "no POLYDATA"),
        (MESH[: MESH.index(b"POINTS 3")], "no POINTS"),
        (MESH.replace(b"POINTS 3", b"POINTS 4"), "point 3 is missing"),
        (MESH.replace(b"POINTS 3", b"POINTS 2"), "more POINTS than their count"),
        (MESH.replace(b"POINTS 3", b"POINTS 4000000000"), "count of POINTS"),
        (MESH.replace(b"float", b"int"), "neither float nor double"),
        (mesh(np.eye(3), "BINARY")[:-35], "point 2 is missing"),
    ],
    ids=range(8),
)
def test_a_damaged_mesh(transformix, content, said):
    Path("mesh.vtk").write_bytes(content)
    line = transformix("-def", "mesh.vtk", "-tp", save("a.txt", spline(3)), status=1).stderr
    assert line.startswith("voxwarp: mesh.vtk: ") and said in line


@pytest.mark.parametrize("warp", [rigid_and_spline, lambda: field(3, order=1)])
def test_without_direction_cosines(both, voxwarp, warp):
    keys = warp() | {"UseDirectionCosines": False, "Index": [1, 0, -1]}
    both("-in", moving(), "-def", "all", "-tp", save("last.txt", keys))
    assert_same("result.mha", 1e-3)
    assert_same("deformationField.mha", 1e-4)
    voxwarp("resample", "in.mha", "ours/t.mha", "-t", "last.txt", "--interp", "cubic")
    assert_same("t.mha", 1e-3, "result.mha")


def test_resample_takes_a_parameter_file_in_any_unit(both, voxwarp):
    both("-in", moving(path="in.nrrd"), "-tp", save("last.txt", rigid_and_spline()))
    text = Path("in.nrrd").read_bytes()
    Path("um.nrrd").write_bytes(text.replace(b"kinds:", b'space units: "um" "um" "um"\nkinds:'))
    voxwarp("resample", "um.nrrd", "ours/t.nrrd", "-t", "last.txt", "--interp", "cubic")
    assert_same("t.nrrd", 1e-3, "result.mha")


# ---- Real registrations ----


def register(fixed, moving, *stages):
    common = {
        "Registration": "MultiResolutionRegistration",
        "Metric": "AdvancedMattesMutualInformation",
        "Optimizer": "AdaptiveStochasticGradientDescent",
        "ImageSampler": "RandomCoordinate",
        "Interpolator": "LinearInterpolator",
        "NumberOfResolutions": 1,
        "MaximumNumberOfIterations": 20,
        "NumberOfSpatialSamples": 500,
        "NumberOfSamplesForExactGradient": 1000,
        "NewSamplesEveryIteration": True,
        "AutomaticTransformInitialization": True,
        "AutomaticScalesEstimation": True,
        "WriteResultImage": False,
        "ResultImagePixelType": "float",
        "ResultImageFormat": "nii",
    }
    flags = [w for i, keys in enumerate(stages) for w in ("-p", save(f"p{i}.txt", common | keys))]
    run_real("elastix", "-f", fixed, "-m", moving, *flags)
    os.rename("real", "run")  # so the paths in its files have gone
    return f"run/TransformParameters.{len(stages) - 1}.txt"


def shrunk(source, path, factors, angle=0, mirrored=False):
    image = sitk.BinShrink(sitk.Cast(sitk.ReadImage(source), sitk.sitkFloat32), factors)
    image = sitk.DICOMOrient(image, "RPS" if mirrored else "LPS")
    turn = sitk.Euler3DTransform((0, 0, 0), angle, -angle / 2, angle / 3).GetMatrix()
    matrix = np.reshape(turn, (3, 3)) @ np.reshape(image.GetDirection(), (3, 3))
    image.SetDirection(matrix.ravel())
    sitk.WriteImage(image, path)
    return path


def with_real_paths(action):
    """elastix finds the earlier stages only where it wrote them."""
    os.mkdir("real")
    for file in Path("run").glob("TransformParameters.*"):
        Path("real", file.name).write_text(file.read_text())
    action()


BRAINS = ("real/brain_mr/ch2.nii.gz", [6] * 3), ("real/brain_mr/brain1_image.nrrd", [8, 8, 1])
BODIES = (
    ("real/ct_abdomen/ct_int16.nii.gz", [4, 4, 1]),
    ("real/ct_abdomen/ct_int16.nii.gz", [3] * 3),
)


@pytest.mark.parametrize(
    ("scans", "first", "mirrored"),
    [(BRAINS, "EulerTransform", "fixed"), (BODIES, "AffineTransform", "moving")],
)
def test_a_real_registration(voxwarp, transformix, corpus, scans, first, mirrored):
    for (name, factors), role, angle in zip(scans, ("fixed", "moving"), (0.1, 0.2), strict=True):
        shrunk(corpus / name, f"{role}.nii", factors, angle, mirrored == role)
    warp = {"Transform": "BSplineTransform", "FinalGridSpacingInPhysicalUnits": 40}
    last = register("fixed.nii", "moving.nii", {"Transform": first}, warp)
    words = "-in", "moving.nii", "-def", "all", "-jac", "all", "-jacmat", "all", "-tp", last
    assert "run/TransformParameters.0.txt is taken for it" in transformix(*words).stderr
    voxwarp("resample", "moving.nii", "ours/t.nii", "-t", last, "--interp", "cubic", "--fill", "0")
    with_real_paths(lambda: run_real("transformix", *words))
    bound = 1e-5 * np.abs(voxels("moving.nii")).max()
    assert_same("result.nii", bound)
    assert_same("t.nii", bound, "result.nii")
    assert_same_mappings("nii")


def test_a_real_groupwise_registration(transformix, corpus):
    scan = sitk.ReadImage(corpus / "real/reg_head_ct_2d_elastix/CT_2D_head_moving.mha")
    scan = sitk.BinShrink(sitk.Cast(scan, sitk.sitkFloat32), [6, 6])
    turns = (sitk.Euler2DTransform((128, 128), 0.04 * i, (i, -i)) for i in range(5))
    sitk.WriteImage(sitk.JoinSeries([sitk.Resample(scan, turn) for turn in turns]), "in.nii")
    groupwise = {
        "Metric": "VarianceOverLastDimensionMetric",
        "Interpolator": "ReducedDimensionBSplineInterpolator",
        "ResampleInterpolator": "FinalReducedDimensionBSplineInterpolator",
        "ImagePyramidSchedule": [1, 1, 0],
        "AutomaticTransformInitialization": False,
        "FinalGridSpacingInPhysicalUnits": 50,
    }
    stages = (groupwise | {"Transform": f"{kind}StackTransform"} for kind in ("Euler", "BSpline"))
    words = "-in", "in.nii", "-def", "all", "-tp", register("in.nii", "in.nii", *stages)
    transformix(*words)
    with_real_paths(lambda: run_real("transformix", *words))
    assert_same("result.nii", 1e-5 * np.abs(voxels("in.nii")).max())
    assert_same("deformationField.nii", 1e-4)


def test_a_published_result(transformix, corpus):
    """Its parameters have six decimals, and the result is from before that rounding, of 0.004."""
    folder = corpus / "real/reg_head_ct_2d_elastix"
    transformix(
        "-in", folder / "CT_2D_head_moving.mha", "-tp", folder / "TransformParameters.0.txt"
    )
    expected = voxels(folder / "result_image.mha")
    np.testing.assert_allclose(voxels("ours/result.nii"), expected, rtol=0, atol=0.004)


def test_a_published_affine_transform(both, corpus):
    text = (corpus / "transforms/transformparameters.3DCT_lung.affine.txt").read_text()
    Path("last.txt").write_text(text.replace("115 157 129", "80 90 8"))
    both("-in", corpus / "meta/3DCT_lung_baseline_small.mha", "-tp", "last.txt")
    assert_same("result.mhd", 1)


# ---- Usage ----


def test_a_link_of_that_name(build_dir):
    os.symlink(build_dir / "bin" / "voxwarp", "transformix")
    save("last.txt", linear("Euler", 3) | {"ResultImageName": "warped"})
    words = f"./transformix -in {moving()} -out ours/ -tp last.txt -threads 1 -priority idle"
    subprocess.run([*words.split(), "-loglevel", "off"], check=True)
    assert os.listdir("ours") == ["warped.mha"]


def test_the_log_names_the_outputs_or_the_failure(transformix):
    save("last.txt", linear("Euler", 3))
    transformix("-ipp", save_points("points.txt", np.ones((1, 3))), "-tp", "last.txt")
    assert "wrote ours/outputpoints.txt\n" in Path("ours/transformix.log").read_text()
    transformix("-in", "gone.mha", "-tp", "last.txt", status=1)
    assert "ERROR: gone.mha" in Path("ours/transformix.log").read_text()


def test_a_field_stays_in_its_file_under_a_cap(transformix):
    words = "-in", moving(), "-tp", save("last.txt", field(3, order=1) | {"Size": [40] * 3})
    sitk.WriteImage(noise([70] * 3, [0.5] * 3, direction(3), -1, 1, "f4", [3]), "field.mha")
    transformix(*words)
    whole = voxels("ours/result.mha")
    transformix(*words, "--max-memory", "3M")
    np.testing.assert_array_equal(voxels("ours/result.mha"), whole)


@pytest.mark.parametrize(
    ("words", "keys", "status", "said"),
    [
        ("", {}, 2, "nothing to do"),
        ("-jac yes", {}, 2, "all"),
        ("-def mesh.vtk", linear("Euler", 2), 2, "a mesh takes a 3D transform"),
        ("-def all -ipp all", {}, 2, "only one"),
        ("-def all -tp other.txt", {}, 2, "-tp is given twice"),
        ("-def all -foo 1", {}, 2, "unknown flag"),
        ("-in in.mha", {"Size": None}, 1, "Size is missing"),
        ("-in in.mha", {"ResultImagePixelType": "uchar"}, 1, '"uchar"'),
        ("-in in.mha", {"ResultImageName": "../up"}, 1, "ResultImageName"),
        ("-def all", {"ResultImageFormat": "d/../../up.nii"}, 1, "ResultImageFormat"),
        ("-in in.mha", {"ResampleInterpolator": "FinalRayCastInterpolator"}, 1, "RayCast"),
        ("-in in.mha", {"FinalBSplineInterpolationOrder": 6}, 1, "from 0 to 5"),
        ("-in in.mha", {"DefaultPixelValue": -1, "ResultImagePixelType": "unsigned char"}, 1, "-1"),
        ("-in in.mha", linear("Euler", 2), 1, "the image is 3D, but the parameter file is 2D"),
        ("-in colours.mha", {}, 1, "3 components"),
        ("-in series.nii", {}, 1, "4 frames"),
        ("-in series.nii", stack("Euler", 4) | {"Spacing": [1] * 4}, 1, "2.5 apart"),
        ("-jacmat all", stack("Euler", 4), 1, "not supported in 4D"),
        ("-def points.txt", stack("Euler", 4), 1, "not supported in 4D"),
    ],
)
def test_a_refusal(transformix, words, keys, status, said):
    moving_series("series.nii")
    moving(path="colours.mha", components=[3])
    save("last.txt", linear("Euler", 3) | keys)
    (line,) = transformix("-tp", "last.txt", *words.split(), status=status).stderr.splitlines()
    assert said in line
    assert set(os.listdir("ours")) <= {"transformix.log"}


def test_the_folder_must_exist(voxwarp):
    said = voxwarp("transformix", "-def", "all", "-tp", "a.txt", "-out", "gone", status=1).stderr
    assert "gone: there is no such folder" in said
