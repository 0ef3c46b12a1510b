"""Every form of NRRD, MetaImage and Analyze gives the same volume, however it was saved."""

import bz2
import gzip
import re

import nibabel as nib
import numpy as np
import pytest
from header_forms import MATRIX, METAIMAGE, NRRD, RAW, TEXT, VALUES, attached, nrrd, save
from volumes import LPS_FROM_RAS, Volume, assert_same, read_with_itk

EXPECTED = Volume(VALUES[None, ..., None], MATRIX)
FORMS = {f"NRRD {name}": files for name, files in NRRD.items()}
FORMS |= {f"MetaImage {name}": files for name, files in METAIMAGE.items()}
BEYOND_ITK = ["bzip2", "bzip2 streams", "zrl", "percent sign", "pattern of rows"]


@pytest.mark.parametrize("form", FORMS)
def test_every_form(voxwarp, read, request, tmp_path, form):
    if "bzip2" in form:
        request.getfixturevalue("bzip2")
    path = save(tmp_path, FORMS[form])
    assert not voxwarp("convert", path, tmp_path / "out.nii").stderr
    assert_same(read(path), EXPECTED)
    if form.removeprefix("NRRD ") not in BEYOND_ITK:
        assert_same(read_with_itk(path), EXPECTED)


@pytest.mark.parametrize("form", ["NRRD falling pattern of gzip", "NRRD hex", "MetaImage list"])
def test_reading_backwards(voxwarp, read, tmp_path, form):
    flip = "--orient", "PRI", "--max-memory", "64K"
    voxwarp("resample", save(tmp_path, FORMS[form]), tmp_path / "out.nrrd", *flip)
    np.testing.assert_array_equal(read(tmp_path / "out.nrrd").values.squeeze(), VALUES[::-1])


def respace(header):
    return re.sub(rb"(?m)^([\w ]+?) ?([:=]) (.*)", rb"  \1\t\2  \3 ", header).replace(b",", b" , ")


def shout(header):
    return re.sub(rb"(?m)^.+[:=] (?!.*\.raw).*|^.+[:=]", lambda found: found[0].upper(), header)


