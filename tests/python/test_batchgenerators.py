"""voxwarp.batchgenerators against the installed batchgeneratorsv2.

For another release, put it first on PYTHONPATH, after
    pip install --no-deps --target FOLDER batchgeneratorsv2==0.3.2
"""

import inspect
import itertools
import multiprocessing
import pickle

import numpy as np
import pytest

pytest.importorskip("batchgeneratorsv2")

import torch
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.spatial.low_resolution import SimulateLowResolutionTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from torch.nn.functional import grid_sample
from torch.testing import assert_close
from voxwarp import batchgenerators as ours

PADS_FIRST = "seg_tiebreak" in inspect.signature(SpatialTransform).parameters
PADDINGS = "zeros", "constant", "border", "reflection"
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
# In voxels: a bound on the rounding of the original's float32 positions, on axes of under 32.
ROUNDING = 3e-5


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def seeded(seed, call, **sample):
    """The result, and the generators' states after it."""
    np.random.seed(seed)
    torch.manual_seed(seed)
    result = call(**{name: each.clone() for name, each in sample.items()})
    return result, (pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist())


def on(device, sample):
    return {name: each.to(device) for name, each in sample.items()}


def picker(seed):
    random = np.random.default_rng(seed)
    return random, lambda *options: options[random.integers(len(options))]


def noise(random, *shape):
    return torch.from_numpy(random.uniform(-1, 1, shape).astype("f4"))


# ---- SpatialTransform


def random_job(seed):
    random, pick = picker(seed)
    ndim = pick(2, 3)
    modes = ["bilinear"] * 3 + ["nearest"] + ["bicubic"] * (ndim == 2)
    shape = random.integers(9, 18, ndim).tolist()
    arguments = {
        "patch_size": pick(tuple, list, np.array)(random.integers(6, 14, ndim).tolist()),
        "patch_center_dist_from_border": pick(3, 6, [4, 5, 3][:ndim]),
        "random_crop": pick(False, True),
        "p_elastic_deform": pick(0, 0.5, 1),
        "elastic_deform_scale": pick((0, 0.2), 0.1, lambda image, dim, patch_size: 0.15),
        "elastic_deform_magnitude": pick(
            (0, 3), 0, lambda image, dim, patch_size, deformation_scale: dim + deformation_scale
        ),
        "p_synchronize_def_scale_across_axes": 0.5,
        "p_rotation": pick(0.5, 1),
        "rotation": pick((-0.5, 0.5), (0, 6.3), np.pi / 2, lambda image, dim: torch.rand(1).item()),
        "p_rot_per_axis": pick(0.5, 1),
        "p_scaling": pick(0, 0.5, 1),
        "scaling": pick((0.6, 1.6), 2),
        "p_synchronize_scaling_across_axes": 0.5,
        "bg_style_seg_sampling": pick(False, True),
        "mode_seg": pick(*modes),
        "border_mode_seg": pick(*PADDINGS),
        "center_deformation": pick(False, True),
        "mode_image": pick(*modes),
        "padding_mode_image": pick(*PADDINGS),
        "padding_value_image": pick(0, -0.75),
        "align_corners": pick(False, False, True),
    }
    dtype = pick(torch.int16, torch.int16, torch.uint8, torch.int64, torch.float32)
    values = [0, 1, 2, 5, 100, 200 if dtype is torch.uint8 else -1]
    arguments["padding_value_seg"] = pick(0, 7, values[-1])
    if PADS_FIRST:
        arguments["seg_tiebreak"] = pick("nearest", "lowest", "highest")
    channels = [
        random.choice(random.choice(values, pick(1, 2, 3, 6), False), shape)
        for _ in range(pick(1, 3))
    ]
    return arguments, {
        "image": noise(random, pick(1, 3), *shape),
        "segmentation": torch.from_numpy(np.stack(channels)).to(dtype),
        "regression_target": noise(random, 1, *shape + random.integers(0, 4, ndim)),
    }


