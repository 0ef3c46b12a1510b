"""Writing a store for the command: `cli/python/writer.h`."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from pathlib import Path

from ...._core._boxes import Box, in_lanes
from ..._channel import Command, Settings
from ..._external import Description, Piece, import_extra
from .._array import Stored
from .._read import made_from
from ._form import ONE_OR_INHERITED, Form
from ._gather import whole_chunks
from ._group import Group, open_level
from ._write import Draft


def _stop_heeding_sigterm() -> None:
    """Not with SIG_IGN, under which Python complains of a signal that was already on its way."""
    signal.signal(signal.SIGTERM, lambda *_: None)


def _give_up(*_: object) -> None:
    _stop_heeding_sigterm()  # so that tidying up is not cut short
    raise KeyboardInterrupt


def _chunks_from(command: Command, folder: str, level: Stored, box: Box) -> Iterator[Piece]:
    def pieces() -> Iterator[Piece]:
        while (part := command.receive_box()).voxels:
            yield part, command.receive_values(part, level.description)

    command.send_description(level.description, level.chunk, "OME-Zarr")
    return whole_chunks(pieces(), level, box, Path(folder).parent)


def _serve_share(command: Command, image: Description, folder: str, settings: Settings) -> None:
    """On a cluster's worker: one box of a draft that another process will commit."""
    writer = open_level(folder, 0)
    ours = writer.level.description
    if (image.box, image.dtype, image.components) != (ours.box, ours.dtype, ours.components):
        raise OSError(
            "the job makes another image here than where it was started; put the input on storage "
            "that all workers share, under the same path"
        )
    chunks = _chunks_from(command, folder, writer.level, command.receive_box())
    lanes = settings.budget.lanes(writer.level.chunk_bytes)
    for _ in in_lanes(lambda chunk: writer.write(*chunk), chunks, lanes):
        pass


def _fill(command: Command, group: Group, labels: str, settings: Settings) -> None:
    """`labels` is their name, or empty for the image."""
    first = group.levels[0]
    if settings["scheduler"]:
        cluster = import_extra("voxwarp._io.zarr.writing._cluster", "--scheduler", "dask")
        command.send_description(first.description, first.chunk, "OME-Zarr")
        command.receive_box()  # the empty one that ends the voxels
        cluster.fill(group, labels, settings, command.report, command.warn)
    else:
        chunks = _chunks_from(command, group.folder, first, first.description.box)
        group.fill(chunks, settings.budget, command.report)


def _form_in(settings: Settings) -> Form:
    chunks, shards = ([int(side) for side in settings[name]] for name in ("chunk", "shard"))
    levels, drops_labels = (
        settings.number("levels") or ONE_OR_INHERITED,
        bool(settings.number("drop_labels")),
    )
    return Form(chunks or None, levels, shards or None, settings.text("version"), drops_labels)


def _serve_store(command: Command, image: Description, path: str, settings: Settings) -> None:
    if source := settings.text("input"):
        image = made_from(image, source, settings.level)
    obstacle = "" if settings.number("brings_labels") else "this command does not take them along"
    with Draft(path, image, _form_in(settings), command.warn, obstacle) as draft:
        _fill(command, draft.image, "", settings)
        for name in draft.labels:
            command.ask_for_labels(name)
            _fill(command, draft.add_labels(name, command.receive_description()), name, settings)
        draft.flush()
        command.ask_for_labels("")
        command.receive(1)  # the command has not been interrupted
        _stop_heeding_sigterm()
        draft.commit()


def serve(command: Command, path: str, settings: Settings) -> None:
    signal.signal(signal.SIGTERM, _give_up)
    try:
        image = command.receive_description()
        if folder := settings.text("draft"):
            _serve_share(command, image, folder, settings)
        else:
            _serve_store(command, image, path, settings)
    finally:
        _stop_heeding_sigterm()  # the command answers our last message, good or bad, with one
    command.confirm()
