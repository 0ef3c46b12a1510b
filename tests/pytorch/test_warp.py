"""warp has the values of vw.affine and vw.sample, and splat is its transpose."""

import math

import numpy as np
import pytest
import voxwarp as vw
from tensors import (
    BOUNDS,
    F,
    assert_all_within,
    assert_within,
    deterministic,
    near_identity,
    needs_cuda,
    on_each_device,
    scrambled,
    seeded,
    sizes,
    torch,
    vt,
    with_gradients,
)
from voxwarp._core._names import INTERPS

BOUNDARIES = ["fill", "clamp", "mirror", "reflect", "wrap", "constant"]
VOTES = ["label", "label-gaussian"]
BLENDS = [name for name in INTERPS if name not in VOTES]


def indices(shape):
    axes = [torch.arange(length, dtype=torch.float64) for length in shape]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))


def sampled(image, matrix, field, **how):
    """What vw.sample finds at the positions of a matrix and a field of the output's size."""
    moved = (indices(field.shape[2:]) + field).movedim(1, -1)
    results = []
    for item, rows, points in zip(image, matrix.double(), moved, strict=True):
        points = points @ rows[:, :-1].T + rows[:, -1]
        results.append(vw.sample(item, points, channel_axis=0, device="cpu", **how))
    return torch.stack(results)


def random_image(rng, ndim, interp):
    shape = 2, rng.randint(1, 3), *sizes(rng, ndim, 9)
    return torch.randint(0, 4, shape).double() if interp in VOTES else torch.randn(shape).double()


