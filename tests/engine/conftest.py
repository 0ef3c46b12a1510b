"""Fixtures for the tests of the engine."""

import pytest
import voxwarp as vw

SIMD_PATHS = ("scalar", "avx2", "avx512", "neon")
OPENCL = pytest.param("opencl", marks=pytest.mark.slow)  # PoCL takes seconds to compile a kernel


@pytest.fixture(params=["reference", *SIMD_PATHS, "cuda", OPENCL])
def device(request, monkeypatch):
    """Each back end and SIMD path that this machine has, by the name that `device=` takes."""
    name = request.param
    if name in SIMD_PATHS:
        monkeypatch.setenv("VOXWARP_SIMD", name)
        name = "cpu"
    usable = {each.id.partition(":")[0] for each in vw.devices()}
    if name not in {"reference", *usable}:
        pytest.skip(f"this machine has no {request.param}")
    return name


@pytest.fixture
def fast_device(device):
    if device == "reference":
        pytest.skip("not applicable: this is a test of the fast paths")
    return device
