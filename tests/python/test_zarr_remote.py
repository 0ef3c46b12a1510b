"""Zarr stores at a URL. Every server is this file's own, on loopback."""

import base64
import os
import pickle
import shutil
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw
import voxwarp.dask as vd
import xarray as xr
import zarr
from numpy.testing import assert_array_equal
from voxwarp._io import _external
from voxwarp._io.zarr import _fetch
from zarr_server import Server
from zarr_stores import VOLUME, axes, contents, placed, write_group, write_ome

pytestmark = [
    pytest.mark.usefixtures("on_the_cpu"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

HALF = VOLUME[::2, ::2, ::2]


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """S3's client must find this server, dummy credentials, and nothing of the machine's own."""
    (tmp_path / "bucket").mkdir()
    monkeypatch.chdir(tmp_path / "bucket")
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Server(tmp_path) as started:
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://{started.host}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(_fetch, "_PAUSES", (0, 0))
        _fetch._file_system.cache_clear()
        yield started


@pytest.fixture
def web(server):
    return f"http://{server.host}/bucket"


@pytest.fixture(params=["http", "s3"])
def root(request, web):
    return web if request.param == "http" else "s3://bucket"


def write_pyramid(name="a.zarr", version="0.5"):
    write_ome(name, [VOLUME, HALF], axes("zyx"), [placed([3, 2, 1]), placed([6, 4, 2])], version)


def write_shards(index="end"):
    """The second row of shards is absent, as is a chunk of the first."""
    codec = zarr.codecs.ShardingCodec(chunk_shape=(8, 8, 16), index_location=index)
    values = VOLUME.copy()
    values[:, 16:] = values[:8, :8, :16] = 0
    zarr.create_array(
        "s.zarr", data=values, chunks=(16, 16, 32), serializer=codec, compressors=None
    )
    return values


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_a_store_reads_as_its_folder_does(root, version):
    write_pyramid("a b+c.zarr", version)
    url = f"{root}/a b+c.zarr"
    assert_array_equal(vw.read(url).array, VOLUME, strict=True)
    for half in vw.read(url, level=1), vw.read(Path(url) / "s1"), vd.read(url + "/", level=1):
        assert_array_equal(half.array, HALF)
        assert (half.spacing, half.unit) == ((2, 4, 6), "um")
    with pytest.raises(OSError, match="`level` 1"):
        vw.read(url + "/1")


def test_operations_take_a_url(web):
    write_pyramid()
    expected = vw.resample("a.zarr", like="a.zarr/s1").array
    assert_array_equal(vw.resample(f"{web}/a.zarr", like=f"{web}/a.zarr/s1").array, expected)
    lazy = vd.resample(f"{web}/a.zarr", like=f"{web}/a.zarr/s1").array
    assert_array_equal(pickle.loads(pickle.dumps(vd.read(f"{web}/a.zarr").array)), VOLUME)
    assert_array_equal(lazy, expected)


@pytest.mark.parametrize("index", ["start", "end"])
@pytest.mark.parametrize("ignores_range", [False, True])
def test_shards(server, root, index, ignores_range):
    values, server.ignores_range = write_shards(index), ignores_range
    assert_array_equal(vd.read(f"{root}/s.zarr", chunks=(8, 8, 16)).array, values)
    assert any("Range" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (403, "the server answers 403"),
        (500, "the server answers 500"),
        (204, "the server answers 204"),
        ("dropped connection", "the request failed"),
        ("short body", "the request failed"),
        ("empty body", "is cut short"),
        ("silence", "the server was silent"),
    ],
)
def test_a_chunk_that_is_not_given_is_an_error(server, root, fault, said, monkeypatch):
    write_shards()
    monkeypatch.setattr(_fetch, "PATIENCE_SECONDS", 1 if fault == "silence" else 30)
    server.fault = lambda request: fault if request.name.endswith("c/0/0/1") else None
    with pytest.raises(OSError, match=rf"^{root}/s\.zarr: .*{said}"):
        vw.read(f"{root}/s.zarr")


def test_a_passing_failure_is_tried_again(server, root):
    write_pyramid()
    faults = [503, "dropped connection"]
    server.fault = lambda r: faults.pop() if faults and r.name.endswith("c/0/0/0") else None
    assert_array_equal(vw.read(f"{root}/a.zarr").array, VOLUME)
    assert not faults


def test_a_shard_must_be_what_its_index_says(server, web):
    write_shards("start")
    lazy = vd.read(f"{web}/s.zarr", chunks=(8, 8, 16)).array[8:, :8, :16]
    for fault, said in ("other range", "does not give the bytes"), (404, "was changed"):
        server.fault = lambda r, fault=fault: (
            ("=0-" not in r.headers.get("Range", "=0-") and fault) or None
        )
        with pytest.raises(OSError, match=said):
            lazy.compute()
    server.fault = lambda _: None
    os.truncate("s.zarr/c/0/0/0", 200)
    for path in f"{web}/s.zarr", "s.zarr":
        with pytest.raises(OSError, match=r"does not give the bytes|is cut short"):
            vd.read(path, chunks=(8, 8, 16)).array[8:, :8, :16].compute()


def test_a_store_that_has_gone_is_not_zeros(root):
    write_pyramid()
    lazy = vd.read(f"{root}/a.zarr")
    shutil.rmtree("a.zarr")
    with pytest.raises(OSError, match="was changed, moved or replaced"):
        lazy.array.compute()
    with pytest.raises(OSError, match=r"has no zarr\.json.*check the address"):
        vw.read(f"{root}/a.zarr")


@pytest.mark.parametrize("status", [403, 500])
def test_metadata_that_are_not_given_are_an_error(server, web, status):
    """Else a level would be read as a plain array, at spacing 1."""
    write_pyramid(version="0.4")
    for ending in "a.zarr/.zattrs", ("a.zarr/.zattrs", "a.zarr/.zgroup"):
        server.fault = lambda request, e=ending: status if request.name.endswith(e) else None
        with pytest.raises(OSError, match=f"the server answers {status}"):
            vw.read(f"{web}/a.zarr/s1")


def test_a_server_that_answers_403_for_absent_files(server, root):
    server.status_of_absent = 403
    write_pyramid(version="0.4")
    assert vw.read(f"{root}/a.zarr/s1").spacing == (2, 4, 6)
    write_shards()
    with pytest.raises(OSError, match="the server answers 403"):
        vw.read(f"{root}/s.zarr")


def test_s3_gets_credentials_only_when_it_asks(server, monkeypatch):
    def is_signed(request):
        return "Credential=dummy/" in request.headers.get("Authorization", "")

    write_pyramid()
    vw.read("s3://bucket/a.zarr")
    assert not any(map(is_signed, server.requests))
    server.fault = lambda request: None if is_signed(request) else 403
    assert_array_equal(vw.read("s3://bucket/a.zarr").array, VOLUME)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    _fetch._file_system.cache_clear()
    with pytest.raises(OSError, match=r"403; check the address and the credentials"):
        vw.read("s3://bucket/a.zarr")
    server.fault = lambda _: None
    assert_array_equal(vw.read("s3://bucket/a.zarr").array, VOLUME)


@pytest.mark.parametrize("listing", ["bucket", "index page", "consolidated"])
def test_the_members_of_a_group(server, web, listing):
    server.has_index_pages = listing == "index page"
    field = xr.DataArray(VOLUME[0], {"x": np.arange(35) * 2.0}, ("y", "x"), "rain")
    field.to_zarr("x.zarr", zarr_format=2, consolidated=listing == "consolidated")
    image = vw.read(f"{'s3://bucket' if listing == 'bucket' else web}/x.zarr")
    assert_array_equal(image.array, VOLUME[0])
    assert image.spacing == (2, 1)


def test_groups_that_name_their_members_need_no_listing(web):
    write_group("raw.zarr", "0.4", **{"bioformats2raw.layout": 3})
    write_pyramid("raw.zarr/0", "0.4")
    assert vw.read(f"{web}/raw.zarr", level=1).spacing == (2, 4, 6)
    write_group("plate.zarr", "0.5", plate={"wells": [{"path": "A/1"}]})
    with pytest.raises(OSError, match="to the path: A/1"):
        vw.read(f"{web}/plate.zarr")


@pytest.fixture
def signed_url(server):
    """The server demands both the password and the query, on each request."""
    login = "Basic " + base64.b64encode(b"me:SECRET/1").decode()
    query = "sig=SECRET%2F2%3D&policy=" + "x" * 2000
    write_pyramid()

    def fault(request):
        is_admitted = request.headers["Authorization"] == login and request.path.endswith(query)
        return 403 if not is_admitted else 500 if "/s1/c/" in request.name else None

    server.fault = fault
    return f"http://me:SECRET%2F1@{server.host}/bucket/a.zarr?{query}"


def test_secrets_stay_out_of_pythons_errors_and_outputs(signed_url, web):
    image = vw.read(signed_url)
    assert_array_equal(image.array, VOLUME)
    for name in "out.nrrd", "out.zarr":
        vw.write(name, image)
    assert not any(b"SECRET" in content for content in contents(Path()).values())
    for call in (
        lambda: vw.read(signed_url, level=1),
        lambda: vd.read(signed_url, level=1).array.compute(),
        lambda: vw.read(signed_url, dicom_series=1),
        lambda: vw.write(signed_url, image),
        lambda: vd.write(signed_url, image),
        lambda: vw.Transform.read(signed_url),
    ):
        with pytest.raises((OSError, ValueError), match=rf"^{web}/a\.zarr: ") as caught:
            call()
        assert "SECRET" not in "".join(traceback.format_exception(caught.value))


def test_the_command(voxwarp, with_python, signed_url, web):
    def run(*words, status=0, env=with_python):
        process = voxwarp(*words, status=status, env=env)
        assert "SECRET" not in process.stdout + process.stderr
        return process.stderr

    like = signed_url.replace("a.zarr", "a.zarr/s1")
    run("resample", signed_url, "out.zarr", f"--like={like}", "--verbose", "--device", "cpu")
    assert_array_equal(vw.read("out.zarr").array, vw.resample("a.zarr", like="a.zarr/s1").array)
    assert not any(b"SECRET" in content for content in contents(Path()).values())
    said = run("convert", signed_url, "out.nrrd", "--level", 1, status=1)
    assert said.startswith(f"voxwarp: {web}/a.zarr: cannot fetch c/") and said.count("\n") == 1
    assert "this is a URL" in run("convert", "out.zarr", signed_url, status=1)
    assert "'voxwarp[remote]'" in run("info", signed_url, status=1, env={"VOXWARP_PYTHON": ""})
    assert "unexpected" in run("info", "a.zarr", signed_url, status=2)


def test_the_command_reads_s3_and_says_nothing(voxwarp, with_python):
    write_pyramid()
    assert not voxwarp("convert", "s3://bucket/a.zarr", "out.nrrd", env=with_python).stderr
    assert_array_equal(vw.read("out.nrrd").array, VOLUME)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://me:p@ss@host:1/a@b.zarr?k=v@w#f", "https://host:1/a@b.zarr"),
        ("https://host:1/a@b.zarr", "https://host:1/a@b.zarr"),
        ("http://[::1]:80/a@b", "http://[::1]:80/a@b"),
        ("s3://key:se/cr+et@bucket/a.zarr", "s3://bucket/a.zarr"),
        ("https:/token@host/a", "https:/host/a"),
        ("folder/a?b@c.zarr", "folder/a?b@c.zarr"),
    ],
)
def test_how_a_url_is_shown(given, shown):
    assert _external.shown(given) == shown


def test_urls_that_are_refused_unasked(server, web):
    for url, said in [
        ("s3://key:se/cret@bucket/a.zarr", "put credentials in AWS_ACCESS_KEY_ID"),
        (f"http://me:pass/word@{server.host}/a.zarr", "no valid host and port"),
        (f"{web}/a.nii.gz?sig=1", "this is a URL"),
    ]:
        with pytest.raises((OSError, ValueError), match=said):
            vw.read(url)
    assert not server.requests


def test_what_to_install(web, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(OSError, match=r"pip install 'voxwarp\[remote\]'"):
        vw.read("s3://bucket/a.zarr")
    for name in "voxwarp._io.zarr._remote", "voxwarp._io.zarr._fetch":
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(OSError, match=r"pip install 'voxwarp\[remote\]'"):
        vw.read(f"{web}/a.zarr")
