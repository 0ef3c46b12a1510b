"""What still holds of a header reaches the output, the rest is left out, and text stays text."""

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from header_forms import MATRIX, RAW, VALUES, attached, meta, save
from header_forms import nrrd as nrrd_header
from rich_headers import (
    EXTENSIONS,
    GRADIENTS,
    SEGMENTS,
    SLICE_TIMING,
    STATISTIC,
    save_layers,
    save_statistic,
)
from volumes import Volume, assert_same, read_with_itk

NAMES_AND_COLOURS = {k: v for k, v in SEGMENTS.items() if not ("Extent" in k or "Conversion" in k)}


@pytest.fixture(autouse=True)
def work_in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def quietly(voxwarp):
    """Runs commands that must not warn."""

    def run(*commands):
        for words in commands:
            assert voxwarp(*words.split()).stderr == ""

    return run


def keys_in_itk(path):
    image = sitk.ReadImage(path)
    return {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}


def assert_has(header, expected):
    assert {name: header.get(name) for name in expected} == expected


def assert_nifti_has(path, expected):
    header = nib.load(path).header
    for name, value in expected.items():
        assert header[name] == np.array(value, header[name].dtype), name


def extensions_of(path):
    return [(each.code, each.content) for each in nib.load(path).header.extensions]


@pytest.mark.parametrize("name", ["out.nrrd", "out.nhdr", "out.mha"])
def test_a_copy_keeps_segments_as_they_are(quietly, name):
    save_layers("in.nrrd", SEGMENTS)
    quietly(f"convert in.nrrd {name}", f"convert {name} back.nrrd")
    assert_has(keys_in_itk(name), SEGMENTS)
    header = nrrd.read_header("back.nrrd")
    assert_has(header, SEGMENTS)
    assert header["kinds"] == ["list", "domain", "domain", "domain"]


@pytest.mark.parametrize("flags", ["--scale 2", "--translate 1,0,0", "--orient RAS"])
def test_resampled_segments_keep_names_and_lie_within_their_extents(quietly, flags):
    save_layers("in.nrrd", SEGMENTS)
    quietly(f"resample in.nrrd out.nrrd --interp label {flags}")
    values, header = nrrd.read("out.nrrd")
    assert_has(header, NAMES_AND_COLOURS)
    whole = " ".join(f"0 {size - 1}" for size in values.shape[1:])
    assert header["Segment0_Extent"] == header["Segment1_Extent"] == whole
    assert header["Segmentation_ReferenceImageExtentOffset"] == "0 0 0"
    assert header["Segmentation_ConversionParameters"] == "A|1|a&C|2|c&"


@pytest.mark.parametrize("name", ["out.nii", "out.npy", "out.raw"])
def test_keys_that_a_format_cannot_hold_draw_a_warning(voxwarp, name):
    save_layers("in.nrrd", SEGMENTS)
    said = voxwarp("convert", "in.nrrd", name).stderr
    assert "cannot hold the input's" in said and '"Segment0_Color"' in said


def test_a_warning_names_fields_as_the_inputs_format_does(voxwarp):
    save_layers("in.nrrd", {"sample units": "HU"})
    assert '"sample units"' in voxwarp("convert", "in.nrrd", "out.npy").stderr
    with open("in.nrrd", "w") as file:
        file.write(
            "NRRD0005\ntype: uint8\ndimension: 2\nsizes: 2 1\nkinds: complex domain\n"
            'space dimension: 1\nspace directions: none (1)\nspace units: "cubit"\n'
            "measurement frame: (1)\nencoding: raw\n\nab"
        )
    said = voxwarp("convert", "in.nrrd", "out.npy").stderr
    assert all(f'"{name}"' in said for name in ("kinds", "space units", "measurement frame"))
    volume = nib.Nifti1Image(np.zeros((5, 4, 3), np.uint8), np.eye(4))
    volume.header.set_xyzt_units("mm", "sec")
    volume.header["pixdim"][4] = 2.5
    nib.save(volume, "in.nii")
    assert '"pixdim[4]"' in voxwarp("convert", "in.nii", "out.npy").stderr


