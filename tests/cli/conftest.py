"""Fixtures for the tests of the command."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from registration import write_study
from scans import Scan


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, so that file names can be bare."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scan():
    """Noise of 6 x 5 x 4 thick voxels, saved as in.nrrd."""
    voxels = np.random.default_rng(1).uniform(1, 100, (4, 5, 6)).astype("float32")
    return Scan(voxels, spacing=(1, 2, 3), origin=(10, 20, 30)).save("in.nrrd")


@pytest.fixture(scope="session")
def study_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder)
    return folder


@pytest.fixture
def study(study_folder):
    """The files of `write_study`, in the test's folder."""
    shutil.copytree(study_folder, ".", dirs_exist_ok=True)


@pytest.fixture
def resample(voxwarp):
    """Resamples a Scan or an array with the given flags. Expects no warning."""

    def run(source, flags=""):
        (source if isinstance(source, Scan) else Scan(source)).save("in.nrrd")
        assert voxwarp("resample", "in.nrrd", "out.nrrd", *flags.split()).stderr == ""
        return Scan.load("out.nrrd")

    return run


@pytest.fixture
def command(voxwarp):
    """Runs a command line whose words are parted by spaces."""
    return lambda line: voxwarp(*line.split())


@pytest.fixture
def info(voxwarp):
    """What `info --json` says."""
    return lambda *words: json.loads(voxwarp("info", *words, "--json").stdout)


@pytest.fixture
def refusal(voxwarp):
    """Runs a command that must fail with one line and touch no file. Returns that line."""

    def files():
        return {name: Path(name).read_bytes() for name in os.listdir() if Path(name).is_file()}

    def run(words, status, **keywords):
        before = files()
        process = voxwarp(*words.split(), status=status, timeout=60, **keywords)
        assert not process.stdout
        assert process.stderr.startswith("voxwarp: ")
        assert process.stderr.count("\n") == 1, process.stderr
        assert files() == before
        return process.stderr

    return run
