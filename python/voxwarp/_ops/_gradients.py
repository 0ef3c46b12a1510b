"""Handing a call to PyTorch's autograd, if it is on a tensor and something needs gradients."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._core._frameworks import NeedsGradientsError, PyTorch, framework_of, refuse_gradients

P = ParamSpec("P")
T = TypeVar("T")


def _need_gradients(arguments: list[object]) -> bool:
    try:
        refuse_gradients(arguments, "an argument")
    except NeedsGradientsError:
        return True
    return False


def differentiable(function: Callable[P, T]) -> Callable[P, T]:
    """The function's namesake in torch/_arrays.py takes such calls."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        is_tensor = isinstance(framework_of(args[0] if args else kwargs.get("a")), PyTorch)
        if not (is_tensor and _need_gradients([*args, *kwargs.values()])):
            return function(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        options = bound.arguments.pop("options")
        module = importlib.import_module("..torch._arrays", __package__)
        namesake: Callable[..., T] = getattr(module, function.__name__)
        return namesake(**bound.arguments, **options)

    return call
