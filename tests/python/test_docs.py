"""The Python examples in the manual run."""

import re
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/drop-ins.md"])
def test_examples(page, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    if any("voxwarp.sitk" in each for each in examples):
        pytest.importorskip("SimpleITK")
    monkeypatch.chdir(tmp_path)
    vw.write("ct.nii.gz", vw.Image(np.ones((10, 20, 20), "i2"), (0.8, 0.8, 2.5), unit="mm"))
    exec("\n".join(examples), {})
