"""nnU-Net's resampling of images, labels and logits, with its results.

>>> import voxwarp.nnunet
>>> voxwarp.nnunet.install()

switches an installed nnU-Net over. For its commands, put `python -m voxwarp.nnunet` before them.
"""

from __future__ import annotations

import functools
import importlib.metadata
import sys
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._compat import _nnunet_patch
from ._compat._nnunet_rules import (
    LABEL_RULES,
    Resizer,
    installed_label_rule,
    interps,
    separate_axis,
    slice_by_slice,
)
from ._core import _checks
from ._core._frameworks import Array, admit, framework_of, type_name, without_gradients
from ._core._settings import RunOptions, refuse_unknown
from ._ops._arrays import resize_argmax

__all__ = [
    "convert_predicted_logits_to_segmentation_with_correct_shape",
    "install",
    "logits_to_labels",
    "resample_data_or_seg_to_shape",
]

_LEAST_WINNING_LOGIT = 1e-7  # below it, a sigmoid in float32 rounds to one half


def __dir__() -> list[str]:
    return __all__


def _read(data: Array, name: str, new_shape: Sequence[int]) -> tuple[Array, tuple[int, ...]]:
    data = admit(data, name)
    if data.ndim != 4:
        raise ValueError(
            f"{name} must have the axes (c, x, y, z), not the shape {tuple(data.shape)}"
        )
    return data, _checks.per_axis(new_shape, "new_shape", 3, _checks.count)


def _orders(order: int, order_z: int) -> tuple[int, int]:
    return _checks.integer(order, "order", most=5), _checks.integer(order_z, "order_z", most=5)


@without_gradients
def resample_data_or_seg_to_shape(
    data: Array,
    new_shape: Sequence[int],
    current_spacing: ArrayLike,
    new_spacing: ArrayLike,
    is_seg: bool = False,
    order: int = 3,
    order_z: int = 0,
    force_separate_z: bool | None = False,
    separate_z_anisotropy_threshold: float = 3,
    *,
    label_rule: str | None = None,
    device: str | None = None,
    **options: Unpack[RunOptions],
) -> NDArray[Any]:
    """As nnU-Net's function of this name. The result is a NumPy array of the type of `data`.

    Args:
        label_rule: "half": the largest label with half of the weight, or else 0. "nearest": the
            one with the most, and of equals the nearest voxel's. Default: that of the installed
            batchgenerators, or "half" if there is none.
        device, options: As for `voxwarp.affine`.
    """
    refuse_unknown(options, RunOptions)
    data, shape = _read(data, "data", new_shape)
    data = framework_of(data).to_numpy(data)
    orders = _orders(order, order_z)
    axis = separate_axis(
        force_separate_z, current_spacing, new_spacing, separate_z_anisotropy_threshold
    )
    rule = label_rule or (installed_label_rule() if is_seg else "half")
    resizer = Resizer(device, options, _checks.choice(rule, "label_rule", LABEL_RULES))
    if data.shape[1:] == shape:
        return np.asarray(data)
    result = np.empty((len(data), *shape), data.dtype)
    for channel, out in zip(data, result, strict=True):
        resizer.volume(channel, out, is_seg, *orders, axis)
    return result


@without_gradients
def logits_to_labels(
    logits: Array,
    new_shape: Sequence[int],
    current_spacing: ArrayLike,
    new_spacing: ArrayLike,
    order: int = 1,
    order_z: int = 0,
    force_separate_z: bool | None = None,
    separate_z_anisotropy_threshold: float = 3,
    *,
    regions_class_order: Sequence[int] | None = None,
    device: str | None = None,
    **options: Unpack[RunOptions],
) -> NDArray[Any]:
    """The labels that nnU-Net exports from logits, as a NumPy array of `new_shape`.

    The defaults are those of its plans. With them, the logits are read where they lie, on a GPU
    too, and only the labels are allocated. Regions and higher orders take one channel at a time.

    Args:
        regions_class_order: For a model of regions, the label of each channel.

    The rest is as for `resample_data_or_seg_to_shape`.
    """
    refuse_unknown(options, RunOptions)
    logits, shape = _read(logits, "logits", new_shape)
    order, order_z = _orders(order, order_z)
    spacings = current_spacing, new_spacing
    axis = separate_axis(force_separate_z, *spacings, separate_z_anisotropy_threshold)
    if regions_class_order is None and max(order, 0 if axis is None else order_z) < 2:
        return np.asarray(_fused_argmax(logits, shape, order, order_z, axis, device, options))

    def resized(channel: int) -> Any:
        return resample_data_or_seg_to_shape(
            logits[channel : channel + 1],
            shape,
            *spacings,
            False,
            order,
            order_z,
            force_separate_z,
            separate_z_anisotropy_threshold,
            device=device,
            **options,
        )[0]

    if regions_class_order is None:
        labels, best = np.zeros(shape, np.min_scalar_type(len(logits) - 1)), resized(0).copy()
        for channel in range(1, len(logits)):
            scores = resized(channel)
            labels[scores > best] = channel
            np.maximum(best, scores, out=best)
        return labels
    if len(regions_class_order) != len(logits):
        raise ValueError(
            f"regions_class_order has {len(regions_class_order)} labels for {len(logits)} channels"
        )
    labels = np.zeros(shape, np.min_scalar_type(max(regions_class_order)))
    for channel, label in enumerate(regions_class_order):
        labels[resized(channel) >= _LEAST_WINNING_LOGIT] = label
    return labels


