"""nnUNetv2_train with and without voxwarp, for a few steps on a synthetic data set."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw

pytest.importorskip("nnunetv2")

import torch
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2
from torch.testing import assert_close

NAME, SHAPE = "Dataset001_Blobs", (30, 28, 26)
NETWORK = {
    "n_stages": 3,
    "features_per_stage": [2, 4, 4],
    "conv_op": "torch.nn.Conv3d",
    "kernel_sizes": [[3, 3, 3]] * 3,
    "strides": [[1, 1, 1], [2, 2, 2], [2, 2, 2]],
    "n_conv_per_stage": [1, 1, 1],
    "n_conv_per_stage_decoder": [1, 1],
}
CONFIGURATION = {
    "data_identifier": "cases",
    "batch_size": 2,
    "patch_size": [16, 20, 16],
    "spacing": [1, 1, 1],
    "use_mask_for_norm": [False],
    "batch_dice": False,
    "architecture": {
        "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
        "arch_kwargs": NETWORK,
        "_kw_requires_import": ["conv_op"],
    },
}


def write_preprocessed(folder):
    (folder / "cases").mkdir(parents=True)
    random = np.random.default_rng(0)
    for case in range(3):
        scores = vw.resize(random.normal(size=(4, 5, 5, 5)), SHAPE, channel_axis=0, device="cpu")
        labels = scores.argmax(0)[None].astype("i1")
        image = (labels + random.normal(0, 0.1, labels.shape)).astype("f4")
        places = {label: np.argwhere(labels == label) for label in (1, 2, 3)}
        stem = str(folder / "cases" / f"case{case}")
        nnUNetDatasetBlosc2.save_case(image, labels, {"class_locations": places}, stem)
    files = {
        "dataset": {
            "channel_names": {"0": "MR"},
            "labels": {"background": 0, "a": 1, "b": 2, "c": 3},
        },
        "dataset_fingerprint": {},
        "nnUNetPlans": {
            "dataset_name": NAME,
            "plans_name": "nnUNetPlans",
            "configurations": {"3d_fullres": CONFIGURATION},
        },
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


@pytest.mark.slow
def test_the_command_trains_on_the_same_batches(tmp_path, with_python):
    write_preprocessed(tmp_path / "preprocessed" / NAME)
    (tmp_path / "trainers").mkdir()
    shutil.copy(Path(__file__).with_name("short_trainer.py"), tmp_path / "trainers")
    settings = {
        f"nnUNet_{name}": str(tmp_path / name) for name in ("raw", "preprocessed", "results")
    }
    settings |= {"nnUNet_extTrainer": str(tmp_path / "trainers"), "nnUNet_n_proc_DA": "1"}

    def train(*command):
        arguments = NAME, "3d_fullres", "all", "-tr", "ShortTrainer", "-device", "cpu"
        record = {"RECORD": str(tmp_path / "record.pt")}
        environment = os.environ | with_python | settings | record
        subprocess.run([*command, *arguments], env=environment, check=True, timeout=600)
        return torch.load(record["RECORD"])

    wanted = train(Path(sys.executable).with_name("nnUNetv2_train"))
    found = train(sys.executable, "-m", "voxwarp.nnunet", "nnUNetv2_train")
    assert found["modules"].count("voxwarp.batchgenerators") == 3
    assert len(found["data"]) == 12
    assert_close(found["data"], wanted["data"], rtol=0, atol=1e-3)
    for our_levels, their_levels in zip(found["target"], wanted["target"], strict=True):
        for ours, theirs in zip(our_levels, their_levels, strict=True):
            labels, marks = theirs.split(1, 1)
            assert (ours.shape, ours.dtype) == (labels.shape, labels.dtype)
            assert ((ours == labels) | (marks == 2)).all()
    resampled = torch.cat([levels[0][:, 1, 0, 0, 0] for levels in wanted["target"]]) > 0
    assert resampled.sum() >= 5
    assert_close(found["loss"], wanted["loss"], rtol=0, atol=1e-3)


def test_an_untested_release_is_refused_for_training_but_not_for_prediction(monkeypatch):
    from voxwarp._compat import _nnunet_patch

    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.4.0")
    for name in "voxwarp.batchgenerators", "voxwarp._compat._batchgenerators_rules":
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.delattr("voxwarp._compat._batchgenerators_rules", raising=False)
    transforms = _nnunet_patch.training_transforms()
    assert len(transforms) == 3
    for transform in transforms.values():
        with pytest.raises(ImportError, match=r"batchgeneratorsv2 0\.4\.0, .*pip install"):
            transform((8, 8), random_crop=False)
