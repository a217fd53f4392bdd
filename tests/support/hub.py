"""A model hub on the loopback interface, for the real client to download from."""

import hashlib
import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import huggingface_hub
from huggingface_hub import constants

MODEL_ID = "acme/tiny-t5"
REVISION = "5" * 40


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = urlsplit(self.path).path, self.server.files
        self.server.requests.append(path)
        name = path.split("/", 5)[-1]
        if path.startswith(f"/api/models/{MODEL_ID}/tree/"):
            listing = [
                {"type": "file", "path": name, "size": len(body), "oid": _digest(body)}
                for name, body in files.items()
            ]
            self._send(200, json.dumps(listing).encode())
        elif path.startswith(f"/api/models/{MODEL_ID}"):
            siblings = [{"rfilename": name} for name in files]
            info = {"id": MODEL_ID, "sha": REVISION, "siblings": siblings}
            self._send(200, json.dumps(info).encode())
        elif path.startswith(f"/{MODEL_ID}/resolve/") and name in files:
            self._send(200, files[name])
        elif path.startswith(f"/{MODEL_ID}/resolve/"):
            self._send(404, b"{}", "EntryNotFound")
        else:
            self._send(404, b"{}", "RepoNotFound")

    do_HEAD = do_GET

    def _send(self, status, body, error=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{_digest(body)}"')
        self.send_header("X-Repo-Commit", REVISION)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _digest(body):
    return hashlib.sha1(body).hexdigest()


@contextmanager
def serving(checkpoint):
    """Serve a folder as MODEL_ID. The server has `url`, `files` and the `requests` so far."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files = {path.name: path.read_bytes() for path in checkpoint.iterdir()}
        server.files["README.md"] = b"---\nlicense: mit\n---\n"
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def point_client_at(server, cache, monkeypatch):
    download = partial(huggingface_hub.snapshot_download, endpoint=server.url, token=False)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    # The client reads HF_ENDPOINT into these two when it is imported.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    assert huggingface_hub.hf_hub_url(MODEL_ID, "x", endpoint=server.url).startswith(server.url)


def unplug(hub):
    hub.shutdown()
    hub.server_close()
