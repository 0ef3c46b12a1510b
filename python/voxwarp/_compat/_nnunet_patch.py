"""Putting functions and classes in the place of nnU-Net's, here and in the processes from here."""

import importlib
import importlib.util
import multiprocessing
import sys
from collections.abc import Callable, Mapping
from typing import Any

_TRANSFORMS = {
    "batchgeneratorsv2.transforms.spatial.spatial": "SpatialTransform",
    "batchgeneratorsv2.transforms.spatial.low_resolution": "SimulateLowResolutionTransform",
    "batchgeneratorsv2.transforms.noise.gaussian_blur": "GaussianBlurTransform",
}


def _refusing_class(name: str, reason: str) -> type:
    def refuse(*_: Any, **__: Any) -> None:
        raise ImportError(reason)

    return type(name, (), {"__init__": refuse})


def training_transforms() -> dict[str, type]:
    """The drop-ins, by their originals' modules. Prediction imports the trainers but makes no
    transform, so an untested release is refused only when one is made."""
    if not importlib.util.find_spec("batchgeneratorsv2"):  # nnU-Net before 2.5 does not use it
        return {}
    try:
        ours = importlib.import_module("voxwarp.batchgenerators")
    except ImportError as error:
        return {home: _refusing_class(name, str(error)) for home, name in _TRANSFORMS.items()}
    return {home: getattr(ours, name) for home, name in _TRANSFORMS.items()}


def replace(by_module: Mapping[str, Callable[..., Any]]) -> None:
    """Each replaces its namesake in that module, and wherever nnU-Net has imported it."""
    for home, ours in by_module.items():
        theirs = getattr(importlib.import_module(home), ours.__name__)
        for name, module in list(sys.modules.items()):
            is_user = name == home or name.startswith("nnunetv2.")
            if is_user and vars(module).get(ours.__name__) is theirs:
                setattr(module, ours.__name__, ours)
    # A configuration remembers the functions that it has looked up.
    plans = importlib.import_module("nnunetv2.utilities.plans_handling.plans_handler")
    for name, member in vars(plans.ConfigurationManager).items():
        if name.startswith("resampling_fn_") and hasattr(member.fget, "cache_clear"):
            member.fget.cache_clear()


class _CallWhenUnpickled:
    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _call_and_pass_on, (self.function,)


def _call_and_pass_on(function: Callable[[], None]) -> _CallWhenUnpickled:
    function()
    return _CallWhenUnpickled(function)


def repeat_in_workers(function: Callable[[], None]) -> None:
    """nnU-Net spawns its workers, so they import it afresh. But each unpickles a copy of its
    parent's settings, before it starts its work."""
    process: Any = multiprocessing.current_process()
    process._config[function.__module__] = _CallWhenUnpickled(function)
