"""A zip file of XML parts, read within limits and with no entities."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from lxml import etree

from toolkit.documents import limits
from toolkit.runtime.errors import InputError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
_TOO_DEEP = etree.XPath(f"boolean({'/*' * (limits.MAX_DEPTH + 1)})")


class Archive:
    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLD_OFFICE):
            raise InputError(
                "the file has a password, or is an old .doc. Save it as .docx with no password."
            )
        _check_count(data.count(b"PK\x01\x02") // 2)  # before they are listed; some may be nested
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as file:
                self._members = file.infolist()
                _check_count(len(self._members))
                unpacked = sum(member.file_size for member in self._members)
                limits.check_size(unpacked, limits.MAX_UNPACKED_BYTES, "the file, unpacked,")
                self.parts = {member.filename: _unpack(file, member) for member in self._members}
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"the file is damaged, or is not a Word document: {error}") from error

    def parse(self, name: str) -> etree._Element:
        if name not in self.parts:
            raise InputError(f"the file is damaged, or is not a Word document: it has no {name}")
        limits.check_size(len(self.parts[name]), limits.MAX_XML_BYTES, name)
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        try:
            root = etree.fromstring(self.parts[name], parser)
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise limits.too_deep() from error
            raise InputError(f"the file is damaged: {name} is not XML: {error.msg}") from error
        if root.getroottree().docinfo.doctype:
            raise InputError(f"{name} has a DOCTYPE, which Word never writes and which is refused")
        if _TOO_DEEP(root):
            raise limits.too_deep()
        return root

    def packed(self, changed: Mapping[str, etree._Element]) -> bytes:
        parts = self.parts | {
            name: etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
            for name, root in changed.items()
        }
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as file:
            for name, member in {member.filename: member for member in self._members}.items():
                file.writestr(zipfile.ZipInfo(name), parts[name], member.compress_type)
        return data.getvalue()


def _check_count(count: int) -> None:
    if count > limits.MAX_MEMBERS:
        raise InputError(f"the file is over the limit of {limits.MAX_MEMBERS:,} parts")


def _unpack(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Other methods cannot be stopped at the stated size.
    if member.flag_bits & 1 or member.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise InputError(f"{member.filename} is encrypted, or packed by a method that Word lacks")
    with file.open(member) as part:
        return part.read(member.file_size + 1)
