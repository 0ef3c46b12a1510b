"""Point files as people save them, and the CSV that comes back."""

import csv
import gzip
import io
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from markups import document, markup
from numpy.testing import assert_array_equal
from scans import Scan

POINTS = np.array([[1.5, 2, 0.25], [4, 0.5, 3], [0, 1.75, 2.5]])
CLEAN = "x,y,z\n1.5,2,0.25\n4,0.5,3\n0,1.75,2.5\n"
BARE = CLEAN.removeprefix("x,y,z\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def ramp(empty_folder):
    """A volume whose value tells the point: x + 10 y + 100 z."""
    z, y, x = np.indices((4, 5, 6), float)
    np.save("ramp.npy", x + 10 * y + 100 * z)
    np.save("line.npy", np.arange(6.0))


@pytest.fixture
def sample(voxwarp):
    """Samples at the points in some text or bytes, and returns the process."""

    def run(content, image="ramp.npy", output="-", flags=""):
        Path("p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return voxwarp("sample", image, "p.csv", output, *flags.split())

    return run


SAVED = {
    "no header": BARE,
    "no last line end": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "BOM without a header": BARE.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + BARE).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": GERMAN,
    "decimal commas without a header": GERMAN.removeprefix("x;y;z\n"),
    "decimal commas and spaces": GERMAN.removeprefix("x;y;z\n").replace(";", " "),
    "decimal commas in quotes": 'x,y,z\n"1,5",2,"0,25"\n4,"0,5",3\n0,"1,75","2,5"\n',
    "padding": CLEAN.replace(",", " ,  "),
    "aligned": "   x     y\t z\n 1.5     2  0.25 \n   4   0.5\t 3\n   0  1.75   2.5\n",
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n , ,\n"),
    "delimiters at the ends": CLEAN.replace("\n", ",,\n"),
    "title": "Points in x y z\nSurvey of 12 May,2024,,\n\n" + CLEAN,
    "title without a header": "Probes of run 7\n" + BARE,
    "Excel's hint": "sep=;\n" + GERMAN,
    "comments": "# made by a script\n" + BARE.replace("\n", "\n#9,9,9\n# no more\n", 1),
    "NumPy's header": "# z y x\n0.25,2,1.5\n3,0.5,4\n2.5,1.75,0\n",
    "other columns": 'Z,note,X,x_error,y\n.25,"a,\n""b""",1.5,9,2\n3,,4,9,.5\n2.5,c,0,,1.75\n',
    "units": CLEAN.replace("x,y,z", "X (mm),y [mm],z_mm"),
    "labels": "id,x,y,z\n" + "".join(f"#{i},{row}\n" for i, row in enumerate(BARE.split())),
    "labels without a header": "".join(f"P{i},{row}\n" for i, row in enumerate(BARE.split())),
    "pandas": ",0,1,2\n" + "".join(f"{i},{row}\n" for i, row in enumerate(BARE.split())),
    "a number as the title": "2024\n" + CLEAN,
    "Slicer's LPS": "# CoordinateSystem = LPS\n# columns = " + CLEAN,
    "Slicer's LPS, retyped": "# Markups fiducial file version = 5\n#coordinatesystem=1,,\n" + CLEAN,
    "Slicer's table": "label,l,p,s,defined\n" + "".join(f"F,{row},1\n" for row in BARE.split()),
    "elastix's indices": "index\n3\n" + BARE.replace(",", " "),
    "r and a beside x": "r,a,s,x,y,z\n" + "".join(f"9,9,9,{row}\n" for row in BARE.split()),
    "a column named index": "index,x,y,z\n" + "".join(f"3,{row}\n" for row in BARE.split()),
    "spellings": "x,y,z\n+1.5,2.,25E-2\n4e0,.5,\u00a03\n\u22120,1.75,0.25e+1\n",
}


@pytest.mark.parametrize("habit", SAVED)
def test_a_habit_gives_the_clean_files_values(sample, habit):
    assert sample(SAVED[habit], output="out.npy").stderr == ""
    assert_array_equal(np.load("out.npy"), POINTS @ [1, 10, 100])


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("x,y,z\n1,2,3\n\n1,two,3\n", 4, "y is 'two'"),
        ("x,y,z\r\n1,2,3\r\n1,,3\r\n", 3, "y is missing"),
        ("x,y,z\n1,2,3\n#N/A,2,3\n", 3, "'#N/A'"),
        ('x,y,z,note\n1,2,3,"two\nlines"\n1,2,0x3\n', 4, "'0x3'"),
        ("1,2x,3\n1,2,3\n1,2,3\n", 1, "'2x'"),
        ("1,2\n1,2,3\n1,2,3\n", 1, "z is missing"),
        ("1,2\n1,2\n", 1, "x, y, z"),
        ("x,y,z\n1,5,2,3\n", 2, "4 columns"),
        ("id x y z\n7 1 2 3\n1 2 3\n", 3, "3 columns"),
        ("1,5,2,5,0,5\n", 1, "ambiguous"),
        ("x\ty\tz\n1\t2\t3\n1,234\t2\t3\n", 3, "ambiguous"),
        ("x;y;z\n1.5;2;3\n1,5;2;3\n", 3, "line 2"),
        ("x;y;z\n1.234,5;2;3\n", 2, "not a number"),
        ("title\nlat,lon,depth\n1,2,3\n", 2, "name the columns x, y, z"),
        ("x,y,X,z\n1,2,3,4\n", 1, "two columns are named x"),
        ("x (mm),y (um),z (mm)\n1,2,3\n", 1, "units"),
        ("# CoordinateSystem = IJK\nx,y,z\n1,2,3\n", 1, "neither LPS nor RAS"),
        ("# CoordinateSystem = LPS\nr,a,s\n1,2,3\n", 1, "not the one that the columns name"),
        ("r,a,s\n1,,3\n", 2, "a is missing"),
        ("x,y,z\n", 1, "no row"),
        ("0,1,2\n1.0,2.5,3.0\n", 1, "as pandas writes them"),
        ("1,2,3,9\n", 1, "4 numbers for 3 coordinates"),
        ("north east up\n1 2 3\n", 1, "name the columns x, y, z"),
        ("1\n1 2 3\n", 1, "write point or index above it"),
        ("index\n3\n1 2 3\n", 1, "the count is 3, but 1"),
    ],
)
def test_doubt_gets_a_message_with_its_line(refusal, text, line, said):
    Path("p.csv").write_bytes(text.encode())
    Path("out.csv").write_text("an earlier result")
    message = refusal("sample ramp.npy p.csv out.csv", status=1)
    assert f"p.csv: line {line}: " in message
    assert said in message


