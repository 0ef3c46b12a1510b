"""OME-Zarr's levels, orientations and transformations, held to ngff-zarr."""

import itertools
import sys
from pathlib import Path

import itkwasm
import ngff_zarr as nz
import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from zarr_stores import VOLUME, axes, count_refusals, placed, write_group, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning:voxwarp"),
]

HALF = VOLUME[::2, ::2, ::2]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "itk", None)  # ngff-zarr would find our folder of that name


def write_pyramid():
    write_ome("a.zarr", [VOLUME, HALF], axes("zyx"), [placed([3, 2, 1]), placed([6, 4, 2])])


def test_a_level_by_its_place():
    write_pyramid()
    for half in vw.read("a.zarr", level=1), vd.read("a.zarr", level=1):
        assert_array_equal(half.array, HALF)
        assert half.spacing == (2, 4, 6)
    vw.write("a.nrrd", VOLUME)
    for path, level, said in [
        ("a.zarr", 2, "no level 2; choose one from 0 to 1"),
        ("a.zarr", -1, "level must be at least 0"),
        ("a.zarr/s1", 0, "one array and no pyramid"),
        ("a.nrrd", 0, "no OME-Zarr"),
    ]:
        with pytest.raises(ValueError, match=said):
            vw.read(path, level=level)
    with pytest.raises(OSError, match=r"its levels are s0, s1\. .*`level` 1"):
        vw.read("a.zarr/1")


def test_the_commands_level(voxwarp, with_python):
    write_pyramid()
    voxwarp("resample", "a.zarr", "a.nrrd", "--level", 1, "--like", "a.zarr", env=with_python)
    assert_array_equal(vw.read("a.nrrd").array, vw.resample("a.zarr/s1", like="a.zarr").array)
    for words, status, said in [
        ("info a.zarr/1", 1, "--level 1"),
        ("info a.nrrd --level 0", 2, "no OME-Zarr"),
        ("convert a.zarr a.zarr --level 1", 1, "finer ones would be lost"),
    ]:
        assert said in voxwarp(*words.split(), status=status, env=with_python).stderr


def oriented(**values):
    listed = axes("".join(values))
    for axis in listed:
        if value := values[axis["name"]]:
            axis["orientation"] = {"type": "anatomical", "value": value}
    return listed


def itk_image(direction):
    kind = itkwasm.ImageType(3, itkwasm.IntTypes.UInt16)
    place = {"origin": [10.0, -20.0, 30.0], "spacing": [1.0, 2.0, 3.0], "direction": direction}
    return itkwasm.Image(kind, size=[32, 20, 12], data=VOLUME[:12, :20, :32], **place)


def test_all_orientations_are_ngff_zarrs():
    group = zarr.open_group(
        write_ome("a.zarr", [VOLUME], axes("zyx"), [placed([3, 2, 1], [3, 4, 5])])
    )
    ome = group.attrs["ome"]
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product([1, -1], repeat=3)
    ):
        direction = np.eye(3)[:, order] * signs
        said = nz.itk_image_to_ngff_image(itk_image(direction)).axes_orientations
        ome["multiscales"][0]["axes"] = oriented(**{a: str(said[a].value) for a in "zyx"})
        group.attrs["ome"] = ome
        image = vd.read("a.zarr")
        assert_array_equal(image.direction, direction)
        assert (image.origin, image.spacing) == ((5, 4, 3), (1, 2, 3))


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
def test_an_itk_image_returns_through_ngff_zarr(version):
    given = itk_image(np.array([[-1.0, 0, 0], [0, 0, 1], [0, -1, 0]]))
    method = nz.Methods.DASK_BIN_SHRINK
    pyramid = nz.to_multiscales(nz.itk_image_to_ngff_image(given), [2], method=method)
    nz.to_ngff_zarr("a.zarr", pyramid, version=version)
    theirs = nz.ngff_image_to_itk_image(nz.from_ngff_zarr("a.zarr").images[0])
    image = vw.read("a.zarr")
    assert_array_equal(image.array, given.data)
    for expected in given, theirs:
        assert_array_equal(image.direction, expected.direction)
        assert_array_equal([image.origin, image.spacing], [expected.origin, expected.spacing])
    half, expected = vw.read("a.zarr", level=1), vw.shrink(image, 2)
    assert_allclose(half.array, expected.array, atol=1)
    assert_allclose([half.origin, half.spacing], [expected.origin, expected.spacing])


@pytest.mark.parametrize(
    ("listed", "direction"),
    [
        (oriented(z=None, y=None, x="left-to-right"), np.diag([-1, 1, 1])),
        (oriented(y="superior-to-inferior", x="right-to-left"), np.diag([1, -1])),
        (oriented(y="left-to-right", x="anterior-to-posterior"), [[0, -1], [1, 0]]),
    ],
)
def test_orientations_of_some_axes(listed, direction):
    write_ome("a.zarr", [VOLUME[(0,) * (3 - len(listed))]], listed, [placed([1] * len(listed))])
    assert_array_equal(vw.read("a.zarr").direction, direction)


