"""OME-Zarr's coordinate transformations, as homogeneous matrices over an array's axes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._external import UnreadableError

Attributes = Mapping[str, Any]
Matrix = NDArray[np.float64]
Load = Callable[[str], Any]  # gives the numbers in the array that a transformation names


def _numbers(step: Attributes, shape: tuple[int, ...], load: Load) -> Matrix:
    kind = step["type"]
    if kind not in step and "path" not in step:
        raise ValueError(f"the {kind} has no numbers")
    numbers = np.array(step[kind] if kind in step else load(step["path"]), float)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        wanted = " by ".join(map(str, shape))
        raise ValueError(f"the {kind} {numbers.tolist()} is not {wanted} numbers")
    return numbers


def _matrix_of(step: Attributes, ndim: int, load: Load) -> Matrix:
    matrix = np.eye(ndim + 1)
    match step["type"]:
        case "identity":
            pass
        case "scale":
            matrix[:-1, :-1] = np.diag(_numbers(step, (ndim,), load))
        case "translation":
            matrix[:-1, -1] = _numbers(step, (ndim,), load)
        case "rotation":
            matrix[:-1, :-1] = _numbers(step, (ndim, ndim), load)
        case "affine":
            matrix[:-1] = _numbers(step, (ndim, ndim + 1), load)
        case "mapAxis":
            if sorted(step["mapAxis"]) != list(range(ndim)):
                raise ValueError(f"the mapAxis {step['mapAxis']} is no order of {ndim} axes")
            matrix[:-1] = matrix[step["mapAxis"]]
        case "sequence":
            matrix = _in_turn(step["transformations"], ndim, load)
        case "bijection":
            matrix = _matrix_of(step["forward"], ndim, load)
        case "byDimension":
            parts = step["transformations"]
            if sorted(axis for part in parts for axis in part["outputAxes"]) != list(range(ndim)):
                raise ValueError("the byDimension does not give each axis once")
            matrix[:-1] = 0
            for part in parts:
                inner = _matrix_of(part["transformation"], len(part["inputAxes"]), load)
                matrix[np.ix_(part["outputAxes"], [*part["inputAxes"], ndim])] = inner[:-1]
        case kind:
            raise UnreadableError(
                f"voxwarp reads only linear transformations that keep the number of axes, and not "
                f"its {kind}; save it without that, or resampled"
            )
    return matrix


def _in_turn(steps: Iterable[Attributes], ndim: int, load: Load) -> Matrix:
    matrix = np.eye(ndim + 1)
    for step in steps:
        matrix = _matrix_of(step, ndim, load) @ matrix
    return matrix


def _system_at(step: Attributes, end: str) -> str | None:
    """None for a system of another group. Drafts of 0.6 have the bare name."""
    named: Attributes | str = step[end]
    if isinstance(named, Mapping):
        return None if named.get("path") else named["name"]
    return named


class Placement(NamedTuple):
    array_axes: Sequence[Attributes]
    world_axes: Sequence[Attributes]
    world_from_index: Matrix


def _counted(axes: Sequence[Attributes], ndim: int) -> Sequence[Attributes]:
    if len(axes) != ndim:
        raise ValueError(f"it names {len(axes)} axes, but the array has {ndim}")
    return axes


def _follow_systems(
    multiscale: Attributes, own: Sequence[Attributes], ndim: int, load: Load
) -> Placement:
    """From 0.6 on, transformations lead from the levels' coordinate system to others, or back."""
    systems = {each["name"]: each["axes"] for each in multiscale["coordinateSystems"]}
    name = _system_at(own[-1], "output")
    axes = _counted(systems[name], ndim)
    matrix = _in_turn(own, ndim, load)
    left = list(multiscale.get("coordinateTransformations") or [])
    while True:
        ways = [
            (step, far, near == "input")
            for near, other in (("output", "input"), ("input", "output"))
            for step in left
            if _system_at(step, near) == name and (far := _system_at(step, other))
        ]
        if not ways:
            return Placement(axes, _counted(systems[name], ndim), matrix)
        if len(ends := sorted({far for _, far, _ in ways})) > 1:
            raise UnreadableError(
                f"it lies in several coordinate systems ({', '.join(ends)}); leave only the "
                "transformation to the one that you mean in its coordinateTransformations"
            )
        step, name, is_forward = ways[-1]
        between = _matrix_of(step, ndim, load)
        matrix = (between if is_forward else np.linalg.inv(between)) @ matrix
        left = [each for each in left if all(each is not way[0] for way in ways)]


def placement_of(multiscale: Attributes, dataset: Attributes, ndim: int, load: Load) -> Placement:
    """The dataset's own transformations act first, and then the pyramid's."""
    own = dataset.get("coordinateTransformations") or []
    if "coordinateSystems" in multiscale:
        return _follow_systems(multiscale, own, ndim, load)
    # Before 0.4 the axes are bare names, and before 0.3 always the same five.
    axes = [{"name": a} if isinstance(a, str) else a for a in multiscale.get("axes", "tczyx")]
    shared = multiscale.get("coordinateTransformations") or []
    return Placement(_counted(axes, ndim), axes, _in_turn([*own, *shared], ndim, load))
