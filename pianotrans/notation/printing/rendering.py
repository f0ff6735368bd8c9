"""A4 pages as SVG, engraved by Verovio."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from html import escape
from importlib.resources import files
from itertools import accumulate
from unicodedata import east_asian_width

import verovio

from pianotrans.notation.engraving.score import Mark, Measure
from pianotrans.notation.printing.musicxml import encode_musicxml, sanitize_title
from pianotrans.runtime.errors import PianotransError
from pianotrans.runtime.progress import ProgressCallback, ignore_progress

PAGE_WIDTH_MM, PAGE_HEIGHT_MM = 210, 297
_OPTIONS = {  # Lengths are tenths of a millimetre. The top margin holds the title or page number.
    "pageWidth": 10 * PAGE_WIDTH_MM,
    "pageHeight": 10 * PAGE_HEIGHT_MM,
    "pageMarginTop": 210,
    "pageMarginBottom": 110,
    "pageMarginLeft": 150,
    "pageMarginRight": 120,
    "unit": 8,  # Half of the staff space: the staff is 6.4 mm high.
    "spacingStaff": 10,
    "spacingSystem": 8,
    "justifyVertically": True,
    "justificationBraceGroup": 0.2,
    "justificationStaff": 0.2,
    "justificationMaxVertical": 0.12,
    "minLastJustification": 0.5,
    "breaksNoWidow": True,
    "header": "none",
    "footer": "none",
    "mmOutput": True,
    "smuflTextFont": "none",
    "svgFormatRaw": True,
    "removeIds": True,
    "xmlIdChecksum": True,
}
# Verovio's time grows faster than the score, so it gets sections of about this many symbols.
_SECTION_SYMBOL_COUNT = 5000
_TITLE_SIZE_MM, _TITLE_WIDTH_MM, _MAX_TITLE_LENGTH = 6.5, 180, 120
_METRONOME_PATTERN = re.compile(
    r'<text x="(\d+)" y="(\d+)"([^>]*>(?:<tspan[^>]*>)*?)<tspan font-family="Leipzig"[^>]*>([^<]*)<'
)
_METRONOME_GLYPH_SCALE, _METRONOME_GLYPH_WIDTH = 0.45, 150


def render_pages(
    measures: list[Measure], title: str, progress: ProgressCallback = ignore_progress
) -> Iterator[str]:
    """Each page as an SVG document. Music symbols are paths, and text needs a serif font."""
    counts = (sum(len(v) for voices in m.voices for v in voices.values()) for m in measures)
    totals = list(accumulate(counts))
    start, page_number = 0, 1
    while start < len(measures):
        progress("Engraving", start, len(measures))
        stop = bisect_right(totals, totals[start] + _SECTION_SYMBOL_COUNT)
        section = [_restate_open_marks(measures, start), *measures[start + 1 : stop]]
        musicxml = (
            encode_musicxml(section, "").decode().replace(' direction="up"', "")
        )  # No arrows.
        # A section's last page is not full, so the next section starts with its measures.
        for page in render_musicxml(musicxml, title, page_number, stop < len(measures)):
            start, page_number = start + page.count('class="measure"'), page_number + 1
            yield page


def render_musicxml(
    musicxml: str, title: str, first_page_number: int = 1, skips_last_page: bool = False
) -> Iterator[str]:
    """The pages of any MusicXML text, with `title` above page 1 and a number above the others."""
    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit(False)
    toolkit.setResourcePath(str(files(verovio) / "data"))  # Its default is set for one thread only.
    toolkit.setOptions(_OPTIONS)
    if not toolkit.loadData(musicxml):
        raise PianotransError(f"{title or 'the score'}: Verovio cannot engrave this MusicXML")
    for index in range(max(toolkit.getPageCount() - skips_last_page, 1)):
        page = _METRONOME_PATTERN.sub(_outline_metronome_note, toolkit.renderToSVG(index + 1))
        number = first_page_number + index
        yield _add_heading(page, _format_title(title) if number == 1 else _format_text(number, 3.5))


def join_pages(pages: Iterator[str]) -> bytes:
    """One SVG document with the pages under one another."""
    size = f'width="{PAGE_WIDTH_MM}mm" height="{PAGE_HEIGHT_MM}mm"'
    layout = f'y="{{}}" width="{PAGE_WIDTH_MM}" height="{PAGE_HEIGHT_MM}"'
    parts = [
        page.replace(size, layout.format(index * PAGE_HEIGHT_MM), 1).encode()
        for index, page in enumerate(pages)
    ]
    height = len(parts) * PAGE_HEIGHT_MM
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{PAGE_WIDTH_MM}mm" height="{height}mm" '
        f'viewBox="0 0 {PAGE_WIDTH_MM} {height}">'
    )
    return b"\n".join([opening.encode(), *parts, b"</svg>\n"])


def _restate_open_marks(measures: list[Measure], start: int) -> Measure:
    """Measure `start` with the clefs, octave signs and pedal that are in effect before it."""
    first, state = measures[start], dict[tuple[int, str], Mark]()
    opening = [mark for mark in first.marks if mark.offset == first.first_offset]
    for marks in (*(measure.marks for measure in measures[:start]), opening):
        for mark in sorted(marks, key=lambda mark: (mark.offset, not mark.kind.endswith("_stop"))):
            family, _, action = mark.kind.partition("_")
            if action or family in ("treble", "bass"):
                state[mark.staff, family if action else "clef"] = mark
    restated = [
        replace(mark, offset=first.first_offset)
        for mark in state.values()
        if not mark.kind.endswith("_stop") and mark not in opening
    ]
    return replace(first, marks=[*restated, *first.marks])


@cache
def _load_glyph_path(character: str) -> str:
    text = (files(verovio) / "data" / "Leipzig" / f"{ord(character):04X}.xml").read_text()
    return text[text.index("<path") : text.rindex("</g>")]


def _outline_metronome_note(match: re.Match) -> str:
    """Verovio sets the note of a metronome mark in a web font, which PDF conversion lacks."""
    x, y, paths = int(match[1]), int(match[2]), []
    for character in "".join(match[4].split()):
        transform = f"translate({x}, {y - 50}) scale({_METRONOME_GLYPH_SCALE})"
        paths.append(f'<g transform="{transform}">{_load_glyph_path(character)}</g>')
        x += _METRONOME_GLYPH_WIDTH + 30
    return f'{"".join(paths)}<text x="{x + 40}" y="{y}"{match[3]}<tspan><'


def _format_title(title: str) -> str:
    """A long title gets a smaller font, and a very long one is cut."""
    title = sanitize_title(title)
    if len(title) > _MAX_TITLE_LENGTH:
        title = f"{title[:_MAX_TITLE_LENGTH]}…"
    widths = (1 if east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.48 for c in title)
    return _format_text(title, min(_TITLE_SIZE_MM, _TITLE_WIDTH_MM / max(sum(widths), 1)))


def _format_text(text: object, size_mm: float) -> str:
    position = f'x="{50 * PAGE_WIDTH_MM}" y="1700" text-anchor="middle"'
    return f'<text {position} font-size="{100 * size_mm:.0f}">{escape(str(text))}</text>'


def _add_heading(page: str, heading: str) -> str:
    """Insert white paper and `heading` under the music."""
    anchor = '<g class="page-margin"'
    return page.replace(
        anchor, f'<rect width="100%" height="100%" fill="white"/>{heading}{anchor}', 1
    )
