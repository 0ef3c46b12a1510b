"""One GET from a web server or from S3, with its status.

fsspec's own `cat_file` hides the status, and turns some failures into FileNotFoundError. The
packages' errors quote the whole URL with its secrets, so none of them is passed on.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import functools
import os
import ssl
from typing import Any, NamedTuple

import aiohttp
import fsspec
import yarl
from zarr.core.sync import sync

from .._external import UnreadableError

PATIENCE_SECONDS = 30  # with a server that sends nothing
_PAUSES = (0.1, 1.0)  # in seconds, before the second try and the third


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    content_range: str | None = None  # None for a whole file

    @property
    def is_refusal(self) -> bool:
        return self.status in (401, 403)


@functools.cache
def _file_system(kind: str, _process: int) -> Any:
    """Its connections belong to zarr's event loop, which a forked process makes anew."""
    if kind == "web":
        waits = aiohttp.ClientTimeout(sock_connect=PATIENCE_SECONDS, sock_read=PATIENCE_SECONDS)
        options: dict[str, Any] = {"client_kwargs": {"timeout": waits, "trust_env": True}}
    else:
        waits_s3 = {"connect_timeout": PATIENCE_SECONDS, "read_timeout": PATIENCE_SECONDS}
        config = waits_s3 | {"retries": {"total_max_attempts": 1}}
        options = {"anon": kind == "public", "config_kwargs": config}
    protocol = "http" if kind == "web" else "s3"
    found = fsspec.filesystem(protocol, asynchronous=True, skip_instance_cache=True, **options)
    atexit.register(_close, found, os.getpid())
    return found


def _close(files: Any, process: int) -> None:
    async def close() -> None:
        await (await files.set_session()).close()

    if process == os.getpid():
        with contextlib.suppress(Exception):
            sync(close(), timeout=1)


def file_system(kind: str) -> Any:
    """`kind` is "web", or "public" or "signed" for S3."""
    return _file_system(kind, os.getpid())


async def _from_web(url: str, byte_range: str | None) -> Reply:
    # A range of a compressed transfer is not a range of the file.
    headers = {"Range": byte_range, "Accept-Encoding": "identity"} if byte_range else {}
    session = await file_system("web").set_session()
    async with session.get(yarl.URL(url, encoded=True), headers=headers) as response:
        part = response.headers.get("Content-Range", "") if response.status == 206 else None
        return Reply(response.status, await response.read(), part)


async def _from_s3(kind: str, url: str, byte_range: str | None) -> Reply:
    from botocore import exceptions

    client = await file_system(kind).set_session()
    bucket, _, key = url.removeprefix("s3://").partition("/")
    try:
        response = await client.get_object(
            Bucket=bucket, Key=key, **({"Range": byte_range} if byte_range else {})
        )
    except exceptions.NoCredentialsError:
        return Reply(403)
    except exceptions.ClientError as error:
        if error.response["Error"].get("Code") == "NoSuchBucket":
            raise UnreadableError(f"there is no bucket {bucket}; check the address") from None
        return Reply(error.response["ResponseMetadata"]["HTTPStatusCode"])
    except (exceptions.ReadTimeoutError, exceptions.ConnectTimeoutError):
        raise TimeoutError from None
    with contextlib.closing(response["Body"]) as body:
        status = response["ResponseMetadata"]["HTTPStatusCode"]
        part = response.get("ContentRange", "") if status == 206 else None
        return Reply(status, await body.read(), part)


def _cause_of(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"the server was silent for {PATIENCE_SECONDS:g} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return "the server's certificate is not trusted"
    return f"the request failed ({type(error).__name__})"


async def fetch(kind: str, url: str, byte_range: str | None, name: str) -> Reply:
    """Tries again after a broken connection or a server's error. `name` is for messages."""
    for pause in (*_PAUSES, None):
        try:
            asked = _from_web(url, byte_range) if kind == "web" else _from_s3(kind, url, byte_range)
            reply = await asked
            if pause is None or (reply.status < 500 and reply.status != 429):
                break
        except (UnreadableError, MemoryError):
            raise
        except Exception as error:
            if pause is None or isinstance(error, TimeoutError):
                raise UnreadableError(
                    f"cannot fetch {name}: {_cause_of(error)}; check the address and the network"
                ) from None
        await asyncio.sleep(pause)
    return reply
