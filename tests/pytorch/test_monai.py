"""voxwarp.monai against MONAI's own classes, over seeded random arguments."""

import copy
import inspect
import itertools
import os
import pickle
import sys
from collections.abc import Mapping
from unittest import mock

import numpy as np
import pytest

torch = pytest.importorskip("torch")
monai = pytest.importorskip("monai")

import voxwarp.monai as ours  # noqa: E402
from monai import transforms as theirs  # noqa: E402
from monai.data import MetaTensor  # noqa: E402
from monai.networks.blocks import Warp  # noqa: E402
from monai.transforms.utils import convert_applied_interp_mode  # noqa: E402
from voxwarp.monai._originals import RELEASE  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NO_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no cuda")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_CUDA)])

NAMES = [
    "Spacing",
    "SpatialResample",
    "ResampleToMatch",
    "Resize",
    "Affine",
    "RandAffine",
    "Rand3DElastic",
]
KEYS = ("image", "label")
PADDINGS = ["zeros", "border", "reflection"]
SCIPY_PADDINGS = ["constant", "grid-constant", "nearest", "mirror", "reflect", "wrap", "grid-wrap"]
# MONAI's float32 grids are off by up to about 1e-5 of a voxel here, and the images span 0 to 1.
TOLERANCE = 5e-5
TIE = 5e-5  # voxels


