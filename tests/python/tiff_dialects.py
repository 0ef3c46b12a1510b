"""Small files in the dialects of instruments. Each function writes one, and says what it holds."""

import json
import struct
from typing import NamedTuple

import numpy as np
import tifffile

GREY = {"photometric": "minisblack", "metadata": None}


class Truth(NamedTuple):
    named: str  # in the plain command's refusal
    array: np.ndarray
    layout: str
    spacing: tuple
    unit: str | None = "um"
    time_step: float = 0
    keys: dict | None = None
    is_as_tifffile_reads: bool = True  # but for the order of the axes


def noise(*shape, dtype="uint16"):
    return np.random.default_rng(shape).integers(0, np.iinfo(dtype).max, shape, dtype, True)


def blob(tag, content):
    return tag, 7, len(content), bytes(content), True


def by_hand(path, body, pages):
    """`body` lies at offset 8. A page is a list of tags: code, type, count and value or offset."""
    data = b"II*\0" + struct.pack("<I", 8 + len(body)) + body
    for number, tags in enumerate(pages, 1):
        data += struct.pack("<H", len(tags))
        data += b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags))
        data += struct.pack("<I", (len(data) + 4) * (number < len(pages)))
    path.write_bytes(data)


def plain_tags(plane, at):
    height, width = plane.shape
    sizes = [(256, 4, 1, width), (257, 4, 1, height), (278, 4, 1, height)]
    kind = [(258, 3, 1, 8 * plane.itemsize), (259, 3, 1, 1), (262, 3, 1, 1)]
    return [*sizes, *kind, (273, 4, 1, at), (279, 4, 1, plane.nbytes)]


def write_stk(path, stack, quarters):
    """The planes are 2 s apart, across midnight, and so many quarters of a micrometre."""
    times = [(86_399_000 + 2000 * i) % 86_400_000 for i in range(len(stack))]
    records = b"".join(
        struct.pack("<6I", step, 4, 2460000, time, 2460000, time)
        for step, time in zip(quarters, times, strict=True)
    )
    at = 8 + stack.nbytes + len(records)
    values = struct.pack("<4II4s", 1, 8, 1, 4, 3, b"um")
    table = struct.pack("<8I", 3, 1, 4, at, 5, at + 8, 6, at + 16)
    own = [(33628, 4, 4, at + len(values)), (33629, 5, len(stack), 8 + stack.nbytes)]
    by_hand(path, stack.tobytes() + records + values + table, [plain_tags(stack[0], 8) + own])


def stk(path):
    write_stk(path, stack := noise(3, 4, 6), [2, 2, 2])
    return Truth("MetaMorph", stack, "zyx", (0.125, 0.25, 0.5))


def stk_in_time(path):
    write_stk(path, stack := noise(3, 4, 6), [0, 0, 0])
    return Truth("MetaMorph", stack, "tyx", (0.125, 0.25), time_step=2)


def write_lsm(path, array):
    """Positions, then TZCYX. As Zeiss does, it gives two channels' bits by an offset."""
    positions, frames, slices, _, height, width = array.shape
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    fields = {"MagicNumber": 67127628, "StructureSize": info.nbytes, "ScanType": 6}
    fields |= {"DimensionX": width, "DimensionY": height, "DimensionZ": slices}
    fields |= {"DimensionChannels": 2, "DimensionTime": frames, "DimensionP": positions}
    fields |= {"VoxelSizeX": 2e-7, "VoxelSizeY": 3e-7, "VoxelSizeZ": 1.5e-6, "TimeIntervall": 4}
    for name, value in (fields | {"OffsetChannelColors": 8 + info.nbytes}).items():
        info[name] = value
    names = b"".join(struct.pack("<I", 4) + name for name in (b"GFP\0", b"RFP\0"))
    colours = struct.pack("<6I8B", 48, 2, 2, 24, 32, 0, 0, 255, 0, 0, 255, 0, 0, 0) + names
    body, pages = info.tobytes() + colours, []
    bits, body = 8 + len(body), body + struct.pack("<4H", 16, 16, 16, 0)
    for plane in array.reshape(-1, 2, height, width):
        at, size = 8 + len(body), plane[0].nbytes
        body += struct.pack("<4I", at + 16, at + 16 + size, size, size) + plane.tobytes()
        tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 2, bits), (259, 3, 1, 1)]
        tags += [(262, 3, 1, 2), (273, 4, 2, at), (277, 3, 1, 2), (279, 4, 2, at + 8)]
        pages.append([*tags, (284, 3, 1, 2), *[(34412, 1, info.nbytes, 8)] * (not pages)])
        pages.append([(254, 4, 1, 1), *plain_tags(np.zeros((2, 2), "u1"), 8)])
    by_hand(path, body, pages)


