"""voxwarp.torchio against TorchIO, with the same seeds."""

import importlib
import pickle
import sys
import time
import tracemalloc

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.spatial.transform import Rotation

torch = pytest.importorskip("torch")
tio = pytest.importorskip("torchio")
vio = pytest.importorskip("voxwarp.torchio")

pytestmark = pytest.mark.filterwarnings("ignore:The maximum displacement is larger")

NAMES = ["Resample", "RandomAffine", "RandomElasticDeformation"]
INTERPOLATIONS = [each.name.lower() for each in tio.transforms.interpolation.Interpolation]


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_affine(random):
    """Oblique or not, and of either handedness."""
    affine = np.diag([*random.uniform(0.8, 2, 3) * random.choice([-1, 1], 3), 1])
    if random.random() < 0.7:
        affine[:3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix() @ affine[:3]
    affine[:3, 3] = random.uniform(-8, 8, 3)
    return affine


def stored(random, array):
    """As a tensor made in memory lies, or one that TorchIO has read, or one that it has cropped."""
    cropped = np.pad(array, [(0, 0), (1, 1), (0, 2), (1, 0)])[:, 1:-1, :-2, 1:]
    return torch.from_numpy(pick(random, array, np.asfortranarray(array), cropped))


def random_subject(random, may_be_flat=True):
    shape = random.integers(7, 12, 3)
    if may_be_flat and random.random() < 0.15:
        shape[2] = 1
    scan = random.uniform(5, 100, (pick(random, 1, 1, 2), *shape))
    labels = random.integers(1, 5, (1, 4, 4, 4)).repeat(3, 1).repeat(3, 2).repeat(3, 3)
    labels = labels[:, *map(slice, shape)].astype(pick(random, "u1", "i8", "f4"))
    scan, affine = scan.astype(pick(random, "f4", "f4", "f8", "i2", "u1")), random_affine(random)
    nudge = np.eye(4) + np.pad(random.normal(0, 0.05, (3, 4)), [(0, 1), (0, 0)])
    return tio.Subject(
        scan=tio.ScalarImage(tensor=stored(random, scan), affine=affine, to_atlas=nudge),
        labels=tio.LabelMap(tensor=stored(random, labels), affine=affine),
        age=40,
    )


def random_arguments(name, random, subject):
    shared = pick(random, {}, {}, {"p": 0.7}, {"include": ["scan"]}, {"keep": {"scan": "before"}})
    if name == "RandomAffine":
        return shared | {
            "scales": pick(random, 0.2, (0.7, 1.4)),
            "degrees": pick(random, 10, 180, (5, 0, 40)),
            "translation": pick(random, 0, 3),
            "isotropic": pick(random, False, True),
            "center": pick(random, "image", "image", "origin"),
            "default_pad_value": pick(random, "minimum", "mean", "otsu", -7.5),
            "default_pad_label": pick(random, 0, 9),
        }
    if name == "RandomElasticDeformation":
        return shared | {
            "num_control_points": pick(random, 5, 7, (5, 8, 6)),
            "max_displacement": pick(random, 1.5, 7.5, (2, 0, 1)),
            "locked_borders": pick(random, 0, 1, 2),
        }
    placed = random_affine(random)
    placed[:3, 3] = subject.scan.get_center() - placed[:3, :3] @ [4, 4, 4]
    other = tio.ScalarImage(tensor=torch.zeros(1, 8, 9, 7), affine=placed)
    spacings = tuple(random.uniform(0.7, 2.5, 3).tolist())
    return shared | {
        "target": pick(random, 1, spacings, spacings, "labels", other, ((9, 7, 8), placed)),
        "pre_affine_name": pick(random, None, None, "to_atlas"),
        "scalars_only": pick(random, False, False, True),
        "antialias": not subject.is_2d() and pick(random, False, True),
    }


def seeded(transform, data, seed=0):
    torch.manual_seed(seed)
    return transform(data)


def assert_same_images(found, expected):
    assert found.keys() == expected.keys()
    for name, theirs in expected.get_images_dict(intensity_only=False).items():
        ours = found[name]
        assert (type(ours), ours.data.dtype) == (type(theirs), theirs.data.dtype)
        assert_array_equal(ours.affine, theirs.affine)
        if isinstance(theirs, tio.LabelMap):
            assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)
        else:  # the values reach 100, and an integer is truncated
            within = 1e-3 if theirs.data.is_floating_point() else 1
            assert_allclose(ours.numpy(), theirs.numpy(), rtol=0, atol=within, strict=True)


def history_of(subject):
    """A target that is an image cannot be compared, but must be the very same one."""
    return [
        (name, {key: id(v) if isinstance(v, tio.Image) else v for key, v in arguments.items()})
        for name, arguments in subject.applied_transforms
    ]


def assert_same_results(name, arguments, subject, seed=0):
    expected = seeded(getattr(tio, name)(**arguments), subject, seed)
    state = torch.get_rng_state()
    found = seeded(getattr(vio, name)(**arguments), subject, seed)
    assert torch.equal(torch.get_rng_state(), state)
    assert_same_images(found, expected)
    assert_equal(history_of(found), history_of(expected))
    return found, expected


