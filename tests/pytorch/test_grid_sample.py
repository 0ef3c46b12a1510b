"""grid_sample has PyTorch's values, gradients and errors."""

import functools
import itertools
import math

import pytest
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

MODES = ["bilinear", "nearest", "bicubic"]
PADDINGS = ["zeros", "border", "reflection"]
SETTINGS = [
    {"mode": mode, "padding_mode": padding, "align_corners": corners}
    for mode, padding, corners in itertools.product(MODES, PADDINGS, [False, True])
]
each_setting = pytest.mark.parametrize(
    "how", SETTINGS, ids=lambda h: "-".join(map(str, h.values()))
)


def ranks(how):
    """Those that PyTorch has too."""
    return [2] if how["mode"] == "bicubic" else [2, 3]


def both(how):
    return functools.partial(vt.grid_sample, **how), functools.partial(F.grid_sample, **how)


@on_each_device
@each_setting
@pytest.mark.parametrize("dtype", BOUNDS, ids=str)
def test_random_shapes_and_layouts(device, how, dtype):
    rng, (ours, theirs) = seeded(SETTINGS.index(how)), both(how)
    for ndim in ranks(how) * 3:
        items = rng.randint(1, 3)
        image = torch.randn(items, rng.randint(1, 5), *sizes(rng, ndim)).to(dtype)
        grid = (rng.choice([0.6, 3]) * torch.randn(items, *sizes(rng, ndim), ndim)).to(dtype)
        found = with_gradients(ours, *[scrambled(rng, each.to(device)) for each in (image, grid)])
        expected = with_gradients(theirs, image.double(), grid.double())
        assert [each.dtype for each in found] == [dtype] * 3
        assert found[0].is_contiguous()
        assert_all_within(found, expected, BOUNDS[dtype], f"{image.shape} at {grid.shape}")


@on_each_device
@each_setting
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_kinks_and_ties(device, how, dtype):
    """Every position is exactly a whole or a half index, out to twice the image's size."""
    (ours, theirs), _ = both(how), seeded(0)
    for ndim in ranks(how):
        image = torch.randn(2, 2, *[5 if how["align_corners"] else 4] * ndim, dtype=dtype)
        grid = torch.randint(-16, 17, (2, *[9] * ndim, ndim)).to(dtype) / 4
        found = with_gradients(ours, image.to(device), grid.to(device))
        assert_all_within(found, with_gradients(theirs, image, grid), BOUNDS[dtype], f"{ndim}D")


@on_each_device
@pytest.mark.parametrize("corners", [False, True])
def test_nearest_rounds_near_ties_as_pytorch_does(device, corners):
    ours, theirs = both({"mode": "nearest", "align_corners": corners})
    image = torch.arange(1.0, 1 + 7 * 11 * 13, device=device).reshape(1, 1, 7, 11, 13)
    size = (1, 1, 13, 21, 25) if corners else (1, 1, 21, 22, 26)
    grid = F.affine_grid(torch.eye(3, 4, device=device)[None], size, align_corners=True)
    assert torch.equal(ours(image, grid), theirs(image, grid))


@on_each_device
@each_setting
def test_a_nan_voxel_spreads_as_far(device, how):
    (ours, theirs), _ = both(how), seeded(1)
    for ndim in ranks(how):
        image = torch.randn(1, 1, *[9 if how["align_corners"] else 8] * ndim)
        image[(0, 0, *[2] * ndim)] = math.nan
        grid = torch.randint(-6, 5, (1, *[12] * ndim, ndim)) / 8
        expected = theirs(image, grid)
        assert expected.isnan().any()
        assert_within(ours(image.to(device), grid.to(device)), expected, 1e-5)


@on_each_device
@each_setting
def test_positions_that_are_not_finite_give_0_and_no_gradient(device, how):
    ours, _ = both(how)
    image = torch.ones(1, 2, 3, 4, 5, device=device).cumsum(4)
    wild = [math.nan, math.inf, -math.inf]
    grid = torch.tensor(
        [[bad, 0.1, 0.2][i:] + [bad, 0.1, 0.2][:i] for bad in wild for i in range(3)]
    )
    for each in with_gradients(ours, image, grid.reshape(1, 1, 3, 3, 3).to(device)):
        assert torch.equal(each, torch.zeros_like(each))


@on_each_device
@each_setting
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_huge_positions_stay_in_the_image(device, how, dtype):
    ours, _ = both(how)
    far = torch.tensor([1e5, 3e9, 1e19, 1e30], dtype=dtype, device=device)
    grid = torch.cartesian_prod(*[torch.cat([far, -far])] * 2).reshape(1, 8, 8, 2)
    values, *gradients = with_gradients(ours, far.new_full((1, 1, 3, 4), 2), grid)
    assert_within(values, torch.full_like(values, 0 if how["padding_mode"] == "zeros" else 2), 1e-5)
    assert all(each.isfinite().all() for each in gradients)