def lsm(path):
    write_lsm(path, array := noise(1, 2, 3, 2, 4, 6))
    keys = {"channel0_name": "GFP", "channel0_color": "00FF00", "channel1_name": "RFP"}
    return Truth("LSM", np.moveaxis(array[0], 2, 4), "tzyxc", (0.2, 0.3, 1.5), "um", 4, keys)


def fluoview(path):
    array, header = noise(2, 3, 2, 4, 6), np.zeros((), tifffile.TIFF.MM_HEADER)
    axes = [(b"X", 6, 0, 0.5, b"\xb5m"), (b"Y", 4, 0, 0.25, b"um"), (b"Ch", 2, 0, 1, b"")]
    axes += [(b"Z", 3, 0, 2000, b"nm"), (b"T", 2, 0, 250, b"ms")]
    header["Dimensions"] = axes + [(b"", 1, 0, 0, b"")] * 5
    tags = [blob(34361, header.tobytes()), (34362, "d", 8, [0] * 8, False)]
    tifffile.imwrite(path, array, extratags=tags, **GREY)
    return Truth("FluoView", np.moveaxis(array, 2, 4), "tzyxc", (0.5, 0.25, 2), time_step=0.25)


def nih(path, function=-1):
    stack = noise(3, 4, 6, dtype="uint8")
    header = np.zeros((), np.dtype(tifffile.TIFF.NIH_IMAGE_HEADER).newbyteorder(">"))
    fields = {"Version": 162, "XScale": 4, "UnitsID": 6, "SliceSpacing": 3, "PixelAspectRatio": 2}
    fields |= {"CurveFitType": function, "nCoefficients": 2, "Coeff": [5, 0.5, 0, 0, 0, 0]}
    for name, value in fields.items():
        header[name] = value
    tags = [blob(43314, header.tobytes())]
    options = GREY | {"photometric": "miniswhite"}
    tifffile.imwrite(path, stack, byteorder=">", extratags=tags, **options)
    return Truth("NIH Image", stack, "zyx", (0.25, 0.125, 3))


def nih_calibrated(path):
    truth = nih(path, 0)
    return truth._replace(array=5 + truth.array.astype("f4") / 2, is_as_tifffile_reads=False)


def write_micro_manager(path, header, planes):
    """`header` makes what follows the first 8 bytes, from the offsets of the pages."""
    start = 8 + len(header([0] * len(planes)))
    note, size = b'{"PixelSizeUm": 0.5}', 162 + planes[0].nbytes + 20
    offsets = [start + size * i for i in range(len(planes))]
    data = b"II*\0" + struct.pack("<I", start) + header(offsets)
    for at, plane in zip(offsets, planes, strict=True):
        tags = [*plain_tags(plane, at + 162), (51123, 2, len(note), at + 162 + plane.nbytes)]
        page = struct.pack("<H", len(tags))
        page += b"".join(struct.pack("<HHII", *tag) for tag in sorted(tags))
        page += struct.pack("<I", (at + size) * (at != offsets[-1]))
        data += page.ljust(162, b"\0") + plane.tobytes() + note
    path.write_bytes(data)
    return offsets


