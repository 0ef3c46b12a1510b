"""Help, and what a wrong command line is told."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scans import Scan

COMMANDS = ["resample", "sample", "compose", "jacobian", "points", "gradient", "smooth", "shrink"]
COMMANDS += ["convert", "preview", "info", "devices", "check", "ants", "transformix"]
COMMANDS += ["completion", "manual"]
DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_overview_lists_every_command(voxwarp):
    overview = voxwarp("--help").stdout
    assert re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE) == COMMANDS
    assert voxwarp("help").stdout == voxwarp("-h").stdout == overview


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_agrees_with_the_manual(voxwarp, command):
    page = voxwarp(command, "--help").stdout
    assert page.startswith(f"Usage: voxwarp {command}")
    assert voxwarp("help", command).stdout == page
    assert max(map(len, page.splitlines())) <= 80
    manual = (DOCS / "commands.md").read_text() + (DOCS / "ants.md").read_text()
    assert [flag for flag in re.findall(r"--[a-zR-]+", page) if f"`{flag}" not in manual] == []


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "check"])
def test_the_examples_in_help_run(voxwarp, study, command):
    Scan(np.ones((4, 5, 6), "int16")).save("labels.nrrd")
    voxwarp("convert", "labels.nrrd", "ct.nii.gz")
    for name in "head.nrrd", "sea.nrrd", "big.nrrd", "scores.nrrd":
        Scan(np.ones((4, 5, 6), "float32")).save(name)
    sitk.WriteImage(sitk.Image([2, 2, 2, 6], sitk.sitkFloat32), "dti.nii")
    Path("head.raw").write_bytes(bytes(64 * 64 * 32))
    Path("TransformParameters.1.txt").write_text(
        '(Transform "TranslationTransform")\n(TransformParameters 1 2 3)\n'
        "(FixedImageDimension 3)\n(Size 2 2 2)\n"
    )
    np.save("salinity.npy", np.ones((2, 2, 2)))
    for name in "landmarks.csv", "floats.csv":
        Path(name).write_text("x,y,z\n1,1,1\n")
    for name in "x.txt", "y.txt", "z.txt":
        Path(name).write_text("0 2")
    page = voxwarp(command, "--help").stdout.replace("\\\n", "")
    examples = re.findall(r"^  voxwarp (.*)", page, re.MULTILINE)
    assert examples
    for example in examples:
        voxwarp(*example.split(), status=0, input="")


@pytest.mark.parametrize("job", ["resample --translate 1,0,0", "smooth --mean 3"])
def test_a_flag_that_commands_share_may_come_before_them(voxwarp, scan, job):
    voxwarp(*job.split(), "in.nrrd", "after.npy", "--boundary", "wrap")
    voxwarp("--boundary", "wrap", *job.split(), "in.nrrd", "before.npy")
    assert Path("before.npy").read_bytes() == Path("after.npy").read_bytes()


def test_version_names_the_libraries(voxwarp):
    assert re.match(r"voxwarp \d+\.\d+\.\d+\n.*zlib", voxwarp("--version").stdout)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("resmaple in.nrrd out.nrrd", "resample"),
        ("device", "devices"),
        ("completion bahs", "bash"),
        ("resample in.nrrd out.nrrd --spcing 1", "--spacing"),
        ("resample in.nrrd out.nrrd -spacing 1", "--spacing"),
        ("resample in.nrrd out.nrrd --interpolation cubic", "--interp"),
        ("resample in.nrrd out.nrrd --no_prefilter", "--no-prefilter"),
        ("resample in.nrrd out.nrrd --interp cubci", "cubic"),
        ("resample in.nrrd out.nrrd --interp linear,trilinear,linear", "linear"),
        ("resample in.nrrd out.nrrd --align centres", "centers"),
        ("resample in.nrrd out.nrrd --boundary Mirror", "mirror"),
        ("resample in.nrrd out.nrrd --device cdua:0", "cuda"),
        ("resample in.nrrd out.nrrd --interp lancoz", "lanczos"),
        ("resample in.nrrd out.nrrd --frame-transform m.tfm", "--frame-transforms"),
        ("smooth in.nrrd out.nrrd --sigma 2", "--gaussian"),
        ("resample in.nrrd out.nrrd --sigma 2", "--kernel-sigma"),
        ("ants --interp Linear", "--interpolation"),
        ("ants --reference in.nrrd", "--reference-image"),
        ("convert in.nrrd out.nrrd --type flaot32", "float32"),
    ],
)
def test_a_slip_gets_a_suggestion(refusal, words, meant):
    assert f"did you mean '{meant}'?" in refusal(words, status=2)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "--help"),
        ("frobnicate", "--help"),
        ("resample in.nrrd", "OUT is missing"),
        ("info in.nrrd extra", "unexpected 'extra'"),
        ("convert in.nrrd out.nrrd --spacing 1", "convert does not take --spacing"),
        ("convert in.nrrd out.nrrd --raw-type uint8", "--raw-size"),
        ("convert in.nrrd out.xyz", "out.xyz"),
        ("preview in.nrrd out.jpg", ".png"),
        ("check --jobs 0", "--jobs"),
    ],
)
def test_wrong_usage(refusal, scan, words, said):
    assert said in refusal(words, status=2)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--zzz", "resample --help"),
        ("--spacing", "--spacing needs a value"),
        ("--spacing --fit", "--spacing needs a value"),
        ("--fit=yes", "takes no value"),
        ("--spacing 1 1 2", "commas"),
        ("--size 4x4x4", "commas"),
        ("--spacing 1x1x2", "commas"),
        ("--spacing 1,,2", "empty"),
        ("--spacing 1,2", "3D"),
        ("--spacing 1,2,3,4", "at most 3"),
        ("--spacing nan", "finite"),
        ("--spacing 1e999", "finite"),
        ("--spacing 1furlong", "not a unit"),
        ("--spacing 1um,1,1", "unit"),
        ("--spacing 500um", "states no unit"),
        ("--size 2.5", "whole number"),
        ("--size 99999999999999999999", "too large"),
        ("--scale -1", "positive"),
        ("--size 4 --scale 2", "without either"),
        ("--spacing 4 --scale 2", "without either"),
        ("--fit --origin 0", "only one"),
        ("--orient RAS --direction 1,0,0,0,1,0,0,0,1", "only one"),
        ("--orient RLS", "no orientation"),
        ("--direction 1,0,0,1", "9 numbers"),
        ("--matrix 1,0,0,0,1,0,0,0,1", "12 numbers"),
        ("--matrix 1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1", "0,0,0,1"),
        ("--rotate 10,20", "three angles"),
        ("--interp sharp", "nearest, linear"),
        ("--type float", "float16, float32 or float64"),
        ("--device gpu", "cuda, opencl"),
        ("--interp linear,cubic", "3D"),
        ("--interp label,linear,linear", "only interpolator"),
        ("--kernel-radius 2", "needs --interp lanczos"),
        ("--interp lanczos --kernel-sigma 2", "needs --interp gaussian"),
        ("--interp label --kernel-alpha 2", "needs --interp gaussian"),
        ("--interp gaussian --kernel-sigma 1,2", "3D"),
        ("--interp lanczos --kernel-radius 0", "1 or more"),
        ("-t", "--transform needs a value"),
        ("--type uint8 --fill -1", "fill"),
        ("--type int16 --fill nan", "fill"),
        ("--threads 0", "--threads"),
        ("--max-memory lots", "512M"),
        ("--max-device-memory 2X", "512M"),
        ("--device cuda:first", "cuda:first"),
    ],
)
def test_a_wrong_flag(refusal, scan, flags, said):
    assert said in refusal(f"resample in.nrrd out.nrrd {flags}", status=2)


def test_flags_go_anywhere_and_the_last_one_counts(voxwarp, scan):
    voxwarp("--size=9", "resample", "--size", "2", "in.nrrd", "--origin", "-1,20,30", "out.nrrd")
    assert Scan.load("out.nrrd").size == (2, 2, 2)


def test_two_dashes_end_the_flags(voxwarp, scan):
    shutil.copy("in.nrrd", "-v")
    assert "NRRD" in voxwarp("info", "--", "-v").stdout


def test_a_newline_in_a_word_stays_out_of_the_message(voxwarp):
    assert voxwarp("two\nlines", status=2).stderr.count("\n") == 1