def test_orientations_beyond_lps_and_our_own_direction():
    listed = oriented(z="rostral-to-caudal", y=None, x="left-to-right")
    write_ome("a.zarr", [VOLUME], listed, [placed([1, 1, 1])])
    with pytest.warns(UserWarning, match='"rostral-to-caudal" of z is along no axis of LPS'):
        assert_array_equal(vw.read("a.zarr").direction, np.diag([-1, 1, 1]))
    turn = [[-0.8, 0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]
    zarr.open_group("a.zarr").attrs["voxwarp"] = {"direction": turn}
    assert_array_equal(vw.read("a.zarr").direction, turn)
    listed = oriented(z=None, y="right-to-left", x="left-to-right")
    write_ome("b.zarr", [VOLUME], listed, [placed([1, 1, 1])])
    with pytest.raises(OSError, match="same orientation, or opposite ones"):
        vw.read("b.zarr")


def write_systems(*steps, values=VOLUME, own="zyx", world="zyx", unit="micrometer"):
    """Version 0.6. A step leads from the level's system to "world", unless it says otherwise."""
    ndim = values.ndim
    to_own = {
        "type": "sequence",
        "transformations": placed(range(ndim, 0, -1), [10] * ndim),
        "input": {"path": "s0"},
        "output": {"name": "own"},
    }
    systems = {"world": axes(world, unit), "atlas": axes(world), "own": axes(own)}
    multiscale = {
        "coordinateSystems": [{"name": name, "axes": each} for name, each in systems.items()],
        "datasets": [{"path": "s0", "coordinateTransformations": [to_own]}],
        "coordinateTransformations": [between("own", "world") | step for step in steps],
    }
    group = zarr.create_group(
        "a.zarr", attributes={"ome": {"version": "0.6", "multiscales": [multiscale]}}
    )
    group.create_array("s0", data=values)
    return group


def between(first, second):
    return {"input": {"name": first}, "output": {"name": second}}


def assert_lies_at(image, move):
    """`move` takes a point of the level's own system to the world, both as z, y and x."""
    for index in np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]):
        ours = image.origin + image.direction @ (image.spacing * index[::-1])
        assert_allclose(ours[::-1], move(index * [3, 2, 1] + 10), atol=1e-12)


TURN = np.array([[1, 0, 0], [0, 0.6, -0.8], [0, 0.8, 0.6]])
SHEAR = np.array([[1, 0, 0, 5], [0.5, 2, 0, 6], [0, 0, -1, 7]])
DOUBLE = {"type": "scale", "scale": [2, 2, 2]}
MOVE = {"type": "translation", "translation": [1, 2, 3]}
PARTS = [
    {"transformation": {"type": "scale", "scale": [5]}, "inputAxes": [0], "outputAxes": [0]},
    {"transformation": {"type": "identity"}, "inputAxes": [1, 2], "outputAxes": [2, 1]},
]


@pytest.mark.parametrize(
    ("steps", "move"),
    [
        ([], lambda p: p),
        ([{"type": "identity"}], lambda p: p),
        (
            [{"type": "sequence", "transformations": [MOVE, DOUBLE]}],
            lambda p: np.add(p, (1, 2, 3)) * 2,
        ),
        ([{"type": "rotation", "rotation": TURN.tolist()}], lambda p: TURN @ p),
        ([{"type": "affine", "affine": SHEAR.tolist()}], lambda p: SHEAR @ [*p, 1]),
        ([{"type": "affine", "path": "matrix"}], lambda p: SHEAR @ [*p, 1]),
        ([{"type": "mapAxis", "mapAxis": [1, 2, 0]}], lambda p: p[[1, 2, 0]]),
        ([{"type": "bijection", "forward": DOUBLE, "inverse": {}}], lambda p: p * 2),
        ([{"type": "byDimension", "transformations": PARTS}], lambda p: (5 * p[0], p[2], p[1])),
        ([DOUBLE | between("world", "own")], lambda p: p / 2),
        ([MOVE | between("world", "atlas"), DOUBLE], lambda p: p * 2 + (1, 2, 3)),
        ([DOUBLE | {"input": "own", "output": "world"}], lambda p: p * 2),
        ([DOUBLE | {"output": {"name": "own", "path": "labels/cells"}}], lambda p: p),
    ],
)
def test_coordinate_systems(steps, move):
    write_systems(*steps).create_array("matrix", data=SHEAR)
    image = vw.read("a.zarr")
    assert_array_equal(image.array, VOLUME)
    assert_lies_at(image, move)