def test_a_single_column_of_decimal_commas_needs_its_header(sample, refusal):
    assert sample("x\n1,5\n2\n", "line.npy").stdout == "x,value\n1.5,1.5\n2,2\n"
    Path("p.csv").write_text("1,5\n2,5\n")
    assert "ambiguous" in refusal("sample line.npy p.csv -", status=1)


def test_the_output_has_commas_points_and_the_inputs_columns(sample):
    text = 'Title\nz;Name;y;x;depth\n0,25;"a;b";2;1,50;-3,5\n3;say "hi";0,5;4\n'
    assert sample(text).stdout == (
        'z,Name,y,x,depth,value\n0.25,"a;b",2,1.50,-3.5,46.5\n3,"say ""hi""",0.5,4,,309\n'
    )
    assert sample("0 1 2\n1 2 3\n").stdout == "0,1,2,210\n1,2,3,321\n"


@pytest.fixture
def placed():
    """The ramp, on which the LPS point (12, 24, 36) is the index (1, 2, 3)."""
    Scan(np.load("ramp.npy"), spacing=2, origin=(10, 20, 30), unit="mm").save("placed.nrrd")
    return "placed.nrrd"


MARKUPS = "# Markups fiducial file version = 4.4\n"
COLUMNS = "# columns = id,x,y,z\n"


@pytest.mark.parametrize(
    ("name", "text", "header"),
    [
        ("p.csv", f"# CoordinateSystem = RAS\n{COLUMNS}1,-12,-24,36", "id,r,a,s"),
        ("p.fcsv", f"{MARKUPS}# CoordinateSystem = 0\n{COLUMNS}1,-12,-24,36", "id,r,a,s"),
        ("p.fcsv", f"{MARKUPS}# CoordinateSystem = LPS\n{COLUMNS}1,12,24,36", "id,l,p,s"),
        ("p.fcsv", f"{MARKUPS}{COLUMNS}1,-12,-24,36", "id,r,a,s"),
        ("renamed.txt", f"{MARKUPS}{COLUMNS}1,-12,-24,36", "id,r,a,s"),
        ("p.txt", "# columns = label,x,y,z,sel\nF,-12,-24,36,1", "label,r,a,s,sel"),
        ("p.FCSV", "7,-12,-24,36,0,1", ",r,a,s,,"),
        ("p.fcsv", "F-1,-12,-24,36", ",r,a,s"),
        (
            "p.csv",
            "# CoordinateSystem = RAS\nz_cm,y_cm,x_cm\n3.6,-2.4,-1.2",
            "s (cm),a (cm),r (cm)",
        ),
        ("p.csv", "label,R,A,S\nF,-12,-24,36", "label,R,A,S"),
        ("p.csv", "s;l;p\n36;12;24", "s,l,p"),
        ("p.txt", "point\n1\n12.0 24.0 36.0", "l,p,s"),
        ("p.txt", "index\r\n1\r\n1 2 3\r\n", "index_x,index_y,index_z"),
        ("p.txt", "index 1\n1\t2\t3", "index_x,index_y,index_z"),
    ],
)
def test_a_file_states_its_space_and_so_does_the_output(voxwarp, placed, name, text, header):
    Path(name).write_bytes(text.encode())
    assert voxwarp("sample", placed, name, "out.csv").stderr == ""
    names, row = Path("out.csv").read_text().splitlines()
    assert (names, float(row.split(",")[-1])) == (f"{header},value", pytest.approx(321))
    assert voxwarp("sample", placed, "out.csv", "-").stdout.endswith(
        f"{row},{row.split(',')[-1]}\n"
    )