def test_gradients_keep_their_direction_in_the_world(quietly):
    frame = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
    for fields, expected in ({}, np.eye(3)), ({"measurement frame": frame}, frame):
        save_layers("in.nrrd", GRADIENTS | fields, "right-anterior-superior")
        quietly("resample in.nrrd out.nrrd --spacing 0.5")
        header = nrrd.read_header("out.nrrd")
        assert_has(header, GRADIENTS | {"space": "left-posterior-superior"})
        np.testing.assert_array_equal(header["measurement frame"], expected * [-1, -1, 1])


def test_gradients_that_are_moved_but_not_turned_are_left_out(voxwarp):
    save_layers("in.nrrd", GRADIENTS | {"measurement frame": np.eye(3), "site": "3"})
    words = "ants -e 4 -i in.nrrd -r in.nrrd -o out.nrrd -t identity"
    assert "gradients" in voxwarp(*words.split()).stderr
    header = nrrd.read_header("out.nrrd")
    assert not {*GRADIENTS, "measurement frame"} & set(header)
    assert header["site"] == "3"


def test_nrrds_own_fields(quietly):
    fields = {"content": "a: b", "sample units": "HU", "min": 0, "max": 1, "labels": list("xyzc")}
    save_layers("in.nrrd", fields, kind="3D-symmetric-matrix", layers=6)
    quietly("convert in.nrrd copy.nrrd", "resample in.nrrd out.nrrd --scale 2")
    copy, out = nrrd.read_header("copy.nrrd"), nrrd.read_header("out.nrrd")
    assert_has(copy, fields | {"labels": list("cxyz")})
    assert_has(out, fields | {"min": None, "max": None, "labels": None})
    assert copy["kinds"][0] == out["kinds"][0] == "3D-symmetric-matrix"


def test_an_unknown_unit_keeps_its_name(voxwarp, quietly):
    save_layers("in.nrrd", {"space units": ["cubit"] * 3})
    quietly("resample in.nrrd out.nrrd --scale 2")
    assert nrrd.read_header("out.nrrd")["space units"] == ["cubit"] * 3
    assert '"space units"' in voxwarp("convert", "in.nrrd", "out.nii").stderr


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("name", ["out.nii", "out.nii.gz", "out.hdr"])
def test_a_copy_keeps_all_of_nifti(quietly, name, kind, byte_order):
    save_statistic("in.nii", kind, byte_order, (5, 4, 3, 2), EXTENSIONS)
    quietly(f"convert in.nii {name}")
    assert_nifti_has(name, STATISTIC | SLICE_TIMING | {"qform_code": 2, "sform_code": 4})
    assert extensions_of(name) == EXTENSIONS
    assert nib.load(name).header.get_xyzt_units() == ("mm", "sec")
    assert_same(
        read_with_itk(name),
        Volume(
            np.asarray(nib.load("in.nii").dataobj, "f4").T[..., None],
            np.diag([-1, -2, 3, 0])[:3],
            2.2,
        ),
    )


@pytest.mark.parametrize("shape", [(5, 4, 3), (5, 4, 3, 2)])
def test_a_new_grid_loses_slice_timing_and_copies_of_the_geometry(quietly, shape):
    save_statistic("in.nii", shape=shape, extensions=EXTENSIONS)
    quietly("resample in.nii out.nii --spacing 1")
    assert_nifti_has("out.nii", STATISTIC | dict.fromkeys(SLICE_TIMING, 0) | {"sform_code": 4})
    assert nib.load("out.nii").header["pixdim"][4] == np.float32(2.2)
    assert extensions_of("out.nii") == [each for each in EXTENSIONS if each[0] != 4]


def test_like_gives_the_space_codes_and_nothing_else(quietly):
    save_statistic("in.nii")
    like = nib.Nifti1Image(np.zeros((3, 3, 3), "u1"), np.eye(4))
    like.set_sform(np.eye(4), 3)
    like.header["descrip"] = "a template"
    like.to_filename("like.nii")
    quietly("resample in.nii out.nii --like like.nii")
    assert_nifti_has("out.nii", STATISTIC | {"qform_code": 0, "sform_code": 3})


@pytest.mark.parametrize("between", ["a.nrrd", "a.mha"])
def test_niftis_fields_pass_through_other_formats(voxwarp, quietly, between):
    save_statistic("in.nii")
    quietly(f"convert in.nii {between}", f"convert {between} out.nii")
    assert_nifti_has("out.nii", STATISTIC | SLICE_TIMING | {"qform_code": 2, "sform_code": 4})
    save_statistic("in.nii", extensions=EXTENSIONS)
    assert "NIfTI extensions" in voxwarp("convert", "in.nii", between).stderr