def _fused_argmax(
    logits: Array,
    shape: tuple[int, ...],
    order: int,
    order_z: int,
    axis: int | None,
    device: str | None,
    options: RunOptions,
) -> Any:
    if not framework_of(logits).is_mutable:
        logits = np.asarray(logits)
    framework, stored = framework_of(logits), type_name(logits.dtype, "logits")
    labels = framework.empty(logits, shape, np.min_scalar_type(len(logits) - 1).name)

    def choose(scores: Array, out: Array, orders: Sequence[int] = (order, order)) -> None:
        resize_argmax(
            scores,
            tuple(out.shape),
            interp=interps(orders),
            round_to=stored if stored.endswith("float16") else None,
            out=out,
            device=device,
            **options,
        )

    if axis is not None and order_z == 0:
        slice_by_slice(choose, logits, labels, axis - 3)
    else:
        choose(logits, labels, [order_z if each == axis else order for each in range(3)])
    return framework.to_numpy(labels)


def _default_settings(configuration_manager: Any) -> dict[str, Any] | None:
    """The arguments that the plans give the default function for logits. None for another."""
    planned = configuration_manager.configuration
    given = {"order": 3, "force_separate_z": False} | planned["resampling_fn_probabilities_kwargs"]
    is_default = planned["resampling_fn_probabilities"] == resample_data_or_seg_to_shape.__name__
    return given if not given.pop("is_seg", False) and is_default else None


def convert_predicted_logits_to_segmentation_with_correct_shape(
    predicted_logits: Array,
    plans_manager: Any,
    configuration_manager: Any,
    label_manager: Any,
    properties_dict: dict[str, Any],
    return_probabilities: bool = False,
    num_threads_torch: int | None = None,
) -> Any:
    """As nnU-Net's function of this name: resamples, chooses labels, and undoes the cropping and
    the transposition. Probabilities, and plans that name another resampler, need every channel at
    the full size."""
    shape = properties_dict["shape_after_cropping_and_before_resampling"]
    box, whole = properties_dict["bbox_used_for_cropping"], properties_dict["shape_before_cropping"]
    original = [properties_dict["spacing"][axis] for axis in plans_manager.transpose_forward]
    planned = list(configuration_manager.spacing)
    geometry: tuple[Any, Any, Any] = (
        shape,
        original[: len(shape) - len(planned)] + planned,
        original,
    )
    if len(predicted_logits) != label_manager.num_segmentation_heads:
        raise ValueError(
            f"predicted_logits has {len(predicted_logits)} channels, "
            f"but the labels need {label_manager.num_segmentation_heads}"
        )

    default = _default_settings(configuration_manager)
    if default is not None and not return_probabilities:
        regions = label_manager.regions_class_order if label_manager.has_regions else None
        found = logits_to_labels(
            predicted_logits,
            *geometry,
            **default,
            regions_class_order=regions,
            threads=num_threads_torch,
        )
    else:
        resample: Any = (
            configuration_manager.resampling_fn_probabilities
            if default is None
            else functools.partial(resample_data_or_seg_to_shape, **default)
        )
        if not return_probabilities:
            found = label_manager.convert_logits_to_segmentation(
                resample(predicted_logits, *geometry)
            )
        else:
            shares = label_manager.apply_inference_nonlin(resample(predicted_logits, *geometry))
            found = label_manager.convert_probabilities_to_segmentation(shares)

    labels = np.zeros(whole, "uint8" if len(label_manager.foreground_labels) < 255 else "uint16")
    labels[tuple([slice(*ends) for ends in box])] = framework_of(found).to_numpy(found)
    back = list(plans_manager.transpose_backward)
    if not return_probabilities:
        return labels.transpose(back)
    shares = label_manager.revert_cropping_on_probabilities(shares, box, whole)
    shares = framework_of(shares).to_numpy(shares)
    return labels.transpose(back), shares.transpose([0, *(axis + 1 for axis in back)])


def install() -> None:
    """Switches nnU-Net to these functions and to the transforms of `voxwarp.batchgenerators`, in
    this process and in those that it starts from now on.

    No file changes, and plans stay valid for an nnU-Net without voxwarp.
    """
    _nnunet_patch.replace(
        {
            "nnunetv2.preprocessing.resampling.default_resampling": resample_data_or_seg_to_shape,
            "nnunetv2.inference.export_prediction": (
                convert_predicted_logits_to_segmentation_with_correct_shape
            ),
            **_nnunet_patch.training_transforms(),
        }
    )
    _nnunet_patch.repeat_in_workers(install)


def _run_command() -> Any:
    del sys.argv[0]
    commands = importlib.metadata.entry_points(group="console_scripts")
    if not sys.argv or sys.argv[0] not in commands.names:
        print(
            "usage: python -m voxwarp.nnunet nnUNetv2_predict|nnUNetv2_train ...", file=sys.stderr
        )
        print("It takes any of the commands that nnU-Net has installed.", file=sys.stderr)
        return 2
    install()
    return commands[sys.argv[0]].load()()


if __name__ == "__main__":
    # Workers find functions by their module's name, which here is not __main__.
    sys.exit(importlib.import_module("voxwarp.nnunet")._run_command())
