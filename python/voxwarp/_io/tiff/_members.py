"""Opening TIFF files with tifffile, which goes on after damage where voxwarp must not."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from .._external import UnreadableError, changed, stamp_of

MOST_PAGES = 1 << 20
LONGEST_XML = 64 << 20


def damaged(cause: object) -> UnreadableError:
    return UnreadableError(f"the file is damaged ({str(cause)[:200]}); copy or export it again")


@contextmanager
def strictly() -> Iterator[None]:
    """Turns the errors that tifffile logs, and whatever it or a codec raises, into ours."""
    errors: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("tifffile")

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            errors.append(record.getMessage().rpartition("> ")[2])
        return record.thread != thread

    logger.addFilter(keep)
    try:
        yield
    except (UnreadableError, UsageError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise UnreadableError(f"cannot read {error.filename}: {error.strerror}") from error
        raise damaged(f"tifffile: {errors[0] if errors else repr(error)}") from error
    finally:
        logger.removeFilter(keep)
    if errors:
        raise damaged(f"tifffile: {errors[0]}")


class UsageError(ValueError):
    """An option does not fit the file."""


def parse_xml(text: str | bytes) -> ElementTree.Element:
    """Tags lose their namespaces."""

    class Builder(ElementTree.TreeBuilder):
        def doctype(self, *_: str) -> None:
            raise damaged("its XML has a DOCTYPE, which could pull in other files")

    if len(text) > LONGEST_XML:
        raise UnreadableError("its XML is longer than 64 MiB; split the image")
    root = ElementTree.fromstring(text.strip(), ElementTree.XMLParser(target=Builder()))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


class Files:
    """Those that an image is read from, each with its stamp from before it was first opened.

    The one that the user has named stays open, so that it is read to its end even if it is renamed.
    """

    def __init__(self, path: str, allow_outside: bool) -> None:
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._held: dict[str, int] = {}
        self._allow_outside = allow_outside
        self.folder = os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))
        self._trees = [self.folder]
        if not os.path.isdir(path):
            real = os.path.realpath(path)
            self._trees.append(os.path.dirname(real))
            self._held[real] = os.open(real, os.O_RDONLY)
            weakref.finalize(self, os.close, self._held[real])
            self._stamps[real] = stamp_of(os.fstat(self._held[real]))

    def add(self, path: str) -> str:
        """Gives the real path, by which tifffile knows a file."""
        path = os.path.realpath(path)
        if path not in self._stamps:
            self._stamps[path] = stamp_of(os.stat(path))
        return path

    def member(self, name: str, folder: str) -> str:
        """Adds a file that another one names. A stranger's must not reach other folders."""
        path = Path(os.path.realpath(os.path.join(folder, name.replace("\\", "/"))))
        if not self._allow_outside and not any(map(path.is_relative_to, self._trees)):
            raise UnreadableError(
                f'the member "{name[:160]}" lies outside this file\'s folder; move it there or, if '
                "you trust the file, give `allow_outside_data`"
            )
        if not path.is_file():
            raise UnreadableError(
                f'the image lies in several files, and "{name[:160]}" is missing; put it back, '
                "under that name"
            )
        return self.add(str(path))

    def has(self, path: str) -> bool:
        return os.path.realpath(path) in self._stamps

    def open(self, path: str, **options: Any) -> Any:
        return tifffile.TiffFile(self.add(path), **options)

    def size_of(self, path: str) -> int:
        return self._stamps[path][1]

    @contextmanager
    def reading(self, path: str) -> Iterator[int]:
        """Gives a descriptor. A change of the file outranks any other failure in the block."""
        name = "the file" if path in self._held else os.path.basename(path)
        try:
            descriptor = (
                os.dup(self._held[path]) if path in self._held else os.open(path, os.O_RDONLY)
            )
        except FileNotFoundError:
            raise changed(name) from None
        try:
            yield descriptor
        finally:
            stamp = stamp_of(os.fstat(descriptor))
            os.close(descriptor)
            if stamp != self._stamps[path]:
                raise changed(name)

    def check_unchanged(self) -> None:
        """tifffile opens files by name, so each name must still lead to the file that it did."""
        for path, stamp in self._stamps.items():
            if not os.path.exists(path) or stamp_of(os.stat(path)) != stamp:
                raise changed(os.path.basename(path))
