"""Jobs that cannot be done. `refusal` checks for one line, and that no file changes or appears."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest
from scans import Scan

READERS = ["resample {} out.nrrd", "convert {} out.nrrd", "preview {} out.png"]


@pytest.fixture(autouse=True)
def earlier_results(empty_folder, scan):
    for name in "out.nrrd", "out.nii.gz", "out.png":
        Path(name).write_text("an earlier result")


@pytest.mark.parametrize("words", [*READERS, "info {}", "resample in.nrrd out.nrrd --like {}"])
@pytest.mark.parametrize("name", ["missing.nii", "foreign.nii", "empty.nrrd", "folder"])
def test_a_file_that_is_no_image(refusal, words, name):
    Path("foreign.nii").write_text("Dear colleague,\nthe scan will follow.\n" * 20)
    Path("empty.nrrd").touch()
    os.mkdir("folder")
    assert name in refusal(words.format(name), status=1)


@pytest.mark.parametrize("name", ["cut.nrrd", "cut.nii", "cut.nii.gz", "cut.mha", "cut.npy"])
def test_a_truncated_file(voxwarp, refusal, name):
    voxwarp("convert", "in.nrrd", name)
    whole = Path(name).read_bytes()
    for length in 30, len(whole) - 40:
        Path(name).write_bytes(whole[:length])
        for words in READERS:
            assert name in refusal(words.format(name), status=1)


def test_raw_data_that_is_too_short(refusal):
    Path("in.raw").write_bytes(bytes(99))
    assert "in.raw" in refusal("convert in.raw out.nrrd --raw-size 10,10 --raw-type uint8", 1)


@pytest.mark.parametrize(
    "flag", ["--matrix 1,0,0,0,2,0,0,0,0,0,1,0", "--direction 1,2,0,2,4,0,0,0,1"]
)
def test_a_singular_matrix(refusal, flag):
    said = refusal(f"resample in.nrrd out.nrrd {flag}", status=2)
    assert flag.split()[0].lstrip("-") in said
    assert "singular" in said


@pytest.mark.parametrize("spacing", ["1,-1,1", "-1", "1e-999"])
def test_a_spacing_that_is_negative_or_underflows(refusal, spacing):
    assert "--spacing" in refusal(f"resample in.nrrd out.nrrd --spacing {spacing}", status=2)


def test_a_spacing_that_is_negative_or_underflows_in_a_header_is_the_files_fault(refusal, scan):
    Scan(scan.voxels, spacing=(1, 0, 1)).save("flat.nrrd")
    assert "flat.nrrd" in refusal("resample flat.nrrd out.nrrd", status=1)


@pytest.mark.parametrize("output", ["out.nrrd", "out.nii.gz"])
@pytest.mark.parametrize(
    "flag", ["--spacing 1e-300", "--scale 1e7", "--size 9223372036854775807", "--size 200000"]
)
def test_an_output_too_large_to_hold(refusal, output, flag):
    assert "too large" in refusal(f"resample in.nrrd {output} {flag}", status=1)


def test_a_memory_cap_that_nothing_fits_in(refusal):
    assert "memory" in refusal("resample in.nrrd out.nrrd --spacing 1 --max-memory 1", status=1)


@pytest.mark.parametrize("device", ["cuda:99", "opencl:99"])
@pytest.mark.parametrize("words", [*READERS, "check"])
def test_an_absent_device(refusal, words, device):
    said = refusal(f"{words.format('in.nrrd')} --device {device}", status=1)
    assert device.split(":")[0] in said.lower()


@pytest.mark.parametrize("words", ["convert in.nrrd no/out.nrrd", "preview in.nrrd no/out.png"])
def test_an_output_folder_that_does_not_exist(refusal, words):
    assert words.split()[-1] in refusal(words, status=1)


@pytest.mark.parametrize(
    "words",
    ["convert big.nrrd out.nrrd", "convert big.nrrd out.nii.gz", "preview big.nrrd out.png"],
)
def test_a_write_that_fails_midway(refusal, words):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Scan(np.random.default_rng(5).random((32, 32, 32))).save("big.nrrd")
    said = refusal(f"{words} --device cpu", status=1, preexec_fn=limit_file_size)
    assert words.split()[-1] in said


def test_a_full_standard_output(refusal):
    with open("/dev/full", "w") as full:
        assert "standard output" in refusal("info in.nrrd", status=1, stdout=full)