def test_lists_of_elastix_in_2d(sample):
    Scan(np.load("ramp.npy")[0], spacing=2).save("plane.nrrd")
    assert sample("index\n1\n1 2\n", "plane.nrrd").stdout == "index_x,index_y,value\n1,2,21\n"
    assert sample("point\n1\n2 4\n", "plane.nrrd").stdout == "x,y,value\n2,4,21\n"


def test_a_gradient_is_along_the_files_own_axes(sample, placed):
    assert sample("r,a,s\n-12,-24,34\n", placed, flags="--gradient").stdout == (
        "r,a,s,value,value_dr,value_da,value_ds\n-12,-24,34,221,-0.5,-5,50\n"
    )


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        ("r,a,s\n1,2,3", "placed.nrrd --index", "world points in RAS"),
        ("r,a,s\n1,2,3", "placed.nrrd --axes x,y,z", "world points in RAS"),
        ("point\n1\n1 2 3", "placed.nrrd --index", "world points in LPS"),
        ("index\n1\n1 2 3", "placed.nrrd --translate 1", "indices, which do not go with --tr"),
        ("x_mm,y_mm,z_mm\n1,2,3", "placed.nrrd --index", "names the unit 'mm'"),
        ("x (au),y (au),z (au)\n1,2,3", "placed.nrrd", "'au' is no known length"),
        ("x (px),y (px),z (px)\n1,2,3", "ramp.npy", "give --index"),
        ("x (in),y (in),z (in)\n1,2,3", "ramp.npy", "states no unit"),
    ],
)
def test_a_space_or_a_unit_that_cannot_be_applied(refusal, placed, text, words, said):
    Path("p.csv").write_text(text)
    image, _, flags = words.partition(" ")
    assert said in refusal(f"sample {image} p.csv - {flags}", status=2)


def test_units_that_need_no_conversion(sample, refusal, placed):
    Path("x.txt").write_text("x [h]\n0\n1\n2\n4\n8\n9\n")
    for process in (
        sample("x (px),y (px),z (px)\n3,0,0\n", placed, flags="--index"),
        sample("x (deg)\n3\n", "line.npy"),
        sample("x (h)\n4\n", "line.npy", flags="--axes x.txt"),
    ):
        assert (process.stdout[-3:], process.stderr) == (",3\n", "")
    Path("p.csv").write_text("x (s)\n4\n")
    message = refusal("sample line.npy p.csv - --axes x.txt", status=1)
    assert "x.txt: the nodes are in 'h' and the points in 's'" in message


def test_the_row_names_of_r(sample):
    assert sample('"x" "y" "z"\n"7" 1 2 3\n').stdout == ",x,y,z,value\n7,1,2,3,321\n"


def test_an_axis_is_converted_to_the_points_unit(sample):
    Path("x.txt").write_text("x (m)\n0\n1\n2\n4\n8\n9\n")
    assert sample("x (mm)\n3000\n", "line.npy", flags="--axes x.txt").stdout.endswith(",2.5\n")


def test_a_warning_names_standard_input(voxwarp):
    Path("p.csv").write_text("99,99,99\n")
    with Path("p.csv").open() as points:
        process = voxwarp("sample", "ramp.npy", "-", "-", stdin=points)
    assert "every point of standard input" in process.stderr


def test_text_does_not_become_a_number_or_a_date(sample):
    guarded = ["007", "1-2", "12345678901234567890", "MAR1", "3:45 pm"]
    plain = ["0", "70", "0.30000000000000004", "P1", "May"]
    text = "x,y,z,note\n" + "".join(f"01,2,3,{note}\n" for note in guarded + plain)
    expected = [f"'{note}" for note in guarded] + plain
    assert sample(text).stdout.splitlines()[1:] == [f"01,2,3,{note},321" for note in expected]