SAVED_AS = {
    "CRLF": lambda header: header.replace(b"\n", b"\r\n"),
    "CR": lambda header: header.replace(b"\n", b"\r"),
    "byte-order mark": lambda header: b"\xef\xbb\xbf" + header,
    "padding with NULs": lambda header: header.replace(b"0\n", b"0\0\n\0"),
    "odd spacing": respace,
    "upper case": shout,
    "lower case": bytes.lower,
}
DETACHED_SAVED_AS = SAVED_AS | {
    "no last newline": bytes.rstrip,
    "empty lines": lambda header: b"\n" + header.replace(b"\n", b"\n\n"),
    "UTF-16": lambda header: header.decode().replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("form", ["NRRD raw", "MetaImage local"])
def test_attached_headers_as_saved(read, tmp_path, form, change):
    (content,) = FORMS[form].values()
    header = SAVED_AS[change](content.removesuffix(RAW))
    assert_same(read(save(tmp_path, {"Sch\u00e4del 1.NII": header + RAW})), EXPECTED)


@pytest.mark.parametrize("change", DETACHED_SAVED_AS)
@pytest.mark.parametrize("form", ["NRRD detached", "NRRD list", "MetaImage pattern"])
def test_detached_headers_as_saved(read, tmp_path, form, change):
    (_, header), *data = FORMS[form].items()
    files = {"HEAD.TXT": DETACHED_SAVED_AS[change](header), **dict(data)}
    assert_same(read(save(tmp_path, files)), EXPECTED)


@pytest.mark.parametrize(
    ("named", "found"),
    [("d\u00e9j\u00e0 vu.raw",) * 2, ("d.raw", "D.RAW"), ("data\\d.raw", "data/d.raw")],
)
def test_data_files_as_named(read, tmp_path, named, found):
    files = {"in.nhdr": nrrd("raw", f"data file: {named}"), found: RAW}
    assert_same(read(save(tmp_path, files)), EXPECTED)


@pytest.mark.parametrize("name", ["a b\u00e9.NHDR", " a.mhd", "list.nhdr", "LIST 2.mhd", "A.HDR"])
def test_any_name_is_written_and_read_back(voxwarp, read, tmp_path, name):
    voxwarp("convert", save(tmp_path, NRRD["raw"]), tmp_path / name)
    assert_same(read(tmp_path / name), EXPECTED)


def test_line_ends_changed_among_the_voxels_draw_a_warning(complaint, tmp_path):
    (content,) = attached(nrrd(), b"\n" * len(RAW)).values()
    path = save(tmp_path, {"in.nrrd": content.replace(b"\n", b"\r\n")})
    assert "line ends" in complaint(path, status=0)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("rows", [2, 2000])
def test_voxels_that_look_like_a_header(read, tmp_path, rows, pack):
    voxels = b"data file: d.raw\n" * rows
    header = b"NRRD0004\ntype: uint8\nencoding: raw\ndimension: 2\nsizes: 17 %d\n\n" % rows
    path = save(tmp_path, {"in.nhdr": pack(header + voxels), "d.raw": bytes(len(voxels))})
    assert read(path).values.tobytes() == voxels


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_utf16_of_more_than_is_held_in_memory(read, tmp_path, codec, pack):
    comments = ("#" + "\U0001f9e0 " * 999 + "\n") * 1000  # 5 MB, with pairs of surrogates
    text = "\ufeff" + nrrd("ascii").decode() + comments + "\n" + TEXT.decode()
    assert_same(read(save(tmp_path, {"in.nrrd": pack(text.encode(codec))})), EXPECTED)


def test_utf16_with_binary_voxels_is_refused(complaint, tmp_path):
    content = (nrrd("raw") + b"\n" + RAW).decode("latin-1").encode("utf-16")
    assert "spoilt its binary voxels" in complaint(save(tmp_path, {"in.nrrd": content}))


def test_an_unknown_file_is_told_the_formats(complaint, tmp_path):
    message = complaint(save(tmp_path, {"in": bytes(99)}))
    assert "no NIfTI, TIFF, PNG, npy, NRRD, MGH or MetaImage file" in message


def test_a_whole_file_in_bzip2(voxwarp, read, bzip2, tmp_path):
    voxwarp("convert", save(tmp_path, NRRD["raw"]), tmp_path / "a.nii")
    packed = bz2.compress((tmp_path / "a.nii").read_bytes())
    assert_same(read(save(tmp_path, {"a.nii.bz2": packed})), EXPECTED)


SPACES = {
    "right-anterior-superior": [-1, -1, 1],
    "RAS": [-1, -1, 1],
    "left-anterior-superior": [1, -1, 1],
    "LAS": [1, -1, 1],
    "left-posterior-superior": [1, 1, 1],
    "LPS": [1, 1, 1],
    "scanner-xyz": [1, 1, 1],
    "3D-right-handed": [1, 1, 1],
    "3D-left-handed": [1, 1, 1],
}


@pytest.mark.parametrize("space", SPACES)
def test_every_space_with_and_without_time(read, tmp_path, space):
    matrix = np.diag(SPACES[space]) @ MATRIX
    path = save(tmp_path, attached(nrrd().replace(b"left-posterior-superior", space.encode()), RAW))
    assert_same(read(path), Volume(EXPECTED.values, matrix))
    assert_same(read(path), read_with_itk(path))
    header = nrrd(
        "raw",
        "dimension: 4",
        "sizes: 2 5 3 4",
        f"space: {space}{'T' if space.isupper() else '-time'}",
        "space directions: (0,0,0,250) (0,2,0,0) (-3,0,0,0) (0,0,4,0)",
        "space origin: (10,-20.5,30,0)",
        'space units: "mm" "mm" "mm" "ms"',
    )
    frames = np.stack([VALUES, -VALUES])
    path = save(tmp_path, attached(header, np.moveaxis(frames, 0, -1).astype("<i2").tobytes()))
    assert_same(read(path), Volume(frames[..., None], matrix, 0.25))


def save_analyze(path, byte_order="<", kind=nib.AnalyzeImage, **fields):
    image = kind(VALUES.T, np.diag([-2, 3, 4, 1]), kind.header_class(endianness=byte_order))
    image.set_data_dtype("int16")
    for name, value in fields.items():
        image.header[name] = value
    image.to_filename(path)
    return path


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("name", ["a.hdr", "a.img", "a.img.gz"])
def test_analyze_is_placed_as_in_itk_with_a_warning(complaint, read, tmp_path, name, byte_order):
    path = save_analyze(tmp_path / name, byte_order, orient=b"\1", originator=b"\3\0\2\0\2")
    assert "left and right" in complaint(path, status=0)
    assert_same(read(path), Volume(EXPECTED.values, np.eye(3, 4) * [2, 3, 4, 0]))
    assert_same(read(path), read_with_itk(path))


def test_spms_scale_in_analyze(read, tmp_path):
    path = save_analyze(tmp_path / "a.hdr", kind=nib.Spm2AnalyzeImage, scl_slope=0.5, scl_inter=3)
    np.testing.assert_array_equal(read(path).values.squeeze(), VALUES * 0.5 + 3)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("kind", [nib.Nifti1Pair, nib.Nifti2Pair])
def test_nifti_pairs_with_an_extension(read, tmp_path, kind, byte_order):
    affine = LPS_FROM_RAS @ [*MATRIX, [0, 0, 0, 1]]
    image = kind(VALUES.T, affine, kind.header_class(endianness=byte_order), dtype="int16")
    image.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"a comment"))
    image.to_filename(tmp_path / "a.hdr")
    (tmp_path / "a.hdr").rename(tmp_path / "a.HDR")
    (tmp_path / "a.img.gz").write_bytes(gzip.compress((tmp_path / "a.img").read_bytes()))
    (tmp_path / "a.img").unlink()
    assert_same(read(tmp_path / "a.HDR"), EXPECTED)
    assert_same(read(tmp_path / "a.img.gz"), EXPECTED)
