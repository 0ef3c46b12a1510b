"""What these tests share. They use no fixtures of conftest.py, and so also run without it."""

import contextlib
import importlib
import random

import pytest

torch = pytest.importorskip("torch")
vt = importlib.import_module("voxwarp.torch")
F = torch.nn.functional

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no cuda")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])

# The library's bound on an error, as a share of the largest value, with a half type's rounding.
BOUNDS = {torch.float64: 1e-11, torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}


def seeded(seed):
    torch.manual_seed(seed)
    return random.Random(seed)


def sizes(rng, ndim, most=7):
    return [rng.randint(1, most) for _ in range(ndim)]


def scrambled(rng, tensor):
    """The same values, with the axes in a random order in memory and perhaps with gaps."""
    if rng.random() < 0.4:
        return tensor
    order = rng.sample(range(tensor.ndim), tensor.ndim)
    step = rng.randint(1, 2)
    room = tensor.new_empty([*[tensor.shape[axis] for axis in order], step])[..., 0]
    return room.permute([order.index(axis) for axis in range(tensor.ndim)]).copy_(tensor)


def near_identity(items, ndim, spread=0.2):
    eye = torch.eye(ndim, ndim + 1, dtype=torch.float64)
    return eye + spread * torch.randn(items, ndim, ndim + 1, dtype=torch.float64)


def with_gradients(function, *tensors, weights=None):
    """The result, and the gradients of a weighted sum of it."""
    leaves = [each.detach().requires_grad_() for each in tensors]
    result = function(*leaves)
    if weights is None:
        weights = (torch.arange(result.numel()) * 37 % 17 - 8).reshape(result.shape) / 8
    return result, *torch.autograd.grad(result, leaves, weights.to(result))


def assert_within(found, expected, bound, note=""):
    """The error counts as a share of the largest expected value, or of 1."""
    found, expected = found.detach().cpu().double(), expected.detach().cpu().double()
    largest = max([1.0, *expected[expected.isfinite()].abs().tolist()])
    torch.testing.assert_close(
        found, expected, rtol=0, atol=bound * largest, equal_nan=True, msg=lambda m: f"{note}\n{m}"
    )


def assert_all_within(found, expected, bound, note=""):
    for index, pair in enumerate(zip(found, expected, strict=True)):
        assert_within(*pair, bound, f"result {index} of {note}")


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True, warn_only=True)  # gradcheck itself uses cuBLAS
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
