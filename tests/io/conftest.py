"""Fixtures for the tests of file formats."""

import pytest
from volumes import read_with_voxwarp


@pytest.fixture
def read(voxwarp, tmp_path):
    """Reads a file through the command, with any further flags, into a Volume."""
    return lambda path, *flags: read_with_voxwarp(voxwarp, path, tmp_path, *flags)
