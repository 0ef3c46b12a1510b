"""The process that the command starts to read an external format: `cli/python/assistant.h`.

Its arguments are the format, the path and perhaps the part, and its standard input is a socket. It
sends the image's description, and then the voxels of each box that it is sent.
"""

from __future__ import annotations

import os
import signal
import socket
import struct
import sys
import warnings
from typing import Any

import numpy as np

from ._external import Box, Description, open_source
from ._frameworks import TYPE_CODES

_PREFIX = struct.Struct("=2q")  # of a message: its kind, and the bytes that follow
_DATA, _WARNING, _BAD_FILE, _BAD_USAGE, _NO_MEMORY = range(5)

_DESCRIPTION = struct.Struct("=8q17d")  # as in cli/python/reader.c
_BOX = struct.Struct("=8q")  # vw_box


class Command:
    """The other end of the socket."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel

    def send(self, kind: int, content: bytes | memoryview) -> None:
        self._channel.sendall(_PREFIX.pack(kind, len(content)))
        self._channel.sendall(content)

    def say(self, kind: int, words: object) -> None:
        self.send(kind, str(words).encode(errors="surrogateescape"))

    def warn(self, message: object, *_: Any, **__: Any) -> None:
        """Also stands in for warnings.showwarning."""
        self.say(_WARNING, message)

    def next_box(self) -> Box | None:
        request = self._channel.recv(_BOX.size, socket.MSG_WAITALL)
        if len(request) < _BOX.size:
            return None
        numbers = _BOX.unpack(request)
        return Box(*(range(numbers[a], numbers[a] + numbers[4 + a]) for a in range(4)))


def _packed(image: Description) -> bytes:
    size, spacing, origin, direction, unit_mm = image.grid
    ndim = len(size)
    matrix = np.eye(3)
    matrix[:ndim, :ndim] = np.reshape(direction, (ndim, ndim))
    return _DESCRIPTION.pack(
        *(ndim, *(*size, 1, 1)[:3]),
        *(TYPE_CODES[image.dtype.name], image.components, image.frames, image.is_colour),
        *(*(*spacing, 1, 1)[:3], *(*origin, 0, 0)[:3], *matrix.ravel(), unit_mm, image.time_step),
    )


def _serve_reading(command: Command, format_name: str, path: str, part: str | None = None) -> None:
    source = open_source(format_name, path, part, command.warn)
    command.send(_DATA, _packed(source.description))
    while box := command.next_box():
        for values in source.slices(box):
            command.send(_DATA, np.ascontiguousarray(values).data.cast("B"))


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # if the command is gone, so is the work
    command = Command(socket.socket(fileno=sys.stdin.fileno()))
    warnings.showwarning = command.warn
    try:
        _serve_reading(command, *sys.argv[1:])
    except OSError as error:
        command.say(_BAD_FILE, error)
    except ValueError as error:
        command.say(_BAD_USAGE, error)
    except MemoryError:
        command.say(_NO_MEMORY, "out of memory")
    os._exit(0)  # the command waits, and there is nothing to tidy


if __name__ == "__main__":
    main()
