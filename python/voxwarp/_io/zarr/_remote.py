"""Zarr stores at http://, https:// and s3:// addresses.

Only a 404 says that a chunk is absent. Whatever else keeps a server from giving one is an error.
"""

from __future__ import annotations

import asyncio
import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

import zarr
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.core.sync import sync

from .._external import UnreadableError, changed, import_extra, shown
from ._fetch import Reply, fetch, file_system
from ._store import METADATA_FILES, check_is_whole, decoding

_DOCUMENTS = (*METADATA_FILES, ".zattrs", ".zmetadata")
_MOST_MEMBERS = 200  # to look into, of those that a server lists


@dataclass(repr=False)
class _Server:
    """What the addresses within one store share."""

    kind: str  # as for `file_system`
    root: str  # the scheme and the host or bucket
    query: str
    # S3 answers 403 for an absent file to those who may not list the bucket.
    hides_absence: bool = False
    documents: dict[tuple[str, ...], dict[str, bytes]] = field(default_factory=dict)

    def url_of(self, parts: Iterable[str]) -> str:
        path = "/".join(parts)
        if self.kind != "web":
            return f"{self.root}/{path}"
        return f"{self.root}/{quote(path, safe='/=:@+,')}{'?' * bool(self.query)}{self.query}"

    async def get(self, parts: tuple[str, ...], byte_range: str | None, name: str) -> Reply:
        """Credentials go to S3 only once it asks for them, so a public bucket needs none."""
        kind, url = self.kind, self.url_of(parts)
        reply = await fetch(kind, url, byte_range, name)
        if kind == "public" and reply.is_refusal:
            signed = await fetch("signed", url, byte_range, name)
            if signed.status not in (400, 403):  # with which S3 rejects credentials
                self.kind, reply = "signed", signed
        return reply


def _failure(name: str, reply: Reply) -> UnreadableError:
    advice = "check the address and the credentials" if reply.is_refusal else "try again later"
    return UnreadableError(f"cannot fetch {name}: the server answers {reply.status}; {advice}")


@dataclass(frozen=True)
class Address:
    """Of a group or an array. As a string it has no credentials and no query."""

    _server: _Server = field(compare=False)
    _parts: tuple[str, ...]

    def __truediv__(self, name: str) -> Address:
        return replace(self, _parts=(*self._parts, *name.split("/")))

    def __repr__(self) -> str:
        return shown(self.url)

    @property
    def url(self) -> str:
        return self._server.url_of(self._parts)

    @property
    def name(self) -> str:
        return self._parts[-1] if self._parts else repr(self)

    @property
    def parents(self) -> list[Address]:
        return [replace(self, _parts=self._parts[:n]) for n in reversed(range(len(self._parts)))]

    def resolve(self) -> Address:
        return self

    async def get(self, key: str, byte_range: str | None = None) -> Reply:
        return await self._server.get((self / key)._parts, byte_range, f"{self.name}/{key}")

    async def _documents(self) -> dict[str, bytes]:
        """The metadata files that it has, by name. They are fetched once."""
        server = self._server
        if self._parts not in server.documents:
            answers = await asyncio.gather(*map(self.get, _DOCUMENTS))
            replies = dict(zip(_DOCUMENTS, answers, strict=True))
            found = {name: reply.body for name, reply in replies.items() if reply.status == 200}
            if found.keys() & METADATA_FILES:  # a node never has all three
                server.hides_absence |= any(replies[name].is_refusal for name in METADATA_FILES)
            # Credentials for a store need not open the folders around it.
            is_around = server.documents and not any(p.endswith(".zarr") for p in self._parts)
            may_refuse = server.hides_absence or (is_around and not found)
            for name, reply in replies.items():
                if reply.status not in (200, 404) and not (reply.is_refusal and may_refuse):
                    raise _failure(f"{self.name}/{name}", reply)
            server.documents[self._parts] = found
        return server.documents[self._parts]

    def watch(self, array: zarr.Array[Any]) -> Watch:
        return Watch(array)

    def is_node(self) -> bool:
        return bool(sync(self._documents()).keys() & METADATA_FILES)

    def store(self) -> RemoteStore:
        if not self.is_node():
            raise UnreadableError(
                f"{self.name} has no zarr.json, .zarray or .zgroup; check the address, which must "
                "be that of a Zarr store"
            )
        return RemoteStore(self)

    async def _listed(self) -> list[str]:
        """By the consolidated metadata, or else by the bucket or a web server's index page."""
        documents, server = await self._documents(), self._server
        with decoding(f"the metadata of {self.name}"):
            outer = json.loads(documents.get("zarr.json", "{}")).get("consolidated_metadata")
            keys = (outer or json.loads(documents.get(".zmetadata", "{}"))).get("metadata")
            if keys:
                return [key.split("/")[0] for key in keys]
        if server.kind == "web":
            page = (await self.get("")).body.decode(errors="replace")
            return [unquote(html.unescape(n)) for n in re.findall(r'href="([^"/?#]+)/"', page)]
        try:
            paths = await file_system(server.kind)._ls(self.url, refresh=True)
        except Exception:  # the caller's error asks for the member's name
            return []
        return [path.rpartition("/")[2] for path in paths]

    def members(self) -> list[str]:
        async def find() -> list[str]:
            names = sorted(set(await self._listed()) - {"", ".", "..", *_DOCUMENTS})[:_MOST_MEMBERS]
            await asyncio.gather(*[(self / name)._documents() for name in names])
            return names

        return [name for name in sync(find()) if (self / name).is_node()]