@on_each_device
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("corners", [False, True])
def test_bicubic_in_3d_is_the_product_of_pytorchs_kernels(device, padding, corners):
    ours, theirs = both({"mode": "bicubic", "padding_mode": padding, "align_corners": corners})
    seeded(2)
    plane, line = torch.randn(1, 1, 5, 6).double(), torch.randn(1, 1, 4, 1).double()
    points = torch.randn(1, 1, 50, 3).double()
    along_z = torch.stack([torch.zeros(1, 1, 50).double(), points[..., 2]], -1)
    expected = theirs(plane, points[..., :2]) * theirs(line, along_z)
    volume = line[..., None] * plane[:, :, None]
    assert_within(ours(volume.to(device), points[None].to(device))[0], expected, 1e-11)


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_half_image_takes_a_float32_grid(device, dtype):
    (ours, theirs), _ = both({"align_corners": False}), seeded(3)
    image, grid = torch.randn(1, 2, 3, 500).to(dtype), torch.rand(1, 9, 9, 2)
    found = with_gradients(ours, image.to(device), grid.to(device))
    assert [each.dtype for each in found] == [dtype, dtype, torch.float32]
    assert_all_within(found, with_gradients(theirs, image.float(), grid), BOUNDS[dtype])


@on_each_device
@pytest.mark.parametrize(
    ("image", "grid"),
    [
        ((0, 2, 3, 3), (0, 4, 4, 2)),
        ((2, 0, 3, 3), (2, 4, 4, 2)),
        ((2, 2, 3, 3, 3), (2, 4, 0, 4, 3)),
    ],
)
def test_empty_tensors(device, image, grid):
    ours, theirs = both({"align_corners": True})
    found = with_gradients(ours, torch.ones(image, device=device), torch.ones(grid, device=device))
    assert_all_within(found, with_gradients(theirs, torch.ones(image), torch.ones(grid)), 0)


def test_a_grid_that_is_expanded_over_the_batch():
    (ours, theirs), _ = both({"align_corners": True}), seeded(4)
    tensors = torch.randn(3, 2, 5, 6), torch.randn(1, 4, 4, 2)
    found, expected = (
        with_gradients(lambda x, g, f=f: f(x, g.expand(3, -1, -1, -1)), *tensors)
        for f in (ours, theirs)
    )
    assert_all_within(found, expected, 1e-5)


z = torch.zeros


@pytest.mark.parametrize(
    ("image", "grid", "how", "words"),
    [
        (z(1, 1, 3), z(1, 3, 1), {}, "same number of dimensions"),
        (z(1, 1, 3, 3), z(1, 3, 2), {}, "same number of dimensions"),
        (z(1, 1, 3, 3), z(2, 3, 3, 2), {}, "same batch size"),
        (z(2, 1, 3, 3), z(1, 3, 3, 2), {}, "same batch size"),
        (z(1, 1, 3, 3), z(1, 3, 3, 3), {}, "size 2 in last dimension"),
        (z(1, 1, 3, 0, 3), z(1, 3, 3, 3, 3), {}, "non-empty spatial dimensions"),
        (z(1, 1, 3, 3), z(1, 3, 3, 2).double(), {}, None),
        (z(1, 1, 3, 3).double(), z(1, 3, 3, 2), {}, None),
        (z(1, 1, 3, 3), z(1, 3, 3, 2).half(), {}, None),
        (z(1, 1, 3, 3).int(), z(1, 3, 3, 2).int(), {}, "not implemented for"),
        (z(1, 1, 3, 3), z(1, 3, 3, 2, device="meta"), {}, "device"),
        (z(1, 1, 3, 3), z(1, 3, 3, 2), {"mode": "trilinear"}, "expected mode to be"),
        (z(1, 1, 3, 3), z(1, 3, 3, 2), {"padding_mode": "wrap"}, "expected padding_mode to be"),
        (z(1, 1, 3, 3), z(1, 3, 3, 2).numpy(), {}, "must be Tensor"),
    ],
)
def test_errors(image, grid, how, words):
    ours, theirs = both({"align_corners": False, **how})
    with pytest.raises((RuntimeError, ValueError, TypeError), match=words) as expected:
        theirs(image, grid)
    with pytest.raises(expected.type, match=words):
        ours(image, grid)


def test_align_corners_is_false_by_default_with_a_warning():
    image, grid = torch.randn(1, 1, 3, 3), torch.randn(1, 3, 3, 2)
    with pytest.warns(UserWarning, match="align_corners=False") as caught:
        found = vt.grid_sample(image, grid)
    assert caught[0].filename == __file__
    assert torch.equal(found, vt.grid_sample(image, grid, align_corners=False))
