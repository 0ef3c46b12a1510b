"""Where a new store goes: what it may replace, and how it takes that place only when whole."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import itertools
import os
import secrets
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal

import zarr

from ...._core._boxes import in_lanes
from ..._external import refuse_url
from .. import _ome
from .._array import storing
from .._find import level_in_parent, levels_of
from .._inherited import listed_labels
from .._store import METADATA_FILES, is_node, open_node
from . import _attributes, _consolidated

# ---- Giving a new store the access of the old, and flushing it -----------------------------------


_ACLS = ("system.posix_acl_access", "system.posix_acl_default")
_FLUSHES_AT_ONCE = 16  # a journal commits those that wait together


def _attribute_names(path: Path) -> list[str]:
    try:
        return os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def copy_access(old: Path, new: Path) -> None:
    """The owner, mode, ACLs and other extended attributes, as in `src/io/fs/atomic_file.c`."""
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    for owner in status.st_uid, -1:
        with contextlib.suppress(OSError):
            os.chown(new, owner, status.st_gid)
            break
    else:  # our own group gets no more than everyone had
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    for name in set(_ACLS).intersection(_attribute_names(new)):
        os.removexattr(new, name)
    for name in _attribute_names(old):
        try:
            os.setxattr(new, name, os.getxattr(old, name))
        except OSError:
            if name in _ACLS:
                raise
    with contextlib.suppress(PermissionError):  # as on FAT, which has no modes
        new.chmod(mode)


def make_private_folder(folder: Path, old: Path) -> None:
    """Workers under another account need the group's access, if that may write the old store."""
    folder.mkdir(0o700)
    if old.stat().st_mode & stat.S_IWGRP:
        copy_access(old, folder)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # which comes from a disk that has no such call
            raise
    finally:
        os.close(descriptor)


def _deepest_file(folder: Path) -> Path | None:
    """One of the store's chunk files, if it has any."""
    found = (Path(top, files[0]) for top, _, files in os.walk(folder, topdown=False) if files)
    return next(found, None)


def _with_models(
    new: Path, old: Path, folder_model: Path, file_model: Path | None
) -> Iterator[tuple[Path, Path | None]]:
    """Each entry of `new` with the old one whose access it takes: its namesake, if there is one."""
    folder_model = old if old.is_dir() else folder_model
    for entry in new.iterdir():
        namesake = old / entry.name
        if entry.is_dir():
            yield from _with_models(entry, namesake, folder_model, file_model)
        else:
            yield entry, namesake if namesake.is_file() else file_model
    yield new, folder_model


def ready_to_replace(new: Path, old: Path) -> None:
    def ready(pair: tuple[Path, Path | None]) -> None:
        entry, model = pair
        # What a worker has made under another account is not ours to change.
        if model and os.geteuid() in (0, entry.stat().st_uid):
            copy_access(model, entry)
        flush(entry)

    for _ in in_lanes(ready, _with_models(new, old, old, _deepest_file(old)), _FLUSHES_AT_ONCE):
        pass


# ---- Replacing -----------------------------------------------------------------------------------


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
    """Refuses a part of a larger store, whose metadata would go on describing the old part."""
    if level_in_parent(target):
        raise OSError("this is a level of an OME-Zarr image; name the image, or another place")
    parent = _parent_group(target)
    ome = {} if parent is None else _ome.ome_part(parent.attrs.asdict())
    if "bioformats2raw.layout" in ome and target.exists():
        raise OSError(
            "this is a part of a store from bioformats2raw, which describes it elsewhere too; "
            "choose another name"
        )


def _other_members(folder: Path, name: str, labels: Collection[str]) -> list[str]:
    """What a node holds besides its own image and those labels, by the paths from the store."""
    node = open_node(folder)
    levels = levels_of(node)
    first = [level for level in levels if level.multiscale is levels[0].multiscale]
    own = {level.path.split("/")[0] for level in first} | _NO_DATA
    members = [n for n in os.listdir(folder) if n not in own and not n.startswith(".voxwarp-")]
    if isinstance(node, zarr.Array):  # all but its chunks
        members = [each for each in members if each.strip("c.0123456789")]
    others = []
    for each in sorted(members):
        is_renewed = any(f"labels/{label}/".startswith(f"{name}{each}/") for label in labels)
        if is_renewed and is_node(folder / each):
            others += _other_members(folder / each, f"{name}{each}/", labels)
        else:
            others.append(name + each)
    return others


