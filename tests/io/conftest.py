"""Fixtures for the tests of file formats."""

import os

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


@pytest.fixture(scope="session")
def hdf5(voxwarp):
    """Skips a test if the build cannot read .h5, unless $VOXWARP_TEST_ALL is set."""
    if "HDF5" not in voxwarp("--version").stdout and not os.environ.get("VOXWARP_TEST_ALL"):
        pytest.skip("this build has no HDF5")


@pytest.fixture(params=["tfm", "mat", "h5"])
def container(request, tmp_path):
    """The path of a transform file in each of ITK's formats."""
    if request.param == "h5":
        request.getfixturevalue("hdf5")
    return tmp_path / f"transform.{request.param}"
