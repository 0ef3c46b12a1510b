"""The first inputs of each fuzz target, made as the tests make their files: seeds.py FOLDER."""

import gzip
import importlib
import io
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import nibabel as nib
import numpy as np
import rasterio
import SimpleITK as sitk
import tifffile as tiff

sys.path.append(str(Path(__file__).resolve().parent.parent / "io"))
sys.path.append(str(Path(__file__).resolve().parent.parent / "cli"))

import header_forms
import markups
import probes
import rich_headers as rich
from elastix_files import mesh
from test_point_files import SAVED
from test_transform_classes import LINEAR


def joined(files):
    """Several files as one input, which fuzz_save takes apart."""
    (_, first), *others = files.items()
    return first + b"".join(b"\n--file %s\n%s" % (name.encode(), data) for name, data in others)


def offered(function, folder):
    """The seeds of each test file in tests/io that defines a function of this name."""
    for path in sorted(Path(probes.__file__).parent.glob("test_*.py")):
        if f"def {function}(" in path.read_text():
            yield from getattr(importlib.import_module(path.stem), function)(folder)


def nrrd(folder):
    yield from map(joined, header_forms.NRRD.values())
    frame = {"measurement frame": np.eye(3), "labels": list("xyzc"), "thicknesses": [1, 2, 3, 4]}
    for fields in rich.SEGMENTS | {"content": "a", "min": 0}, rich.GRADIENTS | frame:
        yield rich.save_layers(folder / "a.nrrd", fields, "RAS").read_bytes()
    yield rich.save_layers(folder / "a.nrrd", {}, "LAS", "3D-symmetric-matrix", 6).read_bytes()
    yield rich.save_layers(folder / "a.nrrd", {"alpha_component": "straight"}).read_bytes()
    start = b"NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: 2 2 2\n"
    for lines in (
        "palette_rgba:=000000ff ff000080",
        "palette_rgba:=000000ff  ff0000ff",  # the target applies a palette if the length is odd
        "Segmentation_SourceRepresentation:=Binary labelmap\n0008|0060:=SEG",
        'kinds: time domain vector\nspacings: 2 -2 nan\nunits: "ms" "um" ""\naxis mins: 0 1 0',
        "space: RAST\nspace directions: (0,0,0,1) (1,0,0,0) (0,1,0,0)\nspace origin: (1,2,3,4)",
        'axis mins: 0 0 0\naxis maxs: 1 2 3\ncenters: cell node ???\nunits: "yd" "yd" "yd"',
    ):
        yield start + lines.encode() + b"\n\n12345678"
    yield (header_forms.nrrd("ascii") + b"\n" + header_forms.TEXT).decode().encode("utf-16")


def metaimage(folder):
    yield from map(joined, header_forms.METAIMAGE.values())
    notes = [f"{name} = {value}" for name, value in rich.SEGMENTS.items()]
    yield header_forms.meta("LOCAL", *notes, "ID = 3", "DistanceUnits = um") + header_forms.RAW
    for each in probes.some_field(2), sitk.Image([2, 2, 2, 2], sitk.sitkUInt8):
        sitk.WriteImage(each, folder / "a.mha")
        yield (folder / "a.mha").read_bytes()


