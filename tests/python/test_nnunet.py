"""voxwarp.nnunet against nnU-Net, if it is installed, and against its steps in scikit-image."""

import functools
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import voxwarp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import transform
from voxwarp import nnunet

pytestmark = pytest.mark.usefixtures("on_the_cpu")

SHAPE, NEW_SHAPE = (7, 12, 15), (16, 16, 32)  # all weights are exact, so ties are
# The current and the new spacing, and the axis that they set apart.
SPACINGS = [
    ((3, 1, 1), (1, 1, 1), None),
    ((3.1, 1, 1), (1, 9, 1), 0),
    ((1, 1, 1), (1, 4, 1), 1),
    ((1, 2, 5), (1, 1, 1), 2),
    ((1, 5, 5), (9, 1, 1), None),
]


def noise(channels, dtype):
    return np.random.default_rng(0).normal(0, 5, (channels, *SHAPE)).astype(dtype)


def resize(a, shape, order):
    return transform.resize(a.astype(float), shape, order, "edge", anti_aliasing=False)


def resize_labels(a, shape, order, rule):
    labels, nearest = np.unique(a), resize(a, shape, 0)
    if order == 0:
        return nearest
    shares = np.stack([resize(a == label, shape, order) for label in labels])
    if rule == "half":
        passes = shares >= 0.5
        return np.where(passes.any(0), labels[::-1][passes[::-1].argmax(0)], 0)
    of_nearest = np.take_along_axis(shares, np.searchsorted(labels, nearest)[None], 0)[0]
    return np.where(of_nearest == shares.max(0), nearest, labels[shares.argmax(0)])


def by_skimage(data, shape, axis, order, order_z=0, rule=None):
    in_plane = functools.partial(resize_labels, rule=rule) if rule else resize

    def volume(a):
        if axis is None:
            return in_plane(a, shape, order)
        plane = np.delete(shape, axis)
        slices = np.stack([in_plane(each, plane, order) for each in np.moveaxis(a, axis, 0)], axis)
        at = np.indices(shape, float)
        at[axis] = a.shape[axis] / shape[axis] * (at[axis] + 0.5) - 0.5
        along = functools.partial(
            ndimage.map_coordinates, coordinates=at, order=order_z, mode="nearest"
        )
        if not (rule and order_z):
            return along(slices)
        return sum(each * (along(1.0 * (slices == each)) > 0.5) for each in np.unique(slices))

    return np.stack([volume(a) for a in data]).astype(data.dtype)


def original():
    return pytest.importorskip("nnunetv2.preprocessing.resampling.default_resampling")


@pytest.fixture(params=["scikit-image", "nnU-Net"])
def expected(request):
    """A function, and the label rule to ask for."""
    if request.param == "scikit-image":
        return lambda data, shape, spacings, *orders, is_seg=False: by_skimage(
            data, shape, spacings[2], *orders, rule="half" if is_seg else None
        ), "half"
    theirs = original().resample_data_or_seg_to_shape
    return lambda data, shape, spacings, *orders, is_seg=False: theirs(
        data, shape, *spacings[:2], is_seg, *orders, None
    ), None


@pytest.mark.parametrize("orders", [(3, 0), (1, 0), (0, 0), (3, 1), (1, 3), (2, 0)])
@pytest.mark.parametrize("spacings", SPACINGS)
def test_images(expected, spacings, orders):
    data = noise(2, "f4")[:, :, ::-1]
    data[1] *= 0.1  # each channel is clipped to its own range
    found = nnunet.resample_data_or_seg_to_shape(
        data, NEW_SHAPE, *spacings[:2], False, *orders, None
    )
    assert found.dtype == np.float32
    assert_allclose(found, expected[0](data, NEW_SHAPE, spacings, *orders), 0, 1e-5 * data.max())


