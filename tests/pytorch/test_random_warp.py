"""RandomWarp draws what its arguments say, for each item, and moves labels with their images."""

import math
import pickle

import pytest
from tensors import F, assert_within, needs_cuda, on_each_device, seeded, torch, vt

STILL = {"rotate": 0, "scale": 1, "elastic": 0, "flip": ()}


def drawn(shape, device, items=2000, **how):
    """The linear parts, where the output's centre goes from the input's, and the fields."""
    seeded(0)
    matrix, field = vt.RandomWarp(shape, **STILL | how).draw(
        torch.empty(items, 0, *shape, device=device)
    )
    matrix, centre = matrix.cpu(), (torch.tensor(shape) - 1) / 2
    return matrix[..., :-1], matrix[..., :-1] @ centre + matrix[..., -1] - centre, field


def assert_uniform(values, least, most):
    shares = (values.flatten().sort().values.cpu() - least) / (most - least)
    assert shares[0] >= -1e-5 and shares[-1] <= 1 + 1e-5
    assert_within(shares, torch.linspace(0, 1, len(shares)), 0.05)


@on_each_device
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_turn_about_one_axis_through_the_centre(device, axis):
    linear, moved, field = drawn((5, 6, 9), device, rotate=[40 * (i == axis) for i in range(3)])
    first, second = (axis + 1) % 3, (axis + 2) % 3
    assert_uniform(linear[:, second, first].atan2(linear[:, first, first]).rad2deg(), -40, 40)
    assert linear[:, axis, axis].eq(1).all() and moved.abs().max() < 1e-5 and field is None


@on_each_device
@pytest.mark.parametrize("shape", [(7,), (6, 7), (5, 6, 7)])
def test_turns_and_scales_make_a_similarity(device, shape):
    with torch.autocast(device, torch.bfloat16):
        warp = vt.RandomWarp(shape, **STILL | {"rotate": 180, "scale": (0.5, 2)})
        linear = warp.draw(torch.empty(2000, 0, *shape, device=device))[0][..., :-1].cpu()
    scales = linear.det() ** (-1 / len(shape))
    assert_uniform(scales, 0.5, 2)
    turns = linear * scales[:, None, None]
    assert_within(turns @ turns.mT, torch.eye(len(shape)).expand_as(turns), 1e-5)


@on_each_device
def test_shifts_flips_and_fields(device):
    how = {"translate": (2, 0, 5), "flip": (0, 2), "elastic": (1, 3, 0), "cells": (1, 2, 3)}
    linear, moved, field = drawn((5, 6, 7), device, **how)
    assert_within((linear.diagonal(0, 1, 2) < 0).float().mean(0), torch.tensor([0.5, 0, 0.5]), 0.05)
    assert_uniform(moved[:, 0], -2, 2)
    assert_uniform(moved[:, 2], -5, 5)
    assert field.shape == (2000, 3, 2, 3, 4)
    assert_uniform(field[:, 1], -3, 3)
    assert moved[:, 1].eq(0).all() and field[:, 2].eq(0).all()


@on_each_device
def test_items_that_are_passed_over_are_cropped_and_padded_without_loss(device):
    seeded(1)
    images = torch.randn(400, 1, 9, 4, device=device)
    labels = torch.randint(0, 5, (400, 9, 4), device=device)
    warped, voted = vt.RandomWarp((6, 6), p=0.25, fill=-1, label_fill=9)(images, labels)
    kept = (warped == F.pad(images, (1, 1, -1, -2), value=-1)).flatten(1).all(1)
    assert 0.68 < kept.float().mean() < 0.82
    assert torch.equal(voted[kept], F.pad(labels, (1, 1, -1, -2), value=9)[kept])


@on_each_device
def test_labels_are_the_vote_under_the_images_own_draw(device):
    seeded(2)
    labels = torch.randint(0, 3, (1, 1, 12, 12, 12), device=device).expand(4, -1, -1, -1, -1)
    indicators = torch.cat([labels == each for each in range(3)], 1).float()
    warped, voted = vt.RandomWarp((8, 9, 10), boundary="clamp")(indicators, labels)
    assert voted.dtype == labels.dtype and voted.shape == (4, 1, 8, 9, 10)
    assert_within(warped.gather(1, voted), warped.amax(1, keepdim=True), 1e-5)
    assert not torch.equal(voted[0], voted[1])


def test_a_seed_repeats_it_also_when_pickled_or_compiled():
    augment, images = vt.RandomWarp((6, 7), p=0.7), torch.randn(3, 1, 8, 8)
    labels, results = images > 0, []
    augment(images)
    compiled = torch.compile(augment, fullgraph=True, backend="aot_eager")
    for each in augment, pickle.loads(pickle.dumps(augment)), compiled:
        seeded(3)
        results.append(each(images, labels))
    assert all(all(map(torch.equal, each, results[0])) for each in results)
    assert augment(images.requires_grad_()).requires_grad
    assert augment(images[:0]).shape == (0, 1, 6, 7)


@needs_cuda
def test_a_cuda_graph_draws_anew():
    augment, images = vt.RandomWarp((8, 8, 8), p=0.99), torch.randn(2, 1, 9, 9, 9, device="cuda")
    augment(images, images > 0)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        warped, _ = augment(images, images > 0)
    graph.replay()
    first = warped.clone()
    graph.replay()
    assert first.ne(0).any() and not torch.equal(first, warped)


@pytest.mark.parametrize(
    "how",
    [
        {"shape": 8},
        {"shape": (8, 0)},
        {"rotate": (10, 20)},
        {"rotate": -1},
        {"scale": (2, 1)},
        {"scale": 0},
        {"translate": math.nan},
        {"elastic": (1, 2, 3)},
        {"cells": 0},
        {"flip": (3,)},
        {"p": 2},
        {"interp": "bilinear"},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(how):
    with pytest.raises(ValueError, match=next(iter(how))):
        vt.RandomWarp(**{"shape": (8, 8)} | how)


def test_a_flag_is_not_taken_for_an_axis_nor_an_array_for_labels():
    with pytest.raises(TypeError, match="flip must list axes"):
        vt.RandomWarp((8, 8), flip=False)
    images = torch.zeros(1, 1, 8, 8)
    with pytest.raises(TypeError, match="labels must be a tensor"):
        vt.RandomWarp((8, 8))(images, images.numpy())


def test_wrong_shapes():
    augment = vt.RandomWarp((8, 8))
    with pytest.raises(ValueError, match="images has the shape"):
        augment(torch.zeros(1, 8, 8))
    with pytest.raises(ValueError, match="labels has the shape"):
        augment(torch.zeros(1, 1, 8, 8), torch.zeros(1, 1, 8, 9))