def write_mm_stack(path, array, wanted):
    """Of an array whose axes are positions and TZCYX, the planes whose indices are `wanted`."""
    summary = dict(zip(["Positions", "Frames", "Slices", "Channels"], array.shape, strict=False))
    summary |= {"MicroManagerVersion": "2.0", "Prefix": "a", "z-step_um": 2, "Interval_ms": 500}
    text = json.dumps(summary | {"ChNames": ["DAPI", "Cy5"], "ChColors": [-16776961, -65536]})
    indices = [index for index in np.ndindex(array.shape[:4]) if wanted(*index)]

    def header(offsets):
        start = struct.pack("<8I", 54773648, 40 + len(text), 0, 0, 0, 0, 2355492, len(text))
        rows = [(*index[::-1], at) for index, at in zip(indices, offsets, strict=True)]
        table = struct.pack("<2I", 3453623, len(rows)) + np.array(rows, "<u4").tobytes()
        return start + text.encode() + table

    write_micro_manager(path, header, [array[index] for index in indices])


def mm_stack(path):
    write_mm_stack(path, array := noise(1, 2, 3, 2, 4, 6), lambda *_: True)
    keys = {"channel0_name": "DAPI", "channel0_color": "0000FF", "channel1_color": "FF0000"}
    values = np.moveaxis(array[0], 2, 4)
    return Truth("Micro-Manager", values, "tzyxc", (0.5, 0.5, 2), "um", 0.5, keys)


def nd_tiff(path, name=None):
    array, text = noise(3, 2, 4, 6), b'{"z-step_um": 2}'
    start = struct.pack("<5I", 483729, 3, 0, 2355492, len(text)) + text
    offsets = write_micro_manager(path, lambda _: start, array.reshape(6, 4, 6))
    index = b""
    for (z, c), at in zip(np.ndindex(3, 2), offsets, strict=True):
        for words in json.dumps({"z": z - 1, "channel": "BA"[c]}), name or path.name:
            index += struct.pack("<I", len(words)) + words.encode()
        index += struct.pack("<8I", at + 162, 6, 4, 1, 0, 0, 0, 0)
    path.with_name("NDTiff.index").write_bytes(index)
    keys = {"channel0_name": "B", "channel1_name": "A"}
    return Truth("NDTiff", np.moveaxis(array, 1, 3), "zyxc", (0.5, 0.5, 2), keys=keys)


def scanimage(path):
    """Two volumes of three slices, which tifffile would take for six."""
    array = noise(2, 3, 2, 4, 6, dtype="int16")
    lines = ["hChannels.channelSave = [1;2]", "hRoiManager.scanFramePeriod = 0.25"]
    lines += [f"hStackManager.{n}" for n in ("framesPerSlice = 1", "numSlices = 3")]
    settings = "".join(f"SI.{line}\n" for line in [*lines, "hStackManager.stackZStepSize = 5"])
    resolution = {"resolution": (20000, 10000), "resolutionunit": "centimeter"}
    tifffile.imwrite(path, array, bigtiff=True, software=settings, **resolution, **GREY)
    return Truth("ScanImage", np.moveaxis(array, 2, 4), "tzyxc", (0.5, 1, 5), time_step=0.75)


def old_scanimage(path):
    array = noise(3, 2, 4, 6)
    text = "state.acq.numberOfChannelsSave=2\rstate.acq.frameRate=4\r"
    with tifffile.TiffWriter(path) as file:
        for plane in array.reshape(6, 4, 6):
            file.write(plane, description=text, **GREY)
    return Truth("ScanImage", np.moveaxis(array, 1, 3), "tyxc", (1, 1), None, 0.25, None, False)


