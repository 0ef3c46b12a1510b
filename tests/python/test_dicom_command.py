"""DICOM in the command that pip installs, where the package reads it."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import voxwarp as vw
from dicom_files import TURN, VOLUME, dataset, save, siemens, write_series

pytestmark = pytest.mark.usefixtures("on_the_cpu")

TILT = 0.6 * TURN[:, 1] + 0.8 * TURN[:, 2]


@pytest.fixture(autouse=True)
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_series(tmp_path / "côté 1", step=TILT)


def test_the_entry_point(build_dir, series, tmp_path):
    (tmp_path / "pydicom.py").write_text("raise SystemExit('imported from the working folder')")
    command = [sys.executable, "-Pm", "voxwarp", "convert", series, "-", "--format", "nrrd"]
    environment = os.environ | {"PYTHONPATH": str(build_dir / "python")}
    process = subprocess.run(command, capture_output=True, check=True, env=environment)
    assert process.stderr == b""
    (tmp_path / "out.nrrd").write_bytes(process.stdout)
    found, expected = vw.read("out.nrrd"), vw.read(series)
    np.testing.assert_array_equal(found.array, VOLUME, strict=True)
    for name in "spacing", "origin", "direction":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-12)


def test_small_boxes_a_grid_and_a_mask(voxwarp, with_python, series):
    flags = ["--like", series, "--mask", series, "--rotate", "10,20,30", "--max-memory", "48K"]
    report = voxwarp("resample", series, "out.nrrd", *flags, "-v", env=with_python).stderr
    assert ", 1 tile" not in report
    image = vw.read(series)
    expected = vw.resample(image, like=series, mask=image, rotate=(10, 20, 30))
    assert expected.array.any()
    np.testing.assert_array_equal(vw.read("out.nrrd").array, expected.array)


def test_a_film_in_colour(voxwarp, with_python):
    film = np.stack([VOLUME, VOLUME >> 2, VOLUME >> 4], axis=3).astype("uint8")
    tags = {"FrameIncrementPointer": 0x00181063, "FrameTime": 40, "PixelSpacing": None}
    save("film.dcm", dataset(film, "RGB", **tags))
    warning = voxwarp("convert", "film.dcm", "out.nrrd", env=with_python).stderr
    assert warning.startswith("voxwarp: warning: film.dcm: no pixel spacing")
    found = vw.read("out.nrrd")
    np.testing.assert_array_equal(found.array, film)
    assert (found.layout, found.time_step) == ("tyxc", 0.04)
    with open("out.nrrd", "rb") as file:
        assert b"RGB-color" in file.read()


def test_mosaics_in_small_boxes(voxwarp, with_python):
    os.mkdir("bold")
    for t in range(3):
        save(f"bold/{t}.dcm", siemens(VOLUME[:, t : t + 6, :8], -TURN[:, 2], InstanceNumber=t))
    voxwarp("resample", "bold", "out.nrrd", "--scale", 2, "--max-memory", "56K", env=with_python)
    expected = vw.resample(vw.read("bold"), scale=2).array
    assert expected.shape == (3, 10, 12, 16)
    np.testing.assert_array_equal(vw.read("out.nrrd").array, expected)


def test_a_missing_slice(voxwarp, with_python, series):
    (series / "IM1").unlink()
    words = voxwarp("convert", series, "out.nrrd", status=1, env=with_python).stderr
    assert "resample" in words.splitlines()[-1]
    flags = "--like", write_series(series.with_name("whole"), step=TILT), "--type", "float32"
    words = voxwarp(
        "resample", series, "out.nrrd", *flags, "--interp", "linear", env=with_python
    ).stderr
    assert "missing between IM3 and IM4" in words
    expected = VOLUME.astype(float)
    expected[2] = expected[[1, 3]].mean(0)
    np.testing.assert_allclose(vw.read("out.nrrd").array, expected, atol=0.01)


def test_choosing_a_series(voxwarp, with_python, series):
    write_series(series, [0, 1, 2], prefix="b", SeriesInstanceUID="1.2.3", SeriesNumber=7)
    (line,) = voxwarp("info", series, status=1, env=with_python).stderr.splitlines()
    assert line.startswith(f"voxwarp: {series}: the folder holds 2 series; ")
    said = voxwarp("info", series, "--dicom-series", 7, "--json", env=with_python).stdout
    assert json.loads(said).items() >= {"size": [40, 36, 3], "format": "DICOM"}.items()
    words = voxwarp("info", series, "--dicom-series", 8, status=2, env=with_python).stderr
    assert "no series 8" in words
    assert "no DICOM" in voxwarp("info", __file__, "--dicom-series", 7, status=2).stderr


def test_what_to_install(voxwarp, with_python, series, tmp_path):
    for path in series, series / "IM0":
        (line,) = voxwarp("info", path, status=1).stderr.splitlines()
        assert "pip install 'voxwarp[dicom]'" in line
    (tmp_path / "pydicom.py").write_text("raise ModuleNotFoundError('No module named pydicom')")
    without = with_python | {"PYTHONPATH": f"{tmp_path}:{with_python['PYTHONPATH']}"}
    (line,) = voxwarp("info", series, status=1, env=without).stderr.splitlines()
    assert "pip install 'voxwarp[dicom]'" in line
    assert (
        "cannot start" in voxwarp("info", series, status=1, env={"VOXWARP_PYTHON": "./no"}).stderr
    )


def test_ctrl_c_ends_a_decoder_that_hangs(start, with_python, series, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "from voxwarp._io.dicom import _reader\n"
        "def hang(*_):\n"
        "    print('decoding', file=sys.stderr, flush=True)\n"
        "    time.sleep(600)\n"
        "_reader.Reader.pieces = hang\n"
    )
    path = f"{with_python['PYTHONPATH']}:{tmp_path}"
    environment = os.environ | with_python | {"PYTHONPATH": path}
    words = f"convert '{series}' '{tmp_path}/out.zarr' --levels 1"
    with start(words, env=environment, stderr=subprocess.PIPE) as process:
        assert b"decoding\n" in process.stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not [*tmp_path.glob("out.zarr"), *tmp_path.glob(".voxwarp-*")]


def test_measured_values_keep_their_look_in_pictures(voxwarp, with_python):
    counts = np.array([[5, 250]], "u1")
    save("a.dcm", dataset(counts, "MONOCHROME1", Modality="NM"))
    said = voxwarp("convert", "a.dcm", "a.png", env=with_python).stderr
    assert "inverted" in said and "cannot hold" not in said
    assert vw.read("a.png").array.tolist() == [[250, 5]]
    vw.write("a.nrrd", vw.read("a.dcm"))
    np.testing.assert_array_equal(vw.read("a.nrrd").array, counts)
    for name in "a.dcm", "a.nrrd":
        voxwarp("preview", name, "a.png", env=with_python)
        assert vw.read("a.png").array[0, [0, -1], 0].tolist() == [255, 0]


def test_a_preview_of_an_uneven_series(voxwarp, with_python, tmp_path):
    uneven = write_series(tmp_path / "uneven", [0, 1, 3, 8, 12])
    voxwarp("resample", uneven, "even.nrrd", "--interp", "nearest", env=with_python)
    voxwarp("preview", "even.nrrd", "even.png")
    voxwarp("preview", uneven, "uneven.png", env=with_python)
    np.testing.assert_array_equal(vw.read("uneven.png").array, vw.read("even.png").array)


def test_a_cohort_of_series_stores_and_files(voxwarp, with_python, series):
    """What the package knows of one input must not reach the next."""
    image = vw.Image(np.arange(24, dtype="u2").reshape(2, 3, 4), unit="um")
    vw.write("a.zarr", image, chunks=2, levels=2)
    vw.write("b.nrrd", image)
    inputs = f"{series}/", "a.zarr/", "b.nrrd"
    voxwarp("convert", *inputs, "--out-dir", "out", "--format", "zarr", env=with_python)
    np.testing.assert_array_equal(vw.read("out/côté 1.zarr").array, VOLUME)
    voxwarp("convert", "b.nrrd", "b.zarr", env=with_python)
    assert sorted(os.listdir("out/a.zarr")) == sorted(os.listdir("a.zarr"))
    assert sorted(os.listdir("out/b.zarr")) == sorted(os.listdir("b.zarr"))
