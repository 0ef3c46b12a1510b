"""interpolate has PyTorch's values, gradients, layouts and errors."""

import functools
import math
import operator

import pytest
import voxwarp as vw
from tensors import (
    BOUNDS,
    F,
    assert_all_within,
    assert_within,
    on_each_device,
    scrambled,
    seeded,
    sizes,
    torch,
    vt,
    with_gradients,
)

LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
COPYING = ["nearest", "nearest-exact"]
# The number of axes, the mode and antialias.
KINDS = [
    *[(ndim, mode, False) for ndim in LINEAR for mode in (*COPYING, "area", LINEAR[ndim])],
    (2, "bicubic", False),
    (2, "bilinear", True),
    (2, "bicubic", True),
]


def both(how):
    return functools.partial(vt.interpolate, **how), functools.partial(F.interpolate, **how)


def is_pytorch_at_odds(shape, how):
    """Whether its own kernels disagree with each other, and so are no oracle."""
    new = F.interpolate(torch.empty(shape), **how).shape
    if how["antialias"]:
        return new[-1] == 1  # on the CPU, all rows then get the first one's weights
    # Some of the kernels for "nearest" pass over a factor that nearly keeps or doubles a length.
    axes = zip(shape[2:], new[2:], how.get("scale_factor", ()), strict=False)
    return how["mode"] == "nearest" and any(m in (n, 2 * n) and m != n * f for n, m, f in axes)


def random_call(rng, ndim, mode, antialias):
    shape = sizes(rng, ndim, 12)
    how = {"mode": mode, "antialias": antialias}
    if mode not in (*COPYING, "area"):
        how["align_corners"] = mode != "lanczos" and rng.choice([None, False, True])
    if rng.random() < 0.5:
        how["size"] = sizes(rng, ndim, 20)
    else:
        factors = [0.25, 0.4, 0.5, 0.73, 1, 1.05, 1.5, 2, 2.05, 3]
        how["scale_factor"] = [rng.choice([f for f in factors if f * n >= 1]) for n in shape]
        how["recompute_scale_factor"] = rng.choice([None, False, True])
    call = (rng.randint(1, 2), rng.randint(1, 5), *shape), how
    return random_call(rng, ndim, mode, antialias) if is_pytorch_at_odds(*call) else call


def with_true_gradient(how, image, weights):
    """PyTorch's result, and the transpose of its forward pass. Its own backward pass is not that
    for the modes that copy, nor where a factor other than 1 leaves a length as it is."""
    _, theirs = both(how)
    if how["mode"] in COPYING:
        picked = theirs(torch.arange(float(image.numel())).view_as(image)).long()
        summed = torch.zeros(image.numel()).double().put(picked, weights.double(), accumulate=True)
        return image.take(picked), summed.view_as(image)
    result, gradient = with_gradients(theirs, image.double(), weights=weights)
    if image.ndim == 4 and any(map(operator.eq, image.shape[2:], result.shape[2:])):
        impulses = torch.eye(image[0, 0].numel()).double().reshape(1, -1, *image.shape[2:])
        gradient = (weights.double().flatten(2) @ theirs(impulses).flatten(2).mT).view_as(image)
    return result, gradient


@on_each_device
@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("dtype", BOUNDS, ids=str)
def test_random_shapes_and_layouts(device, kind, dtype):
    rng = seeded(KINDS.index(kind) + 100 * list(BOUNDS).index(dtype))
    for _ in range(15):
        shape, how = random_call(rng, *kind)
        (ours, theirs), image = both(how), torch.randn(shape).to(dtype)
        weights = torch.randn_like(theirs(image.float())).to(dtype)
        found = with_gradients(ours, scrambled(rng, image.to(device)), weights=weights)
        expected = with_true_gradient(how, image, weights)
        assert found[0].dtype == found[1].dtype == dtype
        assert_all_within(found, expected, BOUNDS[dtype], f"{shape}, {how}")


