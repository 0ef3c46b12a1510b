"""The header of one DICOM file."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO, cast

from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid

from .._external import UnreadableError, changed, stamp_of
from ._pixels import Pixels
from ._tables import Table, modality_table, palette_of
from ._tags import item_in, value_in

_PIXELS_PREFIX_BYTES = 8  # a tag and a length, at least


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Names the file in an error. pydicom parses late, and meets damage with any exception."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except (MemoryError, Warning):
        raise
    except UnreadableError as error:  # it may quote the header
        raise UnreadableError(prefix + " ".join(str(error).splitlines())) from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"{prefix}cannot read: {error.strerror}") from error
        cause = " ".join(str(error).split())[:200]
        raise UnreadableError(
            f"{prefix}the file is damaged (pydicom: {cause}); copy it again"
        ) from error


def _syntax_of(header: Dataset) -> uid.UID:
    """Old files do not state it, and pydicom has found it out."""
    stated = value_in(header.file_meta, "TransferSyntaxUID")
    is_implicit, is_little_endian = header.original_encoding
    if stated:
        return uid.UID(stated)
    if is_implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian


class File:
    """`name` is for messages, and is empty if they already start with it."""

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = path, name
        with open(path, "rb") as stream:
            self._stamp = stamp_of(os.fstat(stream.fileno()))
            # pydicom knows a file without its preamble only if "DICM" has gone too.
            is_cut = stream.peek(6).startswith(b"DICM\2\0")
            whole = io.BytesIO(bytes(128) + stream.read()) if is_cut else stream
            self.header = dcmread(whole, defer_size=1024, stop_before_pixels=True, force=True)
            self._syntax = _syntax_of(self.header)
            rest = cast(BinaryIO, self.header.buffer or stream)
            self._pixels_offset = rest.tell()
            self.is_image = len(rest.read(_PIXELS_PREFIX_BYTES)) == _PIXELS_PREFIX_BYTES
        stated = value_in(self.header.file_meta, "MediaStorageSOPClassUID")
        self.kind = uid.UID(stated or self._text("SOPClassUID")).name or "other data"
        if not self.is_image and ("Image" in self.kind or len(self.header) == 0):
            raise UnreadableError("the file is truncated: it ends before its pixels; copy it again")
        self.is_secondary_capture = "Secondary Capture" in self.kind
        self.is_segmentation = value_in(self.header, "SegmentSequence") is not None
        self.series_uid = self._text("SeriesInstanceUID")
        self.series_number = self._text("SeriesNumber")

    def _text(self, keyword: str) -> str:
        value = value_in(self.header, keyword)
        return "" if value is None else str(value).strip()

    @property
    def series_title(self) -> str:
        with blame(self.name):
            return self._text("SeriesDescription") or self._text("Modality")

    def _check_unchanged(self, stream: BinaryIO) -> None:
        if stamp_of(os.fstat(stream.fileno())) != self._stamp:
            raise changed("the file")

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        """A stream of its own for each caller. A file that is overwritten meanwhile is an error."""
        if self.header.buffer:  # the file is deflated or lacks its preamble, so it is in memory
            yield io.BytesIO(cast(io.BytesIO, self.header.buffer).getvalue())
            return
        with open(self.path, "rb") as stream:
            self._check_unchanged(stream)
            try:
                yield stream
            finally:
                self._check_unchanged(stream)

    @cached_property
    def pixels(self) -> Pixels:
        with self._open() as stream:
            stream.seek(self._pixels_offset)
            return Pixels(self.header, self._syntax, stream)

    def decode(self, index: int) -> NDArray[Any]:
        """The stored values of a frame."""
        with self._open() as stream:
            return self.pixels.decode(stream, index)

    @cached_property
    def table(self) -> Table | None:
        """What stands in for the rescale."""
        item = item_in(self.header, "ModalityLUTSequence")
        return modality_table(item, self.pixels.dtype) if item else None

    @cached_property
    def palette(self) -> Table | None:
        """A supplemental one only tints a display of grey values, and does not count."""
        is_indexed = self.pixels.colour_model == "PALETTE COLOR"
        return palette_of(self.header, self.pixels.dtype) if is_indexed else None

    @property
    def components(self) -> int:
        return self.palette.entries.shape[1] if self.palette else self.pixels.samples