def test_ras_displacements_are_written_as_they_were(quietly):
    vectors = np.arange(180, dtype="f4").reshape(5, 4, 3, 1, 3)
    image = nib.Nifti1Image(vectors, np.eye(4))
    image.header.set_intent(1006)
    image.to_filename("in.nii")
    quietly("convert in.nii out.nii.gz")
    assert_nifti_has("out.nii.gz", {"intent_code": 1006})
    np.testing.assert_array_equal(nib.load("out.nii.gz").dataobj, vectors)


def test_itks_copy_of_a_nifti_header_is_not_passed_on(quietly):
    sitk.WriteImage(sitk.ReadImage(save_statistic("in.nii")), "in.nrrd")
    assert "srow_x" in nrrd.read_header("in.nrrd")
    quietly("resample in.nrrd out.nrrd --scale 2", "convert in.nrrd out.nii")
    assert not {"srow_x", "dim[1]", "pixdim[1]"} & set(nrrd.read_header("out.nrrd"))
    assert_nifti_has("out.nii", {"intent_code": 4, "sform_code": 4})


def test_a_tracked_sequence_keeps_its_poses_only_on_its_grid(quietly, tmp_path):
    fields = {"Seq_Frame0000_Timestamp": "1.5", "Probe": "L12 = linear"}
    save(tmp_path, {"in.mha": meta("LOCAL", *map(" = ".join, fields.items())) + RAW})
    quietly("convert in.mha copy.mhd", "resample in.mha out.mha --scale 2")
    assert_has(keys_in_itk("copy.mhd"), fields)
    assert_has(keys_in_itk("out.mha"), fields | {"Seq_Frame0000_Timestamp": None})


@pytest.mark.parametrize("name", ["out.nrrd", "out.nhdr", "out.mha", "out.mhd"])
@pytest.mark.parametrize("end", ["\n", "\r", "\r\n", "\n\n"])
def test_a_line_end_in_a_value_makes_no_field(quietly, name, end):
    image = nib.load(save_statistic("plain.nii"))
    image.header["descrip"] = end.join(["a", "byte skip: 4", "Offset = 7 7 7", "b:=c"])
    image.to_filename("in.nii")
    quietly(f"convert in.nii {name}")
    assert_same(read_with_itk(name), read_with_itk("plain.nii"))
    keys = keys_in_itk(name)
    assert "Offset = 7 7 7" in keys["descrip"] and "b" not in keys


def test_nrrds_escapes_survive(quietly, tmp_path):
    save(tmp_path, attached(nrrd_header("raw", r"note:=one\ntwo C:\\new"), RAW))
    quietly("convert in.nrrd out.nrrd")
    assert keys_in_itk("out.nrrd")["note"] == "one\ntwo C:\\new"


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (nrrd_header("raw", "ElementDataFile:=other.raw") + b"\n", "out.mha"),
        (nrrd_header("raw", "Origin:=7 7 7") + b"\n", "out.mha"),
        (nrrd_header("raw", r"a\nOffset:=7 7 7") + b"\n", "out.mha"),
        (nrrd_header("raw", "Offset = 7 7 7 :=a") + b"\n", "out.mha"),
        (meta("LOCAL", "data file = other.raw"), "out.nrrd"),
        (meta("LOCAL", "byte skip: 2 = a"), "out.nrrd"),
    ],
)
def test_a_key_cannot_become_a_field(complaint, tmp_path, header, name):
    assert "cannot hold" in complaint(save(tmp_path, {"in": header + RAW}), status=0, to=name)
    assert_same(read_with_itk(name), Volume(VALUES[None, ..., None], MATRIX))


def test_a_damaged_extension_is_left_out_with_a_warning(complaint, tmp_path):
    path = save_statistic(tmp_path / "in.nii", extensions=EXTENSIONS)
    content = bytearray(path.read_bytes())
    content[352 + 32 + 3] = 0x7F  # the size of the second
    path.write_bytes(content)
    assert "extension is damaged" in complaint(path, status=0, to="out.nii")
    assert extensions_of("out.nii") == EXTENSIONS[:1]
