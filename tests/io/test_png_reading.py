"""PNG files as the specification, Pillow and ITK have them, whole and damaged."""

import gzip
import struct
import zlib

import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk
from volumes import Volume, assert_same, noise, read_with_itk

pytestmark = pytest.mark.usefixtures("libpng")

# Where each pass of Adam7 starts, and its steps: x, y, dx, dy.
PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
PASSES += [(0, 1, 1, 2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.png"


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def encode(array, interlaced=False, size=None, chunks=b"", spoil=bytes):
    """An array of (y, x, c) as the specification says, without filters."""
    height, width, channels = array.shape
    stored = array.astype(array.dtype.newbyteorder(">"))
    parts = [stored[y::dy, x::dx] for x, y, dx, dy in PASSES] if interlaced else [stored]
    rows = b"".join(b"\0" + row.tobytes() for part in parts if part.size for row in part)
    kind = 8 * array.itemsize, [0, 4, 2, 6][channels - 1], 0, 0, interlaced
    header = chunk(b"IHDR", struct.pack(">II5B", *(size or (width, height)), *kind))
    pixels = chunk(b"IDAT", spoil(zlib.compress(rows)))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + pixels + chunk(b"IEND", b"")


def picture(array):
    return Volume(np.atleast_3d(array)[None, None], np.eye(2, 3))


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_reading(read, path, dtype, channels, interlaced):
    array = noise((11, 13, channels), dtype)
    path.write_bytes(encode(array, interlaced, chunks=chunk(b"gAMA", b"\0\0\xb1\x8f")))
    assert_same(read(path), picture(array))
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert_same(read(path), picture(array))


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("grey", [False, True])
def test_palettes(read, path, grey, transparent):
    indices, colours = noise((5, 6), "uint8") % 16, noise((16, 4), "uint8")
    image = PIL.Image.fromarray(indices)
    image.putpalette(colours[:, [0, 0, 0] if grey else [0, 1, 2]].tobytes())
    image.save(path, **({"transparency": colours[:, 3].tobytes()} if transparent else {}))
    greys = colours[indices][..., [0, 3] if transparent else [0]]
    assert_same(read(path), picture(greys if grey else indices))


@pytest.mark.parametrize("interlaced", [False, True])
def test_rows_in_any_order_under_a_wrong_name(voxwarp, tmp_path, interlaced):
    array = noise((300, 400, 1), "uint16")
    (tmp_path / "a.nii").write_bytes(encode(array, interlaced))
    flags = ["--rotate", "180", "--max-memory", "128K"]
    voxwarp("resample", tmp_path / "a.nii", tmp_path / "b.PNG", *flags)
    np.testing.assert_array_equal(PIL.Image.open(tmp_path / "b.PNG"), array[::-1, ::-1, 0])


def test_the_spacing_that_itk_writes(read, path):
    image = sitk.GetImageFromArray(noise((5, 6), "uint16"))
    image.SetSpacing((0.25, 3))
    sitk.WriteImage(image, path)
    np.testing.assert_array_equal(read(path).matrix, [[0.25, 0, 0], [0, 3, 0]])


def test_damage(voxwarp, complaint, path):
    array = noise((30, 40, 1), "uint8")
    whole = encode(array, chunks=chunk(b"sCAL", b"\x012\x003"))
    for data, words in [
        (whole[:20], "truncated"),
        (whole[:700], "truncated"),
        (whole[:-1], "truncated"),
        (whole.replace(b"\x012\x003", b"\x012\x004"), "sCAL: CRC error"),
        (whole[:500] + b"x" + whole[501:], "damaged"),
        (encode(array, spoil=lambda data: data[:-4] + bytes(4)), "incorrect data check"),
        (encode(array, size=(40, 31)), "Not enough image data"),
        (encode(array, size=(0, 30)), "damaged"),
    ]:
        path.write_bytes(data)
        assert words in complaint(path)
    path.write_bytes(encode(array, size=(2**31 - 1, 2**31 - 1)))
    assert "sizes are wrong" in voxwarp("info", path, status=1).stderr


def test_odd_chunks_print_nothing_but_an_animation_warns(voxwarp, complaint, path, tmp_path):
    array = noise((5, 6, 1), "uint8")
    path.write_bytes(encode(array, chunks=chunk(b"iCCP", b"odd") + chunk(b"tRNS", b"odd")))
    assert voxwarp("convert", path, tmp_path / "a.nrrd").stderr == ""
    path.write_bytes(encode(array, chunks=chunk(b"acTL", bytes(8))))
    assert "animated" in complaint(path, 0)


@pytest.mark.parametrize(
    "name", ["BrainMidSagittalSlice", "chessboard_RGB", "horse", "checker_bilevel"]
)
def test_corpus(corpus, read, name):
    path = corpus / "png" / f"{name}.png"
    assert_same(read(path), read_with_itk(path))


def test_corpus_grey_palette(corpus, read):
    path = corpus / "png" / "BrainProtonDensitySliceBorder20.png"
    assert_same(read(path), picture(np.asarray(PIL.Image.open(path).convert("L"))))


def image_seeds(folder):
    """First inputs for the fuzzer."""
    picture = PIL.Image.fromarray(np.arange(90, dtype="u1").reshape(5, 6, 3))
    picture.quantize(4).save(folder / "a.png", transparency=1)
    yield (folder / "a.png").read_bytes()
    for mode in "1", "P", "LA", "RGB":
        picture.convert(mode).save(folder / "a.png", dpi=(50, 70))
        yield (folder / "a.png").read_bytes()
