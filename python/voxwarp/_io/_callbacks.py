"""What the command calls to read and write the external formats: `cli/extension.c`.

The command only notes Ctrl-C. So whatever takes long here looks for it, and then raises
KeyboardInterrupt, which the command takes for a cancelled job.
"""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _command
from .._core._boxes import COPIES_OF_A_PIECE, Box, Budget
from .._core._frameworks import TYPE_NAMES
from .._core._metadata import ValueKind
from ._external import Description, Piece, Request, Source, Warn, import_extra, is_url, open_source
from .zarr.writing._form import ONE_OR_INHERITED, Form

if TYPE_CHECKING:
    from .._command import Header, Part, ReadOptions
    from .zarr.writing._draft import Draft
    from .zarr.writing._group import Group

T = TypeVar("T")

INPUT, MASK = 0, 1  # file_role

_waiter = ThreadPoolExecutor(1)


def check_interrupt() -> None:
    if _command.interrupted():
        raise KeyboardInterrupt


def interruptibly(function: Callable[..., T], *arguments: Any) -> T:
    """For a call that may wait on the network. After Ctrl-C it runs on until the process dies, so
    it must not write to the command's buffers or to the output."""
    call = _waiter.submit(function, *arguments)
    while not wait([call], 0.1).done:
        check_interrupt()
    check_interrupt()
    return call.result()


def show_progress(label: str, done: float) -> None:
    check_interrupt()
    _command.show_progress(label, done)


def _warn_about(name: str) -> Warn:
    """From now on, Python's own warnings are about that file too."""

    def warn(message: object, *_: Any, **__: Any) -> None:
        _command.warn(os.fsencode(f"{name}: {message}"))

    warnings.showwarning = warn
    return warn


def _header_of(image: Description) -> Header:
    (size, spacing, origin, direction, unit_mm), code, *rest, metadata = image.header
    ndim, matrix = len(size), np.eye(3)
    matrix[:ndim, :ndim] = np.reshape(direction, (ndim, ndim))
    axes = (*size, 1, 1)[:3], (*spacing, 1, 1)[:3], (*origin, 0, 0)[:3], tuple(matrix.flat)
    return (ndim, *axes, unit_mm, code, *rest), metadata  # type: ignore[return-value]


def _description_of(header: Header) -> Description:
    ndim, size, spacing, origin, matrix, unit_mm, code, components, frames, step, start = header[0]
    direction = tuple(np.reshape(matrix, (3, 3))[:ndim, :ndim].ravel().tolist())
    grid = size[:ndim], spacing[:ndim], origin[:ndim], direction, unit_mm
    image = Description(grid, np.dtype(TYPE_NAMES[code - 1]), components, frames, step, start)
    return image.stating(header[1])


def _view(part: Part, image: Description) -> Piece:
    """The library's buffer, which is valid only until the callback returns."""
    numbers, address, (x, y, z, t, c) = part
    box = Box.of_numbers(numbers)
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": image.dtype.str,
        "shape": (*box.shape, image.components),
        "strides": (t, z, y, x, c),
    }
    return box, np.asarray(SimpleNamespace(__array_interface__=interface))


def _reserved_bytes(budget: Budget, chunk: Sequence[int], image: Description) -> int:
    """What a reader or writer needs of --max-memory: its lanes, and its threads and codecs."""
    chunk_bytes = chunk[0] * chunk[1] * chunk[2] * image.voxel_bytes
    return max(COPIES_OF_A_PIECE * chunk_bytes, budget.memory) + (8 << 20)


# ---- Reading -------------------------------------------------------------------------------------


def refuse_private(path: str) -> None:
    """For --scheduler: a pipe, or a name that means another file to each process."""
    if path.startswith(("/dev/stdin", "/dev/fd/", "/proc/")) or Path(path).is_fifo():
        raise ValueError("the workers of --scheduler cannot read this; name a file that they share")


class File(NamedTuple):
    """An image that the command has opened, in a form in which a cluster's worker can read it."""

    path: str
    format_name: str | None  # None if the library reads it
    request: Request
    options: ReadOptions
    description: Description
    chunk: tuple[int, ...]  # along x, y, z and t

    def read(self, box: Box) -> NDArray[Any]:
        image = self.description
        values = np.empty((*box.shape, image.components), image.dtype)
        if self.format_name is None:
            _command.read_file(os.fsencode(self.path), self.options, box.numbers, values.data)
            return values
        source = open_source(self.format_name, self.path, self.request, lambda _: None)
        for part, piece in source.pieces(box):
            values[part.within(box)] = piece
        return values


class Reader:
    def __init__(self, name: str, source: Source) -> None:
        self._name, self._source = name, source

    def transfer(self, part: Part) -> None:
        _warn_about(self._name)
        box, target = _view(part, self._source.description)
        pieces = interruptibly(self._source.pieces, box)
        while piece := interruptibly(next, pieces, None):
            target[piece[0].within(box)] = piece[1]

    def close(self) -> None:
        del self._source


# ---- Writing -------------------------------------------------------------------------------------


