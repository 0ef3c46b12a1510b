"""Each fuzz target passes its seeds, and every input that once made it fail."""

import subprocess
from pathlib import Path

import pytest
from seeds import TARGETS, write_seeds


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_replay(build_dir, tmp_path, target):
    program = build_dir / "tests" / "fuzz" / f"fuzz_{target.__name__}"
    if not program.exists():
        pytest.skip("this build lacks the parser")
    write_seeds(target, tmp_path)
    seeds = list(tmp_path.iterdir())
    assert seeds
    findings = Path(__file__).resolve().parent.glob(f"findings/{target.__name__}/*")
    process = subprocess.run(
        [program, *seeds, *findings], capture_output=True, text=True, errors="replace", timeout=300
    )
    assert process.returncode == 0, process.stderr[-4000:]