def metaseries(path):
    stack = noise(3, 4, 6)
    with tifffile.TiffWriter(path) as file:
        for z, plane in enumerate(stack):
            fields = [("state", "bool", "on"), ("x", "float", 0.3), ("y", "float", 0.4)]
            fields = [(f"spatial-calibration-{n}", *rest) for n, *rest in fields]
            fields += [
                ("spatial-calibration-units", "string", "um"),
                ("z-position", "float", 2 * z),
            ]
            inner = "".join('<prop id="{}" type="{}" value="{}"/>'.format(*f) for f in fields)
            text = f"<MetaData><PlaneInfo>{inner}</PlaneInfo></MetaData>"
            file.write(plane, description=text, software="MetaSeries", **GREY)
    return Truth("MetaSeries", stack, "zyx", (0.3, 0.4, 2))


def sis(path):
    plane = noise(4, 6)
    body = struct.pack("<4s6x5h6x32sH", b"SIS0", 0, 0, 1, 0, 100, b"", 1)
    body += struct.pack("<hhI", 1, 1, 76) + struct.pack("<10xhdd84x", -9, 250, 500)
    by_hand(path, body + plane.tobytes(), [[*plain_tags(plane, 8 + len(body)), (33560, 4, 1, 8)]])
    return Truth("Olympus", plane, "yx", (0.25, 0.5))


def with_tags(path, named, spacing, *tags, plane=None, **options):
    plane = noise(4, 512) if plane is None else plane
    tifffile.imwrite(path, plane, extratags=tags, resolution=(100, 100), **GREY | options)
    return Truth(named, plane, "yx", spacing)


def fei(path, plane=None, width="2e-009"):
    text = f"[Scan]\r\nPixelWidth={width}\r\nPixelHeight=3e-009\r\n"
    return with_tags(path, "FEI", (0.002, 0.003), (34682, "s", 0, text, True), plane=plane)


def zeiss_sem(path):
    text = "0\r\nAP_PIXEL_SIZE\r\nPixel Size = 4.5 nm\r\n"
    return with_tags(path, "Zeiss SEM", (0.009, 0.009), (34118, "s", 0, text, True))


def tvips(path):
    first, second = [np.zeros((), getattr(tifffile.TIFF, f"TVIPS_HEADER_V{n}")) for n in (1, 2)]
    first["Version"], second["Magic"] = 2, 0xAAAAAAAA
    second["PixelSizeX"], second["PixelSizeY"] = 0.5, 0.25
    return with_tags(path, "TVIPS", (5e-4, 2.5e-4), blob(37706, first.tobytes() + second.tobytes()))


def pilatus(path):
    text = "# Pixel_size 172e-6 m x 172e-6 m\n"
    return with_tags(path, "Pilatus", (172, 172), description=text, software="TVX TIFF v 1.3")


def md_gel(path):
    tags = [(33445, "I", 1, 2, True), (33446, "2I", 1, (1, 4), True)]
    truth = with_tags(path, "MD Gel", (0.254, 0.254), *tags, photometric="miniswhite")
    values = truth.array.astype("f4") ** 2 / 4
    return truth._replace(array=values, unit="mm", is_as_tifffile_reads=False)


def eer(path):
    """Each frame has one electron. A code is 7 bits of pixels to skip, and 4 within the pixel."""
    items = {"sensorPixelSize.width": 1e-10, "sensorPixelSize.height": 1e-10, "exposureTime": 1}
    text = "".join(f'<item name="{name}">{value}</item>' for name, value in items.items())
    tags = [blob(65001, f"<metadata>{text}</metadata>".encode())]
    frames = np.zeros((2, 4, 8), "uint8")
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for frame, place in zip(frames, (5, 20), strict=True):
            frame.flat[place] = 1
            stream = (place | (31 - place) << 11).to_bytes(4, "little")
            options = {"shape": (4, 8), "dtype": bool, "compression": "zlib", "extratags": tags}
            file.write(iter([stream]), **options, **GREY)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages:
            page.tags["Compression"].overwrite(65001)
    return Truth("EER", frames, "tyx", (1e-4, 1e-4), time_step=0.5)


SLIDE = noise(40, 72, 3, dtype="uint8")
TILED = {"tile": (16, 32), "compression": "zlib", "metadata": None}
IN_CM = {"resolution": (20000, 40000), "resolutionunit": "centimeter"}


