import sys

import pytest
from cluster import client  # noqa: F401


@pytest.fixture(scope="module")
def on_the_cpu():
    """For tests of what Python passes on, since the engine's own tests compare the devices."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXWARP_DEVICE", "cpu")
        yield


@pytest.fixture
def with_python(build_dir):
    """What the package's entry point sets up."""
    return {"VOXWARP_PYTHON": sys.executable, "PYTHONPATH": str(build_dir / "python")}