def _check_replaceable(target: Path, labels: Collection[str]) -> None:
    """A store may replace only a single image, and labels only those of the same name."""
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
        others = _other_members(target, "", labels)
    except OSError as error:
        raise OSError(f"this store is damaged, so what it holds is unknown; {advice}") from error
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


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Without this lock, of two runs that add members to a group only one might be listed."""
    lock = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # a disk without locks must still take members
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _put_in_place(new: Path, file: Path) -> None:
    if file.exists():
        copy_access(file, new)
        flush(new)
    shutil.move(new, file)


def _list_labels(folder: Path, names: Collection[str], zarr_format: Literal[2, 3]) -> None:
    """Adds the names to the attributes of the group `labels`, which it makes if need be."""
    group = zarr.open_group(zarr.storage.LocalStore(folder), zarr_format=zarr_format)
    attributes = group.attrs.asdict()
    listed = list(dict.fromkeys([*listed_labels(attributes), *names]))
    ome = {**_ome.ome_part(attributes), "labels": listed}
    group.attrs.update(_attributes.with_version(ome, zarr_format))


class Place:
    """A hidden folder beside the target. The store grows in `store`; the rest is scratch space."""

    def __init__(self, path: str) -> None:
        refuse_url(path)
        self.target = Path(os.path.realpath(path))
        self.image = self._labelled_image()
        beside = self.image or self.target.parent
        self.folder = beside / f".voxwarp-{secrets.token_hex(6)}.part"
        self.store = self.folder / "store"
        self._is_flushed = False

    @property
    def group_format(self) -> Literal[2, 3] | None:
        """The Zarr version of the group that the store will be a member of, if any."""
        around = _parent_group(self.target.parent if self.image else self.target)
        return None if around is None else around.metadata.zarr_format

    def check_replaceable(self, labels: Collection[str]) -> None:
        """Fails unless a store that has these labels may replace the target."""
        _check_replaceable(self.target, labels)

    def _labelled_image(self) -> Path | None:
        """The OME-Zarr image in whose group `labels` the target lies, if any."""
        labels = self.target.parent
        if labels.name != "labels":
            return None
        node = open_node(labels.parent) if is_node(labels.parent) else None
        if isinstance(node, zarr.Group) and levels_of(node):
            return labels.parent
        if self.target.suffix.lower() != ".zarr" and labels.parent.suffix.lower() == ".zarr":
            raise OSError(f"{labels.parent.name} is no OME-Zarr image; write that first")
        return None

    def make_folder(self, image_bytes: int) -> None:
        if self.target.exists():
            for folder in self.folder, self.store:
                make_private_folder(folder, self.target)
        else:
            self.folder.mkdir()
        disk = shutil.disk_usage(self.folder)
        if disk.total and image_bytes > _BEST_COMPRESSION * disk.free:
            raise OSError(
                f"the image has {image_bytes / 2**30:.4g} GiB, but the disk has "
                f"{disk.free / 2**30:.4g} GiB free; check its size and spacing, or make room"
            )

    def _list_as_labels(self, zarr_format: Literal[2, 3]) -> None:
        """The list is edited in a copy, which then replaces it as any other output would."""
        labels, copy = self.target.parent, self.folder / "labels"
        copy.mkdir()
        with _locked(labels):
            for name in *METADATA_FILES, ".zattrs":
                if (labels / name).exists():
                    shutil.copyfile(labels / name, copy / name)
            _list_labels(copy, [self.target.name], zarr_format)
            for file in list(copy.iterdir()):
                _put_in_place(file, labels / file.name)

    def _renew_consolidated(self) -> None:
        """Updates the consolidated metadata of each group above the store that has any."""
        for group in itertools.takewhile(is_node, self.target.parents):
            with _locked(group):
                if _consolidated.is_consolidated(group):
                    new = self.folder / "consolidated"
                    new.write_text(_consolidated.renewed(group, self.target))
                    _put_in_place(new, _consolidated.file_of(group))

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

    def _take_in(self, name: str, folder: str, zarr_format: Literal[2, 3]) -> None:
        """Moves one folder of labels into the store. Their name may be a path through groups."""
        labels = self.store / "labels"
        _list_labels(labels, [name], zarr_format)
        for above in Path(name).parents[:-1]:
            zarr.open_group(zarr.storage.LocalStore(labels / above), zarr_format=zarr_format)
        os.rename(folder, labels / name)

    def assemble(
        self, labels: Mapping[str, str], zarr_format: Literal[2, 3], consolidates: bool
    ) -> None:
        """Moves the labels' folders into the store. If it replaces another, it is then flushed."""
        with storing():
            if labels and is_node(old := self.target / "labels"):
                kept = open_node(old).attrs.asdict()
                kept = {name: kept[name] for name in kept if name not in ("ome", "labels")}
                store = zarr.storage.LocalStore(self.store / "labels")
                zarr.create_group(store, zarr_format=zarr_format, attributes=kept)
            for name, folder in labels.items():
                self._take_in(name, folder, zarr_format)
            if consolidates or _consolidated.is_consolidated(self.target):
                text = _consolidated.renewed(self.store, self.store)
                _consolidated.file_of(self.store).write_text(text)
            self._flush()

    def _flush(self) -> None:
        """A store that replaces another must be on the disk before that one goes."""
        if self.target.exists() and not self._is_flushed:
            ready_to_replace(self.store, self.target)
            self._is_flushed = True

    def commit(self, labels: Collection[str], zarr_format: Literal[2, 3]) -> None:
        self.check_replaceable(labels)  # hours may have passed
        with storing():
            self._flush()
            if self.image is not None:
                self.target.parent.mkdir(exist_ok=True)
            if self.target.exists():
                self._replace_target()
                flush(self.target.parent)
            else:
                self.store.rename(self.target)
            if self.image is not None:
                self._list_as_labels(zarr_format)
            self._renew_consolidated()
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
