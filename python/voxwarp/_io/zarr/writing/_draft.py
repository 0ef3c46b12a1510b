"""Writing OME-Zarr: a draft with empty levels is filled, and then committed or discarded.

with Draft(path, description, Form(levels=3), warn) as draft:
    fill(draft.image)  # with Group's methods, or in any process with `open_level` and `fill_level`
    for name, stored in draft.labels.items():
        fill(draft.add_labels(name, description_of_labels))
    draft.commit()
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...._core import _checks
from ...._core._metadata import ValueKind
from ..._external import Description, Warn, changed
from .._array import Stored, storing
from .._inherited import Inherited, stamp_at
from .._labels import about_labels, level_grids, open_labels
from .._read import open_stored
from .._store import locate
from . import _attributes
from ._attributes import kept_of
from ._form import ONE_OR_INHERITED, Blocks, Form, blocks_for, zarr_format_for
from ._group import Group
from ._place import Place
from ._pyramid import plan_levels

if TYPE_CHECKING:
    from ...._native import Grid


def _check_is_label_image(image: Description) -> None:
    if image.values != ValueKind.LABELS:
        raise ValueError("this is a place for labels; give `labels`")
    if image.is_color:
        raise ValueError("an image's labels must be integers, not colours; write a separate store")
    if not _attributes.is_label_image(image):
        raise ValueError(
            f"an image's labels must be integers, not {image.dtype.name}; change their `type`"
        )


def _levels_for(image: Description, form: Form, model: list[Grid]) -> list[Description]:
    """An inherited count of levels may be cut short, but one that was asked for is not."""
    if form.levels is ONE_OR_INHERITED:
        return plan_levels(image, len(model) or Inherited.of(image).levels, model)
    levels = plan_levels(image, _checks.count(form.levels, "levels"), model)
    if len(levels) < form.levels:
        raise ValueError(
            f"{form.levels} levels are too many, since level {len(levels) - 1} is one voxel; ask "
            f"for at most {len(levels)}"
        )
    return levels


def is_source_unchanged(image: Description) -> bool:
    return stamp_at(locate(image.source)) == Inherited.of(image).stamp


class Draft:
    """Nothing changes under the path until `commit`. Leaving a `with` discards what is left.

    Attributes:
        labels: Those of the input, by name. Each must go through `add_labels`.
    """

    def __init__(
        self, path: str, image: Description, form: Form, warn: Warn, obstacle: str = ""
    ) -> None:
        """`obstacle` says why the input's labels cannot come along, if they cannot."""
        if len(image.grid[0]) == 1:
            raise ValueError("OME-Zarr needs two or three axes of space; write .nrrd or .npy")
        self.path = path
        self._place = place = Place(path)
        self._form, self._inherited = form, Inherited.of(image)
        self._zarr_format = zarr_format_for(form, place.group_format, self._inherited.zarr_format)
        name, model = place.target.name, []
        self.labels: dict[str, Stored] = {}
        beside = image
        if place.image is None:
            self._open_labels(image, obstacle, warn)
        else:
            _check_is_label_image(image)
            name, model = f"labels/{name}", level_grids(place.image)
            beside = open_stored(str(place.image), None, lambda _: None).description
            image = _attributes.in_body_of(image, beside)
        self._image_layout = _attributes.layout_for(beside)
        place.check_replaceable(self.labels)
        levels = _levels_for(image, form, model)
        self._groups: list[Group] = []
        try:
            with storing():
                place.make_folder(image.box.voxels * image.voxel_bytes)
            self.image = self._add_group(place.store, name, levels, place.target)
        except BaseException:
            self.discard()
            raise
        _attributes.warn_of_direction(image, warn)
        if others := ", ".join(self._inherited.other_members[:5]):
            warn(f"the input's other members ({others}) stay behind; copy those that still hold")

    def _open_labels(self, image: Description, obstacle: str, warn: Warn) -> None:
        names = () if self._form.drop_labels else self._inherited.labels
        if names and obstacle:
            warn(
                f"the input's labels ({', '.join(names)}) stay behind, since {obstacle}; put each "
                "on the new grid, and write it to labels/NAME in the new store"
            )
            return
        for name in names:
            with about_labels(name):
                self.labels[name] = open_labels(image.source, None, name, lambda _: None)

    def _add_group(self, folder: Path, name: str, levels: list[Description], old: Path) -> Group:
        """`old` is where the group will end up."""
        image, own = levels[0], Inherited.of(levels[0])
        blocks = blocks_for(image, self._form, Blocks(own.chunk, own.shard), self._zarr_format)
        # Labels keep an axis of length 1 that their image has too.
        layout = _attributes.layout_for(image, own.chunk.keys() & set(self._image_layout))
        group = Group(folder, name, levels, layout, blocks, self._zarr_format, kept_of(old, image))
        self._groups.append(group)
        return group

    def add_labels(self, name: str, labels: Description) -> Group:
        """Makes an empty group for labels, with as many levels as the image and its factors."""
        model = [level.description for level in self.image.levels]
        labels = labels._replace(source=self.labels[name].description.source)
        labels = _attributes.in_body_of(labels, model[0])
        levels = plan_levels(labels, len(model), [level.grid for level in model])
        folder, name = self._place.folder / f"labels-{len(self._groups)}", f"labels/{name}"
        return self._add_group(folder, name, levels, self._place.target / name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def flush(self) -> None:
        """The slow part of `commit`, for a caller that may still give up after it."""
        if not self._groups:
            return
        if self.labels and not is_source_unchanged(self.image.levels[0].description):
            raise changed("the input")
        for group in self._groups:
            group.finish()
        made = {group.name.removeprefix("labels/"): group.folder for group in self._groups[1:]}
        self._groups.clear()
        self._place.assemble(made, self._zarr_format, self._inherited.is_consolidated)

    def commit(self) -> None:
        self.flush()
        self._place.commit(self.labels, self._zarr_format)

    def discard(self) -> None:
        self._place.discard()
