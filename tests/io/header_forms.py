"""One small volume in every form of NRRD and MetaImage: the files of each, the header's first."""

import bz2
import gzip
import re
import zlib

import numpy as np

VALUES = np.random.default_rng(0).integers(-999, 999, (4, 3, 5), "int16")
VALUES[1:3] *= VALUES[1:3] % 4 == 0  # runs of zeros
MATRIX = np.array([[0, -3, 0, 10], [2, 0, 0, -20.5], [0, 0, 4, 30]])
RAW, SWAPPED = VALUES.astype("<i2").tobytes(), VALUES.astype(">i2").tobytes()
TEXT = " ".join(map(str, VALUES.ravel())).encode()
SLICES = [plane.astype("<i2").tobytes() for plane in VALUES]


def nrrd(encoding="raw", *lines, endian="little"):
    return "".join(
        f"{line}\n"
        for line in (
            "NRRD0005",
            "type: short",
            "dimension: 3",
            "sizes: 5 3 4",
            "space: left-posterior-superior",
            "space directions: (0,2,0) (-3,0,0) (0,0,4)",
            f"endian: {endian}",
            f"encoding: {encoding}",
            "space origin: (10,-20.5,30)",
            *lines,
        )
    ).encode()


def meta(data_file, *lines):
    return "".join(
        f"{line}\n"
        for line in (
            "ObjectType = Image",
            "NDims = 3",
            "DimSize = 5 3 4",
            "TransformMatrix = 0 1 0 -1 0 0 0 0 1",
            "Offset = 10 -20.5 30",
            "ElementSpacing = 2 3 4",
            "ElementType = MET_SHORT",
            *lines,
            f"ElementDataFile = {data_file}",
        )
    ).encode()


def zero_runs(data):
    def code(run):
        count = len(run[0])
        return bytes([0, count]) if count < 4 else bytes([0, 0, count % 256, count // 256])

    return re.sub(b"\0+", code, data)


def attached(header, data):
    return {"in.nrrd": header + b"\n" + data}


def numbered(pattern, numbers, parts=SLICES, encode=bytes):
    return {pattern % n: encode(part) for n, part in zip(numbers, parts, strict=True)}


def split(count):
    step = len(RAW) // count
    return [RAW[start : start + step] for start in range(0, len(RAW), step)]


FOUR = numbered("s%d.raw", range(4))
LISTED = "\n".join(FOUR)
COMPRESSED, BIG = "CompressedData = True", "BinaryDataByteOrderMSB = True"
DEFLATED = zlib.compress(SWAPPED)
DEFLATED_SIZE = f"CompressedDataSize = {len(DEFLATED)}"

NRRD = {
    "raw": attached(nrrd(), RAW),
    "big-endian": attached(nrrd(endian="big"), SWAPPED),
    "gzip": attached(nrrd("gzip"), gzip.compress(RAW)),
    "gzip members": attached(nrrd("gz"), b"".join(map(gzip.compress, SLICES))),
    "bzip2": attached(nrrd("bzip2"), bz2.compress(RAW)),
    "bzip2 streams": attached(nrrd("bz2"), b"".join(map(bz2.compress, SLICES))),
    "hex": attached(nrrd("hex", endian="big"), SWAPPED.hex("\n", 35).upper().encode()),
    "zrl": attached(nrrd("zrl", "byte skip: 2"), b"\0\7" + zero_runs(RAW)),
    "ascii": attached(nrrd("ascii"), TEXT),
    "skips": attached(nrrd("raw", "line skip: 2", "byte skip: 3"), b"a\nb\n..." + RAW),
    "skips in gzip": attached(
        nrrd("gzip", "line skip: 1", "byte skip: 3"), b"a\n" + gzip.compress(b"..." + RAW)
    ),
    "last bytes": attached(nrrd("raw", "byte skip: -1"), b"..." + RAW),
    "last bytes of gzip": attached(nrrd("gzip", "byte skip: -1"), gzip.compress(b"..." + RAW)),
    "detached": {"in.nhdr": nrrd("raw", "data file: d.raw"), "d.raw": RAW},
    "detached text": {"in.nhdr": nrrd("text", "data file: ./d.txt"), "d.txt": TEXT},
    "percent sign": {"in.nhdr": nrrd("raw", "data file: 50%dose 2"), "50%dose 2": RAW},
    "list": {"in.nhdr": nrrd("raw", "data file: LIST", LISTED), **FOUR},
    "list of slabs": {
        "in.nhdr": nrrd("raw", "data file: LIST 3", "s0.raw", "s1.raw"),
        **numbered("s%d.raw", range(2), split(2)),
    },
    "list with skips": {
        "in.nhdr": nrrd("raw", "byte skip: -1", "data file: LIST", LISTED),
        **{name: b"." * n + part for n, (name, part) in enumerate(FOUR.items())},
    },
    "pattern": {
        "in.nhdr": nrrd("raw", "data file: s%03d.raw 8 15 2"),
        **numbered("s%03d.raw", range(8, 15, 2)),
    },
    "falling pattern of gzip": {
        "in.nhdr": nrrd("gzip", "data file: 9%%_%d.gz 2 -1 -1"),
        **numbered("9%%_%d.gz", range(2, -2, -1), encode=gzip.compress),
    },
    "pattern of rows": {
        "in.nhdr": nrrd("raw", "data file: r%.2d 1 12 1 1"),
        **numbered("r%.2d", range(1, 13), split(12)),
    },
}

METAIMAGE = {
    "local": {"in.mha": meta("LOCAL") + RAW},
    "big-endian": {"in.mha": meta("LOCAL", BIG) + SWAPPED},
    "compressed big-endian": {"in.mha": meta("LOCAL", COMPRESSED, BIG, DEFLATED_SIZE) + DEFLATED},
    "text": {"in.mha": meta("LOCAL", "BinaryData = False") + TEXT + b"\n"},
    "image position": {
        "in.mha": meta("LOCAL", "Position = 0 0 0").replace(b"Offset", b"ImagePosition") + RAW
    },
    "detached": {"in.mhd": meta("d.raw", "HeaderSize = 3"), "d.raw": b"..." + RAW},
    "detached compressed": {"in.mhd": meta("d.zraw", COMPRESSED), "d.zraw": zlib.compress(RAW)},
    "gzipped later": {"in.mhd": meta("d.raw"), "d.raw.gz": gzip.compress(RAW)},
    "list": {"in.mhd": meta(f"LIST\n{LISTED}"), **FOUR},
    "list 2D": {"in.mhd": meta(f"LIST 2D\n{LISTED}"), **FOUR},
    "list with headers": {
        "in.mhd": meta(f"LIST\n{LISTED}", "HeaderSize = -1"),
        **{name: b"." * n + part for n, (name, part) in enumerate(FOUR.items())},
    },
    "pattern": {"in.mhd": meta("s%d.raw 0 3 1"), **FOUR},
    "pattern with spaces": {
        "in.mhd": meta("my scan %02d 1 7 2"),
        **numbered("my scan %02d", range(1, 8, 2)),
    },
    "pattern alone": {"in.mhd": meta("s%d.raw"), **numbered("s%d.raw", range(1, 5))},
    "compressed pattern": {
        "in.mhd": meta("s%d.zraw 1 4 1", COMPRESSED),
        **numbered("s%d.zraw", range(1, 5), encode=zlib.compress),
    },
}


def save(folder, files):
    """Returns the header's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / next(iter(files))
