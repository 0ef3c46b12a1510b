"""What an output may replace, and that the replacement loses and exposes nothing."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scans import Scan

RENAMES = "?rename,?renameat,renameat2"  # some processors lack the first two
ACL = "system.posix_acl_access"
EVERY_WRITER = [
    ("convert in.nrrd a.nii.gz", ["a.nii.gz"]),
    ("convert in.nrrd a.mhd", ["a.mhd", "a.raw"]),
    ("convert in.nrrd a.hdr", ["a.hdr", "a.img"]),
    ("sample in.nrrd points.csv a.csv --index", ["a.csv"]),
    ("ants -t identity -o Linear[a.mat]", ["a.mat"]),
]


@pytest.fixture(autouse=True)
def points(empty_folder):
    Path("points.csv").write_text("1,2,3\n")


@pytest.fixture
def run(voxwarp):
    return lambda words, **keywords: voxwarp(*words.split(), **keywords)


@pytest.fixture
def voxels_of(run):
    def read(path):
        run(f"convert {path} voxels.npy")
        return np.load("voxels.npy")

    return read


def stopped_command(process, log):
    """Waits until strace has stopped the command, and returns its id. None if it ends instead."""
    while process.poll() is None:
        if found := re.search(r"^(\d+) +--- stopped by SIGSTOP", log.read_text(), re.MULTILINE):
            return int(found[1])
        time.sleep(0.002)
    return None


def finish(process, status=0):
    said = process.communicate(timeout=60)[1]
    assert process.returncode == status, said
    return said


# ---- The other file of a pair --------------------------------------------------------------------


@pytest.mark.parametrize("header", ["scan.mhd", "scan.nhdr"])
def test_a_raw_input_outlives_the_pair_of_its_name(run, voxels_of, scan, header):
    scan.voxels.tofile("scan.raw")
    words = f"resample scan.raw {header} --raw-size 6,5,4 --raw-type float32 --rotate 0,0,180"
    assert f"the voxels go to {header}.raw" in run(words).stderr
    files = sorted(os.listdir())
    assert run(words).stderr == ""
    assert sorted(os.listdir()) == files
    assert Path("scan.raw").read_bytes() == scan.voxels.tobytes()
    assert_array_equal(voxels_of(header), scan.voxels[:, ::-1, ::-1])


@pytest.mark.parametrize(
    ("output", "others"),
    [
        ("a.mhd --compress", ["a.zraw"]),
        ("a.nhdr --compress", ["a.raw.gz"]),
        ("A.MHD", ["A.RAW"]),
        ("a.mhd", ["a.raw", "a.mhd.raw", "a.mhd.2.raw"]),
    ],
)
@pytest.mark.parametrize("has_old_header", [False, True])
def test_files_that_no_header_names_stay(run, voxels_of, scan, output, others, has_old_header):
    header = output.split()[0]
    Path("precious").write_text("precious")
    for name in others:
        os.symlink("precious", name)
    if has_old_header:
        Path(header).write_text(
            f"NDims = 1\nDimSize = 8\nElementType = MET_UCHAR\nComment = {others[0]}\n"
            f"ElementDataFile = b{others[0]}\n"
        )
    run(f"convert in.nrrd {output}")
    assert [Path(name).read_text() for name in others] == ["precious"] * len(others)
    assert_array_equal(voxels_of(header), scan.voxels)


@pytest.mark.parametrize(
    ("output", "other"), [("a.hdr", "a.img"), ("a.hdr.gz", "a.img.gz"), ("a.img", "a.hdr")]
)
def test_a_nifti_pair_has_no_other_name_to_take(refusal, scan, output, other):
    Path(other).write_text("precious")
    assert f"would replace {other}" in refusal(f"convert in.nrrd {output}", status=1)


def test_a_data_file_of_which_the_header_describes_a_part_stays(run, scan):
    run("convert in.nrrd a.nhdr")
    Path("a.nhdr").write_text(Path("a.nhdr").read_text().replace("sizes: 6 5 4", "sizes: 6 5 2"))
    run("smooth a.nhdr a.nhdr --mean 3")
    assert Path("a.raw").read_bytes() == scan.voxels.tobytes()


def test_the_data_of_an_input_with_another_header_stay(run, refusal, voxels_of, scan):
    run("convert in.nrrd a.mhd")
    assert "holds the voxels of an input" in refusal("smooth a.mhd a.raw --mean 3", status=1)
    Path("copy.mhd").write_text(Path("a.mhd").read_text())
    run("smooth copy.mhd a.mhd --mean 3")
    assert_array_equal(voxels_of("copy.mhd"), scan.voxels)


# ---- What is not read ----------------------------------------------------------------------------


def save_three_images(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        for value in range(3):
            file.write(np.full((5, 6), value, "u1"))


def save_masked_image(path):
    with tifffile.TiffWriter(path) as file:
        file.write(np.ones((5, 6), "u1"), metadata=None)
        file.write(np.ones((5, 6), bool), photometric="mask", subfiletype=4, metadata=None)


def save_animation(path):
    first, second = (PIL.Image.new("L", (6, 5), value) for value in (1, 2))
    first.save(path, save_all=True, append_images=[second])


def save_two_arrays(path):
    with open(path, "wb") as file:
        np.save(file, np.zeros((5, 6)))
        np.save(file, np.ones((5, 6)))


@pytest.mark.parametrize(
    ("name", "save", "lost"),
    [
        ("m.ome.tif", save_three_images, "several images"),
        ("m.tif", save_masked_image, "a mask"),
        ("m.png", save_animation, "an animation"),
        ("m.npy", save_two_arrays, "more bytes than its header describes"),
    ],
)
def test_a_file_that_holds_more_than_is_read_stays(run, refusal, name, save, lost):
    save(name)
    os.symlink(name, f"link-{name}")
    for output in name, f"./link-{name}":
        said = refusal(f"convert {name} {output} -q", status=1)
        if "built without" in said:
            pytest.skip(said)
        assert f"this file holds {lost}" in said


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("resample in.nrrd a.npy --like link.npy", "the grid"),
        ("ants -i in.nrrd -r a.npy -o link.npy", "the grid"),
        ("ants -r a.npy -o [a.npy,1] -t identity", "the grid"),
        ("ants -d 2 -e 3 --time-index 1 -i a.npy -r a.npy -o a.npy", "one frame"),
        ("sample a.npy points.csv ./a.npy --index", "the points' values"),
        ("preview a.png a.png", "a picture"),
    ],
)
def test_an_input_of_which_a_part_is_read_stays(refusal, scan, words, part):
    np.save("a.npy", scan.voxels)
    os.symlink("a.npy", "link.npy")
    PIL.Image.new("L", (6, 5)).save("a.png")
    assert f"of which only {part}" in refusal(f"{words} -q", status=2)


def test_a_reference_that_is_read_whole_may_be_replaced(run, voxels_of, scan):
    run("ants -i in.nrrd -r in.nrrd -o in.nrrd --float")
    assert_array_equal(voxels_of("in.nrrd"), scan.voxels)
    run("ants -r in.nrrd -o [warp.nii,1] -t identity")
    run("ants -r warp.nii -o [warp.nii,1] -t warp.nii")


# ---- The moment of replacement -------------------------------------------------------------------


@pytest.mark.parametrize(("words", "files"), EVERY_WRITER)
def test_only_a_replacement_is_flushed_and_before_any_rename(traced, scan, words, files):
    def calls():
        process, log = traced(f"-e trace=fsync,fdatasync,{RENAMES}", words)
        finish(process)
        return re.findall(r"^\d+ +(f\w*sync|rename)", log.read_text(), re.MULTILINE)

    assert set(calls()) == {"rename"}
    assert calls()[: len(files) + 1] == ["fsync"] * len(files) + ["rename"]


@pytest.mark.parametrize("header", ["a.mhd", "a.hdr", "old.mhd"])
def test_two_runs_write_one_pair(run, traced, voxels_of, scan, header):
    """The first is held after each rename in turn, until the second has ended or waits for it."""
    other = Scan(scan.voxels.reshape(6, 5, 4) + 1).save("other.nrrd")
    held = 0
    for call, number in ((c, n) for c in RENAMES.split(",") for n in range(1, 4)):
        for path in [*Path().glob("a.*"), *Path().glob("old.*")]:
            path.unlink()
        run("convert in.nrrd old.mhd --type uint8")
        stop = f"-e trace={RENAMES} -e inject={call}:signal=STOP:when={number}"
        first, log = traced(stop, f"convert in.nrrd {header}")
        if not (stopped := stopped_command(first, log)):
            finish(first)
            continue
        held += 1
        try:
            second, log = traced("-e trace=flock", f"convert other.nrrd {header}")
            while second.poll() is None and "EAGAIN" not in log.read_text():
                time.sleep(0.002)
        finally:
            os.kill(stopped, signal.SIGCONT)
        assert finish(first) == finish(second) == ""
        assert_array_equal(voxels_of(header), other.voxels)
        assert not [name for name in os.listdir() if name.startswith(".") or os.path.islink(name)]
    assert held >= 3


def test_a_pair_is_replaced_between_the_opening_of_its_two_files(run, traced, scan):
    Scan(scan.voxels.reshape(6, 5, 4)).save("other.nrrd")
    run("convert in.nrrd a.mhd")
    stop = "-P a.mhd -e trace=close -e inject=close:signal=STOP:when=2"  # the first only looked
    reader, log = traced(stop, "convert a.mhd out.npy")
    stopped = stopped_command(reader, log)
    try:
        run("convert other.nrrd a.mhd")
    finally:
        os.kill(stopped, signal.SIGCONT)
    assert "a.mhd: " in (said := finish(reader, 1)) and "changed or replaced" in said


@pytest.mark.parametrize("words", ["convert", "preview", "sample"])
def test_a_bind_mounted_output_is_refused_before_any_voxel_is_read(over_bind_mount, scan, words):
    """The input's voxels are cut short, which would be the error if they were read."""
    name = {"convert": "a.nii", "preview": "a.png", "sample": "a.csv"}[words]
    Path("cut.nrrd").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: ascii\n\n1" + " " * 30
    )
    Path(name).write_text("old")
    process = over_bind_mount(name, f"{words} cut.nrrd {'points.csv' * (words == 'sample')} {name}")
    assert (process.returncode, Path(name).read_text()) == (1, "old")
    assert f"{name}: this file is a mount point" in process.stderr


# ---- Access --------------------------------------------------------------------------------------


@pytest.mark.parametrize(("words", "files"), EVERY_WRITER)
def test_an_acl_and_other_attributes_stay(run, set_acl, scan, words, files):
    run(words)
    acls = [set_acl(name) for name in files]
    run(words)
    assert [os.getxattr(name, ACL) for name in files] == acls
    assert {os.getxattr(name, "user.study") for name in files} == {b"42"}


def test_the_folders_default_acl_does_not_widen_a_file(run, set_acl, scan):
    run("convert in.nrrd a.nii")
    os.chmod("a.nii", 0o640)
    set_acl(".", "default")
    run("convert in.nrrd a.nii")
    assert ACL not in os.listxattr("a.nii")
    assert os.stat("a.nii").st_mode & 0o777 == 0o640


def test_data_under_a_new_name_are_as_private_as_the_old(run, scan):
    run("convert in.nrrd a.mhd")
    os.chmod("a.raw", 0o600)
    run("convert a.mhd a.mhd --compress", umask=0o022)
    assert os.stat("a.zraw").st_mode & 0o777 == 0o600
