"""<voxwarp/sample.h> as users' own compilers meet it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE, LIBRARY = "#include <voxwarp/sample.h>\n", "#include <voxwarp/voxwarp.h>\n"
PROGRAM = """
int main(void)
{
    const float values[] = {2, 4};
    const vw_voxels voxels = vw_voxels_packed(values, sizeof(float), 2, 1, 1, VW_WRAP);
    return vw_sample_1d(&voxels, VW_LINEAR, -0.25f) != 2.5f;
}
"""
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


def output_of(*command, source=None):
    return subprocess.check_output([str(word) for word in command], input=source, text=True)


@pytest.mark.parametrize("language", ["cc -xc -std=c17", "c++ -xc++ -std=c++11"])
@pytest.mark.parametrize(
    "includes", [[SAMPLE], [SAMPLE, LIBRARY], [LIBRARY, SAMPLE]], ids=["alone", "first", "last"]
)
def test_it_needs_no_library_and_goes_with_its_header(build_dir, tmp_path, language, includes):
    compiler = language.split()
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is not installed")
    folders = [f"-I{build_dir}/include", *([f"-I{ROOT}/include"] if LIBRARY in includes else [])]
    source = "".join(includes) + PROGRAM
    output_of(*compiler, *STRICT, *folders, "-", "-lm", "-o", tmp_path / "user", source=source)
    output_of(tmp_path / "user")


def test_every_name_has_the_prefix(build_dir):
    text = (build_dir / "include" / "voxwarp" / "sample.h").read_text()
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    macros = re.findall(r"^#define (\w+)", code, flags=re.MULTILINE)
    functions = re.findall(r"^VW_\w*FN\s+\w+\s+(\w+)\(", code, flags=re.MULTILINE)
    types = re.findall(r"^(?:}|typedef [\w ]+) (\w+);", code, flags=re.MULTILINE)
    assert "vw_voxels" in types
    assert not [n for n in macros + functions + types if not re.match("vw_|VW_|VOXWARP_", n)]

    forms = ["", "rgba_", "rgba8_", "masked_", "texture_", "texture_rgba_"]
    public = {f"vw_sample_{form}{ndim}d" for form in forms for ndim in (1, 2, 3)}
    assert {name for name in functions if "_impl_" not in name} == {"vw_voxels_packed", *public}
    assert "#pragma" not in code


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_the_cuda_example(build_dir, voxwarp, tmp_path):
    """Without a card it is only compiled."""
    example = ROOT / "examples" / "kernels" / "spiral.cu"
    nvcc = ["nvcc", "-Werror=all-warnings", f"-I{build_dir}/include", f"-I{ROOT}/include", example]
    if '"cuda' not in voxwarp("devices", "--json").stdout:
        output_of(*nvcc, "-c", "-arch=compute_75", "-o", tmp_path / "spiral.o")
        return
    library = [f"-L{build_dir}/lib", "-lvoxwarp", f"-Xlinker=-rpath={build_dir}/lib"]
    output_of(*nvcc, *library, "-arch=native", "-o", tmp_path / "spiral")
    assert output_of(tmp_path / "spiral").count(", ok") == 2
