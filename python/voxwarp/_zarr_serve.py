"""Writing a store for the command: `cli/python/writer.h`."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from pathlib import Path

from ._boxes import Box
from ._channel import Command, Settings
from ._external import Description, Piece, import_extra
from ._zarr_array import Stored
from ._zarr_gather import whole_chunks
from ._zarr_read import made_from
from ._zarr_write import Draft, Form, open_level, write_chunks


def _stop_heeding_sigterm() -> None:
    """Not with SIG_IGN, under which Python complains of a signal that was already on its way."""
    signal.signal(signal.SIGTERM, lambda *_: None)


def _give_up(*_: object) -> None:
    _stop_heeding_sigterm()  # so that tidying up is not cut short
    raise KeyboardInterrupt


def _take_voxels(command: Command, store: str, level: Stored, box: Box, settings: Settings) -> None:
    def pieces() -> Iterator[Piece]:
        while (part := command.receive_box()).voxels:
            yield part, command.receive_values(part, level.description)

    command.send_description(level.description, level.chunk, "OME-Zarr")
    write_chunks(level, whole_chunks(pieces(), level, box, Path(store).parent), settings.budget)


def _serve_share(command: Command, image: Description, store: str, settings: Settings) -> None:
    """On a cluster's worker: one box of a draft that another process will commit."""
    level = open_level(store, 0)
    ours = level.description
    if (image.box, image.dtype, image.components) != (ours.box, ours.dtype, ours.components):
        raise OSError(
            "the job makes another image here than where it was started; put the input on storage "
            "that all workers share, under the same path"
        )
    _take_voxels(command, store, level, command.receive_box(), settings)


def _serve_store(command: Command, image: Description, path: str, settings: Settings) -> None:
    if source := settings.text("input"):
        image = made_from(image, source, settings.level)
    chunks = [int(size) for size in settings["chunk"]] or None
    form = Form(chunks, settings.number("levels") or 1)
    with Draft(path, image, form, command.warn) as draft:
        if settings["scheduler"]:
            cluster = import_extra("._zarr_cluster", "--scheduler", "dask")
            command.send_description(image, draft.levels[0].chunk, "OME-Zarr")
            command.receive_box()  # the empty one that ends the voxels
            cluster.fill(draft, settings, command.report, command.warn)
        else:
            _take_voxels(command, draft.store, draft.levels[0], image.box, settings)
            draft.fill_pyramid(settings.budget, command.report)
        draft.flush()
        command.confirm()
        command.receive(1)  # the command has not been interrupted
        _stop_heeding_sigterm()
        draft.commit()


def serve(command: Command, path: str, settings: Settings) -> None:
    signal.signal(signal.SIGTERM, _give_up)
    try:
        image = command.receive_description()
        if store := settings.text("draft"):
            _serve_share(command, image, store, settings)
        else:
            _serve_store(command, image, path, settings)
    finally:
        _stop_heeding_sigterm()  # the command answers our last message, good or bad, with one
    command.confirm()