@pytest.fixture(autouse=True)
def one_thread_without_cudnn():
    """Threads only slow these small jobs, and cuDNN would smooth for MONAI with ten bits."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.backends.cudnn.flags(enabled=False):
        yield
    torch.set_num_threads(threads)


# ---- Random cases -----------------------------------------------------------------------------


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, ndim, least=9):
    return tuple(rng.integers(least, 15, ndim).tolist())


def random_affine(rng, ndim):
    """Half are aligned, with spacings that put many positions on ties."""
    affine = np.diag([*rng.choice([-1, 1, 1.5, 2], ndim), 1.0])
    if rng.random() < 0.5:
        affine[:ndim] += rng.uniform(-0.2, 0.2, (ndim, ndim + 1))
    return torch.from_numpy(affine)


def random_item(rng, shape, device="cpu"):
    affine = random_affine(rng, len(shape))
    image = torch.from_numpy(rng.random((pick(rng, 1, 2), *shape)))
    image = image.to(pick(rng, torch.float32, torch.float32, torch.float64))
    label = torch.from_numpy(rng.integers(1, 100, (1, *shape)))
    label = label.to(pick(rng, torch.uint8, torch.int16, torch.int64, torch.float32))
    voxels = {"image": image, "label": label}
    return {key: MetaTensor(voxels[key].to(device), affine.clone(), {"name": key}) for key in KEYS}


def random_ranges(rng, ndim):
    return {
        "prob": pick(rng, 1.0, 1.0, 0.5),
        "rotate_range": pick(rng, None, [0.5] * (2 * ndim - 3)),
        "shear_range": pick(rng, None, [0.1] * ndim),
        "translate_range": pick(rng, None, [(-2, 6)] * ndim),
        "scale_range": pick(rng, None, [0.3] * ndim),
        "spatial_size": pick(
            rng, None, random_shape(rng, ndim), (-1, *random_shape(rng, ndim - 1))
        ),
    }


def random_options(rng, name, ndim):
    """All but the modes."""
    exactness = {
        "align_corners": pick(rng, False, True),
        "dtype": pick(rng, np.float32, np.float64),
    }
    if name == "Spacing":
        return exactness | {
            "pixdim": pick(rng, 0.75, 1.0, rng.uniform(0.8, 1.3, ndim).tolist()),
            "diagonal": pick(rng, False, True),
            "scale_extent": pick(rng, False, True),
            "recompute_affine": pick(rng, False, False, True),
        }
    if name == "Affine":
        return exactness | {
            "rotate_params": pick(rng, None, rng.uniform(-1, 1, 2 * ndim - 3).tolist()),
            "shear_params": pick(rng, None, rng.uniform(-0.2, 0.2, ndim).tolist()),
            "translate_params": pick(rng, None, [0.5] * ndim, rng.uniform(-9, 9, ndim).tolist()),
            "scale_params": pick(rng, None, rng.uniform(0.6, 1.6, ndim).tolist()),
            "affine": pick(rng, None, None, random_affine(rng, ndim)),
            "spatial_size": pick(rng, None, random_shape(rng, ndim)),
        }
    if name == "RandAffine":
        return random_ranges(rng, ndim) | {"cache_grid": pick(rng, False, True)}
    if name == "Rand3DElastic":
        sigmas = pick(rng, (0.1, 0.5), (1, 3), (5, 8))
        return random_ranges(rng, 3) | {
            "sigma_range": sigmas,
            "magnitude_range": (sigmas[0], 4 * sigmas[1]),
        }
    if name == "Resize":
        return {
            "anti_aliasing": pick(rng, False, True),
            "anti_aliasing_sigma": pick(rng, None, None, 0.625, rng.uniform(0, 2, ndim).tolist()),
            "dtype": exactness["dtype"],
        } | pick(
            rng,
            {"spatial_size": random_shape(rng, ndim, least=2)},
            {"spatial_size": int(rng.integers(4, 20)), "size_mode": "longest"},
        )
    return exactness


def random_modes(rng, name, ndim, device):
    """For the image and the label."""
    cubic = ["bicubic"] * (ndim == 2)
    if name == "Resize":
        mode = pick(rng, "area", "bilinear", "trilinear", *cubic)
        corners = None if mode == "area" else pick(rng, None, False, True)
        return {
            "mode": (mode, pick(rng, "nearest", "nearest-exact")),
            "align_corners": (corners, None),
        }
    # On a GPU, MONAI's spline orders need CuPy. A test of their own holds ours there to the CPU's.
    if device == "cpu" and rng.random() < 0.4:
        paddings = tuple(pick(rng, *PADDINGS, *SCIPY_PADDINGS) for _ in KEYS)
        return {"mode": (int(rng.integers(1, 6)), 0), "padding_mode": paddings}
    paddings = tuple(pick(rng, *PADDINGS) for _ in KEYS)
    return {"mode": (pick(rng, "bilinear", *cubic), "nearest"), "padding_mode": paddings}


def seeded(transform, seed):
    if isinstance(transform, theirs.Randomizable):
        transform.set_random_state(seed)
    return transform


# ---- Comparing --------------------------------------------------------------------------------


def assert_same_metadata(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, Mapping):
        assert got.keys() == expected.keys()
        for key in expected.keys() - {"id"}:
            assert_same_metadata(got[key], expected[key])
    elif isinstance(expected, (list, tuple)):
        for pair in zip(got, expected, strict=True):
            assert_same_metadata(*pair)
    elif isinstance(expected, (torch.Tensor, np.ndarray)):
        torch.testing.assert_close(got, expected, rtol=0, atol=1e-12, check_device=False)
    else:
        assert got == expected


def nudged(shift):
    """Moves every position at which MONAI samples by that many voxels, along each axis."""
    from monai.transforms.spatial import array

    grid_sample, map_coordinates = torch.nn.functional.grid_sample, array.np_ndi.map_coordinates

    def nudged_grid_sample(input, grid, **options):
        ndim = grid.shape[-1]
        extents = (torch.tensor(input.shape[2:]) - int(bool(options["align_corners"]))).clamp(min=1)
        step = (2 * torch.tensor(shift[:ndim]) / extents).flip(0)
        return grid_sample(input, grid + step.to(grid), **options)

    def nudged_map_coordinates(input, grid, **options):
        return map_coordinates(input, (grid.T + np.array(shift[: len(grid)])).T, **options)

    return (
        mock.patch.object(torch.nn.functional, "grid_sample", nudged_grid_sample),
        mock.patch.object(array.np_ndi, "map_coordinates", nudged_map_coordinates),
    )


def assert_same(got, original):
    """Holds tensors to those that `original()` gives. A voxel may differ only if its position is
    on a tie or an edge: MONAI itself must give our value once its positions move by TIE."""
    expected, unexplained = original(), {}
    for key, tensor in got.items():
        other = expected[key]
        assert (type(tensor), tensor.dtype, tensor.device) == (
            type(other),
            other.dtype,
            other.device,
        )
        assert tensor.shape == other.shape
        if isinstance(other, MetaTensor):
            assert_same_metadata(vars(tensor), vars(other))
        unexplained[key] = ~torch.isclose(tensor, other, rtol=0, atol=TOLERANCE)
    for shift in itertools.product((TIE, -TIE), repeat=3):
        if not any(each.any() for each in unexplained.values()):
            return
        first, second = nudged(shift)
        with first, second:
            moved = original()
        for key, tensor in got.items():
            # The move alone changes a smooth result a little, so that must have jumped as well.
            jumped = (moved[key] - expected[key]).abs() > 20 * TIE
            is_close = (tensor - moved[key]).abs() < 10 * TIE
            unexplained[key] &= ~((tensor == moved[key]) | (jumped & is_close))
    assert {key: int(each.sum()) for key, each in unexplained.items()} == dict.fromkeys(got, 0)


def hold(run):
    """`run` takes the module whose classes to use."""
    assert_same(run(ours), lambda: run(theirs))


def images_of(item):
    return {key: item[key] for key in KEYS}


# ---- The transforms ---------------------------------------------------------------------------


@on_each_device
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("name", NAMES)
def test_dictionary_form_and_its_inverse(name, seed, device):
    rng = np.random.default_rng([NAMES.index(name), seed])
    ndim = 3 if name == "Rand3DElastic" else pick(rng, 2, 3)
    item = random_item(rng, random_shape(rng, ndim), device)
    options = random_options(rng, name, ndim) | random_modes(rng, name, ndim, device)
    target = random_item(rng, random_shape(rng, ndim), device)["image"]
    item |= {"target": target, "dst_affine": target.affine}
    if name == "ResampleToMatch":
        options["key_dst"] = "target"
    if name == "Resize":
        options["anti_aliasing_sigma"] = [options["anti_aliasing_sigma"]] * len(KEYS)

    def make(module):
        return seeded(getattr(module, name + "d")(KEYS, **options), seed)

    def twice(module):
        """The second call shows that the first left the random state as MONAI leaves it."""
        transform = make(module)
        transform(copy.deepcopy(item))
        return images_of(transform(copy.deepcopy(item)))

    def inverted(module):
        """Both invert the same voxels, so that no tie of the forward call carries over."""
        transform = make(module)
        result = transform(copy.deepcopy(item))
        for key in KEYS:
            result[key].copy_(forward[key])
            # `Invertd` does this by default. MONAI's nearest has no "mirror".
            if seed % 2 and "mirror" not in options.get("padding_mode", ()):
                records = result[key].applied_operations
                result[key].applied_operations = convert_applied_interp_mode(records)
        return images_of(transform.inverse(result))

    hold(twice)
    if name != "Rand3DElastic":
        forward = make(ours)(copy.deepcopy(item))
        hold(inverted)


@on_each_device
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("name", NAMES)
def test_array_form(name, seed, device):
    rng = np.random.default_rng([NAMES.index(name), seed, 1])
    ndim = 3 if name == "Rand3DElastic" else pick(rng, 2, 3)
    key = seed % 2
    image = random_item(rng, random_shape(rng, ndim), device)[KEYS[key]]
    image = pick(rng, image, image, image.as_tensor(), image.cpu().numpy())
    options = random_options(rng, name, ndim)
    modes = {option: pair[key] for option, pair in random_modes(rng, name, ndim, device).items()}
    made, called = pick(rng, (options | modes, {}), (options, modes))
    target = random_item(rng, random_shape(rng, ndim), device)["image"]
    if name == "ResampleToMatch":
        called["img_dst"] = target
    if name == "SpatialResample":
        called["dst_affine"] = pick(rng, None, target.affine, target.affine, target.affine.numpy())
        called["spatial_size"] = pick(rng, None, -1, target.shape[1:])
    if name == "Affine":
        made["normalized"] = seed == 0

    def run(module):
        result = seeded(getattr(module, name)(**made), seed)(copy.deepcopy(image), **called)
        if name == "Affine":
            return {"image": result[0], "matrix": torch.as_tensor(result[1])}
        return {"image": result}

    monai.data.set_track_meta(seed % 3 != 0)
    try:
        hold(run)
    finally:
        monai.data.set_track_meta(True)


@pytest.mark.parametrize("padding", PADDINGS + SCIPY_PADDINGS + ["grid-mirror"])
def test_every_mode_under_every_padding(padding):
    """The output stays clear of the end of the 12 voxels that SciPy pads a spline's input by."""
    image = random_item(np.random.default_rng(0), (13, 14))["image"]
    named = ["nearest", "bilinear", "bicubic", "linear"] * (padding != "mirror")
    for mode in [*range(6), *named]:
        options = {"mode": mode, "padding_mode": padding, "spatial_size": (22, 23)}
        hold(lambda module: {"image": module.Affine(0.4, **options)(image)[0]})  # noqa: B023


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", 1])
@pytest.mark.parametrize("sizes", [((7, 1, 6), (5, 3, 6)), ((7, 4, 6), (5, 1, 6))])
def test_axes_of_one_voxel(sizes, mode, corners):
    rng = np.random.default_rng(1)
    image, target = (random_item(rng, shape)["image"] for shape in sizes)
    options = {"mode": mode, "align_corners": corners, "padding_mode": "zeros"}
    hold(
        lambda module: {
            "affine": module.Affine(0.1, spatial_size=sizes[1], **options)(image)[0],
            "matched": module.ResampleToMatch(**options)(image, target),
        }
    )


