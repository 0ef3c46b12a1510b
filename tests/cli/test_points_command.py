"""`points`: where they go, and what their files keep."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from markups import RAS, document, fcsv, markup
from numpy.testing import assert_allclose, assert_array_equal
from oblique import CHAIN, RUNS, ants, both_hands, map_points, write_chain
from scans import Scan

POINTS = np.array([[1.5, 2, 0.25], [4, -0.5, 3]])
MOVED = POINTS * 2 + [1, 2, 3]
MOVE = "--matrix 2,0,0,1,0,2,0,2,0,0,2,3"


@pytest.fixture
def move(voxwarp):
    """Moves the points of some text, and returns the output's text."""

    def run(text, source, target, flags=MOVE, warning=""):
        Path(source).write_bytes(text if isinstance(text, bytes) else text.encode())
        said = voxwarp("points", source, target, *flags.split()).stderr
        assert warning in said if warning else said == ""
        return Path(target).read_bytes().decode(errors="replace")

    return run


@both_hands
@pytest.mark.parametrize("run", RUNS)
def test_points_go_where_itk_takes_them_and_come_back(command, hand, run):
    grid, chain = write_chain(hand)
    points = np.random.default_rng(0).uniform(-9, 9, (200, 3))
    np.save("in.npy", points)
    command(f"points in.npy out.npy {CHAIN} {run}")
    assert_allclose(np.load("out.npy"), map_points(chain, points), rtol=0, atol=1e-9)
    undo = "--inverse spline.tfm --inverse affine.mat --inverse warp.nrrd"
    command(f"points out.npy back.npy {undo} {run}")
    assert np.abs(np.load("back.npy") - points).max() < 0.01 * min(grid.GetSpacing())


@both_hands
def test_a_table_for_ants_gives_its_results(command, hand):
    write_chain(hand)
    rows = np.random.default_rng(1).uniform(-9, 9, (20, 5)).round(2) * [1, 1, 1, 0, 1]
    np.savetxt("in.csv", rows, "%g", ",", header="x,y,z,t,label", comments="")
    ants(f"antsApplyTransformsToPoints -d 3 -p 1 -i in.csv -o ants.csv {CHAIN}")
    command(f"points in.csv out.csv {CHAIN}")
    ours, theirs = (np.loadtxt(name, delimiter=",", skiprows=1) for name in ("out.csv", "ants.csv"))
    assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("space", ["LPS", "RAS"])
def test_markups_keep_all_that_still_holds(move, space):
    def both(points):
        small = markup(points * 1000, "RAS", "Line") | {"coordinateUnits": "um"}
        small["controlPoints"].insert(1, {"position": "", "positionStatus": "undefined"})
        return markup(points, space), small

    expected = json.loads(document(*both(MOVED)))
    for each in expected["markups"]:
        del each["measurements"][0]["value"]
        for point in each["controlPoints"]:
            point.pop("orientation", None)
    assert json.loads(move(document(*both(POINTS)), "in.mrk.json", "out.mrk.json")) == expected


@pytest.mark.parametrize("space", ["LPS", "RAS"])
def test_fiducials_keep_every_other_byte(move, space):
    expected = fcsv(MOVED, space).replace(".0,", ",").replace("\n", "\r\n")
    assert move(fcsv(POINTS, space).replace("\n", "\r\n"), "in.fcsv", "out.fcsv") == expected


def test_orientations_are_dropped_with_a_warning(move):
    turned = fcsv(POINTS, orientation="30,1,0,0")
    found = move(turned, "in.fcsv", "out.fcsv", warning="orientations of 2 of the points")
    assert found == fcsv(MOVED).replace(".0,", ",")
    curve = markup(POINTS)
    curve["controlPoints"][1]["orientation"] = [0, 1, 0, -1, 0, 0, 0, 0, 1]
    found = move(document(curve), "in.json", "out.json", warning="orientations of 1 of the points")
    assert "orientation" not in found


