"""Putting functions in the place of nnU-Net's, here and in the processes that start from here."""

import importlib
import multiprocessing
import sys
from collections.abc import Callable, Mapping
from typing import Any


def replace(by_module: Mapping[str, Callable[..., Any]]) -> None:
    """Each function replaces its namesake in that module, and wherever nnU-Net has imported it."""
    for home, ours in by_module.items():
        theirs = getattr(importlib.import_module(home), ours.__name__)
        for name, module in list(sys.modules.items()):
            if name.startswith("nnunetv2.") and vars(module).get(ours.__name__) is theirs:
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