def at_nudged_positions(apply, tensor, params):
    """The original's results where rounding could as well have put its positions."""
    steps = 2 * ROUNDING / torch.tensor(tensor.shape[:0:-1])
    for signs in itertools.product((-1, 1), repeat=len(steps)):
        yield apply(tensor, **params | {"grid": params["grid"] + steps * torch.tensor(signs)})


def scores_of(chosen, original, labels, grid):
    """The original's float16 score for the label that is chosen at each voxel."""
    pads = original.border_mode_seg in ("zeros", "constant")
    padding = original.padding_value_seg if original.border_mode_seg == "constant" else 0
    options = "zeros" if pads else original.border_mode_seg, original.align_corners
    scores = torch.empty(chosen.shape, dtype=torch.float16)
    for label in chosen.unique():
        outside = 1000.0 * (PADS_FIRST and pads and label == padding)
        indicator = 1000.0 * (labels == label) - outside
        score = grid_sample(indicator[None], grid[None], original.mode_seg, *options)[0] + outside
        scores = torch.where(chosen == label, score.half(), scores)
    return scores.numpy()


def scores_tie(found, wanted, original, labels, grid):
    first, second = (scores_of(each, original, labels, grid) for each in (found, wanted))
    if original.bg_style_seg_sampling and not PADS_FIRST:  # a label needs half of the weight
        return torch.from_numpy((first == 500) | (second == 500))
    return torch.from_numpy(abs(first - second) <= np.spacing(np.maximum(first, second)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seeds", range(0, 400, 100))
def test_spatial_transform_gives_the_same_for_any_arguments(seeds, device):
    for seed in range(seeds, seeds + 100):
        arguments, sample = random_job(seed)
        original = SpatialTransform(**arguments)
        params, state = seeded(seed, original.get_parameters, **sample)
        found, our_state = seeded(seed, ours.SpatialTransform(**arguments), **on(device, sample))
        assert our_state == state, seed
        assert found.keys() == sample.keys()
        for name, wanted in original.apply(dict(sample), **params).items():
            result, tensor, is_labels = found[name].cpu(), sample[name], name == "segmentation"
            assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), seed
            assert found[name].device.type == device
            if params["grid"] is None:
                assert torch.equal(result, wanted), seed
                continue
            assert result.is_contiguous()
            # Noise changes by up to 2 from one voxel to the next.
            tolerance = 0 if is_labels else 2 * ROUNDING
            agrees = torch.isclose(result, wanted, 0, tolerance)
            votes = is_labels and original.mode_seg != "nearest"
            if votes:
                agrees |= scores_tie(result, wanted, original, tensor, params["grid"])
            # The nearest voxel jumps halfway between two, and an early release's padding at a box.
            mode = original.mode_seg if is_labels else original.mode_image
            if (mode == "nearest" or not PADS_FIRST) and not agrees.all():
                apply = original._apply_to_segmentation if is_labels else original._apply_to_image
                for other in at_nudged_positions(apply, tensor, params):
                    agrees |= torch.isclose(result, other, 0, 4 * tolerance)
                    if votes:
                        agrees |= scores_tie(result, other, original, tensor, params["grid"])
            assert agrees.all(), (seed, name, arguments)


@pytest.mark.parametrize("rule", ["lowest", "highest"] if PADS_FIRST else [False, True])
def test_exact_ties_follow_the_original_rule(rule):
    """Each position is halfway between eight voxels, and is exact in float32."""
    option = {"seg_tiebreak" if PADS_FIRST else "bg_style_seg_sampling": rule}
    arguments = {"p_scaling": 1, "scaling": 1, **option}
    labels = torch.from_numpy(np.random.default_rng(0).integers(0, 4, (2, 16, 16, 16), "i2"))
    found, wanted = (
        each((9, 9, 9), 0, False, **arguments)(image=labels.float(), segmentation=labels)
        for each in (ours.SpatialTransform, SpatialTransform)
    )
    assert_close(found, wanted, rtol=0, atol=0)


def test_the_parameters_are_the_original_ones_but_for_the_grid():
    arguments = (8, 9, 10), 2, True, 1, (0.1, 0.2), (1, 3), 0, 1
    (found, _), (wanted, _) = (
        seeded(0, each(*arguments).get_parameters, image=torch.ones(1, 12, 12, 12))
        for each in (ours.SpatialTransform, SpatialTransform)
    )
    assert not torch.is_tensor(found["grid"])
    assert_close(found | {"grid": None}, wanted | {"grid": None})


def test_a_matrix_needs_no_memory_for_each_voxel():
    huge = ours.SpatialTransform((10**5,) * 3, 0, False, p_rotation=1)
    assert len(pickle.dumps((huge, huge.get_parameters(image=torch.ones(1, 4, 4, 4))))) < 4000


def test_what_cannot_be_done_is_refused():
    image = torch.ones(1, 8, 8)
    with pytest.raises(ValueError, match="mode_image='linear' is unknown; did you mean 'bilinear'"):
        ours.SpatialTransform((4, 4), 0, False, p_rotation=1, mode_image="linear")(image=image)
    turn = ours.SpatialTransform((4, 4), 0, False, p_rotation=1)
    with pytest.raises(ValueError, match="patch_size"):
        turn(image=image[None])
    with pytest.raises(ValueError, match="must have channels"):
        turn(image=image, segmentation=image[0])
    with pytest.raises((TypeError, ValueError), match="gradients"):
        turn(image=image.requires_grad_())


# ---- The blurs


def blur_arguments(pick):
    # A sigma of 0.2 has one tap, and 1.25 asks for an even number of them.
    sigma = pick((0.5, 1), (0.1, 2.2), 0.2, 1.25)
    return sigma, pick(False, True), pick(False, True), pick(0, 0.5, 1)


def low_resolution_arguments(pick):
    scale, ignored, allowed = pick((0.3, 1), 0.5, 1.3), pick(None, (0,)), pick(None, (2, 0))
    return scale, pick(False, True), pick(False, True), ignored, allowed, pick(0, 0.5, 1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("original", "draw"),
    [
        (GaussianBlurTransform, blur_arguments),
        (SimulateLowResolutionTransform, low_resolution_arguments),
    ],
)
def test_the_blurs_give_the_same_for_any_arguments(original, draw, device):
    for seed in range(150):
        random, pick = picker(seed)
        arguments, image = draw(pick), noise(random, 3, *random.integers(8, 24, pick(1, 2, 3)))
        transform = getattr(ours, original.__name__)(*arguments)
        found, our_state = seeded(seed, transform, image=image.to(device))
        if original is GaussianBlurTransform and arguments[1] and found["image"].cpu().equal(image):
            continue  # with synchronised channels, the original fails if it picks none
        wanted, state = seeded(seed, original(*arguments), image=image)
        assert our_state == state
        assert_close(found["image"].cpu(), wanted["image"], rtol=0, atol=1e-5)
    image = image.to(device)
    assert transform(image=image)["image"] is image


# ---- Workers


def threads_as_angle(image, dim):
    return torch.get_num_threads()


def through_all(transforms, image):
    sample = {"image": image, "segmentation": (image > 0).short()}
    for transform in transforms:
        sample, _ = seeded(0, transform, **sample)
    return {name: each.numpy() for name, each in sample.items()}


def in_a_worker_with_threads(transforms, image):
    torch.set_num_threads(3)
    return through_all(transforms, torch.from_numpy(image)), torch.get_num_threads()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_on_one_thread(method):
    transforms = [
        ours.SpatialTransform((9, 9, 9), 0, False, 1, p_rotation=1, rotation=threads_as_angle),
        ours.GaussianBlurTransform((0.5, 1), benchmark=True),
        ours.SimulateLowResolutionTransform((0.5, 1), False, True, None),
    ]
    image = noise(np.random.default_rng(0), 2, 12, 12, 12)
    wanted = through_all(transforms, image)
    with multiprocessing.get_context(method).Pool(1) as pool:
        job = pool.apply_async(in_a_worker_with_threads, (transforms, image.numpy()))
        found, threads_after = job.get(120)
    assert_close(found, wanted, rtol=0, atol=0)
    assert threads_after == 3