@on_each_device
@pytest.mark.parametrize("interp", INTERPS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_every_interpolator_and_boundary(device, interp, dtype):
    rng = seeded(INTERPS[interp])
    bound = 1e-4 if dtype == torch.float32 and interp in ("bspline4", "bspline5") else BOUNDS[dtype]
    for boundary in BOUNDARIES:
        ndim = rng.randint(1, 3)
        how = {"interp": interp, "boundary": boundary, "fill": 2}
        image, shape = random_image(rng, ndim, interp).to(dtype), sizes(rng, ndim)
        matrix, field = near_identity(2, ndim).to(dtype), torch.randn(2, ndim, *shape).to(dtype)
        there = [scrambled(rng, each.to(device)) for each in (image, matrix, field)]
        note = f"{image.shape} to {shape}, {how}"
        expected = sampled(image.double(), matrix, field, **how)
        assert_within(vt.warp(*there, **how), expected, bound, note)
        if interp != "area":  # which vw.affine widens by the matrix
            by_item = [
                vw.affine(item, rows, shape=shape, channel_axis=0, device="cpu", **how)
                for item, rows in zip(image.double(), matrix, strict=True)
            ]
            assert_within(
                vt.warp(*there[:2], shape=shape, **how), torch.stack(by_item), bound, note
            )


@on_each_device
@pytest.mark.parametrize(
    "how",
    [
        {"interp": ["nearest", "cubic"], "boundary": ("wrap", "fill")},
        {"interp": "cubic", "no_prefilter": True},
        {"interp": "keys", "kernel_a": -0.5},
        {"interp": "lanczos", "kernel_radius": 2},
        {"interp": "gaussian", "kernel_sigma": [0.6, 1.1], "kernel_alpha": 3},
        {"fill": math.nan},
    ],
    ids=str,
)
def test_options(device, how):
    seeded(0)
    tensors = (
        torch.randn(2, 2, 8, 9).double(),
        near_identity(2, 2),
        torch.randn(2, 2, 5, 6).double(),
    )
    found = vt.warp(*[each.to(device) for each in tensors], **how)
    assert_within(found, sampled(*tensors, **how), 1e-11)


@on_each_device
@pytest.mark.parametrize("interp", BLENDS)
def test_splat_is_the_transpose(device, interp):
    rng = seeded(INTERPS[interp])
    for boundary in BOUNDARIES:
        ndim = rng.randint(1, 3)
        image, shape = random_image(rng, ndim, interp).to(device), sizes(rng, ndim)
        field = torch.randn(1, ndim, *sizes(rng, ndim), dtype=torch.float64, device=device)
        mapping = near_identity(2, ndim).to(device), field
        how = {"interp": interp, "boundary": boundary}
        how["field_interp"] = rng.choice(["linear", "bspline3"])
        warped = vt.warp(image, *mapping, shape, **how)
        values = torch.randn_like(warped)
        spread = vt.splat(values, *mapping, image.shape[2:], fill=5, **how)
        assert_within((spread * image).sum(), (warped * values).sum(), 1e-11, f"{ndim}D, {how}")


@on_each_device
@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("field_interp", ["linear", "bspline3"])
def test_a_coarse_field_spans_the_output(device, ndim, field_interp):
    seeded(ndim)
    image, shape = torch.randn(1, 1, *[8] * ndim).double(), [7, 9, 6][:ndim]
    coarse = torch.randn(1, ndim, *[3, 4, 2][:ndim]).double()
    how = {"no_prefilter": True} if field_interp == "bspline3" else {}
    fine = vw.resize(
        coarse[0], shape, "centers", interp=field_interp, boundary="mirror", channel_axis=0, **how
    )
    found = vt.warp(image.to(device), None, coarse.to(device), shape, field_interp=field_interp)
    assert_within(found, vt.warp(image, field=fine[None]), 1e-11)


@on_each_device
@pytest.mark.parametrize("dtype", BOUNDS, ids=str)
def test_gradients_are_those_of_a_grid_that_pytorch_builds(device, dtype):
    def with_pytorch(image, matrix, field):
        points = torch.einsum("nij,n...j->n...i", matrix[..., :3], (base + field).movedim(1, -1))
        points = points + matrix[:, None, None, None, :, 3]
        grid = 2 * points / (torch.tensor(image.shape[2:]) - 1) - 1
        return F.grid_sample(image, grid.flip(-1), align_corners=True)

    seeded(5)
    base, of_positions = indices((5, 6, 7)), torch.promote_types(dtype, torch.float32)
    image, matrix, field = (
        torch.randn(2, 3, 6, 5, 8),
        near_identity(2, 3),
        torch.randn(2, *base.shape),
    )
    tensors = image.to(dtype), matrix.to(of_positions), field.to(of_positions)
    found = with_gradients(
        lambda *each: vt.warp(*each, boundary="constant"), *[each.to(device) for each in tensors]
    )
    assert [each.dtype for each in found] == [dtype, dtype, of_positions, of_positions]
    expected = with_gradients(with_pytorch, *[each.double() for each in tensors])
    assert_all_within(found, expected, BOUNDS[dtype])


@on_each_device
def test_defaults_and_a_singular_matrix(device):
    image = torch.arange(12.0, device=device).reshape(1, 1, 3, 4)
    assert torch.equal(vt.warp(image), image)
    assert torch.equal(vt.warp(image, shape=(2, 5), fill=-1), F.pad(image, (0, 1, 0, -1), value=-1))
    assert torch.equal(vt.splat(image, shape=4), F.pad(image, (0, 0, 0, 1)))
    one_row = torch.tensor([[[0, 0, 2], [0, 1, 0]]], device=device)
    assert torch.equal(vt.warp(image, one_row), image[:, :, 2:].expand(1, 1, 3, 4))


@on_each_device
def test_the_images_type_sets_the_precision(device):
    seeded(6)
    image, matrix = torch.randn(2, 1, 9, 9, device=device), near_identity(2, 2).to(device)
    result, _, by_matrix = with_gradients(vt.warp, image, matrix)
    assert torch.equal(result, vt.warp(image, matrix.float()))
    assert by_matrix.dtype == torch.float64
    exact = vt.warp(image.double(), matrix)
    assert_within(vt.warp(image, matrix, precision="double"), exact, 2**-24)


@on_each_device
@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float32]
)
def test_labels_keep_their_type_and_have_no_gradient(device, dtype):
    seeded(7)
    labels, matrix = torch.randint(0, 3, (2, 1, 9, 9)).to(dtype), near_identity(2, 2).float()
    field = torch.randn(2, 2, 9, 9)
    there = labels.to(device), matrix.to(device), field.to(device).clone().requires_grad_()
    found = vt.warp(*there, interp="label")
    assert found.dtype == dtype and not found.requires_grad
    assert torch.equal(found.cpu(), sampled(labels, matrix, field, interp="label"))


