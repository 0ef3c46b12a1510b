"""Fixtures that every test folder shares."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("VOXWARP_BUILD") or ROOT / "build").resolve()

sys.path.insert(0, str(BUILD / "python"))

# The tests keep out of the user's kernel cache. Each kernel runs once or twice, so PoCL is asked to
# compile it quickly rather than well.
os.environ.setdefault("VOXWARP_CACHE", str(BUILD / "kernel-cache"))
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
os.environ.setdefault("POCL_WORK_GROUP_METHOD", "loops")
# Small files go in tiles only under a cap that is smaller than the program itself.
os.environ["VOXWARP_CAP"] = "buffers"


@pytest.fixture(scope="session")
def build_dir():
    """The CMake build folder: $VOXWARP_BUILD, or `build` in the repository."""
    return BUILD


@pytest.fixture(scope="session")
def voxwarp(build_dir):
    """Runs the command, checks its exit status, and returns the process with its output as text.

    `env` adds to the environment. Other keywords go to `subprocess.run`.
    """

    def run(*arguments, status=0, env=None, **keywords):
        command = [str(word) for word in (build_dir / "bin" / "voxwarp", *arguments)]
        keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **keywords}
        process = subprocess.run(
            command,
            check=False,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
            **keywords,
        )
        assert process.returncode == status, f"{' '.join(command)}\n{process.stderr}"
        return process

    return run


@pytest.fixture(scope="session")
def start(build_dir):
    """Starts the command and returns its process. Other keywords go to `subprocess.Popen`.

    `signals` is an option of env(1): under nohup or a shell's &, some would stay ignored.
    """

    def run(words, signals="--default-signal", **keywords):
        command = ["env", signals, build_dir / "bin" / "voxwarp", *shlex.split(words)]
        return subprocess.Popen(command, **keywords)

    return run


@pytest.fixture(scope="session")
def corpus():
    """The folder of public scans that $VOXWARP_CORPUS names."""
    folder = os.environ.get("VOXWARP_CORPUS")
    if not folder:
        pytest.skip("set VOXWARP_CORPUS to a folder of test scans")
    return Path(folder).resolve()
