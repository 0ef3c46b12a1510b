"""A server on loopback that gives a folder's files, as a web server or as S3, and can misbehave."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=(), missing_bytes=0):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body) + missing_bytes)]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = bool(missing_bytes)

    def refuse(self, status, code="Failure"):
        self.answer(status, f"<Error><Code>{code}</Code><Message>No</Message></Error>".encode())

    def list_bucket(self, bucket, prefix):
        names = [each.name for each in (bucket / prefix).iterdir() if each.is_dir()]
        entries = [f"<CommonPrefixes><Prefix>{prefix}{n}/</Prefix></CommonPrefixes>" for n in names]
        self.answer(200, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode())

    def send_file(self, content, fault):
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if fault == "short body":
            return self.answer(200, content[:-1], missing_bytes=1)
        if fault == "empty body":
            return self.answer(200)
        if not wanted or self.server.ignores_range:
            return self.answer(200, content)
        first, last = wanted.groups()
        whole = range(len(content))
        part = whole[int(first) : int(last) + 1] if first else whole[-int(last) :]
        if not part:
            return self.refuse(416)
        if fault == "other range":
            part = whole[: len(part)]
        headers = [("Content-Range", f"bytes {part[0]}-{part[-1]}/{len(content)}")]
        return self.answer(206, content[part.start : part.stop], headers)

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append(self)
        self.name = unquote(url.path).lstrip("/")
        path, fault = server.folder / self.name, server.fault(self)
        if fault == "silence":
            server.has_ended.wait()
        if fault in ("silence", "dropped connection"):
            self.close_connection = True
        elif fault == 204:
            self.answer(fault)
        elif isinstance(fault, int):
            self.refuse(fault)
        elif "list-type" in url.query:
            self.list_bucket(path, parse_qs(url.query)["prefix"][0])
        elif path.is_file():
            self.send_file(path.read_bytes(), fault)
        elif path.is_dir() and url.path.endswith("/") and server.has_index_pages:
            self.answer(200, "".join(f'<a href="{e.name}/">' for e in path.iterdir()).encode())
        else:
            self.refuse(server.status_of_absent, "NoSuchKey")


class Server(ThreadingHTTPServer):
    """`fault` takes a request, and gives a status, the name of a misdeed, or None."""

    request_queue_size = 128
    ignores_range = has_index_pages = False
    status_of_absent = 404

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.requests, self.fault = folder, [], lambda _: None
        self.host = f"127.0.0.1:{self.server_port}"
        self.has_ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """A client that has failed leaves its other requests unread."""

    def __exit__(self, *_):
        self.has_ended.set()
        self.shutdown()
        self.server_close()