def test_axes_beyond_the_spatial_ones():
    image = MetaTensor(torch.rand(2, 6, 7, 8, 3), torch.eye(4))
    hold(
        lambda module: {
            "image": module.SpatialResample()(image, torch.diag(torch.tensor([0.7, 1.2, 1, 1])))
        }
    )


def test_strided_voxels():
    image = MetaTensor(torch.rand(9, 8, 14, 2).permute(3, 2, 1, 0)[:, ::2])
    hold(
        lambda module: {
            "spaced": module.Spacing(0.7)(image),
            "resized": module.Resize((5, 9, 4), anti_aliasing=True)(image),
        }
    )


@on_each_device
def test_a_callers_own_dense_grid(device):
    image = random_item(np.random.default_rng(2), (9, 10, 11), device)["image"]
    grid = torch.rand(4, 9, 10, 11, generator=torch.Generator().manual_seed(0)).to(device) * 12 - 6
    hold(lambda module: {"image": module.RandAffine(1.0)(image, grid=grid)})


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=NO_CUDA)])
@pytest.mark.parametrize("order", range(1, 6))
def test_spline_orders_on_a_gpu(order, device):
    image = random_item(np.random.default_rng(order), (9, 10, 11))["image"]
    for transform in (
        ours.Spacing(0.7, mode=order),
        ours.Rand3DElastic((1, 2), (3, 4), 1.0, mode=order),
    ):
        got, expected = (seeded(transform, 0)(each) for each in (image.to(device), image))
        assert got.is_cuda
        torch.testing.assert_close(got.cpu(), expected, rtol=0, atol=TOLERANCE)