def write_pages(path, *pages):
    with tifffile.TiffWriter(path) as file:
        for array, options in pages:
            file.write(array, **{"metadata": None} | options)


def svs(path):
    first = TILED | {"description": "Aperio Image Library v1\r\n72x40|AppMag = 20|MPP = 0.499"}
    label = SLIDE[:9, :9], {"subfiletype": 1}
    write_pages(path, (SLIDE, first), (SLIDE[::8, ::8], {}), (SLIDE[::2, ::2], TILED), label)
    return Truth("Aperio", SLIDE, "yxc", (0.499, 0.499))


def ndpi(path):
    stack = np.stack([SLIDE, SLIDE[::-1]])
    tags = [(271, "s", 0, "Hamamatsu"), (65420, "I", 1, 1)]
    planes = [
        (plane, IN_CM | {"extratags": [*tags, (65421, "f", 1, 20), (65424, "i", 1, depth)]})
        for plane, depth in zip(stack, (-1200, 0), strict=True)
    ]
    write_pages(path, *planes, (SLIDE[:9, :9], {"extratags": [*tags, (65421, "f", 1, -1)]}))
    return Truth("NDPI", stack, "zyxc", (0.5, 0.25, 1.2))


def qpi(path):
    def channel(c):
        text = f"<PerkinElmer-QPI-ImageDescription><Name>Opal {c}</Name><Color>0,{c},255</Color>"
        text += "</PerkinElmer-QPI-ImageDescription>"
        return SLIDE[..., c], TILED | IN_CM | {"description": text, "software": "PerkinElmer-QPI"}

    write_pages(path, *map(channel, range(3)), (SLIDE[::8, ::8], {}))
    keys = {"channel2_name": "Opal 2", "channel2_color": "0002FF"}
    return Truth("QPI", SLIDE, "yxc", (0.5, 0.25), keys=keys)


def scn(path):
    image = (
        '<image><pixels><dimension r="0" ifd="{}"/></pixels><view sizeX="{}" sizeY="{}"/></image>'
    )
    text = '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
    text += '<collection sizeX="900000" sizeY="900000">'
    text += image.format(0, 900000, 900000) + image.format(1, 36000, 10000) + "</collection></scn>"
    write_pages(path, (SLIDE[:9, :9], {"description": text}), (SLIDE, TILED))
    return Truth("Leica", SLIDE, "yxc", (0.5, 0.25), is_as_tifffile_reads=False)


def bif(path, overlap=0):
    scan = blob(700, b'<Metadata><iScan ScanRes="0.25"/></Metadata>')
    joints = blob(700, f'<EncodeInfo><TileJointInfo OverlapX="{overlap}"/></EncodeInfo>'.encode())
    label = SLIDE[:9, :9], {"description": "Label_Image", "extratags": [scan]}
    write_pages(path, label, (SLIDE, TILED | {"description": "level=0", "extratags": [joints]}))
    return Truth("Ventana", SLIDE, "yxc", (0.25, 0.25))


def philips(path):
    level = '<DataObject ObjectType="PixelDataRepresentation"><Attribute '
    level += 'Name="DICOM_PIXEL_SPACING">"{}" "{}"</Attribute></DataObject>'
    levels = level.format(0.00025, 0.0005) + level.format(0.0005, 0.001)
    text = f"<DataObject><Array>{levels}</Array></DataObject>"
    first = TILED | {"description": text, "software": "Philips DP v1.0"}
    write_pages(path, (SLIDE, first), (SLIDE[::2, ::2], TILED))
    return Truth("Philips", SLIDE, "yxc", (0.5, 0.25))


def avs(path):
    stack, tags = np.stack([SLIDE, SLIDE[::-1]]), [(65000, "s", 0, "<Argos.Scan.Metadata/>")]
    planes = [(plane, TILED | IN_CM | {"extratags": tags}) for plane in stack]
    write_pages(path, *planes, (SLIDE[:9, :7], {}), (SLIDE[:5, :9], {}))
    return Truth("Argos", stack, "zyxc", (0.5, 0.25, 1))


