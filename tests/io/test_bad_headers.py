"""Headers that point where they should not, promise too much, or lead to damaged data."""

import bz2
import gzip
import os
import resource

import numpy as np
import pytest
from header_forms import MATRIX, METAIMAGE, NRRD, RAW, SLICES, VALUES, attached, meta, nrrd, save

SPACING = b"ElementSpacing = 2 3 4\n"
HEADERS = {"in.nhdr": lambda name: nrrd("raw", f"data file: {name}"), "in.mhd": meta}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    "name", ["../d.raw", "../scan2/d.raw", "..\\d.raw", "{}/d.raw", "link", "up/d.raw"]
)
def test_data_outside_the_folder_need_the_flag(complaint, read, tmp_path, header, name):
    files = {f"scan/{header}": HEADERS[header](name.format(tmp_path))}
    path = save(tmp_path, files | {"d.raw": RAW, "scan2/d.raw": RAW})
    (tmp_path / "scan/link").symlink_to("../d.raw")
    (tmp_path / "scan/up").symlink_to("..")
    assert "--allow-outside-data" in complaint(path)
    np.testing.assert_array_equal(read(path, "--allow-outside-data").values.squeeze(), VALUES)


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("names", ["LIST\ns0\ns1\ns2\n../s3", "../s%d 0 3 1"])
def test_every_file_of_a_series_must_be_inside(complaint, tmp_path, header, names):
    parts = {f"{folder}s{n}": part for n, part in enumerate(SLICES) for folder in ("", "scan/")}
    path = save(tmp_path, {f"scan/{header}": HEADERS[header](names), **parts})
    assert "--allow-outside-data" in complaint(path)


@pytest.mark.parametrize("name", ["data/d.raw", "../scan/data/d.raw", "{}/scan/data/d.raw"])
def test_any_way_into_the_folder_is_allowed(read, tmp_path, name):
    files = {"scan/in.mhd": meta(name.format(tmp_path)), "scan/data/d.raw": RAW}
    np.testing.assert_array_equal(read(save(tmp_path, files)).values.squeeze(), VALUES)


def test_a_named_pipe_is_not_waited_for(voxwarp, tmp_path):
    os.mkfifo(tmp_path / "d.raw")
    path = save(tmp_path, {"in.mhd": meta("d.raw")})
    assert "no regular file" in voxwarp("info", path, status=1, timeout=60).stderr


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    "pattern",
    [
        *(f"s{number} 0 3 1" for number in ("%s", "%n", "%d%n", "%d%d", "%*d", "%1$d", "%999999d")),
        *(f"s%d {numbers}" for numbers in ("0 3 0", "3 0 1", "0 3 -1", "0 99999999999 1")),
    ],
)
def test_faulty_patterns(complaint, tmp_path, header, pattern):
    assert "must have one %d" in complaint(save(tmp_path, {header: HEADERS[header](pattern)}))


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"12", "truncated")])
def test_a_bad_file_of_a_series_is_named(complaint, tmp_path, content, cause):
    files = METAIMAGE["pattern"] | {"s2.raw": content}
    line = complaint(save(tmp_path, {name: data for name, data in files.items() if data}))
    assert "s2.raw" in line and cause in line


def test_more_files_than_slices_draw_a_warning(complaint, tmp_path):
    files = METAIMAGE["pattern"] | {"in.mhd": meta("s%d.raw 0 9 1")}
    assert "only the first 4" in complaint(save(tmp_path, files), status=0)


@pytest.mark.parametrize(
    ("make", "same", "other"),
    [
        (lambda line: attached(nrrd("raw", line), RAW), "Sizes: 5 3 4", "Sizes: 3 5 4"),
        (lambda line: {"in.mha": meta("LOCAL", line) + RAW}, "DimSize=5 3 4", "dimsize=3 5 4"),
    ],
)
def test_a_field_with_two_values_draws_a_warning(voxwarp, complaint, tmp_path, make, same, other):
    assert not voxwarp("info", save(tmp_path, make(same))).stderr
    assert '"5 3 4" and as "3 5 4"' in complaint(save(tmp_path, make(other)), status=0)
    assert b"sizes: 3 5 4" in (tmp_path / "out.nrrd").read_bytes()


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("form", ["bzip2", "falling pattern of gzip"])
def test_checksums(complaint, request, tmp_path, form, cut):
    if form == "bzip2":
        request.getfixturevalue("bzip2")
    name, content = list(NRRD[form].items())[-1]
    damaged = content[:-2] if cut else content[:-2] + bytes([content[-2] ^ 1]) + content[-1:]
    line = complaint(save(tmp_path, NRRD[form] | {name: damaged}))
    assert ("truncated" if cut else "checksum") in line


