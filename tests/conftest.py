"""Fixtures that every test folder shares."""

import os
import re
import shlex
import struct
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

# Under $VOXWARP_TEST_ALL a test that skips fails instead, unless its reason matches one of these.
# They name what `.ci/run` cannot install, so a missing oracle or library is never among them.
EXCUSES = [
    "not applicable: ",
    "this machine has no (cuda|avx2|avx512|neon|opencl GPU)",
    "this (system|disk) ",
    "nvcc is not installed",
    "could not import 'cupy'",
    "set VOXWARP_CORPUS",
]


def forbid_skip(report):
    if report.skipped and os.environ.get("VOXWARP_TEST_ALL") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not re.match("|".join(EXCUSES), reason):
            report.outcome, report.longrepr = "failed", f"VOXWARP_TEST_ALL is set, but {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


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


@pytest.fixture
def traced(build_dir, tmp_path_factory):
    """Starts the command under strace with the given options. Returns the process and its log."""
    folder = tmp_path_factory.mktemp("traces")
    if subprocess.run(["strace", "-o", os.devnull, "true"], check=False).returncode:
        pytest.skip("this system does not let strace trace")

    def run(options, words, env=None):
        log = folder / str(len(os.listdir(folder)))
        log.touch()
        tracer = ["strace", "-fy", "-o", log, *options.split()]
        command = [*tracer, build_dir / "bin" / "voxwarp", *words.split()]
        # LeakSanitizer needs ptrace for itself.
        env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"} | (env or {})
        return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True), log

    return run


@pytest.fixture
def over_bind_mount(build_dir):
    """Runs the command in a namespace of its own, where `path` is a mount point."""

    def run(path, words, env=None):
        script = f'mount --bind {path} {path} && echo mounted && exec "$0" {words}'
        process = subprocess.run(
            [
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                script,
                build_dir / "bin/voxwarp",
            ],
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if "mounted" not in process.stdout:
            pytest.skip("this system gives users no mount namespace")
        return process

    return run


@pytest.fixture
def set_acl():
    """Lets user 4242 read a file, and its own group and all others nothing. Returns the ACL."""

    def run(path, kind="access"):
        owner, user, group, mask, others, nobody = 1, 2, 4, 16, 32, 2**32 - 1
        entries = [(owner, 7, nobody), (user, 5, 4242), (group, 0, nobody), (mask, 5, nobody)]
        acl = struct.pack("<I", 2)
        acl += b"".join(struct.pack("<HHI", *each) for each in [*entries, (others, 0, nobody)])
        try:
            os.setxattr(path, f"system.posix_acl_{kind}", acl)
            os.setxattr(path, "user.study", b"42")
        except OSError:
            pytest.skip("this disk has no ACLs or no extended attributes")
        return acl

    return run


@pytest.fixture(scope="session")
def corpus():
    """The folder of public scans that $VOXWARP_CORPUS names."""
    folder = os.environ.get("VOXWARP_CORPUS")
    if not folder:
        pytest.skip("set VOXWARP_CORPUS to a folder of test scans")
    return Path(folder).resolve()