def nifti(folder):
    for order in "<>":
        for kind in nib.Nifti1Image, nib.Nifti2Image:
            for shape in (3, 2), (2, 2, 2, 2), (2, 2, 1, 1, 3):
                path = rich.save_statistic(folder / "a.nii", kind, order, shape, rich.EXTENSIONS)
                yield path.read_bytes()
        rich.save_statistic(folder / "in.hdr", nib.Nifti1Pair, order, extensions=rich.EXTENSIONS)
        yield joined({name: (folder / name).read_bytes() for name in ("in.hdr", "in.img")})
    yield gzip.compress(path.read_bytes())
    series = nib.Nifti1Image(np.ones((2, 2, 2, 2), "i2"), np.eye(4)).to_bytes()
    for bvec in b"0 1\r\n0 0\r\nnan 0", "# a\n0 0 0\n.6\t.8 0\n".encode("utf-16"):
        yield joined({"in.hdr": series, "in.bvec": bvec, "in.bval": b"0 1e3\n"})
    tensors = nib.Nifti1Image(np.ones((2, 2, 2, 1, 6), "f4"), np.eye(4))
    tensors.header.set_intent("symmetric matrix")
    yield tensors.to_bytes()
    labels = nib.Nifti1Image(header_forms.VALUES, np.eye(4))
    labels.header.extensions.append(nib.nifti1.Nifti1Extension(14, b">\0\1\1*"))  # FreeSurfer's
    yield labels.to_bytes()
    nib.Spm2AnalyzeImage(header_forms.VALUES, np.eye(4)).to_filename(folder / "in.hdr")
    yield joined({name: (folder / name).read_bytes() for name in ("in.hdr", "in.img")})


