"""A stand-in for Mozilla's registry on the loopback interface."""

import gzip
import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

INDEX = "db/models.json"
_KINDS = {
    "model": "model",
    "lex": "lexicalShortlist",
    "vocab": "vocab",
    "srcvocab": "srcVocab",
    "trgvocab": "trgVocab",
}


class Registry(ThreadingHTTPServer):
    """`mishaps[path]` lists what goes wrong with the next requests: a status, or a word below."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.base_url = f"{self.url}/not-the-mirror"
        self.models, self.files, self.mishaps, self.requests = {}, {}, {}, []
        self.stalling = threading.Event()

    def add(self, pair, folder=None, architecture="tiny", status="Release", size=2000, **scores):
        """List a folder's model, or else `size` bytes that are none. Returns the entry."""
        source, target = pair.split("-")
        entries = self.models.setdefault(pair, [])
        contents = {"model.bin": b"m" * size, "lex.s2t.bin": b"lex", "vocab.spm": b"vocab"}
        if folder:
            contents = {path.name: path.read_bytes() for path in folder.iterdir()}
        files = {}
        for name, content in contents.items():
            path = f"models/{pair}/run {len(entries)}/{name}.gz"
            self.files[path] = gzip.compress(content, compresslevel=1)
            files[kind := _KINDS[name.partition(".")[0]]] = {"path": path}
            if kind == "model":
                files[kind]["uncompressedSize"] = len(content)
                files[kind]["uncompressedHash"] = hashlib.sha256(content).hexdigest()
        entry = {"architecture": architecture, "releaseStatus": status, "files": files}
        entry |= {"sourceLanguage": source, "targetLanguage": target}
        entries.append(entry | ({"metrics": {"flores200-plus": scores}} if scores else {}))
        return entries[-1]

    def unplug(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path[1:])
        server.requests.append(path)
        index = json.dumps({"baseUrl": server.base_url, "models": server.models}).encode()
        body = ({INDEX: index} | server.files).get(path)
        mishap = (server.mishaps.get(path) or [None]).pop(0)
        if body is None or isinstance(mishap, int):
            self.send_error(mishap or 404)
            return
        self.send_response(200)
        if mishap != "cut with no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            self._send(body, mishap)

    def _send(self, body, mishap):
        if mishap == "slow":
            step = len(body) // 8 + 1
            for start in range(0, len(body), step):
                time.sleep(0.1)
                self.wfile.write(body[start : start + step])
            return
        self.wfile.write(body[: len(body) // 2] if mishap else body)
        if mishap == "stall":
            self.server.stalling.set()
            self.rfile.read()  # until the client leaves

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
