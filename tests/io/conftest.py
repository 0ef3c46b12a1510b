"""Fixtures for the tests of file formats."""

import pytest
from probes import Probe
from volumes import read_with_voxwarp


@pytest.fixture
def read(voxwarp, tmp_path):
    """Reads a file through the command, with any further flags, into a Volume."""
    return lambda path, *flags: read_with_voxwarp(voxwarp, path, tmp_path, *flags)


@pytest.fixture(scope="session")
def probe(build_dir):
    """The C API of transform files."""
    return Probe(build_dir / "tests" / "io" / "probe_transform")


def need_library(voxwarp, name):
    if name not in voxwarp("--version").stdout:
        pytest.skip(f"this build has no {name}")


@pytest.fixture(scope="session")
def hdf5(voxwarp):
    need_library(voxwarp, "HDF5")


@pytest.fixture(scope="session")
def bzip2(voxwarp):
    need_library(voxwarp, "bzip2")


@pytest.fixture(scope="session")
def libpng(voxwarp):
    need_library(voxwarp, "libpng")


@pytest.fixture(scope="session")
def libtiff(voxwarp):
    need_library(voxwarp, "libtiff")


@pytest.fixture
def complaint(voxwarp, tmp_path):
    """The one line of error or, with status 0, of warning that converting a file draws."""

    def convert(path, status=1, to="out.nrrd"):
        (line,) = voxwarp("convert", path, tmp_path / to, status=status).stderr.splitlines()
        assert line.startswith("voxwarp: " if status else "voxwarp: warning: ")
        assert str(path) in line or to in line
        assert (tmp_path / to).exists() == (status == 0)
        return line

    return convert


@pytest.fixture(params=["tfm", "mat", "h5"])
def container(request, tmp_path):
    """The path of a transform file in each of ITK's formats."""
    if request.param == "h5":
        request.getfixturevalue("hdf5")
    return tmp_path / f"transform.{request.param}"
