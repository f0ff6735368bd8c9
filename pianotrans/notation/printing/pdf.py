"""PDF from Verovio's SVG pages, converted by Typst."""

import html
import io
import json
import re
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import typst

from pianotrans.notation.printing.layout import sanitize_title
from pianotrans.notation.printing.music_font import build_font, find_music_characters
from pianotrans.runtime.errors import emit_warning

# User text reaches the templates only through `sys.inputs`, so it is never parsed as markup.
_PAGES_TEMPLATE = b"""
#set document(title: sys.inputs.title, date: none)
#set page(width: auto, height: auto, margin: 0pt)
#for svg in json(bytes(sys.inputs.pages)) { page(image(bytes(svg), format: "svg")) }
"""
_TEXT_TEMPLATE = b"#sys.inputs.text"
_TEXT_FAMILY_PATTERN = re.compile(r'(<[^<>]*font-family=")(?!Leipzig")[^"]*')
_TEXT_FAMILY = "Libertinus Serif"  # Typst embeds it, so a page is the same on every system.
_TEXT_PATTERN = re.compile(r"<(?:text|tspan)\b[^>]*>([^<]+)")
# Characters that the embedded font certainly has: Latin, punctuation and accidentals.
_EMBEDDED_PATTERN = re.compile(r"[\s -~\xa0-\u017f–—‘’“”…♭♮♯]")
_MAX_NAMED_CHARACTERS = 12
_BATCH_PAGE_COUNT = 8  # Typst keeps about 2.5 MiB for each page of its last ten documents.


def convert_pages_to_pdf(pages: Iterable[str], title: str = "") -> bytes:
    """One page for each SVG document, of its size. `title` is the PDF's metadata."""
    title, documents, missing = sanitize_title(title), [], set[str]()
    remaining = (_TEXT_FAMILY_PATTERN.sub(rf"\g<1>{_TEXT_FAMILY}", page) for page in pages)
    while batch := list(islice(remaining, _BATCH_PAGE_COUNT)):
        symbols = set().union(*map(find_music_characters, batch))
        text = html.unescape("".join(x for page in batch for x in _TEXT_PATTERN.findall(page)))
        unusual = set(_EMBEDDED_PATTERN.sub("", text)) - symbols
        with tempfile.TemporaryDirectory() as directory:
            if symbols:
                Path(directory, "symbols.otf").write_bytes(build_font(symbols))
            fonts = typst.Fonts(include_system_fonts=bool(unusual), font_paths=[directory])
            missing |= _find_missing_characters(sorted(unusual - missing), fonts)
            inputs = {"title": title, "pages": json.dumps(batch)}
            documents.append(
                typst.compile(_PAGES_TEMPLATE, font_paths=fonts, sys_inputs=inputs, pdf_tags=False)
            )
    if missing:
        names = [f"{x} (U+{ord(x):04X})" for x in sorted(missing)[:_MAX_NAMED_CHARACTERS]]
        others = f" and {len(missing) - len(names)} more" * (len(missing) > len(names))
        emit_warning(
            f"no installed font has {', '.join(names)}{others}, so the PDF cannot show them; "
            "install one that has them, such as Noto Serif CJK"
        )
    return documents[0] if len(documents) == 1 else _concatenate_documents(documents, title)


def _find_missing_characters(characters: list[str], fonts: typst.Fonts) -> set[str]:
    """By bisection. PDF/A makes a missing glyph an error."""
    if not characters:
        return set()
    try:
        inputs = {"text": " ".join(characters)}
        typst.compile(_TEXT_TEMPLATE, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError:
        if len(characters) == 1:
            return set(characters)
        return set().union(*(_find_missing_characters(characters[i::2], fonts) for i in (0, 1)))
    return set()


def _concatenate_documents(documents: list[bytes], title: str) -> bytes:
    import pypdf

    writer, buffer = pypdf.PdfWriter(), io.BytesIO()
    for document in documents:
        writer.append(io.BytesIO(document))
    writer.add_metadata({"/Title": title})
    writer.write(buffer)
    return buffer.getvalue()
