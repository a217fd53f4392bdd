"""Ways to spoil a copy of a bundle or checkpoint."""

import hashlib
import json
import os
from contextlib import contextmanager


@contextmanager
def editing(path):
    """Change the JSON that this yields; it is written back, less any checksum of its own."""
    content = json.loads(path.read_bytes())
    if path.name == "manifest.json":
        content.pop("checksum", None)
    yield content
    path.write_text(json.dumps(content))


def flip_a_byte(path):
    """Keeps the size and the time of modification."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def put_file(bundle, name, content):
    """Write a file with a checksum to match, as a bundle's author could."""
    (bundle / name).write_bytes(content)
    with editing(bundle / "manifest.json") as manifest:
        digest = hashlib.sha256(content).hexdigest()
        manifest["files"][name] = {"size": len(content), "sha256": digest}
