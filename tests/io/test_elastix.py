"""elastix's parameter files: each class against elastix itself, then syntax, chains and damage."""

import importlib.metadata
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import probes
import pytest
import SimpleITK as sitk
from elastix_files import (
    after,
    as_text,
    as_toml,
    common,
    direction,
    field,
    kernel,
    linear,
    noise,
    read_points,
    run_real,
    save,
    save_points,
    spline,
    stack,
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def itk_elastix():
    try:
        importlib.metadata.version("itk-elastix")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("itk-elastix is not installed")
    script = Path(__file__).with_name("itk_elastix.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as server:

        def run(path, ndim):
            os.mkdir("real")
            print(json.dumps([os.getcwd(), ndim, path]), file=server.stdin, flush=True)
            assert server.stderr.readline() == "\n"

        yield run


def debian(path, ndim):
    run_real("transformix", "-tp", path, "-def", "points.txt")


def assert_maps_as(oracle, probe, keys, path="last.txt"):
    """elastix prints six decimals."""
    ndim = keys["FixedImageDimension"]
    points = probes.scattered(ndim, 18)
    save_points("points.txt", points)
    oracle(save(path, keys), ndim)
    expected = read_points("real/outputpoints.txt")
    assert np.abs(expected - points).max() > 0.1
    np.testing.assert_allclose(probe.points(path, points), expected, rtol=0, atol=1e-6)


# ---- Classes ----


def with_binary_parameters():
    keys = spline(2)
    keys["TransformParameters"].tofile("last.txt.dat")
    binary = {"UseBinaryFormatForTransformationParameters": True}
    return keys | binary | {"TransformParameters": "last.txt.dat"}


def chain(*stages):
    """Each stage is its keys and how it is combined with those before."""
    (keys, _), *later = stages
    for number, (own, how) in enumerate(later):
        keys = after(save(f"stage{number}.txt", keys), own, how)
    return keys


def cyclic(ndim, order=3):
    return spline(ndim, order, series=True) | {
        "UseCyclicTransform": True,
        "GridSpacing": [5, 6, 9][-ndim:],
    }


IN_DEBIAN = {
    **{
        f"{kind} {ndim}D": lambda kind=kind, ndim=ndim: linear(kind, ndim)
        for kind in ("Translation", "Euler", "Affine")
        for ndim in (2, 3)
    },
    "Euler ZYX": lambda: linear("Euler", 3) | {"ComputeZYX": True},
    **{
        f"B-spline {order} {ndim}D": lambda order=order, ndim=ndim: spline(ndim, order)
        for order in (1, 2, 3)
        for ndim in (2, 3)
    },
    "recursive": lambda: spline(3) | {"Transform": "RecursiveBSplineTransform"},
    "GridIndex": lambda: spline(3) | {"GridIndex": [1, -2, 1]},
    "cyclic 2D": lambda: cyclic(2, 2),
    "cyclic 3D": lambda: cyclic(3),
    "binary": with_binary_parameters,
    "field 3D": lambda: field(3),
    "field 2D in NIfTI": lambda: field(2, "field.nii.gz", 1),
    "linear field": lambda: field(3, order=1),
    **{
        f"{kind} stack": lambda kind=kind: stack(kind, 3)
        for kind in ("Translation", "Euler", "AffineLog", "BSpline")
    },
    "B-spline stack of order 1": lambda: stack("BSpline", 3, 1),
    **{
        name: lambda name=name: kernel(name, 3, SplinePoissonRatio=0.2)
        for name in (
            "ThinPlateSpline",
            "VolumeSpline",
            "ElasticBodySpline",
            "ElasticBodyReciprocalSpline",
        )
    },
    "kernel 2D": lambda: kernel("VolumeSpline", 2),
    "relaxed kernel": lambda: kernel("ThinPlateSpline", 3, SplineRelaxationFactor=0.7),
    "composed": lambda: chain(
        (linear("Euler", 3), ""), (spline(3), "Compose"), (spline(3, 2, seed=7), "Compose")
    ),
    "added": lambda: chain((linear("Euler", 3), ""), (spline(3), "Add"), (spline(3, 2), "Add")),
    "added matrices": lambda: chain((linear("Euler", 2), ""), (linear("Affine", 2), "Add")),
    "added and composed": lambda: chain(
        (spline(2), ""), (linear("Affine", 2), "Add"), (spline(2, 1), "Compose")
    ),
    "composed and added": lambda: chain(
        (spline(2), ""), (spline(2, 2), "Compose"), (spline(2, 1), "Add")
    ),
    "stacks composed": lambda: chain((stack("Euler", 3), ""), (stack("BSpline", 3), "Compose")),
}


@pytest.mark.parametrize("name", IN_DEBIAN)
def test_a_class_maps_as_in_transformix(probe, name):
    assert_maps_as(debian, probe, IN_DEBIAN[name]())


def weighted(normalized):
    members = [save("a.txt", linear("Affine", 3)), save("b.txt", spline(3))]
    members.append(save("c.txt", after("a.txt", spline(3, 2))))
    keys = {"SubTransforms": members, "NormalizeCombinationWeights": normalized}
    return common(3, "WeightedCombinationTransform", [0.7, -0.2, 1.1]) | keys


def in_itk_file(transform, path):
    sitk.WriteTransform(transform, path)
    return common(3, "File", []) | {"TransformFileName": path, "NumberOfParameters": None}


def in_itk_keys(name, transform):
    return common(transform.GetDimension(), name, []) | {
        "NumberOfParameters": None,
        "ITKTransformParameters": transform.GetParameters(),
        "ITKTransformFixedParameters": transform.GetFixedParameters() or None,
    }


def euler_zyx():
    transform = sitk.Euler3DTransform((1, 2, 3), 0.1, 0.2, 0.3, (1, -1, 2))
    transform.SetComputeZYX(True)
    return transform


IN_ITK_ELASTIX = {
    **{
        f"{kind} {ndim}D": lambda kind=kind, ndim=ndim: linear(kind, ndim)
        for kind in ("Similarity", "AffineLog", "AffineDTI")
        for ndim in (2, 3)
    },
    "large logarithm": lambda: (
        linear("AffineLog", 2) | {"TransformParameters": [0.3, -2.9, 3.1, -0.4, 1, 2]}
    ),
    "weighted": lambda: weighted(False),
    "normalized": lambda: weighted(True),
    "ITK's affine file": lambda: in_itk_file(probes.some_affine(3), "itk.tfm"),
    "ITK's B-spline file": lambda: in_itk_file(probes.some_spline(3), "itk.tfm"),
    "ITK's Euler keys": lambda: in_itk_keys("EulerTransform", euler_zyx()),
    "ITK's affine keys": lambda: in_itk_keys("AffineTransform", probes.some_affine(2)),
    "ITK's B-spline keys": lambda: in_itk_keys("BSplineTransform", probes.some_spline(3)),
    "new spelling": lambda: (
        spline(3) | {"InitialTransformParameterFileName": save("first.txt", linear("Euler", 3))}
    ),
    **{name: IN_DEBIAN[name] for name in ("cyclic 3D", "AffineLog stack", "ElasticBodySpline")},
}


@pytest.mark.parametrize("name", IN_ITK_ELASTIX)
def test_a_class_maps_as_in_itk_elastix(probe, itk_elastix, name):
    assert_maps_as(itk_elastix, probe, IN_ITK_ELASTIX[name]())


def test_toml_maps_as_in_itk_elastix(probe, itk_elastix):
    first = save("first.toml", linear("Euler", 3) | {"ComputeZYX": True})
    keys = spline(3) | {"InitialTransformParameterFileName": first}
    assert_maps_as(itk_elastix, probe, keys, "last.toml")


@pytest.mark.parametrize("ndim", [3, 4])
@pytest.mark.parametrize("kind", ["Translation", "Euler", "AffineLog"])
def test_a_linear_stack_gives_a_matrix_for_each_frame(probe, kind, ndim):
    keys = stack(kind, ndim) | {"MovingInternalImagePixelType": "short" if ndim == 4 else None}
    keys["FixedInternalImagePixelType"] = keys["MovingInternalImagePixelType"]
    rows = probe.frames(save("last.txt", keys))
    times = keys["Origin"][-1] + keys["Spacing"][-1] * np.arange(keys["Size"][-1])
    points = np.column_stack([probes.scattered(ndim - 1)[: len(times)], times])
    save_points("points.txt", points)
    debian("last.txt", ndim)
    points[:, -1] = 1
    expected = read_points("real/outputpoints.txt")[:, :-1]
    np.testing.assert_allclose(np.einsum("frc,fc->fr", rows, points), expected, rtol=0, atol=1e-6)


# ---- Syntax ----

SHIFT = {"Transform": "TranslationTransform", "FixedImageDimension": 3}
SHIFT |= {"NumberOfParameters": 3, "TransformParameters": [1.5, -2, 3e-1], "Note": "a (b) // c"}
TEXT, TOML = as_text(SHIFT), as_toml(SHIFT)
SAVED = {
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "CR": TEXT.replace("\n", "\r").encode(),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "tabs": TEXT.replace(" ", "\t ").replace("(T", " ( T").encode(),
    "no last newline": TEXT.strip().encode(),
    "comments": ("// (Transform x)\n\n" + TEXT.replace(")\n", ") // é )\n")).encode("latin-1"),
    "quoted numbers": TEXT.replace("1.5", '"1.5"').encode(),
    "TOML": TOML.encode(),
    "TOML in UTF-16": TOML.replace("\n", "\r\n").encode("utf-16"),
    "TOML as typed": (
        "# mine\n" + TOML.replace(", ", ", # next\n  ").replace("]", ",\n]").replace('"', "'")
    ).encode(),
    "TOML without spaces": (TOML.replace(" ", "") + 'Path="C:\\\\a\\"b"#c').encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(probe, name):
    Path("saved.txt").write_bytes(SAVED[name])
    assert probe.points("saved.txt", np.zeros((1, 3))).tolist() == [[1.5, -2, 0.3]]


@pytest.mark.parametrize("path", ["long.txt", "long.toml"])
def test_a_line_of_megabytes_is_read_at_once(probe, path):
    values = np.full(3 * 40**3, 0.123456789)
    keys = spline(3) | {"GridSize": [40] * 3, "NumberOfParameters": values.size}
    save(path, keys | {"TransformParameters": values})
    start = time.perf_counter()
    np.testing.assert_allclose(probe.points(path, np.zeros((1, 3))), 0.123456789, atol=1e-12)
    assert time.perf_counter() - start < 5


# ---- Where the files of a chain are ----


def shift_by(x, initial=None):
    return SHIFT | {"TransformParameters": [x, 0, 0], "InitialTransformParameterFileName": initial}


def total_shift(probe, path, warns=""):
    process = probe.run("points", path, 3, data=bytes(24), warns=warns)
    return np.frombuffer(process.stdout)[0]


@pytest.mark.parametrize(
    ("name", "warns"),
    [
        ("run/first.txt", ""),
        ("first.txt", ""),
        ("/gone/away/first.txt", 'no "/gone/away/first.txt", so run/first.txt is taken'),
        ("out//first.txt", "so run/first.txt is taken"),
        ("C:\\Users\\me\\first.txt", "so run/first.txt is taken"),
    ],
)
def test_an_initial_transform_is_found(probe, name, warns):
    save("run/first.txt", shift_by(1))
    text = as_text(SHIFT) + f'(InitialTransformParameterFileName "{name}")\n'
    Path("run/last.txt").write_text(text)
    assert total_shift(probe, "run/last.txt", warns) == 2.5


def test_the_working_directory_comes_first(probe):
    save("first.txt", shift_by(1))
    save("run/first.txt", shift_by(2))
    save("run/last.txt", shift_by(4, "first.txt"))
    assert total_shift(probe, "run/last.txt", "and not run/first.txt") == 5


def test_stages_in_folders_of_their_own_have_moved(probe):
    save("rigid/0.txt", shift_by(1))
    save("warp/0.txt", shift_by(2, "/gone/rigid/0.txt"))
    save("warp/1.txt", shift_by(4, "/gone/warp/0.txt"))
    assert total_shift(probe, "warp/1.txt", "warp/../rigid/0.txt is taken") == 7


def test_a_cycle_is_an_error(probe):
    save("a.txt", shift_by(1, "a.txt"))
    assert "cycle" in probe.refusal("a.txt")
    save("a.txt", shift_by(1, "b.txt"))
    save("b.txt", shift_by(1, "link.txt"))
    os.symlink("a.txt", "link.txt")
    said = probe.refusal("a.txt")
    assert said.startswith("a.txt: b.txt: Initial") and "cycle" in said


def test_a_tree_that_doubles_is_cut_short(probe):
    save("0.txt", SHIFT)
    for level in range(40):
        keys = common(3, "WeightedCombinationTransform", [0.5, 0.5])
        save(f"{level + 1}.txt", keys | {"SubTransforms": [f"{level}.txt"] * 2})
    assert "more than 200 parameter files" in probe.refusal("40.txt")


def test_another_kind_of_file_is_not_quoted(probe):
    Path("private").write_text("Key = value\nKey = value\n")
    os.mkfifo("pipe")
    save("a.txt", shift_by(1, "private"))
    said = probe.run("points", "a.txt", 3, status=probes.REFUSED).stderr
    assert said == b"a.txt: private: this is no parameter file of elastix\n"
    assert "no other file" in probe.refusal(save("a.txt", shift_by(1, "pipe")))
    keys = common(3, "File", []) | {"TransformFileName": "a.txt"}
    assert "no transform file of ITK" in probe.refusal(save("a.txt", keys))


def test_binary_parameters_must_lie_beside_their_file(voxwarp):
    save("run/last.txt", with_binary_parameters())
    words = "transformix", "-tp", "run/last.txt", "-out", ".", "-def", "points.txt"
    save_points("points.txt", np.zeros((1, 2)))
    assert "--allow-outside-data" in voxwarp(*words, status=1).stderr
    voxwarp(*words, "--allow-outside-data")


# ---- Damage ----

EULER = linear("Euler", 3)
DAMAGED = [
    (TEXT.replace("0.3)", "0.3"), "line 4: the bracket is not closed"),
    (TEXT + '(A "b)\n', "line 6: a quote is never closed"),
    (TEXT + "(A)\n", "line 6: the key has no value"),
    (TEXT + "(A 1) (B 2)\n", "line 6: more follows A"),
    (TEXT + "(Note 1)\n", "line 6: Note is in line 5 too"),
    (TEXT + "stray words\n", "line 6: this is neither"),
    (TEXT + "\0", "zero byte"),
    (TEXT.replace("1.5", "1,5"), 'value 1 of TransformParameters is "1,5"'),
    (TEXT.replace("1.5", "nan"), "no finite number"),
    (TEXT + "".join(f"(K{i} 1)\n" for i in range(1000)), "more than 1000 keys"),
    (TOML + "A = [1, 2", "line 6: the list is never closed"),
    (TOML + "A = [1 2]", "a comma"),
    (TOML + "A = [[1], [2]]", "flat list"),
    (TOML + "[table]", "line 6: this is neither"),
    (TOML + 'A = "C:\\temp"', "backslash"),
    ('(Registration "MultiResolutionRegistration")\n(Transform "EulerTransform")', "settings"),
    (SHIFT | {"NumberOfParameters": 4}, "NumberOfParameters is 4, but TransformParameters has 3"),
    (SHIFT | {"Transform": "EulerTransform"}, "needs 6 parameters, but has 3"),
    (SHIFT | {"Transform": None}, "Transform is missing"),
    (SHIFT | {"FixedImageDimension": None}, "FixedImageDimension is missing"),
    (SHIFT | {"MovingImageDimension": 2}, "maps 3D to 2D"),
    (shift_by(1, "gone.txt"), '"gone.txt", but no other file is there'),
    (after("first.txt", SHIFT, "compose"), "make it Compose or Add"),
    (EULER | {"CenterOfRotationPoint": None}, "CenterOfRotationPoint is missing"),
    (EULER | {"CenterOfRotationPoint": [1, 2]}, "needs 3 values, but has 2"),
    (EULER | {"ComputeZYX": "yes"}, "must be true or false"),
    (EULER | {"Size": [3, 0, 3]}, 'Size has "0"'),
    (EULER | {"Spacing": [1, -1, 1]}, "not positive"),
    (EULER | {"Direction": [0] * 9}, "a grid is damaged"),
    (EULER | {"UseDirectionCosines": False}, "moving"),
    (linear("Affine", 3) | {"TransformParameters": [0] * 12}, "singular"),
    (linear("AffineLog", 3) | {"TransformParameters": [1e300] * 12}, "not finite"),
    (spline(3) | {"GridSize": [2**31 - 1] * 3}, "parameters, but has 1008"),
    (spline(3) | {"BSplineTransformSplineOrder": 4}, "from 1 to 3"),
    (spline(3) | {"UseCyclicTransform": True}, "moves points along its last axis"),
    (stack("Euler", 3) | {"StackSpacing": 0}, "StackSpacing is 0"),
    (stack("Euler", 3) | {"NumberOfSubTransforms": 5}, "needs 15 parameters"),
    (stack("Euler", 4), "list of 4 matrices"),
    (stack("BSpline", 4), "apply it with voxwarp transformix"),
    (common(4, "TranslationTransform", [1, 2, 3, 4]), "4D TranslationTransform"),
    (kernel("Other", 3), '"Other" is no SplineKernelType'),
    *(
        (SHIFT | {"Transform": name}, f'does not apply the class "{name}"')
        for name in (
            "MultiBSplineTransformWithNormal",
            "BSplineTransformWithDiffusion",
            "ExternalTransform",
        )
    ),
]


@pytest.mark.parametrize(("content", "said"), DAMAGED, ids=[said for _, said in DAMAGED])
def test_a_damaged_file_is_refused(probe, content, said):
    save("first.txt", SHIFT)
    Path("bad.txt").write_text(content) if isinstance(content, str) else save("bad.txt", content)
    assert said in probe.refusal("bad.txt")


def test_a_huge_file_is_refused_unread(probe):
    Path("huge.txt").write_text(TEXT + " " * 5000)
    os.truncate("huge.txt", 257 << 20)
    assert "more than 256 MiB" in probe.refusal("huge.txt")


def test_a_picture_is_no_field(probe):
    keys = field(3)
    sitk.WriteImage(noise((3, 3, 3), (1, 1, 1), direction(3), 0, 9, "u1", [3]), "field.mha")
    assert "no field of floats" in probe.refusal(save("last.txt", keys))


def test_a_stack_of_matrices_ends_far_away(probe):
    mapped = probe.points(
        save("last.txt", stack("Euler", 3)), np.array([[90.0, 0, 0], [160, 0, 0]])
    )
    assert np.isfinite(mapped[0]).all() and np.isnan(mapped[1, :2]).all()


def transform_seeds(folder):
    def text(keys):
        return save(folder / "seed.txt", keys).read_bytes()

    yield from SAVED.values()
    small = {"GridSize": [4, 4], "NumberOfParameters": 32, "TransformParameters": [1, 0] * 16}
    still = {"TransformParameters": [1] * 16 + [0] * 16, "UseCyclicTransform": True}
    yield from map(text, [spline(2) | small, cyclic(2) | small | still])
    yield from map(
        text, [linear("AffineDTI", 3), linear("AffineLog", 2), kernel("VolumeSpline", 3)]
    )
    yield from map(text, [stack("Euler", 3), stack("AffineLog", 4)])
    yield text(stack("BSpline", 3) | small | {"NumberOfSubTransforms": 1})
    yield text(in_itk_keys("EulerTransform", euler_zyx()))
    keys = common(3, "WeightedCombinationTransform", [1, 2]) | {"SubTransforms": ["a", "a"]}
    yield text(after("a", keys, "Add")) + b"\n--file a\n" + TEXT.encode()
