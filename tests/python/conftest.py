import pytest
from cluster import client  # noqa: F401


@pytest.fixture(scope="module")
def on_the_cpu():
    """For tests of what Python passes on, since the engine's own tests compare the devices."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXWARP_DEVICE", "cpu")
        yield