@pytest.mark.parametrize(
    ("text", "target", "flags", "expected"),
    [
        ("# A\nz\tid\tx\ty\n1\t007\t2\t3", "out.txt", "", "# A\nz\tid\tx\ty\n5\t007\t5\t8"),
        ("x;y;z;w\n0,25;1;1;2,5\n", "out.txt", "", "x;y;z;w\n1,5;4;5;2,5\n"),
        ("x;y;z;w\n0,25;1;1;2,5\n", "out.csv", "", "x,y,z,w\n1.5,4,5,2.5\n"),
        ("x,y,z\n1,1,1\n", "out.csv", "--ras", "x,y,z\n1,0,5\n"),
        ("r,a,s\n1,1,1\n", "out.csv", "", "r,a,s\n1,0,5\n"),
        ("point\n1\n1 1 1\n", "out.txt", "", "point\n1\n3 4 5\n"),
        ("index\n1\n1 1 1\n", "out.txt", "--like in.nrrd", "point\n1\n23 46 69\n"),
        ("index_x,index_y,index_z\n1,1,1\n", "out.csv", "--like in.nrrd", "l,p,s\n23,46,69\n"),
        (fcsv(POINTS[1:], "RAS"), "out.txt", "", "point\n1\n9 1 9\n"),
    ],
)
def test_tables_and_lists(move, scan, text, target, flags, expected):
    assert move(text, "in.txt", target, f"{MOVE} {flags}") == expected


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
def test_points_go_through_pipes(voxwarp, target):
    assert voxwarp("points", "-", target, *MOVE.split(), input="1 1 1").stdout == "3,4,5\n"


def test_the_transforms_tell_the_dimensions(move, study):
    found = move("x,y,z\n1,2,7\n", "in.csv", "out.csv", "-t plane.mat").split()[1].split(",")
    expected = sitk.ReadTransform("plane.mat").TransformPoint((1, 2))
    assert_allclose(np.array(found, float), [*expected, 7], rtol=0, atol=1e-12)
    assert move("1 2\n", "in.txt", "out.txt", "--translate 1,1") == "0 1\n"


def test_points_keep_their_unit(move, command):
    Scan(np.zeros((1, 1, 1)), unit="mm").save("grid.nrrd")
    command("compose field.nrrd --like grid.nrrd --pad 2 --translate -1,0,0")
    for flags in "-t field.nrrd", "--like grid.nrrd --translate -1,0,0", "--translate -1mm,0,0":
        found = move("x_um,y_um,z_um\n500,250,0\n", "in.csv", "out.csv", flags)
        assert found == "x_um,y_um,z_um\n1500,250,0\n"


def test_names_go_from_one_kind_of_file_to_another(move):
    table = 'name,r (um),a (um),s (um),description\n"a, ""b""",1000,2000,3000,=c\n'
    made = json.loads(move(table, "in.csv", "a.mrk.json", ""))["markups"][0]
    point = {"label": 'a, "b"', "description": "=c", "position": [-1, -2, 3]}
    assert (made["coordinateSystem"], made["controlPoints"]) == ("LPS", [point])
    row = move(Path("a.mrk.json").read_text(), "a.mrk.json", "b.fcsv", "").splitlines()[3]
    assert row == '1,-1,-2,3,0,0,0,1,1,1,0,"a, ""b""","=c",'
    move(fcsv(POINTS, "RAS"), "in.fcsv", "out.npy")
    assert_array_equal(np.load("out.npy"), MOVED * RAS)


def test_a_point_that_leads_nowhere_is_counted_and_left_unplaced(move):
    field = np.zeros((6, 6, 6, 3))
    field[0] = np.nan
    np.save("field.npy", field)
    text = document(markup(np.abs(POINTS)))
    found = move(text, "in.json", "out.json", "-t field.npy", warning="1 of the 2 points")
    states = [each["positionStatus"] for each in json.loads(found)["markups"][0]["controlPoints"]]
    assert states == ["undefined", "defined"]


@pytest.mark.parametrize(
    ("text", "words", "status", "said"),
    [
        ("index\n1\n1 1 1\n", "out.txt", 2, "--like"),
        ("l,p,s\n1,1,1\n", "out.csv --ras", 2, "LPS, which do not go with --ras"),
        ("x (px),y (px),z (px)\n1,1,1\n", "out.csv", 2, "'px' is no known length"),
        ("1,1,1\n", "in.nrrd", 2, "ends in .csv"),
        ("1,1,1\n", "out.csv --rotate 0,0,9", 2, "--like"),
        (document(markup(POINTS, kind="Plane")), "out.json", 1, "type Plane"),
        (document(markup(POINTS)), "out.fcsv", 1, "several lines"),
        ("name,x,y,z\n\xe4,1,1,1\n", "out.json", 1, "not UTF-8"),
    ],
    ids=range(8),
)
def test_mistakes(refusal, scan, text, words, status, said):
    Path("in.txt").write_text(text, "utf-8" if text[0] == "{" else "latin-1")
    assert said in refusal(f"points in.txt {words}", status)