@pytest.mark.parametrize("orders", [(1, 0), (0, 0), (1, 1), (3, 0)])
@pytest.mark.parametrize("spacings", SPACINGS)
def test_labels(expected, spacings, orders):
    labels, (theirs, rule) = (noise(1, "f4") // 4).clip(-1, 2).astype("i1"), expected
    found = nnunet.resample_data_or_seg_to_shape(
        labels, NEW_SHAPE, *spacings[:2], True, *orders, None, label_rule=rule
    )
    assert_array_equal(
        found, theirs(labels, NEW_SHAPE, spacings, *orders, is_seg=True), strict=True
    )


@pytest.mark.parametrize("rule", ["half", "nearest"])
@pytest.mark.parametrize("order", [1, 3])
def test_labels_that_tie(rule, order):
    labels = np.random.default_rng(1).integers(-1, 4, (1, 8, 12, 16), "i2")
    found = nnunet.resample_data_or_seg_to_shape(
        labels, (4, 6, 16), 1, 1, True, order, label_rule=rule
    )
    assert_array_equal(found, by_skimage(labels, (4, 6, 16), None, order, rule=rule))


def test_the_nearest_slice_is_nnunets_where_rounding_decides(expected):
    for old, new in (4, 2), (26, 23), (30, 11):
        data, spacings = np.arange(old, dtype="f4").reshape(1, old, 1, 1), SPACINGS[1]
        found = nnunet.resample_data_or_seg_to_shape(
            data, (new, 2, 2), *spacings[:2], False, 3, 0, None
        )
        assert_array_equal(found, expected[0](data, (new, 2, 2), spacings, 3, 0))


def test_separate_z_can_be_forced_or_moved():
    data = noise(1, "f4")
    resample = functools.partial(
        nnunet.resample_data_or_seg_to_shape, data, NEW_SHAPE, (2, 1, 1), 1
    )
    for options, axis in [
        ({}, None),
        ({"force_separate_z": True}, 0),
        ({"force_separate_z": None, "separate_z_anisotropy_threshold": 1.5}, 0),
    ]:
        assert_allclose(resample(**options), by_skimage(data, NEW_SHAPE, axis, 3), 0, 2e-4)
    assert nnunet.resample_data_or_seg_to_shape(data, SHAPE, 1, 1) is data


@pytest.mark.parametrize("orders", [(1, 0), (1, 1), (3, 0)])
@pytest.mark.parametrize("spacings", SPACINGS)
def test_logits_are_rounded_to_float16_before_they_compete(expected, spacings, orders):
    logits = (8 + noise(6, "f4") / 500).astype("f2")
    scores = expected[0](logits, NEW_SHAPE, spacings, *orders)
    assert (np.sort(scores, 0)[-1] == np.sort(scores, 0)[-2]).mean() > 0.1
    found = nnunet.logits_to_labels(logits, NEW_SHAPE, *spacings[:2], *orders, precision="double")
    assert_array_equal(found, scores.argmax(0))
    in_single = nnunet.logits_to_labels(logits, NEW_SHAPE, *spacings[:2], *orders)
    assert (in_single != found).mean() < 1e-3


def test_later_regions_overwrite_earlier_ones():
    logits = noise(3, "f2")
    a, b, c = by_skimage(logits, NEW_SHAPE, None, 1) > 0
    found = nnunet.logits_to_labels(logits, NEW_SHAPE, 1, 1, regions_class_order=(2, 300, 1))
    assert_array_equal(found, np.select([c, b, a], [1, 300, 2]))


def test_the_export_allocates_only_labels_and_puts_them_back_in_place():
    logits, shape = noise(40, "f2"), (64, 64, 64)
    plans = SimpleNamespace(transpose_forward=[2, 0, 1], transpose_backward=[1, 2, 0])
    planned = {
        "resampling_fn_probabilities": "resample_data_or_seg_to_shape",
        "resampling_fn_probabilities_kwargs": {
            "is_seg": False,
            "order": 1,
            "force_separate_z": None,
        },
    }
    in_2d = SimpleNamespace(spacing=[1, 1], configuration=planned)
    labels = SimpleNamespace(
        has_regions=False, num_segmentation_heads=40, foreground_labels=range(39)
    )
    case = {
        "spacing": (1, 1, 5),
        "shape_before_cropping": (70, 64, 66),
        "bbox_used_for_cropping": [[3, 67], [0, 64], [1, 65]],
        "shape_after_cropping_and_before_resampling": shape,
    }
    tracemalloc.start()
    found = nnunet.convert_predicted_logits_to_segmentation_with_correct_shape(
        logits, plans, in_2d, labels, case
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * found.size
    inner = by_skimage(logits, shape, 0, 1).argmax(0).astype("u1")
    assert_array_equal(
        found, np.pad(inner, [(3, 3), (0, 0), (1, 1)]).transpose(1, 2, 0), strict=True
    )


def test_wrong_arguments():
    with pytest.raises(ValueError, match="must have the axes"):
        nnunet.resample_data_or_seg_to_shape(np.ones(SHAPE), NEW_SHAPE, 1, 1)
    with pytest.raises(ValueError, match="new_spacing must be positive"):
        nnunet.logits_to_labels(noise(2, "f2"), NEW_SHAPE, 1, (1, 0, 1))
    with pytest.raises(ValueError, match="3 labels for 2 channels"):
        nnunet.logits_to_labels(noise(2, "f2"), NEW_SHAPE, 1, 1, regions_class_order=(1, 2, 3))


@pytest.mark.parametrize("probabilities", [False, True])
@pytest.mark.parametrize("resampler", ["resample_data_or_seg_to_shape", "resample_torch_fornnunet"])
@pytest.mark.parametrize("regions", [None, (1, 2, 3)])
def test_the_export_is_nnunets(regions, resampler, probabilities):
    theirs = pytest.importorskip("nnunetv2.inference.export_prediction")
    import torch
    from nnunetv2.utilities.label_handling.label_handling import LabelManager
    from nnunetv2.utilities.plans_handling.plans_handler import ConfigurationManager

    given = {"is_seg": False, "force_separate_z": None} | (
        {} if "torch" in resampler else {"order": 1}
    )
    planned = {
        "architecture": {},
        "spacing": [4, 1, 1],
        "resampling_fn_probabilities": resampler,
        "resampling_fn_probabilities_kwargs": given,
    }
    names = {"a": (1, 2, 3), "b": (2, 3), "c": 3} if regions else {"a": 1, "b": 2}
    arguments = (
        torch.from_numpy(noise(3, "f2")),
        SimpleNamespace(transpose_forward=[2, 0, 1], transpose_backward=[1, 2, 0]),
        ConfigurationManager(planned),
        LabelManager({"background": 0, **names}, regions),
        {
            "spacing": (1, 1, 2),
            "shape_before_cropping": (20, 17, 32),
            "bbox_used_for_cropping": [[3, 19], [1, 17], [0, 32]],
            "shape_after_cropping_and_before_resampling": NEW_SHAPE,
        },
        probabilities,
    )
    found, wanted = (
        module.convert_predicted_logits_to_segmentation_with_correct_shape(*arguments)
        for module in (nnunet, theirs)
    )
    if probabilities:
        assert_allclose(found[1], wanted[1], 0, 1e-3, strict=True)
        found, wanted = found[0], wanted[0]
    assert_array_equal(found, wanted, strict=True)


# ---- Switching nnU-Net over

EXPORT = "convert_predicted_logits_to_segmentation_with_correct_shape"
COMMAND = f"""
import multiprocessing, sys
from nnunetv2.inference import predict_from_raw_data
from nnunetv2.preprocessing.resampling import default_resampling

def homes(depth):
    found = [default_resampling.resample_data_or_seg_to_shape, predict_from_raw_data.{EXPORT}]
    print(*[each.__module__ for each in found], flush=True)
    if depth:
        worker = multiprocessing.get_context("spawn").Process(target=homes, args=(depth - 1,))
        worker.start()
        worker.join()

def main():
    homes(int(sys.argv[1]))
"""
LOOK_ALIKE = {
    "preprocessing/resampling/default_resampling": "def resample_data_or_seg_to_shape(): ...",
    "inference/export_prediction": f"def {EXPORT}(): ...",
    "inference/predict_from_raw_data": f"from .export_prediction import {EXPORT}",
    "utilities/plans_handling/plans_handler": "class ConfigurationManager: ...",
    "__init__": "",
}


@pytest.mark.parametrize("package", ["look-alike", "nnU-Net"])
def test_one_call_reaches_the_workers_and_theirs(package, tmp_path, monkeypatch):
    files = {
        "command.py": COMMAND,
        "command-1.dist-info/METADATA": "Name: command\nVersion: 1\n",
        "command-1.dist-info/entry_points.txt": "[console_scripts]\npredict = command:main\n",
    }
    if package == "nnU-Net":
        original()
    else:
        files |= {f"nnunetv2/{name}.py": text for name, text in LOOK_ALIKE.items()}
        # Like nnU-Net before 2.5, it comes without batchgeneratorsv2.
        files["sitecustomize.py"] = "import sys; sys.modules['batchgeneratorsv2'] = None"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(voxwarp.__file__).parent.parent}")
    late = "import command, voxwarp.nnunet; voxwarp.nnunet.install(); command.homes(2)"
    for words in ["-c", late], ["-m", "voxwarp.nnunet", "predict", "2"]:
        printed = subprocess.check_output([sys.executable, *words], text=True).split()
        assert [each for each in printed if "." in each][-6:] == ["voxwarp.nnunet"] * 6
    assert subprocess.run([sys.executable, "-m", "voxwarp.nnunet"], check=False).returncode == 2
