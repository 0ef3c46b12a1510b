"""The pixels of one DICOM file: checking that they are all there, and decoding a frame."""

from __future__ import annotations

import io
import math
import os
import struct
from typing import Any, BinaryIO, Literal, cast

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options

from .._external import UnreadableError
from ._tags import value_in

_KEYWORDS = {0x10: "PixelData", 0x08: "FloatPixelData", 0x09: "DoubleFloatPixelData"}
_NEEDED = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "PhotometricInterpretation")
_COLOUR_MODELS = (
    *("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB"),
    *("YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"),
)
_MOST_FRAMES = 1 << 20
_BEST_RLE_RATIO = 64

# JPEG's and JPEG-LS's markers for the start of a frame.
_STARTS_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}


def _damaged(cause: str) -> UnreadableError:
    return UnreadableError(f"the file is truncated or damaged: {cause}; copy it again")


def _unsupported(what: str) -> UnreadableError:
    return UnreadableError(f"voxwarp does not read {what}; export it as plain grey or RGB")


def _fragments(stream: BinaryIO) -> tuple[list[int], list[int]]:
    """Their offsets and lengths. Compressed pixels are a table, the fragments and an end mark."""
    starts, lengths = [], []
    while len(item := stream.read(8)) == 8 and item.startswith(b"\xfe\xff\x00\xe0"):
        starts.append(stream.tell())
        lengths.append(int.from_bytes(item[4:], "little"))
        stream.seek(lengths[-1], os.SEEK_CUR)
    if not item.startswith(b"\xfe\xff\xdd\xe0"):
        raise _damaged("its compressed pixels break off")
    return [start - starts[1] for start in starts[1:]], lengths[1:]


def _shape_of_jpeg(data: bytes) -> tuple[int, int, int, int]:
    """The rows, columns, samples and bits that any kind of JPEG states for itself."""
    if not data.startswith(b"\xff\xd8"):
        at = data.find(b"\xff\x4f\xff\x51")  # JPEG 2000's SOC and SIZ, perhaps inside a JP2 file
        if at >= 0:
            x, y, left, top, samples, depth = struct.unpack_from(">4I16xHB", data, at + 8)
            return y - top, x - left, samples, depth % 128 + 1
    at = 2
    while at + 10 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _STARTS_OF_FRAME:
            bits, rows, columns, samples = struct.unpack_from(">B2HB", data, at + 4)
            return rows, columns, samples, bits
        is_filler = data[at + 1] == 0xFF
        at += 1 if is_filler else 2 + int.from_bytes(data[at + 2 : at + 4])
    raise _damaged("a frame is no JPEG picture")


