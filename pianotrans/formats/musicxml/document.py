"""The XML tree of a plain or compressed MusicXML file."""

import re
import zipfile
import zlib
from collections import Counter
from html.entities import name2codepoint
from pathlib import Path
from typing import Any

from lxml import etree

from pianotrans.outputs.writing import PathLike
from pianotrans.runtime.errors import PianotransError, wrap_file_errors

Element = Any  # lxml has no type annotations.

# The elements of all parts together. A sonata has about 1,000 measures and 20,000 notes.
MAX_ELEMENT_COUNTS = {"measure": 100_000, "note": 250_000}
MAX_TAG_COUNT = 4_000_000  # Opening and closing tags of any name. It bounds the size of the tree.

_CHUNK_BYTES = 1 << 16
_ENTITY_PATTERN = re.compile(rb"&(\w+);")
_CONTAINER_PATH = "META-INF/container.xml"
# zipfile raises RuntimeError for an encrypted member or an unknown compression method.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError)


def parse_document(path: PathLike) -> Element:
    """Return the `score-partwise` element. A timewise score is converted."""
    with wrap_file_errors(
        path, "not a MusicXML score, or corrupt", etree.XMLSyntaxError, *_ARCHIVE_ERRORS
    ):
        is_compressed = zipfile.is_zipfile(path)
        root = _parse_xml(_read_root_file(path) if is_compressed else Path(path).read_bytes(), path)
    if root.tag == "score-timewise":
        _convert_to_partwise(root, path)
    if root.tag != "score-partwise":
        raise PianotransError(
            f"{path}: not a MusicXML score: expected <score-partwise>, got <{root.tag}>"
        )
    return root


def check_count(path: PathLike, noun: str, count: int, max_count: int) -> None:
    if count > max_count:
        raise PianotransError(f"{path}: the score exceeds the limit of {max_count:,} {noun}")


def _parse_xml(content: bytes, path: PathLike) -> Element:
    """Parse in chunks, so that a document over a limit is refused before its tree is built."""
    check_count(path, "XML tags", content.count(b"<"), MAX_TAG_COUNT)
    content = _ENTITY_PATTERN.sub(_replace_html_entity, content)
    parser = etree.XMLPullParser(
        events=["start"],
        tag=list(MAX_ELEMENT_COUNTS),
        resolve_entities=False,
        remove_comments=True,
        remove_blank_text=True,
    )
    counts: Counter[str] = Counter()
    for start in range(0, len(content), _CHUNK_BYTES):
        parser.feed(content[start : start + _CHUNK_BYTES])
        counts.update(element.tag for _, element in parser.read_events())
        for tag, count in counts.items():
            check_count(path, f"{tag}s", count, MAX_ELEMENT_COUNTS[tag])
    root = parser.close()
    etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def _replace_html_entity(match: re.Match[bytes]) -> bytes:
    """The DTD of MusicXML defines entities such as `&nbsp;`, and it is never loaded."""
    code_point = name2codepoint.get(match[1].decode())
    return b"&#%d;" % code_point if code_point else match[0]


def _convert_to_partwise(root: Element, path: PathLike) -> None:
    """Exchange the nesting of `<measure>` and `<part>`, in place."""
    contents = root.findall("measure/part")
    check_count(path, "measures", len(contents), MAX_ELEMENT_COUNTS["measure"])
    root.tag = "score-partwise"
    parts: dict[str, Element] = {}
    for content in contents:
        if (part_id := content.attrib.pop("id", "")) not in parts:
            parts[part_id] = etree.Element("part", id=part_id)
        content.tag = "measure"
        content.attrib.update(content.getparent().attrib)
        parts[part_id].append(content)
    root[:] = [*(child for child in root if child.tag != "measure"), *parts.values()]


def _read_root_file(path: PathLike) -> bytes:
    """Read the member that the archive's container names, or else its first XML member."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        names = [x for x in members if x.endswith("xml") and x != _CONTAINER_PATH]
        if _CONTAINER_PATH in members:
            root_files = _parse_xml(archive.read(_CONTAINER_PATH), path).iter("{*}rootfile")
            names = [*(x.get("full-path") for x in root_files), *names]
        return archive.read([name for name in names if name in members][0])  # noqa: RUF015
