"""Handing a call to PyTorch's autograd, if it is on a tensor and something needs gradients."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._core._frameworks import NeedsGradientsError, PyTorch, framework_of

P = ParamSpec("P")
T = TypeVar("T")


def differentiable(function: Callable[P, T]) -> Callable[P, T]:
    """Where the function refuses gradients, its namesake in torch/_arrays.py takes the call. So no
    other call pays for a second look at its arguments."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except NeedsGradientsError:
            bound = signature.bind(*args, **kwargs)
            if not isinstance(framework_of(bound.arguments["a"]), PyTorch):
                raise
        bound.apply_defaults()
        options = bound.arguments.pop("options")
        module = importlib.import_module("..torch._arrays", __package__)
        namesake: Callable[..., T] = getattr(module, function.__name__)
        return namesake(**bound.arguments, **options)

    return call
