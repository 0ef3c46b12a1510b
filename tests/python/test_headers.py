"""What a file's header says goes with its Image, as far as it still holds."""

import pickle

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import voxwarp as vw

SEGMENT = {"Segment0_Name": "rib \\\\n 50%", "Segment0_Color": "1 0.5 0"}


@pytest.fixture(autouse=True)
def work_in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_nrrd(fields):
    nrrd.write("in.nrrd", np.ones((5, 4, 3), "u1"), dict(fields))
    return vw.read("in.nrrd")


def read_nifti(code):
    image = nib.Nifti1Image(np.ones((5, 4, 3), "f4"), np.eye(4))
    image.set_sform(np.eye(4), code)
    image.header.set_intent("t test", [code])
    image.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"\xff\0 a=b"))
    image.to_filename("in.nii")
    return vw.read("in.nii")


def test_segments_survive_resampling_and_pickling():
    labels = read_nrrd(SEGMENT | {"Segment0_Extent": "0 4 0 3 0 2"})
    vw.write("out.nrrd", pickle.loads(pickle.dumps(vw.resample(labels, scale=2, interp="label"))))
    expected = SEGMENT | {"Segment0_Extent": "0 9 0 7 0 5"}
    assert expected.items() <= nrrd.read_header("out.nrrd").items()
    with pytest.warns(UserWarning, match="cannot hold.*Segment0_"):
        vw.write("out.nii", labels)


def test_the_intent_goes_with_the_values_and_the_space_with_the_grid():
    vw.write("out.nii", vw.resample(read_nifti(2), like=read_nifti(4)))
    header = nib.load("out.nii").header
    assert header.get_intent() == ("t test", (2,), "")
    assert header["sform_code"] == 4
    assert header.extensions[0].content == b"\xff\0 a=b"


def test_a_transform_is_remembered():
    framed = {"space": "LPS", "space directions": np.eye(3), "measurement frame": np.eye(3)}
    moved = vw.resample(read_nrrd(framed), rotate=(0, 0, 10))
    with pytest.warns(UserWarning, match="measurement frame"):
        vw.write("out.nrrd", vw.resample(moved, scale=2))
    assert "measurement frame" not in nrrd.read_header("out.nrrd")


def test_other_components_are_another_quantity():
    for image, name in (read_nrrd(SEGMENT), "out.nrrd"), (read_nifti(4), "out.nii"):
        image.array, image.layout = np.ones((3, 4, 5, 3), "f4"), "zyxc"
        vw.write(name, image)
        assert sitk.ReadImage(name).GetPixelID() == sitk.sitkVectorFloat32
    header = nrrd.read_header("out.nrrd")
    assert header["kinds"][0] == "vector" and not set(SEGMENT) & set(header)
    assert nib.load("out.nii").header.get_intent() == ("vector", (), "")


@pytest.mark.parametrize("read", [vw.read, vw.Transform.read])
def test_data_outside_the_headers_folder(tmp_path, read):
    vw.write("a.mhd", vw.Image(np.ones((2, 2, 2), "f4"), layout="yxc"))
    header = tmp_path / "inner" / "a.mhd"
    header.parent.mkdir()
    header.write_text((tmp_path / "a.mhd").read_text().replace("a.raw", "../a.raw"))
    with pytest.raises(OSError, match="outside the header's folder"):
        read(header)
    assert pickle.loads(pickle.dumps(read(header, allow_outside_data=True))).ndim == 2


def test_dicom_tags_stay_behind_unless_asked_for():
    image = read_nrrd({"0010|0010": "Doe^Jane"})
    with pytest.warns(UserWarning, match="DICOM tags .* are left out.*keep_dicom_tags"):
        vw.write("out.nrrd", image)
    assert "0010|0010" not in nrrd.read_header("out.nrrd")
    vw.write("out.nrrd", image, keep_dicom_tags=True)
    assert nrrd.read_header("out.nrrd")["0010|0010"] == "Doe^Jane"


@pytest.mark.filterwarnings("ignore:.*disagree")
def test_both_forms_of_a_nifti_file_stay():
    image = nib.Nifti1Image(np.ones((5, 4, 3), "f4"), np.diag([2.0, 2, 2, 1]))
    image.set_qform(np.eye(4), 1)
    image.set_sform(np.diag([2.0, 2, 2, 1]), 4, update_affine=False)
    image.to_filename("in.nii")
    vw.write("out.nii", vw.gaussian(vw.read("in.nii"), 1))
    header = nib.load("out.nii").header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)
    assert (header.get_qform()[0, 0], header.get_sform()[0, 0]) == (1, 2)


def test_an_image_does_not_replace_its_own_data_file():
    vw.write("a.mhd", np.ones((2, 2), "f4"))
    with pytest.raises(OSError, match="holds the voxels of an input"):
        vw.write("a.raw", vw.resample(vw.read("a.mhd"), scale=2))


@pytest.mark.parametrize("url", ["http://127.0.0.1/a.nii", "gs://bucket/a.zarr"])
def test_a_url_is_named_as_one(voxwarp, with_python, tmp_path, url):
    vw.write("a.nii", np.ones((2, 2), "f4"))
    for words in (url, "b.nii"), ("a.nii", url):
        said = voxwarp("convert", *words, status=1, env=with_python).stderr
        assert f"{url}: this is a URL" in said
    for call in vw.read, vw.Transform.read, lambda path: vw.write(path, np.ones((2, 2))):
        for path in url, type(tmp_path)(url):
            with pytest.raises(OSError, match="this is a URL"):
                call(path)
