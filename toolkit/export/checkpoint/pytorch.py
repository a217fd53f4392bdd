"""Read what torch.save wrote, without torch. Nothing that the file names is imported or run."""

import mmap
import pickle
import struct
import zipfile
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from toolkit.export.checkpoint.mapped import (
    CUT_SHORT,
    ELEMENTS,
    Size,
    Sizes,
    map_file,
    part,
    strided,
)
from toolkit.export.checkpoint.pickles import dictionary, unpickle
from toolkit.runtime.arrays import Array

_TYPES = {f"torch.{element.torch}": element.dtype for element in ELEMENTS}
_ZIP_MAGIC, _OLD_MAGIC = b"PK\x03\x04", 0x1950A86A20F9469CFC6C
_BIG_ENDIAN = "it was saved on a big-endian machine. Save it again as safetensors"


class _Storage(Struct, array_like=True):
    tag: Literal["storage"]
    kind: str
    key: str
    device: str
    count: Size
    view: None = None  # of another storage, which torch last wrote in 2018


class _Tensor(Struct, array_like=True):
    """The first arguments of torch's function that rebuilds one."""

    storage: _Storage
    offset: Size
    shape: Sizes
    strides: Sizes
    requires_grad: bool = False
    hooks: Any = None
    flags: dict[str, bool] = {}  # such as "neg", for values that are stored with the other sign


_NAMES: dict[str, object] = {name: name for name in _TYPES} | {
    "collections.OrderedDict": dictionary,
    "torch._utils._rebuild_tensor_v2": lambda *arguments: arguments,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
}


def read_pytorch(path: Path) -> dict[str, Array]:
    content = map_file(path)
    zipped = content[:4].tobytes() == _ZIP_MAGIC
    # Unlike a file, a map sets no memory aside for a length that the pickle merely states.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as stream:
        tensors, data = _zipped(path, content) if zipped else _unzipped(stream, content)
    found = {}
    for name, tensor in tensors.items():
        dtype = _TYPES[tensor.storage.kind]
        values = data.get(tensor.storage.key)
        if values is None or len(values) != tensor.storage.count * dtype.itemsize:
            raise ValueError(f"it is damaged: the data of {name} is missing or of the wrong size")
        found[name] = strided(values.view(dtype), tensor.offset, tensor.shape, tensor.strides)
    return found


def _zipped(path: Path, content: Array) -> tuple[dict[str, _Tensor], dict[str, Array]]:
    """Since torch 1.6: an archive of ROOT/data.pkl, and ROOT/data/KEY for each storage."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, struct.error) as error:
        raise ValueError(CUT_SHORT) from error
    files = {member.filename.partition("/")[2]: _bytes(member, content) for member in members}
    if "data.pkl" not in files:
        raise ValueError("it is an archive that torch did not write")
    if "byteorder" in files and files["byteorder"].tobytes() != b"little":
        raise ValueError(_BIG_ENDIAN)
    tensors = _tensors(unpickle(files["data.pkl"].tobytes(), _NAMES))
    return tensors, {name.removeprefix("data/"): data for name, data in files.items()}


def _bytes(member: zipfile.ZipInfo, content: Array) -> Array:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError("it is a compressed archive, which torch does not write")
    # Its own header has 30 bytes, which end with the lengths of a name and of padding.
    header = part(content, member.header_offset, 30).tobytes()
    if not header.startswith(_ZIP_MAGIC):
        raise ValueError("it is damaged")
    start = member.header_offset + 30 + sum(struct.unpack("<HH", header[26:]))
    return part(content, start, member.file_size)


def _unzipped(stream: mmap.mmap, content: Array) -> tuple[dict[str, _Tensor], dict[str, Array]]:
    """Five pickles, and then each storage's count of values and its bytes."""
    if content[0] != pickle.PROTO[0] or unpickle(stream, _NAMES) != _OLD_MAGIC:
        raise ValueError("it is not a file that torch.save wrote")
    _version, system, state, keys = (unpickle(stream, _NAMES) for _ in range(4))
    if isinstance(system, dict) and system.get("little_endian") is False:
        raise ValueError(_BIG_ENDIAN)
    tensors, data, place = _tensors(state), {}, stream.tell()
    types = {tensor.storage.key: _TYPES[tensor.storage.kind] for tensor in tensors.values()}
    if not isinstance(keys, list) or not all(isinstance(k, str) and k in types for k in keys):
        raise ValueError("it is damaged")
    for key in keys:
        size = int.from_bytes(part(content, place, 8), "little") * types[key].itemsize
        data[key] = part(content, place + 8, size)
        place += 8 + size
    return tensors, data


def _tensors(state: object) -> dict[str, _Tensor]:
    try:
        tensors = msgspec.convert(state, dict[str, _Tensor])
    except msgspec.ValidationError as error:
        raise ValueError("it does not hold tensors by name") from error
    for name, tensor in tensors.items():
        plain = tensor.storage.kind in _TYPES and not any(tensor.flags.values())
        if not plain or len(tensor.shape) != len(tensor.strides):
            raise ValueError(f"{name} is not a plain tensor")
    return tensors
