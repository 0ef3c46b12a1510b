"""The assistant's end of its socket to the command: `cli/python/assistant.h`."""

from __future__ import annotations

import collections
import os
import socket
import struct
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core._boxes import Box, Budget
from .._core._frameworks import TYPE_CODES, TYPE_NAMES
from ._external import Description

DATA, WARNING, BAD_FILE, BAD_USAGE, NO_MEMORY, PROGRESS = range(6)

_PREFIX = struct.Struct("=2q")  # of a message: its kind, and the bytes that follow
_DESCRIPTION = struct.Struct("=11q18d16s")  # as in cli/python/image.c


class Settings(collections.defaultdict[str, list[str]]):
    """By name, each value that the command has set."""

    def text(self, name: str) -> str | None:
        return self[name][-1] if self[name] else None

    def number(self, name: str) -> int:
        return int(self.text(name) or 0)

    @property
    def level(self) -> int | None:
        """Of the input."""
        return self.number("level") if self["level"] else None

    @property
    def budget(self) -> Budget:
        return Budget(self.number("threads"), self.number("memory"))


class Command:
    """Once the command has gone, receiving raises EOFError."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._sending = threading.Lock()  # a decoder's thread may warn at any time

    def send(self, kind: int, content: bytes | memoryview) -> None:
        with self._sending:
            self._channel.sendall(_PREFIX.pack(kind, len(content)))
            if content:
                self._channel.sendall(content)

    def say(self, kind: int, words: object) -> None:
        self.send(kind, str(words).encode(errors="surrogateescape"))

    def warn(self, message: object, *_: Any, **__: Any) -> None:
        """Also stands in for warnings.showwarning."""
        self.say(WARNING, message)

    def report(self, done: float) -> None:
        self.send(PROGRESS, struct.pack("=d", done))

    def confirm(self) -> None:
        self.send(DATA, b"\0")

    def ask_for_labels(self, name: str) -> None:
        """Ends a step, and names the next; an empty name says that there are no more."""
        encoded = os.fsencode(name)
        self.confirm()
        self.send(DATA, struct.pack("=q", len(encoded)) + encoded)

    def send_description(self, image: Description, chunk: tuple[int, ...], format: str) -> None:
        size, spacing, origin, direction, unit_mm = image.grid
        ndim = len(size)
        matrix = np.eye(3)
        matrix[:ndim, :ndim] = np.reshape(direction, (ndim, ndim))
        metadata = image.header[-1].encode()
        packed = _DESCRIPTION.pack(
            *(ndim, *(*size, 1, 1)[:3], TYPE_CODES[image.dtype.name]),
            *(image.components, image.frames, *chunk[:3], len(metadata)),
            *(*(*spacing, 1, 1)[:3], *(*origin, 0, 0)[:3], *matrix.ravel(), unit_mm),
            *(image.time_step, image.time_origin, format.encode()),
        )
        self.send(DATA, packed + metadata)

    def send_piece(self, box: Box, values: NDArray[Any]) -> None:
        self.send(DATA, struct.pack("=8q", *box.numbers))
        self.send(DATA, np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)

    def receive(self, count: int) -> NDArray[np.uint8]:
        received = np.empty(count, np.uint8)
        room = received.data
        while room:
            taken = self._channel.recv_into(room, len(room), socket.MSG_WAITALL)
            if not taken:
                raise EOFError
            room = room[taken:]
        return received

    def _receive_text(self) -> str:
        return os.fsdecode(self.receive(self.receive(8).view(np.int64)[0]).tobytes())

    def receive_settings(self) -> Settings:
        """The words of the job's own command line come as "word", and its files as "path"."""
        settings = Settings(list)
        while name := self._receive_text():
            value = self._receive_text()
            if name == "path":
                name, value = "word", os.path.join(os.getcwd(), value)
            settings[name].append(value)
        return settings

    def receive_description(self) -> Description:
        said = _DESCRIPTION.unpack(self.receive(_DESCRIPTION.size).data)
        ndim, (code, components, frames) = said[0], said[4:7]
        direction = tuple(np.reshape(said[17:26], (3, 3))[:ndim, :ndim].ravel().tolist())
        grid = said[1:4][:ndim], said[11:14][:ndim], said[14:17][:ndim], direction, said[26]
        dtype = np.dtype(TYPE_NAMES[code - 1])
        metadata = self.receive(said[10]).tobytes().decode()
        return Description(grid, dtype, components, frames, *said[27:29]).stating(metadata)

    def receive_box(self) -> Box:
        return Box.of_numbers(self.receive(64).view(np.int64).tolist())

    def receive_values(self, box: Box, image: Description) -> NDArray[Any]:
        received = self.receive(box.voxels * image.voxel_bytes)
        return received.view(image.dtype).reshape(*box.shape, image.components)
