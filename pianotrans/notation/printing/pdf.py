"""A4 PDF from Verovio's SVG pages, converted by Typst."""

import io
import json
import re
from collections.abc import Iterable
from itertools import islice

import typst

from pianotrans.runtime.errors import emit_warning

# User text reaches the templates only through `sys.inputs`, so it is never parsed as markup.
_PAGES_TEMPLATE = b"""
#set document(title: sys.inputs.title, date: none)
#set page(paper: "a4", margin: 0pt)
#for svg in json(bytes(sys.inputs.pages)) {
  image(bytes(svg), format: "svg", width: 100%, height: 100%, fit: "contain")
}
"""
_TITLE_TEMPLATE = b"#sys.inputs.title"
_TEXT_FAMILY_PATTERN = re.compile(r'(<[^<>]*font-family=")Times[^"]*')
_TEXT_FAMILY = "Libertinus Serif"  # Typst embeds it, so a page is the same on every system.
_LAST_EMBEDDED_CHARACTER = "\u045f"  # It covers Latin, Greek and Cyrillic.
_BATCH_PAGE_COUNT = 8  # Typst keeps about 2.5 MiB for each page of its last ten documents.


def convert_pages_to_pdf(pages: Iterable[str], title: str = "") -> bytes:
    """One A4 page for each SVG document. `title` is the PDF's metadata, and selects its fonts."""
    needs_system_fonts = max(title, default="") > _LAST_EMBEDDED_CHARACTER
    fonts = typst.Fonts(include_system_fonts=needs_system_fonts)
    if needs_system_fonts:
        _warn_of_missing_glyphs(title, fonts)
    documents = []
    remaining = (_TEXT_FAMILY_PATTERN.sub(rf"\g<1>{_TEXT_FAMILY}", page) for page in pages)
    while batch := list(islice(remaining, _BATCH_PAGE_COUNT)):
        inputs = {"title": title, "pages": json.dumps(batch)}
        documents.append(
            typst.compile(_PAGES_TEMPLATE, font_paths=fonts, sys_inputs=inputs, pdf_tags=False)
        )
    return documents[0] if len(documents) == 1 else _concatenate_documents(documents, title)


def _warn_of_missing_glyphs(title: str, fonts: typst.Fonts) -> None:
    try:  # PDF/A makes a missing glyph an error.
        inputs = {"title": title}
        typst.compile(_TITLE_TEMPLATE, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError:
        emit_warning(
            f"no installed font has all characters of the title {title!r}, so the PDF cannot "
            "show them; install one that has them, such as Noto Serif CJK"
        )


def _concatenate_documents(documents: list[bytes], title: str) -> bytes:
    import pypdf

    writer, buffer = pypdf.PdfWriter(), io.BytesIO()
    for document in documents:
        writer.append(io.BytesIO(document))
    writer.add_metadata({"/Title": title})
    writer.write(buffer)
    return buffer.getvalue()
