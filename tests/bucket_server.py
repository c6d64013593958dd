"""The part of Cloud Storage's JSON API that gcsfs uses, on loopback, with the one bucket `b`."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

_MISSING = 404, {"error": {"code": 404, "message": "No such object"}}


class BucketServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects: dict[str, bytes] = {}
        self.requests: list[str] = []
        self.refusal: int | None = None  # the status of every answer

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # gcsfs drops requests that it raced
            super().handle_error(request, client_address)

    def mark_folders(self):
        """An empty object for each folder, as the web console, gcsfuse and TensorFlow leave."""
        for name in list(self.objects):
            self.objects |= {name[: slash.end()]: b"" for slash in re.finditer("/", name)}

    def about(self, name):
        size = str(len(self.objects[name]))
        return {"kind": "storage#object", "bucket": "b", "name": name, "size": size}

    def listing(self, prefix="", delimiter="", **_):
        names = sorted(name for name in list(self.objects) if name.startswith(prefix))
        deeper = {n: n[: n.find("/", len(prefix)) + 1] for n in names if delimiter}
        return {
            "kind": "storage#objects",
            "items": [self.about(name) for name in names if not deeper.get(name)],
            "prefixes": sorted(set(deeper.values()) - {""}),
        }


class _Handler(BaseHTTPRequestHandler):
    def answer(self, path, query, body):
        server, objects = self.server, self.server.objects
        if server.refusal:
            return server.refusal, {"error": {"code": server.refusal, "message": "Not for you"}}
        if path == "/storage/v1/b/b":
            return 200, {"name": "b"}
        if path == "/storage/v1/b/b/o":
            return 200, server.listing(**query)
        if path == "/upload/storage/v1/b/b/o":  # which says where to send the bytes
            return 200, json.loads(body)
        if path.startswith("/bytes/"):
            objects[name := unquote(path.removeprefix("/bytes/"))] = body
            return 200, server.about(name)
        if path == "/batch/storage/v1":
            names = re.findall(r"DELETE \S+/o/(\S+)", body.decode())
            codes = [404 if objects.pop(unquote(name), None) is None else 204 for name in names]
            parts = (f'--part\nHTTP/1.1 {code}\n{{"error": {{No such object}}}}' for code in codes)
            return 200, "".join([*parts, "--part--"]).encode()
        found = re.fullmatch(r".*?/b/b/o/([^/]+)(?:/(moveTo|rewriteTo).*/o/(.+))?", path)
        if not found or (name := unquote(found[1])) not in objects:
            return _MISSING
        if self.command == "DELETE":
            return 200, objects.pop(name)[:0]
        if found[2]:
            target = unquote(found[3])
            objects[target] = objects.pop(name) if found[2] == "moveTo" else objects[name]
            return 200, server.about(target) | {"done": True}
        if query.get("alt") != "media":
            return 200, server.about(name)
        start, end = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
        return 200, objects[name][int(start) : int(end) + 1 if end else None]

    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append(f"{self.command} {url.path}")
        status, answer = self.answer(url.path.rstrip("/"), dict(parse_qsl(url.query)), body)
        self.send_response(status)
        self.send_header("Content-Type", "multipart/mixed; boundary=part")
        if isinstance(answer, dict):
            self.send_header("Location", f"{self.server.url}/bytes/{answer.get('name')}")
            answer = json.dumps(answer).encode()
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass
