"""TIFF files as tifffile, Pillow and ImageJ write them, whole and damaged."""

import gzip
import json
import struct

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from volumes import Volume, assert_same, noise

pytestmark = pytest.mark.usefixtures("libtiff")

TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64"]
STACK = noise((4, 37, 41), "uint16")
GREY = {"photometric": "minisblack"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def volume(array, axes, spacing=None, origin=None, time_step=None):
    """What an array with these axes should be read as."""
    absent = "".join(axis for axis in "TZYXC" if axis not in axes)
    order = [(axes + absent).index(axis) for axis in "TZYXC"]
    values = array.reshape(array.shape + (1,) * len(absent)).transpose(order)
    spacing = spacing or [1.0] * (2 + ("Z" in axes))
    return Volume(values, np.c_[np.diag(spacing), origin or [0] * len(spacing)], time_step)


def unit_of(voxwarp, path):
    return json.loads(voxwarp("info", path, "--json").stdout)["unit_mm"]


def write_described(path, pages, description, **keywords):
    text = description if isinstance(description, bytes) else description.encode()
    tifffile.imwrite(path, pages, description=text, metadata=None, **GREY, **keywords)


def set_tag(path, name, value):
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags[name].overwrite(value, dtype="I")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", TYPES)
def test_types(read, path, dtype, order):
    array = noise((2, 5, 6), dtype)
    tifffile.imwrite(path, array, byteorder=order)
    assert_same(read(path), volume(array, "ZYX"))


@pytest.mark.parametrize(
    "keywords",
    [
        {"bigtiff": True},
        {"bigtiff": True, "byteorder": ">", "tile": (16, 32)},
        {"rowsperstrip": 5},
        {"compression": "zlib", "predictor": True, "tile": (16, 16)},
        {"compression": "lzw", "rowsperstrip": 36},
        {"compression": "packbits"},
        {"compression": "zstd"},
    ],
    ids=str,
)
@pytest.mark.parametrize("planes", [None, "contig", "separate"])
def test_strips_tiles_and_codecs(read, path, keywords, planes):
    colour = noise((2, 37, 41, 3), "uint16")
    stored = {None: STACK, "contig": colour, "separate": np.moveaxis(colour, 3, 1)}[planes]
    model = "rgb" if planes else "minisblack"
    tifffile.imwrite(path, stored, photometric=model, planarconfig=planes, **keywords)
    expected = volume(colour, "ZYXC") if planes else volume(STACK, "ZYX")
    assert_same(read(path), expected)


def test_jpeg_becomes_rgb(read, path):
    ramp = np.add.outer(np.add.outer(np.arange(48), np.arange(64)), [0, 60, 120]).astype("uint8")
    tifffile.imwrite(path, ramp, compression="jpeg", tile=(32, 32))
    np.testing.assert_array_equal(read(path).values[0, 0], tifffile.imread(path))


def write_packed(path, array, bits):
    """tifffile writes no odd depths, so it is given the rows' bytes, and then the true sizes."""
    all_bits = np.unpackbits(array.astype(">u2").view("uint8")).reshape(*array.shape, 16)
    tifffile.imwrite(path, np.packbits(all_bits[..., -bits:].reshape(len(array), -1), axis=1))
    set_tag(path, "ImageWidth", array.shape[1])
    set_tag(path, "BitsPerSample", bits)


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_depths_between_bytes(read, path, bits):
    array = (STACK[0] >> (16 - bits)).astype("uint8" if bits < 8 else "uint16")
    write_packed(path, array, bits)
    assert_same(read(path), volume(array, "YX"))


def test_only_a_palette_of_greys_is_applied(read, path):
    indices, colours = noise((5, 6), "uint8"), noise((3, 256), "uint16")
    tifffile.imwrite(path, indices, colormap=colours)
    assert_same(read(path), volume(indices, "YX"))
    tifffile.imwrite(path, indices, colormap=colours[[0, 0, 0]])
    assert_same(read(path), volume((colours[0][indices] >> 8).astype("uint8"), "YX"))
    tifffile.imwrite(path, indices, colormap=colours, imagej=True)
    assert_same(read(path), volume(indices, "YX"))


@pytest.mark.parametrize(("unit", "mm"), [("inch", 25.4), ("centimeter", 10), ("none", None)])
def test_resolution(voxwarp, read, path, unit, mm):
    tifffile.imwrite(path, STACK[0], resolution=(50, 20), resolutionunit=unit)
    assert_same(read(path), volume(STACK[0], "YX", [mm / 50, mm / 20] if mm else None))
    assert unit_of(voxwarp, path) == (1 if mm else None)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(voxwarp, path, tmp_path, orientation):
    array = noise((5, 7), "uint8")
    tifffile.imwrite(path, array, extratags=[(274, "H", 1, orientation)])
    picture = PIL.Image.fromarray(array)
    picture.getexif()[274] = orientation
    upright = np.asarray(PIL.ImageOps.exif_transpose(picture))
    np.save(tmp_path / "like.npy", upright)
    voxwarp("resample", path, tmp_path / "out.npy", "--like", tmp_path / "like.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), upright)


def test_thumbnails_are_no_slices_but_other_sizes_are_refused(read, complaint, path):
    def write(kind):
        with tifffile.TiffWriter(path) as file:
            for page in STACK:
                file.write(page, metadata=None)
                file.write(page[::4, ::4], subfiletype=kind, metadata=None)

    write(1)
    assert_same(read(path), volume(STACK, "ZYX"))
    write(0)
    assert "page 2 is 11 x 10 uint16, but the first is 41 x 37" in complaint(path)


@pytest.mark.parametrize("keywords", [{}, {"truncate": True, "byteorder": ">"}], ids=str)
@pytest.mark.parametrize("axes", ["TZCYX", "ZYX", "TYX", "CYX", "ZYXS"])
def test_imagej(voxwarp, read, path, axes, keywords):
    sizes = {"T": 2, "Z": 4, "C": 5, "Y": 6, "X": 7, "S": 3}
    array = noise([sizes[axis] for axis in axes], "uint8" if "S" in axes else "float32")
    said = {"axes": axes, "unit": "micron", "spacing": 2.5, "finterval": 3, "tunit": "min"}
    said |= {"xorigin": 10, "yorigin": -4, "zorigin": 2}
    tifffile.imwrite(path, array, imagej=True, resolution=(10, 4), metadata=said, **keywords)
    ndim = 2 + ("Z" in axes)
    geometry = [0.1, 0.25, 2.5][:ndim], [-1, 1, -5][:ndim], 180 if "T" in axes else None
    assert_same(read(path), volume(array, axes.replace("S", "C"), *geometry))
    assert unit_of(voxwarp, path) == 1e-3


@pytest.mark.parametrize(
    ("lines", "spacing", "unit_mm"),
    [
        (b"unit=\\u00B5m\nspacing=-3", [0.5, 0.5, 3], 1e-3),
        (b"unit=\xb5m\r\nzunit=nm\r\nspacing = 300\r\n", [0.5, 0.5, 0.3], 1e-3),
        ("unit=µm\nyunit=mm".encode(), [0.5, 500, 1], 1e-3),
        (b"unit=inch", [12.7, 12.7, 25.4], 1),
        (b"unit=pixel\nspacing=0", [0.5, 0.5, 1], None),
    ],
)
def test_imagej_units(voxwarp, read, path, lines, spacing, unit_mm):
    text = b"ImageJ=1.54f\nimages=4\n" + lines
    write_described(path, STACK, text, resolution=(2, 2), resolutionunit="none")
    assert_same(read(path), volume(STACK, "ZYX", spacing))
    assert unit_of(voxwarp, path) == unit_mm


@pytest.mark.parametrize(
    ("lines", "status", "words"),
    [
        ("images=30\nslices=30", 0, "does not match the file's 4 pages"),
        ("channels=3\nslices=2", 0, "does not match"),
        ("unit=furlong", 0, '"furlong" is no unit of length'),
        ("cf=17\nc0=1\nc1=2", 1, "calibration function 17"),
        ("spacing=nan", 1, 'spacing is "nan"'),
        ("slices=-1", 1, 'slices is "-1"'),
    ],
)
def test_imagej_descriptions_that_do_not_hold(complaint, path, lines, status, words):
    write_described(path, STACK, f"ImageJ=1.54f\n{lines}\n")
    assert words in complaint(path, status)


def test_imagej_beyond_four_gigabytes(voxwarp, complaint, path, tmp_path):
    """ImageJ lists only the first page of such a file. All but the last is a hole on the disk."""
    last = noise((1024, 1024), "uint16")
    write_described(path, 0 * last, "ImageJ=1.54f\nimages=2100\nslices=2100\n", byteorder=">")
    with tifffile.TiffFile(path) as file:
        start = file.pages[0].dataoffsets[0]
    with path.open("r+b") as file:
        file.seek(start + 2099 * last.nbytes)
        file.write(last.astype(">u2").tobytes())
    assert path.stat().st_size > 1 << 32
    grid = ["--size", "1024,1024,1", "--spacing", "1", "--origin", "0,0,2099"]
    voxwarp("resample", path, tmp_path / "last.npy", *grid, "--max-memory", "32M")
    np.testing.assert_array_equal(np.load(tmp_path / "last.npy")[0], last)
    with path.open("r+b") as file:
        file.truncate(1 << 32)
    assert "truncated" in complaint(path)


@pytest.mark.parametrize("axes", ["TCZYX", "TZCYX", "CTZYX", "CZTYX", "ZTCYX", "ZCTYX"])
def test_ome_axes_in_any_order(voxwarp, read, path, axes):
    array = noise((2, 3, 4, 5, 6), "int16")
    said = {"axes": axes, "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeXUnit": "µm"}
    said |= {"PhysicalSizeZ": 700, "PhysicalSizeZUnit": "nm"}
    said |= {"TimeIncrement": 250, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(path, array, ome=True, metadata=said, **GREY)
    assert_same(read(path), volume(array, axes, [0.2, 0.3, 0.7], time_step=0.25))
    assert unit_of(voxwarp, path) == 1e-3


def test_ome_channels_of_colour_with_a_pyramid(read, path):
    array = noise((2, 2, 32, 32, 3), "uint8")
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(array, subifds=1, tile=(16, 16), metadata={"axes": "ZCYXS"})
        file.write(array[:, :, ::2, ::2], subfiletype=1, tile=(16, 16))
    assert_same(read(path), volume(np.concatenate([array[:, 0], array[:, 1]], axis=3), "ZYXC"))


def ome(runs, sizes='SizeZ="4" SizeC="1"', after=""):
    return f"""<?xml version="1.0"?><!-- <Pixels SizeZ="9"> -->
        <ome:OME UUID="urn:uuid:1"><ome:Image Name="a > b"><ome:Pixels DimensionOrder='XYZCT'
          {sizes} SizeT = "1" PhysicalSizeX="2" PhysicalSizeXUnit="&#181;m">{runs}</ome:Pixels>
        </ome:Image>{after}</ome:OME>"""


def test_ome_names_the_page_of_each_plane(read, path):
    own = '<UUID FileName="renamed.tif">urn:uuid:1</UUID>'
    runs = f'<TiffData IFD="3">{own}</TiffData><TiffData IFD="0" FirstZ="2" PlaneCount="2"/>'
    write_described(path, STACK, ome(runs + '<TiffData IFD="2" FirstZ="1"/>'))
    assert_same(read(path), volume(STACK[[3, 2, 0, 1]], "ZYX", [2, 1, 1]))


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        (ome("<TiffData><UUID>urn:uuid:2</UUID></TiffData>"), 1, "one of several OME-TIFF files"),
        ("<OME><BinaryOnly/></OME>", 1, "one of several OME-TIFF files"),
        (ome("<TiffData/>", after="<Image><Pixels/></Image>"), 0, "several images"),
        (ome('<TiffData PlaneCount="3"/>'), 1, "no page holds plane 4"),
        (ome('<TiffData IFD="4"/>'), 1, "pages beyond"),
        (ome('<TiffData FirstC="1"/>'), 1, "FirstC is 1"),
        (ome("", f'SizeZ="{1 << 62}" SizeC="{1 << 62}"'), 1, "it holds 4 pages"),
        (ome("", 'SizeZ="4"'), 1, 'SizeC is ""'),
        (ome("").replace("XYZCT", "XYZZT"), 1, "DimensionOrder"),
        (ome("")[:150], 1, "damaged (unclosed token)"),
        ("<OME><Image/></OME>", 1, "no Pixels"),
        (ome("", 'SizeZ="4" SizeC="1" SizeX="40" SizeY="37"'), 1, "planes of 40 x 37"),
        ('<!DOCTYPE OME [<!ENTITY a SYSTEM "a.txt">]><OME>&a;</OME>', 1, "DOCTYPE"),
        ("<OME>" + "<a>" * 300 + "</a>" * 300 + "</OME>", 1, "256 elements deep"),
    ],
    ids=range(14),
)
def test_ome_descriptions_that_do_not_hold(complaint, path, text, status, words):
    write_described(path, STACK, text)
    assert words in complaint(path, status)


def test_the_axes_that_tifffile_names(read, complaint, path):
    array = noise((2, 3, 5, 6, 7), "uint8")
    tifffile.imwrite(path, array, metadata={"axes": "CTZYX"})
    assert_same(read(path), volume(array, "CTZYX"))
    tifffile.imwrite(path, array)
    assert "unnamed axes" in complaint(path)


@pytest.mark.parametrize("keywords", [{}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize("share", [0.001, 0.2, 0.6, 0.9])
def test_truncation_is_seen_in_the_header(voxwarp, path, keywords, share):
    tifffile.imwrite(path, STACK, **GREY, **keywords)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    (line,) = voxwarp("info", path, status=1).stderr.splitlines()
    assert "a.tif: the file is truncated" in line or "a.tif: the file is damaged" in line


@pytest.mark.parametrize("codec", [None, "zlib", "lzw", "zstd", "jpeg"])
def test_sizes_that_the_file_cannot_hold(voxwarp, path, codec):
    tifffile.imwrite(path, noise((16, 16), "uint8"), compression=codec)
    for name in "ImageWidth", "ImageLength", "RowsPerStrip":
        set_tag(path, name, 60000)
    assert "sizes are wrong" in voxwarp("info", path, status=1).stderr


@pytest.mark.parametrize("codec", ["zlib", "jpeg"])
def test_damaged_pixels(complaint, path, codec):
    tifffile.imwrite(path, noise((64, 64), "uint8"), compression=codec)
    data = path.read_bytes()
    path.write_bytes(data[:-900] + b"\xff\xd9" * 100 + data[-700:])
    assert "damaged (libtiff: " in complaint(path)


def test_pages_in_a_loop(complaint, path):
    tifffile.imwrite(path, STACK[0])
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 10 + 12 * data[8], 8)
    path.write_bytes(data)
    assert "damaged" in complaint(path)


def test_what_is_not_read_is_named(complaint, path):
    tifffile.imwrite(path, np.zeros((4, 5), "complex64"))
    assert "complex" in complaint(path)
    tifffile.imwrite(path, np.zeros((16, 16, 16), "uint8"), volumetric=True, tile=(16, 16, 16))
    assert "depth" in complaint(path)
    tifffile.imwrite(path, STACK[0], compression="jpeg2000")
    assert "cannot decode compression 34712" in complaint(path)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert "unpack it first" in complaint(path)


def test_unknown_tags_print_nothing(voxwarp, path, tmp_path):
    tifffile.imwrite(path, STACK[0], extratags=[(65000, "s", 0, "private"), (274, "H", 1, 99)])
    assert voxwarp("convert", path, tmp_path / "a.nrrd").stderr == ""


# The axes of tifffile's array, and the spacing that the file's tags and description give.
CORPUS = {
    "BigTIFFMotorola.tif": ("YXC", None),
    "blobs_3d_fiji_skeleton.tif": ("ZYX", None),
    "img3d.tif": ("ZYX", None),
    "lzw_u16.tiff": ("YX", [25.4 / 72] * 2),
    "mask3d.tif": ("ZYX", None),
    "mini-t1-head.tif": ("ZYX", [1 / 0.666666, 1 / 0.666666, 1.5]),
    "multi-channel.ome.tif": ("CYX", None),
    "multipage.tif": ("ZYX", [25.4 / 72, 25.4 / 72, 1]),
    "multipage_rgb.tif": ("ZCYX", None),
    "predictor-3-gray-f32.tif": ("YX", [10, 10]),
    "tiled_u16.tiff": ("YX", None),
}


@pytest.mark.parametrize("name", CORPUS)
def test_corpus(corpus, voxwarp, read, name):
    path = corpus / "tiff" / name
    assert_same(read(path), volume(tifffile.imread(path), *CORPUS[name]))
    assert voxwarp("info", path).stderr == ""