def indica(path):
    text = '<indica><channel name="DAPI"/><channel name="CD8"/></indica>'
    first = {"description": text, "software": "IndicaLabsImageWriter v1"}
    write_pages(path, *[(SLIDE[..., c], TILED | IN_CM | first) for c in range(2)])
    return Truth("Indica", SLIDE[..., :2], "yxc", (0.5, 0.25), keys={"channel1_name": "CD8"})


def vista(path):
    plane = noise(4, 6)
    tifffile.imwrite(path, plane, software="ISS Vista", **GREY)
    return Truth("Vista", plane, "yx", (1, 1), None)


def with_depth(path):
    volume, said = noise(20, 18, 40), {"spacing": [3, 2, 1], "unit": "nm"}
    tifffile.imwrite(path, volume, volumetric=True, tile=(8, 16, 16), compression=8, metadata=said)
    return Truth("depth", volume, "zyx", (1, 2, 3), "nm")


def truncated(path):
    array, said = noise(2, 5, 4, 6), {"axes": "TZYX", "spacing": 3, "unit": "um", "finterval": 2}
    tifffile.imwrite(path, array, truncate=True, byteorder=">", resolution=(2, 4), metadata=said)
    return Truth("first page", array, "tzyx", (0.5, 0.25, 3), time_step=2)


def channels_last(path):
    array = noise(5, 4, 6, 2)
    tifffile.imwrite(path, array, compression="zlib", **GREY | {"metadata": {"axes": "ZYXC"}})
    return Truth("not the planes", array, "zyxc", (1, 1, 1), None)


def slices_as_samples(path):
    array, said = noise(3, 5, 6), {"axes": "ZYX"}
    tifffile.imwrite(path, array, photometric="rgb", planarconfig="separate", metadata=said)
    return Truth("not the planes", array, "zyx", (1, 1, 1), None)


def transposed(path):
    array = noise(5, 7, 6)
    tifffile.imwrite(path, array, metadata={"axes": "XYZ", "spacing": [1, 2, 3], "mean": np.nan})
    return Truth("JSON", array.T, "zyx", (1, 2, 3), None)


def lifetimes(path):
    array = noise(2, 5, 4, 6)
    tifffile.imwrite(path, array, metadata={"axes": "ZHYX"})
    return Truth("further", np.moveaxis(array, 1, 3), "zyxc", (1, 1, 1), None)


def in_micrometres(path):
    stack = noise(2, 4, 6)
    for plane in stack:
        tifffile.imwrite(path, plane, append=True, resolution=(2, 4), resolutionunit="micrometer")
    return Truth("micrometres", stack, "zyx", (5e-4, 2.5e-4, 1), "mm", is_as_tifffile_reads=False)


def ome_in_jpeg_2000(path):
    array, said = noise(2, 40, 48), {"axes": "CYX", "PhysicalSizeX": 2, "PhysicalSizeY": 3}
    options = {"compression": "jpeg2000", "compressionargs": {"reversible": True}}
    said["Channel"] = {"Name": ["a", "b"]}
    tifffile.imwrite(path, array, ome=True, tile=(32, 32), metadata=said, **options)
    return Truth("JPEG 2000", np.moveaxis(array, 0, 2), "yxc", (2, 3), keys={"channel1_name": "b"})


DIALECTS = [stk, stk_in_time, lsm, fluoview, nih, nih_calibrated, mm_stack, nd_tiff, scanimage]
DIALECTS += [old_scanimage, metaseries, sis, fei, zeiss_sem, tvips, pilatus, md_gel, eer]
DIALECTS += [svs, ndpi, qpi, scn, bif, philips, avs, indica, vista]
DIALECTS += [with_depth, truncated, channels_last, slices_as_samples, transposed, lifetimes]
DIALECTS += [in_micrometres, ome_in_jpeg_2000]
