"""voxwarp reads what SimpleITK, pynrrd and NumPy write, and they read what it writes."""

import gzip
import itertools
import zlib

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from volumes import assert_same, from_itk, noise, oblique_image, read_with_itk

TYPES = [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)]
TYPES += ["float32", "float64"]
FORMS = [(ending, False) for ending in (".nii", ".nii.gz", ".hdr", ".img.gz")]
FORMS += [(end, zipped) for end in (".nrrd", ".nhdr", ".mha", ".mhd") for zipped in (False, True)]
SHAPES = {
    "volume": {},
    "slice": {"size": (6, 5)},
    "series": {"size": (6, 5, 4, 3)},
    "vectors": {"components": 3, "dtype": "float32"},
    "slice of vectors": {"size": (6, 5), "components": 2},
}


@pytest.fixture
def exchange(voxwarp, read, tmp_path):
    """Passes an image from SimpleITK through voxwarp and back, checking it at each stop."""

    def run(image, ending, compress=False):
        theirs, ours = tmp_path / f"theirs{ending}", tmp_path / f"ours{ending}"
        sitk.WriteImage(image, theirs, compress)
        assert_same(read(theirs), from_itk(image))
        assert not voxwarp("convert", theirs, ours, *["--compress"] * compress).stderr
        assert_same(read_with_itk(ours), from_itk(image))
        return theirs, ours

    return run


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("ending", "compress"), FORMS)
def test_every_form_and_shape(exchange, ending, compress, shape):
    exchange(oblique_image(**SHAPES[shape]), ending, compress)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_every_type(exchange, ending, dtype):
    exchange(oblique_image(dtype), ending)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_compressed_output_is_one_small_stream(exchange, ending):
    z, y, x = np.ogrid[-1:1:24j, -1:1:256j, -1:1:256j]
    body = np.where(x**2 + y**2 < 0.6, 40 + 30 * z, -1000)
    scan = (body + 20 * noise(body.shape, "float32")).astype("int16")
    theirs, ours = exchange(sitk.GetImageFromArray(scan), ending, compress=True)
    assert ours.stat().st_size <= 1.15 * theirs.stat().st_size

    data = ours.read_bytes()
    if ending != ".nii.gz":
        data = data.split(b"\n\n" if ending == ".nrrd" else b"= LOCAL\n", 1)[1]
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS)
    assert stream.decompress(data).endswith(scan.tobytes())
    assert stream.eof
    assert not stream.unused_data


def test_gzip_of_many_members_under_a_wrong_name(read, tmp_path):
    image = oblique_image(size=(60, 50, 40))
    sitk.WriteImage(image, tmp_path / "plain.nii")
    data = (tmp_path / "plain.nii").read_bytes()
    cuts = [0, 1, 1, 100, *range(1000, len(data), 4001), len(data)]
    members = [gzip.compress(data[a:b]) for a, b in itertools.pairwise(cuts)]
    (tmp_path / "members.mha").write_bytes(b"".join(members) + bytes(10))
    assert_same(read(tmp_path / "members.mha"), from_itk(image))


@pytest.mark.parametrize("encoding", ["raw", "gzip", "ascii"])
@pytest.mark.parametrize("position", range(4))
def test_pynrrd_components_on_any_axis(voxwarp, tmp_path, position, encoding):
    cxyz = noise((2, 5, 4, 3), "int32")
    vectors = np.array([[0, 2, 0], [1, 0, 0], [0, 0.5, 3]])
    header = {
        "space": "right-anterior-superior",
        "space directions": np.insert(vectors, position, np.nan, axis=0),
        "space origin": [1, 2, 3],
        "encoding": encoding,
    }
    nrrd.write(str(tmp_path / "in.nrrd"), np.moveaxis(cxyz, 0, position).astype(">i4"), header)
    voxwarp("convert", tmp_path / "in.nrrd", tmp_path / "out.nhdr", "--compress")
    values, header = nrrd.read(str(tmp_path / "out.nhdr"))
    np.testing.assert_array_equal(values, cxyz, strict=True)
    assert header["space"] == "left-posterior-superior"
    np.testing.assert_allclose(header["space directions"][1:], vectors * [-1, -1, 1], rtol=1e-15)
    np.testing.assert_array_equal(header["space origin"], [-1, -2, 3])


@pytest.mark.parametrize("dtype", [*TYPES, "float16", ">i2", ">f8", "bool"])
def test_npy_types_and_orders(voxwarp, tmp_path, dtype):
    array = np.asfortranarray(noise((3, 4, 5), "int8").astype(dtype))
    np.save(tmp_path / "in.npy", array)
    voxwarp("convert", tmp_path / "in.npy", tmp_path / "out.npy")
    expected = array.astype("uint8" if dtype == "bool" else array.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)


def test_npy_layouts(voxwarp, read, tmp_path):
    tczyx = noise((2, 3, 4, 5, 6), "uint16")
    path = tmp_path / "in.npy"
    np.save(path, tczyx)
    assert "--layout" in voxwarp("info", path, status=2).stderr
    assert "names 3 axes" in voxwarp("info", path, "--layout", "zyx", status=2).stderr
    voxwarp("convert", path, tmp_path / "a.nrrd", "--layout", "tczyx")
    np.testing.assert_array_equal(read(tmp_path / "a.nrrd").values, np.moveaxis(tczyx, 1, -1))
    voxwarp("convert", tmp_path / "a.nrrd", path, "--layout", "xyzct")
    np.testing.assert_array_equal(np.load(path), tczyx.T)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros(3, "complex64"), "c8"),
        (np.zeros(3, "i4,f4"), "structured"),
        (np.zeros((0, 3)), "empty"),
        (np.float32(1), "one number"),
    ],
)
def test_npy_that_is_no_image(voxwarp, tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    assert words in voxwarp("info", tmp_path / "a.npy", status=1).stderr


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_every_half_is_widened_exactly(voxwarp, read, tmp_path, ending):
    halves = np.arange(2**16, dtype="uint16").view("float16").reshape(256, 256)
    np.save(tmp_path / "in.npy", halves)
    output = tmp_path / f"out{ending}"
    assert "float32" in voxwarp("convert", tmp_path / "in.npy", output).stderr
    np.testing.assert_array_equal(read(output).values.squeeze(), halves.astype("f4"), strict=True)