def parse(text: str) -> Address:
    """One slash after the scheme is enough, since Python's Path drops the second."""
    scheme, _, rest = text.partition(":/")
    scheme, rest = scheme.lower(), rest.removeprefix("/")
    if scheme == "s3":
        bucket, _, path = rest.partition("/")
        if shown(text) != text or not bucket:
            raise ValueError(
                "an address in S3 is s3://BUCKET/PATH; put credentials in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or in AWS_PROFILE"
            )
        import_extra("s3fs", "reading from S3", "remote")
        server = _Server("public", f"s3://{bucket}", "")
    else:
        try:
            url = urlsplit(f"{scheme}://{rest}")
            if not url.hostname or url.port == 0:
                raise ValueError
        except ValueError:
            raise ValueError(
                "this address has no valid host and port; write / ? and # in a password as %2F, "
                "%3F and %23"
            ) from None
        server, path = _Server("web", f"{scheme}://{url.netloc}", url.query), unquote(url.path)
    return Address(server, tuple(filter(None, path.split("/"))))


def _header_and_slice(wanted: ByteRequest) -> tuple[str, slice]:
    if isinstance(wanted, RangeByteRequest):
        return f"bytes={wanted.start}-{wanted.end - 1}", slice(wanted.start, wanted.end)
    if isinstance(wanted, OffsetByteRequest):
        return f"bytes={wanted.offset}-", slice(wanted.offset, None)
    return f"bytes=-{wanted.suffix}", slice(-wanted.suffix, None)


def _is_part(reply: Reply, wanted: slice) -> bool:
    """Whether the reply holds just these bytes of its file."""
    said = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+|\*)", reply.content_range or "")
    if not said:
        return False
    sent = range(int(said[1]), int(said[2]) + 1)
    whole = range(sent.stop if said[3] == "*" else int(said[3]))
    return sent == whole[wanted] and len(sent) == len(reply.body)


class RemoteStore(zarr.storage.FsspecStore):
    """For reading one group or array."""

    def __init__(self, address: Address) -> None:
        super().__init__(file_system(address._server.kind), read_only=True, path=address.name)
        self.address = address
        self.has_missed = False  # a chunk, since the `Watch` last looked
        self._shards: set[str] = set()  # of which a part has been read
        self._last_whole: dict[str, Reply] = {}  # shard, from a server that ignores Range

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteStore, (self.address,)

    async def _part_of(self, key: str, wanted: ByteRequest) -> Reply:
        header, part = _header_and_slice(wanted)
        reply = self._last_whole.get(key) or await self.address.get(key, header)
        if reply.status == 200:
            self._last_whole = {key: reply}
            reply = reply._replace(body=reply.body[part])
        elif reply.status == 206 and _is_part(reply, part):
            reply = Reply(200, reply.body)
        elif reply.status in (206, 416):
            raise UnreadableError(
                f"the server does not give the bytes of {key} that its index names; upload the "
                "store again, or download it"
            )
        if reply.status == 200:
            self._shards.add(key)
        return reply

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        if key in _DOCUMENTS:
            document = (await self.address._documents()).get(key)
            return None if document is None else prototype.buffer.from_bytes(document)
        reply = await (self._part_of(key, byte_range) if byte_range else self.address.get(key))
        if reply.status == 404:
            if key in self._shards:
                raise changed("the store")
            self.has_missed = True
            return None
        if reply.status != 200:
            raise _failure(key, reply)
        check_is_whole(key, reply.body, byte_range)
        return prototype.buffer.from_bytes(reply.body)


class Watch(NamedTuple):
    """All chunks of a store that has gone are absent, so then its metadata are fetched again."""

    array: zarr.Array[Any]

    def check(self, _keys: Iterable[str]) -> None:
        store = self.array.store
        assert isinstance(store, RemoteStore)
        if not store.has_missed:
            return
        store.has_missed = False
        name = "zarr.json" if self.array.metadata.zarr_format == 3 else ".zarray"
        reply = sync(store.address.get(name))
        if reply.status not in (200, 404):
            raise _failure(name, reply)
        if reply.body != sync(store.address._documents())[name]:
            raise changed("the store")