@on_each_device
def test_gradients_reach_the_image(device):
    voxels = random_item(np.random.default_rng(3), (9, 10, 11), device)["image"].as_tensor().float()

    def gradients(module):
        found = {}
        for transform in (
            module.Spacing(0.7),
            module.Resize((5, 12, 7), anti_aliasing=True),
            module.RandAffine(1.0, 0.3, device=device),
            module.Rand3DElastic((1, 2), (3, 4), 1.0, device=device),
        ):
            image = voxels.clone().requires_grad_()
            (seeded(transform, 0)(image).square().sum() / 10).backward()
            found[type(transform).__name__] = image.grad
        return found

    hold(gradients)


# ---- In pipelines -----------------------------------------------------------------------------


def pipeline(module, compose=None, **options):
    modes = {"mode": ("bilinear", "nearest")}
    steps = [
        module.Spacingd(KEYS, (0.83, 1.21, 0.93), **modes),
        theirs.Flipd(KEYS, 1),
        module.RandAffined(KEYS, (9, 10, 11), 1.0, (0.3, 0.3, 0.3), **modes),
        theirs.Identityd(KEYS),
        module.Affined(KEYS, (0.1, 0.2, 0.3), **modes),
        module.Resized(KEYS, (7, 13, 8), mode=("trilinear", "nearest")),
    ]
    return seeded((compose or module.Compose)(steps, **options), 5)


