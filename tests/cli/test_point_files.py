"""Point files as people save them, and the CSV that comes back."""

import csv
import gzip
import io
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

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
        ("x,y,z\n", 1, "no row"),
    ],
)
def test_doubt_gets_a_message_with_its_line(refusal, text, line, said):
    Path("p.csv").write_bytes(text.encode())
    Path("out.csv").write_text("an earlier result")
    message = refusal("sample ramp.npy p.csv out.csv", status=1)
    assert f"p.csv: line {line}: " in message
    assert said in message


@pytest.mark.parametrize("text", ["1,2,3,9\n", "north east up\n1 2 3\n", "1\n1 2 3\n"])
def test_a_guess_at_the_columns_draws_a_warning(sample, text):
    process = sample(text)
    assert process.stdout.endswith(",321\n")
    assert "warning: p.csv: line 1 " in process.stderr


def test_a_single_column_of_decimal_commas_needs_its_header(sample, refusal):
    assert sample("x\n1,5\n2\n", "line.npy").stdout == "x,value\n1.5,1.5\n2,2\n"
    Path("p.csv").write_text("1,5\n2,5\n")
    assert "ambiguous" in refusal("sample line.npy p.csv -", status=1)


def test_the_output_has_commas_points_and_the_inputs_columns(sample):
    text = 'Title\nz;Name;y;x;depth\n0,25;"a;b";2;1,50;-3,5\n3;say "hi";0,5;4\n'
    assert sample(text).stdout == (
        'z,Name,y,x,depth,value\n0.25,"a;b",2,1.50,-3.5,46.5\n3,"say ""hi""",0.5,4,,309\n'
    )
    assert sample("1 2 3\n").stdout == "1,2,3,321\n"


@pytest.mark.parametrize("system", ["RAS", "0"])
def test_slicers_ras_is_converted(sample, system):
    text = f"# CoordinateSystem = {system}\n# columns = id,x,y,z\n1,-1,-2,3\n"
    assert sample(text).stdout == "id,x,y,z,value\n1,-1,-2,3,321\n"


def test_the_row_names_of_r(sample):
    assert sample('"x" "y" "z"\n"7" 1 2 3\n').stdout == ",x,y,z,value\n7,1,2,3,321\n"


@pytest.mark.parametrize(("unit", "flags"), [("in", ""), ("mm", "--index")])
def test_a_unit_that_is_not_applied_draws_a_warning(sample, unit, flags):
    process = sample(f"x ({unit}),y ({unit}),z ({unit})\n1,2,3\n", flags=flags)
    assert process.stdout.endswith(",321\n")
    assert "warning" in process.stderr
    assert "unit" in process.stderr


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