def test_the_values_get_a_name_of_their_own(sample):
    assert sample("x,y,z,value\n1,2,3,9\n").stdout == "x,y,z,value,value_2\n1,2,3,9,321\n"


def test_text_does_not_become_a_formula(sample):
    notes = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "-inf"]
    text = "x,y,z,=note\n" + "".join(f'1,2,3,"{note}"\n' for note in [*notes, "-1.5", "a=b"])
    column = [row[3] for row in csv.reader(io.StringIO(sample(text).stdout))]
    assert column == ["'=note", *(f"'{note}" for note in notes), "-1.5", "a=b"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "uint64"])
def test_numbers_read_back_exactly(voxwarp, dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(16000), dtype)[:2000]
    np.save("values.npy", values)
    np.save("p.npy", np.arange(len(values)) + np.float32(0.1))
    voxwarp("sample", "values.npy", "p.npy", "out.csv", "--index", "--interp", "nearest")
    table = np.loadtxt("out.csv", [("x", "f8"), ("value", dtype)], delimiter=",")
    assert_array_equal(table["x"], np.load("p.npy"))
    assert_array_equal(table["value"], values)


@pytest.mark.parametrize("dtype", ["float32", ">f8", "int16"])
def test_an_array_of_any_type_and_order_through_a_pipe(voxwarp, dtype):
    points = np.asfortranarray(POINTS.astype(dtype))
    np.save("p.npy", points)
    reading, writing = os.pipe()
    os.write(writing, Path("p.npy").read_bytes())
    os.close(writing)
    printed = voxwarp("sample", "ramp.npy", "-", "-", stdin=reading).stdout
    os.close(reading)
    expected = np.column_stack([points, points @ [1, 10, 100]])
    assert_array_equal(np.loadtxt(io.StringIO(printed), delimiter=","), expected)


@pytest.mark.parametrize("shape", [(3, 5), (3,), (2, 2, 3), (1, 1, 2, 3)])
def test_an_array_of_another_shape(refusal, shape):
    np.save("p.npy", np.zeros(shape))
    assert "p.npy: the " in refusal("sample ramp.npy p.npy out.npy", status=1)


def test_a_full_disk_leaves_the_old_output(refusal):
    Path("p.csv").write_text(BARE * 100)
    Path("out.csv").write_text("an earlier result")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "out.csv" in refusal("sample ramp.npy p.csv out.csv", status=1, preexec_fn=limit)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_slicers_markups_may_differ_in_space_and_unit(sample, encoding):
    last = markup(POINTS[2:] * 1000, "RAS") | {"coordinateUnits": ["um", "UCUM", "micrometer"]}
    last["controlPoints"].append({"label": "later", "position": "", "positionStatus": "undefined"})
    text = document(markup(POINTS[:2]), last).replace("\n ", "\r\n\t")
    rows = list(csv.DictReader(io.StringIO(sample(text.encode(encoding)).stdout)))
    assert list(rows[0]) == ["label", "l (mm)", "p (mm)", "s (mm)", "description", "value"]
    assert [row["label"] for row in rows] == [f'Näsion, "{i}"' for i in (0, 1, 0)] + ["later"]
    assert_array_equal([float(row["value"]) for row in rows], [*POINTS @ [1, 10, 100], np.nan])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document(markup(POINTS))[:-9], "the JSON is damaged"),
        ('{"markups": [], "markups": []}', "duplicate"),
        ('{"a":' + "[" * 5000, "depth"),
        ('{"points": []}', "no list of 3D Slicer's markups"),
        (document(markup(POINTS[:0])), "no control points"),
        (document(markup(POINTS, "IJK")), "'IJK' is neither LPS nor RAS"),
        (document(markup(POINTS) | {"coordinateUnits": "px"}), "'px' is no known length"),
        (document(markup(POINTS) | {"controlPoints": 3}), "list of controlPoints"),
        (document(markup(POINTS[:, :2])), "control point 1: the position must be three numbers"),
    ],
    ids=range(9),
)
def test_damaged_markups_are_refused(refusal, text, cause):
    Path("p.mrk.json").write_text(text)
    said = refusal("sample ramp.npy p.mrk.json out.csv", 1)
    assert "p.mrk.json: " in said
    assert cause in said


def test_endless_zeros_are_refused(refusal):
    assert "neither text nor" in refusal("points /dev/zero out.csv --translate 1", 1)


def test_endless_rows_are_refused(refusal):
    with subprocess.Popen(["yes", "1,2,3"], stdout=subprocess.PIPE) as rows:
        assert "over 1 GiB" in refusal("points - out.csv --translate 1", 1, stdin=rows.stdout)
