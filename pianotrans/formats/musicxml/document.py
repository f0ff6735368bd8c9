"""The XML tree of a plain or compressed MusicXML file."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

from lxml import etree

from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

Element = Any  # lxml has no type annotations.

_CONTAINER_PATH = "META-INF/container.xml"
# zipfile raises RuntimeError for an encrypted member or an unknown compression method.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError)


def parse_document(path: PathLike) -> Element:
    """Return the `score-partwise` element."""
    with wrap_file_errors(
        path, "not a MusicXML score, or corrupt", etree.XMLSyntaxError, *_ARCHIVE_ERRORS
    ):
        is_compressed = zipfile.is_zipfile(path)
        root = _parse_xml(_read_root_file(path) if is_compressed else Path(path).read_bytes())
    if root.tag != "score-partwise":
        raise PianotransError(
            f"{path}: not a MusicXML score: expected <score-partwise>, got <{root.tag}>"
        )
    return root


def _parse_xml(content: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_blank_text=True)
    return etree.fromstring(content, parser)


def _read_root_file(path: PathLike) -> bytes:
    """Read the member that the archive's container names, or else its first XML member."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        names = [x for x in members if x.endswith("xml") and x != _CONTAINER_PATH]
        if _CONTAINER_PATH in members:
            root_files = _parse_xml(archive.read(_CONTAINER_PATH)).iter("{*}rootfile")
            names = [*(x.get("full-path") for x in root_files), *names]
        return archive.read([name for name in names if name in members][0])  # noqa: RUF015
