"""scripts/check-layers finds each way of breaking the order of the folders."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.parametrize(
    ("file", "code", "said"),
    [
        ("src/gpu/new.c", '#include "core/error.h"\n/* vw_resample() */', None),
        ("src/core/new.c", '#include "gpu/backend.h"', "src/core/new.c includes src/gpu/backend.h"),
        ("src/core/new.h", '#include "../gpu/backend.h"', "includes src/gpu/backend.h"),
        ("src/gpu/new.c", "void f(void) { vw_resample(); }", "calls vw_resample of src/ops"),
        ("cli/new.c", '#include "core/error.h"', "cli/new.c includes src/core/error.h"),
        ("python/new.c", '#include "../cli/options.h"', "includes cli/options.h"),
        ("cli/new.c", "void g(void) { f(); }", "cli/new.c calls cli/old.c"),
        ("src/extra/new.c", "", "src/extra is missing from the table"),
    ],
)
def test_a_new_file(tmp_path, file, code, said):
    (tmp_path / "cli").mkdir()
    (tmp_path / "cli/options.h").touch()
    (tmp_path / "cli/old.c").write_text("void f(void) { g(); }")
    for folder in "docs", "include", "src/core", "src/gpu", "src/ops":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(code)
    check = subprocess.run(
        [ROOT / "scripts/check-layers", tmp_path], capture_output=True, text=True
    )
    assert check.returncode == (1 if said else 0), check.stderr
    assert not said or said in check.stderr