@pytest.mark.parametrize(
    "words", ["resample out.nrrd --size 2 --spacing 1 --origin 0", "preview out.png"]
)
def test_the_checksum_counts_even_if_the_last_voxel_does_not(voxwarp, libpng, tmp_path, words):
    packed = bytearray(gzip.compress(bytes(64 * 64 * 64)))
    packed[-5] ^= 1
    header = b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 64 64 64\nencoding: gzip\n"
    command, *rest = words.split()
    path = save(tmp_path, attached(header, packed))
    assert "checksum" in voxwarp(command, path, *rest, status=1, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == [path.name]


def test_decompression_stops_at_the_declared_size(voxwarp, bzip2, tmp_path):
    """The tail holds 400 GB, which would take far longer than the limit."""
    path = save(tmp_path, attached(nrrd("bzip2"), bz2.compress(RAW)))
    with path.open("ab") as file:
        file.write(bz2.compress(bytes(4 << 20)) * 100_000)

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    voxwarp("convert", path, tmp_path / "out.npy", preexec_fn=limit)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), VALUES)


@pytest.mark.parametrize(
    ("line", "count", "limit"), [(b"a", 65 << 20, "64 MiB"), (b"a:=b\n", 1 << 20, "1048576 lines")]
)
def test_a_header_without_end(complaint, tmp_path, line, count, limit):
    path = save(tmp_path, {"in.nrrd": gzip.compress(nrrd() + line * count, compresslevel=1)})
    assert limit in complaint(path)


def save_placed_by(folder, line):
    header = f"NDims=3\nDimSize=5 3 4\n{line}\nElementType=MET_SHORT\nElementDataFile=LOCAL\n"
    return save(folder, {"in.mha": header.encode() + RAW})


@pytest.mark.parametrize("name", ["out.nii", "out.nrrd", "out.mha"])
@pytest.mark.parametrize(
    "line", ["Offset = 0 1e39 0", "ElementSpacing = 1 1e200 1", "ElementSpacing = 1e-50 1 1"]
)
def test_geometry_that_no_reader_could_use_is_not_written(complaint, tmp_path, line, name):
    assert "1e30" in complaint(save_placed_by(tmp_path, line), to=name)


def test_axes_that_nifti_would_round_into_one(complaint, tmp_path):
    path = save_placed_by(tmp_path, "Orientation = 1 1 0 1 1.000000001 0 0 0 1")
    assert "axes apart" in complaint(path, to="out.nii")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(lambda: b"NRRD0004\n#" + b"a" * (64 << 20), id="bytes"),
        pytest.param(lambda: b"NRRD0004\n" + b"#\n" * (1 << 20), id="lines"),
        pytest.param(lambda: b"\x93NUMPY\1\0\0\x50" + b" " * 0x5000, id="npy"),
    ],
)
def test_a_header_over_its_limit_is_not_called_damaged(complaint, tmp_path, content):
    said = complaint(save(tmp_path, {"in": content()}))
    assert "that voxwarp reads" in said and "damaged" not in said.rpartition("/in")[2]


def test_a_broken_link_is_not_called_a_missing_file(complaint, tmp_path):
    (tmp_path / "in.nii").symlink_to("annexed")
    assert "this link leads to no file" in complaint(tmp_path / "in.nii")


@pytest.mark.parametrize("stray", ["written by our scanner", "---", "Spacing in mm"])
def test_a_stray_line_in_metaimage_is_passed_over(read, tmp_path, stray):
    header = meta("d.raw").replace(b"ElementSpacing", f"{stray}\nElementSpacing".encode())
    found = read(save(tmp_path, {"in.mhd": header, "d.raw": RAW}))
    np.testing.assert_array_equal(found.values.squeeze(), VALUES)
    np.testing.assert_array_equal(found.matrix, MATRIX)


def test_a_field_after_the_data_file_counts(read, tmp_path):
    header = meta("d.raw").replace(SPACING, b"") + b"\n" + SPACING
    np.testing.assert_array_equal(
        read(save(tmp_path, {"in.mhd": header, "d.raw": RAW})).matrix, MATRIX
    )


@pytest.mark.parametrize(
    ("header", "said"),
    [
        (meta("d.raw") + b"ElementSpacing 2 3 4\n", "has no '='"),
        (meta("LIST\ns0\ns1\ns2\ns3\nElementSpacing = 2 3 4"), "move it above the list"),
        (meta("LOCAL") + SPACING + RAW, "move it above that line"),
    ],
    ids=["no sign", "list", "local"],
)
def test_a_field_that_would_be_lost_is_an_error(complaint, tmp_path, header, said):
    parts = {f"s{n}": part for n, part in enumerate(SLICES)}
    assert said in complaint(save(tmp_path, {"in.mhd": header, "d.raw": RAW, **parts}))