@pytest.mark.parametrize("name", NAMES)
def test_random_arguments(name):
    for seed in range(40):
        random = np.random.default_rng(seed)
        subject = random_subject(random)
        assert_same_results(name, random_arguments(name, random, subject), subject, seed)


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("name", NAMES)
def test_every_interpolator(name, interpolation):
    random = np.random.default_rng([len(name), *interpolation.encode()])
    subject = random_subject(random, may_be_flat=False)
    which = "label" if interpolation == "label_gaussian" else "image"
    arguments = random_arguments(name, random, subject) | {"p": 1, "include": None}
    assert_same_results(name, arguments | {f"{which}_interpolation": interpolation}, subject)


@pytest.mark.parametrize("name", NAMES[1:])
def test_history_reproduces_and_inverts(name):
    subject = random_subject(np.random.default_rng(1), may_be_flat=False)
    found, expected = assert_same_results(name, {}, subject)
    assert found.scan.data.is_contiguous()
    again = found.get_composed_history()(subject)
    assert torch.equal(again.scan.data, found.scan.data)
    ((applied, arguments),) = found.applied_transforms
    undone = getattr(tio, applied)(**arguments).inverse()(expected)
    assert_same_images(found.apply_inverse_transform(), undone)


@pytest.mark.parametrize("name", NAMES)
def test_files_arrays_and_images_as_input(name, tmp_path):
    voxels = np.random.default_rng(2).integers(100, size=(1, 9, 8, 7), dtype="u2")
    vw.write(tmp_path / "a.nii", vw.Image(voxels[0], (1.1, 1.3, 1.7)))
    assert_same_results(name, {}, tio.Subject(scan=tio.ScalarImage(tmp_path / "a.nii")))
    with_nan = np.where(voxels == voxels.flat[200], np.nan, voxels).astype("f4")
    found, expected = (
        seeded(getattr(module, name)(image_interpolation="nearest"), with_nan)
        for module in (vio, tio)
    )
    assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("options", [{}, {"copy": False}, {"parse_input": False}])
@pytest.mark.parametrize("name", NAMES)
def test_the_given_subject_changes_as_under_torchio(name, options):
    ours, theirs = (random_subject(np.random.default_rng(1)) for _ in range(2))
    found = seeded(getattr(vio, name)(**options), ours)
    expected = seeded(getattr(tio, name)(**options), theirs)
    assert_same_images(ours, theirs)
    for each, other in (ours, theirs), (found, expected):
        assert_equal(history_of(each), history_of(other))


def test_halfway_between_two_labels_the_later_one_wins():
    """So it does in ITK, but only where its arithmetic is exact."""
    labels = torch.arange(8.0**3).reshape(1, 8, 8, 8)
    expected = tio.Resample(2)(tio.LabelMap(tensor=labels)).data
    assert torch.equal(expected, labels[:, 1::2, 1::2, 1::2])
    affine = np.diag([0.6, 0.6, 0.6, 1])
    affine[:3, 3] = -91.3, 17.77, 5
    assert torch.equal(vio.Resample(1.2)(tio.LabelMap(tensor=labels, affine=affine)).data, expected)


def test_torchios_own_classes_still_use_simpleitk(monkeypatch):
    monkeypatch.delattr(vio, "_resample")
    for name in NAMES:
        assert getattr(tio, name)()(torch.ones(1, 8, 8, 8)).shape == (1, 8, 8, 8)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", NAMES)
def test_numpy_allocates_only_the_result(name, order):
    tensor = torch.from_numpy(np.ones((1, 64, 64, 64), "f4", order))
    transform = getattr(vio, name)(copy=False)
    transform(tensor)  # a first call imports modules
    tracemalloc.start()
    transform(tensor)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tensor.nbytes < peak < 1.25 * tensor.nbytes


class Augmented:
    """A data set whose item is a result, and the share of its CPU time that other threads took."""

    def __init__(self):
        self.transform = tio.Compose([getattr(vio, name)() for name in NAMES])

    def __len__(self):
        return 1

    def __getitem__(self, index):
        tensor = torch.arange(80.0**3).reshape(1, 80, 80, 80)
        process, thread = time.process_time(), time.thread_time()
        result = seeded(self.transform, tensor)
        return result, 1 - (time.thread_time() - thread) / (time.process_time() - process)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_use_one_thread(context):
    expected, _ = pickle.loads(pickle.dumps(Augmented()))[0]
    options = {"batch_size": None, "num_workers": 1, "multiprocessing_context": context}
    ((found, on_other_threads),) = torch.utils.data.DataLoader(Augmented(), **options)
    assert torch.equal(found, expected)
    assert on_other_threads < 0.05


@pytest.mark.parametrize("version", ["0.23.1", "1.3.0", "2.0.0a2"])
def test_an_untested_version_is_refused(version, monkeypatch):
    monkeypatch.setattr(tio, "__version__", version)
    monkeypatch.delitem(sys.modules, "voxwarp.torchio")
    with pytest.raises(ImportError, match=f"torchio {version}"):
        importlib.import_module("voxwarp.torchio")