@on_each_device
@pytest.mark.parametrize("compose", [theirs.Compose, ours.Compose], ids=["monai", "voxwarp"])
@pytest.mark.parametrize("lazy", [False, True])
def test_compose_and_invertd(lazy, compose, device):
    item = random_item(np.random.default_rng(4), (11, 12, 13), device)
    overrides = {
        "image": {"padding_mode": "reflection", "align_corners": True},
        "label": {"mode": "nearest"},
    }

    def run(module):
        steps = pipeline(
            module, compose if module is ours else None, lazy=lazy, overrides=overrides
        )
        result = steps(copy.deepcopy(item))
        steps.lazy = False
        back = theirs.Invertd("image", steps, nearest_interp=False, device=device)(
            copy.deepcopy(result)
        )
        assert back["image"].shape == item["image"].shape
        return images_of(result) | {"back": back["image"]}

    hold(run)


def test_pytorch_and_scipy_resample_nothing(monkeypatch):
    """Nor does anything make a dense grid, as `meshgrid` and `affine_grid` would."""
    item = random_item(np.random.default_rng(5), (11, 12, 13))
    monkeypatch.setattr("monai.transforms.spatial.array.np_ndi", None)
    for name in ("meshgrid", "affine_grid_generator", "grid_sampler"):
        monkeypatch.setattr(torch, name, None)
    monkeypatch.setattr(torch.nn.functional, "conv3d", None)
    for name in ("upsample_trilinear3d", "upsample_nearest3d", "adaptive_avg_pool3d"):
        monkeypatch.setattr(torch._C._nn, name, None)
    steps = pipeline(ours)
    assert steps.inverse(steps(copy.deepcopy(item)))["image"].shape == item["image"].shape
    assert pipeline(ours, lazy=True)(copy.deepcopy(item))["label"].shape == (1, 7, 13, 8)
    image, shape = item["label"], (5, 6, 7)
    for result in (
        ours.Rand3DElastic((1, 2), (3, 4), 1.0, spatial_size=shape)(image),
        ours.ResampleToMatch(mode=3)(image, torch.ones(1, *shape)),
        ours.Resize(shape, anti_aliasing=True)(image),
        ours.Warp()(torch.ones(1, 1, *shape), torch.ones(1, 3, *shape))[0],
    ):
        assert result.shape == (1, *shape)
    with pytest.raises(TypeError, match="not callable"):
        theirs.Spacing(0.7)(image)


class CountingThreads(monai.data.Dataset):
    def __getitem__(self, index):
        before = len(os.listdir("/proc/self/task"))
        image = super().__getitem__(index)["image"].as_tensor()
        return image, len(os.listdir("/proc/self/task")) - before


@pytest.mark.skipif(sys.platform != "linux", reason="this system has no /proc")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_on_one_thread(method):
    steps = [
        ours.Spacingd("image", 0.8),
        ours.RandAffined("image", prob=1.0, rotate_range=0.3, mode=3),
        ours.Rand3DElasticd("image", (2, 3), (9, 10), prob=1.0),
        ours.Resized("image", (50, 50, 50)),
    ]
    items = CountingThreads([{"image": torch.rand(1, 64, 64, 64)}], seeded(ours.Compose(steps), 0))
    expected, _ = copy.deepcopy(items)[0]
    ((image, new_threads),) = torch.utils.data.DataLoader(
        items, None, num_workers=1, multiprocessing_context=method, timeout=200
    )
    assert torch.equal(image, expected)
    assert new_threads == 0


@pytest.mark.parametrize("name", ours.__all__)
def test_each_is_a_subclass_with_the_same_signatures(name):
    cls, original = getattr(ours, name), Warp if name == "Warp" else getattr(theirs, name)
    assert cls is not original
    assert issubclass(cls, original)
    assert cls.__name__ == original.__name__
    for method in ("__init__", "__call__"):
        got, expected = (
            inspect.signature(getattr(each, method)).parameters for each in (cls, original)
        )
        assert [(p.name, p.default) for p in got.values()] == [
            (p.name, p.default) for p in expected.values()
        ]