@on_each_device
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic", "lanczos"])
def test_wild_positions(device, boundary, interp):
    def warp(image, field):
        return vt.warp(image, None, field, interp=interp, boundary=boundary, fill=7)

    image = torch.full((1, 1, 5), 7.0, device=device)
    huge = torch.tensor([[[1e6, -3e9, 3e9, 1e19, -3e38]]], device=device)
    values, *gradients = with_gradients(warp, image, huge)
    assert_within(values, image, 1e-5)
    assert all(each.isfinite().all() for each in gradients)
    lost = torch.tensor([[[math.nan, math.inf, -math.inf]]], device=device)
    values, *gradients = with_gradients(warp, image.cumsum(2), lost)
    assert values.eq(7).all() and all(each.eq(0).all() for each in gradients)


@on_each_device
@pytest.mark.parametrize("bad", [math.inf, math.nan])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_an_overflow_in_a_gradient_arrives(device, bad, dtype):
    seeded(8)
    image, weights = torch.randn(1, 2, 8, 8, 8).to(device, dtype), torch.ones(1, 2, 8, 8, 8)
    mapping = near_identity(1, 3, 0.01).float().to(device), torch.rand(1, 3, 8, 8, 8).to(device)
    weights[0, 1, 4, 4, 4] = bad

    def check():
        _, *gradients = with_gradients(vt.warp, image, *mapping, weights=weights)
        _, resized = with_gradients(
            lambda x: vt.interpolate(x, 8, mode="trilinear"), image[..., :5], weights=weights
        )
        assert not any(each.isfinite().all() for each in (*gradients, resized))

    check()
    with deterministic():
        check()


@on_each_device
def test_the_backward_pass_can_be_repeated_bit_for_bit(device):
    seeded(9)
    image, field = torch.randn(2, 2, 24, 24, 24), 3 * torch.randn(2, 3, 24, 24, 24)
    tensors = [each.to(device) for each in (image, near_identity(2, 3).float(), field)]
    usual, threads = with_gradients(vt.warp, *tensors), torch.get_num_threads()
    runs = []
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            with deterministic():
                runs.append(with_gradients(vt.warp, *tensors))
    finally:
        torch.set_num_threads(threads)
    assert all(map(torch.equal, *runs))
    assert_all_within(runs[0], usual, 1e-5)


@on_each_device
@pytest.mark.parametrize("function", [vt.warp, vt.splat])
def test_an_empty_batch(device, function):
    shapes = (0, 2, 4, 4), (1, 2, 3), (0, 2, 4, 4)
    result, *gradients = with_gradients(function, *[torch.ones(s, device=device) for s in shapes])
    assert result.shape == shapes[0]
    assert_all_within(gradients, map(torch.zeros, shapes), 0)


@on_each_device
def test_one_matrix_serves_all_items(device):
    seeded(10)
    matrix, tensors = near_identity(1, 3), (torch.randn(2, 1, 5, 6, 7), torch.randn(2, 3, 4, 4, 4))
    expected = with_gradients(lambda x, f: vt.warp(x, matrix.repeat(2, 1, 1), f), *tensors)
    found = with_gradients(lambda x, f: vt.warp(x, matrix, f), *[t.to(device) for t in tensors])
    assert_all_within(found, expected, 1e-5)