@on_each_device
def test_antialiasing_to_one_column(device):
    image, how = torch.randn(1, 2, 11, 4), {"mode": "bicubic", "antialias": True}
    expected = F.interpolate(image.mT, (1, 4), **how).mT
    assert_within(vt.interpolate(image.to(device), (4, 1), **how), expected, 1e-5)


@on_each_device
def test_lanczos(device):
    rng = seeded(0)
    if "lanczos" not in F.interpolate.__doc__:
        pytest.skip("not applicable: this PyTorch has no lanczos")
    for _ in range(20):
        shape, how = random_call(rng, 2, "lanczos", True)
        (ours, theirs), image = both(how), torch.randn(shape, dtype=torch.float64)
        weights = torch.randn_like(theirs(image))
        found = with_gradients(ours, image.to(device), weights=weights)
        assert_all_within(found, with_true_gradient(how, image, weights), 1e-11, f"{shape}, {how}")


@on_each_device
@pytest.mark.parametrize("mode", COPYING)
def test_long_axes_pick_pytorchs_voxels(device, mode):
    """At a tie, PyTorch's kernel for channels last rounds as its CUDA kernels do."""
    rng = seeded(1)
    for _ in range(100):
        ours, theirs = both({"size": (1, rng.randint(1, 3000)), "mode": mode})
        line = torch.arange(4.0 * rng.randint(1, 3000)).reshape(1, 1, -1, 4).permute(0, 3, 1, 2)
        assert torch.equal(ours(line.to(device)).cpu(), theirs(line)), (line.shape, ours)


@on_each_device
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_nan_voxel_reaches_the_same_outputs(device, kind):
    ndim, mode, antialias = kind
    image = torch.ones(1, 1, *[8] * ndim)
    image[(0, 0, *[3] * ndim)] = math.nan
    ours, theirs = both({"size": 14, "mode": mode, "antialias": antialias})
    assert_within(ours(image.to(device)), theirs(image), 1e-5)


@on_each_device
@pytest.mark.parametrize("ndim", [1, 3])
@pytest.mark.parametrize(("mode", "antialias"), [("bicubic", False), ("bicubic", True), ("", True)])
def test_what_pytorch_has_only_in_2d(device, ndim, mode, antialias):
    def axis_by_axis(image):
        for axis, length in enumerate(shape, 2):
            rows = image.movedim(axis, -1)
            planes = rows.reshape(1, 1, -1, rows.shape[-1])
            size = planes.shape[2], length
            planes = F.interpolate(planes, size, mode=mode or "bilinear", antialias=antialias)
            image = planes.reshape(*rows.shape[:-1], length).movedim(-1, axis)
        return image

    seeded(2)
    image, shape = torch.randn(2, 2, *[11, 5, 9][:ndim], dtype=torch.float64), [4, 12, 6][:ndim]
    ours, _ = both({"size": shape, "mode": mode or LINEAR[ndim], "antialias": antialias})
    found = with_gradients(ours, image.to(device))
    assert_all_within(found, with_gradients(axis_by_axis, image), 1e-11)


@on_each_device
def test_inter_area_is_the_exact_mean(device):
    seeded(3)
    image = torch.randn(1, 2, 10, 9)
    expected = vw.resize(image[0], (4, 6), interp="area", channel_axis=0)
    assert_within(vt.interpolate(image.to(device), (4, 6), mode="inter-area")[0], expected, 1e-5)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32, torch.int64], ids=str)
def test_integers_are_rounded_and_saturate(device, dtype):
    seeded(4)
    image, limits = 255 * torch.randint(0, 2, (1, 2, 6, 7), dtype=dtype), torch.iinfo(dtype)
    for mode in "nearest", "bilinear", "bicubic", "area":
        found = vt.interpolate(image.to(device), (11, 5), mode=mode)
        exact = F.interpolate(image.double(), (11, 5), mode=mode).clamp(limits.min, limits.max)
        assert found.dtype == dtype
        assert (found.cpu() - exact).abs().max() <= 0.5 + 255e-5


