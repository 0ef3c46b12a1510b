"""The process that the command starts to read or write an external format.

Its arguments are "read" or "write", the format and the path, and its standard input is a socket.
`cli/python/reader.h` and `writer.h` say what passes through that.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import socket
import sys
import warnings

from ._channel import BAD_FILE, BAD_USAGE, NO_MEMORY, Command, Settings
from ._external import Request, import_extra, open_source


def _serve_reading(command: Command, format_name: str, path: str, settings: Settings) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # if the command is gone, so is the work
    request = Request(
        settings.text("series"),
        settings.text("layout"),
        settings.budget,
        settings.level,
        settings.text("tiff_series"),
        bool(settings.number("outside")),
    )
    request = request._replace(takes_uneven=bool(settings.number("takes_uneven")))
    request = request._replace(labels=settings.text("labels"))
    source = open_source(format_name, path, request, command.warn)
    command.send_description(source.description, source.chunk, source.format_name)
    while True:
        for box, values in source.pieces(command.receive_box()):
            command.send_piece(box, values)


def _serve(command: Command, role: str, format_name: str, path: str) -> None:
    try:
        settings = command.receive_settings()
        if role == "read":
            _serve_reading(command, format_name, path, settings)
        else:
            import_extra("voxwarp._io.zarr.writing._serve", "writing Zarr", "zarr").serve(
                command, path, settings
            )
    except OSError as error:
        command.say(BAD_FILE, error)
    except ValueError as error:
        command.say(BAD_USAGE, error)
    except MemoryError:
        command.say(NO_MEMORY, "out of memory")


def _share_one_heap() -> None:
    """Else glibc keeps freed chunks for each of zarr's many threads."""
    most_arenas = -8  # M_ARENA_MAX
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(most_arenas, 1)


def main() -> None:
    _share_one_heap()
    command = Command(socket.socket(fileno=sys.stdin.fileno()))
    warnings.showwarning = command.warn
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _serve(command, *sys.argv[1:])
    os._exit(0)  # the command waits, and there is nothing left to tidy


if __name__ == "__main__":
    main()