def array_file(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy(folder):
    for shape, dtype in ((5,), "?"), ((2, 3), ">f2"), ((2, 3, 2), "i2"), ((2, 1, 2, 2, 2), "f4"):
        yield array_file(np.ones(shape, dtype))
        yield array_file(np.ones(shape, dtype, order="F"), (2, 0))
    yield array_file(np.stack([np.eye(4)] * 2))


def itk_texts(folder):
    """A file of each class, in ITK's text."""
    for name, ndim, count, fixed in LINEAR:
        entry = f"{name}_double_{ndim}_{ndim}", np.arange(count) ** 2 % 7 / 9 + 0.1, [1] * fixed
        yield probes.write_text(folder / "a.tfm", [entry])
    warps = [probes.some_spline(2), probes.field_transform(probes.some_field(2))]
    for warp in *warps, sitk.CompositeTransform([probes.some_affine(2), warps[0]]):
        yield probes.written(folder / "a.tfm", warp)
    legacy = probes.entry_of(warps[0], "BSplineDeformableTransform")
    yield probes.write_text(folder / "a.tfm", [legacy, probes.entry_of(probes.some_affine(2))])
    yield probes.write_text(folder / "a.tfm", [probes.entry_of(probes.some_affine(3))] * 3)


def transform(folder):
    yield from (path.read_bytes() for path in itk_texts(folder))
    yield from offered("transform_seeds", folder)


def mgh(folder):
    yield from offered("mgh_seeds", folder)


def hdf5_heap(folder):
    """A reference to each string of a file that ITK wrote, and then its heap."""
    content = probes.written(folder / "a.h5", probes.some_affine(3)).read_bytes()
    heap = content[content.index(b"GCOL") :][:400]
    at = 16
    while index := int.from_bytes(heap[at : at + 2], "little"):
        length = int.from_bytes(heap[at + 8 : at + 16], "little")
        yield np.array([length, 16, 0, index], "<u4").tobytes() + heap
        at += 16 + -(-length // 8) * 8


def table(folder):
    yield from (text if isinstance(text, bytes) else text.encode() for text in SAVED.values())
    yield from (array_file(np.arange(6.0)), array_file(np.ones((4, 3), "i2")))
    points = np.arange(6.0).reshape(2, 3)
    yield markups.document(markups.markup(points), markups.markup(points, "RAS")).encode()
    yield markups.fcsv(points, "RAS", "30,1,0,0").encode()
    yield from (b"point\n2\n1 2 3\n4 5 6\n", b"2 1 2\t3 4")
    yield from (mesh(points, "ASCII"), mesh(points, "BINARY"), mesh(points, "BINARY", "double"))


def url(folder):
    yield b"https://user:password@host:8080/a@b.zarr/0?sig=a%2Fb#part"
    yield b"s3://key:se/cret@bucket/a.nii.gz"
    yield b"http:/[::1]:80/a.zarr"


def metadata(folder):
    nrrd_fields = {
        "nrrd_kind": "3-vector",
        "nrrd_content": "a\nb",
        "nrrd_min": 1,
        "nrrd_labels": '"" "x" "y" "z" ""',
        "nrrd_thicknesses": "nan 1 2 3 nan",
        "nrrd_measurement_frame": "1 0 0 0 1 0 0 0 1",
        "nrrd_space_unit": "yd",
    }
    others = {"frame_step": "2 Hz", "intent_code": 1006, "Color": "1 1 1 1", "ElementMin": 0}
    others |= {"palette_rgba": "000000ff ff000080", "alpha_component": "premultiplied"}
    extension = quote(np.array([12, 6, -1], "i4").tobytes())
    for notes in rich.SEGMENTS, rich.GRADIENTS, rich.STATISTIC, nrrd_fields, others:
        words = " ".join(f":{name}={quote(str(value))}" for name, value in notes.items())
        for padding in "", " ":  # the target takes the components from the length
            for components in 1, 3:
                start = f"qform_code=2 colour=0 components={components} extensions={extension}"
                start += f" values={1 + len(padding)} alpha={components}"
                yield f"{start} {words}{padding}".encode()


HYPERSTACK = np.arange(2 * 3 * 2 * 4 * 5, dtype="uint8").reshape(2, 3, 2, 4, 5)


def tiff_file(array, **options):
    file = io.BytesIO()
    tiff.imwrite(file, array, **{"photometric": "minisblack"} | options)
    return file.getvalue()


def described(array, **options):
    """As fuzz_description takes it."""
    with tiff.TiffFile(io.BytesIO(tiff_file(array, **options))) as file:
        first = file.pages.first
        return (
            bytes([len(file.pages) - 1, first.samplesperpixel - 1, 3]) + first.description.encode()
        )


def imagej(folder):
    scales = {"spacing": 1.5, "unit": "\\u00B5m", "zunit": "nm", "xorigin": 3}
    scales |= {"cf": 7, "c0": 1, "c1": 2, "zeroclip": "true", "inverty": "true"}
    for fields in scales, {"finterval": 2, "tunit": "ms", "yunit": "furlong"}:
        for truncate in False, True:
            fields |= {"axes": "TZCYX"}
            yield described(HYPERSTACK, imagej=True, metadata=fields, truncate=truncate)


def ome(folder):
    scales = {"PhysicalSizeX": 0.5, "PhysicalSizeZ": 2, "PhysicalSizeZUnit": "nm"}
    scales |= {"TimeIncrement": 3, "TimeIncrementUnit": "ms"}
    places = {"Plane": {"PositionZ": [n * n for n in range(12)], "DeltaT": list(range(12))}}
    places |= {"PhysicalSizeX": 1, "Channel": {"Name": ["a", "b"], "Color": [-1, 255]}}
    for fields in scales | {"axes": "TZCYX"}, places | {"axes": "CTZYX"}:
        whole = described(HYPERSTACK, ome=True, metadata=fields)
        yield whole
    planes = (
        b'<TiffData FirstC="1" IFD="0" PlaneCount="1"><UUID FileName="b.tif">u</UUID></TiffData>'
    )
    yield whole.replace(b"<TiffData", b"<!-- a --><![CDATA[b]]>" + planes + b"<TiffData")
    yield described(HYPERSTACK[..., :3], ome=True, photometric="rgb")
    yield described(HYPERSTACK, ome=True, metadata={"axes": "THZYX"})
    yield described(HYPERSTACK, ome=True, metadata={"axes": "ZACYX"})
    image = whole[whole.index(b"<Image") : whole.index(b"</OME>")]
    yield whole[:2] + b"\x08" + whole[3:].replace(image, image * 2)


def tifffile(folder):
    for axes in "TZCYX", "CZTYX", "QQQYX":
        yield described(HYPERSTACK, metadata={"axes": axes})
    for spacing in 2, [1, 2, 3]:
        fields = {"spacing": spacing, "unit": "um", "finterval": 2, "PhysicalSizeX": 3}
        yield described(HYPERSTACK[0], metadata=fields | {"axes": "ZCYX"})


def geotiff(folder):
    bands = HYPERSTACK[0, 0].astype("i2")
    place = {"transform": rasterio.Affine(30, 0, 4e5, 0, -30, 5e6), "crs": "EPSG:32633+5773"}
    turned = {"transform": rasterio.Affine(3, 1, 4, 1, -3, 5), "crs": "+proj=sinu +R=6371007"}
    count, height, width = bands.shape
    for options in place, turned, place | {"profile": "BASELINE"}, turned | {"profile": "BASELINE"}:
        for is_masked in False, True:
            options |= {"dtype": "int16", "nodata": 7, "sparse_ok": True, "blockysize": 2}
            with rasterio.open(
                folder / "in", "w", "GTiff", width, height, count, **options
            ) as file:
                file.write(bands[:, :2], window=((0, 2), (0, width)))
                file.set_band_description(1, "a & b")
                if is_masked:
                    file.write_mask(bands[0] > 9)
                else:
                    file.scales = [0.5] * count
            yield b"\n--file in.aux.xml\n".join(p.read_bytes() for p in sorted(folder.glob("in*")))
    yield tiff_file(bands[0]) + b"\n--file in.tfw\n30\n0\n0\n-30\n4e5\n5e6\n"


def image(folder):
    volume, colours = HYPERSTACK[0, :, 0], HYPERSTACK[0, 0, :, :, :3]
    yield tiff_file(HYPERSTACK, imagej=True, resolution=(2, 3), metadata={"axes": "TZCYX"})
    yield tiff_file(volume, imagej=True, truncate=True)
    yield tiff_file(volume.astype(">f4"), bigtiff=True, rowsperstrip=3)
    yield tiff_file(volume.astype("u2"), ome=True, tile=(16, 16), compression="zlib")
    yield tiff_file(volume > 30, photometric="miniswhite")
    yield tiff_file(
        volume, photometric="palette", colormap=np.arange(768, dtype="u2").reshape(3, -1)
    )
    yield tiff_file(volume, photometric="rgb", planarconfig="separate")
    yield tiff_file(colours, photometric="rgb")
    for model in "ycbcr", "cielab":
        yield tiff_file(colours, photometric=model)
        yield tiff_file(volume, photometric=model, planarconfig="separate", tile=(16, 16))
    yield tiff_file(volume[..., :4], photometric="separated")
    yield tiff_file(volume.astype("f2"), photometric="miniswhite")
    fields = {"axes": "CYX", "cf": 1, "c0": 1, "c1": 2, "Labels": list("abc")}
    yield tiff_file(volume, imagej=True, metadata=fields | {"LUTs": [np.ones((3, 256), "u1")] * 3})
    yield tiff_file(volume, extratags=[(65000, "s", 0, "<Argo"), (51123, "s", 0, "{}   ")])
    for extra in range(3):
        yield tiff_file(volume[..., :4], photometric="rgb", extrasamples=[extra])
    marked = "ImageJ=1.11a\nimages=3\nvoxwarp_palette=true\n"
    table = np.arange(768, dtype="u2").reshape(3, -1)
    yield tiff_file(
        volume, photometric="palette", colormap=table, description=marked, metadata=None
    )
    yield from offered("image_seeds", folder)


TARGETS = [hdf5_heap, image, metadata, metaimage, nifti, npy, nrrd, table, transform, url]
TARGETS += [geotiff, imagej, mgh, ome, tifffile]


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for index, content in enumerate(target(Path(scratch))):
            (folder / f"seed-{index}").write_bytes(content)


if __name__ == "__main__":
    for each in TARGETS:
        write_seeds(each, Path(sys.argv[1], each.__name__))