class GroupWriter:
    """Fills the image of a store, or one of its labels."""

    def __init__(self, name: str, group: Group, budget: Budget) -> None:
        self._name, self._group, self._budget = name, group, budget

    def opened(self) -> tuple[GroupWriter, tuple[int, ...], int]:
        level = self._group.levels[0]
        return self, level.chunk[:3], _reserved_bytes(self._budget, level.chunk, level.description)

    def transfer(self, part: Part) -> None:
        _warn_about(self._name)
        level = self._group.levels[0]
        box, values = _view(part, level.description)

        def pieces() -> Iterator[Piece]:
            for piece in box.cut(level.chunk):
                check_interrupt()
                yield piece, values[piece.within(box)]

        self._group.write(pieces(), self._budget)

    def finish(self) -> None:
        self._group.complete_pyramid(self._budget, lambda done: show_progress("pyramid", done))

    def close(self) -> None:
        pass


class StoreWriter(GroupWriter):
    def __init__(self, session: Session, name: str, draft: Draft) -> None:
        super().__init__(name, draft.image, session.budget)
        self._session, self._draft = session, draft
        self._names, self._labels = iter(draft.labels), ""

    def next_labels(self) -> bytes:
        """The name of those that `add_labels` is to get. It is empty after the last."""
        self._labels = next(self._names, "")
        return os.fsencode(self._labels)

    def add_labels(self, header: Header) -> tuple[GroupWriter, tuple[int, ...], int]:
        _warn_about(self._name)
        group = self._draft.add_labels(self._labels, _description_of(header))
        return GroupWriter(self._name, group, self._budget).opened()

    def fill_on_cluster(self, kind: int) -> None:
        cluster = import_extra("voxwarp._lazy._cluster", "--scheduler", "dask")
        cluster.fill(self._session, self._draft, ValueKind(kind), _warn_about(self._name))

    def commit(self) -> None:
        self._draft.flush()
        check_interrupt()
        self._draft.commit()

    def close(self) -> None:
        self._draft.discard()


# ---- A run of the command ------------------------------------------------------------------------


class Session:
    """Opens the files of one command line, or of one input of --out-dir.

    Attributes:
        flags: The name and the text of each, in the order typed. A switch has None.
        last: By a flag's name, the text that counts.
        files: By role, what has been opened.
        like: The image of --like, once it has been opened.
    """

    def __init__(
        self, command: str, flags: list[tuple[str, str | None]], threads: int, max_memory: int
    ) -> None:
        self.command, self.flags, self.last = command, flags, dict(flags)
        self.max_memory = max_memory
        # All low caps give the same budget, so the least cap does not depend on the one refused.
        self.budget = Budget(threads, max_memory and max(max_memory // 64, 16 << 20))
        self.files: dict[int, File] = {}
        self.like: Description | None = None

    def _note(self, role: int, name: str, file: File) -> None:
        self.files[role] = file
        if role not in (INPUT, MASK) and name == self.last.get("--like"):
            self.like = file.description

    def _whole(self, flag: str) -> int | None:
        text = self.last.get(flag)
        return None if text is None else int(text)

    def open(
        self,
        path: str,
        name: str,
        role: int,
        format_name: str | None,
        labels: str | None,
        takes_uneven: int,
        options: ReadOptions,
    ) -> tuple[Reader, Header, str, tuple[int, ...], int] | None:
        """`name` is the path without a URL's secrets. None leaves the file to the library."""
        is_input = role == INPUT
        request = Request(
            series=self.last.get("--dicom-series") if is_input else None,
            layout=options[0],
            budget=self.budget,
            level=self._whole("--level") if is_input or labels else None,
            tiff_series=options[1],
            allow_outside_data=bool(options[2]),
            takes_uneven=is_input and bool(takes_uneven),
            labels=labels,
        )
        if format_name is None:
            refuse_private(path)
            with contextlib.suppress(OSError):  # the command meets the same, and says so
                image = _description_of(_command.read_file(os.fsencode(path), options))
                rows = len(image.box.x), 1, 1, 1
                file = File(os.path.abspath(path), None, request, options, image, rows)
                self._note(role, name, file)
            return None
        source = interruptibly(open_source, format_name, path, request, _warn_about(name))
        image, chunk = source.description, tuple(source.chunk[:3])
        shared = path if is_url(path) else os.path.abspath(path)
        self._note(role, name, File(shared, format_name, request, options, image, (*chunk, 1)))
        reserved = _reserved_bytes(self.budget, chunk, image)
        return Reader(name, source), _header_of(image), source.format_name, chunk, reserved

    def create(
        self,
        path: str,
        header: Header,
        chunk: tuple[int, ...],
        shard: tuple[int, ...],
        has_source: int,
        brings_labels: int,
    ) -> tuple[GroupWriter, tuple[int, ...], int]:
        writing = import_extra("voxwarp._io.zarr.writing._draft", "writing Zarr", "zarr")
        image = _description_of(header)
        if has_source and INPUT in self.files:
            image = image._replace(source=self.files[INPUT].description.source)
        ndim = len(image.grid[0])
        form = Form(
            chunk[:ndim] if "--chunks" in self.last else None,
            self._whole("--levels") or ONE_OR_INHERITED,
            shard[:ndim] if "--shards" in self.last else None,
            self.last.get("--ome-version"),
            "--drop-labels" in self.last,
        )
        obstacle = "" if brings_labels else "this command does not take them along"
        draft = writing.Draft(path, image, form, _warn_about(path), obstacle)
        return StoreWriter(self, path, draft).opened()
