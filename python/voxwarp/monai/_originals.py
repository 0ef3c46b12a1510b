"""The installed MONAI, and how to build on its classes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import monai
from monai import transforms

from .._compat._versions import require_tested

__all__ = ["RELEASE", "replacing", "transforms"]

require_tested(
    "monai", monai.__version__, ("1.4.0", "1.5.0", "1.5.1", "1.5.2", "1.6.0", "1.6.1", "1.6.2")
)
if monai.config.USE_COMPILED:
    raise ImportError(
        "voxwarp.monai does not give the numbers of MONAI's compiled resampler. Unset BUILD_MONAI, "
        "or use MONAI's own classes."
    )

RELEASE = tuple(int(part) for part in monai.__version__.partition("+")[0].split(".")[:3])

T = TypeVar("T", bound=type[Any])


def replacing(**members: type[Any]) -> Callable[[T], T]:
    """Gives the members that the original's constructor makes these subclasses of their classes.

    They keep their state, so no constructor's arguments need repeating here."""

    def decorate(cls: T) -> T:
        construct = cls.__init__

        @functools.wraps(construct)
        def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
            construct(self, *args, **kwargs)
            for name, subclass in members.items():
                _convert(getattr(self, name), subclass)

        cls.__init__, cls._replaced_members = initialise, members
        return cls

    return decorate


def _convert(instance: Any, subclass: type[Any]) -> None:
    instance.__class__ = subclass
    for name, inner in getattr(subclass, "_replaced_members", {}).items():
        _convert(getattr(instance, name), inner)