def test_pickles():
    item = random_item(np.random.default_rng(6), (11, 12, 13))
    copied = pickle.loads(pickle.dumps(pipeline(ours)))
    assert type(copied.transforms[2].rand_affine.resampler).__module__.startswith("voxwarp")
    assert torch.equal(copied(copy.deepcopy(item))["image"], pipeline(ours)(item)["image"])


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (ours.Spacing(0.7, mode="bicubic"), "mode='bicubic' for 3"),
        (ours.Resize((3, 3, 3), mode="bicubic"), "mode='bicubic' for 3"),
        (ours.Affine(0.1, mode="area"), "mode='area'"),
        (ours.Affine(0.1, mode=6), "'6'"),
        (ours.Affine(0.1, padding_mode="edge"), "'edge'"),
        (ours.Affine(0.1, dtype=torch.float16), "float16"),
        (ours.Spacing(0.7, dtype=torch.float16), "float16"),
        (ours.Resize((3, 3, 3), dtype=torch.uint8), "uint8"),
        (ours.Compose([ours.Spacing(0.7)], lazy=True, overrides={"mode": 3}), "mode=3"),
    ],
)
def test_refusals_name_their_cause(transform, words):
    with pytest.raises((ValueError, NotImplementedError), match=words):
        transform(MetaTensor(torch.ones(1, 4, 5, 6)))


@pytest.mark.parametrize(
    ("owner", "name", "value", "words"),
    [
        (monai, "__version__", "1.3.2", "monai 1.3.2"),
        (monai.config, "USE_COMPILED", True, "BUILD_MONAI"),
    ],
)
def test_an_untested_monai_is_refused(monkeypatch, owner, name, value, words):
    monkeypatch.setattr(owner, name, value)
    monkeypatch.delitem(sys.modules, "voxwarp.monai._originals")
    with pytest.raises(ImportError, match=words):
        __import__("voxwarp.monai._originals")


# ---- Warp -------------------------------------------------------------------------------------


@on_each_device
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("seed", range(8))
def test_warp_and_both_gradients(seed, padding, device):
    rng = np.random.default_rng(seed)
    ndim, dtype = 2 + seed % 2, pick(rng, torch.float32, torch.float64)
    # MONAI fails on jitter, and on an axis of one voxel, before 1.6.1.
    is_recent = RELEASE >= (1, 6, 1)
    shape = (*random_shape(rng, ndim - 1), 1 if is_recent and seed == 3 else 7)
    mode = "nearest" if seed in (4, 5) else "bicubic" if seed in (2, 6) else "bilinear"
    image, ddf, weights = (
        torch.from_numpy(each).to(device, dtype)
        for each in (
            rng.random((2, 3, *shape)),
            rng.normal(0, 3, (2, ndim, *shape)),
            rng.random((2, 3, *shape)),
        )
    )
    if seed % 3 == 0:
        image = MetaTensor(image, meta={"name": "moving"})

    def run(module):
        layer = (ours.Warp if module is ours else Warp)(mode, padding, is_recent and seed == 1)
        inputs = [each.clone().requires_grad_() for each in (image, ddf)]
        warped = layer(*inputs)
        by_image, by_ddf = torch.autograd.grad(warped, inputs, weights / 4, materialize_grads=True)
        gradients = {"by image": by_image, "by ddf": by_ddf}
        return {"warped": warped} | {
            key: each.as_subclass(torch.Tensor) for key, each in gradients.items()
        }

    hold(run)


@on_each_device
@pytest.mark.parametrize("types", [*itertools.product([torch.bfloat16, torch.float32], repeat=2)])
def test_warp_gives_the_same_type_under_autocast(types, device):
    image, ddf = (torch.ones(1, 2, 5, 6, dtype=each, device=device) for each in types)
    with torch.autocast(device, torch.bfloat16):
        assert ours.Warp()(image, ddf).dtype == Warp()(image, ddf).dtype


def test_warp_refuses_a_field_of_another_shape():
    with pytest.raises(ValueError, match=r"needs \(1, 2, 5, 6\)"):
        ours.Warp()(torch.ones(1, 1, 5, 6), torch.ones(1, 2, 3, 3))
