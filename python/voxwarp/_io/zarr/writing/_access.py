"""Readying a new store to replace an old one: the same access, and all of it on the disk."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ...._core._boxes import in_lanes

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
    """A chunk, unless the store has none."""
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
