"""Tensors, vectors and diffusion gradients, which turn with an image as the library chooses."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from .. import _native
from .._core import _checks, _repeats
from .._core._frameworks import TYPE_CODES, TYPE_NAMES, type_name
from .._core._image import grid_of, roles_of_layout
from .._core._metadata import ValueKind

if TYPE_CHECKING:
    from .._core._engine import Job, Member
    from .._native import Info
    from ._input import Input


class Said(NamedTuple):
    """vw_turning_options."""

    tensors: str | None
    vectors: bool
    vector_axes: str | None

    @classmethod
    def checked(cls, tensors: str | None, vectors: bool, vector_axes: str | None) -> Said:
        for name, value in ("tensors", tensors), ("vector_axes", vector_axes):
            if value is not None and not isinstance(value, str):
                raise TypeError(f"{name} must be a name such as 'fsl', not {value!r}")
        return cls(tensors, _checks.flag(vectors, "vectors"), vector_axes)

    @property
    def names_directions(self) -> bool:
        return self.vectors or self.vector_axes is not None or self.tensors not in (None, "none")


NOTHING_SAID = Said(None, False, None)
_states_directions = functools.lru_cache(maxsize=64)(_native.states_directions)


def _info_of(source: Input) -> Info:
    assert source.image
    sizes = dict(zip(source.image.layout, source.array.shape, strict=True))
    code = TYPE_CODES[type_name(source.array.dtype, "image")]
    return grid_of(source.image), code, sizes.get("c", 1), sizes.get("t", 1)


def group_frames(source: Input, said: Said) -> None:
    """If the user says that the frames are tensors or vectors, makes them the components."""
    if said.names_directions and (count := _native.frames_per_value(_info_of(source), said)) > 1:
        source.group_frames(count)


def turn(job: Job, source: Input, members: tuple[Member, ...], said: Said) -> None:
    """Gives the job its reorientation and its turned header. `members` move the content."""
    header = job.metadata.of_values
    if said == NOTHING_SAID and not (header and _states_directions(header)):
        return
    assert source.image and job.target.grid
    _repeats.abandon()
    steps = tuple([member.step() for member in members]) or None
    reorientation, turned, code = _native.choose_turning(
        header, _info_of(source), said, job.target.grid, steps, job.frame_matrices
    )
    job.metadata = job.metadata._replace(of_values=turned)
    if reorientation:
        job.settings = job.settings.replace(**reorientation)
        job.roles = roles_of_layout(source.image.layout)
        job.usual_type = TYPE_NAMES[code - 1]
    if said.names_directions:
        source.restate(values=ValueKind.PLAIN)
