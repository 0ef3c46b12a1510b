"""A program outside the project builds against what `cmake --install` gives."""

import os
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "phantom.c"


def output_of(*command, **environment):
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env={**os.environ, **environment})


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", build_dir, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def assert_makes_a_phantom(program, prefix, **environment):
    output_of(program, program.parent / "head.nrrd", **environment)
    assert "int16" in output_of(prefix / "bin" / "voxwarp", "info", program.parent / "head.nrrd")


def test_pkg_config(prefix, tmp_path):
    folder = next(prefix.rglob("voxwarp.pc")).parent
    flags = output_of("pkg-config", "--cflags", "--libs", "voxwarp", PKG_CONFIG_PATH=str(folder))
    output_of("cc", EXAMPLE, "-o", tmp_path / "phantom", *flags.split(), "-lm")
    assert_makes_a_phantom(tmp_path / "phantom", prefix, LD_LIBRARY_PATH=str(folder.parent))


def test_find_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(user C)
        find_package(voxwarp 0.1 REQUIRED)
        add_executable(phantom {EXAMPLE})
        target_link_libraries(phantom voxwarp::io voxwarp::voxwarp voxwarp::sample)""")
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path / "out")
    assert_makes_a_phantom(tmp_path / "out" / "phantom", prefix)


def test_the_header_for_kernels(prefix, build_dir):
    for name in ("include/voxwarp/sample.h", "include/voxwarp/sample_text.h"):
        assert (prefix / name).read_text() == (build_dir / name).read_text()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("man/man1/voxwarp.1", "manual"),
        ("bash-completion/completions/voxwarp.bash", "completion bash"),
        ("zsh/site-functions/_voxwarp", "completion zsh"),
        ("fish/vendor_completions.d/voxwarp.fish", "completion fish"),
    ],
)
def test_the_man_page_and_the_completions(prefix, voxwarp, name, words):
    assert (prefix / "share" / name).read_text() == voxwarp(*words.split()).stdout