@needs_cuda
@pytest.mark.parametrize("items", [1, 2])
def test_a_matrix_on_the_host(items):
    seeded(11)
    image, matrix = torch.randn(2, 1, 5, 6, 7), near_identity(items, 3)
    expected = with_gradients(vt.warp, image, matrix)
    assert_all_within(with_gradients(vt.warp, image.cuda(), matrix), expected, 1e-5)
    constant = with_gradients(lambda x: vt.warp(x, matrix), image.cuda())
    assert_all_within(constant, expected[:2], 1e-5)
    with pytest.raises(RuntimeError, match="same device"):
        vt.warp(image.cuda(), field=torch.zeros(2, 3, 5, 6, 7))
    with pytest.raises(RuntimeError, match="same device"):
        vt.warp(image, matrix.cuda())


z = torch.zeros


@pytest.mark.parametrize("function", [vt.warp, vt.splat])
@pytest.mark.parametrize(
    ("how", "error", "words"),
    [
        ({"image": z(4, 4)}, ValueError, "1 to 3 spatial axes"),
        ({"image": np.zeros((1, 1, 4))}, TypeError, "must be a tensor"),
        ({"image": z(2, 1, 4, 4, dtype=torch.complex64)}, TypeError, "complex64"),
        ({"image": z(2, 1, 4, 4).to_sparse()}, NotImplementedError, "Sparse"),
        ({"matrix": z(2, 3)}, ValueError, r"matrix has the shape \(2, 3\).* \(2 or 1, 2, 3\)"),
        ({"matrix": z(2, 3, 3)}, ValueError, "matrix has the shape"),
        ({"matrix": z(3, 2, 3)}, ValueError, "matrix has the shape"),
        ({"matrix": np.eye(2, 3)}, TypeError, "matrix must be a tensor"),
        ({"field": z(2, 4, 4, 2)}, ValueError, "field has the shape"),
        ({"field": z(3, 2, 4, 4)}, ValueError, "field has the shape"),
        ({"field": z(2, 2, 4)}, ValueError, "field has the shape"),
        ({"field": z(2, 2, 0, 4), "shape": 4}, ValueError, "field"),
        ({"field": z(2, 2, 4, 4, device="meta")}, RuntimeError, "same device"),
        ({"shape": (4, 4, 4)}, ValueError, "shape has 3 values"),
        ({"shape": (4, -1)}, ValueError, "shape must be at least 0"),
        ({"shape": 4.0}, TypeError, "shape must be an integer"),
        ({"interp": "bilinear"}, ValueError, "did you mean 'linear'"),
        ({"interp": [1, 1]}, TypeError, "interp must be a name"),
        ({"boundary": "zeros"}, ValueError, "boundary='zeros' is unknown"),
        ({"field_interp": "cubic"}, ValueError, "field_interp='cubic' is unknown"),
        ({"fill": "min"}, TypeError, "fill must be a number"),
        ({"fill": z((), requires_grad=True)}, ValueError, "would reach fill"),
        ({"kernel_a": -0.5}, ValueError, "kernel_a"),
        ({"interp": "lanczos", "kernel_radius": 40}, ValueError, "at most 32"),
        ({"nodata": 0}, TypeError, "unexpected keyword argument 'nodata'"),
    ],
)
def test_mistakes(function, how, error, words):
    how = dict(how)
    with pytest.raises(error, match=words):
        function(how.pop("image", z(2, 1, 4, 4)), **how)


def test_what_cannot_be_sampled_or_spread():
    with pytest.raises(ValueError, match="empty"):
        vt.warp(z(1, 1, 0, 4), shape=4)
    with pytest.raises(TypeError, match="must hold floats"):
        vt.splat(z(1, 1, 4).int())
    with pytest.raises(ValueError, match="vote"):
        vt.splat(z(1, 1, 4), interp="label")