def test_transformations_are_ngff_zarrs():
    steps = [
        {"type": "mapAxis", "mapAxis": [1, 2, 0]},
        {"type": "affine", "affine": SHEAR.tolist()},
    ]
    write_systems({"type": "sequence", "transformations": steps})
    (step,) = nz.from_ngff_zarr("a.zarr").metadata.coordinateTransformations
    (theirs,) = nz.ngff_transform_to_itk_transform(step, ["z", "y", "x"])
    matrix, offset = np.reshape(theirs.parameters[:9], (3, 3)), theirs.parameters[9:]
    assert_lies_at(vw.read("a.zarr"), lambda p: (matrix @ p[::-1] + offset)[::-1])


def test_the_last_system_gives_the_units_and_the_order_of_the_worlds_axes():
    step = {"type": "mapAxis", "mapAxis": [2, 1, 0]}
    write_systems(step, own="tyx", world="xyt", unit="millimeter")
    image = vw.read("a.zarr")
    assert (image.layout, image.spacing, image.unit, image.time_step) == ("tyx", (1, 2), "mm", 3)
    assert_array_equal(image.direction, np.eye(2))


@pytest.mark.parametrize(
    ("steps", "own", "said"),
    [
        ([{"type": "displacements", "path": "field"}], "zyx", "not its displacements"),
        ([{"type": "coordinates", "path": "field"}], "zyx", "not its coordinates"),
        ([{"type": "projectAxis", "droppedInputs": [0]}], "zyx", "not its projectAxis"),
        ([DOUBLE, MOVE | between("own", "atlas")], "zyx", r"several .* \(atlas, world\)"),
        ([{"type": "affine", "affine": SHEAR.tolist()}], "tyx", "mix space with time"),
        ([{"type": "affine", "path": "../b.zarr"}], "zyx", "not inside it"),
        ([{"type": "affine", "path": "s0"}], "zyx", "no array of a transformation's numbers"),
        ([{"type": "rotation", "rotation": np.ones((3, 3)).tolist()}], "zyx", "direction"),
    ],
)
def test_transformations_that_are_refused(steps, own, said):
    write_systems(*steps, own=own, world=own)
    with pytest.raises(OSError, match=said):
        vw.read("a.zarr")


def test_a_scale_by_path_in_version_0_4():
    write_ome("a.zarr", [VOLUME], axes("zyx"), [[{"type": "scale", "path": "numbers"}]], "0.4")
    zarr.open_group("a.zarr").create_array("numbers", data=np.array([3.0, 2, 1]))
    assert vw.read("a.zarr").spacing == vw.read("a.zarr/s0").spacing == (1, 2, 3)


def test_axes_of_other_types():
    listed = [{"name": "angle", "type": "angle"}, *axes("czyx")]
    for name, values in ("a.zarr", VOLUME[None, None]), ("b.zarr", np.stack([VOLUME] * 2)[:, None]):
        write_ome(name, [values], listed, [placed([9, 1, 3, 2, 1])])
        for image in vw.read(name), vd.read(name):
            assert_array_equal(image.array, np.moveaxis(values[:, 0], 0, 3).squeeze())
            assert image.spacing == (1, 2, 3)
    write_ome("c.zarr", [np.ones((2,) * 5)], listed, [placed([1] * 5)])
    with pytest.raises(OSError, match="its axes are angle, c, z, y, x"):
        vw.read("c.zarr")
    listed = [{"name": "c", "type": "displacement"}, *axes("yx")]
    write_ome("d.zarr", [VOLUME[:2]], listed, [placed([1] * 3)])
    with pytest.raises(OSError, match="a field of displacements"):
        vw.read("d.zarr")


def test_a_pyramid_that_leaves_the_geometry_to_its_arrays():
    group = write_group("a.zarr", "0.4", multiscales=[{"datasets": [{"path": "s0"}]}])
    group.create_array("s0", data=VOLUME, attributes={"resolution": [3, 2, 1]})
    assert vw.read("a.zarr").spacing == (1, 2, 3)


def test_a_broken_link_is_no_absent_chunk():
    write_pyramid()
    Path("a.zarr/s0/c/0/0/0").unlink()
    Path("a.zarr/s0/c/0/0/0").symlink_to("nowhere")
    with pytest.raises(OSError, match="c/0/0/0 is a link to no file"):
        vw.read("a.zarr")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_attributes_give_an_image_or_an_error():
    write_systems(
        DOUBLE, {"type": "byDimension", "transformations": PARTS} | between("world", "atlas")
    )
    assert 20 < count_refusals(Path("a.zarr/zarr.json"), lambda: vw.read("a.zarr"), 200) < 200
