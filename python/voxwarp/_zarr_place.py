"""Where a new store goes: what it may replace, and how it takes that place only when whole."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import secrets
import shutil
import time
from pathlib import Path
from typing import Literal

import zarr

from . import _zarr_access, _zarr_attributes, _zarr_ome
from ._external import refuse_url
from ._zarr_array import storing
from ._zarr_find import level_in_parent, levels_of
from ._zarr_store import METADATA_FILES, is_node, open_node

_NO_DATA = {*METADATA_FILES, ".zattrs", ".zmetadata", ".DS_Store"}
_BEST_COMPRESSION = 20  # to count on, as for other compressed outputs


def _is_mount_point(folder: Path) -> bool:
    """Unlike os.path.ismount, it knows a bind mount: a rename between two mounts fails with EXDEV
    before the system looks for the file."""
    absent = f".voxwarp-{secrets.token_hex(6)}"
    try:
        os.rename(folder / absent, folder.parent / absent)
    except OSError as error:
        return error.errno == errno.EXDEV
    return False


def _parent_group(target: Path) -> zarr.Group | None:
    node = open_node(target.parent) if is_node(target.parent) else None
    return node if isinstance(node, zarr.Group) else None


def _check_is_no_part(target: Path) -> None:
    """Of a larger whole, whose metadata would go on describing what was there."""
    if level_in_parent(target):
        raise OSError("this is a level of an OME-Zarr image; name the image, or another place")
    parent = _parent_group(target)
    ome = {} if parent is None else _zarr_ome.ome_part(parent.attrs.asdict())
    if "bioformats2raw.layout" in ome and target.exists():
        raise OSError(
            "this is a part of a store from bioformats2raw, which describes it elsewhere too; "
            "choose another name"
        )


def _check_replaceable(target: Path) -> None:
    """Only one image may be lost to another, as with any file."""
    _check_is_no_part(target)
    if not os.path.lexists(target):
        return
    advice = "remove it yourself, or choose another name"
    if not target.is_dir() or (any(target.iterdir()) and not is_node(target)):
        raise OSError(f"this exists and is no Zarr store, so it is not replaced; {advice}")
    if not os.access(target, os.W_OK) or not target.stat().st_mode & 0o222:
        raise OSError(f"this store is read-only; {advice}")
    if _is_mount_point(target):
        raise OSError("a mount point cannot be replaced; name a store inside it")
    if not is_node(target):
        return
    try:
        node = open_node(target)
        levels = levels_of(node)
        first = [level for level in levels if level.multiscale is levels[0].multiscale]
        own = {level.path.split("/")[0] for level in first} | _NO_DATA
    except OSError as error:
        raise OSError(f"this store is damaged, so what it holds is unknown; {advice}") from error
    others = sorted(name for name in os.listdir(target) if name not in own)
    others = [name for name in others if not name.startswith(".voxwarp-")]
    if isinstance(node, zarr.Array):  # all but its chunks
        others = [name for name in others if name.strip("c.0123456789")]
    if others:
        raise OSError(
            f"this store holds more than an image ({', '.join(others[:5])}), which would be lost; "
            + advice
        )


def _exchange(a: Path, b: Path) -> bool:
    """Swaps two names in one step. False if the system or the disk cannot."""
    at_working_folder, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if not rename:
        return False
    return bool(rename(at_working_folder, bytes(a), at_working_folder, bytes(b), exchange) == 0)


class Place:
    """A hidden folder beside the target. The store grows in `store`; the rest is scratch space."""

    def __init__(self, path: str) -> None:
        refuse_url(path)
        self.target = Path(os.path.realpath(path))
        _check_replaceable(self.target)
        self.image = self._labelled_image()
        beside = self.target.parents[1] if self.image is not None else self.target.parent
        self.folder = beside / f".voxwarp-{secrets.token_hex(6)}.part"
        self.store = self.folder / "store"
        self._is_flushed = False

    @property
    def zarr_format(self) -> Literal[2, 3]:
        """A group does not see members in another format than its own."""
        around = _parent_group(self.target) if self.image is None else self.image
        return 3 if around is None else around.metadata.zarr_format

    def _labelled_image(self) -> zarr.Group | None:
        """The OME-Zarr image in whose group `labels` the target lies, if any."""
        labels = self.target.parent
        if labels.name != "labels":
            return None
        node = open_node(labels.parent) if is_node(labels.parent) else None
        if isinstance(node, zarr.Group) and levels_of(node):
            return node
        if self.target.suffix.lower() != ".zarr" and labels.parent.suffix.lower() == ".zarr":
            raise OSError(f"{labels.parent.name} is no OME-Zarr image; write that first")
        return None

    def make_folder(self, image_bytes: int) -> None:
        if self.target.exists():
            for folder in self.folder, self.store:
                _zarr_access.make_private_folder(folder, self.target)
        else:
            self.folder.mkdir()
        disk = shutil.disk_usage(self.folder)
        if disk.total and image_bytes > _BEST_COMPRESSION * disk.free:
            raise OSError(
                f"the image has {image_bytes / 2**30:.4g} GiB, but the disk has "
                f"{disk.free / 2**30:.4g} GiB free; check its size and spacing, or make room"
            )

    def _add_to_list(self, labels: Path) -> None:
        """The list is edited in a copy, which then replaces it as any other output would."""
        copy = self.folder / "labels"
        copy.mkdir()
        for name in *METADATA_FILES, ".zattrs":
            if (labels / name).exists():
                shutil.copyfile(labels / name, copy / name)
        group = zarr.open_group(zarr.storage.LocalStore(copy), zarr_format=self.zarr_format)
        ome = _zarr_ome.ome_part(group.attrs.asdict())
        names = list(ome.get("labels", []))
        if self.target.name in names:
            return
        listed = {**ome, "labels": [*names, self.target.name]}
        group.attrs.update(_zarr_attributes.with_version(listed, self.zarr_format))
        for file in list(copy.iterdir()):
            if (labels / file.name).exists():
                _zarr_access.copy_access(labels / file.name, file)
                _zarr_access.flush(file)
            file.replace(labels / file.name)

    def _list_as_labels(self) -> None:
        """Under a lock, or of two runs that add labels only one might be listed."""
        lock = os.open(self.target.parent, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # a disk without locks must still take labels
                fcntl.flock(lock, fcntl.LOCK_EX)
            self._add_to_list(self.target.parent)
        finally:
            os.close(lock)

    def _replace_target(self) -> None:
        if _exchange(self.store, self.target):
            return
        # Not in our folder, so that nothing that tidies up can remove the only copy.
        aside = self.folder.with_suffix(".old")
        try:
            self.target.rename(aside)
            self.store.rename(self.target)
        finally:
            if aside.exists():
                aside.rename(self.store if self.target.exists() else self.target)

    def flush(self) -> None:
        """A store that replaces another must be on the disk before that one goes."""
        if self.target.exists() and not self._is_flushed:
            with storing():
                _zarr_access.ready_to_replace(self.store, self.target)
            self._is_flushed = True

    def commit(self) -> None:
        self.flush()
        _check_replaceable(self.target)  # hours may have passed
        with storing():
            if self.image is not None:
                self.target.parent.mkdir(exist_ok=True)
            if self.target.exists():
                self._replace_target()
                _zarr_access.flush(self.target.parent)
            else:
                self.store.rename(self.target)
            if self.image is not None:
                self._list_as_labels()
        self.discard()

    def discard(self) -> None:
        """Tries again while another process's last chunks arrive."""
        for _ in range(20):
            try:
                shutil.rmtree(self.folder)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EBUSY):
                    return
            if not self.folder.exists():
                return
            time.sleep(0.1)
