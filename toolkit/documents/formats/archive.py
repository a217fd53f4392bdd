"""A zipped document, read within limits and with no entities."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from lxml import etree

from toolkit.documents import limits
from toolkit.runtime.errors import InputError

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # holds the old Office formats, and new ones with a password
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
_TOO_DEEP = etree.XPath(f"boolean({'/*' * (limits.MAX_DEPTH + 1)})")


class Archive:
    """`kind` and `extension` are for messages, as in "a Word document" and ".docx"."""

    def __init__(self, data: bytes, kind: str, extension: str) -> None:
        self._kind = kind
        remedy = f"Save it as {extension} with no password."
        if data.startswith(_COMPOUND_FILE):
            cause = (
                "has a password" if _ENCRYPTED_STREAM in data else "is an old binary Office file"
            )
            raise InputError(f"the file {cause}. {remedy}")
        _check_count(data.count(b"PK\x01\x02") // 2)  # before they are listed; some may be nested
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as file:
                members = file.infolist()
                _check_count(len(members))
                unpacked = sum(member.file_size for member in members)
                limits.check_size(unpacked, limits.MAX_UNPACKED_BYTES, "the file, unpacked,")
                if any(member.flag_bits & 1 for member in members):
                    raise InputError(f"the file is encrypted with a password. {remedy}")
                self.parts = {member.filename: _unpack(file, member) for member in members}
        except InputError:
            raise
        except _DAMAGE as error:
            raise self.damaged(str(error)) from error
        if b"encryption-data" in self.parts.get("META-INF/manifest.xml", b""):  # OpenDocument's
            raise InputError(f"the file has a password. {remedy}")
        self._methods = {member.filename: member.compress_type for member in members}

    def damaged(self, cause: str) -> InputError:
        return InputError(f"the file is damaged, or is not {self._kind}: {cause}")

    def read(self, name: str) -> bytes:
        if name not in self.parts:
            raise self.damaged(f"it has no {name}")
        return self.parts[name]

    def check_xml_size(self, names: list[str]) -> None:
        """For parts that will be parsed and held together."""
        size = sum(len(self.parts.get(name, b"")) for name in names)
        limits.check_size(size, limits.MAX_XML_BYTES, "its XML")

    def parse(self, name: str, *, doctype: bool = False) -> etree._Element:
        """`doctype` allows one that declares no entities. Its DTD is never read."""
        limits.check_size(len(self.read(name)), limits.MAX_XML_BYTES, name)
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        try:
            root = etree.fromstring(self.parts[name], parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise limits.too_deep() from error
            raise InputError(f"the file is damaged: {name} is not XML: {error.msg}") from error
        head = root.getroottree().docinfo
        if head.doctype and (not doctype or head.internalDTD.entities()):
            raise InputError(f"{name} has a DOCTYPE that is refused in {self._kind}")
        if _TOO_DEEP(root):
            raise limits.too_deep()
        return root

    def packed(self, changed: Mapping[str, etree._Element | bytes]) -> bytes:
        """Members keep their order and compression, but `mimetype` is first and stored, as EPUB
        and OpenDocument require.
        """
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as file:
            for name in sorted(self.parts, key=lambda name: name != "mimetype"):
                method = zipfile.ZIP_STORED if name == "mimetype" else self._methods[name]
                part = _serialized(changed.get(name, self.parts[name]))
                file.writestr(zipfile.ZipInfo(name), part, method)
        return data.getvalue()


def _serialized(part: etree._Element | bytes) -> bytes:
    if isinstance(part, bytes):
        return part
    tree = part.getroottree()
    standalone = tree.docinfo.standalone or None
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=standalone)


def _check_count(count: int) -> None:
    if count > limits.MAX_MEMBERS:
        raise InputError(f"the file is over the limit of {limits.MAX_MEMBERS:,} parts")


def _unpack(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Other methods cannot be stopped at the stated size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{member.filename} is packed by a method other than deflate")
    with file.open(member) as part:
        return part.read(member.file_size + 1)
