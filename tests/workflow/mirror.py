"""A web server on the loopback interface that fails as real ones do."""

import hashlib
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Mirror(ThreadingHTTPServer):
    """Serves `files` (path: bytes). Each request for a path first meets its next fault, if any.

    A fault is a status code, `cut`, `corrupt`, `page`, `no ranges`, `no If-Range`, `other range` or
    `short range`. `validators` and `error_headers` are sent with a file and with a status code.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = defaultdict(list)
        self.requests = defaultdict(list)
        self.validators = {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
        self.error_headers = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish_checksums(self, directory, name="md5sum.txt"):
        self.files[f"{directory}/{name}"] = "".join(
            f"{hashlib.md5(data).hexdigest()}  {path.rpartition('/')[2]}\n"
            for path, data in self.files.items()
            if path.rpartition("/")[0] == directory
        ).encode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_body(self, status, headers, body=b"", is_cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def do_GET(self):
        server = self.server
        server.requests[self.path].append(self.headers.get("Range"))
        fault = server.faults[self.path].pop(0) if server.faults[self.path] else None
        if isinstance(fault, int) or self.path not in server.files:
            return self.send_body(fault or 404, server.error_headers)

        data = server.files[self.path]
        if fault == "page":
            data = b"<!DOCTYPE html><title>Please sign in</title>"
        if fault == "corrupt":
            middle = len(data) // 2
            data = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
        is_unchanged = self.headers.get("If-Range") in (None, *server.validators.values())
        is_resumption = "Range" in self.headers and (is_unchanged or fault == "no If-Range")
        if not is_resumption or fault == "no ranges":
            return self.send_body(200, server.validators, data, is_cut=fault == "cut")
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        if start >= len(data):
            return self.send_body(416, {"Content-Range": f"bytes */{len(data)}"})
        start -= 1000 * (fault == "other range")
        stop = start + 1000 if fault == "short range" else len(data)
        span = {"Content-Range": f"bytes {start}-{stop - 1}/{len(data)}"}
        return self.send_body(
            206, server.validators | span, data[start:stop], is_cut=fault == "cut"
        )