@on_each_device
def test_nearest_copies_large_labels(device):
    labels = torch.tensor([[[2**62 + 1, -(2**53) - 1]]], device=device)
    assert torch.equal(vt.interpolate(labels, scale_factor=2), labels.repeat_interleave(2, 2))


@on_each_device
@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_memory_format_is_kept(device, ndim, channels):
    ours, theirs = both({"scale_factor": 2, "mode": LINEAR[ndim]})
    image = torch.randn(2, channels, *[4] * ndim, device=device)
    last = image.to(memory_format=torch.channels_last if ndim == 2 else torch.channels_last_3d)
    for each in image, last, last[:, :, ::2], image.transpose(2, 3):
        result, gradient = with_gradients(ours, each)
        assert result.stride() == theirs(each).stride()
        assert (gradient.stride(1) == 1) == (result.stride(1) == 1)


@on_each_device
@pytest.mark.parametrize(
    ("shape", "size", "mode"),
    [((0, 2, 3, 3), 5, "bilinear"), ((0, 2, 3), 5, "nearest"), ((1, 2, 3, 3), (0, 2), "area")],
)
def test_empty_tensors(device, shape, size, mode):
    ours, theirs = both({"size": size, "mode": mode})
    result, gradient = with_gradients(ours, torch.ones(shape, device=device))
    assert result.shape == theirs(torch.ones(shape)).shape
    assert torch.equal(gradient.cpu(), torch.zeros(shape))


def test_sizes_of_other_kinds():
    image = torch.randn(1, 1, 3, 3)
    for size in torch.Size([4, 5]), [torch.tensor(4), torch.tensor([5]).numpy()[0]]:
        assert torch.equal(vt.interpolate(image, size), F.interpolate(image, (4, 5)))


@pytest.mark.parametrize(
    ("shape", "how"),
    [
        ((1, 1, 3, 3), {}),
        ((1, 1, 3, 3), {"size": 2, "scale_factor": 2}),
        ((1, 1, 3, 3), {"size": (2, 2, 2)}),
        ((1, 1, 3, 3), {"scale_factor": (2,)}),
        ((1, 1, 3, 3), {"size": (2.0, 2)}),
        ((1, 1, 3, 3), {"size": 2.0}),
        ((1, 1, 3, 3), {"size": 0}),
        ((1, 1, 3, 3), {"size": -1}),
        ((1, 1, 3, 3), {"scale_factor": 0.1}),
        ((1, 1, 3, 3), {"scale_factor": -1}),
        ((1, 1, 3, 3), {"scale_factor": math.nan}),
        ((1, 1, 3, 3), {"size": 2, "recompute_scale_factor": True}),
        ((1, 1, 3, 3), {"size": 2, "align_corners": False}),
        ((1, 1, 3, 3), {"size": 2, "mode": "area", "align_corners": True}),
        ((1, 1, 3, 3), {"size": 2, "antialias": True}),
        ((1, 1, 3, 3), {"size": 2, "mode": "linear"}),
        ((1, 1, 3, 3), {"size": 2, "mode": "trilinear"}),
        ((1, 1, 3), {"size": 2, "mode": "bilinear"}),
        ((1, 1, 3, 3), {"size": 2, "mode": "cubic"}),
        ((3, 3), {"size": 2}),
        ((1, 1, 2, 2, 2, 2), {"size": 2}),
        ((1, 1, 0, 3), {"size": 2}),
        ((1, 0, 3, 3), {"size": 2}),
    ],
    ids=str,
)
def test_errors(shape, how):
    ours, theirs = both(how)
    with pytest.raises((RuntimeError, ValueError, TypeError)) as expected:
        theirs(torch.zeros(shape))
    with pytest.raises(expected.type):
        ours(torch.zeros(shape))