class Pixels:
    """Made from a stream at the element that holds them.

    Attributes:
        dtype, samples: Of a decoded frame.
        limits: The least and the greatest value that it may hold, if those are integers.
    """

    def __init__(self, header: Dataset, syntax: uid.UID, stream: BinaryIO) -> None:
        try:
            self._decoder = get_decoder(syntax)
        except NotImplementedError:
            raise UnreadableError(
                f"pydicom cannot decode {syntax.name}; export it uncompressed"
            ) from None
        stated = [value_in(header, keyword) for keyword in _NEEDED]
        if not all(stated):
            raise _damaged(f"its header states no {_NEEDED[list(map(bool, stated)).index(False)]}")
        rows, columns, self.samples, self._bits = map(int, stated[:4])
        self.size, self.colour_model = (columns, rows), str(stated[4])
        self.frames = int(value_in(header, "NumberOfFrames") or 1)
        if self.frames > _MOST_FRAMES:
            raise UnreadableError(
                f"it claims {self.frames} frames, and voxwarp reads up to {_MOST_FRAMES}; split it"
            )
        if self.frames < 1:
            raise _damaged(f"it claims {self.frames} frames")
        self._syntax, self.is_compressed = syntax, syntax.is_encapsulated
        self._order: Literal["<", ">"] = "<" if syntax.is_little_endian else ">"
        self._options: dict[str, Any] = {}  # for pydicom's decoder
        length = self._enter_element(stream)
        self._describe_values(header)
        if self.is_compressed or self.samples > 1:
            self._options = as_pixel_options(header, **self._options)
        if self.is_compressed:
            self._check_compressed(stream)
        else:
            self._check_plain(min(length, stream.seek(0, os.SEEK_END) - self._start))

    def _enter_element(self, stream: BinaryIO) -> int:
        """Gives its length. That is even, so it cannot be taken for the letters of a type."""
        _, element, after_tag = struct.unpack(f"{self._order}2H4s", stream.read(8))
        self._options["pixel_keyword"] = _KEYWORDS[element]
        if after_tag in (b"OB\0\0", b"OW\0\0", b"OF\0\0", b"OD\0\0", b"UN\0\0"):
            self._options["pixel_vr"], after_tag = after_tag[:2].decode(), stream.read(4)
        self._start = stream.tell()
        return int(struct.unpack(f"{self._order}I", after_tag)[0])

    def _describe_values(self, header: Dataset) -> None:
        if self._bits not in (1, 8, 16, 32, 64):
            raise _unsupported(f"pixels of {self._bits} allocated bits")
        if self.colour_model not in _COLOUR_MODELS:
            raise _unsupported(f"the photometric interpretation {self.colour_model:.20}")
        if self.colour_model.startswith("YBR_FULL") and self._bits != 8:
            raise _unsupported(f"{self.colour_model} of {self._bits} bits")
        if (self.samples == 1) != (self.colour_model in _COLOUR_MODELS[:3]):
            raise _damaged(f"it claims {self.colour_model} with {self.samples} samples a pixel")
        is_float = self._options["pixel_keyword"] != "PixelData"
        kind = "f" if is_float else "i" if value_in(header, "PixelRepresentation") else "u"
        self.dtype: np.dtype[Any] = np.dtype(f"{kind}{max(self._bits // 8, 1)}")
        bits = self._bits if is_float else min(value_in(header, "BitsStored") or 64, self._bits)
        least = -(1 << bits - 1) if kind == "i" else 0
        self.limits = least, least + (1 << bits) - 1
        # Bits above and below the stored ones may hold overlays.
        top = (value_in(header, "HighBit") or 0) + 1
        self._top = top if bits <= top <= self._bits else bits
        self._bits_below = self._top - bits
        self._options |= {"bits_allocated": max(self._bits, 8), "bits_stored": self._top}
        shares_colour = self.colour_model == "YBR_FULL_422"
        self._frame_bits = (
            math.prod(self.size) * (2 if shares_colour else self.samples) * self._bits
        )

    def _check_plain(self, held: int) -> None:
        """Frames of one bit a pixel follow each other without a gap, but some writers leave one."""
        needed = math.ceil(self.frames * self._frame_bits / 8)
        if (
            not needed
            <= held
            <= needed + max(self._frame_bits // 8 - 1, 1) + 2 * self.frames * (self._bits == 1)
        ):
            raise _damaged(f"its pixels need {needed} bytes, but it holds {held}")
        if self._bits == 1 and held > needed + 1:
            for unit in 8, 16:
                padded = -self._frame_bits % unit + self._frame_bits
                if 0 <= held - self.frames * padded // 8 <= 1:
                    self._frame_bits = padded
                    return

    def _check_compressed(self, stream: BinaryIO) -> None:
        offsets, lengths = _fragments(stream)
        if len(offsets) < self.frames:
            raise _damaged(f"it holds fewer than its {self.frames} frames")
        if len(offsets) == self.frames:  # else pydicom may walk through all of them for each frame
            self._options["extended_offsets"] = offsets, lengths
        if self._check_frame(stream, 0) < self._top:  # the codec was given only the stored bits
            self._options["bits_stored"], self._bits_below = self._top - self._bits_below, 0

    def _check_frame(self, stream: BinaryIO, index: int) -> int:
        """Gives its precision. With wrong sizes in the header, GDCM misreads or crashes."""
        stream.seek(self._start)
        offsets = self._options.get("extended_offsets")
        data = get_frame(stream, index, number_of_frames=self.frames, extended_offsets=offsets)
        if self._syntax == uid.RLELossless:
            fits, bits = self._frame_bits <= 8 * _BEST_RLE_RATIO * len(data), self._bits
        else:
            rows, columns, samples, bits = _shape_of_jpeg(data)
            fits = (columns, rows, samples) == (*self.size, self.samples)
        if not fits or bits > 8 * self.dtype.itemsize:
            raise _damaged(f"frame {index + 1} does not have the sizes that the header states")
        return bits

    def _read_grey(self, stream: BinaryIO, index: int) -> NDArray[Any]:
        """pydicom takes longer to set up than this takes to read, and misplaces packed bits."""
        count, (words, skipped) = math.prod(self.size), divmod(index * self._frame_bits, 16)
        data = np.zeros(math.ceil((skipped + count * self._bits) / 16), np.uint16)
        stream.seek(self._start + 2 * words)
        cast(io.BufferedIOBase, stream).readinto(data.data)
        if self._order == ">" and self._bits <= 8 and self._options.get("pixel_vr") == "OW":
            data.byteswap(inplace=True)
        if self._bits == 1:
            return np.unpackbits(data.view(np.uint8), bitorder="little")[skipped:][:count]
        stored = np.frombuffer(data, self.dtype.newbyteorder(self._order), count, skipped // 8)
        values = stored.astype(self.dtype, copy=False)
        if unused := self._bits - self._top:
            values <<= unused
            values >>= unused
        return values

    def _decode_with_pydicom(self, stream: BinaryIO, index: int) -> NDArray[Any]:
        if not self._decoder.is_available:
            raise UnreadableError(
                f"no decoder for {self._syntax.name} is installed; run pip install "
                f"'voxwarp[dicom]', or one of {' | '.join(self._decoder.missing_dependencies)}"
            )
        if self.is_compressed and index > 0:
            self._check_frame(stream, index)
        stream.seek(self._start)
        try:
            return self._decoder.as_array(stream, index=index, **self._options)[0]
        except RuntimeError as error:
            raise UnreadableError(
                f"no installed decoder can read its {self._syntax.name}; copy it again, or if it "
                "is whole, pip install pylibjpeg[all] or export it uncompressed"
            ) from error

    def decode(self, stream: BinaryIO, index: int) -> NDArray[Any]:
        """With the axes yx, and c for colour, which is RGB."""
        is_plain = self.samples == 1 and not self.is_compressed
        values = (self._read_grey if is_plain else self._decode_with_pydicom)(stream, index)
        values = values >> self._bits_below if self._bits_below else values
        return values.reshape(self.size[1], self.size[0], *[self.samples] * (self.samples > 1))
